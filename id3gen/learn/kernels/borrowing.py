"""Views of arrays that Numba does not reference-count.

Slicing an array or passing it on costs two atomic operations on its count, which slows tree growth
by half. A view from `carray` has no count. The kernel's caller keeps the memory alive.
"""

from typing import Any

import numpy as np
from numba import carray

from id3gen.learn.kernels.intrinsics import as_pointer
from id3gen.learn.kernels.jit import expanded, inner
from id3gen.learn.kernels.records import Columns, Scratch, Screen


@expanded
def borrowed(array: np.ndarray) -> Any:
    """`array` must be C-contiguous."""
    return carray(as_pointer(array.ctypes), array.shape)


@inner
def borrowed_columns(columns: Columns) -> Columns:
    return Columns(borrowed(columns.codes), borrowed(columns.levels), borrowed(columns.kinds))


@inner
def borrowed_scratch(scratch: Scratch) -> Scratch:
    return Scratch(
        borrowed(scratch.spare),
        borrowed(scratch.keys),
        borrowed(scratch.codes),
        borrowed(scratch.table),
        borrowed(scratch.cells),
        borrowed(scratch.counters),
        borrowed(scratch.sums),
        borrowed(scratch.splits),
        borrowed(scratch.order),
        borrowed(scratch.sides),
        borrowed(scratch.first_side),
        borrowed(scratch.entropies),
    )


@inner
def borrowed_screen(screen: Screen) -> Screen:
    return Screen(
        borrowed(screen.layout),
        borrowed(screen.gains),
        borrowed(screen.edges),
        borrowed(screen.bounds),
        borrowed(screen.histograms),
        borrowed(screen.held),
        borrowed(screen.keys),
        borrowed(screen.floats),
        borrowed(screen.class_sums),
        screen.empty_weight,
    )
