"""Long names cut to fit a picture, yet still told apart."""

from collections.abc import Iterable
from itertools import count, groupby

from rich.cells import cell_len, set_cell_size


def short_names(names: Iterable[str], cells: int) -> dict[str, str]:
    """Each name within `cells`. Those that start alike keep the place where they differ."""
    short = {name: _cut(name, cells) for name in sorted(set(names))}
    for _, run in groupby(list(short), short.__getitem__):
        alike = list(run)
        if len(alike) > 1:
            head = set_cell_size(alike[0], cells // 3).rstrip() + "…"
            room = cells - cell_len(head)
            shared = next(k for k in count() if alike[0][k : k + 1] != alike[-1][k : k + 1])
            # As much of the end as fits, and at least from where they part.
            start = min(shared, max(map(len, alike)) - room)
            start = start if start > 0 else shared  # wide characters
            tails = [name[start:] for name in alike]
            cut = short_names(tails, room) if room > 2 else {tail: tail for tail in tails}
            short |= {name: head + cut[tail] for name, tail in zip(alike, tails, strict=True)}
    return short


def _cut(text: str, cells: int) -> str:
    return text if cell_len(text) <= cells else set_cell_size(text, cells - 1) + "…"
