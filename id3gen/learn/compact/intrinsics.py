"""Steps of the kernels' innermost loops that Numba would compile slowly, in portable LLVM.

A row of float32 sums is added a vector at a time: Numba's own loop over so few numbers spends most
of its time deciding whether to vectorise. The bits are the same.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from id3gen.learn.kernels.intrinsics import intrinsic
from id3gen.learn.kernels.jit import inner

LANES = 8
_VECTOR = ir.VectorType(ir.FloatType(), LANES)


def padded(width: int) -> int:
    """The length of a row that holds so many sums."""
    return -(-width // LANES) * LANES


@inner
def add_to(sums: np.ndarray, terms: np.ndarray) -> None:
    _add_vector(sums.ctypes, terms.ctypes, 0)
    for start in range(LANES, len(sums), LANES):
        _add_vector(sums.ctypes, terms.ctypes, start)


@inner
def clear(sums: np.ndarray) -> None:
    _clear_vector(sums.ctypes, 0)
    for start in range(LANES, len(sums), LANES):
        _clear_vector(sums.ctypes, start)


def _vector_at(builder: Any, array: Any, start: Any) -> Any:
    return builder.bitcast(builder.gep(array, [start]), _VECTOR.as_pointer())


@intrinsic
def _add_vector(typing: Any, sums: Any, terms: Any, start: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        addresses = [_vector_at(builder, array, arguments[2]) for array in arguments[:2]]
        vectors = [builder.load(address, align=4, typ=_VECTOR) for address in addresses]
        builder.store(builder.fadd(*vectors), addresses[0], align=4)

    floats = types.CPointer(types.float32)
    return types.none(floats, floats, types.int64), emit


@intrinsic
def _clear_vector(typing: Any, sums: Any, start: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store(_VECTOR(None), _vector_at(builder, *arguments), align=4)

    return types.none(types.CPointer(types.float32), types.int64), emit


@intrinsic
def choose(typing: Any, condition: Any, if_true: Any, if_false: Any) -> Any:
    """A conditional value with no branch, for a condition that cannot be predicted."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        chosen = builder.select(*arguments)
        chosen.set_metadata("unpredictable", builder.module.add_metadata([]))
        return chosen

    return if_true(types.boolean, if_true, if_true), emit
