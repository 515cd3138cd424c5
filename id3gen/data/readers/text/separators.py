"""Sample the first lines of a text table, and detect its separator."""

import csv
import io
import re
from collections import Counter
from dataclasses import dataclass
from typing import BinaryIO

from id3gen.common.errors import InputError
from id3gen.model.table.columns import parse_number
from id3gen.model.table.times import TIMESTAMP_PATTERN

SPACE = " "
SEPARATORS = {"\t": "tab", ";": "semicolon", ",": "comma", "|": "bar", SPACE: "space"}
HEAD_LINES, HEAD_BYTES, MIN_HEAD_LINES = 300, 100_000, 8
MAX_LINE_BYTES = 4_000_000

_OTHER_SEPARATOR = re.compile(r"[,;\t|]|\d +[-\d]")


@dataclass(frozen=True)
class Row:
    cells: tuple[str, ...]  # Without surrounding spaces.
    line: int  # The line on which it starts, from 0.
    is_prose: bool = False  # A comment, or words with spaces after their commas.
    starts_quoted: bool = False

    @property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell]


def head_lines(stream: BinaryIO, skip: int) -> list[bytes]:
    """The lines to skip, and then enough lines to detect the layout from."""
    text = io.TextIOWrapper(stream, "latin-1", newline="")  # It splits at CR, LF and CRLF.
    lines: list[bytes] = []
    size = 0
    while len(lines) - skip < (MIN_HEAD_LINES if size > HEAD_BYTES else HEAD_LINES):
        if not (line := text.readline(MAX_LINE_BYTES + 1)):
            break
        if len(line) > MAX_LINE_BYTES:
            raise InputError(f"row {len(lines) + 1} is over the limit of {MAX_LINE_BYTES:,} bytes.")
        size += len(line) if len(lines) >= skip else 0
        lines.append(line.encode("latin-1"))
    text.detach()
    return lines


def tokenise(lines: list[str], separator: str, quote: str = '"') -> list[Row]:
    """Split lines into rows of cells, without the empty rows."""
    if separator == SPACE:
        lines = [line.replace("\t", SPACE).strip(" \r\n") + "\n" for line in lines]
    reader = csv.reader(lines, delimiter=separator, quotechar=quote, skipinitialspace=True)
    rows, line = [], 0
    try:
        for cells in reader:
            stripped, text = tuple(cell.strip() for cell in cells), lines[line]
            rows.append(Row(stripped, line, _is_prose(text), text.startswith(quote)))
            line = reader.line_num
    except csv.Error:  # A cell is over the size limit: keep its line as one cell, and stop.
        rows.append(Row((lines[line],), line))
    return [row for row in rows if any(row.cells)]


def _is_prose(line: str) -> bool:
    return line.startswith(("#", "//")) or (", " in line and " " in line.replace(", ", "").strip())


def modal_width(rows: list[Row]) -> int:
    """The commonest number of cells in a row. Titles have few, so wide rows weigh more."""
    widths = Counter(len(row.cells) for row in rows)
    return max(widths, key=lambda width: (widths[width] * min(width, 8), width), default=0)


def parse_separator(given: str) -> str:
    by_name = {name: character for character, name in SEPARATORS.items()} | {"\\t": "\t"}
    separator = by_name.get(given.lower(), given)
    if len(separator) != 1 or not separator.isascii() or separator in '"\r\n\0':
        raise InputError(f"--separator cannot be {given!r}. Give one character, tab or space.")
    return separator


def find_separator(lines: list[str]) -> str:
    """The separator that gives rows of equal width and leaves the fewest others in the cells."""
    text = "".join(lines)
    scores = {
        separator: _score(tokenise(lines, separator))
        for separator in SEPARATORS
        if separator in text or separator == SPACE
    }
    best = max(scores, key=scores.__getitem__)
    return best if scores[best] else ","


def _score(rows: list[Row]) -> float:
    """The fraction of rows of the modal width, weighted by how cleanly their cells are split."""
    width = modal_width(rows)
    regular = [row for row in rows if len(row.cells) == width]
    if len(regular) < 0.3 * len(rows) or all(len(row.filled) < 2 for row in regular):
        return 0
    cells = [cell for row in regular[-30:] for cell in row.cells[:100]]
    suspect = [c for c in cells if _OTHER_SEPARATOR.search(c) and not is_value(c)]
    purity = 1 - sum(map(len, suspect)) / max(1, sum(map(len, cells)))
    return len(regular) / len(rows) * (0.5 + purity)


def is_value(cell: str) -> bool:
    """Whether a cell is a number (either decimal mark) or a time; `NA` is not."""
    if len(cell) > 50:
        return False
    value = parse_number(cell, ".")
    value = parse_number(cell, ",") if value is None else value
    if value is None:
        return bool(TIMESTAMP_PATTERN.fullmatch(cell))
    return value == value
