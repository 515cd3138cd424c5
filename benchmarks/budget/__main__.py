"""python -m benchmarks.budget --data FOLDER; docs/benchmarks/budget.md has the method."""

import argparse
import io
import logging
import os
import re
import subprocess
import sys
import tempfile
import time
import warnings
from functools import partial
from itertools import product
from pathlib import Path

import joblib
import numpy as np
import pandas as pd

import id3gen
from benchmarks.budget import network, peers
from id3gen.device.toolchain.footprint import measure

SETS = {
    # The learner and the search were developed on the first two sets.
    "development": (
        *("letter", "digits", "shuttle", "occupancy", "mushroom", "car", "soybean", "credit_g"),
        *("breast_cancer", "sonar", "vote", "penguins", "segment", "diabetes", "glass"),
        *("ionosphere", "wine", "iris"),
    ),
    "keel": (
        *("magic", "marketing", "texture", "spambase", "splice", "contraceptive", "tic-tac-toe"),
        *("mammographic", "crx", "bands", "bupa", "heart"),
    ),
    # These were set aside, and only faults that they exposed were fixed. Do not tune on them.
    "unseen": (
        *("kr-vs-k", "nursery", "page-blocks", "abalone", "kc1", "yeast1", "pc1", "flare"),
        *("balance", "cm1", "dermatology", "ecoli1", "haberman", "spectfheart", "newthyroid"),
    ),
}
BUDGETS = (512, 1024)
FACTORS = (6, 10)  # of the budget, for the peer
ENOUGH_TEST_ROWS = 1000  # A table with this many needs only one split.
NETWORK_BUDGET = 1024


def find(folder, name):
    return min(folder.glob(f"{name}.*"), default=folder / f"{name}.csv")


def name_of(path):
    return path.name.partition(".")[0]


def read(path):
    if path.suffix == ".csv":
        return pd.read_csv(path, keep_default_na=False, na_values=[""], low_memory=False)
    rows = re.sub(r"(?m)^[@%].*", "", path.read_text("latin-1"))  # KEEL's and Weka's headers
    return pd.read_csv(io.StringIO(rows), header=None, skipinitialspace=True).add_prefix("x")


def test_masks(rows, splits):
    """Three rows in every ten, and other ones in each split."""
    count = 1 if rows * 0.3 >= ENOUGH_TEST_ROWS else splits
    return [(np.arange(rows) - 3 * split) % 10 < 3 for split in range(count)]


def id3gen_accuracy(path, budget, splits):
    """Mean accuracy, in percent."""
    logging.getLogger("id3gen").setLevel(logging.ERROR)
    frame, accuracy = read(path), []
    X, y = frame.iloc[:, :-1], frame.iloc[:, -1].astype(str).str.strip()
    # A column's only fractions may be among the test rows.
    types = {name: "float" for name in X.select_dtypes(float) if (X[name] % 1 > 0).any()}
    options = {"task": "classify", "type": types, "board": "uno", "holdout": 0, "jobs": 1}
    for test in test_masks(len(frame), splits):
        model = id3gen.train(frame[~test], flash=budget, **options)
        accuracy.append(np.mean(model.predict(X[test]).astype(str) == y[test]))
        assert measure(model, "uno").flash <= budget
    return 100 * float(np.mean(accuracy))


def peer_accuracies(path, budgets, splits, cache):
    """{factor: an accuracy for each budget}, and that of a forest with no limit, in percent."""
    warnings.simplefilter("ignore")
    frame, cached = read(path), joblib.Memory(cache, verbose=0).cache
    larger = sorted({budget * factor for budget in budgets for factor in FACTORS})
    tests = test_masks(len(frame), splits)
    best = cached(peers.winners)(frame, tests, larger)
    curves = {factor: [100 * best[budget * factor][0] for budget in budgets] for factor in FACTORS}
    return curves, 100 * cached(peers.plain_forest)(frame, tests)


def network_accuracy(path, splits, cache):
    """In percent, or None unless the table is all numbers, with none missing."""
    warnings.simplefilter("ignore")
    frame, cached = read(path), joblib.Memory(cache, verbose=0).cache
    if frame.iloc[:, :-1].select_dtypes("number").dropna(axis=1).shape[1] < frame.shape[1] - 1:
        return None
    frame.isetitem(-1, frame.iloc[:, -1].astype(str).str.strip())
    return 100 * cached(network.accuracy)(frame, test_masks(len(frame), splits), NETWORK_BUDGET)


def for_each(function, paths, *arguments):
    results = joblib.Parallel(-1)(joblib.delayed(function)(path, *arguments) for path in paths)
    return dict(zip(map(name_of, paths), results, strict=True))


def compare(paths, budgets, splits, cache):
    """{table: {"id3gen" or a factor: accuracies}} and {table: the plain forest's}."""
    own = [for_each(id3gen_accuracy, paths, budget, splits) for budget in budgets]
    found = for_each(peer_accuracies, paths, budgets, splits, cache)
    curves = {name: {"id3gen": [each[name] for each in own]} | found[name][0] for name in found}
    return curves, {name: forest for name, (_, forest) in found.items()}


def with_means(curves, forests):
    lines = ("id3gen", *FACTORS)
    mean = {line: np.mean([curve[line] for curve in curves.values()], axis=0) for line in lines}
    return curves | {"mean": mean}, forests | {"mean": np.mean(list(forests.values()))}


def network_table(own, networks):
    """The mean of each set of tables, given each table's accuracies."""
    lines = [f"| {NETWORK_BUDGET:,} B | Tables | id3gen | Network | Won / lost |", "|---" * 5 + "|"]
    for title, names in (SETS | {"all": networks}).items():
        pairs = np.array([(own[name], networks[name]) for name in names if networks.get(name)])
        if len(pairs):
            (ours, theirs), leads = pairs.mean(axis=0), -np.diff(pairs.round(1))
            counts = f"{(leads > 0).sum()} / {(leads < 0).sum()}"
            lines.append(f"| {title} | {len(pairs)} | {ours:.2f} | {theirs:.2f} | {counts} |")
    return "\n".join(lines)


def markdown_table(budgets, curves, forests):
    sizes = " | ".join(f"{budget:,} B" for budget in budgets)
    lines = [f"| ours / 6x / 10x | {sizes} | Forest |", "|---" * (len(budgets) + 2) + "|"]
    for name, curve in curves.items():
        digits = 2 if name == "mean" else 1
        cells = [
            " / ".join(f"{value:.{digits}f}" for value in values)
            + " ▼" * bool(round(values[0], digits) < round(values[1], digits))
            for values in zip(*curve.values(), strict=True)
        ]
        lines.append(f"| {name} | {' | '.join(cells)} | {forests[name]:.{digits}f} |")
    return "\n".join(lines)


def time_searches(paths, budgets):
    """Of the whole command, compilers included. A first run fills the caches."""
    print("| Table | --flash | Seconds | Processor seconds |\n|---|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "id3gen", "train", "-o", f"{folder}/model.json"]
        run = partial(subprocess.run, check=True, capture_output=True)
        run([*command, paths[0], "--flash", "512"])
        for path, budget in product(paths, budgets):
            start, used = time.perf_counter(), sum(os.times()[:4])
            run([*command, path, "--flash", str(budget)])
            seconds, used = time.perf_counter() - start, sum(os.times()[:4]) - used
            print(f"| {name_of(path)} | {budget:,} | {seconds:.1f} | {used:.1f} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="a folder of tables, as NAME.*")
    parser.add_argument("--tables", nargs="+", default=["development"], help="or sets of them")
    parser.add_argument("--splits", type=int, default=1, help="for each small table")
    parser.add_argument("--flash", type=int, nargs="+", default=BUDGETS, help="the budgets")
    parser.add_argument("--network", action="store_true", help="only compare with the network")
    parser.add_argument("--cache", type=Path, help="a folder to keep the peers' results in")
    parser.add_argument("--time", action="store_true", help="only time the searches")
    arguments = parser.parse_args()
    names = [name for given in arguments.tables for name in SETS.get(given, [given])]
    paths = [find(arguments.data, name) for name in names]
    budgets, splits, cache = arguments.flash, arguments.splits, arguments.cache
    if arguments.time:
        time_searches(paths, budgets)
    elif arguments.network:
        networks = for_each(network_accuracy, paths, splits, cache)
        numeric = [path for path in paths if networks[name_of(path)]]
        print(network_table(for_each(id3gen_accuracy, numeric, NETWORK_BUDGET, splits), networks))
    else:
        print(markdown_table(budgets, *with_means(*compare(paths, budgets, splits, cache))))


if __name__ == "__main__":
    main()
