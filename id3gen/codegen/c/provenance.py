"""What a header says of where it came from."""

from dataclasses import dataclass, field
from typing import Any

from id3gen.model.counts.units import Unit
from id3gen.model.model import Model

SCORES = {"accuracy": "accuracy", "f1": "F1", "auc": "AUC", "rmse": "RMSE", "r2": "R2"}
NOVELTY_SCORES = {"false_alarms": "false alarms", "caught": "anomalies caught"}


@dataclass(frozen=True)
class Provenance:
    """What `generate` knows, and the model does not."""

    command: str = ""
    units: dict[int, Unit] = field(default_factory=dict)


UNKNOWN = Provenance()


def training_lines(model: Model) -> list[str]:
    """The training table and the held-out score, as far as the model has a record of them."""
    about, lines = model.about, []
    if "training_rows" in about and "rows" in about:
        rows = "windows" if model.extractor.is_streaming else "rows"
        digest = about["training_rows"]["digest"]
        lines.append(f"Training table: {about['rows']:,} {rows}, with the hash {digest}.")
    held_out: dict[str, Any] = dict(about.get("holdout", {}))
    names = NOVELTY_SCORES if model.schema.novelty == "anomaly" else SCORES | NOVELTY_SCORES
    scores = [
        f"{n} {held_out[key]:.4g}" for key, n in names.items() if held_out.get(key) is not None
    ]
    if scores:
        lines.append(f"Held-out score: {', '.join(scores)}.")
    return lines
