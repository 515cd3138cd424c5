"""Which setting of the trigger is chosen, given each one's tally of events."""

from itertools import product

import numpy as np
import pytest

from id3gen.training.events.tuning import DEFAULT, GRID, _chosen

SETTINGS = list(product(*GRID))


@pytest.mark.parametrize(("found", "keeps_default"), [(150, True), (800, False)])
def test_models_that_mostly_fail_do_not_move_the_trigger(found, keeps_default):
    """Every setting without a wait finds a tenth of the events more."""
    tallies = np.array([[found + 100 * (setting[-1] == 0), 1000, 1000] for setting in SETTINGS])
    assert SETTINGS[_chosen(tallies)] == (DEFAULT if keeps_default else (*DEFAULT[:-1], 0))
