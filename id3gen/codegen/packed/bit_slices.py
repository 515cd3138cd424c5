"""Placing a node's bit fields in its bytes, where the walker needs the fewest instructions."""

from collections.abc import Iterator
from functools import cache
from itertools import permutations, product
from typing import NamedTuple

# The names of the fields are those in the generated C, where a threshold is called a "cut".
FIELD_ORDERS = [(*order, "sign") for order in permutations(("input", "cut", "turn"))]
FLAGS = ("turn", "sign")  # They are tested bit by bit, wherever they lie.
# In AVR's cycles, plus twice Cortex-M0's instructions, of which a split takes half as many.
SHIFT_COSTS = (0, 3, 4, 5, 4, 5, 6, 6)  # by distance: AVR shifts by one bit, or swaps nibbles
MASK_COST = 5


class BitSlice(NamedTuple):
    """`width` bits of a field from `source_bit` up, stored in a node's `byte` from `shift` up."""

    byte: int
    shift: int
    width: int
    source_bit: int


Widths = tuple[tuple[str, int], ...]  # (field, bits)
Slices = list[tuple[str, BitSlice]]


@cache
def place_fields(widths: Widths, room: tuple[int, ...], scale: int) -> dict[str, list[BitSlice]]:
    """`room` has the free bits of each byte, from the head. The input is used times 2**scale."""
    allocation = min(
        (_allocate(dict(widths), order, room) for order in FIELD_ORDERS),
        key=lambda slices: (sum(name == "turn" for name, _ in slices), len(slices)),
    )
    placed = min(
        (_arranged(slices, room, scale) for slices in _numberings(allocation)),
        key=lambda slices: _cost(slices, scale),
    )
    return {name: [piece for owner, piece in placed if owner == name] for name, _ in widths}


def _allocate(widths: dict[str, int], order: tuple[str, ...], room: tuple[int, ...]) -> Slices:
    """First-fit packing, with the head last. A field may span bytes."""
    free = {byte: room[byte] for byte in (*range(1, len(room)), 0)}
    slices = []
    for name in order:
        left = widths[name]
        for byte in [byte for byte in free if free[byte] >= left][:1] or free:
            if width := min(left, free[byte]):
                slices.append((name, BitSlice(byte, 0, width, 0)))
                free[byte] -= width
                left -= width
    return slices


def _numberings(slices: Slices) -> Iterator[Slices]:
    """Each choice of which slice of a field holds its low bits."""
    names = dict.fromkeys(name for name, _ in slices)
    for orders in product(*(permutations(s for s in slices if s[0] == name) for name in names)):
        yield [
            (name, piece._replace(source_bit=sum(lower.width for _, lower in order[:index])))
            for order in orders
            for index, (name, piece) in enumerate(order)
        ]


def _arranged(slices: Slices, room: tuple[int, ...], scale: int) -> Slices:
    return [
        each
        for byte, bits in enumerate(room)
        for each in min(
            _arrangements([s for s in slices if s[1].byte == byte], bits),
            key=lambda arrangement: _cost(arrangement, scale),
        )
    ]


def _arrangements(slices: Slices, bits: int) -> Iterator[Slices]:
    """Each order of one byte's slices, with a gap of any width at any one place."""
    spare = bits - sum(piece.width for _, piece in slices)
    for order in permutations(slices):
        for gap, place in product(range(spare + 1), range(len(order) or 1)):
            shift, arrangement = 0, []
            for index, (name, piece) in enumerate(order):
                shift += gap * (index == place)
                arrangement.append((name, piece._replace(shift=shift)))
                shift += piece.width
            yield arrangement


def _cost(slices: Slices, scale: int) -> int:
    """Shifts, and masks. A right shift of a byte's top slice needs no mask."""
    total = 0
    for name, piece in slices:
        if name not in FLAGS:
            distance = piece.source_bit + scale * (name == "input") - piece.shift
            is_alone = piece.shift + piece.width == 8 and distance == -piece.shift
            total += SHIFT_COSTS[abs(distance) % 8] + MASK_COST * (not is_alone)
    return total
