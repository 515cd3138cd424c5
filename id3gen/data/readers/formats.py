"""The file formats, one record each. A file's content decides its format, never its name.

To add a format, write a module with a `Reader` and add its record to `FORMATS`.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import BinaryIO

from id3gen.common.errors import InputError
from id3gen.data.options import FileOptions
from id3gen.data.readers.arff import read_arff
from id3gen.data.readers.capture.reading import read_text
from id3gen.data.readers.exports import acquisition
from id3gen.data.readers.foreign import FOREIGN_FORMATS
from id3gen.data.readers.gzipped import unpack
from id3gen.data.readers.parquet import read_parquet
from id3gen.data.readers.spreadsheet import read_spreadsheet
from id3gen.data.readers.text.encoding import is_binary, peek, to_utf8
from id3gen.data.readers.wav import read_wav
from id3gen.model.schema import Schema
from id3gen.model.table.table import Table

HEAD_BYTES = 250_000  # A signature is searched for in this many bytes.

# Takes a seekable stream at its start, and the schema of the model that the rows are for, if any.
Reader = Callable[[BinaryIO, FileOptions, Schema | None], Table]


@dataclass(frozen=True)
class FileFormat:
    name: str  # as it reads after "this is not"
    signature: bytes  # a regular expression for the start of the file
    read: Reader
    suffixes: tuple[str, ...] = ()  # These only select the files to read from a folder.
    needs_decoding: bool = False  # The file is converted to UTF-8 before it is matched and read.


# The lookahead quickly rules out text with no @, instead of trying each of its lines.
_ARFF_DECLARATION = rb"(?ims)\A(?=[^@]*+@).*?^[ \t]*@(relation|attribute)\s"
_GZIP = rb"\A\x1f\x8b"


def _read_gzipped(stream: BinaryIO, options: FileOptions, schema: Schema | None) -> Table:
    stream = unpack(stream)
    if re.match(_GZIP, peek(stream, HEAD_BYTES)):  # Each layer would multiply the limit on size.
        raise InputError("it is gzipped twice. Unpack it once.")
    table = read_stream(stream, options, schema)
    return replace(table, format_notes=("gzip", *table.format_notes))


# Formats are matched on the raw bytes first, then on decoded text. Within each, the first wins.
FORMATS = (
    FileFormat(
        "a spreadsheet", rb"\A(PK\x03\x04|\xd0\xcf\x11\xe0)", read_spreadsheet, (".xlsx", ".xls")
    ),
    FileFormat("Parquet", rb"\APAR1\x15", read_parquet, (".parquet",)),
    FileFormat("WAV", rb"(?s)\A(RIFF|RIFX|RF64)....WAVE", read_wav, (".wav",)),
    FileFormat("gzip", _GZIP, _read_gzipped),  # A folder's files go by the suffix before `.gz`.
    FileFormat("Edge Impulse's data", acquisition.SIGNATURE, acquisition.read_acquisition),
    FileFormat("ARFF", _ARFF_DECLARATION, read_arff, (".arff",), needs_decoding=True),
    FileFormat(
        "delimited text",
        rb"",
        read_text,
        (".csv", ".tsv", ".txt", ".dat", ".data", ".log"),
        needs_decoding=True,
    ),
)


def read_stream(stream: BinaryIO, options: FileOptions, schema: Schema | None) -> Table:
    """Recognise a stream's format, and read it."""
    head = peek(stream, HEAD_BYTES)
    if not head.strip():
        raise InputError("the file is empty.")
    if raw_format := _recognise(head, is_decoded=False):
        return raw_format.read(stream, options, schema)
    for foreign in FOREIGN_FORMATS:
        if re.match(foreign.signature, head, re.DOTALL):
            raise InputError(foreign.refusal)
    stream, encoding = to_utf8(stream, options.encoding)
    head = peek(stream, HEAD_BYTES)
    text_format = None if is_binary(head) else _recognise(head, is_decoded=True)
    if text_format is None:
        raise InputError(f"this is not {_readable_formats()}. If it is text, name its --encoding.")
    table = text_format.read(stream, options, schema)
    if encoding == "utf-8":
        return table
    return replace(table, format_notes=(encoding, *table.format_notes))


def readable_suffixes() -> list[str]:
    """The suffixes of all formats, with those of the most general format first."""
    return [suffix for file_format in reversed(FORMATS) for suffix in file_format.suffixes]


def _recognise(head: bytes, is_decoded: bool) -> FileFormat | None:
    for file_format in FORMATS:
        if file_format.needs_decoding == is_decoded and re.match(file_format.signature, head):
            return file_format
    return None


def _readable_formats() -> str:
    binary = [f.name for f in FORMATS if not f.needs_decoding]
    return f"{', '.join(['text', *binary[:-1]])} or {binary[-1]}"
