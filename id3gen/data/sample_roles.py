"""The columns of raw samples that are no channel: those that name a recording or tell the time."""

import re
from dataclasses import dataclass, field

import numpy as np

from id3gen.data import identifiers
from id3gen.data.features import interpret
from id3gen.data.options import ReadOptions
from id3gen.data.roles import named_columns, type_requests
from id3gen.model.columns import Column, Words, is_whole
from id3gen.model.recordings import beginnings, changes
from id3gen.model.table import Table

MARKER, TEXT = "the same throughout a recording", "not a number"
_MARKER_WORD = re.compile(
    "rec|record(ing)?|take|trial|run|session|subject|participant|person|user|volunteer|patient|"
    "file|series|segment|sequence|capture|episode|exp(eriment)?|gesture|rep(etition)?|set|batch|"
    "window|sample|example|instance|case|group|device|id"
)
_NUMBERING_WORDS = frozenset(("no", "nr", "num", "number", "index", "idx", "name"))


@dataclass
class Roles:
    """Columns by their place in the table."""

    markers: list[int] = field(default_factory=list)
    clocks: list[int] = field(default_factory=list)
    left_out: dict[int, str] = field(default_factory=dict)  # with the reason


def sample_roles(
    table: Table, options: ReadOptions, reserved: set[int], begins: np.ndarray, size: int
) -> Roles:
    """`begins` are rows that are known to begin a recording. A dropped column still marks one."""
    roles = Roles()
    if not (table.has_header or table.origin):  # An array is taken as it is.
        return roles
    kept = named_columns(table, options.keep, "--keep")
    kept |= {table.index(column, "--type") for column, _ in type_requests(options) if column}
    dropped = named_columns(table, options.drop, "--drop")
    channels = []
    for index in sorted(set(range(len(table.names))) - reserved - kept):
        name, column = table.names[index], table.columns[index]
        if isinstance(column, Words) and identifiers.is_stamp_column(column):
            roles.clocks.append(index)
            continue
        is_named = _is_marker_name(name)
        if not (is_named or index in dropped):
            column = interpret(table, index, f"use --drop {name}")
        if _is_marker(column, is_named, begins, size):
            roles.markers.append(index)
            roles.left_out[index] = MARKER
        elif isinstance(column, Words) or name in table.categorical:
            roles.left_out[index] = TEXT
        elif identifiers.why_left_out(column, name, index, table.has_header) in (
            identifiers.TIMESTAMP,
            identifiers.COUNTER,
        ):
            roles.clocks.append(index)
        elif index not in dropped:
            channels.append(index)
    # A class number or a person's age would be learned by heart, and the device will not have it.
    begins = begins | beginnings(table, roles.markers, roles.clocks, size)
    steady = [index for index in channels if _is_steady(table.columns[index], begins)]
    if len(steady) < len(channels):
        roles.left_out |= dict.fromkeys(steady, MARKER)
    return roles


def _is_steady(column: Column, begins: np.ndarray) -> bool:
    """Whether whole numbers change, but only between recordings."""
    moves = changes(column)[1:]
    is_whole_number = isinstance(column, np.ndarray) and is_whole(column)
    return bool(moves.any() and begins[1:][moves].all() and is_whole_number)


def _is_marker_name(name: str) -> bool:
    words = identifiers.name_words(name) - _NUMBERING_WORDS
    return bool(words) and all(map(_MARKER_WORD.fullmatch, words))


def _is_marker(column: Column, is_named: bool, begins: np.ndarray, size: int) -> bool:
    runs = changes(column)
    run_length = len(runs) / runs.sum()
    if is_named:
        return bool(run_length >= 2)
    if isinstance(column, Words):
        return bool(run_length >= size)
    # Whatever it is called: whole numbers that never recur, and change with every recording.
    return bool(
        run_length >= size
        and begins[1:].any()
        and runs[begins].all()
        and is_whole(column)
        and len(np.unique(column)) == runs.sum()
    )
