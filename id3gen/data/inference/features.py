"""Infer a column's feature: numeric or categorical, and its input type on the device."""

import logging
import math
import re
from collections import Counter
from collections.abc import Iterable
from typing import cast, get_args

import numpy as np

from id3gen.common.errors import InputError
from id3gen.model.schema import Feature, InputType, tidy
from id3gen.model.table.columns import Column, Words, is_whole
from id3gen.model.table.table import Table, as_option, counted

log = logging.getLogger(__name__)

CATEGORY = "category"
MAX_NUMERIC_CATEGORIES = 10  # More distinct numbers than this, among words, are readings.
MIN_FLOAT32_STEPS = 256  # A range with fewer float32 values is checked for lost precision.
FLOAT_MAX = float(np.finfo(np.float32).max)
INT32, UINT32 = np.iinfo(np.int32), np.iinfo(np.uint32)
_DEVICE_TYPES = {np.dtype(name): name for name in get_args(InputType)}
_WITH_UNIT = re.compile(r"([$€£¥<>~]?) ?[-+]?\d(?:[\d.,]*\d)? ?([^\d\s.,_-][^\d_.]{0,7}\.?)?")


def parse_type(text: str) -> str:
    """Normalise a `--type` value, which may be NumPy's or C's name for the type."""
    name = text.strip().lower().removesuffix("_t")
    name = "float32" if name == "float" else name
    if name not in (*get_args(InputType), CATEGORY):
        known = ", ".join(get_args(InputType)).replace("float32", "float")
        raise InputError(f"--type cannot be {text!r}. Choose one of {known}, {CATEGORY}.")
    return name


def parse_if_numeric(table: Table, index: int, advice: str) -> Column:
    """Parse a column as numbers if it is numeric. A stray word among numbers is an error."""
    column = table.columns[index]
    if not isinstance(column, Words):
        return column
    if any(isinstance(word, bool) for word in column.words):
        return column
    values, failed = table.parse(index)
    if not failed.any():
        return values[column.codes]
    if _is_numeric_with_stray_words(column, values, failed):
        table.numbers(index, f", or {advice}")
    if _has_units(column):
        problem = f"is a number with a unit. Remove the units, or {advice}."
        table.check(index, failed[column.codes], problem)
    return column


def _is_numeric_with_stray_words(column: Words, values: np.ndarray, failed: np.ndarray) -> bool:
    """Whether these are readings with a few words among them, not categories like 2, 4, more."""
    counts, numeric = column.counts, ~np.isnan(values)
    if numeric.sum() > max(MAX_NUMERIC_CATEGORIES, failed.sum()):
        return True
    word_rows, number_rows = counts[failed].sum(), counts[numeric].sum()
    if word_rows >= number_rows:
        return False
    are_ranges = all(
        re.search(r"\d", str(column.words[i])) for i in np.flatnonzero(failed)
    )  # 3+, <10
    rare = word_rows <= (0.02 if are_ranges else 0.2) * number_rows
    return bool(rare or counts[failed].max() == 1 or not is_whole(values))


def _has_units(column: Words) -> bool:
    words = [tidy(word) for word in column.words[:200]]
    units = Counter(match.groups() for word in words if (match := _WITH_UNIT.fullmatch(word)))
    units.pop(("", None), None)
    most = max(units.values(), default=0)
    return 2 * most > len(words) and (
        most > MAX_NUMERIC_CATEGORIES or most >= max(4, 0.75 * len(column))
    )


def numeric_feature(
    table: Table, index: int, requested: str | None, low: float, high: float
) -> Feature:
    """The feature for a column of numbers from `low` to `high`."""
    name, column = table.names[index], cast(np.ndarray, table.columns[index])
    low, high = float(low), float(high)
    if math.isinf(low) or math.isinf(high):
        problem = "is infinite. Correct it, or use --missing inf if it means missing."
        table.check(index, np.isinf(column), problem)
    from_plain_array = not (table.has_header or table.origin)
    dtype_is_from_reader = table.origin and column.dtype.kind == "f"
    input_type = requested or (None if dtype_is_from_reader else _DEVICE_TYPES.get(column.dtype))
    if input_type is None:
        whole = column.dtype.kind != "f" if from_plain_array else is_whole(column)
        input_type = _whole_number_type(low, high) if whole else "float32"
        # The value that would mean missing may be a reading, as 0xFFFFFFFF is for an IR remote.
        has_spare_value = low != INT32.min and high != UINT32.max
        nullable = not from_plain_array and (has_spare_value or bool(np.isnan(column).any()))
    else:
        nullable = input_type != "float32" and bool(np.isnan(column).any())
    # Without a range, the column is empty or will be refused when it is encoded.
    has_range = -FLOAT_MAX <= low <= high <= FLOAT_MAX
    if has_range and input_type == "float32":
        _warn_if_precision_is_lost(name, column, low, high)
        low, high = float(np.float32(low)), float(np.float32(high))
    return Feature(
        name,
        cast(InputType, input_type),
        nullable=nullable and input_type != "float32",
        low=low + 0.0 if has_range else None,
        high=high + 0.0 if has_range else None,
    )


def _whole_number_type(low: float, high: float) -> InputType:
    """A type for any 16-bit reading, signed or not: a table need not show its sensor's range."""
    if low >= 0 and INT32.max // 2 < high <= UINT32.max:  # A 32-bit code or counter.
        return "uint32"
    # Past 32 bits only a float has the range, though it rounds.
    return "int32" if INT32.min <= low and high <= INT32.max else "float32"


def narrowing_advice(features: Iterable[Feature]) -> str:
    """What `--type` would save on these features, if their training ranges fit 16 bits."""
    requests = []
    for feature in features:
        if feature.type == "int32" and feature.low is not None and feature.high is not None:
            narrow = np.iinfo("int16" if feature.low < 0 else "uint16")
            if narrow.min <= feature.low and feature.high <= narrow.max:
                requests.append(f"{feature.name}={narrow.dtype}")
    if not requests:
        return ""
    columns, example = counted(len(requests), "int32 column"), requests[0]
    return (
        f"  {columns} would fit 16 bits. If the sensor's whole range "
        f"does too, a type such as {as_option('--type', example)} saves 2 bytes of RAM a column, "
        "and flash and time on an 8-bit chip."
    )


def _warn_if_precision_is_lost(name: str, column: np.ndarray, low: float, high: float) -> None:
    """float32 has seven digits, and a large offset may use them all, as in a latitude."""
    if column.dtype == np.float32:
        return
    step = float(np.spacing(np.float32(min(abs(low), abs(high)))))
    if 0 < high - low < MIN_FLOAT32_STEPS * step:
        distinct = np.unique(column)
        if 2 * (kept := len(np.unique(distinct.astype(np.float32)))) <= len(distinct):
            log.warning(
                f"the device's float tells apart only {kept:,} of the {len(distinct):,} values of "
                f"{name!r}. Subtract an offset from them, or change their unit."
            )
