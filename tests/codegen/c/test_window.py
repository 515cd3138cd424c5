"""The C of a window model: exact under sanitizers, clean, lean, and within its stated cost."""

import re
from pathlib import Path

import jinja2
import numpy as np
import pytest
import serial

import id3gen
from id3gen.codegen.c.header import render_header
from id3gen.codegen.c.names import c_names
from id3gen.codegen.cost.estimate import Cost
from id3gen.codegen.cost.window import window_cost
from id3gen.device.boards import get_board
from id3gen.device.emulators.registry import emulate
from id3gen.device.toolchain import footprint
from id3gen.device.toolchain.sketches import build_sketch
from id3gen.device.verify.stream_vectors import extreme_streams
from id3gen.model.extractors import Extracted
from id3gen.model.windows.features import window_fallbacks, window_features
from id3gen.model.windows.measures import MEASURES
from id3gen.model.windows.spec import Scale, Trigger
from tests.codegen.c.test_misra import findings
from tests.codegen.compiling import SANITIZERS, WARNINGS, Case, check_syntax, run
from tests.device.bench import need_board
from tests.support import need
from tests.window_models import FLOATS, MIXED, motion_table, random_window_model, window_model

SHAPES = {
    "shortest": {"size": 2, "hop": 1, "types": MIXED},
    "smoothed": {"size": 75, "hop": 25, "types": MIXED, "smooth": 5},
    "gaps": {"size": 9, "hop": 14, "types": FLOATS[:2], "classes": ()},
    "fullest": {"size": 256, "hop": 256},
    "frames": {"size": 67, "hop": 24, "types": MIXED[:4], "ram": 0},
    "frames and gaps": {"size": 35, "hop": 41, "types": FLOATS[:2], "ram": 0},
    "goertzel": {"size": 256, "hop": 64, "types": FLOATS[:1], "ram": 0, "goertzel": True},
    "padded goertzel": {"size": 21, "hop": 64, "types": FLOATS[:1], "goertzel": True},
    "longest transform": {"size": 1_024, "hop": 100, "types": FLOATS[:1]},
    "sound": {"size": 4_096, "hop": 2_048, "types": ("int16",), "rate": 7812.5},
    "longest": {"size": 16_384, "hop": 907, "types": ("int16", "int16")},
    "one missing code": {"size": 4, "hop": 2, "types": ("int32", "uint8") * 2, "nullable": MIXED},
    "many missing codes": {"size": 4, "hop": 2, "types": MIXED, "nullable": MIXED[1:]},
    "format 1": {"size": 40, "hop": 20, "limit": 2_047},
}


@pytest.mark.parametrize("shape", SHAPES)
def test_c_gives_the_hosts_every_feature_and_answer(shape, tmp_path):
    model = window_model(**SHAPES[shape])
    schema, (records, samples) = model.schema, extreme_streams(model.schema)
    driver = jinja2.Template(Path(__file__).with_name("window_driver.c.j2").read_text())
    fields = c_names(schema.of_samples, "m").fields
    source = driver.render(schema=schema, fields=fields, length=samples.firsts[1])
    (tmp_path / "m.h").write_text(render_header(model, "m"))
    (tmp_path / "m.c").write_text(source)
    run("gcc", "-std=c99", *WARNINGS, *SANITIZERS, "m.c", "-o", "m", cwd=tmp_path)
    got = np.frombuffer(run(tmp_path / "m", input=records.tobytes()), np.int16)
    matrix = window_features(schema.window, samples)
    answers = model.final_answers(Extracted(matrix, samples))
    expected = np.column_stack([answers, matrix, window_fallbacks(schema.window, samples)])
    np.testing.assert_array_equal(got.reshape(expected.shape), expected)


def test_every_compiler_takes_it_without_a_warning(tmp_path):
    models = [window_model(**SHAPES[shape]) for shape in SHAPES if shape != "longest"]
    models += [window_model(300, 9, FLOATS[:2], kinds=[kind]) for kind in MEASURES]
    cases = [Case(f"m{index}", model, None, None) for index, model in enumerate(models)]
    for index, case in enumerate(cases):
        text = render_header(case.model, case.name, ("size", "speed")[index % 2])
        (tmp_path / f"{case.name}.h").write_text(text)
    check_syntax(tmp_path, cases)


def test_it_adds_no_misra_finding_to_those_of_the_trees(tmp_path):
    need("cppcheck")
    lean = {"goertzel": True, "trigger": Trigger(3, 1, 3, 400, 4, 1)}
    models = window_model(16, 8, MIXED, smooth=3, ram=0), window_model(8, 9, **lean)
    found = set().union(*(findings(tmp_path, model, "size") for model in models))
    assert found <= {"8.9", "11.5", "19.2", "20.7"}


def test_only_the_features_that_are_tested_are_emitted():
    model = window_model(40, 10).without_unused()
    header = render_header(model, "m")
    assert model.schema.names == ["x_mean", "y_z_correlation"]
    assert not re.search("crossings|band|magnitude|lowest|hartley|sine|frame", header)
    assert "steps[120]" in header


def test_the_state_stays_aligned_where_structures_are_packed(tmp_path):
    (tmp_path / "m.h").write_text(render_header(window_model(16, 8, MIXED, ram=0), "m"))
    check = '_Static_assert(_Alignof(m_window_t) == 2 && _Alignof(m_sample_t) == 4, "");'
    (tmp_path / "m.c").write_text(f'#pragma pack(1)\n#include "m.h"\n{check}\n')
    run("arm-none-eabi-gcc", "-mcpu=cortex-m0", "-Werror", "-fsyntax-only", "m.c", cwd=tmp_path)


def test_a_channel_is_said_to_span_no_more_than_its_type_holds():
    model = window_model(4, 2, ["int8"], scales=(Scale(0),))
    assert "x: -128 to 127 in steps of 1 " in render_header(model, "m")


def test_the_header_states_a_rate_that_is_known():
    assert "RATE_HZ" not in render_header(window_model(4, 2), "m")
    for rate, literal in ((50, "50"), (7812.5, "7812.5f")):
        assert f"#define M_RATE_HZ {literal} " in render_header(window_model(4, 2, rate=rate), "m")


@pytest.mark.parametrize("board", ["uno", "microbit", "hifive1"])
@pytest.mark.parametrize("seed", range(1_000, 1_004))  # The prices were fitted to lower ones.
def test_a_board_stays_within_the_bounds_on_cost(board, seed):
    need_board(board)
    model, family = random_window_model(seed), get_board(board).family
    cost, bound = (
        id3gen.verify(model, board=board, vectors=1).cost,
        window_cost(model.schema, family),
    )
    flash = bound.flash + Cost(model).flash_bound(family)
    cycles = bound.slowest_push + Cost(model).cycle_bound(family)
    assert flash / 1.6 < cost.flash <= flash and cycles / 2 < cost.worst <= cycles
    assert 0 <= cost.ram - bound.state < 4  # The linker rounds up to a word.
    if family == "arm":
        assert footprint.measure(model, board, compiler="zig").flash <= flash


def test_the_example_of_an_arduino_library_runs_on_an_uno(tmp_path):
    need_board("uno", sketch=True)
    model = id3gen.train(
        motion_table(), window=20, smooth=3, rate=62.5, algorithm="cart", holdout=0
    )
    id3gen.generate(model, tmp_path / "Motion", format="arduino")
    sketch = (tmp_path / "Motion/examples/Stream/Stream.ino").read_text()
    with (
        emulate(build_sketch({"Stream.ino": sketch}, "uno", [tmp_path / "Motion"])) as emulation,
        serial.serial_for_url(emulation.url, timeout=60) as port,
    ):
        printed = [port.readline().decode().strip() for _ in range(2)]
    assert printed == [re.search(r"the answer is (.*)\.", sketch)[1]] * 2
