"""A regression's errors: predicted against actual, and by range of the true value."""

from typing import Any

import numpy as np

from id3gen.analysis.findings import Finding
from id3gen.report.html.charts import ORANGE, Dots, Limit, Line, chart, figure_format, linear_axis
from id3gen.report.html.evidence import Evidence, Tested

MAX_DOTS = 2_000
MAX_RANGES = 6
ROWS_PER_RANGE = 10
STANDS_OUT = 1.4  # times the RMSE of the other rows


def context(evidence: Evidence) -> dict[str, Any] | None:
    tested, schema = evidence.tested, evidence.model.schema
    if tested is None or schema.task.has_classes:
        return None
    actual, predicted = tested.rows.y, tested.predicted
    # The worst are always drawn, and of the others an even sample.
    by_error = np.argsort(-tested.losses, kind="stable")
    shown = np.union1d(by_error[: MAX_DOTS // 20], by_error[:: -(-len(actual) // MAX_DOTS)])
    across = linear_axis(f"actual {schema.label}", np.concatenate([actual, predicted]))
    ends, mean = [across.low, across.high], float(np.average(actual, weights=tested.weights))
    ranges = _ranges(tested)
    return {
        "chart": chart(
            across,
            across._replace(label="predicted"),
            Dots(actual[shown], predicted[shown]),
            Line(ends, ends, ORANGE, "no error"),
            Limit("baseline", y=mean),
        ),
        "heading": [
            "actual",
            "windows" if schema.window else "rows",
            "RMSE",
            "mean error",
            "baseline RMSE",
        ],
        "rows": [
            [
                "all" if len(rows) == len(actual) else _span(actual, rows),
                f"{len(rows):,}",
                f"{_rmse(tested, rows, predicted):.4g}",
                f"{tested.bias(rows):+z.3g}",
                f"{_rmse(tested, rows, np.full(len(actual), mean)):.4g}",
            ]
            for rows in [*ranges, *[np.arange(len(actual))] * (len(ranges) > 1)]
        ],
        "note": tested.note + f" {len(shown):,} are drawn." * (len(shown) < len(actual)),
        "leads": _lead(tested, ranges),
    }


def _ranges(tested: Tested) -> list[np.ndarray]:
    """The rows of each quantile of the true value."""
    actual = tested.rows.y
    count = min(max(len(actual) // ROWS_PER_RANGE, 1), MAX_RANGES)
    which = np.searchsorted(np.quantile(actual, np.arange(1, count) / count), actual)
    ranges = (np.flatnonzero(which == number) for number in range(count))
    return [rows for rows in ranges if tested.weights[rows].any()]


def _rmse(tested: Tested, rows: np.ndarray, predicted: np.ndarray) -> float:
    errors = predicted[rows] - tested.rows.y[rows]
    return float(np.average(errors**2, weights=tested.weights[rows]) ** 0.5)


def _span(actual: np.ndarray, rows: np.ndarray) -> str:
    form, ends = figure_format(actual), (actual[rows].min(), actual[rows].max())
    return " to ".join(dict.fromkeys(format(end, form) for end in ends))


def _lead(tested: Tested, ranges: list[np.ndarray]) -> list[Finding]:
    if len(ranges) < 2:
        return []
    *others, worst = sorted(ranges, key=lambda rows: _rmse(tested, rows, tested.predicted))
    error, rest = (_rmse(tested, rows, tested.predicted) for rows in (worst, np.hstack(others)))
    if error <= STANDS_OUT * rest:
        return []
    bias = tested.bias(worst)
    lean = f", and {abs(bias):.3g} too {'high' if bias > 0 else 'low'} on average"
    return [
        Finding(
            "worst-range",
            f"The error is largest where {tested.rows.schema.label} is "
            f"{_span(tested.rows.y, worst)}: RMSE {error:.4g} against {rest:.4g} elsewhere"
            f"{lean if abs(bias) > error / 2 else ''}.",
            "Add rows in that range, or an input that tells them apart.",
        )
    ]
