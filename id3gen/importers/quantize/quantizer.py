"""Post-training quantization of leaf values, with a bound on the error of any score.

Class probabilities become integer votes with the same total in each leaf. Additive scores become
fixed point with one power-of-two scale.
"""

from dataclasses import replace
from functools import cached_property

import numpy as np

from id3gen.importers.source import SourceModel, UnsupportedModel
from id3gen.model.links import EXPONENT_RANGES, MAX_SCORE, exponent_for
from id3gen.model.model import LEAF, Model

MAX_BITS = 30
# The votes in a leaf, by width. Each has many divisors, so that halves, thirds and so on are exact
# and a tie in the source stays a tie.
VOTES_PER_LEAF = {4: 12, 6: 60, 8: 180, 10: 840, 12: 2_520, 16: 55_440, 20: 720_720, 24: 14_414_400}


class LeafQuantizer:
    """Builds the Model at any bit width, from its trees and their float leaf values."""

    def __init__(self, trees: Model, values: np.ndarray, source: SourceModel) -> None:
        self._trees, self._values, self._source = trees, values, source
        self._bias = np.asarray(source.bias)
        self._first_leaf = np.append(0, np.cumsum(trees.feature == LEAF))[trees.roots]
        self._leaf_counts = np.diff(self._first_leaf, append=len(values))
        largest = np.maximum.reduceat(np.abs(values).max(axis=1), self._first_leaf)
        self._score_bound = largest.sum() + np.abs(self._bias).max()  # of any partial sum
        weights = np.array(source.vote_weights or np.ones(len(trees.roots)))
        self._vote_weights = np.repeat(weights / weights.max(), self._leaf_counts)  # [leaves]

    def quantize(self, bits: int) -> Model:
        if self._trees.link == "share":
            return replace(self._trees, values=self._votes(bits))
        return self._fixed_point(bits)

    def from_counts(self) -> Model | None:
        """A forest whose votes are proportional to the class counts in each leaf, if one fits.

        Small counts can pack better than rounded probabilities, and are more exact. A leaf keeps
        its 16-bit votes where counts would be less exact.
        """
        multiplier = (
            min(MAX_SCORE // len(self._first_leaf), VOTES_PER_LEAF[24]) // VOTES_PER_LEAF[16]
        )
        if self._trees.link != "share" or len(self._first_leaf) == 1 or multiplier < 2:
            return None
        if self._source.vote_weights:
            return None
        total, shares = multiplier * VOTES_PER_LEAF[16], self._shares
        rows = self._trees.rows[self._trees.feature == LEAF, None].clip(1, total)
        counts = np.rint(shares * rows).astype(np.int64)
        exact = total / counts.sum(axis=1, keepdims=True).clip(1)
        # The majority class takes the remainder, which must not make it lose a tie.
        is_tied = np.sum(counts == counts.max(axis=1, keepdims=True), axis=1, keepdims=True) > 1
        votes = counts * np.where(is_tied, np.floor(exact), np.rint(exact)).astype(np.int64)
        votes[np.arange(len(votes)), shares.argmax(axis=1)] += total - votes.sum(axis=1)
        is_close = np.abs(votes - shares * total).max(axis=1, keepdims=True) <= multiplier / 2
        votes = np.where(is_close, votes, multiplier * _round_to_total(shares, VOTES_PER_LEAF[16]))
        return replace(self._trees, values=votes // np.gcd.reduce(votes[votes > 0]))

    def scale(self, model: Model) -> float:
        """The factor from the model's integer scores to the source's scores."""
        if model.link == "share":
            return 1 / int(model.values[self._vote_weights.argmax()].sum())
        return 2.0**model.exponent

    def rounding_error(self, model: Model) -> float:
        """A bound on how far any score of any input is from the exact sum of the source's."""
        scale = self.scale(model)
        errors = model.values * scale - self._values
        low = np.minimum.reduceat(errors, self._first_leaf).sum(axis=0)
        high = np.maximum.reduceat(errors, self._first_leaf).sum(axis=0)
        return float(np.abs(np.array([low, high]) + model.bias * scale - self._bias).max())

    @property
    def summation_error(self) -> float:
        """A bound on the floating-point error of the source's own sums."""
        return float(self._score_bound * self._source.summation_error * (len(self._first_leaf) + 3))

    @cached_property
    def _shares(self) -> np.ndarray:
        shares = self._values.clip(0)
        shares[~shares.any(axis=1)] = 1  # A leaf that only zero-weight rows reached.
        return shares / shares.sum(axis=1, keepdims=True)

    def _votes(self, bits: int) -> np.ndarray:
        """Integer votes with the same total in every leaf of equal weight, which packs smaller."""
        max_total = MAX_SCORE // len(self._first_leaf)
        total = max(
            v for width, v in [(0, 1), *VOTES_PER_LEAF.items()] if width <= bits and v <= max_total
        )
        total *= max_total // total if bits == MAX_BITS else 1
        shares = self._shares
        votes = _round_to_total(shares, np.rint(total * self._vote_weights))
        if len(self._first_leaf) == 1:  # A single tree must keep the argmax of every leaf.
            while len(flipped := np.flatnonzero(votes.argmax(axis=1) != shares.argmax(axis=1))):
                votes[flipped, votes[flipped].argmax(axis=1)] -= 1
                votes[flipped, shares[flipped].argmax(axis=1)] += 1
        return votes // np.gcd.reduce(votes[votes > 0])

    def _fixed_point(self, bits: int) -> Model:
        """Each tree's minimum moves into the bias, so that leaf values need no sign or offset."""
        minima = np.repeat(
            np.minimum.reduceat(self._values, self._first_leaf), self._leaf_counts, axis=0
        )
        min_exponent, max_exponent = EXPONENT_RANGES[self._trees.link]
        # Moving the minima can triple the sum of magnitudes, which must fit 30 bits.
        sizes = (((self._values - minima).max(), bits + 1), (self._score_bound, 29))
        exponents = [exponent_for(max(size, 2.0**min_exponent), width) for size, width in sizes]
        if exponents[1] > max_exponent:
            raise UnsupportedModel(
                f"scores of up to {self._score_bound:.3g} are too large. Fit it again."
            )
        exponent = int(np.clip(max(exponents), min_exponent, max_exponent))

        def rounded(values: np.ndarray) -> np.ndarray:
            return np.rint(np.ldexp(values, -exponent)).astype(np.int64)

        values = rounded(self._values) - rounded(minima)
        bias = rounded(self._bias) + rounded(minima[self._first_leaf]).sum(axis=0)
        bias[-1] += self._source.last_wins_tie
        used_bits = int(np.bitwise_or.reduce(values, None) | np.bitwise_or.reduce(bias)) or 1
        trailing_zeros = min((used_bits & -used_bits).bit_length() - 1, max_exponent - exponent)
        return replace(
            self._trees,
            values=values >> trailing_zeros,
            bias=bias >> trailing_zeros,
            exponent=exponent + trailing_zeros,
        )


def _round_to_total(shares: np.ndarray, total: np.ndarray | int) -> np.ndarray:
    """Largest remainder rounding: the nearest integers that sum to `total` in each row."""
    totals = np.broadcast_to(total, len(shares)).astype(np.int64)
    exact = shares * totals[:, None]
    votes = np.rint(exact).astype(np.int64)
    while len(uneven := np.flatnonzero(votes.sum(axis=1) != totals)):
        step = np.sign(totals[uneven] - votes[uneven].sum(axis=1))
        votes[uneven, ((exact[uneven] - votes[uneven]) * step[:, None]).argmax(axis=1)] += step
    return votes
