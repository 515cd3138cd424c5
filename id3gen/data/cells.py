"""The body of a text table, tokenised by Arrow into columns."""

import re
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from pyarrow import csv

from id3gen.data.separators import MAX_LINE_BYTES
from id3gen.model.columns import MISSING_NUMBERS, Column, Words
from id3gen.model.errors import InputError

_NULLS = [
    space + spelling
    for word in MISSING_NUMBERS
    for spelling in sorted({word, word.upper()})
    for space in ("", " ")
]
_TEXT = pa.dictionary(pa.int32(), pa.string())


@dataclass(frozen=True)
class Dialect:
    separator: str
    decimal: str | None = None
    quote: str = '"'
    escape: str | None = None


def read_cells(
    text: bytes, dialect: Dialect, start: int, width: int, numeric: set[int]
) -> tuple[list[Column], dict[int, str]]:
    """The columns of the rows from line `start` on, and by row number those of another width.

    The `numeric` columns come as numbers if they hold nothing else. Blank lines are rows too.
    """
    numeric = set(numeric)
    ragged: dict[int, str] | None = None
    failures = 0
    while True:
        try:
            table = _read(text, dialect, start, width, numeric, ragged)
            break
        except pa.ArrowInvalid as error:
            if column := re.match(r"In CSV column #(\d+).*to double", str(error)):
                failures += 1
                numeric -= {int(column[1])} if failures < 4 else numeric
            elif "Expected" in str(error) and ragged is None:
                ragged = {}
            else:
                raise InputError(
                    f"the text is not a table ({str(error)[:80]}). Look for an unclosed quote."
                ) from None
    pending, columns = table.columns[::-1], []
    del table
    while pending:  # One at a time, so that the table is never held twice.
        columns.append(from_arrow(pending.pop()))
    return columns, ragged or {}


def _read(
    text: bytes,
    dialect: Dialect,
    start: int,
    width: int,
    numeric: set[int],
    ragged: dict[int, str] | None,
) -> pa.Table:
    def set_aside(row: csv.InvalidRow) -> str:
        assert ragged is not None
        ragged[row.number] = row.text
        return "skip"

    names = [str(index) for index in range(width)]
    return csv.read_csv(
        pa.BufferReader(text),
        csv.ReadOptions(
            column_names=names,
            skip_rows=start,
            block_size=max(MAX_LINE_BYTES, 2000 * width),
            # Only a single thread knows which row it is on.
            use_threads=ragged is None and len(text) > MAX_LINE_BYTES,
        ),
        csv.ParseOptions(
            delimiter=dialect.separator,
            quote_char=dialect.quote,
            escape_char=dialect.escape or False,
            newlines_in_values=dialect.quote.encode() in text,
            ignore_empty_lines=False,
            invalid_row_handler=None if ragged is None else set_aside,
        ),
        csv.ConvertOptions(
            column_types={n: pa.float64() if int(n) in numeric else _TEXT for n in names},
            null_values=_NULLS,
            decimal_point=dialect.decimal or ".",
        ),
    )


def from_arrow(column: pa.ChunkedArray) -> Column:
    """Numbers or words. The buffers are read directly, as `to_numpy` would import pandas."""
    if not column.num_chunks:
        return np.empty(0)
    if pa.types.is_dictionary(column.type):
        whole = column.combine_chunks()
        return Words(_values(whole.indices, np.int32), whole.dictionary.to_pylist())
    return np.concatenate([_values(chunk, np.float64) for chunk in column.chunks])


def _values(array: pa.Array, dtype: type) -> np.ndarray:
    validity, data = array.buffers()
    values: np.ndarray = np.frombuffer(data, dtype, len(array))
    if not array.null_count:
        return values
    valid = np.unpackbits(np.frombuffer(validity, np.uint8), count=len(array), bitorder="little")
    return np.where(valid, values, np.nan)
