"""Choosing how readings become levels, so that a usual gap is about the same in every input."""

from collections.abc import Iterable

import numpy as np

from id3gen.data.dataset import Dataset
from id3gen.learn.linear.scaling import Scaling
from id3gen.model import centres as ranges
from id3gen.model.centres import MAX_COORDINATE, SKIPPED, UNEXPECTED, UNIT_FACTOR, Centres
from id3gen.model.levels import MAX_ZERO, exponent_range
from id3gen.model.schema import Feature, Schema

TYPICAL_GAP = 8  # levels in a standard deviation
CONSTANT_SPREAD = 2.0**-10  # A constant is taken to vary by this share of its size, or of 1.
# To each input's variance within clusters are added a share of the mean of them, and so much.
SHRINKAGE, LEAST_VARIANCE = 0.3, 0.25
TAIL = 0.005  # of the rows at each end, which the coordinates need not reach


def readable_inputs(schema: Schema) -> list[int]:
    """The features that centres can read: all but those of very many categories."""
    sizes = (len(feature.categories) for feature in schema.features)
    return [index for index, size in enumerate(sizes) if size <= ranges.MAX_CATEGORIES]


def scaled(schema: Schema, X: np.ndarray, inputs: Iterable[int]) -> Centres:
    """No centres yet, but scales that standardise each input."""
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
    per_unit = TYPICAL_GAP / np.where(spreads > 0, spreads, if_constant)
    return _with_scales(schema, X, ordered, means, per_unit, TYPICAL_GAP)


def rescaled(
    scales: Centres, rows: Dataset, sample: np.ndarray, clusters: np.ndarray, drift: np.ndarray
) -> Centres:
    """With scales that standardise the numbers within the `clusters` of a sample of the rows.

    `drift` has a further spread for each feature, which the rows do not show.
    """
    if not (count := scales.numeric_count):
        return scales
    per_unit = scales.levels_per_unit[:count]
    levels = as_numbers(scales.levels(rows.schema, sample))[:, :count]
    is_present = ~np.isnan(levels)
    levels = np.nan_to_num(levels).clip(-MAX_COORDINATE, MAX_COORDINATE)
    gaps = np.zeros_like(levels)
    for cluster in np.unique(clusters):
        own, present = levels[clusters == cluster], is_present[clusters == cluster]
        gaps[clusters == cluster] = present * (own - own.sum(0) / np.maximum(present.sum(0), 1))
    variances = (gaps**2).sum(axis=0) / np.maximum(is_present.sum(axis=0), 1)
    variances += SHRINKAGE * variances.mean() + LEAST_VARIANCE
    finer = TYPICAL_GAP / np.hypot(np.sqrt(variances), drift[scales.inputs[:count]] * per_unit)
    low, high = np.quantile(levels, [TAIL, 1 - TAIL], axis=0)
    room = MAX_COORDINATE / np.maximum((high - low) / 2, 1)
    # All give way alike to the input with least room, until half are back at their first scale.
    finer = np.minimum(finer * np.clip((room / finer).min(), 1 / np.median(finer), 1), room)
    middles = np.ldexp(scales.zeros, -scales.exponents)[:count] + (low + high) / 2 / per_unit
    gap = TYPICAL_GAP * np.median(finer)
    return _with_scales(rows.schema, rows.X, scales.inputs.tolist(), middles, per_unit * finer, gap)


def as_numbers(levels: np.ndarray) -> np.ndarray:
    """Levels as floats, with NaN for those that are skipped."""
    return np.where(levels == SKIPPED, np.nan, levels)


def _with_scales(
    schema: Schema,
    X: np.ndarray,
    inputs: list[int],
    middles: np.ndarray,
    per_unit: np.ndarray,
    category_gap: float,
) -> Centres:
    """The numbers come first, and get as nearly so many levels `per_unit` as their types allow."""
    numeric, categorical = inputs[: len(middles)], inputs[len(middles) :]
    allowed = [exponent_range(schema.features[index]) for index in numeric]
    least, greatest = np.array(allowed, int).reshape(-1, 2).T
    for_zero = np.floor(np.log2(MAX_ZERO / np.maximum(np.abs(middles), 2.0**-200)))
    exponents = np.minimum(np.ceil(np.log2(per_unit)), for_zero).clip(least, greatest).astype(int)
    factors = np.rint(UNIT_FACTOR * np.ldexp(per_unit, -exponents)).clip(1, UNIT_FACTOR)
    padding = (0, len(categorical))
    return Centres(
        inputs=np.array(inputs),
        exponents=np.pad(exponents, padding),
        zeros=np.pad(np.rint(np.ldexp(middles, exponents)).clip(-MAX_ZERO, MAX_ZERO), padding),
        factors=np.pad(factors, padding, constant_values=UNIT_FACTOR),
        optional=np.pad(np.isnan(X[:, numeric]).any(axis=0), padding),
        coordinates=np.empty((0, len(inputs))),
        offsets=np.empty(0),
        category_levels=tuple(
            _category_levels(schema.features[i], X[:, i], category_gap) for i in categorical
        ),
    )


def _category_levels(feature: Feature, codes: np.ndarray, gap: float) -> tuple[int, ...]:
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
