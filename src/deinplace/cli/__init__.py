"""The command line: parsing and printing only."""

import gc
import sys
from typing import Annotated

import typer

from deinplace.cli.diagnose import CONTEXT_SETTINGS, diagnose
from deinplace.cli.explain import explain
from deinplace.cli.fix import check, fix
from deinplace.cli.groups import with_option_groups
from deinplace.cli.server import server
from deinplace.cli.terminal import complain, prepare_streams, show_bytes
from deinplace.cli.verify import verify
from deinplace.project.errors import describe
from deinplace.version import __version__

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
app.command()(with_option_groups(check))
app.command()(with_option_groups(fix))
app.command()(with_option_groups(verify))
app.command(context_settings=CONTEXT_SETTINGS)(with_option_groups(diagnose))
app.command()(explain)
app.command()(server)


def _print_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"deinplace {__version__}")
        raise typer.Exit


@app.callback(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    """Rewrite in-place PyTorch code into functional code, and run both versions to compare them.

    \b
    Examples:
      deinplace fix --diff model.py    print a verified patch
      deinplace check src              list findings; runs and writes nothing
      deinplace diagnose train.py      name the write that broke backward
    """


def main() -> None:
    gc.set_threshold(500_000, 50, 10_000)  # syntax trees are many small objects that stay alive
    prepare_streams()
    try:
        try:
            app(prog_name="deinplace")
        finally:
            show_bytes(b"", sys.stdout)  # what typer has printed by itself may have failed
    except Exception as error:
        complain(describe(error))
        sys.exit(2)
    finally:
        gc.freeze()  # else Python spends a tenth of a large run on freeing the analysis as it exits
