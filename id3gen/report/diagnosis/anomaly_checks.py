"""What is amiss with an anomaly model, by its held-out scores."""

from id3gen.analysis.findings import Finding, percent
from id3gen.model.model import Model
from id3gen.training.metrics import Scores

WEAK_AUC, MIN_ANOMALIES = 0.75, 10
UNSTEADY_RATIO, MIN_FALSE_ALARMS = 2.5, 10


def anomaly_findings(model: Model, scores: Scores | None) -> list[Finding]:
    if scores is None or "novelty" not in model.about:
        return []
    found = _missed(scores), _unsteady(scores, model.about["novelty"]["asked"])
    return [finding for finding in found if finding]


def _missed(scores: Scores) -> Finding | None:
    if scores.strange_rows < MIN_ANOMALIES or scores.auc is None or (scores.caught or 0) >= 0.5:
        return None
    advice = "A higher --false-alarms catches more."
    if scores.auc < WEAK_AUC:
        advice = "They look much like normal rows: add an input that shows them."
    return Finding(
        "missed-anomalies",
        f"The model catches {percent(scores.caught or 0)} of the anomalies.",
        f"{advice} If later ones will be like these, a classifier may do better.",
    )


def _unsteady(scores: Scores, asked: float) -> Finding | None:
    """Each fold was held to the others' threshold, so an excess means that the folds differ."""
    share = scores.false_alarms or 0
    count = share * (scores.rows - scores.strange_rows)
    if share < UNSTEADY_RATIO * asked or count < MIN_FALSE_ALARMS:
        return None
    return Finding(
        "unsteady-normal",
        f"Some normal stretches are unlike all the others, so {percent(share)} of held-out normal "
        f"rows were flagged, not {percent(asked)}.",
        "Record for longer, and in every usual state.",
    )
