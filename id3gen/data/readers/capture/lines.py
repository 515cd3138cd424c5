"""Parse one printed line, such as `1,2,3`, `x:1 y:2` or `Humidity: 40%  Temperature: 21 C`.

A line is split into its values and the text around them. That text is the sketch's format string:
it recurs from line to line, so it is analysed only once.
"""

import re
from collections import Counter
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from id3gen.model.table.columns import Words
from id3gen.model.table.times import seconds

COLOUR = re.compile(r"\x1b\[[\d;]*m")
# A time of day before the line: from the Arduino IDE, PlatformIO, or a terminal in brackets.
STAMP = re.compile(
    r"(?m)^(?:(\d\d:\d\d:\d\d\.\d{3}) -?> ?"
    r"|\[(?:\d{4}-\d\d-\d\d[ T])?(\d\d:\d\d:\d\d(?:\.\d{1,9})?)\] (?![\s,;]))"
)
UNIT = re.compile(
    r"[(\[].*[)\]]|.{0,4}[%°℃/²³^*].{0,4}|deg\w*|pp[mb]|rpm|dps|lu?x|m?bar|psi"
    r"|[kmcdhnµμu]?(?:[mgslavwnjkcft]|pa|hz|b|ohm|mol)|sec|min|h",
    re.IGNORECASE,
)
SLOT = "\0"  # stands for a value in a line's text

_VALUE = re.compile(
    r"(?=[-+.0-9nNiIo])(?<![\w.^/])"  # not in `ch1` or `m/s^2`
    r"(?!(?<=[A-Za-z] )[0-9]+ ?(?:=|:(?!\d\d(?![.\d]))))"  # nor in `Sensor 1: 5`
    r"([-+]?[0-9]+(?:"
    r"(?:(?:[-/]\d\d?[-/]\d\d+[ T]\d\d?)?(?::\d\d){1,2}(?:\.\d+)?Z?|[-/]\d\d?[-/]\d\d+)"  # a time
    r"|x[0-9a-fA-F]+|\.?[0-9]*(?:[eE][-+]?[0-9]+)?)"
    r"|[-+]?(?:\.[0-9]+(?:[eE][-+]?[0-9]+)?|(?:nan|NaN|NAN|inf|INF|ovf)\b))"
)
_NAME = r"[^\W\d][\w./%°^²µ()\[\] -]{0,63}?"
_FIELD = re.compile(
    rf"(?:(?P<name>{_NAME}) *[:=]\s*)?"
    r"(?:\0(?P<unit>[^\s\0:=,;|.\d+-][^\s\0:=,;|]{0,11})?"
    r"|(?P<word>[^\W\d][^\0:=,;|\t]*?(?=[,;|\t]|$)|[^\W\d][\w.-]*+(?! *[:=])))"
)
_SPACED_UNIT = re.compile(r" ([^\s\0:=,;|]{1,12}+)(?! *[:=])(?P<is_last> ?[,;|\t\0]|  |$)?")
_BETWEEN_FIELDS = re.compile(r"\s*[,;|]\s*|\s+|$")
_TITLE = re.compile(rf"({_NAME}) *:\s*(?={_NAME} *[:=]\s*\0)")
# Teleplot's `>`, a bullet, and ESP-IDF's level and uptime.
_PREFIX = re.compile(r"^(?:-?> ?|[-*] (?=[^\W\d])|[IWED] \(\0\) )")
_TUPLE = re.compile(r"[(\[](\0(?:, ?\0)+)[)\]]")
_SENSOR_TAG = re.compile(r"(?i)^(acc(?:el(?:erometer)?)?|gyr(?:o(?:scope)?)?|mag)[,;\t ](?= ?\0)")
# `X1.5 Y-2`, as in G-code, perhaps with a label after it.
_LETTERED = re.compile(r"(?:[A-Za-z][-+]?\d+(?:\.\d+)?(?:[ ,\t]+|$)){2,}(?:[^\W\d]\w*)?")
_LETTER = re.compile(r"\b([A-Za-z])(?=[-+]?\d)")
_TICKS = re.compile(r"^(?:\[ *\0\]|\0:) ")


@dataclass(frozen=True, eq=False)
class LineFormat:
    """The fields of a line. A line of mere text has none."""

    key: str  # the same for all lines that one statement prints, whatever their values
    names: tuple[str, ...] = ()  # "" where a field has none
    cells: tuple[str, ...] = ()  # SLOT for a value, or else a word
    template: str = ""  # With `%` and the line's values, it gives the fields as CSV.
    ending: str = ""  # separators after the last field
    is_mixed: bool = False  # Commas part only some values, so they may be decimal commas.

    @property
    def words(self) -> list[str]:
        return [cell for cell in self.cells if cell != SLOT]


class Line(NamedTuple):
    text: str  # without its stamp
    stamp: str | None
    format: LineFormat
    values: tuple[str, ...]  # as printed, so that no digit is lost


def parse_line(text: str) -> Line:
    if "\x1b" in text:
        text = COLOUR.sub("", text)
    if stamp := STAMP.match(text):
        text = text[stamp.end() :]
    text = text.strip()
    parts = _VALUE.split(_with_colons(text) if _LETTERED.fullmatch(text) else text)
    values = parts[1::2]
    if "f" in text or "F" in text:  # `Serial.print` writes these for a float that it cannot show.
        values = ["nan" if value.endswith(("ovf", "inf", "INF")) else value for value in values]
    return Line(text, stamp and (stamp[1] or stamp[2]), _format_of(*parts[::2]), tuple(values))


def letters_of(line: Line) -> str:
    """Those of its names, units and words."""
    return "".join(filter(str.isalpha, _VALUE.sub("", line.text)))


def _with_colons(text: str) -> str:
    letters = _LETTER.findall(text)
    return _LETTER.sub(r"\1:", text) if len(set(letters)) == len(letters) else text


def stamp_seconds(stamps: list[str | None]) -> np.ndarray:
    """Seconds since midnight, or NaN."""
    words = Words.of(stamps)
    known = [f"1970-01-01T{word}" if word else "" for word in words.words]
    return seconds(Words(words.codes, [*known]))


def heading_names(line: str, sample_line: str) -> tuple[str, ...]:
    """The names in a line such as `ax,ay,az`; none if it may be a message, as `Ready, starting`."""
    line = line.removeprefix("#").strip(" ,;").replace('"', "")
    names = tuple(name.strip() for name in re.split(r"[,;\t]", line))
    if len(names) < 2 or line.endswith(".") or not all(re.fullmatch(_NAME, n) for n in names):
        return ()
    bare = [re.sub(r" ?[(\[].*", "", name) for name in names]
    separator, sample_separator = (re.findall(r", ?|[;\t]", s)[:1] for s in (line, sample_line))
    is_word = re.compile(r"[A-Za-z][a-z]{3,}")
    has_phrase = any(re.search(r" \w\w", name) for name in bare)
    is_sentence = line[0].isupper() and all(is_word.match(n) and n.islower() for n in bare[1:])
    if separator != sample_separator:
        is_message = has_phrase or any(map(is_word.fullmatch, names))
    elif separator == [", "]:
        is_message = has_phrase or is_sentence
    else:
        is_message = has_phrase and is_sentence
    return () if is_message else names


@lru_cache(maxsize=4096)
def _format_of(*texts: str) -> LineFormat:
    """`texts` are what stands before, between and after a line's values."""
    whole = SLOT.join(texts)
    if not "".join(texts).replace("\t", "").replace("\xa0", "").isprintable() or "\ufffd" in whole:
        return LineFormat(whole)
    prefix = _PREFIX.match(whole)
    body = whole[prefix.end() if prefix else 0 :].replace("\uff1a", ":")
    body = _SENSOR_TAG.sub(r"\1:", _TICKS.sub(SLOT + ",", _TUPLE.sub(r"\1", body)))
    trimmed = body.rstrip(",;| \t")
    is_named = bool(re.search("[:=]", trimmed))
    fields = _named_fields(trimmed) if is_named else [("", c, "") for c in _plain_cells(trimmed)]
    if not fields or not (is_named or SLOT in trimmed):
        return LineFormat(whole)
    names, cells, _ = zip(*fields, strict=True)
    unused = "%.0s" * (whole.count(SLOT) - body.count(SLOT))
    return LineFormat(
        repr([(name, cell == SLOT, unit) for name, cell, unit in fields]),
        _spelled_out(names, cells),
        cells,
        unused + as_csv(cells).replace("%", "%%").replace(SLOT, "%s"),
        body[len(trimmed) :].replace(" ", ""),
        not is_named and "," in trimmed and trimmed.count(",") != len(cells) - 1,
    )


def as_csv(cells: tuple[str, ...]) -> str:
    return ",".join(f'"{cell}"' if "," in cell else cell for cell in cells)


def separator_of(text: str) -> str | None:
    """None stands for spaces, as it does for `str.split`."""
    return next((mark for mark in ";,\t|" if mark in text), None)


def _plain_cells(text: str) -> list[str]:
    cells = re.split(r"\s*[,;|]\s*|\s+", text)
    return cells if set(cells) == {SLOT} else [*map(str.strip, text.split(separator_of(text)))]


def _named_fields(text: str) -> list[tuple[str, str, str]]:
    """Each field's name, cell and unit. None at all if some of the text is no field."""
    title = _TITLE.match(text)
    fields, position = [], title.end() if title else 0
    while position < len(text):
        if not (field := _FIELD.match(text, position)):
            return []
        unit, position = field["unit"] or "", field.end()
        spaced = None if field["word"] or unit else _SPACED_UNIT.match(text, position)
        # In `1 C Humidity: 2` a word is a unit, but in `1 Accel Y: 2` it is part of a name.
        if spaced and (spaced["is_last"] is not None or UNIT.fullmatch(spaced[1])):
            unit, position = spaced[1], spaced.end(1)
        if not (between := _BETWEEN_FIELDS.match(text, position)):
            return []
        position, name = between.end(), field["name"] or ""
        name = f"{title[1]} {name}" if title and name else name
        fields.append((name, (field["word"] or SLOT).strip(), unit))
    return fields


def _spelled_out(names: tuple[str, ...], cells: tuple[str, ...]) -> tuple[str, ...]:
    """Name each value of `Accel: 1, 2, 3` and of `Accel X: 1, Y: 2`."""
    spelled: list[str] = []
    group = ""
    for name, cell in zip(names, cells, strict=True):
        if name in ("Y", "Z", "y", "z"):
            name = group + name
        elif name:
            group = name[:-1] if name.endswith((" X", " x")) else ""
        spelled.append(spelled[-1] if spelled and not name and cell == SLOT else name)
    if all(names):
        return tuple(spelled)
    totals, seen = Counter(spelled), Counter[str]()
    for index, name in enumerate(spelled):
        if name and totals[name] > 1:
            seen[name] += 1
            spelled[index] = f"{name} {seen[name]}"
    return tuple(spelled)
