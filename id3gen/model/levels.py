"""Levels: readings scaled by a power of two to small whole numbers, for weights and distances."""

from typing import Protocol

import numpy as np

from id3gen.model.schema import Feature, Schema

MAX_ZERO = 2**21  # So small that a float's 24 digits never need a shift to the left.
FLOAT_EXPONENTS, INTEGER_EXPONENTS = (-100, 100), (-31, 7)
BLOCK_CELLS = 2**18  # Rows times inputs that are scaled at once.


class Scaled(Protocol):
    """A term that reads levels. Each array has an entry for each of its inputs."""

    @property
    def inputs(self) -> np.ndarray: ...
    @property
    def exponents(self) -> np.ndarray: ...
    @property
    def zeros(self) -> np.ndarray: ...


def exponent_range(feature: Feature) -> tuple[int, int]:
    return FLOAT_EXPONENTS if feature.is_float else INTEGER_EXPONENTS


def levels_of(term: Scaled, schema: Schema, matrix: np.ndarray, limit: int) -> np.ndarray:
    """[rows, inputs]: `clip(round(reading * 2**exponent) - zero, -limit, limit)`, or NaN.

    Each type rounds as costs least code: a whole number down, and a float to the nearest, with
    halves away from 0. The result is in float64, in which every step here is exact.
    """
    is_float = np.array([schema.features[index].is_float for index in term.inputs])
    with np.errstate(invalid="ignore"):  # a signalling NaN
        levels = matrix.take(term.inputs, axis=1) * 2.0**term.exponents
    floats = levels[:, is_float]
    np.floor(levels, out=levels)
    levels[:, is_float] = np.trunc(floats + np.copysign(0.5, floats))
    levels -= term.zeros
    return levels.clip(-limit, limit, out=levels)


def blocks_of(matrix: np.ndarray, width: int) -> list[np.ndarray]:
    """The rows, in parts small enough to scale `width` inputs of each at once."""
    return np.array_split(matrix, len(matrix) * width // BLOCK_CELLS + 1)
