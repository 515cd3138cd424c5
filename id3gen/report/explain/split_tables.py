"""The arithmetic behind a model's splits, set out so that it can be checked by hand."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from id3gen.common.options import parse_options
from id3gen.common.progress import progress
from id3gen.data.dataset import Dataset
from id3gen.learn.algorithms import ID3
from id3gen.learn.options import LearnOptions
from id3gen.model import describe
from id3gen.model.describe import amount
from id3gen.model.model import LEAF, Model
from id3gen.model.schema import Feature
from id3gen.report.explain import node_sums
from id3gen.report.explain.candidates import CandidateSplit, candidate_splits
from id3gen.report.explain.node_sums import Criterion, criterion_of
from id3gen.report.markup import visible
from id3gen.report.metrics import columns
from id3gen.report.tabled_text import Grid, joined, tabled

MAX_BRANCHES = 30


def split_log(model: Model, dataset: Dataset | None) -> str:
    """Each split with its measures: on the given rows, or else on the model's own counts."""
    criterion, parents = criterion_of(model.schema), node_sums.parents_of(model)
    names = [criterion.impurity_names[0], *criterion.split_names]
    names = names if dataset or model.counts.size else []
    table, conditions = [["node", "rows", *names]], ["branches, and the node that each leads to"]
    leaves = model.leaves(dataset.X) if dataset else None
    for tree in range(len(model.roots)):
        nodes, sums = node_sums.nodes_of(model, tree), model.counts.astype(np.float64)
        if dataset and leaves is not None:
            sums = node_sums.tree_sums(dataset, leaves[:, tree], nodes, parents)
        for node in (node for node in nodes if model.feature[node] != LEAF):
            branches = describe.branches(model, node)
            own = [b.child - nodes.start for b in branches if parents[b.child] == node]
            if not names:
                cells = [amount(model.rows[node]) if model.rows[node] else "-"]
            elif sums[own].any():
                cells = _log_cells(criterion, sums[own])
            else:
                cells = ["-"] * (1 + len(names))
            table.append([str(node), *cells])
            conditions.append("; ".join(f"{b.condition} -> {b.child}" for b in branches))
    return _with_notes(table, conditions) if len(table) > 1 else "The model has no split."


def _log_cells(criterion: Criterion, branches: np.ndarray) -> list[str]:
    total = branches.sum(axis=0)
    figures = [criterion.impurities(total)[0], *criterion.split_measures(branches)]
    return [amount(criterion.weight(total)), *criterion.formatted(figures)]


def node_table(model: Model, dataset: Dataset, node: int) -> str:
    """The rows at a node, every candidate split for them, and the split that the model makes."""
    tree = int(np.searchsorted(model.roots, node, "right")) - 1
    nodes, parents = node_sums.nodes_of(model, tree), node_sums.parents_of(model)
    heading = f"Node {node}, {_path_to(model, node, parents)}"
    heading += f", in tree {tree}" if len(model.roots) > 1 else ""
    if (parents[model.target[model.slots(node)]] != node).any():
        return f"{heading}, is a surrogate: it stands in for the test before it."
    branch_of = _branch_of(model, node, nodes, parents)[model.leaves(dataset.X)[:, tree]]
    rows = dataset.take(np.flatnonzero(branch_of >= 0))
    if not len(rows) or (rows.weights is not None and not rows.weights.any()):
        return f"{heading}: none of the rows reach it."
    whole = criterion_of(rows.schema).sums(rows, np.zeros(len(rows), int), 1)
    parts = [heading, _groups(rows, "", ["at this node"], whole)]
    with progress("Trying every feature"):
        fixed = _fixed_thresholds(model, dataset, node)
        found = [
            entry if fixed.get(entry.feature) else _rounded(entry, rows)
            for entry in candidate_splits(rows, fixed)
        ]
    parts += _candidate_tables(rows, found) if found else ["No feature divides these rows."]
    if model.feature[node] == LEAF:
        return joined([*parts, f"This node is a leaf: {describe.answer(model, node)}"])
    return joined([*parts, _own_split(model, node, rows, branch_of[branch_of >= 0])])


def _path_to(model: Model, node: int, parents: np.ndarray) -> str:
    conditions = []
    while (parent := parents[node]) >= 0:
        conditions += [b.condition for b in describe.branches(model, parent) if b.child == node]
        node = parent
    return visible("where " + " and ".join(reversed(conditions))) if conditions else "the root"


def _branch_of(model: Model, node: int, nodes: range, parents: np.ndarray) -> np.ndarray:
    """For each node, which branch of `node` it lies under, or -1. A leaf lies under itself."""
    branch_of = np.full(len(parents), -1)
    if model.feature[node] == LEAF:
        branch_of[node] = 0
        return branch_of
    children = [branch.child for branch in describe.branches(model, node)]
    branch_of[children] = range(len(children))
    for later in range(node + 1, nodes.stop):
        if parents[later] != node:
            branch_of[later] = branch_of[parents[later]]
    return branch_of


def _fixed_thresholds(model: Model, dataset: Dataset, node: int) -> dict[int, Sequence[float]]:
    """The thresholds that were not free to choose: the node's own, and the bins of ID3."""
    fixed: dict[int, Sequence[float]] = {}
    numeric = not all(feature.is_categorical for feature in model.schema.features)
    if numeric and model.about.get("options", {}).get("algorithm") == ID3.name:
        from id3gen.learn.binning import binned  # Numba loads only for this.
        from id3gen.learn.problem import Problem

        (options,) = parse_options(model.about["options"], LearnOptions)
        problem = Problem.of(dataset, options, ID3)
        bins = binned(problem, problem.sample_counts).bins or {}
        fixed = {index: thresholds.tolist() for index, thresholds in bins.items()}
    own = model.upper[model.slots(node)][:-2]
    return fixed | {int(model.feature[node]): own[~np.isnan(own)].tolist()}


def _rounded(candidate: CandidateSplit, rows: Dataset) -> CandidateSplit:
    """A midpoint such as 48.899998 as 48.9, if that divides the rows in the same way."""
    if not candidate.thresholds or not rows.schema.features[candidate.feature].is_float:
        return candidate
    column, threshold = rows.X[:, candidate.feature], np.float64(candidate.thresholds[0])
    short = float(np.float32(f"{threshold:.6g}"))
    same = np.array_equal(column <= short, column <= threshold)
    return replace(candidate, thresholds=(short,)) if same else candidate


def _candidate_tables(rows: Dataset, candidates: list[CandidateSplit]) -> list[str]:
    criterion = criterion_of(rows.schema)
    summary = [["candidate", *criterion.split_names]]
    branch_sizes, names, sums = ["branch sizes"], [], []
    for candidate in sorted(candidates, key=lambda candidate: -candidate.gain):
        feature = rows.schema.features[candidate.feature]
        conditions, weights = _conditions(feature, candidate), criterion.weight(candidate.sums)
        title = conditions[0] if len(candidate.thresholds) == 1 else feature.name
        summary.append([title, *criterion.formatted(candidate.measures)])
        filled = np.flatnonzero(weights)
        shown, more = filled[:MAX_BRANCHES], len(filled) - MAX_BRANCHES
        branch_sizes.append(
            " + ".join(map(amount, weights[shown]))
            + (f" and {more:,} more" if more > 0 else "")
            + (f", {amount(candidate.missing)} missing" if candidate.missing >= 0.05 else "")
        )
        names += [conditions[branch] for branch in shown]
        sums.append(candidate.sums[shown])
    return [_with_notes(summary, branch_sizes), _groups(rows, "branch", names, np.vstack(sums))]


def _conditions(feature: Feature, candidate: CandidateSplit) -> list[str]:
    if feature.is_categorical:
        return [describe.category_condition(feature, [code]) for code in range(len(candidate.sums))]
    thresholds = feature.floor(np.array(candidate.thresholds)).tolist()
    spans = zip([None, *thresholds], [*thresholds, None], strict=True)
    return [describe.interval(feature, low, high) for low, high in spans]


def _own_split(model: Model, node: int, rows: Dataset, branch_of: np.ndarray) -> str:
    criterion, branches = criterion_of(model.schema), describe.branches(model, node)
    sums = criterion.sums(rows, branch_of, len(branches))
    names = [f"{branch.condition} -> node {branch.child}" for branch in branches]
    figures = criterion.formatted(criterion.split_measures(sums))
    measures = ", ".join(map(" ".join, zip(criterion.split_names, figures, strict=True)))
    return joined([_groups(rows, "the test in the model", names, sums), measures], "\n")


def _groups(rows: Dataset, heading: str, names: list[str], sums: np.ndarray) -> str:
    """A line for each group of rows: its size, its impurity, and its classes or its mean."""
    criterion = criterion_of(rows.schema)
    table, notes = [[heading, "rows", *criterion.impurity_names]], [criterion.summary_name]
    for name, group in zip(names, sums, strict=True):
        impurities = criterion.formatted(criterion.impurities(group))
        table.append([name, amount(criterion.weight(group)), *impurities])
        notes.append(criterion.summary(rows, group))
    return _with_notes(table, notes)


def _with_notes(table: list[list[str]], notes: list[str]) -> str:
    """A table of figures, with free text after each line."""
    lines = columns([[visible(cell) for cell in row] for row in table]).split("\n")
    pairs = zip(lines, notes, strict=True)
    text = "\n".join(f"{line}  {visible(note)}".rstrip() for line, note in pairs)
    rows = [[*row, note] for row, note in zip(table, notes, strict=True)]
    return tabled(text, Grid(rows, figures=range(1, len(table[0]))))
