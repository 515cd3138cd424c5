"""`id3gen import`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from id3gen.cli.flags import ForceFlag, with_options
from id3gen.cli.terminal import say
from id3gen.cli.training import DEFAULT_MODEL, ModelOutput
from id3gen.common import outputs
from id3gen.importers.options import ImportOptions


@with_options(ImportOptions)
def command(
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="An XGBoost, LightGBM or ONNX model.")
    ],
    data: Annotated[
        str | None,
        typer.Argument(metavar="DATA", help="Sample rows, for the input types and for checking."),
    ] = None,
    output: ModelOutput = DEFAULT_MODEL,
    force: ForceFlag = False,
    **options: Any,
) -> None:
    """Read an XGBoost, LightGBM or ONNX model file."""
    from id3gen.importers.comparison import summary
    from id3gen.importers.convert import import_model

    inputs = file, data, options.get("features_of")
    outputs.check_output(output, outputs.MODEL, *inputs, force=force)
    model = import_model(file, data, **options)
    model.save(output, force=force)
    say(summary(model))
