"""Recognising a model's training rows among other rows, without keeping them.

The model holds a digest of the whole table, and a Bloom filter with one hash function. The filter
is coarse on purpose: about one in eight of all possible rows passes it, so it cannot confirm a
guess at a row. A row that fails is certainly new, and the pass rate of many rows gives the share
that are training rows.
"""

import base64
import hashlib
import math
from typing import NamedTuple

import numpy as np

from id3gen.data.copies import row_keys
from id3gen.data.dataset import Dataset
from id3gen.model.about import TrainingRowsRecord
from id3gen.model.model import Model

BITS_PER_ROW = 8
# Of a longer filter only the start is kept, which is that of a random sample of the rows.
MAX_FILTER_BITS = 2**17
WINDOW_SAMPLES = 8
SIGNIFICANCE = 0.005


class Overlap(NamedTuple):
    """Some rows equal training rows."""

    share: float  # an estimate
    new: np.ndarray  # the numbers of the rows that are certainly new: a random sample of those
    is_natural: bool  # Training rows repeat so often that as many new rows would equal one.


def remember(dataset: Dataset) -> TrainingRowsRecord:
    hashes = _hashes(dataset)
    distinct, draws = np.unique(hashes, return_counts=True)
    if dataset.copies:
        draws = np.unique(np.repeat(hashes, dataset.copies.samples), return_counts=True)[1]
    bits = np.zeros(min(BITS_PER_ROW * len(distinct), MAX_FILTER_BITS), bool)
    bits[_positions(distinct, len(distinct))[1]] = True
    return {
        "digest": _digest(_with_labels(hashes, dataset.y)),
        "filter": base64.b64encode(np.packbits(bits).tobytes()).decode(),
        "distinct": len(distinct),
        "repeated": round(len(dataset) * float(draws[draws > 1].sum() / draws.sum())),
    }


def is_training_table(model: Model, dataset: Dataset) -> bool:
    """Whether these are known to be just the training rows and labels, in any order."""
    record = model.about.get("training_rows")
    if record is None or len(dataset) != model.about.get("rows"):
        return False
    return record["digest"] == _digest(labelled_hashes(dataset))


def can_recognise(model: Model, dataset: Dataset) -> bool:
    """Whether the filter covers enough of these rows to show it if all were training rows."""
    record = model.about.get("training_rows")
    if record is None:
        return False
    bits = _filter(record)
    covered, _ = _positions(np.unique(_hashes(dataset)), record["distinct"])
    return _is_significant(len(covered), 1, float(bits.mean()))


def overlap(model: Model, dataset: Dataset) -> Overlap | None:
    """None if no more rows pass the filter than chance explains, or if there is no filter."""
    record = model.about.get("training_rows")
    if record is None:
        return None
    bits, hashes = _filter(record), _hashes(dataset)
    covered, positions = _positions(hashes, record["distinct"])
    if not len(covered):
        return None
    passed, chance = bits[positions], float(bits.mean())
    # Copies of a row pass or fail together, so they are one trial.
    trials, rate = len(np.unique(hashes[covered])), float(passed.mean())
    if not _is_significant(trials, rate, chance):
        return None
    # The Good-Turing estimate of the chance that a new row equals a training row.
    repeats = min(record["repeated"] / model.about.get("rows", record["distinct"]), 1)
    is_natural = not _is_significant(trials, rate, repeats + (1 - repeats) * chance)
    return Overlap((rate - chance) / (1 - chance), covered[~passed], is_natural)


def labelled_hashes(dataset: Dataset) -> np.ndarray:
    """A hash of each row with its label, whatever features a window model has kept."""
    return _with_labels(_hashes(dataset), dataset.y)


def _with_labels(hashes: np.ndarray, y: np.ndarray) -> np.ndarray:
    return hashes ^ row_keys(y[:, None]) >> np.uint64(1)


def _hashes(dataset: Dataset) -> np.ndarray:
    """A window is known by some of its samples, since a model's few features often coincide."""
    window = dataset.schema.window
    if window is None or dataset.samples is None or dataset.starts is None:
        return dataset.row_keys
    offsets = np.linspace(0, window.size - 1, WINDOW_SAMPLES).astype(int)
    readings = dataset.samples.readings[dataset.starts[:, None] + offsets]
    return row_keys(readings.reshape(len(dataset), -1))


def _is_significant(trials: int, rate: float, chance: float) -> bool:
    """Whether `rate` is above `chance` beyond doubt, by the Chernoff bound on a binomial tail."""
    if rate <= chance:
        return False
    divergence = rate * math.log(rate / chance)
    if rate < 1:
        divergence += (1 - rate) * math.log((1 - rate) / (1 - chance))
    return trials * divergence > -math.log(SIGNIFICANCE)


def _filter(record: TrainingRowsRecord) -> np.ndarray:
    return np.unpackbits(np.frombuffer(base64.b64decode(record["filter"]), np.uint8)).astype(bool)


def _positions(hashes: np.ndarray, distinct: int) -> tuple[np.ndarray, np.ndarray]:
    """The rows that the filter covers, and the bit of each."""
    positions = (hashes >> np.uint64(16)) % np.uint64(BITS_PER_ROW * distinct)
    covered = np.flatnonzero(positions < MAX_FILTER_BITS)
    return covered, positions[covered]


def _digest(hashes: np.ndarray) -> str:
    return hashlib.sha256(np.sort(hashes).astype("<u8").tobytes()).hexdigest()[:16]
