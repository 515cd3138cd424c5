"""Compiling and linking C and C++ for a board, with its own compiler, or else gcc or zig."""

import functools
import re
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from id3gen.common.errors import DeviceError, InputError
from id3gen.common.progress import progress
from id3gen.device.boards import Board, TooLarge, get_board, split_flags
from id3gen.device.cores import CORES
from id3gen.device.toolchain import tools
from id3gen.device.toolchain.elf import Firmware, copied_to_ram, footprint_of
from id3gen.device.toolchain.tools import FIRMWARE, PORTS, TOOLS, Tool

Sources = Mapping[str, str]  # file name -> text; .c and .cpp files are compiled
Compiler = Literal["gcc", "zig"]

GCC = {"avr": "avr-gcc", "arm": "arm-none-eabi-gcc", "riscv": "riscv64-unknown-elf-gcc"}
LEVELS = {"size": "-Os", "speed": "-O2"}
LANGUAGES = {
    ".c": ("-std=gnu11",),
    ".cpp": ("-std=gnu++11", "-fno-exceptions", "-fno-rtti", "-fno-threadsafe-statics"),
}
COMPILE_FLAGS = ("-ffunction-sections", "-fdata-sections", "-fomit-frame-pointer", "-g0")
# With the chip's limits lifted, a program that is too large still links, and so has a size.
AVR_NO_LIMITS = "-Wl,--defsym=__TEXT_REGION_LENGTH__=8191K,--defsym=__DATA_REGION_LENGTH__=63K"
AVR_NO_START_UP = ("-nostartfiles", "-Wl,--defsym=__do_clear_bss=0,--defsym=__do_copy_data=0")
_NO_AVR_LIBC = r"(stdint|avr/\w+)\.h: No such file"  # Debian's gcc-avr comes without it.
# The harness calls the probabilities, which call the scores, and each may hold a value per class.
NESTED_FRAMES = 3
# A port shares the user's ABI, but its start-up code and its timing need these.
PORT_FLAGS = ("-Os", "-std=gnu11", "-fno-lto", "-w")
ABI_FLAGS = ("-mfloat-abi=", "-mfpu=", "-mabi=")
STACK_RESERVE = 96  # for the smaller frames and an interrupt


def compilers(board: Board) -> dict[str, Tool]:
    """The compilers that can build for a board, the preferred one first."""
    gcc = {"gcc": TOOLS[GCC[board.family]]}
    return gcc | {"zig": TOOLS["ziglang"]} if board.zig_flags else gcc


def compiler_of(board: Board) -> Tool:
    """The one that the board names, or else the preferred one that is installed."""
    known = compilers(board)
    if board.cc is None:  # With none installed, advise the last: zig needs only pip.
        return next((tool for tool in known.values() if tool.installed), [*known.values()][-1])
    if board.cc == "zig" and "zig" not in known:
        raise InputError(f"zig cannot build for {board.name}. Use gcc.")
    if board.cc == known["gcc"].name:
        return known["gcc"]
    return known.get(board.cc) or Tool(board.cc, f"build for {board.name}")


def build(
    sources: Sources,
    board: str | Board,
    optimize: str = "size",
    *,
    flags: Sequence[str] = (),
    libc: bool = False,
    compiler: Compiler | None = None,
) -> Firmware:
    """Link `sources`, which define `firmware_main`, with the board's port.

    `libc` links the C and maths libraries. Raises TooLarge if the board cannot hold the result.
    """
    board = get_board(board)
    with progress(f"Building for {board.name}"), open_toolchain(board, libc, compiler) as toolchain:
        objects = toolchain.compile_all(sources, optimize, flags)
        objects.append(toolchain.compile(PORTS / board.port, "size"))
        return checked_firmware(
            board, toolchain.link(objects, flags=flags), toolchain.tool, toolchain.folder
        )


def checked_firmware(
    board: Board, elf: bytes, tool: Tool, folder: Path, is_sketch: bool = False
) -> Firmware:
    """Raises TooLarge unless the program fits, with the stack that `folder`'s .su files show."""
    frames = sorted(size for _, size in stack_frames(folder))
    size, machine = footprint_of(elf), board.emulated
    ram = size.ram + sum(frames[-NESTED_FRAMES:]) + STACK_RESERVE
    if board.family == "avr" and ram > board.ram:
        _check_constants_fit(board, ram, copied_to_ram(elf))
    if board.machine or is_sketch:
        board.check_fit(size.flash, ram)
    elif size.flash > machine.flash or ram > machine.ram:
        raise TooLarge(
            f"the firmware needs {size.flash:,} bytes of flash and {ram:,} of RAM, but the "
            f"{machine.chip} that stands in for {board.name} has {machine.flash:,} and "
            f"{machine.ram:,}. Train a smaller model, or check this one on the board with --port."
        )
    return Firmware(board, elf, tool.name, size.flash, size.ram, is_sketch)


def _check_constants_fit(board: Board, ram: int, constants: int) -> None:
    """Names the cause, if it is tables that avr-gcc's own branch would have left in flash."""
    if constants > STACK_RESERVE and ram - constants <= board.ram:
        raise TooLarge(
            f"the firmware needs {ram:,} bytes of RAM, but {board.name} has {board.ram:,}. "
            f"{constants:,} of them are tables, which an AVR copies to RAM when the code is "
            "--portable or is built by clang. Build with avr-gcc and without --portable, or use "
            "--optimize speed."
        )


def stack_frames(folder: Path) -> list[tuple[str, int]]:
    """Each compiled function with the bytes of its frame, by the compiler's reports."""
    reports = [path.read_text("utf-8", errors="replace") for path in folder.rglob("*.su")]
    rows = [line.rsplit("\t", 2) for report in reports for line in report.splitlines()]
    return [(place.rpartition(":")[2], int(size)) for place, size, _ in rows]


def write_sources(sources: Sources, folder: Path) -> None:
    for name, text in sources.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")


@dataclass(frozen=True)
class Toolchain:
    """A compiler and linker for one board, with a temporary build folder."""

    board: Board
    tool: Tool
    libc: bool
    folder: Path

    def compile_all(self, sources: Sources, optimize: str, flags: Sequence[str]) -> list[str]:
        if optimize not in LEVELS:
            raise InputError(f"--optimize cannot be {optimize!r}. Choose one of size, speed.")
        write_sources(sources, self.folder)
        units = [path for path in map(Path, sources) if path.suffix in LANGUAGES]
        objects = [self.compile(unit, optimize, flags) for unit in units]
        if not (self.libc or self._linker._is_zig or self._is_avr):
            objects.append(self.compile(PORTS / "memory.c", "size"))
        return objects

    def compile(self, source: Path, optimize: str, flags: Sequence[str] = ()) -> str:
        """An absolute path is part of a port. Any other is in the build folder."""
        if not source.is_absolute():
            return self._compile(source, optimize, flags)
        output, files = _compiled_port(self._linker.board, self._linker.tool, self.libc, source)
        for name, content in files.items():
            (self.folder / name).write_bytes(content)
        return output

    def _compile(self, source: Path, optimize: str, flags: Sequence[str] = ()) -> str:
        is_port = source.is_absolute()
        output = f"port-{source.name}.o" if is_port else f"{source}.o"
        hosted = self._is_avr or (self.libc and not self._is_zig)
        zig_frames = ("-Xclang", "-stack-usage-file", "-Xclang", f"{output}.su")
        self._run(
            f"compile {source.name}",
            *(LEVELS[optimize], *LANGUAGES[source.suffix], *COMPILE_FLAGS),
            *([] if hosted else ["-ffreestanding"]),
            *(zig_frames if self._is_zig else ["-fstack-usage"]),
            *("-I.", f"-I{FIRMWARE}", *split_flags(self.board.cflags), *PORT_FLAGS * is_port),
            *(*flags, "-c", str(source), "-o", output),
        )
        return output

    def link(
        self, objects: Sequence[str], entries: Sequence[str] = (), flags: Sequence[str] = ()
    ) -> bytes:
        """Link a whole program or, given `entries`, only what those functions need."""
        if self._is_clang:
            return self._linker.link(objects, entries, flags)
        options = self._avr_layout(entries) if self._is_avr else self._layout(entries or ["reset"])
        cflags = split_flags(self.board.cflags)
        if not self._is_zig:
            cflags.append("-fstack-usage")  # With -flto, code is generated only now.
        self._run(
            "link the firmware",
            *("-Os", *cflags, "-Wl,--gc-sections", *objects, *flags, *options),
            *("-o", "firmware.elf"),
        )
        return (self.folder / "firmware.elf").read_bytes()

    @property
    def _is_zig(self) -> bool:
        return self.tool is TOOLS["ziglang"]

    @property
    def _is_clang(self) -> bool:
        return "clang" in Path(self.tool.name).name

    @property
    def _linker(self) -> "Toolchain":
        """clang comes with no runtime for these cores, so the default compiler links for it."""
        if not self._is_clang:
            return self
        abi = [flag for flag in split_flags(self.board.cflags) if flag.startswith(ABI_FLAGS)]
        board = replace(self.board, cc=None, cflags=" ".join(abi))
        return replace(self, board=board, tool=compiler_of(board))

    @property
    def _is_avr(self) -> bool:
        return self.board.family == "avr"

    def _avr_layout(self, entries: Sequence[str]) -> list[str]:
        return [
            AVR_NO_LIMITS,
            *([*AVR_NO_START_UP, f"-Wl,-e,{entries[0]}"] if entries else []),
            *(f"-Wl,-u,{entry}" for entry in entries),
            *(["-lm"] if self.libc else []),
        ]

    def _layout(self, entries: Sequence[str]) -> list[str]:
        machine = self.board.emulated
        addresses = {
            "flash_start": machine.flash_start,
            "ram_start": machine.ram_start,
            "stack_top": machine.ram_start + machine.ram,
        }
        symbols = "".join(f"{name} = {address:#x};\n" for name, address in addresses.items())
        script = (PORTS / "link.ld").read_text(encoding="utf-8")
        write_sources({"link.ld": f"EXTERN({' '.join(entries)})\n{symbols}{script}"}, self.folder)
        options = ["-Wl,-T,link.ld", f"-Wl,-e,{entries[0]}"]
        if self._is_zig:
            return [*options, "-g"]  # Or else it strips the symbols.
        newlib = ["-nostartfiles", "--specs=nano.specs", "--specs=nosys.specs", "-lm"]
        return options + (newlib if self.libc else ["-nostdlib", "-lgcc"])

    def _run(self, job: str, *arguments: str) -> None:
        target = ("cc", *self.board.zig_flags) if self._is_zig else self.board.gcc_flags
        if self._is_clang:  # With GNU's EABI it calls memcpy, not __aeabi_memcpy.
            target = (f"--target={CORES[self.board.core].clang_target}", "-meabi", "gnu", *target)
        result = tools.run([*self.tool.command(), *target, *arguments], self.folder)
        if result.returncode and self._is_avr and re.search(_NO_AVR_LIBC, result.stdout):
            raise DeviceError(f"avr-libc is missing. To install it: {self.tool.install_command}")
        if result.returncode:
            summary = f"{self.tool.name} could not {job} for {self.board.name}:"
            raise tools.failure(summary, result.stdout)


@functools.lru_cache(maxsize=32)
def _compiled_port(
    board: Board, tool: Tool, libc: bool, source: Path
) -> tuple[str, dict[str, bytes]]:
    """The object's name, and the files that compiling wrote. A search links dozens of times."""
    with tempfile.TemporaryDirectory(prefix="id3gen-") as folder:
        output = Toolchain(board, tool, libc, Path(folder))._compile(source, "size")
        return output, {path.name: path.read_bytes() for path in Path(folder).glob("port-*")}


@contextmanager
def open_toolchain(board: Board, libc: bool, compiler: Compiler | None) -> Iterator[Toolchain]:
    tool = compiler_of(replace(board, cc=compiler or board.cc))
    with tempfile.TemporaryDirectory(prefix="id3gen-") as folder:
        yield Toolchain(board, tool, libc, Path(folder))
