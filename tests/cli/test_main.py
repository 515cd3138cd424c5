import json
import re
import subprocess
import sys
import time

import pytest
from typer.main import get_command

from id3gen.cli import terminal
from id3gen.cli.app import COMMANDS, build_app
from tests.support import cli


def test_help_lists_every_command_without_loading_a_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "id3gen", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    loaded = {line.split("|")[-1].strip() for line in result.stderr.splitlines()}
    assert "typer" in loaded
    assert not loaded & {"numpy", "numba", "pyarrow", "jinja2", "rich", "serial"}
    assert all(f"\n  {name} " in result.stdout for name in COMMANDS)


@pytest.mark.parametrize("name", COMMANDS)
def test_help_leads_with_few_options_and_lists_each_once(name, capsys):
    app = build_app([name])
    app([name, "--help"], standalone_mode=False)
    text = capsys.readouterr().out
    options = [p for p in get_command(app).commands[name].params if p.param_type_name == "option"]
    flag = re.compile(r"^  (?:-\w, )?(--[\w-]+)", re.M)
    assert sorted(flag.findall(text)) == sorted(
        ["--help", *(max(o.opts, key=len) for o in options)]
    )
    leading = flag.findall(text.split("\nOptions:\n")[1].split("\n\n")[0])
    assert len(leading) <= (7 if len(options) > 10 else 11), "file it under a subject in help.py"


def test_an_unknown_command_is_bad_usage():
    assert "train" in cli("trian", code=2).stderr


def test_users_text_cannot_steer_the_terminal(capsys):
    terminal.say("a\x1b[2J\r\u202eb\n温度")
    assert capsys.readouterr().out == "a\\x1b[2J\\r\\u202eb\n温度\n"


def test_json_output_stays_json(capsys):
    terminal.say(json.dumps(["\x7f\x85\u202e\x1b"], ensure_ascii=False))
    assert json.loads(capsys.readouterr().out) == ["\x7f\x85\u202e\x1b"]


def test_only_long_work_is_announced(capsys, monkeypatch):
    display = terminal.ProgressDisplay()
    monkeypatch.setattr(terminal, "PROGRESS_DELAY_SECONDS", 600)
    with display("Quick", 1) as advance:
        advance(1)
    monkeypatch.setattr(terminal, "PROGRESS_DELAY_SECONDS", 0)
    with display("Slow", None):
        while not (printed := capsys.readouterr().err):
            time.sleep(0.01)
    assert printed + capsys.readouterr().err == "Slow...\n"
