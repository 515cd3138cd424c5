"""What the commands that train have in common."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from id3gen.cli.terminal import say
from id3gen.data.options import LikeOptions, ReadOptions, WindowOptions
from id3gen.learn.options import LearnOptions
from id3gen.training.anomalies.options import NoveltyOptions
from id3gen.training.budget.options import BudgetOptions
from id3gen.training.options import ScoreOptions

if TYPE_CHECKING:
    from id3gen.data.dataset import Dataset
    from id3gen.model.model import Model

TRAIN_GROUPS = (
    ReadOptions,
    LikeOptions,
    WindowOptions,
    LearnOptions,
    ScoreOptions,
    BudgetOptions,
    NoveltyOptions,
)
DEFAULT_MODEL = Path("model.json")
ModelOutput = Annotated[
    Path, typer.Option("--output", "-o", metavar="FILE", help="The model file to write.")
]

log = logging.getLogger(__name__)


def save_and_summarize(model: "Model", dataset: "Dataset", output: Path, force: bool) -> None:
    """Diagnose a newly trained model, save it, and print its overview."""
    import msgspec

    from id3gen.report.diagnosis.diagnosis import diagnose
    from id3gen.report.overview import overview

    if dataset.copies and not model.extractor.is_streaming:
        copies = len(dataset) - len(dataset.original_rows)
        log.info(f"  Copies of other rows: {copies:,}. They add weight, and are not scored.")
    findings = diagnose(model, dataset)
    model.about["diagnosis"] = msgspec.to_builtins(findings)
    model.save(output, force=force)
    say(overview(model))
    for finding in findings:
        log.warning("%s", finding)
