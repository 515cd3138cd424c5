"""The host's side of the harness: sends test vectors, and finds those whose results differ."""

import zlib
from collections.abc import Iterator
from time import monotonic

import numpy as np
import serial

from id3gen.common.errors import DeviceError
from id3gen.common.progress import Advance
from id3gen.device.link.outputs import all_outputs
from id3gen.device.link.protocol import (
    CHECKED,
    GREETING,
    MAX_MODELS,
    NUMBER,
    POSITION,
    VERSION,
    Greeting,
    Kind,
    Output,
)
from id3gen.device.link.transport import FLASH_ADVICE, Link
from id3gen.model.model import Model

ATTEMPTS = 16
FIRST_BATCH = 8
BATCH_SECONDS = 0.5
MAX_BATCH_TICKS = 2**28  # The device adds them up in 32 bits.


class Session:
    """A connection to the harness of `model`, among those in the firmware.

    If that has the model more than once, it is the first, or the one whose C name is `prefix`.
    """

    def __init__(
        self,
        port: serial.Serial,
        name: str,
        model: Model,
        listen_seconds: float = 0,
        prefix: str | None = None,
    ) -> None:
        self.total_ticks = self.worst_ticks = 0
        self._model = model
        self._greetings: dict[int, Greeting] = {}  # by address
        self.link = Link(port, name, self._check_greeting)
        self.link.connect(listen_seconds)
        for address in range(1, min(self._greetings[0].models, MAX_MODELS)):
            self.link.turn_to(address)
        self.link.address = self._find_model(prefix)
        self.greeting = self._greetings[self.link.address]
        self.outputs = Output(self.greeting.outputs)
        self.optimize = "speed" if self.greeting.for_speed else "size"

    def differences(
        self, records: np.ndarray, expected: np.ndarray, indices: range, advance: Advance
    ) -> Iterator[tuple[int, np.void]]:
        """Each of `indices` whose results are not as expected, with the device's results."""
        for batch, digest in self._digests(records, indices):
            if digest != zlib.crc32(expected[batch].tobytes()):
                yield from self._find_mismatches(records, expected, batch, digest)
            advance(batch.stop - batch.start)

    def push(self, position: int, samples: np.ndarray, dtype: np.dtype) -> np.ndarray:
        """Push samples, or fewer after a lost request. The status says how many were taken."""
        count = len(samples)
        for _ in range(ATTEMPTS):
            count = min(count, self.link.burst.items(samples.itemsize, POSITION.size))
            body = POSITION.pack(position) + samples[:count].tobytes()
            if reply := self.link.request(Kind.PUSH, body, dtype.itemsize):
                return np.frombuffer(bytearray(reply), dtype)
            count = max(count // 2, 1)
        raise self._no_reply_error()

    def ask(self, kind: Kind, body: bytes) -> int:
        """Make a request whose reply is one number."""
        return int.from_bytes(self._request_with_retries(kind, body, NUMBER.size), "little")

    def finish(self) -> int:
        """The peak stack use of a prediction. Also checks that the firmware was not replaced."""
        stack = self.ask(Kind.STACK, b"")
        self.link.turn_to(self.link.address)
        return stack

    def _digests(self, records: np.ndarray, indices: range) -> Iterator[tuple[slice, int]]:
        """Each batch with the CRC of its results. Batches grow while fast, and halve on loss."""
        start, size = indices.start, min(FIRST_BATCH, self.greeting.batch)
        while start < indices.stop:
            for _ in range(ATTEMPTS):
                size = min(size, self.link.burst.items(records.itemsize))
                batch, began = slice(start, min(start + size, indices.stop)), monotonic()
                if reply := self.link.request(Kind.CHECK, records[batch].tobytes(), CHECKED.size):
                    break
                size = max(size // 2, 1)
            else:
                raise self._no_reply_error()
            digest, total, worst = CHECKED.unpack(reply)
            self.total_ticks += total
            self.worst_ticks = max(self.worst_ticks, worst)
            if monotonic() - began < BATCH_SECONDS:
                size += size // 4 + 1 if self.link.repeats else 3 * size
            size = min(size, self.greeting.batch, MAX_BATCH_TICKS // (self.worst_ticks + 1) + 1)
            start = batch.stop
            yield batch, digest

    def _find_mismatches(
        self, records: np.ndarray, expected: np.ndarray, batch: slice, digest: int
    ) -> Iterator[tuple[int, np.void]]:
        indices = range(batch.start, batch.stop)
        results = [
            self._request_with_retries(Kind.SHOW, records[i].tobytes(), expected.itemsize)
            for i in indices
        ]
        if zlib.crc32(b"".join(results)) != digest:
            raise DeviceError(
                f"{self.link.name} gave different answers to the same inputs. Check its power "
                "supply, and that its stack has room."
            )
        for index, result in zip(indices, results, strict=True):
            if result != expected[index].tobytes():
                yield index, np.frombuffer(result, expected.dtype)[0]

    def _request_with_retries(self, kind: Kind, body: bytes, reply_size: int) -> bytes:
        for _ in range(ATTEMPTS):
            if (reply := self.link.request(kind, body, reply_size)) is not None:
                return reply
        raise self._no_reply_error()

    def _no_reply_error(self) -> DeviceError:
        if self.link.restarts >= ATTEMPTS // 2:
            return DeviceError(
                f"{self.link.name} restarts whenever it is given a vector. Check its power supply "
                "and its watchdog, and that its stack has room."
            )
        return DeviceError(
            f"noise on the line to {self.link.name}: it answers a hello, but a longer request was "
            f"lost {ATTEMPTS} times in a row. Try another cable."
        )

    def _check_greeting(self, body: bytes) -> None:
        if len(body) < GREETING.size or body[0] != VERSION:
            raise self._wrong_firmware("its harness is from another release of id3gen")
        greeting = Greeting.parse(body)
        if greeting != self._greetings.setdefault(self.link.address, greeting):
            raise self._wrong_firmware("it was replaced during the run")

    def _find_model(self, prefix: str | None) -> int:
        model, greetings = self._model, self._greetings
        found = [at for at, each in greetings.items() if each.fingerprint == model.fingerprint]
        if not found:
            held = " and ".join(f"{each.fingerprint:08x}" for each in greetings.values())
            raise self._wrong_firmware(
                f"it is stale, built from model {held}, and this is model {model.fingerprint:08x}"
            )
        address = next((at for at in found if greetings[at].name == prefix), found[0])
        greeting = greetings[address]
        if (
            greeting.record_size != model.schema.record_dtype.itemsize
            or greeting.outputs & ~all_outputs(model).value
            or not greeting.outputs & Output.ANSWER.value
            or not greeting.batch
        ):
            raise self._wrong_firmware("its harness does not fit the model")
        return address

    def _wrong_firmware(self, why: str) -> DeviceError:
        return DeviceError(f"wrong firmware on {self.link.name}: {why}. {FLASH_ADVICE}.")
