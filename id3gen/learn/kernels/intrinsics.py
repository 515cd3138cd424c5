"""What Numba does not offer, in portable LLVM: vector and atomic operations, and yielding.

An array is passed as `array.ctypes`, as to a C function, and its indexes are flat.
"""

import os
from typing import Any

from llvmlite import ir
from numba import extending, types

intrinsic: Any = extending.intrinsic  # Callers leave out the first parameter.
LANES = 32
PREFETCH_DISTANCE = 48  # in rows
INT32 = ir.IntType(32)


def _pointer(array: Any) -> Any:
    return types.CPointer(array.dtype)


def _load(builder: Any, address: Any, vector: Any) -> Any:
    return builder.load(builder.bitcast(address, vector.as_pointer()), align=4, typ=vector)


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    declared = builder.module.globals.get(name) or ir.Function(builder.module, signature, name)
    return builder.call(declared, arguments)


@intrinsic
def as_pointer(typing: Any, array: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return arguments[0]

    return _pointer(array)(_pointer(array)), emit


@intrinsic
def count_below(typing: Any, array: Any, start: Any, limit: Any) -> Any:
    """How many of the LANES int32 values from `start` on are below `limit`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array, start, limit = arguments
        vector = ir.VectorType(INT32, LANES)
        values = _load(builder, builder.gep(array, [start]), vector)
        first = builder.insert_element(vector(None), limit, INT32(0))
        below = builder.icmp_signed("<", values, builder.shuffle_vector(first, first, vector(None)))
        return builder.ctpop(builder.bitcast(below, ir.IntType(LANES)))

    return types.uint32(_pointer(array), types.int64, types.int32), emit


@intrinsic
def add_to_four_bins(typing: Any, histograms: Any, rows: Any, row: Any, word: Any) -> Any:
    """Add one row to four consecutive histograms, at the bins that the bytes of `word` name.

    A row is four float32: gradient, hessian, sample count and weight. A histogram is 256 bins of
    four float64, in which the first two are multiplied by the weight.
    """

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        histograms, rows, row, word = arguments
        vector, order = ir.VectorType(ir.DoubleType(), 4), ir.VectorType(INT32, 4)
        source = builder.gep(rows, [row])
        added = builder.fpext(_load(builder, source, ir.VectorType(ir.FloatType(), 4)), vector)
        added = builder.fmul(
            added, builder.shuffle_vector(added, vector([1] * 4), order([3, 3, 4, 4]))
        )
        for feature in range(4):
            byte = builder.and_(builder.lshr(word, INT32(8 * feature)), INT32(255))
            address = builder.gep(histograms, [builder.shl(byte, INT32(2))])
            address = builder.gep(address, [INT32(feature * 1024)])
            total = builder.fadd(_load(builder, address, vector), added)
            builder.store(total, builder.bitcast(address, vector.as_pointer()), align=8)

    return types.none(_pointer(histograms), _pointer(rows), types.int64, types.uint32), emit


@intrinsic
def choose(typing: Any, condition: Any, if_true: Any, if_false: Any) -> Any:
    """A conditional value with no branch, for a condition that cannot be predicted."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        chosen = builder.select(*arguments)
        chosen.set_metadata("unpredictable", builder.module.add_metadata([]))
        return chosen

    return if_true(types.boolean, if_true, if_true), emit


@intrinsic
def prefetch(typing: Any, array: Any, index: Any) -> Any:
    """Start to bring an element into the cache."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array, index = arguments
        address = builder.bitcast(builder.gep(array, [index]), ir.IntType(8).as_pointer())
        hints = INT32(0), INT32(3), INT32(1)  # for reading, into every level, as data
        _call(builder, "llvm.prefetch.p0", ir.VoidType(), address, *hints)

    return types.none(_pointer(array), types.int64), emit


@intrinsic
def atomic_read(typing: Any, array: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array, index = arguments
        return builder.load_atomic(builder.gep(array, [index]), "seq_cst", 8, typ=ir.IntType(64))

    return types.int64(_pointer(array), types.int64), emit


def _atomic(operation: str) -> Any:
    @intrinsic
    def update(typing: Any, array: Any, index: Any, value: Any) -> Any:
        """Returns the value before the update."""

        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            array, index, value = arguments
            return builder.atomic_rmw(operation, builder.gep(array, [index]), value, "seq_cst")

        return types.int64(_pointer(array), types.int64, types.int64), emit

    return update


atomic_add, atomic_write = _atomic("add"), _atomic("xchg")


@intrinsic
def yield_core(typing: Any) -> Any:
    """Let another thread run, if one is waiting."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _call(builder, "SwitchToThread" if os.name == "nt" else "sched_yield", INT32)

    return types.int32(), emit
