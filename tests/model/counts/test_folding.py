import numpy as np
import pytest
from msgspec.structs import replace

from id3gen import InputError
from id3gen.model.counts.folding import fold_units, warn_of_surprises
from id3gen.model.counts.units import COUNT_TYPES, parse_units
from id3gen.model.schema import Feature
from id3gen.model.windows.features import Samples, window_fallbacks, window_features
from tests.codegen.compiling import check_on_host
from tests.codegen.shapes import steps, with_linear
from tests.random_centres import random_anomaly_model
from tests.random_models import random_linear_model, random_model, random_records
from tests.window_models import window_model


def fold(model, *requests):
    return fold_units(model, parse_units(model.schema, requests))


def random_case(seed):
    """A model, that model on counts, and for each input of counts its scale and offset."""
    rng = np.random.default_rng(seed)
    model = (random_model, random_linear_model)[seed % 2](seed)
    requests, units = [], {}
    for index, feature in enumerate(model.schema.features):
        if not feature.is_categorical and rng.random() < 0.7:
            scale, offset = rng.normal(size=2) * 10.0 ** rng.integers(-4, 4, 2)
            if not feature.is_float:
                scale, offset = rng.choice([-3, -1, 1, 10]), round(offset)
            units[index] = float(scale), float(offset)
            missing = ":missing" * (feature.can_be_missing and rng.random() < 0.5)
            requests.append(f"{feature.name}={rng.choice(COUNT_TYPES)}:{scale}:{offset}{missing}")
    return model, fold(model, *requests), units


@np.errstate(over="ignore", invalid="ignore")
def assert_same(model, folded, units, counts):
    readings = counts.astype(np.float64)
    for index, (scale, offset) in units.items():
        readings[:, index] = np.float32(readings[:, index] * scale + offset)
    for output in ("scores", "answers", "fallbacks"):
        expected = getattr(model, output)(readings)
        np.testing.assert_array_equal(getattr(folded, output)(counts), expected, output)


@pytest.mark.parametrize("seed", range(40))
def test_counts_at_every_cut_answer_as_their_readings_do(seed):
    model, folded, units = random_case(seed)
    assert_same(model, folded, units, folded.schema.from_records(random_records(folded, 1500)))


@pytest.mark.parametrize(("scale", "offset"), [(0.1, 0), (-0.0037, 61.3), (1e-9, 30), (1e36, 0)])
def test_every_count(scale, offset):
    counts = np.arange(-(2**15), 2**15, dtype=np.float32)[:, None]
    thresholds = np.float32([-7.3, 0, 0.3, 0.7, 30, 30.00001, 3e38])
    for model in (steps(thresholds, Feature("x0", "float32")), with_linear("float32", 3, inputs=1)):
        assert_same(model, fold(model, f"x0=int16:{scale}:{offset}"), {0: (scale, offset)}, counts)


def test_the_c_of_folded_models_agrees(tmp_path):
    check_on_host(tmp_path, [random_case(seed)[1] for seed in range(4)], "size", flags=[])


def test_a_window_takes_a_power_of_two():
    model = window_model(16, 8, ("float32",) * 4)
    names = [channel.name for channel in model.schema.channels]
    folded = fold(
        model, *(f"{name}=int16:1/{2**k}" for name, k in zip(names, (3, 12, 16, 9), strict=True))
    )
    assert {channel.type for channel in folded.schema.channels} == {"int16"}
    rng = np.random.default_rng(0)
    counts = rng.integers(-(2**15), 2**15, (4000, 4)) >> rng.integers(16, size=(40, 1)).repeat(
        100, 0
    )
    given, readings = (
        Samples(np.float32(x), np.array([0]))
        for x in (counts, counts / 2.0 ** np.array([3, 12, 16, 9]))
    )
    for output in (window_features, window_fallbacks):
        expected = output(model.schema.window, readings)
        np.testing.assert_array_equal(output(folded.schema.window, given), expected)
    for unit in ("0.01", "-0.5", "0.5:1"):
        with pytest.raises(InputError, match="Train on a table of counts"):
            fold(model, f"{names[0]}=int16:{unit}")


@pytest.mark.parametrize(
    ("requests", "words"),
    [
        (["x"], "Give COL=TYPE"),
        (["x=int16"], "Give COL=TYPE"),
        (["y=int16:1"], "no input 'y'"),
        (["x=float:1"], "choose a type"),
        (["x=int16:0"], "not 0"),
        (["x=int16:1/0"], "not a number"),
        (["x=int16:1:nan"], "not a number"),
        (["x=int16:0.5"], "--type x=float"),
        (["x=int16:1", "X=int8:2"], "twice"),
    ],
)
def test_refusals(requests, words):
    with pytest.raises(InputError, match=words):
        fold(steps([1], Feature("x", "int32")), *requests)


def test_distances_are_refused_and_an_isolation_forest_is_folded():
    model = random_anomaly_model(0)
    with pytest.raises(InputError, match="measures distances"):
        fold(model, f"{model.schema.names[model.centres.inputs[0]]}=int16:1")
    model = random_anomaly_model(0, "sum")
    folded, last = fold(model, f"{model.schema.names[-1]}=int16:-1"), len(model.schema.names) - 1
    counts = folded.schema.from_records(random_records(folded, 300))
    assert_same(model, folded, {last: (-1, 0)}, counts)


def test_a_type_that_cannot_reach_the_training_range_is_pointed_out(caplog):
    model = steps([1], replace(Feature("x", "float32"), low=-5, high=5))
    warn_of_surprises(model, parse_units(model.schema, ["x=uint8:0.1"]))
    assert "reach from 0 to 25.5" in caplog.text
