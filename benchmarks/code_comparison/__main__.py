"""python -m benchmarks.code_comparison --data FOLDER: see docs/benchmarks/generated-code.md."""

import argparse
import warnings
from pathlib import Path
from typing import NamedTuple

import joblib
import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier

import id3gen
from benchmarks.code_comparison import generators
from benchmarks.code_comparison.entropy import floors
from benchmarks.code_comparison.measuring import Program, Result, measure
from benchmarks.code_comparison.tables import report
from id3gen.codegen.cost.estimate import Cost
from id3gen.codegen.form import CodeForm
from id3gen.device.code_form import choose_form
from id3gen.device.form_options import FormOptions
from id3gen.model.model import Model

TEST_ROWS = 60
MAX_SPLITS_ON_UNO = 600
WRAPPER_BYTES = 8  # that `subject` may add to a call of predict
LEVELS = ("size", "speed")  # -Os and -O2


class Case(NamedTuple):
    table: str
    dtype: str
    trees: int
    leaves: int | None  # per tree; fully grown trees have pure leaves, so their vote is hard

    @property
    def soft(self) -> bool:
        return self.trees > 1 and self.leaves is not None

    @property
    def kind(self) -> str:
        return "tree" if self.trees == 1 else "soft" if self.soft else "hard"

    def __str__(self) -> str:
        trees = f"{self.trees} trees, " * (self.trees > 1)
        return f"{self.table} {self.dtype}, {trees}{self.kind}"


CASES = [
    Case("breast_cancer", "float32", 1, 16),
    Case("breast_cancer", "float32", 10, None),
    Case("breast_cancer", "float32", 10, 8),
    Case("sonar", "float32", 1, 16),
    Case("sonar", "float32", 25, None),
    Case("occupancy", "float32", 1, 101),
    Case("occupancy", "float32", 10, None),
    Case("occupancy", "float32", 10, 24),
    Case("digits", "float32", 1, None),
    Case("digits", "uint8", 1, 16),
    Case("digits", "uint8", 1, None),
    Case("digits", "uint8", 10, None),
    Case("digits", "uint8", 10, 32),
    Case("letter", "uint8", 1, 201),
    Case("letter", "uint8", 3, None),
    Case("shuttle", "int16", 1, None),
    Case("shuttle", "int16", 10, None),
    Case("shuttle", "int16", 10, 16),
]
# Nothing was tuned to these. They are KEEL's files, which have no header row.
HELD_OUT_TABLES = {
    **dict.fromkeys(("penbased", "vehicle", "satimage"), "int16"),
    **dict.fromkeys(("segment", "twonorm", "ionosphere"), "float32"),
}
HELD_OUT = [
    Case(table, dtype, trees, leaves)
    for table, dtype in HELD_OUT_TABLES.items()
    for trees, leaves in ((1, 200), (8, None), (8, 32))
]
CASE_SETS = {"development": CASES, "held-out": HELD_OUT}


def fitted(case: Case, data: Path):
    if case.table in HELD_OUT_TABLES:
        table = pd.read_csv(data / f"{case.table}.dat", header=None, skipinitialspace=True)
    else:
        table = pd.read_csv(data / f"{case.table}.csv")
    rows, labels = table.iloc[:, :-1].to_numpy(case.dtype), pd.factorize(table.iloc[:, -1], True)[0]
    test = np.arange(len(rows)) % 10 < 3
    settings = {"max_leaf_nodes": case.leaves, "random_state": 0}
    forest = RandomForestClassifier(case.trees, **settings)
    estimator = forest if case.trees > 1 else DecisionTreeClassifier(**settings)
    estimator.fit(rows[~test], labels[~test])
    return estimator, rows[~test], np.random.default_rng(0).permutation(rows[test])[:TEST_ROWS]


def best_levels(program: Program, rows: np.ndarray, board: str) -> tuple[Result, Result]:
    """The smaller and the faster of the builds at -Os and -O2."""
    results = [measure(program, rows, board, level) for level in LEVELS]
    return min(results, key=lambda r: r.flash), min(results, key=lambda r: r.time or np.inf)


def compare(case: Case, board: str, data: Path, cache: str | None) -> list[dict]:
    """On the Uno if it runs id3gen's code and some peer's, and else on the Mega."""
    warnings.simplefilter("ignore")
    estimator, train, test = fitted(case, data)
    splits = sum(tree.get_n_leaves() - 1 for tree in generators.trees_of(estimator))
    board = "mega" if board == "uno" and splits > MAX_SPLITS_ON_UNO else board
    model = id3gen.convert(estimator, train)
    programs = {f"id3gen {level}": generators.ours(model, case.dtype, level) for level in LEVELS}
    for name in generators.PEERS:
        programs[name] = generators.peer(name, estimator, train, case.soft, board)
    memory, lines = joblib.Memory(cache, verbose=0), []

    def add(tool: str, small: Result, fast: Result) -> None:
        agreement = np.mean(fast.answers == estimator.predict(test)) if fast.answers else None
        lines.append(
            {"case": str(case), "kind": case.kind, "dtype": case.dtype, "splits": splits}
            | {"board": board, "tool": tool, "flash": small.flash, "ram": small.ram}
            | {"stack": small.stack, "time": fast.time, "agreement": agreement}
        )

    for tool, program in programs.items():
        if program is not None:
            add(tool, *memory.cache(best_levels)(program, test, board))
    lines[0] |= {"table": Cost(model).table_bytes, **floors(model)}
    ran = [line["time"] is not None for line in lines]
    if board == "uno" and not (all(ran[: len(LEVELS)]) and any(ran[len(LEVELS) :])):
        return compare(case, "mega", data, cache)
    form = in_budget(model, board, min(line["flash"] for line in lines[len(LEVELS) :]) // 2)
    small, fast = best_levels(generators.ours(model, case.dtype, form), test, board)
    one_build = fast if form.optimize == "speed" else small  # Only code for speed fits at both.
    add("id3gen half", one_build, one_build)
    return lines


def in_budget(model: Model, board: str, flash: int) -> CodeForm:
    """What `generate --optimize speed --flash` writes, or the table if even that is too large."""
    options = FormOptions(optimize="speed", board=board, flash=flash - WRAPPER_BYTES)
    return choose_form(model, options, must_fit=False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="folder of the tables")
    parser.add_argument("--cases", choices=CASE_SETS, default="development")
    parser.add_argument("--only", default="", help="run the cases whose name contains this")
    parser.add_argument("--cache", help="folder that keeps the results of unchanged programs")
    parser.add_argument("--csv", type=Path, help="write every tool's figures here")
    parser.add_argument("--jobs", type=int, default=-1)
    options = parser.parse_args()
    runs = joblib.Parallel(options.jobs)(
        joblib.delayed(compare)(case, board, options.data, options.cache)
        for case in CASE_SETS[options.cases]
        for board in ("uno", "microbit")
        if options.only in str(case)
    )
    results = pd.DataFrame([line for run in runs for line in run])
    if options.csv:
        results.to_csv(options.csv, index=False)
    print(*report(results), sep="\n\n")


if __name__ == "__main__":
    main()
