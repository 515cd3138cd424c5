"""Rows of float32 sums, added a vector at a time.

Numba's own loop over so few numbers spends most of its time deciding whether to vectorise.
"""

import numpy as np

from id3gen.learn.kernels.jit import inner
from id3gen.learn.kernels.vectors import WIDTH, filled, load, store


def padded(width: int) -> int:
    """The length of a row that holds so many sums."""
    return -(-width // WIDTH) * WIDTH


@inner
def add_to(sums: np.ndarray, terms: np.ndarray) -> None:
    store(sums.ctypes, 0, load(sums.ctypes, 0) + load(terms.ctypes, 0))
    for i in range(1, len(sums) // WIDTH):
        store(sums.ctypes, i, load(sums.ctypes, i) + load(terms.ctypes, i))


@inner
def clear(sums: np.ndarray) -> None:
    zeros = filled(np.float32(0))
    store(sums.ctypes, 0, zeros)
    for i in range(1, len(sums) // WIDTH):
        store(sums.ctypes, i, zeros)
