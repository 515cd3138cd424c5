"""python -m benchmarks.worst_case --data FOLDER; docs/benchmarks/wcet.md has the method."""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

import id3gen

TABLES = ("letter", "digits", "soybean", "concrete")
LIMITS = (600, 2000, 8000)


def outcome(frame, limit, board):
    """The test score in percent, the bound, and the slowest time that `verify` saw."""
    is_test = np.arange(len(frame)) % 10 < 3
    model = id3gen.train(frame[~is_test], cycles=limit, board=board, holdout=0, jobs=1)
    scores = id3gen.evaluate(model, frame[is_test])
    bound = next(point["cycles"] for point in model.about["frontier"]["points"] if point["chosen"])
    seen = id3gen.verify(model, frame[is_test], board=board).cost.worst
    return 100 * (scores.r2 if scores.accuracy is None else scores.accuracy), bound, seen


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--board", default="uno")
    parser.add_argument("--tables", nargs="+", default=TABLES)
    given = parser.parse_args()
    print("| Table | `--cycles` | Proven | Slowest seen | Score |")
    print("|---|--:|--:|--:|--:|")
    for name in given.tables:
        frame = pd.read_csv(given.data / f"{name}.csv", keep_default_na=False, na_values=[""])
        for limit in LIMITS:
            score, bound, seen = outcome(frame, limit, given.board)
            assert seen <= bound <= limit
            print(f"| {name} | {limit:,} | {bound:,} | {seen:,} | {score:.1f} |", flush=True)


if __name__ == "__main__":
    main()
