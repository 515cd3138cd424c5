"""Options as the templates need them: as Python keywords, and as rows of the manual's table."""

import re
from dataclasses import dataclass, replace
from typing import Any, Literal, get_args, get_origin

import msgspec
import typer
from msgspec.structs import FieldInfo

from id3gen.api.estimators import SKLEARN_NAMES
from id3gen.cli.app import COMMANDS, build_app
from id3gen.cli.flags import option_fields
from id3gen.common.options import unwrap
from id3gen.data.options import ReadOptions
from id3gen.learn.options import LearnOptions

PATH_TITLES = ("FILE", "FOLDER")
UNIT_TITLES = ("BYTES", "SAMPLES")
UNBOUNDED = 2**30  # An upper bound from here on only guards against overflow.
BOUNDS = {"ge": "at least", "gt": "above", "le": "at most", "lt": "below"}
NOUNS = {
    bool: "on or off",
    int: "whole number",
    float: "number",
    str: "text",
    tuple: "one or several",
    dict: "(in Python) a dict",
}


@dataclass(frozen=True)
class Keyword:
    name: str
    annotation: str
    default: str  # as Python source
    description: str


@dataclass(frozen=True)
class Row:
    flag: str
    keyword: str
    values: str
    default: str
    description: str


def of_command(name: str) -> list[Keyword]:
    return [_keyword(field) for field in option_fields(COMMANDS[name])]


def of_reading() -> list[Keyword]:
    return [_keyword(field) for field in msgspec.structs.fields(ReadOptions)]


def of_estimator(*left_out: str) -> list[Keyword]:
    keywords = {field.name: _keyword(field) for field in msgspec.structs.fields(LearnOptions)}
    keywords["seed"] = replace(keywords["seed"], annotation="int | RandomState | None")
    for name in left_out:
        del keywords[name]
    return [replace(k, name=SKLEARN_NAMES.get(name, name)) for name, k in keywords.items()]


def table() -> list[tuple[Row, list[str]]]:
    """Every flag in alphabetical order, with the commands in which it has that meaning."""
    program: Any = typer.main.get_command(build_app())
    commands_of: dict[Row, list[str]] = {}
    for name, command in COMMANDS.items():
        fields = {field.name: field for field in option_fields(command)}
        for parameter in program.commands[name].params:
            if parameter.param_type_name == "option":
                row = _row(parameter, fields.get(parameter.name))
                commands_of.setdefault(row, []).append(name)
    return sorted(commands_of.items(), key=lambda entry: entry[0].flag.replace("`", " "))


def _keyword(field: FieldInfo) -> Keyword:
    kinds, meta = unwrap(field.type)
    annotation = "StrPath" if meta.title in PATH_TITLES else _union(kinds)
    if field.default is None:
        annotation += " | None"
    if meta.title == "MODEL":  # Its class is imported only by type checkers.
        annotation = '"Model | StrPath | None"'
    description = _in_python_terms(meta.description or "")
    if meta.title in UNIT_TITLES:
        description += f" In {meta.title.lower()}."
    if bounds := _bounds(field.type):
        description += f" {bounds.capitalize()}."
    return Keyword(field.name, annotation, repr(field.default), description)


def _union(kinds: list[Any]) -> str:
    parts = (re.split(r" \| (?![^\[]*\])", _annotation(kind)) for kind in kinds)
    return " | ".join(dict.fromkeys(part for each in parts for part in each))


def _annotation(kind: Any) -> str:
    """The source of a type that covers what `parse_options` converts to `kind`."""
    origin, arguments = get_origin(kind), get_args(kind)
    if origin is Literal:
        return f"Literal[{', '.join(map(repr, arguments))}]"
    if origin is tuple:
        item = _union(unwrap(arguments[0])[0])
        return f"{item} | Collection[{item}]"
    if origin is dict:
        return f"Mapping[{', '.join(_union(unwrap(part)[0]) for part in arguments)}]"
    return kind.__name__


def _in_python_terms(description: str) -> str:
    text = re.sub(r"--([a-z][\w-]*)", lambda flag: f"`{flag[1].replace('-', '_')}`", description)
    text = re.sub(r"\[default: (.*?)\]", r"Default: \1.", text)
    return text.replace("DATA", "`data`").replace("May be repeated.", "One value or several.")


def _bounds(annotation: Any) -> str:
    """The range of a number, in words."""
    described = msgspec.inspect.type_info(annotation)
    while not any(hasattr(described, bound) for bound in BOUNDS):
        if isinstance(described, msgspec.inspect.Metadata):
            described = described.type
        elif isinstance(described, msgspec.inspect.UnionType):
            described = described.types[0]
        else:
            return ""
    limits = {words: getattr(described, bound) for bound, words in BOUNDS.items()}
    return ", ".join(
        f"{words} {limit:,}"
        for words, limit in limits.items()
        if limit is not None and limit < UNBOUNDED
    )


def _row(parameter: Any, field: FieldInfo | None) -> Row:
    """`field` is None for a flag that the command declares itself."""
    flags = ", ".join(f"`{flag}`" for flag in (*parameter.opts, *parameter.secondary_opts))
    if field is None:
        values = NOUNS[bool] if parameter.is_flag else f"`{parameter.metavar}`"
        default = "required" if parameter.required else _default(parameter.default)
        return Row(flags, "", values, default, parameter.help)
    kinds, meta = unwrap(field.type)
    values = " or ".join(map(_values, kinds))
    if meta.title:
        values = f"`{meta.title}`: {values}"
    if bounds := _bounds(field.type):
        values += f", {bounds}"
    description, _, stated = (meta.description or "").partition(" [default: ")
    default = stated.removesuffix("]") or _default(field.default)
    return Row(flags, f"`{field.name}`", values, default, description)


def _values(kind: Any) -> str:
    if get_origin(kind) is Literal:
        return ", ".join(f"`{choice}`" for choice in get_args(kind))
    return NOUNS[get_origin(kind) or kind]


def _default(value: Any) -> str:
    if isinstance(value, bool):
        return "on" if value else "off"
    return "" if value in (None, ()) else f"`{value}`"
