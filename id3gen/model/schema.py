"""What a model reads and answers: its features, their device types, and its classes.

Rows exist in two forms. *Records* are a packed little-endian structured array, the very bytes
that a device is given. The *matrix* is what learners and the predictor read: one float column
per feature, holding each device value exactly. There a missing number is NaN, and a category is
its code, with two more codes for missing and unknown.
"""

import math
import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Annotated, Literal

import msgspec
import numpy as np

from id3gen.common import limits
from id3gen.common.errors import InputError
from id3gen.model.tasks import (
    ANOMALY,
    ANOMALY_CLASSES,
    CLASSIFICATION,
    REGRESSION,
    UNKNOWN_CLASS,
    Task,
)
from id3gen.model.windows.spec import Window

InputType = Literal["int8", "uint8", "int16", "uint16", "int32", "uint32", "float32"]
Label = bool | int | float | str

MAX_CLASSES_WITH_UNKNOWN = 254  # so that every answer, and their count, is a byte

_WHOLE_NUMBER = re.compile(r"\+?(0|-?[1-9][0-9]*)(?:\.0*)?")
_INVISIBLE = dict.fromkeys(map(ord, "\0\u200b\ufeff"))


def tidy(value: object) -> str:
    """Text without surrounding or repeated spaces, and with its accents composed."""
    text = str(value)
    if not (text.isascii() and text.isprintable()):
        text = unicodedata.normalize("NFC", text.translate(_INVISIBLE))
    return " ".join(text.split())


def category_key(value: object) -> float | int | str:
    """The loose form of a category or class: it ignores case, and how a number is written."""
    text = unicodedata.normalize("NFKC", tidy(value)).casefold()
    if "_" in text:  # Python would read 1_0 as ten.
        return text
    for parse in (int, float):
        try:
            number = parse(text)
            return number if math.isfinite(number) else text
        except (ValueError, OverflowError):
            continue
    return text


def spelling_key(value: object) -> str:
    """A category or class as written. Only spacing, and `3.0` or `+3` against `3`, are ignored."""
    text = tidy(value)
    whole = _WHOLE_NUMBER.fullmatch(text)
    return whole[1] if whole else text


def category_order(value: object) -> tuple[bool, float | str, str]:
    """Sort key for categories and classes: numbers by value, then text."""
    key = category_key(value)
    return isinstance(key, str), key, str(value)


class Feature(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """One input. It is categorical if it has categories; then `type` holds their codes."""

    name: str
    type: InputType
    categories: tuple[str, ...] = ()
    nullable: bool = False  # An integer feature reserves one value to mean missing.
    low: float | None = None  # The training range, where it is known.
    high: float | None = None

    def __post_init__(self) -> None:
        if self.nullable and (self.categories or self.is_float):
            raise InputError(f"{self.name!r} is not a whole number, so it cannot be nullable.")
        if not self.categories:
            return
        what = f"categories in {self.name!r}"
        limits.check_limit(len(self.categories), limits.MAX_CATEGORIES, what, "Drop the column.")
        _check_distinct(self.categories, what)
        if self.type not in ("uint8", "uint16") or self.unknown_code > np.iinfo(self.type).max:
            raise InputError(f"{self.type} cannot hold the codes of the {what}.")

    @classmethod
    def categorical(cls, name: str, categories: Iterable[str]) -> "Feature":
        """A feature whose codes number `categories` in sorted order."""
        ordered = tuple(sorted(categories, key=category_order))
        return cls(name, "uint8" if len(ordered) + 2 <= 256 else "uint16", ordered)

    @property
    def is_categorical(self) -> bool:
        return bool(self.categories)

    @property
    def is_float(self) -> bool:
        return self.type == "float32"

    @property
    def missing_code(self) -> int | None:
        """The integer that means missing on the device. A float uses NaN."""
        if self.categories:
            return len(self.categories)
        if not self.nullable:
            return None
        info = np.iinfo(self.type)
        return info.min or info.max

    @property
    def unknown_code(self) -> int:
        """The code of a category that training never saw. Every higher code means the same."""
        return len(self.categories) + 1

    @property
    def can_be_missing(self) -> bool:
        return self.is_float or self.missing_code is not None

    @property
    def bounds(self) -> tuple[float, float]:
        """The least and greatest reading of a numeric feature, the missing code aside."""
        if self.is_float:
            return -math.inf, math.inf
        info, reserved = np.iinfo(self.type), self.missing_code
        return info.min + (info.min == reserved), info.max - (info.max == reserved)

    def floor(self, limit: np.ndarray | float) -> np.ndarray:
        """For each limit, the threshold `t` of this type for which `x <= t` is `x <= limit`.

        A threshold one below the least integer reading lets no reading pass.
        """
        limit = np.asarray(limit, np.float64)
        if not self.is_float:
            least, greatest = self.bounds
            return np.clip(np.floor(limit), least - 1, greatest) + 0.0
        with np.errstate(over="ignore", under="ignore"):
            nearest = limit.astype(np.float32)
            below = np.nextafter(nearest, np.float32(-np.inf))
        return np.where(nearest > limit, below, nearest).astype(np.float64) + 0.0  # no -0


class Source(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """What training knew about its table, so that later tables are read the same way."""

    columns: tuple[str, ...] = ()  # Every column, unless they were just the features and label.
    missing: dict[str, tuple[str, ...]] = {}  # By column, values such as -200 that mean missing.
    as_written: tuple[str, ...] = ()  # Columns of codes, in which 1.10 is not the known 1.1.
    markers: tuple[str, ...] = ()  # Columns in which a change starts a new recording.
    clocks: tuple[str, ...] = ()  # Time columns, in which a jump starts a new recording.
    # From one sample to the next, on a clock whose unit is not known.
    tick: Annotated[float, msgspec.Meta(gt=0)] | None = None


class Schema(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """Features in column order, and the answer. A schema without classes is for regression."""

    features: tuple[Feature, ...]
    label: str
    classes: tuple[Label, ...] = ()
    source: Source | None = None
    # A window model is given raw samples of these channels, and computes its own features.
    channels: tuple[Feature, ...] = ()
    window: Window | None = None
    # The answer for an input whose anomaly score is above the model's threshold, if it has one.
    novelty: Literal["anomaly", "unknown"] | None = None
    normal: tuple[str, ...] = ()  # For anomalies: the labels that mean normal in a table.

    def __post_init__(self) -> None:
        if not self.features:
            raise InputError("there is no feature to learn from. Keep a column besides the label.")
        limits.check_limit(len(self.features), limits.MAX_FEATURES, "features", "Drop some.")
        limits.check_limit(
            len(self.classes),
            limits.MAX_CLASSES,
            f"classes in {self.label!r}",
            "Choose another --label, or use --task regress.",
        )
        if len(set(self.names)) < len(self.features):
            raise InputError("two features have the same name. Rename one.")
        _check_distinct(self.classes, f"classes of {self.label!r}")
        if self.window or self.channels:
            self._check_window()
        if self.novelty == "anomaly" and self.classes != ANOMALY_CLASSES:
            raise InputError("an anomaly model's classes must be normal and anomaly.")
        if self.novelty == "unknown":
            self._check_unknown()

    def _check_unknown(self) -> None:
        if len(self.classes) < 2:
            raise InputError("--unknown needs two classes or more. For one, use --task anomaly.")
        if UNKNOWN_CLASS in map(category_key, self.classes):
            raise InputError(
                f"a class is already called {UNKNOWN_CLASS!r}, as --unknown's answer is. Rename it."
            )
        advice = "Leave out --unknown, or merge classes."
        limits.check_limit(len(self.classes), MAX_CLASSES_WITH_UNKNOWN, "classes", advice)

    def _check_window(self) -> None:
        window = self.window
        if (
            window is None
            or len(window.scales) != len(self.of_samples.features)
            or len(window.measures) != len(self.features)
            or (window.smooth > 1 and not self.task.has_classes)
            or (window.trigger and window.trigger.class_count != len(self.classes))
            or any(channel.categories for channel in self.channels)
            or any(feature.type != "int16" or feature.nullable for feature in self.features)
        ):
            raise InputError("the window does not match the channels and features.")

    @property
    def of_samples(self) -> "Schema":
        """The schema whose features are a window model's channels."""
        return msgspec.structs.replace(self, features=self.channels, channels=(), window=None)

    def keeping(self, kept: Sequence[int]) -> "Schema":
        """A window model's schema with only these features."""
        assert self.window
        measures = tuple(self.window.measures[index] for index in kept)
        return msgspec.structs.replace(
            self,
            features=tuple(self.features[index] for index in kept),
            window=msgspec.structs.replace(self.window, measures=measures),
        )

    @property
    def names(self) -> list[str]:
        return [feature.name for feature in self.features]

    @property
    def table_columns(self) -> tuple[str, ...]:
        """The columns of the training table, those left out included."""
        read = (column.name for column in self.channels or self.features)
        return (self.source and self.source.columns) or (*read, self.label)

    def is_as_written(self, column: str) -> bool:
        return self.source is not None and column in self.source.as_written

    @property
    def task(self) -> Task:
        if self.novelty == "anomaly":
            return ANOMALY
        return CLASSIFICATION if self.classes else REGRESSION

    @property
    def answers(self) -> tuple[Label, ...]:
        """The classes, and then unknown if the model may answer that."""
        return (*self.classes, UNKNOWN_CLASS) if self.novelty == "unknown" else self.classes

    @property
    def outputs(self) -> int:
        return 1 if self.novelty == "anomaly" else len(self.classes) or 1

    @property
    def matrix_dtype(self) -> np.dtype:
        """Holds any reading. A matrix is float32 all the same if that holds its values exactly."""
        wide = any(feature.type in ("int32", "uint32") for feature in self.features)
        return np.dtype(np.float64 if wide else np.float32)

    @property
    def record_dtype(self) -> np.dtype:
        """Fields are named f0, f1, ... in column order, with no padding."""
        return np.dtype([("", np.dtype(f.type).newbyteorder("<")) for f in self.features])

    def to_records(self, matrix: np.ndarray) -> np.ndarray:
        records = np.empty(len(matrix), self.record_dtype)
        for index, feature in enumerate(self.features):
            column = matrix[:, index]
            if feature.nullable:
                column = np.where(np.isnan(column), feature.missing_code or 0, column)
            records[f"f{index}"] = column
        return records

    def from_records(self, records: np.ndarray) -> np.ndarray:
        matrix = np.empty((len(records), len(self.features)), self.matrix_dtype)
        for index, feature in enumerate(self.features):
            column = records[f"f{index}"]
            if feature.categories:
                column = np.minimum(column, feature.unknown_code)
            elif feature.nullable:
                column = np.where(column == feature.missing_code, np.nan, column)
            with np.errstate(invalid="ignore"):  # a signalling NaN
                matrix[:, index] = column
        return matrix


def _check_distinct(values: tuple[Label, ...], what: str) -> None:
    seen: dict[object, Label] = {}
    for value in values:
        key = spelling_key(value)
        if key in seen:
            raise InputError(
                f"{seen[key]!r} and {value!r} are both {what}, but differ only in spacing "
                "or how a whole number is written. Merge them or rename one."
            )
        seen[key] = value
