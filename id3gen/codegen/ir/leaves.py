"""Leaf encodings: the smallest integers from which the Model's exact scores can be rebuilt."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate

import numpy as np
from numpy.typing import ArrayLike

from id3gen.codegen.ir.graph import Graph
from id3gen.codegen.ir.lowering import any_fallback, lower
from id3gen.codegen.packed.weights import WeightFormat, Weights, weight_lists
from id3gen.model import links
from id3gen.model.model import Model


@dataclass(frozen=True)
class ScalarLeaves:
    """Leaves whose number is their value: a class, a flag, or an increment."""

    graph: Graph

    @cached_property
    def stored(self) -> dict[int, tuple[int, bytes]]:
        """Per leaf, its code in a packed table and the bytes that follow the code."""
        return {leaf: (leaf, b"") for leaf in self.graph.leaves}


@dataclass(frozen=True)
class AdditiveLeaves(ScalarLeaves):
    """Scores are `base + direction * total`, where `total` sums the leaves that are reached.

    This covers regression by a sum, and forests and boosting with two classes.
    """

    base: list[int]
    direction: list[int]
    tree_maxima: list[int]  # per tree, its largest leaf

    @cached_property
    def max_after_tree(self) -> list[int]:
        """The greatest total after each tree."""
        return list(accumulate(self.tree_maxima))

    @cached_property
    def winning_total(self) -> int:
        """The smallest total at which the second class wins."""
        head_start, margin = self.base[0] - self.base[1], self.direction[1] - self.direction[0]
        return min(max(head_start // margin + 1, 0), sum(self.tree_maxima) + 1)


@dataclass(frozen=True)
class MedianLeaves(ScalarLeaves):
    """For a median or for centres. Trees keep their order, and each scores `base + step * leaf`."""

    base: int
    step: int

    @cached_property
    def max_leaf(self) -> int:
        return max(self.graph.leaves)


@dataclass(frozen=True)
class VoteLeaves:
    """Scores are `base + step * votes`, and a leaf lists (class, weight) to add to the votes."""

    graph: Graph
    leaf_weights: list[Weights]  # by leaf number
    start: list[int]  # the votes before any tree
    base: int
    step: int
    low: int  # Bounds on any class's votes, at any time.
    high: int
    tree_maxima: list[int]  # per tree, the largest sum of a leaf's weights
    # Beside a linear term, which adds these in place of `base`, so that `step` stays coarse.
    class_bases: tuple[int, ...] = ()

    @cached_property
    def max_after_tree(self) -> list[int]:
        """The most votes that a class can have after each tree, if no weight is negative."""
        return list(accumulate(self.tree_maxima, initial=max(self.start)))[1:]

    @property
    def is_hard_vote(self) -> bool:
        """Whether each leaf gives one vote to one class."""
        return self.format.total == 1 and not self.format.chained

    @cached_property
    def majority(self) -> int:
        """If no weight is negative, a class with more votes than this has won."""
        return (sum(self.start) + sum(self.tree_maxima)) // 2

    @cached_property
    def weight_bounds(self) -> tuple[int, int]:
        weights = [weight for leaf in self.graph.leaves for _, weight in self.leaf_weights[leaf]]
        return min(weights), max(weights)

    @cached_property
    def format(self) -> WeightFormat:
        return WeightFormat.of(
            [self.leaf_weights[leaf] for leaf in self.graph.leaves], len(self.start)
        )

    @cached_property
    def stored(self) -> dict[int, tuple[int, bytes]]:
        return {leaf: self.format.store(self.leaf_weights[leaf]) for leaf in self.graph.leaves}


Leaves = ScalarLeaves | VoteLeaves


def answer_leaves(model: Model) -> Leaves:
    """The leaves that `predict` uses. An ensemble's scores come from them too."""
    if model.is_single_tree and model.schema.task.has_classes:
        return ScalarLeaves(lower(model, (model.values + model.bias).argmax(axis=1)[model.leaf]))
    if model.link == "nearest":
        return MedianLeaves(lower(model, model.values[model.leaf, 0]), 0, 1)
    if model.link == "median":
        minimum = int(model.values.min())
        shifted = model.values[:, 0] - minimum
        step = int(np.gcd.reduce(shifted)) or 1
        return MedianLeaves(
            lower(model, (shifted // step)[model.leaf]), minimum + int(model.bias[0]), step
        )
    nodes = np.flatnonzero(model.leaf >= 0)
    values = model.values[model.leaf[nodes]].astype(np.int64)
    return _additive_leaves(model, nodes, values) or _vote_leaves(model, nodes, values, model.bias)


def probability_leaves(model: Model) -> VoteLeaves | None:
    """A single tree's final probabilities, or None if every leaf is pure."""
    nodes = np.flatnonzero(model.leaf >= 0)
    probabilities = links.probabilities(model, model.values[model.leaf[nodes]] + model.bias)
    certain = probabilities.max(axis=1) == links.PROBABILITY_ONE
    if certain.all() and np.count_nonzero(probabilities) == len(probabilities):
        return None
    return _sparse_votes(
        model, nodes, probabilities.astype(np.int64), np.zeros_like(model.bias), 0, 1
    )


def fallback_leaves(model: Model) -> ScalarLeaves:
    """Leaf 1 where `uses_fallback` is true, and leaf 0 elsewhere."""
    if not model.is_single_tree or model.centres:
        return ScalarLeaves(any_fallback(model))
    return ScalarLeaves(lower(model, np.zeros_like(model.leaf), fallback_leaf=1))


def may_stop(model: Model, leaves: Leaves, optimize: str) -> bool:
    """Whether `predict` stops once the remaining trees cannot change the class.

    Boosting is seldom decided before its last trees, so it gets the check only in the speed back
    end, where the check is nearly free. A linear term could overturn any lead.
    """
    if model.linear or model.schema.outputs == 1 or len(leaves.graph.roots) < 3:
        return False
    if isinstance(leaves, VoteLeaves):
        reachable = min(leaves.high, leaves.max_after_tree[-2])
        return model.link == "share" and leaves.majority < reachable
    undecided = (
        isinstance(leaves, AdditiveLeaves) and 0 < leaves.winning_total <= leaves.max_after_tree[-1]
    )
    return undecided and (model.link == "share" or optimize == "speed")


def _tree_of_leaves(model: Model, nodes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each tree's first index into `nodes`, and each leaf's tree."""
    return np.searchsorted(nodes, model.roots), np.searchsorted(model.roots, nodes, "right") - 1


def _lower_trees(
    model: Model,
    nodes: np.ndarray,
    numbers: ArrayLike,
    tree_maxima: np.ndarray,
    zero_leaf: int | None,
) -> tuple[Graph, list[int]]:
    """The graph and `tree_maxima`, without the trees that always end at `zero_leaf`."""
    by_node = np.zeros(len(model.leaf), np.int64)
    by_node[nodes] = numbers
    graph = lower(model, by_node)
    kept = [tree for tree, root in enumerate(graph.roots) if ~root != zero_leaf] or [0]
    # Early stopping comes soonest if the trees that add most run first; of equals, the shallowest.
    steps = graph.mean_steps
    kept.sort(key=lambda tree: (-tree_maxima[tree], round(steps[tree], 6)))
    roots = [graph.roots[tree] for tree in kept]
    return Graph(graph.splits, roots, graph.right_fraction), tree_maxima[kept].tolist()


def _additive_leaves(model: Model, nodes: np.ndarray, values: np.ndarray) -> AdditiveLeaves | None:
    """None unless all leaves lie on one line in score space. `values` is [leaves, outputs]."""
    has_classes = model.schema.task.name == "classify"
    if has_classes and model.schema.outputs != 2:
        return None
    starts, tree = _tree_of_leaves(model, nodes)
    margin = values[:, 1] - values[:, 0] if has_classes else values[:, 0]
    lowest = values[np.lexsort((margin, tree))[starts]]
    margin = margin - np.minimum.reduceat(margin, starts)[tree]
    increments = margin // (np.gcd.reduce(margin) or 1)
    above_lowest, largest = values - lowest[tree], increments.argmax()
    direction = (
        above_lowest[largest] // increments[largest]
        if increments[largest]
        else np.eye(len(model.bias))[-1]
    )
    if not np.array_equal(above_lowest, np.outer(increments, direction)):
        return None
    if model.linear and has_classes and direction[0]:  # Its one sum is the second class's alone.
        return None
    graph, tree_maxima = _lower_trees(
        model, nodes, increments, np.maximum.reduceat(increments, starts), zero_leaf=0
    )
    base = model.bias + lowest.sum(axis=0)
    return AdditiveLeaves(graph, base.tolist(), direction.astype(np.int64).tolist(), tree_maxima)


def _vote_leaves(
    model: Model, nodes: np.ndarray, values: np.ndarray, bias: np.ndarray
) -> VoteLeaves:
    starts, tree = _tree_of_leaves(model, nodes)
    minima = np.minimum.reduceat(values, starts)
    shifted = values - minima[tree]
    # Shifting each tree's minimum to 0 removes negative weights. Do so unless it adds entries.
    adds_none = np.count_nonzero(shifted) <= np.count_nonzero(values)
    if (values.min() < 0 and adds_none) or not model.has_trees:
        values, bias = shifted, bias + minima.sum(axis=0)
    if model.linear:
        step = int(np.gcd.reduce(values.ravel())) or 1
        votes = _sparse_votes(model, nodes, values // step, np.zeros_like(bias), 0, step)
        return replace(votes, class_bases=tuple(bias.tolist()))
    start = bias.astype(np.int64) - bias.min()
    step = int(np.gcd(np.gcd.reduce(values.ravel()), np.gcd.reduce(start))) or 1
    return _sparse_votes(model, nodes, values // step, start // step, int(bias.min()), step)


def _sparse_votes(
    model: Model, nodes: np.ndarray, values: np.ndarray, start: np.ndarray, base: int, step: int
) -> VoteLeaves:
    starts, _ = _tree_of_leaves(model, nodes)
    leaf_weights, numbers = weight_lists(values)
    tree_maxima = np.maximum.reduceat(values.sum(axis=1), starts)
    zero_leaf = leaf_weights.index([(0, 0)]) if [(0, 0)] in leaf_weights else None
    graph, kept_maxima = _lower_trees(model, nodes, numbers, tree_maxima, zero_leaf)
    low = start + np.minimum.reduceat(values, starts).clip(max=0).sum(axis=0)
    high = start + np.maximum.reduceat(values, starts).clip(min=0).sum(axis=0)
    bounds = int(low.min()), int(high.max())
    return VoteLeaves(graph, leaf_weights, start.tolist(), base, step, *bounds, kept_maxima)
