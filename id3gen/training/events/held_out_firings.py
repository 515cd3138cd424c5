"""Keeping the firings on held-out streams, so that a report can draw the mistakes.

They are kept as the wrong answers for windows that are all taken to be background.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from id3gen.analysis.held_out_answers import keep_answers, kept_answers
from id3gen.data.dataset import Dataset
from id3gen.model.windows.trigger import Firings


def keep_firings(dataset: Dataset, held_out: np.ndarray, fired: Firings) -> dict[str, Any]:
    """`dataset` has every window of the training streams, and `held_out` numbers some."""
    quiet = _as_background(dataset)
    answers = quiet.y.copy()
    answers[fired.windows] = fired.classes
    return keep_answers(quiet, held_out, answers[held_out])


def kept_firings(record: Any, dataset: Dataset) -> tuple[np.ndarray, Firings]:
    """The held-out windows, and the firings there. Of very long streams, only a sample of both."""
    quiet, window = _as_background(dataset), dataset.schema.window
    assert window and dataset.starts is not None
    held_out, answers = kept_answers(record, quiet)
    fires = answers != quiet.y[held_out]
    windows = held_out[fires]
    return held_out, Firings(windows, dataset.starts[windows] + window.size - 1, answers[fires])


def _as_background(dataset: Dataset) -> Dataset:
    window = dataset.schema.window
    assert window and window.trigger
    return replace(dataset, y=np.full_like(dataset.y, window.trigger.background))
