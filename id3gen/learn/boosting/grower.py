"""The kernel that grows one boosted tree, with any number of threads helping.

The leader splits nodes and posts a job for each group of features: to build the children's
histograms and search them. It takes jobs too, so it never waits for a helper to start.
"""

from typing import NamedTuple

import numpy as np

from id3gen.learn.boosting.histograms import (
    BINS,
    COUNT,
    GRADIENT,
    GROUP,
    HESSIAN,
    WEIGHT,
    Bins,
    best_split,
    build_histograms,
    order_bins,
)
from id3gen.learn.exact.criteria import RELATIVE_TOLERANCE
from id3gen.learn.exact.splitter import draw
from id3gen.learn.kernels.borrowing import borrowed
from id3gen.learn.kernels.heap import pop, push
from id3gen.learn.kernels.intrinsics import atomic_add, atomic_read, atomic_write, yield_core
from id3gen.learn.kernels.jit import inner, int64, kernel
from id3gen.learn.kernels.records import MISSING_CODE, UNLIMITED, UNSET, Record

# Indexes into the words that threads share. Each counter has a cache line of its own.
OPEN, DONE, TREES, SMALLER, LARGER, SUBTRACT = 0, 16, 32, 48, 49, 50
SHARED_WORDS = 64
POLLS_BEFORE_YIELD = 100_000  # Then yield: the awaited helper may need this core.
TEMPORARY = 2  # The first histograms serve one job, when no other is free.

LEAF_SETTINGS = np.dtype([(name, "f8") for name in ("l2", "shrinkage", "max_value", "step")])


class Workspace(NamedTuple):
    nodes: np.ndarray  # NODE; `low_row` and `high_row` hold bins; its length limits the leaves
    totals: np.ndarray  # [nodes, 4]
    left_totals: np.ndarray  # [nodes, 4], the totals of the left side of each node's split
    sides: np.ndarray  # [nodes, BINS] int8, the branch of each bin
    histogram_of: np.ndarray  # [nodes], the histogram of each
    heap: np.ndarray
    rows: np.ndarray  # [2, rows] uint32: in the order of the nodes, and a spare
    gradients: np.ndarray  # [rows, 4] float32
    histograms: np.ndarray  # [any, features padded to a GROUP, BINS, 4]
    flat: np.ndarray  # the same as [any, groups, GROUP * BINS * 4]
    free: np.ndarray  # how many histograms are free, then which
    orders: np.ndarray  # [2, features, BINS] uint8
    splits: np.ndarray  # [2, features] SPLIT_INFO
    tried: np.ndarray  # [features]
    shared: np.ndarray  # [SHARED_WORDS] int64


@inner
def _borrowed_workspace(work: Workspace) -> Workspace:
    return Workspace(
        borrowed(work.nodes),
        borrowed(work.totals),
        borrowed(work.left_totals),
        borrowed(work.sides),
        borrowed(work.histogram_of),
        borrowed(work.heap),
        borrowed(work.rows),
        borrowed(work.gradients),
        borrowed(work.histograms),
        borrowed(work.flat),
        borrowed(work.free),
        borrowed(work.orders),
        borrowed(work.splits),
        borrowed(work.tried),
        borrowed(work.shared),
    )


@inner
def _do_job(
    group: int, work: Workspace, bins: Bins, params: Record, l2: float, tolerance: float
) -> None:
    """Build and search one feature group's histograms, for the smaller child and the larger."""
    for side in range(2):
        index = work.shared[SMALLER + side]
        if index == UNSET:
            return
        node, histograms = work.nodes[index], work.flat[work.histogram_of[index], group]
        subtract = side * work.shared[SUBTRACT]
        features = range(GROUP * group, min(GROUP * group + GROUP, len(bins.levels)))
        for feature in features:
            start = feature % GROUP * BINS * 4
            used = histograms[start : start + 4 * (bins.levels[feature] + 1)]
            smaller = work.flat[work.histogram_of[work.shared[SMALLER]], group, start:]
            for i in range(len(used) if subtract else 0):
                used[i] -= smaller[i]
            for i in range(0 if subtract else len(used)):
                used[i] = 0
        if not subtract:
            rows = work.rows[0, node.start : node.stop]
            build_histograms(histograms, bins.words[group], rows, work.gradients)
        for feature in features:
            split, order = work.splits[side, feature], work.orders[side, feature]
            split.gain = 0
            if work.totals[index, COUNT] >= params.min_split:
                histogram, categorical = (
                    work.histograms[work.histogram_of[index], feature],
                    bins.categorical[feature],
                )
                count = order_bins(histogram, bins.levels[feature], categorical, order)
                best_split(
                    histogram,
                    order[:count],
                    categorical,
                    work.totals[index],
                    params,
                    l2,
                    tolerance,
                    split,
                )


@inner
def _choose_split(
    index: int, side: int, work: Workspace, bins: Bins, params: Record, state: Record
) -> bool:
    """Give a searched node its best split, if it has one, and a place in the heap."""
    node, features, best, gain = work.nodes[index], len(bins.levels), UNSET, 0.0
    for tried in range(features):
        if params.max_features < features:
            if best != UNSET and tried >= params.max_features:
                break
            other = tried + draw(state, features - tried)
            work.tried[tried], work.tried[other] = work.tried[other], work.tried[tried]
        if work.splits[side, work.tried[tried]].gain > gain + state.tolerance:
            best = work.tried[tried]
            gain = work.splits[side, best].gain
    if best == UNSET:
        return False
    split, histogram = work.splits[side, best], work.histograms[work.histogram_of[index], best]
    node.feature, node.threshold, node.low_row, node.high_row = (
        best,
        split.low,
        split.low,
        split.high,
    )
    sides, left = work.sides[index], work.left_totals[index]
    for place in range(BINS):
        sides[place] = 1 if place <= bins.levels[best] and histogram[place, COUNT] > 0 else UNSET
    for field in range(4):
        left[field] = 0
    for place in range(split.missing == 1, BINS):
        moved = work.orders[side, best, place]
        sides[moved] = 0
        for field in range(4):
            left[field] += histogram[moved, field]
        if moved == split.low:
            break
    node.missing = sides[MISSING_CODE]
    priority = float(np.float32(gain)) if params.max_leaves < UNLIMITED else float(index)
    push(work.heap, state, priority, index, int64(2))
    return True


@inner
def _split_node(index: int, work: Workspace, bins: Bins, state: Record) -> None:
    node, sides = work.nodes[index], work.sides[index]
    own, spare = work.rows[0, node.start : node.stop], work.rows[1]
    words, shift = bins.words[node.feature // GROUP], 8 * (node.feature % GROUP)
    left, right = np.uint64(0), np.uint64(0)
    for i in range(len(own)):
        row = own[i]
        branch = np.uint64(sides[np.uint8(words[row] >> shift)])
        own[left] = spare[right] = row
        left, right = left + np.uint64(1) - branch, right + branch
    moved = own[int64(left) :]
    for i in range(len(moved)):
        moved[i] = spare[i]
    first, second = work.nodes[state.nodes], work.nodes[state.nodes + 1]
    first.start, second.stop = node.start, node.stop
    first.stop = second.start = node.start + int64(left)
    first.branches = second.branches = 0
    first.depth = second.depth = node.depth + 1
    for field in range(4):
        work.totals[state.nodes, field] = work.left_totals[index, field]
        work.totals[state.nodes + 1, field] = (
            work.totals[index, field] - work.left_totals[index, field]
        )
    node.first_child, node.branches = state.nodes, 2
    state.nodes += 2


@inner
def _release(histogram: int, free: np.ndarray) -> None:
    if histogram >= TEMPORARY:
        free[0] += 1
        free[free[0]] = histogram


@inner
def _take(temporary: int, free: np.ndarray) -> int:
    """A free histogram, or else the `temporary` one."""
    if not free[0]:
        return temporary
    free[0] -= 1
    return free[free[0] + 1]


@inner
def _start_tree(
    work: Workspace, predicted: np.ndarray, targets: np.ndarray, label: int, state: Record
) -> None:
    """Set the gradients of the squared error or, for class `label`, of the log loss."""
    gradients, root = work.gradients, work.nodes[0]
    gradient, hessian, sample_count, weight, squares = 0.0, 0.0, 0.0, 0.0, 0.0
    for row in range(len(targets)):
        prediction = predicted[row]
        row_gradient = np.float32(
            prediction - (targets[row] if label == UNSET else targets[row] == label)
        )
        row_hessian = np.float32(1.0 if label == UNSET else prediction * (1 - prediction))
        gradients[row, GRADIENT], gradients[row, HESSIAN], work.rows[0, row] = (
            row_gradient,
            row_hessian,
            row,
        )
        own = np.float64(gradients[row, WEIGHT])
        gradient += own * row_gradient
        squares += own * row_gradient * row_gradient
        hessian += own * row_hessian
        sample_count += gradients[row, COUNT]
        weight += own
    totals = work.totals[0]
    totals[GRADIENT], totals[HESSIAN], totals[COUNT], totals[WEIGHT] = (
        gradient,
        hessian,
        sample_count,
        weight,
    )
    root.start, root.stop, root.depth, root.branches = 0, len(targets), 0, 0
    state.nodes, state.waiting, state.tolerance = 1, 0, RELATIVE_TOLERANCE * squares
    work.free[0] = len(work.histograms) - TEMPORARY
    for i in range(work.free[0]):
        work.free[work.free[0] - i] = TEMPORARY + i
    work.histogram_of[0] = _take(int64(0), work.free)
    work.shared[SMALLER], work.shared[LARGER] = 0, UNSET


@inner
def _set_leaf_values(work: Workspace, scores: np.ndarray, settings: Record, state: Record) -> None:
    """Give each node its Newton-Raphson step, and add the leaves' to their rows' scores."""
    for index in range(state.nodes):
        node, totals = work.nodes[index], work.totals[index]
        newton = -totals[GRADIENT] / max(totals[HESSIAN] + settings.l2, 1e-12)
        value = max(-settings.max_value, min(settings.max_value, settings.shrinkage * newton))
        value = np.rint(value / settings.step) * settings.step if settings.step else value
        node.weight, node.impurity, node.prediction = (
            totals[WEIGHT],
            newton * totals[GRADIENT],
            value,
        )
        rows = work.rows[0, node.start : node.start if node.branches else node.stop]
        for i in range(len(rows)):
            scores[rows[i]] += value


@inner
def _post_next(work: Workspace, bins: Bins, params: Record, state: Record) -> bool:
    """Split waiting nodes until two children need a search. False if the tree is complete."""
    while state.waiting and state.nodes + 2 <= len(work.nodes):
        index, first = int64(work.heap[0].node), state.nodes
        pop(work.heap, state)
        _split_node(index, work, bins, state)
        second_smaller = work.totals[first + 1, COUNT] < work.totals[first, COUNT]
        smaller, larger = first + second_smaller, first + 1 - second_smaller
        if (
            work.nodes[first].depth >= params.max_depth
            or work.totals[larger, COUNT] < params.min_split
            or state.nodes + 2 > len(work.nodes)
        ):
            _release(work.histogram_of[index], work.free)
            continue
        # The larger child's histograms are its parent's less its sibling's.
        work.shared[SMALLER], work.shared[LARGER] = smaller, larger
        work.shared[SUBTRACT] = work.histogram_of[index] >= TEMPORARY
        work.histogram_of[smaller] = _take(int64(0), work.free)
        work.histogram_of[larger] = (
            work.histogram_of[index] if work.shared[SUBTRACT] else _take(int64(1), work.free)
        )
        return True
    return False


@kernel
def grow_boosted(
    work: Workspace,
    bins: Bins,
    predicted: np.ndarray,
    targets: np.ndarray,
    label: int,
    scores: np.ndarray,
    params: Record,
    settings: Record,
    state: Record,
    help_with: int,
) -> None:
    """Lead if `help_with` is UNSET. Otherwise take jobs until that many trees are grown."""
    work = _borrowed_workspace(work)
    bins = Bins(borrowed(bins.words), borrowed(bins.levels), borrowed(bins.categorical))
    shared, groups, leading = work.shared, len(bins.words), help_with == UNSET
    if leading:
        _start_tree(work, predicted, targets, label, state)
    while leading or atomic_read(shared.ctypes, TREES) < help_with:
        if leading:
            atomic_write(shared.ctypes, DONE, 0)
            atomic_write(shared.ctypes, OPEN, groups)
        while atomic_read(shared.ctypes, OPEN) > 0:
            ticket = atomic_add(shared.ctypes, OPEN, -1)
            if ticket > 0:
                _do_job(groups - ticket, work, bins, params, settings.l2, state.tolerance)
                atomic_add(shared.ctypes, DONE, 1)
        if not leading:
            yield_core()
            continue
        polls = 0
        while atomic_read(shared.ctypes, DONE) < groups:
            polls += 1
            if polls > POLLS_BEFORE_YIELD:
                yield_core()
        for side in range(1 + (shared[LARGER] != UNSET)):
            index = shared[SMALLER + side]
            if not _choose_split(index, side, work, bins, params, state):
                _release(work.histogram_of[index], work.free)
        if not _post_next(work, bins, params, state):
            _set_leaf_values(work, scores, settings, state)
            return
