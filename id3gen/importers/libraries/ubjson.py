"""Decoding Universal Binary JSON, in which XGBoost saves its models.

The packages that do this have no wheels, so depending on one would make pip need a compiler.
"""

import struct
from collections.abc import Iterator
from typing import Any

# By type marker, the `struct` code of a big-endian number.
INTEGERS = {b"i": "b", b"U": "B", b"I": "h", b"l": "i", b"L": "q"}
NUMBERS = INTEGERS | {b"d": "f", b"D": "d"}
CONSTANTS = {b"Z": None, b"T": True, b"F": False}


def decode(content: bytes) -> Any:
    """The value that `json.loads` gives for the same document. Damage raises ValueError."""
    decoder = _Decoder(content)
    value = decoder.value()
    if decoder.position != len(content):
        raise ValueError(f"it goes on after its end, at byte {decoder.position:,}")
    return value


class _Decoder:
    def __init__(self, content: bytes) -> None:
        self.content, self.position = content, 0

    def value(self) -> Any:
        marker = self._read(1)
        if marker in NUMBERS:
            return self._numbers(marker, 1)[0]
        if marker in CONSTANTS:
            return CONSTANTS[marker]
        if marker == b"S":
            return self._text()
        if marker == b"{":
            return {self._text(): self.value() for _ in self._entries(b"}")}
        if marker != b"[":
            raise self._unexpected()
        if not self._skip(b"$"):
            return [self.value() for _ in self._entries(b"]")]
        marker = self._read(1)  # The type of every entry, which a count must follow.
        if marker not in NUMBERS or not self._skip(b"#"):
            raise self._unexpected()
        return list(self._numbers(marker, self._length()))

    def _entries(self, closing: bytes) -> Iterator[None]:
        """Yields before each entry of a container, which has a count or a closing marker."""
        if self._skip(b"#"):
            yield from (None for _ in range(self._length()))
        else:
            while not self._skip(closing):
                yield None

    def _text(self) -> str:
        return self._read(self._length()).decode()

    def _length(self) -> int:
        marker = self._read(1)
        if marker not in INTEGERS or (length := self._numbers(marker, 1)[0]) < 0:
            raise self._unexpected()
        return int(length)

    def _numbers(self, marker: bytes, count: int) -> tuple[Any, ...]:
        data = self._read(count * struct.calcsize(f">{NUMBERS[marker]}"))
        return struct.unpack(f">{count}{NUMBERS[marker]}", data)

    def _skip(self, marker: bytes) -> bool:
        found = self.content.startswith(marker, self.position)
        self.position += found
        return found

    def _read(self, size: int) -> bytes:
        start, self.position = self.position, self.position + size
        if self.position > len(self.content):
            raise ValueError("it is cut short")
        return self.content[start : self.position]

    def _unexpected(self) -> ValueError:
        return ValueError(f"byte {self.position - 1:,} is not what UBJSON allows there")
