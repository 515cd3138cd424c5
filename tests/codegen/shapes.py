"""Models of a chosen shape, whose splits all matter, built without any learner."""

import functools

import numpy as np

from id3gen.model.add_linear import add_linear
from id3gen.model.assemble import Tree, assemble, binary_tree
from id3gen.model.model import LEAF
from id3gen.model.schema import Feature, Schema
from tests.event_models import event_model
from tests.random_centres import random_anomaly_model, random_unknown_model
from tests.random_models import random_linked_model, random_model
from tests.window_models import MIXED, window_model


def schema_of(inputs, type_name, classes, nullable=False):
    features = tuple(Feature(f"x{index}", type_name, nullable=nullable) for index in range(inputs))
    return Schema(features, "y", tuple(range(classes)))


def tree_of(schema, split_nodes, values, missing_left=True):
    """`split_nodes` maps a node to (feature, threshold, left, right). `values` is by leaf."""
    feature, threshold, left, right = np.array(
        [split_nodes.get(node, (LEAF, 0, 0, 0)) for node in range(2 * len(split_nodes) + 1)], float
    ).T
    feature, left, right = (each.astype(int) for each in (feature, left, right))
    threshold = schema.features[0].floor(threshold)
    return binary_tree(
        schema, feature, threshold, left, right, missing_left, values, np.ones(len(threshold))
    )


def grown(schema, splits, trees=1, *, span=(0, 255), leaves="class", seed=0):
    """Random splits of random rows, and those rows, which between them reach every leaf.

    `leaves` is "class", "shares" (a few classes each, summing to 240), "counts" (rows of a few
    classes, scaled to sum to 720,720) or "logit".
    """
    rng = np.random.default_rng(seed)
    rows = rng.uniform(*span, (4 * splits + 50, len(schema.features)))
    rows = schema.features[0].floor(rows)
    grown_trees = []
    for _ in range(trees):
        split_nodes = _split(rng, rows, splits)
        values = _leaf_values(rng, schema, splits + 1, leaves)
        grown_trees.append(tree_of(schema, split_nodes, values, rng.random(2 * splits + 1) < 0.5))
    link = schema.task.additive_link if leaves == "logit" else schema.task.tree_link
    model = assemble(schema, grown_trees, link, exponent=0 if link == "share" else -4)
    return model, schema.to_records(rows)


def with_linear(type_name, classes, inputs=16, trees=0):
    """A linear term as a learner would give it, alone or beside boosted trees."""
    rng, schema = np.random.default_rng(0), schema_of(inputs, type_name, classes)
    base = grown(schema, 3, trees, leaves="logit")[0] if trees else schema
    weights, intercept = rng.normal(size=(inputs, schema.outputs)), rng.normal(size=schema.outputs)
    means, scales = rng.normal(30, 10, inputs), rng.uniform(3, 90, inputs)
    return add_linear(base, np.arange(inputs), weights / 2, intercept, means, scales)


@functools.cache
def every_kind():
    """Small models that between them use every template."""
    return [
        *(random_model(seed, trees=1, splits=4, classes=k) for seed, k in ((0, 3), (1, 2), (2, 0))),
        *(random_model(seed, splits=5) for seed in range(3, 7)),
        grown(schema_of(3, "float32", 3), 30, span=(-9, 9), leaves="shares")[0],
        grown(schema_of(3, "int32", 4), 6, 4, leaves="counts")[0],
        grown(schema_of(3, "int16", 3), 2, 6, leaves="logit")[0],
        *(random_linked_model(1, link, splits=3) for link in ("exp2", "median", "sigmoid")),
        with_linear("float32", 2, inputs=3, trees=2),
        with_linear("int32", 3, inputs=3, trees=1),
        random_anomaly_model(1),
        random_unknown_model(2),
        event_model(),
        window_model(16, 8, MIXED[:3], smooth=3),
    ]


def _split(rng, rows, splits):
    split_nodes, waiting = {}, [(0, np.arange(len(rows)))]
    while len(split_nodes) < splits:
        place = rng.integers(len(waiting))
        node, here = waiting[place]
        feature = rng.integers(rows.shape[1])
        column = rows[here, feature]
        threshold = np.median(column[rng.integers(len(here), size=3)])
        if threshold < column.max():
            left = 2 * len(split_nodes) + 1
            split_nodes[node] = feature, threshold, left, left + 1
            waiting[place] = left, here[column <= threshold]
            waiting.append((left + 1, here[column > threshold]))
    return split_nodes


def _leaf_values(rng, schema, count, leaves):
    if not schema.task.has_classes:
        return rng.integers(-60, 60, (count, 1))
    classes = schema.outputs
    one_hot = np.eye(classes, dtype=int)[(np.arange(count) + rng.integers(2, size=count)) % classes]
    if leaves == "shares":
        return rng.multinomial(240, rng.dirichlet(np.full(classes, 0.1), count))
    if leaves == "counts":
        rows = rng.choice([1, 7, 20, 33, 45, 260], count)
        counts = rng.multinomial(rows, rng.dirichlet(np.full(classes, 0.3), count))
        return counts * (720_720 // rows[:, None])
    return one_hot * (rng.integers(1, 8, (count, 1)) if leaves == "logit" else 1)


def steps(thresholds, feature, classes=(0, 1)):
    """A chain that answers with the number of thresholds below the reading, modulo the classes."""
    schema = Schema((feature,), "y", classes)
    split_nodes = {
        2 * i: (0, threshold, 2 * i + 1, 2 * i + 2) for i, threshold in enumerate(thresholds)
    }
    values = np.eye(len(classes), dtype=int)[np.arange(len(thresholds) + 1) % len(classes)]
    return assemble(schema, [tree_of(schema, split_nodes, values)], "share")


def ladder(levels, classes, width=4, seed=0, stray=0.0):
    """One heavily shared graph: each split leads to two of the `width` on the level below.

    A share `stray` of the splits lead to a leaf, or two levels down, for one of those.
    """
    rng, schema = np.random.default_rng(seed), schema_of(4 * levels, "float32", classes)
    splits = width - 1 + levels * width
    targets = [(2 * node + 1, 2 * node + 2) for node in range(width - 1)]
    for level in range(1, levels + 1):
        below = width - 1 + level * width + rng.permutation(width)
        leaves = splits + np.roll(below - below.min(), 1)
        further = np.where(rng.random(width) < 0.5, leaves, np.minimum(below + width, leaves))
        other = np.where(rng.random(width) < stray, further, np.roll(below, 1))
        targets += zip(below, other, strict=True)
    features = rng.permutation(splits) % len(schema.features)
    thresholds = rng.normal(size=splits).astype(np.float32)
    tree = Tree(
        np.append(features, [LEAF] * width),
        3 * np.minimum(np.arange(splits + width + 1), splits),
        np.array(targets)[:, [0, 1, 0]].ravel(),
        np.column_stack([thresholds, np.full(splits, np.inf), np.full(splits, np.nan)]).ravel(),
        np.tile([False, False, True], splits),
        np.append([-1] * splits, range(width)),
        np.eye(classes, dtype=int)[np.arange(width) % classes],
        np.ones(splits + width),
    )
    return assemble(schema, [tree], "share")
