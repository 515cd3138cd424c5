"""Read one recording in Edge Impulse's data acquisition format, which is JSON or CBOR."""

from dataclasses import replace
from typing import Annotated, BinaryIO

import msgspec
import numpy as np

from id3gen.common.errors import InputError
from id3gen.data.options import FileOptions
from id3gen.model.schema import Schema
from id3gen.model.table.table import Table, check_width, counted, distinct_names
from id3gen.model.windows.spec import MAX_RATE

# Either has a map of `protected`, `signature` and `payload`, in any order.
SIGNATURE = (
    rb'\A\s*{\s*"(protected"\s*:\s*{|signature"\s*:\s*"[^"]*",\s*"(protected|payload)"'
    rb'|payload"\s*:\s*{[^}]*"(interval_ms|device_type|sensors)")'
    rb"|\A[\xa2-\xa5\xbf](iprotected|isignature|gpayload)"
)
SUFFIXES = (".json", ".cbor")


class Segment(msgspec.Struct, rename="camel"):
    start_index: Annotated[int, msgspec.Meta(ge=0)]
    end_index: Annotated[int, msgspec.Meta(ge=0)]  # inclusive
    label: str


class _Axis(msgspec.Struct):
    name: str


class Payload(msgspec.Struct):
    sensors: Annotated[list[_Axis], msgspec.Meta(min_length=1)]
    values: list[list[float | None] | float | None]  # With one axis, a sample may be bare.
    interval_ms: Annotated[float, msgspec.Meta(ge=0)] = 0
    structured_labels: list[Segment] = []


class _Message(msgspec.Struct):
    payload: Payload


def read_acquisition(stream: BinaryIO, options: FileOptions, schema: Schema | None) -> Table:
    return as_samples(decode(stream.read()))


def decode(content: bytes) -> Payload:
    try:
        if content.lstrip().startswith(b"{"):
            return msgspec.json.decode(content, type=_Message).payload
        if b"Ref-BINARY-" in content[:1000]:
            raise InputError("Edge Impulse's raw audio is not read. Export the project as WAV.")
        return msgspec.convert(_from_cbor(content), _Message).payload
    except (msgspec.MsgspecError, RecursionError) as error:
        raise InputError(f"it is not valid as Edge Impulse's sensor data ({error}).") from None


def as_samples(payload: Payload) -> Table:
    check_width(width := len(payload.sensors))
    rows = [row if isinstance(row, list) else [row] for row in payload.values]
    if not rows:
        raise InputError("it holds no samples.")
    if (odd := next((n for n, row in enumerate(rows) if len(row) != width), None)) is not None:
        values = counted(len(rows[odd]), "value")
        raise InputError(f"sample {odd} has {values}, but there are {counted(width, 'sensor')}.")
    names = distinct_names(axis.name for axis in payload.sensors)
    table = Table(names, list(np.array(rows, float).T), format_notes=("Edge Impulse",))
    return with_interval(table, payload.interval_ms)


def with_interval(table: Table, milliseconds: float) -> Table:
    """A single sample is a row of a table, and has no rate."""
    if len(table) < 2 or not milliseconds:
        return table
    if not 0 < (rate := 1000 / milliseconds) <= MAX_RATE:
        raise table.error(f"its samples cannot be {milliseconds:g} ms apart.")
    return replace(table, rates=np.broadcast_to(rate, len(table)))


def _from_cbor(content: bytes) -> object:
    try:
        import cbor2
    except ImportError:
        raise InputError("CBOR needs cbor2: pip install 'id3gen[cbor]'. Or export JSON.") from None
    try:
        # Shared references (tags 28 and 29) would let a small file stand for a huge one.
        return cbor2.loads(content, semantic_decoders={29: _refuse_reference})
    except cbor2.CBORError as error:
        raise InputError(f"the CBOR file is damaged ({error}).") from None


def _refuse_reference(*value: object) -> None:
    raise ValueError("a shared reference")
