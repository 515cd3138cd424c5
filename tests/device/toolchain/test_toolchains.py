import re
import subprocess

import pytest
import serial

from id3gen.common.errors import DeviceError, InputError
from id3gen.device.boards import BOARDS, TooLarge, get_board
from id3gen.device.emulators.registry import emulate
from id3gen.device.toolchain.footprint import linked_size
from id3gen.device.toolchain.sketches import build_sketch
from id3gen.device.toolchain.toolchains import build
from id3gen.device.toolchain.tools import FIRMWARE, PORTS, TOOLS
from tests.device.bench import EMULATED, need_board, need_tool
from tests.support import need

EMPTY = {"main.c": "void id3gen_main(void) {}"}


def program(*, flash=0, ram=0, stack=0):
    """One that needs at least so much of each."""
    tables = [min(30_000, flash - start) for start in range(0, flash, 30_000)]
    lines = ['#include "id3gen_port.h"', f"static volatile uint8_t ram[{ram + 1}];"]
    lines += ["#ifdef __AVR__", "#include <avr/pgmspace.h>", "#else", "#define PROGMEM", "#endif"]
    lines += [f"const uint8_t t{i}[{size}] PROGMEM = {{1}};" for i, size in enumerate(tables)]
    lines += ["void id3gen_main(void) {", f"volatile uint8_t stack[{stack + 1}];"]
    lines += [f"id3gen_port_write((uint8_t)(uintptr_t)t{i});" for i in range(len(tables))]
    return {"main.c": "\n".join([*lines, "stack[id3gen_port_read()] = ram[id3gen_port_read()]; }"])}


def test_gcc_is_used_where_installed_and_else_zig(monkeypatch):
    need("arm-none-eabi-gcc")
    need_tool(TOOLS["ziglang"])
    assert build(EMPTY, "microbit").compiler == "arm-none-eabi-gcc"
    monkeypatch.setenv("PATH", "")
    assert build(EMPTY, "microbit").compiler == "ziglang"


@pytest.mark.parametrize(
    ("system", "advice"),
    [("linux", "apt install gcc-avr"), ("darwin", "brew install"), ("win32", "winget install")],
)
def test_a_missing_compiler_is_named_with_its_package(monkeypatch, system, advice):
    monkeypatch.setattr("shutil.which", lambda name: None)
    monkeypatch.setattr("sys.platform", system)
    with pytest.raises(DeviceError, match=f"avr-gcc is not installed.*{advice}"):
        build(EMPTY, "uno")


def test_a_compiler_error_is_quoted():
    need_board("microbit")
    with pytest.raises(DeviceError, match=r"(?s)could not compile main.c.*nonsense"):
        build({"main.c": "void id3gen_main(void) { nonsense = 1; }"}, "microbit")


def test_board_names_ignore_case_and_a_typo_gets_a_suggestion():
    assert get_board(" Uno") is BOARDS["uno"]
    assert get_board(None) is BOARDS["microbit"]
    with pytest.raises(InputError, match="Did you mean microbit"):
        get_board("micro:bit")


@pytest.mark.parametrize(
    ("board", "how", "needs", "memory"),
    [
        ("uno", "gcc", {"flash": 32_300}, "flash"),
        ("nano", "gcc", {"flash": 31_000}, "flash"),
        ("uno", "gcc", {"flash": 300_000}, "flash"),
        ("mega", "gcc", {"flash": 300_000}, "flash"),
        ("uno", "gcc", {"ram": 2_000}, "RAM"),
        ("uno", "gcc", {"ram": 8_000}, "RAM"),
        ("uno", "gcc", {"ram": 1_000, "stack": 1_000}, "RAM"),
        ("uno", "sketch", {"flash": 200_000}, "flash"),
        ("uno", "sketch", {"ram": 1_000, "stack": 1_000}, "RAM"),
        ("microbit", "gcc", {"flash": 270_000}, "flash"),
        ("microbit", "zig", {"flash": 270_000}, "flash"),
        ("microbit", "zig", {"ram": 17_000}, "RAM"),
        ("microbit", "zig", {"ram": 9_000, "stack": 9_000}, "RAM"),
        ("hifive1", "gcc", {"ram": 9_000, "stack": 9_000}, "RAM"),
    ],
)
def test_what_does_not_fit_is_refused_with_both_numbers(board, how, needs, memory):
    need_board(board, sketch=how == "sketch", gcc=how == "gcc")
    with pytest.raises(TooLarge) as refusal:
        if how == "sketch":
            build_sketch(program(**needs), board)
        else:
            build(program(**needs), board, compiler=how)
    found = re.search(
        rf"needs (\S+) bytes of {memory}, but {board} has (\S+)\.", str(refusal.value)
    )
    needed, size = (int(number.replace(",", "")) for number in found.groups())
    assert size == getattr(BOARDS[board], memory.lower())
    assert sum(needs.values()) <= needed <= sum(needs.values()) + 2_000


def test_what_fits_an_uno_but_not_a_nano_builds_for_the_uno():
    need_board("uno")
    assert 31_000 < build(program(flash=31_000), "uno").flash <= 32_256


@pytest.mark.parametrize(
    ("board", "tool"), [("uno", "avr-size"), ("microbit", "arm-none-eabi-size")]
)
def test_sizes_are_those_of_binutils(board, tool, tmp_path):
    need(tool)
    sources = program(flash=500, ram=100) | {"data.c": "char word[40] = {1};"}
    firmware = build(sources, board, flags=["-Wl,-u,word"])
    (tmp_path / "elf").write_bytes(firmware.elf)
    report = subprocess.run([tool, tmp_path / "elf"], capture_output=True, check=True).stdout
    text, data, bss = map(int, report.splitlines()[1].split()[:3])
    assert data >= 40
    assert (firmware.flash, firmware.ram) == (text + data, data + bss)
    assert 0 <= len(firmware.image()) - firmware.flash < 8


@pytest.mark.parametrize(
    ("board", "compiler"), [("uno", "gcc"), ("microbit", "gcc"), ("microbit", "zig")]
)
def test_a_footprint_counts_library_code_and_nothing_unused(board, compiler):
    need_board(board, gcc=compiler == "gcc")
    source = """unsigned char counts[100];
        int plain(int x) { return x + 1; }
        int counting(int x) { return ++counts[x]; }
        int floating(float x, float y) { return x * y > 3.0f; }"""

    def size(entry):
        return linked_size({"f.c": source}, board, entry, compiler=compiler)

    assert size("plain").flash <= 8
    assert (size("plain").ram, size("counting").ram) == (0, 100)
    assert size("floating").flash > 200
    assert size(["plain", "floating"]).flash > size("floating").flash


@pytest.mark.parametrize("board", ["uno", "microbit"])
def test_cpp_with_constructors_and_the_maths_library_runs(board):
    need("avr-gcc" if board == "uno" else "arm-none-eabi-gcc")
    need_board(board, BOARDS[board].emulators[0])
    source = """#include <math.h>
        #include "id3gen_port.h"
        static volatile float one = 1;
        struct Euler { float value; Euler() : value(expf(one)) {} } euler;
        void id3gen_main() { id3gen_port_write(euler.value * 10); }"""
    firmware = build({"main.cpp": source}, board, "speed", libc=True)
    with emulate(firmware) as e, serial.serial_for_url(e.url, timeout=60) as line:
        assert line.read(1) == bytes([27])


@pytest.mark.parametrize("board", EMULATED, ids=lambda board: board.name)
def test_ports_compile_without_warnings(board):
    gcc = {"avr": "avr-gcc", "arm": "arm-none-eabi-gcc", "riscv": "riscv64-unknown-elf-gcc"}
    need(gcc[board.family])
    flags = ["-ffreestanding", "-fsyntax-only", "-Wall", "-Wextra", "-Werror", f"-I{FIRMWARE}"]
    subprocess.run([gcc[board.family], *board.gcc_flags, *flags, PORTS / board.port], check=True)


def test_avr_gcc_without_its_c_library_is_explained():
    need("avr-gcc")
    with pytest.raises(DeviceError, match="avr-libc is missing"):
        build(program(), "uno", flags=["-nostdinc"])


def test_stack_frames_that_nest_are_added_up():
    need_board("uno")
    source = """#include "id3gen_port.h"
        #define HOLD(name, then) __attribute__((noinline)) void name(void) { \\
            volatile uint8_t space[700]; space[id3gen_port_read()] = 1; then; \\
            id3gen_port_write(space[1]); }
        HOLD(inner, ) HOLD(middle, inner()) HOLD(id3gen_main, middle())"""
    with pytest.raises(TooLarge, match=r"needs 2,2\d\d bytes of RAM"):
        build({"main.c": source}, "uno")
