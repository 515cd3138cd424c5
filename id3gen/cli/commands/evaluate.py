"""`id3gen evaluate`."""

from typing import Annotated, Any

import msgspec
import typer

from id3gen.cli.flags import ForceFlag, JsonFlag, ModelPath, with_options
from id3gen.cli.terminal import say
from id3gen.training.budget.options import GateOptions
from id3gen.training.options import EvaluateOptions

OptionalData = Annotated[
    str | None,
    typer.Argument(metavar="DATA", help="Labelled rows: a table, or - for standard input."),
]


@with_options(EvaluateOptions, GateOptions)
def command(
    model: ModelPath,
    data: OptionalData = None,
    json: JsonFlag = False,
    force: ForceFlag = False,
    **options: Any,
) -> None:
    """Score a model on new rows. Without DATA, print the held-out scores from its training.

    Exits with 1 if the score is under --min-score.
    """
    from id3gen.model.load import load
    from id3gen.report.metrics import importance_text, scores_text
    from id3gen.training.score_gate import LowScoreError, evaluate

    miss = None
    try:
        scores = evaluate(model, data, force=force, **options)
    except LowScoreError as error:
        scores, miss = error.scores, error
    if json:
        say(msgspec.json.format(msgspec.json.encode(scores)).decode())
    else:
        say(scores_text(scores))
        if scores.importance:
            say("\n" + importance_text(load(model), scores.importance))
    if miss:
        raise miss
