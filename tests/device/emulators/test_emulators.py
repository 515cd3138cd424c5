"""Ports and emulators, with small programs whose cost is known."""

import struct
import threading
from typing import get_args

import pytest
import serial

from id3gen.common.errors import DeviceError, InputError
from id3gen.device.boards import BOARDS, EmulatorName
from id3gen.device.emulators.registry import EMULATORS, choose_emulator, emulate
from id3gen.device.toolchain.sketches import build_sketch
from id3gen.device.toolchain.toolchains import build, compilers
from tests.device.bench import PAIRS, need_board, need_tool, processes_naming

ECHO = """#include "id3gen_port.h"
static volatile uint8_t initialised = '>', zeroed;
static volatile float three = 3.0f;
void id3gen_main(void) {
    id3gen_port_write(initialised + zeroed + (three * three != 9.0f));
    for (;;) id3gen_port_write(id3gen_port_read());
}"""

# Each round of `spin` is two instructions, or four cycles on an AVR.
MEASURED = r"""#include "id3gen_port.h"
static uint16_t rounds;
static uint8_t depth;
static void spin(void) {
#if defined(__AVR__)
    uint16_t n = rounds;
    __asm__ volatile("1: sbiw %0, 1\n brne 1b" : "+w"(n));
#elif defined(__riscv)
    uint32_t n = rounds;
    __asm__ volatile("1: addi %0, %0, -1\n bnez %0, 1b" : "+r"(n));
#else
    uint32_t n = rounds;
    __asm__ volatile(".syntax unified\n1: subs %0, #1\n bne 1b" : "+l"(n) : : "cc");
#endif
}
#define USE_STACK(name, bytes) static __attribute__((noinline)) void name(void) { \
    volatile uint8_t space[bytes]; for (unsigned i = 0; i < bytes; i++) space[i] = 1; }
USE_STACK(use_200, 200)
USE_STACK(use_600, 600)
static void put(uint32_t value) { for (int i = 0; i < 32; i += 8) id3gen_port_write(value >> i); }
void id3gen_main(void) {
    for (;;) {
        rounds = id3gen_port_read();
        rounds |= id3gen_port_read() << 8;
        use_600(); /* not measured, so it must not count */
        put(id3gen_port_measure(rounds ? spin : use_200));
        put(id3gen_port_stack_used());
    }
}"""

BUILDS = [(*pair, "gcc") for pair in PAIRS]
BUILDS += [(board, emulator, "zig") for board, emulator in PAIRS if BOARDS[board].zig_flags]
BUILDS += [("uno", "simavr", "sketch"), ("mega", "simavr", "sketch")]


def built(source, board, emulator, compiler=None):
    need_board(board, emulator, sketch=compiler == "sketch")
    if compiler == "sketch":
        return build_sketch({"main.c": source}, board)
    if compiler:
        need_tool(compilers(BOARDS[board])[compiler])
    return build({"main.c": source}, board, compiler=compiler)


def opened(emulation):
    return serial.serial_for_url(emulation.url, timeout=60)


@pytest.mark.parametrize(("board", "emulator", "compiler"), BUILDS)
def test_every_byte_value_crosses_the_line_both_ways(board, emulator, compiler):
    with emulate(built(ECHO, board, emulator, compiler), emulator) as e, opened(e) as line:
        assert line.read(1) == b">"
        message = bytes(range(256)) * 6
        line.write(message)
        assert line.read(len(message)) == message
        assert e.where.startswith(f"{board} (")
        assert ("sketch" in e.where) == (compiler == "sketch")


@pytest.mark.parametrize(("board", "emulator", "compiler"), BUILDS)
def test_costs_are_exact_and_stack_is_that_of_the_work_alone(board, emulator, compiler):
    with emulate(built(MEASURED, board, emulator, compiler), emulator) as e, opened(e) as line:

        def cost(rounds):
            line.write(struct.pack("<H", rounds))
            ticks, stack = struct.unpack("<II", line.read(8))
            return round(e.count(ticks)), stack

        least, stack = cost(1)
        assert stack <= 16
        if e.unit:
            assert 2 <= least <= 12
            per_round = {"cycles": 4, "instructions": 2}[e.unit]
            for rounds in [*range(2, 70), 255, 16_383, 16_384, 16_385, 65_535]:
                assert cost(rounds)[0] == least + per_round * (rounds - 1)
        assert 200 <= [cost(0) for _ in range(5)][-1][1] <= 232


def test_avr_cycles_saturate_and_never_wrap():
    source = MEASURED.replace("rounds ? spin : use_200", "long_work").replace(
        "static void put",
        "static void long_work(void) { for (int i = 0; i < 17; i++) spin(); }\nstatic void put",
    )
    with emulate(built(source, "uno", "simavr")) as e, opened(e) as line:
        line.write(b"\xff\xff")
        assert 4_194_000 < struct.unpack("<I", line.read(4))[0] <= 4_194_304


FAULTS = {
    "unaligned": "static uint32_t words[2];"
    " volatile uint32_t *volatile p = (void *)((char *)words + 1); id3gen_port_write(*p);",
    "divide": '__asm__ volatile(".hword 0xfbb0, 0xf0f1");',
    "wild": "((void (*)(void))0x7001)();",
}


@pytest.mark.parametrize(
    ("board", "emulator", "fault"),
    [
        *(("microbit", e, fault) for e in ("unicorn", "qemu") for fault in ("unaligned", "divide")),
        ("uno", "simavr", "wild"),
    ],
)
def test_what_faults_on_the_chip_is_reported_as_a_crash(board, emulator, fault):
    body = f"{FAULTS[fault]} id3gen_port_write(1);"
    source = f'#include "id3gen_port.h"\nvoid id3gen_main(void) {{ {body} }}'
    firmware = built(source, board, emulator)
    with (
        pytest.raises(DeviceError, match=r"the firmware crashed.*no reply"),
        emulate(firmware, emulator) as e,
        opened(e) as line,
    ):
        with pytest.raises(serial.SerialException):
            line.read(1)
        raise DeviceError("no reply")


@pytest.mark.parametrize("emulator", ["unicorn", "qemu"])
def test_a_conditional_load_from_a_new_page_leaves_later_code_unconditional(emulator):
    source = r"""
    #include "id3gen_port.h"
    void id3gen_main(void)
    {
        unsigned count = 0;
        __asm__ volatile("cmp %0, #0\n it eq\n ldreq r3, [%1]\n cmp %0, #1\n b 1f\n 1: add %0, #7"
                         : "+l"(count) : "l"(0x20100000) : "r3", "cc");
        id3gen_port_write((uint8_t)count);
        for (;;) id3gen_port_read();
    }
    """
    with emulate(built(source, "mps2-an385", emulator), emulator) as e, opened(e) as line:
        assert line.read(1) == b"\7"


@pytest.mark.parametrize(
    ("board", "emulator"), [("microbit", "unicorn"), ("microbit", "qemu"), ("uno", "simavr")]
)
@pytest.mark.parametrize("connect", [True, False])
def test_endless_firmware_ends_with_the_block(board, emulator, connect, tmp_path, monkeypatch):
    source = '#include "id3gen_port.h"\nvoid id3gen_main(void) { for (;;) id3gen_port_write(1); }'
    firmware = built(source, board, emulator)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    threads = threading.active_count()
    with pytest.raises(KeyboardInterrupt), emulate(firmware, emulator) as e:
        if connect:
            line = opened(e)
            assert line.read(1) == b"\1"
            assert bool(processes_naming(tmp_path)) == (emulator != "unicorn")
        raise KeyboardInterrupt
    assert processes_naming(tmp_path) == []
    assert threading.active_count() == threads
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("board", "emulator", "sketch", "message"),
    [
        ("uno", "unicorn", False, "unicorn cannot emulate uno. Use --emulator simavr or qemu"),
        ("uno", "qemu", True, "qemu cannot emulate a sketch for uno. Use --emulator simavr"),
        ("hifive1", None, True, "cannot emulate a sketch for hifive1"),
    ],
)
def test_an_unsuitable_emulator_is_refused(board, emulator, sketch, message):
    with pytest.raises(InputError, match=message):
        choose_emulator(BOARDS[board], emulator, sketch)


def test_the_option_offers_the_emulators_of_the_table():
    assert get_args(EmulatorName) == tuple(EMULATORS)


def test_unicorn_without_the_compiler_of_its_hooks_names_that_package(monkeypatch):
    monkeypatch.setattr("id3gen.device.toolchain.tools.find_spec", lambda name: name != "ziglang")
    with pytest.raises(DeviceError, match=r"ziglang is not installed.*emulate.*pip install .zig"):
        choose_emulator(BOARDS["microbit"], "unicorn")


def test_a_missing_emulator_is_named_with_its_package(monkeypatch):
    monkeypatch.setenv("PATH", "")
    monkeypatch.setattr("sys.platform", "linux")
    with pytest.raises(DeviceError, match="sudo apt install qemu-system-misc"):
        choose_emulator(BOARDS["hifive1"])
