"""Time reading a large table against pandas.read_csv.

    python benchmarks/reading.py [--rows 1000000] [--repeats 3]

id3gen's time covers everything up to the encoded matrix; pandas is told the file's dialect.
"""

import argparse
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl

from id3gen.data.loading import load_dataset

COLUMNS = 20


def tables(rows):
    """Each case's name, its bytes, and what pandas must be told."""
    rng = np.random.default_rng(0)
    floats = pl.DataFrame(rng.normal(size=(rows, COLUMNS)).round(5))
    integers = pl.DataFrame(rng.integers(0, 1024, (rows, COLUMNS)))
    floats.columns = integers.columns = names = [f"sensor{index}" for index in range(COLUMNS)]
    label = pl.Series("label", rng.choice(["idle", "walk", "run"], rows))
    categorical = [
        pl.Series(name, rng.choice(["low", "mid", "high", ""], rows)) for name in names[:5]
    ]
    clock = pl.Series("time", np.datetime64("2024-01-01", "ms") + np.arange(rows) * 20)
    plain = floats.with_columns(label)

    yield "floats", plain.write_csv(), {}
    yield "whole numbers", integers.with_columns(label).write_csv(), {}
    yield "regression", floats.write_csv(), {}
    yield (
        "times, words and gaps",
        plain.with_columns(*categorical).insert_column(0, clock).write_csv(),
        {},
    )
    semicolons = plain.write_csv(separator=";", decimal_comma=True)
    yield "decimal commas", semicolons, {"sep": ";", "decimal": ","}
    yield "spaces", plain.write_csv(separator=" ").replace(" ", "  "), {"sep": r"\s+"}
    yield "banner, cut-off end", f"== log ==\n{plain.write_csv()}0.5,0.", {"skiprows": 1}
    lines = plain.select(*names[:6], "label").write_csv().splitlines(keepends=True)
    lines[50::100] = ["0.51,0.2-0.3,1,2,3,4,5,6,7,run\n"] * len(lines[50::100])
    yield "capture of 6 channels, 1% joined lines", "".join(lines), {"on_bad_lines": "skip"}


def best_times(read, repeats):
    """Elapsed seconds, and CPU seconds, which a busy machine disturbs less."""
    times = []
    for _ in range(repeats):
        start, cpu_start = time.perf_counter(), time.process_time()
        read()
        times.append((time.perf_counter() - start, time.process_time() - cpu_start))
    return np.min(times, axis=0)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    print("| Table | id3gen (s) | pandas (s) | Ratio | CPU ratio |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "table.csv"
        for name, text, dialect in tables(arguments.rows):
            path.write_text(text)
            ours = best_times(partial(load_dataset, path), arguments.repeats)
            theirs = best_times(partial(pd.read_csv, path, **dialect), arguments.repeats)
            figures = [f"{figure:.2f}" for figure in (ours[0], theirs[0], *(ours / theirs))]
            print(f"| {name} | {' | '.join(figures)} |", flush=True)


if __name__ == "__main__":
    main()
