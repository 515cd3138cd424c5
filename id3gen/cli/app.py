"""The `id3gen` program and its commands."""

import inspect
import logging
import sys
from collections.abc import Callable, Iterable
from typing import Annotated

import typer

from id3gen.cli.commands import (
    boards,
    doctor,
    evaluate,
    explain,
    flash,
    generate,
    import_,
    predict,
    record,
    report,
    run,
    show,
    train,
    tune,
    verify,
)
from id3gen.cli.flags import add_flags
from id3gen.cli.help import SectionedCommand
from id3gen.cli.terminal import NoteHandler, ProgressDisplay, say
from id3gen.common import progress

# In the order that the help lists them. Each imports its implementation only when it runs.
COMMANDS: dict[str, Callable[..., None]] = {
    "run": run.command,
    "train": train.command,
    "import": import_.command,
    "predict": predict.command,
    "generate": generate.command,
    "flash": flash.command,
    "verify": verify.command,
    "evaluate": evaluate.command,
    "tune": tune.command,
    "show": show.command,
    "explain": explain.command,
    "report": report.command,
    "record": record.command,
    "boards": boards.command,
    "doctor": doctor.command,
}

log = logging.getLogger("id3gen")


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        say(f"id3gen {version('id3gen')}")
        raise typer.Exit


def _program(
    version: Annotated[
        bool,
        typer.Option(
            "--version", callback=_print_version, is_eager=True, help="Print the version."
        ),
    ] = False,
) -> None:
    """Train a decision tree, compile it to C, and check that the device agrees with the host.

    Start with: id3gen run readings.csv
    """


def build_app(names: Iterable[str] = COMMANDS) -> typer.Typer:
    app = typer.Typer(
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,  # Importing Rich would double the time of --help.
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    app.callback()(_program)
    for name in names:
        command = add_flags(COMMANDS[name])
        summary = inspect.cleandoc(command.__doc__ or "").splitlines()[0]
        app.command(name, cls=SectionedCommand, short_help=summary)(command)
    return app


def run_command_line() -> None:
    log.addHandler(NoteHandler())
    log.setLevel(logging.INFO)
    progress.display.set(ProgressDisplay())
    # Building the flags of only the named command shortens start-up.
    named = tuple(name for name in sys.argv[1:2] if name in COMMANDS)
    if named != ("import",):
        # Numba loads SciPy, if it is installed, for a BLAS that no kernel uses. That takes longer
        # than a small job's training. Only the libraries of imported models need it.
        sys.modules.setdefault("scipy.linalg.cython_blas", None)  # type: ignore[arg-type]
    build_app(named or COMMANDS)(prog_name="id3gen")
