"""Read a project exported from Edge Impulse: its recordings, their labels and its test set."""

import re
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

import msgspec
import numpy as np

from id3gen.common.errors import InputError
from id3gen.common.progress import progress
from id3gen.data.options import FileOptions
from id3gen.data.readers.archives import Member, Members
from id3gen.data.readers.exports import acquisition
from id3gen.data.readers.exports.acquisition import Segment
from id3gen.data.readers.exports.parts import Parts
from id3gen.data.readers.files import naming_errors, read_member
from id3gen.model.schema import Schema
from id3gen.model.table.columns import Words
from id3gen.model.table.table import Table, counted, listed

INFO, STRUCTURED = "info.labels", "structured_labels.labels"
Decoded = TypeVar("Decoded")


class _Label(msgspec.Struct):
    type: str = "unlabeled"
    label: str = ""
    labels: list[Segment] | dict[str, str] = []


class _Entry(msgspec.Struct):
    path: str
    category: str = ""
    label: _Label = msgspec.field(default_factory=_Label)


class _Info(msgspec.Struct):
    files: list[_Entry]


class _Structured(msgspec.Struct, rename="camel"):
    structured_labels: dict[str, list[Segment]]


def is_edge_impulse(files: Members) -> bool:
    return any(path.name == INFO or _is_acquisition(path, files[path]) for path in files)


def read_edge_impulse(
    origin: Path, files: Members, tables: list[Path], options: FileOptions, schema: Schema | None
) -> Parts:
    """`tables` are the files of other formats, such as WAV and CSV."""
    entries, others = _entries(files), set(tables)
    paths = [p for p in files if p in entries or p in others or _is_acquisition(p, files[p])]
    if not paths:
        raise InputError(f"{origin} holds none of the files that its {INFO} lists.")
    parts, labels = [], []
    with progress(f"Reading {origin}", len(paths)) as advance:
        for path in paths:
            table, segments = _read_recording(path, files[path], options, schema)
            parts.append(table)
            label = entries[path].label if path in entries else None
            labels.append(label or (_Label("multi-label", labels=segments) if segments else None))
            advance(1)
    shared = [name for name in parts[0].names if all(name in part.names for part in parts)]
    if not shared:
        odd = next((part for part in parts if parts[0].names[0] not in part.names), parts[0])
        raise odd.error(f"it has {listed(odd.names)}, and {paths[0]} has {listed(parts[0].names)}.")
    skipped = []
    if unshared := sorted({name for part in parts for name in part.names} - set(shared)):
        skipped.append(f"the axes {listed(unshared)}: only some recordings have them")
    if absent := [str(path) for path in entries if path not in files]:
        skipped.append(f"{listed(absent, 3)}: in {INFO}, but not in the folder")
    is_test = [
        ((path in entries and entries[path].category) or path.parent.name) == "testing"
        for path in paths
    ]
    note = f"{counted(len(paths), 'recording')} from Edge Impulse"
    has_split = any(is_test) and not all(is_test)
    return Parts(
        paths,
        [
            replace(part, names=shared, columns=[part.columns[part.names.index(n)] for n in shared])
            for part in parts
        ],
        (note + f", {sum(is_test)} of them its test set" * has_split,),
        tuple(skipped),
        names=paths,
        labels=_labels_of_rows(paths, parts, labels) if any(labels) else None,
        is_test=is_test if has_split else None,
    )


def _is_acquisition(path: Path, member: Member) -> bool:
    has_suffix = path.suffix.lower() in acquisition.SUFFIXES
    return has_suffix and bool(re.match(acquisition.SIGNATURE, member.head()))


def _decode(member: Member, kind: type[Decoded]) -> Decoded:
    with naming_errors(member.origin):
        try:
            return msgspec.json.decode(member.open().read(), type=kind)
        except (msgspec.MsgspecError, RecursionError) as error:
            raise InputError(f"it is not valid as Edge Impulse's labels ({error}).") from None


def _entries(files: Members) -> dict[Path, _Entry]:
    """An export has labels at its top and again in each split, with paths relative to each."""
    entries: dict[Path, _Entry] = {}
    for path in sorted(files, key=lambda path: (path.name, -len(path.parts))):
        if path.name == INFO:
            entries |= {path.parent / e.path: e for e in _decode(files[path], _Info).files}
        elif path.name == STRUCTURED:
            for name, segments in _decode(files[path], _Structured).structured_labels.items():
                entry = entries.setdefault(path.parent / name, _Entry(name))
                entry.label = _Label("multi-label", labels=segments)
    return entries


def _read_recording(
    path: Path, member: Member, options: FileOptions, schema: Schema | None
) -> tuple[Table, list[Segment]]:
    if _is_acquisition(path, member):
        with naming_errors(member.origin):
            payload = acquisition.decode(member.open().read())
            table = acquisition.as_samples(payload)
        return replace(table, origin=member.origin), payload.structured_labels
    table = read_member(member, options, schema)
    if table.names[0] == "timestamp" and len(table) > 1:  # In its CSV, this is in milliseconds.
        interval = float(np.ptp(table.numbers(0).astype(float))) / (len(table) - 1)
        table = replace(table, names=table.names[1:], columns=table.columns[1:])
        table = acquisition.with_interval(table, interval)
    return table, []


def _labels_of_rows(paths: list[Path], tables: list[Table], labels: list[_Label | None]) -> Words:
    """A file that no list names has its label before the first dot. Unlabelled rows have ""."""
    codes, known = [], {"": 0}
    for path, table, label in zip(paths, tables, labels, strict=True):
        label = label or _Label("label", path.name.partition(".")[0])
        if isinstance(label.labels, dict):
            raise table.error("Edge Impulse's key-value labels are not read. Give one label.")
        rows = np.full(len(table), known.setdefault(label.label, len(known)), np.int32)
        for segment in label.labels:
            if not segment.start_index <= segment.end_index < len(table):
                raise table.error(
                    f"the label {segment.label!r} is for samples {segment.start_index} to "
                    f"{segment.end_index}, but the last is {len(table) - 1}."
                )
            code = known.setdefault(segment.label, len(known))
            rows[segment.start_index : segment.end_index + 1] = code
        codes.append(rows)
    return Words(np.concatenate(codes), [*known])[:]
