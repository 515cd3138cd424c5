"""The heading: what the model is, its scores and its costs."""

from typing import Any, NamedTuple

from id3gen.analysis.findings import percent
from id3gen.device.verify.verdict import Verdict
from id3gen.model import describe
from id3gen.model.model import Model
from id3gen.model.table.table import counted
from id3gen.report.html.evidence import Evidence, scored_rows
from id3gen.report.metrics import missed_text
from id3gen.training.metrics import Scores


class Tile(NamedTuple):
    name: str
    value: str
    detail: str


def context(evidence: Evidence) -> dict[str, Any] | None:
    model, given = evidence.model, evidence.assessment
    tiles = score_tiles(evidence.held_out) + score_tiles(given.scores if given else None)
    return {"facts": facts(model), "tiles": tiles + cost_tiles(evidence.verdict)}


def facts(model: Model) -> list[str]:
    rows = model.about.get("rows")
    trained = [f"trained on {counted(rows, 'row')}"] if rows else []
    return [describe.summary(model), *trained, f"fingerprint {model.fingerprint:08x}"]


def score_tiles(scores: Scores | None) -> list[Tile]:
    if scores is None:
        return []
    if scores.accuracy is None:
        tiles = [Tile("RMSE", f"{scores.rmse:.4g}", f"on {scored_rows(scores)}")]
        if scores.r2 is not None:
            tiles.append(Tile("R²", f"{scores.r2:.3f}", f"mean absolute error {scores.mae:.4g}"))
        return tiles
    accuracy = Tile("Accuracy", percent(scores.accuracy), f"on {scored_rows(scores)}")
    if not scores.missed_classes:
        return [accuracy]
    worst = str(scores.missed_classes[0].label)
    return [Tile("Mostly misses", worst, missed_text(scores)), accuracy]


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
