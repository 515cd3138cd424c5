"""A compact model: a compact ensemble, a linear term, or the sum of both."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from id3gen.learn.compact import constants
from id3gen.learn.compact.ensemble import CompactEnsemble
from id3gen.learn.compact.linear_term import LinearTerm
from id3gen.learn.compact.to_model import to_model
from id3gen.learn.to_model.offsets import decision_scores, with_offsets
from id3gen.learn.to_model.quantize import whole_shares
from id3gen.model.links import PROBABILITY_ONE
from id3gen.model.model import Model


class Scales(NamedTuple):
    """The factors on the logits of each part, which set both the mix and the temperature."""

    trees: float = 1.0
    linear: float = 1.0


@dataclass(frozen=True, eq=False)
class CompactModel:
    trees: CompactEnsemble  # It pays nothing for the first use of an input of the linear term.
    linear: LinearTerm | None = None
    scales: Scales = Scales()  # noqa: RUF009  It is immutable.
    accuracy: float = 1  # on new rows, which a single tree's mean confidence must not exceed
    offsets: np.ndarray | None = None  # [classes], added to `decision_scores`

    @property
    def size(self) -> float:
        """The estimated bytes of its tables, which is 0 only for a constant."""
        return self.trees.size + self._linear_size

    @property
    def linear_inputs(self) -> int:
        return self.linear.count if self.linear else 0

    @property
    def max_steps(self) -> int:
        """The most nodes and linear inputs that one prediction reads."""
        return self.trees.max_visits + self.linear_inputs

    @property
    def _linear_size(self) -> float:
        return self.linear.size if self.linear else 0

    def part_outputs(self, bins: np.ndarray, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """[rows, columns] of the trees and of the linear term, before `scales`."""
        if self.linear is None:
            outputs = self.trees.outputs(bins)
            return outputs, np.zeros_like(outputs)
        outputs = self.linear.outputs(X)
        return self.trees.outputs(bins) if self.trees.size else np.zeros_like(outputs), outputs

    def decision_scores(self, bins: np.ndarray, X: np.ndarray) -> np.ndarray:
        """[rows, classes]: a single tree's class frequencies, and otherwise logits."""
        if self.trees.preset.is_single_tree:
            return decision_scores(to_model(self.trees), X)
        trees, linear = self.part_outputs(bins, X)
        return self.scales.trees * trees + self.scales.linear * linear

    def pruned_to(self, size_limit: float) -> "CompactModel":
        """Splits go first, since the trees may have been fitted to the linear term."""
        trees = self.trees.pruned_to(size_limit - self._linear_size)
        return replace(self, trees=trees, linear=self.linear and self.linear.within(size_limit))

    def quicker(self) -> "CompactModel":
        """Without a level of one tree, or with no tree left, without one input."""
        if self.trees.size:
            return replace(self, trees=self.trees.shallower())
        return self.pruned_to(self.size - 1)

    def to_model(self) -> Model:
        if self.offsets is not None:
            return with_offsets(self._summed(self.trees.preset.is_single_tree), self.offsets)
        model = self._summed(stands_alone=True)
        return _smoothed(model, self.accuracy) if model.link == "share" else model

    def _summed(self, stands_alone: bool) -> Model:
        if self.linear is None:
            return to_model(self.trees, self.scales.trees, stands_alone)
        schema, size = self.trees.data.dataset.schema, self.trees.size
        trees = to_model(self.trees, self.scales.trees, stands_alone=False) if size else schema
        model = self.linear.added_to(trees, self.scales.linear)
        parts = [self.linear.importance, *[self.trees.importance] * bool(size)]
        model.about["importance"] = np.mean(parts, axis=0).round(9).tolist()
        return model


def _smoothed(tree: Model, accuracy: float) -> Model:
    """Its leaves' class frequencies moved towards uniform, until confidence matches accuracy."""
    shares, chance = tree.values / PROBABILITY_ONE, 1 / tree.schema.outputs
    confidence = np.average(shares.max(axis=1), weights=tree.rows[tree.leaf >= 0])
    if confidence <= max(accuracy, chance):
        return tree
    kept = max((accuracy - chance) / (confidence - chance), constants.MIN_UNSMOOTHED)
    values = whole_shares(kept * shares + (1 - kept) * chance, PROBABILITY_ONE)
    # Where rounding would change a leaf's answer, the leaf is unsure enough as it is.
    is_same = values.argmax(axis=1) == shares.argmax(axis=1)
    return replace(tree, values=np.where(is_same[:, None], values, tree.values))
