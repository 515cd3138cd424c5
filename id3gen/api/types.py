"""The types that the public functions take, return and raise."""

from id3gen.analysis.findings import Finding
from id3gen.codegen.output import OutOfDateError
from id3gen.device.flashing import Flashed
from id3gen.device.record.recording import Recording
from id3gen.device.verify.verdict import MismatchError, Verdict
from id3gen.model.about import About
from id3gen.model.inputs import Labels, Rows
from id3gen.model.model import Model
from id3gen.training.metrics import ClassScore, Scores
from id3gen.training.score_gate import LowScoreError

__all__ = [
    "About",
    "ClassScore",
    "Finding",
    "Flashed",
    "Labels",
    "LowScoreError",
    "MismatchError",
    "Model",
    "OutOfDateError",
    "Recording",
    "Rows",
    "Scores",
    "Verdict",
]
