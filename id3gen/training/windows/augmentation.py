"""Time-shift augmentation: on the device, a window begins wherever the hop happens to put it."""

from dataclasses import replace

import numpy as np

from id3gen.data.dataset import Dataset
from id3gen.model.windows.features import Samples, window_features

MAX_SHIFT = 0.15  # of a window, either way
MAX_COPIES, MAX_ROWS, MAX_SAMPLES = 6, 4_000, 8_000_000


def with_shifted_copies(dataset: Dataset, seed: int) -> Dataset:
    """The windows, then shifted copies of them, each with the label and group of its source.

    A shift would change a regression's target, so only classes get copies. Windows of events
    are taken at every shift already.
    """
    window, samples, starts = dataset.schema.window, dataset.samples, dataset.starts
    assert window and samples and starts is not None
    room = min(MAX_ROWS, MAX_SAMPLES // (window.size * len(window.scales)))
    copies = min(room // len(dataset) - 1, MAX_COPIES)
    reach = int(MAX_SHIFT * window.size)
    if copies < 1 or not reach or window.trigger or not dataset.schema.task.has_classes:
        return dataset
    sources = np.tile(np.arange(len(dataset)), copies + 1)
    shifted = starts[sources[len(dataset) :]]
    shifts = np.random.default_rng(seed).integers(-reach, reach + 1, len(shifted))
    matrix = window_features(window, _excerpts(samples, shifted, shifts, window.size))
    is_shifted = np.arange(len(sources)) >= len(dataset)
    return replace(
        dataset.take(sources), X=np.concatenate([dataset.X, matrix]), is_shifted=is_shifted
    )


def _excerpts(samples: Samples, starts: np.ndarray, shifts: np.ndarray, size: int) -> Samples:
    """Each shifted window as a recording of its own.

    Past the ends of its recording it is reflected, so a clip of just one window can shift too.
    """
    recording = samples.recording_of(starts)
    first = samples.firsts[recording, None]
    last = first + samples.lengths[recording, None] - 1
    rows = (starts + shifts)[:, None] + np.arange(size)
    rows = last - np.abs(last - (first + np.abs(rows - first)))
    return Samples(samples.readings[rows.ravel()], np.arange(len(starts)) * size)
