"""The columns of a table that are not features: its label, sample weights and groups."""

import logging
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from msgspec import structs

from id3gen.common.errors import InputError
from id3gen.data.anomaly_labels import may_hold_verdicts, normal_classes
from id3gen.data.inference.labels import LABEL_NAMES, Labels, check_default_label, read_labels
from id3gen.data.inference.roles import named_columns, requested_task
from id3gen.data.options import ReadOptions
from id3gen.model.schema import Schema
from id3gen.model.table.columns import Words
from id3gen.model.table.encode import category_codes
from id3gen.model.table.table import Table, as_table, counted, distinct_names
from id3gen.model.tasks import ANOMALY_CLASSES

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class LabelledTable:
    """The rows of a training table that have a label."""

    table: Table
    label_name: str
    labels: Labels  # `labels.y` has a value for each row of `table`
    reserved: set[int]  # the columns of the label, groups and weights
    normal: tuple[str, ...] | None = None  # only for anomalies: the labels that mean normal

    def with_task(self, schema: Schema) -> Schema:
        """The schema, with what its classes alone do not say."""
        if self.normal is None:
            return schema
        return structs.replace(schema, novelty="anomaly", normal=self.normal)


def label_table(table: Table, y: Any, options: ReadOptions) -> LabelledTable:
    """Find and read the label, and drop the rows that have none."""
    if not len(table):
        raise table.error("there are no rows to learn from.")
    if options.task == "anomaly":
        return _label_anomalies(table, y, options)
    if options.normal:
        raise InputError("--normal is for --task anomaly. Give that too.")
    label_source, index = find_label_column(table, y, options)
    name, is_in_table = label_source.names[index], label_source is table
    task = requested_task(table, index, options) if is_in_table else options.task
    labels = read_labels(label_source, index, task, options.spellings)
    if is_in_table and y is None and options.label is None and options.task is None:
        check_default_label(table, index, labels)
    reserved = _group_and_weight_columns(table, options) | ({index} if is_in_table else set())
    table, y = drop_unlabelled_rows(table, labels.y, labels.is_present, name)
    return LabelledTable(table, name, replace(labels, y=y), reserved)


def _label_anomalies(table: Table, y: Any, options: ReadOptions) -> LabelledTable:
    """Without a label, every row is normal."""
    reserved = _group_and_weight_columns(table, options)
    if y is None and options.label is None:
        index = _column_of_verdicts(table, options, reserved)
        if index is None:
            name = distinct_names([*table.names, LABEL_NAMES[0]])[-1]
            labels = Labels(ANOMALY_CLASSES, np.zeros(len(table), np.int32))
            return LabelledTable(table, name, labels, reserved, normal=())
        y = table.names[index]
    as_classes = structs.replace(options, task="classify", normal=())
    labelled = label_table(table, y, as_classes)
    classes = labelled.labels.classes
    normal = normal_classes(table, labelled.label_name, classes, options.normal)
    is_anomaly = ~np.isin(np.arange(len(classes)), category_codes(classes, Words.of(normal)))
    labels = Labels(ANOMALY_CLASSES, is_anomaly.astype(np.int32)[labelled.labels.y])
    return replace(labelled, labels=labels, normal=normal)


def _column_of_verdicts(table: Table, options: ReadOptions, reserved: set[int]) -> int | None:
    """One that is named as a label is, or else the last, if it holds words such as `fault`."""
    taken = reserved | named_columns(table, options.drop, "--drop")
    taken |= named_columns(table, options.keep, "--keep")
    free = [index for index in range(len(table.names)) if index not in taken]
    named = [index for index in free if table.names[index].lower() in LABEL_NAMES[:-1]]
    last = [index for index in free[-1:] if options.normal or may_hold_verdicts(table, index)]
    return next(iter(named + last), None)


def find_label_column(table: Table, y: Any, options: ReadOptions) -> tuple[Table, int]:
    """The table that holds the label (`table`, or one made of `y`), and its column index there."""
    name = y if isinstance(y, str) else options.label
    if y is not None and not isinstance(y, str):
        return _table_of_y(y, len(table), name), 0
    if name is not None:
        return table, table.index(name, "--label")
    taken = _group_and_weight_columns(table, options) | named_columns(table, options.drop, "--drop")
    free = [index for index in range(len(table.names)) if index not in taken]
    if not free:
        raise table.error("no column is left to be the label. Drop fewer.")
    return table, free[-1]


def drop_unlabelled_rows(
    table: Table, y: np.ndarray, has_label: np.ndarray, label_name: str
) -> tuple[Table, np.ndarray]:
    if not has_label.any():
        raise table.error(
            f"no row has a value for the label {label_name!r}. Name another with --label."
        )
    if has_label.all():
        return table, y
    first = table.row_number(int(has_label.argmin()))
    log.warning(
        f"skipped {counted(int((~has_label).sum()), 'row')} with no value for the label "
        f"{label_name!r} (first: row {first}). Fill in their labels to use them."
    )
    rows = np.flatnonzero(has_label)
    kept = table.take(rows)
    after_dropped = np.flatnonzero(np.diff(rows) > 1) + 1  # No window may span a dropped row.
    breaks = tuple(sorted({*kept.breaks, *after_dropped.tolist()}))
    return replace(kept, breaks=breaks), y[has_label]


def read_weights(table: Table, options: ReadOptions) -> np.ndarray | None:
    if options.weight is None:
        return None
    index = table.index(options.weight, "--weight")
    weights = table.numbers(index).astype(np.float64)
    invalid = ~np.isfinite(weights) | (weights < 0)
    table.check(index, invalid, "is not a weight. Give each row a number of 0 or more.")
    if not weights.any():
        raise table.error(f"every weight in {table.names[index]!r} is 0.")
    return weights


def _table_of_y(y: Any, row_count: int, name: object) -> Table:
    name = name or getattr(y, "name", None) or next(iter(getattr(y, "columns", ())), None)
    shape = np.asarray(y, object).shape if isinstance(y, list | tuple) else np.shape(y)
    if shape not in ((row_count,), (row_count, 1)):
        raise InputError(
            f"y must hold one label for each of {row_count:,} rows; its shape is {shape}."
        )
    return as_table({name or "label": y if len(shape) == 1 else np.asarray(y)[:, 0]})


def _group_and_weight_columns(table: Table, options: ReadOptions) -> set[int]:
    names = {"--group": options.group_column, "--weight": options.weight}
    return {table.index(name, flag) for flag, name in names.items() if name is not None}
