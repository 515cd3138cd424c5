"""The model file: versioned JSON with one node a line. See docs/reference/model-format.md."""

import itertools
from typing import TYPE_CHECKING, Annotated, Any

import msgspec
import numpy as np

from id3gen.common import limits, outputs
from id3gen.common.files import StrPath, write_atomically
from id3gen.model.centres import UNIT_FACTOR
from id3gen.model.tasks import Link

if TYPE_CHECKING:
    from id3gen.model.model import Model

FORMAT = "id3gen-model"
VERSION = 2

Int32 = Annotated[int, msgspec.Meta(ge=-(2**31), lt=2**31)]
Weight = Annotated[float, msgspec.Meta(ge=0, le=3.4e38)]


class Node(msgspec.Struct, omit_defaults=True, forbid_unknown_fields=True, gc=False):
    id: int
    test: str | None = None
    upto: tuple[int | Annotated[str, msgspec.Meta(max_length=64)], ...] = ()
    next: tuple[Int32, ...] = ()
    unseen: tuple[Int32, ...] = ()
    leaf: Int32 = -1
    rows: Weight = 0
    counts: tuple[Weight, ...] = ()


class LinearInput(msgspec.Struct, forbid_unknown_fields=True):
    input: str
    exponent: Int32
    zero: Int32
    weights: list[Int32]


class CentreInput(msgspec.Struct, omit_defaults=True, forbid_unknown_fields=True):
    input: str
    exponent: Int32 = 0
    zero: Int32 = 0
    factor: Int32 = UNIT_FACTOR
    optional: bool = False
    levels: tuple[Int32, ...] = ()  # of a categorical input's codes


class Centre(msgspec.Struct, omit_defaults=True, forbid_unknown_fields=True):
    at: list[Int32]
    offset: Int32 = 0


class Doubt(msgspec.Struct, forbid_unknown_fields=True):
    sure_margin: Int32 = 0
    weight: Int32 = 0


class Document(msgspec.Struct, forbid_unknown_fields=True):
    format: str
    version: int
    checksum: str
    about: dict[str, Any]
    schema: dict[str, Any]
    link: Link
    exponent: Int32
    bias: list[Int32]
    roots: list[Int32]
    nodes: list[Node]
    leaves: list[list[Int32]]
    weights: tuple[Int32, ...] = ()
    linear: tuple[LinearInput, ...] = ()
    threshold: Int32 = 0
    centre_inputs: tuple[CentreInput, ...] = ()
    centres: tuple[Centre, ...] = ()
    doubt: Doubt = msgspec.field(default_factory=Doubt)
    # The classes such as 1.0, which a JSON tool may respell as 1.
    float_classes: tuple[Int32, ...] = ()


def save_model(model: "Model", path: StrPath, force: bool = False) -> None:
    outputs.check_output(path, outputs.MODEL, force=force)
    # Through JSON and back, so that the checksum covers the values that a reader will see.
    about, schema = msgspec.json.decode(msgspec.json.encode([model.about, model.schema]))
    floats = [i for i, label in enumerate(model.schema.classes) if isinstance(label, float)]
    head = {
        "format": FORMAT,
        "version": VERSION,
        "checksum": checksum(model, about, schema),
        "about": about,
        "schema": schema,
        "link": model.link,
        "exponent": model.exponent,
    }
    parts = [
        msgspec.json.format(msgspec.json.encode(head), indent=2).removesuffix(b"\n}"),
        b'  "bias": ' + msgspec.json.encode(model.bias.tolist()),
        *[b'  "weights": ' + msgspec.json.encode(model.weights)] * bool(model.weights),
        *[b'  "float_classes": ' + msgspec.json.encode(floats)] * bool(floats),
        *[b'  "linear": ' + _one_per_line(_linear_inputs(model))] * bool(model.linear),
        *[b'  "threshold": %d' % model.threshold] * bool(model.schema.novelty),
        *_centre_parts(model),
        b'  "roots": ' + msgspec.json.encode(model.roots.tolist()),
        b'  "nodes": ' + _one_per_line(_nodes(model)),
        b'  "leaves": ' + _one_per_line(model.values.tolist()) + b"\n}\n",
    ]
    content = b",\n".join(parts)
    check_size(len(content), path)
    write_atomically(path, content)


def check_size(size: int, path: StrPath) -> None:
    advice = "Use fewer or smaller trees."
    limits.check_limit(size, limits.MAX_MODEL_FILE_BYTES, f"bytes in {path}", advice)


def checksum(model: "Model", about: Any, schema: Any) -> str:
    """A hash of the content, not of the text, whose layout and numerals a tool may change."""
    classes = msgspec.json.encode(model.schema.classes).decode()
    return model.digest([_numbers_as_floats([about, schema]), classes])


def _numbers_as_floats(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _numbers_as_floats(part) for key, part in value.items()}
    if isinstance(value, list):
        return list(map(_numbers_as_floats, value))
    return value + 0.0 if type(value) in (int, float) else value


def _linear_inputs(model: "Model") -> list[LinearInput]:
    if not model.linear:
        return []
    names, columns = model.schema.names, (array.tolist() for array in vars(model.linear).values())
    return [LinearInput(names[index], *rest) for index, *rest in zip(*columns, strict=True)]


def _centre_parts(model: "Model") -> list[bytes]:
    if not (centres := model.centres):
        return []
    names = [model.schema.names[index] for index in centres.inputs]
    arrays = centres.exponents, centres.zeros, centres.factors, centres.optional > 0
    scaling = (array.tolist() for array in arrays)
    tables = ((),) * centres.numeric_count + centres.category_levels
    inputs = list(map(CentreInput, names, *scaling, tables))
    columns = centres.coordinates.tolist(), centres.offsets.tolist()
    doubt = Doubt(centres.sure_margin, centres.doubt_weight)
    return [
        b'  "centre_inputs": ' + _one_per_line(inputs),
        b'  "centres": ' + _one_per_line(list(map(Centre, *columns))),
        *[b'  "doubt": ' + msgspec.json.encode(doubt)] * (doubt != Doubt()),
    ]


def _one_per_line(items: list[Any]) -> bytes:
    lines = msgspec.json.Encoder().encode_lines(items)[:-1]
    return b"[\n    " + lines.replace(b"\n", b",\n    ") + b"\n  ]"


def _weights(array: np.ndarray) -> list[Any]:
    whole = np.all((array == np.floor(array)) & (array < 2**53))
    return (array.astype(np.int64) if whole else array).tolist()


def _float_threshold(threshold: float) -> str:
    """The exact value in hexadecimal, then a decimal reading of it that nothing parses."""
    return f"{threshold.hex().replace('0000000p', 'p')} ({threshold:.7g})"


def _nodes(model: "Model") -> list[Node]:
    features = model.schema.features
    first_slot, target, upper = (a.tolist() for a in (model.first_slot, model.target, model.upper))
    counts = _weights(model.counts) or itertools.repeat(())
    columns = zip(model.feature.tolist(), model.leaf.tolist(), _weights(model.rows), counts)  # noqa: B905
    nodes = []
    for index, (column, leaf, rows, class_counts) in enumerate(columns):
        node = Node(index, leaf=leaf, rows=rows, counts=class_counts)
        if leaf < 0:
            feature, first, end = features[column], first_slot[index], first_slot[index + 1]
            node.test, node.next = feature.name, target[first:end]
            if feature.categories:
                node.unseen = tuple(np.flatnonzero(model.fallback[first : end - 2]).tolist())
            else:
                node.upto = tuple(
                    map(_float_threshold if feature.is_float else int, upper[first : end - 2])
                )
        nodes.append(node)
    return nodes
