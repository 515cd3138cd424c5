"""How many bytes a device takes in one go. Many drop what overflows their receive buffer."""

from id3gen.device.link.protocol import MAX_FRAME_BYTES

FRAMING_BYTES = 12  # around a request's body, and one more for each 254 of it
LEAST_BYTES = 32
LOSSES_TO_LEARN = 2  # One may be noise.


class Burst:
    """A limit that falls while bursts longer than any that has arrived are lost. It never rises."""

    def __init__(self) -> None:
        self._limit = MAX_FRAME_BYTES
        self._longest_delivered = LEAST_BYTES
        self._losses = 0

    def items(self, item_size: int, head_size: int = 0) -> int:
        """How many items to put in a request. A single one that is too long is split."""
        return max((self._limit - _framed(head_size) - self._limit // 254) // item_size, 1)

    def split(self, frame: bytes) -> list[bytes]:
        return [frame[start : start + self._limit] for start in range(0, len(frame), self._limit)]

    def delivered(self, body_size: int) -> None:
        if (size := self._burst_of(body_size)) > self._longest_delivered:
            self._longest_delivered, self._losses = size, 0

    def lost(self, body_size: int) -> None:
        if (size := self._burst_of(body_size)) > self._longest_delivered:
            self._losses += 1
            if self._losses == LOSSES_TO_LEARN:
                self._limit, self._losses = (self._longest_delivered + size) // 2, 0

    def _burst_of(self, body_size: int) -> int:
        return min(_framed(body_size), self._limit)


def _framed(body_size: int) -> int:
    return body_size + FRAMING_BYTES + body_size // 254
