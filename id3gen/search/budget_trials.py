"""Recipes tried at a ladder of sizes, and scored on validation rows."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from id3gen.data import splits
from id3gen.data.dataset import Dataset
from id3gen.learn.thrift import Forest, Task
from id3gen.learn.thrift_bag import grower_for
from id3gen.learn.thrift_lesson import Effort, lesson_for
from id3gen.search.budget_plans import Plan

FOLDS, REPEATS = 5, 2
TRIAL_EFFORT = Effort(made_up=2000, centres=600)
# A plan that gives up does so at this many times the cap that did best, or the least bytes.
PATIENCE, LEAST_BEST = 3, 150
MEMBER_ERROR_RATIO, MEMBER_ERROR_SLACK = 2, 0.02
# A row whose margin is within this share of the mean margin counts as partly right and partly
# wrong. That steadies the score of a few hundred rows, and so the choice.
NEAR_TIE = 0.15
# Among so many candidates some small or erratic one will be lucky. These are head starts in
# standard errors, for each doubling of size, where rows or groups are judged.
LEAD_ON_ROWS, LEAD_ON_GROUPS = 0.1, 1 / 3
# At full size these recipes are best more often than they score best, as more bytes only steady
# them. The taught one leads by more on few rows, and by less as more inputs are categories, which
# have no borders to smooth.
BAGGED_LEAD, TAUGHT_LEAD, LEAD_ON_FEW, FEW_UNITS = 1, 1, 1.5, 400


class Stopped(Exception):
    """The user asked the search to end."""


@dataclass(frozen=True)
class Candidate:
    """A recipe at one cap, over the folds so far."""

    plan: Plan
    cap: float
    forest: Forest  # of the first fold
    sizes: tuple[float, ...]
    right: float  # the weight of validation rows answered rightly, or its like for R2
    weight: float

    @property
    def score(self) -> float:
        return self.right / self.weight

    @property
    def size(self) -> float:
        return sum(self.sizes) / len(self.sizes)

    def joined(self, other: "Candidate") -> "Candidate":
        right, weight = self.right + other.right, self.weight + other.weight
        return replace(self, sizes=self.sizes + other.sizes, right=right, weight=weight)


class Trial(NamedTuple):
    """A plan on one fold."""

    candidates: list[Candidate]  # one for each cap, or fewer if it stopped
    work: float


def is_promising(bag: Plan, lone: Sequence[Trial]) -> bool:
    """Not if lone forests do much worse at the size of its members than at its own."""
    tried = [candidate for done in lone for candidate in done.candidates]

    def error(cap: float) -> float:
        return 1 - max((each.score for each in tried if each.size <= cap), default=0)

    allowed = MEMBER_ERROR_RATIO * error(bag.top) + MEMBER_ERROR_SLACK
    return error(bag.top / bag.recipe.members) <= allowed


def most_credible(candidates: Sequence[Candidate], best: Candidate) -> Candidate:
    """The first of those likeliest to score best on new rows, given the one that did on these."""
    dataset, score = best.forest.task.dataset, min(max(best.score, 0), 1)
    if dataset.groups is None:
        units, lead = len(dataset), LEAD_ON_ROWS
    else:
        units, lead = len(np.unique(dataset.groups)), LEAD_ON_GROUPS
    error = math.sqrt(score * (1 - score) / (units * min(len(best.sizes) / FOLDS, 1)))
    numeric = 1 - best.forest.task.binning.features.is_set.mean()
    taught_lead = numeric * (TAUGHT_LEAD + LEAD_ON_FEW * min(FEW_UNITS / units, 1))

    def credit(each: Candidate) -> float:
        leads = lead * math.log2(each.size + 1)
        if each.cap == each.plan.top:
            leads += taught_lead * each.plan.recipe.taught + BAGGED_LEAD * each.plan.recipe.is_bag
        return round(each.score + error * leads, 9)

    return max(candidates, key=credit)


def validation_folds(dataset: Dataset, seed: int) -> list[splits.Split]:
    """The most telling first, since a large table has time for only some."""
    if dataset.split_by_time:
        folds = splits.folds(dataset, FOLDS, seed)[::-1]
    else:
        folds = [f for again in range(REPEATS) for f in splits.folds(dataset, FOLDS, seed + again)]
    if not folds and dataset.groups is not None:
        return validation_folds(replace(dataset, groups=None), seed)
    return folds or [(np.arange(len(dataset)),) * 2]


def trial(
    task: Task,
    plan: Plan,
    fold: splits.Split,
    seed: int,
    near_tie: float,
    on_sweep: Callable[[float], None],
) -> Trial:
    learn_rows, check_rows = fold
    lesson = lesson_for(task, plan.recipe, learn_rows, TRIAL_EFFORT, seed)
    grower = grower_for(plan.recipe)(task, plan.recipe, lesson, seed, plan.allowance, on_sweep)
    bins, weight = task.binning.codes[:, check_rows], float(task.weights[check_rows].sum())
    found: list[Candidate] = []
    with suppress(Stopped):
        for cap in plan.caps:
            forest = grower.resize(cap)
            if cap == plan.top:
                forest = grower.polish(cap, waves=1)
            if found and forest is found[-1].forest:
                right = found[-1].right
            else:
                credit = _credit(forest, bins, check_rows, near_tie)
                right = float((task.weights[check_rows] * credit).sum())
            # The last fit has more work to spend, so a forest that ran out stands for the largest.
            stands_for = max(cap, plan.top) if grower.is_starved else cap
            found.append(Candidate(plan, stands_for, forest, (forest.size,), right, weight))
            best = max(found, key=lambda candidate: candidate.right)
            if plan.gives_up and cap > PATIENCE * max(best.cap, LEAST_BEST):
                break
    return Trial(found, lesson.work + grower.work)


def _credit(forest: Forest, bins: np.ndarray, rows: np.ndarray, near_tie: float) -> np.ndarray:
    """For each row, a number whose mean is the accuracy or R2."""
    task, y = forest.task, forest.task.dataset.y[rows]
    if task.dataset.schema.is_regression:
        return 1 - ((forest.answers(bins)[:, 0] - y) / task.spread[1]) ** 2
    if not forest.size:
        return y == np.bincount(task.dataset.y, task.weights).argmax()
    scores = forest.scores(bins).astype(np.float64)
    if not near_tie:
        return scores.argmax(axis=1) == y
    own = scores[np.arange(len(y)), y]
    scores[np.arange(len(y)), y] = -np.inf
    margins = own - scores.max(axis=1)
    return (np.clip(margins / (near_tie * np.abs(margins).mean() or 1), -1, 1) + 1) / 2
