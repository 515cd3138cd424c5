"""The heading: what the model is, its scores and its costs."""

from typing import Any, NamedTuple

from id3gen.analysis.findings import percent
from id3gen.device.verify.verdict import Verdict
from id3gen.model import describe
from id3gen.model.model import Model
from id3gen.model.table.table import counted
from id3gen.report.events import f1_text, scored_events
from id3gen.report.html.evidence import Evidence
from id3gen.report.metrics import missed_text, task_of
from id3gen.training.metrics import Scores


class Tile(NamedTuple):
    name: str
    value: str
    detail: str


def context(evidence: Evidence) -> dict[str, Any] | None:
    given = evidence.assessment.scores if evidence.assessment else None
    tiles = [
        tile
        for scores in filter(None, [evidence.held_out, given])
        for tile in score_tiles(scores, f"on {evidence.scored(scores)}")
    ]
    tiles += baseline_tiles(evidence.scores) + cost_tiles(evidence.verdict)
    return {"facts": facts(evidence.model), "tiles": tiles}


def facts(model: Model) -> list[str]:
    rows = model.about.get("rows")
    trained = (
        [f"trained on {counted(rows, 'window' if model.schema.window else 'row')}"] if rows else []
    )
    return [describe.summary(model), *trained, f"fingerprint {model.fingerprint:08x}"]


def score_tiles(scores: Scores, rows: str) -> list[Tile]:
    if events := scores.events:
        return [Tile("F1", f1_text(events), f"on {scored_events(events, scores.method)}")]
    if scores.accuracy is None:
        tiles = [Tile("RMSE", f"{scores.rmse:.4g}", rows)]
        if scores.r2 is not None:
            tiles.append(Tile("R²", f"{scores.r2:.3f}", f"mean absolute error {scores.mae:.4g}"))
        return tiles
    if scores.is_of_anomalies:
        shares = {"False alarms": scores.false_alarms, "Anomalies caught": scores.caught}
        return [Tile(name, percent(s), rows) for name, s in shares.items() if s is not None]
    accuracy = Tile("Accuracy", percent(scores.accuracy), rows)
    if not scores.missed_classes:
        return [accuracy]
    worst = str(scores.missed_classes[0].label)
    return [Tile("Mostly misses", worst, missed_text(scores)), accuracy]


def baseline_tiles(scores: Scores | None) -> list[Tile]:
    if scores is None or scores.baseline is None or scores.is_of_anomalies or scores.events:
        return []
    value = f"{scores.baseline:.4g}" if scores.accuracy is None else percent(scores.baseline)
    return [Tile("Baseline", value, f"always {task_of(scores).baseline}")]


def cost_tiles(verdict: Verdict | None) -> list[Tile]:
    if verdict is None:
        return []
    cost = verdict.cost
    sizes = [
        ("Flash", cost.flash, "tables and code, linked"),
        ("Static RAM", cost.ram, "linked"),
        ("Stack", cost.stack, "deepest measured"),
    ]
    tiles = [Tile(name, f"{size:,} B", detail) for name, size, detail in sizes if size is not None]
    if cost.unit:
        detail = f"per {cost.per}; worst {cost.worst:,}"
        tiles.append(Tile(cost.unit.capitalize(), f"{cost.mean:,.0f}", detail))
    return tiles
