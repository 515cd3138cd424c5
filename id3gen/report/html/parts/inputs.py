"""Each input's type and training range."""

from typing import Any

from id3gen.analysis.findings import listed
from id3gen.model import describe
from id3gen.model.model import Model
from id3gen.model.schema import Feature
from id3gen.report.html.evidence import Evidence


def context(evidence: Evidence) -> dict[str, Any] | None:
    return {"inputs": inputs(evidence.model)}


def inputs(model: Model) -> list[tuple[str, str, str, bool]]:
    used = set(model.used_features)
    return [
        (feature.name, feature.type, _seen(feature), index in used)
        for index, feature in enumerate(model.schema.features)
    ]


def _seen(feature: Feature) -> str:
    if feature.is_categorical:
        return listed(feature.categories)
    if feature.low is None or feature.high is None:
        return "not known"
    return f"{describe.number(feature, feature.low)} to {describe.number(feature, feature.high)}"
