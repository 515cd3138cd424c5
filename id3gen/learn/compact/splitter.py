"""Split finding against a penalty on bytes.

`split_leaf` is the histogram search of gradient boosting. `optimize_split` is the node step of tree
alternating optimisation (TAO): with both subtrees fixed, send each row to the one that suits it.
"""

import math

import numpy as np

from id3gen.learn.compact.constants import (
    HISTOGRAM_SUMS_PER_WORK,
    HISTOGRAM_WORK_PER_ROW,
    MIN_IMPROVEMENT,
    NEW_SPLIT_DISCOUNT,
    SCAN_WORK_PER_BIN,
    SCAN_WORK_PER_SUM,
    TAO_WORK_PER_BIN,
    TAO_WORK_PER_ROW,
)
from id3gen.learn.compact.loss import bernoulli, row_loss, rows_of
from id3gen.learn.compact.records import Batch, BinnedFeatures, TaoWorkspace
from id3gen.learn.compact.row_sums import add_to, clear
from id3gen.learn.exact.splitter import draw
from id3gen.learn.kernels.jit import inner, int64
from id3gen.learn.kernels.records import Record

ZERO = np.float32(0)


@inner
def goes_left(node: Record, bin_: int) -> int:
    return int64(node.left_bins[bin_ >> 6] >> np.uint64(bin_ & 63)) & 1


@inner
def set_side(node: Record, bin_: int, left: bool) -> None:
    word, bit = bin_ >> 6, np.uint64(1) << np.uint64(bin_ & 63)
    node.left_bins[word] = node.left_bins[word] | bit if left else node.left_bins[word] & ~bit


@inner
def leaf_of(nodes: np.ndarray, at: int, bins: np.ndarray, row: int) -> Record:
    """The leaf that a row reaches from node `at`."""
    node = nodes[np.uint64(at)]
    while node.left_offset:
        at += node.left_offset + 1 - goes_left(node, bins[np.uint32(node.feature), row])
        node = nodes[np.uint64(at)]
    return node


@inner
def _first_use_bytes(space: TaoWorkspace, features: BinnedFeatures, feature: int) -> float:
    """0 once another tree uses the feature."""
    return 0.0 if space.feature_uses[feature] else features.first_use_bytes[feature]


@inner
def _reset_split(node: Record, feature: int, size: float) -> None:
    """Start a split on `feature` that sends every bin right."""
    node.feature, node.split_bytes = feature, size
    for word in range(len(node.left_bins)):
        node.left_bins[word] = 0


@inner
def _cheapest_threshold(sizes: np.ndarray, low: int, high: int) -> int:
    """Of the thresholds between two bins, the cheapest, and of those the nearest to the middle."""
    best, middle = low, (low + high - 1) / 2
    for threshold in range(low + 1, high):
        is_nearer = abs(threshold - middle) < abs(best - middle)
        if sizes[threshold] < sizes[best] or (sizes[threshold] == sizes[best] and is_nearer):
            best = threshold
    return best


@inner
def split_leaf(space: TaoWorkspace, batch: Batch, features: BinnedFeatures, node: Record) -> bool:
    """Give a leaf the split of greatest gain net of its penalty. Returns whether any is positive.

    `fit_leaf` must have just run on the node.
    """
    state, best = space.state[0], 0.0
    unsplit = _gain(space, space.histogram[-1])
    for feature in range(len(features.n_bins)):
        if not bernoulli(state, state.max_features):
            continue
        count = _build_histogram(space, batch.bins[feature], features.n_bins[feature], node)
        if features.is_categorical[feature]:
            _sort_categories(space, count)
        best = _scan_histogram(space, features, feature, node, 0, count, unsplit, best)
        if count > 2 and space.bin_order[0] == 0 and features.learns_missing_side[feature]:
            space.bin_order[count] = 0  # Scan again with missing values on the right.
            best = _scan_histogram(space, features, feature, node, 1, count + 1, unsplit, best)
        for at in range(count):
            clear(space.histogram[space.bin_order[at]])
        width = 2 * space.scores.shape[1]
        row_work = HISTOGRAM_WORK_PER_ROW + width / HISTOGRAM_SUMS_PER_WORK
        bin_work = SCAN_WORK_PER_BIN + width * SCAN_WORK_PER_SUM
        state.work += (node.stop - node.start) * row_work + count * bin_work
    return best > 0


@inner
def _build_histogram(space: TaoWorkspace, column: np.ndarray, n_bins: int, node: Record) -> int:
    """Sum the gradients by bin, and list the occupied bins in `bin_order`. Returns how many."""
    for at in rows_of(node):
        row = space.sample[at]
        bin_ = column[row]
        space.bin_seen[bin_] = True
        add_to(space.histogram[bin_], space.gradients[row])
    count = 0
    for bin_ in range(n_bins):
        space.bin_order[count] = bin_
        count += space.bin_seen[bin_]
        space.bin_seen[bin_] = False
    return count


@inner
def _sort_categories(space: TaoWorkspace, count: int) -> None:
    """Sort `bin_order` by gradient / hessian, for the output on which categories differ most."""
    sums, order, keys, l2 = space.histogram, space.bin_order, space.bin_values, space.state[0].l2
    outputs, best_gain, chosen = space.scores.shape[1], -math.inf, 0
    for output in range(outputs):
        gain = -(sums[-1, output] ** 2) / (sums[-1, outputs + output] + l2)
        for at in range(count):
            gain += sums[order[at], output] ** 2 / (sums[order[at], outputs + output] + l2)
        if gain > best_gain:
            best_gain, chosen = gain, output
    for at in range(count):  # insertion sort
        bin_ = order[at]
        keys[bin_] = sums[bin_, chosen] / (sums[bin_, outputs + chosen] + l2)
        while at and keys[order[at - 1]] > keys[bin_]:
            order[at] = order[at - 1]
            at -= 1
        order[at] = bin_


@inner
def _scan_histogram(
    space: TaoWorkspace,
    features: BinnedFeatures,
    feature: int,
    node: Record,
    first: int,
    stop: int,
    unsplit_gain: float,
    best: float,
) -> float:
    """Try each prefix of `bin_order[first:stop]` as the left side.

    The node takes the best one if its net gain beats `best`. Returns the best net gain so far.
    """
    state, order, left = space.state[0], space.bin_order, space.histogram[-2]
    is_categorical, sizes = features.is_categorical[feature], features.split_bytes[feature]
    penalty = state.penalty * NEW_SPLIT_DISCOUNT
    first_use = _first_use_bytes(space, features, feature)
    is_random = state.random_thresholds and not is_categorical
    last = first + draw(state, max(stop - first - 1, 1)) if is_random else stop
    clear(left)
    best_at, best_threshold = -1, 0
    for at in range(first, min(last + 1, stop - 1)):
        add_to(left, space.histogram[order[at]])
        if is_random and at < last:
            continue
        gain = _gain(space, left) - unsplit_gain - penalty * first_use
        if gain - penalty * features.min_split_bytes[feature] > best:
            next_bin = order[at + 1] or features.n_bins[feature]
            threshold = 0 if is_categorical else _cheapest_threshold(sizes, order[at], next_bin)
            if gain - penalty * sizes[threshold] > best:
                best, best_at, best_threshold = gain - penalty * sizes[threshold], at, threshold
    if best_at >= 0:
        _reset_split(node, feature, sizes[best_threshold])
        for at in range(first, (best_at if is_categorical else best_threshold) + 1):
            set_side(node, order[at] if is_categorical else at, True)
    return best


@inner
def _gain(space: TaoWorkspace, left: np.ndarray) -> float:
    """The second-order gain, G^2 / (H + l2) / 2, of two leaves.

    A leaf raises only one output, but later splits can raise others. So this is the mean of the
    gain from each side's best output and that from all of them.
    """
    total, outputs = space.histogram[-1], space.scores.shape[1]
    ridge = np.float32(space.state[0].l2)
    all_outputs = best_left = best_right = ZERO
    for output in range(outputs):
        left_gain, right_gain = max(left[output], ZERO), max(total[output] - left[output], ZERO)
        left_gain *= left_gain / (left[outputs + output] + ridge)
        right_gain *= right_gain / (abs(total[outputs + output] - left[outputs + output]) + ridge)
        all_outputs += left_gain + right_gain
        best_left, best_right = max(best_left, left_gain), max(best_right, right_gain)
    return float(all_outputs + best_left + best_right) / 4


@inner
def optimize_split(space: TaoWorkspace, batch: Batch, features: BinnedFeatures, at: int) -> bool:
    """Give node `at` the split of least cost, with its subtrees fixed.

    A cost is loss + penalty * bytes, relative to sending every row right. If one subtree alone
    costs less than any split, it replaces the node, and the result is true.
    """
    state, tree = space.state[0], space.tree
    node, left = tree[at], at + tree[at].left_offset
    count, total, current = _find_loss_deltas(space, batch, node, left)
    size = node.split_bytes + _first_use_bytes(space, features, node.feature)
    best = current + state.penalty * size - MIN_IMPROVEMENT
    current_feature, swap_children = node.feature, False
    for feature in range(len(features.n_bins)):
        if feature != current_feature and not bernoulli(state, state.max_features):
            continue
        deltas, column = space.bin_values[: features.n_bins[feature]], batch.bins[feature]
        for bin_ in range(len(deltas)):
            deltas[bin_] = 0
        for index in range(count):
            deltas[column[space.scratch_rows[index]]] += space.loss_deltas[index]
        if features.is_categorical[feature]:
            cost, swaps = _best_subset(space, features, feature, node, deltas, best), False
        else:
            cost, swaps = _best_threshold(space, features, feature, node, deltas, total, best)
        if cost < best:
            best, swap_children = cost, swaps
        state.work += count + len(deltas) * TAO_WORK_PER_BIN
    only_left = total - state.penalty * tree[left + 1].subtree_bytes
    only_right = -state.penalty * tree[left].subtree_bytes
    if min(only_left, only_right) < best:
        _move_node(tree, left + (only_right <= only_left), at)
        return True
    if swap_children:  # The last slot is kept free for this.
        _move_node(tree, left, len(tree) - 1)
        _move_node(tree, left + 1, left)
        _move_node(tree, len(tree) - 1, left + 1)
    return False


@inner
def _move_node(tree: np.ndarray, source: int, target: int) -> None:
    tree[target] = tree[source]
    if tree[target].left_offset:
        tree[target].left_offset += source - target


@inner
def _find_loss_deltas(
    space: TaoWorkspace, batch: Batch, node: Record, left: int
) -> tuple[int, float, float]:
    """List TAO's care set: the rows whose loss differs between the subtrees, and by how much.

    Returns their number, the sum of their deltas, and that sum over those that now go left.
    """
    count, total, current = 0, 0.0, 0.0
    for at in rows_of(node):
        row = space.sample[at]
        delta = row_loss(space, batch, row, leaf_of(space.tree, left, batch.bins, row))
        delta -= row_loss(space, batch, row, leaf_of(space.tree, left + 1, batch.bins, row))
        space.loss_deltas[count], space.scratch_rows[count] = delta, row
        count += delta != 0
        total += delta
        current += delta * goes_left(node, batch.bins[node.feature, row])
    space.state[0].work += (node.stop - node.start) * TAO_WORK_PER_ROW
    return count, total, current


@inner
def _best_subset(
    space: TaoWorkspace,
    features: BinnedFeatures,
    feature: int,
    node: Record,
    deltas: np.ndarray,
    best: float,
) -> float:
    """The cost of sending each category to its better side. The node takes it if under `best`."""
    size = features.min_split_bytes[feature]
    cost = space.state[0].penalty * (size + _first_use_bytes(space, features, feature))
    for delta in deltas:
        cost += min(delta, 0)
    if cost < best:
        _reset_split(node, feature, size)
        for bin_ in range(len(deltas)):
            set_side(node, bin_, deltas[bin_] < 0)
    return cost


@inner
def _best_threshold(
    space: TaoWorkspace,
    features: BinnedFeatures,
    feature: int,
    node: Record,
    deltas: np.ndarray,
    total: float,
    best: float,
) -> tuple[float, bool]:
    """The node takes the feature's best threshold if it costs less than `best`.

    Returns the least cost so far, and whether that threshold needs the subtrees swapped.
    """
    penalty, sizes = space.state[0].penalty, features.split_bytes[feature]
    first_use = _first_use_bytes(space, features, feature)
    chosen, chosen_first, swaps = -1, 0, False
    for first in range(1 + features.learns_missing_side[feature]):  # missing left, then right
        below = 0.0
        for threshold in range(first, len(deltas) - 1):
            below += deltas[threshold]
            cost = min(below, total - below) + penalty * (sizes[threshold] + first_use)
            if cost < best:
                best, chosen, chosen_first, swaps = cost, threshold, first, total - below < below
    if chosen >= 0:
        next_bin = chosen + 1
        while next_bin < len(deltas) - 1 and deltas[next_bin] == 0:
            next_bin += 1
        chosen = _cheapest_threshold(sizes, chosen, next_bin)
        _reset_split(node, feature, sizes[chosen])
        for bin_ in range(chosen_first, chosen + 1):
            set_side(node, bin_, True)
    return best, swaps
