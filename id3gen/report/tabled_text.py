"""Text for a terminal that remembers its tables, so that a notebook can show them as tables."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from id3gen.report.markup import markup


class Grid(NamedTuple):
    rows: Sequence[Sequence[str]]
    figures: range  # the columns that are set to the right
    has_heading: bool = True


class TabledText(str):
    blocks: list[str | Grid]

    def _repr_html_(self) -> str:
        return markup("report/tables.html.j2", blocks=self.blocks)


def tabled(text: str, *blocks: str | Grid) -> TabledText:
    """`text`, for which a notebook shows `blocks`."""
    result = TabledText(text)
    result.blocks = list(blocks)
    return result


def joined(parts: Iterable[str], separator: str = "\n\n") -> TabledText:
    """As `separator.join(parts)`, but the parts keep their tables."""
    parts = list(parts)
    blocks = [block for part in parts if part for block in getattr(part, "blocks", [part])]
    return tabled(separator.join(parts), *blocks)
