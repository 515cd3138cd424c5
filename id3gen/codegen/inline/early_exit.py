"""Early exit: one small tree that classifies the common inputs before any tree is walked.

Readings cluster in a few regions, where the trees repeat the same splits. The early exit is grown
greedily on synthetic inputs and then pruned, to minimise the mean number of splits evaluated plus a
penalty on its size. It returns a class only for a region in which interval analysis proves that the
class wins, whichever leaves the trees reach, so it never changes an answer. The generated C calls
it the shortcut.
"""

from typing import NamedTuple

import numpy as np

from id3gen.codegen.inline.synthetic_inputs import SyntheticInputs
from id3gen.codegen.ir.graph import LEFT, NEVER, RIGHT, Graph, key_bounds
from id3gen.codegen.ir.intervals import Region, divide, with_missing
from id3gen.codegen.ir.leaves import AdditiveLeaves, Leaves, VoteLeaves
from id3gen.codegen.ir.lowering import GraphBuilder
from id3gen.model.model import Model
from id3gen.model.schema import Schema

# Limits on the search's time. A larger model would fit few chips as inline code anyway.
MAX_MODEL_SPLITS, MAX_CLASSES = 20_000, 64
MAX_SAMPLES, MIN_SAMPLES, SAMPLE_STEPS, PROOF_STEPS = 1000, 100, 150_000, 1_000_000
MAX_DEPTH = 24
STEPS_PER_TREE = 30  # Summing one tree's scores in a proof takes as long as this many steps.
MIN_SAMPLE_FRACTION = 0.005  # A region with fewer of the samples is left to the trees.
# Fractions of the trees' steps that must be saved: in all, for each split of the early exit, and
# for doubling the model's number of splits.
MIN_SAVING, SPLIT_PENALTY, DOUBLING_PENALTY = 0.15, 0.001, 0.15
KEY_BITS = 34  # With the feature's number above these bits, one sort orders all features' keys.


class _Split(NamedTuple):
    feature: int
    threshold: int
    left: "_Subtree"
    right: "_Subtree"


_Subtree = _Split | int | None  # a split, a class, or None where the trees must decide


def early_exit_of(model: Model, leaves: Leaves) -> Graph | None:
    """There can be one only where the trees alone give the class."""
    return None if model.linear else find_early_exit(leaves, model.schema)


def find_early_exit(leaves: Leaves, schema: Schema) -> Graph | None:
    """A tree whose leaves are classes, or the number of classes where the trees must decide."""
    graph = leaves.graph
    if not 1 < schema.outputs <= MAX_CLASSES or not 0 < graph.size <= MAX_MODEL_SPLITS:
        return None
    count = min(int(SAMPLE_STEPS / sum(graph.mean_steps)), MAX_SAMPLES)
    if count < MIN_SAMPLES:
        return None
    return _Search(_Prover(leaves, schema), schema, count).early_exit()


class _Prover:
    """Bounds a classifier's scores: `start` plus the `leaf_scores` of each tree's leaf."""

    def __init__(self, leaves: Leaves, schema: Schema) -> None:
        self.graph, self._steps = leaves.graph, 0
        self.leaf_scores = {leaf: np.zeros(schema.outputs, np.int64) for leaf in self.graph.leaves}
        self.start = np.zeros(schema.outputs, np.int64)
        if isinstance(leaves, VoteLeaves):
            self.start += leaves.start
            for leaf, scores in self.leaf_scores.items():
                for label, weight in leaves.leaf_weights[leaf]:
                    scores[label] = weight
        elif isinstance(leaves, AdditiveLeaves):
            # Class 0 gets the complement, so that a leaf's scores also show its class mix.
            top = max(self.leaf_scores)
            self.start[0] = 2 * leaves.winning_total - 1 - top * len(self.graph.roots)
            for leaf, scores in self.leaf_scores.items():
                scores[:] = top - leaf, leaf
        else:
            for leaf, scores in self.leaf_scores.items():
                scores[leaf] = 1

    def always_wins(self, label: int, region: Region) -> bool:
        """Whether the class wins even if each tree reaches its worst leaf against each rival."""
        if self._steps > PROOF_STEPS:
            return False
        leads = self.start[label] - self.start
        for root in self.graph.roots:
            leaf_scores = np.array([self.leaf_scores[leaf] for leaf in self._reached(root, region)])
            leads += (leaf_scores[:, label, None] - leaf_scores).min(axis=0)
        return bool((leads[:label] > 0).all() and (leads[label:] >= 0).all())

    def _reached(self, root: int, region: Region) -> list[int]:
        splits, nodes = self.graph.splits, [root]
        for node in nodes:
            if node >= 0:
                index, _, threshold, missing, left, right = splits[node]
                if index not in region:
                    nodes += left, right
                    continue
                low, high, may_be_missing = region[index]
                if low <= threshold or (may_be_missing and missing == LEFT):
                    nodes.append(left)
                if high > threshold or (may_be_missing and missing == RIGHT):
                    nodes.append(right)
        self._steps += len(nodes) + STEPS_PER_TREE
        return [~node for node in set(nodes) if node < 0]


class _Search:
    """Grows the tree as if no reading could be missing, and then routes the missing ones."""

    def __init__(self, prover: _Prover, schema: Schema, count: int) -> None:
        self._prover, self._schema, self._builder = prover, schema, GraphBuilder([], [])
        self._samples = SyntheticInputs(prover.graph, schema, prover.leaf_scores, count)
        self._labels = (self._samples.scores + prover.start).argmax(axis=1)
        penalty = max(SPLIT_PENALTY, DOUBLING_PENALTY / prover.graph.size)
        self._penalty = penalty * self._samples.steps.sum()

    def early_exit(self) -> Graph | None:
        all_rows = np.arange(len(self._labels))
        subtree = self._grow(all_rows, self._samples.visits, {}, 0)
        if self._cost(subtree, all_rows, 0) > (1 - MIN_SAVING) * self._samples.steps.sum():
            return None
        return self._builder.graph([self._build(subtree, all_rows, {})])

    def _grow(self, rows: np.ndarray, visits: np.ndarray, region: Region, depth: int) -> _Subtree:
        """The best subtree for the samples `rows`, which lie in `region` with `visits` to come."""
        if len(rows) < MIN_SAMPLE_FRACTION * len(self._labels):
            return None
        label = int(self._labels[rows[0]])
        if (self._labels[rows] == label).all() and self._prover.always_wins(label, region):
            return label
        if not len(visits) or depth == MAX_DEPTH:
            return None
        index, threshold = _most_decisive_split(visits)
        implied = (
            (visits["feature"] == index)
            & (visits["first"] <= threshold)
            & (threshold < visits["end"])
        )
        above = self._samples.column(index) > threshold
        parts = self._child_regions(region, index, threshold)
        left, right = (
            self._grow(rows[side[rows]], visits[side[visits["sample"]] & ~implied], part, depth + 1)
            for side, part in zip((~above, above), parts, strict=True)
        )
        # Prune: a child alone may do, if its classes still hold in the larger region.
        candidates = [None, _Split(index, threshold, left, right), left, right]
        candidates.sort(key=lambda subtree: self._cost(subtree, rows, self._penalty))
        return next(
            subtree
            for subtree in candidates
            if subtree not in (left, right) or self._is_proven(subtree, region)
        )

    def _child_regions(self, region: Region, index: int, threshold: int) -> tuple[Region, Region]:
        interval = region.get(index) or (*key_bounds(self._schema.features[index]), False)
        below, above = divide(interval, threshold)
        return region | {index: below}, region | {index: above}

    def _is_proven(self, subtree: _Subtree, region: Region) -> bool:
        if isinstance(subtree, _Split):
            parts = self._child_regions(region, subtree.feature, subtree.threshold)
            return all(map(self._is_proven, (subtree.left, subtree.right), parts))
        return subtree is None or self._prover.always_wins(subtree, region)

    def _partition(self, split: _Split, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        above = self._samples.column(split.feature)[rows] > split.threshold
        return rows[~above], rows[above]

    def _cost(self, subtree: _Subtree, rows: np.ndarray, penalty: float) -> float:
        """The splits that these samples evaluate, plus `penalty` for each one in the subtree."""
        if isinstance(subtree, _Split):
            left, right = self._partition(subtree, rows)
            left_cost = self._cost(subtree.left, left, penalty)
            right_cost = self._cost(subtree.right, right, penalty)
            return penalty + len(rows) + (left_cost + right_cost)
        return float(self._samples.steps[rows].sum()) if subtree is None else 0

    def _build(self, subtree: _Subtree, rows: np.ndarray, region: Region) -> int:
        if not isinstance(subtree, _Split):
            return ~self._schema.outputs if subtree is None else self._guarded_leaf(subtree, region)
        index, threshold = subtree.feature, subtree.threshold
        children, samples = (subtree.left, subtree.right), self._partition(subtree, rows)
        parts = self._child_regions(region, index, threshold)
        missing = NEVER
        if region[index][2] if index in region else self._schema.features[index].can_be_missing:
            present = [part | {index: with_missing(part[index], False)} for part in parts]
            absent = [part | {index: with_missing(part[index], True)} for part in parts]
            # Missing readings go to the busier side if its classes allow: a guard costs time.
            busier = int(len(samples[RIGHT]) > len(samples[LEFT]))
            missing = busier if self._is_proven(children[busier], absent[busier]) else 1 - busier
            parts = (absent[0], present[1]) if missing == LEFT else (present[0], absent[1])
        left, right = map(self._build, children, samples, parts)
        return self._builder.add(
            (index, False, threshold, missing, left, right), *map(len, samples)
        )

    def _guarded_leaf(self, label: int, region: Region) -> int:
        """A class's leaf, behind checks for missing readings if its proof needs them."""
        node = ~label
        nullable = [index for index, interval in region.items() if interval[2]]
        if nullable and not self._prover.always_wins(label, region):
            for index in nullable:
                feature, undecided = self._schema.features[index], ~self._schema.outputs
                node = self._builder.if_missing(index, feature, *region[index][:2], undecided, node)
        return node


def _most_decisive_split(visits: np.ndarray) -> tuple[int, int]:
    """The feature and threshold whose outcome implies the outcome of the most visits."""
    base = visits["feature"] << KEY_BITS
    thresholds, positions = np.unique(base + visits["threshold"], return_index=True)
    begun, ended = (
        np.searchsorted(np.sort(base + visits[edge]), thresholds, "right")
        for edge in ("first", "end")
    )
    best = visits[positions[(begun - ended).argmax()]]
    return int(best["feature"]), int(best["threshold"])
