"""Quantising a linear model that was fitted in floats, and adding it to a Model's trees."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from id3gen.model.assemble import Tree, assemble
from id3gen.model.levels import MAX_ZERO, exponent_range
from id3gen.model.linear import MAX_LEVEL, Linear
from id3gen.model.links import EXPONENT_RANGES, MAX_SCORE, exponent_for
from id3gen.model.model import LEAF, Model
from id3gen.model.schema import Feature, Schema
from id3gen.model.validate import validate

REACH = 4  # Levels saturate between this many scales from the mean, and twice as many.
ZERO_UNITS = (1, 2, 4, 8, 16)  # Zeros are rounded to the first that stores them in fewest bytes.


def add_linear(
    trees: Model | Schema,
    inputs: np.ndarray,
    weights: np.ndarray,
    intercept: np.ndarray,
    means: np.ndarray,
    scales: np.ndarray,
) -> Model:
    """A model whose scores are those of `trees` plus `(x - means) / scales @ weights + intercept`.

    Args:
        trees: A model under the softmax or the identity link, or a schema for no trees.
        inputs: [inputs], the numbers of the numeric features in `x`, in any order.
        weights: [inputs, outputs], in logits or in the label's unit. For two classes, one column
            may stand for the second class's lead.
        intercept: [outputs], or one number where `weights` has one column.
        means: [inputs]. A missing reading counts as about the mean.
        scales: [inputs], above 0. An input whose weights all round to 0 is left out.
    """
    model = _no_trees(trees) if isinstance(trees, Schema) else trees
    assert model.linear is None
    if model.schema.outputs == 2:  # Only the second class's lead matters, which is one sum.
        model = replace(model, values=model.values - model.values[:, :1])
    order = np.argsort(inputs)
    inputs = np.asarray(inputs, int)[order]
    means, scales = (np.asarray(array, np.float64)[order] for array in (means, scales))
    intercept = np.array(intercept, np.float64, ndmin=1)
    weights = np.asarray(weights, np.float64).reshape(len(inputs), len(intercept))[order]
    if len(intercept) > 1:
        weights, intercept = weights[:, 1:] - weights[:, :1], intercept[1:] - intercept[0]

    exponents, zeros, mean_levels = _scaling(model.schema, inputs, means, scales)
    per_level = weights / np.ldexp(scales, exponents)[:, None]
    exponent = _score_exponent(model, per_level, intercept)
    rounded = np.rint(np.ldexp(per_level, -exponent))
    bias = np.ldexp(model.bias.astype(np.float64), model.exponent - exponent)
    bias[-len(intercept) :] += np.ldexp(intercept, -exponent) - mean_levels @ rounded
    kept = rounded.any(axis=1)
    linear = Linear(inputs[kept], exponents[kept], zeros[kept], rounded[kept])
    values = np.rint(np.ldexp(model.values.astype(np.float64), model.exponent - exponent))
    return validate(
        replace(
            model,
            values=values,
            bias=np.rint(bias),
            exponent=exponent,
            counts=np.empty((0, 0)),
            linear=linear if kept.any() else None,
        )
    )


def input_exponents(
    features: Sequence[Feature], means: np.ndarray, scales: np.ndarray
) -> np.ndarray:
    """The power of two by which each numeric feature's readings become levels."""
    least, greatest = np.array([exponent_range(f) for f in features], int).reshape(-1, 2).T
    span = np.maximum(REACH * scales / MAX_LEVEL, np.abs(means) / MAX_ZERO)
    return np.floor(-np.log2(span)).astype(int).clip(least, greatest)


def _no_trees(schema: Schema) -> Model:
    """One leaf that adds nothing."""
    none, zero = np.empty(0, int), np.zeros(1, int)
    values = np.zeros((1, schema.outputs))
    leaf = Tree(np.array([LEAF]), np.zeros(2, int), none, none, none, zero, values, zero)
    return assemble(schema, [leaf], schema.task.additive_link)


def _scaling(
    schema: Schema, inputs: np.ndarray, means: np.ndarray, scales: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each input's exponent, its zero, and the mean level of readings around its mean."""
    features = [schema.features[index] for index in inputs]
    exponents = input_exponents(features, means, scales)
    # Rounding a whole number down takes off nearly half a level, on average.
    grain = np.where([f.is_float for f in features], 1, 2.0**exponents)
    centres = np.ldexp(means, exponents) - np.maximum(1 - grain, 0) / 2
    furthest = np.abs(centres).max(initial=0)
    fitting = (unit for top in (2**7, 2**15) for unit in ZERO_UNITS if furthest <= unit * (top - 1))
    unit = next(fitting, 1)
    zeros = (np.rint(centres / unit) * unit).clip(-MAX_ZERO, MAX_ZERO)
    return exponents, zeros, centres - zeros


def _score_exponent(model: Model, per_level: np.ndarray, intercept: np.ndarray) -> int:
    """The finest at which the weights fit int8, and no sum can overflow."""
    of_trees = np.abs(model.values).max() * float(len(model.roots)) + np.abs(model.bias).max()
    of_linear = (2 * MAX_LEVEL * np.abs(per_level).sum(axis=0) + np.abs(intercept)).max()
    largest = math.ldexp(of_trees, model.exponent) + of_linear
    exponent = exponent_for(largest, MAX_SCORE.bit_length())
    if per_level.any():
        exponent = max(exponent, exponent_for(np.abs(per_level).max(), 8))
    return max(exponent, EXPONENT_RANGES[model.link][0])
