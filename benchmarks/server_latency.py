"""Prints, as JSON, the CPU seconds that the language server takes to answer in timm's models, beside `import torch`.

It drives `deinplace server` over its pipes, and reads that process's CPU time, so it needs Linux. An argument names a
folder that holds timm, in place of the pinned one.
"""

import json
import os
import resource
import statistics
import subprocess
import sys
from pathlib import Path

import corpora

MODELS = ("resnet", "densenet", "efficientnet", "convnext", "swin_transformer", "vision_transformer")
TYPED = "x = 12345"


class Editor:
    def __init__(self, process):
        self._process = process

    def send(self, method, params, **more):
        body = json.dumps({"jsonrpc": "2.0", "method": method, "params": params, **more}).encode()
        self._process.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self._process.stdin.flush()

    def answer(self, method, params, **more):
        """Sends a message, and returns the next one from the server with the CPU seconds that it took."""
        start = self._seconds()
        self.send(method, params, **more)
        headers = dict(line.split(b": ") for line in iter(self._process.stdout.readline, b"\r\n"))
        reply = json.loads(self._process.stdout.read(int(headers[b"Content-Length"])))
        return reply, round(self._seconds() - start, 3)

    def _seconds(self):
        fields = Path(f"/proc/{self._process.pid}/stat").read_text().split()
        return (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")


def measure(editor, path):
    text, document = path.read_text(), {"uri": path.as_uri()}
    opened = {**document, "languageId": "python", "version": 0, "text": text}
    first, opening = editor.answer("textDocument/didOpen", {"textDocument": opened})
    keystrokes = []
    for version in range(len("x = 1"), len(TYPED) + 1):  # Each of these parses, so each is analysed.
        change = {
            "textDocument": {**document, "version": version},
            "contentChanges": [{"text": text + TYPED[:version]}],
        }
        reply, seconds = editor.answer("textDocument/didChange", change)
        assert reply["params"]["diagnostics"] == first["params"]["diagnostics"]
        keystrokes.append(seconds)
    editor.answer("textDocument/didClose", {"textDocument": document})
    return {
        "lines": text.count("\n"),
        "findings": len(first["params"]["diagnostics"]),
        "open": opening,
        "keystroke": statistics.median(keystrokes),
    }


def import_torch():
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([sys.executable, "-c", "import torch"], check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return round(after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, 3)


def main():
    home = Path(sys.argv[1]) if sys.argv[1:] else corpora.packages(corpora.CORPORA["timm"])
    results = {"import torch": statistics.median(import_torch() for _ in range(3))}
    command, pipes = [sys.executable, "-m", "deinplace", "server"], subprocess.PIPE
    with corpora.repository(home / "timm") as root, subprocess.Popen(command, stdin=pipes, stdout=pipes) as process:
        editor = Editor(process)
        editor.answer("initialize", {"capabilities": {}, "rootUri": root.as_uri()}, id=1)
        results |= {name: measure(editor, root / "timm" / "models" / f"{name}.py") for name in MODELS}
    print(json.dumps(results, indent=2))


if __name__ == "__main__":
    main()
