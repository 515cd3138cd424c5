"""Anomaly models against k-means and an isolation forest, and `--unknown` on classes left out.

    python -m benchmarks.anomalies --data FOLDER [tables] [signals] [unknown] [--sets NAME...]

FOLDER holds `anomaly/` and `signals/`. Time is counted in an emulated micro:bit.
"""

import argparse
import logging
from pathlib import Path

import jinja2
import numpy as np
import pandas as pd
from sklearn.cluster import KMeans
from sklearn.ensemble import IsolationForest
from sklearn.metrics import roc_auc_score

import id3gen
from benchmarks.code_comparison.measuring import Program, measure
from benchmarks.signals import split
from id3gen.codegen.c.header import render_header

BOARD, FLASH, FALSE_ALARMS, UNKNOWN = "microbit", 2048, 0.01, 0.1
FOR_DESIGN = ("annthyroid", "cardio", "pageblocks", "vowels")
HELD_BACK = ("mammography", "shuttle", "waveform")
SKAB_TRAINING_ROWS, SKAB_WINDOW = 400, 16
SKAB_RUNS = {"used for design": slice(0, None, 2), "held back": slice(1, None, 2)}
CENTRES, TIMED_ROWS = 32, 20
ACCURACY = {"AUC": ".3f", "k-means": ".3f", "Forest": ".3f", "False alarms": ".2%", "Caught": ".0%"}
COST = {"Flash": ",.0f", "Time": ",.0f", "k-means, float": ",.0f", "k-means, int8": ",.0f"}


def reference_scores(train, test, seed):
    """Of k-means and the forest, in floating point, on the same inputs."""
    mean, spread = train.mean(axis=0), train.std(axis=0)
    spread = np.where(spread > 1e-6 * np.abs(mean), spread, 1)
    kmeans = KMeans(min(CENTRES, len(train)), n_init=1, random_state=seed)
    kmeans.fit((train - mean) / spread)
    forest = IsolationForest(n_estimators=100, random_state=seed).fit(train)
    scores = kmeans.transform((test - mean) / spread).min(axis=1), -forest.score_samples(test)
    return scores, (kmeans.cluster_centers_, mean, 1 / spread)


def times(model, rows, centres, means, factors):
    """Instructions for a row: of the model, and of k-means in floats and in bytes."""
    template = jinja2.Template(Path(__file__).with_name("kmeans.c.j2").read_text())
    dtype, found = str(model.schema.features[0].type), []
    for in_bytes in (None, False, True):
        cells = np.rint(8 * centres).clip(-127, 127).astype(int) if in_bytes else centres
        source = template.render(
            in_bytes=in_bytes, centres=cells.tolist(), means=means, factors=factors
        )
        call = "model_predict" if in_bytes is None else "(int)nearest"
        source = f'#include "model.h"\n{source}\nint subject(const float *x) '
        source += f"{{ return {call}((const model_input_t *)x); }}\n"
        program = Program({"model.h": render_header(model, "model"), "subject.c": source}, dtype)
        found.append(measure(program, rows[:TIMED_ROWS], BOARD, "size").time)
    return found


def compare(train, test, is_anomaly, seed, timed=False, **options):
    """`is_anomaly` has an entry for each row, or window, of `test`."""
    options = {"flash": FLASH, "board": BOARD, "false_alarms": FALSE_ALARMS} | options
    model = id3gen.train(train, task="anomaly", seed=seed, **options)
    matrix, scores = model.features_of(test).astype(float), model.anomaly_score(test)
    if callable(is_anomaly):
        is_anomaly = is_anomaly(len(scores))
    references, kmeans = reference_scores(model.features_of(train).astype(float), matrix, seed)
    is_flagged = scores > model.threshold
    return model, [
        *(roc_auc_score(is_anomaly, each) for each in (scores, *references)),
        is_flagged[~is_anomaly].mean(),
        is_flagged[is_anomaly].mean(),
        model.about["frontier"]["points"][0]["flash"],
        *(times(model, matrix, *kmeans) if timed else [np.nan] * 3),
    ]


def table_results(folder, name, seeds):
    table = pd.read_csv(folder / f"{name}.csv")
    is_anomaly, rows = (table.pop("label") == "anomaly").to_numpy(), table
    for seed in seeds:
        normal = np.random.default_rng(seed).permutation(np.flatnonzero(~is_anomaly))
        train = normal[: len(normal) // 2]
        test = np.setdiff1d(np.arange(len(rows)), train)
        sides = rows.iloc[train], rows.iloc[test], is_anomaly[test]
        yield compare(*sides, seed, timed=seed == seeds[0], type="float")[1]


def skab_results(folder, runs, **options):
    """A model for each run, from its first rows. A window has the label of its last row."""
    table = pd.read_csv(folder / "skab.csv").drop(columns="subject")
    for _, run in list(table.groupby("recording"))[runs]:
        run, is_anomaly = run.iloc[:, 1:-1], (run.label == "anomaly").to_numpy()
        train = run[:SKAB_TRAINING_ROWS][~is_anomaly[:SKAB_TRAINING_ROWS]]
        test, labels = run[SKAB_TRAINING_ROWS:], is_anomaly[SKAB_TRAINING_ROWS:]
        if "window" in options:
            labels = labels[options["window"] - 1 :: options["hop"]]
        if labels.any() and not labels.all():
            yield compare(train, test, labels, 0, type="float", **options)[1]


def compare_recordings(train, test, is_normal, **options):
    """Normal recordings first, then the anomalies, so that their windows can be counted."""
    train, normal = train[is_normal(train)].drop(columns="label"), test[is_normal(test)]
    test = pd.concat([normal, test[~is_normal(test)]]).drop(columns="label")
    lengths = normal.groupby("recording").size()
    count = ((lengths - options["window"]) // options["hop"] + 1).clip(lower=0).sum()
    return compare(train, test, lambda total: np.arange(total) >= count, 0, **options)


def tables(folder, sets):
    heading("Table", ACCURACY | COST)
    everything = []
    for title, names in (("Used for design", FOR_DESIGN), ("Held back", HELD_BACK)):
        rows = []
        for name in filter(lambda name: name in (sets or names), names):
            runs = table_results(folder / "anomaly", name, range(3))
            rows.append(np.nanmean(list(runs), axis=0))
            print_row(name, rows[-1], ACCURACY | COST)
        if rows:
            print_row(f"**{title}**", np.mean(rows, axis=0), ACCURACY | COST)
        everything += rows
    print_row("**All**", np.mean(everything, axis=0), ACCURACY | COST)


def signals(folder, sets):
    def read(name):
        return pd.read_csv(folder / "signals" / f"{name}.csv.gz")

    columns = ACCURACY | {"Flash": ",.0f"}
    heading("Signal", columns)
    fan = read("fan")
    sides = fan[fan.subject < 5], fan[fan.subject >= 5]
    model, row = compare_recordings(
        *sides, lambda rows: ~rows.label.str.contains("coin"), window=128, hop=64
    )
    print_row("fan", row, columns)
    # Its few normal recordings are all of one run, so the last quarter of each is the test.
    cwru = read("cwru").drop(columns="subject")
    place = cwru.groupby("recording").cumcount() / cwru.groupby("recording").vib.transform("size")
    sides = cwru[place < 0.75], cwru[place >= 0.75]
    _, row = compare_recordings(*sides, lambda rows: rows.label == "ok", window=512, hop=256)
    print_row("cwru", row, columns)
    for name, options in (("windows", {"window": SKAB_WINDOW, "hop": 2}), ("rows", {})):
        for part, runs in SKAB_RUNS.items():
            results = list(skab_results(folder / "anomaly", runs, **options))
            print_row(f"skab, {name}, {part}", np.mean(results, axis=0), columns)
            print_row("Median of those runs", np.median(results, axis=0), columns)
    moved = model.predict(read("fan_drift").drop(columns="label")) == "anomaly"
    print(f"\nThe fan's model flags {moved.mean():.1%} of fan_drift's {len(moved):,} windows.")


def unknown(folder, sets, most_classes):
    columns = {"Classes left out": ".0f", "Caught": ".1%", "Refused": ".1%", "Accuracy": ".1%"}
    heading("Set", columns)
    index = pd.read_csv(folder / "signals" / "index.csv", dtype={"test_subjects": str})
    rows = []
    for entry in index[index.name.isin(sets or index.name)].itertuples():
        train, test = split(entry, folder / "signals", validation=False)
        classes = sorted(set(train.label) & set(test.label))
        count, found = min(most_classes, len(classes)), []
        for label in (classes[(2 * k + 1) * len(classes) // (2 * count)] for k in range(count)):
            rate = entry.rate if np.isfinite(entry.rate) else None
            options = {"window": entry.window, "hop": entry.hop, "rate": rate, "board": BOARD}
            model = id3gen.train(train[train.label != label], unknown=UNKNOWN, **options)
            scores = id3gen.evaluate(model, test)
            answered = np.array(scores.confusion)
            found.append(
                [count, scores.caught, scores.false_alarms, answered.trace() / answered.sum()]
            )
        rows.append(np.mean(found, axis=0))
        print_row(entry.name, rows[-1], columns)
    print_row("**Mean**", [np.nan, *np.mean(rows, axis=0)[1:]], columns)


def heading(first, columns):
    print(f"\n| {first} | {' | '.join(columns)} |\n|---|{'--:|' * len(columns)}")


def print_row(name, values, columns):
    pairs = zip(values, columns.values(), strict=False)
    cells = (format(value, form) if np.isfinite(value) else "" for value, form in pairs)
    print(f"| {name} | {' | '.join(cells)} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", default=["tables", "signals", "unknown"])
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--sets", nargs="+")
    parser.add_argument("--classes", type=int, default=99, help="the most to leave out of a set")
    arguments = parser.parse_args()
    logging.getLogger("id3gen").setLevel(logging.ERROR)
    if "tables" in arguments.parts:
        tables(arguments.data, arguments.sets)
    if "signals" in arguments.parts:
        signals(arguments.data, arguments.sets)
    if "unknown" in arguments.parts:
        unknown(arguments.data, arguments.sets, arguments.classes)


if __name__ == "__main__":
    main()
