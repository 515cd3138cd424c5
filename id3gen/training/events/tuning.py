"""Tuning a trigger on probabilities that models gave for recordings which they had not seen."""

from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np
from msgspec.structs import replace

from id3gen.data.windows.events import EventStream
from id3gen.model.links import PROBABILITY_ONE
from id3gen.model.windows.spec import MAX_HOLD_OFF, MAX_SMOOTH, Trigger, Window
from id3gen.model.windows.trigger import (
    Firings,
    Levels,
    firing_windows,
    levels_of,
    windows_before,
)
from id3gen.training.events.scoring import Targets

# The settings that are tried. Times are in window lengths; a threshold is a mean probability.
SMOOTHS, DEFAULT_SMOOTH = (1 / 8, 2 / 8, 3 / 8, 4 / 8, 6 / 8), 3 / 8
THRESHOLDS, DEFAULT_THRESHOLD = (0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9), 0.3
HOLD_OFFS, DEFAULT_HOLD_OFF = (1 / 8, 1 / 4, 1 / 2, 3 / 4, 1, 1.5, 2), 1 / 2
WAITS, DEFAULT_WAIT = (0, 1 / 8, 2 / 8), 2 / 8
GRID = SMOOTHS, THRESHOLDS, HOLD_OFFS, WAITS
DEFAULT = DEFAULT_SMOOTH, DEFAULT_THRESHOLD, DEFAULT_HOLD_OFF, DEFAULT_WAIT
# Of the settings within so many standard errors of the best, the nearest to the default is chosen.
CLOSE_MARGIN = 0.5
# Models that score less than this at best say nothing of the trigger that the saved one needs.
MIN_F1_TO_TUNE = 0.5
PARTS = 3  # to which the held-out groups are dealt, to score the tuning itself


def trigger_for(
    window: Window,
    base: Trigger,
    smooth: int | None,
    setting: tuple[float, ...] = DEFAULT,
) -> Trigger:
    """A setting in windows and levels. A `smooth` that the user gave is kept."""
    hops = window.size / window.hop
    smooth = smooth or int(np.clip(round(setting[0] * hops), 1, MAX_SMOOTH))
    return replace(
        base,
        smooth=smooth,
        threshold=round(setting[1] * PROBABILITY_ONE * smooth),
        hold_off=int(np.clip(round(setting[2] * hops), 1, MAX_HOLD_OFF)),
        wait=round(setting[3] * hops),
    )


@dataclass(frozen=True, eq=False)
class TriggerSearch:
    """Every setting, tried on the stream."""

    stream: EventStream
    window: Window
    smooth: int | None
    probabilities: np.ndarray  # [windows, classes], and 0 where a window was never held out
    targets: Targets  # the events that were held out

    def best(self) -> Trigger:
        return self._triggers[_chosen(self._tallies.sum(axis=1))]

    def cross_fitted_firings(self) -> Firings:
        """Each part's firings under the setting that is best for the others: a fair test."""
        total, parts = self._tallies.sum(axis=1), []
        choices = np.array([_chosen(total - own) for own in self._tallies.swapaxes(0, 1)])
        for index in np.unique(choices):
            trigger = self._triggers[index]
            fired = self._firings(trigger, levels_of(trigger, self.probabilities, self._before))
            parts.append(np.array(fired)[:, choices[self._part_of_sample[fired.samples]] == index])
        columns = np.hstack(parts)
        return Firings(*columns[:, np.argsort(columns[0])])

    @cached_property
    def _triggers(self) -> list[Trigger]:
        assert self.window.trigger
        settings = product(*GRID)
        return [trigger_for(self.window, self.window.trigger, self.smooth, s) for s in settings]

    @cached_property
    def _before(self) -> np.ndarray:
        return windows_before(self.window, self.stream.samples)

    @cached_property
    def _lasts(self) -> np.ndarray:
        return self.stream.samples.starts(self.window) + self.window.size - 1

    def _firings(self, trigger: Trigger, levels: Levels) -> Firings:
        windows = firing_windows(trigger, levels, self._before)
        return Firings(windows, self._lasts[windows], levels.leaders[windows])

    @cached_property
    def _part_of_sample(self) -> np.ndarray:
        return self.stream.units % PARTS

    @cached_property
    def _tallies(self) -> np.ndarray:
        """[settings, parts, 3]: the events found, all events, and all firings."""
        levels: dict[int, Levels] = {}
        tallies = {}
        for trigger in set(self._triggers):
            if trigger.smooth not in levels:
                levels[trigger.smooth] = levels_of(trigger, self.probabilities, self._before)
            fired = self._firings(trigger, levels[trigger.smooth])
            tallies[trigger] = self.targets.tallies(fired, self._part_of_sample, PARTS)
        return np.array([tallies[trigger] for trigger in self._triggers])


def _chosen(tallies: np.ndarray) -> int:
    """The index of a setting, given each one's tally.

    The saved model is not quite any of those that were tested, so a setting is judged by the
    thresholds next to it too.
    """
    found, events, fired = tallies.T.reshape(3, *map(len, GRID))
    f1 = np.pad(2 * found / np.maximum(events + fired, 1), ((0, 0), (1, 1), (0, 0), (0, 0)), "edge")
    f1 = (f1[:, :-2] + 2 * f1[:, 1:-1] + f1[:, 2:]) / 4
    trials = events.max() + 2
    best = (f1.max() * events.max() + 1) / trials  # Laplace's rule: even no error leaves a doubt.
    is_close = f1 >= f1.max() - CLOSE_MARGIN * np.sqrt(best * (1 - best) / trials)
    is_close |= f1.max() < MIN_F1_TO_TUNE
    default = [values.index(value) for values, value in zip(GRID, DEFAULT, strict=True)]
    steps = np.abs(np.moveaxis(np.indices(f1.shape), 0, -1) - default).sum(axis=-1)
    return int(np.where(is_close, steps - f1, np.inf).argmin())
