"""Bring recordings to another sample rate, by band-limited interpolation with a windowed sinc."""

import logging
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from id3gen.common.errors import InputError
from id3gen.model.schema import Feature, Schema
from id3gen.model.table.clocks import TOLERANCE, Rates
from id3gen.model.table.table import Table, counted
from id3gen.model.windows.features import Samples

log = logging.getLogger(__name__)

# A much slower recording lacks frequencies that the model may read.
MIN_RATIO, MAX_RATIO = 0.8, 1000
MAX_RATIO_OF_TICKS = 20  # Beyond this, it may be the clock's unit that differs.
HALF_WIDTH = 16  # of the filter, in samples at the lower rate
CUTOFF, KAISER_BETA = 0.88, 6.0  # flat to 3/4 of the lower Nyquist frequency, 60 dB down from it
PHASES = 1024  # positions between two samples at the lower rate
BLOCK_CELLS = 1 << 18
_TAPER = np.kaiser(PHASES + 1, KAISER_BETA)


class Resampled(NamedTuple):
    samples: Samples
    rows: np.ndarray  # for each sample, the nearest of the original ones


def ratios_for(schema: Schema, table: Table, rates: Rates | None, count: int) -> np.ndarray:
    """For each of `count` recordings, its samples to one of the model's."""
    assert schema.window
    rate, tick, stated = schema.window.rate, schema.source and schema.source.tick, table.stated_rate
    if stated:
        if not rate:
            raise InputError("--rate needs a model that knows its own. Train with --rate too.")
        if not (rates and rates.in_hertz):
            rates = Rates(np.full(count, stated), np.zeros(count), "--rate")
        elif (differs := _differs(rates, stated)).any():
            raise table.error(
                f"--rate is {stated:g}, but {rates.origin} gives {rates.values[differs][0]:.5g} "
                "Hz. Leave --rate out: it is for data that does not tell its rate."
            )
    wanted = rates and (rate if rates.in_hertz else tick and 1 / tick)
    return ratios_to(wanted, rates, table) if rates and wanted else np.ones(count)


def ratios_to(rate: float, rates: Rates, table: Table) -> np.ndarray:
    """Each recording's rate over `rate`, or just 1 if they are the same within doubt."""
    ratios = np.where(_differs(rates, rate), rates.values / rate, 1)
    if (ratios == 1).all():
        return ratios

    def described(value: float) -> str:
        return f"at {value:.5g} Hz" if rates.in_hertz else f"in steps of {1 / value:.5g}"

    def problem(ratio: float) -> str:
        return (
            f"by {rates.origin}, a recording is {described(ratio * rate)}, "
            f"and the model {described(rate)}"
        )

    slowest, fastest = ratios.min(), ratios.max()
    if not rates.in_hertz and (slowest < MIN_RATIO or fastest > MAX_RATIO_OF_TICKS):
        raise table.error(
            f"{problem(slowest if slowest < MIN_RATIO else fastest)}: either the rate or the unit "
            "differs. Put the unit in the column's name, as in time_ms, and train again."
        )
    if slowest < MIN_RATIO:
        raise table.error(
            f"{problem(slowest)}, which needs detail that the recording lacks. Record faster, or "
            f"train with --rate {slowest * rate:.5g}."
        )
    if fastest > MAX_RATIO:
        raise table.error(f"{problem(fastest)}: over {MAX_RATIO:,} times slower. Check the unit.")
    others = ratios[ratios != 1] * rate
    log.warning(
        f"resampled {counted(len(others), 'recording')} {described(others[0])}"
        f"{' or other rates' if np.ptp(others) > TOLERANCE * others[0] else ''} "
        f"(by {rates.origin}) for a model {described(rate)}."
    )
    return ratios


def resample(samples: Samples, channels: Sequence[Feature], ratios: np.ndarray) -> Resampled:
    """Take a sample every `ratio` samples of each recording, as its channel's type can hold it."""
    parts, rows = [], []
    recordings = np.split(samples.readings, samples.firsts[1:])
    for readings, first, ratio in zip(recordings, samples.firsts, ratios, strict=True):
        positions = np.arange(math.floor((len(readings) - 0.5) / ratio) + 1) * ratio
        nearest = np.minimum(np.rint(positions).astype(np.intp), len(readings) - 1)
        part = readings[nearest]
        if ratio != 1:
            filters = _filters(max(ratio, 1))
            for index, channel in enumerate(channels):
                values = _interpolate(readings[:, index], positions, filters)
                limit = np.finfo(part.dtype).max
                values = values.clip(-limit, limit) if channel.is_float else np.rint(values)
                is_read = np.isfinite(part[:, index])  # What is missing stays so.
                part[is_read, index] = values.clip(*channel.bounds)[is_read]
        parts.append(part)
        rows.append(first + nearest)
    firsts = np.cumsum([0, *map(len, parts[:-1])])
    given_rows = np.concatenate(rows)
    return Resampled(Samples(np.concatenate(parts), firsts, given_rows), given_rows)


def _differs(rates: Rates, rate: float) -> np.ndarray:
    return np.abs(rates.values / rate - 1) > TOLERANCE + rates.errors


def _filters(stretch: float) -> np.ndarray:
    """[phases + 1, taps]: low-pass weights, for positions from one sample to the next."""
    reach = math.ceil(HALF_WIDTH * stretch)
    phases = np.linspace(0, 1, math.ceil(PHASES / stretch) + 1)
    distances = (np.arange(1 - reach, reach + 1) - phases[:, None]) / stretch
    taper = np.interp(distances, np.linspace(-HALF_WIDTH, HALF_WIDTH, len(_TAPER)), _TAPER, 0, 0)
    weights = np.sinc(CUTOFF * distances) * taper
    return weights / weights.sum(axis=1, keepdims=True)


def _interpolate(readings: np.ndarray, positions: np.ndarray, filters: np.ndarray) -> np.ndarray:
    known = np.flatnonzero(np.isfinite(readings))
    if 0 < len(known) < len(readings):
        readings = np.interp(np.arange(len(readings)), known, readings[known])
    taps, values = filters.shape[1], np.zeros(len(positions))
    if not len(known):
        return values
    padded = np.pad(readings.astype(np.float64), (taps // 2 - 1, taps // 2), "reflect")
    spans, before = sliding_window_view(padded, taps), positions.astype(np.intp)
    phases = np.rint((positions - before) * (len(filters) - 1)).astype(np.intp)
    for first in range(0, len(positions), BLOCK_CELLS // taps):
        block = slice(first, first + BLOCK_CELLS // taps)
        values[block] = np.einsum("st,st->s", spans[before[block]], filters[phases[block]])
    return values
