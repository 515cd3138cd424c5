"""What `m_self_test` checks: the CRC-32 of every table, and a few known answers.

Tables are found in the rendered C, so a new array of bytes at file scope needs no hook here.
"""

import re
import zlib
from typing import NamedTuple

import numpy as np

from id3gen.codegen.c.literals import c_integer
from id3gen.codegen.c.names import CNames
from id3gen.model.model import Model
from id3gen.model.schema import Feature

KNOWN_ANSWERS = 3
MAX_ASSIGNMENTS = 64  # Each is code, so a wide model gets fewer known answers.
MAX_CANDIDATES, MAX_WALKS = 32, 1_000  # of the rows among which they are chosen
LARGEST_READING = 1e30

_PAGE_BREAK = re.compile(r"^#if defined\(\w+_FLASH_PAGE\)\n(?:.*\n){1,2}?#(?:else|endif)\n", re.M)
_TABLE = re.compile(
    r"^(?:#if ([^\n]*)\n)?static const uint8_t (\w+)\[(\d+)\][^\n]*= \{\n(.*?)^\};", re.M | re.S
)
_ONLY_HEX = re.compile(r"[0-9a-fx, \n]*")
_COMMENT_OR_ELEMENT = re.compile(r"/\*.*?\*/|#.*|('.'|(?=\S)(?:offsetof\(.*?\)|[^,\n])+)")
_NUMBER = re.compile(r"(0x[0-9a-fA-F]+|\d+)u?")


class TableCheck(NamedTuple):
    """Some bytes, such as an `offsetof`, are for the compiler to work out.

    Such a table gets an inverted copy. A CRC is affine, so the XOR of the two CRCs depends only on
    their length, and that is then `crc`.
    """

    name: str
    size: int
    crc: int
    inverse: list[str]
    condition: str = ""  # of an `#if` on the line before the table


class KnownAnswer(NamedTuple):
    readings: list[tuple[str, str]]  # each field that the model uses, and its value in C
    answer: str


def table_checks(code: str) -> list[TableCheck]:
    """Those that only some builds have come last."""
    tables = _TABLE.findall(_PAGE_BREAK.sub("", code))
    return [
        _check(name, int(size), initialiser)._replace(condition=condition)
        for condition, name, size, initialiser in sorted(tables, key=lambda table: bool(table[0]))
    ]


def known_answers(model: Model, names: CNames) -> list[KnownAnswer]:
    """Plausible readings whose answers differ, as far as a few draws find any."""
    used, features = model.used_features, model.schema.features
    rows = int(np.clip(MAX_WALKS // len(model.roots), KNOWN_ANSWERS, MAX_CANDIDATES))
    matrix = np.zeros((rows, len(features)), model.schema.matrix_dtype)
    draws = np.random.RandomState(0)  # Its stream is the same in every release of NumPy.
    for index, (low, high) in _spans(model).items():
        matrix[:, index] = _round(features[index], draws.uniform(low, high, rows))
    answers = model.answers(matrix)
    count = np.clip(MAX_ASSIGNMENTS // max(len(used), 1), 1, KNOWN_ANSWERS)
    return [
        KnownAnswer(
            [
                (names.fields[i], _literal(features[i], names.codes[i], matrix[row, i]))
                for i in used
            ],
            names.classes[answers[row]] if names.classes else c_integer(answers[row], "int32"),
        )
        for row in np.sort(np.unique(answers, return_index=True)[1])[:count]
    ]


def _check(name: str, size: int, initialiser: str) -> TableCheck:
    digits = initialiser.replace("#endif", "")
    if _ONLY_HEX.fullmatch(digits) and digits.count("0x") == digits.count(","):  # Megabytes, maybe.
        data = bytes.fromhex(digits.replace("0x", "").replace(",", ""))
    else:
        elements = [_byte(text) for text in _COMMENT_OR_ELEMENT.findall(initialiser) if text]
        data = bytes(each for each in elements if isinstance(each, int))
        if len(data) < len(elements):
            elements += [0] * (size - len(elements))
            inverse = [
                f"0x{e ^ 255:02x}" if isinstance(e, int) else f"255u ^ ({e})" for e in elements
            ]
            crc = zlib.crc32(bytes(size)) ^ zlib.crc32(b"\xff" * size)
            return TableCheck(name, size, crc, inverse)
    return TableCheck(name, size, zlib.crc32(data.ljust(size, b"\0")), [])


def _byte(element: str) -> int | str:
    if number := _NUMBER.fullmatch(element):
        return int(number[1], 0)
    return ord(element[1]) if element.startswith("'") else element


def _spans(model: Model) -> dict[int, tuple[float, float]]:
    """Of each feature in use: its codes, its training range, or else a little past its cuts."""
    spans, tested = {}, model.feature[model.slot_owner]
    for index in model.used_features:
        feature = model.schema.features[index]
        if feature.is_categorical:
            spans[index] = 0.0, float(len(feature.categories))
        elif feature.low is not None and feature.high is not None:
            spans[index] = feature.low, feature.high + (not feature.is_float)
        else:
            cuts = model.upper[(tested == index) & (np.abs(model.upper) < LARGEST_READING)]
            low, high = (cuts.min(), cuts.max()) if len(cuts) else (0.0, 0.0)
            margin = (high - low) / 2 or abs(high) + 2
            spans[index] = low - margin, high + margin
    return spans


def _round(feature: Feature, readings: np.ndarray) -> np.ndarray:
    """To values of the feature's type that every compiler reads alike, which subnormals are not."""
    if not feature.is_float:
        return np.floor(readings).clip(*feature.bounds)
    readings = np.array([float(f"{reading:.4g}") for reading in readings])
    is_tiny = np.abs(readings) < 1 / LARGEST_READING
    return np.where(is_tiny, 0, readings.clip(-LARGEST_READING, LARGEST_READING))


def _literal(feature: Feature, codes: tuple[str, ...], value: float) -> str:
    if feature.is_float:
        return f"{np.float32(value)!s}f"
    return codes[int(value)] if codes else c_integer(int(value), feature.type)
