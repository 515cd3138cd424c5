"""Choosing the windows that an event model learns from, among those at every shift."""

import numpy as np

from id3gen.data.windows.events import EventStream

MAX_ROWS, MAX_READINGS = 5_000, 16_000_000
# Of the rows: windows of an event, windows with too little of one, and windows with none.
SHARES = 0.45, 0.35, 0.2


def training_starts(stream: EventStream, seed: int) -> np.ndarray:
    """The first samples of the chosen windows, rising. Long and short events count alike."""
    samples, size = stream.samples, stream.window_size
    starts = np.arange(len(samples.readings))
    starts = starts[starts + size <= samples.recording_ends(starts)]
    latest, coverage = stream.coverage(starts)
    kinds = coverage >= 1, (coverage > 0) & (coverage < 1), coverage == 0
    rows = min(MAX_ROWS, MAX_READINGS // (size * samples.readings.shape[1]))
    rng, chosen = np.random.default_rng(seed), []
    for is_of_kind, share in zip(kinds, SHARES, strict=True):
        candidates, events = starts[is_of_kind], latest[is_of_kind]
        if is_of_kind is kinds[-1]:
            weights = 1 + _liveliness(samples.readings, candidates, size)
        else:
            weights = 1 / np.bincount(events)[events]
        # The least of these keys are a weighted sample without replacement.
        keys = rng.exponential(size=len(candidates)) / weights
        chosen.append(candidates[np.argsort(keys)[: round(share * rows)]])
    return np.sort(np.concatenate(chosen))


def _liveliness(readings: np.ndarray, starts: np.ndarray, size: int) -> np.ndarray:
    """Each window's variance over the mean of them all. False firings come from lively ones."""
    total = np.zeros(len(starts))
    for channel in readings.T if len(starts) else ():
        is_read = np.isfinite(channel)
        values = channel.astype(np.float64)
        values = np.where(is_read, values - values[is_read.argmax()] * is_read.any(), 0)
        sums, squares = (np.cumsum(np.append(0, each)) for each in (values, values**2))
        scatter = squares[starts + size] - squares[starts]
        scatter = np.maximum(scatter - (sums[starts + size] - sums[starts]) ** 2 / size, 0)
        total += scatter / (scatter.mean() or 1)
    return total / readings.shape[1]
