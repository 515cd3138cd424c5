"""Recipes tried at a ladder of sizes, and scored on validation rows."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from id3gen.data import splits
from id3gen.data.dataset import Dataset
from id3gen.learn.thrift import Forest, Recipe, Task
from id3gen.learn.thrift_bag import grower_for
from id3gen.learn.thrift_lesson import Effort, lesson_for

# From those that pack the most into few bytes, to those that overfit least with bytes to spare.
# The first is also the quickest, which gives an early Ctrl-C something to keep.
RECIPES = (
    Recipe("tree", reach=4, l2=0.3, trees=1),
    Recipe("tight", reach=4, l2=0.3, hurried_depth=10),
    Recipe("eased", reach=2, l2=1, share=0.4, hurried_depth=6),
    Recipe("bagged", reach=2, l2=1, share=0.5, hurried_depth=4, members=2),  # or more, by size
    Recipe("slow", reach=0.125, l2=1, share=0.2, depth=3, refits=False),
    Recipe("taught", reach=2, l2=3, share=0.3, depth=8, hurried_depth=4, taught=True),
)
FOLDS, REPEATS = 5, 2
TRIAL_EFFORT = Effort(made_up=2000, centres=600)
# A lone forest stops climbing once it is this many times the size at which it did best.
PATIENCE, LEAST_BEST = 3, 150  # The size counts as at least so many bytes.
# A row whose margin is within this share of the mean margin counts as partly right and partly
# wrong. That steadies the score of a few hundred rows, and so the choice.
NEAR_TIE = 0.15
# Among so many candidates some small or erratic one will be lucky. These are head starts in
# standard errors, for each doubling of size, where rows or groups are judged.
LEAD_ON_ROWS, LEAD_ON_GROUPS = 0.1, 1 / 3
# At full size these recipes are best more often than they score best, as more bytes only steady
# them. The taught one has a further lead on few rows.
BAGGED_LEAD, TAUGHT_LEAD, LEAD_ON_FEW, FEW_UNITS = 1.5, 1, 2, 400


class Stopped(Exception):
    """The user asked the search to end."""


@dataclass(frozen=True)
class Plan:
    recipe: Recipe
    caps: Sequence[float]  # rising
    top: float  # The cap that takes the whole budget.
    allowance: float
    near_tie: float  # NEAR_TIE, or 0 where the score must be the plain accuracy
    gives_up: bool  # Whether to stop climbing once more bytes no longer help.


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


def most_credible(candidates: Sequence[Candidate], best: Candidate) -> Candidate:
    """The first of those likeliest to score best on new rows, given the one that did on these."""
    dataset, score = best.forest.task.dataset, min(max(best.score, 0), 1)
    if dataset.groups is None:
        units, lead = len(dataset), LEAD_ON_ROWS
    else:
        units, lead = len(np.unique(dataset.groups)), LEAD_ON_GROUPS
    error = math.sqrt(score * (1 - score) / (units * min(len(best.sizes) / FOLDS, 1)))
    taught_lead = TAUGHT_LEAD + LEAD_ON_FEW * math.sqrt(min(FEW_UNITS / units, 1))

    def credit(each: Candidate) -> float:
        leads = lead * math.log2(each.size + 1)
        if each.cap == each.plan.top:
            leads += taught_lead * each.plan.recipe.taught + BAGGED_LEAD * each.plan.recipe.is_bag
        return round(each.score + error * leads, 9)

    return max(candidates, key=credit)


def ladder(top: float, least: float, ratio: float = math.sqrt(2)) -> list[float]:
    """Caps that rise by `ratio` to end at `top`."""
    rungs = max(int(math.log(top / least, ratio)), 0)
    return [top / ratio**rung for rung in range(rungs, -1, -1)]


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
    task: Task, plan: Plan, fold: splits.Split, seed: int, on_sweep: Callable[[float], None]
) -> tuple[list[Candidate], float]:
    """One candidate for each cap, or fewer if it stops, and the work that they took."""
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
                credit = _credit(forest, bins, check_rows, plan.near_tie)
                right = float((task.weights[check_rows] * credit).sum())
            # The last fit has more work to spend, so a forest that ran out stands for the largest.
            stands_for = max(cap, plan.top) if grower.is_starved else cap
            found.append(Candidate(plan, stands_for, forest, (forest.size,), right, weight))
            best = max(found, key=lambda candidate: candidate.right)
            if plan.gives_up and cap > PATIENCE * max(best.cap, LEAST_BEST):
                break
    return found, lesson.work + grower.work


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
