"""Groups of options, declared once for the Python API and the command line.

A field is `name: Annotated[type, Meta(description=..., ge=...)] = default`. It becomes the
keyword `name` and the flag `--name`. Modules that declare options import nothing heavy, because
`--help` loads them.

After changing a field, run `python -m docs.api.regenerate`. It rewrites the typed signatures,
their docstrings and the manual's table of options. A `str` field whose `Meta(title=...)` is FILE
or FOLDER is typed as a path.
"""

import difflib
import functools
import os
import re
from collections.abc import Mapping
from typing import Any, Literal, get_args, get_origin

import msgspec
from msgspec.structs import FieldInfo

from id3gen.common.errors import InputError


class Options(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Base of an option group. Subclasses repeat `frozen=True, kw_only=True`."""


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def parse_options(keywords: Mapping[str, Any], *groups: type[Options]) -> tuple[Any, ...]:
    """Validate `keywords`, and return one instance of each group with its own fields set."""
    known = _fields(groups)
    given = {}
    for name, value in keywords.items():
        if name not in known:
            close = difflib.get_close_matches(name, known, n=1)
            advice = f"Did you mean {close[0]!r}?" if close else f"Use one of {', '.join(known)}."
            raise InputError(f"there is no option {name!r}. {advice}")
        if value is not None:
            given[name] = _validated(*known[name], value)
    return tuple(
        group(**{name: value for name, value in given.items() if name in group.__struct_fields__})
        for group in groups
    )


@functools.cache
def _fields(groups: tuple[type[Options], ...]) -> dict[str, tuple[FieldInfo, list[Any]]]:
    fields = (field for group in groups for field in msgspec.structs.fields(group))
    return {field.name: (field, unwrap(field.type)[0]) for field in fields}


def unwrap(annotation: Any) -> tuple[list[Any], msgspec.Meta]:
    """The plain types that a field accepts besides None, and the Meta that describes it."""
    if hasattr(annotation, "__metadata__"):
        return unwrap(annotation.__origin__)[0], annotation.__metadata__[0]
    if get_origin(annotation) in (None, Literal, tuple, dict):
        return [annotation], msgspec.Meta()
    parts = [unwrap(part) for part in get_args(annotation) if part is not type(None)]
    metas = [meta for _, meta in parts if meta.description]
    return [kind for kinds, _ in parts for kind in kinds], metas[0] if metas else msgspec.Meta()


def _validated(field: FieldInfo, kinds: list[Any], value: Any) -> Any:
    if hasattr(value, "tolist"):  # NumPy scalars and arrays, as parameter grids hold them
        value = value.tolist()
    if isinstance(value, os.PathLike):
        value = os.fspath(value)
    if get_origin(kinds[0]) is tuple and isinstance(value, str | int | float):
        value = (value,)
    if float in kinds and str not in kinds and isinstance(value, str):
        value = re.sub(r"^\.(?=\d)", "0.", value)  # People type .05, which JSON does not allow.
    try:
        return msgspec.convert(value, field.type, strict=False)
    except msgspec.ValidationError as error:
        if all(get_origin(kind) is Literal for kind in kinds):
            choices = ", ".join(str(choice) for kind in kinds for choice in get_args(kind))
            reason = f"Choose one of {choices}"
        else:
            reason = re.sub(r"`| \| null", "", str(error))
        raise InputError(f"{flag(field.name)} cannot be {value!r}. {reason}.") from None
