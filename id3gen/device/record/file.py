"""A table of recordings in long form: `recording`, each channel, a clock, and `label`."""

import csv
import io
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from id3gen.common import outputs
from id3gen.common.errors import InputError
from id3gen.common.files import write_atomically
from id3gen.model.table.columns import parse_number

RECORDING_COLUMN, LABEL_COLUMN = "recording", "label"
CLOCK_COLUMN = "host_timestamp_ms"  # Training takes the sample rate from it.


class RecordingFile:
    """Appends one recording to a table, and never rewrites the rows of earlier ones."""

    def __init__(self, path: Path, label: str, force: bool = False) -> None:
        _check_text(label, "--label")
        self.path, self.label = path, label
        self.channels: tuple[str, ...] = ()
        self.number = 1
        self._has_clock = True  # A table that was begun without one gets none.
        self._order: list[int] = []
        self._preamble = ""  # what must come before the first new row
        outputs.check_output(path, outputs.RECORDINGS, force=force)
        # A file that --force gives up is kept until there are samples to replace it.
        self._is_new = not path.exists() or outputs.is_foreign(path, outputs.RECORDINGS)
        with self._reporting_errors():
            size = 0 if self._is_new else self._size()
            if size:
                self._read()
        self._found = (self.channels, self._preamble, size)

    def fits(self, names: Sequence[str]) -> bool:
        """Whether values of these names, or of none, match the columns that the table came with."""
        columns = self._found[0]
        return not columns or (
            len(names) == len(columns) and sorted(_filled(names, columns)) == sorted(columns)
        )

    def mismatch(self, names: Sequence[str]) -> str:
        sent = ", ".join(names) if all(names) else f"{len(names)} values a line"
        return (
            f"the sketch prints {sent}, but {self.path} has {', '.join(self._found[0])}. "
            "Record to another file, or name the values with --channels."
        )

    def start(self, names: Sequence[str]) -> None:
        """Match a line's values to the columns, and drop any rows of this recording so far."""
        if not self.fits(names):
            raise InputError(self.mismatch(names))
        self.channels, self._preamble, size = self._found
        if not self.channels:
            self.channels = tuple(name or f"ch{i}" for i, name in enumerate(names, 1))
            check_channels(self.channels)
            self._preamble = _csv([(RECORDING_COLUMN, *self.channels, CLOCK_COLUMN, LABEL_COLUMN)])
        if self._order:
            with self._reporting_errors():
                self._truncate(size)
        self._order = [_filled(names, self.channels).index(column) for column in self.channels]

    def append(self, rows: Sequence[Sequence[str]], milliseconds: int) -> None:
        ending = (milliseconds, self.label) if self._has_clock else (self.label,)
        cells = [(self.number, *(row[i] for i in self._order), *ending) for row in rows]
        text = self._preamble + _csv(cells)
        if self._is_new:
            write_atomically(self.path, text)
        else:
            self._extend(text)
        self._preamble, self._is_new = "", False

    def _extend(self, text: str) -> None:
        with self._reporting_errors():
            size = self._size()
            try:
                with self.path.open("ab") as file:
                    file.write(text.encode())
            except OSError:
                self._truncate(size)  # A full disk takes part of a line.
                raise

    def _size(self) -> int:
        return self.path.stat().st_size if self.path.is_file() else 0

    def _truncate(self, size: int) -> None:
        if self._size() > size:
            os.truncate(self.path, size)

    def _read(self) -> None:
        with self.path.open(encoding="utf-8-sig", newline="") as file:
            rows = filter(None, csv.reader(file))
            header = next(rows, [])
            if len(header) < 3 or (header[0], header[-1]) != (RECORDING_COLUMN, LABEL_COLUMN):
                raise self._wrong_format()
            numbers = {row[0].strip() for row in rows}
        self._has_clock = header[-2] == CLOCK_COLUMN
        self.channels = tuple(header[1 : -2 if self._has_clock else -1])
        self.number = 1 + max((int(text) for text in numbers if text.isdecimal()), default=0)
        with self.path.open("rb") as raw:
            raw.seek(-1, os.SEEK_END)
            self._preamble = "" if raw.read() in b"\r\n" else "\n"

    def _wrong_format(self) -> InputError:
        return InputError(
            f"{self.path} is not a table of recordings: UTF-8 with commas, whose first column is "
            f"{RECORDING_COLUMN!r} and last {LABEL_COLUMN!r}. Record to another file."
        )

    @contextmanager
    def _reporting_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise InputError(f"cannot write {self.path}: {error.strerror}.") from None
        except (UnicodeDecodeError, csv.Error):
            raise self._wrong_format() from None


def _filled(names: Sequence[str], columns: Sequence[str]) -> list[str]:
    """A value without a name belongs to the column in its place."""
    return [name or column for name, column in zip(names, columns, strict=True)]


def check_channels(names: Sequence[str]) -> None:
    for name in names:
        _check_text(name, "a channel's name")
    columns = (RECORDING_COLUMN, *names, CLOCK_COLUMN, LABEL_COLUMN)
    if len({name.casefold() for name in columns}) < len(columns):
        raise InputError(
            f"the channels {', '.join(names)} must differ from each other and from "
            f"{RECORDING_COLUMN!r}, {CLOCK_COLUMN!r} and {LABEL_COLUMN!r}. "
            "Name them with --channels."
        )


def _check_text(text: str, what: str) -> None:
    if not text or not text.isprintable():
        raise InputError(f"{what} cannot be {text!r}. Use a word such as walking.")
    if text[0] in "=+-@" and parse_number(text) is None:
        raise InputError(
            f"{what} cannot start with {text[0]!r}, which a spreadsheet takes for a formula."
        )


def _csv(rows: Sequence[Sequence[object]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue()
