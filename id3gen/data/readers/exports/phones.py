"""Read the exports of phyphox and Sensor Logger: a folder for a recording, a file for a sensor."""

import csv
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from id3gen.common.errors import InputError
from id3gen.common.progress import progress
from id3gen.data.options import FileOptions, ReadOptions
from id3gen.data.readers.archives import Member, Members
from id3gen.data.readers.exports.parts import Parts
from id3gen.data.readers.exports.sensors import Sensor, join_sensors
from id3gen.data.readers.files import read_member
from id3gen.model.schema import Schema
from id3gen.model.table.columns import Words
from id3gen.model.table.joining import numbers_if_all_are
from id3gen.model.table.table import counted, listed

# `accelerometer` includes gravity, as a chip's does, whatever an app calls its file.
MOTION = ("accelerometer", "linear_acceleration", "gravity", "gyroscope")
_OTHER_SENSORS = ("magnetometer", "orientation", "barometer", "pressure", "location", "light")
_CONTINUOUS = (*MOTION, "magnetometer")
_SENSOR_FILE = re.compile(rf"\D*(accel|gravity|gyro|magnet|raw_data|{'|'.join(_OTHER_SENSORS)})\D*")
_AXIS = re.compile(r"(?i)(?:^| )([xyz])(?= \(|$)")


@dataclass(frozen=True)
class App:
    name: str
    header: bytes  # a regular expression for the start of a sensor's file
    clocks: tuple[str, ...]  # The first is in seconds.
    sensors: dict[str, str]  # Our name for a file's, where they differ.
    is_negated: Callable[[Members], bool] = lambda files: False  # of acceleration and gravity


def _is_in_ios_frame(files: Members) -> bool:
    member = files.get(Path("Metadata.csv"))
    lines = member.head().decode(errors="replace").lower().splitlines() if member else []
    about: dict[str, str] = next(csv.DictReader(lines[:2]), {})
    return about.get("platform") == "ios" and about.get("standardisation") != "true"


APPS = (
    App(
        "phyphox",
        rb'"?Time \(s\)"?[,;\t]',
        ("Time (s)",),
        {
            "acceleration": "accelerometer",
            "linear_accelerometer": "linear_acceleration",
            "magnetic_field": "magnetometer",
        },
    ),
    App(
        "Sensor Logger",
        rb'"?time"?[,;]"?seconds_elapsed"?[,;]',
        ("seconds_elapsed", "time"),
        {"accelerometer": "linear_acceleration", "total_acceleration": "accelerometer"},
        _is_in_ios_frame,
    ),
)


@dataclass(frozen=True, eq=False)
class _Recording:
    app: App
    files: Members = field(default_factory=dict)  # all, by path within the recording
    sensors: dict[str, Path] = field(default_factory=dict)  # the files that hold readings


def find_recordings(files: Members) -> dict[Path, _Recording]:
    """The folders in which a file has both a sensor's name and an app's header."""
    recordings: dict[Path, _Recording] = {}
    headers: set[tuple[Path, bytes]] = set()
    for path, member in files.items():
        for app in APPS:
            name = _snake_case(path.stem)
            is_named = app.sensors.get(name, name) in (*MOTION, *_OTHER_SENSORS, "raw_data")
            if is_named and _sensor_name(app, path, member):
                recordings[path.parent] = _Recording(app)
                headers.add((path.parent, member.head().splitlines()[0]))
    for path, member in files.items():  # Beside a `braking.csv`, `acceleration.csv` is a class.
        is_other = path.parent in recordings and not _SENSOR_FILE.fullmatch(_snake_case(path.stem))
        if is_other and (path.parent, b"".join(member.head().splitlines()[:1])) in headers:
            del recordings[path.parent]
    for path, member in files.items():
        if (folder := next((f for f in path.parents if f in recordings), None)) is not None:
            recording, inner = recordings[folder], path.relative_to(folder)
            recording.files[inner] = member
            sensor = folder == path.parent and _sensor_name(recording.app, path, member)
            if sensor and member.head().partition(b"\n")[2].strip():
                recording.sensors.setdefault(sensor, inner)
    return recordings


def _check_headers(folder: Path, recording: _Recording) -> None:
    """To pass over a motion sensor's file that was edited would change the channels."""
    app = recording.app
    for path, member in recording.files.items():
        name = _snake_case(path.stem)
        is_motion = str(path) == f"{path.stem}.csv" and app.sensors.get(name, name) in MOTION
        if is_motion and member.head().strip() and not _sensor_name(app, path, member):
            raise InputError(
                f"{folder / path}: its first line is not the header that {app.name} writes. "
                "Export it again, or delete it."
            )


def read_phones(
    origin: Path, files: Members, options: FileOptions, schema: Schema | None
) -> Parts | None:
    """None if these are no exports, or the model was trained on their files as plain tables."""
    found = find_recordings(files)
    recordings = {path: recording for path, recording in found.items() if recording.sensors}
    chosen = _choose_sensors(origin, recordings, options, schema) if recordings else []
    if not chosen:
        return None
    tables = []
    with progress(f"Reading {origin}", len(recordings)) as advance:
        for path, recording in recordings.items():
            _check_headers(origin / path, recording)
            sensors = [_read_sensor(recording, name, options) for name in chosen]
            tables.append(join_sensors(str(origin / path), sensors, _pauses(recording)))
            advance(1)
    apps = " and ".join(dict.fromkeys(recording.app.name for recording in recordings.values()))
    first = next(iter(recordings.values()))
    sources = ", ".join(f"{name} from {first.sensors[name]}" for name in chosen)
    notes = [f"{counted(len(recordings), 'recording')} by {apps}", sources]
    if any(recording.app.is_negated(recording.files) for recording in recordings.values()):
        notes.append("iOS's acceleration negated, to agree with Android and sensor chips")
    others = sorted({name for r in recordings.values() for name in r.sensors} - set(chosen))
    skipped = [f"the sensors {listed(others)} (--sensors chooses)"] * bool(others and not schema)
    skipped += [
        f"{origin / path}: it holds no readings" for path in found if path not in recordings
    ]
    names = [path if path.name else Path(origin.resolve().name) for path in recordings]
    return Parts(
        list(recordings),
        tables,
        tuple(notes),
        tuple(skipped),
        names=[name.parent / f"{name.name.removesuffix('.zip')}.csv" for name in names],
    )


def _snake_case(name: str) -> str:
    return "_".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))).lower()


def _sensor_name(app: App, path: Path, member: Member) -> str | None:
    if path.suffix.lower() != ".csv":
        return None
    head, name = member.head().removeprefix(b"\xef\xbb\xbf"), _snake_case(path.stem)
    if not (header := re.match(app.header, head)):
        return None
    if name == "raw_data":  # phyphox's experiments with one sensor name it only in the header.
        column = re.match(rb'"?([A-Za-z ]+) x \(', head[header.end() :])
        if not column:
            return None
        name = _snake_case(column[1].decode())
    return app.sensors.get(name, name)


def _choose_sensors(
    origin: Path, recordings: dict[Path, _Recording], options: FileOptions, schema: Schema | None
) -> list[str]:
    by_file = {
        _snake_case(file.stem): name
        for r in recordings.values()
        for name, file in r.sensors.items()
    }
    present = {name for recording in recordings.values() for name in recording.sensors}
    shared = set.intersection(*(set(recording.sensors) for recording in recordings.values()))
    if schema:
        known = sorted({*present, *MOTION, *_OTHER_SENSORS}, key=len, reverse=True)
        wanted = [next((s for s in known if n.startswith(s + "_")), "") for n in schema.names]
        if not (wanted := list(filter(None, wanted))) and len(present) > 1:
            raise InputError(
                f"{origin} is a phone's export, but the model was not trained on one: it reads "
                f"{listed(schema.names)}. Give a table with those columns."
            )
    elif isinstance(options, ReadOptions) and options.sensors:
        given = (_snake_case(name) for names in options.sensors for name in names.split(","))
        wanted = [by_file.get(name, name) for name in given]
    elif not (wanted := [name for name in MOTION if name in shared]):
        if len(present) > 1:
            raise InputError(
                f"{origin}: no motion sensor is in all recordings. Of {listed(sorted(present))}, "
                f"all have {listed(sorted(shared)) or 'none'}. Choose with --sensors, or leave "
                "recordings out."
            )
        wanted = list(present)
    for path, recording in recordings.items():
        if absent := [name for name in dict.fromkeys(wanted) if name not in recording.sensors]:
            raise InputError(
                f"{origin / path} has no readings of {listed(absent)}, which "
                f"{'the model reads' if schema else '--sensors names'}. It has "
                f"{listed(list(recording.sensors))}."
            )
    return list(dict.fromkeys(wanted))


def _read_sensor(recording: _Recording, name: str, options: FileOptions) -> Sensor:
    app = recording.app
    table = read_member(recording.files[recording.sensors[name]], options, None)
    times = table.numbers(table.index(app.clocks[0], app.name)).astype(np.float64)
    rows = np.flatnonzero(np.isfinite(times))  # phyphox pads a column that is shorter.
    rows = rows[np.unique(times[rows], return_index=True)[1]]
    sign = -1 if name in MOTION[:3] and app.is_negated(recording.files) else 1
    columns = {
        title: table.numbers(index) if name in MOTION else numbers_if_all_are(table, index)
        for index, title in enumerate(table.names)
        if title not in app.clocks and not title.startswith("Absolute")  # derived from the axes
    }
    axes = [axis[1].lower() if (axis := _AXIS.search(title)) else "" for title in columns]
    channels = {
        f"{name}_{axis if axis and axes.count(axis) == 1 else _snake_case(title.split(' (')[0])}": (
            sign * column[rows]
        )
        for (title, column), axis in zip(columns.items(), axes, strict=True)
        if not isinstance(column, Words)
    }
    if not (channels and len(rows)):
        raise table.error("it holds no readings with a time.")
    return Sensor(name, times[rows], dict(sorted(channels.items())), name.startswith(_CONTINUOUS))


def _pauses(recording: _Recording) -> np.ndarray:
    """phyphox's clock stands still during a pause, so only its list of events shows one."""
    member = recording.files.get(Path("meta", "time.csv"))
    text = member.open().read() if member else b""
    starts = re.findall(rb'(?m)^"?START"?[,;\t](\d+(?:[.,]\d+)?E-?\d+)', text)[1:]
    return np.array([float(start.replace(b",", b".")) for start in starts])
