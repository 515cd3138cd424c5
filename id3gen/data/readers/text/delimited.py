"""Read delimited text (CSV, TSV or space-separated), detecting its dialect and layout."""

import re
from dataclasses import replace
from typing import BinaryIO

import numpy as np

from id3gen.common.errors import InputError
from id3gen.data.inference.roles import type_requests
from id3gen.data.options import FileOptions, ReadOptions
from id3gen.data.readers.capture.lines import COLOUR, STAMP, stamp_seconds
from id3gen.data.readers.text import separators
from id3gen.data.readers.text.arrow import Dialect
from id3gen.data.readers.text.body import read_body
from id3gen.data.readers.text.header import TextLayout, find_layout
from id3gen.data.readers.text.separators import SEPARATORS, SPACE, Row, head_lines, tokenise
from id3gen.model.schema import Schema
from id3gen.model.table.columns import MISSING_NUMBERS, is_blank, parse_number
from id3gen.model.table.table import Table, counted, distinct_names, name_key

_ANSI_COLOUR, _SERIAL_MONITOR_TIME = (re.compile(p.pattern.encode()) for p in (COLOUR, STAMP))
_DECLARED_SEPARATOR = re.compile(r'"?sep=([,;|\t])"?\s*', re.IGNORECASE)
_THOUSANDS_OR_DECIMAL = re.compile(r"-?[1-9]\d{0,2}\.\d{3}")
_DECIMAL_MARKS = {"point": ".", "comma": ","}


class _SerialLogFilter:
    """Removes colour codes, the Serial Monitor's times and headers that a board printed again."""

    def __init__(self, head: bytes) -> None:
        self.has_monitor_times = bool(_SERIAL_MONITOR_TIME.search(head))
        self.header = b""
        self.found_repeat = False

    def __call__(self, text: bytes) -> bytes:
        if b"\x1b" in text:
            text = _ANSI_COLOUR.sub(b"", text)
        if self.has_monitor_times:
            text = _SERIAL_MONITOR_TIME.sub(b"", text)
        if self.header and self.header in text:
            line = rb"(?<![^\r\n])" + re.escape(self.header) + rb"(?![^\r\n])"
            text, repeats = re.subn(line, b"", text)
            self.found_repeat |= repeats > 0
        return text

    @property
    def skipped(self) -> list[str]:
        clock = (
            ["the Serial Monitor's time at the start of each line"]
            if self.has_monitor_times
            else []
        )
        return clock + (["the header where it is repeated"] if self.found_repeat else [])


def read_delimited(stream: BinaryIO, options: FileOptions, schema: Schema | None) -> Table:
    """Read UTF-8 text, detecting whatever `options` does not give."""
    skip = options.skip or 0
    head = head_lines(stream, skip)
    line_filter = _SerialLogFilter(b"".join(head))
    lines = ["\n"] * len(head[:skip]) + [line_filter(line).decode() for line in head[skip:]]
    separator = _choose_separator(lines, options, schema)
    rows = tokenise(lines, separator)
    if not rows:
        raise InputError("there is no table in it" + (" after --skip." if skip else "."))
    layout = find_layout(rows, options.header, schema)
    if layout.header and any(map(str.isalpha, header := lines[layout.header.line])):
        line_filter.header = header.rstrip("\r\n").encode()
    names = distinct_names(layout.header.cells if layout.header else [""] * layout.width)
    decimal = choose_decimal(layout, names, separator, options)
    dialect = choose_dialect(layout, names, separator, decimal, options, schema)
    stream.seek(sum(map(len, head[: layout.start])))
    table = read_body(stream, dialect, layout.start, names, line_filter)
    format_notes = [f"{SEPARATORS.get(separator, separator)}-separated"] if separator != "," else []
    format_notes += ["decimal commas"] if decimal == "," else []
    format_notes += [] if layout.header else ["no header"]
    table = replace(
        table,
        has_header=layout.header is not None,
        stamps=_monitor_times(stream, table) if line_filter.has_monitor_times else None,
        format_notes=tuple(format_notes),
        doubtful_rows=(*_doubtful_first_rows(lines, layout), *table.doubtful_rows),
        skipped=(*_describe_preamble(layout.preamble), *line_filter.skipped, *table.skipped),
    )
    return _drop_padding_columns(table, layout, schema)


def choose_decimal(
    layout: TextLayout, names: list[str], separator: str | None, options: FileOptions
) -> str | None:
    decimal = _DECIMAL_MARKS[options.decimal] if options.decimal else _decimal_mark(layout.sample)
    if decimal is None and separator == ";":
        _refuse_ambiguous_points(layout, names)
    return decimal


def choose_dialect(
    layout: TextLayout,
    names: list[str],
    separator: str,
    decimal: str | None,
    options: FileOptions,
    schema: Schema | None,
) -> Dialect:
    numeric = _columns_matching(rf"[\d{decimal or '.'}]+(e[-+]?\d+)?", layout)
    numeric -= _text_columns(names, layout, options, schema)
    integers = numeric & _columns_matching(r"\d+", layout)
    filled = _filled_width(layout)
    return Dialect(separator, layout.width, filled, numeric, decimal, integers=integers)


def _monitor_times(stream: BinaryIO, table: Table) -> np.ndarray:
    """For each row, the seconds since midnight that stood before it, or NaN."""
    stream.seek(0)
    matches = map(_SERIAL_MONITOR_TIME.match, stream.read().splitlines())
    stamps = stamp_seconds([match and (match[1] or match[2]).decode() for match in matches])
    assert table.row_numbers is not None
    return stamps[table.row_numbers - 1]


def _choose_separator(lines: list[str], options: FileOptions, schema: Schema | None) -> str:
    if options.separator is not None:
        return separators.parse_separator(options.separator)
    if lines and (declared := _DECLARED_SEPARATOR.fullmatch(lines[0])):
        lines[0] = "\n"
        return declared[1]
    found = separators.find_separator(lines)
    if schema and len(schema.features) == 1 and _is_one_column(lines, found, schema):
        return ";" if "," in "".join(lines) else ","
    return found


def _is_one_column(lines: list[str], separator: str, schema: Schema) -> bool:
    """Whether `very hot` or `1,5` is a model's only feature, not a feature and a label."""
    feature = schema.features[0]
    if {name_key(word) for word in (feature.name, *feature.categories)} & set(map(name_key, lines)):
        return True
    cells = {name_key(cell) for row in tokenise(lines, separator) for cell in row.cells}
    named = cells & {name_key(str(word)) for word in (feature.name, *schema.classes)}
    plain = bool(schema.classes) and len(schema.table_columns) <= 2
    return plain and not named and separator in (",", SPACE)


def _doubtful_first_rows(lines: list[str], layout: TextLayout) -> list[int]:
    """The numbers of skipped rows just above the data that hold only values or empty cells."""
    words = [row.line for row in layout.preamble if not all(map(separators.is_value, row.filled))]
    first = max([-1, *words, *([layout.header.line] if layout.header else [])]) + 1
    is_cell = layout.width == 1 and layout.header is not None  # even if the line is empty
    return [n + 1 for n in range(first, layout.start) if is_cell or lines[n].strip(" \r\n")]


def _describe_preamble(rows: list[Row]) -> list[str]:
    if not rows:
        return []
    first, last = rows[0].line + 1, rows[-1].line + 1
    where = f"row {first}" if len(rows) == 1 else f"{len(rows)} rows from {first} to {last}"
    start = " ".join(rows[0].filled)[:40]
    return [f"{where} ({start!r}): above the data, and neither its header nor a whole row"]


def _decimal_mark(sample: list[Row]) -> str | None:
    """The mark that some number proves and none contradicts. `1,234` proves nothing."""
    proven: set[str] = set()
    for cell in {cell for row in sample for cell in row.cells if "," in cell or "." in cell}:
        if proven and proven.issuperset(mark for mark in ".," if mark in cell):
            continue
        marks = [mark for mark in ".," if parse_number(cell, mark) is not None]
        proven.update(marks if len(marks) == 1 else ())
    return proven.pop() if len(proven) == 1 else None


def _refuse_ambiguous_points(layout: TextLayout, names: list[str]) -> None:
    """Where no number proves the decimal mark, `1.250` beside `980` may well be 1250."""
    for index, name in enumerate(names):
        cells = [row.cells[index] for row in layout.sample]
        dotted = next(
            (row for row in layout.sample if _THOUSANDS_OR_DECIMAL.fullmatch(row.cells[index])),
            None,
        )
        if dotted and any(re.fullmatch(r"-?\d{2,3}", cell) for cell in cells):
            raise InputError(
                f"row {dotted.line + 1}, column {name!r}: {dotted.cells[index]!r} can be read two "
                "ways. Give --decimal point or comma."
            )


def _filled_width(layout: TextLayout) -> int:
    """Cells in a row, without the empty ones that trailing separators make."""
    rows = [layout.header, *layout.sample] if layout.header else layout.sample
    filled = (
        index for index in range(layout.width, 0, -1) if any(r.cells[index - 1] for r in rows)
    )
    return next(filled, layout.width)


def _columns_matching(digits: str, layout: TextLayout) -> frozenset[int]:
    """Columns whose first cells are all numbers of this pattern, for Arrow to parse."""
    plain = re.compile(f"[-+]?{digits}", re.IGNORECASE | re.ASCII)
    columns = zip(*(row.cells for row in layout.sample[:50]), strict=True)
    return frozenset(
        index
        for index, cells in enumerate(columns)
        if all(plain.fullmatch(cell) or cell.lower() in MISSING_NUMBERS for cell in cells)
    )


def _text_columns(
    names: list[str], layout: TextLayout, options: FileOptions, schema: Schema | None
) -> set[int]:
    """Columns to keep as text: among classes or categories, `01` must not become `1`."""
    labels, wanted = [str(_filled_width(layout))], []
    if isinstance(options, ReadOptions):
        labels += [str(options.label), str(options.group_column)]
        wanted += [column for column, kind in type_requests(options) if kind == "category"]
    if schema:
        categorical = [feature.name for feature in schema.features if feature.categories]
        if categorical and not layout.header:
            return set(range(layout.width))
        wanted += categorical
        labels.append(schema.label)
    keys, label_keys = set(map(name_key, wanted)), set(map(name_key, labels))
    return {
        index
        for index, name in enumerate(names)
        if keys & {name_key(name), str(index + 1), ""}
        or (
            label_keys & {name_key(name), str(index + 1)}
            and len({row.cells[index] for row in layout.sample}) < 0.9 * separators.HEAD_LINES
        )
    }


def _drop_padding_columns(table: Table, layout: TextLayout, schema: Schema | None) -> Table:
    """Drop the nameless, empty columns that stray separators make."""
    if layout.header:
        nameless = [index for index, name in enumerate(layout.header.cells) if not name]
    else:  # In rows to predict, an empty last cell may be a missing value.
        expected = len(schema.table_columns) if schema else 0
        nameless = list(range(max(_filled_width(layout), expected), layout.width))
    padding = {index for index in nameless if is_blank(table.columns[index]).all()}
    if not padding:
        return table
    return replace(
        table,
        names=[name for index, name in enumerate(table.names) if index not in padding],
        columns=[column for index, column in enumerate(table.columns) if index not in padding],
        skipped=(*table.skipped, f"{counted(len(padding), 'column')} with no name and no values"),
    )
