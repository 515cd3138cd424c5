"""Seeded random models with an anomaly score, of every shape that the model file allows."""

from dataclasses import replace

import numpy as np
from msgspec import structs

from id3gen.model.assemble import assemble
from id3gen.model.centres import SKIPPED, UNEXPECTED, Centres
from id3gen.model.levels import MAX_ZERO, exponent_range
from id3gen.model.schema import Feature, Schema
from id3gen.model.tasks import ANOMALY_CLASSES
from id3gen.model.validate import validate
from tests.random_models import random_linear_model, random_model, random_schema, random_tree


def random_centres(rng, schema, count):
    features = schema.features
    readable = [i for i, f in enumerate(features) if not f.is_categorical or f.type == "uint8"]
    chosen = readable if rng.random() < 0.5 else rng.permutation(readable)[: rng.integers(1, 9)]
    inputs = sorted(chosen, key=lambda index: features[index].is_categorical)
    read, size = [features[index] for index in inputs], len(inputs)
    is_number = np.array([not feature.is_categorical for feature in read])
    least, greatest = np.array([exponent_range(feature) for feature in read]).T
    low, high = [(-100, 100), (-9, 9), (-9, 0), (0, 9), (0, 0)][rng.integers(5)]
    furthest = rng.choice([127, 7_680, 7_681, MAX_ZERO])
    special = [SKIPPED, UNEXPECTED, *rng.integers(-200, 200, 8)]
    return Centres(
        inputs=np.array(inputs),
        exponents=rng.integers(low, high + 1, size).clip(least, greatest) * is_number,
        zeros=rng.integers(-2 * furthest, 2 * furthest, size).clip(-furthest, furthest) * is_number,
        factors=np.where(is_number, rng.integers(-9, 80, size).clip(1, 64), 64),
        optional=(rng.random(size) < rng.choice([0, 0.5])) * is_number,
        coordinates=rng.integers(-150, 151, (count, size)).clip(-127, 127) // rng.choice([1, 64]),
        offsets=rng.integers(rng.choice([1, 256, 65_536]), size=count),
        category_levels=tuple(
            tuple(rng.choice(special, feature.unknown_code + 1).tolist())
            for feature in read
            if feature.is_categorical
        ),
    )


def random_anomaly_model(seed, link="nearest"):
    rng = np.random.default_rng([seed, 2])
    features = (*random_schema(rng).features, Feature("last", "float32"))
    if rng.random() < 0.4:
        kind = str(rng.choice(["float32", "int16", "int32", "uint8"]))
        features = tuple(Feature(f"n{index}", kind) for index in range(rng.integers(1, 12)))
    schema = Schema(features, "y", ANOMALY_CLASSES, novelty="anomaly")
    count = rng.choice([1, 5, 300])
    least, most = (0, count) if link == "nearest" else (-900, 900)
    trees = [
        random_tree(rng, schema, rng.choice([0, 4, 9]), lambda n: rng.integers(least, most, (n, 1)))
        for _ in range(rng.choice([1, 3]))
    ]
    if link == "sum":
        return assemble(schema, trees, link, bias=[-77], threshold=int(rng.integers(-300, 300)))
    model = assemble(schema, trees, link, centres=random_centres(rng, schema, count))
    return replace(model, threshold=int(rng.choice([50, 3_000, 70_000, 900_000])))


def random_unknown_model(seed):
    """A single tree, an ensemble or a linear term, with centres for each class."""
    rng = np.random.default_rng([seed, 3])
    make, classes = rng.choice([random_model, random_linear_model]), rng.choice([2, 3, 7])
    model = make(seed, classes=classes)
    features = (*model.schema.features, Feature("last", "int16"))
    schema = structs.replace(model.schema, features=features, novelty="unknown")
    centres = random_centres(rng, schema, classes * rng.choice([1, 3]))
    if not model.is_single_tree and rng.random() < 0.8:
        margin = int(rng.choice([3, 31, 32, 70_000, 2**29]))
        centres = replace(centres, sure_margin=margin, doubt_weight=int(rng.integers(1, 300)))
    threshold = int(rng.choice([3_000, 70_000, 900_000]))
    return validate(replace(model, schema=schema, centres=centres, threshold=threshold))


def random_novelty_models(seeds):
    makers = (random_anomaly_model, random_unknown_model, random_anomaly_model)
    makers += (random_unknown_model, lambda seed: random_anomaly_model(seed, "sum"))
    return [makers[seed % len(makers)](seed) for seed in seeds]
