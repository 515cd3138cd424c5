"""The top of the first tree, once for a desk and once for a phone."""

from typing import Any

from id3gen.report.html.evidence import Evidence
from id3gen.report.views import pictures
from id3gen.report.views.boxes import class_colour, leaf_classes

WIDTHS = {"desk": 1_100, "phone": 400}


def context(evidence: Evidence) -> dict[str, Any] | None:
    model, classes = evidence.model, leaf_classes(evidence.model)
    if not model.has_trees or model.link == "nearest":  # Those trees only find a centre.
        return None
    named = classes if len(classes) <= pictures.MAX_LEGEND_CLASSES else ()
    return {
        "pictures": {
            screen: pictures.overview(model, width, has_caption=False)
            for screen, width in WIDTHS.items()
        },
        "legend": [(label, class_colour(number)) for number, label in enumerate(named)],
    }
