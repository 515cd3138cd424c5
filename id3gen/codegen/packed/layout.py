"""The candidate bit layouts of a packed split, each with an estimate of its size.

A split is a head byte, then bytes of bit fields, then the whole bytes of its threshold. The highest
values of the head mark a leaf. Otherwise its high bits hold the jump, and its low `head_bits` hold
fields that did not fit in the other bytes.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from id3gen.codegen.packed.bit_slices import BitSlice, place_fields
from id3gen.codegen.packed.groups import SplitGroup
from id3gen.codegen.packed.thresholds import ThresholdCoding
from id3gen.model.schema import Schema

MAX_HEAD_BITS = 5
# Approximate bytes of walker code that each choice adds.
FLIP_CODE, OFFSETS_CODE, HEAD_BITS_CODE, PIECE_CODE, BYTE_CODE = 8, 16, 8, 10, 4
# A step of decoding costs a tenth of a split's time, so it must save this many bytes a split.
STEP_PRICE = 0.15


@dataclass(frozen=True)
class NodeLayout:
    groups: list[SplitGroup]
    codings: list[ThresholdCoding]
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
    def halves(self) -> bool:
        """Whether some thresholds are compared by their upper half first."""
        return any(map(self.by_halves, self.groups, self.codings))

    def by_halves(self, group: SplitGroup, coding: ThresholdCoding) -> bool:
        """It needs a signed 32-bit threshold whose low three bytes are stored unchanged."""
        plain = not (coding.reads_whole or coding.shift or coding.base & 0xFFFFFF)
        wide = group.kind == "number" and group.is_signed and group.size == 4
        return self.flips and wide and plain and coding.bits >= 24

    @property
    def scale(self) -> int:
        """A column's number times 2**scale is its offset."""
        return 0 if self.by_offset or not self.groups else self.groups[0].size.bit_length() - 1

    @property
    def widths(self) -> dict[str, int]:
        """The bits of each field.

        "turn" is the flip bit and the missing bit. With one group, "cut" is the threshold's bits
        above its whole bytes. "sign" says whether a float is negated.
        """
        return {
            "turn": self.flips + needs_missing_bit(self.groups),
            "input": self.input_bits,
            "sign": needs_sign_bit(self.groups),
            "cut": self.codings[0].bits % 8 if len(self.groups) == 1 else 0,
        }

    @cached_property
    def field_bytes(self) -> int:
        """The bytes of bit fields after the head."""
        return max(0, -(-(sum(self.widths.values()) - self.head_bits) // 8))

    @cached_property
    def fields(self) -> dict[str, list[BitSlice]]:
        room = (self.head_bits, *[8] * self.field_bytes)
        fields = dict(place_fields(tuple(self.widths.items()), room, self.scale))
        turn = [
            BitSlice(p.byte, p.shift + i, 1, 0) for p in fields.pop("turn") for i in range(p.width)
        ]
        return {"flip": turn[:1], "missing": turn[1:], **fields}

    def used_bits(self, byte: int) -> int:
        """A mask of the bits in use in one byte of a node."""
        here = (piece for pieces in self.fields.values() for piece in pieces if piece.byte == byte)
        jump = 0 if byte else 256 - (1 << self.head_bits)
        return jump + sum((1 << piece.width) - 1 << piece.shift for piece in here)

    @cached_property
    def is_usable(self) -> bool:
        """Whether the turn bits share a byte, and a long threshold's odd bits do too.

        The walker inverts both turn bits at once, and joins only one slice to whole bytes.
        """
        turn_bytes = {piece.byte for piece in self.fields["flip"] + self.fields["missing"]}
        return len(turn_bytes) < 2 and (len(self.fields["cut"]) < 2 or self.codings[0].bits < 8)

    @cached_property
    def node_bytes(self) -> list[int]:
        return [1 + self.field_bytes + coding.bits // 8 for coding in self.codings]

    @cached_property
    def cost(self) -> int:
        """Bytes of table and code without leaves, long jumps or sharing, plus a price for time."""
        pieces = len(self.fields["input"][1:] + self.fields["cut"])
        total = FLIP_CODE * self.flips + HEAD_BITS_CODE * bool(self.head_bits) + PIECE_CODE * pieces
        for group, coding, size in zip(self.groups, self.codings, self.node_bytes, strict=True):
            total += size * (len(group.splits) + BYTE_CODE) + coding.overhead
            total += self.by_offset * self.offset_size * len(group.inputs)
            steps = pieces + bool(self.head_bits) + coding.steps
            total += round(STEP_PRICE * steps * len(group.splits))
        return total + OFFSETS_CODE * self.by_offset


def needs_missing_bit(groups: list[SplitGroup]) -> bool:
    return any(group.missing_direction == "by bit" for group in groups)


def needs_sign_bit(groups: list[SplitGroup]) -> bool:
    return any(group.negates for group in groups)


def layouts(groups: list[SplitGroup], schema: Schema, flips: bool) -> Iterator[NodeLayout]:
    """The cheapest layout, then each that is cheaper still by taking bits from the jump."""
    best = None
    for head_bits in range(MAX_HEAD_BITS + 1):
        usable = (each for each in _variants(groups, schema, flips, head_bits) if each.is_usable)
        layout = min(usable, key=lambda each: each.cost, default=None)
        if layout and (best is None or layout.cost < best):
            best = layout.cost
            yield layout


def _variants(
    groups: list[SplitGroup], schema: Schema, flips: bool, head_bits: int
) -> Iterator[NodeLayout]:
    is_array = len({feature.type for feature in schema.features}) == 1
    # No field starts later than it would if each took four bytes.
    stride = groups[0].size if is_array and groups else 4
    last_column = max((int(group.inputs[-1]) for group in groups), default=0)
    offset_size = 1 + (stride * last_column > 0xFF) + (stride * last_column > 0xFFFF)
    last_inputs = {True: sum(len(group.inputs) for group in groups) - 1} if groups else {}
    if not groups or (is_array and len(groups) == 1):
        last_inputs[False] = last_column
    for by_offset, last_input in last_inputs.items():
        input_bits = last_input.bit_length()
        other_bits = input_bits + flips + needs_missing_bit(groups) + needs_sign_bit(groups)
        for codings in _codings(groups, (head_bits - other_bits) % 8):
            yield NodeLayout(groups, codings, flips, by_offset, input_bits, head_bits, offset_size)


def _codings(groups: list[SplitGroup], spare_bits: int) -> Iterator[list[ThresholdCoding]]:
    if len(groups) != 1:
        yield [_whole_bytes(group) for group in groups]
        return
    full = 8 * groups[0].threshold_size
    for bits in [*range(8, full + 1, 8), *range(spare_bits, full, 8)]:
        yield [groups[0].threshold_encoder.coding(bits)]
        if bits % 8 > 1:  # With one bit fewer, the threshold's odd bits may fit in one byte.
            yield [groups[0].threshold_encoder.coding(bits - 1)]


def _whole_bytes(group: SplitGroup) -> ThresholdCoding:
    codings = [group.threshold_encoder.coding(8 * size) for size in range(group.threshold_size + 1)]
    return min(codings, key=lambda c: c.bits // 8 * (len(group.splits) + BYTE_CODE) + c.overhead)
