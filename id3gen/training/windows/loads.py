"""The share of each limit that a subset of a window's features takes."""

from collections.abc import Hashable, Iterable

import numpy as np

from id3gen.codegen.cost.window import WindowCost, spectrum_methods, window_cost
from id3gen.common.errors import InputError
from id3gen.data.windows.candidates import frame_length
from id3gen.model.schema import Schema
from id3gen.model.windows.measures import MEASURES
from id3gen.model.windows.spec import Measure, Window
from id3gen.training.windows.limits import WindowLimits

# Set aside for the trees and the linear term. Their code takes so many bytes, or in a small budget
# a share. Of a limit on time they get a share, or at least so many cycles.
MODEL_CODE, MODEL_CODE_SHARE = 500, 0.15
MODEL_TIME_SHARE, MIN_MODEL_TIME = 0.1, 800
# A feature's row and weights count for less than their bytes. The learner can still drop the
# weakest features, at little loss, but it cannot bring back a channel or a kind of measure.
TABLES_PER_WEIGHT = 0.7

RAM, FLASH, SLOWEST_PUSH, MEAN_PUSH = range(4)


def cheaper_spectra(schema: Schema, limits: WindowLimits) -> tuple[Schema, WindowCost]:
    """With the FFT or Goertzel's algorithm: whichever has the least RAM times flash times time."""
    methods = [(each, window_cost(each, limits.board.family)) for each in spectrum_methods(schema)]
    return min(methods, key=lambda pair: pair[1].state * pair[1].flash * pair[1].mean_push)


class Loads:
    def __init__(self, schema: Schema, limits: WindowLimits) -> None:
        assert schema.window
        self.schema, self.window, self.limits = schema, schema.window, limits
        self.needs = [frozenset(_needs(self.window, each)) for each in self.window.measures]
        flash = limits.flash - min(MODEL_CODE, MODEL_CODE_SHARE * limits.flash)
        time = limits.slowest_push
        time = min(time * (1 - MODEL_TIME_SHARE), time - MIN_MODEL_TIME)
        self._room = np.maximum([limits.ram, flash, time, limits.mean_push], 1.0)
        # Where no model could keep up within its share of the processor, ask only for a lean one.
        self._room[MEAN_PUSH] *= max(2 * self.of(np.array([0]))[MEAN_PUSH], 1)

    def of(self, subset: np.ndarray) -> np.ndarray:
        """Shares of RAM, FLASH, SLOWEST_PUSH and MEAN_PUSH. The subset fits if none is over 1."""
        cost = self._cheaper_method(subset)[1]
        tables = TABLES_PER_WEIGHT * (cost.rows + len(subset) * (self.schema.outputs + 1))
        needed = cost.state, cost.code + tables, cost.slowest_push, cost.mean_push
        return np.divide(needed, self._room)

    def schema_of(self, subset: np.ndarray) -> Schema:
        return self._cheaper_method(subset)[0]

    def fitting_alone(self) -> np.ndarray:
        """The features that fit one at a time, or else the nearest: a budget search refuses it."""
        alone = np.array([self.of(np.array([index])) for index in range(len(self.needs))])
        if (least := alone[:, RAM].min()) > 1:
            needed = round(least * self._room[RAM])
            raise InputError(
                f"no window fits {self.limits.ram:,} bytes of RAM: one channel needs {needed:,}. "
                f"Use at least --ram {needed}, or {_leaner_window(self.window)}."
            )
        highest = np.where(alone[:, RAM] > 1, np.inf, alone.max(axis=1))
        return np.flatnonzero(highest <= max(highest.min(), 1))

    def _cheaper_method(self, subset: np.ndarray) -> tuple[Schema, WindowCost]:
        return cheaper_spectra(self.schema.keeping(np.sort(subset).tolist()), self.limits)


def _leaner_window(window: Window) -> str:
    """A window is stored whole unless a frame divides its hop."""
    frame = frame_length(window.size, window.size)
    if window.frame_measures or not frame:
        return "a shorter --window"
    return f"a shorter --window, or a --hop that is a multiple of {frame}"


def _needs(window: Window, measure: Measure) -> Iterable[Hashable]:
    """What a feature shares with others: code, transforms and stored series."""
    inner = [each for series in measure.series if (each := window.frame_measure(series))]
    for each in (measure, *inner):
        yield each.kind
        if MEASURES[each.kind].needs == "spectrum":
            yield "spectrum"
            yield "spectrum", each.series
    for each in inner or [measure]:
        for series in each.series:
            yield series, bool(inner)
