"""What an ONNX graph's first output is: a class or a value, and how its trees give it."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from id3gen.importers.inputs.column_map import ColumnMap
from id3gen.importers.libraries.onnx import preprocessing
from id3gen.importers.libraries.onnx.graph import NUMBER_TYPES, Graph, Node
from id3gen.importers.libraries.onnx.trees import ATTRIBUTES, read_trees
from id3gen.importers.nodes import SourceTree
from id3gen.importers.source import SourceModel, UnsupportedModel, check_known, numbered_classes
from id3gen.model.tasks import Link

# In the order of TreeEnsemble's numbers for them.
AGGREGATES = ("AVERAGE", "SUM", "MIN", "MAX")
TRANSFORMS = ("NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO", "PROBIT")
RESHAPING = ("Identity", "Reshape", "Flatten", "Squeeze", "ZipMap")
VALUE_LINKS: dict[str, Link] = {"Exp": "exp2", "Sigmoid": "sigmoid"}
WHERE = "after the trees"
SHARE_TOLERANCE = 2.0**-22  # Probabilities are stored as float32, and divided among the trees.


@dataclass
class _Answer:
    """The scores so far, and what the graph has made of them."""

    trees: list[SourceTree]
    bias: np.ndarray
    link: Link = "identity"
    classes: tuple[Any, ...] = ()

    def multiply(self, factor: Any) -> None:
        self.trees = [replace(tree, values=tree.values * factor) for tree in self.trees]
        self.bias = self.bias * factor

    @property
    def leaves(self) -> np.ndarray:
        return np.concatenate([tree.values[tree.left < 0] for tree in self.trees])


def read(content: bytes) -> tuple[SourceModel, ColumnMap]:
    graph = Graph(content)
    ensemble, *later = _path_to_output(graph)
    answer = _scores(ensemble)
    for node in later:
        _apply(node, graph.operands(node)[1], answer)
    if len(answer.bias) > 1 and not answer.classes:
        if answer.link != "softmax":
            raise UnsupportedModel(
                "the ONNX model predicts several targets. Fit one model for each, or end it with "
                "ArgMax if they are classes."
            )
        answer.classes = numbered_classes(len(answer.bias))
    if answer.classes and answer.link == "identity":
        _choose_class_link(answer)
    column_map, is_float64 = preprocessing.trace(graph, ensemble.inputs[0])
    source = SourceModel(
        f"ONNX {ensemble.operator}",
        answer.trees,
        len(column_map.columns),
        answer.link,
        answer.classes,
        answer.bias,
        precision="float64" if is_float64 else "float32",
        summation_error=2.0**-24,
        code_columns=sorted({int(t.column[at]) for t in answer.trees for at in t.codes_left}),
    )
    return source, column_map


def _path_to_output(graph: Graph) -> list[Node]:
    """The ensemble, and the nodes from there to the first output."""
    ensembles = {node for node in graph.producers.values() if node.operator in ATTRIBUTES}
    if len(ensembles) != 1:
        raise UnsupportedModel(
            f"the ONNX model has {len(ensembles) or 'no'} tree ensembles, and id3gen converts one. "
            "Export one forest or boosted model, or give id3gen.convert the fitted model."
        )
    path = [graph.producers[graph.outputs[0]]]
    while path[-1] not in ensembles:
        node = path[-1]
        variables = graph.operands(node)[0]
        is_reversed = node.operator in ("Sub", "Div") and node.inputs[:1] != variables
        if len(variables) != 1 or is_reversed or variables[0] not in graph.producers:
            raise node.refusal(WHERE)
        path.append(graph.producers[variables[0]])
    return path[::-1]


def _named(setting: int | str, names: tuple[str, ...]) -> Any:
    return names[setting] if isinstance(setting, int) and 0 <= setting < len(names) else setting


def _scores(ensemble: Node) -> _Answer:
    attributes = ensemble.attributes
    labels = [*attributes.get("classlabels_strings", ())]
    labels += np.asarray(attributes.get("classlabels_int64s", ())).tolist()
    outputs = len(numbered_classes(len(labels) or attributes.get("n_targets", 1)))
    base = np.ravel(attributes.get("base_values", ())).astype(np.float64)
    answer = _Answer(read_trees(ensemble, outputs), np.zeros(outputs), classes=tuple(labels))

    aggregate = _named(attributes.get("aggregate_function", "SUM"), AGGREGATES)
    check_known([aggregate], AGGREGATES[:2], "how to convert the aggregate_function")
    if aggregate == "AVERAGE":
        answer.multiply(1 / len(answer.trees))
    transform = _named(attributes.get("post_transform", "NONE"), TRANSFORMS)
    # Runtimes disagree on whether a single target is transformed.
    check_known(
        [transform], TRANSFORMS[: 3 if outputs > 1 else 1], "how to convert the post_transform"
    )

    if transform == "LOGISTIC" and not labels:
        raise ensemble.refusal("with a sigmoid for each target")
    if len(labels) == 2 and len(set(attributes["class_ids"].tolist())) == 1:
        _from_one_score(answer, base[-1] if len(base) else 0, transform)
        return answer
    if len(base) not in (0, outputs):
        raise ValueError("it does not have one base value for each output")
    answer.bias += base if len(base) else 0
    if transform == "LOGISTIC" and len(labels) == 2:  # The scores are opposite logits.
        answer.multiply(1 / 2)
    if transform != "NONE":
        answer.link = "softmax"
    return answer


def _from_one_score(answer: _Answer, base: float, transform: str) -> None:
    """Two classes, and one score: the second's logit, or if never negative, its probability."""
    scores = answer.leaves.sum(axis=1)
    is_probability = transform == "NONE" and scores.min() >= 0
    whole = 1 / len(answer.trees)
    is_forest = is_probability and not base and scores.max() <= whole * (1 + SHARE_TOLERANCE)
    for tree in answer.trees:
        score = tree.values.sum(axis=1)
        first = (whole - score).clip(0) if is_forest else np.zeros_like(score)
        tree.values = np.column_stack([first, score])
    if not is_forest:
        answer.link, answer.bias[1] = "softmax", base - 0.5 * is_probability


def _choose_class_link(answer: _Answer) -> None:
    """Untransformed scores are a forest's votes if every leaf has as many, and else logits."""
    leaves = answer.leaves
    totals = leaves.sum(axis=1)
    is_even = totals.min() > 0 and np.ptp(totals) <= SHARE_TOLERANCE * totals.max()
    answer.link = "share" if is_even and leaves.min() >= 0 and not answer.bias.any() else "softmax"
    if answer.link == "share":
        for tree in answer.trees:
            tree.values = tree.values / tree.values.sum(axis=1, keepdims=True)


def _apply(node: Node, constants: list[np.ndarray], answer: _Answer) -> None:
    operator, attributes = node.operator, node.attributes
    is_score = answer.link == "identity" and not answer.classes
    is_by_row = len(answer.bias) > 1 and attributes.get("axis") in (1, -1)
    cast = NUMBER_TYPES.get(attributes.get("to", 0)) if operator == "Cast" else None
    if operator in RESHAPING or cast in (np.float32, np.float64) or (cast and answer.classes):
        return
    if (
        is_score
        and operator in preprocessing.ARITHMETIC
        and constants[0].size in (1, len(answer.bias))
    ):
        constant, function = constants[0].ravel().astype(float), preprocessing.ARITHMETIC[operator]
        if operator in ("Add", "Sub"):
            answer.bias = function(answer.bias, constant)
        else:
            answer.multiply(function(1, constant))
    elif is_score and operator in VALUE_LINKS and len(answer.bias) == 1:
        answer.link = VALUE_LINKS[operator]
    elif is_score and operator == "Softmax" and len(answer.bias) > 1 and attributes.get("axis", 1):
        answer.link = "softmax"
    elif (
        operator == "ArgMax"
        and is_by_row
        and not (answer.classes or attributes.get("select_last_index"))
    ):
        answer.classes = numbered_classes(len(answer.bias))
    elif (
        answer.classes
        and operator in ("Gather", "ArrayFeatureExtractor")
        and constants[0].shape == answer.bias.shape
    ):
        answer.classes = tuple(constants[0][list(answer.classes)].tolist())
    elif answer.classes and operator == "LabelEncoder":
        tables = {name.partition("_")[0]: table for name, table in attributes.items()}
        labels = dict(zip(tables["keys"].tolist(), tables["values"].tolist(), strict=True))
        answer.classes = tuple(labels[label] for label in answer.classes)
    else:
        raise node.refusal(WHERE)
