import numpy as np
import pytest

import id3gen
from id3gen.model.schema import Feature
from tests.codegen.shapes import steps
from tests.support import need
from tests.window_models import window_model

MODEL = steps(np.float32([-1.25, 0.3, 7.7]), Feature("volts", "float32"))


def test_code_on_counts_is_verified_with_rows_in_physical_units(tmp_path, caplog):
    need("arm-none-eabi-gcc")
    id3gen.generate(MODEL, tmp_path / "m", format="cmake", counts="volts=int16:-0.01:2")
    rows = {"volts": [-2, 0.3, 0.31, 1e9, np.nan]}
    verdict = id3gen.verify(MODEL, rows, code=tmp_path / "m", board="microbit", vectors=40)
    assert verdict.ok and verdict.rows == 5 and "0 is sent for 1 missing" in caplog.text
    with pytest.raises(id3gen.InputError, match="generated from model"):
        id3gen.verify(steps([1.5], Feature("volts", "float32")), code=tmp_path / "m")


def test_so_is_a_window_model(tmp_path):
    need("arm-none-eabi-gcc")
    model = window_model(8, 4, kinds=("mean",))
    counts = {channel.name: "int16:1/4096:missing" for channel in model.schema.channels}
    id3gen.generate(model, tmp_path / "m.h", counts=counts)
    samples = np.random.default_rng(0).normal(size=(24, len(counts)))
    samples[3, 0] = np.nan
    verdict = id3gen.verify(model, samples, code=tmp_path / "m.h", board="microbit", vectors=20)
    assert verdict.ok and verdict.rows == 5
