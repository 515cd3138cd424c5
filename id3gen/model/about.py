"""`Model.about`: how a model was made. It changes no answer, and is saved as it is, as JSON."""

from typing import Any, Literal, NotRequired, TypedDict

from id3gen.model.schema import Label

Origin = Literal["trained", "budget", "imported", "unknown"]
Resource = Literal["flash", "cycles"]
RESOURCES: tuple[Resource, ...] = ("flash", "cycles")


class ClassScoreRecord(TypedDict):
    label: Label
    rows: float
    precision: float | None
    recall: float | None
    f1: float | None


class ScoresRecord(TypedDict, total=False):
    """`Scores` as a dict, without the fields that do not apply."""

    rows: int
    method: str
    folds: int
    spread: float
    training: float
    baseline: float
    accuracy: float
    precision: float
    recall: float
    f1: float
    auc: float
    classes: list[ClassScoreRecord]
    confusion: list[list[float]]
    unknown_labels: int
    false_alarms: float
    caught: float
    strange_rows: int
    refused: list[float]
    rmse: float
    mae: float
    r2: float
    importance: dict[str, float]
    events: dict[str, Any]  # `EventScores` as a dict


class PruningPoint(TypedDict):
    alpha: float
    leaves: int
    impurity: float
    error: NotRequired[float]  # cross-validated


class PruningRecord(TypedDict, total=False):
    method: str
    leaves_before: int
    leaves_after: int
    alpha: float
    curve: list[PruningPoint]


class TuningTrial(TypedDict):
    options: dict[str, Any]
    score: float
    spread: float
    nodes: int


class MetricRecord(TypedDict):
    """The --metric that the model was chosen by."""

    option: str  # as it was given
    name: str  # as it is printed
    held_out: NotRequired[float]
    false_alarms: NotRequired[float]  # on those rows, if the metric limits them


class FrontierPoint(TypedDict):
    flash: int
    cycles: int
    score: float
    trees: int
    splits: int
    linear_inputs: NotRequired[int]
    chosen: bool


class BudgetLimits(TypedDict):
    flash: int | None
    cycles: int | None
    min_score: float | None


class Frontier(TypedDict):
    """A budget search: its limits, and the best score that it found at several sizes."""

    board: str
    metric: str
    unit: str  # of time: cycles or instructions
    limits: BudgetLimits
    linked: bool  # Flash was measured by linking, not estimated.
    proven: NotRequired[bool]  # Time was proven from the linked code.
    interrupted: bool
    points: list[FrontierPoint]


class Conversion(TypedDict, total=False):
    """How an imported model compares with its source."""

    leaf_bits: int
    error_bound: float
    largest_error: float
    relative_error_bound: float
    largest_relative_error: float
    score_error_bound: float
    input_ranges: dict[str, list[float]]  # A linear model's bounds hold within these.
    sample_rows: int
    sample_differences: int
    boundary_vectors: int
    boundary_differences: int


class NoveltyRecord(TypedDict):
    """How the threshold was set: percentiles 0 to 100 of held-out rows' anomaly scores."""

    asked: float  # the share of familiar rows that it is to flag
    familiar: list[int]
    strange: list[int]  # empty if training had no anomalies


class DataNotes(TypedDict, total=False):
    time_column: str


class FindingRecord(TypedDict):
    kind: str
    text: str
    advice: str


class TrainingRowsRecord(TypedDict):
    """Hashes by which training rows are recognised. No row can be read back from them."""

    digest: str  # of the whole table, in any order
    filter: str  # a Bloom filter, in Base64
    distinct: int  # rows, counting copies once
    repeated: int  # rows that repeat by nature


class About(TypedDict, total=False):
    algorithm: str
    options: dict[str, Any]  # the training options that had a value
    rows: int  # of the training table
    training_rows: TrainingRowsRecord
    importance: list[float]  # for each feature, its share of the impurity that splits remove
    auto: dict[str, float]  # the cross-validated accuracy of each algorithm that `auto` tried
    pruning: PruningRecord
    out_of_bag: float | None
    holdout: ScoresRecord
    held_out_answers: dict[str, str]  # as analysis/held_out_answers.py packs them
    histograms: dict[str, dict[str, str]]  # of the training rows, by feature: analysis/shift.py
    metric: MetricRecord
    tuning: list[TuningTrial]  # the best first
    frontier: Frontier
    target: dict[str, Any]  # board, compiler, flags and calls; read only through device.target
    novelty: NoveltyRecord
    conversion: Conversion
    data: DataNotes
    diagnosis: list[FindingRecord]


def origin_of(about: About) -> Origin:
    """What made the model. Files do not store it, so this alone infers it from their records."""
    if "conversion" in about:
        return "imported"
    if "frontier" in about:
        return "budget"
    return "trained" if "options" in about else "unknown"
