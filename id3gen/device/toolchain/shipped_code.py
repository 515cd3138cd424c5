"""Finding and reading the code that `generate` wrote into a user's project, in any of its forms."""

import re
from pathlib import Path

from id3gen.codegen.output import HEADER_SUFFIXES
from id3gen.codegen.stated_command import read_command
from id3gen.common.errors import InputError
from id3gen.device.boards import BOARDS
from id3gen.device.toolchain.harness import Header
from id3gen.model.model import Model

HEADER_FOLDERS = (".", "src", "include")  # of loose files, an Arduino library, a CMake component
_FINGERPRINT = re.compile(r"^#define (\w+)_FINGERPRINT\s.*?0x([0-9a-fA-F]+)", re.MULTILINE)
_INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]*"([^"\n]+)".*\n', re.MULTILINE)


def read_code(code: str, model: Model) -> Header:
    """The model's code at `code`: a header, a source file or a folder. It may have been edited."""
    given = Path(code)
    path = _header_of(model, given, candidate_headers(code))
    text = _read(path)
    prefix = _FINGERPRINT.findall(text)[0][0].lower()
    if re.search(rf"\b{prefix}_predict\s*\([^(){{}}]*\)\s*\{{", text):
        return Header(text, _back_end(text, prefix), prefix, paths=(path,))
    source_path = given if _is_source(given) else _source_of(path)
    source = _INCLUDE.sub(
        lambda line: "\n" if Path(line[1]).name == path.name else line[0], _read(source_path)
    )
    return Header(text, _back_end(text + source, prefix), prefix, source, (path, source_path))


def stated_board(header: Header) -> str | None:
    """The built-in board that the code is for. A board file names programs to run, so it is not
    taken from a comment."""
    stated = read_command(header.paths[0])
    board = stated.options.get("board") if stated else None
    return board if board in list(BOARDS) else None


def candidate_headers(code: str | None) -> list[Path]:
    if not code:
        return []
    return _included_by(Path(code)) if _is_source(Path(code)) else _headers_at(Path(code))


def _is_source(path: Path) -> bool:
    return path.suffix == ".c" and not path.is_dir() and not _FINGERPRINT.search(_read(path))


def _back_end(text: str, prefix: str) -> str:
    return "speed" if f"{prefix.upper()}_OPTIMIZED_FOR_SPEED" in text else "size"


def _headers_at(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    files = (file for inside in HEADER_FOLDERS for file in sorted((path / inside).glob("*")))
    return [file for file in files if file.suffix in HEADER_SUFFIXES and file.is_file()]


def _included_by(source: Path) -> list[Path]:
    names = _INCLUDE.findall(_read(source))
    files = (source.parent / inside / name for inside in (".", "include") for name in names)
    return [file for file in files if file.is_file()]


def _header_of(model: Model, given: Path, candidates: list[Path]) -> Path:
    fingerprints = {
        path: int(found[2], 16)
        for path in candidates
        if (found := _FINGERPRINT.search(_read(path)))
    }
    if not fingerprints:
        fault = "is not an" if candidates == [given] else "leads to no"
        raise InputError(f"{given} {fault} id3gen header. Make one with `id3gen generate`.")
    own = [path for path, fingerprint in fingerprints.items() if fingerprint == model.fingerprint]
    if not own:
        held = (f"{path} was generated from model {of:08x}" for path, of in fingerprints.items())
        raise InputError(
            f"{', '.join(held)}, and this is model {model.fingerprint:08x}. Update it with "
            "`id3gen generate`."
        )
    if len(own) > 1:
        raise InputError(f"both {own[0]} and {own[1]} hold this model. Give --code one of them.")
    return own[0]


def _source_of(header: Path) -> Path:
    places = [header.with_suffix(".c")]
    if header.absolute().parent.name == "include":
        above = header.parent.parent if header.parent.name else Path("..")
        places.append(above / places[0].name)
    found = [place for place in places if place.is_file()]
    if len(found) > 1:
        raise InputError(
            f"both {found[0]} and {found[1]} go with {header}. Give --code one of them."
        )
    if not found:
        raise InputError(
            f"{header} only declares the model, and there is no {places[-1]}. Keep the two "
            "together, as `id3gen generate` wrote them."
        )
    return found[0]


def _read(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig", errors="replace")
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}. Check the path.") from None
