"""Compiling generated headers, and checking their every output against the Model."""

import subprocess
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
import numpy as np

from id3gen.codegen.c.header import render_header
from id3gen.codegen.c.names import c_names
from tests.random_models import random_records
from tests.support import need

WARNINGS = ["-Wall", "-Wextra", "-Wconversion", "-pedantic", "-Werror"]
SANITIZERS = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
LANGUAGES = {"c99": ["-std=c99"], "c++11": ["-x", "c++", "-std=c++11"]}
COMPILERS = {
    "gcc": [],
    "clang": [],
    "avr-gcc": ["-mmcu=atmega328p"],
    "arm-none-eabi-gcc": ["-mcpu=cortex-m0", "-mthumb"],
}


class Case(NamedTuple):
    name: str
    model: Any
    names: Any
    records: np.ndarray


def run(*command, **options):
    if isinstance(command[0], str):
        need(command[0])
    result = subprocess.run(list(map(str, command)), capture_output=True, **options)
    assert not result.returncode and not result.stderr, result.stderr.decode()[:4000]
    return result.stdout


def write_headers(folder, models, form, count=0):
    """`form` is a back end's name, a CodeForm, or a function that gives one for a model."""
    cases = []
    for index, model in enumerate(models):
        name = f"m{index}"
        text = render_header(model, name, form(model) if callable(form) else form)
        (folder / f"{name}.h").write_text(text, "utf-8")
        records = random_records(model, count)
        cases.append(Case(name, model, c_names(model.schema, name), records))
    return cases


def expected_outputs(model, records):
    matrix = model.schema.from_records(records)
    answers = model.answers(matrix)
    columns = [model.fallbacks(matrix), answers]
    if not model.schema.task.has_classes:
        columns.append(model.decode(answers).view(np.int32))
        columns += [model.scores(matrix)] * (model.link == "median")
    elif model.schema.task.name == "classify":
        columns.append(model.probabilities(matrix))
        columns += [model.scores(matrix)] * (not model.is_single_tree)
    if model.schema.novelty:
        scores, _, furthest = model.novelty(matrix)
        columns += [scores, *[furthest] * bool(model.centres)]
    return np.column_stack(columns).astype(np.int32)


def check_on_host(folder, models, form, count=300, flags=SANITIZERS, records=None):
    cases = write_headers(folder, models, form, count)
    if records is not None:
        cases = [cases[0]._replace(records=records)]
    write_driver(folder, cases)
    run("gcc", "-std=c99", *WARNINGS, *flags, folder / "driver.c", "-o", folder / "driver")
    check_outputs(cases, run(folder / "driver", input=driver_input(cases)))
    return cases


def write_driver(folder, cases):
    driver = jinja2.Template(Path(__file__).with_name("driver.c.j2").read_text())
    (folder / "driver.c").write_text(driver.render(cases=cases))


def driver_input(cases):
    return b"".join(case.records.tobytes() for case in cases)


def check_outputs(cases, written):
    outputs = np.frombuffer(written, np.int32)
    for case in cases:
        expected = expected_outputs(case.model, case.records)
        got, outputs = np.split(outputs, [expected.size])
        np.testing.assert_array_equal(got.reshape(expected.shape), expected, err_msg=case.name)
    assert not outputs.size


def check_syntax(folder, cases, compilers=COMPILERS, target=None):
    source = folder / "all.c"
    source.write_text("".join(f'#include "{case.name}.h"\n' for case in cases))
    for compiler in compilers:
        for language in LANGUAGES.values():
            flags = *language, *(target or COMPILERS[compiler]), *WARNINGS, "-fsyntax-only"
            run(compiler, *flags, source, cwd=folder)
