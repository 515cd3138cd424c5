"""The model file: versioned JSON with one node a line. docs/model-format.md describes it."""

import itertools
import math
import os
from pathlib import Path
from typing import Annotated, Any

import msgspec
import numpy as np

from id3gen.model import limits
from id3gen.model.errors import InputError
from id3gen.model.files import StrPath, write_atomically
from id3gen.model.model import ARRAY_TYPES, LEAF, Link, Model
from id3gen.model.schema import Schema
from id3gen.model.validate import validate

FORMAT = "id3gen-model"
VERSION = 1
REMEDY = "Restore it from a copy, or make it again with `id3gen train` or `id3gen import`."

Int32 = Annotated[int, msgspec.Meta(ge=-(2**31), lt=2**31)]
Weight = Annotated[float, msgspec.Meta(ge=0, le=3.4e38)]


class _Stamp(msgspec.Struct):
    format: Any = None
    version: Any = None


class _Node(msgspec.Struct, omit_defaults=True, forbid_unknown_fields=True, gc=False):
    id: int
    test: str | None = None
    upto: tuple[int | Annotated[str, msgspec.Meta(max_length=64)], ...] = ()
    next: tuple[Int32, ...] = ()
    unseen: tuple[Int32, ...] = ()
    leaf: Int32 = -1
    rows: Weight = 0
    counts: tuple[Weight, ...] = ()


class _File(msgspec.Struct, forbid_unknown_fields=True):
    format: str
    version: int
    checksum: str
    about: dict[str, Any]
    schema: dict[str, Any]
    link: Link
    exponent: Int32
    bias: list[Int32]
    roots: list[Int32]
    nodes: list[_Node]
    leaves: list[list[Int32]]


def save(model: Model, path: StrPath) -> None:
    # Through JSON and back, so that the checksum covers the values that a reader will see.
    about, schema = msgspec.json.decode(msgspec.json.encode([model.about, model.schema]))
    head = {
        "format": FORMAT,
        "version": VERSION,
        "checksum": _checksum(model, about, schema),
        "about": about,
        "schema": schema,
        "link": model.link,
        "exponent": model.exponent,
    }
    parts = [
        msgspec.json.format(msgspec.json.encode(head), indent=2).removesuffix(b"\n}"),
        b'  "bias": ' + msgspec.json.encode(model.bias.tolist()),
        b'  "roots": ' + msgspec.json.encode(model.roots.tolist()),
        b'  "nodes": ' + _one_a_line(_nodes(model)),
        b'  "leaves": ' + _one_a_line(model.values.tolist()) + b"\n}\n",
    ]
    content = b",\n".join(parts)
    _check_size(len(content), path)
    write_atomically(path, content)


def load(path: StrPath) -> Model:
    """Read a model file, refusing one that is cut short, edited or from a newer release."""
    try:
        _check_size(Path(path).stat().st_size, path)
        content = Path(path).read_bytes().removeprefix(b"\xef\xbb\xbf")
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}. Check the path.") from None
    _check_stamp(content, path)
    try:
        file = msgspec.json.decode(content, type=_File)
        model = validate(_model(file))
        edited = _checksum(model, file.about, file.schema) != file.checksum
    except (ValueError, OverflowError, RecursionError) as error:
        raise InputError(f"{path} is damaged: {str(error).rstrip('.')}. {REMEDY}") from None
    if edited:
        raise InputError(f"{path} was edited after it was saved: its checksum differs. {REMEDY}")
    return model


def as_model(model: Model | StrPath) -> Model:
    """For API functions that take a model or the path of one."""
    if isinstance(model, Model):
        return model
    if not isinstance(model, str | os.PathLike):
        raise InputError(
            f"{type(model).__name__} is not an id3gen model. Make one with id3gen.train, "
            "id3gen.convert or id3gen.load."
        )
    return load(model)


def _check_size(size: int, path: StrPath) -> None:
    advice = "Use fewer or smaller trees."
    limits.check_limit(size, limits.MAX_MODEL_FILE_BYTES, f"bytes in {path}", advice)


def _check_stamp(content: bytes, path: StrPath) -> None:
    try:
        stamp = msgspec.json.decode(content, type=_Stamp)
    except (ValueError, RecursionError) as error:
        if FORMAT.encode() in content[:200]:
            raise InputError(f"{path} is cut short or damaged: {error}. {REMEDY}") from None
        stamp = _Stamp()
    if stamp.format != FORMAT:
        raise InputError(
            f"{path} is not an id3gen model file. Make one with `id3gen train`, or with "
            "`id3gen import` from an XGBoost or LightGBM file."
        )
    if type(stamp.version) is not int or stamp.version < 1:
        raise InputError(f"{path} is damaged: it has no format version. {REMEDY}")
    if stamp.version > VERSION:
        raise InputError(
            f"{path} has format version {stamp.version}, and this id3gen reads up to {VERSION}. "
            "Upgrade id3gen."
        )


def _checksum(model: Model, about: Any, schema: Any) -> str:
    """Of the content, not the text, so that line endings and indentation may change."""
    return model.digest([about, schema, model.link, model.exponent], list(ARRAY_TYPES))


def _one_a_line(items: list[Any]) -> bytes:
    lines = msgspec.json.Encoder().encode_lines(items)[:-1]
    return b"[\n    " + lines.replace(b"\n", b",\n    ") + b"\n  ]"


def _weights(array: np.ndarray) -> list[Any]:
    whole = np.all((array == np.floor(array)) & (array < 2**53))
    return (array.astype(np.int64) if whole else array).tolist()


def _float_cut(cut: float) -> str:
    """The exact value in hexadecimal, then a decimal reading of it that nothing parses."""
    return f"{cut.hex().replace('0000000p', 'p')} ({cut:.7g})"


def _nodes(model: Model) -> list[_Node]:
    features = model.schema.features
    first_slot, target, upper = (a.tolist() for a in (model.first_slot, model.target, model.upper))
    counts = _weights(model.counts) or itertools.repeat(())
    columns = zip(model.feature.tolist(), model.leaf.tolist(), _weights(model.rows), counts)  # noqa: B905
    nodes = []
    for index, (tested, leaf, rows, class_counts) in enumerate(columns):
        node = _Node(index, leaf=leaf, rows=rows, counts=class_counts)
        if tested != LEAF:
            feature, first, end = features[tested], first_slot[index], first_slot[index + 1]
            node.test, node.next = feature.name, target[first:end]
            if feature.categories:
                node.unseen = tuple(np.flatnonzero(model.fallback[first : end - 2]).tolist())
            else:
                node.upto = tuple(
                    map(_float_cut if feature.is_float else int, upper[first : end - 2])
                )
        nodes.append(node)
    return nodes


def _model(file: _File) -> Model:
    schema = msgspec.convert(file.schema, Schema)
    nodes = file.nodes
    columns = {name: index for index, name in enumerate(schema.names)}
    feature: list[int] = []
    upper: list[float] = []
    fallback_slots: list[int] = []
    for index, node in enumerate(nodes):
        if node.id != index:
            raise ValueError(f"node {index} has the id {node.id}")
        start = len(upper)
        if node.test is None:
            feature.append(LEAF)
        elif node.test not in columns:
            raise ValueError(f"node {index} tests {node.test!r}, which is not a feature")
        elif node.upto:
            feature.append(columns[node.test])
            for cut in node.upto:
                upper.append(float.fromhex(cut.split(" ")[0]) if isinstance(cut, str) else cut)
            upper += (math.inf, math.nan)
            fallback_slots.append(len(upper) - 1)
        else:
            feature.append(columns[node.test])
            upper += [math.nan] * len(node.next)
            fallback_slots += (start + code for code in node.unseen)
            fallback_slots += (len(upper) - 2, len(upper) - 1)
        if len(upper) - start != len(node.next):
            raise ValueError(f"node {index} does not have one next node for each outcome")
    if not all(0 <= slot < len(upper) for slot in fallback_slots):
        raise ValueError("a test names a category that it does not have")
    fallback = np.zeros(len(upper), bool)
    fallback[fallback_slots] = True
    counted = any(node.counts for node in nodes)
    return Model(
        schema,
        roots=np.array(file.roots),
        feature=np.array(feature),
        first_slot=np.cumsum([0, *(len(node.next) for node in nodes)]),
        target=np.array([target for node in nodes for target in node.next]),
        upper=np.array(upper),
        fallback=fallback,
        leaf=np.array([node.leaf for node in nodes]),
        values=np.array(file.leaves),
        bias=np.array(file.bias),
        rows=np.array([node.rows for node in nodes]),
        counts=np.array([node.counts for node in nodes]) if counted else np.empty((0, 0)),
        link=file.link,
        exponent=file.exponent,
        about=file.about,
    )
