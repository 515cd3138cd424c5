"""Writing a model's C code into a user's project, or checking that it is up to date there."""

import logging
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from id3gen.codegen.c import bundles
from id3gen.codegen.c.header import render_header, render_pair
from id3gen.codegen.c.names import c_prefix
from id3gen.codegen.c.provenance import Provenance
from id3gen.codegen.form import CodeForm
from id3gen.codegen.numbering import check_numbering
from id3gen.codegen.options import OutputOptions
from id3gen.codegen.stated_command import (
    NO_MODEL_FILE,
    StatedCommand,
    existing_text,
    read_command,
    seen_from,
    write_command,
)
from id3gen.common import outputs
from id3gen.common.errors import Id3genError, InputError
from id3gen.common.files import StrPath, write_together
from id3gen.common.options import Options
from id3gen.model.counts.units import Unit
from id3gen.model.model import Model

log = logging.getLogger(__name__)

HEADER_SUFFIXES = (".h", ".hh", ".hpp", ".hxx", ".inc")
BUILD_FILES = ("library.properties", "library.json", "CMakeLists.txt", "module.yml")


class Bundle(NamedTuple):
    files: Callable[..., dict[str, str]]
    header_folder: str


BUNDLES = {
    "arduino": Bundle(bundles.arduino_library, "src"),
    "cmake": Bundle(bundles.cmake_component, "include"),
}


class OutOfDateError(Id3genError):
    """`generate --check` found a file that generating would change."""

    exit_code = 1


class Request(NamedTuple):
    """What `generate` was given."""

    model: Model | StrPath
    path: StrPath
    output: OutputOptions
    other_options: Sequence[Options]
    units: dict[int, Unit]
    stated: StatedCommand | None  # by the header that is being checked
    force: bool


def write_code(model: Model, form: CodeForm, request: Request) -> list[Path]:
    """Write the files that would change or, under `check`, raise OutOfDateError for them."""
    output, force = request.output, request.force
    header, prefix = _header_and_prefix(request.path, output)
    provenance = Provenance(_command(request, header, prefix), request.units)
    files = _files(model, header, prefix, output.format, form, provenance)
    stale = [file for file, text in files.items() if existing_text(file) != text]
    if output.check and stale:
        states = (f"{file} is {'out of date' if file.exists() else 'missing'}" for file in stale)
        groups = [output, *request.other_options]
        given = NO_MODEL_FILE if isinstance(request.model, Model) else os.fspath(request.model)
        again = write_command(given, os.fspath(request.path), groups, Path())
        raise OutOfDateError(f"{'; '.join(states)}. Run: {again}")
    for file in stale:
        is_build_file = output.format in BUNDLES and file.name in BUILD_FILES
        kind = outputs.BUILD_FILE if is_build_file else outputs.C_CODE
        outputs.check_output(file, kind, request.model, force=force)
    if not force:
        check_numbering(header, files[header])
    write_together({file: files[file] for file in stale})
    for file in files:
        if file not in stale:
            log.info("%s is up to date.", file)
    return list(files)


def check_replacing(header: Path, model: Model) -> None:
    """Refuse now what `write_code` would, before the model that `--like` needs is replaced."""
    if header.is_file():
        check_numbering(header, render_header(model, header.stem))


def stated_command_at(path: StrPath, name: object) -> StatedCommand | None:
    """That of the header which `path` names, or of the one in that folder."""
    target = Path(path)
    if not target.is_dir():
        return read_command(target) or read_command(_beside(target))
    folders = [target, *(target / bundle.header_folder for bundle in BUNDLES.values())]
    stated = {
        header: command
        for folder in folders
        for header in sorted(folder.glob("*.h"))
        if (command := read_command(header))
        and (command.options.get("format") in BUNDLES) == (folder != target)
    }
    prefix = c_prefix(str(name or target.resolve().name))
    chosen = [header for header in stated if header.stem == prefix] or ([] if name else [*stated])
    if len(chosen) > 1:
        raise InputError(f"{target} has several generated headers. Choose one with --name.")
    if not chosen:
        return None
    return stated[chosen[0]]._replace(options={"name": chosen[0].stem} | stated[chosen[0]].options)


def _header_and_prefix(path: StrPath, output: OutputOptions) -> tuple[Path, str]:
    target = Path(path)
    is_folder = output.format in BUNDLES or target.is_dir() or os.fspath(path).endswith(("/", "\\"))
    prefix = c_prefix(output.name or (target.resolve().name if is_folder else target.stem))
    if output.format in BUNDLES:
        if target.suffix in (*HEADER_SUFFIXES, ".c"):
            raise InputError(
                f"--format {output.format} writes a folder. Name one, such as "
                f"{target.with_suffix('')}."
            )
        target /= BUNDLES[output.format].header_folder
    if is_folder:
        target /= f"{prefix}.h"
    return (_beside(target) if output.format == "pair" else target), prefix


def _beside(target: Path) -> Path:
    """The header of a pair, which may be named by its source file or without a suffix."""
    if target.suffix in HEADER_SUFFIXES:
        return target
    return target.parent / f"{target.name.removesuffix('.c')}.h"


def _command(request: Request, header: Path, prefix: str) -> str:
    """The same however the output was named, and whatever a bundle's folder is renamed to."""
    is_bundle = request.output.format in BUNDLES
    name = prefix if is_bundle or c_prefix(header.stem) != prefix else None
    groups = [replace(request.output, name=name), *request.other_options]
    if request.stated:  # A check compares the code, wherever the model is now kept.
        model = request.stated.model
    elif isinstance(request.model, Model):
        model = NO_MODEL_FILE
    else:
        model = seen_from(header.parent, request.model)
    return write_command(model, ".." if is_bundle else header.name, groups, header.parent)


def _files(
    model: Model, header: Path, prefix: str, layout: str, form: CodeForm, provenance: Provenance
) -> dict[Path, str]:
    if layout in BUNDLES:
        bundle = BUNDLES[layout].files(model, prefix, form, provenance)
        return {header.parent.parent / inside: text for inside, text in bundle.items()}
    if layout == "header":
        return {header: render_header(model, prefix, form, provenance)}
    if not header.name.isprintable() or set(header.name) & set("\"'\\?"):
        raise InputError(f"C cannot include a file named {header.name!r}. Choose another name.")
    texts = render_pair(model, prefix, form, header.name, provenance)
    return dict(zip([header, header.with_suffix(".c")], texts, strict=True))
