"""What each task adds to the generated C."""

from typing import NamedTuple

from id3gen.model.tasks import TaskName


class TaskCode(NamedTuple):
    answer_type: str  # what `predict` returns; {prefix} stands for the model's
    uses_floats: bool  # Whether it needs the float helpers, whatever the inputs are.
    implementation: str  # the template of `predict` and the task's other functions


TASK_CODE: dict[TaskName, TaskCode] = {
    "classify": TaskCode("{prefix}_class_t", False, "c/classification.j2"),
    "anomaly": TaskCode("{prefix}_class_t", False, "c/anomaly.j2"),
    "regress": TaskCode("float", True, "c/regression.j2"),
}
