"""Kernels that put a node's readings in order, by sorting them or by counting them."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from id3gen.learn.jit import inner, kernel
from id3gen.learn.records import MISSING, SQUARES, Record

LANES = 32
FEW_BITS = 7  # Up to 2**7 keys, comparing all pairs in vector registers beats a radix sort.
DIGIT_BITS = 11
COUNTERS = 1 << DIGIT_BITS
INFINITY_BITS = 0x7F800000
LEAST = -(2**31)


@kernel
def pack_floats(bits: np.ndarray, keys: np.ndarray) -> None:
    """Keys that sort as the float32 values with these bits do, NaN first."""
    for feature in range(len(bits)):
        for row in range(bits.shape[1]):
            size = np.int64(bits[feature, row] & 0x7FFFFFFF)
            order = -size if bits[feature, row] >> 31 else size
            keys[feature, row] = (LEAST if size > INFINITY_BITS else order) << 32 | row


@kernel
def number_keys(keys: np.ndarray, codes: np.ndarray, levels: np.ndarray) -> None:
    """Give each row the rank of its value among the distinct ones, from sorted keys."""
    for feature in range(len(keys)):
        code, previous = MISSING, LEAST
        for row in range(keys.shape[1]):
            key = keys[feature, row]
            code += key >> 32 != previous
            previous = key >> 32
            codes[feature, np.uint32(key)] = code
        levels[feature] = code


@intrinsic
def _count_below(context: Any, array: Any, start: Any, limit: Any) -> Any:
    """How many of the LANES int32 values from `start` on are below `limit`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = ir.VectorType(ir.IntType(32), LANES)
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), vector.as_pointer())
        first = builder.insert_element(vector(None), arguments[2], ir.IntType(32)(0))
        limits = builder.shuffle_vector(first, first, vector(None))
        below = builder.icmp_signed("<", builder.load(address, align=4, typ=vector), limits)
        return builder.ctpop(builder.bitcast(below, ir.IntType(LANES)))

    return types.uint32(array, types.int64, types.int32), emit


@inner
def _offset(key: int, base: int) -> int:
    """A key's code counted from `base`. A missing reading stays at 0."""
    offset = (key >> 32) - base
    return offset if offset > 0 else 0


@inner
def sort_keys(keys: np.ndarray, count: int, base: int, span: int, counters: np.ndarray) -> int:
    """Sort `count` keys whose offsets are at most `span`. Returns where they now start."""
    if count <= 1 << FEW_BITS and span < 1 << (30 - FEW_BITS):
        for i in range(count):
            counters[i] = _offset(keys[i], base) << FEW_BITS | i
        for i in range(LANES):
            counters[np.uint32(count + i)] = 1 << 30
        for i in range(count):
            place, start = count, 0
            while start < count:
                place += _count_below(counters, start, counters[i])
                start += LANES
            keys[np.uint32(place)] = keys[i]
        return count

    bits, widest = 1, 4
    while span >> bits:
        bits += 1
    while count >> widest and widest < DIGIT_BITS:
        widest += 1
    passes = (bits + widest - 1) // widest
    width = (bits + passes - 1) // passes
    mask, source = (1 << width) - 1, 0
    for step in range(passes):
        shift, place = step * width, count - source
        for digit in range(mask + 1):
            counters[digit] = 0
        for i in range(count):
            counters[np.uint32(_offset(keys[np.uint64(source + i)], base) >> shift & mask)] += 1
        for digit in range(mask + 1):
            counters[digit], place = place, place + counters[digit]
        for i in range(count):
            key = keys[np.uint64(source + i)]
            digit = _offset(key, base) >> shift & mask
            place = counters[np.uint32(digit)]
            counters[np.uint32(digit)] = place + 1
            keys[np.uint32(place)] = key
        source = count - source
    return source


@inner
def tabulate(
    keys: np.ndarray, items: np.ndarray, base: int, span: int, cells: np.ndarray, state: Record
) -> int:
    """Sum items into a cell per offset and class. The keys of the cells in use replace theirs."""
    width, summed = state.classes, state.criterion >= SQUARES
    for place in range((span + 1) * width):
        cells[place].weight = cells[place].value = cells[place].size = 0
    for i in range(len(items)):
        item, offset = items[i], _offset(keys[i], base)
        if summed:
            cell = cells[np.uint32(offset)]
            cell.value += item.value
        else:
            cell = cells[np.uint32(offset * width + np.int64(item.value))]
            cell.value = item.value
        cell.weight += item.weight
        cell.size += item.size
    count = 0
    for offset in range(span + 1):
        code = base + offset if offset else MISSING
        for label in range(width):
            place = offset * width + label
            keys[np.uint32(count)] = code << 32 | place
            count += cells[np.uint32(place)].size > 0
    return count
