"""Checks that `pip install ".[onnx,sim]"` compiles nothing, on each supported system and Python.

pip takes the newest release even if only an older one has a wheel. So the requirements are first
resolved with source releases allowed, and then each chosen release must have a wheel.
"""

import itertools
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

from pythons import PYPROJECT, supported_pythons

PLATFORMS = (
    "x86_64-pc-windows-msvc",
    "x86_64-apple-darwin",
    "aarch64-apple-darwin",
    "x86_64-manylinux_2_28",
    "aarch64-manylinux_2_28",
)
WHEELS_ONLY = ("--only-binary", ":all:", "-")
HAS_WHEELS, NO_NUMBA = "has wheels", "NumPy and Numba have no wheels here"


def check(platform: str, python: str) -> str:
    """HAS_WHEELS, NO_NUMBA, or the resolver's error."""

    def resolve(*arguments: str, requirements: str = "") -> subprocess.CompletedProcess[str]:
        command = ["uv", "pip", "compile", "--quiet", "--prerelease", "disallow", *arguments]
        command += ["--python-platform", platform, "--python-version", python]
        command += ["--python", sys.executable]  # Else uv searches for that Python, which is slow.
        return subprocess.run(command, input=requirements, capture_output=True, text=True)

    result = resolve(str(PYPROJECT), "--extra", "onnx", "--extra", "sim")
    if result.returncode == 0:
        result = resolve(*WHEELS_ONLY, "--no-deps", requirements=result.stdout)
    if result.returncode == 0:
        return HAS_WHEELS
    # Any other failure of this probe, such as a network error, is no excuse.
    probe = resolve(*WHEELS_ONLY, requirements="numpy\nnumba")
    return NO_NUMBA if "No solution found" in probe.stderr else result.stderr


def main() -> int:
    targets = list(itertools.product(PLATFORMS, supported_pythons()))
    with ThreadPoolExecutor(len(targets)) as pool:  # The time goes in waiting for the index.
        outcomes = list(pool.map(lambda target: check(*target), targets))
    for (platform, python), outcome in zip(targets, outcomes, strict=True):
        print(f"{platform}, Python {python}: {outcome}")
    return 0 if set(outcomes) - {NO_NUMBA} == {HAS_WHEELS} else 1


if __name__ == "__main__":
    sys.exit(main())
