"""The intermediate representation: a directed acyclic graph of binary splits on integer keys."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from id3gen.model.float_keys import INFINITY_KEY, signed_magnitude_value
from id3gen.model.schema import Feature

LEFT, RIGHT, NEVER = 0, 1, 2
NARROW_SET_BITS = 16  # A mask of up to this many bits is stored in place of a threshold.


class Split(NamedTuple):
    """Goes right if the reading's key is above `threshold`.

    In a set split, `threshold` is a bit mask of the category codes that go right.
    """

    feature: int
    is_set: bool
    threshold: int
    missing: int  # where a missing number goes: LEFT, RIGHT, or NEVER if none can come
    left: int  # A child is the index of an earlier split, or ~n for leaf n.
    right: int


@dataclass(frozen=True)
class Graph:
    """Splits in topological order, children first. Trees share equal subtrees."""

    splits: list[Split]
    roots: list[int]
    right_fraction: list[float]  # per split, the fraction of its training rows that go right

    @cached_property
    def children(self) -> list[tuple[int, int]]:
        return [(split.left, split.right) for split in self.splits]

    @cached_property
    def subtree_sizes(self) -> list[int]:
        """Per split, the splits in its subtree, counting a shared one at each use."""
        sizes: list[int] = []
        for left, right in self.children:
            size = 1 + (left >= 0 and sizes[left]) + (right >= 0 and sizes[right])
            sizes.append(min(size, 2**40))
        return sizes

    @cached_property
    def size(self) -> int:
        """The splits of all the trees, counting a shared one at each use."""
        return sum(self.subtree_sizes[root] for root in self.roots if root >= 0)

    @cached_property
    def max_steps(self) -> int:
        """The most splits that one prediction can evaluate."""
        depths: list[int] = []
        for left, right in self.children:
            depths.append(1 + max(left >= 0 and depths[left], right >= 0 and depths[right]))
        return sum(depths[root] for root in self.roots if root >= 0)

    @cached_property
    def mean_steps(self) -> list[float]:
        """Per tree, the mean path length of the training rows."""
        steps: list[float] = []
        for (left, right), fraction in zip(self.children, self.right_fraction, strict=True):
            below = (1 - fraction) * (left >= 0 and steps[left]) + fraction * (
                right >= 0 and steps[right]
            )
            steps.append(1 + below)
        return [steps[root] if root >= 0 else 0 for root in self.roots]

    @cached_property
    def visits(self) -> list[float]:
        """Per split, the mean number of times that a training row evaluates it."""
        visits = [0.0] * len(self.splits)
        for root in self.roots:
            if root >= 0:
                visits[root] += 1
        for node in reversed(range(len(visits))):
            for child, fraction in self.branches(node):
                if child >= 0:
                    visits[child] += visits[node] * fraction
        return visits

    @cached_property
    def leaves(self) -> list[int]:
        children = {split.left for split in self.splits} | {split.right for split in self.splits}
        return sorted(~child for child in children.union(self.roots) if child < 0)

    def branches(self, node: int) -> tuple[tuple[int, float], tuple[int, float]]:
        """Each child of a split, with the fraction of the split's rows that go there."""
        (left, right), fraction = self.children[node], self.right_fraction[node]
        return (left, 1 - fraction), (right, fraction)

    def reach(self, leaf: int) -> float:
        """The mean number of times that a training row comes to a leaf from a split."""
        return sum(
            visits * fraction
            for node, visits in enumerate(self.visits)
            for child, fraction in self.branches(node)
            if child == leaf
        )

    def below(self, roots: list[int]) -> "Graph":
        """The graph of those nodes and all that they lead to."""
        kept = set(roots)
        for node in reversed(range(len(self.splits))):
            if node in kept:
                kept.update(self.children[node])
        order = sorted(node for node in kept if node >= 0)
        number = {node: node for node in kept} | {node: new for new, node in enumerate(order)}
        splits = (self.splits[node] for node in order)
        return Graph(
            [each._replace(left=number[each.left], right=number[each.right]) for each in splits],
            [number[root] for root in roots],
            [self.right_fraction[node] for node in order],
        )


def key_bounds(feature: Feature) -> tuple[int, int]:
    """The lowest and highest key. Keys sort as readings do: see model/float_keys.py."""
    if feature.is_float:
        return -INFINITY_KEY, INFINITY_KEY
    low, high = feature.bounds
    return int(low), int(high)


def key_value(feature: Feature, key: int) -> float:
    return signed_magnitude_value(key) if feature.is_float else key


def set_members(mask: int) -> list[int]:
    """The codes in a bit mask, in ascending order."""
    found = []
    while mask:
        found.append(mask.bit_length() - 1)
        mask ^= 1 << found[-1]
    return found[::-1]
