"""The real harness, compiled for the host, at the end of a faulty cable in simulated time."""

import ctypes
import subprocess
from collections import deque
from pathlib import Path

import serial

from id3gen.device.link import session, transport
from id3gen.device.toolchain.toolchains import write_sources
from id3gen.device.toolchain.tools import FIRMWARE
from tests.support import need

HERE = Path(__file__).parent
BYTE_SECONDS = 10 / 115_200
BOOT_SECONDS = 1.5


def compile_natively(sources, folder, port, *flags):
    need("gcc")
    write_sources(sources, folder)
    units = [name for name in sources if name.endswith(".c")]
    command = ["gcc", "-I.", f"-I{FIRMWARE}", *flags, *units, HERE / port, "-o", "harness"]
    subprocess.run(command, cwd=folder, check=True)
    return folder / "harness"


class Chip:
    """Takes bytes, and gives those that the harness sends in return."""

    def __init__(self, sources, folder):
        library = compile_natively(sources, folder, "native_port.c", "-shared", "-fPIC")
        self._library = ctypes.CDLL(str(library))
        self._size = ctypes.c_size_t.in_dll(self._library, "written_size")

    @property
    def most_calls_in_a_poll(self):
        return ctypes.c_uint.in_dll(self._library, "most_calls_in_a_poll").value

    def start(self):
        self._library.id3gen_harness_start()
        return self.take(b"")

    def take(self, data):
        self._library.feed(data, ctypes.c_size_t(len(data)))
        size, self._size.value = self._size.value, 0
        return ctypes.string_at(self._library.written, size)


class Cable:
    """Stands in for a serial port and for the clock.

    `fault(cable, direction, position, byte)` gives the bytes that arrive in place of each one
    sent "down" to the chip or "up" from it.
    """

    port, baudrate, dtr, rts = "COM7", 115_200, True, True

    def __init__(self, chip, monkeypatch, fault=None, latency=0.001):
        for module in (transport, session):
            monkeypatch.setattr(module, "monotonic", lambda: self.now)
        self.chip, self.fault, self.latency = chip, fault, latency
        self.now = self.boots_until = 0.0
        self.carried = {"down": 0, "up": 0}
        self.busy_until = {"down": 0.0, "up": 0.0}
        self.cut = set()  # directions that lose the rest of what is being sent
        self.plugged = True
        self.written = []
        self._arriving = deque()
        self._send_up(chip.start())

    def write(self, data):
        self._check_plug()
        self.written.append(data)
        for byte in self._carry("down", data, self.now):
            if self.busy_until["down"] >= self.boots_until:
                self._send_up(self.chip.take(bytes([byte])))

    @property
    def in_waiting(self):
        return 0

    def read(self, size):
        self._check_plug()
        assert self.now < 3_600, "the host hangs"
        if self._arriving and self._arriving[0][0] <= self.now + 0.05:
            time, byte = self._arriving.popleft()
            self.now = max(self.now, time)
            return bytes([byte])
        self.now += 0.05
        return b""

    def reset_chip(self):
        """It is deaf while it boots, chatters, and starts the harness anew."""
        self.cut.add("up")
        self.boots_until = max(self.busy_until.values()) + BOOT_SECONDS
        self.busy_until["up"] = self.boots_until
        chatter = b"\xfe\x00ets Jan  8 2013,rst cause:2\r\n"
        self._arriving += ((self.boots_until, byte) for byte in chatter + self.chip.start())

    def _send_up(self, data):
        for byte in self._carry("up", data, self.busy_until["down"] + self.latency):
            self._arriving.append((self.busy_until["up"], byte))

    def _carry(self, direction, data, start):
        self.cut.discard(direction)
        for byte in data:
            self.busy_until[direction] = max(self.busy_until[direction], start) + BYTE_SECONDS
            position = self.carried[direction]
            self.carried[direction] += 1
            arriving = self.fault(self, direction, position, byte) if self.fault else [byte]
            if direction not in self.cut:
                yield from arriving

    def _check_plug(self):
        if not self.plugged:
            raise serial.SerialException("device disconnected")
