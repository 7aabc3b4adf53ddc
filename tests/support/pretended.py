"""Stand-ins for a GPU and for a system without POSIX. The processes of a test load them as `sitecustomize`."""

import os

GPU = """
import os
import torch
from torch.overrides import TorchFunctionMode

asked_in = []


def is_visible():
    return os.environ.get("CUDA_VISIBLE_DEVICES") != ""


def count():
    # As the driver does, it reads the variable once, and spoils each later child.
    asked_in.append((os.getpid(), is_visible()))
    return int(asked_in[0][1])


def start():
    if asked_in and asked_in[0][0] != os.getpid():
        raise RuntimeError("Cannot re-initialize CUDA in forked subprocess")
    if not count():
        raise RuntimeError("No CUDA GPUs are available")
    if os.path.exists(fault := os.path.join(os.path.dirname(__file__), "fault")):
        raise RuntimeError(open(fault).read())
    torch.on_gpu = True


def moved(value):
    if isinstance(value, (str, torch.device)) and str(value).startswith("cuda"):
        start()
        torch.moves += 1
        return "cpu"
    return value


class Gpu(TorchFunctionMode):
    def __torch_function__(self, func, types, args=(), kwargs=None):
        if func is torch.Tensor.cuda:
            return moved("cuda") and args[0]
        return func(*map(moved, args), **{key: moved(value) for key, value in (kwargs or {}).items()})


torch.on_gpu, torch.moves, torch.gpu_seeds, torch.gpu_shares = False, 0, [], []
torch._C._cuda_getDeviceCount = count
torch.cuda.is_available = lambda: count() > 0
torch.cuda.manual_seed_all = torch.gpu_seeds.append
torch.cuda.set_per_process_memory_fraction = torch.gpu_shares.append
torch.cuda.get_device_properties = lambda device: type("Properties", (), {"total_memory": 16 << 30})
torch.cuda.get_rng_state, torch.cuda.set_rng_state = torch.get_rng_state, torch.set_rng_state
Gpu().__enter__()
"""
"""Tensors stay on the CPU. `torch.on_gpu` tells whether the process has started CUDA.

CUDA fails to start while a file `fault` lies beside the stand-in.
"""

NO_POSIX = """
import os, signal, subprocess, sys

for name in ("fork", "killpg"):
    delattr(os, name)
for name in ("setitimer", "SIGALRM", "SIGVTALRM", "SIGXFSZ", "SIGCHLD"):
    delattr(signal, name)
sys.modules.update(dict.fromkeys(["resource", "fcntl", "termios"]))
"""


def install(source, folder, monkeypatch):
    (site := folder / ".site").mkdir()
    (site / "sitecustomize.py").write_text(source)
    monkeypatch.setenv("PYTHONPATH", str(site), prepend=os.pathsep)
    return site
