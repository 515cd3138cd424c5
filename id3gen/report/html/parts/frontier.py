"""Score against flash and time, from a budget search."""

from typing import Any

from markupsafe import Markup

from id3gen.model.about import Frontier, FrontierPoint, Resource
from id3gen.report.frontier import frontier_table, metric_name
from id3gen.report.html.charts import Limit, Line, Point, chart, linear_axis, log_axis
from id3gen.report.html.evidence import Evidence

FAR_BELOW = 1.5  # times the span of the better scores
MIN_POINTS = 3


def context(evidence: Evidence) -> dict[str, Any] | None:
    frontier = evidence.model.about.get("frontier")
    if not frontier or not frontier["points"] or evidence.model.schema.novelty:
        return None
    points = _close_to_best(frontier["points"])
    axes: dict[Resource, str] = {
        "flash": f"bytes of flash on {frontier['board']}",
        "cycles": f"bound on worst-case {frontier['unit']}",
    }
    heading, *rows = frontier_table(frontier)
    return {
        "charts": [_chart(frontier, points, key, label) for key, label in axes.items()],
        "heading": heading,
        "rows": rows,
        "left_out": len(rows) - len(points),
    }


def _close_to_best(points: list[FrontierPoint]) -> list[FrontierPoint]:
    """Without the worst, where they would flatten the others into a line."""
    worst, *rest = sorted(points, key=lambda point: point["score"])
    if len(rest) < MIN_POINTS or worst["chosen"]:
        return points
    low, high = rest[0]["score"], rest[-1]["score"]
    kept = _close_to_best(rest)
    is_far = len(kept) < len(rest) or low - worst["score"] > FAR_BELOW * (high - low) > 0
    return kept if is_far else points


def _chart(frontier: Frontier, points: list[FrontierPoint], key: Resource, label: str) -> Markup:
    limit, least = frontier["limits"][key], frontier["limits"].get("min_score")
    marks = sorted(
        Point(p[key], p["score"], f"this model: {p['score']:.3f}" * p["chosen"], p["chosen"])
        for p in points
    )
    costs, scores = [mark.x for mark in marks], [mark.y for mark in marks]
    return chart(
        log_axis(label, [*costs, limit or costs[0]]),
        linear_axis(metric_name(frontier), [*scores, least or scores[0]]),
        Line(costs, scores),
        Limit("limit", x=limit),
        Limit("least score", y=least),
        *marks,
    )
