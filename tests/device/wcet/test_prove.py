"""The proven time against the emulators: never below them, and equal where nothing is unknown."""

import json

import numpy as np
import pytest
import serial

import id3gen
from id3gen.codegen.c.header import render_header
from id3gen.common.errors import InputError
from id3gen.device.boards import get_board
from id3gen.device.emulators.registry import emulate
from id3gen.device.toolchain import toolchains
from id3gen.device.toolchain.elf import Program
from id3gen.device.wcet.interpreter import worst_case_time
from id3gen.device.wcet.processors import Unprovable, processor_of
from tests.device.bench import need_board, need_tool
from tests.random_models import random_linked_model, random_model, random_records
from tests.support import HOST_DATA, cli
from tests.window_models import FLOATS, MIXED, window_model

BUILDS = [
    *((board, "gcc") for board in ("uno", "mega", "microbit", "mps2-an385", "hifive1")),
    *((board, "zig") for board in ("microbit", "mps2-an386", "hifive1")),
]
# Reads `given`, times `work`, and replies with the ticks.
TIMING_LOOP = """
#include "id3gen_port.h"
void id3gen_main(void)
{
    id3gen_port_write(0);
    for (;;) {
        for (unsigned i = 0; i < sizeof given; i++) ((uint8_t *)&given)[i] = id3gen_port_read();
        uint32_t ticks = id3gen_port_measure(work);
        for (int byte = 0; byte < 4; byte++) id3gen_port_write((uint8_t)(ticks >> 8 * byte));
    }
}
"""
PREDICT = """
#include "model.h"
model_input_t given;
volatile __typeof__(model_predict(&given)) answer;
void work(void) { answer = model_predict(&given); }
"""
EMPTY_CALL = {"uno": 4, "mega": 5}  # its return, which a measurement leaves out; elsewhere 1


class Timed:
    """Firmware whose `work` reads the bytes of `given`."""

    def __init__(self, source, board, compiler="gcc", optimize="size", model=None):
        self.board = get_board(board)
        need_board(board, self.board.emulators[0])
        need_tool(toolchains.compilers(self.board)[compiler])
        sources = {"main.c": "#include <stdint.h>\n" + source + TIMING_LOOP}
        if model:
            sources["model.h"] = render_header(model, "model", optimize)
        self.firmware = toolchains.build(sources, board, optimize, compiler=compiler)

    def measured(self, inputs):
        with emulate(self.firmware) as chip, serial.serial_for_url(chip.url, timeout=60) as port:
            assert port.read(1) == b"\0"
            replies = b"".join(port.write(given) and port.read(4) for given in inputs)
        times = np.rint(chip.count(np.frombuffer(replies, "<u4"))).astype(int)
        return (times + EMPTY_CALL.get(self.board.name, 1)).tolist()

    def proven(self, given=b""):
        program = Program(self.firmware.elf)
        ram = dict(enumerate(given, program.variables["given"]))
        return worst_case_time(
            program, processor_of(self.board), program.functions["work"], ram, 9999
        )


def in_struct(record, board):
    aligned = get_board(board).family != "avr"
    fields = [(name, record.dtype[name]) for name in record.dtype.names]
    return np.array([record.item()], np.dtype(fields, align=aligned)).tobytes()


@pytest.mark.parametrize(("board", "compiler"), BUILDS)
def test_on_a_known_input_it_gives_the_emulators_exact_count(board, compiler):
    cases = [(random_model(2), "size"), (random_linked_model(4, "exp2"), "size")]
    cases.append((random_model(5), "speed"))
    for model, optimize in cases if compiler == "gcc" else cases[:1]:  # zig is slow to start.
        timed = Timed(PREDICT, board, compiler, optimize, model)
        inputs = [in_struct(record, board) for record in random_records(model, 3)]
        assert list(map(timed.proven, inputs)) == timed.measured(inputs)


def test_an_avr_follows_a_table_of_jumps():
    cases = "".join(f"case {n}: {'sink++; ' * n}sink ^= {n}; break; " for n in range(12))
    source = f"volatile uint8_t given, sink; void work(void) {{ switch (given) {{ {cases} }} }}"
    timed = Timed(source, "uno")
    inputs = [b"\0", b"\5", b"\13"]
    assert list(map(timed.proven, inputs)) == timed.measured(inputs)


@pytest.mark.parametrize("board", ["uno", "mega"])
def test_every_avr_instruction_has_simavrs_cycle_count(board):
    """Each is there a different number of times, so that no two errors are likely to cancel."""
    lines = [f"{name} r24, r25" for name in ("add", "adc", "sub", "sbc", "and", "or", "eor")]
    lines += [f"{name} r24, 3" for name in ("subi", "sbci", "andi", "ori", "cpi", "ldi")]
    lines += [f"{name} r24, r25" for name in ("cp", "cpc", "mov", "mul")]
    lines += [f"{name} r24, 3" for name in ("bst", "bld", "adiw", "sbiw")]
    lines += [f"{name} r24" for name in ("com", "neg", "inc", "dec", "lsr", "ror", "asr", "swap")]
    lines += ["ser r24", "movw r24, r22", "muls r22, r23", "mulsu r22, r23", "nop", "cli"]
    lines += ["set", "clt", "in r24, 0x1E", "out 0x1E, r24", "lds r24, given", "sts given, r24"]
    lines += ["ld r24, Z", "ld r24, Z+ $ ld r24, -Z", "ldd r24, Z+1", "st Z, r24", "std Z+1, r24"]
    lines += ["push r24 $ pop r24", "lpm r24, Z", "rjmp 1f $ 1:", "jmp 1f $ 1:"]
    lines += [f"{call} 1f $ rjmp 2f $ 1: ret $ 2:" for call in ("rcall", "call")]
    lines += [
        f"{flag} $ {branch} 1f $ nop $ nop $ nop $ 1:"
        for flag in ("sec", "clc")
        for branch in ("brcs", "brcc")
    ]
    for skip in ("sbrs r24, 0", "sbrc r24, 0", "cpse r24, r24", "cpse r24, r25"):
        lines += [
            f"ldi r24, 1 $ clr r25 $ {skip} $ {next}" for next in ("adiw r24, 0", "sts given, r24")
        ]
    lines += ["elpm r24, Z"] * (board == "mega")
    code = "\\n".join(f".rept {count}\\n{line}\\n.endr" for count, line in enumerate(lines, 1))
    clobbered = '"r24", "r25", "memory"'
    source = (
        f'void work(void) {{ __asm__ volatile("{code}\\nclr r1" :: "z"(given) : {clobbered}); }}'
    )
    timed = Timed("uint8_t given[2];\n" + source, board)
    assert [timed.proven()] == timed.measured([bytes(2)])


@pytest.mark.parametrize(("board", "compiler"), BUILDS[::2])
def test_where_every_path_can_be_taken_the_bound_is_the_slowest_input(board, compiler):
    """States join after each of eight bits, and which side is slower varies between bits."""
    source = """
    volatile uint8_t given, sink;
    static __attribute__((noinline)) void spin(uint8_t laps) { while (laps--) sink = laps; }
    static __attribute__((noinline)) void idle(uint8_t laps) { while (laps--) sink = 0; }
    void work(void)
    {
        for (uint8_t bit = 1, laps = 1; bit; bit <<= 1, laps++) {
            if (given & bit) spin(laps); else idle(9 - laps);
        }
    }
    """
    timed = Timed(source, board, compiler)
    times = timed.measured([bytes([given]) for given in range(256)])
    assert timed.proven() == max(times) > max(times[0], times[-1])


@pytest.mark.parametrize("board", ["microbit", "hifive1"])
def test_a_loop_from_pointer_to_pointer_ends_though_its_row_is_unknown(board):
    """The row's index goes through an array, as the centres that several trees name do."""
    source = """
    uint8_t given; volatile uint8_t named[2], table[8][6], sink;
    void work(void)
    {
        named[1] = given & 7;
        volatile uint8_t *at = table[named[1]], *volatile end = at + 6;
        while (at != end) sink = *at++;
    }
    """
    timed = Timed(source, board)
    assert [timed.proven()] == timed.measured([b"\5"])


def test_an_anomaly_model_of_several_trees():
    need_board("microbit")
    rows = np.random.default_rng(0).normal(size=(600, 6)).astype(np.float32)
    model = id3gen.train(rows, task="anomaly", flash=2048, holdout=0)
    verdict = id3gen.verify(model, board="microbit", vectors=100, worst_case=True)
    assert len(model.roots) > 1 and verdict.cost.worst <= verdict.bound.time


def test_a_range_check_bounds_the_loop_of_a_shift():
    source = """
    uint8_t given; volatile uint16_t mask, sink;
    void work(void) { uint8_t code = given - 3; if (code < 12) sink = mask >> code; }
    """
    timed = Timed(source, "uno")
    assert timed.proven() == max(timed.measured([bytes([given]) for given in range(256)]))


@pytest.mark.parametrize("board", ["uno", "microbit"])
@pytest.mark.parametrize(
    ("body", "obstacle"),
    [
        ("while (given) {}", "no end"),
        ("for (volatile uint16_t i = 0; i != given; i += 2) {}", "no end"),
        (
            "volatile uint8_t room[4]; room[given] = 1; if (given) pause(); pause();",
            "return address",
        ),
        ("((void (*)(void))(uintptr_t)given)(); pause();", "not known"),
        ("if (given) { work(); pause(); }", "calls itself"),
    ],
)
def test_what_cannot_be_followed_gives_no_figure(board, body, obstacle):
    pause = "__attribute__((noinline)) void pause(void) { given = 0; }"
    timed = Timed(f"volatile uint16_t given; {pause} void work(void) {{ {body} }}", board)
    with pytest.raises(Unprovable, match=obstacle):
        timed.proven()


@pytest.mark.parametrize(("board", "compiler"), BUILDS)
def test_no_vector_of_any_kind_of_model_takes_longer(board, compiler, monkeypatch):
    need_board(board, get_board(board).emulators[0])
    tool = toolchains.compilers(get_board(board))[compiler]
    need_tool(tool)
    monkeypatch.setattr(toolchains, "compilers", lambda _: {compiler: tool})
    seed = BUILDS.index((board, compiler))
    kinds = [
        (random_linked_model(seed, "median"), "size"),
        (random_model(seed, classes=2, trees=5), "size"),
        (random_model(28), "size"),  # Its kinds of split make a switch table on Arm.
        (random_linked_model(seed, "exp2"), "size"),
        (random_model(7), "speed"),
    ]
    cases = [kinds[(seed + turn) % len(kinds)] for turn in range(3 if compiler == "gcc" else 1)]
    for model, optimize in cases:
        verdict = id3gen.verify(model, board=board, optimize=optimize, vectors=300, worst_case=True)
        assert verdict.cost.worst <= verdict.bound.time < 2.5 * verdict.cost.worst


def test_a_switch_that_the_first_splits_reach_by_several_cases():
    need_board("microbit")
    model = random_model(3, features=9, trees=4, splits=4)
    verdict = id3gen.verify(model, board="microbit", vectors=100, worst_case=True)
    assert verdict.cost.worst <= verdict.bound.time


@pytest.mark.parametrize("board", ["uno", "microbit"])
@pytest.mark.parametrize(
    "shape",
    [
        {"size": 5, "hop": 2, "types": MIXED[:2], "smooth": 3},
        {"size": 9, "hop": 14, "types": FLOATS[:1], "classes": ()},
        {"size": 19, "hop": 8, "types": FLOATS[:1], "ram": 0, "kinds": ["power", "max"]},
        {"size": 8, "hop": 8, "types": FLOATS[:1], "kinds": ["power"], "goertzel": True},
    ],
)
def test_no_push_to_a_window_takes_longer(board, shape):
    need_board(board)
    verdict = id3gen.verify(window_model(**shape), board=board, vectors=1, worst_case=True)
    assert verdict.cost.worst <= verdict.bound.time < 1.25 * verdict.cost.worst


def test_the_command_gives_the_bound_or_says_why_there_is_none(tmp_path):
    need_board("microbit")
    path, header = tmp_path / "model.json", tmp_path / "m.h"
    id3gen.train(HOST_DATA / "penguins.csv", holdout=0).save(path)
    verdict = json.loads(cli("verify", path, "--worst-case", "--json").stdout)
    assert verdict["cost"]["worst"] <= verdict["bound"]["time"] < 1.2 * verdict["cost"]["worst"]
    shown = str(id3gen.verify(path, worst_case=True))
    assert f"Proven    at most {verdict['bound']['time']} instructions, whatever" in shown
    assert id3gen.verify(path).bound is None

    id3gen.generate(path, header)
    start = "m_predict(const m_input_t *input)\n{"
    waits = start + " static volatile int busy; while (busy) {}"
    header.write_text(header.read_text().replace(start, waits))
    edited = id3gen.verify(path, code=str(header), worst_case=True)
    assert edited.bound.time is None and "Unproven  no end was found" in str(edited)
    with pytest.raises(InputError, match="--worst-case is for firmware that verify builds"):
        id3gen.verify(path, port="loop://", worst_case=True)
