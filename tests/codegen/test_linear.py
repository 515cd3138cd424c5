"""The linear term in C, on the host and on emulated boards."""

import pytest

import id3gen
from id3gen.codegen.c.header import render_header
from id3gen.codegen.cost.estimate import Cost
from id3gen.device.boards import get_board
from id3gen.device.toolchain import footprint, toolchains
from id3gen.device.wcet.prove import prove
from tests.codegen.compiling import check_on_host, check_syntax
from tests.codegen.shapes import with_linear
from tests.codegen.test_boards import ARCHITECTURES, checked_run, symbols
from tests.device.bench import need_board
from tests.random_models import random_linear_model, random_records
from tests.support import need

# Bytes of code on an Uno and a micro:bit, as the manual gives them.
HELD = {
    ("int16", 2): (144, 116),
    ("int16", 6): (260, 176),
    ("int32", 2): (196, 112),
    ("int32", 6): (308, 172),
    ("float32", 2): (230, 132),
    ("float32", 6): (352, 200),
}


@pytest.mark.parametrize(("optimize", "seeds"), [("size", range(60)), ("speed", range(60, 80))])
def test_every_output_is_exact_and_no_compiler_warns(tmp_path, optimize, seeds):
    models = list(map(random_linear_model, seeds))
    check_syntax(tmp_path, check_on_host(tmp_path, models, optimize))


@pytest.mark.parametrize(("board", "architecture"), ARCHITECTURES.items())
def test_answers_are_right_and_costs_bounded_on_each_chip(board, architecture):
    models = [random_linear_model(seed) for seed in range(200, 206)]
    for model in [*models, with_linear("int16", 13, 250, trees=5)]:
        cost, header = Cost(model), render_header(model, "model")
        times = checked_run(model, random_records(model, 20), board, header=header)
        alone = footprint.link_alone(model, get_board(board), header, "size", "model", None)
        assert times.max() <= cost.cycle_bound(architecture)
        assert prove(model, get_board(board), alone).time <= cost.cycle_bound(architecture)
        flash = footprint.measure(model, board, header=header).flash
        assert flash <= cost.flash_bound(architecture)


def test_weights_of_over_32_kb_are_read_on_a_mega():
    need_board("mega")
    model = with_linear("int8", 120, 300)
    assert Cost(model).table_bytes > 2**15
    checked_run(model, random_records(model, 10), "mega")


def test_the_proven_time_covers_every_vector():
    need_board("uno")
    verdict = id3gen.verify(with_linear("float32", 3, 5, trees=2), board="uno", worst_case=True)
    assert verdict.ok
    assert verdict.cost.worst <= verdict.bound.time < 1.2 * verdict.cost.worst


@pytest.mark.parametrize("shape", HELD, ids=str)
def test_code_stays_small(shape):
    need(*toolchains.GCC.values())
    model = with_linear(*shape)
    for board, held in zip(("uno", "microbit"), HELD[shape], strict=True):
        assert footprint.measure(model, board).flash - Cost(model).table_bytes <= held


@pytest.mark.parametrize("seed", range(8))
def test_table_bytes_are_exact_and_only_integer_routines_are_called(seed):
    need("avr-gcc")
    model = random_linear_model(seed)
    found = symbols(model, "uno", "size")
    # The self-test's inverted copies are linked only if it is called.
    tables = [s for s in found if s["st_info"]["type"] == "STT_OBJECT" and "_inverse" not in s.name]
    sizes = [s["st_size"] for s in tables if s.name.startswith(("m_trees", "m_linear"))]
    assert Cost(model).table_bytes == sum(sizes)
    called = [s.name for s in found if s["st_shndx"] == "SHN_UNDEF"]
    assert not [name for name in called if "mul" not in name]
