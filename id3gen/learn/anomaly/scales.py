"""Choosing how readings become levels, so that a usual gap is about the same in every input."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from id3gen.learn.linear.scaling import Scaling
from id3gen.model import centres as ranges
from id3gen.model.centres import MAX_COORDINATE, SKIPPED, UNEXPECTED, Centres
from id3gen.model.levels import MAX_ZERO, exponent_range
from id3gen.model.schema import Feature, Schema

TYPICAL_GAP = 8  # levels in a standard deviation, give or take a factor of sqrt(2)
CONSTANT_SPREAD = 2.0**-10  # A constant is taken to vary by this share of its size, or of 1.
# Within clusters, no input is taken to vary by less than this share of its whole spread.
LEAST_SPREAD = 0.05
TAIL = 0.005  # of the rows at each end, which the coordinates need not reach


def readable_inputs(schema: Schema) -> list[int]:
    """The features that centres can read: all but those of very many categories."""
    sizes = (len(feature.categories) for feature in schema.features)
    return [index for index, size in enumerate(sizes) if size <= ranges.MAX_CATEGORIES]


def scaled(schema: Schema, X: np.ndarray, inputs: Iterable[int], gap: int = TYPICAL_GAP) -> Centres:
    """No centres yet, but scales at which each input's standard deviation is about `gap`."""
    features = schema.features
    # Inputs of one type share their code if they are adjacent.
    ordered = sorted(
        inputs,
        key=lambda i: (features[i].is_categorical, features[i].type, features[i].nullable, i),
    )
    numeric = [index for index in ordered if not features[index].is_categorical]
    means, spreads = Scaling.of(X[:, numeric], np.ones(len(X)))
    is_float = np.array([features[index].is_float for index in numeric], bool)
    if_constant = CONSTANT_SPREAD * np.where(is_float & (means != 0), np.abs(means), 1)
    wanted = np.round(np.log2(gap / np.where(spreads > 0, spreads, if_constant)))
    exponents = _within_range([features[index] for index in numeric], wanted, means)
    padding = (0, len(ordered) - len(numeric))
    return Centres(
        inputs=np.array(ordered),
        exponents=np.pad(exponents, padding),
        zeros=np.pad(np.rint(np.ldexp(means, exponents)).clip(-MAX_ZERO, MAX_ZERO), padding),
        optional=np.pad(np.isnan(X[:, numeric]).any(axis=0), padding),
        coordinates=np.empty((0, len(ordered))),
        offsets=np.empty(0),
        gains=np.empty(0),
        category_levels=tuple(
            _category_levels(features[index], X[:, index], gap) for index in ordered[len(numeric) :]
        ),
    )


def rescaled(scales: Centres, schema: Schema, X: np.ndarray, clusters: np.ndarray) -> Centres:
    """With finer scales for the numbers that vary less within the rows' `clusters` than in all."""
    count = scales.numeric_count
    levels = as_numbers(scales.levels(schema, X))[:, :count]
    is_present = ~np.isnan(levels)
    levels = np.nan_to_num(levels).clip(-MAX_COORDINATE, MAX_COORDINATE)
    gaps = np.zeros_like(levels)
    for cluster in np.unique(clusters):
        own, present = levels[clusters == cluster], is_present[clusters == cluster]
        gaps[clusters == cluster] = present * (own - own.sum(0) / np.maximum(present.sum(0), 1))
    within = np.sqrt((gaps**2).sum(axis=0) / np.maximum(is_present.sum(axis=0), 1))
    within += LEAST_SPREAD * TYPICAL_GAP
    low, high = np.quantile(levels, [TAIL, 1 - TAIL], axis=0)
    room = np.floor(np.log2(MAX_COORDINATE / np.maximum((high - low) / 2, 1)))
    finer = np.minimum(np.round(np.log2(TYPICAL_GAP / within)), room).clip(min=0) * (high > low)
    middles = np.ldexp(scales.zeros[:count] + (low + high) / 2, -scales.exponents[:count])
    features = [schema.features[index] for index in scales.inputs[:count]]
    exponents, zeros = scales.exponents.copy(), scales.zeros.copy()
    exponents[:count] = _within_range(features, exponents[:count] + finer, middles)
    zeros[:count] = np.rint(np.ldexp(middles, exponents[:count])).clip(-MAX_ZERO, MAX_ZERO)
    return replace(scales, exponents=exponents, zeros=zeros)


def as_numbers(levels: np.ndarray) -> np.ndarray:
    """Levels as floats, with NaN for those that are skipped."""
    return np.where(levels == SKIPPED, np.nan, levels)


def _within_range(features: list[Feature], wanted: np.ndarray, middles: np.ndarray) -> np.ndarray:
    """The exponents nearest to those wanted that the types and the zeros allow."""
    least, greatest = np.array([exponent_range(f) for f in features], int).reshape(-1, 2).T
    for_zero = np.floor(np.log2(MAX_ZERO / np.maximum(np.abs(middles), 2.0**-200)))
    return np.minimum(wanted, for_zero).clip(least, greatest).astype(int)


def _category_levels(feature: Feature, codes: np.ndarray, gap: int) -> tuple[int, ...]:
    """The commonest category in the middle, and rarer ones further out on alternate sides."""
    counts = np.bincount(codes.astype(int), minlength=feature.unknown_code + 1)
    known = counts[: len(feature.categories)]
    ranks = np.argsort(np.argsort(-known, kind="stable"))
    places = (ranks + 1) // 2 * np.where(ranks % 2, 1, -1)
    levels = np.full(len(counts), UNEXPECTED)
    if known.any():
        spread = np.sqrt(np.cov(places, fweights=known, bias=True)) or 1
        step = min(gap / spread, MAX_COORDINATE / max(np.abs(places[known > 0]).max(), 1))
        levels[: len(known)] = np.where(known > 0, places * max(int(step), 1), UNEXPECTED)
    if counts[feature.missing_code]:
        levels[feature.missing_code] = SKIPPED
    return tuple(levels.tolist())
