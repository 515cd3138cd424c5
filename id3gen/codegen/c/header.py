"""A Model as C: one header, or a header and a source file."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from id3gen.codegen.c import self_test
from id3gen.codegen.c.extractors import EXTRACTOR_CODE
from id3gen.codegen.c.filters import render_c, render_model_c
from id3gen.codegen.c.implementation import implementation_context
from id3gen.codegen.c.names import CNames, c_names, fixed_function
from id3gen.codegen.c.provenance import UNKNOWN, Provenance, training_lines
from id3gen.codegen.c.tasks import TASK_CODE
from id3gen.codegen.form import CodeForm
from id3gen.model import describe
from id3gen.model.extractors import extractor_of
from id3gen.model.links import POWER_TERMS
from id3gen.model.model import Model
from id3gen.model.schema import Feature

MAX_OUTLINE_LINES = 64


class Field(NamedTuple):
    feature: Feature
    name: str
    type: str
    codes: tuple[str, ...]
    missing: str | None
    sentinels: tuple[str, ...] | None  # values that meant missing in the training table
    used: bool
    range: str
    example: str


@contextmanager
def _without_cycle_collection() -> Iterator[None]:
    """A large model makes millions of tuples and no cycles, which the collector would scan."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


@_without_cycle_collection()
def render_header(
    model: Model, name: str, form: CodeForm | str = "size", provenance: Provenance = UNKNOWN
) -> str:
    context = _context(model, name, form)
    context["api"] = f"{context['P']}_API "
    code = _implementation(context)
    return render_model_c("c/header.h.j2", implementation=code, provenance=provenance, **context)


@_without_cycle_collection()
def render_pair(
    model: Model,
    name: str,
    form: CodeForm | str = "size",
    include: str | None = None,
    provenance: Provenance = UNKNOWN,
) -> tuple[str, str]:
    """The text of a header, and of a source file that includes it as `include`."""
    context = _context(model, name, form) | {"api": "", "include": include or f"{name}.h"}
    return (
        render_model_c("c/header.h.j2", provenance=provenance, **context),
        render_model_c("c/source.c.j2", implementation=_implementation(context), **context),
    )


def _implementation(context: dict[str, Any]) -> str:
    """The self-test comes last, since it checks whatever tables the rest turns out to have."""
    code = render_c("c/implementation.j2", **context)
    checks = self_test.table_checks(code)
    known = self_test.known_answers(context["model"], context["names"])
    test = render_c("c/self_test.j2", checks=checks, known_answers=known, **context)
    return f"{code}\n{test}".rstrip()


def _context(model: Model, name: str, form: CodeForm | str) -> dict[str, Any]:
    schema, names = model.schema, c_names(model.schema, name)
    task, extractor = TASK_CODE[schema.task.name], EXTRACTOR_CODE[extractor_of(schema).name]
    labels = [str(c).replace("\0", " ").encode(errors="replace") + b"\0" for c in schema.answers]
    outline = describe.outline(model, max_lines=MAX_OUTLINE_LINES) if model.is_single_tree else []
    return {
        "model": model,
        "schema": schema,
        "names": names,
        "p": names.prefix,
        "P": names.macro,
        "fingerprint": f"{model.fingerprint:08X}",
        "summary": describe.summary(model),
        "training_lines": training_lines(model),
        "outline": outline if len(outline) <= MAX_OUTLINE_LINES else [],
        "fields": _fields(model, names),
        "labels": labels,
        "fixed_function": fixed_function(model.link),
        "power_terms": POWER_TERMS,
        "is_ensemble": not model.is_single_tree,
        "task": task,
        "answer_type": task.answer_type.format(prefix=names.prefix),
        "extractor": extractor,
        "uses_floats": task.uses_floats
        or any(channel.is_float for channel in schema.channels)
        or any(schema.features[index].is_float for index in model.used_features),
        **implementation_context(model, names, CodeForm.of(form), sum(map(len, labels))),
        **extractor.context(schema, name),
    }


def _fields(model: Model, names: CNames) -> list[Field]:
    used, source = set(model.used_features), model.schema.source
    fields = []
    for index, feature in enumerate(model.schema.features):
        codes, example, span = names.codes[index], "0", "not recorded"
        if codes:
            example, span = codes[0], f"{len(feature.categories)} categories"
        elif feature.low is not None and feature.high is not None:
            example = describe.number(feature, feature.low)
            span = f"{example} to {describe.number(feature, feature.high)}"
            example += "f" * (feature.is_float and not example.lstrip("-").isdigit())
        sentinels = source.missing.get(feature.name) if source else None
        declared = names.fields[index], names.types[index], codes, names.missing[index]
        fields.append(Field(feature, *declared, sentinels, index in used, span, example))
    return fields
