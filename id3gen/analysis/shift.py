"""Covariate shift: inputs whose readings are spread otherwise than in training.

The model keeps a coarse histogram of each input, for each class. New rows are compared with the
mixture that their own classes call for, so a batch of one class is no shift.
"""

import base64
import math
from typing import Any, NamedTuple

import numpy as np

from id3gen.analysis.drift import channels_of
from id3gen.data.dataset import Dataset
from id3gen.model import describe
from id3gen.model.model import Model
from id3gen.model.schema import Feature

BINS = 16
MAX_CATEGORIES = 64
MAX_CLASSES = 32  # More are pooled.
# Of one class. Fewer rows would say more of those rows than of the class, and more need two bytes.
MIN_ROWS, MAX_ROWS = 10, 255
MAX_BYTES = 12_000
SIGNIFICANCE = 0.01  # for all inputs together
LEAST_GROWTH = 0.25  # of a share of the rows
# The windows of a recording are much alike, and a new subject differs a little in many features.
LEAST_GROWTH_OF_WINDOWS = 0.6


class Shift(NamedTuple):
    """The readings of one feature whose share of the rows has grown most."""

    feature: int
    condition: str  # such as "mass > 4100"
    before: float
    now: float
    chance: float  # the growth that sampling alone would seldom exceed

    @property
    def growth(self) -> float:
        return self.now - self.before


def histograms(model: Model, dataset: Dataset) -> dict[str, Any]:
    """By feature name, for as many as there is room for. Those that the model uses come first."""
    rng, strata = np.random.default_rng(0), _strata(model, dataset.y)
    members = [np.flatnonzero(strata == stratum) for stratum in range(_stratum_count(model))]
    sizes = [min(len(rows), MAX_ROWS) * (len(rows) >= MIN_ROWS) for rows in members]
    sample = np.concatenate(
        [rng.choice(rows, size, replace=False) for rows, size in zip(members, sizes, strict=True)]
    )
    features, kept, room = model.schema.features, {}, MAX_BYTES * bool(len(sample))
    for index in dict.fromkeys([*model.used_features, *range(len(features))]):
        feature = features[index]
        if room <= 0:
            break
        if len(feature.categories) > MAX_CATEGORIES:
            continue
        column = dataset.X[sample, index]
        cuts = " ".join(describe.number(feature, cut) for cut in _cuts(feature, column))
        counts = _counts(feature, cuts, column, strata[sample], len(members)).astype(np.uint8)
        kept[feature.name] = {"cuts": cuts, "counts": base64.b64encode(counts.tobytes()).decode()}
        room -= len(feature.name) + len(cuts) + counts.size
    return kept


def shifted_inputs(model: Model, matrix: np.ndarray, classes: np.ndarray) -> dict[str, Shift]:
    """By name, the most shifted first. `classes` has each row's class, true or predicted."""
    found = _beyond(_shifts(model, matrix, classes), LEAST_GROWTH)
    return {model.schema.features[shift.feature].name: shift for shift in found}


def shifted_channels(model: Model, matrix: np.ndarray, classes: np.ndarray) -> dict[str, Shift]:
    """As `shifted_inputs`, for windows: each channel, with its feature that shifted most.

    A feature of several channels counts only if none of them has shifted by itself.
    """
    schema, window = model.schema, model.schema.window
    assert window
    found = _beyond(_shifts(model, matrix, classes), LEAST_GROWTH_OF_WINDOWS)
    sources = {shift: channels_of(window, window.measures[shift.feature]) for shift in found}
    alone = set().union(*(channels for channels in sources.values() if len(channels) == 1))
    named: dict[str, Shift] = {}
    for shift, channels in sources.items():
        if len(channels) == 1 or not channels & alone:
            named.setdefault(" or ".join(schema.channels[k].name for k in sorted(channels)), shift)
    return named


def _beyond(shifts: list[Shift], least: float) -> list[Shift]:
    found = [shift for shift in shifts if shift.growth > max(least, shift.chance)]
    return sorted(found, key=lambda shift: -shift.growth)


def _shifts(model: Model, matrix: np.ndarray, classes: np.ndarray) -> list[Shift]:
    """One for each feature that has a histogram, however slight."""
    stored, strata, found = model.about.get("histograms", {}), _strata(model, classes), []
    for index, feature in enumerate(model.schema.features):
        if not (record := stored.get(feature.name)):
            continue
        counts = _counts(feature, record["cuts"], matrix[:, index], strata, _stratum_count(model))
        trained = np.frombuffer(base64.b64decode(record["counts"]), np.uint8).reshape(counts.shape)
        counts, trained = counts[trained.any(axis=1)], trained[trained.any(axis=1)]
        if not (rows := counts.sum()):
            continue
        mix, sizes = counts.sum(axis=1) / rows, trained.sum(axis=1)
        before, now = (mix / sizes) @ trained, counts.sum(axis=0) / rows
        bins, condition, sets = _most_grown(feature, record["cuts"].split(), now - before)
        # Hoeffding's bound on the difference of two shares, over every set that was tried.
        variance = 1 / rows + (mix**2 / sizes).sum()
        chance = math.sqrt(variance / 2 * math.log(sets * len(stored) / SIGNIFICANCE))
        found.append(Shift(index, condition, before[bins].sum(), now[bins].sum(), chance))
    return found


def _stratum_count(model: Model) -> int:
    return model.schema.outputs if model.schema.outputs <= MAX_CLASSES else 1


def _strata(model: Model, classes: np.ndarray) -> np.ndarray:
    return classes if _stratum_count(model) > 1 else np.zeros(len(classes), np.int8)


def _cuts(feature: Feature, column: np.ndarray) -> np.ndarray:
    """Quantiles, from the least reading to the greatest."""
    readings = np.sort(column[np.isfinite(column)])
    if feature.is_categorical or not len(readings):
        return readings[:0]
    cuts = readings[np.linspace(0, len(readings) - 1, BINS + 1).astype(int)]
    if cuts[0] == cuts[1]:  # The least is common, so anything less needs a bin of its own.
        cuts = np.append(cuts, feature.floor(np.nextafter(float(cuts[0]), -math.inf)))
    return np.unique(cuts)


def _counts(
    feature: Feature, cuts: str, column: np.ndarray, strata: np.ndarray, stratum_count: int
) -> np.ndarray:
    """[strata, bins]. A number's last bin is for the missing. A stratum of -1 is left out."""
    if feature.is_categorical:
        bins, width = column.astype(int), feature.unknown_code + 1
    else:
        limits = np.array(cuts.split(), np.float32 if feature.is_float else np.float64)
        width = len(limits) + 2
        bins = np.where(np.isnan(column), width - 1, np.searchsorted(limits, column))
    cells = np.bincount((strata.astype(int) + 1) * width + bins, None, (stratum_count + 1) * width)
    return cells.reshape(-1, width)[1:]


def _most_grown(
    feature: Feature, cuts: list[str], growth: np.ndarray
) -> tuple[list[int], str, int]:
    """The bins that grew most together, their condition, and how many sets of bins were tried.

    For categories that is the total variation distance. For numbers, Kolmogorov and Smirnov's.
    """
    if feature.is_categorical:
        codes = np.flatnonzero(growth > 0).tolist() or [0]
        return codes, describe.category_condition(feature, codes, most=4), 2 ** len(growth)
    missing = len(growth) - 1
    sets = {
        f"{feature.name} is missing": [missing],
        f"{feature.name} is present": [*range(missing)],
    }
    for place, cut in enumerate(cuts, 1):
        sets[describe.interval(feature, None, float(cut))] = [*range(place)]
        sets[describe.interval(feature, float(cut), None)] = [*range(place, missing)]
    condition = max(sets, key=lambda words: growth[sets[words]].sum())
    return sets[condition], condition, len(sets)
