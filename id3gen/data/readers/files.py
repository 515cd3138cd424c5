"""Read a file or standard input as a table, and name it in every error."""

import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

from id3gen.common.errors import InputError
from id3gen.common.files import StrPath
from id3gen.data.options import FileOptions
from id3gen.data.readers.archives import Member
from id3gen.data.readers.formats import read_stream
from id3gen.model.schema import Schema
from id3gen.model.table.table import Table


def read_file(path: StrPath, options: FileOptions, schema: Schema | None) -> Table:
    """Read a path, or `-` for standard input. `schema` is that of the model that it is for."""
    origin = "standard input" if path == "-" else os.fspath(path)
    with naming_errors(origin), _open_seekable(path) as stream:
        return replace(read_stream(stream, options, schema), origin=origin)


def read_member(member: Member, options: FileOptions, schema: Schema | None) -> Table:
    with naming_errors(member.origin), member.open() as stream:
        return replace(read_stream(stream, options, schema), origin=member.origin)


@contextmanager
def naming_errors(origin: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{origin}: it cannot be read ({error.strerror or error}).") from None
    except UnicodeError as error:
        raise InputError(f"{origin}: {error}. Name the right --encoding.") from None
    except InputError as error:
        raise InputError(f"{origin}: {error}") from None


def _open_seekable(path: StrPath) -> BinaryIO:
    """Readers rewind, so a pipe is first read into memory."""
    if path == "-":
        return io.BytesIO(sys.stdin.buffer.read())
    file = Path(path).expanduser()
    return file.open("rb") if file.is_file() else io.BytesIO(file.read_bytes())
