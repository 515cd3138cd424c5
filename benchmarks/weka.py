"""Weka's J48 as a peer, from Debian's `weka` package and a Java development kit."""

import os
import subprocess
import tempfile
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

JAR = Path(os.environ.get("WEKA_JAR", "/usr/share/java/weka.jar"))


class J48(NamedTuple):
    seconds: float
    answers: np.ndarray
    text: str  # features are named f0, f1, ...; categories and classes by their numbers


def write_arff(dataset, path):
    def nominal(count):
        return "{" + ",".join(map(str, range(count))) + "}"

    columns, lines = {}, ["@relation table"]
    for index, feature in enumerate(dataset.schema.features):
        column, known = pl.Series(dataset.X[:, index]).fill_nan(None), len(feature.categories)
        columns[f"f{index}"] = column.set(column >= known, None).cast(int) if known else column
        lines.append(f"@attribute f{index} {nominal(known) if known else 'numeric'}")
    lines += [f"@attribute label {nominal(len(dataset.schema.classes))}", "@data"]
    rows = pl.DataFrame(columns | {"label": dataset.y})
    path.write_text("\n".join([*lines, rows.write_csv(include_header=False, null_value="?")]))


@cache
def _compiled():
    folder = tempfile.TemporaryDirectory()
    source = Path(__file__).with_name("RunJ48.java")
    subprocess.run(["javac", "-cp", JAR, "-d", folder.name, source], check=True)
    return folder


def j48(train, test, *options, seconds=0):
    with tempfile.TemporaryDirectory() as folder:
        files = Path(folder, "train.arff"), Path(folder, "test.arff")
        write_arff(train, files[0])
        write_arff(test, files[1])
        java = ["java", "-Xss256m", "-cp", f"{JAR}{os.pathsep}{_compiled().name}", "RunJ48"]
        output = subprocess.check_output([*java, *files, str(seconds), *options], text=True)
    best, answers, text = output.split("\n", 2)
    return J48(float(best), np.array(answers.split(), int), text)
