"""A real IPython kernel, driven as a notebook's front end drives it."""

from contextlib import contextmanager
from dataclasses import dataclass, field

from jupyter_client.manager import start_new_kernel

from deinplace.report.colour import plain

SECONDS = 300


@dataclass
class Output:
    printed: str = ""
    traceback: list[str] = field(default_factory=list)
    new_cell: str | None = None

    @property
    def text(self):
        return plain(self.printed)


class Kernel:
    def __init__(self, client):
        self._client = client

    def attempt(self, cell, **options):
        output = Output()

        def take(message):
            output.printed += message["content"].get("text", "")
            output.traceback += message["content"].get("traceback", [])

        reply = self._client.execute_interactive(cell, output_hook=take, timeout=SECONDS, **options)
        for payload in reply["content"].get("payload", []):
            assert (payload["source"], payload["replace"]) == ("set_next_input", False)
            output.new_cell = payload["text"]
        return output

    def run(self, *cells, **options):
        """Runs cells that must not fail, and returns the output of the last."""
        for cell in cells:
            output = self.attempt(cell, **options)
            assert not output.traceback, "\n".join(output.traceback)
        return output

    def value(self, expression):
        return self.run(f"print({expression})", store_history=False).printed.strip()


@contextmanager
def started(folder):
    manager, client = start_new_kernel(
        SECONDS, cwd=str(folder), extra_arguments=["--HistoryManager.hist_file=:memory:"]
    )
    try:
        yield Kernel(client)
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)
