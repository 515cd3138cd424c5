"""How each task's answers are typed in C, sent over the line and shown in a mismatch."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from id3gen.device.link.protocol import Output
from id3gen.model.model import Model
from id3gen.model.schema import Schema
from id3gen.model.tasks import TaskName


@dataclass(frozen=True)
class TaskFormat:
    c_type: Callable[[str], str]  # what predict and push give, from the header's prefix
    extra_outputs: Callable[[Model], Output]  # besides ANSWER and FALLBACK
    answer_name: str  # as printed
    answer_dtype: Callable[[Schema], str]
    describe_answer: Callable[[Schema, int], dict[str, object]]
    # A PUSH reply holds the latest answer in 32 bits.
    encode_pushed: Callable[[Model, np.ndarray], np.ndarray]
    describe_pushed: Callable[[Schema, np.uint32], dict[str, object]]


def _describe_class(schema: Schema, number: int | np.uint32) -> dict[str, object]:
    return {"class": schema.answers[number] if number < len(schema.answers) else f"number {number}"}


_CLASSES = TaskFormat(
    c_type=lambda prefix: f"{prefix}_class_t",
    extra_outputs=lambda model: (
        Output.PROBABILITIES if model.is_single_tree else Output.PROBABILITIES | Output.SCORES
    ),
    answer_name="class",
    answer_dtype=lambda schema: "u1" if len(schema.classes) <= 256 else "<u2",
    describe_answer=_describe_class,
    encode_pushed=lambda model, answers: answers,
    describe_pushed=_describe_class,
)
_FORMATS: dict[TaskName, TaskFormat] = {
    "classify": _CLASSES,
    "anomaly": replace(_CLASSES, extra_outputs=lambda model: Output(0)),
    "regress": TaskFormat(
        c_type=lambda prefix: "float",
        extra_outputs=lambda model: Output.VALUE | Output.SCORES if model.weights else Output.VALUE,
        answer_name="fixed-point value",
        answer_dtype=lambda schema: "<i4",
        describe_answer=lambda schema, answer: {"fixed": answer},
        encode_pushed=lambda model, answers: model.decode(answers).view("u4"),
        describe_pushed=lambda schema, bits: {"value": str(bits.view("f4"))},
    ),
}


def task_format(model: Model) -> TaskFormat:
    return _FORMATS[model.schema.task.name]
