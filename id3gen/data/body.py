"""The rows below a header: which are data, which may be passed over, and which are errors."""

import re
from dataclasses import replace

import numpy as np

from id3gen.data.cells import Dialect, read_cells
from id3gen.data.separators import tokenise
from id3gen.model.columns import Column, Words, cell
from id3gen.model.errors import InputError
from id3gen.model.table import Table, counted

_TOTAL = re.compile(
    r"(grand )?(totals?|sum|summe|average|mean|gesamt|合计|总计|平均):?", re.IGNORECASE
)


def read_body(
    text: bytes, dialect: Dialect, start: int, names: list[str], used: int, numeric: set[int]
) -> Table:
    """The rows from line `start` on. Each must have the first `used` of its cells."""
    columns, ragged = read_cells(text, dialect, start, len(names), numeric)
    uneven = {number: _split(line, dialect) for number, line in ragged.items()}
    evened = {
        ragged[number].encode(): _padded(ragged[number], len(names) - len(cells), dialect)
        for number, cells in uneven.items()
        if len(cells) >= used and any(cells) and not any(cells[len(names) :])
    }
    if evened:  # Trailing separators on some rows only.
        text = b"".join(evened.get(line, line) + b"\n" for line in text.splitlines())
        columns, ragged = read_cells(text, dialect, start, len(names), numeric)
        uneven = {number: uneven.get(number, ()) for number in ragged}
    count = len(columns[0]) + len(uneven)
    numbers = np.arange(start + 1, start + 1 + count)
    numbers = np.delete(numbers, np.array(list(uneven), int) - start - 1)
    table = Table(names, columns, row_numbers=numbers)
    _check_quotes(table, dialect)
    blank = _blank_rows(table, text, dialect, start + count)
    last = int(numbers[~blank].max(initial=0))
    gaps = np.append(numbers[blank], [n for n, cells in uneven.items() if not any(cells)])
    skipped = [counted(len(gaps), "blank row")] if len(gaps) else []
    skipped += _pass_over({n: cells for n, cells in uneven.items() if any(cells)}, names, last)
    table = replace(table, breaks=tuple(np.searchsorted(numbers, gaps).tolist()))
    if len(gaps):
        table = table.take(np.flatnonzero(~blank))
    ended = text.endswith((b"\n", b"\r")) or last < start + count
    if len(table) > 2 and (reason := _is_not_data(table, ended)):
        skipped.append(f"row {last}: {reason}")
        table = table.take(np.arange(len(table) - 1))
    if not len(table):
        raise InputError("there is no whole row of data.")
    return replace(table, skipped=tuple(skipped))


def _split(line: str, dialect: Dialect) -> tuple[str, ...]:
    rows = tokenise([line], dialect.separator, dialect.quote)
    return rows[0].cells if rows else ()


def _padded(line: str, lacking: int, dialect: Dialect) -> bytes:
    if lacking < 0:
        return line.rsplit(dialect.separator, -lacking)[0].encode()
    return (line + dialect.separator * lacking).encode()


def _check_quotes(table: Table, dialect: Dialect) -> None:
    """A quote that is never closed swallows the rows after it into one cell."""
    for index, column in enumerate(table.columns):
        if isinstance(column, Words) and re.search("[\r\n]", "".join(map(str, column.words))):
            rests = [re.split("[\r\n]", str(word), maxsplit=1)[1:] for word in column.words]
            least = len(table.names) - 1
            open_quote = [bool(r) and r[0].count(dialect.separator) >= least for r in rests]
            problem = "runs on into the next rows. Close its quote."
            table.check(index, np.array(open_quote)[column.codes], problem)


def _blank_rows(table: Table, text: bytes, dialect: Dialect, records: int) -> np.ndarray:
    rows = np.flatnonzero(_is_empty(table.columns[0]))
    for column in table.columns[1:]:
        if len(rows):
            rows = rows[_is_empty(column[rows])]
    # Among numbers `NA` has been read as empty, so look at the lines themselves.
    if len(rows) and len(lines := text.splitlines()) == records:
        nothing = f" \t{dialect.separator}{dialect.quote}".encode()
        rows = rows[[not lines[table.row_number(row) - 1].strip(nothing) for row in rows]]
    blank = np.zeros(len(table), bool)
    blank[rows] = True
    return blank


def _is_empty(column: Column) -> np.ndarray:
    if isinstance(column, Words):
        return np.array([not str(word).strip() for word in column.words], bool)[column.codes]
    return np.isnan(column)


def _pass_over(uneven: dict[int, tuple[str, ...]], names: list[str], last: int) -> list[str]:
    """Say why each row of the wrong width is no data, or refuse it. `last` is the last good row."""
    skipped, comments = [], 0
    for number, cells in uneven.items():
        if cells[0].startswith(("#", "//")):
            comments += 1
        elif number > last and len(cells) < len(names) and (len(cells) == 1 or not skipped):
            start = " ".join(cells)[:40]
            skipped.append(f"row {number} ({start!r}): at the end, and cut off or no row at all")
        elif len(cells) < len(names):
            raise InputError(
                f"row {number} stops before column {names[len(cells)]!r}: it has "
                f"{counted(len(cells), 'cell')}, not {len(names)}. Complete or delete the row."
            )
        else:
            raise InputError(
                f"row {number} goes on past the last column, {names[-1]!r}: it has {len(cells)} "
                f"cells, not {len(names)}. Put quotes around a cell that holds a separator."
            )
    return ([counted(comments, "comment line")] if comments else []) + skipped[:5]


def _is_not_data(table: Table, ended: bool) -> str | None:
    """Why a last row of the right width is not data, if it is not."""
    words = [cell(column, -1) for column in table.columns]
    for column, word in zip(table.columns, words, strict=True):
        if _is_new(column) and _TOTAL.fullmatch(str(word)):
            below_numbers = any(isinstance(other, np.ndarray) for other in table.columns)
            if below_numbers and next(w for w in words if w != "") == word:
                return f"it holds totals ({word!r})"
    column, word = table.columns[-1], str(words[-1])
    if ended or not (_is_new(column) and word) or word[-1].isdigit():
        return None
    assert isinstance(column, Words)
    others = zip(map(str, column.words), column.counts, strict=True)
    whole = next(
        (w.strip() for w, count in others if count > 2 and w.strip().startswith(word)), word
    )
    return f"the file ends in the middle of {whole!r}" if whole != word else None


def _is_new(column: Column) -> bool:
    """Whether the last row's word is in no other row."""
    return isinstance(column, Words) and column.counts[column.codes[-1]] == 1
