"""What a header's constants and fields must mean, as C expressions for the harness to compile."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from id3gen.codegen.c.names import c_names
from id3gen.model.model import Model
from id3gen.model.schema import Schema

_COMMENT = re.compile(r"/\*.*?\*/|//[^\n]*", re.DOTALL)


class Claim(NamedTuple):
    """A C expression that must be true, the name that it needs, and what to say if it is not."""

    expression: str
    name: str
    fault: str


def absent_names(model: Model, prefix: str, header: str) -> list[str]:
    """A fault for each name that the header lacks, and without which no harness compiles."""
    words = set(re.findall(r"\w+", _COMMENT.sub(" ", header)))
    names = dict.fromkeys(claim.name for claim in interface_claims(model, prefix))
    return [f"{name} is not defined" for name in names if name not in words]


def interface_claims(model: Model, prefix: str) -> Iterator[Claim]:
    schema = model.schema
    for name, value in _constants(model, prefix).items():
        yield Claim(f"(long long)({name}) == {value}LL", name, f"{name} is not {value}")
    yield from _field_claims(schema, prefix, f"{prefix}_input_t")
    if model.extractor.is_streaming:
        yield from _field_claims(schema.of_samples, prefix, f"{prefix}_sample_t")


def _constants(model: Model, prefix: str) -> dict[str, int]:
    schema, window = model.schema, model.schema.window
    own = {"INPUT_COUNT": len(schema.features)}
    if schema.classes:
        own |= {
            "CLASS_COUNT": len(schema.classes),
            "LABEL_SIZE": max(map(len, labels(schema))) + 1,
        }
    else:
        own["EXPONENT"] = model.exponent
    if schema.novelty:
        own["ANOMALY_THRESHOLD"] = model.threshold
    if model.weights:
        own["TREE_COUNT"] = len(model.weights)
    if window:
        own |= {"WINDOW_SIZE": window.size, "WINDOW_HOP": window.hop, "WINDOW_LIMIT": window.limit}
        own |= {"RATE_HZ": int(window.rate)} if window.rate else {}  # its whole part
        own |= {"WINDOW_SMOOTH": window.smooth} if window.smooth > 1 else {}
    if trigger := window and window.trigger:
        stated = "background", "smooth", "threshold", "wait", "hold_off"
        own |= {f"EVENT_{name.upper()}": getattr(trigger, name) for name in stated}
    constants = {f"{prefix.upper()}_{name}": value for name, value in own.items()}
    constants |= {name: code for code, name in enumerate(c_names(schema, prefix).classes)}
    given = model.extractor.input_schema(schema)
    names = c_names(given, prefix)
    for feature, codes, missing in zip(given.features, names.codes, names.missing, strict=True):
        constants |= {name: code for code, name in enumerate(codes)}
        if missing and feature.missing_code is not None:
            constants[missing] = feature.missing_code
    return constants


def _field_claims(schema: Schema, prefix: str, struct_name: str) -> Iterator[Claim]:
    names = c_names(schema, prefix)
    for index, (field, c_type) in enumerate(zip(names.fields, names.types, strict=True)):
        yield Claim(
            f"ID3GEN_HAS_TYPE({struct_name}, {field}, {c_type})",
            field,
            f"{field} in {struct_name} is not of type {c_type}",
        )
        if index:
            previous = names.fields[index - 1]
            expression = f"ID3GEN_FOLLOWS({struct_name}, {previous}, {field})"
            yield Claim(expression, field, f"{field} in {struct_name} is not next after {previous}")
        else:
            expression = f"offsetof({struct_name}, {field}) == 0u"
            yield Claim(expression, field, f"{field} is not first in {struct_name}")


def labels(schema: Schema) -> list[bytes]:
    return [str(label).replace("\0", " ").encode(errors="replace") for label in schema.answers]
