"""Unpack a gzipped file, up to a size that a decompression bomb would pass."""

import io
from typing import BinaryIO

import pyarrow as pa

from id3gen.common.errors import InputError

SUFFIX = ".gz"
# Tables shrink 3 to 30 times, and a bomb a thousand times. A small file may shrink by any amount.
MAX_RATIO, ALWAYS_ALLOWED_BYTES = 100, 16_000_000
CHUNK_BYTES = 1 << 20
TOO_LARGE = (
    f"it unpacks to over {MAX_RATIO} times its size, which is the limit. "
    "If you trust it, unpack it first."
)


def size_limit(packed_bytes: int) -> int:
    return max(MAX_RATIO * packed_bytes, ALWAYS_ALLOWED_BYTES)


def unpack(stream: BinaryIO) -> BinaryIO:
    packed, unpacked = stream.read(), io.BytesIO()
    limit = size_limit(len(packed))
    try:
        with pa.CompressedInputStream(pa.BufferReader(packed), "gzip") as source:
            while chunk := source.read(CHUNK_BYTES):
                unpacked.write(chunk)
                if unpacked.tell() > limit:
                    raise InputError(TOO_LARGE)
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"the gzip file is damaged ({error}).") from None
    unpacked.seek(0)
    return unpacked
