"""This package is the command line.

Each command parses its arguments, makes one Python call and presents the result.

Command modules import the library inside their functions, so that ``--help`` answers at once.
"""

import atexit
import gc
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache, wraps
from typing import Annotated, Any

import typer

from reviewrec.cli.alerts import alerts
from reviewrec.cli.changes import add, catalogue, forget, remove
from reviewrec.cli.drift import drift
from reviewrec.cli.evaluate import ablate, evaluate, sweep, table, tune
from reviewrec.cli.explain import explain, highlights, useful
from reviewrec.cli.forecast import attention, forecast
from reviewrec.cli.inputs import commands_for
from reviewrec.cli.inspect import inspect
from reviewrec.cli.output import note, say
from reviewrec.cli.predict import predict
from reviewrec.cli.recommend import recommend, similar
from reviewrec.cli.report import report
from reviewrec.cli.sample import sample
from reviewrec.cli.serve import serve
from reviewrec.cli.settings import settings
from reviewrec.cli.topics import opinions, search, topics
from reviewrec.cli.train import train
from reviewrec.errors import Ambiguous, ReviewrecError
from reviewrec.threads import configure_threads

app = typer.Typer(
    help="Learn from product reviews.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)


def _show_version(requested: bool) -> None:
    if requested:
        from importlib.metadata import version

        say(f"reviewrec {version('reviewrec')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    pass


def _with_threads_configured(command: Callable[..., None]) -> Callable[..., None]:
    @wraps(command)
    def configured(**arguments: Any) -> None:
        configure_threads()
        command(**arguments)

    return configured


for command in (
    inspect,
    train,
    predict,
    recommend,
    similar,
    topics,
    opinions,
    search,
    alerts,
    drift,
    explain,
    highlights,
    report,
    useful,
    forecast,
    attention,
    add,
    catalogue,
    remove,
    forget,
    serve,
    evaluate,
    tune,
    ablate,
    sweep,
    table,
    settings,
    sample,
):
    # The server sets its own, lower numbers of threads first.
    app.command()(command if command is serve else _with_threads_configured(command))


@cache
def _parser() -> Callable[..., object]:
    """Build the parser once. Calling ``app`` would build that of every command each time."""
    return typer.main.get_command(app)


def run(arguments: list[str] | None = None) -> None:
    """Run one command and exit. A mistake in the input gives one message and status 2."""
    try:
        _parser()(arguments, prog_name="reviewrec")
    except ReviewrecError as error:
        note(f"Error: {error}")
        if isinstance(error, Ambiguous):
            for command in commands_for(error, sys.argv[1:] if arguments is None else arguments):
                note(f"  {command}")
        sys.exit(2)


def main() -> None:
    """Run the ``reviewrec`` program, tuned for a short process."""
    # Importing torch makes half a million long-lived objects. Collecting among them, and taking them apart
    # at exit, would be a fifth of a small job's time.
    gc.set_threshold(1_000_000, 20, 20)
    statuses: list[int] = []
    atexit.register(_leave_at_once, statuses)  # the first to be registered is the last to run
    try:
        run()
    except SystemExit as stop:
        if isinstance(stop.code, int):
            statuses.append(stop.code)
        raise


def _leave_at_once(statuses: list[int]) -> None:
    """End the process without its teardown, if the command gave a status and its output can be written."""
    with suppress(OSError, ValueError):
        for status in statuses:
            for stream in filter(None, (sys.stdout, sys.stderr)):
                stream.flush()
            os._exit(status)
