"""Named columns from a file, a frame or an array, before roles and types are inferred."""

import difflib
import os
import re
import shlex
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from id3gen.common import limits
from id3gen.common.errors import InputError
from id3gen.model.schema import tidy
from id3gen.model.table.columns import MISSING_NUMBERS, Column, Words, as_column, cell, parse_number
from id3gen.model.table.times import DURATION_PATTERN, seconds

_BOOLEANS = dict.fromkeys(MISSING_NUMBERS, np.nan) | {"false": 0.0, "true": 1.0}
_PLAIN_NUMBERS = re.compile(r"[-+.0-9e ]*")


@dataclass(frozen=True, eq=False)
class Table:
    """Columns of equal length, with what a message needs to point at a cell."""

    names: list[str]
    columns: list[Column]
    has_header: bool = True  # Else the names are defaults, such as x0 or column_1.
    origin: str = ""  # The file's name; empty for data in memory.
    row_numbers: np.ndarray | None = None  # From 1 in a file, with its header; else from 0.
    matrix: np.ndarray | None = None  # The array of numbers whose columns these are.
    decimal: str | None = None  # The decimal mark, where the file or the user has shown it.
    categorical: frozenset[str] = frozenset()  # Columns that the source declares to be so.
    breaks: tuple[int, ...] = ()  # Indices of the rows that follow a blank line.
    gaps: tuple[int, ...] = ()  # Those of them where samples were lost within one recording.
    files: Words | None = None  # In a folder, each row's file, relative to `origin`.
    recordings: np.ndarray | None = None  # Of several in memory, the one that each row is from.
    rates: np.ndarray | None = None  # Each row's sample rate in Hz, where files tell it.
    stamps: np.ndarray | None = None  # Seconds, where a serial monitor or an export gives them.
    is_test: np.ndarray | None = None  # Which rows an export has set aside for testing.
    stated_rate: float | None = None  # The rate in Hz that the user says the rows have.
    is_numbered: bool = False  # A frame whose columns have numbers for names.
    doubtful_rows: tuple[int, ...] = ()  # Numbers of skipped rows that may have been data.
    format_notes: tuple[str, ...] = ()  # How the file is written, for the summary.
    skipped: tuple[str, ...] = ()  # What was skipped and why, for the summary.

    def __len__(self) -> int:
        return len(self.columns[0]) if self.columns else 0

    def take(self, rows: np.ndarray) -> "Table":
        """The rows at these ascending indices."""
        numbers = rows if self.row_numbers is None else self.row_numbers[rows]

        def moved(places: tuple[int, ...]) -> tuple[int, ...]:
            found = np.unique(np.searchsorted(rows, places)).tolist()
            return tuple(row for row in found if 0 < row < len(rows))

        return replace(
            self,
            columns=[column[rows] for column in self.columns],
            row_numbers=numbers,
            matrix=None,
            files=None if self.files is None else self.files[rows],
            recordings=None if self.recordings is None else self.recordings[rows],
            rates=None if self.rates is None else self.rates[rows],
            stamps=None if self.stamps is None else self.stamps[rows],
            is_test=None if self.is_test is None else self.is_test[rows],
            breaks=moved(self.breaks),
            gaps=moved(self.gaps),
        )

    @property
    def items(self) -> np.ndarray:
        """For data in memory, each row's place in what was given: its recording, or its row."""
        places = self.row_numbers if self.recordings is None else self.recordings
        return np.arange(len(self)) if places is None else places

    def row_number(self, row: int) -> int:
        return int(row if self.row_numbers is None else self.row_numbers[row])

    def error(self, problem: str) -> InputError:
        return InputError(f"{self.origin}: {problem}" if self.origin else problem)

    def check(self, index: int, invalid: np.ndarray, problem: str) -> None:
        """Raise an error that names the first cell of a column for which `invalid` is true."""
        if invalid.any():
            row, others = int(invalid.argmax()), int(invalid.sum()) - 1
            value = cell(self.columns[index], row)
            origin = self.origin
            if self.files is not None:
                origin = str(Path(origin, str(self.files.words[self.files.codes[row]])))
            elif self.recordings is not None:
                origin = f"recording {self.recordings[row]}"
            raise replace(self, origin=origin).error(
                f"row {self.row_number(row)}, column {self.names[index]!r}: "
                f"{repr(value) if value != '' else 'an empty cell'}"
                f"{f' (and {others:,} more)' if others else ''} {problem}"
            )

    def check_no_row_is_lost(self) -> None:
        """For rows to answer: skipping one would shift the answers after it."""
        if self.doubtful_rows:
            raise self.error(
                f"row {min(self.doubtful_rows)} is empty or incomplete, so it may be a row to "
                "answer or no row at all. Write ? for each missing value, or delete the row."
            )

    def find(self, name: str) -> int | None:
        """The column of this name; failing that, the only one that is spelled nearly so."""
        if name in self._index_by_name:
            return self._index_by_name[name]
        close = self._indices_by_key.get(name_key(name), [])
        return close[0] if len(close) == 1 else None

    def index(self, name: str | int, option: str) -> int:
        """The column that an option names, or numbers from 1."""
        found = self.find(str(name))
        # An array's columns are x0, x1, ..., so a bare number could mean either of two.
        if found is None and str(name).isdecimal() and (self.origin or self.has_header):
            found = int(name) - 1 if 1 <= int(name) <= len(self.names) else None
        if found is None:
            close = difflib.get_close_matches(str(name), self.names, n=1)
            advice = f"Did you mean {close[0]!r}?" if close else f"It has {listed(self.names)}."
            raise self.error(f"{option}: the table has no column {name!r}. {advice}")
        return found

    def parse(self, index: int) -> tuple[np.ndarray, np.ndarray]:
        """For each word of a column: its number, and whether it failed to be one."""
        column = self.columns[index]
        assert isinstance(column, Words)
        mark = self.decimal or "."
        if mark == "." and _PLAIN_NUMBERS.fullmatch(" ".join(map(str, column.words))):
            # A fast path, since there may be a million distinct numbers.
            with suppress(ValueError, OverflowError):
                return np.array(column.words, float), np.zeros(len(column.words), bool)
        values = [parse_number(word, mark) for word in column.words]
        if self.decimal is None and any("," in str(word) for word in column.words):
            other = [parse_number(word, ",") for word in column.words]
            if other.count(None) < values.count(None):
                values = other
            elif None not in other + values:
                ambiguous = np.array(["," in str(word) for word in column.words])[column.codes]
                self.check(index, ambiguous, "can be read two ways. Give --decimal point or comma.")
        return np.array(values, float), np.array([value is None for value in values], bool)

    def numbers(self, index: int, advice: str = "") -> np.ndarray:
        """A column that must hold numbers, with NaN for the missing. True and false are 1 and 0."""
        column = self.columns[index]
        if not isinstance(column, Words):
            return column
        if all(tidy(word).lower() in _BOOLEANS for word in column.words):
            return np.array([_BOOLEANS[tidy(word).lower()] for word in column.words])[column.codes]
        values, failed = self.parse(index)
        if failed.any() and (failed | np.isnan(values)).all() and _are_durations(column, failed):
            return seconds(column)
        if self.origin and not self.has_header and failed[column.codes[0]]:
            advice += ". If the row holds names, use --header"
        problem = f"is not a number. Correct it, or give it to --missing if it means that{advice}."
        self.check(index, failed[column.codes], problem)
        return values[column.codes]

    @cached_property
    def _index_by_name(self) -> dict[str, int]:
        return {name: index for index, name in enumerate(self.names)}

    @cached_property
    def _indices_by_key(self) -> dict[str, list[int]]:
        found: dict[str, list[int]] = {}
        for index, name in enumerate(self.names):
            found.setdefault(name_key(name), []).append(index)
        return found


def _are_durations(column: Words, chosen: np.ndarray) -> bool:
    return all(DURATION_PATTERN.fullmatch(tidy(column.words[i])) for i in np.flatnonzero(chosen))


def as_option(flag: str, value: str) -> str:
    """An option and its value for advice, safe to paste into a POSIX shell."""
    return f"{flag}{'=' if value.startswith('-') else ' '}{shlex.quote(value)}"


def name_key(name: str) -> str:
    """A key for loose matching, equal for `Body mass (g)` and `body_mass_g`."""
    return re.sub(r"[\s_()\[\]]+|(?<=\w)[-.](?=[^\W\d])", "", tidy(name).casefold())


def name_words(name: str) -> set[str]:
    """The lower-case words of a column name, split at punctuation and camelCase."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z][a-zD])", " ", name)
    return set(re.findall(r"[^\W_]+|#", spaced.casefold()))


def _quoted(value: object) -> str:
    return repr(value[:60] if isinstance(value, str) else value)


def listed(values: Sequence[object], most: int = 8, show: Callable[[object], str] = _quoted) -> str:
    """Such as "'a', 'b' and 7 more"."""
    rest = f" and {len(values) - most:,} more" if len(values) > most else ""
    return ", ".join(map(show, values[:most])) + rest


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def check_width(columns: int) -> None:
    limits.check_limit(columns, limits.MAX_FEATURES + 1, "columns", "Keep fewer in the table.")


def distinct_names(names: Iterable[object]) -> list[str]:
    """Tidy names, with `column_3` for a blank third one and `a_2` for a second `a`."""
    taken: dict[str, int] = {}
    for position, given in enumerate(names, 1):
        name = base = tidy(given) or f"column_{position}"
        while name in taken:
            taken[base] += 1
            name = f"{base}_{taken[base]}"
        taken[name] = 1
    return list(taken)


def as_table(rows: Any) -> Table:
    """Convert an array, a list of rows, a dict of columns, a list of dicts or a data frame."""
    try:
        return _convert(rows)
    except InputError:
        raise
    except (TypeError, ValueError) as error:
        raise InputError(f"this {type(rows).__name__} is not a table: {error}.") from None


def _convert(rows: Any) -> Table:
    if isinstance(rows, Table):
        return rows
    if isinstance(rows, str | os.PathLike):
        raise InputError("give rows here, not a path. id3gen.predict(model, path) reads a file.")
    if hasattr(rows, "collect_schema") and hasattr(rows, "collect"):  # a lazy Polars frame
        rows = rows.collect()
    if hasattr(rows, "iloc") and rows.ndim == 2:
        if list(rows.columns) == list(range(rows.shape[1])):
            return replace(_unnamed([as_column(s) for _, s in rows.items()]), is_numbered=True)
        return _named(list(rows.items()))
    if hasattr(rows, "columns"):  # Polars and Arrow
        return _named([(name, rows[name]) for name in getattr(rows, "column_names", rows.columns)])
    if isinstance(rows, Mapping) or (hasattr(rows, "iloc") and rows.index.dtype.kind == "O"):
        return _named([(name, v if _is_sequence(v) else [v]) for name, v in rows.items()])
    if isinstance(rows, list | tuple) and rows and all(isinstance(r, Mapping) for r in rows):
        return _from_dicts(rows)
    return _from_array(rows.toarray() if hasattr(rows, "toarray") else rows)


def _from_dicts(rows: Sequence[Mapping]) -> Table:
    """An absent key is a missing value, unless the row has it in another spelling."""
    names = dict.fromkeys(name for row in rows for name in row)
    spellings: dict[str, list[Any]] = {}
    for name in names:
        spellings.setdefault(name_key(str(name)), []).append(name)
    for alike in spellings.values():
        if len(alike) > 1 and not any(all(name in row for name in alike) for row in rows):
            raise InputError(
                f"the rows' keys {listed(alike)} may be one column or several. "
                "Spell them alike, or give each row all of them."
            )
    return _named([(name, [row.get(name) for row in rows]) for name in names])


def _is_sequence(value: Any) -> bool:
    return isinstance(value, list | tuple) or np.ndim(value) > 0


def _from_array(rows: Any) -> Table:
    if isinstance(rows, list | tuple) and len({np.ndim(r) and len(r) for r in rows[:1000]}) > 1:
        raise ValueError("its rows differ in length")
    array = np.ma.filled(rows.astype(float), np.nan) if np.ma.is_masked(rows) else np.asarray(rows)
    if array.dtype.names:
        return _named([(name, np.atleast_1d(array[name])) for name in array.dtype.names])
    if array.dtype.kind in "US" and not isinstance(rows, np.ndarray):
        array = np.asarray(rows, object)  # NumPy would have turned NaN into a word.
    if array.ndim not in (1, 2) or array.dtype.kind == "c":
        raise ValueError("give rows and columns of real numbers or text")
    array = np.atleast_2d(array.view(np.uint8) if array.dtype == bool else array)
    check_width(array.shape[1])
    if array.dtype.kind in "iuf":
        return replace(_unnamed(list(array.T)), matrix=array)
    return _unnamed([as_column(column) for column in array.T])


def _unnamed(columns: list[Column]) -> Table:
    return Table([f"x{index}" for index in range(len(columns))], columns, has_header=False)


def _named(items: list[tuple[Any, Any]]) -> Table:
    check_width(len(items))
    names = distinct_names(name for name, _ in items)
    columns = [as_column(values) for _, values in items]
    if len({len(column) for column in columns}) > 1:
        raise ValueError("its columns differ in length")
    if any(isinstance(column, np.ndarray) and column.ndim != 1 for column in columns):
        raise ValueError("a cell holds more than one value")
    kinds = [str(getattr(v, "dtype", getattr(v, "type", ""))).lower() for _, v in items]
    categorical = frozenset(
        name
        for name, kind in zip(names, kinds, strict=True)
        if kind.startswith(("categor", "enum", "dictionary", "bool"))
    )
    is_numbered = all(map(str.isdecimal, names))
    return Table(names, columns, categorical=categorical, is_numbered=is_numbered)
