"""The bounds that need no compiler, against builds of the walkers that come closest to them."""

import pytest

from benchmarks.code_comparison.prices import BUILDS
from benchmarks.code_comparison.walkers import model_for
from id3gen.codegen.c.header import render_header
from id3gen.codegen.cost.estimate import Cost
from id3gen.codegen.cost.prices import PRICES
from id3gen.common.errors import InputError
from id3gen.device.boards import get_board
from id3gen.device.toolchain import footprint, toolchains
from id3gen.device.wcet.prove import prove
from tests.random_models import random_linear_model, random_linked_model
from tests.support import need

# First the closest on each architecture, as `benchmarks.code_comparison.prices` prints them.
WALKERS = [
    (4, 0, 5, 7, 3, 8, 2, 10, 7, 6, 2, 2, 60),
    (5, 5, 2, 8, 0, 0, 5, 5, 5, 5, 3, 0, 49),
    (7, 16, 1, 2, 0, 9, 4, 8, 6, 1, 1, 4, 4),
    (6, 0, 1, 1, 3, 1, 3, 3, 4, 4, 3, 2, 64),
    (3, 13, 3, 8, 1, 13, 5, 10, 0, 1, 2, 4, 21),
    (0, 2, 2, 5, 2, 9, 5, 1, 1, 2, 0, 3, 41),
    (2, 10, 6, 6, 1, 8, 1, 7, 5, 4, 3, 3, 78),
    (4, 16, 5, 8, 1, 9, 5, 7, 6, 4, 2, 1, 87),
    (4, 6, 4, 5, 1, 4, 4, 6, 4, 2, 3, 1, 32),
    (0, 0, 3, 3, 3, 3, 0, 9, 4, 0, 0, 0, 1),
]
SLOWEST = [
    (1, 8, 2, 4, 0, 9, 2, 9, 1, 2, 0, 3, 53),
    (6, 6, 3, 0, 2, 2, 2, 1, 2, 2, 1, 0, 92),
]


def test_the_walkers_have_every_part_that_has_a_price():
    models = [*map(model_for, WALKERS), *map(random_linear_model, range(60))]
    models.append(random_linear_model(0, ["int16"] * 70, classes=3))
    assert {part for model in models for part in Cost(model).parts} == set(PRICES)


def walker(spec):
    """Its model, that model's cost, and its header."""
    need(*toolchains.GCC.values())
    model = model_for(spec)
    return model, Cost(model), render_header(model, "model")


@pytest.mark.parametrize("spec", WALKERS, ids=str)
def test_no_build_exceeds_the_flash_bound(spec):
    model, cost, header = walker(spec)
    for architecture, builds in BUILDS.items():
        for board, compiler in builds:
            flash = footprint.measure(model, board, header=header, compiler=compiler).flash
            assert flash <= cost.flash_bound(architecture), (board, compiler)


@pytest.mark.parametrize("spec", SLOWEST, ids=str)
def test_no_proven_time_exceeds_the_cycle_bound(spec):
    model, cost, header = walker(spec)
    for architecture, builds in BUILDS.items():
        for name, compiler in builds[:2]:
            board = get_board(name)
            alone = footprint.link_alone(model, board, header, "size", "model", compiler)
            assert prove(model, board, alone).time <= cost.cycle_bound(architecture)


@pytest.mark.parametrize("link", ["median", "exp2"])
def test_code_that_has_no_price_gets_no_bound(link):
    with pytest.raises(InputError, match="no price"):
        Cost(random_linked_model(0, link)).flash_bound("avr")
