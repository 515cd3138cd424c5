"""The command that a header states for generating it again: writing it, and reading it back.

It is a POSIX shell command, to run in the header's folder. It names no absolute path.
"""

import os
import re
import shlex
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from msgspec.structs import fields

from id3gen.common.errors import InputError
from id3gen.common.files import StrPath
from id3gen.common.options import Options, flag

NO_MODEL_FILE = "MODEL.json"  # for a model that was given as an object
_LINE = re.compile(r"^ \* +id3gen generate (.*)", re.MULTILINE)
_BREAKS_A_COMMENT = re.compile(r"(?<=[*/])(?=/)|(?<=/)(?=\*)|(?<=\?)(?=\?)")
_ABSOLUTE_PATH = re.compile(r"(?:^|(?<=[\s=,@])|(?<=-[ILBT]))(?:/|[A-Za-z]:\\)[^\s,]+")


class StatedCommand(NamedTuple):
    model: str  # as it is written
    options: dict[str, Any]  # keywords of `generate`


def write_command(model: str, output: str, groups: Iterable[Options], folder: Path) -> str:
    """With a flag for each option that is not at its default."""
    paths = [f"./{path}" if path.startswith("-") else path for path in (model, output)]
    flags = (word for group in groups for word in _flags(group, folder))
    return " ".join(map(_quote, ["id3gen", "generate", paths[0], "-o", paths[1], *flags]))


def read_command(header: Path) -> StatedCommand | None:
    """None if there is no such file, or it states no command."""
    found = _LINE.search(existing_text(header).partition("*/")[0])
    try:
        model, _, _, *words = shlex.split(found[1] if found else "")
    except ValueError:
        return None
    given: dict[str, list[Any]] = {}
    name = ""
    for word in words:
        if word.startswith("--"):
            name, has_value, word = word[2:].partition("=")
            given.setdefault(name, [])
            if not has_value:
                continue
        is_file = _names_a_file(word, header.parent)
        given.setdefault(name, []).append(str(header.parent / word) if is_file else word)
    options: dict[str, Any] = {}
    for name, values in given.items():
        if not values:
            name, values = name.removeprefix("no-"), [not name.startswith("no-")]
        options[name.replace("-", "_")] = values if len(values) > 1 else values[0]
    return StatedCommand(model, options)


def existing_text(file: Path) -> str:
    """With the line endings that Git gives a file on Windows undone. Empty if there is no file."""
    try:
        content = file.read_bytes() if file.is_file() else b""
    except OSError as error:
        raise InputError(f"cannot read {file}: {error.strerror}. Choose another path.") from None
    return content.decode(errors="replace").replace("\r\n", "\n")


def seen_from(folder: Path, path: StrPath) -> str:
    """A relative path; or only the file's name, if the way there would spell out where it is."""
    file, start = Path(path).absolute(), folder.resolve()
    file = file.parent.resolve() / file.name
    with suppress(ValueError):  # They are on different drives.
        shared = Path(os.path.commonpath([file, start]))
        if shared != shared.parent and shared not in Path.home().parents:
            return Path(os.path.relpath(file, start)).as_posix()
    return file.name


def _flags(group: Options, folder: Path) -> Iterator[str]:
    for field in fields(group):
        name, value = flag(field.name), getattr(group, field.name)
        if value == field.default or field.name == "check":
            continue
        if isinstance(value, bool):
            yield name if value else f"--no-{name[2:]}"
            continue
        if isinstance(value, dict):
            value = tuple(f"{key}={each}" for key, each in value.items())
        for word in map(str, value if isinstance(value, tuple) else [_relative(value, folder)]):
            yield from [f"{name}={word}"] if word.startswith("-") else [name, word]


def _relative(value: object, folder: Path) -> str:
    """An option's value, such as a board file or a compiler's flags, without absolute paths."""
    text = str(value)
    if _names_a_file(text, Path()):
        return seen_from(folder, text)
    return _ABSOLUTE_PATH.sub(lambda path: seen_from(folder, path[0]), text)


def _names_a_file(value: str, folder: Path) -> bool:
    """A bare word names a board or a program. Unlike Path's, this test takes text of any length."""
    return bool(set(value) & set("./\\")) and os.path.isfile(folder / value)  # noqa: PTH113


def _quote(word: str) -> str:
    """Empty quotes part what would end a C comment. The shell reads them as nothing."""
    return _BREAKS_A_COMMENT.sub("''", shlex.quote(word))
