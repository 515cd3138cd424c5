"""Compressing a group's thresholds into a fixed number of bits, without loss.

The choices are frame-of-reference coding (a base and a shift, with an escape for outliers) and a
dictionary, the *pool*. The one with the fewest bytes of table and code wins.
"""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

# Approximate bytes of walker code that each way of decoding adds.
BASE_CODE, ESCAPE_CODE, TOP_ESCAPE_CODE, POOL_CODE = 6, 24, 16, 24


@dataclass(frozen=True)
class ThresholdCoding:
    """A threshold is `(stored << shift) + base`, or else entry `stored` of a pool."""

    bits: int
    overhead: int  # bytes of table and code beyond those bits
    shift: int = 0
    base: int = 0
    escape_bytes: int = 0  # If not 0, the highest stored value means that the threshold follows.
    # Or only its top byte does: the highest value is that of the bits above the whole bytes.
    escapes_top: bool = False
    pool: list[int] = field(default_factory=list)

    @property
    def escapes_whole(self) -> bool:
        return bool(self.escape_bytes) and not self.escapes_top

    @property
    def reads_whole(self) -> bool:
        """Whether the walker has code to read a threshold in full, besides the stored bits."""
        return self.escapes_whole or bool(self.pool)

    @property
    def steps(self) -> int:
        """The operations, of about two instructions each, that make a threshold of its bits."""
        scales = bool(self.shift or (self.base and not self.high_base))
        return scales + self.escapes_whole + 2 * bool(self.pool)

    @property
    def high_base(self) -> int:
        """The base as a byte to add to the bits above the whole bytes; 0 if it is not one."""
        top, rest = divmod(self.base, 1 << self.bits // 8 * 8 + self.shift)
        fits = 0 < top <= 256 - (1 << self.bits % 8)
        has_top = self.bits > 8 and self.bits % 8 and not self.escapes_whole
        return top if fits and has_top and not rest else 0

    def store(self, thresholds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """What is stored for each threshold, and whether it escapes."""
        if self.pool:
            return np.searchsorted(self.pool, thresholds), np.zeros(len(thresholds), bool)
        if not (self.shift or self.base or self.escape_bytes):
            return thresholds, np.zeros(len(thresholds), bool)
        kept = 1 << self.bits // 8 * 8 * self.escapes_top  # An escape keeps the bits below this.
        stored = (thresholds - self.base) >> self.shift
        codes = (1 << self.bits) - kept * bool(self.escape_bytes)
        fits = ((stored << self.shift) + self.base == thresholds) & (stored >= 0) & (stored < codes)
        return np.where(fits, stored, codes + thresholds % kept), ~fits


class ThresholdEncoder:
    """Chooses codings for thresholds that are `size` bytes wide."""

    def __init__(self, thresholds: np.ndarray, size: int) -> None:
        self._values, self._counts = np.unique(thresholds, return_counts=True)
        self._size = size
        self._codings: dict[int, ThresholdCoding] = {}

    def coding(self, bits: int) -> ThresholdCoding:
        """The cheapest coding in `bits` bits. An escape makes any number of bits enough."""
        if bits == 8 * self._size:
            return ThresholdCoding(bits, 0)
        if bits not in self._codings:
            found = [self._best_range(bits, *grid) for grid in self._grids]
            if 8 <= 8 * (self._size - 1) < bits and self._values[0] >= 0:
                found.append(self._best_top_bytes(bits))
            if len(self._values) <= 1 << bits:
                overhead = len(self._values) * self._size + POOL_CODE
                found.append(ThresholdCoding(bits, overhead, pool=self._values.tolist()))
            self._codings[bits] = min(found, key=lambda coding: coding.overhead)
        return self._codings[bits]

    @cached_property
    def _grids(self) -> list[tuple[int, int, np.ndarray, np.ndarray]]:
        """(shift, commonest low bits, the thresholds with them shifted, cumulative counts)."""
        grids = []
        for shift in range(0, 8 * min(self._size, 3), 8):
            low_bits = self._values & (1 << shift) - 1
            residue = int(np.bincount(low_bits, self._counts).argmax())
            on_grid = low_bits == residue
            cumulative = np.concatenate([[0], np.cumsum(self._counts[on_grid])])
            grids.append((shift, residue, self._values[on_grid] >> shift, cumulative))
        return grids

    def _best_range(
        self, bits: int, shift: int, residue: int, quotients: np.ndarray, cumulative: np.ndarray
    ) -> ThresholdCoding:
        """The base whose range of 2**bits values leaves the fewest thresholds to escape."""
        total = int(self._counts.sum())
        # A range from 0 may need no base. A base with zero low bits changes only the high byte.
        low_bits = bits // 8 * 8 if bits % 8 or bits == 24 else 0
        starts = np.concatenate([[0], quotients >> low_bits << low_bits])
        escape = bool(cumulative[-1] < total or quotients[-1] - starts[1] >= 1 << bits)
        ends = np.searchsorted(quotients, starts + (1 << bits) - escape)
        outside = total - (cumulative[ends] - cumulative[np.searchsorted(quotients, starts)])
        bases = (starts << shift) + residue
        overhead = outside * (self._size if escape else 2**20) + BASE_CODE * (bases != 0)
        best = overhead.argmin()
        least = int(overhead[best]) + ESCAPE_CODE * escape
        return ThresholdCoding(bits, least, shift, int(bases[best]), self._size * escape)

    def _best_top_bytes(self, bits: int) -> ThresholdCoding:
        """The range of top bytes that the fewest lie outside. For floats, one of magnitudes."""
        low_bits, tops = 8 * (self._size - 1), (1 << bits % 8) - 1
        counts = np.bincount(self._values >> low_bits, self._counts, 256).astype(int)
        inside = np.convolve(counts[:-1], np.ones(tops, int), "valid")
        first = int(inside.argmax())
        overhead = int(counts.sum() - inside[first]) + TOP_ESCAPE_CODE + BASE_CODE * bool(first)
        return ThresholdCoding(bits, overhead, 0, first << low_bits, 1, escapes_top=True)
