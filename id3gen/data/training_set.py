"""Build a training Dataset from a labelled table: infer its schema, and encode its rows."""

from itertools import starmap

import numpy as np

from id3gen.data.dataset import Dataset
from id3gen.data.inference import like, summary
from id3gen.data.inference.features import CATEGORY, numeric_feature
from id3gen.data.inference.groups import find_groups
from id3gen.data.inference.roles import (
    FeatureColumns,
    MissingValues,
    kept_columns,
    select_feature_columns,
)
from id3gen.data.inference.spellings import categorical_feature, has_codes
from id3gen.data.labelled_table import LabelledTable, read_weights
from id3gen.data.options import ReadOptions
from id3gen.data.source_rows import SourceRows
from id3gen.model.schema import Feature, Schema, Source
from id3gen.model.table.columns import Words, reduce_columns
from id3gen.model.table.encode import encode_table
from id3gen.model.table.table import Table, distinct_names


def build_dataset(
    labelled: LabelledTable,
    missing_values: MissingValues,
    options: ReadOptions,
    excluded: dict[int, str] | None = None,
    infers_groups: bool = True,
) -> Dataset:
    """`excluded` has the columns that the caller has already ruled out, each with its reason."""
    table, labels, excluded = labelled.table, labelled.labels, excluded or {}
    selected = select_feature_columns(table, options, labelled.reserved | set(excluded))
    features = _infer_features(selected, options)
    names = [feature.name for feature in features]
    label_name = distinct_names([*names, labelled.label_name])[-1]
    columns = zip(names, selected.table.columns, strict=True)
    written = {name: column.words for name, column in columns if isinstance(column, Words)}
    written[label_name] = list(labels.classes)
    codes = tuple(name for name, words in written.items() if has_codes(words, options.spellings))
    features = tuple(
        like.feature_like(old[0], feature, old[1], feature.name in codes) if old else feature
        for feature, old in zip(features, selected.old, strict=True)
    )
    class_names, y = like.numbered_classes(labels.classes, labels.y, options, label_name in codes)
    renamed = like.with_old_names(table, options)
    pairs = zip(table.names, renamed.names, strict=True)
    missing_values = {new: missing_values[name] for name, new in pairs if name in missing_values}
    source = _describe_source(renamed, [*names, label_name], missing_values, codes)
    schema = labelled.with_task(Schema(features, label_name, class_names, source))
    like.warn_of_new_inputs(features, options)
    in_use = labelled.reserved | kept_columns(table, options)
    classes = labels.y if labels.classes else None
    groups = find_groups(table, options, in_use, classes) if infers_groups else None
    dataset = Dataset(
        schema,
        encode_table(schema, selected.table),
        y,
        read_weights(table, options),
        groups.codes if groups else None,
        notes={"time_column": selected.time_column} if selected.time_column else {},
        source_rows=SourceRows.of(table, schema, options),
    )
    reasons = {table.names[index]: reason for index, reason in excluded.items()} | selected.excluded
    summary.log_dataset(dataset, reasons, labels.task_is_ambiguous)
    if table.origin:
        typed = zip(features, selected.requested_types, strict=True)
        summary.log_narrowing([feature for feature, requested in typed if requested is None])
    if groups and options.group is None:
        summary.log_groups(groups)
    if table.origin or table.has_header:
        summary.log_missing(dataset)
    return dataset


def _infer_features(selected: FeatureColumns, options: ReadOptions) -> tuple[Feature, ...]:
    table = selected.table
    if table.matrix is not None:  # One pass over the whole array beats a strided pass a column.
        low, high = (reduce_columns(ufunc, table.matrix).tolist() for ufunc in (np.fmin, np.fmax))

    def infer(index: int, requested: str | None) -> Feature:
        column = table.columns[index]
        if requested == CATEGORY or isinstance(column, Words):
            return categorical_feature(table, index, options.spellings)
        if table.matrix is not None:
            return numeric_feature(table, index, requested, low[index], high[index])
        return numeric_feature(
            table, index, requested, np.fmin.reduce(column), np.fmax.reduce(column)
        )

    return tuple(starmap(infer, enumerate(selected.requested_types)))


def _describe_source(
    table: Table, used: list[str], missing_values: MissingValues, as_written: tuple[str, ...]
) -> Source | None:
    """What is needed to read later tables the same way. `used` is the features, then the label."""
    columns = table.names
    if table.has_header and columns[0] == "column_1" and columns[0] not in used:
        columns = columns[1:]  # The row numbers that pandas and R write.
    source = Source(
        () if columns in (used, used[:-1]) else tuple(columns),
        {name: missing_values[name] for name in used if name in missing_values},
        as_written,
    )
    return None if source == Source() else source
