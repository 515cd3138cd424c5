"""What `--counts` says of an input: its counts' type, and the reading that each stands for."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import cast, get_args

import numpy as np
from msgspec.structs import replace

from id3gen.common.errors import InputError
from id3gen.model.extractors import extractor_of
from id3gen.model.schema import Feature, InputType, Schema
from id3gen.model.table.table import as_option, listed, name_key

COUNT_TYPES = [name for name in get_args(InputType) if name != "float32"]
FORM = "COL=TYPE:SCALE[:OFFSET][:missing], as in temperature=int16:0.0625:-40"
Requests = Iterable[str] | Mapping[str, str]


@dataclass(frozen=True)
class Unit:
    feature: Feature  # the input as counts
    scale: float
    offset: float

    def readings(self, counts: np.ndarray) -> np.ndarray:
        """The definition: a product and a sum in float64, rounded to float32. It is monotonic."""
        with np.errstate(over="ignore", under="ignore"):
            return (counts.astype(np.float64) * self.scale + self.offset).astype(np.float32)

    def nearest_counts(self, readings: np.ndarray) -> np.ndarray:
        """They saturate, as a converter's do. NaN stays."""
        with np.errstate(over="ignore"):
            counts = np.rint((readings.astype(np.float64) - self.offset) / self.scale)
        return counts.clip(*self.feature.bounds) + 0.0

    def __str__(self) -> str:
        offset = f" {'-' if self.offset < 0 else '+'} {abs(self.offset):.10g}"
        return f"count * {self.scale:.10g}{offset if self.offset else ''}"


def parse_units(schema: Schema, requests: Requests) -> dict[int, Unit]:
    """By the index of a table model's feature, or of a window model's channel."""
    if isinstance(requests, Mapping):
        requests = [f"{column}={unit}" for column, unit in requests.items()]
    inputs, units = extractor_of(schema).input_schema(schema), {}
    for request in requests:
        column, _, unit = request.rpartition("=")
        if not column:
            raise InputError(f"--counts cannot be {request!r}. Give {FORM}.")
        index = _find(inputs.names, column)
        if index in units:
            raise InputError(f"--counts gives {column!r} twice. Keep one.")
        units[index] = _parse_unit(inputs.features[index], unit, request)
    return dict(sorted(units.items()))


def _find(names: list[str], column: str) -> int:
    if column in names:
        return names.index(column)
    close = [index for index, name in enumerate(names) if name_key(name) == name_key(column)]
    if len(close) != 1:
        raise InputError(f"--counts: the model has no input {column!r}. It has {listed(names)}.")
    return close[0]


def _parse_unit(trained: Feature, text: str, request: str) -> Unit:
    name = trained.name
    input_type, *numbers = text.removesuffix(":missing").split(":")
    input_type = input_type.strip().removesuffix("_t")
    if not 1 <= len(numbers) <= 2:
        raise InputError(f"--counts cannot be {request!r}. Give {FORM}.")
    if input_type not in COUNT_TYPES:
        raise InputError(f"--counts {request!r}: choose a type among {', '.join(COUNT_TYPES)}.")
    scale, offset = (_number(number, request) for number in (*numbers, "0")[:2])
    if not scale:
        raise InputError(f"--counts {request!r}: the scale is the worth of one count, so not 0.")
    if trained.is_categorical:
        raise InputError(f"--counts is for numbers, and {name!r} holds categories. Leave it out.")
    if not (trained.is_float or (scale.is_integer() and offset.is_integer())):
        raise InputError(
            f"--counts {request!r} gives fractions, but the model knows {name!r} only as whole "
            f"numbers. Train with {as_option('--type', f'{name}=float')}."
        )
    feature = Feature(name, cast(InputType, input_type), nullable=text.endswith(":missing"))
    unit = Unit(feature, scale, offset)
    if trained.low is None or trained.high is None:
        return unit
    low, high = sorted(unit.nearest_counts(np.array([trained.low, trained.high])).tolist())
    return Unit(replace(feature, low=low, high=high), scale, offset)


def _number(text: str, request: str) -> float:
    """A decimal number, or a quotient of two."""
    dividend, has_divisor, divisor = text.partition("/")
    try:
        number = float(dividend) / float(divisor if has_divisor else 1)
    except (ValueError, ZeroDivisionError):
        number = math.nan
    if not math.isfinite(number):
        raise InputError(f"--counts {request!r}: {text!r} is not a number, such as 0.01 or 5/1024.")
    return number
