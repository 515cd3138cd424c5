"""Test fixtures: the boards with their emulators, and an Arduino on a pty."""

import ctypes
import os
import select
import subprocess
import termios
import threading
import time
import tty
from contextlib import contextmanager
from pathlib import Path

import pytest

from id3gen.device.boards import BOARDS, get_board
from id3gen.device.emulators import simavr
from id3gen.device.emulators.registry import emulator_tools
from id3gen.device.toolchain.toolchains import compilers
from tests.support import need

BOOTLOADERS = Path("/usr/share/arduino/hardware/arduino/avr/bootloaders")
# One board for each machine that is emulated whole. A Nano has the Uno's.
EMULATED = list({board.machine: board for board in BOARDS.values() if board.machine}.values())
PAIRS = [(board.name, emulator) for board in EMULATED for emulator in board.emulators]
BLINK = b"\xff\xcf"  # What a new board runs; here, a jump to itself.
IN_OPEN = 0x20


def need_tool(tool):
    if not tool.installed:
        pytest.skip(f"{tool.name} is not installed")


def need_board(name, emulator=None, sketch=False, gcc=False):
    board = get_board(name)
    if gcc or not any(tool.installed for tool in compilers(board).values()):
        need_tool(compilers(board)["gcc"])
    if emulator:
        need_tool(emulator_tools(board)[emulator])
    if sketch:
        need("arduino-builder")


def processes_naming(text):
    """The command lines of running programs whose arguments or folder hold `text`."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        try:
            command = (process / "cmdline").read_text(errors="replace").replace("\0", " ")
            if str(text) in command + str((process / "cwd").readlink()):
                found.append(command)
        except OSError:
            continue
    return found


def bootloader(name, folder):
    """One of the Arduino core's bootloaders: its address, its code and its speed."""
    need("avr-gcc", "arduino-builder")
    if name == "optiboot":  # The hex that Debian ships is too long for its section.
        program, address, baud = folder / "optiboot.elf", 0x7E00, 115_200
        flags = "-Os -fno-inline-small-functions -fno-split-wide-types -mmcu=atmega328p"
        flags += " -DF_CPU=16000000L -DLED_START_FLASHES=0 -DBAUD_RATE=115200 -nostartfiles"
        flags += " -nostdlib -Wl,--relax,--gc-sections"
        flags += " -Wl,--section-start=.text=0x7e00,--section-start=.version=0x7ffe"
        source = BOOTLOADERS / "optiboot" / "optiboot.c"
        subprocess.run(["avr-gcc", *flags.split(), source, "-o", program], check=True)
    else:
        file, address, baud = {
            "old": ("atmega/ATmegaBOOT_168_atmega328.hex", 0x7800, 57_600),
            "stk500v2": ("stk500v2/stk500boot_v2_mega2560.hex", 0x3E000, 115_200),
        }[name]
        program = BOOTLOADERS / file
    kind = "ihex" if program.suffix == ".hex" else "elf32-avr"
    code = folder / "bootloader.bin"
    subprocess.run(["avr-objcopy", "-I", kind, "-O", "binary", program, code], check=True)
    return address, code.read_bytes(), baud


class Arduino:
    """An AVR in simavr, in real time, behind a pty. Like an Uno it resets when the port opens."""

    def __init__(self, board, folder, program=BLINK, boot=None):
        need("simavr")
        self._board, self.flash = get_board(board), folder / "flash.bin"
        self._address, code, self._baud = bootloader(boot, folder) if boot else (0, b"", 115_200)
        self.flash.write_bytes(program.ljust(self._address, b"\xff") + code)
        simavr.runner()
        self._master, slave = os.openpty()
        tty.setraw(slave)
        self.port = os.ttyname(slave)
        os.close(slave)
        libc = ctypes.CDLL(None)
        self._opens = libc.inotify_init()
        libc.inotify_add_watch(self._opens, self.port.encode(), IN_OPEN)
        self._plugged = True
        self._thread = threading.Thread(target=self._reset_on_open, daemon=True)
        self._thread.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.unplug()

    def unplug(self):
        if self._plugged:
            self._plugged = False
            self._thread.join()
            os.close(self._opens)
            os.close(self._master)

    def _reset_on_open(self):
        while self._plugged:
            if self._opened(0.02):
                os.read(self._opens, 4096)
                if self._opened(0.15):  # The reset pulse, in which the host sets its speed.
                    continue
                with self._running():
                    while self._plugged and not self._opened(0.02):
                        pass

    def _opened(self, seconds):
        return bool(select.select([self._opens], [], [], seconds)[0])

    @contextmanager
    def _running(self):
        # At another speed the bootloader hears nothing, and gives way to the program.
        heard = termios.tcgetattr(self._master)[4] == getattr(termios, f"B{self._baud}")
        command = simavr.command(self._board, self.flash, self._address * heard, paced=True)
        line = self._master
        with subprocess.Popen(command, stdin=line, stdout=line, stderr=subprocess.DEVNULL) as chip:
            yield
            chip.kill()


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
