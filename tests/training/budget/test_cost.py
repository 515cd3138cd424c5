"""A limit on time is proven where it can be, and otherwise named as counted."""

import pytest

import id3gen
from id3gen.device.wcet import prove
from id3gen.report.frontier import frontier_text
from id3gen.training.budget.cost import BoardLimits
from tests.training.budget.test_fit import chosen, diagonal_classes, train


def test_the_time_that_is_given_is_proven_and_mostly_used(trees_only):
    model = train(*diagonal_classes(), cycles=1200)
    verdict = id3gen.verify(model, board="uno", worst_case=True)
    assert 0.6 * 1200 < verdict.cost.worst <= verdict.bound.time == chosen(model)["cycles"] <= 1200
    assert "of 1,200 cycles, proven from that code." in frontier_text(model)


@pytest.mark.parametrize(
    ("cause", "warning"),
    [
        ("no compiler", "upper bounds from tested builds, not proven"),
        ("no end was found", "counted, not proven"),
    ],
)
def test_without_a_proof_the_count_is_used_and_named(cause, warning, monkeypatch, caplog):
    if cause == "no compiler":
        monkeypatch.setattr(BoardLimits, "can_link", False)
    else:
        monkeypatch.setattr(prove, "LEAST_EFFORT", 0)
        monkeypatch.setattr(prove, "EFFORT_PER_BYTE", 0)
    model = train(*diagonal_classes(200), cycles=1200)
    assert id3gen.verify(model, board="uno").cost.worst <= chosen(model)["cycles"] <= 1200
    assert "of 1,200 cycles by a count, not proven." in frontier_text(model)
    assert cause in caplog.text and warning in caplog.text


def test_the_count_does_not_stand_in_for_other_flags(monkeypatch):
    monkeypatch.setattr(prove, "LEAST_EFFORT", 0)
    monkeypatch.setattr(prove, "EFFORT_PER_BYTE", 0)
    with pytest.raises(id3gen.InputError, match="cannot be proven with this compiler"):
        train(*diagonal_classes(200), cycles=1200, cflags="-O0")
