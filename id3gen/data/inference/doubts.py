"""Refuse a column that may be an ID or a measurement, where the choice changes the model.

If its order says nothing about the label, either reading gives much the same tree.
"""

import numpy as np

from id3gen.data.inference import identifiers
from id3gen.data.inference.groups import names_groups
from id3gen.data.inference.labels import Labels
from id3gen.data.inference.like import left_out_columns
from id3gen.data.inference.roles import kept_columns, named_columns
from id3gen.data.options import ReadOptions
from id3gen.model.schema import tidy
from id3gen.model.table.columns import Words
from id3gen.model.table.table import Table, as_option, name_words
from id3gen.model.table.times import DURATION_PATTERN, seconds

MIN_ROWS = 20
EPOCH_SECONDS = 1e9  # Unix times are above this.
MIN_AGREEMENT = 0.3  # between neighbours' labels, where 0 is chance and 1 is perfect


def refuse_doubtful_columns(
    table: Table, options: ReadOptions, reserved: set[int], labels: Labels
) -> None:
    if not (table.has_header or table.origin) or len(table) < MIN_ROWS:
        return
    settled = reserved | kept_columns(table, options) | named_columns(table, options.drop, "--drop")
    settled |= left_out_columns(table, options)
    for index, name in enumerate(table.names):
        doubt = None if index in settled else _other_reading(table, index)
        if doubt and _orders_labels(seconds(table.columns[index]), labels):
            is_text = isinstance(table.columns[index], Words)
            keep = as_option("--type", f"{name}=float") if is_text else as_option("--keep", name)
            raise table.error(
                f"{name!r} goes with the label. It may be {doubt}, which a tree would only "
                f"memorise ({as_option('--drop', name)}), or a measurement ({keep})."
            )


def _other_reading(table: Table, index: int) -> str | None:
    """What the column may be besides a measurement, if its name and values leave that open."""
    name, column = table.names[index], table.columns[index]
    if isinstance(column, Words):
        if not identifiers.is_timestamp_text(column) or identifiers.runs_forward(column):
            return None
        words = filter(None, map(tidy, column.words[: identifiers.SAMPLE_SIZE]))
        return "a time of day" if all(map(DURATION_PATTERN.fullmatch, words)) else None
    kind = identifiers.identifier_kind(column, name, index, table.has_header)
    counts_rows = column[0] in (0, 1) and bool((np.diff(column) == 1).all())
    if kind is None and name_words(name) & identifiers.TIME_WORDS:  # as `time_since_boot`
        return identifiers.TIMESTAMP if identifiers.runs_forward(column) else None
    if kind is None:  # such as row numbers under a name in another language
        is_spare = len(table.names) > 2 and len(name) > 1 and bool(table.origin)
        is_doubtful = is_spare and counts_rows and not names_groups(table, index)
        return identifiers.ROW_ID if is_doubtful else None
    if not table.has_header:  # A sweep rises in even steps too.
        return None if counts_rows or column[0] >= EPOCH_SECONDS else kind
    is_qualified = bool(name_words(name) - identifiers.HINT_WORDS)  # as `can_id` is
    is_doubtful = kind == identifiers.ROW_ID and is_qualified and name != "column_1"
    return kind if is_doubtful and np.mean(np.diff(column) == 1) < 0.8 else None


def _orders_labels(values: np.ndarray, labels: Labels) -> bool:
    """Whether rows that are neighbours by value have like labels, well beyond chance."""
    y = labels.y[np.argsort(values, kind="stable")]
    if labels.classes:
        unlike, by_chance = np.mean(y[1:] != y[:-1]), 1 - np.sum((np.bincount(y) / len(y)) ** 2)
    else:
        unlike, by_chance = np.mean(np.diff(y) ** 2), 2 * np.var(y)
    return bool(unlike < by_chance * (1 - max(MIN_AGREEMENT, 3 / np.sqrt(len(y)))))
