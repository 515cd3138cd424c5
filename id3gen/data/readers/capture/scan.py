"""Sort a capture's lines into samples, headings, separators, and lines that are no row."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import replace
from itertools import groupby

from id3gen.common.errors import InputError
from id3gen.data.readers.capture.frames import Frame
from id3gen.data.readers.capture.lines import (
    SLOT,
    Line,
    as_csv,
    heading_names,
    letters_of,
    parse_line,
    separator_of,
)
from id3gen.model.table.columns import MISSING_NUMBERS
from id3gen.model.table.table import counted, listed

MAX_SHARE_SKIPPED = 0.1
MIN_RIVAL_LINES = 8  # So many lines of one other format are no accident.
MIN_RIVAL_SHARE = 0.9  # of the damaged lines, if they hold no text of their own
MAX_EQUAL_SPLICES = 2  # Dropped bytes seldom give the same text twice, but a version number does.

_SEPARATOR_LINE = re.compile(r"[-=*_~]+(?:[,;\t ]+[-=*_~]+)*")
# Two numbers run together, or a number that a message broke into.
_SPLICE = re.compile(r"[-\d]*\.\d*[-.][-.\d]*|\d+-\d*\.\d*|-?[\d.]+[^\W\d]\S+ \S.*")
_NAME_END = re.compile(r"([^\W\d]\w*) *[:=]")
_MEANS_A_GAP = re.compile(
    r"(?i)fail|err|time ?out|timed out|over(flow|run)|los[st]|miss|drop|skip|invalid|\bno\b|\bnot\b"
    r"|reset|boot|start|begin|stop|\bend|done|pause|resum|sleep|wak|record|gesture"
)

Skipped = tuple[int, int, Line]  # the index of the row that follows, and the line's number


class Scan:
    """One pass over the lines. `words` are those known to stand in rows, as labels do."""

    def __init__(self, frame: Frame, words: set[str], missing: set[str]) -> None:
        self.frame, self._words, self._missing = frame, words, {*missing, *MISSING_NUMBERS}
        listed_missing = "|".join(map(re.escape, sorted(filter(None, self._missing))))
        self._named_missing = re.compile(rf"(?i)([:=] *)(?:{listed_missing})(?![^\s,;|])")
        self._is_plain = len(frame.keys) == 1 and not any(frame.names)
        self.separator = separator_of(frame.example[0].text[:-1])
        self.rows: list[str] = []  # as CSV
        self.numbers: list[int] = []  # of each row's line
        self.stamps: list[str | None] = []
        self.heading: tuple[str, ...] = ()
        # Blank lines and separators, as indices of the rows that follow them.
        self.blanks: set[int] = set()
        self.separators: list[int] = []
        self.others: list[Skipped] = []
        self._splices = Counter[str]()

    def read(self, lines: Iterable[str], first_number: int, finds_heading: bool) -> None:
        frame, keys = self.frame, set(self.frame.keys)
        is_single = len(frame.keys) == 1
        waiting: list[Skipped] = []
        for number, line in enumerate(map(parse_line, lines), first_number):
            if line.format.key not in keys and not self._is_plain:
                line = self._as_usual(line)
            if line.format.key not in keys:
                self._take_other(number, line, finds_heading)
            elif is_single:
                self._add(line.format.template % line.values, number, line)
            elif sample := frame.feed(line):
                self.others += waiting[: len(waiting) + 1 - len(sample)]
                fields = [
                    part.format.template % part.values for part in sample if part.format.cells
                ]
                self._add(",".join(fields), number, sample[0])
                waiting = []
            else:
                waiting.append((len(self.rows), number, line))
        self.others = sorted(self.others + waiting, key=lambda other: other[1])

    def drop_first_row(self) -> None:
        del self.rows[0], self.numbers[0], self.stamps[0]
        self.blanks = {max(row - 1, 0) for row in self.blanks}
        self.separators = [max(row - 1, 0) for row in self.separators]
        self.others = [(max(row - 1, 0), number, line) for row, number, line in self.others]

    def is_damaged(self, line: Line) -> bool:
        """Whether a line that is no row looks like part of one, or like several."""
        if line.format.key in self.frame.keys or any(self.frame.names):
            names = {name for part in self.frame.formats for name in part.names if name}
            return bool(line.values) and (
                not line.text[0].isalpha() or any(name in line.text for name in names)
            )
        start = re.split(r"[,;|\s]", line.text)[0]
        return not start or start in self._words or bool(re.match(r"-?\.?\d", start))

    def check(self) -> None:
        """Refuse to skip lines that could be data, or too many."""
        example = self.frame.example[-1].text[:60]
        for (_, key), group in groupby(self.others, lambda o: (o[0], o[2].format.key)):
            (_, number, line), *rest = group
            is_row = len(line.format.cells) > 1 and self.is_damaged(line)
            if is_row and len(rest) + 1 >= MIN_RIVAL_LINES and key not in self.frame.keys:
                raise InputError(
                    f"from row {number} on, {len(rest) + 1:,} lines are like {line.text[:60]!r}, "
                    f"but most are like {example!r}. Either could be the data. Keep one kind."
                )
        if rivals := self._rivals():
            _, number, line = rivals[0]
            raise InputError(
                f"row {number} ({line.text[:60]!r}) and {len(rivals) - 1:,} more differ from rows "
                f"like {example!r} in one and the same way, so they could be data and not damage. "
                "Print them as the others, or delete them. If a word in them means missing, give "
                "it to --missing."
            )
        unexpected = self._unexpected()
        total = len(unexpected) + len(self.rows) * len(self.frame.keys)
        if len(unexpected) > MAX_SHARE_SKIPPED * total:
            raise InputError(
                f"{len(unexpected):,} of {counted(total, 'line')} are no row like {example!r}, "
                f"which is over a tenth: {_shown(unexpected)}. Complete or delete them, or give "
                "--skip for those at the top."
            )

    def gaps(self) -> set[int]:
        """The rows before which samples were lost. A lone status message loses none."""
        in_a_row = Counter(row for row, _, _ in self.others)
        return {
            row
            for row, _, line in self.others
            if in_a_row[row] > 1
            or self.is_damaged(line)
            or _MEANS_A_GAP.search(line.text)
            or not (line.text.isascii() and line.text.isprintable())
        }

    def notes(self) -> list[str]:
        damaged = [other for other in self.others if self.is_damaged(other[2])]
        messages = [other for other in self.others if not self.is_damaged(other[2])]
        kinds = {"message line": messages, "cut or joined line": damaged}
        notes = [
            f"{counted(len(lines), k)}: {_shown(lines)}" for k, lines in kinds.items() if lines
        ]
        return notes + [counted(len(self.separators), "separator line")] * bool(self.separators)

    def _rivals(self) -> list[Skipped]:
        """Rows of a second format, as a sketch may print for an alarm: the very rows that matter.

        Dropped bytes add no text, and do not leave the same shape every time.
        """
        by_format: dict[str, list[Skipped]] = defaultdict(list)
        for other in self.others:
            if 0 < other[0] < len(self.rows) and other[2].format.key not in self.frame.keys:
                by_format[other[2].format.key].append(other)
        damaged = sum(self.is_damaged(line) for _, _, line in self.others)
        for lines in by_format.values():
            line = lines[0][2]
            if len(lines) <= MAX_EQUAL_SPLICES or not self._is_like_a_row(line):
                continue
            is_usual = len(lines) >= max(MIN_RIVAL_LINES, MIN_RIVAL_SHARE * damaged)
            if self._has_new_text(line) or (is_usual and not self._may_lack_a_separator(line)):
                return lines
        return []

    def _is_like_a_row(self, line: Line) -> bool:
        """Whether it has all the names of a sample's line or, without names, about its cells."""
        if not self._is_plain:
            names = [set(_NAME_END.findall(part.text)) for part in self.frame.example]
            return any(each and each <= set(_NAME_END.findall(line.text)) for each in names)
        width, values = len(self.frame.names), len(self.frame.example[0].values)
        if self.is_damaged(line):
            return len(line.values) >= max(min(values, width - 1), 1)
        is_as_parted = len(line.text.split(self.separator)) > width
        return 1 < values == len(line.values) and is_as_parted and not any(line.format.names)

    def _has_new_text(self, line: Line) -> bool:
        """Whether its letters cannot be what is left of two samples' letters."""
        usual = "".join(map(letters_of, self.frame.example)) + "".join(sorted(self._words))
        remaining = iter(usual * 2)
        return not all(letter in remaining for letter in letters_of(line))

    def _may_lack_a_separator(self, line: Line) -> bool:
        """One lost byte joins two lines, or two whole numbers, and always to the same shape."""
        usual = self.frame.example[0].values
        are_whole = "." not in "".join(usual)
        return len(line.values) >= max(2 * len(usual) - 1, len(usual) + 2) or (
            are_whole and len(line.values) in (len(usual) - 1, 2 * len(usual) - 1)
        )

    def _unexpected(self) -> list[Skipped]:
        """The skipped lines, less boot and closing messages and a sample cut off at each end."""
        formats = Counter(line.format.key for _, _, line in self.others)
        unexpected = []
        for row, group in groupby(self.others, lambda other: other[0]):
            others = list(group)
            if row in (0, len(self.rows)):
                others = [
                    (row, number, line)
                    for row, number, line in others
                    if self.is_damaged(line)
                    or (line.values and formats[line.format.key] >= MIN_RIVAL_LINES)
                ]
                others = others if len(others) > len(self.frame.keys) else []
            unexpected += others
        return unexpected

    def _add(self, row: str, number: int, line: Line) -> None:
        self.rows.append(row)
        self.numbers.append(number)
        self.stamps.append(line.stamp)

    def _as_usual(self, line: Line) -> Line:
        """Give a line its usual format back, if a value is missing or a word is a number."""
        text, missing = self._named_missing.subn(r"\1nan", line.text)
        found = parse_line(text)._replace(stamp=line.stamp) if missing else line
        for usual in self.frame.formats:
            if any(usual.names) and usual.names == found.format.names:
                pairs = zip(found.format.cells, usual.cells, strict=True)
                odd = {cell for cell, wanted in pairs if (cell == SLOT) != (wanted == SLOT)}
                if odd == {SLOT} or (missing and not odd):
                    return found._replace(format=replace(found.format, key=usual.key))
        return line

    def _take_other(self, number: int, line: Line, finds_heading: bool) -> None:
        row = len(self.rows)
        if not line.text or line.format.key in self.frame.closing_keys:
            self.blanks.add(row)
        elif self._is_plain and (cells := self._odd_row(number, line)):
            self._add(as_csv(cells), number, line)
        elif _SEPARATOR_LINE.fullmatch(line.text):
            self.separators.append(row)
        elif finds_heading and self._is_plain and self._is_heading(number, line):
            self.separators += [row] * (row > 0)
        else:
            self.others.append((row, number, line))

    def _is_heading(self, number: int, line: Line) -> bool:
        names = heading_names(line.text, self.frame.example[0].text)
        if not len(names) == len(set(names)) == len(self.frame.names):
            return False
        if self.rows and self.heading not in ((), names):
            raise InputError(
                f"row {number} names the columns {listed(names)}, but an earlier one "
                f"{listed(self.heading)}. Put each table in a file of its own."
            )
        self.heading = names
        return True

    def _odd_row(self, number: int, line: Line) -> tuple[str, ...]:
        """The cells of a row with a word for a number, which may mean missing or be a mistake."""
        (expected,), width = self.frame.formats, len(self.frame.names)
        if any(line.format.names) or not line.text.replace("\t", "").isprintable():
            return ()
        text = line.text.removesuffix(expected.ending)
        cells = tuple(cell.strip() for cell in text.split(self.separator))
        if sum(map(bool, cells)) == 1 and not line.values and " " in "".join(cells):
            return ()  # A spreadsheet has padded a message with empty cells.
        kinds = [parse_line(cell) for cell in cells]
        are_values = [kind.format.cells == (SLOT,) for kind in kinds]
        fitting = sum(
            (is_value if wanted == SLOT else cell in self._words) or cell.lower() in self._missing
            for cell, is_value, wanted in zip(cells, are_values, expected.cells, strict=False)
        )
        if len(cells) > width and expected.words and not re.search(r"\d", "".join(cells[width:])):
            is_split = are_values[:width] == [cell == SLOT for cell in expected.cells]
            # Lost bytes can join the end of the next row's word to this row.
            is_joined = any(word.endswith(cells[-1]) for word in self._words)
            if is_split and any(cells[width:]) and not (cells[-1] and is_joined):
                raise InputError(
                    f"row {number} has {len(cells)} cells, not {width}. "
                    "Put quotes around a cell that holds a separator."
                )
        fitting += 0 if _SEPARATOR_LINE.fullmatch(text) else cells.count("-")
        is_row = fitting > 0 if self.separator else 2 * fitting >= width  # as in `Battery 3 low`
        if len(cells) != width or not (is_row and any(cells)):
            return ()
        splices = [
            c for c, v in zip(cells, are_values, strict=True) if not v and _SPLICE.fullmatch(c)
        ]
        self._splices.update(splices)
        if max(map(self._splices.__getitem__, splices), default=0) > MAX_EQUAL_SPLICES:
            raise InputError(f"row {number}: {splices[0]!r} is no number, but could be data.")
        values = (k.values[0] if v else k.text for k, v in zip(kinds, are_values, strict=True))
        return () if splices else tuple(values)


def _shown(others: list[Skipped]) -> str:
    """The first line of each of the first few kinds."""
    firsts = {line.format.key: (number, line) for _, number, line in reversed(others)}
    shown = sorted(firsts.values(), key=lambda first: first[0])[:3]
    text = ", ".join(f"row {number} ({line.text[:40]!r})" for number, line in shown)
    return text + (f" and {len(others) - len(shown):,} more" if len(others) > len(shown) else "")
