"""Score against flash and time, from a budget search."""

from typing import Any

from id3gen.model.about import Resource
from id3gen.report.html.charts import Limit, Line, Point, chart, linear_axis, log_axis
from id3gen.report.html.evidence import Evidence


def context(evidence: Evidence) -> dict[str, Any] | None:
    frontier = evidence.model.about.get("frontier")
    if not frontier or not frontier["points"]:
        return None
    points, limits = frontier["points"], frontier["limits"]
    scores, least = [point["score"] for point in points], limits.get("min_score")
    measure = f"validation {'R²' if frontier['metric'] == 'r2' else frontier['metric']}"
    axes: dict[Resource, str] = {
        "flash": f"bytes of flash on {frontier['board']}",
        "cycles": f"bound on worst-case {frontier['unit']}",
    }
    charts = []
    for key, label in axes.items():
        marks = sorted(
            Point(p[key], p["score"], "this model" * p["chosen"], p["chosen"]) for p in points
        )
        costs = [mark.x for mark in marks]
        charts.append(
            chart(
                log_axis(label, [*costs, limits[key] or costs[0]]),
                linear_axis(measure, [*scores, least or scores[0]]),
                Line(costs, [mark.y for mark in marks]),
                Limit("limit", x=limits[key]),
                Limit("least score", y=least),
                *marks,
            )
        )
    return {"charts": charts}
