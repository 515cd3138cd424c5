"""How much each row counts: its own weight, and its class's."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from id3gen.common.errors import InputError
from id3gen.data.copies import find_copies
from id3gen.data.dataset import Dataset
from id3gen.model.schema import Schema
from id3gen.model.table.columns import Words
from id3gen.model.table.encode import category_codes

MAX_SAMPLES = 2**31
MAX_WEIGHT = 1e38  # A model keeps each node's weight as a float32.


def counts_and_weights(
    dataset: Dataset, class_weight: str | dict[Any, float] | None
) -> tuple[np.ndarray, np.ndarray]:
    """How many samples each row stands for, and the weight of each such sample.

    Integer row weights count as repeated rows. With other weights a row stays one sample.
    Copies of a row add their weight to it, but no samples.
    Where all rows are alike, the array is a broadcast view that takes no memory.
    """
    sample_counts = sample_weights = np.broadcast_to(1.0, len(dataset))
    row_weights = dataset.weights
    if (
        row_weights is not None
        and (row_weights == np.floor(row_weights)).all()
        and row_weights.sum() < MAX_SAMPLES
    ):
        sample_counts = row_weights
    elif row_weights is not None:
        sample_weights = row_weights
    if class_weight is not None:
        sample_weights = sample_weights * class_weights(dataset, class_weight)[dataset.y]
    if row_weights is not None and (sample_counts * (sample_weights / MAX_WEIGHT)).sum() > 1:
        raise InputError(f"the weights add up to over {MAX_WEIGHT:g}. Scale them down.")
    return _merge_copies(dataset, sample_counts, sample_weights)


def _merge_copies(
    dataset: Dataset, counts: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    rows: np.ndarray | slice = slice(None)
    if dataset.weights is None:
        copies = dataset.copies
    else:
        rows = np.flatnonzero(dataset.weights)
        has_classes = dataset.schema.task.has_classes
        copies = find_copies(dataset.X[rows], dataset.y[rows], has_classes, counts[rows])
    if copies is None:
        return counts, weights
    totals = np.bincount(copies.distinct, counts[rows] * weights[rows])
    per_sample = totals / np.bincount(copies.distinct, copies.samples)
    merged = np.zeros((2, len(dataset)))
    merged[:, rows] = copies.samples, per_sample[copies.distinct]
    return merged[0], merged[1]


def class_weights(dataset: Dataset, class_weight: str | dict[Any, float]) -> np.ndarray:
    classes = dataset.schema.classes
    if class_weight == "balanced":
        totals = np.bincount(dataset.y, dataset.weights, len(classes))
        return totals.sum() / np.count_nonzero(totals) / np.where(totals > 0, totals, 1)
    if isinstance(class_weight, str):
        pairs = [part.rpartition("=")[::2] for part in class_weight.split(",")]
    else:
        pairs = list(class_weight.items())  # type: ignore[arg-type]
    values = []
    for _, text in pairs:
        try:
            weight = float(text)
        except ValueError:
            weight = math.nan
        if not 0 <= weight <= 1e12:
            raise InputError(
                f"--class-weight cannot be {class_weight!r}. Give balanced, or weights from 0 to "
                f"1e12 such as {classes[0]}=5,{classes[-1]}=1."
            )
        values.append(weight)
    weights = np.ones(len(classes))
    weights[class_numbers(dataset.schema, [label for label, _ in pairs], "--class-weight")] = values
    return weights


def class_numbers(schema: Schema, labels: Sequence[Any], option: str) -> list[int]:
    """Of the classes that an option names."""
    classes = schema.classes
    numbers = category_codes(classes, Words.of(labels)).tolist()
    if min(numbers, default=0) < 0:
        known = ", ".join(map(str, classes[:20])) + (", ..." if len(classes) > 20 else "")
        label = labels[numbers.index(min(numbers))]
        raise InputError(f"{option} names {label!r}, which is not a class: {known}.")
    return numbers
