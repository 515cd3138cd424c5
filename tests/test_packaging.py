"""A wheel, built from the source distribution, holds all that the main job needs."""

import os
import shutil
import subprocess
import sys
import zipfile

from tests.support import HOST_DATA, ROOT, cli

PACKAGED = {"id3gen": "id3gen", "templates": "id3gen/templates", "firmware": "id3gen/firmware"}


def test_the_main_job_runs_from_a_wheel_with_no_system_compiler(tmp_path):
    source, site = tmp_path / "source", tmp_path / "site"
    for folder in PACKAGED:
        shutil.copytree(
            ROOT / folder, source / folder, ignore=shutil.ignore_patterns("__pycache__")
        )
    expected = {
        f"{place}/{file.relative_to(source / folder).as_posix()}"
        for folder, place in PACKAGED.items()
        for file in (source / folder).rglob("*")
        if file.is_file()
    }
    for file in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / file, source)
    build = [sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path, source]
    subprocess.run(build, check=True, capture_output=True, cwd=tmp_path)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert {name for name in wheel.namelist() if ".dist-info/" not in name} == expected
        wheel.extractall(site)

    bare = os.environ | {"PYTHONPATH": str(site), "PATH": str(tmp_path / "nothing")}
    result = cli("run", HOST_DATA / "penguins.csv", cwd=tmp_path, env=bare)
    assert "agree on microbit (Unicorn)" in result.stdout.splitlines()[-1]
    assert list((site / "id3gen" / "learn").rglob("*.nbi")), "the checkout ran, not the wheel"
