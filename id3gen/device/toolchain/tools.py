"""Outside programs: whether each is installed, how to install it, and running it."""

import os
import shutil
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path

from id3gen.common.cache import cache_folder
from id3gen.common.errors import DeviceError
from id3gen.common.files import StrPath
from id3gen.device.boards import board_names

FIRMWARE = Path(str(files("id3gen.firmware")))
PORTS = FIRMWARE / "ports"
SHOWN_LINES = 12
ENVIRONMENT = {
    "LANGUAGE": "en",  # Some of the tools' messages are parsed.
    "ARDUINO_LOCALE": "en",
    "ZIG_LOCAL_CACHE_DIR": "zig-cache",  # In the build's folder, or every model is kept for ever.
}


@dataclass(frozen=True)
class Tool:
    """A program on the PATH or, if it has a `pip` package, a Python module."""

    name: str
    purpose: str
    pip: str = ""
    apt: str = ""
    brew: str = ""
    winget: str = ""
    page: str = ""  # where to get it on a system that has no package
    runs_on_windows: bool = True
    requires: "Tool | None" = None  # another tool without which it cannot run

    @property
    def installed(self) -> bool:
        found = find_spec(self.name) if self.pip else shutil.which(self.name)
        return bool(found) and (self.requires is None or self.requires.installed)

    @property
    def install_command(self) -> str:
        if self.pip:
            return f"python -m pip install {self.pip}"
        manager, package = {
            "darwin": ("brew install", self.brew),
            "win32": ("winget install", self.winget),
        }.get(sys.platform, ("sudo apt install", self.apt))
        return f"{manager} {package}" if package else f"see {self.page}"

    def missing(self) -> DeviceError:
        if self.requires and replace(self, requires=None).installed:
            return replace(self.requires, purpose=self.purpose).missing()
        if self.name not in TOOLS:
            return DeviceError(
                f"cannot find {self.name}, which is needed to {self.purpose}. Put it on the PATH, "
                "or give a compiler's path with --cc."
            )
        return DeviceError(
            f"{self.name} is not installed, and is needed to {self.purpose}. "
            f"To install it: {self.install_command}"
        )

    def command(self) -> list[str]:
        """The start of a command line that runs it."""
        if not self.installed:
            raise self.missing()
        return [sys.executable, "-m", self.name] if self.pip else [self.name]


def _qemu(target: str, boards: str, apt: str) -> Tool:
    winget = "SoftwareFreedomConservancy.QEMU"
    return Tool(f"qemu-system-{target}", f"emulate {boards}", apt=apt, brew="qemu", winget=winget)


_AVR_BOARDS = board_names(lambda board: board.family == "avr")
_RISCV_BOARDS = board_names(lambda board: board.family == "riscv")
_ZIG = Tool("ziglang", "build for Arm and RISC-V without gcc", pip='"ziglang>=0.17,<0.18"')
TOOLS = {
    tool.name: tool
    for tool in (
        _ZIG,
        Tool("unicorn", "emulate the Arm boards quickly", pip='"unicorn>=2.1.4,<3"', requires=_ZIG),
        Tool(
            "arm-none-eabi-gcc",
            "build for Arm boards with gcc",
            apt="gcc-arm-none-eabi",
            brew="--cask gcc-arm-embedded",
            page="https://developer.arm.com/downloads/-/arm-gnu-toolchain-downloads",
        ),
        Tool(
            "riscv64-unknown-elf-gcc",
            f"build for {_RISCV_BOARDS} with gcc",
            apt="gcc-riscv64-unknown-elf",
            page="https://github.com/riscv-collab/riscv-gnu-toolchain",
        ),
        Tool(
            "avr-gcc",
            f"build for {_AVR_BOARDS}",
            apt="gcc-avr avr-libc",
            brew="osx-cross/avr/avr-gcc",
            winget="ZakKemble.avr-gcc",
        ),
        Tool(
            "avrdude",
            f"flash {board_names(lambda board: board.avrdude)}",
            apt="avrdude",
            brew="avrdude",
            winget="AVRDudes.AVRDUDE",
        ),
        Tool(
            "simavr",
            f"emulate {_AVR_BOARDS} with exact cycles",
            apt="simavr libsimavr-dev gcc",
            brew="osx-cross/avr/simavr",
            page="https://github.com/buserror/simavr",
            runs_on_windows=False,  # Its runner takes a socket as its standard input.
        ),
        _qemu("arm", "the Arm boards", "qemu-system-arm"),
        _qemu("riscv32", _RISCV_BOARDS, "qemu-system-misc"),
        _qemu("avr", f"{_AVR_BOARDS} without cycles", "qemu-system-misc"),
        Tool(
            "arduino-builder",
            "build sketches without arduino-cli",
            apt="arduino-builder arduino-core-avr",
            page="arduino-cli, which replaces it",
        ),
        Tool(
            "arduino-cli",
            "build sketches and flash by --fqbn",
            brew="arduino-cli",
            winget="ArduinoSA.CLI",
            page="https://arduino.github.io/arduino-cli/latest/installation/",
        ),
        Tool("pyocd", f"flash {board_names(lambda board: board.pyocd)}", pip="pyocd"),
    )
}


def run(
    command: Sequence[StrPath], folder: StrPath | None = None, timeout: float | None = None
) -> subprocess.CompletedProcess[str]:
    """Run a program to its end, with all its output in `stdout`. Ctrl-C or `timeout` kills it."""
    try:
        return subprocess.run(
            command,
            cwd=folder,
            timeout=timeout,
            env={"ZIG_GLOBAL_CACHE_DIR": str(cache_folder() / "zig"), **os.environ, **ENVIRONMENT},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
        )
    except subprocess.TimeoutExpired:
        raise DeviceError(f"{command[0]} did not finish within {timeout:.0f} s.") from None
    except OSError as error:
        raise DeviceError(f"cannot run {command[0]}: {error.strerror}.") from None


def failure(summary: str, output: str) -> DeviceError:
    """An error that quotes the part of a program's output most likely to hold the cause."""
    lines = [line[:200] for line in dict.fromkeys(output.splitlines()) if line.strip()]
    last_page = max(len(lines) - SHOWN_LINES, 0)
    first_error = next((i for i, line in enumerate(lines) if "error" in line.lower()), last_page)
    quoted = lines[min(first_error, last_page) :][:SHOWN_LINES]
    return DeviceError("\n  ".join([summary, *quoted]))
