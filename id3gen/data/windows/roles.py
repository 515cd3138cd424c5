"""Find the columns of raw samples that are not channels.

A marker identifies a recording, so a new one starts where it changes. A clock is a timestamp or
a sample counter, so a new recording starts where it jumps.
"""

import re
from dataclasses import dataclass, field

import numpy as np

from id3gen.data.inference import identifiers
from id3gen.data.inference.features import parse_if_numeric
from id3gen.data.inference.groups import NUMBERING_WORDS, names_groups
from id3gen.data.inference.roles import kept_columns, named_columns
from id3gen.data.options import ReadOptions
from id3gen.model.table.columns import Column, Words, is_whole
from id3gen.model.table.recordings import changes, recording_starts
from id3gen.model.table.table import Table, as_option, name_words

MARKER, TEXT = "the same throughout a recording", "not a number"
CLOCKS = identifiers.TIMESTAMP, identifiers.COUNTER
FIRST_UNNAMED = "ch1"  # as `id3gen record` names it
_MARKER_WORD = re.compile(
    "rec|record(ing)?|take|trial|run|session|subject|participant|person|user|volunteer|patient|"
    "file|series|segment|sequence|capture|episode|exp(eriment)?|gesture|rep(etition)?|set|batch|"
    "window|sample|example|instance|case|group|device|id"
)


@dataclass
class SampleRoles:
    """Column indices by role."""

    markers: list[int] = field(default_factory=list)
    clocks: list[int] = field(default_factory=list)
    excluded: dict[int, str] = field(default_factory=dict)  # with the reason

    def add_marker(self, index: int) -> None:
        self.markers.append(index)
        self.excluded[index] = MARKER


def sample_roles(
    table: Table, options: ReadOptions, reserved: set[int], is_start: np.ndarray, window_size: int
) -> SampleRoles:
    """`is_start` has the known starts of recordings. A dropped column can still be a marker."""
    roles = SampleRoles()
    if not (table.has_header or table.origin):  # An array is taken as it is.
        return roles
    kept = kept_columns(table, options)
    dropped = named_columns(table, options.drop, "--drop")
    numbers: dict[int, np.ndarray] = {}
    for index in sorted(set(range(len(table.names))) - reserved - kept):
        name, column = table.names[index], table.columns[index]
        if isinstance(column, Words) and identifiers.is_timestamp_text(column):
            roles.clocks.append(index)
        elif (names_groups(table, index) or _is_marker_name(name)) and _mean_run_length(
            column
        ) >= 2:
            roles.add_marker(index)
        else:
            column = (
                column
                if index in dropped
                else parse_if_numeric(table, index, f"use {as_option('--drop', name)}")
            )
            if isinstance(column, Words) and _mean_run_length(column) >= window_size:
                roles.add_marker(index)
            elif isinstance(column, Words) or name in table.categorical:
                roles.excluded[index] = TEXT
            elif identifiers.identifier_kind(column, name, index, table.has_header) in CLOCKS:
                roles.clocks.append(index)
            elif (
                _is_unrecognised_clock(column, name, index)
                if table.has_header
                else _is_uptime(column)
            ):
                roles.clocks.append(index)
                roles.excluded[index] = identifiers.TIMESTAMP
            else:
                numbers[index] = column
    slow = {i: c for i, c in numbers.items() if _mean_run_length(c) >= window_size and is_whole(c)}
    if kept or set(numbers) - set(slow) - dropped:  # Else they are the only channels.
        _classify_slow_columns(table, slow, roles, is_start, window_size)
    return roles


def _classify_slow_columns(
    table: Table,
    slow: dict[int, np.ndarray],
    roles: SampleRoles,
    is_start: np.ndarray,
    window_size: int,
) -> None:
    """Integers that stay constant for a window or longer may be metadata, whatever their name."""
    for index, column in slow.items():
        if is_start[1:].any() and changes(column)[is_start].all():  # a serial number
            roles.add_marker(index)
    is_start = is_start | recording_starts(table, roles.markers, roles.clocks, window_size)
    for index, column in slow.items():
        changed = changes(column)
        if changed[1:].any() and is_start[changed].all():  # a class's number, or a person's age
            roles.excluded[index] = MARKER


def _is_unrecognised_clock(column: np.ndarray, name: str, index: int) -> bool:
    """Clocks that the rules for tables miss: a default or long name, or a coarse tick."""
    if name_words(name) & identifiers.TIME_WORDS and len(column) > 2:
        steps = np.diff(column.astype(np.float64))
        if np.mean(steps > 0) >= 0.95 and identifiers.is_regular(steps):
            return True
    if name == FIRST_UNNAMED:  # Many sketches print millis() or a count before the readings.
        reason = identifiers.identifier_kind(column, name, 0, named=False)
        return reason == identifiers.TIMESTAMP or bool(reason and _counts_up(column))
    ticks = column[changes(column)]  # A clock in whole seconds stands still for many samples.
    return (
        len(name) > 2  # `t` may as well be a temperature.
        and _counts_up(ticks)
        and identifiers.identifier_kind(ticks, name, index, named=True) == identifiers.TIMESTAMP
    )


def _is_uptime(column: np.ndarray) -> bool:
    """A clock with no name, in any place: whole numbers beyond a reading's 24 bits that rise."""
    if len(column) < 8 or not (np.median(column) > 2**24 and is_whole(column)):
        return False
    steps = np.diff(column.astype(np.float64))
    return bool(np.mean(steps >= 0) >= 0.95 and np.mean(steps > 0) >= 0.5)


def _counts_up(column: np.ndarray) -> bool:
    return len(column) > 2 and bool(np.mean(np.diff(column.astype(np.float64)) == 1) >= 0.8)


def _is_marker_name(name: str) -> bool:
    words = name_words(name) - (NUMBERING_WORDS - {"id"})
    return bool(words) and all(map(_MARKER_WORD.fullmatch, words))


def _mean_run_length(column: Column) -> float:
    return len(column) / changes(column).sum()
