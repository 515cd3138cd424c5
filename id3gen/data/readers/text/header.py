"""Detect where the data starts in a text file, and which row above it is the header."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from itertools import pairwise
from string import ascii_lowercase

from id3gen.common.errors import InputError
from id3gen.data.inference.labels import LABEL_NAMES
from id3gen.data.readers.capture.lines import UNIT
from id3gen.data.readers.text.separators import Row, is_value, modal_width
from id3gen.model.schema import Schema, category_key
from id3gen.model.table.columns import MISSING_NUMBERS, parse_number
from id3gen.model.table.table import check_width, counted, name_key

_UNIT = re.compile(rf"{UNIT.pattern}|[-=:]+|units?|text|count|pcs|eur|usd|years?|days?", UNIT.flags)
# As in a boot loader's `load:0x3fff0030,len:1184`.
_NAMED_VALUE = re.compile(r"[^\W\d][:=]\d")


@dataclass(frozen=True)
class TextLayout:
    width: int  # Cells in a row, with any empty ones at its end.
    start: int  # The line of the first row of data, from 0.
    header: Row | None
    preamble: list[Row]  # Other rows above the data.
    sample: list[Row]  # The first rows of data.


class _RowClassifier:
    """Tells a row of data from a row of names, by comparing it with the other sampled rows."""

    def __init__(self, rows: list[Row], width: int, schema: Schema | None) -> None:
        self.width = width
        self.body = list(dict.fromkeys(row.cells for row in rows if len(row.cells) == width))
        # For each column: how often each cell occurs, and whether most cells are numbers.
        self.counts = [Counter(column) for column in zip(*self.body, strict=True)]
        below = zip(*self.body[len(self.body) // 2 :][:20], strict=True)
        self.numeric = [2 * sum(map(is_value, c)) > sum(map(_is_present, c)) for c in below]
        self.filled_width = sum(set(counts) != {""} for counts in self.counts)
        features = schema.features if schema else ()
        self.names = {name_key(feature.name) for feature in features}
        self.categories = {category_key(name) for f in features for name in f.categories}

    def is_full(self, row: Row) -> bool:
        """Whether most cells are filled. Titles and export details fill only one or two."""
        return 2 * len(row.filled) > self.filled_width

    def has_recurring_cell(self, row: Row) -> bool:
        """Whether one of the row's cells also occurs in another row of its column."""
        return any(
            cell and counts[cell] > 1 for cell, counts in zip(row.cells, self.counts, strict=False)
        )

    def names_features(self, row: Row) -> bool:
        """Whether the row names most of the model's features."""
        named = len(self.names & {name_key(cell) for cell in row.cells})
        known = self.categories.issuperset(map(category_key, row.filled))
        return 2 * named > len(self.names) and not known

    def is_data(self, row: Row) -> bool:
        if len(row.cells) != self.width or self.names_features(row):
            return False
        values = known_words = words_among_numbers = new_words = 0
        lone_words = 0  # New words in columns whose other words all recur.
        for cell, counts, numeric in zip(row.cells, self.counts, self.numeric, strict=True):
            if is_value(cell):
                values += 1
            elif not _is_present(cell):
                continue
            elif counts[cell] > 1 or category_key(cell) in self.categories:
                known_words += 1
            elif numeric:
                words_among_numbers += 1
            else:
                new_words += 1
                lone_words += len(self.body) > 4 and list(counts.values()).count(1) == 1
        if values or words_among_numbers:
            likely = values >= words_among_numbers or values + known_words > words_among_numbers
            return likely and not self._is_numeric_header(row, words_among_numbers + lone_words)
        if not any(map(_is_present, row.cells)):
            return True
        if self.names:
            return known_words > 0
        is_abc = self.width > 2 and ascii_lowercase.startswith("".join(row.cells).lower())
        return known_words > max(new_words, 3 * lone_words) and not is_abc

    def _is_numeric_header(self, row: Row, new_words: int) -> bool:
        """Whether numbers are column names: 0, 1, 2 or wavelengths increase, and data does not."""
        if new_words and row.cells[-1].lower() in LABEL_NAMES:
            return True
        others = [cells for cells in self.body[:30] if cells != row.cells]
        if (
            not (_is_increasing(row.cells) and others)
            or sum(map(_is_increasing, others)) > len(others) / 5
        ):
            return False
        counts_from_zero = row.filled == [str(number) for number in range(len(row.filled))]
        return bool(new_words) or (
            counts_from_zero and (self.filled_width > 4 or "." in "".join(others[0]))
        )


def _is_present(cell: str) -> bool:
    return cell.lower() not in MISSING_NUMBERS


def _is_increasing(cells: tuple[str, ...]) -> bool:
    numbers = [number for cell in cells if cell and (number := parse_number(cell)) is not None]
    return len(numbers) >= 3 and all(a < b for a, b in pairwise(numbers))


def find_layout(rows: list[Row], has_header: bool | None, schema: Schema | None) -> TextLayout:
    """Detect the layout from the first rows. A schema helps where there are few of them."""
    width = modal_width(rows)
    check_width(width)
    classifier = _RowClassifier(rows, width, schema)
    are_data = (classifier.is_full(row) and classifier.is_data(row) for row in rows)
    first = next((index for index, is_data in enumerate(are_data) if is_data), None)
    header = None if has_header is False else _find_header(rows[:first], classifier)
    if header is None and has_header:
        header = next(filter(classifier.is_full, rows), rows[0])
    data = (
        _data_below(header, rows, classifier)
        if header
        else _data_without_header(rows, classifier, has_header)
    )
    if not data:
        raise InputError("there is a header but no row below it. If that is data, use --no-header.")
    above = rows[: len(rows) - len(data)]
    sample = [row for row in data if len(row.cells) == width]
    return TextLayout(
        width,
        data[0].line,
        header and _fit_header(header, sample, width),
        [row for row in above if row is not header],
        sample,
    )


def _data_below(header: Row, rows: list[Row], classifier: _RowClassifier) -> list[Row]:
    """The rows below a header and any rows of units."""
    data = rows[rows.index(header) + 1 :]
    while data and not classifier.is_data(data[0]) and _is_units(data[0], classifier):
        data = data[1:]
    return data


def _data_without_header(
    rows: list[Row], classifier: _RowClassifier, has_header: bool | None
) -> list[Row]:
    """The data of a table without a header. One truncated line above it is skipped, not two."""
    regular = [row for row in rows if len(row.cells) == classifier.width]
    is_start = classifier.is_data if has_header is None else classifier.is_full
    start = rows.index(next(filter(is_start, regular), regular[0]))
    partial = [i for i, row in enumerate(rows[:start]) if all(map(is_value, row.filled))]
    return rows[partial[1] if len(partial) > 1 else start :]


def _find_header(leading_rows: list[Row], classifier: _RowClassifier) -> Row | None:
    """Among the rows above the data, the one that names the columns."""
    if named := next(filter(classifier.names_features, leading_rows), None):
        return named
    full = [
        row
        for row in leading_rows
        if classifier.is_full(row) and not all(map(_NAMED_VALUE.search, row.filled))
    ]
    candidates = [row for row in full if _has_header_width(row, classifier)]
    if not candidates:  # A header of the wrong width is an error, not a title to skip.
        names = [row for row in full if not row.is_prose and not any(map(is_value, row.cells))]
        return names[-1] if names else None
    best = candidates[0]
    for row in candidates[1:8]:
        if any(map(is_value, row.cells)) or classifier.has_recurring_cell(row):
            continue
        best_is_detached = any(classifier.numeric) and (
            row.line > best.line + 1 or best.cells[0].endswith(":")
        )
        has_more_names = len(set(row.filled)) > len(set(best.filled)) + (not best.cells[0])
        best_is_title = any(classifier.numeric) and best.is_prose
        if (has_more_names or best_is_detached or best_is_title) and not _is_units(row, classifier):
            best = row
    return best


def _has_header_width(row: Row, classifier: _RowClassifier) -> bool:
    if classifier.width in (len(row.cells), len(row.cells) - (row.cells[0] == "#")):
        return True
    return len(row.filled) == classifier.filled_width and not all(map(is_value, row.filled))


def _is_units(row: Row, classifier: _RowClassifier) -> bool:
    """Whether the row holds units, or is a rule drawn under the names."""
    if set("".join(row.cells)) <= set("-=:+| "):
        return True
    under = [cell for cell, numeric in zip(row.cells, classifier.numeric, strict=False) if numeric]
    is_abc = len(under) > 1 and ascii_lowercase.startswith("".join(under).lower())
    units = "".join(under).strip("-") and all(not cell or _UNIT.fullmatch(cell) for cell in under)
    return bool(units) and not is_abc and not classifier.has_recurring_cell(row)


def _fit_header(header: Row, sample: list[Row], width: int) -> Row:
    """The header with exactly one name for each cell of a data row."""
    names = list(header.cells)
    if names[0] == "#" and len(names) > width:  # As numpy.savetxt writes it.
        names = names[1:]
    elif names[0].startswith("# "):
        names[0] = names[0][2:]
    filled_width = max(
        (i + 1 for row in sample for i, cell in enumerate(row.cells) if cell), default=0
    )
    row_names = [row.cells[0] for row in sample]
    numbered = row_names in ([str(n + start) for n in range(len(sample))] for start in (0, 1))
    is_named = len(set(row_names)) == len(sample) and all(row.starts_quoted for row in sample)
    if len(names) == filled_width - 1 and (numbered or is_named):
        names = ["", *names]  # As R writes it, and pandas prints it.
    if len(names) < filled_width or any(names[width:]):
        raise InputError(
            f"row {header.line + 1} has {counted(len(header.filled), 'name')}, but row "
            f"{sample[0].line + 1} has {counted(width, 'cell')}. Make them match, or, if it is not "
            f"the header, use --skip {header.line + 1}."
        )
    return replace(header, cells=tuple(names + [""] * width)[:width])
