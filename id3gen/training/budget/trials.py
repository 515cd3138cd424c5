"""Trials: one preset grown through its sizes on one fold, and scored on the validation rows."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from id3gen.data import splits
from id3gen.data.dataset import Dataset
from id3gen.learn.compact import constants
from id3gen.learn.compact.dataset import BinnedDataset
from id3gen.learn.compact.distillation import DistillationSize
from id3gen.learn.compact.model_grower import ModelGrower
from id3gen.learn.compact.training_rows import TrainingRows
from id3gen.training.budget.candidates import BudgetCandidate, ValidationRows
from id3gen.training.budget.plans import TrialPlan
from id3gen.training.class_metrics import ClassMetric


class Stopped(Exception):
    """The user asked the search to end."""


class Fold(NamedTuple):
    training: TrainingRows
    validation: ValidationRows

    @classmethod
    def of(
        cls,
        data: BinnedDataset,
        split: splits.Split,
        seed: int,
        metric: ClassMetric | None,
        first: "Fold | None",
    ) -> "Fold":
        """The first fold tunes the teacher for all of them."""
        size = DistillationSize(constants.TRIAL_SYNTHETIC_ROWS, constants.TRIAL_LANDMARKS)
        training = TrainingRows(data, split[0], size, seed, first.training if first else None)
        return cls(training, ValidationRows(data, split[1], metric))


class Trial(NamedTuple):
    candidates: list[BudgetCandidate]  # one for each size limit, or fewer if it stopped early
    work: float


def validation_folds(dataset: Dataset, seed: int) -> list[splits.Split]:
    """The most informative first, since a large table has time for only some."""
    if dataset.split_by_time:
        folds = splits.folds(dataset, constants.FOLDS, seed)[::-1]
    else:
        # With few groups, a repeat would have much the same folds.
        seeds = range(seed, seed + (1 if splits.has_few_groups(dataset) else constants.REPEATS))
        folds = [fold for each in seeds for fold in splits.folds(dataset, constants.FOLDS, each)]
    return folds or [(np.arange(len(dataset)),) * 2]


def run_trial(
    plan: TrialPlan, fold: Fold, stopping_score: float | None, on_pass: Callable[[float], None]
) -> Trial:
    """`stopping_score` is None, or a score so far above --min-score that larger sizes can wait."""
    candidates: list[BudgetCandidate] = []
    work = 0.0
    with suppress(Stopped):
        grower = ModelGrower(fold.training, plan.preset, plan.preset.trial_work, on_pass)
        for size_limit in plan.size_limits:
            cycles = constants.TRIAL_REFINE_CYCLES if size_limit == plan.full_size else 0
            model, work = grower.resize(size_limit, cycles), grower.work
            is_unchanged = candidates and model is candidates[-1].model
            scores = candidates[-1].folds if is_unchanged else (fold.validation.score(model),)
            # The final fit has more work, so an ensemble that ran out stands for the full size.
            stands_for = max(size_limit, plan.full_size) if grower.is_out_of_work else size_limit
            candidates.append(BudgetCandidate(plan, stands_for, scores))
            if plan.stops_early and size_limit > _stopping_size(candidates, stopping_score):
                break
    return Trial(candidates, work)


def _stopping_size(candidates: Sequence[BudgetCandidate], stopping_score: float | None) -> float:
    """The size past which a plan is not worth following, given its candidates so far."""
    if reaching := [each.size_limit for each in candidates if each.reaches(stopping_score)]:
        return constants.PATIENCE * min(reaching)
    if candidates[0].plan.preset.overfits:
        best = min(reversed(candidates), key=lambda each: each.loss)
        return constants.PATIENCE * max(best.size_limit, constants.MIN_PATIENCE_SIZE)
    return math.inf


def promising_bags(
    bags: Sequence[TrialPlan], unbagged: Sequence[Trial], stopping_score: float | None
) -> list[TrialPlan]:
    """The bags, and their sizes, that are worth a trial after the other presets' first fold."""
    tried = [candidate for trial in unbagged for candidate in trial.candidates]
    enough = min((each.size for each in tried if each.reaches(stopping_score)), default=math.inf)

    def error_within(size: float) -> float:
        return 1 - max((each.score for each in tried if each.size <= size), default=0)

    kept = []
    for bag in bags:
        largest = constants.PATIENCE * enough if bag.stops_early else math.inf
        full = min(bag.full_size, largest)
        # Averaging cannot make up for members that are too small to fit the data.
        tolerated = constants.BAG_ERROR_RATIO * error_within(full) + constants.BAG_ERROR_SLACK
        if error_within(full / bag.preset.members) <= tolerated:
            sizes = [size for size in bag.size_limits if size <= largest]
            kept.append(replace(bag, size_limits=sizes))
    return kept
