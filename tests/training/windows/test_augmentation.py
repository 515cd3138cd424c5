import math

import numpy as np
import pytest

from id3gen.codegen.cost.window import spectrum_methods
from id3gen.device.boards import get_board
from id3gen.training.windows.augmentation import with_shifted_copies
from id3gen.training.windows.limits import WindowLimits
from id3gen.training.windows.preparation import WindowPreparation
from tests.data.windows.recordings import load

CLIPS, LENGTH = 12, 40


def ramps():
    """Each clip rises by 1 a sample, from a level far from every other clip's."""
    stack = (np.arange(LENGTH) + 200 * np.arange(CLIPS)[:, None])[:, :, None]
    return load(stack, np.array(["a", "b"] * (CLIPS // 2)), window=LENGTH, hop=LENGTH)


def test_a_copy_keeps_the_label_and_group_of_its_source():
    real = ramps()
    more = with_shifted_copies(real, seed=0)
    times = len(more) // CLIPS
    assert times > 3 and np.array_equal(more.X[:CLIPS], real.X)
    assert np.array_equal(more.y, np.tile(real.y, times))
    assert np.array_equal(more.groups, np.tile(real.groups, times))


def test_a_copy_is_shifted_but_reads_only_its_own_recording():
    real = ramps()
    more = with_shifted_copies(real, seed=0)
    (channel,) = real.schema.channels
    low, high, mean = (
        more.X[:, real.schema.names.index(f"{channel.name}_{kind}")].reshape(-1, CLIPS)
        for kind in ("min", "max", "mean")
    )
    assert (low >= low[0]).all() and (high <= high[0]).all()
    assert (mean > mean[0]).any() and (mean < mean[0]).any()


def test_a_regression_gets_no_copies():
    stack = np.random.default_rng(0).normal(size=(CLIPS, LENGTH, 1))
    real = load(stack, np.linspace(0, 1, CLIPS), window=LENGTH, hop=LENGTH)
    assert len(with_shifted_copies(real, seed=0)) == CLIPS


@pytest.mark.parametrize("goertzel", [False, True])
def test_a_budget_gets_the_copies_that_its_own_features_would_give(goertzel):
    stack = np.random.default_rng(0).normal(size=(40, 64, 1))
    stack[::2, :, 0] += np.sin(np.arange(64))
    real = load(stack, np.array(["on", "off"] * 20), window=64, hop=64)
    real = real.select_features(spectrum_methods(real.schema)[goertzel])
    limits = WindowLimits(get_board("mega"), 10**6, *[math.inf] * 3)
    rows, _ = WindowPreparation(limits, seed=0).for_budget(real)
    assert not rows.schema.window.goertzel  # So one case changes its method, and one does not.
    assert np.array_equal(rows.X, with_shifted_copies(real.select_features(rows.schema), 0).X)
