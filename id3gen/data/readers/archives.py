"""List the files of a folder. A zip file counts as a folder, and is never unpacked to disk."""

import io
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path, PurePosixPath
from typing import IO, BinaryIO

from id3gen.common.errors import InputError
from id3gen.data.readers import gzipped

ZIP_SUFFIX = ".zip"
HEAD_BYTES = 4096
_WORKBOOK_MEMBERS = {"[Content_Types].xml", "mimetype"}  # A spreadsheet is a zip file too.


@dataclass(frozen=True)
class Member:
    """A file in a folder or in a zip file."""

    origin: str  # as a message names it
    open_raw: Callable[[], IO[bytes]]

    def open(self) -> BinaryIO:
        with _reporting_damage():
            stream = self.open_raw()
            if isinstance(stream, io.BufferedReader):
                return stream
            with stream:  # Readers rewind, which is slow in a zip file.
                parts = iter(partial(stream.read, gzipped.CHUNK_BYTES), b"")
                return io.BytesIO(b"".join(parts))

    def head(self) -> bytes:
        with _reporting_damage(f"{self.origin}: "), self.open_raw() as stream:
            return stream.read(HEAD_BYTES)


Members = dict[Path, Member]  # by path within the folder


def is_archive(path: Path) -> bool:
    if not (path.is_file() and zipfile.is_zipfile(path)):
        return False
    with _reporting_damage(f"{path}: "), zipfile.ZipFile(path) as archive:
        return _WORKBOOK_MEMBERS.isdisjoint(archive.namelist())


def list_folder(folder: Path) -> Members:
    files = sorted(file.relative_to(folder) for file in folder.rglob("*") if not file.is_dir())
    return {
        file: Member(str(folder / file), partial(_open_file, folder / file))
        for file in files
        if not _is_hidden(file)
    }


def list_archive(path: Path) -> Members:
    """The members of a zip file, and those of zip files in it, under one limit on their size."""
    room = gzipped.size_limit(path.stat().st_size)

    def members_of(origin: str, opened: Callable[[], zipfile.ZipFile], depth: int) -> Members:
        nonlocal room
        with _reporting_damage(f"{origin}: "):
            entries = [entry for entry in opened().infolist() if not entry.is_dir()]
        room -= sum(entry.file_size for entry in entries)  # No more is read than is declared.
        if room < 0:
            raise InputError(f"{path}: {gzipped.TOO_LARGE}")
        members: Members = {}
        for entry in entries:
            file = Path(*PurePosixPath(entry.filename.replace("\\", "/").lstrip("/")).parts)
            member = Member(f"{origin}/{file}", partial(_open_entry, opened, entry))
            if _is_hidden(file):
                continue
            if file.suffix.lower() == ZIP_SUFFIX and not depth:
                inner = members_of(member.origin, partial(_open_inner, member), depth + 1)
                members |= as_folder(file, inner)
            elif file.suffix.lower() in (ZIP_SUFFIX, gzipped.SUFFIX):
                raise InputError(f"{member.origin} is packed once more. Unpack {path} first.")
            else:
                members[file] = member
        return dict(sorted(members.items()))

    with _reporting_damage(f"{path}: "):
        identity = (path, path.stat().st_mtime_ns, path.stat().st_size)
    return members_of(str(path), partial(_open_outer, *identity), 0)


def as_folder(archive: Path, members: Members) -> Members:
    """The members where unpacking would put them: `walk.zip` becomes the folder `walk`."""
    has_top_folder = len({file.parts[0] for file in members}) == 1 and all(
        len(file.parts) > 1 for file in members
    )
    folder = archive.with_suffix("")
    return {folder.joinpath(*file.parts[has_top_folder:]): m for file, m in members.items()}


def _open_file(path: Path) -> IO[bytes]:
    return path.open("rb")


def _is_hidden(file: Path) -> bool:
    return not file.parts or any(part.startswith((".", "__", "~$")) for part in file.parts)


@lru_cache(maxsize=1)  # Members are read in order, so one zip file is open at a time.
def _open_outer(path: Path, *version: int) -> zipfile.ZipFile:
    return zipfile.ZipFile(path)


@lru_cache(maxsize=1)
def _open_inner(member: Member) -> zipfile.ZipFile:
    return zipfile.ZipFile(member.open())


def close_archives() -> None:
    _open_outer.cache_clear()
    _open_inner.cache_clear()


def _open_entry(opened: Callable[[], zipfile.ZipFile], entry: zipfile.ZipInfo) -> IO[bytes]:
    # Python bounds the memory of a read only for these two methods.
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) or entry.flag_bits & 1:
        raise InputError("it is encrypted, or packed by an unusual method. Unpack it first.")
    return opened().open(entry)


@contextmanager
def _reporting_damage(prefix: str = "") -> Iterator[None]:
    try:
        yield
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, ValueError) as error:
        problem = error if isinstance(error, InputError) else f"the zip file is damaged ({error})."
        raise InputError(f"{prefix}{problem}") from None
    except OSError as error:
        raise InputError(f"{prefix}it cannot be read ({error.strerror or error}).") from None
