"""`id3gen predict`."""

import logging
from typing import Annotated, Any

import typer

from id3gen.cli.flags import DataPath, ForceFlag, ModelPath, with_options
from id3gen.cli.terminal import say
from id3gen.data.options import FileOptions
from id3gen.training.options import PredictOptions

log = logging.getLogger(__name__)


@with_options(PredictOptions, FileOptions)
def command(
    model: ModelPath,
    data: DataPath,
    output: Annotated[
        str | None,
        typer.Option("--output", "-o", metavar="FILE", help="Write a CSV file instead."),
    ] = None,
    force: ForceFlag = False,
    **options: Any,
) -> None:
    """Print one prediction or event a line, exactly as the device would answer."""
    from id3gen.training.predict import predict_table

    result = predict_table(model, data, options | {"output": output}, force)
    if result.places and not len(result.answers):
        log.info("No event fired.")
    if output or not len(result.answers):
        return
    if result.probabilities is not None:
        first = "sample, event" if result.places else "prediction"
        log.info("Columns: %s, %s", first, ", ".join(map(str, result.model.schema.classes)))
    say(result.lines())
