"""A trained compact ensemble: its size, its predictions, and weakest-link pruning."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from id3gen.learn.compact import constants
from id3gen.learn.compact.dataset import BinnedDataset
from id3gen.learn.compact.preset import Preset
from id3gen.learn.compact.tao import add_trees


class PrunableSplits(NamedTuple):
    """The splits whose children are both leaves, weakest first."""

    nodes: np.ndarray
    sizes: np.ndarray  # the bytes that pruning each would free
    gains_per_byte: np.ndarray


@dataclass(frozen=True, eq=False)
class CompactEnsemble:
    data: BinnedDataset
    preset: Preset
    nodes: np.ndarray  # NODE
    members: int = 1  # that it is the mean of. A member has the bag's preset, but 1 here.

    @property
    def exponent(self) -> int:
        """A score of 1 stands for 2 to this power. Lowering it makes a bag's sum a mean."""
        return self.data.objective.leaf_scale(self.preset).exponent - int(math.log2(self.members))

    @property
    def bias(self) -> np.ndarray:
        return self.data.objective.bias(self.preset) * self.members

    @cached_property
    def roots(self) -> np.ndarray:
        return np.flatnonzero(self.nodes["depth"] == 0)

    @cached_property
    def splits(self) -> np.ndarray:
        return np.flatnonzero(self.nodes["left_offset"])

    @cached_property
    def feature_uses(self) -> np.ndarray:
        """[features]: how many splits read each."""
        n_features = len(self.data.dataset.schema.features)
        return np.bincount(self.nodes["feature"][self.splits], minlength=n_features)

    @cached_property
    def size(self) -> float:
        """The estimated bytes of its packed table, which is 0 only if it has no tree."""
        first_uses = self.data.binning.features.first_use_bytes[self.feature_uses > 0].sum()
        splits = self.nodes["split_bytes"][self.splits].sum()
        return float(splits + constants.TREE_BYTES * len(self.roots) + first_uses)

    @cached_property
    def depths(self) -> np.ndarray:
        """[trees]"""
        return np.maximum.reduceat(self.nodes["depth"], self.roots)

    @property
    def max_visits(self) -> int:
        """The most nodes that one prediction visits."""
        return int((self.depths + 1).sum())

    @cached_property
    def gains(self) -> np.ndarray:
        """[nodes]: the loss that each split would save if its children were leaves."""
        loss, gains = self.nodes["loss"], np.zeros(len(self.nodes))
        left = self.splits + self.nodes["left_offset"][self.splits]
        gains[self.splits] = loss[self.splits] - loss[left] - loss[left + 1]
        return gains

    @property
    def importance(self) -> np.ndarray:
        """[features]: each one's fraction of the total gain."""
        features = self.nodes["feature"][self.splits]
        gains = np.bincount(features, self.gains[self.splits], len(self.feature_uses)).clip(min=0)
        return gains / (gains.sum() or 1)

    def with_nodes(self, nodes: np.ndarray) -> "CompactEnsemble":
        return CompactEnsemble(self.data, self.preset, nodes, self.members)

    def leaf_sums(self, bins: np.ndarray) -> np.ndarray:
        """[rows, n_outputs] int32, for bins of shape [features, rows]."""
        sums = np.zeros((bins.shape[1], self.data.objective.n_outputs), np.int32)
        add_trees(self.nodes, np.ascontiguousarray(bins), sums)
        return sums

    def outputs(self, bins: np.ndarray) -> np.ndarray:
        """[rows, columns]: the logits, or the value."""
        sums = self.data.objective.columns(self.leaf_sums(bins).astype(np.float64))
        return np.ldexp(sums + self.bias, self.exponent)

    def pruned_to(self, size_limit: float) -> "CompactEnsemble":
        """Without the bottom splits of least gain per byte, until it is within the limit."""
        ensemble = self
        while ensemble.size > max(size_limit, 0):
            nodes, sizes, _ = ensemble.prunable
            needed = np.searchsorted(np.cumsum(sizes), ensemble.size - size_limit) + 1
            at_once = len(nodes) // constants.PRUNING_BATCHES + 1
            ensemble = ensemble._without(nodes[: min(needed, at_once)])
        return ensemble

    def shallower(self) -> "CompactEnsemble":
        """Without the deepest level of one tree: the tree for which that level gains least."""
        if not self.size:
            return self
        tree = np.cumsum(self.nodes["depth"] == 0)[self.splits] - 1
        is_deepest = self.nodes["depth"][self.splits] == self.depths[tree] - 1
        weakest = np.bincount(tree, self.gains[self.splits] * is_deepest).argmin()
        return self._without(self.splits[is_deepest & (tree == weakest)])

    @cached_property
    def prunable(self) -> PrunableSplits:
        offsets = self.nodes["left_offset"]
        left = self.splits + offsets[self.splits]
        indices = self.splits[(offsets[left] == 0) & (offsets[left + 1] == 0)]
        nodes, first_use = self.nodes[indices], self.data.binning.features.first_use_bytes
        sizes = nodes["split_bytes"] + constants.TREE_BYTES * (nodes["depth"] == 0)
        sizes += (first_use * (self.feature_uses == 1))[nodes["feature"]]
        gains_per_byte = self.gains[indices] / sizes
        order = np.argsort(gains_per_byte, kind="stable")
        return PrunableSplits(indices[order], sizes[order], gains_per_byte[order])

    def _without(self, splits: np.ndarray) -> "CompactEnsemble":
        """With these prunable splits made leaves. A tree whose root is among them is dropped."""
        nodes, kept = self.nodes.copy(), np.ones(len(self.nodes), bool)
        left = splits + nodes["left_offset"][splits]
        kept[left] = kept[left + 1] = kept[splits[nodes["depth"][splits] == 0]] = False
        nodes["left_offset"][splits] = 0
        positions = np.cumsum(kept)
        nodes["left_offset"] = positions[np.arange(len(nodes)) + nodes["left_offset"]] - positions
        return self.with_nodes(nodes[kept])
