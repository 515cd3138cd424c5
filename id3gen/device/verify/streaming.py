"""Streaming raw samples to a window model, and comparing every feature and every answer."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from id3gen.common.errors import DeviceError
from id3gen.common.progress import Advance
from id3gen.device.link.outputs import status_dtype
from id3gen.device.link.protocol import POSITION
from id3gen.device.link.session import ATTEMPTS, Session
from id3gen.device.link.task_formats import task_format
from id3gen.device.verify.mismatches import MISMATCHES_KEPT, Mismatch
from id3gen.model.extractors import Extracted
from id3gen.model.model import Model
from id3gen.model.windows.features import Samples, window_fallbacks, window_features
from id3gen.model.windows.trigger import windows_before

MAX_SAMPLES_PER_PUSH = 256  # so that their ticks fit 32 bits and a reply comes soon
# The fields of a status, and what a mismatch calls them.
COUNTS = {name: name for name in ("fallback", "windows", "completed")}
EVENT_COUNTS = COUNTS | {"windows": "events", "completed": "last fired on sample"}


@dataclass
class StreamResult:
    """The outcome of streaming some recordings."""

    windows: int
    samples: int = 0
    ticks: int = 0
    worst_ticks: int = 0
    differing: int = 0
    mismatches: list[Mismatch] = field(default_factory=list)  # the first few


def stream(
    session: Session, model: Model, records: np.ndarray, samples: Samples, advance: Advance
) -> StreamResult:
    """`records` are the samples as the device gets them."""
    window = model.schema.window
    assert window
    starts, expected = samples.starts(window), _expected(model, samples)
    outcome = StreamResult(len(starts))
    compared = [*COUNTS, "answer", "features"]
    before = windows_before(window, samples)
    firsts, ends = np.flatnonzero(before == 0), before * window.hop + window.size
    for windows in np.split(np.arange(len(starts)), firsts[1:]):
        recording = records[starts[windows[0]] :]
        statuses = _stream_recording(session, model, recording, ends[windows].tolist())
        statuses["answer"][statuses["windows"] == 0] = 0  # It is left from an earlier recording.
        for index in windows[statuses[compared] != expected[windows][compared]].tolist():
            outcome.differing += 1
            if outcome.differing <= MISMATCHES_KEPT:
                both = expected[index], statuses[index - windows[0]]
                outcome.mismatches.append(_explain(model, records, index, starts[index], *both))
        outcome.samples += int(statuses["position"][-1])
        outcome.ticks += int(statuses["ticks"].sum(dtype=np.int64))
        outcome.worst_ticks = max(outcome.worst_ticks, int(statuses["worst"].max()))
        advance(len(windows))
    return outcome


def _expected(model: Model, samples: Samples) -> np.ndarray:
    """The status after each window. It tells of the calls of `push` that returned true."""
    window = model.schema.window
    assert window
    matrix, before = window_features(window, samples), windows_before(window, samples)
    answers = model.final_answers(Extracted(matrix, samples))
    is_true = answers != window.trigger.background if window.trigger else np.ones(len(matrix), bool)
    rows, so_far = np.arange(len(matrix)), np.append(0, np.cumsum(is_true))
    expected = np.zeros(len(matrix), status_dtype(model))
    expected["windows"] = so_far[1:] - so_far[rows - before]
    has_answered = expected["windows"] > 0
    latest = np.maximum.accumulate(rows * is_true)[has_answered]
    expected["completed"][has_answered] = before[latest] * window.hop + window.size
    expected["answer"][has_answered] = task_format(model).encode_pushed(model, answers)[latest]
    expected["features"], expected["fallback"] = matrix, window_fallbacks(window, samples)
    return expected


def _stream_recording(
    session: Session, model: Model, records: np.ndarray, ends: list[int]
) -> np.ndarray:
    """The status at each of `ends`. A device that restarts gets the recording from its start."""
    for _ in range(ATTEMPTS):
        statuses = list(_statuses(session, status_dtype(model), records, ends))
        if len(statuses) == len(ends):
            return np.concatenate(statuses)
    raise DeviceError(
        f"{session.link.name} keeps losing its place in a recording. Check its power supply and "
        "its watchdog, and that its stack has room."
    )


def _statuses(
    session: Session, dtype: np.dtype, records: np.ndarray, ends: list[int]
) -> Iterator[np.ndarray]:
    """One status per window, with the ticks since the last. Ends early if the device restarts."""
    capacity = session.greeting.batch * session.greeting.record_size - POSITION.size
    position = 0
    for end in ends:
        ticks = worst = 0
        while position < end:
            part = records[position:end][: min(capacity // records.itemsize, MAX_SAMPLES_PER_PUSH)]
            status = session.push(position, part, dtype)
            if not position < status["position"][0] <= position + len(part):
                return
            position = int(status["position"][0])
            ticks, worst = ticks + status["ticks"], np.maximum(worst, status["worst"])
        status["ticks"], status["worst"] = ticks, worst
        yield status


def _explain(
    model: Model, records: np.ndarray, index: int, start: int, host: np.void, device: np.void
) -> Mismatch:
    """Only the features that differ are named."""
    schema, window = model.schema, model.schema.window
    assert window
    differing = np.flatnonzero(host["features"] != device["features"])

    def results(status: np.void) -> dict[str, object]:
        found = task_format(model).describe_pushed(schema, status["answer"])
        found |= {schema.names[index]: int(status["features"][index]) for index in differing}
        counts = EVENT_COUNTS if window.trigger else COUNTS
        return found | {counts[n]: int(status[n]) for n in counts if host[n] != device[n]}

    return Mismatch(
        index + 1,
        {"samples": f"{start + 1:,} to {start + window.size:,}"},
        records[start : start + window.size].tobytes().hex(),
        results(host),
        results(device),
        paths=[],
    )
