"""The bit layouts that could hold a graph's tests, each with the bytes that it would take.

A test is a head byte, some more bytes of small fields, and the whole bytes of its cut. The head's
high values mark a leaf; its others hold the jump, above any bits that the other bytes could not.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from id3gen.codegen.cuts import CutCoding
from id3gen.codegen.groups import Group
from id3gen.model.schema import Schema

MOST_HEAD_BITS = 4
# Roughly what each choice adds to the walker, in bytes of code.
FLIP_CODE, OFFSETS_CODE, HEAD_BITS_CODE, BYTE_CODE = 8, 14, 8, 4


class Piece(NamedTuple):
    """`width` bits of a field, from bit `place` up, kept in a node's `byte` from bit `shift` up."""

    byte: int
    shift: int
    width: int
    place: int


@dataclass(frozen=True)
class Layout:
    groups: list[Group]
    codings: list[CutCoding]
    flips: bool  # Whether a bit says which child the jump leads to.
    by_offset: bool  # Whether inputs are found through a table of offsets, or else by column.
    input_bits: int
    head_bits: int
    offset_size: int

    @property
    def inputs(self) -> list[int]:
        """The features, in the order of the table of offsets."""
        return [feature for group in self.groups for feature in group.inputs.tolist()]

    @property
    def widths(self) -> dict[str, int]:
        """Bits of each small field. With one group, the cut's odd bits are one too."""
        return {
            "input": self.input_bits,
            "cut": self.codings[0].bits % 8 if len(self.groups) == 1 else 0,
            "missing": any(group.missing_goes == "by bit" for group in self.groups),
            "flip": self.flips,
        }

    @cached_property
    def field_bytes(self) -> int:
        """After the head."""
        return max(0, -(-(sum(self.widths.values()) - self.head_bits) // 8))

    @cached_property
    def fields(self) -> dict[str, list[Piece]]:
        """Each field goes whole into the first byte with room, or else into all that have some."""
        room = {**dict.fromkeys(range(1, self.field_bytes + 1), 8), 0: self.head_bits}
        used = dict.fromkeys(room, 0)
        fields: dict[str, list[Piece]] = {}
        for name, width in self.widths.items():
            fields[name], place = [], 0
            for byte in [b for b in room if room[b] - used[b] >= width][:1] or room:
                if taken := min(width - place, room[byte] - used[byte]):
                    fields[name].append(Piece(byte, used[byte], taken, place))
                    used[byte] += taken
                    place += taken
        return fields

    @cached_property
    def cost(self) -> int:
        """Bytes of table and code, but for leaves, long jumps and sharing."""
        total = FLIP_CODE * self.flips + HEAD_BITS_CODE * bool(self.head_bits)
        for group, coding in zip(self.groups, self.codings, strict=True):
            size = 1 + self.field_bytes + coding.bits // 8
            total += size * (len(group.tests) + BYTE_CODE) + coding.extra
            total += self.by_offset * self.offset_size * len(group.inputs)
        return total + OFFSETS_CODE * self.by_offset


def layouts(groups: list[Group], schema: Schema, flips: bool) -> Iterator[Layout]:
    """The cheapest layout, then each that is cheaper still by taking bits from the jump."""
    best = None
    for head_bits in range(MOST_HEAD_BITS + 1):
        layout = min(_variants(groups, schema, flips, head_bits), key=lambda each: each.cost)
        if best is None or layout.cost < best:
            best = layout.cost
            yield layout


def _variants(groups: list[Group], schema: Schema, flips: bool, head_bits: int) -> Iterator[Layout]:
    is_array = len({feature.type for feature in schema.features}) == 1
    # No field starts later than it would if each took four bytes.
    stride = groups[0].size if is_array and groups else 4
    last_column = max((int(group.inputs[-1]) for group in groups), default=0)
    offset_size = 1 + (stride * last_column > 0xFF) + (stride * last_column > 0xFFFF)
    ways = {True: max(sum(len(group.inputs) for group in groups) - 1, 0)}
    if not groups or (is_array and len(groups) == 1):
        ways[False] = last_column
    for by_offset, last_input in ways.items():
        input_bits = last_input.bit_length()
        others = input_bits + flips + any(group.missing_goes == "by bit" for group in groups)
        for codings in _codings(groups, (head_bits - others) % 8):
            yield Layout(groups, codings, flips, by_offset, input_bits, head_bits, offset_size)


def _codings(groups: list[Group], spare_bits: int) -> Iterator[list[CutCoding]]:
    if len(groups) != 1:
        yield [_whole_bytes(group) for group in groups]
        return
    full = 8 * groups[0].cut_size
    for bits in [*range(8, full + 1, 8), *range(spare_bits, full, 8)]:
        yield [groups[0].stored_cuts.coding(bits)]


def _whole_bytes(group: Group) -> CutCoding:
    codings = [group.stored_cuts.coding(8 * size) for size in range(group.cut_size + 1)]
    return min(codings, key=lambda c: c.bits // 8 * (len(group.tests) + BYTE_CODE) + c.extra)
