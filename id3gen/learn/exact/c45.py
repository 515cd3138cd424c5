"""C4.5 release 8, as in Weka's J48: the best gain ratio among splits of at least average gain.

In training, a sample with a missing value goes down every branch in fractions.
"""

from bisect import bisect_right
from statistics import NormalDist

import numpy as np

from id3gen.common.progress import Advance
from id3gen.learn import thresholds
from id3gen.learn.exact.parallel import enlarged, grow_tree, make_scratch
from id3gen.learn.exact.tree import SingleTree
from id3gen.learn.kernels.records import (
    BY_RATIO_ABOVE_AVERAGE,
    ENTROPY,
    EVERY_BRANCH,
    MISSING_CODE,
    MULTIWAY,
    STATE,
    THRESHOLD,
    UNSET,
)
from id3gen.learn.problem import Problem
from id3gen.learn.pruning import kernels, pessimistic
from id3gen.learn.ranks import row_of_each_code
from id3gen.learn.to_model.flatten import FlatTrees, flatten
from id3gen.learn.to_model.grown import GrownTrees

# J48's constants.
TOLERANCE = 1e-6
MANY_CATEGORIES = 0.3  # times the samples
COLLAPSE_SLACK = 1e-3

MISSING_BRANCH_ROUNDS = 3


class C45Tree(SingleTree):
    def flattened(self) -> FlatTrees:
        _learn_missing_branches(self)
        return flatten(self.problem, self.grown, thresholds.at_low)


def grow(problem: Problem, sample_counts: np.ndarray, threads: int, advance: Advance) -> SingleTree:
    problem = problem.with_branch_per_category
    many, columns = MANY_CATEGORIES * sample_counts.sum(), problem.columns
    all_many = ((columns.kinds == MULTIWAY) & (columns.levels >= many)).all()
    params = problem.params(
        sample_counts,
        criterion=ENTROPY,
        missing=EVERY_BRANCH,
        selection=BY_RATIO_ABOVE_AVERAGE,
        min_gain=0,
        tolerance=TOLERANCE,
        many_categories=np.inf if all_many else many,
    )
    grown = grow_tree(problem, params, sample_counts, threads, advance)
    _snap_thresholds(problem, grown)
    errors = grown.nodes["weight"] - grown.counts.max(axis=1)
    kernels.collapse(grown.nodes, errors, COLLAPSE_SLACK)
    return C45Tree(problem, sample_counts, params, grown)


def _snap_thresholds(problem: Problem, grown: GrownTrees) -> None:
    """Move each threshold to the greatest value in the table that is not past the midpoint."""
    nodes, matrix, splits = grown.nodes, problem.dataset.X, grown.split_nodes
    features = nodes["feature"][splits]
    low, high = (
        matrix[nodes[row][splits], features].astype(float) for row in ("low_row", "high_row")
    )
    first = nodes["threshold"][splits]
    last = problem.columns.codes[features, nodes["high_row"][splits]].astype(np.int64) - 1
    movable = (problem.columns.kinds[features] == THRESHOLD) & (last > first)
    with np.errstate(invalid="ignore"):
        middle = (low + high) / 2
        # As a float32, a value that was written as the very midpoint may lie just past it.
        rounding = np.maximum(np.abs(low), np.abs(high)) * 2.0**-23
        middle = np.fmax(low, np.fmax(middle, middle + np.minimum(rounding, (high - low) / 64)))
    for feature in np.unique(features[movable]).tolist():
        chosen, rows = movable & (features == feature), row_of_each_code(problem.columns, feature)
        searches = (array.tolist() for array in (middle[chosen], first[chosen], last[chosen] + 1))
        value_at = matrix[:, feature].item
        codes = [bisect_right(rows, *s, key=value_at) - 1 for s in zip(*searches, strict=True)]
        nodes["threshold"][splits[chosen]], nodes["low_row"][splits[chosen]] = codes, rows[codes]


def prune_pessimistically(tree: SingleTree) -> None:
    problem, nodes, counts = tree.problem, tree.grown.nodes, tree.grown.counts
    confidence, raising = problem.option("confidence"), problem.option("subtree_raising")
    settings = confidence, NormalDist().inv_cdf(1 - confidence), raising
    samples = problem.samples(tree.sample_counts)
    state, stack = np.zeros(1, STATE)[0], np.empty(2 * len(nodes) + 2, pessimistic.FRAME)
    state["waiting"], stack[0] = 1, (0, UNSET, len(samples), 0)
    nodes[0]["start"], nodes[0]["stop"], nodes["missing"] = 0, len(samples), UNSET
    tables = np.zeros(counts.shape), np.zeros(len(nodes)), np.empty(len(nodes) + 1, np.int64)
    while not pessimistic.prune_pessimistically(
        nodes,
        counts,
        *tables,
        stack,
        samples,
        problem.targets,
        problem.columns,
        make_scratch(problem, tree.params, np.empty_like(samples)),
        tree.params,
        state,
        *settings,
    ):
        samples = enlarged(samples, state["wanted_samples"])


def _learn_missing_branches(tree: SingleTree) -> None:
    """A device takes one branch: give missing values the one that suits the training rows best.

    Each choice affects those above and below it, so they are made a few times over.
    """
    problem, nodes = tree.problem, tree.grown.nodes
    kernels.choose_missing_branches(nodes, np.zeros(len(nodes)))
    has_missing = problem.columns.codes.min(axis=0) == MISSING_CODE
    if has_missing.any():
        samples = problem.samples(tree.sample_counts * has_missing)
        for _ in range(MISSING_BRANCH_ROUNDS):
            credit = np.zeros(len(nodes))
            kernels.credit_branches(
                nodes, samples, problem.targets, problem.columns, tree.grown.sides, credit
            )
            kernels.choose_missing_branches(nodes, credit)
