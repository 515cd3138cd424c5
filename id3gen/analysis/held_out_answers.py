"""Keeping the answers that held-out rows got in training, so that a report can show the mistakes.

Rows are taken in the order of their hashes. The record therefore fits the training table in any
order, its start is a random sample, and without the table it tells nothing of any one row.
"""

import base64
from typing import Any

import numpy as np

from id3gen.analysis.training_rows import labelled_hashes
from id3gen.data.dataset import Dataset

MAX_ROWS = 2**16
MAX_ANSWER_BYTES = 2**14


def keep_answers(dataset: Dataset, rows: np.ndarray, predicted: np.ndarray) -> dict[str, Any]:
    """`predicted` has the answer for each of the held-out `rows` of the training table."""
    dtype, order = _answer_type(dataset), _hash_order(dataset)
    is_held_out, answers = np.zeros(len(dataset), bool), dataset.y.copy()
    is_held_out[rows], answers[rows] = True, predicted
    is_wrong = answers != dataset.y
    order = order[np.cumsum(is_wrong[order]) <= MAX_ANSWER_BYTES // dtype.itemsize]
    return {
        "held_out": _to_text(np.packbits(is_held_out[order])),
        "wrong": _to_text(np.packbits(is_wrong[order[is_held_out[order]]])),
        "answers": _to_text(answers[order[is_wrong[order]]].astype(dtype)),
    }


def kept_answers(record: Any, dataset: Dataset) -> tuple[np.ndarray, np.ndarray]:
    """The held-out rows of the training table, ascending, and the answer that each got."""
    rows = _hash_order(dataset)[_set_bits(record["held_out"])]
    answers = dataset.y[rows]
    wrong = np.frombuffer(base64.b64decode(record["answers"]), _answer_type(dataset))
    answers[_set_bits(record["wrong"])] = wrong
    return np.sort(rows), answers[np.argsort(rows)]


def _hash_order(dataset: Dataset) -> np.ndarray:
    hashes = labelled_hashes(dataset)
    last = min(len(hashes), MAX_ROWS) - 1
    first = np.flatnonzero(hashes <= np.partition(hashes, last)[last])
    return first[np.argsort(hashes[first], kind="stable")][:MAX_ROWS]


def _answer_type(dataset: Dataset) -> np.dtype:
    classes = len(dataset.schema.classes)
    return np.dtype("<u2" if classes > 255 else "u1" if classes else "<f4")


def _to_text(array: np.ndarray) -> str:
    return base64.b64encode(array.tobytes()).decode()


def _set_bits(text: str) -> np.ndarray:
    return np.flatnonzero(np.unpackbits(np.frombuffer(base64.b64decode(text), np.uint8)))
