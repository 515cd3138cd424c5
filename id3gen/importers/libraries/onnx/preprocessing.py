"""The nodes between an ONNX graph's inputs and its trees, in onnxruntime's own arithmetic."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from id3gen.common import limits
from id3gen.importers.inputs.column_map import Column, ColumnMap, dense
from id3gen.importers.libraries.onnx.graph import NUMBER_TYPES, Graph, Node
from id3gen.importers.source import UnsupportedModel

ARITHMETIC = {"Add": np.add, "Sub": np.subtract, "Mul": np.multiply, "Div": np.divide}
WHERE = "before the trees"
MAX_STEPS = 100_000  # A small graph that reuses its tensors can stand for any number.


class _Tensor(NamedTuple):
    columns: list[Column]
    dtype: Any
    values: Callable[[np.ndarray], np.ndarray]  # from raw rows in float64

    def then(self, step: Callable[[np.ndarray], np.ndarray], **changes: Any) -> "_Tensor":
        dtype, values = changes.get("dtype", self.dtype), self.values
        return self._replace(values=lambda rows: _stored(step(values(rows)), dtype), **changes)

    def scaled(self) -> list[Column]:
        return [column._replace(scaled=True) for column in self.columns]


def _stored(values: np.ndarray, dtype: Any) -> np.ndarray:
    """Integers stay in float64, which holds any reading."""
    return values.astype(np.float32 if dtype is np.float32 else np.float64)


def trace(graph: Graph, tree_input: str) -> tuple[ColumnMap, bool]:
    """The map to the trees' columns, and whether the trees compare them as float64."""
    tracer = _Tracer(graph)
    tensor = tracer.tensor(tree_input)
    names = list(tracer.inputs) if len(tracer.inputs) == tracer.features > 1 else []
    column_map = ColumnMap(tracer.features, names, tensor.columns, markers=tracer.markers)
    if tree_input not in tracer.inputs or len(tracer.inputs) > 1:
        column_map.takes_arrays = True
        column_map.to_model = column_map.to_trees = lambda rows: tensor.values(dense(rows))
    return column_map, tensor.dtype is np.float64


class _Tracer:
    def __init__(self, graph: Graph) -> None:
        self._graph, self._steps, self.features = graph, 0, 0
        self.markers: dict[int, list[Any]] = defaultdict(list)
        self.inputs: dict[str, _Tensor] = {}
        for each in graph.inputs:
            kind = each.type.tensor_type
            if kind.elem_type not in NUMBER_TYPES:
                raise UnsupportedModel(
                    f"the ONNX input {each.name[:80]!r} is not float, double, int32 or int64. "
                    "Export a model of numbers, or give id3gen.convert the fitted model."
                )
            if len(kind.shape.dim) != 2 or (width := kind.shape.dim[1].dim_value) < 1:
                raise UnsupportedModel(
                    f"the ONNX input {each.name[:80]!r} does not say how many columns it has. "
                    "Export it with the shape [None, columns]."
                )
            first, self.features = self.features, self.features + width
            limits.check_limit(self.features, limits.MAX_FEATURES, "features", "Fit it to fewer.")
            span, dtype = range(first, self.features), NUMBER_TYPES[kind.elem_type]
            rows = _Tensor([Column(index) for index in span], dtype, lambda rows: rows)
            self.inputs[each.name] = rows.then(partial(np.take, indices=span, axis=1))

    def tensor(self, name: str) -> _Tensor:
        if name in self.inputs:
            return self.inputs[name]
        self._steps += 1
        limits.check_limit(self._steps, MAX_STEPS, "steps before the trees", "Export fewer.")
        node = self._graph.producers[name]
        names, constants = self._graph.operands(node)
        parts = [self.tensor(name) for name in names]
        if node.operator == "Concat" and not constants and node.attributes["axis"] in (1, -1):
            columns = [column for part in parts for column in part.columns]
            limits.check_limit(len(columns), limits.MAX_FEATURES, "columns", "Fit it to fewer.")
            return _Tensor(
                columns, parts[0].dtype, lambda rows: np.hstack([p.values(rows) for p in parts])
            )
        if len(parts) != 1 or node.inputs[0] != names[0]:
            raise node.refusal(WHERE)
        return self._step(node, parts[0], constants)

    def _step(self, node: Node, given: _Tensor, constants: list[np.ndarray]) -> _Tensor:
        operator, attributes = node.operator, node.attributes
        is_float = np.dtype(given.dtype).kind == "f"
        if operator == "Identity":
            return given
        if operator == "Cast" and NUMBER_TYPES.get(attributes["to"]) in (np.float32, np.float64):
            return given.then(lambda values: values, dtype=NUMBER_TYPES[attributes["to"]])
        if operator == "ArrayFeatureExtractor":
            kept = constants[0].ravel()
            return given.then(
                lambda rows: rows[:, kept], columns=[given.columns[at] for at in kept]
            )
        if operator == "Imputer" and is_float:
            return self._imputer(given, attributes)
        if operator == "Scaler":
            offset, scale = (
                _per_column(node, given, attributes[key]) for key in ("offset", "scale")
            )
            numbers = given if is_float else given.then(lambda values: values, dtype=np.float32)
            if scale.all():
                return numbers.then(
                    lambda values: (values - offset) * scale,
                    columns=given.scaled(),
                    dtype=np.float32,
                )
        if operator in ARITHMETIC and is_float:
            constant = _per_column(node, given, constants[0])
            if operator in ("Add", "Sub") or constant.all():
                function = ARITHMETIC[operator]
                return given.then(lambda values: function(values, constant), columns=given.scaled())
        raise node.refusal(WHERE)

    def _imputer(self, given: _Tensor, attributes: dict[str, Any]) -> _Tensor:
        marker, fill = (
            attributes.get("replaced_value_float", 0.0),
            attributes["imputed_value_floats"],
        )
        fill = np.broadcast_to(fill, len(given.columns))
        if np.isnan(marker):
            return given.then(lambda values: np.where(np.isnan(values), fill, values))
        for column in given.columns:
            if column.is_raw(f"the Imputer of {marker!r}"):
                self.markers[column.feature].append(marker)
        return given.then(lambda values: np.where(values == marker, fill, values))


def _per_column(node: Node, given: _Tensor, constant: np.ndarray) -> np.ndarray:
    if constant.size not in (1, len(given.columns)) or not np.isfinite(constant).all():
        raise node.refusal(WHERE)
    return constant.ravel()
