"""Recording what a sketch prints, as labelled raw samples to train on."""

import logging
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import serial

from id3gen.common.errors import DeviceError, InputError
from id3gen.common.files import StrPath
from id3gen.common.options import parse_options
from id3gen.device.link.ports import open_port, release_reset
from id3gen.device.options import RecordOptions
from id3gen.device.record.file import RecordingFile, check_channels
from id3gen.device.record.stream import Lines, SampleStream

# A line that was under way when the port opened goes on within this time.
MID_LINE_SECONDS = 0.05
# Longer than any bootloader waits.
BOOT_SECONDS = 4.0
WATCH_SECONDS = 0.25
DRAIN_SECONDS = 0.5
# Lines reach the host in bursts. Stamps that are finer than these would look like pauses.
STAMP_MILLISECONDS = 100

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Recording:
    path: Path
    label: str
    number: int
    channels: tuple[str, ...]
    samples: int
    rate: float | None  # samples a second, as they reached the host
    garbled: int
    cut_off: int  # a first or last line that was under way

    def status(self) -> str:
        rate = "" if self.rate is None else f" at {self.rate:,.1f} Hz"
        return f"{self.samples:,} samples{rate}, {self.garbled:,} garbled"

    def __str__(self) -> str:
        cut_off = f", {self.cut_off} cut off by the start or end" if self.cut_off else ""
        return (
            f"Recording {self.number} ({self.label}) of {', '.join(self.channels)} "
            f"is in {self.path}: {self.status()}{cut_off}."
        )


def record(
    port: str,
    label: object,
    output: StrPath,
    *,
    watch: Callable[[Recording], None] | None = None,
    force: bool = False,
    **options: Any,
) -> Recording:
    """Append what `port` sends to `output` as one recording, until Ctrl-C or a limit is reached.

    Rows are written as they come. `watch` is called a few times a second with the state so far,
    and the other keywords are the fields of RecordOptions.
    """
    (chosen,) = parse_options(options, RecordOptions)
    recorder = _Recorder(RecordingFile(Path(output), str(label).strip(), force), chosen)
    # Ctrl-C lands in this thread, so it can never come between a read and its write.
    with open_port(port, chosen.baud) as line, ThreadPoolExecutor(1) as pool:
        try:
            listening = pool.submit(recorder.listen, line)
            with suppress(KeyboardInterrupt):
                while not wait([listening], WATCH_SECONDS).done:
                    if watch:
                        watch(recorder.state())
        finally:
            recorder.stop.set()
    unplugged = listening.result()
    recording = recorder.state()
    if unplugged:
        kept = recording if recording.samples else "Nothing had been recorded."
        raise DeviceError(f"{port} was unplugged or closed. {kept}")
    if not recording.samples:
        raise DeviceError(f"nothing was recorded from {port}: {recorder.diagnosis()}")
    return recording


class _Recorder:
    def __init__(self, file: RecordingFile, options: RecordOptions) -> None:
        self.stop = threading.Event()
        self._file, self._options = file, options
        self._names = [name.strip() for names in options.channels for name in names.split(",")]
        check_channels(self._names)
        self._is_described = bool(file.channels or self._names)
        self._stream = SampleStream(self._fits)
        self._saving: Lines | None = None
        self._bytes = self._samples = self._first_samples = self._stamp = 0
        self._first_time = self._last_time = time.monotonic()

    def listen(self, line: serial.Serial) -> bool:
        """Record until stopped or complete. Returns whether the port was disconnected first."""
        opened, warned, unplugged = time.monotonic(), False, False
        try:
            while not (self.stop.is_set() or self._is_complete()):
                data = line.read(line.in_waiting or 1)
                waited = time.monotonic() - opened
                if not self._bytes:
                    self._stream.may_start_mid_line = waited < MID_LINE_SECONDS
                self._take(data)
                if waited > BOOT_SECONDS and not (warned or self._likely_samples()):
                    if not self._bytes:
                        release_reset(line)
                    log.warning("no samples yet: %s", self.diagnosis())
                    warned = True
            deadline = time.monotonic() + DRAIN_SECONDS
            while self.stop.is_set() and line.in_waiting and time.monotonic() < deadline:
                self._take(line.read(line.in_waiting))
        except OSError:  # pyserial's own errors included
            unplugged = True
        if self._samples != self._options.samples:
            self._save(self._stream.finish())
            if self._saving and (rival := self._stream.rival):
                log.warning(
                    f"lines like {self._saving.example!r} were recorded, but not the "
                    f"{rival.count:,} like {rival.example!r} that followed. If those are the "
                    "samples, name their values with --channels."
                )
        return unplugged

    def state(self) -> Recording:
        file, stream = self._file, self._stream
        seconds = self._last_time - self._first_time
        rate = (self._samples - self._first_samples) / seconds if seconds > 0 else None
        likely = self._likely_samples()
        samples = self._samples or (likely.count if likely else 0)
        counts = (samples, rate, stream.garbled, stream.cut_off)
        return Recording(file.path, file.label, file.number, file.channels, *counts)

    def diagnosis(self) -> str:
        if not self._bytes:
            return "the port is silent. Check that the sketch prints, and that --port is right."
        if lines := self._stream.likeliest:
            return (
                self._mismatch(lines.names) or f"its lines only count, as {lines.example!r} does."
            )
        seen = self._stream.last_garbled
        if seen and seen.isascii() and seen.isprintable():
            return f"its lines are not numbers, as in {seen!r}. Print 1,2,3 or x:1,y:2,z:3."
        return (
            f"it sends no whole line of text at {self._options.baud} baud. Give --baud the speed "
            "in the sketch's Serial.begin, and end each line with println."
        )

    def _likely_samples(self) -> Lines | None:
        lines = self._stream.likeliest
        return lines if lines and (lines is self._saving or not lines.is_doubtful) else None

    def _is_complete(self) -> bool:
        seconds, samples, stream = self._options.seconds, self._options.samples, self._stream
        silence = time.monotonic() - stream.last_time
        if samples is not None:
            # Too few lines to show the format are enough if no more come.
            held = stream.likeliest if silence > BOOT_SECONDS and not self._saving else None
            if held and not held.is_counter and held.count >= samples:
                return True
            # Boot messages may look like samples, unless the user has said what those look like.
            is_expected = self._is_described and self._saving and not self._saving.is_doubtful
            if self._samples >= samples and (is_expected or stream.is_settled(BOOT_SECONDS)):
                return True
        if seconds is None:
            return False
        if lines := self._likely_samples():
            return time.monotonic() - lines.first_time >= seconds
        # With no sample to count from, allow for a bootloader before giving up.
        return silence >= BOOT_SECONDS + seconds

    def _take(self, data: bytes) -> None:
        self._bytes += len(data)
        self._save(self._stream.feed(data))

    def _save(self, rows: Sequence[Sequence[str]]) -> None:
        if self._stream.accepted is not self._saving:
            self._start_over()
        if self._options.samples is not None:
            rows = rows[: self._options.samples - self._samples]
        if not rows:
            return
        self._last_time = time.monotonic()
        if not self._samples:
            self._first_time, self._first_samples = self._last_time, len(rows)
            self._stamp = 0
        elapsed = round(1000 * (self._last_time - self._first_time))
        if elapsed >= self._stamp + STAMP_MILLISECONDS:
            self._stamp = elapsed
        self._file.append(rows, self._stamp)
        self._samples += len(rows)

    def _start_over(self) -> None:
        lines = self._stream.accepted
        assert lines
        if mismatch := self._mismatch(lines.names):
            raise InputError(mismatch)
        if self._saving:
            log.warning(f"took {self._samples:,} lines like {self._saving.example!r} for messages.")
        self._file.start(self._names or lines.names)
        self._saving, self._samples = lines, 0

    def _fits(self, printed: Sequence[str]) -> bool:
        return not self._mismatch(printed)

    def _mismatch(self, printed: Sequence[str]) -> str:
        """Why lines with these names are not what --channels and the table expect."""
        if self._names and len(self._names) != len(printed):
            return (
                f"--channels has {len(self._names)} names, "
                f"but the sketch prints {len(printed)} values a line."
            )
        names = self._names or printed
        return "" if self._file.fits(names) else self._file.mismatch(names)
