"""What `train` does for --task anomaly and for --unknown."""

import logging
from collections.abc import Callable
from dataclasses import replace

from msgspec import structs

from id3gen.data.dataset import Dataset
from id3gen.model.about import FrontierPoint
from id3gen.model.model import Model
from id3gen.training.anomalies.detection import fit_anomalies
from id3gen.training.anomalies.options import DEFAULT_FALSE_ALARMS, NoveltyOptions
from id3gen.training.anomalies.unknown import fit_unknown
from id3gen.training.anomalies.window_inputs import window_features
from id3gen.training.budget.cost import BoardLimits, BuiltModel
from id3gen.training.budget.fit import board_limits
from id3gen.training.budget.options import BudgetOptions
from id3gen.training.options import ScoreOptions
from id3gen.training.preparation import Preparation
from id3gen.training.windows.preparation import WindowPreparation

UNSCORED = {"holdout": 0, "folds": None}

log = logging.getLogger(__name__)


def fit_novelty(
    dataset: Dataset,
    novelty: NoveltyOptions,
    budget: BudgetOptions,
    scoring: ScoreOptions,
    preparation: Preparation,
    seed: int,
    fit_usual: Callable[[Dataset, BudgetOptions, ScoreOptions], Model],
) -> Model:
    """`fit_usual` trains a classifier as without --unknown."""

    def fit_classifier(rows: Dataset, left: BudgetOptions) -> Model:
        return preparation.finish(fit_usual(rows, left, structs.replace(scoring, **UNSCORED)))

    def fit(limits: BoardLimits | None) -> Model:
        if novelty.unknown:
            arguments = fit_classifier, budget, limits, scoring, seed
            return fit_unknown(dataset, novelty.unknown, *arguments)
        share, rows = novelty.false_alarms or DEFAULT_FALSE_ALARMS, dataset
        if isinstance(preparation, WindowPreparation):
            rows = rows.select_features(window_features(rows.schema, preparation.limits))
        return fit_anomalies(rows, share, limits, scoring, seed)

    if budget.flash is None and budget.cycles is None:
        return fit(None)
    limits = aim = board_limits(budget)
    # The threshold is set last, and a compiler may then need a few bytes or cycles more.
    while not (built := BuiltModel(fit(aim), limits)).fits:
        cycles = aim.cycles and aim.cycles - max(built.cycles - (limits.cycles or 0), 0)
        aim = replace(aim, flash=aim.flash - max(built.flash - limits.flash, 0), cycles=cycles)
    return _with_cost(built, budget)


def _with_cost(built: BuiltModel, budget: BudgetOptions) -> Model:
    """With the record of a budget model: its limits, and what the whole of it takes."""
    model, limits = built.model, built.limits
    searched = model.about.get("frontier")
    if not limits.can_link and not searched:
        log.warning(
            f"no compiler for {limits.board.name} is installed, so flash and time are upper "
            "bounds, not proven. `id3gen doctor` says what to install."
        )
    point: FrontierPoint = {
        "flash": built.flash,
        "cycles": built.cycles,
        "score": model.about["holdout"]["accuracy"],
        "trees": len(model.roots) * model.has_trees,
        "splits": int((model.leaf < 0).sum()),
        "chosen": True,
    }
    model.about["frontier"] = {
        "board": limits.board.name,
        "metric": "accuracy",
        "unit": limits.time_unit,
        "limits": {"flash": budget.flash, "cycles": budget.cycles, "min_score": budget.min_score},
        "linked": limits.can_link,
        "proven": bool(built.proof and not built.proof.obstacle),
        "interrupted": bool(searched and searched["interrupted"]),
        "points": [point],
    }
    return model
