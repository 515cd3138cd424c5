"""`id3gen generate`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from id3gen.cli.flags import ForceFlag, ModelPath, with_options
from id3gen.codegen.options import OutputOptions
from id3gen.device.form_options import FormOptions


@with_options(OutputOptions, FormOptions)
def command(
    model: ModelPath,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="PATH", help="The header, or a folder.")
    ],
    force: ForceFlag = False,
    **options: Any,
) -> None:
    """Write a model as C: a header, a .c/.h pair, an Arduino library or a CMake component."""
    from id3gen.device.generate import generate

    generate(model, output, force=force, **options)
