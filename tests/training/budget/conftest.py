from dataclasses import replace

import pytest

from id3gen.learn.compact import constants
from tests.support import need


@pytest.fixture(autouse=True)
def _compiler():
    need("avr-gcc")


@pytest.fixture
def trees_only(monkeypatch):
    """For a test that needs every byte to help: a tiny linear term solves `diagonal_classes`."""
    presets = (each for each in constants.TABLE_PRESETS if each.max_trees)
    without = tuple(replace(each, linear_shares=(0,)) for each in presets)
    monkeypatch.setattr(constants, "TABLE_PRESETS", without)
