"""Test vectors for a model, as records: branch coverage, boundary values and special values."""

import logging
import random
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain, islice

import numpy as np

from id3gen.analysis.centre_vectors import centre_vectors
from id3gen.analysis.coverage import branches_taken
from id3gen.analysis.linear_vectors import linear_vectors
from id3gen.analysis.regions import (
    Box,
    Regions,
    intersect,
    last_code,
)
from id3gen.analysis.witnesses import Witnesses
from id3gen.common.progress import progress
from id3gen.model.float_keys import INFINITY_KEY, total_order_keys, total_order_values
from id3gen.model.model import Model
from id3gen.model.schema import Feature

log = logging.getLogger(__name__)

# Splits evaluated by all vectors together: about a minute on the default emulator.
DEFAULT_STEPS = 100_000_000
STEPS_PER_LEVEL = 4  # Scaling a reading for the linear term takes about as long as so many splits.
RANDOM_VECTORS = 128
CLOSE_VOTE_CANDIDATES = 2_048
EARLY_EXIT_READINGS = 500_000  # in all the records drawn at the edges of early-exit boxes
# The search for extremes stops at whichever of these it meets first.
EXTREME_VECTORS, EXTREME_BYTES, EXTREME_STEPS = 50_000, 2_000_000, 2_000_000
MAX_SPLITS_FOR_EXTREMES = 5_000  # With more it would stop after a small part of them.
OPEN_BOXES = 24  # that wait for another to merge with

# Keys of quiet, signalling and all-ones NaNs. Their complements have the sign bit set.
NAN_KEYS = (0x7FC00000, 0x7F800001, 0x7FFFFFFF)
# Zero, the least and greatest subnormal, the least normal, one, the greatest finite, infinity.
FLOAT_EDGE_KEYS = (0, 1, 0x007FFFFF, 0x00800000, 0x3F800000, INFINITY_KEY - 1, INFINITY_KEY)


def model_vectors(
    model: Model, most: int | None = None, class_boxes: Iterable[tuple[Box, int]] = ()
) -> np.ndarray:
    """Records that take every reachable branch, lie on and next to every threshold, or are special.

    With `most`, no more than that many, from splits spread over the whole model. Without it, a very
    large ensemble has its thresholds sampled in that way, and then its remaining branches taken.
    `class_boxes` are boxes in which generated code claims a class, to be searched for
    counterexamples.
    """
    regions, trees = Regions(model), len(model.roots)
    sampler, witnesses = _RecordSampler(regions), Witnesses(regions)
    sampled = [sampler.specials(), sampler.records([{}] * RANDOM_VECTORS), sampler.close_votes()]
    sampled.append(sampler.counterexamples(list(class_boxes)))
    steps = trees * np.log2(len(model.feature) / trees + 1)
    if model.linear:
        sampled.insert(0, linear_vectors(model, sampler.records([{}] * RANDOM_VECTORS)))
        steps += model.linear.weights.size + len(model.linear.inputs) * STEPS_PER_LEVEL
    if centres := model.centres:
        sampled.insert(0, centre_vectors(model, sampler.records([{}] * RANDOM_VECTORS)))
        steps += len(centres.inputs) * STEPS_PER_LEVEL * 3  # for each of three functions
    limit = most or int(DEFAULT_STEPS / steps)
    room = max(limit - sum(map(len, sampled)), limit // 2)
    splits = regions.splits()
    random.Random(0).shuffle(splits)  # So that any limit leaves an even sample.
    derived = sampler.records(
        islice(chain(_edges(witnesses, splits), _extremes(witnesses, splits)), room)
    )
    records = np.concatenate([derived, *sampled])
    if most is None and len(derived) == room:
        log.info(
            "This model is so large that every branch is checked, but only a sample of the "
            "thresholds. For them all, give `id3gen verify` a large --vectors N."
        )
        taken = branches_taken(regions, model.schema.from_records(records))
        missed = np.unique(regions.branches[0][~taken]).tolist()
        records = np.concatenate([records, sampler.records(_edges(witnesses, missed))])
    _, first = np.unique(records.view(f"V{records.itemsize}"), return_index=True)
    return records[np.sort(first)[:most]]


def _edges(witnesses: Witnesses, splits: list[int]) -> Iterator[Box]:
    def boxes() -> Iterator[Box]:
        with progress("Deriving vectors", len(splits)) as advance:
            for node in splits:
                yield from witnesses.edges(node)
                advance(1)

    return boxes() if len(witnesses.regions.model.roots) == 1 else _merged(boxes())


def _extremes(witnesses: Witnesses, splits: list[int]) -> Iterator[Box]:
    if len(splits) > MAX_SPLITS_FOR_EXTREMES:
        return
    record_size = witnesses.regions.model.schema.record_dtype.itemsize
    boxes = chain.from_iterable(map(witnesses.extremes, splits))
    witnesses.steps = 0
    for box in islice(boxes, min(EXTREME_VECTORS, EXTREME_BYTES // record_size)):
        yield box
        if witnesses.steps > EXTREME_STEPS:
            return


def _merged(boxes: Iterable[Box]) -> Iterator[Box]:
    """Intersects boxes where it can, since one input can be a witness in several trees at once."""
    waiting: list[Box] = []
    for box in boxes:
        for place, other in enumerate(waiting):
            if both := intersect(other, box):
                waiting[place] = both
                break
        else:
            waiting.append(box)
            if len(waiting) > OPEN_BOXES:
                yield waiting.pop(0)
    yield from waiting


class _RecordSampler:
    """Turns boxes into records, drawing at random the values that a box leaves open."""

    def __init__(self, regions: Regions) -> None:
        self._model = model = regions.model
        self._rng = np.random.default_rng(0)
        self._specials = [_special_keys(feature) for feature in model.schema.features]
        thresholds = np.flatnonzero(np.isfinite(model.upper))
        split_feature = model.feature[model.slot_owner[thresholds]]
        ends = np.cumsum(np.bincount(split_feature, minlength=len(self._specials)))
        self._thresholds = np.split(
            regions.threshold_keys[thresholds[np.argsort(split_feature, kind="stable")]], ends[:-1]
        )

    def records(self, boxes: Iterable[Box]) -> np.ndarray:
        features = self._model.schema.features
        limits: dict[int, list[int]] = defaultdict(list)  # row, low, high, row, low, high, ...
        row = -1
        for row, box in enumerate(boxes):
            for index, (low, high, codes) in box.items():
                if low > high:
                    low = high = _code_key(features[index], codes, row)
                limits[index] += row, low, high
        records = np.empty(row + 1, self._model.schema.record_dtype)
        for index, feature in enumerate(features):
            keys = self._draw(index, len(records))
            rows, lows, highs = np.array(limits[index], np.int64).reshape(-1, 3).T
            keys[rows] = keys[rows].clip(lows, highs)
            records[f"f{index}"] = _values(feature, keys)
        return records

    def specials(self) -> np.ndarray:
        """Each special value in all features at once, then mixed with drawn values."""
        count = max(map(len, self._specials))
        records = self.records([{}] * 3 * count)
        for index, feature in enumerate(self._model.schema.features):
            chosen = (np.arange(3 * count) < count) | (self._rng.random(3 * count) < 0.3)
            values = _values(feature, np.resize(self._specials[index], 3 * count))
            records[f"f{index}"][chosen] = values[chosen]
        return records

    def close_votes(self) -> np.ndarray:
        """For an ensemble, ties and near ties: where stopping early could go wrong."""
        model = self._model
        if model.is_single_tree or model.schema.outputs == 1:
            return self.records([])
        records = self.records([{}] * CLOSE_VOTE_CANDIDATES)
        scores = np.sort(model.scores(model.schema.from_records(records)), axis=1)
        return records[np.argsort(scores[:, -1] - scores[:, -2], kind="stable")[:RANDOM_VECTORS]]

    def counterexamples(self, edges: list[tuple[Box, int]]) -> np.ndarray:
        """A record in each box: of another class than the box's own, if many draws find one."""
        model = self._model
        if not edges:
            return self.records([])
        draws = max(EARLY_EXIT_READINGS // (len(edges) * len(self._thresholds)), 1)
        records = self.records(box for box, _ in edges for _ in range(draws))
        answers = model.scores(model.schema.from_records(records)).argmax(axis=1).reshape(-1, draws)
        chosen = (answers != np.array([[label] for _, label in edges])).argmax(axis=1)
        return records.reshape(-1, draws)[np.arange(len(edges)), chosen]

    def _draw(self, index: int, count: int) -> np.ndarray:
        """Mostly keys on or next to thresholds, or category codes; some special values."""
        feature, thresholds, rng = (
            self._model.schema.features[index],
            self._thresholds[index],
            self._rng,
        )
        if feature.is_categorical:
            usual = rng.integers(len(feature.categories), size=count)
        elif len(thresholds):
            usual = thresholds[rng.integers(len(thresholds), size=count)] + rng.integers(
                2, size=count
            )
        else:
            usual = rng.integers(-(2**31), 2**31, count)
        specials = self._specials[index]
        special = rng.integers(10 * len(specials), size=count)
        return np.where(special < len(specials), specials[special % len(specials)], usual)


def special_values(feature: Feature) -> np.ndarray:
    """The edges of the feature's C type, and of its training range."""
    return _values(feature, _special_keys(feature))


def _values(feature: Feature, keys: np.ndarray) -> np.ndarray:
    if feature.is_float:
        return total_order_values(keys)
    return keys.astype(feature.type)


def _special_keys(feature: Feature) -> np.ndarray:
    if feature.is_float:
        positive = np.array([*NAN_KEYS, *FLOAT_EDGE_KEYS])
        seen = np.array([value for value in (feature.low, feature.high) if value is not None])
        return np.concatenate([positive, ~positive, total_order_keys(seen)])
    info = np.iinfo(feature.type)
    keys = [info.min, info.min + 1, -1, 0, 1, info.max // 2, info.max // 2 + 1]
    keys += [info.max - 1, info.max, 255, 256]
    if feature.is_categorical:
        keys += range(feature.unknown_code - 2, feature.unknown_code + 2)
    return np.unique(np.clip(keys, info.min, info.max))


def _code_key(feature: Feature, codes: int, row: int) -> int:
    """The key of one of a span's codes. Which one varies with the row."""
    later = codes >> row % codes.bit_length() << row % codes.bit_length()
    code = (later & -later).bit_length() - 1
    if feature.is_float:
        return NAN_KEYS[row % len(NAN_KEYS)] ^ -code
    if not feature.is_categorical:
        return feature.missing_code or 0
    return code if code < last_code(feature) or row % 2 else np.iinfo(feature.type).max
