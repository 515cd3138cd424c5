"""`generate`: from its options to a model's code in a user's project."""

from pathlib import Path
from typing import Any

from id3gen.codegen.options import OutputOptions
from id3gen.codegen.output import Request, stated_command_at, write_code
from id3gen.common.files import StrPath
from id3gen.common.options import parse_options
from id3gen.device.code_form import check_stated, choose_form
from id3gen.device.form_options import FormOptions
from id3gen.model.counts.folding import fold_units, warn_of_surprises
from id3gen.model.counts.units import parse_units
from id3gen.model.load import as_model
from id3gen.model.model import Model


def generate(
    model: Model | StrPath, path: StrPath, *, force: bool = False, **options: Any
) -> list[Path]:
    """Write the model as C, and return the files. Keywords are the options of `id3gen generate`.

    `path` is the header, or the folder of a bundle. With `check=True` nothing is written, and
    OutOfDateError is raised if anything would change.
    """
    stated = stated_command_at(path, options.get("name")) if options.get("check") else None
    given = {name: value for name, value in options.items() if value is not None}
    if stated:
        check_stated(stated.options, given)
    keywords = (stated.options if stated else {}) | given
    output, code = parse_options(keywords, OutputOptions, FormOptions)
    trained = as_model(model)
    units = parse_units(trained.schema, output.counts)
    folded = fold_units(trained, units)
    warn_of_surprises(trained, units)
    request = Request(model, path, output, (code,), units, stated, force)
    form = choose_form(folded, code, is_pair=output.format != "header")
    return write_code(folded, form, request)
