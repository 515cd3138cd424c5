"""Event models on streams of subjects that they never saw.

    python benchmarks/events.py --data FOLDER --swipes FILE [--sets NAME...] [--validation]

FOLDER holds posture_stream.csv.gz and wand.csv.gz. `--validation` never reads the test subjects.
"""

import argparse
import logging
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

import id3gen
from id3gen.device.boards import get_board
from id3gen.training.windows.limits import processor_share

BUDGET = {"board": "microbit", "flash": 8192}
TIMED_WINDOWS = 4
COLUMNS = {
    **dict.fromkeys(("Window", "Events"), ".0f"),
    **dict.fromkeys(("Found", "Missed", "Confused", "False"), ".1f"),
    "False an hour": ".0f",
    **dict.fromkeys(("F1", "F1 in training's folds"), ".3f"),
    "Delay, s": ".2f",
    **dict.fromkeys(("Flash", "State"), ",.0f"),
    "Processor": ".0%",
    "Training, s": ".0f",
}


class Case(NamedTuple):
    train: pd.DataFrame
    test: pd.DataFrame
    window: int
    rate: int
    background: str = "idle"


def sides(table, column, tested, validation):
    is_test = table[column].isin(tested)
    if validation:
        table = table[~is_test]
        is_test = table[column].factorize()[0] % 3 == 1
    return table[~is_test], table[is_test]


def posture(arguments):
    table = pd.read_csv(arguments.data / "posture_stream.csv.gz")
    tested = [2, 4, 9, 12, 13, 18, 24, 27]
    return Case(*sides(table, "subject", tested, arguments.validation), 256, 50)


def posture_clips(arguments):
    """Learned from each run of a label as a recording of its own, and tested on whole streams."""
    case = posture(arguments)
    runs = (case.train.label != case.train.label.shift()).cumsum()
    return case._replace(train=case.train.assign(recording=runs))


def swipes(arguments):
    table = pd.read_csv(arguments.swipes)
    return Case(*sides(table, "recording", [2, 5, 8, 11], arguments.validation), 50, 50)


def wand_clips(arguments):
    table = pd.read_csv(arguments.data / "wand.csv.gz")
    if arguments.validation:  # Two days are left, which differ too much to test one on the other.
        table = table[~table.subject.isin([3, 5])]
        return sides(table, "recording", table.recording.unique()[1::3], False)
    return sides(table, "subject", [3, 5], False)


def wand(arguments):
    """Learned from clips. The test clips are joined here, with one or two idle ones between."""
    (train, test), rng, parts = wand_clips(arguments), np.random.default_rng(1), []
    for day, clips in test.groupby("subject"):
        idle = [clip for _, clip in clips[clips.label == "nomotion"].groupby("recording")]
        gestures = [clip for _, clip in clips[clips.label != "nomotion"].groupby("recording")]
        stream = [idle[0]]
        for index in rng.permutation(len(gestures)):
            after = rng.integers(len(idle), size=rng.integers(1, 3))
            stream += [gestures[index], *(idle[each] for each in after)]
        parts.append(pd.concat(stream).assign(recording=day))
    return Case(train, pd.concat(parts), 150, 100, "nomotion")


SETS = {each.__name__: each for each in (posture, posture_clips, swipes, wand)}


def measure(case, seed):
    options = {"window": case.window, "rate": case.rate, "background": case.background}
    start = time.perf_counter()
    model = id3gen.train(case.train, events=True, seed=seed, **options, **BUDGET)
    seconds = time.perf_counter() - start
    scores = id3gen.evaluate(model, case.test).events
    channels = [channel.name for channel in model.schema.channels]
    samples = case.test[channels][: case.window * (1 + TIMED_WINDOWS)]
    cost = id3gen.verify(model, samples, board=BUDGET["board"], vectors=200).cost
    return [
        *(case.window, scores.events, scores.found, scores.missed, scores.confused),
        *(scores.false_firings, scores.false_an_hour, scores.f1, id3gen.evaluate(model).events.f1),
        *(scores.median_delay / case.rate, cost.flash, model.schema.window.state_bytes),
        processor_share(cost.mean, case.rate, get_board(BUDGET["board"])),
        seconds,
    ]


def clip_accuracy(train, test, seed):
    options = {"window": 150, "hop": 150, "rate": 100, "holdout": 0, "seed": seed}
    return id3gen.evaluate(id3gen.train(train, **options, **BUDGET), test).accuracy


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--swipes", type=Path, required=True)
    parser.add_argument("--sets", nargs="+", choices=SETS, default=list(SETS))
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--validation", action="store_true")
    arguments = parser.parse_args()
    logging.getLogger("id3gen").setLevel(logging.ERROR)
    print(f"| Set | {' | '.join(COLUMNS)} | F1 of each seed |\n|---|{'--:|' * (len(COLUMNS) + 1)}")
    seeds = range(arguments.seeds)
    for name in arguments.sets:
        case = SETS[name](arguments)
        runs = pd.DataFrame([measure(case, seed) for seed in seeds], columns=list(COLUMNS))
        means = " | ".join(map(format, runs.mean(), COLUMNS.values()))
        print(f"| {name} | {means} | {', '.join(f'{f1:.3f}' for f1 in runs.F1)} |", flush=True)
    if "wand" in arguments.sets:
        accuracy = np.mean([clip_accuracy(*wand_clips(arguments), seed) for seed in seeds])
        print(f"\nWithout --events, the accuracy on wand's whole clips is {accuracy:.3f}.")


if __name__ == "__main__":
    main()
