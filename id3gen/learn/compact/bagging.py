"""Bagging: the mean of several small compact ensembles, each trained on a subsample of the rows.

Given bytes to spare, one ensemble goes on to fit the noise. A bag spends them on reducing variance.
"""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from id3gen.learn.compact import constants
from id3gen.learn.compact.dataset import BinnedDataset, TrainingSet
from id3gen.learn.compact.ensemble import CompactEnsemble
from id3gen.learn.compact.grower import EnsembleGrower
from id3gen.learn.compact.preset import Preset


def members_for(size_limit: float, n_rows: int, max_trees: int) -> int:
    """How many members should share `size_limit` bytes: the power of two nearest to the ideal."""
    member_bytes = min(
        constants.MEMBER_BYTES_BY_SIZE * math.sqrt(size_limit),
        constants.MEMBER_BYTES_BY_ROWS * math.sqrt(n_rows),
    )
    ideal = size_limit / member_bytes * math.sqrt(2)  # The factor makes rounding down round.
    count = min(ideal, constants.MAX_MEMBERS, max_trees / constants.MIN_TREES_PER_MEMBER)
    return 2 ** int(math.log2(max(count, 1)))


def max_bag_bytes(n_rows: int) -> float:
    """Past this, even the members of the largest bag would only fit noise."""
    return constants.MAX_MEMBERS * constants.MEMBER_BYTES_BY_ROWS * math.sqrt(2 * n_rows)


class BagGrower:
    """Grows a preset's members side by side, with the interface of an `EnsembleGrower`."""

    def __init__(
        self,
        data: BinnedDataset,
        preset: Preset,
        training_set: TrainingSet,
        seed: int,
        work_limit: float,
        on_pass: Callable[[float], None] = lambda spent: None,
    ) -> None:
        count, rng = preset.members, np.random.default_rng(seed)
        n_features, n_rows = training_set.bins.shape
        n_sampled = min(
            round(constants.BAG_SUBSAMPLE * n_rows),
            constants.BATCH_ROWS,
            constants.BAG_MAX_CELLS // n_features,
        )
        member_data = data.for_bag_of(count)
        member_preset = replace(preset, max_trees=max(preset.max_trees // count, 2))
        self._members = [
            EnsembleGrower(
                member_data,
                replace(member_preset, random_thresholds=index >= constants.GREEDY_MEMBERS),
                training_set.take(rng.permutation(n_rows)[:n_sampled]),
                int(rng.integers(2**32)),
                work_limit / count,
                lambda spent: on_pass(spent / count),
            )
            for index in range(count)
        ]
        no_nodes = self._members[0].ensemble.nodes
        self.ensemble = CompactEnsemble(data, preset, no_nodes, members=count)

    @property
    def work(self) -> float:
        return sum(member.work for member in self._members)

    @property
    def is_out_of_work(self) -> bool:
        return all(member.is_out_of_work for member in self._members)

    @property
    def is_saturated(self) -> bool:
        return all(member.is_saturated for member in self._members)

    def resize(self, size_limit: float) -> CompactEnsemble:
        return self.refine(size_limit, cycles=0)

    def refine(self, size_limit: float, cycles: int) -> CompactEnsemble:
        """Each member gets an equal share of the bytes that those before it left."""
        parts, free_bytes, cycles = [], size_limit, min(cycles, constants.BAG_MAX_REFINE_CYCLES)
        for done, member in enumerate(self._members):
            parts.append(member.refine(free_bytes / (len(self._members) - done), cycles))
            free_bytes -= parts[-1].size
        nodes = np.concatenate([part.nodes for part in parts])
        self.ensemble = self.ensemble.with_nodes(nodes).pruned_to(size_limit)
        return self.ensemble


def grower_for(preset: Preset) -> type[BagGrower | EnsembleGrower]:
    return BagGrower if preset.is_bag else EnsembleGrower
