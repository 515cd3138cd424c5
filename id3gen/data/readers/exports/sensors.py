"""Join the sensors of one recording on time, as channels."""

from dataclasses import dataclass

import numpy as np

from id3gen.common.errors import InputError
from id3gen.model.table.table import Table, listed

MAX_STEPS_BRIDGED = 10  # A sensor that is silent for longer has lost samples.


@dataclass(frozen=True, eq=False)
class Sensor:
    name: str
    times: np.ndarray  # seconds, rising
    channels: dict[str, np.ndarray]
    is_continuous: bool  # Else it reports seldom or on change, and its last reading holds.

    @property
    def step(self) -> float:
        return float(np.median(np.diff(self.times))) if len(self.times) > 1 else np.inf

    def at(self, times: np.ndarray) -> dict[str, np.ndarray]:
        if self.is_continuous:
            return {n: np.interp(times, self.times, v) for n, v in self.channels.items()}
        latest = np.searchsorted(self.times, times, "right") - 1
        return {name: values[latest] for name, values in self.channels.items()}

    def covers(self, times: np.ndarray) -> np.ndarray:
        before = np.searchsorted(self.times, times, "right") - 1
        if not self.is_continuous:
            return before >= 0
        is_bridged = np.diff(self.times, append=np.inf) <= MAX_STEPS_BRIDGED * self.step
        return (before >= 0) & (is_bridged[before] | (self.times[before] == times))


def join_sensors(origin: str, sensors: list[Sensor], pauses: np.ndarray) -> Table:
    """A row for each sample of the fastest sensor, while all run. `pauses` are times of breaks."""
    fastest = min(sensors, key=lambda sensor: (not sensor.is_continuous, sensor.step))
    rows = np.flatnonzero(np.logical_and.reduce([s.covers(fastest.times) for s in sensors]))
    if not len(rows):
        names = listed([sensor.name for sensor in sensors])
        raise InputError(f"{origin}: {names} never ran together. Choose fewer with --sensors.")
    times = fastest.times[rows]
    channels = {name: values for sensor in sensors for name, values in sensor.at(times).items()}
    is_gap = (np.diff(rows) > 1) | (np.diff(times) > MAX_STEPS_BRIDGED * fastest.step)
    gaps = {*(np.flatnonzero(is_gap) + 1).tolist(), *np.searchsorted(times, pauses).tolist()}
    breaks = tuple(sorted(gaps - {0, len(times)}))
    return Table(
        list(channels),
        list(channels.values()),
        origin=origin,
        row_numbers=rows + 2,
        breaks=breaks,
        gaps=breaks,
        stamps=times,
    )
