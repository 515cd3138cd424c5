"""How far an input that wanders through a log, as a warming motor does, may wander after its end.

Such a log shows only part of the input's usual range. Two estimates each overstate the rest, for
different inputs, and so the less of them is taken.
"""

import numpy as np

from id3gen.data.dataset import Dataset

MIN_ROWS, MAX_ROWS = 64, 8_192  # Of more, evenly spaced ones are read.
BLOCKS, PARTS, GROWTH_AHEAD = 16, 3, 4
MAX_VON_NEUMANN_RATIO = 1  # It is about 2 for block means that are independent.
JUMP = 4  # A step of more than so many median ones is a change of state.
NOISE_MARGIN = 2  # Successive rows are seldom independent, so a block's mean is noisier.
MIN_STEPS, TAIL = 6, 0.02


def expected_drift(log: Dataset) -> np.ndarray:
    """[features], in their own units, over as long again. It is 0 if steady, or a category."""
    X = log.X[:: len(log) // MAX_ROWS + 1]
    drift = np.zeros(X.shape[1])
    for index, feature in enumerate(log.schema.features):
        series = X[np.isfinite(X[:, index]), index].astype(float)
        if not feature.is_categorical and len(series) >= MIN_ROWS:
            drift[index] = min(BLOCKS * _rate(series), GROWTH_AHEAD * _range_growth(series))
    return drift


def _rate(series: np.ndarray) -> float:
    """The usual step between block means, beyond their noise."""
    size = len(series) // BLOCKS
    blocks = series[-size * BLOCKS :].reshape(BLOCKS, size)
    steps = np.diff(blocks.mean(axis=1))
    is_jump = np.abs(steps) > JUMP * np.median(np.abs(steps))
    # A change of state within a block shows in the steps on both sides of it.
    steps = steps[np.convolve(is_jump, np.ones(3), "same") == 0]
    if len(steps) < MIN_STEPS:
        return 0
    mean_square, means_without_jumps = np.mean(steps**2), np.append(0, steps.cumsum())
    if mean_square >= MAX_VON_NEUMANN_RATIO * means_without_jumps.var():
        return 0
    noise = 2 * np.median(blocks.var(axis=1)) / size
    return float(np.sqrt(max(mean_square - NOISE_MARGIN * noise, 0)))


def _range_growth(series: np.ndarray) -> float:
    """How much wider the whole log's range is than that of a part. For a cycle it is no wider."""
    whole, *parts = (
        np.ptp(np.quantile(each, [TAIL, 1 - TAIL]))
        for each in (series, *np.array_split(series, PARTS))
    )
    return float(max(whole - np.mean(parts), 0))
