"""One self-contained HTML page about a model."""

import logging
from typing import Any

import numpy as np

from id3gen.analysis.findings import percent
from id3gen.common import outputs
from id3gen.common.errors import DeviceError
from id3gen.common.files import StrPath, write_atomically
from id3gen.common.options import parse_options
from id3gen.data.dataset import Dataset
from id3gen.data.loading import load_any
from id3gen.data.options import FileOptions, ReadOptions
from id3gen.device.verify.options import VerifyOptions
from id3gen.device.verify.verdict import Verdict
from id3gen.model.load import as_model
from id3gen.model.model import Model
from id3gen.report.html.evidence import Evidence
from id3gen.report.html.parts import (
    branches,
    confusion,
    device,
    diagnosis,
    frontier,
    importance,
    inputs,
    linear,
    picture,
    pruning,
    summary,
)
from id3gen.report.markup import markup
from id3gen.report.options import ReportOptions

# In the page's order. A part is a module whose `context(evidence)` gives the values for the
# template of its name in templates/report/parts/, or None if it has nothing to show.
PARTS = (
    summary,
    diagnosis,
    confusion,
    importance,
    picture,
    pruning,
    device,
    frontier,
    linear,
    branches,
    inputs,
)

log = logging.getLogger(__name__)


def write_report(
    model: Model | StrPath,
    path: StrPath,
    data: Any = None,
    y: Any = None,
    *,
    verdict: Verdict | None = None,
    force: bool = False,
    **options: Any,
) -> Verdict | None:
    """Write the page, and return the device verdict in it, if there is one.

    `data` is the training table or new rows. Unless a verdict is given, the model is verified on
    an emulator. Keywords are the options of `id3gen report`.
    """
    wanted, reading = parse_options(options, ReportOptions, ReadOptions)
    outputs.check_output(path, outputs.REPORT, model, data, force=force)
    model = as_model(model)
    rows = data
    if data is not None and not isinstance(data, Dataset):
        rows = load_any(data, y, model.schema, reading)
    unverified = "Run id3gen verify, or id3gen report without --no-verify."
    if verdict is None and wanted.verify:
        verdict, unverified = _verified(model, rows, wanted)
    write_atomically(path, page(Evidence(model, rows, verdict, unverified)))
    return verdict


def _verified(model: Model, rows: Any, wanted: ReportOptions) -> tuple[Verdict | None, str]:
    """The verdict, or why there is none. The rest of the page is worth having without it."""
    from id3gen.device.boards import TooLarge
    from id3gen.device.verify.verification import compare

    budget_board = model.about["frontier"]["board"] if model.origin == "budget" else None
    device = {"board": wanted.board or budget_board}
    device |= {"emulator": wanted.emulator, "optimize": wanted.optimize}
    if isinstance(rows, np.ndarray):
        rows = Dataset(model.schema, rows, np.zeros(len(rows)))
    (checking,) = parse_options(device, VerifyOptions)
    try:
        return compare(model, rows, checking, FileOptions()), ""
    except (DeviceError, TooLarge) as error:
        log.warning("the report has no device verdict: %s", error)
        return None, f"There is no verdict: {error}"


def page(evidence: Evidence) -> str:
    shown = {"model": evidence.model, "verdict": evidence.verdict, "percent": percent}
    parts = [
        markup(f"report/parts/{part.__name__.rpartition('.')[2]}.html.j2", **shown | context)
        for part in PARTS
        if (context := part.context(evidence)) is not None
    ]
    return markup("report/page.html.j2", label=evidence.model.schema.label, parts=parts)
