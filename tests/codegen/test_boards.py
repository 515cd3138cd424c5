"""Generated code on emulated boards: its answers, what it links, and what it costs."""

import functools
import io

import numpy as np
import pytest
from elftools.elf.elffile import ELFFile

import id3gen
from id3gen.codegen.c.header import render_header, render_pair
from id3gen.codegen.cost.estimate import Cost
from id3gen.codegen.ir.leaves import answer_leaves
from id3gen.codegen.packed.packing import pack
from id3gen.device.boards import get_board
from id3gen.device.toolchain import footprint, toolchains
from tests.codegen.on_board import run_on
from tests.codegen.shapes import grown, schema_of
from tests.device.bench import need_board
from tests.random_models import random_model, random_records
from tests.support import need

ARCHITECTURES = {"uno": "avr", "mega": "avr-far", "microbit": "arm", "hifive1": "riscv"}
SHAPES = {
    "byte tree": lambda: grown(schema_of(16, "uint8", 10), 200),
    "float tree": lambda: grown(schema_of(30, "float32", 2), 15, span=(-9, 9)),
    "voting forest": lambda: grown(schema_of(16, "uint8", 26), 40, 9, span=(0, 16)),
    "soft forest": lambda: grown(schema_of(9, "float32", 7), 15, 5, leaves="shares"),
    "two-class forest": lambda: grown(schema_of(9, "float32", 2), 20, 7, span=(1, 99)),
    "counted forest": lambda: grown(schema_of(9, "uint8", 10), 30, 5, leaves="counts"),
    "boosted": lambda: grown(schema_of(9, "int16", 5, nullable=True), 3, 30, leaves="logit"),
    "regression": lambda: grown(schema_of(8, "int16", 0), 7, 10, span=(0, 3000)),
}
# Flash and mean time of the size back end, then the mean time of the speed back end.
HELD = {
    ("byte tree", "uno"): (670, 208, 55),
    ("byte tree", "microbit"): (661, 104, 29),
    ("float tree", "uno"): (164, 127, 59),
    ("float tree", "microbit"): (176, 69, 19),
    ("voting forest", "uno"): (1038, 1853, 586),
    ("voting forest", "microbit"): (954, 1004, 290),
    ("soft forest", "uno"): (1038, 1894, 481),
    ("soft forest", "microbit"): (947, 1041, 235),
    ("two-class forest", "uno"): (662, 1228, 294),
    ("two-class forest", "microbit"): (644, 704, 146),
    ("counted forest", "uno"): (1910, 3818, 666),
    ("counted forest", "microbit"): (1627, 1224, 256),
    ("boosted", "uno"): (544, 2874, 569),
    ("boosted", "microbit"): (474, 1536, 443),
    ("regression", "uno"): (458, 1158, 310),
    ("regression", "microbit"): (389, 741, 155),
}


@functools.cache
def shape(name):
    return SHAPES[name]()


def checked_run(model, records, board, optimize="size", **options):
    need_board(board, get_board(board).emulators[0])
    answers, times = run_on(model, records, board, optimize, **options)
    np.testing.assert_array_equal(answers, model.answers(model.schema.from_records(records)))
    return times


@pytest.mark.parametrize(("name", "board"), HELD)
def test_flash_and_time_hold(name, board):
    """Counts repeat exactly for one compiler. After a gain, lower the figure."""
    need(toolchains.GCC[get_board(board).family])
    model, records = shape(name)
    times = [checked_run(model, records[:30], board, each).mean() for each in ("size", "speed")]
    size = footprint.measure(model, board)
    assert size.ram == 0
    assert np.all(np.array([size.flash, *times]) <= 1.02 * np.array(HELD[name, board]))


@pytest.mark.parametrize("board", ["uno", "microbit"])
@pytest.mark.parametrize("source", ["array", "table"])
def test_200_splits_on_bytes_link_to_under_1000_bytes(tmp_path, source, board):
    need_board(board)
    rng = np.random.default_rng(0)
    rows, labels = rng.integers(256, size=(3000, 64), dtype=np.uint8), rng.integers(10, size=3000)
    data = rows, labels
    if source == "table":
        data = (tmp_path / "readings.csv",)
        names = ",".join(f"x{index}" for index in range(65))
        np.savetxt(*data, np.column_stack([rows, labels]), "%d", ",", header=names, comments="")
    options = {"algorithm": "cart", "prune": "none", "max_leaves": 201, "holdout": 0}
    model = id3gen.train(*data, task="classify", **options)
    assert model.schema.features[0].type == ("int32" if source == "table" else "uint8")
    assert np.count_nonzero(model.feature >= 0) == 200
    assert footprint.measure(model, board).flash < 1000


@pytest.mark.parametrize("board", ARCHITECTURES)
def test_costs_are_bounded_and_answers_right(board):
    models = [random_model(seed) for seed in range(1000, 1006)] + [shape(n)[0] for n in SHAPES]
    for model in models:
        cost, header = Cost(model), render_header(model, "model")
        times = checked_run(model, random_records(model, 25), board, header=header)
        assert times.max() <= cost.cycle_bound(ARCHITECTURES[board])
        flash = footprint.measure(model, board, header=header).flash
        assert flash <= cost.flash_bound(ARCHITECTURES[board]) < 2 * flash + 200


@pytest.mark.parametrize("board", ["uno", "mega"])
def test_time_is_bounded_where_every_split_reads_a_long_mask(board):
    for seed, splits in ((4, 5), (93, 2), (101, 5)):
        model = random_model(seed, features=1, trees=1, splits=splits)
        (group,) = pack(answer_leaves(model), model.schema).layout.groups
        assert group.kind == "wide set"
        times = checked_run(model, random_records(model, 120), board)
        assert times.max() <= Cost(model).cycle_bound(ARCHITECTURES[board])


@pytest.mark.parametrize(
    ("seed", "trees", "splits"), [(16, 6, 2), (24, 6, 2), (344, 12, 1), (472, 12, 2)]
)
def test_time_is_bounded_for_every_code_of_a_lone_category(seed, trees, splits):
    """In the harness the input is a global, which lets gcc move work out of the walk."""
    need_board("uno")
    model = random_model(seed, features=1, trees=trees, splits=splits)
    (group,) = pack(answer_leaves(model), model.schema).layout.groups
    assert group.kind == "set"
    assert id3gen.verify(model, board="uno").cost.worst <= Cost(model).cycle_bound("avr")


@pytest.mark.parametrize("board", ["uno", "mega"])
def test_comparisons_are_right_on_avr(board):
    """There the busiest float splits look at the high half first."""
    for seed in range(4):
        model = random_model(seed, features=3 + seed, splits=10)
        checked_run(model, random_records(model, 60), board, "speed")
    model = grown(schema_of(2, "float32", 4), 30, span=(-1.02, 1.02))[0]
    checked_run(model, random_records(model, 300), board, "speed")


@pytest.mark.parametrize("board", ["uno", "mega", "microbit"])
@pytest.mark.parametrize("span", [(1, 40), (-40, -1), (520, 2000), (-1e6, 1e6)])
def test_shortened_floats_are_right_where_upper_halves_tie(board, span):
    model = grown(schema_of(2, "float32", 4), 150, span=span)[0]
    assert pack(answer_leaves(model), model.schema).layout.halves
    checked_run(model, random_records(model, 150), board)


def symbols(model, board, optimize):
    """Those of every function of the model, compiled as for a program with a C library."""
    header, source = render_pair(model, "m", optimize)
    with toolchains.open_toolchain(get_board(board), libc=True, compiler="gcc") as toolchain:
        (unit,) = toolchain.compile_all({"m.h": header, "m.c": source}, optimize, ())
        elf = ELFFile(io.BytesIO((toolchain.folder / unit).read_bytes()))
    return [s for s in elf.get_section_by_name(".symtab").iter_symbols() if s.name]


@pytest.mark.parametrize("optimize", ["size", "speed"])
@pytest.mark.parametrize("board", ["uno", "microbit"])
def test_nothing_needs_libc_soft_float_or_ram(board, optimize):
    need(toolchains.GCC[get_board(board).family])
    for model in [random_model(seed, splits=4) for seed in range(4)] + [shape("soft forest")[0]]:
        for symbol in symbols(model, board, optimize):
            if symbol["st_shndx"] == "SHN_UNDEF":  # Only integer arithmetic may be called.
                assert symbol.name.startswith("__")
                assert not any(w in symbol.name for w in ("sf", "_f", "2f", "mem", "__do_"))


@pytest.mark.parametrize("name", SHAPES)
def test_table_bytes_are_exact(name):
    need("avr-gcc")
    model = shape(name)[0]
    tables = [s for s in symbols(model, "uno", "size") if s["st_info"]["type"] == "STT_OBJECT"]
    assert Cost(model).table_bytes == sum(s["st_size"] for s in tables if "m_trees" in s.name)
