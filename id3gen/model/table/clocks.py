"""The sample rate of each recording, from its file or from a clock column."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from id3gen.model.table.columns import Column, Words, is_whole
from id3gen.model.table.table import Table, name_words
from id3gen.model.table.times import TIMESTAMP_PATTERN, seconds

TICKS_PER_SECOND = (1, 1e3, 1e6, 1e9)
_UNIT_WORDS = (
    "s sec secs seconds",
    "ms msec millis milliseconds",
    "us μs usec micros microseconds",
    "ns nanos nanoseconds",
)
UNITS = {
    word: ticks
    for words, ticks in zip(_UNIT_WORDS, TICKS_PER_SECOND, strict=True)
    for word in words.split()
}
_CLOCK_WORDS = {"t", "ts", "time", "timestamp", "datetime", "elapsed", "uptime", "host", *UNITS}
_TWO_FIELDS = re.compile(r"\W*\d+:\d\d\W*")  # hours and minutes, or minutes and seconds
MIN_STEPS, MIN_SAMPLES = 2, 8  # Fewer say too little of the rate.
MAX_ERROR = 0.25
MIN_BURSTS = 5
TOLERANCE = 0.02  # Two sensors of one make differ by this much.


@dataclass(frozen=True, eq=False)
class Rates:
    """For each recording, or NaN where it is not known."""

    values: np.ndarray  # in Hz; or samples to a unit of the clock, if that unit is not known
    errors: np.ndarray  # relative: how far jitter may have moved each value
    origin: str  # as a message names it
    in_hertz: bool = True


def recording_rates(
    table: Table, clocks: Sequence[int], channels: Sequence[str], firsts: np.ndarray
) -> Rates | None:
    """From the files, or else from the best clock. `firsts` are the recordings' first rows.

    Besides `clocks`, any column with a clock's name and unit counts, unless it is a channel.
    """
    if table.rates is not None:
        return Rates(table.rates[firsts], np.zeros(len(firsts)), "the file")
    named = {
        index
        for index, name in enumerate(table.names)
        if name not in channels and set() < name_words(name) <= _CLOCK_WORDS
    }
    found = {index: _clock_rates(table, index, firsts) for index in sorted({*clocks, *named})}
    usable = [r for index, r in found.items() if r and (r.in_hertz or index in clocks)]
    if table.stamps is not None:
        periods, errors = _periods(table.stamps, firsts)
        if not np.isnan(periods).all():
            usable.append(Rates(1 / periods, errors, "the time of each row"))
    return min(usable, key=lambda r: (not r.in_hertz, np.nanmean(r.errors)), default=None)


def epoch_ticks(times: np.ndarray) -> float | None:
    """Ticks a second, if these can be times since 1970 that lie between 2008 and 2042."""
    low, high = float(np.fmin.reduce(times)), float(np.fmax.reduce(times))
    return next((t for t in TICKS_PER_SECOND if 1.2e9 * t <= low and high <= 2.3e9 * t), None)


def _clock_rates(table: Table, index: int, firsts: np.ndarray) -> Rates | None:
    name, column = table.names[index], table.columns[index]
    times = seconds(column)
    periods, errors = _periods(times, firsts)
    if np.isnan(periods).all():
        return None
    ticks = _proven_unit(name, column, times, float(np.nanmedian(periods)))
    return Rates((ticks or 1) / periods, errors, repr(name), in_hertz=ticks is not None)


def _proven_unit(name: str, column: Column, times: np.ndarray, period: float) -> float | None:
    """The clock's ticks a second, if its name or its values leave no doubt."""
    if isinstance(column, Words):
        word = " ".join(str(max(column.words[:3], key=lambda word: len(str(word)))).split())
        if TIMESTAMP_PATTERN.fullmatch(word):
            return None if _TWO_FIELDS.fullmatch(word) else 1
    if len(named := {UNITS[word] for word in name_words(name) if word in UNITS}) == 1:
        return named.pop()
    # Half an hour of micros() looks like seconds since 1970, but its samples would be hours apart.
    ticks = epoch_ticks(times)
    return ticks if ticks and period <= ticks * (1 + TOLERANCE) else None


def _periods(times: np.ndarray, firsts: np.ndarray) -> np.ndarray:
    return np.array([_period(part) for part in np.split(times, firsts[1:])]).T


def _period(times: np.ndarray) -> tuple[float, float]:
    """The mean time from one sample to the next, and its relative error. NaN if it is unclear.

    A stamp may stand for a run of samples. Rare gaps, where samples were lost, are left out.
    """
    stamped = np.flatnonzero(np.isfinite(times))
    changed = stamped[1:][np.diff(times[stamped]) != 0]  # The first run may be part of one.
    steps, runs = np.diff(times[changed]), np.diff(changed)
    if len(steps) < MIN_STEPS or runs.sum() < MIN_SAMPLES or np.mean(steps > 0) < 0.75:
        return np.nan, np.nan
    is_usual = _usual_steps(steps, runs)
    steps, runs = steps[is_usual], runs[is_usual]
    period = steps.sum() / runs.sum()
    if period <= 0:
        return np.nan, np.nan
    error = float(np.ptp(np.cumsum(steps - period * runs))) / steps.sum()
    if runs.max() > 1:  # Counts that happen to be equal hide a fraction of a sample.
        error = max(error, 1 / runs.sum())
    return (period, error) if error <= MAX_ERROR else (np.nan, np.nan)


def _usual_steps(steps: np.ndarray, runs: np.ndarray) -> np.ndarray:
    """Which steps are neither a gap nor a rush to catch up. `runs` are the samples of each."""
    low, high = np.quantile(steps / runs, (0.1, 0.9), method="nearest")
    rounding = float(is_whole(steps))
    # Samples that arrive late and together share the stamp at the end of their step.
    is_gap = steps / np.maximum(runs, np.roll(runs, -1)) > 1.6 * high + rounding
    is_rush = steps / np.minimum(runs, np.roll(runs, 1)) < low - 0.6 * abs(low) - rounding
    if is_gap.sum() >= MIN_BURSTS and steps[is_gap].sum() > steps[~is_gap].sum() > 0:
        return steps > 0  # Most of the time lies in gaps: the samples come in bursts.
    return ~(is_gap | is_rush)
