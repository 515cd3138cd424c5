"""Where a view may be written."""

import os
from pathlib import Path
from typing import Any

from id3gen.model.errors import InputError
from id3gen.model.files import StrPath


def check_output(output: StrPath | None, *inputs: Any) -> None:
    """Refuse to write over the model file or the table that is being read."""
    paths = [source for source in inputs if isinstance(source, str | os.PathLike)]
    for path in paths if output and Path(output).is_file() else ():
        if Path(path).is_file() and Path(path).samefile(output or ""):
            raise InputError(f"{output} is also an input, and would be lost. Choose another path.")
