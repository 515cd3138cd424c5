"""Time training and prediction against scikit-learn, Weka's J48 and LightGBM.

    python benchmarks/training.py [PART ...] [--data FOLDER] [--threads N] [--full] [--cpu-time]

The parts are cart, forest, c45, boost, predict, cli, scaling, memory and compile. Made-up tables
have 20 float32 features. --data adds the tables of a folder that have at least 1,000 rows and only
numbers for features. --full adds the cases on which a peer takes a minute or more. On a busy
machine use --threads 1 --cpu-time, which counts processor time in place of the clock.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from functools import cache, partial
from pathlib import Path

import lightgbm
import numpy as np
import polars as pl
import weka
from sklearn import datasets, ensemble, tree

import id3gen
from id3gen.common.threads import thread_count
from id3gen.data.loading import load_dataset

FEATURES = 20
MILLION = 1_000_000
UNPRUNED = {"algorithm": "cart", "prune": "none"}
BOOST = {"algorithm": "boost", "trees": 100, "max_leaves": 31, "min_samples_leaf": 20}

PEER_SCRIPT = """
import pickle, sys, pandas, sklearn.tree
table = pandas.read_csv(sys.argv[1])
model = sklearn.tree.DecisionTreeClassifier().fit(table.iloc[:, :-1], table.iloc[:, -1])
pickle.dump(model, open(sys.argv[2], "wb"))
"""
MEMORY_SCRIPT = """
import json, re, sys, numpy, id3gen
def resident(field):
    return 1024 * int(re.search(field + r":\\s+(\\d+)", open("/proc/self/status").read())[1])
options = json.loads(sys.argv[3])
id3gen.train(numpy.load(sys.argv[1], "r")[:2000].copy(), numpy.load(sys.argv[2])[:2000], **options)
before = resident("VmRSS")
X, y = numpy.load(sys.argv[1]), numpy.load(sys.argv[2])
id3gen.train(X, y, **options)
print((resident("VmHWM") - before) / X.nbytes)
"""


@cache
def made_up(task, rows):
    if task == "regression":
        X, y = datasets.make_friedman1(rows, FEATURES, noise=1, random_state=0)
    else:
        classes = int(task.split()[0])
        X, y = datasets.make_classification(
            rows, FEATURES, n_informative=10, n_classes=classes, random_state=0
        )
    return X.astype(np.float32), y


def cases(arguments, largest):
    """Name, X and y. Without --full only the two-class table goes past a tenth of `largest`."""
    for task in ("2 classes", "6 classes", "regression"):
        most = MILLION if arguments.full else largest // (1 if task == "2 classes" else 10)
        for rows in (10**power for power in range(3, 7) if 10**power <= most):
            yield f"{task}, {rows:,}", *made_up(task, rows)
    for path in sorted(arguments.data.glob("*.csv")) if arguments.data else ():
        if path.stem != "reference" and len(table := load_dataset(path)) >= 1000:  # noqa: SIM102
            if not any(feature.categories for feature in table.schema.features):
                yield f"{path.stem}, {len(table):,}", np.ascontiguousarray(table.X), table.y


def clock():
    if "--cpu-time" in sys.argv:
        return time.process_time() + os.times().children_user + os.times().children_system
    return time.perf_counter()


def best_time(run, seconds=0.4):
    """The best of as many runs as start within `seconds`."""
    times, deadline = [], time.perf_counter() + seconds
    while not times or time.perf_counter() < deadline:
        start = clock()
        run()
        times.append(clock() - start)
    return min(times)


def task_of(y):
    return "regress" if y.dtype.kind == "f" else "classify"


def train(X, y, threads, **options):
    return id3gen.train(X, y, task=task_of(y), holdout=0, jobs=threads, **options)


def our_time(X, y, threads, **options):
    train(X[:: len(X) // 500], y[:: len(X) // 500], threads, **options)  # loads the kernels
    return best_time(lambda: train(X, y, threads, **options), 1 if len(X) >= 10**5 else 0.4)


def peer(module, name, y, **options):
    kind = "Regressor" if task_of(y) == "regress" else "Classifier"
    return getattr(module, name + kind)(random_state=0, **options)


def print_ratios(title, columns, rows):
    """Each row is a name, the peer's seconds, and ours for each of `columns`."""
    print(f"\n| {title} | peer, ms | {' | '.join(f'{name}, ms | ratio' for name in columns)} |")
    print(f"|---|--:|{'--:|--:|' * len(columns)}")
    ratios = []
    for name, theirs, *ours in rows:
        ratios.append(theirs / np.array(ours))
        cells = " | ".join(f"{1000 * seconds:,.1f} | {theirs / seconds:.1f}" for seconds in ours)
        print(f"| {name} | {1000 * theirs:,.1f} | {cells} |", flush=True)
    means = " | ".join(f" | **{mean:.1f}**" for mean in np.exp(np.log(ratios).mean(axis=0)))
    print(f"| **geometric mean** | | {means} |")


def one_tree(title, rows, arguments, **options):
    """The peers use one thread for one tree, so ours is timed on one as well as on all."""
    counts = sorted({1, arguments.threads})
    timed = (
        (name, seconds, *(our_time(X, y, threads, **options) for threads in counts))
        for name, X, y, seconds in rows
    )
    print_ratios(title, [f"{threads} thread(s)" for threads in counts], timed)


def cart(arguments):
    rows = (
        (name, X, y, best_time(partial(peer(tree, "DecisionTree", y).fit, X, y)))
        for name, X, y in cases(arguments, MILLION)
        if len(X) < MILLION or arguments.full
    )
    one_tree("CART against scikit-learn", rows, arguments, **UNPRUNED)


def c45(arguments):
    def rows():
        for name, X, y in cases(arguments, MILLION // 10):
            if task_of(y) == "classify":
                table = load_dataset(X, y)
                yield name, X, y, weka.j48(table, table.take(np.arange(1)), seconds=1).seconds

    one_tree("C4.5 against J48", rows(), arguments, algorithm="c45")


def forest(arguments):
    def rows():
        for name, X, y in cases(arguments, MILLION if arguments.full else MILLION // 10):
            trees = 100 if len(X) <= 2000 else 20 if len(X) < MILLION else 4
            theirs = peer(ensemble, "RandomForest", y, n_estimators=trees, n_jobs=arguments.threads)
            ours = our_time(X, y, arguments.threads, algorithm="forest", trees=trees)
            yield f"{name}, {trees} trees", best_time(partial(theirs.fit, X, y)), ours

    print_ratios("Forest against scikit-learn", ["ours"], rows())


def boost(arguments):
    def rows():
        for name, X, y in cases(arguments, MILLION):
            theirs = peer(lightgbm, "LGBM", y, n_jobs=arguments.threads, verbose=-1)
            ours = our_time(X, y, arguments.threads, **BOOST)
            yield name, best_time(partial(theirs.fit, X, y)), ours

    print_ratios("Boosting against LightGBM", ["ours"], rows())


def predict(arguments):
    X, y = made_up("2 classes", MILLION)
    seen, threads = (X[:10_000], y[:10_000]), arguments.threads
    pairs = {
        "tree": (peer(tree, "DecisionTree", y), UNPRUNED),
        "20 trees": (
            peer(ensemble, "RandomForest", y, n_estimators=20, n_jobs=threads),
            {"algorithm": "forest", "trees": 20},
        ),
    }

    def rows():
        for name, (theirs, options) in pairs.items():
            models = theirs.fit(*seen), train(*seen, threads, **options)
            for size in (1000, 30_000, MILLION):
                yield (
                    f"{name}, {size:,}",
                    *(best_time(partial(m.predict, X[:size])) for m in models),
                )

    print_ratios("Prediction against scikit-learn", ["ours"], rows())


def run(*command, **settings):
    command = [sys.executable, *map(str, command)]
    return subprocess.run(command, check=True, capture_output=True, text=True, **settings).stdout


def cli(arguments):
    def rows(folder):
        for size in (1000, 10_000, 100_000, MILLION)[: 4 if arguments.full else 3]:
            X, y = made_up("2 classes", size)
            table, output = folder / "table.csv", folder / "model.json"
            pl.DataFrame(X).with_columns(label=y).write_csv(table)
            flags = "--algorithm", "cart", "--prune", "none", "--holdout", 0
            ours = partial(run, "-m", "id3gen", "train", table, "-o", output, *flags)
            theirs = partial(run, "-c", PEER_SCRIPT, table, folder / "model.pickle")
            yield f"2 classes, {size:,}", best_time(theirs, 1.5), best_time(ours, 1.5)

    with tempfile.TemporaryDirectory() as folder:
        print_ratios(
            "`id3gen train` against a pandas and scikit-learn script", ["ours"], rows(Path(folder))
        )


def scaling(arguments):
    print(
        "\n| Depth 8 | 10,000 rows, ms | 100,000 | ratio | 1,000,000 | ratio |\n|---|" + "--:|" * 5
    )
    X, y = made_up("2 classes", MILLION)
    for options in (UNPRUNED, *({"algorithm": name} for name in ("c45", "forest"))):
        small, medium, large = (
            1000
            * min(
                our_time(X[:rows], y[:rows], arguments.threads, max_depth=8, **options)
                for _ in range(2)
            )
            for rows in (10_000, 100_000, MILLION)
        )
        cells = f"{medium:.0f} | {medium / small:.1f} | {large:.0f} | {large / medium:.1f}"
        print(f"| {options['algorithm']} | {small:.0f} | {cells} |", flush=True)


def memory(arguments):
    print("\n| 1,000,000 rows | peak memory, the data included, over the float32 data |\n|---|--:|")
    with tempfile.TemporaryDirectory() as folder:
        files = Path(folder, "X.npy"), Path(folder, "y.npy")
        for file, array in zip(files, made_up("2 classes", MILLION), strict=True):
            np.save(file, array)
        for options in (UNPRUNED, *({"algorithm": name} for name in ("c45", "forest", "boost"))):
            settings = json.dumps(options | {"holdout": 0, "jobs": arguments.threads})
            ratio = float(run("-c", MEMORY_SCRIPT, *files, settings))
            print(f"| {options['algorithm']} | {ratio:.1f} |", flush=True)


def compile_time(arguments):
    table = Path(__file__).parent.parent / "host_data" / "penguins.csv"
    with tempfile.TemporaryDirectory() as folder:
        settings = {"env": os.environ | {"NUMBA_CACHE_DIR": folder}, "cwd": folder}
        command = partial(run, "-m", "id3gen", "train", table, "-o", "model.json", **settings)
        first, second = best_time(command, 0), best_time(command, 0)
    print(f"\n`id3gen train penguins.csv`: {first:.1f} s on first use, then {second:.1f} s.")


def main():
    parts = {
        part.__name__: part for part in (cart, forest, c45, boost, predict, cli, scaling, memory)
    }
    parts["compile"] = compile_time
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", default=list(parts))
    parser.add_argument("--data", type=Path)
    parser.add_argument("--threads", type=int, default=thread_count(None))
    parser.add_argument("--full", action="store_true")
    parser.add_argument("--cpu-time", action="store_true")
    arguments = parser.parse_args()
    for name in arguments.parts:
        parts[name](arguments)


if __name__ == "__main__":
    main()
