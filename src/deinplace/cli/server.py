"""The command `server`."""

from importlib.util import find_spec
from typing import Annotated

import typer

from deinplace.project.errors import InputError


def server(stdio: Annotated[bool, typer.Option("--stdio", hidden=True)] = True) -> None:
    """Serve an editor over the Language Server Protocol, on stdin and stdout. Runs none of your code."""
    if find_spec("pygls") is None:
        raise InputError('the server needs the extra `lsp`: pip install "deinplace[lsp]"')
    from deinplace.server.handlers import server

    server.start_io()
