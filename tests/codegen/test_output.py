import configparser
import json
import re
import subprocess

import numpy as np
import pytest
import serial

import id3gen
from id3gen import InputError
from id3gen.cli.app import build_app
from id3gen.codegen.output import OutOfDateError
from id3gen.device.emulators.registry import emulate
from id3gen.device.toolchain.sketches import build_sketch
from tests.random_models import random_model
from tests.support import HOST_DATA, cli, need

FORMATS = ["header", "pair", "arduino", "cmake"]
MAIN = """
#include <stdio.h>
#include "tennis.h"
int main(void) {
    tennis_input_t day;
    char text[TENNIS_LABEL_SIZE];
    day.outlook = TENNIS_OUTLOOK_SUNNY;
    day.temperature = TENNIS_TEMPERATURE_MILD;
    day.windy = TENNIS_WINDY_TRUE;
    for (day.humidity = 0; day.humidity < 2; day.humidity++) {
        puts(tennis_label(tennis_predict(&day), text));
    }
    return 0;
}
"""


@pytest.fixture(scope="module")
def tennis():
    return id3gen.train(HOST_DATA / "play_tennis.csv", algorithm="id3", holdout=0)


def run(*command):
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    assert not result.returncode and not result.stderr, result.stdout + result.stderr
    return result.stdout


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def output(folder, kind):
    return folder / ("tennis.h" if kind in ("header", "pair") else "tennis")


@pytest.mark.parametrize("optimize", ["size", "speed"])
def test_a_pair_links_to_c_plus_plus(tennis, optimize, tmp_path):
    need("gcc", "g++")
    id3gen.generate(tennis, tmp_path / "tennis.h", format="pair", optimize=optimize)
    (tmp_path / "main.cpp").write_text(MAIN)
    run("gcc", "-Wall", "-Werror", "-c", tmp_path / "tennis.c", "-o", tmp_path / "tennis.o")
    run("g++", tmp_path / "main.cpp", tmp_path / "tennis.o", "-o", tmp_path / "main")
    assert run(tmp_path / "main").split() == ["no", "yes"]


@pytest.mark.parametrize("seed", [None, 0, 1])
def test_the_example_of_an_arduino_library_runs_on_an_uno(tennis, seed, tmp_path):
    need("arduino-builder", "simavr")
    model = tennis if seed is None else random_model(seed, features=8, classes=3 * seed)
    folder = tmp_path / "My Model"
    id3gen.generate(model, folder, format="arduino")
    sketch = (folder / "examples/Predict/Predict.ino").read_text()
    with (
        emulate(build_sketch({"Predict.ino": sketch}, "uno", [folder])) as emulation,
        serial.serial_for_url(emulation.url, timeout=60) as port,
    ):
        port.readline()  # Its start may have been lost.
        printed = port.readline().decode().strip()
    promised = re.search(r"the answer is (.*)\.", sketch)[1]
    if not model.schema.task.has_classes:
        assert float(printed) == pytest.approx(float(promised), abs=1e-3)
    else:
        assert printed == promised


def test_an_arduino_library_has_both_manifests(tennis, tmp_path):
    id3gen.generate(tennis, tmp_path, format="arduino", name="Lawn Tennis")
    parser = configparser.ConfigParser()
    parser.read_string("[library]\n" + (tmp_path / "library.properties").read_text())
    arduino, platformio = parser["library"], json.loads((tmp_path / "library.json").read_text())
    required = {"name", "version", "author", "maintainer", "sentence", "paragraph", "url"}
    assert required <= set(arduino)
    assert arduino["name"] == platformio["name"] == "lawn_tennis"
    assert arduino["includes"] == platformio["headers"]
    assert (tmp_path / "src" / arduino["includes"]).is_file()


# The two frameworks are not installed: these stand in for the commands that they document.
FRAMEWORKS = {
    "plain": "add_subdirectory(tennis)\ntarget_link_libraries(app tennis)",
    "esp-idf": """
        set(ESP_PLATFORM 1)
        function(idf_component_register)
          cmake_parse_arguments(GIVEN "" "" "SRCS;INCLUDE_DIRS" ${ARGN})
          add_library(component ${GIVEN_SRCS})
          target_include_directories(component PUBLIC ${GIVEN_INCLUDE_DIRS})
        endfunction()
        add_subdirectory(tennis)
        target_link_libraries(app component)""",
    "zephyr": """
        function(zephyr_sources)
          target_sources(app PRIVATE ${ARGN})
        endfunction()
        function(zephyr_include_directories)
          target_include_directories(app PRIVATE ${ARGN})
        endfunction()
        add_subdirectory(tennis)""",
}


@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_a_cmake_component_builds_into_a_program(tennis, framework, tmp_path):
    need("cmake", "make", "gcc")
    id3gen.generate(tennis, tmp_path / "tennis", format="cmake")
    (tmp_path / "main.c").write_text(MAIN)
    start = "cmake_minimum_required(VERSION 3.13)\nproject(app C)\nadd_executable(app main.c)\n"
    (tmp_path / "CMakeLists.txt").write_text(start + FRAMEWORKS[framework])
    run("cmake", "-S", tmp_path, "-B", tmp_path / "build")
    run("cmake", "--build", tmp_path / "build")
    assert run(tmp_path / "build" / "app").split() == ["no", "yes"]


@pytest.mark.parametrize("kind", FORMATS)
def test_check_finds_each_stale_file_and_writes_nothing(tennis, kind, tmp_path):
    path = output(tmp_path, kind)
    with pytest.raises(OutOfDateError, match="missing"):
        id3gen.generate(tennis, path, format=kind, check=True)
    assert not contents(tmp_path)
    for file in id3gen.generate(tennis, path, format=kind):
        file.write_bytes(file.read_bytes().replace(b"\n", b"\r\n"))
        id3gen.generate(tennis, path, format=kind, check=True)
        file.write_bytes(file.read_bytes() + b" ")
        before = contents(tmp_path)
        with pytest.raises(OutOfDateError, match=f"{file.name} is out of date"):
            id3gen.generate(tennis, path, format=kind, check=True)
        assert contents(tmp_path) == before
        id3gen.generate(tennis, path, format=kind)


def test_the_command(tennis, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tennis.save("model.json")
    command = ["generate", "model.json", "-o", "out/tennis.h"]
    build_app()(command, standalone_mode=False)
    assert "tennis_predict" in (tmp_path / "out/tennis.h").read_text()
    build_app()([*command, "--check"], standalone_mode=False)
    random_model(0).save(tmp_path / "model.json")
    assert "out of date" in cli(*command, "--check", cwd=tmp_path, code=1).stderr
    with pytest.raises(InputError, match="would replace an input"):
        id3gen.generate("model.json", "model.json")
    assert id3gen.load(tmp_path / "model.json").fingerprint == random_model(0).fingerprint


@pytest.mark.parametrize(
    ("kind", "own"),
    [
        ("pair", "tennis.c"),
        ("arduino", "tennis/library.json"),
        ("arduino", "tennis/examples"),
        ("arduino", "tennis/src/tennis.h"),
        ("cmake", "tennis/CMakeLists.txt"),
        ("cmake", "tennis/zephyr/module.yml/note"),
    ],
)
def test_a_file_of_the_users_stops_everything(tennis, kind, own, tmp_path):
    (tmp_path / own).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / own).write_text("mine")
    with pytest.raises(InputError, match="in the way"):
        id3gen.generate(tennis, output(tmp_path, kind), format=kind)
    assert contents(tmp_path) == {tmp_path / own: b"mine"}


@pytest.mark.parametrize("kind", FORMATS)
def test_generating_again_touches_only_what_changed(tennis, kind, tmp_path):
    path = output(tmp_path, kind)
    files = id3gen.generate(random_model(0), path, format=kind)
    notes = files[0].with_name("notes.txt")
    notes.write_text("mine")
    id3gen.generate(tennis, path, format=kind, force=True)
    stamps = [file.stat().st_ino for file in files]
    id3gen.generate(tennis, path, format=kind)
    assert "OUTLOOK_SUNNY" in files[0].read_text() and notes.read_text() == "mine"
    assert np.array_equal(stamps, [file.stat().st_ino for file in files])


@pytest.mark.parametrize(
    ("path", "options", "files"),
    [
        ("m", {"format": "pair"}, ["m.h", "m.c"]),
        ("m.c", {"format": "pair"}, ["m.h", "m.c"]),
        ("m.v2.hpp", {"format": "pair"}, ["m.v2.hpp", "m.v2.c"]),
        ("src/", {"name": "m"}, ["src/m.h"]),
    ],
)
def test_where_files_go(tennis, path, options, files, tmp_path):
    written = id3gen.generate(tennis, f"{tmp_path}/{path}", **options)
    assert written == [tmp_path / file for file in files]
    assert len(files) == 1 or f'#include "{files[0]}"' in written[1].read_text()


def test_refusals(tennis, tmp_path):
    (tmp_path / "readings.csv").write_text("mine")
    for path, options, words in [
        ("m.h", {"format": "arduino"}, "writes a folder"),
        ("m.h", {"format": "zip"}, "Choose one of"),
        ('m"\n.h', {"format": "pair"}, "cannot include"),
        ("readings.csv", {}, "in the way"),
    ]:
        with pytest.raises(InputError, match=words):
            id3gen.generate(tennis, tmp_path / path, **options)
    assert contents(tmp_path) == {tmp_path / "readings.csv": b"mine"}
