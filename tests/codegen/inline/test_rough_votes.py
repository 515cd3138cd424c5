"""Votes that are rounded down to bytes give the class of the exact ones."""

import functools
from dataclasses import replace

import numpy as np
import pytest

from id3gen.codegen.c.header import render_header
from id3gen.codegen.form import CodeForm
from id3gen.codegen.inline.rough_votes import rough_votes
from id3gen.codegen.ir.leaves import answer_leaves
from id3gen.device.boards import get_board
from id3gen.device.code_form import chip_of
from id3gen.device.toolchain import footprint
from id3gen.device.wcet.prove import prove
from id3gen.model.assemble import assemble
from tests.codegen.compiling import (
    WARNINGS,
    check_outputs,
    check_syntax,
    driver_input,
    run,
    write_driver,
    write_headers,
)
from tests.codegen.shapes import grown, schema_of, tree_of
from tests.codegen.test_boards import checked_run

TOTAL = 720_720


@functools.cache
def forest(classes, splits, trees):
    return grown(schema_of(4, "uint8", classes), splits, trees, leaves="counts")


def close_calls():
    """Each of four bits chooses a tree's leaf. Many votes are tied, or won by a few in 720,720."""
    schema, half = schema_of(4, "uint8", 3), TOTAL // 2
    leaves = [[[half + n, half - n, 0], [0, half + n, half - n]] for n in (1, -1, 2, 0)]
    trees = [tree_of(schema, {0: (i, 0, 1, 2)}, np.array(each)) for i, each in enumerate(leaves)]
    bits = np.arange(16)[:, None] >> np.arange(4) & 1
    return assemble(schema, trees, "share"), schema.to_records(bits.astype(float))


@pytest.mark.parametrize(
    "flags", [[], ["-D__AVR__", "-D__AVR_CONST_DATA_IN_PROGMEM__"]], ids=["exact", "rough"]
)
def test_they_give_the_models_answers_and_scores(tmp_path, flags):
    """With XC8's macros, the host takes AVR's branch as plain C. The last forest runs in stages."""
    models = [forest(*shape)[0] for shape in ((3, 4, 3), (5, 9, 8), (9, 20, 24), (3, 110, 20))]
    models.append(close_calls()[0])
    cases = write_headers(tmp_path, models, "speed", 300)
    for path in tmp_path.glob("m*.h"):
        assert "_recount(" in path.read_text()
    assert "_stage2(" in (tmp_path / "m3.h").read_text()
    write_driver(tmp_path, cases)
    run("gcc", "-std=c99", *WARNINGS, *flags, "driver.c", "-o", "driver", cwd=tmp_path)
    check_outputs(cases, run(tmp_path / "driver", input=driver_input(cases)))


def test_no_compiler_warns(tmp_path):
    check_syntax(tmp_path, write_headers(tmp_path, [forest(3, 4, 3)[0]], "speed"))


def test_a_close_vote_is_recounted():
    model, records = close_calls()
    assert rough_votes(model, answer_leaves(model))
    checked_run(model, records, "uno", "speed")


def test_a_forest_with_a_head_start_keeps_its_exact_votes():
    model = replace(forest(5, 9, 8)[0], bias=np.array([0, 7, 0, 0, 0], np.int32))
    assert "_recount(" not in render_header(model, "m", "speed")


@pytest.mark.parametrize("board", ["uno", "microbit"])
def test_code_for_one_board_has_them_only_on_avr(board):
    header = render_header(forest(5, 9, 8)[0], "m", CodeForm("speed", chip_of(get_board(board))))
    assert ("_recount(" in header) == (board == "uno")


def test_they_shorten_the_usual_time_and_lengthen_the_proven_one():
    (model, records), uno = forest(5, 9, 8), get_board("uno")
    rough = render_header(model, "model", "speed")
    usual, proven = [], []
    for header in (rough, "#define MODEL_EXACT\n" + rough):
        times = checked_run(model, records, "uno", "speed", header=header)
        alone = footprint.link_alone(model, uno, header, "speed", "model")
        usual.append(np.median(times))
        proven.append(prove(model, uno, alone).time)
        assert times.max() <= proven[-1]
    assert usual[0] < 0.7 * usual[1] and proven[0] > proven[1]


def test_the_self_test_checks_the_exact_weights_where_they_exist():
    text = render_header(forest(3, 4, 3)[0], "m", "speed")
    assert "#if defined(M_ROUGH)\n    at = M_START(m_trees_weights);" in text
