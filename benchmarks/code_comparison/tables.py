"""The results as the Markdown tables of docs/benchmarks/generated-code.md."""

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

from benchmarks.code_comparison.generators import PEERS

MIN_AGREEMENT = 0.95
FLASH_AIM = 2.5
CHIPS = {"AVR, in cycles": ("uno", "mega"), "Cortex-M0, in instructions": ("microbit",)}
BUILDS = {"size": "Default", "half": "In half the flash", "speed": "`--optimize speed`"}
KINDS = {"tree": "tree", "hard": "hard votes", "soft": "soft votes"}


def report(results: pd.DataFrame) -> Iterator[str]:
    cases = ratios(results)
    yield _summary(cases, ratios(results[results.agreement >= MIN_AGREEMENT]))
    yield _kinds(cases)
    yield _misses(cases[cases["size less"] < FLASH_AIM])
    yield _tools(results)
    for title, boards in CHIPS.items():
        yield f"### {title}\n\n{_cases(cases[cases.board.isin(boards)])}"


def ratios(results: pd.DataFrame) -> pd.DataFrame:
    """For each case and board, each build's flash and speed against the best peer's."""
    keys = ["case", "splits", "board"]
    best = results[results.tool.isin(PEERS)].groupby(keys, sort=False)[["flash", "time"]].min()
    builds = {each: results[results.tool == f"id3gen {each}"].set_index(keys) for each in BUILDS}
    columns = {"peer flash": best.flash, "peer time": best.time}
    for name, build in builds.items():
        columns[f"{name} time"] = build.time
        columns[f"{name} less"] = best.flash / build.flash
        columns[f"{name} gain"] = best.time / build.time
    return builds["size"].assign(**columns).reset_index()


def _times(ratio: float) -> str:
    return f"{ratio:.2f}x" if ratio < 10 else f"{ratio:.1f}x"


def _mean(ratios: pd.Series) -> str:
    return _times(np.exp(np.log(ratios).mean()))


def _summary(cases: pd.DataFrame, faithful: pd.DataFrame) -> str:
    titles = ("Build", "Less flash", "Worst", "Faster", "Worst", "Against peers that agree")
    rows = []
    for build, title in BUILDS.items():
        less, gain = f"{build} less", f"{build} gain"
        figures = (text for c in (less, gain) for text in (_mean(cases[c]), _times(cases[c].min())))
        rows.append((title, *figures, f"{_mean(faithful[less])}, {_mean(faithful[gain])}"))
    return _markdown(titles, rows)


def _kinds(cases: pd.DataFrame) -> str:
    """Each build's speed, on AVR and then on Cortex-M0."""
    rows = []
    for is_float in (False, True):
        for kind, title in KINDS.items():
            part = cases[(cases.kind == kind) & ((cases.dtype == "float32") == is_float)]
            chips = [part[part.board.isin(boards)] for boards in CHIPS.values()]
            columns = ("size less", *(f"{build} gain" for build in BUILDS))
            figures = (", ".join(_mean(chip[column]) for chip in chips) for column in columns)
            if len(part):
                rows.append((f"{'Floats' if is_float else 'Integers'}, {title}", *figures))
    return _markdown(
        ("Kind", "Default: less flash", "Default: faster", *list(BUILDS.values())[1:]), rows
    )


def _misses(cases: pd.DataFrame) -> str:
    titles = ("Case", "Board", "Splits", "Aim", "Table", "Code", "Even bits", "Entropy")
    rows = (
        (
            *row[["case", "board", "splits"]],
            row["peer flash"] // FLASH_AIM,
            row.table,
            row.flash - row.table,
            *row[["even", "entropy"]],
        )
        for _, row in cases.iterrows()
    )
    return _markdown(titles, rows, texts=2)


def _tools(results: pd.DataFrame) -> str:
    titles = ("Tool", "Cases", "Most static RAM", "Most stack", "Mean agreement", "Least")
    rows = (
        (
            tool,
            len(part),
            part.ram.max(),
            part["stack"].max(),
            *(f"{share:.1%}" for share in (part.agreement.mean(), part.agreement.min())),
        )
        for tool, part in results.groupby("tool", sort=False)
    )
    return _markdown(titles, rows)


def _cases(cases: pd.DataFrame) -> str:
    titles = ("Case", "Splits", "Peer flash", "Flash", "Peer time", "Default", "Half", "Speed")
    named = cases.assign(case=cases.case + np.where(cases.board == "mega", " (Mega)", ""))
    columns = ["case", "splits", "peer flash", "flash", "peer time", *(f"{b} time" for b in BUILDS)]
    return _markdown(titles, named[columns].itertuples(index=False))


def _markdown(titles: tuple[str, ...], rows: Iterable[tuple], texts: int = 1) -> str:
    """The first `texts` columns are flush left."""
    lines = [
        f"| {' | '.join(cell if isinstance(cell, str) else f'{cell:,.0f}' for cell in row)} |"
        for row in (titles, *rows)
    ]
    return "\n".join([lines[0], "|" + "---|" * texts + "--:|" * (len(titles) - texts), *lines[1:]])
