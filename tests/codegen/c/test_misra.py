"""cppcheck's MISRA C:2012 addon finds in generated code what the manual lists, and no more."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

from id3gen.codegen.c.header import render_pair
from id3gen.codegen.form import CodeForm
from id3gen.codegen.inline.hot_paths import HotPaths
from tests.codegen.shapes import grown, schema_of, with_linear
from tests.random_models import random_model
from tests.support import ROOT, need

LINEAR = (("float32", 2), ("int32", 3))
PORTABLE = ("__AVR__", "ESP8266", "ARDUINO_ARCH_ESP8266", "__cplusplus", "__GNUC__", "M_LPM")


def findings(folder, model, optimize):
    prefix = Path(shutil.which("cppcheck")).resolve().parent.parent
    (addon, *_) = (
        *prefix.glob("lib/*/cppcheck/addons/misra.py"),
        *prefix.glob("share/*/addons/misra.py"),
    )
    for name, text in zip(("m.h", "m.c"), render_pair(model, "m", optimize), strict=True):
        (folder / name).write_text(text, "utf-8")
    undefined = [f"-U{macro}" for macro in (*PORTABLE, "M_READ_BYTE")]
    dump = ["cppcheck", "-q", "--dump", "--std=c99", "--platform=unix32", *undefined, "m.c"]
    subprocess.run(dump, cwd=folder, check=True, capture_output=True)
    # Run through --addon, it shows only one finding a line.
    check = [sys.executable, addon, "--no-summary", "m.c.dump"]
    result = subprocess.run(check, cwd=folder, capture_output=True, text=True)
    return set(re.findall(r"misra-c2012-([\d.]+)", result.stdout + result.stderr))


def test_every_finding_is_a_listed_deviation(tmp_path):
    need("cppcheck")
    manual = (ROOT / "docs" / "reference" / "generated-c.md").read_text("utf-8")
    listed = set(re.findall(r"^\| (\d+\.\d+) \|", manual, re.MULTILINE))
    forest = grown(schema_of(4, "float32", 3), 3, 3, span=(-9, 9), leaves="shares")[0]
    mixed = [random_model(seed, features=5, splits=4, classes=k) for seed, k in ((1, 0), (3, 2))]
    cases = [(forest, "size"), (forest, "speed"), *((model, "size") for model in mixed)]
    cases += [(with_linear(kind, classes, trees=2), "size") for kind, classes in LINEAR]
    tree = grown(schema_of(4, "uint8", 9), 8)[0]
    cases.append((tree, CodeForm("speed", division=HotPaths(tree, 200).division(2))))
    assert set().union(*(findings(tmp_path, *case) for case in cases)) == listed
