"""The command `server`."""

import os
import sys
from importlib.util import find_spec
from typing import Annotated

import typer

from deinplace.project.errors import InputError


def server(stdio: Annotated[bool, typer.Option("--stdio", hidden=True)] = True) -> None:
    """Serve an editor over the Language Server Protocol, on stdin and stdout. Runs none of your code."""
    if find_spec("pygls") is None:
        raise InputError('the server needs the extra `lsp`: in a clone, run pip install ".[lsp]"')
    from deinplace.server.handlers import server

    # The server closes the stream that it is given, and stdout is still flushed at our exit.
    server.start_io(stdout=os.fdopen(sys.stdout.fileno(), "wb", closefd=False))
