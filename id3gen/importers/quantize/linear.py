"""Quantizing a linear model into a Model's linear term, with a bound on the error of any score.

Levels and weights have 8 bits, and levels saturate. So the bound holds within each line's range.
"""

from dataclasses import replace

import numpy as np

from id3gen.importers.inputs.linear_folding import Line, Term
from id3gen.importers.source import SourceModel, UnsupportedModel
from id3gen.model.assemble import Tree, assemble, binary_tree
from id3gen.model.levels import MAX_ZERO, exponent_range
from id3gen.model.linear import MAX_LEVEL, Linear, weighted_outputs
from id3gen.model.links import EXPONENT_RANGES, exponent_for
from id3gen.model.model import LEAF, Model
from id3gen.model.schema import Feature, Schema
from id3gen.model.validate import validate

LINEAR_BITS = 8
COARSER_STEPS = 8  # A small slope can gain more from a larger weight than it loses in levels.


class LinearQuantizer:
    """The Model of a linear source. It offers what `compare` asks of a LeafQuantizer."""

    def __init__(self, source: SourceModel, schema: Schema, terms: list[Term]) -> None:
        self._schema = schema
        self.lines = {term.feature: term.line for term in terms if term.line}
        self.importance = np.zeros(len(schema.features))
        for term in terms:
            rise = term.line.slopes * (term.line.high - term.line.low) if term.line else 0
            self.importance[term.feature] = (np.ptp(term.values, axis=0) + np.abs(rise)).max()
        size = np.abs(source.bias).max() + self.importance.sum()
        size += sum(np.abs(term.values).max() for term in terms)
        self.summation_error = float(
            size * source.summation_error * (source.columns + 3)
            + sum(line.float_error for line in self.lines.values())
        )
        self._exponent = self._score_exponent(source, size)
        self._bias = np.ldexp(source.bias, -self._exponent)
        self._errors = np.zeros((2, schema.outputs))  # the least and the greatest, in scores
        self._entries: list[tuple[int, int, int, np.ndarray]] = []  # of the linear term
        trees = [tree for term in terms if (tree := self._add(term))] or [_leaf(schema)]
        bias = np.rint(self._bias - self._errors.mean(axis=0))  # This centres the errors on 0.
        self._errors += bias - self._bias
        model = assemble(schema, trees, source.link, exponent=self._exponent, bias=bias)
        linear = Linear(*map(np.array, zip(*self._entries, strict=True))) if self._entries else None
        self._model = validate(replace(model, linear=linear))

    def quantize(self, bits: int) -> Model:
        """The model, which has only one width."""
        return self._model

    def scale(self, model: Model) -> float:
        return 2.0**self._exponent

    def rounding_error(self, model: Model) -> float:
        return float(np.abs(self._errors).max()) * self.scale(model)

    def _finest(self, index: int) -> int:
        """The greatest exponent at which the levels cover a line's range."""
        line, feature = self.lines[index], self._schema.features[index]
        step = max((line.high - line.low) / (2 * MAX_LEVEL - 2), abs(line.centre) / (MAX_ZERO - 1))
        least, greatest = exponent_range(feature)
        exponent = int(np.floor(-np.log2(step or 1)))
        if exponent < least:
            raise UnsupportedModel(f"readings of {feature.name!r} are too large. Scale them down.")
        return min(exponent, greatest)

    def _score_exponent(self, source: SourceModel, size: float) -> int:
        """The finest at which the weights fit, and sums stay far from overflow."""
        steepest = max(
            (np.abs(line.slopes).max() / 2.0 ** self._finest(i) for i, line in self.lines.items()),
            default=0,
        )
        least, greatest = EXPONENT_RANGES[source.link]
        sizes = ((steepest, LINEAR_BITS), (size, 24))
        exponent = max(exponent_for(max(value, 2.0**least), bits) for value, bits in sizes)
        if exponent > greatest:
            raise UnsupportedModel(f"scores of up to {size:.3g} are too large. Fit it again.")
        return max(exponent, least)

    def _add(self, term: Term) -> Tree | None:
        """Add a term's line to the linear term, and return the tree for its steps, if any."""
        feature, outputs = self._schema.features[term.feature], self._schema.outputs
        exact, errors = np.ldexp(term.values, -self._exponent), np.zeros((2, outputs))
        if term.line:
            exponent, zero, weights, errors = self._rounded_line(term.feature, term.line)
            entry = term.feature, exponent, zero, weights[-weighted_outputs(outputs) :]
            if weights.any():
                self._entries.append(entry)
            alone = Linear(*(np.array([part]) for part in entry))
            rows = np.broadcast_to(term.readings[:, None], (len(exact), term.feature + 1))
            added = alone.scores(self._schema, rows)
            exact -= np.where(term.is_whole[:, None], added, errors.mean(axis=0))
            errors -= errors.mean(axis=0)
        # The first ordinary slot's value goes into the bias, so that a plain line needs no tree.
        usual = exact[term.is_whole.argmin()].copy()
        if term.line and np.array_equal(term.values[-1], term.values[term.is_whole.argmin()]):
            errors = np.abs(np.vstack([errors, exact[-1] - usual])).max(axis=0) * [[-1], [1]]
            exact[-1] = usual  # The source adds nothing for a missing reading either.
        values = np.rint(exact - usual)
        rounding = values - (exact - usual)
        self._bias = self._bias + usual
        self._errors += errors + np.array([rounding.min(axis=0), rounding.max(axis=0)])
        return _split(term, feature, values) if values.any() else None

    def _rounded_line(self, index: int, line: Line) -> tuple[int, int, np.ndarray, np.ndarray]:
        """The best exponent, its zero and weights, and the least and greatest error in a score."""
        feature, finest, choices = self._schema.features[index], self._finest(index), []
        slopes = np.ldexp(line.slopes, -self._exponent)
        for exponent in range(
            finest, max(finest - COARSER_STEPS, exponent_range(feature)[0] - 1), -1
        ):
            factor = 2.0**exponent
            weights, zero = np.rint(slopes / factor), round(line.centre * factor)
            # What rounding a reading to its level adds, at least and at most.
            shifts = (-0.5, 0.5) if feature.is_float else (min(factor - 1, 0), 0)
            corners = [
                weights * (reading * factor + shift - zero) - slopes * (reading - line.centre)
                for reading in (line.low, line.high)
                for shift in shifts
            ]
            errors = np.array([np.min(corners, axis=0), np.max(corners, axis=0)])
            if np.abs(weights).max() <= MAX_LEVEL:
                choices.append((exponent, zero, weights, errors))
        return min(choices, key=lambda choice: np.ptp(choice[-1], axis=0).max())


def _leaf(schema: Schema) -> Tree:
    zero, nothing = np.zeros(1, int), np.zeros((1, schema.outputs))
    return binary_tree(schema, np.array([LEAF]), zero, zero, zero, zero, nothing, zero)


def _split(term: Term, feature: Feature, values: np.ndarray) -> Tree:
    """A tree of one split, with these values for its slots."""
    if feature.is_categorical:
        upper, fallback = np.full(len(values), np.nan), term.readings >= len(feature.categories)
    else:
        is_needed = np.append((values[:-2] != values[1:-1]).any(axis=1), [True, True])
        is_needed[0] |= is_needed.sum() < 3  # A numeric split has two intervals or more.
        values, upper = values[is_needed], term.readings[is_needed]
        upper[-2], fallback = np.inf, np.isnan(upper)
    leaves, leaf = np.unique(values, axis=0, return_inverse=True)
    count = len(leaves)
    return Tree(
        feature=np.append(term.feature, np.full(count, LEAF)),
        first_slot=np.append(0, np.full(count + 1, len(values))),
        target=1 + leaf.ravel(),
        upper=upper,
        fallback=fallback,
        leaf=np.arange(-1, count),
        values=leaves,
        rows=np.zeros(count + 1),
    )
