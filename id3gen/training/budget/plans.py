"""What a search tries: for each preset, a geometric series of sizes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from id3gen.data import splits
from id3gen.learn.compact import constants
from id3gen.learn.compact.bagging import max_bag_bytes, members_for
from id3gen.learn.compact.dataset import BinnedDataset
from id3gen.learn.compact.distillation import suits_distillation
from id3gen.learn.compact.linear_term import input_bytes
from id3gen.learn.compact.preset import Preset
from id3gen.training.budget.cost import BoardLimits, CostEstimate


@dataclass(frozen=True)
class TrialPlan:
    preset: Preset
    size_limits: Sequence[float]  # ascending
    full_size: float  # the size limit that takes the whole budget
    useful_size: float  # past which there is nothing left to learn
    stops_early: bool  # once more bytes no longer help
    min_size: float = constants.MIN_SIZE
    is_fine: bool = False  # Whether it re-examines a chosen size, in small steps.

    def with_all_of(self, size_limits: Sequence[float]) -> "TrialPlan":
        """The plan for just these sizes, with no early stopping."""
        return replace(self, size_limits=size_limits, stops_early=False)

    def fine_below(self, size: float) -> "TrialPlan":
        size = max(size, self.min_size)
        smallest = max(size / constants.FINE_SIZE_SPAN, self.min_size)
        sizes = _geometric(smallest, size, constants.FINE_SIZE_RATIO)
        return replace(self.with_all_of(sizes), is_fine=True)

    def beyond_budget(self, limits: BoardLimits) -> "TrialPlan":
        """The plan for two larger sizes that the board could hold, to show what they would buy."""
        extras = constants.FRONTIER_EXTRA_BYTES, limits.flash * constants.FRONTIER_EXTRA_FRACTION
        spare = min(limits.board.flash - limits.flash, self.useful_size - self.full_size)
        above = {self.full_size + min(extra, spare) for extra in extras if spare > 0}
        return self.with_all_of(sorted(above))


def numeric_input_bytes(data: BinnedDataset) -> np.ndarray:
    """What each feature that a linear term could read would cost there."""
    return input_bytes(data)[~data.binning.features.is_categorical]


def plans_for(
    preset: Preset,
    linear_share: float,
    data: BinnedDataset,
    limits: BoardLimits,
    estimate: CostEstimate,
    seeks_smallest: bool,
) -> list[TrialPlan]:
    """Sizes up to the budget, of which the linear term takes that share. Empty if it cannot run."""
    dataset, available = data.dataset, limits.flash - estimate.code_bytes
    linear_size, useful = 0.0, _max_useful_bytes(preset, len(dataset))
    if linear_share:
        costs = numeric_input_bytes(data)
        affordable = min(available / costs.mean(), estimate.inputs_within(limits.cycles))
        count = min(int(linear_share * affordable), len(costs), constants.LINEAR_CANDIDATES)
        if count < 1:
            return []
        preset, linear_size = replace(preset, linear_inputs=count), count * float(costs.mean())
        if not data.objective.has_temperature:  # Parts trained apart would each give the whole.
            preset = replace(preset, boosts_linear=True)
        useful += np.sort(costs)[-count:].sum()
    limited = estimate.limited(preset, limits.cycles)
    if limited is None or (preset.distilled and not suits_distillation(dataset)):
        return []
    full = min(available, useful)
    if preset.is_single_tree:  # A very small tree has less code than its pilot.
        full = max(full, constants.MIN_SIZE)
    # One stretch of time or a few groups may be much easier than the rest.
    are_folds_alike = splits.is_by_row(dataset)
    counts = {1}
    if preset.allows_bagging:  # The members that suit the full size, and for a small model few.
        for_trees = max(full - linear_size, constants.MIN_SIZE)
        suited = members_for(for_trees, len(dataset), limited.max_trees)
        counts = {suited, min(suited, constants.FEW_MEMBERS) if seeks_smallest else suited}
    plans = []
    for members in sorted(counts):
        least = linear_size + constants.MIN_SIZE * members if preset.max_trees else costs.min()
        if full >= least:
            ratio = constants.SIZE_RATIO if preset.max_trees else constants.LINEAR_SIZE_RATIO
            sizes = _geometric(least, full, ratio)
            bag = replace(limited, members=members)
            plans.append(TrialPlan(bag, sizes, full, useful, are_folds_alike, least))
    return plans


def _max_useful_bytes(preset: Preset, n_rows: int) -> float:
    """Of trees."""
    if not preset.max_trees:
        return 0
    if preset.allows_bagging:
        return max_bag_bytes(n_rows)
    if preset.distilled:
        return constants.MAX_DISTILLED_BYTES_PER_ROW * n_rows + constants.MAX_BYTES_BASE
    return constants.MAX_BYTES_PER_ROW * n_rows + constants.MAX_BYTES_BASE


def _geometric(low: float, high: float, ratio: float) -> list[float]:
    """Sizes of at least `low` that rise by `ratio` to end at `high`."""
    steps = max(int(math.log(high / low, ratio)), 0)
    return [high / ratio**step for step in range(steps, -1, -1)]
