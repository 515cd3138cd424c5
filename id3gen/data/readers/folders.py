"""Read a folder or a zip file as one table, labelled by a column or by the paths of its files."""

import os
import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from id3gen.common.errors import InputError
from id3gen.common.files import StrPath
from id3gen.common.progress import progress
from id3gen.data.anomaly_labels import labels_given
from id3gen.data.inference.groups import RECORDING_WORDS, names_groups
from id3gen.data.inference.identifiers import is_timestamp_text
from id3gen.data.inference.labels import LABEL_NAMES, MAX_ARBITRARY_CLASSES
from id3gen.data.inference.roles import named_columns
from id3gen.data.options import FileOptions, LabelSource, ReadOptions
from id3gen.data.readers import archives, gzipped, path_labels
from id3gen.data.readers.archives import Members
from id3gen.data.readers.exports import edge_impulse, phones
from id3gen.data.readers.exports.parts import Parts
from id3gen.data.readers.files import read_member
from id3gen.data.readers.foreign import FOREIGN_FORMATS
from id3gen.data.readers.formats import readable_suffixes
from id3gen.model.schema import Schema, category_key
from id3gen.model.table.columns import Words, as_words, is_whole
from id3gen.model.table.joining import join, numbers_if_all_are
from id3gen.model.table.recordings import changes
from id3gen.model.table.table import Table, as_option, counted, distinct_names, listed

DOCUMENT_NAMES = ("readme", "license", "licence", "notes")
_PHYPHOX_METADATA = (("meta", "device.csv"), ("meta", "time.csv"))
_SENSOR_WORD = re.compile(
    r"(?<![a-z])(?:(?P<acceleration>acc(?:el(?:erometer|eration)?)?)|gyr(?:o(?:scope)?)?)(?![a-z])"
)


def read_folder(
    path: StrPath, options: FileOptions, schema: Schema | None, is_streaming: bool
) -> Table:
    """Each file starts a recording. `schema` has the inputs of the model that it is for."""
    try:
        parts = _read_parts(Path(path).expanduser(), options, schema)
    finally:
        archives.close_archives()
    tables = parts.tables
    file_of_row = np.arange(len(tables), dtype=np.int32).repeat([len(part) for part in tables])
    table = join(tables)
    table = replace(
        table,
        origin=os.fspath(path),
        files=Words(file_of_row, [*map(str, parts.paths)]),
        is_test=None if parts.is_test is None else np.array(parts.is_test)[file_of_row],
        format_notes=parts.notes,
        skipped=(*parts.skipped, *table.skipped),
    )
    files = parts.names or list(map(_unpacked_name, parts.paths))
    if not isinstance(options, ReadOptions):  # Rows to answer need no label.
        if not is_streaming:
            for part in tables:
                part.check_no_row_is_lost()
        return table
    if options.label is not None and options.label_from:
        raise InputError("give --label for a column, or --label-from for the paths, not both.")
    if parts.labels and options.label is None and not options.label_from:
        return _with_label(table, parts.labels, schema)
    may_have_label = parts.names is None and table.rates is None
    source = options.label_from or _label_source(
        table, files, options, schema, is_streaming, may_have_label
    )
    if source is None:
        return table
    labels = Words.of(path_labels.read_path_labels(files, source))
    table = _with_label(table, Words(labels.codes[file_of_row], labels.words), schema)
    return replace(
        table,
        categorical=table.categorical | {table.names[-1]},
        format_notes=(*table.format_notes, f"labelled as by --label-from {source}"),
    )


def _with_label(table: Table, labels: Words, schema: Schema | None) -> Table:
    names = distinct_names([*table.names, schema.label if schema else LABEL_NAMES[0]])
    return replace(table, names=names, columns=[*table.columns, labels])


def _read_parts(folder: Path, options: FileOptions, schema: Schema | None) -> Parts:
    files = archives.list_folder(folder) if folder.is_dir() else archives.list_archive(folder)
    zips = [file for file in files if file.suffix.lower() == archives.ZIP_SUFFIX]
    # Among plain tables, a zip file is more likely their backup than more of them.
    if zips and (not any(map(_is_table, files)) or phones.find_recordings(files)):
        for file in zips:
            files = archives.as_folder(file, archives.list_archive(folder / file)) | files
        files, zips = dict(sorted(files.items())), []
    tables = list(filter(_is_table, files))
    if parts := phones.read_phones(folder, files, options, schema):
        folders = set(phones.find_recordings(files))
        if stray := [file for file in tables if folders.isdisjoint(file.parents)]:
            raise InputError(f"{folder / stray[0]} lies among a phone's exports. Move it out.")
        return parts
    if isinstance(options, ReadOptions) and options.sensors:
        raise InputError(f"--sensors is for a phone's export, and {folder} holds none.")
    if edge_impulse.is_edge_impulse(files):
        return edge_impulse.read_edge_impulse(folder, files, tables, options, schema)
    _check_tables(folder, files, tables)
    read = []
    with progress(f"Reading {folder}", len(tables)) as advance:
        for file in tables:
            read.append(read_member(files[file], options, schema))
            advance(1)
    skipped = [f"{counted(len(zips), 'zip file')} beside the tables"] * bool(zips)
    return Parts(tables, read, (counted(len(tables), "file"),), tuple(skipped))


def _check_tables(folder: Path, files: Members, tables: list[Path]) -> None:
    if not tables:
        found = {_unpacked_name(file).suffix.lower() for file in files}
        refusals = [f.refusal for f in FOREIGN_FORMATS if found.intersection(f.suffixes)]
        advice = refusals or [f"No file there ends in {listed(readable_suffixes(), 3)}."]
        raise InputError(f"{folder} holds no table. {advice[0]}")
    seen: dict[str, tuple[bool, Path]] = {}
    for file in tables:
        if sensor := _SENSOR_WORD.search(name := str(file).lower()):
            is_acceleration = bool(sensor["acceleration"])
            kind, other = seen.setdefault(_SENSOR_WORD.sub("", name), (is_acceleration, file))
            if kind != is_acceleration:
                raise InputError(
                    f"{folder}: {other} and {file} seem to be two sensors of one recording. Join "
                    "them as columns of one table, or leave one out. If they are classes, give "
                    "them other names."
                )


def _unpacked_name(file: Path) -> Path:
    return file.with_suffix("") if file.suffix.lower() == gzipped.SUFFIX else file


def _is_table(file: Path) -> bool:
    file = _unpacked_name(file)
    is_document = file.stem.lower() in DOCUMENT_NAMES or file.parts[-2:] in _PHYPHOX_METADATA
    return file.suffix.lower() in readable_suffixes() and not is_document


def _file_of_row(table: Table) -> np.ndarray:
    assert table.files is not None
    return table.files.codes


def _if_in_subfolders(files: list[Path]) -> LabelSource | None:
    """Files need no class, but folders such as `ok` and `worn` must not all pass as normal."""
    return "folder" if len({file.parent for file in files}) > 1 else None


def _label_source(
    table: Table,
    files: list[Path],
    options: ReadOptions,
    schema: Schema | None,
    is_streaming: bool,
    may_have_label: bool,
) -> LabelSource | None:
    """The part of a path that gives its file's class, or None if a column holds the label."""
    if options.label is not None:
        return None
    if schema:
        has_label = table.find(schema.label) is not None or (
            not table.has_header and len(table.names) == len(schema.table_columns)
        )
        known = (*schema.classes, *labels_given((*schema.normal, *options.normal)))
        source = None if has_label else path_labels.source_of_known_classes(files, known)
        if source and schema.novelty == "anomaly" and not (schema.normal or options.normal):
            keys = map(category_key, path_labels.read_path_labels(files, source))
            return source if set(keys) & set(schema.classes) else _if_in_subfolders(files)
        return source
    if any(name.lower() in LABEL_NAMES[:-1] for name in table.names):
        return None
    if options.task == "anomaly" and not options.normal:
        return _if_in_subfolders(files)
    sources = path_labels.plausible_sources(files)
    index = _last_free_column(table, options)
    if index is None or not may_have_label or not _may_be_label(table, index, is_streaming):
        return path_labels.choose_source(table.origin, files, sources)
    column = numbers_if_all_are(table, index)
    # Paths that only count files, as `subject1` and `subject2` do, are no rival to a column.
    is_rival = len(set(path_labels.read_path_labels(files, "prefix"))) > 1 or sources != ["name"]
    varies_in_files = (changes(column) & ~changes(_file_of_row(table))).any()
    if not (sources and is_rival) or (isinstance(column, Words) and varies_in_files):
        return None
    if len(sources) == 1 and not varies_in_files:
        labels = path_labels.read_path_labels(files, sources[0])
        values = as_words(column[np.flatnonzero(changes(_file_of_row(table)))]).codes.tolist()
        if len(set(zip(labels, values, strict=True))) == len(set(labels)) == len(set(values)):
            return None  # Both readings divide the rows alike.
    name = table.names[index]
    raise table.error(
        f"the classes may be those of the column {name!r} ({as_option('--label', name)}), or "
        f"{path_labels.describe_sources(files, sources)}."
    )


def _last_free_column(table: Table, options: ReadOptions) -> int | None:
    taken = named_columns(table, options.drop, "--drop")
    for flag, name in (("--group", options.group_column), ("--weight", options.weight)):
        if name is not None and (name not in RECORDING_WORDS or table.find(str(name)) is not None):
            taken.add(table.index(name, flag))
    free = (index for index in reversed(range(len(table.names))) if index not in taken)
    return next((index for index in free if not names_groups(table, index)), None)


def _may_be_label(table: Table, index: int, is_streaming: bool) -> bool:
    """Text that varies, or a few whole numbers that recur and, among samples, seldom change."""
    if is_timestamp_text(written := table.columns[index]):
        return False
    column = numbers_if_all_are(table, index)
    if isinstance(written, Words) and isinstance(column, Words):
        is_number = ~table.parse(index)[1]  # Readings with a stray word are no label.
        return len(column.words) > 1 and is_number.sum() <= (~is_number).sum()
    assert not isinstance(column, Words)
    if not is_whole(column) or (is_streaming and 10 * changes(column).sum() > len(column)):
        return False
    return 1 < len(np.unique(column)) <= min(MAX_ARBITRARY_CLASSES, len(column) / 5)
