"""Covariate shift: inputs whose readings are spread otherwise than in training.

The model keeps a coarse histogram of each input, for each class. New rows are compared with the
mixture that their own classes call for, so a batch of one class is no shift.
"""

import base64
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from id3gen.analysis.drift import channels_of
from id3gen.data.dataset import Dataset
from id3gen.model import describe
from id3gen.model.model import LEAF, Model
from id3gen.model.schema import Feature

BINS = 16
ROWS_PER_BIN = 5  # at least, so that the cuts are never all of a small table's readings
LEVELS = (0.01, 0.1, 0.25, 0.5, 0.75, 0.9, 0.99)  # quantiles of a class
MAX_CATEGORIES = 64
MAX_CLASSES = 32  # More are pooled.
# Of one class. Fewer rows would say more of those rows than of the class, and more need two bytes.
MIN_ROWS, MAX_ROWS = 10, 255
MAX_BYTES = 12_000
BLOCK_CELLS = 1 << 15  # Features are counted together while that stays in the cache.
SIGNIFICANCE = 0.01  # for all inputs together
LEAST_GROWTH = 0.25  # of a share of the rows
# The windows of a recording are much alike, and a new subject differs a little in many features.
LEAST_GROWTH_OF_WINDOWS = 0.6


class Shift(NamedTuple):
    """The readings of one feature whose share of the rows has grown most."""

    feature: int
    condition: str  # such as "mass > 4100", or "mass > 4100 in class Adelie"
    before: float  # the share of the rows, or of the class that the condition names
    now: float
    growth: float  # of the share of all rows
    chance: float  # the growth that sampling alone would seldom exceed


def histograms(model: Model, dataset: Dataset) -> dict[str, Any]:
    """By feature name, for as many as there is room for. The most tested come first."""
    rng, strata = np.random.default_rng(0), _strata(model, dataset.y)
    members = [np.flatnonzero(strata == stratum) for stratum in range(_stratum_count(model))]
    sizes = [min(len(rows), MAX_ROWS) * (len(rows) >= MIN_ROWS) for rows in members]
    sample = np.concatenate(
        [rng.choice(rows, size, replace=False) for rows, size in zip(members, sizes, strict=True)]
    )
    features, kept, room = model.schema.features, {}, MAX_BYTES * bool(len(sample))
    order = _most_tested_first(model, rng)
    order = [index for index in order if len(features[index].categories) <= MAX_CATEGORIES]
    rows, strata, step = dataset.X[sample], strata[sample], 1 + BLOCK_CELLS // (len(sample) + 1)
    while order and room > 0:
        block, order = order[:step], order[step:]
        own, columns = [features[index] for index in block], rows.T[block]
        cuts = _cuts(own, columns)
        counts = _counts(own, cuts, columns, strata, len(members))
        for feature, its_cuts, its_counts in zip(own, cuts, counts, strict=True):
            if room > 0:
                text = " ".join(describe.numbers(feature, its_cuts))
                packed = base64.b64encode(its_counts.astype(np.uint8).tobytes())
                kept[feature.name] = {"cuts": text, "counts": packed.decode()}
                room -= len(feature.name) + len(text) + its_counts.size
    return kept


def shifted_inputs(model: Model, matrix: np.ndarray, y: np.ndarray | None) -> dict[str, Shift]:
    """By name, the most shifted first. Without labels, predictions give the mix of classes."""
    found = _beyond(_shifts(model, matrix, y), LEAST_GROWTH)
    return {model.schema.features[shift.feature].name: shift for shift in found}


def shifted_channels(model: Model, matrix: np.ndarray, y: np.ndarray | None) -> dict[str, Shift]:
    """As `shifted_inputs`, for windows: each channel, with its feature that shifted most.

    A feature of several channels counts only if none of them has shifted by itself.
    """
    schema, window = model.schema, model.schema.window
    assert window
    found = _beyond(_shifts(model, matrix, y), LEAST_GROWTH_OF_WINDOWS)
    sources = {shift: channels_of(window, window.measures[shift.feature]) for shift in found}
    alone = set().union(*(channels for channels in sources.values() if len(channels) == 1))
    named: dict[str, Shift] = {}
    for shift, channels in sources.items():
        if len(channels) == 1 or not channels & alone:
            named.setdefault(" or ".join(schema.channels[k].name for k in sorted(channels)), shift)
    return named


def _beyond(shifts: Iterator[Shift], least: float) -> list[Shift]:
    found = [shift for shift in shifts if shift.growth > max(least, shift.chance)]
    return sorted(found, key=lambda shift: -shift.growth)


def _shifts(model: Model, matrix: np.ndarray, y: np.ndarray | None) -> Iterator[Shift]:
    """One for each feature that has a histogram, however slight."""
    strata = _strata(model, _likely_classes(model, matrix) if y is None else y)
    for index, feature in enumerate(model.schema.features):
        if record := model.about.get("histograms", {}).get(feature.name):
            cuts = record["cuts"].split()
            limits, column = [list(map(float, cuts))], matrix[None, :, index]
            (counts,) = _counts([feature], limits, column, strata, _stratum_count(model))
            trained = np.frombuffer(base64.b64decode(record["counts"]), np.uint8)
            trained = trained.reshape(counts.shape)
            counts *= trained.any(axis=1, keepdims=True)
            if counts.any():
                # Rows of a predicted class are not spread as the true class is.
                yield _shift(model, index, cuts, counts, trained, by_class=y is not None)


def _likely_classes(model: Model, matrix: np.ndarray) -> np.ndarray:
    """An anomaly model's rows are all compared with the normal ones, flagged or not."""
    if model.schema.novelty == "anomaly":
        return np.zeros(len(matrix), np.int8)
    return model.scores(matrix).argmax(axis=1)


def _most_tested_first(model: Model, rng: np.random.Generator) -> list[int]:
    """Ties are shuffled, so that each channel of a window model has some early features."""
    tests = np.bincount(model.feature[model.feature != LEAF], minlength=len(model.schema.features))
    tests[list(model.used_features)] += 1  # The linear term's count too.
    return np.lexsort((rng.random(len(tests)), -tests)).tolist()


def _stratum_count(model: Model) -> int:
    classes = len(model.schema.classes)
    return classes if 0 < classes <= MAX_CLASSES else 1


def _strata(model: Model, classes: np.ndarray) -> np.ndarray:
    return classes if _stratum_count(model) > 1 else np.zeros(len(classes), np.int8)


def _cuts(features: list[Feature], columns: np.ndarray) -> list[list[float]]:
    """Each feature's quantiles, from its least reading to its greatest."""
    readings = np.sort(columns)  # Missing ones come last.
    sizes = np.full((len(readings), 1), readings.shape[1])
    if np.isnan(readings[:, -1]).any():
        sizes -= np.isnan(readings).sum(axis=1, keepdims=True)
    bins = np.minimum(np.maximum(sizes // ROWS_PER_BIN, 1), BINS)
    places = np.minimum(np.arange(BINS + 1), bins) * (sizes - 1) // bins
    quantiles = readings[np.arange(len(readings))[:, None], places]
    with np.errstate(over="ignore", under="ignore"):
        floats_below = np.nextafter(quantiles[:, 0].astype(np.float32), np.float32(-np.inf)) + 0
    found: list[list[float]] = []
    for feature, cuts, below in zip(
        features, quantiles.tolist(), floats_below.tolist(), strict=True
    ):
        if cuts[0] == cuts[1]:  # The least is common, so anything less needs a bin of its own.
            cuts.append(below if feature.is_float else cuts[0] - 1)
        found.append([] if feature.categories or math.isnan(cuts[0]) else sorted(set(cuts)))
    return found


def _counts(
    features: list[Feature],
    cuts: list[list[float]],
    columns: np.ndarray,
    strata: np.ndarray,
    stratum_count: int,
) -> list[np.ndarray]:
    """[strata, bins] each. A number's last bin is for the missing. A stratum of -1 is left out."""
    pairs = list(zip(features, cuts, strict=True))
    widths = [f.unknown_code + 1 if f.categories else len(own) + 2 for f, own in pairs]
    most, width = max(map(len, cuts)), max(widths)
    limits = np.array([own + [math.inf] * (most - len(own)) for own in cuts])
    is_float = np.array([[feature.is_float] for feature in features])
    limits = np.where(is_float, limits.astype(np.float32), limits)
    if is_float.all():
        limits = limits.astype(np.float32)
    # With so few limits, comparing with each is quicker than bisection.
    bins = (limits[:, :, None] < columns[:, None]).view(np.uint8).sum(axis=1, dtype=np.uint8)
    if (is_missing := np.isnan(columns)).any():
        bins = np.where(is_missing, np.array(widths, np.uint8)[:, None] - 1, bins)
    for index, feature in enumerate(features):
        if feature.categories:
            bins[index] = columns[index]
    shape = len(features), stratum_count + 1, width
    places = (np.arange(len(features))[:, None] * shape[1] + 1) * width + strata.astype(int) * width
    places += bins
    cells = np.bincount(places.ravel(), None, math.prod(shape)).reshape(shape)
    return [own[1:, :size] for own, size in zip(cells, widths, strict=True)]


def _shift(
    model: Model,
    index: int,
    cuts: list[str],
    counts: np.ndarray,
    trained: np.ndarray,
    by_class: bool,
) -> Shift:
    """The set of bins whose share grew most. Both arrays are [strata, bins]."""
    feature, rows, sizes = model.schema.features[index], counts.sum(), trained.sum(axis=1)
    mix, shares = counts.sum(axis=1) / rows, trained / np.maximum(sizes, 1)[:, None]
    before, now = mix[:, None] * shares, counts / rows
    if feature.is_categorical:  # The growth is then the total variation distance.
        sets, tried = [(now - before).sum(axis=0, keepdims=True) > 0], 2 ** counts.shape[1]
    else:
        sets = _intervals(shares, by_class)
        tried = len(sets)
    bins = max(sets, key=lambda each: round(float(((now - before) * each).sum()), 9))
    before, now = (before * bins).sum(axis=1), (now * bins).sum(axis=1)
    # Hoeffding's bound on the difference of two shares, over every set of every feature.
    variance = 1 / rows + (mix**2 / np.maximum(sizes, 1)).sum()
    chance = math.sqrt(
        variance / 2 * math.log(tried * len(model.about["histograms"]) / SIGNIFICANCE)
    )
    growth = float((now - before).sum())
    if len(bins) == 1:
        words = _condition(feature, cuts, bins[0])
        return Shift(index, words, float(before.sum()), float(now.sum()), growth, chance)
    most = int((now - before).argmax())
    words = f"{_condition(feature, cuts, bins[most])} in class {model.schema.classes[most]}"
    return Shift(index, words, before[most] / mix[most], now[most] / mix[most], growth, chance)


def _intervals(shares: np.ndarray, by_class: bool) -> list[np.ndarray]:
    """Sets of a number's bins, as in Kolmogorov and Smirnov's test: [1 or strata, bins] each.

    Classes that lie side by side hide each other's shift, so some sets end at each one's quantile.
    """
    place, missing = np.arange(shares.shape[1])[None], shares.shape[1] - 1
    ends = [np.array([[end]]) for end in range(1, missing)]
    if by_class and len(shares) > 1:
        below = np.cumsum(shares[:, :-2], axis=1)
        ends += [(below < level).sum(axis=1, keepdims=True) + (level > 0.5) for level in LEVELS]
    sets = [side for end in ends for side in (place < end, (place >= end) & (place < missing))]
    return [place == missing, place < missing, *sets]


def _condition(feature: Feature, cuts: list[str], is_in_set: np.ndarray) -> str:
    bins = np.flatnonzero(is_in_set).tolist() or [0]
    if feature.is_categorical:
        return describe.category_condition(feature, bins, most=4)
    if bins[0] > len(cuts):
        return f"{feature.name} is missing"
    ends = [None, *map(float, cuts), None]
    return describe.interval(feature, ends[bins[0]], ends[bins[-1] + 1])
