"""The best threshold of every feature at a small node, for a vector of features at a time.

A sorting network has no branches, so each lane of a vector can sort a feature of its own.
"""

import numpy as np

from id3gen.learn.kernels.jit import inner, int64
from id3gen.learn.kernels.records import (
    IS_NUMERIC,
    MISSING_CODE,
    OFFSET,
    TOTAL,
    Record,
    Screen,
)
from id3gen.learn.kernels.vectors import (
    WIDTH,
    filled,
    greater,
    greatest,
    lesser,
    load,
    store,
    take,
    where,
)

INDEX_BITS = 7  # A key is `code << INDEX_BITS | index of its sample`.
SMALL_NODE = 1 << INDEX_BITS


@inner
def _sort_lanes(keys: np.ndarray, count: int) -> None:
    """Batcher's merge exchange: Knuth, The Art of Computer Programming, algorithm 5.2.2M."""
    top = 1
    while 2 * top < count:
        top *= 2
    bit = top
    while bit:
        span, wanted, distance = top, 0, bit
        while distance:
            i = wanted
            while i + distance < count:  # each i for which i & bit == wanted
                first, second = load(keys.ctypes, i), load(keys.ctypes, i + distance)
                store(keys.ctypes, i, lesser(first, second))
                store(keys.ctypes, i + distance, greater(first, second))
                i = ((i | bit) + 1) & ~bit | wanted
            span, wanted, distance = span >> 1, bit, span - bit
        bit >>= 1


@inner
def search_small_node(
    samples: np.ndarray, codes: np.ndarray, sums: np.ndarray, screen: Screen, state: Record
) -> float:
    """Set each feature's exact gain in `screen.gains`, and its codes on either side in `edges`.

    Returns the best gain. That of a category, or of a feature with missing values, is infinite.
    """
    count, weight, keys, floats = len(samples), state.weight, screen.keys, screen.floats
    deviations, best_of_all = screen.class_sums.ctypes, filled(-np.inf)
    for i in range(count):
        floats[i], floats[SMALL_NODE + i] = samples[i].weight, samples[i].value
    classes, tolerance, least = state.classes, state.tolerance, state.least_weight
    for label in range(classes):
        floats[2 * SMALL_NODE + label] = sums[TOTAL, label] / weight
    for block in range(len(screen.gains) // WIDTH):
        first, offsets = block * WIDTH * codes.shape[1], load(screen.layout[OFFSET].ctypes, block)
        for i in range(count):
            row_codes = take(codes.ctypes, first + int64(samples[i].row), offsets)
            store(keys.ctypes, i, row_codes << INDEX_BITS | i)
        _sort_lanes(keys, count)

        left_weight = deviation = filled(0.0)
        for label in range(classes):
            store(deviations, label, deviation)
        best, key = filled(-np.inf), load(keys.ctypes, 0)
        low = high = key >> INDEX_BITS
        is_plain = (low > MISSING_CODE) & (load(screen.layout[IS_NUMERIC].ctypes, block) > 0)
        for i in range(1, count):
            moved = take(floats.ctypes, 0, key & SMALL_NODE - 1)
            value = take(floats.ctypes, SMALL_NODE, key & SMALL_NODE - 1)
            left_weight += moved
            # The gain is in the left side's deviations from what its weight would lead to expect.
            if classes == 1:
                deviation += value
                squares = deviation * deviation
            else:
                squares = filled(0.0)
                for label in range(classes):
                    deviation = load(deviations, label) + where(value == label, moved, 0.0)
                    deviation -= moved * floats[2 * SMALL_NODE + label]
                    store(deviations, label, deviation)
                    squares += deviation * deviation
            right_weight, code, key = weight - left_weight, key >> INDEX_BITS, load(keys.ctypes, i)
            gain, following = squares * weight / (left_weight * right_weight), key >> INDEX_BITS
            gain = where(lesser(left_weight, right_weight) >= least, gain, -np.inf)
            gain = where(following > code, gain, -np.inf)
            is_better = gain > best + tolerance
            best = where(is_better, gain, best)
            low, high = where(is_better, code, low), where(is_better, following, high)
        store(screen.gains.ctypes, block, where(is_plain, best, np.inf))
        store(screen.edges[0].ctypes, block, low)
        store(screen.edges[1].ctypes, block, high)
        best_of_all = greater(where(is_plain, best, -np.inf), best_of_all)
    return greatest(best_of_all)
