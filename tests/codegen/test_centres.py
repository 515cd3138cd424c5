"""The anomaly score in C, on the host and on emulated boards."""

import re

import numpy as np
import pytest
import serial

import id3gen
from id3gen.analysis.vectors import model_vectors
from id3gen.codegen.c.header import render_header
from id3gen.codegen.cost import centres as centres_cost
from id3gen.codegen.cost.estimate import Cost
from id3gen.device.boards import get_board
from id3gen.device.emulators.registry import emulate
from id3gen.device.toolchain import footprint
from id3gen.device.toolchain.sketches import build_sketch
from id3gen.device.wcet.prove import prove
from tests.codegen.compiling import check_on_host, check_syntax
from tests.codegen.test_boards import ARCHITECTURES, checked_run
from tests.device.bench import need_board
from tests.random_centres import random_anomaly_model, random_novelty_models
from tests.random_models import random_records
from tests.support import need


@pytest.mark.parametrize(("optimize", "seeds"), [("size", range(20)), ("speed", range(20, 28))])
def test_every_output_is_exact_and_no_compiler_warns(tmp_path, optimize, seeds):
    cases = check_on_host(tmp_path, random_novelty_models(seeds), optimize)
    check_syntax(tmp_path, cases)


@pytest.mark.parametrize(("board", "architecture"), ARCHITECTURES.items())
def test_answers_are_right_and_costs_bounded_on_each_chip(board, architecture):
    chip = get_board(board)
    for model in random_novelty_models([100, 101]):
        cost, header = Cost(model), render_header(model, "model")
        most = cost.cycle_bound(architecture) + centres_cost.cycle_bound(model, chip.family)
        times = checked_run(model, random_records(model, 10), board, header=header)
        alone = footprint.link_alone(model, chip, header, "size", "model")
        assert max(times.max(), prove(model, chip, alone).time) <= most
        flash = cost.flash_bound(architecture) + centres_cost.flash_bound(model, chip.family)
        assert footprint.footprint_of(alone).flash <= flash


def test_vectors_lie_on_both_sides_of_the_threshold_and_make_each_input_furthest():
    rng = np.random.default_rng(0)
    model = id3gen.train(rng.normal(size=(200, 5)), task="anomaly")
    scores, nearest, furthest = model.novelty(model.schema.from_records(model_vectors(model)))
    step = 2 * np.sqrt(model.threshold) + 1  # the most that one level adds there
    assert np.any((scores <= model.threshold) & (scores > model.threshold - step))
    assert np.any((scores > model.threshold) & (scores < model.threshold + step))
    assert set(furthest) == set(range(5))
    assert set(nearest) == set(range(len(model.centres)))


@pytest.mark.parametrize(
    ("old", "new", "output"),
    [
        ("width > widest", "width >= widest", "furthest"),
        ("return score;", "return score + 1;", "score"),
    ],
)
def test_verify_finds_a_fault_that_changes_no_class(tmp_path, old, new, output):
    need_board("microbit")
    model = next(m for m in map(random_anomaly_model, range(9)) if len(m.centres.inputs) > 2)
    header = render_header(model, "model")
    assert header.count(old) == 1
    (tmp_path / "model.h").write_text(header.replace(old, new))
    with pytest.raises(id3gen.MismatchError) as caught:
        id3gen.verify(model, code=tmp_path / "model.h", vectors=300)
    first = caught.value.verdict.mismatches[0]
    host, device = first.host, first.device
    assert [output in name for name in host if host[name] != device[name]] == [True]


def test_the_example_sketch_prints_the_score_and_the_furthest_input(tmp_path):
    need("arduino-builder", "simavr")
    rng = np.random.default_rng(0)
    rows = {'two "states"': rng.choice([0, 900], 200), "noise": rng.normal(size=200)}
    id3gen.generate(id3gen.train(rows, task="anomaly"), tmp_path / "lib", format="arduino")
    sketch = (tmp_path / "lib/examples/Predict/Predict.ino").read_text()
    with (
        emulate(build_sketch({"Predict.ino": sketch}, "uno", [tmp_path / "lib"])) as emulation,
        serial.serial_for_url(emulation.url, timeout=60) as port,
    ):
        printed = b"".join(port.readline() for _ in range(6)).decode()
    # Its readings are the middles of their ranges, which lies between the two states.
    assert re.search(r'anomaly\s+score \d+\s+furthest off: two "states"', printed)
