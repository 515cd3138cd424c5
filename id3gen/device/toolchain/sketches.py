"""Building and uploading Arduino sketches, with arduino-cli or Debian's arduino-builder."""

import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from id3gen.common.errors import InputError
from id3gen.common.files import StrPath
from id3gen.common.progress import progress
from id3gen.device.boards import Board, TooLarge, get_board
from id3gen.device.link.ports import is_native_esp32
from id3gen.device.toolchain import tools
from id3gen.device.toolchain.elf import Firmware
from id3gen.device.toolchain.harness import firmware_files
from id3gen.device.toolchain.toolchains import (
    AVR_NO_LIMITS,
    Sources,
    checked_firmware,
    write_sources,
)
from id3gen.device.toolchain.tools import TOOLS

CLI, BUILDER = TOOLS["arduino-cli"], TOOLS["arduino-builder"]
NAME = "firmware"  # A sketch's folder and its main file share a name.
UPLOAD_SECONDS = 300

# The fit is checked here, as for any firmware, from the ELF and gcc's stack-usage reports.
_OWN_FIT_CHECK = (
    "upload.maximum_size=",
    f"compiler.c.elf.extra_flags={AVR_NO_LIMITS}",
    "compiler.c.extra_flags=-fstack-usage -ffat-lto-objects",
)
_DEBIAN_OPTIONS = (
    *("-hardware", "/usr/share/arduino-builder", "-hardware", "/usr/share/arduino/hardware"),
    *("-tools", "/usr/share/arduino-builder"),
    *("-prefs", "compiler.cpp.extra_flags=-DDECIMAL_DIG=__DECIMAL_DIG__"),
)


def sketch_sources(sources: Sources, name: str = NAME) -> dict[str, str]:
    """The files of a sketch called `name`. Sources with no .ino of their own get the port's."""
    if not re.fullmatch(r"\w[\w.-]{0,62}", name, re.ASCII):
        raise InputError(
            f"Arduino does not open a sketch called {name!r}. Name its folder with at most 63 "
            "letters, digits, dots, dashes and underscores."
        )
    main = next((file for file in sources if file.endswith(".ino")), None)
    if main is None:
        main = "arduino.ino"
        parts = (main, "id3gen_avr_measure.h", "id3gen_measure.h", "id3gen_unmeasured.h")
        sources = {**sources, **firmware_files("id3gen_port.h", *(f"ports/{p}" for p in parts))}
    return {f"{name}.ino" if file == main else file: text for file, text in sources.items()}


def build_sketch(
    sources: Sources, board: str | Board, libraries: Sequence[StrPath] = ()
) -> Firmware:
    """Build on the real Arduino core. Each of `libraries` is the folder of one library."""
    board = get_board(board)
    if board.fqbn is None:
        raise InputError(f"{board.name} has no Arduino core here. Leave out --sketch.")
    tool = BUILDER if BUILDER.installed and not CLI.installed else CLI
    folders = [Path(library).resolve() for library in libraries]
    with progress(f"Building a sketch for {board.name}"), sketch_folder(sources) as folder:
        if tool is CLI:
            command = _compile_command(board.fqbn, folder)
            command += [f"--build-property={setting}" for setting in _OWN_FIT_CHECK]
            command += [f"--library={library}" for library in folders]
        else:
            command = [*tool.command(), "-compile", *_DEBIAN_OPTIONS, "-fqbn", board.fqbn]
            command += [f"-prefs={setting}" for setting in _OWN_FIT_CHECK]
            command += [f"-libraries={library.parent}" for library in folders]
            command += ["-build-path", str(folder / "build"), f"{NAME}/{NAME}.ino"]
        result = tools.run(command, folder)
        if result.returncode:
            raise tools.failure(f"{tool.name} could not build for {board.name}:", result.stdout)
        elf = (folder / "build" / f"{NAME}.ino.elf").read_bytes()
        return checked_firmware(board, elf, tool, folder / "build" / "sketch", is_sketch=True)


@contextmanager
def sketch_folder(sources: Sources) -> Iterator[Path]:
    """A temporary folder that holds the sketch, and an empty `build` beside it."""
    with tempfile.TemporaryDirectory(prefix="id3gen-") as name:
        folder = Path(name)
        (folder / "build").mkdir()
        write_sources(sketch_sources(sources), folder / NAME)
        yield folder


def compile_and_upload(sources: Sources, fqbn: str, port: str) -> str:
    """Put a sketch on any board that arduino-cli has a core for. Returns the board's port, which
    can change when it restarts. Raises TooLarge before anything is sent."""
    with sketch_folder(sources) as folder:
        with progress(f"Building a sketch for {fqbn}"):
            built = tools.run([*_compile_command(fqbn, folder), *_serial_on(fqbn, port)], folder)
        if built.returncode:
            _refuse_if_too_large(fqbn, folder, built.stdout)
            raise tools.failure(f"arduino-cli could not build for {fqbn}:", built.stdout)
        upload = [*CLI.command(), "upload", f"--fqbn={fqbn}", f"--port={port}", "--verify"]
        with progress(f"Uploading to {port}"):
            sent = tools.run([*upload, "--input-dir=build", NAME], folder, UPLOAD_SECONDS)
    if sent.returncode:
        raise tools.failure(f"arduino-cli could not upload to {port}:", sent.stdout)
    moved = re.search(r"New upload port: (.+) \(serial\)", sent.stdout)
    return moved[1] if moved else port


def _serial_on(fqbn: str, port: str) -> list[str]:
    """Options that put `Serial` on the port. A generic ESP32-C3 or S3 has it on its UART pins."""
    if ":esp32:" in fqbn and "CDCOnBoot=" not in fqbn and is_native_esp32(port):
        return ["--build-property=build.cdc_on_boot=1"]  # Not every board has the menu.
    return []


def _compile_command(fqbn: str, folder: Path) -> list[str]:
    return [*CLI.command(), "compile", f"--fqbn={fqbn}", f"--build-path={folder / 'build'}", NAME]


def _refuse_if_too_large(fqbn: str, folder: Path, output: str) -> None:
    """Either arduino-cli has compared the sizes or, before it could, the linker ran out of room."""
    if re.search("Sketch too big|Not enough memory|exceeds available space", output):
        facts = re.findall(r"^(?:Sketch uses|Global variables use) .*\.", output, re.MULTILINE)
    elif facts := re.findall(r"region \S+ overflowed by \d+ bytes", output):
        settings = tools.run([*_compile_command(fqbn, folder), "--show-properties"], folder).stdout
        for setting, memory in (("maximum_size", "flash"), ("maximum_data_size", "RAM")):
            sizes = re.findall(rf"^upload\.{setting}=(\d+)", settings, re.MULTILINE)
            facts += [f"the board has {size} bytes of {memory}" for size in sizes]
    else:
        return
    summary = f"the firmware is too large for {fqbn}. Train a smaller model with --flash BYTES."
    raise TooLarge("\n  ".join([summary, *facts]))
