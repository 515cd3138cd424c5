"""Stop-and-wait requests over a serial line that may lose, corrupt or delay bytes."""

import random
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from time import monotonic

import serial

from id3gen.common.errors import DeviceError
from id3gen.device.link.burst import Burst
from id3gen.device.link.ports import CDC_ADVICE, is_native_esp32, release_reset
from id3gen.device.link.protocol import REPLY, UNSOLICITED, FrameReader, Kind, Message, frame

BITS_PER_BYTE = 10
REPLY_SECONDS = 0.25
# How long to wait after each hello. A Mega's bootloader, once spoken to, starts the firmware
# only after some seconds of silence.
HELLO_WAITS = (0.1, 0.2, 0.3, 0.4, 1.0, 2.0, 8.0, 0.5)
HELLOS_BEFORE_RELEASE = 5
PAUSE_SECONDS = 0.02  # between the bursts of a long request
# These end or begin a command to an AVR bootloader, which would then keep running.
BOOTLOADER_BYTES = frozenset(b"\x20\x30\x1b!")
SAMPLE_BYTES = 200

FLASH_ADVICE = "Put the harness on it with `id3gen flash`"


@dataclass
class _Symptoms:
    """What was received instead of a reply, from which to diagnose the fault."""

    was_answering: bool = False
    starts: int = 0  # start-up greetings; the fields below count from the last one
    echoed: bool = False
    byte_count: int = 0
    sample: bytes = b""

    def add(self, data: bytes) -> None:
        self.byte_count += len(data)
        self.sample += data[: SAMPLE_BYTES - len(self.sample)]

    def diagnosis(self, name: str, baud: int) -> str:
        if self.starts > 1:
            return f"{name} keeps restarting. Check its power supply and its watchdog."
        if self.echoed:
            return (
                f"wrong firmware on {name}: it echoes what it is sent. {FLASH_ADVICE}, and check "
                "that TX is not wired to RX."
            )
        if not self.byte_count:
            return f"silence from {name}{self._silence(name)}"
        text = self.sample.decode("latin-1")
        if "ESP-ROM" in text and is_native_esp32(name):
            return f"silence from {name} after its boot message. {CDC_ADVICE}"
        if len(text) > 3 and text.isascii() and "".join(text.split()).isprintable():
            return f"wrong firmware on {name}: it says {text[:60]!r}. {FLASH_ADVICE}."
        return (
            f"noise from {name}: {self.byte_count:,} bytes came, but no sound reply. Check the "
            f"cable, and that the board runs the harness at {baud} baud (--baud)."
        )

    def _silence(self, name: str) -> str:
        if self.starts:
            return " after the harness started. Check the wire to its RX pin."
        if self.was_answering:
            return ": it stopped answering. Either the cable or power failed, or the firmware hung."
        if is_native_esp32(name):
            return f": not one byte came. {CDC_ADVICE}"
        return f": not one byte came. {FLASH_ADVICE}, and check the port."


class Link:
    """`check_greeting` gets the body of each greeting, and raises if it is the wrong firmware."""

    def __init__(
        self, port: serial.Serial, name: str, check_greeting: Callable[[bytes], None]
    ) -> None:
        self.name = name
        self.address = 0  # of the model that requests are for
        self.burst = Burst()
        self.repeats = 0  # requests that got no reply
        self.restarts = 0  # of the device, since the first handshake
        self._port = port
        self._check_greeting = check_greeting
        self._reader = FrameReader()
        # A random start, so that a reply left over from an earlier run matches no request.
        self._sequence = random.SystemRandom().randrange(0xFFFF)
        self._connected = False
        self._last_seconds = 0.0
        self._symptoms = _Symptoms()

    def connect(self, listen_seconds: float = 0) -> None:
        """Handshake, after giving a board that has just been reset the time to boot."""
        self._await([], listen_seconds)
        if not self._greet([], HELLO_WAITS[:HELLOS_BEFORE_RELEASE]):
            if self._symptoms == _Symptoms():
                release_reset(self._port)
            self._handshake([], HELLO_WAITS[HELLOS_BEFORE_RELEASE:])
        self._connected = True

    def turn_to(self, address: int) -> None:
        """Speak from now on to another of the models that share the line."""
        self.address = address
        self._handshake([])

    def request(self, kind: Kind, body: bytes, reply_size: int) -> bytes | None:
        """The body of the reply, or None if it was lost and the device is ready for a repeat."""
        message, start = self._message(kind, body), monotonic()
        self._symptoms = _Symptoms()
        self._send(message)
        on_wire = (len(body) + reply_size) * BITS_PER_BYTE / self._port.baudrate
        reply = self._await([message], on_wire + REPLY_SECONDS + 2 * self._last_seconds)
        if reply:
            self.burst.delivered(len(body))
        elif self._symptoms == _Symptoms():  # Neither a garbled reply nor a reset explains it.
            self.burst.lost(len(body))
        self._symptoms = _Symptoms(was_answering=True)
        # A device that is only slow still answers the request before it answers a hello.
        reply = reply or self._handshake([message])
        if reply.sequence != message.sequence:
            self.repeats += 1
            return None
        self._last_seconds = min(monotonic() - start, 2.0)
        if reply.kind != REPLY | kind or len(reply.body) != reply_size:
            raise DeviceError(
                f"wrong firmware on {self.name}: it does not serve a {kind.name} request as this "
                f"id3gen expects. {FLASH_ADVICE}."
            )
        return reply.body

    def _handshake(self, pending: list[Message], waits: tuple[float, ...] = HELLO_WAITS) -> Message:
        if reply := self._greet(pending, waits):
            return reply
        raise DeviceError(self._symptoms.diagnosis(self.name, self._port.baudrate))

    def _greet(self, pending: list[Message], waits: tuple[float, ...]) -> Message | None:
        """Send HELLO until it, or a pending request, is answered."""
        for seconds in waits:
            hello = self._message(Kind.HELLO)
            while not BOOTLOADER_BYTES.isdisjoint(frame(hello)):
                hello = hello._replace(sequence=self._next_sequence())
            self._send(hello)
            if reply := self._await([*pending, hello], seconds):
                if reply.sequence == hello.sequence:
                    self._check_greeting(reply.body)
                return reply
        return None

    def _await(self, requests: list[Message], seconds: float) -> Message | None:
        """The first reply to one of `requests`. The wait ends early if the device restarts."""
        wanted, deadline = {message.sequence for message in requests}, monotonic() + seconds
        while monotonic() < deadline:
            with self._reporting_disconnect():
                data = self._port.read(self._port.in_waiting or 1)
            self._symptoms.add(data)
            for message in self._reader.feed(data):
                if not message.kind & REPLY:
                    self._symptoms.echoed = True
                elif message.sequence in wanted:
                    return message
                elif message.sequence == UNSOLICITED:
                    self._symptoms = _Symptoms(starts=self._symptoms.starts + 1)
                    self.restarts += self._connected
                    deadline = 0
        return None

    def _send(self, message: Message) -> None:
        *first, last = self.burst.split(frame(message))
        for piece in first:
            self._write(piece)
            self._await([], len(piece) * BITS_PER_BYTE / self._port.baudrate + PAUSE_SECONDS)
        self._write(last)

    def _write(self, data: bytes) -> None:
        with self._reporting_disconnect():
            self._port.write(data)

    def _message(self, kind: Kind, body: bytes = b"") -> Message:
        return Message(kind, self._next_sequence(), bytes([self.address]) + body)

    def _next_sequence(self) -> int:
        self._sequence = self._sequence % 0xFFFF + 1
        return self._sequence

    @contextmanager
    def _reporting_disconnect(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise DeviceError(
                f"lost the connection to {self.name} ({error}). Check the cable and the board's "
                "power, and that no other program has the port open."
            ) from None
