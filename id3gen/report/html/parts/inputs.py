"""Each input's type and training range. A window model's inputs are its channels."""

from typing import Any

from id3gen.analysis.findings import listed
from id3gen.model import describe
from id3gen.model.schema import Feature
from id3gen.report.html.evidence import Evidence


def context(evidence: Evidence) -> dict[str, Any] | None:
    schema, window = evidence.model.schema, evidence.model.schema.window
    used = {window.source(s)[0] for s in window.inputs} if window else evidence.model.used_features
    used = set(used)
    return {
        "rows": [
            (feature.name, feature.type, _seen(feature), "yes" if index in used else "no")
            for index, feature in enumerate(schema.channels or schema.features)
        ]
    }


def _seen(feature: Feature) -> str:
    if feature.is_categorical:
        return listed(feature.categories)
    if feature.low is None or feature.high is None:
        return "not known"
    return f"{describe.number(feature, feature.low)} to {describe.number(feature, feature.high)}"
