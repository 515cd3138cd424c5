"""Read text as a clean table if it is one, which is fastest, and else line by line as a capture."""

import io
import os
import re
from contextlib import suppress
from dataclasses import replace
from typing import BinaryIO

import numpy as np
from msgspec import structs

from id3gen.common.errors import InputError
from id3gen.data.options import FileOptions
from id3gen.data.readers.capture.frames import Frame, find_frame
from id3gen.data.readers.capture.lines import (
    SLOT,
    Line,
    heading_names,
    parse_line,
    separator_of,
    stamp_seconds,
)
from id3gen.data.readers.capture.scan import Scan
from id3gen.data.readers.text.chunks import read_in_chunks
from id3gen.data.readers.text.delimited import choose_decimal, choose_dialect, read_delimited
from id3gen.data.readers.text.footers import truncated_word
from id3gen.data.readers.text.header import TextLayout, find_layout
from id3gen.data.readers.text.separators import HEAD_LINES, Row, head_lines, tokenise
from id3gen.model.schema import Schema
from id3gen.model.table.columns import Words, cell, parse_number
from id3gen.model.table.table import Table, check_width, distinct_names

# The format is detected from excerpts throughout the file, since boot messages may fill its start.
EXCERPTS, EXCERPT_BYTES = 5, 12_000
MIN_SHARE_OF_SAMPLES = 0.3
_AFTER_NAME = re.compile("[:=\uff1a]")
# A name before a value, a closing mark after the last, or a line that is a gyroscope's alone.
_NO_PLAIN_CELLS = re.compile(
    r"(?im)[^\W\d][)\]]? ?\d* ?[:=\uff1a]|[;)\]] *$|^gyr"
    r"|^(?:[a-z][-+]?\d+\.\d+|x-?\d+)[ ,\t]+[a-z][-+]?\d"
)
_NAMED_PAIR = re.compile(r"([:=] *[-+]?\d+),(?=\d+(?![.,]?\d))")  # `t: 21,5`


def read_text(stream: BinaryIO, options: FileOptions, schema: Schema | None) -> Table:
    excerpts = _excerpts(stream, options.skip or 0)

    def capture(if_no_table: bool = False) -> Table | None:
        lines = list(map(parse_line, excerpts))
        frame = find_frame(lines)
        if not frame or not _is_printed(frame, lines):
            return None
        if if_no_table and not _is_no_table(frame, lines):
            return None
        if any(frame.names) and _has_decimal_commas(frame, lines, options, schema):
            stream.seek(0)
            text = _NAMED_PAIR.sub(r"\1.", stream.read().decode(errors="replace"))
            return read_text(
                io.BytesIO(text.encode()), structs.replace(options, decimal="point"), schema
            )
        if options.decimal == "comma":
            return None
        return _read_capture(stream, frame, lines, options, schema)

    if _NO_PLAIN_CELLS.search("\n".join(excerpts[-100:] + excerpts[:100])) and (
        table := capture(if_no_table=True)
    ):
        return table
    try:
        table = read_delimited(stream, options, schema)
    except (InputError, UnicodeError):
        if found := capture():
            return found
        raise
    if stray := _stray_words(table, schema) - _missing_words(options):
        with suppress(InputError):  # The words may be categories, or else get their own error.
            if (found := capture()) and (found.skipped or stray & {"ovf", "inf"}):
                return found
    return table


def _offset(stream: BinaryIO, skip: int) -> int:
    stream.seek(0)
    return sum(map(len, head_lines(stream, skip)[:skip])) if skip else 0


def _excerpts(stream: BinaryIO, skip: int) -> list[str]:
    start = _offset(stream, skip)
    size = stream.seek(0, os.SEEK_END) - start
    count = EXCERPTS if size > EXCERPTS * EXCERPT_BYTES else 1
    lines: list[bytes] = []
    for number in range(count):
        stream.seek(start + number * size // count)
        part = stream.read(EXCERPT_BYTES if count > 1 else size).splitlines()
        lines += part[number > 0 : -1] if count > 1 else part
    stream.seek(0)
    return [line.decode(errors="replace") for line in lines]


def _is_printed(frame: Frame, lines: list[Line]) -> bool:
    """Whether these are a sketch's readings. In other tables, an odd row is always an error."""
    words = [word for part in frame.formats for word in part.words]
    keys = {*frame.keys, *frame.closing_keys}
    share = sum(line.format.key in keys for line in lines) / sum(bool(n.text) for n in lines)
    if share < MIN_SHARE_OF_SAMPLES or any(part.is_mixed for part in frame.formats):
        return False
    if any(frame.names):
        return len(words) < len(frame.names) or sum(map(bool, frame.names)) > 1
    is_label = all(re.match(r"[^\W\d][^\"]*$|$", word) for word in words)
    return is_label and len(words) < min(2, len(frame.names))


def _has_decimal_commas(
    frame: Frame, lines: list[Line], options: FileOptions, schema: Schema | None
) -> bool:
    """Whether `t: 21,5` is one number. A decimal point or a sign after a comma shows it is two."""
    pair = next((line.text for line in frame.example if _NAMED_PAIR.search(line.text)), None)
    if not pair or options.decimal:
        return bool(pair) and options.decimal == "comma"
    if any(re.search(r"\d\.\d|\d,-", line.text) for line in lines if line.format.key in frame.keys):
        return False
    if schema:
        return not set(frame.names) & {name for name in schema.table_columns if name[-2:] == " 2"}
    raise InputError(
        f"in {pair[:60]!r}, a comma may be a decimal comma or may part two values. "
        "Give --decimal comma or --decimal point."
    )


def _is_no_table(frame: Frame, lines: list[Line]) -> bool:
    """Whether the cells of delimited text would hold more than the values."""
    example = frame.example[0]
    if (
        len(frame.keys) > 1
        or frame.closing_keys
        or (example.text[-1] in ")]" and example.format.cells[-1] == SLOT)
    ):
        return True
    if any(frame.names):  # Under a header, a cell such as `id:3` is a category.
        first, width = lines[0].text, len(frame.names)
        if len(_AFTER_NAME.findall(example.text)) >= width:
            return len(heading_names(first, example.text)) != width
        is_as_wide = len(first.split(separator_of(example.text))) == width
        return (
            not is_as_wide or bool(_AFTER_NAME.search(first)) or lines[0].format.key in frame.keys
        )
    return example.format.ending.endswith(";") and ";" not in example.text[:-1]


def _stray_words(table: Table, schema: Schema | None) -> set[str]:
    """What columns of readings hold besides numbers. Only a model can take an infinity."""
    stray = set()
    for index, column in enumerate(table.columns):
        if isinstance(column, Words):
            cells = [cell(column, row) for row in range(0, len(table), 1 + len(table) // 9)]
            if 2 * sum(parse_number(text) is not None for text in cells) <= len(cells):
                continue
            values, failed = table.parse(index)
            stray |= {str(column.words[code]).strip().lower() for code in np.flatnonzero(failed)}
        else:
            values = column
        if schema is None and np.isinf(values).any():
            stray.add("inf")
    return stray


def _missing_words(options: FileOptions) -> set[str]:
    return {str(given).rpartition("=")[2].lower() for given in options.missing}


def _read_capture(
    stream: BinaryIO, frame: Frame, lines: list[Line], options: FileOptions, schema: Schema | None
) -> Table:
    check_width(len(frame.names))
    words = {word for line in lines if line.format.key in frame.keys for word in line.format.words}
    scan, skip = Scan(frame, words, _missing_words(options)), options.skip or 0
    stream.seek(_offset(stream, skip))
    text = io.TextIOWrapper(stream, "utf-8", errors="replace")
    try:
        scan.read(text, skip + 1, finds_heading=options.header is not False)
    finally:
        text.detach()
    if not scan.rows:
        raise InputError("there is no whole row of data.")
    layout = _layout(scan, skip, options, schema)
    scan.check()
    names = distinct_names(layout.header.cells if layout.header else frame.names)
    decimal = choose_decimal(layout, names, scan.separator, options)
    dialect = choose_dialect(layout, names, ",", decimal, options, schema)
    body = read_in_chunks(io.BytesIO("\n".join(scan.rows).encode()), dialect, lambda chunk: chunk)
    if body.ragged or len(body.blank) != len(scan.rows):
        first = next(n for n, row in zip(scan.numbers, scan.rows, strict=True) if '"' in row)
        raise InputError(f"row {first} runs on into the next rows. Close its quote.")
    count = len(scan.rows)
    starts = {*scan.separators, *(scan.blanks if len(scan.blanks) < 0.9 * (count - 1) else ())}
    gaps = scan.gaps() - starts - {0, count}
    table = Table(
        names,
        body.columns,
        has_header=layout.header is not None,
        row_numbers=np.array(scan.numbers),
        decimal=decimal,
        breaks=tuple(sorted((starts | gaps) - {0, count})),
        gaps=tuple(sorted(gaps)),
        stamps=stamp_seconds(scan.stamps) if any(scan.stamps) else None,
        doubtful_rows=tuple(
            number for _, number, line in scan.others if len(names) == 1 or scan.is_damaged(line)
        ),
        format_notes=("a serial capture",),
        skipped=tuple(scan.notes()),
    )
    stream.seek(-1, os.SEEK_END)
    if stream.read() not in b"\r\n" and (word := truncated_word(table)):
        note = f"row {scan.numbers[-1]}: the file ends in the middle of {word!r}"
        table = replace(
            table.take(np.arange(count - 1)),
            skipped=(*table.skipped, note),
            doubtful_rows=(*table.doubtful_rows, scan.numbers[-1]),
        )
    return table


def _layout(scan: Scan, skip: int, options: FileOptions, schema: Schema | None) -> TextLayout:
    """The header is the names in the lines, a heading anywhere, or else the first line."""
    width, sample = len(scan.frame.names), tokenise(scan.rows[:HEAD_LINES], ",")
    sample = [
        replace(row, line=scan.numbers[row.line] - 1) for row in sample if len(row.cells) == width
    ]
    if any(names := scan.heading or scan.frame.names):
        return TextLayout(width, 0, Row(names, 0), [], sample)
    header = None
    if scan.others and scan.others[0][1] == skip + 1 and options.header is not False:
        text = scan.others[0][2].text.removeprefix("#").replace('"', "")
        cells = tuple(map(str.strip, re.split(r"[,;\t|]", text) if width > 1 else text.split()))
        cells = tuple(text.split()) if len(cells) == 1 else cells
        is_message = scan.is_damaged(scan.others[0][2]) or re.search(r"[:=]|[.!]$|, ", text)
        if len(cells) == width and (options.header or not is_message):
            header = Row(cells, 0)
            del scan.others[0]
    if not header and len(sample) > 1 and find_layout(sample, options.header, schema).header:
        header, *sample = sample  # Its names are numbers.
        scan.drop_first_row()
    return TextLayout(width, 0, header, [], sample)
