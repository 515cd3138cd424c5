"""Writing a model's C code to disk."""

from pathlib import Path

from id3gen.codegen.header import render_header
from id3gen.model.files import StrPath, write_atomically
from id3gen.model.model import Model
from id3gen.model.storage import as_model


def generate(
    model: Model | StrPath,
    path: StrPath,
    *,
    name: str | None = None,
    optimize: str = "size",
    format: str = "header",
    check: bool = False,
) -> list[Path]:
    """Write the model as C, and return the files."""
    header = render_header(as_model(model), name or Path(path).stem, optimize)
    return [write_atomically(path, header)]
