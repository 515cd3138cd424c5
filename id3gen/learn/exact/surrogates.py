"""CART's surrogate splits, which stand in for a node's own when its value is missing."""

from typing import Any

import numpy as np

from id3gen.learn.exact.criteria import RELATIVE_TOLERANCE
from id3gen.learn.exact.partition import adopt_split, branch_of
from id3gen.learn.exact.splitter import search_features
from id3gen.learn.kernels.jit import inner, int64
from id3gen.learn.kernels.records import AGREEMENT, TOTAL, UNSET, Columns, Record, Scratch


@inner
def add_surrogates(
    nodes: np.ndarray,
    node: Record,
    samples: np.ndarray,
    buffer: np.ndarray,
    columns: Columns,
    scratch: Scratch,
    sides: np.ndarray,
    params: Record,
    state: Record,
    with_surrogates: Any,
) -> None:
    """Chain to `node` the splits that agree with it most, and more than its heavier branch does."""
    column, kind = columns.codes[node.feature], columns.kinds[node.feature]
    known, weight, sample_count, balance = 0, 0.0, 0.0, 0.0
    for i in range(len(samples)):
        branch = branch_of(node, int64(column[samples[i].row]), kind, sides)
        if branch != UNSET:
            buffer[known] = samples[i]
            buffer[known].value = samples[i].weight * (2 * branch - 1)
            balance += buffer[known].value
            weight += samples[i].weight
            sample_count += samples[i].sample_count
            known += 1
    state.criterion, state.classes, scratch.sums[TOTAL, 0] = AGREEMENT, 1, balance
    state.weight, state.sample_count, state.tolerance = (
        weight,
        sample_count,
        RELATIVE_TOLERANCE * weight,
    )
    node.missing = balance > 0
    tried = search_features(
        len(scratch.order), buffer[:known], columns, scratch, params, state, with_surrogates, None
    )

    last = node
    for _ in range(params.surrogates):
        scratch.splits[last.feature].gain = -1
        best, best_gain = UNSET, 0.0
        for i in range(tried):
            if scratch.splits[scratch.order[i]].gain > best_gain + state.tolerance:
                best, best_gain = scratch.order[i], scratch.splits[scratch.order[i]].gain
        if best == UNSET:
            return
        last.next_surrogate = state.nodes
        last = nodes[state.nodes]
        state.nodes += 1
        # Samples that lack the node's own value may lie within the margin, so it is halved.
        split = scratch.splits[best]
        split.threshold += int64(split.margin * columns.levels[best]) // 2
        adopt_split(last, int64(best), samples, columns, scratch, sides, state)
        last.missing, last.branches, last.weight, last.impurity = node.missing, 2, 0, 0
