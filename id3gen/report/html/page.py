"""One self-contained HTML page about a model."""

from typing import Any

from id3gen.analysis.findings import percent
from id3gen.common import outputs
from id3gen.common.files import StrPath, write_atomically
from id3gen.common.options import parse_options
from id3gen.data.dataset import Dataset
from id3gen.data.loading import encode_any, load_table
from id3gen.data.options import ReadOptions
from id3gen.device.verify.verdict import Verdict
from id3gen.model.load import as_model
from id3gen.model.model import Model
from id3gen.report.html.device_check import quick_verdict
from id3gen.report.html.evidence import Evidence
from id3gen.report.html.parts import (
    branches,
    confusion,
    device,
    diagnosis,
    events,
    frontier,
    groups,
    importance,
    inputs,
    linear,
    new_rows,
    novelty,
    picture,
    pruning,
    recordings,
    regression,
    signal,
    summary,
    worst_rows,
)
from id3gen.report.markup import markup
from id3gen.report.options import ReportOptions

# In the page's order. A part is a module whose `context(evidence)` gives the values for the
# template of its name in templates/report/parts/, or None if it has nothing to show. Any findings
# among those values, as "leads", are listed in the diagnosis with a link to the part.
PARTS = (
    summary,
    diagnosis,
    new_rows,
    novelty,
    events,
    confusion,
    regression,
    worst_rows,
    groups,
    recordings,
    signal,
    picture,
    importance,
    pruning,
    device,
    frontier,
    linear,
    branches,
    inputs,
)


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
    rows, table = data, None
    if data is not None and not isinstance(data, Dataset):
        table, _ = load_table(data, reading, model.schema)
        rows = encode_any(table, y, model.schema, reading)
    note = "Not checked. Run id3gen verify." if verdict is None else ""
    if verdict is None and wanted.verify:
        verdict, note = quick_verdict(model, rows, wanted)
    write_atomically(path, page_of(Evidence(model, rows, verdict, note, table)))
    return verdict


def page_of(evidence: Evidence) -> str:
    contexts = {
        part.__name__.rpartition(".")[2]: context
        for part in PARTS
        if (context := part.context(evidence)) is not None
    }
    shared: dict[str, Any] = {
        "model": evidence.model,
        "verdict": evidence.verdict,
        "percent": percent,
    }
    shared["all_leads"] = {name: context.get("leads", []) for name, context in contexts.items()}
    parts = [
        markup(f"report/parts/{name}.html.j2", **shared | context)
        for name, context in contexts.items()
    ]
    return markup("report/page.html.j2", label=evidence.model.schema.label, parts=parts)
