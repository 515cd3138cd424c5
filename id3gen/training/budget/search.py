"""A grid search over presets and sizes: cross-validate, choose, refit on all rows, and make it fit.

Its length is bounded by counted work and never by the clock, so the result is the same each time.
"""

import math
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from id3gen.data import splits
from id3gen.learn.compact import constants
from id3gen.learn.compact.dataset import BinnedDataset
from id3gen.learn.compact.distillation import DistillationSize
from id3gen.learn.compact.model_grower import ModelGrower
from id3gen.learn.compact.preset import Preset
from id3gen.learn.compact.training_rows import TrainingRows
from id3gen.training.budget import selection, trials
from id3gen.training.budget.candidates import BudgetCandidate
from id3gen.training.budget.cost import BoardLimits, CostEstimate, SizedModel
from id3gen.training.budget.cross_validation import CrossValidator, Race
from id3gen.training.budget.pilots import pilot_estimates, smallest_model
from id3gen.training.budget.plans import TrialPlan, numeric_input_bytes, plans_for
from id3gen.training.budget.trials import Stopped
from id3gen.training.class_metrics import ClassMetric


class SearchResult(NamedTuple):
    sized: SizedModel  # It exceeds the budget only if every model with a split does.
    chosen: BudgetCandidate  # that it was refitted from
    candidates: list[BudgetCandidate]


@dataclass(frozen=True, eq=False)
class BudgetSearch:
    data: BinnedDataset
    limits: BoardLimits
    presets: Sequence[Preset]
    min_score: float | None
    metric: ClassMetric | None
    min_scale: float  # that calibration may give the logits
    seed: int
    threads: int
    stop: threading.Event
    advance: Callable[[float], None]  # the progress bar, by fractions of the whole search
    # By `Preset.code_parts`.
    estimates: dict[tuple[int, bool], CostEstimate] = field(default_factory=dict)

    def run(self, for_frontier: bool) -> SearchResult | None:
        """None if stopped too early. `for_frontier` also tries sizes above the budget."""
        self.measure_pilots()
        plans = self._plans()
        work, race = constants.VALIDATION_WORK, self._race(for_frontier)
        candidates = self._validator.run(plans, work, constants.VALIDATION_PROGRESS, race=race)
        if not candidates:
            return None
        chosen, candidates = self._choose_and_confirm(candidates)
        if self._stopped_too_early(plans, chosen, candidates):
            complete = [plan.with_all_of(plan.size_limits) for plan in plans]
            again = self._validator.run(complete, work)
            chosen, candidates = self._choose_and_confirm(
                candidates if self.stop.is_set() else again
            )
        beyond = self._beyond_budget(chosen, candidates) if for_frontier else []
        sized = SizedModel(chosen.calibrate(chosen.model, self.min_scale), self.limits)
        with suppress(Stopped):
            sized = self._final_fit(chosen)
        sized = sized.pruned_to_fit()
        if not sized.compact.size and (chosen.model.size or not self.smallest.fits):
            sized = self.smallest
        return SearchResult(sized, chosen, candidates + beyond)

    def estimated_flash(self, candidate: BudgetCandidate) -> float:
        return candidate.size + self.estimates[candidate.plan.preset.code_parts].code_bytes

    def measure_pilots(self) -> None:
        """Estimate the cost of each kind of code, unless that is done."""
        if not self.estimates:
            self.estimates.update(pilot_estimates(self.data, self.limits, self._designs, self.seed))

    @cached_property
    def smallest(self) -> SizedModel:
        return smallest_model(self.data, self.limits)

    @property
    def _designs(self) -> list[tuple[Preset, float]]:
        """Each preset with each share for the linear term."""
        has_numbers = len(numeric_input_bytes(self.data)) > 0
        pairs = ((preset, share) for preset in self.presets for share in preset.linear_shares)
        return [(preset, share) for preset, share in pairs if has_numbers or not share]

    def _race(self, for_frontier: bool) -> Race | None:
        """None unless one fold is much like the next, and the choice is by loss alone.

        A metric's threshold needs every row.
        """
        if self.metric or self.min_score is not None or not splits.is_by_row(self.data.dataset):
            return None

        def running(candidates: Sequence[BudgetCandidate]) -> list[BudgetCandidate]:
            chosen = self._choose(candidates)
            challengers = selection.challengers(chosen, candidates, self.data)
            if not challengers and chosen.n_folds >= constants.MIN_RACE_FOLDS:
                return []
            front = selection.pareto_front(candidates, self.estimated_flash) if for_frontier else []
            return [chosen, *challengers, *front]

        return running

    def _plans(self) -> list[TrialPlan]:
        plans: dict[Preset, TrialPlan] = {}  # Two shares may both cover every input.
        for preset, share in self._designs:
            estimate = self.estimates[replace(preset, linear_inputs=share > 0).code_parts]
            seeks_smallest = self.min_score is not None
            for plan in plans_for(preset, share, self.data, self.limits, estimate, seeks_smallest):
                plans[plan.preset] = plan
        linear = [plan for plan in plans.values() if not plan.preset.max_trees]
        l2 = self._best_linear_l2(linear[0]) if linear else constants.LINEAR.linear_l2
        return [
            replace(plan, preset=replace(preset, linear_l2=l2)) for preset, plan in plans.items()
        ]

    def _best_linear_l2(self, linear: TrialPlan) -> float:
        """For the largest linear term alone. Every other takes the same."""
        largest = linear.with_all_of([linear.full_size])
        presets = (replace(linear.preset, linear_l2=l2) for l2 in constants.LINEAR_L2S)
        plans = [replace(largest, preset=preset) for preset in presets]
        race = self._race(for_frontier=False)
        tried = self._validator.run(plans, constants.LINEAR_VALIDATION_WORK, race=race)
        best = min(tried, key=lambda each: each.loss).plan if tried else linear
        return best.preset.linear_l2

    def _beyond_budget(
        self, chosen: BudgetCandidate, candidates: Sequence[BudgetCandidate]
    ) -> list[BudgetCandidate]:
        """Larger sizes of the best preset that has trees, on as many folds as the choice had."""
        if not (with_trees := [each for each in candidates if each.plan.preset.max_trees]):
            return []
        plan = min(with_trees, key=lambda each: each.loss).plan.beyond_budget(self.limits)
        return self._validator.run([plan], math.inf, max_folds=chosen.n_folds)

    @cached_property
    def _validator(self) -> CrossValidator:
        score = self.min_score and selection.stopping_score(self.data, self.min_score)
        folds = trials.validation_folds(self.data.dataset, self.seed)
        return CrossValidator(
            self.data, folds, self.metric, score, self.seed, self.threads, self.stop, self.advance
        )

    def _stopped_too_early(
        self,
        plans: Sequence[TrialPlan],
        chosen: BudgetCandidate,
        candidates: Sequence[BudgetCandidate],
    ) -> bool:
        """Whether the first fold promised a score that the others did not bear out."""
        score = self._validator.stopping_score
        if score is None or chosen.reaches(self.min_score) or not plans[0].stops_early:
            return False
        return any(each.score_on(1) >= score for each in candidates)

    def _choose_and_confirm(
        self, candidates: list[BudgetCandidate]
    ) -> tuple[BudgetCandidate, list[BudgetCandidate]]:
        """A choice that reaches --min-score is validated again, with the sizes just under it."""
        chosen = self._choose(candidates)
        for _ in range(constants.FINE_SEARCHES):
            if chosen.plan.is_fine or not chosen.reaches(self.min_score):
                break
            plan = chosen.plan.fine_below(chosen.max_size)
            fine = self._validator.run([plan], constants.FINE_SEARCH_WORK)
            had_more_folds = selection.has_more_folds(fine, chosen)
            candidates = selection.with_fine_candidates(candidates, chosen, fine)
            chosen = self._choose(candidates)
            if not had_more_folds:
                break
        return chosen, candidates

    def _choose(self, candidates: Sequence[BudgetCandidate]) -> BudgetCandidate:
        """The smallest that reaches --min-score if that is given, and otherwise the best."""
        ascending = sorted(candidates, key=self.estimated_flash)
        if self.min_score is None:
            return selection.best(ascending, self.data)
        top_scorer = max(ascending, key=lambda candidate: round(candidate.score, 9))
        return next((c for c in ascending if c.reaches(self.min_score + c.optimism)), top_scorer)

    def _retimed_preset(self, chosen: BudgetCandidate) -> Preset:
        """The chosen preset, with the trees and depth that its own code has time for."""
        tried, cycles = chosen.plan.preset, self.limits.cycles
        if cycles is None:
            return tried
        original = next(preset for preset in self.presets if preset.name == tried.name)
        estimate = self.estimates[tried.code_parts].retimed(chosen.model, self.limits)
        unlimited = replace(tried, max_trees=original.max_trees, max_depth=original.max_depth)
        return estimate.limited(unlimited, cycles) or tried

    def _final_fit(self, chosen: BudgetCandidate) -> SizedModel:
        """Train the chosen preset on every row. At full size, resize it to fill the flash."""
        data, flash = self.data, self.limits.flash
        on_pass = self._validator.pass_callback(1 - constants.VALIDATION_PROGRESS)
        on_pass(0)  # Heed Ctrl-C now, since fitting a teacher does not.
        synthetic_rows = int(constants.SYNTHETIC_ROWS_PER_BYTE * chosen.size_limit)
        distillation = DistillationSize(
            max(synthetic_rows, constants.MIN_SYNTHETIC_ROWS), constants.FINAL_LANDMARKS
        )
        rows = TrainingRows(data, np.arange(len(data.dataset)), distillation, self.seed)
        preset = self._retimed_preset(chosen)
        grower = ModelGrower(rows, preset, preset.final_work, on_pass)

        def resized(size: float, cycles: int = 0) -> SizedModel:
            model = chosen.calibrate(grower.resize(size, cycles), self.min_scale)
            return SizedModel(model, self.limits)

        is_good_enough = chosen.reaches(self.min_score)
        fills_flash = chosen.is_full_size and not is_good_enough
        size = min(chosen.size_limit, chosen.max_size) if is_good_enough else chosen.size_limit
        max_size = size * (constants.MAX_SIZE_CORRECTION if fills_flash else 1)

        def corrected_size(linked: SizedModel) -> float:
            return min(linked.compact.size + flash - linked.flash, max_size)

        sized = resized(size)
        # Where validation preferred a smaller size, a closer fit would only fit more noise.
        cycles = constants.FINAL_REFINE_CYCLES if fills_flash or is_good_enough else 0
        closest = sized = resized(corrected_size(sized), cycles)
        for _ in range(constants.SIZE_CORRECTIONS):
            has_room = sized.flash < flash * constants.FILLED_FRACTION and not grower.is_saturated
            if sized.flash <= flash and not (has_room and fills_flash):
                return sized
            sized = resized(corrected_size(sized))
            closest = min(closest, sized, key=lambda each: abs(each.flash - flash))
        return closest
