"""Seeded models that use every part of the Model, and inputs that sit on their edges."""

from dataclasses import replace

import numpy as np

from id3gen.model.assemble import Tree, assemble
from id3gen.model.levels import MAX_ZERO, exponent_range
from id3gen.model.linear import Linear, weighted_outputs
from id3gen.model.links import EXPONENT_RANGES
from id3gen.model.model import LEAF
from id3gen.model.schema import Feature, Schema
from id3gen.model.validate import validate

INTEGER_TYPES = ("int8", "uint8", "int16", "uint16", "int32", "uint32")
SPECIAL_FLOATS = np.array(
    [0.0, -0.0, 1e-45, -1e-45, 1e-38, 3.4028235e38, -3.4028235e38, np.inf, -np.inf], np.float32
)


def random_schema(rng, features=None, classes=None):
    def feature(name):
        kind = rng.random()
        if kind < 0.3:
            return Feature(name, "float32")
        if kind < 0.55:
            count = rng.choice([1, 2, 3, 5, 7, 9, 20, 300])
            return Feature.categorical(name, [f"c{code:03}" for code in range(count)])
        return Feature(name, str(rng.choice(INTEGER_TYPES)), nullable=bool(rng.random() < 0.5))

    features = features or rng.integers(1, 9)
    classes = rng.choice([0, 2, 2, 3, 5, 12]) if classes is None else classes
    return Schema(
        tuple(feature(f"x{index}") for index in range(features)),
        "y",
        tuple(f"k{index:03}" for index in range(classes)),
    )


def random_thresholds(rng, feature, count):
    if feature.is_float:
        thresholds = rng.normal(size=count) * 10.0 ** rng.integers(-3, 6)
        thresholds = np.where(
            rng.random(count) < 0.15, rng.choice(SPECIAL_FLOATS, count), thresholds
        )
    else:
        least, greatest = feature.bounds
        span = rng.choice([20, 250, 2**33])
        thresholds = rng.uniform(max(least - 1, -span), min(greatest + 1, span), count)
        edges = rng.choice([least - 1, least, greatest - 1, greatest], count)
        thresholds = np.where(rng.random(count) < 0.08, edges, thresholds)
    return np.unique(feature.floor(thresholds))


def random_tree(rng, schema, splits, leaf_values):
    """Binary and multiway splits, with their own missing branches and surrogate splits."""
    split_nodes = {}  # node -> feature, targets, thresholds
    open_nodes, size = [0], 1

    def make_split(node, children, missing):
        index = rng.integers(len(schema.features))
        feature = schema.features[index]
        if feature.is_categorical:
            thresholds, slots = None, len(feature.categories)
        else:
            thresholds = random_thresholds(rng, feature, rng.choice([1, 1, 1, 2, 4]))
            slots = len(thresholds) + 1
        if children is None:
            count = min(slots, rng.choice([2, 2, 2, 3, 6]))
            children = list(range(size, size + count))
        targets = rng.permutation(np.resize(children, slots)).tolist()
        targets.append(rng.choice(children) if missing is None else missing)
        if feature.is_categorical:
            targets.append(rng.choice(children))
        split_nodes[node] = index, targets, thresholds
        return children

    for _ in range(splits):
        node = open_nodes.pop(rng.integers(len(open_nodes)))
        extra = rng.random()
        own_missing = size if extra < 0.2 else None
        size += own_missing is not None
        children = make_split(node, None, own_missing)
        size += len(children)
        open_nodes += children
        if extra < 0.08:
            make_split(own_missing, children, None)
        elif own_missing is not None:
            open_nodes.append(own_missing)

    feature = np.full(size, LEAF)
    first_slot, target, upper, fallback = [0], [], [], []
    for node in range(size):
        if node in split_nodes:
            feature[node], targets, thresholds = split_nodes[node]
            target += targets
            if thresholds is None:
                upper += [np.nan] * len(targets)
                fallback += [*(rng.random(len(targets) - 2) < 0.1), True, True]
            else:
                upper += [*thresholds, np.inf, np.nan]
                fallback += [False] * (len(thresholds) + 1) + [True]
        first_slot.append(len(target))
    is_leaf = feature == LEAF
    return Tree(
        feature,
        *map(np.array, (first_slot, target, upper, fallback)),
        leaf=np.where(is_leaf, np.cumsum(is_leaf) - 1, -1),
        values=leaf_values(is_leaf.sum()),
        rows=rng.integers(0, 100, size),
    )


def random_model(seed, *, features=None, classes=None, trees=None, splits=None):
    """`classes=0` gives regression. Whatever is left out is drawn from the seed."""
    rng = np.random.default_rng(seed)
    schema = random_schema(rng, features, classes)
    trees = trees or rng.choice([1, 1, 1, 2, 3, 7])
    link = str(rng.choice(["share", "share", "softmax"])) if schema.classes else "identity"
    top = rng.choice([1, 3, 100, 255, 30_000, 2**22])
    one_hot = schema.task.has_classes and rng.random() < 0.4
    bottom = 0 if link == "share" else -top

    def leaf_values(count):
        if one_hot:
            return top * np.eye(schema.outputs, dtype=int)[rng.integers(schema.outputs, size=count)]
        return rng.integers(bottom, top + 1, (count, schema.outputs))

    sizes = [rng.integers(0, 25) if splits is None else splits for _ in range(trees)]
    return assemble(
        schema,
        [random_tree(rng, schema, size, leaf_values) for size in sizes],
        link,
        exponent=0 if link == "share" else 2 - int(np.log2(top)) + rng.integers(-3, 3),
        bias=None if link == "share" else rng.integers(bottom, top + 1, schema.outputs),
    )


def random_linked_model(seed, link, **shape):
    """A regression model under the exp2, the sigmoid or the median link."""
    rng = np.random.default_rng(seed)
    model = random_model(seed, classes=0, **{"trees": rng.choice([2, 3, 4, 9])} | shape)
    if link != "median":
        exponent = np.clip(model.exponent + rng.choice([-4, 0, 5]), *EXPONENT_RANGES[link])
        return validate(replace(model, link=link, exponent=exponent))
    weights = rng.integers(rng.choice([1, 3, 300, 2**20]), size=len(model.roots)) + 1
    return validate(replace(model, link=link, weights=tuple(weights.tolist())))


def with_random_linear(model, seed=0):
    """The model with a linear term on some of its numeric features, if it has any."""
    rng, features = np.random.default_rng(seed), model.schema.features
    numeric = [index for index, feature in enumerate(features) if not feature.is_categorical]
    if not numeric:
        return model
    count = rng.choice([len(numeric), rng.integers(len(numeric)) + 1])
    inputs = np.sort(rng.choice(numeric, count, replace=False))
    least, greatest = np.array([exponent_range(features[index]) for index in inputs]).T
    low, high = [(-100, 100), (-9, 9), (-9, 0), (0, 9), (0, 0)][rng.integers(5)]
    exponents = rng.integers(low, high + 1, count).clip(least, greatest)
    furthest, unit = [(127, 1), (127, 8), (8_064, 1), (8_065, 1), (MAX_ZERO, 1)][rng.integers(5)]
    zeros = unit * rng.integers(-2 * furthest, 2 * furthest, count).clip(-furthest, furthest)
    weights = rng.integers(-127, 128, (count, weighted_outputs(model.schema.outputs)))
    linear, link = Linear(inputs, exponents, zeros, weights), model.schema.task.additive_link
    exponent = -12 if model.schema.classes else model.exponent
    return validate(replace(model, linear=linear, link=link, exponent=exponent))


def random_linear_model(seed, types=None, **shape):
    """A linear term beside trees, or alone. `types` gives the features' types."""
    rng = np.random.default_rng([seed, 1])
    schema = random_schema(rng, shape.get("features"), shape.get("classes"))
    if types is None and rng.random() < 0.5:
        types = [str(rng.choice(["float32", "float32", *INTEGER_TYPES]))] * len(schema.features)
    numeric = [Feature(f"n{index}", name) for index, name in enumerate(types or ["float32"])]
    schema = Schema((*(() if types else schema.features), *numeric), "y", schema.classes)
    trees, unit = shape.get("trees", rng.choice([0, 0, 1, 4])), rng.choice([1, 256, 768, 2**20])
    one_hot, least = rng.random() < 0.6, rng.choice([0, -9])

    def leaf_values(count):
        chosen = np.eye(schema.outputs, dtype=int)[rng.integers(schema.outputs, size=count)]
        return unit * rng.integers(least, 9, chosen.shape) * (chosen if one_hot else 1)

    grown = [random_tree(rng, schema, 4 * bool(trees), leaf_values) for _ in range(trees or 1)]
    for tree in grown if schema.outputs == 2 and rng.random() < 0.7 else ():
        tree.values[:, 0] = 0
    bias = rng.integers(-9000, 9000, schema.outputs)
    return with_random_linear(assemble(schema, grown, schema.task.additive_link, bias=bias), seed)


def _level_edges(rng, model, index):
    """Readings at which a term's level of a feature steps, and some between them."""
    feature, edges = model.schema.features[index], []
    for term, top in ((model.linear, 127), (model.centres, 511)):
        for at in np.flatnonzero(term.inputs == index) if term else ():
            levels = [-top - 1, -top, 1 - top, 0, 1, top - 1, top, top + 1]
            levels = np.append(levels, rng.uniform(-127, 127, 8))
            levels += term.zeros[at] - 0.5 * feature.is_float
            edges += np.ldexp(levels, -term.exponents[at]).tolist()
    return feature.floor(np.append(edges, np.nextafter(edges, -np.inf)))


def random_records(model, count, seed=0):
    """Device inputs on and next to the model's thresholds, with each type's special values."""
    rng = np.random.default_rng(seed)
    records = np.empty(count, model.schema.record_dtype)
    tested = model.feature[model.slot_owner]
    for index, feature in enumerate(model.schema.features):
        thresholds = model.upper[(tested == index) & np.isfinite(model.upper)]
        thresholds = np.append(thresholds, _level_edges(rng, model, index))
        if feature.is_float:
            thresholds = thresholds.astype(np.float32)
            nans = np.array([0x7FC00000, 0xFFC00000, 0x7F800001, 0xFFFFFFFF], np.uint32)
            with np.errstate(over="ignore"):
                above = np.nextafter(thresholds, np.float32(np.inf))
            pool = np.concatenate([thresholds, above] * 3 + [SPECIAL_FLOATS, nans.view(np.float32)])
        else:
            info = np.iinfo(feature.type)
            codes = np.arange(feature.unknown_code + 2)
            edges = [info.min, info.min + 1, 0, info.max - 1, info.max]
            pool = np.concatenate([thresholds, thresholds + 1, codes] * 3 + [edges]).clip(
                info.min, info.max
            )
        records[f"f{index}"] = rng.choice(pool, count)
    return records
