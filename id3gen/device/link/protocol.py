"""Messages between host and harness, framed with COBS and a CRC-32.

docs/internals/protocol.md describes them.
"""

import struct
import zlib
from enum import Flag, IntEnum, auto
from typing import NamedTuple

from cobs import cobs

VERSION = 3
REPLY = 0x80  # set in the kind of every message from the device
UNSOLICITED = 0  # the sequence number of the greeting that the harness sends at start-up
MAX_MODELS = 16  # on one line; a higher address could be a command to a bootloader
MAX_FRAME_BYTES = 1 << 17

HEAD = struct.Struct("<BH")
CRC = struct.Struct("<I")


class Kind(IntEnum):
    HELLO = 1
    CHECK = 2
    SHOW = 3
    STACK = 4
    PUSH = 5
    CLAIM = 6
    LABEL = 7
    ARRAY = 8
    INTACT = 9
    REFUSED = 0x7F


class Output(Flag):
    """A function of the header that the harness calls. Results follow in this order."""

    ANSWER = auto()  # the class number, or the regression value in fixed point
    VALUE = auto()  # the regression value as a float
    SCORES = auto()  # an ensemble's, which show a change that its vote or median would hide
    PROBABILITIES = auto()
    FALLBACK = auto()
    ANOMALY_SCORE = auto()
    FURTHEST_INPUT = auto()


class Interface(Flag):
    """What a harness can tell of the header besides its results."""

    NAMES = auto()  # its constants and fields, which takes no flash
    CALLS = auto()  # `label` and `predict_array`, if it has them
    SELF_TEST = auto()


class Message(NamedTuple):
    kind: int
    sequence: int
    body: bytes = b""


class Greeting(NamedTuple):
    """The reply to HELLO. Every version of the protocol puts `version` first."""

    version: int
    fingerprint: int
    for_speed: bool
    outputs: int
    interface: int
    code_crc: int  # of the model's code when the harness was written
    models: int  # that share the line
    record_size: int
    batch: int
    name: str  # the prefix of the model's C names

    @classmethod
    def parse(cls, body: bytes) -> "Greeting":
        name = body[GREETING.size :].decode("ascii", "replace")
        return cls._make([*GREETING.unpack_from(body), name])


GREETING = struct.Struct("<BI?BBIBIH")  # The name takes the rest of the body.
NUMBER = struct.Struct("<I")
CHECKED = struct.Struct("<III")  # the CRC-32 of a batch's results; its total and worst ticks
POSITION = struct.Struct("<I")  # of the first pushed sample in its recording


def frame(message: Message) -> bytes:
    """The leading zero ends any partial frame that the receiver holds."""
    content = HEAD.pack(message.kind, message.sequence) + message.body
    return b"\0" + cobs.encode(content + CRC.pack(zlib.crc32(content))) + b"\0"


class FrameReader:
    """Finds the valid frames in a byte stream, however it is split into reads."""

    def __init__(self) -> None:
        self._partial = b""

    def feed(self, data: bytes) -> list[Message]:
        *frames, partial = (self._partial + data).split(b"\0")
        self._partial = partial[:MAX_FRAME_BYTES]
        return [message for encoded in frames if (message := _decode(encoded))]


def _decode(encoded: bytes) -> Message | None:
    try:
        decoded = cobs.decode(encoded)
    except cobs.DecodeError:
        return None
    content, crc = decoded[: -CRC.size], decoded[-CRC.size :]
    if len(content) < HEAD.size or CRC.pack(zlib.crc32(content)) != crc:
        return None
    kind, sequence = HEAD.unpack_from(content)
    return Message(kind, sequence, content[HEAD.size :])
