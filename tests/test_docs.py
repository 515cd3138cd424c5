"""The manual is true: its `sh` and `python` blocks run, and its links and paths exist."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from itertools import groupby
from pathlib import Path

import pytest

from id3gen.cli.app import build_app
from tests.support import HOST_DATA, ROOT, need

DOCS = ROOT / "docs"
INDEX = DOCS / "index.md"
MANUAL = sorted(DOCS.rglob("*.md"))
README = ROOT / "README.md"
PAGES = [README, ROOT / "CHANGELOG.md", HOST_DATA / "README.md", *MANUAL]
SOURCE_FOLDERS = r"id3gen|templates|firmware|tests|benchmarks|host_data|docs|\.ci"
# What a block needs beyond the `test` extra, by a word that shows it.
TOOLS = {
    r"\b(uno|nano|mega)\b": ("avr-gcc", "simavr"),
    r"--sketch": ("arduino-builder",),
    r"qemu|mps2": ("qemu-system-arm",),
    r"hifive1": ("qemu-system-riscv32",),
    r"^(cc|gcc) ": ("gcc",),
    r"^cmake ": ("cmake",),
    r"^dot ": ("dot",),
}


def each(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda p: p.relative_to(ROOT).as_posix())


def blocks(page, languages="sh|python"):
    return re.findall(rf"^```({languages})\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def links(page):
    """The (file, anchor) of each link within the repository."""
    found = re.findall(r"\]\((?!http)([^)#\s]*)#?([^)\s]*)\)", page.read_text("utf-8"))
    return [((page.parent / path).resolve() if path else page, anchor) for path, anchor in found]


def is_plain_command(line):
    return line.startswith("id3gen ") and not re.search(r"[|<>$*]", line)


def run_in_bash(code):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    subprocess.run(["bash", "-exc", code], env=os.environ | {"PATH": path}, check=True)


def run_in_process(code):
    """Starting the program takes longer than most commands do, so only the rest go to bash."""
    for is_plain, lines in groupby(code.splitlines(keepends=True), key=is_plain_command):
        if not is_plain:
            run_in_bash("".join(lines))
            continue
        for line in lines:
            _, *words = shlex.split(line, comments=True)
            assert not build_app(words[:1])(words, standalone_mode=False), line


@each([page for page in PAGES if blocks(page)])
def test_the_commands_of_a_page_run(page, tmp_path, monkeypatch):
    need("bash")
    for pattern, programs in TOOLS.items():
        if any(re.search(pattern, code, re.M) for _, code in blocks(page)):
            need(*programs)
    shutil.copytree(HOST_DATA, tmp_path / "host_data")
    monkeypatch.chdir(tmp_path)
    names = {}  # A Python block may use names from the blocks above it.
    for language, code in blocks(page):
        if language == "python":
            exec(code, names)
        else:
            run_in_process(code)


def test_no_command_is_joined_by_ampersands():
    """Windows' own PowerShell 5.1 rejects them."""
    commands = [code for page in PAGES for _, code in blocks(page, "sh|console")]
    files = re.compile(r"<<'?END'?\n.*?^END", re.M | re.S)
    assert [code for code in commands if "&&" in files.sub("", code)] == []


@each(PAGES)
def test_links_lead_to_files_and_headings(page):
    for file, anchor in links(page):
        assert file.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", file.read_text("utf-8"), re.M)
            slugs = [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]
            assert anchor in slugs, f"{file}#{anchor}"


def test_the_index_lists_every_page():
    listed = {file for file, _ in links(INDEX)} | {INDEX.resolve()}
    assert [page for page in MANUAL if page.resolve() not in listed] == []


@each(PAGES)
def test_source_paths_exist(page):
    prose = re.sub(r"\]\([^)]*\)", "]", page.read_text("utf-8"))  # Links are relative to the page.
    paths = re.findall(rf"(?<![\w/.-])(?:{SOURCE_FOLDERS})/[\w./-]*(?<!\.)", prose)
    modules = re.findall(r"python -m (benchmarks[\w.]*)", prose)
    assert [path for path in paths if not (ROOT / path).exists()] == []
    for module in modules:
        path = ROOT.joinpath(*module.split("."))
        assert path.with_suffix(".py").exists() or (path / "__main__.py").exists(), module


@each(PAGES)
def test_names_are_in_the_files_said_to_hold_them(page):
    pattern = rf"`(\w+)`\s+in\s+`((?:{SOURCE_FOLDERS})/[\w./-]+\.\w+)`"
    for name, path in re.findall(pattern, page.read_text("utf-8")):
        assert re.search(rf"\b{name}\b", (ROOT / path).read_text("utf-8")), f"{name} in {path}"


def test_readme_commands_avoid_syntax_that_powershell_5_lacks():
    commands = "".join(code for _, code in blocks(README, "sh|console"))
    assert "pip install" in commands
    assert re.findall(r"&&|\|\||<|\\$", commands, re.M) == []
