"""Upper bounds on every feature's gain at a large node, for a vector of features at a time.

The bounds come from a coarse histogram: [blocks, planes, buckets, WIDTH]. A plane sums one class's
weights or, for regression, one power of the targets. The larger child of a node gets its histogram
by taking its sibling's rows out of their parent's.
"""

import numpy as np

from id3gen.learn.kernels.jit import inner, int64
from id3gen.learn.kernels.records import IS_NUMERIC, OFFSET, SHIFT, Record, Screen
from id3gen.learn.kernels.vectors import (
    WIDTH,
    add_at,
    filled,
    greater,
    greatest,
    lesser,
    load,
    store,
    take,
    where,
)

# Missing values have a bucket to themselves. So has the least value: the zero of a sparse column.
SINGLE_CODES = 2
MOMENTS = 3
# Subtraction leaves rounding errors, so a histogram is built anew once so little of it is left.
LEAST_REMAINDER = 1e-4


@inner
def first_code(bucket: int, shift: int) -> int:
    return bucket if bucket < SINGLE_CODES else SINGLE_CODES + (bucket - SINGLE_CODES << shift)


@inner
def _find_histogram(node: Record, held: np.ndarray) -> tuple[int, bool]:
    """A slot for the node's histogram, and whether it holds that of an ancestor worth reducing."""
    free, rows = len(held) - 1, node.stop - node.start
    for slot in range(len(held) - 1, -1, -1):
        old = held[slot]
        if (
            (old.start <= node.start)
            & (node.stop <= old.stop)
            & (old.stop - old.start < 2 * rows)
            & (node.impurity > LEAST_REMAINDER * old.impurity)
            & (node.weight > LEAST_REMAINDER * old.weight)
        ):
            return slot, True
        # Growth moves from the last samples to the first, so this slot's node is likely done with.
        free = slot if (old.start > node.start) | (old.stop == 0) else free
    return free, False


@inner
def update_histogram(
    node: Record,
    samples: np.ndarray,
    targets: np.ndarray,
    codes: np.ndarray,
    screen: Screen,
    has_classes: bool,
) -> int:
    """Make one of `screen.histograms` the node's, and return which. `samples` are the tree's."""
    slot, is_inherited = _find_histogram(node, screen.held)
    held, histogram = screen.held[slot], screen.histograms[slot]
    blocks, planes, buckets, _ = histogram.shape
    # The samples to add, or the ancestor's on either side of the node's to take away.
    sign, start, gap, stop = -1.0, held.start, node.stop - node.start, held.stop
    if not is_inherited:
        sign, start, gap, stop = 1.0, node.start, 0, node.stop
        held.centre, held.impurity, held.weight = node.prediction, node.impurity, node.weight
    held.start, held.stop = node.start, node.stop
    centre, gap_start = held.centre, node.start
    for block in range(blocks):
        first = block * planes * buckets
        for place in range(0 if is_inherited else planes * buckets):
            store(histogram.ctypes, first + place, filled(0.0))
        offsets = load(screen.layout[OFFSET].ctypes, block)
        shifts = load(screen.layout[SHIFT].ctypes, block)
        first_row, lanes = block * WIDTH * codes.shape[1], len(codes) - block * WIDTH
        for i in range(start, stop - gap):
            sample = samples[np.uint64(i + gap * (i >= gap_start))]
            row_codes = take(codes.ctypes, first_row + int64(sample.row), offsets)
            coarse = (greater(row_codes, SINGLE_CODES) - SINGLE_CODES >> shifts) + SINGLE_CODES
            bucket, amount = lesser(row_codes, coarse), sign * sample.weight
            target = targets[sample.row]
            if has_classes:
                add_at(histogram.ctypes, first + int64(target) * buckets, bucket, amount, lanes)
                continue
            for power in range(MOMENTS):
                add_at(histogram.ctypes, first + power * buckets, bucket, amount, lanes)
                amount *= target - centre
    return slot


@inner
def bound_large_node(
    histogram: np.ndarray, screen: Screen, state: Record, has_classes: bool
) -> float:
    """Bound the gain of each feature in `screen.gains`, and of each of its buckets in `bounds`.

    Returns a gain that some split reaches. The bound of a category, or of a feature with missing
    values, is infinite.
    """
    blocks, planes, buckets, _ = histogram.shape
    cells, lefts, totals, starts = (
        histogram.ctypes,
        screen.class_sums.ctypes,
        screen.floats,
        screen.keys,
    )
    weight, least, empty = state.weight, state.least_weight, screen.empty_weight
    # The planes whose sums make up the gain: the classes that are present, or the targets.
    count, before = 0, 0.0
    for plane in range(0 if has_classes else 1, planes if has_classes else 2):
        total = 0.0
        for bucket in range(buckets):
            total += histogram[0, plane, bucket, 0]
        if total > empty or not has_classes:
            totals[count], totals[planes + count] = total, total / weight
            starts[count] = plane * buckets
            count, before = count + 1, before + total * total / weight

    reached = filled(-np.inf)
    for block in range(blocks):
        left_weight = left_score = filled(0.0)
        for k in range(count):
            store(lefts, k, left_weight)
        best_edge = best_bound = filled(-np.inf)
        is_coarse = load(screen.layout[SHIFT].ctypes, block) > 0
        any_coarse = greatest(where(is_coarse, filled(1.0), 0.0)) > 0
        is_plain = load(screen.layout[IS_NUMERIC].ctypes, block) > 0
        for bucket in range(buckets):
            place = block * planes * buckets + bucket
            inside = left_squares = right_squares = spread = filled(0.0)
            for k in range(count):
                moved = load(cells, place + int64(starts[k]))
                left = load(lefts, k) + moved
                store(lefts, k, left)
                right = totals[k] - left
                inside += moved
                left_squares += left * left
                right_squares += right * right
            inside = inside if has_classes else load(cells, place)
            weight_before, score_before = left_weight, left_score
            left_weight += inside
            right_weight = weight - left_weight
            left_score = left_squares / greater(left_weight, empty)
            right_score = right_squares / greater(right_weight, empty) - before
            is_allowed = lesser(left_weight, right_weight) >= least
            bound = edge = where(is_allowed, left_score + right_score, -np.inf)
            if any_coarse and bucket >= SINGLE_CODES:
                # No threshold in a bucket does better than a leaf for each of its samples.
                squares = inside if has_classes else load(cells, place + 2 * buckets)
                bound = score_before + right_score + squares
                if has_classes:
                    # Nor can a class's weight on the left be farther from its share than this.
                    for k in range(count):
                        moved, share = load(cells, place + int64(starts[k])), totals[planes + k]
                        deviation = load(lefts, k) - left_weight * share
                        farthest = greater(
                            deviation + (inside - moved) * share, moved * (1 - share) - deviation
                        )
                        spread += farthest * farthest
                    low, high = greater(weight_before, least), greater(right_weight, least)
                    product = lesser(low * (weight - low), high * (weight - high))
                    bound = lesser(spread * weight / product, bound)
                bound = where(is_coarse, bound, edge)
            bound = where(inside > empty, bound, -np.inf)
            store(screen.bounds.ctypes, block * buckets + bucket, bound)
            best_edge, best_bound = greater(edge, best_edge), greater(bound, best_bound)
            if not bucket:
                is_plain &= empty > inside
        store(screen.gains.ctypes, block, where(is_plain, best_bound, np.inf))
        reached = greater(where(is_plain, best_edge, -np.inf), reached)
    return greatest(reached)


@inner
def open_codes(screen: Screen, feature: int, gain: float) -> tuple[int, int]:
    """The first and last code among which a feature's best threshold is, if it reaches `gain`.

    The threshold may also be just before the first, or just after the last.
    """
    bounds, shift = screen.bounds[feature // WIDTH], int64(screen.layout[SHIFT, feature])
    first, last = len(bounds), 0
    for bucket in range(len(bounds)):
        if bounds[bucket, feature % WIDTH] >= gain:
            first, last = min(first, bucket), bucket
    holds_one_code = first < SINGLE_CODES or not shift
    return first_code(first + holds_one_code, shift), first_code(last + 1, shift) - 1
