import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

import id3gen
from id3gen.cli.app import build_app
from id3gen.codegen.output import OutOfDateError
from id3gen.codegen.stated_command import seen_from
from id3gen.model.schema import Feature
from tests.codegen.compiling import WARNINGS, run
from tests.codegen.shapes import steps
from tests.support import HOST_DATA, ROOT

HOSTILE = "-a */ /* ??/ $(touch x) `b` 'c' \"d\" é\\"
MODEL = steps([1.5], Feature(HOSTILE, "float32"))
OPTIONS = {"optimize": "speed", "name": "Pump 2", "counts": {HOSTILE: "int16:-1/8:3"}}
OUTPUTS = [("header", "m.h"), ("header", "out/"), ("pair", "m.c"), ("arduino", "m"), ("cmake", "m")]


def stated(header):
    return re.search(r"id3gen generate .*", header.read_text("utf-8"))[0]


@pytest.mark.parametrize(("kind", "output"), OUTPUTS)
def test_the_command_generates_the_same_files_again(kind, output, tmp_path, monkeypatch):
    MODEL.save(tmp_path / "my models" / "a.json")
    path = f"{tmp_path}/src/{output}"
    files = id3gen.generate(tmp_path / "my models" / "a.json", path, format=kind, **OPTIONS)
    before = [file.read_bytes() for file in files]
    assert not any(str(tmp_path).encode() in text for text in before)
    monkeypatch.chdir(files[0].parent)
    printed = f"id3gen() {{ printf '%s\\n' \"$@\"; }}; {stated(files[0])}"
    words = subprocess.check_output(["sh", "-c", printed], text=True).splitlines()
    assert words == shlex.split(stated(files[0]))[1:] and not Path("x").exists()
    for file in files:
        file.unlink()
    build_app()(words, standalone_mode=False)
    assert [file.read_bytes() for file in files] == before

    id3gen.generate(MODEL, path, check=True)
    with pytest.raises(OutOfDateError, match=r"Run: id3gen generate .*--counts"):
        id3gen.generate(MODEL, path, check=True, optimize="size")
    with pytest.raises(OutOfDateError, match="--optimize speed"):
        id3gen.generate(steps([2.5], Feature(HOSTILE, "float32")), path, check=True)


def test_users_text_stays_in_the_comment(tmp_path):
    MODEL.save(file := tmp_path / "*" / "*\n#error ??" / "*.json")
    id3gen.generate(file, tmp_path / "m.h", **OPTIONS)
    run("gcc", "-std=c99", *WARNINGS, "-fsyntax-only", tmp_path / "m.h")
    id3gen.generate(file, tmp_path / "m.h", check=True)


def test_files_in_options_are_stated_from_the_header(tmp_path, monkeypatch):
    board = tmp_path / "boards" / "mine.toml"
    board.parent.mkdir()
    shutil.copy(ROOT / "firmware" / "boards" / "uno.toml", board)
    header = tmp_path / "src" / "m.h"
    options = {"board": board, "cflags": f"-O2 -I{tmp_path}/include", "cc": "/opt/avr/bin/avr-gcc"}
    id3gen.generate(MODEL, header, **options)
    flags = "--board ../boards/mine.toml --cc avr-gcc '--cflags=-O2 -I../include'"
    assert stated(header).endswith(flags)
    for folder in (tmp_path, board.parent, header.parent):
        monkeypatch.chdir(folder)
        id3gen.generate(MODEL, os.path.relpath(header), check=True)


def test_a_path_never_spells_out_the_machine(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home" / "ada"))
    project = tmp_path / "home" / "ada" / "pump"
    assert seen_from(project / "src", project / "m.json") == "../m.json"
    assert seen_from(tmp_path / "build", project / "m.json") == "m.json"
    assert seen_from(project, "/opt/models/m.json") == "m.json"


def test_the_header_states_the_table_and_the_score(tmp_path):
    model = id3gen.train(HOST_DATA / "penguins.csv", algorithm="cart")
    text = id3gen.generate(model, tmp_path / "m.h")[0].read_text()
    assert f"344 rows, with the hash {model.about['training_rows']['digest']}." in text
    assert f"Held-out score: accuracy {model.about['holdout']['accuracy']:.4g}," in text
