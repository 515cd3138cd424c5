"""The trees of ONNX's three ensemble operators."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from id3gen.common import limits
from id3gen.importers.libraries.onnx.graph import Node
from id3gen.importers.nodes import MAX_CELLS, MAX_CODE, MAX_DEPTH, SourceTree
from id3gen.importers.source import UnsupportedModel, check_known

# In the order of TreeEnsemble's numbers for them.
MODES = ("LEQ", "LT", "GTE", "GT", "EQ", "NEQ", "MEMBER", "LEAF")
LEQ, LT, GTE, GT, EQ, NEQ, MEMBER, LEAF = range(len(MODES))
MODE_NAMES = {f"BRANCH_{name}": mode for mode, name in enumerate(MODES[:LEAF])} | {"LEAF": LEAF}
_SHARED = (
    *("nodes_featureids", "nodes_modes", "nodes_truenodeids", "nodes_falsenodeids"),
    *("nodes_hitrates", "post_transform"),
)
_BY_ID = (
    *_SHARED,
    *("nodes_treeids", "nodes_nodeids", "nodes_values", "nodes_missing_value_tracks_true"),
    "base_values",
)
_VOTES = ("treeids", "nodeids", "ids", "weights")
ATTRIBUTES = {
    "TreeEnsembleClassifier": (
        *_BY_ID,
        *(f"class_{name}" for name in _VOTES),
        *("classlabels_int64s", "classlabels_strings"),
    ),
    "TreeEnsembleRegressor": (
        *_BY_ID,
        *(f"target_{name}" for name in _VOTES),
        *("n_targets", "aggregate_function"),
    ),
    "TreeEnsemble": (
        *_SHARED,
        *("nodes_splits", "nodes_missing_value_tracks_true", "nodes_trueleafs", "nodes_falseleafs"),
        *("membership_values", "tree_roots", "leaf_targetids", "leaf_weights"),
        *("n_targets", "aggregate_function"),
    ),
}


@dataclass
class _Nodes:
    """Every node of an ensemble, as arrays of shape [nodes]. Branches may share a child."""

    mode: np.ndarray
    column: np.ndarray
    threshold: np.ndarray
    if_true: np.ndarray
    if_false: np.ndarray
    missing_is_true: np.ndarray
    values: np.ndarray  # [nodes, outputs]
    roots: np.ndarray  # [trees]
    members: dict[int, list[float]]  # of each test for membership

    def __post_init__(self) -> None:
        arrays = self.column, self.threshold, self.if_true, self.if_false, self.missing_is_true
        if {len(array) for array in arrays} != {len(self.mode)}:
            raise ValueError("the arrays of its nodes differ in length")
        children = np.concatenate([self.roots, self.if_true, self.if_false])
        if ((children < 0) | (children >= len(self.mode))).any():
            raise ValueError("a test leads outside its tree")


def read_trees(ensemble: Node, outputs: int) -> list[SourceTree]:
    attributes = ensemble.attributes
    check_known(attributes, ATTRIBUTES[ensemble.operator], "the ONNX attribute")
    if ensemble.operator == "TreeEnsemble":
        nodes = _by_position(attributes, outputs)
    else:
        nodes = _by_id(attributes, "class" if "class_ids" in attributes else "target", outputs)
    _merge_equalities(nodes)
    return _unfolded(nodes)


def _leaf_values(count: int, outputs: int, node: Any, output: Any, weights: Any) -> np.ndarray:
    limits.check_limit(count * outputs, MAX_CELLS, "leaf values", "Use fewer or smaller trees.")
    if ((output < 0) | (output >= outputs)).any():
        raise ValueError("a tree adds to a class that the model does not have")
    values = np.zeros((count, outputs))
    np.add.at(values, (node, output), weights)
    return values


def _missing_is_true(attributes: dict[str, Any]) -> np.ndarray:
    given = attributes.get("nodes_missing_value_tracks_true", ())
    return np.array(given, bool) if len(given) else np.zeros(len(attributes["nodes_modes"]), bool)


def _by_id(attributes: dict[str, Any], prefix: str, outputs: int) -> _Nodes:
    """The older operators name a node by the numbers of its tree and of itself."""
    check_known(set(attributes["nodes_modes"]), MODE_NAMES.keys() - {"BRANCH_MEMBER"}, "the mode")
    mode = np.array([MODE_NAMES[name] for name in attributes["nodes_modes"]])
    tree, ids = attributes["nodes_treeids"], attributes["nodes_nodeids"]
    keys = tree << 32 | ids
    order = np.argsort(keys)

    def positions(trees: np.ndarray, nodes: np.ndarray) -> np.ndarray:
        wanted = trees << 32 | nodes
        found = order[np.searchsorted(keys, wanted, sorter=order).clip(max=len(keys) - 1)]
        if (keys[found] != wanted).any():
            raise ValueError("it names a node that it does not have")
        return found

    if_true, if_false = (
        positions(tree, np.where(mode == LEAF, ids, attributes[f"nodes_{side}nodeids"]))
        for side in ("true", "false")
    )
    trees, leaves, output, weights = (attributes[f"{prefix}_{name}"] for name in _VOTES)
    return _Nodes(
        mode,
        attributes["nodes_featureids"],
        attributes["nodes_values"].astype(np.float64),
        if_true,
        if_false,
        _missing_is_true(attributes),
        _leaf_values(len(mode), outputs, positions(trees, leaves), output, weights),
        np.sort(np.unique(tree, return_index=True)[1]),  # A tree's first node is its root.
        {},
    )


def _by_position(attributes: dict[str, Any], outputs: int) -> _Nodes:
    """TreeEnsemble lists branches and leaves apart. Here the leaves follow the branches."""
    mode, weights = attributes["nodes_modes"].astype(int), attributes["leaf_weights"]
    check_known(set(mode.tolist()), range(LEAF), "the mode")
    leaves = len(mode) + np.arange(len(weights))

    def padded(array: np.ndarray, filler: int = 0) -> np.ndarray:
        return np.pad(array, (0, len(weights)), constant_values=filler)

    if_true, if_false = (
        attributes[f"nodes_{side}nodeids"] + len(mode) * (attributes[f"nodes_{side}leafs"] != 0)
        for side in ("true", "false")
    )
    listed = attributes.get("membership_values", np.empty(0))  # Each set ends with a NaN.
    sets = [part[~np.isnan(part)] for part in np.split(listed, np.flatnonzero(np.isnan(listed)))]
    tests = np.flatnonzero(mode == MEMBER).tolist()
    return _Nodes(
        padded(mode, LEAF),
        padded(attributes["nodes_featureids"]),
        padded(attributes["nodes_splits"].astype(np.float64)),
        padded(if_true),
        padded(if_false),
        padded(_missing_is_true(attributes)),
        _leaf_values(
            len(mode) + len(weights), outputs, leaves, attributes["leaf_targetids"], weights
        ),
        attributes["tree_roots"],
        {node: sets[index].tolist() for index, node in enumerate(tests)},
    )


def _merge_equalities(nodes: _Nodes) -> None:
    """Make each test of equality one of membership. Exporters write a set as a chain of them."""
    unequal = nodes.mode == NEQ
    nodes.if_true[unequal], nodes.if_false[unequal] = (
        nodes.if_false[unequal],
        nodes.if_true[unequal],
    )
    nodes.missing_is_true[unequal] = False  # NaN equals nothing.
    equal = np.flatnonzero(unequal | (nodes.mode == EQ)).tolist()
    nodes.mode[equal] = MEMBER
    nodes.members |= {node: [nodes.threshold[node]] for node in equal}
    for node in equal:
        while (
            (following := nodes.if_false[node]) in nodes.members
            and following > node
            and nodes.column[following] == nodes.column[node]
            and nodes.if_true[following] == nodes.if_true[node]
        ):
            nodes.members[node] += nodes.members[following]
            nodes.missing_is_true[node] |= nodes.missing_is_true[following]
            nodes.if_false[node] = nodes.if_false[following]
    codes = np.array([code for members in nodes.members.values() for code in members])
    is_both = np.isin(nodes.column[nodes.mode == MEMBER], nodes.column[nodes.mode < EQ])
    if is_both.any() or not ((codes >= 0) & (codes <= MAX_CODE) & (codes % 1 == 0)).all():
        raise UnsupportedModel(
            "the trees test a column for equality, but it does not hold category codes: whole "
            "numbers from 0 that no test orders. Give id3gen.convert the fitted model."
        )


def _unfolded(nodes: _Nodes) -> list[SourceTree]:
    """Each tree in breadth-first order, with a copy of any shared node for each of its parents."""
    is_swapped = np.isin(nodes.mode, (GT, GTE))
    children = np.column_stack([nodes.if_true, nodes.if_false])
    children[is_swapped] = children[is_swapped, ::-1]
    below = np.where(nodes.threshold > -np.inf, np.nextafter(nodes.threshold, -np.inf), np.nan)
    threshold = np.where(np.isin(nodes.mode, (LT, GTE)), below, nodes.threshold)
    threshold[is_swapped & np.isnan(nodes.threshold)] = np.inf

    levels, owners, count = [nodes.roots], [np.arange(len(nodes.roots))], 0
    while (is_branch := nodes.mode[levels[-1]] != LEAF).any():
        levels.append(children[levels[-1][is_branch]].ravel())
        owners.append(owners[-1][is_branch].repeat(2))
        count += len(levels[-1])
        if len(levels) > MAX_DEPTH or count > min(limits.MAX_NODES, 100 * len(nodes.mode)):
            raise ValueError(f"a tree is too large, is deeper than {MAX_DEPTH:,}, or has a loop")
    owner = np.concatenate(owners)
    ordered = np.concatenate(levels)[np.argsort(owner, kind="stable")]
    trees = []
    for node in np.split(ordered, np.cumsum(np.bincount(owner))[:-1]):
        mode = nodes.mode[node]
        left = np.where(mode == LEAF, -1, 2 * np.cumsum(mode != LEAF) - 1)
        tests = np.flatnonzero(mode == MEMBER).tolist()
        trees.append(
            SourceTree(
                nodes.column[node],
                threshold[node],
                left,
                left + 1,
                (nodes.missing_is_true[node] != is_swapped[node]),
                nodes.values[node],
                gain=1,  # The file has no gains, so importance counts the tests.
                codes_left={at: np.unique(nodes.members[node[at]]) for at in tests},
            )
        )
    return trees
