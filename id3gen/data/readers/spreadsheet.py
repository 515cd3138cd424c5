"""Read a worksheet. It is rewritten as CSV, so that the same rules find its header and footer."""

import csv
import io
from dataclasses import replace
from typing import BinaryIO

import msgspec

from id3gen.common.errors import InputError
from id3gen.data.options import FileOptions
from id3gen.data.readers.text.delimited import read_delimited
from id3gen.model.schema import Schema
from id3gen.model.table.table import Table, listed


def read_spreadsheet(stream: BinaryIO, options: FileOptions, schema: Schema | None) -> Table:
    """Read the sheet that `--sheet` names, or else the first that holds a table."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        book = CalamineWorkbook.from_filelike(stream)
        names = book.sheet_names
        if options.sheet is not None and options.sheet not in names:
            raise InputError(f"there is no sheet {options.sheet!r}. It has {listed(names)}.")
        wanted = [options.sheet] if options.sheet else names
        sheets = (book.get_sheet_by_name(name, load_merged_cells=False) for name in wanted)
        non_empty = [sheet for sheet in sheets if sheet.height]
        min_width = min(len(schema.features), 2) if schema else 2  # A cover sheet has one column.
        sheet = min(non_empty, key=lambda sheet: sheet.width < min_width, default=None)
        rows = sheet.to_python(skip_empty_area=False, preserve_errors=True) if sheet else []
    except CalamineError as error:
        raise InputError(
            f"it is damaged, or not a spreadsheet ({error}). Give a zip file by its path."
        ) from None
    if sheet is None:
        raise InputError("the sheet is empty.")
    text = io.StringIO()
    csv.writer(text).writerows([_as_displayed(cell, options) for cell in row] for row in rows)
    options = msgspec.structs.replace(options, separator=",")
    table = read_delimited(io.BytesIO(text.getvalue().encode()), options, schema)
    hint = "; --sheet picks another" if len(names) > 1 and not options.sheet else ""
    return replace(table, format_notes=(f"sheet {sheet.name!r}{hint}", *table.format_notes))


def _as_displayed(cell: object, options: FileOptions) -> object:
    """A cell as the spreadsheet program shows it."""
    if isinstance(cell, bool):
        return str(cell).upper()
    if isinstance(cell, float) and cell.is_integer():
        return int(cell)
    if isinstance(cell, float) and options.decimal == "comma":
        return str(cell).replace(".", ",")
    return getattr(cell, "value", cell)  # An error, such as #DIV/0!, has its text there.
