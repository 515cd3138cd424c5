"""`id3gen flash`."""

import os
import shlex
import subprocess
from typing import Any

from id3gen.cli.flags import ForceFlag, ModelPath, with_options
from id3gen.cli.terminal import say
from id3gen.device.options import FlashOptions


@with_options(FlashOptions)
def command(model: ModelPath, force: ForceFlag = False, **options: Any) -> None:
    """Put a model and the test harness on a board, overwriting what is there."""
    from id3gen.device.flashing import flash

    flashed = flash(model, force=force, **options)
    board = ["--board", options["board"]] if options["board"] else []
    code = ["--code", options["code"]] if options["code"] else []
    verify = ["id3gen", "verify", str(model), *code, *board, "--port", flashed.port or "PORT"]
    join = subprocess.list2cmdline if os.name == "nt" else shlex.join
    say(f"{flashed}\nThen check it: {join(verify)}")
