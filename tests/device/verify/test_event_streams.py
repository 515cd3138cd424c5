"""verify on event models: boards agree, and the derived signals catch a faulty trigger."""

import pytest

import id3gen
from id3gen.codegen.c.header import render_header
from id3gen.codegen.cost.estimate import Cost
from id3gen.codegen.cost.window import window_cost
from id3gen.device.boards import get_board
from id3gen.device.link.session import Session
from id3gen.device.toolchain.harness import Header, harness_sources
from id3gen.device.verify.stream_vectors import derived_streams
from id3gen.device.verify.streaming import stream
from tests.codegen.compiling import Case, check_syntax
from tests.device.bench import need_board
from tests.device.cable import Cable, Chip
from tests.event_models import event_model

MODEL = event_model()
BUGS = {
    "none": ("*answer = leader;", "*answer = leader;"),
    "high threshold": ("highest >= (unsigned)", "highest > (unsigned)"),
    "low threshold": ("(highest >= (unsigned)", "(highest + 1u >= (unsigned)"),
    "long hold-off": ("= M_EVENT_HOLD_OFF;", "= M_EVENT_HOLD_OFF + 1;"),
    "short hold-off": ("= M_EVENT_HOLD_OFF;", "= M_EVENT_HOLD_OFF - 1;"),
    "long wait": ("M_EVENT_WAIT + 1u", "M_EVENT_WAIT + 2u"),
    "history": ("probability = older;", ""),
    "background": ("c != (unsigned)M_EVENT_BACKGROUND", "true"),
    "reset hold-off": ("window->until_armed = 0u;", ""),
    "reset history": ("earlier[i] = 0u;", "(void)earlier;"),
}


@pytest.fixture(scope="module")
def streams():
    return derived_streams(MODEL)


@pytest.mark.parametrize("bug", BUGS)
def test_the_derived_signals_catch_a_bug(bug, streams, tmp_path, monkeypatch):
    header, (right, wrong) = render_header(MODEL, "m"), BUGS[bug]
    assert header.count(right) == 1
    sources = harness_sources(MODEL, header=Header(header.replace(right, wrong), "size", "m"))
    session = Session(Cable(Chip(sources, tmp_path), monkeypatch), "COM7", MODEL)
    assert bool(stream(session, MODEL, *streams, lambda steps: None).differing) == (bug != "none")


@pytest.mark.parametrize(
    ("board", "model"),
    [
        ("uno", MODEL),
        ("microbit", event_model(32, 900, 1)),
        ("hifive1", event_model(1, 9, 2, True, 0)),
    ],
)
def test_a_board_agrees_within_the_bounds_on_cost(board, model):
    need_board(board)
    family, cost = get_board(board).family, id3gen.verify(model, board=board, vectors=9).cost
    bound = window_cost(model.schema, family)
    assert cost.flash <= bound.flash + Cost(model).flash_bound(family)
    assert cost.worst <= bound.slowest_push + Cost(model).cycle_bound(family)
    assert 0 <= cost.ram - bound.state < 4


def test_every_compiler_takes_it_without_a_warning(tmp_path):
    models = MODEL, event_model(1, 255, 1), event_model(is_tree=True)
    cases = [Case(f"m{index}", model, None, None) for index, model in enumerate(models)]
    for case, optimize in zip(cases, ("size", "speed", "speed"), strict=True):
        (tmp_path / f"{case.name}.h").write_text(render_header(case.model, case.name, optimize))
    check_syntax(tmp_path, cases)
