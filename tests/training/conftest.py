import pytest

from id3gen.learn.compact import constants

FULL = {name: getattr(constants, name) for name in ("VALIDATION_WORK", "FINAL_REFINE_CYCLES")}


@pytest.fixture(autouse=True)
def _short_search(monkeypatch):
    """Fewer folds and refinements. The manual's examples, which are tests too, run the full one."""
    monkeypatch.setattr(constants, "FOLDS", 3)
    monkeypatch.setattr(constants, "REPEATS", 1)
    monkeypatch.setattr(constants, "VALIDATION_WORK", 2e9)
    monkeypatch.setattr(constants, "FINAL_REFINE_CYCLES", 2)


@pytest.fixture
def full_search(monkeypatch, _short_search):
    """For a test of what the search chooses."""
    for name, value in FULL.items():
        monkeypatch.setattr(constants, name, value)
