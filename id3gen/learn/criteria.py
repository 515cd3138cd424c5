"""Kernels that measure impurity: of a node, along sorted readings, and across categories."""

import math

import numpy as np

from id3gen.learn.jit import inner
from id3gen.learn.records import (
    AGREEMENT,
    BEST_SIDE,
    BY_GAIN,
    BY_RATIO_ABOVE_AVERAGE,
    ENTROPY,
    GINI,
    LEFT,
    MISSING,
    OWN_LEAF,
    RIGHT,
    SQUARES,
    TOTAL,
    UNSET,
    Record,
)

SLACK = 1e-4  # Sizes are float32 sums of fractions.
TIE = 1e-10  # Gains that differ by less than this share of the impurity are equal.
C45_GREATEST_MIN_LEAF = 25.0


@inner
def x_log_x(x: float, table: np.ndarray) -> float:
    whole = np.uint64(np.int64(x))
    if np.int64(x) == x and whole < np.uint64(len(table)):
        return table[whole]
    return x * math.log2(x) if x > 0 else 0.0


@inner
def tally_classes(
    node: Record,
    counts: np.ndarray,
    items: np.ndarray,
    targets: np.ndarray,
    sums: np.ndarray,
    entropies: np.ndarray,
    rules: Record,
    state: Record,
) -> None:
    """Describe a node, and number the classes that are present for its search."""
    for label in range(rules.classes):
        sums[LEFT, label] = 0
    size = 0.0
    for i in range(len(items)):
        item = items[i]
        item.value = targets[item.row]
        sums[LEFT, np.uint32(item.value)] += item.weight
        size += item.size
    present, weight, purity, most = 0, 0.0, 0.0, 0.0
    for label in range(rules.classes):
        share = counts[label] = sums[LEFT, label]
        if share > 0:
            sums[TOTAL, present], sums[RIGHT, label] = share, present
            present += 1
            weight += share
            purity += share * share if rules.criterion == GINI else x_log_x(share, entropies)
            if counts[label] > most:
                most, node.answer = counts[label], label
    impurity = weight - purity / weight
    if rules.criterion == ENTROPY:
        impurity = x_log_x(weight, entropies) - purity
    node.weight, node.impurity = weight, impurity if present > 1 else 0.0
    state.weight, state.size, state.tie = weight, size, TIE * impurity + rules.tolerance * weight
    state.criterion, state.classes = rules.criterion, present
    if present < 2:
        return
    summed, mean = present == 2 and rules.criterion == GINI, sums[TOTAL, 1] / weight
    for i in range(len(items)):
        item = items[i]
        place = sums[RIGHT, np.uint32(item.value)]
        item.value = math.sqrt(2.0) * item.weight * (place - mean) if summed else place
    if summed:
        state.criterion, state.classes, sums[TOTAL, 0] = SQUARES, 1, 0


@inner
def tally_values(
    node: Record, items: np.ndarray, targets: np.ndarray, sums: np.ndarray, state: Record
) -> None:
    """Describe a node, and centre its targets so that an offset costs no precision."""
    first, weight, size, total = targets[items[0].row], 0.0, 0.0, 0.0
    for i in range(len(items)):
        item = items[i]
        item.value = targets[item.row] - first
        weight += item.weight
        size += item.size
        total += item.weight * item.value
    mean, impurity = total / weight, 0.0
    for i in range(len(items)):
        item = items[i]
        deviation = item.value - mean
        item.value = item.weight * deviation
        impurity += item.value * deviation
    node.weight, node.answer, node.impurity = weight, first + mean, impurity
    state.weight, state.size, state.tie = weight, size, TIE * impurity
    state.criterion, state.classes, sums[TOTAL, 0] = SQUARES, 1, 0


@inner
def best_cut(
    keys: np.ndarray,
    items: np.ndarray,
    sums: np.ndarray,
    entropies: np.ndarray,
    rules: Record,
    state: Record,
    split: Record,
) -> bool:
    """Try a cut between each two codes of sorted keys. True if one improves on `split`."""
    criterion, weight, size = state.criterion, state.weight, state.size
    summed, learned = criterion >= SQUARES, rules.missing == BEST_SIDE
    known = 0
    while known < len(keys) and keys[known] >> 32 == MISSING:
        known += 1
    improved = False
    # Missing readings sort first. One sweep leaves them right, or out; another takes them left.
    for sweep in range(2 if known and learned else 1):
        for label in range(state.classes):
            sums[LEFT, label], sums[RIGHT, label] = 0, sums[TOTAL, label]
        for i in range(0 if learned else known):
            item = items[np.uint32(keys[i])]
            weight -= item.weight
            size -= item.size
            sums[RIGHT, 0 if summed else np.int64(item.value)] -= (
                item.value if summed else item.weight
            )
        # Each side has a running sum of values, of squared class weights, or of their entropies.
        left, right = 0.0, sums[RIGHT, 0] if summed else 0.0
        for label in range(0 if summed else state.classes):
            share = sums[RIGHT, label]
            right += share * share if criterion == GINI else x_log_x(share, entropies)
        before = right / weight
        if criterion == SQUARES:
            before *= right
        elif criterion == ENTROPY:
            before = right - x_log_x(weight, entropies)
        elif criterion == AGREEMENT:
            before = abs(right)

        least = rules.min_leaf
        if rules.selection == BY_RATIO_ABOVE_AVERAGE:
            tenth = 0.1 * size / rules.classes
            tenth = tenth if tenth < C45_GREATEST_MIN_LEAF else C45_GREATEST_MIN_LEAF
            least = tenth if tenth > least else least
        least, most = least - SLACK, size - least + SLACK
        tie, best, best_left, best_weight = state.tie, -1, 0.0, 0.0
        bar, total = before + split.gain + tie if split.gain >= 0 else -np.inf, right
        left_weight, left_size, cuts = 0.0, 0.0, 0
        first = 0 if sweep else known
        for step in range(len(keys) - 1 - first):
            i = np.uint32(first + step)
            item = items[np.uint32(keys[i])]
            moved = item.weight
            left_weight += moved
            left_size += item.size
            if summed:
                left += item.value
                right = total - left
            else:
                place = np.uint32(item.value)
                had = sums[LEFT, place]
                sums[LEFT, place] = had + moved
                rest = sums[RIGHT, place] - had
                if criterion == GINI:
                    left += moved * (2 * had + moved)
                    right -= moved * (2 * rest - moved)
                else:
                    left += x_log_x(had + moved, entropies) - x_log_x(had, entropies)
                    right += x_log_x(rest - moved, entropies) - x_log_x(rest, entropies)
            right_weight = weight - left_weight
            if criterion == ENTROPY:
                score = left + right
                score -= x_log_x(left_weight, entropies) + x_log_x(right_weight, entropies)
            elif criterion == AGREEMENT:
                score = abs(left) + abs(right)
            else:
                a, b = (left * left, right * right) if summed else (left, right)
                score = (a * right_weight + b * left_weight) / (left_weight * right_weight)
            is_cut = (keys[i] ^ keys[np.uint32(i + 1)]) >> 32 != 0
            is_cut &= (left_size >= least) & (left_size <= most) & (right_weight > TIE * weight)
            cuts += is_cut
            if is_cut & (score > bar):
                bar, best, best_left, best_weight = score + tie, first + step, left, left_weight
        if best < 0:
            continue
        improved = True
        gain = bar - tie - before
        split.gain, split.cut = gain if gain > 0 else 0.0, keys[best] >> 32
        split.margin = (keys[best + 1] >> 32) - split.cut
        split.missing = 1 - sweep if known and learned else UNSET
        split.flipped = criterion == AGREEMENT and 2 * best_left > total
        if rules.selection != BY_GAIN:
            # C4.5 release 8: a numeric test pays for naming its cut.
            split.gain = gain - math.log2(np.float64(cuts))
            split.information = x_log_x(state.weight, entropies) - x_log_x(best_weight, entropies)
            split.information -= x_log_x(weight - best_weight, entropies)
            split.information -= x_log_x(state.weight - weight, entropies)
    return improved


@inner
def score_branches(
    keys: np.ndarray,
    cells: np.ndarray,
    levels: int,
    sums: np.ndarray,
    entropies: np.ndarray,
    rules: Record,
    state: Record,
    split: Record,
) -> None:
    """The information gain of one branch per code, over the rows whose code is known."""
    for label in range(state.classes):
        sums[LEFT, label] = 0
    gain, information, known, weight, size = 0.0, 0.0, 0.0, 0.0, 0.0
    branches, large = 0, 0
    for i in range(len(keys)):
        cell, code = cells[np.uint32(keys[i])], keys[i] >> 32
        if code == MISSING:
            continue
        sums[LEFT, np.uint32(cell.value)] += cell.weight
        gain += x_log_x(cell.weight, entropies)
        weight += cell.weight
        size += cell.size
        if i + 1 == len(keys) or keys[i + 1] >> 32 != code:
            information -= x_log_x(weight, entropies)
            known += weight
            branches += 1
            large += size >= rules.min_leaf - SLACK
            weight, size = 0.0, 0.0
    gain += information + x_log_x(known, entropies)
    for label in range(state.classes):
        gain -= x_log_x(sums[LEFT, label], entropies)
    own_leaf = rules.missing == OWN_LEAF
    if large >= 2 and (large == branches or not own_leaf):
        information += x_log_x(state.weight, entropies) - x_log_x(state.weight - known, entropies)
        split.gain, split.information = gain if gain > 0 else 0.0, information
        split.leaves = branches + (own_leaf or branches < levels)
