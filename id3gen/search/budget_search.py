"""One search of one dataset: try the recipes, choose, learn from every row, and make it fit.

Its length is bounded by counted work and never by the clock, so the result is the same each time.
"""

import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import groupby

import numpy as np

from id3gen.learn.thrift import Forest, Recipe, Task
from id3gen.learn.thrift_bag import grower_for, members_for
from id3gen.learn.thrift_grower import Grower
from id3gen.learn.thrift_lesson import Effort, is_teachable, lesson_for
from id3gen.learn.thrift_records import NODE
from id3gen.model.threads import map_in_order
from id3gen.search import budget_trials as trials
from id3gen.search.budget_chip import Chip, Fit, Gauge
from id3gen.search.budget_trials import Candidate, Plan, Stopped

# Work, in units of about a nanosecond.
REFITTING_WORK, BOOSTING_WORK, TAUGHT_WORK = 2.2e9, 0.5e9, 0.2e9  # for one recipe on one fold
VALIDATION_WORK = 6e9  # for all folds, though the first always runs
FINAL_WORK, FINAL_TAUGHT_WORK = 7e9, 4e9
VALIDATION_SHARE = 0.6  # of the progress bar

MADE_UP_PER_BYTE, FEWEST_MADE_UP = 5, 6000  # rows, for a taught recipe
CENTRES = 1600
PILOT_BYTES, TIMED_PILOT_BYTES, PILOT_ROWS, LEAST_CAP = 300, 1500, 2048, 6.0
# Bytes for each row, past which there is nothing left to learn.
REFITTING_BYTES, MOST_BYTES = 4, 16
KILOBYTE = 1024
FINE_RATIO = 2 ** (1 / 8)  # between the sizes just under the first that reaches a score
WAVES, TOP_UPS = 10, 3
CLOSE_ENOUGH, MOST_CORRECTION = 0.99, 1.5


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
    gauges: dict[bool, Gauge] = field(default_factory=dict)  # by whether it is for one tree

    def run(self, looks_beyond: bool) -> tuple[Fit, Candidate, list[Candidate]] | None:
        """The result, the candidate it came from, and all of them. None if stopped too early.

        The result exceeds the budget only if every model that makes a test does.
        """
        self.calibrate()
        plans = [plan for each in self.recipes for plan in self._plans(each, looks_beyond)]
        candidates = self._validate(plans, VALIDATION_SHARE)
        if not any(c.cap <= c.plan.top for c in candidates):
            return None
        chosen = self._choose(candidates)
        if self._reaches(chosen):
            size = max(*chosen.sizes, LEAST_CAP)
            finer = trials.ladder(size, size / 2, FINE_RATIO)
            candidates += self._validate([replace(chosen.plan, caps=finer, gives_up=False)], 0)
            chosen = self._choose(candidates)
        fit = None
        with suppress(Stopped):
            fit = self._learn(chosen)
        fit = (fit or Fit(chosen.forest, self.chip)).cut_down()
        if not fit.forest.size:
            least = self.smallest
            fit = fit if chosen.forest.size == 0 and least.fits else least
        return fit, chosen, candidates

    def flash(self, candidate: Candidate) -> float:
        return candidate.size + self.gauges[candidate.plan.recipe.trees == 1].code

    def calibrate(self) -> None:
        """Measure a pilot of one tree and a pilot of several, once."""
        rows = np.arange(len(self.task.dataset))[:: len(self.task.dataset) // PILOT_ROWS + 1]
        lesson, chip = self.task.lesson(rows), self.chip

        def pilot(recipe: Recipe, most: float) -> Forest:
            size = min(max(chip.flash / 2, 2 * LEAST_CAP), most)
            return Grower(self.task, recipe, lesson, self.seed, BOOSTING_WORK).resize(size)

        for recipe in self.recipes:
            if (recipe.trees == 1) not in self.gauges:
                gauge = Gauge.of(pilot(recipe, PILOT_BYTES), chip)
                if chip.cycles and (quick := gauge.within(recipe, chip.cycles)):
                    gauge = gauge.through(pilot(quick, TIMED_PILOT_BYTES), chip)
                self.gauges[recipe.trees == 1] = gauge

    def _plans(self, recipe: Recipe, looks_beyond: bool) -> list[Plan]:
        """Sizes up to the budget, and for the frontier a kilobyte more and twice as much."""
        if recipe.taught and not is_teachable(self.task.dataset):
            return []
        gauge = self.gauges[recipe.trees == 1]
        overfits = recipe.refits and not recipe.taught and not recipe.is_bag
        per_row = REFITTING_BYTES if overfits else MOST_BYTES
        ceiling = per_row * len(self.task.dataset) + KILOBYTE
        top = min(self.chip.flash - gauge.code, ceiling)
        if recipe.trees == 1:  # A very small tree has less code than its pilot.
            top = max(top, LEAST_CAP)
        room = min(self.chip.board.flash - gauge.code, ceiling)
        beyond = {min(top + more, room) for more in (KILOBYTE, self.chip.flash)}
        caps = trials.ladder(top, LEAST_CAP) if top >= LEAST_CAP else []
        caps += sorted(cap for cap in beyond if looks_beyond and cap > max(top, LEAST_CAP))
        quick = gauge.within(recipe, self.chip.cycles)
        work = REFITTING_WORK if recipe.reach > 1 else BOOSTING_WORK
        work = TAUGHT_WORK if recipe.taught else work
        near_tie = trials.NEAR_TIE if self.min_score is None else 0
        if quick is None:
            return []
        plan = Plan(quick, caps, top, work, near_tie, gives_up=overfits)
        return self._bags(plan) if recipe.is_bag else [plan]

    def _bags(self, plan: Plan) -> list[Plan]:
        """A plan for each number of members, since a larger bag does best with more of them."""

        def members(cap: float) -> int:
            size = max(min(cap, plan.top), LEAST_CAP)
            return members_for(size, len(self.task.dataset), plan.recipe.trees)

        ladders = {count: list(caps) for count, caps in groupby(plan.caps, members) if count > 1}
        return [
            replace(
                plan,
                recipe=replace(plan.recipe, members=count),
                caps=caps,
                allowance=plan.allowance * min(caps[-1] / plan.top, 1),
            )
            for count, caps in ladders.items()
        ]

    @cached_property
    def smallest(self) -> Fit:
        """The least model that makes a test, or a constant if no test is of any use."""
        tree = next(recipe for recipe in trials.RECIPES if recipe.trees == 1)
        rows, features = np.arange(len(self.task.dataset)), self.task.binning.features
        inputs = self.task.dataset.schema.features
        kinds = np.array([f"{feature.type} {feature.is_categorical}" for feature in inputs])
        fits = []
        for kind in np.unique(kinds):  # Each kind of input has its own code.
            task = self.task.reading_only(kinds == kind)
            grower = Grower(task, tree, task.lesson(rows), 0, BOOSTING_WORK)
            cheapest = (features.least + features.extra)[kinds == kind].min()
            for cap in np.arange(1, 64, 2) + cheapest + 2:
                if grower.resize(cap).size:
                    fits.append(Fit(replace(grower.forest, task=self.task), self.chip))
                    break
        fits = fits or [Fit(Forest(self.task, tree, np.zeros(0, NODE)), self.chip)]
        return min(fits, key=lambda fit: (not fit.is_quick, fit.flash))

    def _on_sweep(self, share: float) -> Callable[[float], None]:
        def on_sweep(spent: float) -> None:
            self.advance(spent * share)
            if self.stop.is_set():
                raise Stopped

        return on_sweep

    def _validate(self, plans: Sequence[Plan], share: float) -> list[Candidate]:
        """Try every plan on one fold, and then on as many more as there is work for."""
        folds = trials.validation_folds(self.task.dataset, self.seed)
        on_sweep = self._on_sweep(0)

        def attempt(plans: Sequence[Plan], indices: range) -> list[tuple[list[Candidate], float]]:
            def one(job: tuple[int, Plan]) -> tuple[list[Candidate], float]:
                fold, plan = job
                done = trials.trial(self.task, plan, folds[fold], self.seed + fold, on_sweep)
                self.advance(share / 2 / len(jobs))
                return done

            jobs = [(fold, plan) for fold in indices for plan in plans]
            self.advance(0 if jobs else share / 2)
            return list(map_in_order(one, jobs, self.threads))

        first = attempt(plans, range(1))
        found = [candidates for candidates, _ in first]
        count = min(int(VALIDATION_WORK / (sum(work for _, work in first) + 1)), len(folds))
        plans = [
            replace(plan, caps=plan.caps[: len(tried)], gives_up=False)
            for plan, tried in zip(plans, found, strict=False)
        ]
        later = [candidates for candidates, _ in attempt(plans, range(1, count))]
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
        if self.min_score is None:
            return trials.most_credible(fitting, best)
        return next(filter(self._reaches, fitting), best)

    def _retimed(self, chosen: Candidate) -> Recipe:
        """The chosen recipe, with the trees and levels that its own code has time for."""
        tried = chosen.plan.recipe
        if self.chip.cycles is None:
            return tried
        recipe = next(recipe for recipe in self.recipes if recipe.name == tried.name)
        gauge = self.gauges[recipe.trees == 1].through(chosen.forest, self.chip)
        return gauge.within(replace(recipe, members=tried.members), self.chip.cycles) or tried

    def _learn(self, chosen: Candidate) -> Fit:
        """Follow the chosen recipe on every row. A model that takes the whole budget fills it."""
        plan, rows = chosen.plan, np.arange(len(self.task.dataset))
        on_sweep = self._on_sweep(1 - VALIDATION_SHARE)
        made_up = max(int(MADE_UP_PER_BYTE * chosen.cap), FEWEST_MADE_UP)
        lesson = lesson_for(self.task, plan.recipe, rows, Effort(made_up, CENTRES), self.seed)
        recipe, work = (
            self._retimed(chosen),
            FINAL_TAUGHT_WORK if plan.recipe.taught else FINAL_WORK,
        )
        grower = grower_for(recipe)(self.task, recipe, lesson, self.seed, work, on_sweep)
        if plan.recipe.taught:  # Its lesson had no doubt in it, which makes it too sure.
            grower.forest = replace(grower.forest, accuracy=chosen.score)
        is_enough = self._reaches(chosen)
        fills = chosen.cap == plan.top and not is_enough
        cap = min(chosen.cap, max(chosen.sizes)) if is_enough else chosen.cap
        fit, limit = Fit(grower.resize(cap), self.chip), cap * (MOST_CORRECTION if fills else 1)

        def corrected() -> float:
            return min(fit.forest.size + self.chip.flash - fit.flash, limit)

        # Where validation turned bytes down, a closer fit would only learn more of the noise.
        waves = WAVES if fills or is_enough else 0
        best = fit = Fit(grower.polish(corrected(), waves), self.chip)
        for _ in range(TOP_UPS):
            is_short = fit.flash < self.chip.flash * CLOSE_ENOUGH and not grower.is_saturated
            if fit.flash <= self.chip.flash and not (is_short and fills):
                return fit
            fit = Fit(grower.resize(corrected()), self.chip)
            best = min(best, fit, key=lambda each: abs(each.flash - self.chip.flash))
        return best
