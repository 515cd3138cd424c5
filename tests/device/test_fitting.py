"""`--optimize speed --flash BYTES`: the fastest code that fits."""

import functools

import pytest

import id3gen
from id3gen import InputError
from id3gen.device.toolchain import footprint
from tests.codegen.shapes import grown, schema_of
from tests.device.bench import need_board
from tests.support import ROOT


@functools.cache
def forest():
    return grown(schema_of(6, "int16", 4), 24, 5, span=(0, 3000))[0]


def code_of(path):
    return path.read_text().partition("#ifndef")[2]


@pytest.mark.parametrize("board", ["uno", "microbit"])
def test_more_flash_buys_more_speed_and_the_time_is_proven(board):
    need_board(board)
    least, most = (footprint.measure(forest(), board, each).flash for each in ("size", "speed"))
    times = [id3gen.verify(forest(), board=board, vectors=100).cost.mean]
    for flash in (least + (most - least) * n // 2 for n in (1, 2)):
        options = {"optimize": "speed", "flash": flash - 20, "worst_case": not times[1:]}
        verdict = id3gen.verify(forest(), board=board, vectors=100, **options)
        assert verdict.ok and flash * (0.7 if times[1:] else 0.9) < verdict.cost.flash < flash
        assert times[1:] or verdict.cost.worst <= verdict.bound.time
        times.append(verdict.cost.mean)
    assert times == sorted(times, reverse=True) and times[-1] < times[0] / 2


def test_the_extremes_are_the_two_back_ends(tmp_path):
    need_board("uno")
    least, path = footprint.measure(forest(), "uno").flash, tmp_path / "m.h"
    for optimize, flash in (("size", least), ("speed", 30_000)):
        id3gen.generate(forest(), path, board="uno", optimize=optimize)
        plain = code_of(path)
        id3gen.generate(forest(), path, board="uno", optimize="speed", flash=flash)
        assert code_of(path) == plain
    for optimize in ("size", "speed"):
        with pytest.raises(InputError, match=f"at least {least:,} bytes"):
            id3gen.generate(forest(), path, board="uno", optimize=optimize, flash=least - 1)
    with pytest.raises(InputError, match="Give --board"):
        id3gen.generate(forest(), path, optimize="speed", flash=2000)


def test_a_pair_fits_with_the_functions_that_are_called(tmp_path):
    need_board("microbit")
    options = {"board": "microbit", "flash": 1400, "calls": "probabilities"}
    id3gen.generate(forest(), tmp_path / "m.h", optimize="speed", format="pair", **options)
    assert "m_trees_rest(" in (tmp_path / "m.c").read_text()
    assert id3gen.verify(forest(), code=tmp_path / "m.h", vectors=50, **options).ok


def test_a_model_keeps_the_budget_that_it_was_trained_for(tmp_path):
    need_board("uno")
    model = id3gen.train(ROOT / "host_data" / "penguins.csv", flash=400, board="uno", holdout=0)
    assert footprint.measure(model, "uno", "speed").flash > 400
    id3gen.generate(model, tmp_path / "m.h", optimize="speed")
    verdict = id3gen.verify(model, code=tmp_path / "m.h", vectors=50)
    assert verdict.ok and verdict.cost.flash <= 400


def test_check_runs_no_compiler_that_only_the_header_names(tmp_path):
    need_board("uno")
    forest().save(tmp_path / "m.json")
    files = tmp_path / "m.json", tmp_path / "m.h"
    id3gen.generate(*files, board="uno", optimize="speed", flash=30_000, cflags="-Iinclude")
    with pytest.raises(InputError, match="unasked"):
        id3gen.generate(*files, check=True)
    id3gen.generate(*files, check=True, cflags="-Iinclude")
