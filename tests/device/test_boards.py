"""Whole models on every board and emulator, and at the edges of their memories."""

import os
import re
import signal
import subprocess
import sys

import numpy as np
import pytest
import serial

import id3gen
from id3gen.codegen.c.header import render_header
from id3gen.device.boards import BOARDS, TooLarge
from id3gen.device.emulators.registry import emulate
from id3gen.device.toolchain import footprint
from id3gen.device.toolchain.sketches import build_sketch
from id3gen.device.toolchain.toolchains import build
from tests.device.bench import EMULATED, PAIRS, need_board, processes_naming, wait_until
from tests.random_models import random_model
from tests.support import HOST_DATA, ROOT, need

PENGUINS = HOST_DATA / "penguins.csv"
CORTEX_M = [board.name for board in EMULATED if board.family == "arm"]
SKETCHES = [(board.name, "simavr") for board in EMULATED if board.fqbn]


@pytest.fixture(scope="module")
def penguins():
    model = id3gen.train(PENGUINS, algorithm="id3", label="species", prune="none", holdout=0)
    tested = [model.schema.features[index] for index in model.feature if index >= 0]
    assert {feature.is_categorical for feature in tested} == {True, False}
    return model


@pytest.fixture(scope="module")
def large():
    """One tree whose table is over 100 KB."""
    rng = np.random.default_rng(0)
    rows, labels = rng.normal(size=(42_000, 6)).astype(np.float32), rng.integers(40, size=42_000)
    return id3gen.train(rows, labels, algorithm="cart", prune="none", holdout=0)


def with_header(text, folder):
    (folder / "model.h").write_text(text, encoding="utf-8")
    return folder / "model.h"


@pytest.mark.parametrize(
    ("board", "emulator", "sketch"),
    [*((*pair, False) for pair in PAIRS), *((*pair, True) for pair in SKETCHES)],
)
def test_a_mixed_model_agrees_everywhere(penguins, board, emulator, sketch):
    need_board(board, emulator, sketch)
    verdict = id3gen.verify(penguins, PENGUINS, board=board, emulator=emulator, sketch=sketch)
    assert verdict.agreed == verdict.vectors > 344
    assert verdict.where.lower().startswith(f"{board} ({emulator}")
    assert ("sketch" in verdict.where) == sketch
    cost, is_avr = verdict.cost, BOARDS[board].family == "avr"
    assert (100 < cost.flash < 2_000, cost.ram, cost.stack < 100) == (True, 0, True)
    if is_avr and emulator == "qemu":
        assert cost.unit is cost.mean is cost.worst is None
    else:
        assert cost.unit == ("cycles" if is_avr else "instructions")
        assert 10 < cost.mean <= cost.worst < 2_000


@pytest.mark.parametrize(("board", "emulator"), PAIRS)
def test_a_random_ensemble_agrees_everywhere_when_built_for_speed(board, emulator):
    need_board(board, emulator)
    model = random_model(PAIRS.index((board, emulator)), trees=3, splits=8)
    assert id3gen.verify(model, board=board, emulator=emulator, optimize="speed", vectors=300)


@pytest.mark.parametrize("board", CORTEX_M)
def test_unicorn_and_qemu_count_alike(penguins, board):
    need_board(board, "unicorn")
    need_board(board, "qemu")
    ours, theirs = (
        id3gen.verify(penguins, board=board, emulator=name).cost for name in ("unicorn", "qemu")
    )
    assert (ours.worst, ours.stack) == (theirs.worst, theirs.stack)
    assert ours.mean == pytest.approx(theirs.mean, abs=0.2)


@pytest.mark.parametrize("board", CORTEX_M)
def test_pip_alone_is_enough_for_an_arm_board(penguins, board, monkeypatch):
    pytest.importorskip("ziglang")
    need_board(board, "unicorn")
    monkeypatch.setenv("PATH", "")
    assert id3gen.verify(penguins, PENGUINS, board=board).where == f"{board} (Unicorn)"


@pytest.mark.parametrize("board", ["uno", "microbit"])
def test_the_footprint_is_what_a_call_adds_to_a_program(penguins, board):
    need_board(board)

    def flash(answer):
        main = f"""#include "model.h"\n#include "id3gen_port.h"
            model_input_t input;
            __attribute__((noinline)) uint8_t call(const model_input_t *in) {{ return {answer}; }}
            void id3gen_main(void) {{ id3gen_port_write(call(&input)); }}"""
        return build({"model.h": render_header(penguins, "model"), "main.c": main}, board).flash

    added = flash("model_predict(in)") - flash("*(const volatile uint8_t *)in")
    assert footprint.measure(penguins, board).flash == pytest.approx(added, abs=16)


@pytest.mark.parametrize("sketch", [False, True])
def test_a_model_of_over_100_kb_is_right_on_a_mega(large, sketch):
    need_board("mega", "simavr", sketch)
    verdict = id3gen.verify(large, board="mega", sketch=sketch, vectors=3_000)
    assert verdict.cost.flash > 100 * 1024


def test_without_pypcode_the_answers_are_checked_and_the_time_is_unproven(penguins, monkeypatch):
    need_board("microbit", "unicorn")
    monkeypatch.setitem(sys.modules, "pypcode", None)
    verdict = id3gen.verify(penguins, vectors=20, worst_case=True)
    assert (verdict.bound.time, verdict.bound.obstacle) == (None, "pypcode is not installed")


def test_a_model_too_large_for_the_board_is_refused_with_both_numbers(large):
    need_board("uno", "simavr")
    with pytest.raises(TooLarge, match=r"needs 1\d\d,\d\d\d bytes of flash, but uno has 32,256"):
        id3gen.verify(large, board="uno")


@pytest.mark.parametrize("kilobytes", [70, 140])
def test_a_small_table_behind_other_flash_data_is_right(penguins, kilobytes, tmp_path):
    need_board("mega", "simavr")
    # The reference from .fini1, which never runs, keeps the linker from dropping it.
    lines = [".pushsection .progmem.data", f"other_data: .fill {kilobytes * 1024}, 1, 7"]
    lines += [".section .fini1", "ldi r24, lo8(other_data)", ".popsection"]
    padding = "".join(f'__asm__("{line}");\n' for line in lines)
    header = padding + render_header(penguins, "model")
    user = '#include "model.h"\nmodel_input_t input;\n'
    user += "uint8_t id3gen_port_write(uint8_t);\n"
    user += "void id3gen_main(void) { id3gen_port_write(model_predict(&input)); }"
    (tmp_path / "elf").write_bytes(build({"model.h": header, "main.c": user}, "mega").elf)
    symbols = subprocess.check_output(["avr-nm", tmp_path / "elf"], text=True)
    assert int(re.search(r"(\w+) . model_trees_nodes", symbols)[1], 16) > kilobytes * 1024
    code = with_header(header, tmp_path)
    assert id3gen.verify(penguins, board="mega", emulator="simavr", code=code)
    need_board("mega", "qemu")
    with pytest.raises(id3gen.InputError, match="QEMU misreads"):
        id3gen.verify(penguins, board="mega", emulator="qemu", code=code)


def assembly(compiler, model, folder, *flags):
    need(compiler)
    with_header(render_header(model, "model"), folder)
    source = '#include "model.h"\nint f(const model_input_t *in) { return model_predict(in); }'
    command = [
        compiler,
        *flags,
        "-Os",
        "-ffreestanding",
        "-Wall",
        "-Werror",
        "-S",
        "-xc",
        "-",
        "-o-",
    ]
    return subprocess.check_output(command, input=source, text=True, cwd=folder)


@pytest.fixture(scope="module")
def floats():
    """With only float inputs, any narrow load in its code is a load from a table."""
    rows = np.random.default_rng(1).normal(size=(200, 3)).astype(np.float32)
    return id3gen.train(rows, rows.argmax(1), algorithm="cart", holdout=0)


def test_esp8266_keeps_tables_in_flash_and_loads_only_words(floats, tmp_path):
    narrow_load = re.compile(r"\bl(8ui|16ui|16si)\b")
    assert narrow_load.search(assembly("xtensa-lx106-elf-gcc", floats, tmp_path))
    code = assembly("xtensa-lx106-elf-gcc", floats, tmp_path, "-DESP8266")
    assert not narrow_load.search(code)
    assert ".irom" in code and ".rodata" not in code


def test_megaavr0_reads_tables_through_its_data_space(floats, tmp_path):
    assert "lpm" in assembly("avr-gcc", floats, tmp_path, "-mmcu=atmega328p")
    code = assembly("avr-gcc", floats, tmp_path, "-mmcu=avrxmega3")
    assert "lpm" not in code and "progmem" not in code
    assert ".rodata" in code and "__do_copy_data" not in code


@pytest.mark.parametrize(
    ("macro", "board", "emulator"),
    [("ESP8266", "microbit", "unicorn"), ("__AVR_PM_BASE_ADDRESS__", "uno", "simavr")],
)
def test_those_chips_ways_of_reading_give_right_answers(penguins, macro, board, emulator, tmp_path):
    """Neither chip is emulated, so each one's code runs on a relative. Like an ESP8266's flash, a
    Cortex-M0 faults on an unaligned word."""
    need_board(board, emulator)
    header = with_header(f"#define {macro} 1\n{render_header(penguins, 'model')}", tmp_path)
    assert id3gen.verify(penguins, board=board, emulator=emulator, code=header)


@pytest.mark.parametrize(("board", "program"), [("uno", "simavr-runner"), ("hifive1", "-machine")])
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_no_emulator_outlives_the_command(penguins, board, program, stop, tmp_path):
    need_board(board, BOARDS[board].emulators[0])
    penguins.save(tmp_path / "model.json")
    heading, *rows = PENGUINS.read_text().splitlines()
    (tmp_path / "rows.csv").write_text("\n".join([heading, *rows * 200]))
    (temporary := tmp_path / "temporary").mkdir()
    with subprocess.Popen(
        [sys.executable, "-m", "id3gen", "verify", "model.json", "rows.csv", "--board", board],
        cwd=tmp_path,
        env=os.environ | {"TMPDIR": str(temporary)},
        stderr=subprocess.PIPE,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as command:
        wait_until(lambda: any(program in line for line in processes_naming(temporary)))
        (os.killpg if stop == signal.SIGINT else os.kill)(command.pid, stop)  # as a terminal does
        assert b"Traceback" not in command.communicate()[1]
    assert command.returncode != 0
    # An emulator that was just being started ends a moment later, when its input closes.
    wait_until(lambda: not processes_naming(temporary), seconds=10)
    assert stop == signal.SIGKILL or list(temporary.iterdir()) == []


def test_the_device_package_makes_no_posix_only_call():
    posix = r"\b(import (pty|tty|termios|fcntl|resource)|os\.(fork|killpg|openpty|setsid|pipe2)"
    posix += r"|preexec_fn|pass_fds|AF_UNIX|SIGKILL|SIGALRM|MSG_DONTWAIT|select\.poll)\b"
    for path in (ROOT / "id3gen" / "device").rglob("*.py"):
        assert not re.search(posix, path.read_text(encoding="utf-8")), path


def test_the_sketch_in_the_guide_prints_what_the_guide_says():
    need_board("uno", "simavr", sketch=True)
    guide = (ROOT / "docs" / "guides" / "arduino.md").read_text(encoding="utf-8")
    sketch, printed = re.search(r"(?s)```cpp\n(.*?)```.*?```text\n(.*?)\n", guide).groups()
    header = render_header(id3gen.train(PENGUINS, label="species"), "penguins")
    firmware = build_sketch({"Sorter.ino": sketch, "penguins.h": header}, "uno")
    with emulate(firmware) as running, serial.serial_for_url(running.url, timeout=60) as line:
        assert line.readline().decode().strip() == printed
