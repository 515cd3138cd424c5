"""Loading a model file, and refusing one that cannot be trusted."""

import math
import os
from pathlib import Path
from typing import Any, cast

import msgspec
import numpy as np

from id3gen.common.errors import InputError
from id3gen.common.files import StrPath
from id3gen.model.about import About
from id3gen.model.centres import Centres
from id3gen.model.linear import Linear
from id3gen.model.migrate import migrated_schema
from id3gen.model.model import LEAF, Model
from id3gen.model.respelling import spellings
from id3gen.model.save import FORMAT, VERSION, Document, check_size, checksum
from id3gen.model.schema import Schema
from id3gen.model.validate import validate

REMEDY = "Restore it from a copy, or make it again with `id3gen train` or `id3gen import`."


class _FormatVersion(msgspec.Struct):
    format: Any = None
    version: Any = None


def load(path: StrPath) -> Model:
    """Read a model file, refusing one that is cut short, edited or from a newer release."""
    try:
        check_size(Path(path).stat().st_size, path)
        content = Path(path).read_bytes().removeprefix(b"\xef\xbb\xbf")
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}. Check the path.") from None
    _check_version(content, path)
    try:
        file = msgspec.json.decode(content, type=Document)
        model = validate(_model(file))
        edited = _checksum(model, file) != file.checksum
        if edited and file.version == 1:
            for file.about, file.schema in spellings(content):
                if _checksum(model, file) == file.checksum:
                    return validate(_model(file))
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


def _check_version(content: bytes, path: StrPath) -> None:
    try:
        declared = msgspec.json.decode(content, type=_FormatVersion)
    except (ValueError, RecursionError) as error:
        if FORMAT.encode() in content[:200]:
            raise InputError(f"{path} is cut short or damaged: {error}. {REMEDY}") from None
        declared = _FormatVersion()
    if declared.format != FORMAT:
        raise InputError(
            f"{path} is not an id3gen model file. Make one with `id3gen train`, or with "
            "`id3gen import` from an XGBoost, LightGBM or ONNX file."
        )
    if type(declared.version) is not int or declared.version < 1:
        raise InputError(f"{path} is damaged: it has no format version. {REMEDY}")
    if declared.version > VERSION:
        raise InputError(
            f"{path} has format version {declared.version}, and this id3gen reads up to {VERSION}. "
            "Upgrade id3gen."
        )


def _threshold(stored: int | str) -> float:
    return float.fromhex(stored.split(" ")[0]) if isinstance(stored, str) else stored


def _checksum(model: Model, file: Document) -> str:
    if file.version == 1:
        return model.digest([file.about, file.schema])
    return checksum(model, file.about, file.schema)


def _schema(file: Document) -> Schema:
    schema = msgspec.convert(migrated_schema(file.schema, file.version), Schema)
    floats = set(file.float_classes)
    classes = tuple(float(c) if i in floats else c for i, c in enumerate(schema.classes))
    return msgspec.structs.replace(schema, classes=classes)


def _linear(file: Document, columns: dict[str, int]) -> Linear | None:
    for row in file.linear:
        if row.input not in columns:
            raise ValueError(f"the linear term reads {row.input!r}, which is not a feature")
    rows = [(columns[row.input], row.exponent, row.zero, row.weights) for row in file.linear]
    return Linear(*map(np.array, zip(*rows, strict=True))) if rows else None


def _centres(file: Document, columns: dict[str, int]) -> Centres | None:
    inputs, centres = file.centre_inputs, file.centres
    for row in inputs:
        if row.input not in columns:
            raise ValueError(f"the centres read {row.input!r}, which is not a feature")
    if not inputs and not centres:
        return None
    if not centres or any(len(centre.at) != len(inputs) for centre in centres):
        raise ValueError("a centre must have one coordinate for each of the centres' inputs")
    return Centres(
        inputs=np.array([columns[row.input] for row in inputs]),
        exponents=np.array([row.exponent for row in inputs]),
        zeros=np.array([row.zero for row in inputs]),
        factors=np.array([row.factor for row in inputs]),
        optional=np.array([row.optional for row in inputs]),
        coordinates=np.array([centre.at for centre in centres]),
        offsets=np.array([centre.offset for centre in centres]),
        category_levels=tuple(row.levels for row in inputs if row.levels),
        sure_margin=file.doubt.sure_margin,
        doubt_weight=file.doubt.weight,
    )


def _model(file: Document) -> Model:
    schema = _schema(file)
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
            upper += map(_threshold, node.upto)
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
        weights=file.weights,
        linear=_linear(file, columns),
        centres=_centres(file, columns),
        threshold=file.threshold,
        about=cast(About, file.about),
    )
