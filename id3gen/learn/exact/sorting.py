"""Kernels that put a node's codes in order, by sorting them or by a histogram."""

import numpy as np

from id3gen.learn.kernels.intrinsics import LANES, PREFETCH_DISTANCE, count_below, prefetch
from id3gen.learn.kernels.jit import inner, int64, kernel, outlined
from id3gen.learn.kernels.records import MISSING_CODE, SQUARED_ERROR, Record

FEW_BITS = 7  # Up to 2**7 keys, comparing all pairs in vector registers beats a radix sort.
DIGIT_BITS = 11
COUNTERS = 1 << DIGIT_BITS
INFINITY_BITS = 0x7F800000
NAN_ORDER, UNUSED_ORDER = -(2**31), 2**31 - 1
RECENT_BITS = 12
RECENT_VALUES = 1 << RECENT_BITS


@kernel
def pack_floats(
    bits: np.ndarray, keys: np.ndarray, key_counts: np.ndarray, recent: np.ndarray
) -> None:
    """Make keys that sort as the float32 values with these bits do, NaN first.

    Each value is replaced by the index of its key. One that is in the hash table `recent` shares
    the key there, so a column of few values has few keys to sort.
    """
    for feature in range(len(bits)):
        for slot in range(len(recent)):
            recent[slot] = UNUSED_ORDER << 32
        count, rows = 0, bits.shape[1]
        for row in range(rows):
            magnitude = int64(bits[feature, row] & 0x7FFFFFFF)
            sign = -int64(bits[feature, row] >> 31)
            order = NAN_ORDER if magnitude > INFINITY_BITS else (magnitude ^ sign) - sign
            key = keys[feature, np.uint64(count)] = order << 32 | count
            if count < RECENT_VALUES // 4 or 8 * count < 7 * row:  # Else hardly any repeats.
                place = np.uint32(order * 0x9E3779B1) >> np.uint32(32 - RECENT_BITS)
                key = recent[place] = recent[place] if recent[place] >> 32 == order else key
            bits[feature, row] = np.uint32(key)
            count += np.uint32(key) == count
        key_counts[feature] = count


@kernel
def number_keys(keys: np.ndarray, codes: np.ndarray, levels: np.ndarray, ranks: np.ndarray) -> None:
    """Replace the index of a key in `codes` by the rank of its value among the distinct ones.

    `levels` goes in with the number of sorted keys, and comes out with the greatest rank.
    """
    for feature in range(len(keys)):
        code, previous = MISSING_CODE, NAN_ORDER
        for i in range(levels[feature]):
            key = keys[feature, i]
            code += key >> 32 != previous
            previous = key >> 32
            ranks[np.uint32(key)] = code
        levels[feature] = code
        for row in range(codes.shape[1]):
            codes[feature, row] = ranks[codes[feature, row]]


@inner
def gather(column: np.ndarray, samples: np.ndarray, codes: np.ndarray) -> bool:
    """Copy out the samples' codes. False if they are all the same."""
    first, differences = column[samples[0].row], np.uint32(0)
    for i in range(len(samples)):
        if i + PREFETCH_DISTANCE < len(samples):
            prefetch(column.ctypes, int64(samples[i + PREFETCH_DISTANCE].row))
        code = column[samples[i].row]
        codes[i] = code
        differences = np.uint32(differences | (code ^ first))
    return differences != 0


@outlined
def sort_codes(codes: np.ndarray, max_code: int, keys: np.ndarray, counters: np.ndarray) -> None:
    """Fill the start of `keys` with the sorted keys of `codes`: by rank counting, or LSD radix."""
    count = len(codes)
    if count <= 1 << FEW_BITS and max_code < 1 << (30 - FEW_BITS):
        for i in range(count):
            counters[i] = codes[i] << FEW_BITS | i
        for i in range(LANES):
            counters[np.uint32(count + i)] = 1 << 30
        for i in range(count):
            place, start = count_below(counters.ctypes, 0, counters[i]), LANES
            while start < count:
                place = np.uint32(place + count_below(counters.ctypes, start, counters[i]))
                start += LANES
            keys[place] = int64(codes[i]) << 32 | i
        return

    bits, widest = 1, 4
    while max_code >> bits:
        bits += 1
    while count >> widest and widest < DIGIT_BITS:
        widest += 1
    passes = (bits + widest - 1) // widest
    width = (bits + passes - 1) // passes
    source, sink, mask = keys[:count], keys[count : 2 * count], (1 << width) - 1
    if passes & 1:
        source, sink = sink, source
    for i in range(count):
        source[i] = int64(codes[i]) << 32 | i
    for step in range(passes):
        shift, place = 32 + step * width, 0
        for digit in range(mask + 1):
            counters[digit] = 0
        for i in range(count):
            counters[np.uint32(source[i] >> shift & mask)] += 1
        for digit in range(mask + 1):
            counters[digit], place = place, place + counters[digit]
        for i in range(count):
            key = source[i]
            position = counters[np.uint32(key >> shift & mask)]
            counters[np.uint32(key >> shift & mask)] = position + 1
            sink[np.uint32(position)] = key
        source, sink = sink, source


@inner
def build_histogram(
    codes: np.ndarray,
    max_code: int,
    samples: np.ndarray,
    table: np.ndarray,
    cells: np.ndarray,
    keys: np.ndarray,
    params: Record,
    state: Record,
) -> int:
    """Sum samples into a cell, with its key, for each code and class. Returns how many occur.

    `table` has rows for weights, values and sample counts, and is all zero between calls.
    """
    width, summed, counted = state.classes, state.criterion >= SQUARED_ERROR, params.counts_matter
    if summed:
        for i in range(len(codes)):
            code, weight, value = codes[i], samples[i].weight, samples[i].value
            table[0, code] += weight
            table[1, code] += value
    else:
        for i in range(len(codes)):
            table[0, np.uint32(codes[i] * width + int64(samples[i].value))] += samples[i].weight
    for i in range(len(codes) if counted else 0):
        label = 0 if summed else int64(samples[i].value)
        table[2, np.uint32(codes[i] * width + label)] += samples[i].sample_count
    count, code, label = np.uint32(0), 0, 0
    for place in range((max_code + 1) * width):
        cell, weight = cells[count], table[0, place]
        cell.weight, cell.row, keys[count] = weight, code, code << 32 | count
        cell.value = table[1, place] if summed else label
        cell.sample_count = table[2, place] if counted else weight
        table[0, place] = table[1, place] = table[2, place] = 0
        count = np.uint32(count + (weight > 0))
        code += label + 1 == width
        label = (label + 1) * (label + 1 != width)
    return int64(count)
