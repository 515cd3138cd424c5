"""Command-line flags made from the option groups that the Python API uses."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar, get_origin

import msgspec
import typer
from msgspec.structs import FieldInfo

from id3gen.common.options import Options, flag, unwrap

Command = TypeVar("Command", bound=Callable[..., Any])

ModelPath = Annotated[Path, typer.Argument(metavar="MODEL", help="A model file.")]
DataPath = Annotated[
    str,
    typer.Argument(
        metavar="DATA", help="A table, a folder or zip file of them, or - for standard input."
    ),
]
JsonFlag = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
ForceFlag = Annotated[
    bool, typer.Option("--force", help="Replace a file even if id3gen did not write it.")
]

_GROUPS: dict[Callable[..., Any], tuple[type[Options], ...]] = {}


def with_options(*groups: type[Options]) -> Callable[[Command], Command]:
    """Declare the option groups of a command that ends in `**options`."""

    def declare(command: Command) -> Command:
        _GROUPS[command] = groups
        return command

    return declare


def option_fields(command: Callable[..., Any]) -> list[FieldInfo]:
    """Each field of the command's option groups: the last, if several have one name."""
    groups = _GROUPS.get(command, ())
    fields = (field for group in groups for field in msgspec.structs.fields(group))
    return list({field.name: field for field in fields}.values())


def add_flags(command: Command) -> Command:
    """Replace `**options` in the signature that Typer reads with one flag for each field.

    A flag that was not typed arrives as None, which the API reads as its default. A field's
    `Meta(title=...)` names its value in the help.
    """
    signature = inspect.signature(command)
    own = [p for p in signature.parameters.values() if p.kind is not p.VAR_KEYWORD]
    added = [
        _parameter(field)
        for field in option_fields(command)
        if field.name not in signature.parameters
    ]
    command.__signature__ = signature.replace(parameters=own + added)  # type: ignore[attr-defined]
    command.__annotations__ |= {p.name: p.annotation for p in added}
    return command


def _parameter(field: FieldInfo) -> inspect.Parameter:
    kinds, meta = unwrap(field.type)
    kind: Any = str  # parse_options does the checking, with the same words for CLI and API
    name, metavar, help_text = flag(field.name), meta.title, meta.description or ""
    if kinds == [bool]:
        kind = bool
        name += f"/--no-{name[2:]}" if field.default is not False else ""
    elif get_origin(kinds[0]) is tuple:
        kind = list[str]
    elif get_origin(kinds[0]) is Literal:
        metavar = metavar or "|".join(map(str, kinds[0].__args__))
    elif kinds[0] in (int, float):
        metavar = metavar or ("N" if kinds[0] is int else "X")
    if kind is str and field.default is not None:
        help_text += f" [default: {field.default}]"
    option = typer.Option(name, help=help_text, metavar=metavar, show_default=False)
    return inspect.Parameter(
        field.name,
        inspect.Parameter.KEYWORD_ONLY,
        default=None,
        annotation=Annotated[kind | None, option],
    )
