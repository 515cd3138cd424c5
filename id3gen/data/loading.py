"""The entry points that load a file, folder, frame or array, for training or for a model."""

import logging
import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from id3gen.common.errors import InputError
from id3gen.common.files import StrPath
from id3gen.data.anomaly_labels import NORMAL, with_normal
from id3gen.data.dataset import Dataset
from id3gen.data.inference import summary
from id3gen.data.inference.doubts import refuse_doubtful_columns
from id3gen.data.inference.groups import find_groups
from id3gen.data.inference.labels import encode_labels
from id3gen.data.inference.roles import MissingValues, missing_values_by_column
from id3gen.data.labelled_table import (
    drop_unlabelled_rows,
    find_label_column,
    label_table,
    read_weights,
)
from id3gen.data.options import FileOptions, ReadOptions
from id3gen.data.source_rows import SourceRows
from id3gen.data.training_set import build_dataset
from id3gen.data.windows.labelling import labelled_windows
from id3gen.model.extractors import Extracted, ExtractorName, extractor_of
from id3gen.model.schema import Schema
from id3gen.model.table.columns import is_blank, mask_values
from id3gen.model.table.encode import align, encode_table, table_for
from id3gen.model.table.recording_lists import labels_per_sample, table_of_recordings
from id3gen.model.table.recordings import rate_ratios, recording_starts_for
from id3gen.model.table.resampling import resample
from id3gen.model.table.table import Table, as_table
from id3gen.model.windows.features import Samples

DEFAULTS = ReadOptions()

log = logging.getLogger(__name__)

# By extractor: how labelled inputs, and the table that they came from, become labelled features.
_EXTRACT_LABELLED: dict[ExtractorName, Callable[[Schema, Dataset, Table], Dataset]] = {
    "table": lambda schema, inputs, table: inputs,
    "window": lambda schema, inputs, table: _labelled_windows(schema, inputs, table),
}


def load_table(
    source: Any,
    options: FileOptions = DEFAULTS,
    schema: Schema | None = None,
    is_streaming: bool = False,
) -> tuple[Table, MissingValues]:
    """The raw table of a path, `-`, frame or array, and the `--missing` values masked in it.

    `schema` is that of the model that the rows are for, if there is one. Streaming input (raw
    samples) may also be several recordings.
    """
    inputs = schema and extractor_of(schema).input_schema(schema)
    is_streaming = extractor_of(schema).is_streaming if schema else is_streaming
    if isinstance(source, str | os.PathLike):
        table = _read_path(source, options, inputs, is_streaming)
    elif is_streaming and (recordings := table_of_recordings(source, schema)):
        table = recordings
    else:
        table = table_for(inputs, source) if inputs else as_table(source)
    if not is_streaming and (options.rate or table.rates is not None):
        what = "--rate" if options.rate else "audio, like any file with a sample rate,"
        raise table.error(f"{what} is for windows over raw samples. Train with --window.")
    if isinstance(options, ReadOptions) and isinstance(options.group, tuple):
        _check_groups(table, len(options.group))
    if schema and options.rate:
        table = replace(table, stated_rate=options.rate)
    if table.origin or schema is None:
        summary.log_table(table)
    missing_values = missing_values_by_column(table, options)
    return _mask_missing(table, missing_values), missing_values


def load_dataset(source: Any, y: Any = None, options: ReadOptions = DEFAULTS) -> Dataset:
    """A training set. The label is `y` if that is given, and else a column of `source`."""
    table, missing_values = load_table(flat_as_column(source, y, options), options)
    labelled = label_table(table, y, options)
    refuse_doubtful_columns(labelled.table, options, labelled.reserved, labelled.labels)
    return replace(build_dataset(labelled, missing_values, options), is_test=labelled.table.is_test)


def load_extracted(source: Any, schema: Schema, options: FileOptions = DEFAULTS) -> Extracted:
    """The features that a model reads from `source`. A label and extra columns are ignored."""
    table, _ = load_table(source, options, schema)
    extractor = extractor_of(schema)
    if not extractor.is_streaming:
        table.check_no_row_is_lost()
    return extractor.extract(schema, table)


def load_labelled(source: Any, y: Any, schema: Schema, options: ReadOptions = DEFAULTS) -> Dataset:
    """A test set for a model. A class that the schema lacks is -1."""
    table, _ = load_table(source, options, schema)
    loaded = _test_set_or_matrix(schema, table, labels_per_sample(table, y), options)
    if not isinstance(loaded, Dataset) and schema.novelty == "anomaly" and not schema.normal:
        log.info("  There is no label, so every row counts as normal, as in training.")
        loaded = _test_set_or_matrix(schema, table, np.full(len(table), NORMAL), options)
    if not isinstance(loaded, Dataset):
        raise table.error(
            f"there is no value for the label {schema.label!r}. Name its column with --label."
        )
    return loaded


def encode_any(table: Table, y: Any, schema: Schema, options: ReadOptions) -> Dataset | np.ndarray:
    """What `load_labelled` gives if the rows have a label, and else their feature matrix."""
    return _test_set_or_matrix(schema, table, labels_per_sample(table, y), options)


def flat_as_column(source: Any, y: Any, options: ReadOptions = DEFAULTS) -> Any:
    """Where `y` is given separately or not needed, a flat list is one column and not one row."""
    holds_label = y is None and options.task != "anomaly"
    if holds_label or isinstance(source, str | os.PathLike | Table) or not _is_flat(source):
        return source
    return np.asarray(source)[:, None]


def resampled(
    inputs: Dataset, is_start: np.ndarray, ratios: np.ndarray
) -> tuple[Dataset, np.ndarray]:
    """Labelled samples at the model's rate, and which of them start a recording."""
    if (ratios == 1).all():
        return inputs, is_start
    samples = Samples(inputs.X, np.flatnonzero(is_start))
    samples, rows = resample(samples, inputs.schema.features, ratios)
    is_start = np.zeros(len(rows), bool)
    is_start[samples.firsts] = True
    return replace(inputs.take(rows), X=samples.readings), is_start


def _labelled_windows(schema: Schema, inputs: Dataset, table: Table) -> Dataset:
    is_start = recording_starts_for(schema, table)
    ratios = rate_ratios(schema, table, np.flatnonzero(is_start))
    return labelled_windows(schema, *resampled(inputs, is_start, ratios))


def _check_groups(table: Table, count: int) -> None:
    if table.origin:
        raise InputError("for a file or a folder, `group` is the name of a column.")
    if count != (needed := table.items.max(initial=-1) + 1):
        noun = "rows" if table.recordings is None else "recordings"
        raise InputError(f"`group` has {count:,} values, but there are {needed:,} {noun}.")


def _is_flat(source: Any) -> bool:
    if isinstance(source, list | tuple):
        return bool(source) and np.isscalar(source[0])
    is_1d = len(getattr(source, "shape", ())) == 1
    if is_1d and len(source) and np.ndim(next(iter(source))):  # recordings, as objects
        return False
    return is_1d and not getattr(getattr(source, "dtype", None), "names", None)


def _read_path(
    path: StrPath, options: FileOptions, schema: Schema | None, is_streaming: bool
) -> Table:
    # Imported late, so that loading an array does not pay for importing Arrow.
    from id3gen.data.readers.archives import is_archive
    from id3gen.data.readers.files import read_file
    from id3gen.data.readers.folders import read_folder

    local = Path(path).expanduser()
    if path != "-" and (local.is_dir() or is_archive(local)):
        return read_folder(path, options, schema, is_streaming)
    if isinstance(options, ReadOptions) and options.sensors:
        raise InputError(f"--sensors is for a phone's export, and {path} is a single file.")
    return read_file(path, options, schema)


def _mask_missing(table: Table, missing_values: MissingValues) -> Table:
    if not missing_values:
        return table
    pairs = zip(table.names, table.columns, strict=True)
    columns = [mask_values(column, missing_values.get(name, ())) for name, column in pairs]
    return replace(table, columns=columns, matrix=None)


def _test_set_or_matrix(
    schema: Schema, table: Table, y: Any, options: ReadOptions
) -> Dataset | np.ndarray:
    extractor = extractor_of(schema)
    input_schema = extractor.input_schema(schema)
    aligned, input_count = align(input_schema, table), len(input_schema.features)
    if y is not None or options.label is not None:
        label_source, label_index = find_label_column(table, y, options)
    elif len(aligned.names) > input_count and not is_blank(aligned.columns[-1]).all():
        label_source, label_index = aligned, input_count
    else:
        return extractor.extract(schema, table).matrix
    y, has_label = encode_labels(with_normal(schema, options.normal), label_source, label_index)
    table, y = drop_unlabelled_rows(table, y, has_label, label_source.names[label_index])
    if not has_label.all():
        aligned = aligned.take(np.flatnonzero(has_label))
    in_use = {table.find(name) for name in (*input_schema.names, label_source.names[label_index])}
    classes = y if schema.task.has_classes else None
    groups = find_groups(table, options, {i for i in in_use if i is not None}, classes)
    inputs = Dataset(
        input_schema,
        encode_table(input_schema, aligned),
        y,
        read_weights(table, options),
        groups.codes if groups else None,
        source_rows=SourceRows.of(
            table, input_schema, options, label_source.columns[label_index][has_label]
        ),
    )
    return _EXTRACT_LABELLED[extractor.name](schema, inputs, table)
