"""The anomaly score against its plain definition, and its fields in the model file."""

import json
from dataclasses import replace
from fractions import Fraction
from math import floor, isnan

import numpy as np
import pytest

import id3gen
from id3gen import InputError
from id3gen.model.validate import validate
from tests.random_centres import random_anomaly_model, random_novelty_models, random_unknown_model
from tests.random_models import random_records


def plain_level(model, at, reading):
    centres, feature = model.centres, model.schema.features[model.centres.inputs[at]]
    if feature.is_categorical:
        return centres.category_levels[at - centres.numeric_count][int(reading)]
    if isnan(reading):
        return None if centres.optional[at] else 512
    exact = Fraction(max(-1e300, min(reading, 1e300))) * Fraction(2) ** int(centres.exponents[at])
    nearest = floor(abs(exact) + Fraction(1, 2)) * (1 if exact > 0 else -1)
    level = (nearest if feature.is_float else floor(exact)) - int(centres.zeros[at])
    return max(-511, min(level, 511)) * int(centres.factors[at]) // 64


def plain_novelty(model, row):
    centres, scores = model.centres, model.scores(row[None])[0].tolist()
    levels = [plain_level(model, at, float(row[index])) for at, index in enumerate(centres.inputs)]
    candidates, doubt = scores, 0
    if model.schema.novelty == "unknown":
        count, first = len(centres) // len(scores), scores.index(max(scores))
        candidates = range(first * count, (first + 1) * count)
        shortfall = max(centres.sure_margin - (sorted(scores)[-1] - sorted(scores)[-2]), 0)
        doubt = (shortfall >> max(centres.sure_margin.bit_length() - 5, 0)) * centres.doubt_weight

    def gaps(centre):
        pairs = zip(levels, centres.coordinates[centre].tolist(), strict=True)
        return [0 if level in (None, -512) else abs(level - at) for level, at in pairs]

    def distance(centre):
        return sum(gap**2 for gap in gaps(centre)) + int(centres.offsets[centre])

    nearest = min(candidates, key=distance)
    return distance(nearest) + doubt, nearest, centres.inputs[np.argmax(gaps(nearest))]


@pytest.mark.parametrize("seed", range(10))
def test_the_score_is_as_the_manual_defines_it_and_survives_saving(seed, tmp_path):
    (model,) = random_novelty_models([seed])
    model.save(tmp_path / "model.json")
    loaded = id3gen.load(tmp_path / "model.json")
    assert loaded.fingerprint == model.fingerprint != replace(model, threshold=1).fingerprint
    matrix = model.schema.from_records(random_records(model, 40))
    if model.centres:
        found = zip(*loaded.novelty(matrix), strict=True)
        assert list(found) == [plain_novelty(model, row) for row in matrix]


@pytest.mark.parametrize(
    "change",
    [
        lambda c: {"coordinates": c.coordinates + 255},
        lambda c: {"coordinates": c.coordinates[:, 1:]},
        lambda c: {"factors": c.factors + 64},
        lambda c: {"offsets": c.offsets - 70_000},
        lambda c: {"inputs": c.inputs + 99},
        lambda c: {"exponents": c.exponents + 201},
        lambda c: {"zeros": np.full_like(c.zeros, -(2**31))},
        lambda c: {"category_levels": (*c.category_levels, (0, 0, 0))},
        lambda c: {"sure_margin": -1},
        lambda c: {name: getattr(c, name)[:0] for name in ("coordinates", "offsets")},
    ],
)
def test_centres_that_c_could_not_repeat_are_refused(change):
    for model in (random_anomaly_model(0), random_unknown_model(0)):
        with pytest.raises(InputError, match="not valid"):
            validate(replace(model, centres=replace(model.centres, **change(model.centres))))


@pytest.mark.parametrize("field", ["centres", "centre_inputs", "threshold"])
def test_a_file_without_one_of_the_fields_is_refused(field, tmp_path):
    path = tmp_path / "model.json"
    random_anomaly_model(0).save(path)
    path.write_text(
        json.dumps({k: v for k, v in json.loads(path.read_text()).items() if k != field})
    )
    with pytest.raises(InputError, match=r"damaged|edited"):
        id3gen.load(path)
