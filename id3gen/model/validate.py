"""The rules that a Model must meet before anything walks it or compiles it."""

from typing import Any

import numpy as np

from id3gen.common import limits
from id3gen.common.errors import InputError
from id3gen.model import centres as ranges
from id3gen.model.centres import Centres
from id3gen.model.levels import MAX_ZERO, exponent_range
from id3gen.model.linear import MAX_LEVEL, Linear, weighted_outputs
from id3gen.model.links import EXPONENT_RANGES, MAX_SCORE
from id3gen.model.model import LEAF, Model
from id3gen.model.tasks import PER_TREE_LINKS


def validate(model: Model) -> Model:
    """Return `model`, or raise InputError with the first rule that it breaks."""
    limits.check_limit(len(model.feature), limits.MAX_NODES, "nodes", "Use fewer or smaller trees.")
    _check_shapes(model)
    _check_edges(model)
    _check_splits(model)
    if model.linear:
        _check_linear(model, model.linear)
    _check_scores(model)
    _check_novelty(model)
    return model


def _require(holds: Any, rule: str) -> None:
    if not np.asarray(holds).all():
        raise InputError(f"the model is not valid: {rule}.")


def _check_shapes(model: Model) -> None:
    nodes, slots, outputs = len(model.feature), len(model.target), model.schema.outputs
    _require(nodes and len(model.roots), "it must have a tree")
    _require(len(model.leaf) == len(model.rows) == nodes, "node arrays must have one length")
    _require(len(model.upper) == len(model.fallback) == slots, "slot arrays must have one length")
    _require(
        len(model.first_slot) == nodes + 1
        and (model.first_slot[0], model.first_slot[-1]) == (0, slots)
        and np.all(np.diff(model.first_slot) >= 0),
        "nodes must own the slots in order",
    )
    _require(
        model.values.shape[1:] == model.bias.shape == (outputs,),
        "leaf values and the bias must have one number per output",
    )
    _require(
        model.counts.shape in ((0, 0), (nodes, len(model.schema.classes))),
        "class counts must be given for every node or for none",
    )
    for weights in (model.rows, model.counts):
        _require(np.isfinite(weights) & (weights >= 0), "row counts must be finite and at least 0")


def _check_edges(model: Model) -> None:
    nodes, is_leaf = len(model.feature), model.feature == LEAF
    _require(
        (model.feature >= LEAF) & (model.feature < len(model.schema.features)),
        "a test must read one of the features",
    )
    ends = np.append(model.roots[1:], nodes)
    _require(model.roots[0] == 0 and np.all(model.roots < ends), "trees must start in order from 0")
    _require((np.diff(model.first_slot) == 0) == is_leaf, "a test, and no leaf, must have slots")
    _require(
        np.where(is_leaf, (model.leaf >= 0) & (model.leaf < len(model.values)), model.leaf == -1),
        "a leaf, and no test, must name a row of the leaf values",
    )
    tree_end = np.repeat(ends, ends - model.roots)[model.slot_owner]
    _require(
        (model.target > model.slot_owner) & (model.target < tree_end),
        "a test must lead to later nodes of its own tree",
    )
    reached = np.zeros(nodes, bool)
    reached[model.roots] = reached[model.target] = True
    _require(reached, "every node must be a root or follow a test")


def _check_splits(model: Model) -> None:
    features = model.schema.features
    splits = np.flatnonzero(model.feature != LEAF)
    end = model.first_slot[splits + 1]
    sizes = end - model.first_slot[splits]
    codes = np.array([f.is_categorical and f.unknown_code + 1 for f in features], np.int32)
    codes = codes[model.feature[splits]]
    numeric = codes == 0
    _require(np.where(numeric, sizes >= 3, sizes == codes), "each outcome must have a slot")
    _require(
        model.fallback[end - 1] & (model.fallback[end - 2] | numeric),
        "missing and unknown readings must count as fallbacks",
    )

    is_interval = np.repeat(numeric, sizes)
    is_interval[end - 1] = False
    _require(is_interval != np.isnan(model.upper), "an interval, and no other slot, has a bound")
    _require(~(is_interval & model.fallback), "an interval must not count as a fallback")
    _require(model.upper[end[numeric] - 2] == np.inf, "the last interval must be open above")

    slots = np.flatnonzero(is_interval[:-1] & is_interval[1:])
    thresholds, columns = model.upper[slots], model.feature[model.slot_owner[slots]]
    _require(thresholds <= model.upper[slots + 1], "the cuts of a test must rise")
    least, greatest = np.array([feature.bounds for feature in features]).T[:, columns]
    with np.errstate(over="ignore", under="ignore"):
        stored = np.where(np.isinf(least), thresholds.astype(np.float32), np.floor(thresholds))
    _require(
        (stored == thresholds) & (thresholds >= least - 1) & (thresholds <= greatest),
        "a cut must fit its feature's type",
    )


def _check_linear(model: Model, linear: Linear) -> None:
    features, count = model.schema.features, len(linear.inputs)
    _require(model.link in ("softmax", "identity"), "a linear term must add to logits or a value")
    _require(
        count
        and linear.inputs.shape == linear.exponents.shape == linear.zeros.shape == (count,)
        and linear.weights.shape == (count, weighted_outputs(model.schema.outputs)),
        "a linear term must have inputs, each with an exponent, a zero and its weights",
    )
    _require(
        np.diff([-1, *linear.inputs.tolist(), len(features)]) > 0,
        "a linear term must read features once each, in their order",
    )
    read = [features[index] for index in linear.inputs]
    _require(not any(f.is_categorical for f in read), "a linear term must read only numbers")
    least, greatest = np.array([exponent_range(feature) for feature in read]).T
    for name, array, low, high in (
        ("exponents", linear.exponents, least, greatest),
        ("zeros", linear.zeros, -MAX_ZERO, MAX_ZERO),
        ("weights", linear.weights, -MAX_LEVEL, MAX_LEVEL),
    ):
        _require((low <= array) & (array <= high), f"a linear term's {name} must be in range")


def _check_scores(model: Model) -> None:
    _require(
        model.link in model.schema.task.links,
        f"the {model.link} link must suit what it predicts",
    )
    least, greatest = EXPONENT_RANGES[model.link]
    _require(least <= model.exponent <= greatest, f"the exponent must be {least} to {greatest}")
    # Summing magnitudes bounds every partial sum too, in whatever order the trees are added.
    largest = np.abs(model.values.astype(np.int64)).max(axis=1)
    per_tree = np.maximum.reduceat(np.where(model.leaf < 0, 0, largest[model.leaf]), model.roots)
    is_median = model.link == "median"
    largest_score = (per_tree.max() if model.link in PER_TREE_LINKS else per_tree.sum()) + max(
        map(abs, model.bias.tolist())
    )
    if model.linear:
        largest_score += model.linear.largest_scores(model.schema.outputs).max()
    _require(largest_score <= MAX_SCORE, "the largest parts of a score must sum to below 2**30")
    _require(
        len(model.weights) == len(model.roots) > 1 if is_median else not model.weights,
        "a median, and nothing else, must have several trees with a weight for each",
    )
    if is_median:
        _require(
            min(model.weights) >= 0 and 0 < sum(model.weights) <= MAX_SCORE,
            "the trees' weights must be at least 0, and sum to between 0 and 2**30",
        )
    if model.link == "share":
        _require(model.values.min() >= 0 and model.bias.min() >= 0, "votes must be at least 0")


def _check_novelty(model: Model) -> None:
    novelty, centres = model.schema.novelty, model.centres
    _require(abs(model.threshold) <= MAX_SCORE * bool(novelty), "the threshold must be in range")
    _require(
        (centres is not None) == (model.link == "nearest" or novelty == "unknown"),
        "the nearest link and the answer unknown, and nothing else, must have centres",
    )
    if centres is None:
        return
    _check_centre_inputs(model, centres)
    _check_centres(centres)
    if novelty == "unknown":
        _require(len(centres) % model.schema.outputs == 0, "each class must have as many centres")
    else:
        named = (model.values >= 0) & (model.values < len(centres))
        _require(named.all() and not model.bias.any(), "each leaf must name a centre")
    has_margin = novelty == "unknown" and not model.is_single_tree
    _require(
        0 <= centres.sure_margin <= MAX_SCORE * has_margin
        and 0 <= centres.doubt_weight <= ranges.MAX_DOUBT * bool(centres.sure_margin),
        "doubt must be in range, and of an ensemble's classes",
    )
    _require(centres.largest_score <= MAX_SCORE, "the largest anomaly score must be below 2**30")


def _check_centre_inputs(model: Model, centres: Centres) -> None:
    features, inputs, numeric = (
        model.schema.features,
        centres.inputs.tolist(),
        centres.numeric_count,
    )
    scales = centres.exponents, centres.zeros, centres.factors, centres.optional
    _require(
        {scale.shape for scale in scales} == {(len(inputs),)}
        and 0 < len(inputs) == len(set(inputs) & set(range(len(features)))),
        "the centres must read features, once each, and have a scale for each",
    )
    read = [features[index] for index in inputs]
    codes = [f.is_categorical and f.unknown_code + 1 for f in read]
    _require(
        codes == [0] * numeric + [len(table) for table in centres.category_levels]
        and all(feature.type == "uint8" for feature in read[numeric:])
        and 2 * sum(codes) <= ranges.MAX_TABLE_BYTES,
        "the centres must read numbers, and then few categories with a level for each code",
    )
    least, greatest = np.array([exponent_range(feature) for feature in read]).T
    _require(
        (least <= centres.exponents)
        & (centres.exponents <= greatest)
        & (np.abs(centres.zeros.astype(np.int64)) <= MAX_ZERO)
        & (centres.factors >= 1)
        & (centres.factors <= ranges.UNIT_FACTOR)
        & np.isin(centres.optional, (0, 1)),
        "the scales of the centres' inputs must be in range",
    )
    levels = [level for table in centres.category_levels for level in table]
    _require(
        all(ranges.SKIPPED <= level <= ranges.UNEXPECTED for level in levels),
        "the levels of categories must be in range",
    )


def _check_centres(centres: Centres) -> None:
    count = len(centres)
    _require(
        centres.coordinates.shape == (count, len(centres.inputs))
        and centres.offsets.shape == (count,)
        and 0 < centres.coordinates.size + 2 * count <= ranges.MAX_TABLE_BYTES,
        "the centres must fit their table, each with its coordinates and an offset",
    )
    for name, array, low, high in (
        ("coordinates", centres.coordinates, -ranges.MAX_COORDINATE, ranges.MAX_COORDINATE),
        ("offsets", centres.offsets, 0, ranges.MAX_OFFSET),
    ):
        _require((low <= array) & (array <= high), f"the centres' {name} must be in range")
