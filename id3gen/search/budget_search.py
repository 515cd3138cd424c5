"""One search of one dataset: try the recipes, choose, learn from every row, and make it fit.

Its length is bounded by counted work and never by the clock, so the result is the same each time.
"""

import math
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from id3gen.learn.threads import map_in_order
from id3gen.learn.thrift import Forest, Grower, Recipe, Task
from id3gen.learn.thrift_records import NODE
from id3gen.search import budget_trials as trials
from id3gen.search.budget_chip import Chip, Fit, Gauge
from id3gen.search.budget_trials import Candidate, Plan, Stopped

# Work, in units of about a nanosecond.
REFITTING_WORK, BOOSTING_WORK = 2.2e9, 0.5e9  # for one recipe on one fold
VALIDATION_WORK = 5e9  # for all folds, though the first always runs
FINAL_WORK = 7e9
VALIDATION_SHARE = 0.6  # of the progress bar

PILOT_BYTES, LEAST_CAP = 300, 6.0
MOST_BYTES_PER_ROW = 16  # Past this there is nothing left to learn.
KILOBYTE = 1024
WAVES, TOP_UPS = 4, 3
CLOSE_ENOUGH = 0.99


@dataclass(frozen=True, eq=False)
class Search:
    task: Task
    chip: Chip
    recipes: Sequence[Recipe]
    min_score: float | None
    seed: int
    threads: int
    stop: threading.Event
    advance: Callable[[float], None]  # by shares of the whole search

    def run(self) -> tuple[Fit, Candidate, list[Candidate]] | None:
        """The result, the candidate it came from, and all of them. None if stopped too early.

        The result exceeds the budget only if every model that makes a test does.
        """
        candidates = self._validate(self.plans, VALIDATION_SHARE)
        if not any(c.cap <= c.plan.top for c in candidates):
            return None
        chosen = self._choose(candidates)
        if self._reaches(chosen):
            finer = trials.ladder(chosen.cap, max(chosen.cap / 2, LEAST_CAP), 2 ** (1 / 8))
            candidates += self._validate([replace(chosen.plan, caps=finer)], 0)
            chosen = self._choose(candidates)
        fit = None
        with suppress(Stopped):
            fit = self._learn(chosen)
        fit = (fit or Fit.of(chosen.forest, self.chip)).cut_to(self.chip)
        if not fit.forest.size:
            least = self.smallest
            fit = fit if chosen.forest.size == 0 and self.chip.holds(least.cost) else least
        return fit, chosen, candidates

    def flash(self, candidate: Candidate) -> float:
        return candidate.size + self.gauge(candidate.plan.recipe).code

    def gauge(self, recipe: Recipe) -> Gauge:
        return self.gauges[recipe.trees == 1]

    @cached_property
    def gauges(self) -> dict[bool, Gauge]:
        """For one tree, and for several."""
        pilots = {recipe.trees == 1: recipe for recipe in self.recipes if recipe.reach > 1}
        rows = np.arange(len(self.task.dataset))[:: len(self.task.dataset) // 4096 + 1]
        size = min(max(self.chip.flash / 2, 2 * LEAST_CAP), PILOT_BYTES)
        return {
            is_lone: Gauge.of(
                Grower(self.task, recipe, rows, self.seed, BOOSTING_WORK).resize(size), self.chip
            )
            for is_lone, recipe in pilots.items()
        }

    @cached_property
    def plans(self) -> list[Plan]:
        plans = []
        for recipe in self.recipes:
            gauge = self.gauge(recipe)
            quick = gauge.within(recipe, self.chip.cycles)
            if quick is None:
                continue
            ceiling = MOST_BYTES_PER_ROW * len(self.task.dataset) + KILOBYTE
            top = min(self.chip.flash - gauge.code, ceiling)
            if recipe.trees == 1:  # A very small tree has less code than its pilot.
                top = max(top, LEAST_CAP)
            room = min(self.chip.board.flash - gauge.code, ceiling)
            beyond = {min(top + more, room) for more in (KILOBYTE, self.chip.flash)}
            caps = trials.ladder(top, LEAST_CAP) if top >= LEAST_CAP else []
            caps += sorted(cap for cap in beyond if cap > max(top, LEAST_CAP))
            work = REFITTING_WORK if recipe.refits and recipe.reach > 1 else BOOSTING_WORK
            plans.append(Plan(quick, caps, top, work))
        return plans

    @cached_property
    def smallest(self) -> Fit:
        """The least model that makes a test, or a constant if no test is of any use."""
        tree = next(recipe for recipe in trials.RECIPES if recipe.trees == 1)
        rows, features = np.arange(len(self.task.dataset)), self.task.binning.features
        kinds = np.array(
            [f"{f.type} {f.is_categorical}" for f in self.task.dataset.schema.features]
        )
        fits = []
        for kind in np.unique(kinds):  # Each kind of input has its own code.
            grower = Grower(self.task.reading_only(kinds == kind), tree, rows, 0, BOOSTING_WORK)
            cheapest = (features.least + features.extra)[kinds == kind].min()
            for cap in np.arange(1, 64, 2) + cheapest + 2:
                if grower.resize(cap).size:
                    fits.append(Fit.of(replace(grower.forest, task=self.task), self.chip))
                    break
        fits = fits or [Fit.of(Forest(self.task, tree, np.zeros(0, NODE)), self.chip)]
        return min(fits, key=lambda fit: (not self.chip.is_quick(fit.cost), fit.cost))

    def _on_sweep(self, share: float) -> Callable[[float], None]:
        def on_sweep(spent: float) -> None:
            self.advance(spent * share)
            if self.stop.is_set():
                raise Stopped

        return on_sweep

    def _validate(self, plans: Sequence[Plan], share: float) -> list[Candidate]:
        """Try every plan on one fold, and then on as many more as there is work for."""
        folds = trials.validation_folds(self.task.dataset, self.seed)
        allowed = sum(plan.allowance for plan in plans)

        def attempt(job: tuple[int, Plan]) -> tuple[list[Candidate], float]:
            fold, plan = job
            on_sweep = self._on_sweep(share * plan.allowance / allowed)
            return trials.trial(self.task, plan, folds[fold], self.seed + fold, on_sweep)

        first = list(map_in_order(attempt, [(0, plan) for plan in plans], self.threads))
        found = [candidates for candidates, _ in first]
        count = min(int(VALIDATION_WORK / (sum(work for _, work in first) + 1)), len(folds))
        jobs = [(fold, plan) for fold in range(1, count) for plan in plans]
        later = [candidates for candidates, _ in map_in_order(attempt, jobs, self.threads)]
        for start in range(0, len(later), len(plans)):
            fold = later[start : start + len(plans)]
            if list(map(len, fold)) == list(map(len, found)):  # not cut short
                pairs = zip(found, fold, strict=True)
                found = [list(map(Candidate.joined, *pair)) for pair in pairs]
        return [candidate for candidates in found for candidate in candidates]

    def _reaches(self, candidate: Candidate) -> bool:
        return self.min_score is not None and round(candidate.score, 9) >= self.min_score

    def _choose(self, candidates: Sequence[Candidate]) -> Candidate:
        """The smallest that reaches the score if one is asked for, and else the best that fits."""
        fitting = sorted((c for c in candidates if c.cap <= c.plan.top), key=self.flash)
        best = max(fitting, key=lambda candidate: round(candidate.score, 9))
        return next(filter(self._reaches, fitting), best)

    def _learn(self, chosen: Candidate) -> Fit:
        """Follow the chosen recipe on every row. A model that takes the whole budget fills it."""
        plan, rows = chosen.plan, np.arange(len(self.task.dataset))
        on_sweep = self._on_sweep(1 - VALIDATION_SHARE)
        grower = Grower(self.task, plan.recipe, rows, self.seed, FINAL_WORK, on_sweep)
        fit = Fit.of(grower.resize(chosen.cap), self.chip)
        limit = chosen.cap if chosen.cap < plan.top or self.min_score else math.inf

        def corrected() -> float:
            return min(fit.forest.size + self.chip.flash - fit.cost.flash, limit)

        best = fit = Fit.of(grower.polish(corrected(), WAVES), self.chip)
        for _ in range(TOP_UPS):
            is_short = fit.cost.flash < self.chip.flash * CLOSE_ENOUGH and not grower.is_saturated
            if fit.cost.flash <= self.chip.flash and not (is_short and limit == math.inf):
                return fit
            fit = Fit.of(grower.resize(corrected()), self.chip)
            best = min(best, fit, key=lambda each: abs(each.cost.flash - self.chip.flash))
        return best
