"""C expressions that extract a packed node's bit fields from the bytes that have been read."""

from id3gen.codegen.c.literals import fast_for_bits
from id3gen.codegen.packed.bit_slices import BitSlice
from id3gen.codegen.packed.layout import NodeLayout


def byte_name(index: int) -> str:
    """The walker's variable for a byte of the node."""
    return f"byte{index}" if index else "head"


def bit_field(layout: NodeLayout, name: str, scale: int = 0) -> str:
    """The value of a field, times 2**scale."""
    pieces = layout.fields[name]
    if not pieces:
        return "0u"
    c_type = fast_for_bits(sum(piece.width for piece in pieces) + scale)
    cast = f"({c_type})"
    terms = [_term(layout, piece, scale, cast) for piece in pieces]
    if len(terms) > 1:
        return f"{cast}({' | '.join(terms)})"
    return terms[0] if terms[0].startswith(cast) else cast + terms[0]


def _term(layout: NodeLayout, piece: BitSlice, scale: int, cast: str) -> str:
    """One piece, moved to its place in the value. It is masked only if other bits would remain."""
    distance = piece.source_bit + scale - piece.shift
    right, mask = max(-distance, 0), (1 << piece.width) - 1 << piece.shift
    term = byte_name(piece.byte)
    if right:
        term = f"(uint_fast8_t)({term} >> {right})"
    if (layout.used_bits(piece.byte) & ~mask) >> right:
        term = f"({term} & 0x{mask >> right:02X}u)"
    return f"{cast}({cast}{term} << {distance})" if distance > 0 else term
