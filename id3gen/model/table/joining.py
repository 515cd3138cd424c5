"""Join tables that have the same columns: the files of a folder, or a list of recordings."""

import numpy as np

from id3gen.common.errors import InputError
from id3gen.model.table.columns import Column, Words, as_words
from id3gen.model.table.table import Table, listed


def join(tables: list[Table]) -> Table:
    """One after another, with a break before each. Columns are matched by name."""
    first, lengths = tables[0], [len(table) for table in tables]
    decimals = {table.decimal: table.origin for table in tables if table.decimal}
    if len(decimals) > 1:
        raise InputError(
            f"{decimals[',']} has decimal commas, but {decimals['.']} has points. Save them alike."
        )
    rates = [table.rates for table in tables if table.rates is not None]
    if rates and (unrated := next((table for table in tables if table.rates is None), None)):
        raise unrated.error(
            "this table lies among audio files, or others with a rate. Move it out."
        )
    orders = [_column_order(table, first) for table in tables]
    first_rows = (np.cumsum(lengths) - lengths).tolist()
    breaks = {
        offset + row for offset, t in zip(first_rows, tables, strict=True) for row in (0, *t.breaks)
    }
    row_numbers = [np.arange(len(t)) if t.row_numbers is None else t.row_numbers for t in tables]
    stamps = [np.full(len(t), np.nan) if t.stamps is None else t.stamps for t in tables]
    return Table(
        first.names,
        [_concatenate(tables, list(indices)) for indices in zip(*orders, strict=True)],
        first.has_header,
        row_numbers=np.concatenate(row_numbers),
        decimal=next(iter(decimals), None),
        categorical=first.categorical,
        breaks=tuple(sorted(breaks - {0, sum(lengths)})),
        gaps=tuple(at + row for at, t in zip(first_rows, tables, strict=True) for row in t.gaps),
        stamps=np.concatenate(stamps) if any(t.stamps is not None for t in tables) else None,
        rates=np.concatenate(rates) if rates else None,
        skipped=tuple(f"{what} in {table.origin}" for table in tables for what in table.skipped),
    )


def _column_order(table: Table, first: Table) -> list[int]:
    """For each column of the first table, its index in this one."""
    if len(table.names) == len(first.names):
        if not (table.has_header and first.has_header):
            return list(range(len(first.names)))
        found = [index for name in first.names if (index := table.find(name)) is not None]
        if len(set(found)) == len(first.names):
            return found
    raise table.error(
        f"its columns are {listed(table.names)}, but {first.origin} has {listed(first.names)}. "
        "Give them all the same columns, or leave this one out."
    )


def _concatenate(tables: list[Table], indices: list[int]) -> Column:
    parts = [table.columns[index] for table, index in zip(tables, indices, strict=True)]
    if not all(isinstance(part, Words) for part in parts):
        parts = list(map(numbers_if_all_are, tables, indices))
    numbers = [part for part in parts if not isinstance(part, Words)]
    if len(numbers) == len(parts):
        return np.concatenate(numbers)
    words = list(map(as_words, parts))
    vocabulary = Words.of(word for part in words for word in part.words)
    offsets = np.cumsum([0, *(len(part.words) for part in words[:-1])])
    codes = np.concatenate(
        [part.codes + offset for part, offset in zip(words, offsets, strict=True)]
    )
    return Words(vocabulary.codes[codes], vocabulary.words)


def numbers_if_all_are(table: Table, index: int) -> Column:
    column = table.columns[index]
    if not isinstance(column, Words):
        return column
    values, failed = table.parse(index)
    return column if failed.any() else values[column.codes]
