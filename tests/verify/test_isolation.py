"""Code that misbehaves costs only its own verdict."""

import os
import signal
import socket
import sqlite3
import subprocess
import sys
import textwrap
import time
from contextlib import closing

import pytest

from deinplace.verify.worker.process import landlock

TWO_FUNCTIONS = """
import ctypes, os, shutil, socket, sqlite3, subprocess, sys, threading
def bad(x):
    {}
    x = x + 1
    return x
def good(x):
    x = x + 2
    return x
"""
EDITS = ("x + 1", "1 + x"), ("x + 2", "2 + x")


def assert_only_the_first_is_lost(bench, statement, reason):
    bad, good = bench.verdicts(TWO_FUNCTIONS.format(statement), *EDITS)
    assert (bad.run, good.run) == ("not-run", "equal")
    assert reason in bad.detail


@pytest.mark.parametrize(
    ("statement", "reason"),
    [
        ("while True: pass", "too long"),
        ("bytearray(1 << 36)", "MemoryError"),
        ("sys.exit(3)", "SystemExit"),
        ("os._exit(0)", "crashed"),
        ("ctypes.string_at(0)", "crashed"),
        ("input()", "EOFError"),
        ("threading.Event().wait()", "does not finish"),
        ("subprocess.run([sys.executable, '-V'])", "may not start a process"),
    ],
)
def test_a_fault_in_a_function(bench, statement, reason):
    assert_only_the_first_is_lost(bench, statement, reason)


@pytest.mark.parametrize(
    "statement",
    [
        "open(__file__, 'w')",
        "os.remove(__file__)",
        "shutil.rmtree(os.path.dirname(__file__))",
        "torch.save(x, __file__)",
        "torch.jit.save(torch.jit.trace(nn.ReLU(), torch.ones(1)), __file__)",
        "torch.jit.trace(torch.sin, torch.ones(1)).save(__file__)",
        "torch.from_file(__file__, shared=True, size=4).zero_()",
        "torch.UntypedStorage.from_file(__file__, True, 4).fill_(0)",
        "os.chmod(__file__, 0o600)",
        "os.fchmod(os.open(__file__, os.O_RDONLY), 0o600)",
        "os.utime('model.py', (0, 0), dir_fd=os.open(os.path.dirname(__file__), os.O_RDONLY))",
        "os.mkfifo(__file__ + '.pipe')",
        "sqlite3.connect(f'file:{__file__}.db?mode=rwc', uri=True).execute('create table runs(loss)')",
        "sqlite3.connect(f'file://localhost{__file__}%2Edb', uri=True).execute('create table runs(loss)')",
    ],
)
def test_the_users_files_are_safe(bench, statement):
    assert "may not write" in attempt(bench, statement).detail


def attempt(bench, statement):
    """The verdict on a function that runs the statement, which must leave the project as it was."""
    code = bench.write(TWO_FUNCTIONS.format(statement))
    before = {path: path.stat().st_ctime_ns for path in bench.root.iterdir()}
    bad, good = bench.check(code, [bench.edit(code, *edit) for edit in EDITS])
    assert {path: path.stat().st_ctime_ns for path in bench.root.iterdir()} == before
    assert good.run == "equal"
    return bad


@pytest.mark.parametrize(
    ("statement", "run"),
    [
        ("sqlite3.connect('').execute(f'attach {__file__ + \".db\"!r} as a').execute('drop table a.runs')", "not-run"),
        ("sqlite3.connect('').execute('vacuum into ?', [__file__ + '.copy'])", "not-run"),
        ("sqlite3.connect(f'file:{__file__}.db?mode=ro', uri=True).execute('select * from runs')", "equal"),
    ],
)
def test_a_database_can_only_be_read(bench, statement, run):
    bench.root.mkdir()
    with closing(sqlite3.connect(f"{bench.path}.db")) as database:
        database.execute("create table runs(loss)")
    assert attempt(bench, statement).run == run


@pytest.mark.skipif(landlock.version() < 3, reason="needs Landlock")
@pytest.mark.parametrize(
    "call",
    [
        "open(path, os.O_WRONLY)",
        "creat(path + b'.new', 0o600)",
        "truncate(path, ctypes.c_long(0))",
        "unlink(path)",
        "rename(path, b'moved')",
        "link(path, b'linked')",
        "mkdir(path + b'.folder', 0o700)",
    ],
)
def test_the_kernel_refuses_native_writes(bench, call):
    assert attempt(bench, f"path = __file__.encode(); assert ctypes.CDLL(None).{call} == -1").run == "equal"


@pytest.mark.parametrize(
    "statement",
    [
        "open(os.devnull, 'w').close()",
        "torch.ones(2).share_memory_()",
        "torch.save(1, 'x'); os.makedirs('a', exist_ok=True); os.replace('x', 'a/x'); shutil.rmtree('a')",
        "torch.from_file('bank', shared=True, size=4); torch.from_file(__file__, size=4)",
        "torch.jit.trace(nn.ReLU(), torch.ones(1)).save('relu.pt')",
        "sqlite3.connect('own.db').execute('create table if not exists runs(loss)').execute('vacuum')",
    ],
)
def test_harmless_writes_are_allowed(bench, statement):
    assert attempt(bench, statement).run == "equal"


def test_the_network_is_not_used(bench):
    with socket.create_server(("127.0.0.1", 0)) as server:
        assert_only_the_first_is_lost(bench, f"socket.socket().connect({server.getsockname()})", "network")
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_no_datagram_is_sent(bench):
    with socket.socket(type=socket.SOCK_DGRAM) as server:
        server.bind(("127.0.0.1", 0))
        send = f"socket.socket(type=socket.SOCK_DGRAM).sendmsg([b'loss'], [], 0, {server.getsockname()})"
        assert_only_the_first_is_lost(bench, send, "network")


@pytest.mark.parametrize(("kind", "version"), [(socket.SOCK_STREAM, 4), (socket.SOCK_DGRAM, 10)])
def test_the_kernel_refuses_native_connections(bench, kind, version):
    if landlock.version() < version:
        pytest.skip("needs a later Landlock")
    with socket.socket(type=kind) as server:
        server.bind(("127.0.0.1", 0))
        if kind == socket.SOCK_STREAM:
            server.listen()
        host, port = server.getsockname()
        address = (
            socket.AF_INET.to_bytes(2, sys.byteorder) + port.to_bytes(2, "big") + socket.inet_aton(host) + bytes(8)
        )
        connect = f"ctypes.CDLL(None).connect(own.fileno(), {address!r}, 16)"
        assert attempt(bench, f"own = socket.socket(type={int(kind)}); assert {connect} == -1").run == "equal"


@pytest.mark.skipif(landlock.version() < 6, reason="needs a later Landlock")
def test_the_kernel_refuses_native_signals(bench):
    with subprocess.Popen([sys.executable, "-c", "import sys; sys.stdin.read()"], stdin=subprocess.PIPE) as other:
        assert attempt(bench, f"assert ctypes.CDLL(None).kill({other.pid}, 15) == -1").run == "equal"
    assert other.returncode == 0


def test_a_relative_path_is_written_in_a_scratch_folder(bench, monkeypatch):
    bench.root.mkdir()
    monkeypatch.chdir(bench.root)
    verdicts = bench.verdicts(TWO_FUNCTIONS.format("open('log.txt', 'w').close()"), *EDITS)
    assert [verdict.run for verdict in verdicts] == ["equal", "equal"]
    assert os.listdir(bench.root) == ["model.py"]


@pytest.mark.parametrize(
    "script",
    [
        "while True:\n    pass",
        "def train():\n    while True:\n        torch.ones(1, requires_grad=True).sum().backward()\nhistory = train()",
        "import argparse\np = argparse.ArgumentParser()\np.add_argument('data')\nargs = p.parse_args()",
        "sys.exit(1)",
        "import a_library_that_is_missing",
    ],
)
def test_a_files_script_does_not_keep_its_functions_from_running(bench, script):
    assert bench.verdict(TWO_FUNCTIONS.format("pass") + script, *EDITS[1]).run == "equal"


def test_a_download_at_import_costs_the_code_that_needs_it(bench):
    with socket.create_server(("127.0.0.1", 0)) as server:
        script = f"DATA = socket.socket().connect({server.getsockname()})"
        bad, good = bench.verdicts(TWO_FUNCTIONS.format("x = x * DATA[0]") + script, *EDITS)
    assert (bad.run, good.run) == ("not-run", "equal")
    assert "network" in bad.detail


def test_a_missing_import_is_named(bench):
    verdict = bench.verdict("import absent.sub\n" + TWO_FUNCTIONS.format("x = absent.sub.smooth(x)"), *EDITS[0])
    assert (verdict.run, verdict.missing_imports) == ("not-run", ("absent",))
    assert "`absent`" in verdict.detail


@pytest.mark.parametrize(
    ("script", "reason"), [("raise OSError('no')", "OSError: no"), ("n = ctypes.string_at(0)", "crashed")]
)
def test_a_module_that_cannot_load(bench, script, reason):
    verdict = bench.verdict(TWO_FUNCTIONS.format("pass") + script, *EDITS[1])
    assert verdict.run == "not-run"
    assert reason in verdict.detail


def test_a_rewrite_that_never_ends_is_different(bench):
    assert bench.verdict(TWO_FUNCTIONS.format("pass"), "x = x + 2", "while True: x = x + 0").run == "different"


@pytest.mark.parametrize("fault", ["bytearray(1 << 36)", "os._exit(0)"])
def test_a_rewrite_that_cannot_be_run_on_some_inputs_is_not_equal(bench, fault):
    text = "import os\ndef f(x):\n    y = x.sin()\n    y[0] = 1\n    return y\n"
    assert bench.verdict(text, "y[0] = 1", f"y[0] = 1; [lambda: 0, lambda: {fault}][len(x) > 4]()").run == "not-run"


def test_failed_attempts_give_their_memory_back(bench):
    hoard = "hoard = bytes(3 << 30); a, b, c = tuple(getattr(x, 'shape'))"  # a first guess has two axes
    assert bench.verdict(TWO_FUNCTIONS.format(hoard), *EDITS[0]).run == "equal"


@pytest.mark.skipif(sys.platform != "linux", reason="memory has no limit here")
@pytest.mark.parametrize(("length", "run"), [(20, "equal"), (40, "not-run")])
def test_a_guess_of_large_sizes_gets_little_memory(bench, length, run):
    greedy = f"x = x @ torch.ones({length}, 2); bytes(1 << 30)"
    assert bench.verdict(TWO_FUNCTIONS.format(greedy), *EDITS[0]).run == run


def session_members(session):
    listing = subprocess.run(["ps", "-A", "-o", "pgid=,stat="], capture_output=True, text=True, check=True).stdout
    return [line for line in map(str.split, listing.splitlines()) if int(line[0]) == session and line[1][0] != "Z"]


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return value


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_no_worker_outlives_the_command_or_prints(bench, ending):
    stuck = "print('noise', flush=True); open(f'group-{os.getpgid(0)}', 'w'); threading.Event().wait()"
    (bench.folder / "new.py").write_text(bench.write(TWO_FUNCTIONS.format(stuck)).text.replace(*EDITS[0]))
    (scratch := bench.folder / "tmp").mkdir()
    program = """
    import pathlib, signal, sys
    from deinplace.verify import Verifier, VerifySettings
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with Verifier(VerifySettings()) as verifier:
        verifier.compare(*map(pathlib.Path, sys.argv[1:]))
    """
    command = [sys.executable, "-c", textwrap.dedent(program), bench.path, bench.folder / "new.py"]
    environment = os.environ | {"TMPDIR": str(scratch)}
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        group = int(wait_until(lambda: list(scratch.rglob("group-*")))[0].name.removeprefix("group-"))
        assert session_members(group)
        process.send_signal(ending)
        assert process.stdout.read() == b""
    wait_until(lambda: not session_members(group))
    assert not list(scratch.iterdir())
