"""An ONNX file's nodes, with their attributes and constant inputs as arrays."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx
from google.protobuf.message import DecodeError

from id3gen.importers.source import UnsupportedModel

DOMAINS = ("", "ai.onnx", "ai.onnx.ml")
NUMBER_TYPES: dict[int, type] = {
    onnx.TensorProto.FLOAT: np.float32,
    onnx.TensorProto.DOUBLE: np.float64,
    onnx.TensorProto.INT32: np.int32,
    onnx.TensorProto.INT64: np.int64,
}


@dataclass(frozen=True, eq=False)
class Node:
    operator: str
    inputs: list[str]
    attributes: dict[str, Any]

    def refusal(self, where: str) -> UnsupportedModel:
        return UnsupportedModel(
            f"the ONNX operator {self.operator[:80]!r} {where} cannot be converted exactly. Export "
            "the trees alone, or give id3gen.convert the fitted model."
        )


class Graph:
    def __init__(self, content: bytes) -> None:
        try:
            model = onnx.load_model_from_string(content)
        except DecodeError:
            raise ValueError("it cannot be decoded") from None
        self.constants = {tensor.name: _array(tensor) for tensor in model.graph.initializer}
        self.inputs = [each for each in model.graph.input if each.name not in self.constants]
        self.outputs = [each.name for each in model.graph.output]
        self.producers: dict[str, Node] = {}  # by the name of each of its outputs
        known = {"", *self.constants, *(each.name for each in self.inputs)}
        for proto in model.graph.node:
            # This order also rules out loops.
            if not known.issuperset(proto.input) or known.intersection(proto.output) - {""}:
                raise ValueError("its nodes are out of order")
            known.update(proto.output)
            operator = (
                proto.op_type if proto.domain in DOMAINS else f"{proto.domain}.{proto.op_type}"
            )
            node = Node(operator, list(proto.input), dict(map(_attribute, proto.attribute)))
            if operator == "Constant":
                (self.constants[proto.output[0]],) = map(np.asarray, node.attributes.values())
            else:
                self.producers |= dict.fromkeys(proto.output, node)

    def operands(self, node: Node) -> tuple[list[str], list[np.ndarray]]:
        """A node's inputs that depend on the rows, and the values of the others."""
        return (
            [name for name in node.inputs if name and name not in self.constants],
            [self.constants[name] for name in node.inputs if name in self.constants],
        )


def _attribute(proto: onnx.AttributeProto) -> tuple[str, Any]:
    """Its name and value. `x_as_tensor`, which is `x` in more digits, is named `x`."""
    value = onnx.helper.get_attribute_value(proto)
    if proto.type == proto.TENSOR:
        value = _array(value)
    elif proto.type == proto.STRING:
        value = value.decode()
    elif proto.type == proto.STRINGS:
        value = np.array([text.decode() for text in value], object)
    elif proto.type in (proto.INTS, proto.FLOATS):
        value = np.array(value, np.int64 if proto.type == proto.INTS else np.float32)
    return proto.name.removesuffix("_as_tensor"), value


def _array(tensor: onnx.TensorProto) -> np.ndarray:
    if tensor.data_location == tensor.EXTERNAL:
        raise UnsupportedModel("the ONNX model keeps data in other files. Save it as one file.")
    return onnx.numpy_helper.to_array(tensor)
