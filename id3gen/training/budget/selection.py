"""Model selection among many candidates whose validation scores are noisy."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from statistics import fmean

import numpy as np

from id3gen.data.dataset import Dataset
from id3gen.learn.compact import constants
from id3gen.learn.compact.dataset import BinnedDataset
from id3gen.training.budget.candidates import BudgetCandidate


def best(candidates: Sequence[BudgetCandidate], data: BinnedDataset) -> BudgetCandidate:
    """The broadest of those that validation cannot tell from the one of least loss.

    Among many candidates, a narrow one may lead by luck, or by leaning on an input that drifts.
    """
    leader = min(candidates, key=lambda each: each.loss)

    def is_close(each: BudgetCandidate) -> bool:
        error = _error_between(each, leader, data)
        return each.loss - leader.loss <= _tolerance(each, leader, error, data)

    return max(filter(is_close, candidates), key=lambda each: (_breadth(each), -each.loss))


def challengers(
    chosen: BudgetCandidate, candidates: Sequence[BudgetCandidate], data: BinnedDataset
) -> list[BudgetCandidate]:
    """Those that more folds might yet put in the place of the one that `best` chose.

    This is racing, by the standard errors of paired differences.
    """
    doubt = constants.RACE_MARGIN / math.sqrt(chosen.n_folds)

    def may_win(each: BudgetCandidate) -> bool:
        error, needed_lead = _error_between(each, chosen, data), 0.0
        if _breadth(each) > _breadth(chosen):
            needed_lead = -_tolerance(each, chosen, error, data)
        elif _breadth(each) < _breadth(chosen):
            needed_lead = _tolerance(chosen, each, error, data)
        # A win by less than the resolution is not worth the wait.
        return chosen.loss - each.loss + doubt * error > needed_lead + _resolution(data)

    return [each for each in candidates if each is not chosen and may_win(each)]


def pareto_front(
    candidates: Sequence[BudgetCandidate], flash_of: Callable[[BudgetCandidate], float]
) -> list[BudgetCandidate]:
    """Those that score more than every smaller one, by ascending flash."""
    front: list[BudgetCandidate] = []
    for candidate in sorted(candidates, key=lambda each: (flash_of(each), -each.score)):
        if candidate.model.size and (not front or candidate.score > front[-1].score + 1e-9):
            front.append(candidate)
    return front


def _breadth(candidate: BudgetCandidate) -> tuple[bool, ...]:
    preset = candidate.plan.preset
    return candidate.is_full_size, preset.sums_apart, preset.distilled, preset.is_bag


def _tolerance(
    broad: BudgetCandidate, leader: BudgetCandidate, error: float, data: BinnedDataset
) -> float:
    """How much more loss a broader candidate may have, and still be chosen."""
    allowance = constants.DRIFT_ALLOWANCE * broad.plan.preset.sums_apart
    tolerance = constants.CLOSE_MARGIN * error + allowance
    if data.dataset.schema.task.has_classes:
        return tolerance
    return min(tolerance, (constants.MAX_ERROR_RATIO - 1) * max(leader.loss, 0))


def _error_between(one: BudgetCandidate, other: BudgetCandidate, data: BinnedDataset) -> float:
    return math.hypot(_paired_error(one, other), _resolution(data))


def _resolution(data: BinnedDataset) -> float:
    """Even where no validation row is wrong, about this fraction of new rows may be."""
    return 1 / math.sqrt(len(data.dataset) * _independent_samples(data.dataset))


def _paired_error(one: BudgetCandidate, other: BudgetCandidate) -> float:
    """The standard error of the difference in their losses, from how it varies between blocks."""
    differences, weights = one.block_losses - other.block_losses, one.block_weights
    deviations, count = differences - weights * differences.sum(), np.count_nonzero(weights)
    return math.sqrt((deviations**2).sum() * count / max(count - 1, 1))


def stopping_score(data: BinnedDataset, min_score: float) -> float:
    """What one fold must score, for all folds together to be nearly sure of `min_score`."""
    return min_score + constants.CLEAR_MARGIN * _standard_error(data, min_score, n_folds=1)


def has_more_folds(fine: Sequence[BudgetCandidate], chosen: BudgetCandidate) -> bool:
    return bool(fine) and fine[0].n_folds > chosen.n_folds


def with_fine_candidates(
    candidates: Sequence[BudgetCandidate], chosen: BudgetCandidate, fine: Sequence[BudgetCandidate]
) -> list[BudgetCandidate]:
    """All candidates, after `fine` re-examined the chosen size and those just under it.

    If `fine` had more folds, it replaces that preset's candidates in its range. And if the first
    folds prove easier than the rest, every other candidate is taken to be as optimistic.
    """
    if not has_more_folds(fine, chosen):
        return [*candidates, *fine]
    optimism = fmean(each.score_on(chosen.n_folds) - each.score for each in fine)
    others = (
        each if each.plan.is_fine else replace(each, optimism=max(optimism, 0))
        for each in candidates
        if each.plan.preset != chosen.plan.preset or not fine[0].size <= each.size <= chosen.size
    )
    return [*others, *fine]


def _independent_samples(dataset: Dataset) -> int:
    return len(dataset) if dataset.groups is None else len(np.unique(dataset.groups))


def _standard_error(data: BinnedDataset, score: float, n_folds: int) -> float:
    variance = data.objective.row_score_variance(1 - min(max(score, 0), 1))
    n_scored = _independent_samples(data.dataset) * min(n_folds / constants.FOLDS, 1)
    return math.sqrt(variance / n_scored)
