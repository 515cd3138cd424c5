"""Rows, recordings and subjects under the names that they have in the user's data."""

from pathlib import PurePath

import numpy as np

from id3gen.data.dataset import Dataset
from id3gen.data.inference.groups import names_groups
from id3gen.model.schema import Schema, spelling_key
from id3gen.model.table.columns import Column, Words, as_words, cell


def row_name(dataset: Dataset, row: int) -> str:
    """Its number, as an error would give it, after its file if there are several."""
    if dataset.source_rows is None:
        return str(row)
    table, index = dataset.source_rows.table, int(dataset.source_rows.rows[row])
    number = str(table.row_number(index))
    return number if table.files is None else f"{cell(table.files, index)}: {number}"


def naming_columns(dataset: Dataset) -> dict[str, Words]:
    """What names each row's subject, recording or file, by the name of its column."""
    if dataset.source_rows is None:
        return {}
    table, rows = dataset.source_rows.table, dataset.source_rows.rows
    declared = {dataset.source_rows.group, *getattr(dataset.schema.source, "markers", ())}
    found = {
        name: _names(table.columns[index][rows])
        for index, name in enumerate(table.names)
        if name in declared or names_groups(table, index)
    }
    if table.files is not None:
        return {"file": table.files[rows]} | found
    if table.recordings is not None:
        return {"recording": _names(table.recordings[rows])} | found
    return found


def _names(column: Column) -> Words:
    words = as_words(column)
    names = Words.of(map(spelling_key, words.words))
    return Words(names.codes[words.codes], names.words)


def groupings(dataset: Dataset) -> dict[str, Words]:
    """The naming columns, and any part of the files' paths by which rows are held out."""
    found = naming_columns(dataset)
    if (files := found.get("file")) is None or dataset.groups is None:
        return found
    paths = [PurePath(str(file)) for file in files.words]
    for name, parts in {
        "file name": Words.of(path.stem for path in paths),
        "folder": Words.of(path.parts[0] for path in paths),
        "subfolder": Words.of(path.parent.name for path in paths),
    }.items():
        codes = parts.codes[files.codes]
        pairs = np.unique(codes.astype(np.int64) << 32 | dataset.groups)
        if len(pairs) == len(parts.words) == len(np.unique(dataset.groups)):
            return found | {name: Words(codes, parts.words)}
    return found


def recordings(dataset: Dataset) -> Words:
    """Each window's recording, such as "recording 12, subject 3"."""
    assert dataset.samples and dataset.starts is not None
    numbers = dataset.samples.recording_of(dataset.starts)
    _, firsts, codes = np.unique(numbers, return_index=True, return_inverse=True)
    columns = naming_columns(dataset).items()
    names = Words.of(
        ", ".join(f"{name} " * (name != "file") + str(cell(words, row)) for name, words in columns)
        for row in firsts
    )
    unique = []
    for row, code, count in zip(firsts, names.codes, names.counts[names.codes], strict=True):
        name = str(names.words[code])
        if not name or count > 1:
            name = f"{name or 'the recording'} near row {_row_in(dataset, row)}"
        unique.append(name)
    return Words(codes, list(unique))


def _row_in(dataset: Dataset, window: int) -> int:
    """The number of a row in a window."""
    source = dataset.source_rows
    return source.table.row_number(source.rows[window]) if source else window


def class_name(schema: Schema, number: int) -> str:
    return str(schema.answers[number]) if number >= 0 else "(a new class)"
