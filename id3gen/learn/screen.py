"""Kernels that spare a large node most of its sorting, and still find the very best cut.

Readings are summed in coarse buckets, and the gain of any cut inside a bucket is bounded from
above. Only buckets whose bound reaches the best known gain are opened; the rest stay sums.
"""

import math

import numpy as np

from id3gen.learn.criteria import x_log_x
from id3gen.learn.jit import inner, int64
from id3gen.learn.records import (
    AGREEMENT,
    BEST_SIDE,
    BY_RATIO_ABOVE_AVERAGE,
    ENTROPY,
    LEFT,
    MISSING,
    RIGHT,
    SQUARES,
    TOTAL,
    UNSET,
    Record,
    Scratch,
)
from id3gen.learn.sweeps import C45_GREATEST_MIN_LEAF

FEWEST_ROWS = 4096
ROWS_PER_BUCKET = 24


@inner
def _bound_buckets(buckets: int, scratch: Scratch, rules: Record, state: Record) -> float:
    """Put each bucket's bound in its cell's value. Returns the bound that opens a bucket."""
    table, sums, entropies, width = scratch.table, scratch.sums, scratch.entropies, state.classes
    summed, learned, gaps = state.criterion == SQUARES, rules.missing == BEST_SIDE, 0.0
    plane, least = int64(summed), max(rules.min_leaf, rules.min_weight, C45_GREATEST_MIN_LEAF)
    for label in range(width):
        gaps += table[0, label]
    weight, best = state.weight if learned else state.weight - gaps, -np.inf
    cuts = 0
    for sweep in range(1 + (learned and gaps > 0)):
        left_weight, before = gaps * sweep, x_log_x(weight, entropies)
        for label in range(width):
            sums[LEFT, label] = table[plane, label] * sweep
            sums[RIGHT, label] = sums[TOTAL, label] - table[plane, label] * (not learned)
            before -= 0 if summed else x_log_x(sums[RIGHT, label], entropies)
        for bucket in range(1, buckets):
            inside, gain, bound, right_weight = 0.0, 0.0, 0.0, weight - left_weight
            for label in range(width):
                inside += table[0, bucket * width + label]
            for label in range(width):
                left, total = sums[LEFT, label], sums[RIGHT, label]
                moved = table[plane, bucket * width + label]
                sums[LEFT, label] = left + moved
                if state.criterion == ENTROPY:
                    # The gain is convex, so it rises by no more than its steepest slope allows.
                    gain += x_log_x(left, entropies) + x_log_x(total - left, entropies)
                    rest = max(total - left - moved, 0.0) * left_weight
                    slope = (left + moved) * right_weight / rest
                    bound += moved * math.log2(slope) if moved and slope > 1 else 0
                    continue
                # The gain is a sum of squared leads over the mean, each of which has its limits.
                mean = total / weight
                lead, rise, fall = (
                    left - mean * left_weight,
                    moved * (1 - mean),
                    mean * (inside - moved),
                )
                if summed:
                    spread = table[2, bucket] / 2 + abs(mean) * inside
                    rise, fall = spread + moved / 2, spread - moved / 2
                gain += lead * lead
                bound += max(lead + rise, fall - lead) ** 2
            if state.criterion == ENTROPY:
                gain += before - x_log_x(left_weight, entropies) - x_log_x(right_weight, entropies)
                bound += gain
            else:
                product = left_weight * right_weight
                gain *= weight / product
                bound *= weight / min(product, (left_weight + inside) * (right_weight - inside))
            if min(left_weight, right_weight) >= least:
                best, cuts = max(best, gain), cuts + (inside > 0)
            if min(left_weight, right_weight - inside) < least:
                bound = np.inf  # Only single rows can tell where a leaf's least size ends.
            cell = scratch.cells[bucket]
            cell.value = max(bound, cell.value) if sweep else bound
            left_weight += inside
    bar = max(best, state.bar) - 4 * state.tie
    # To C4.5 a cut is useless unless it gains more than it costs to name.
    return (
        max(bar, math.log2(max(cuts - 1, 1))) if rules.selection == BY_RATIO_ABOVE_AVERAGE else bar
    )


@inner
def screen(
    readings: np.ndarray,
    levels: int,
    items: np.ndarray,
    scratch: Scratch,
    rules: Record,
    state: Record,
) -> int:
    """Put open buckets' rows and closed buckets' sums in `cells`, and their codes in `readings`.

    Returns how many, or UNSET, with `readings` intact, if the rows are better sorted as they are.
    """
    table, cells, is_open, width = scratch.table, scratch.cells, scratch.counters, state.classes
    rows, summed, counting = (
        len(items),
        state.criterion == SQUARES,
        rules.selection == BY_RATIO_ABOVE_AVERAGE,
    )
    most = min(rows // (ROWS_PER_BUCKET + 2 * width), len(is_open), table.shape[1] // width) - 2
    unsuited = rules.sizes_matter or state.criterion == AGREEMENT or levels >> 6 >= rows
    if rows < FEWEST_ROWS or most < 64 or unsuited:
        return UNSET
    shift = 0
    while levels >> shift > most:
        shift += 1
    # Rounding up leaves missing readings alone in the first bucket.
    up, buckets = (1 << shift) - 1, (levels >> shift) + 2
    if summed:
        for i in range(rows):
            place, weight, value = (
                np.uint32((readings[i] + up) >> shift),
                items[i].weight,
                items[i].value,
            )
            table[0, place] += weight
            table[1, place] += value
            table[2, place] += abs(value)
    else:
        for i in range(rows):
            place = np.uint32(((readings[i] + up) >> shift) * width + int64(items[i].value))
            table[0, place] += items[i].weight
    bar = _bound_buckets(buckets, scratch, rules, state)
    for bucket in range(buckets):
        is_open[bucket] = bucket != MISSING and not cells[bucket].value < bar

    # C4.5 pays for every cut that it could have made, so the closed buckets' codes are counted.
    seen, count, room = scratch.keys, 0, len(cells) - buckets * width
    for word in range((levels >> 6) + 1 if counting else 0):
        seen[word] = 0
    for i in range(rows):
        code = readings[i]
        if is_open[np.uint32((code + up) >> shift)]:
            if count < room:
                cells[count] = items[i]
                cells[count].row = code
            count += 1
        elif counting:
            word = seen[code >> 6]
            seen[code >> 6] = word | 1 << (code & 63)
            state.hidden_cuts += ~word >> (code & 63) & 1
    fits = count <= room
    for bucket in range(buckets):
        first = count
        for place in range(bucket * width, (bucket + 1) * width):
            if fits and table[0, place] and not is_open[bucket]:
                cell = cells[count]
                cell.weight, cell.size, cell.row = (
                    table[0, place],
                    table[0, place],
                    min(bucket << shift, levels),
                )
                cell.value = table[1, place] if summed else place - bucket * width
                count += 1
            table[0, place] = table[1, place] = table[2, place] = 0
        state.hidden_cuts -= count > first
    if not fits:
        state.hidden_cuts = 0
        return UNSET
    for i in range(count):
        readings[i] = cells[i].row
    return count
