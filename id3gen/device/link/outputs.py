"""What the device reports for each vector, and what the host expects it to be."""

import numpy as np

from id3gen.device.link.protocol import Output
from id3gen.device.link.task_formats import task_format
from id3gen.model.model import Model


def all_outputs(model: Model) -> Output:
    outputs = Output.ANSWER | Output.FALLBACK | task_format(model).extra_outputs(model)
    if model.schema.novelty:
        outputs |= Output.ANOMALY_SCORE
    return outputs | Output.FURTHEST_INPUT if model.centres else outputs


def result_dtype(model: Model, outputs: Output) -> np.dtype:
    """One vector's results as the harness packs them, in fields named after the outputs."""
    classes = len(model.schema.classes)
    types = {
        Output.ANSWER: task_format(model).answer_dtype(model.schema),
        Output.VALUE: "<f4",
        Output.SCORES: ("<i4", (model.score_count,)),
        Output.PROBABILITIES: ("u1", (classes,)),
        Output.FALLBACK: "u1",
        Output.ANOMALY_SCORE: "<i4",
        Output.FURTHEST_INPUT: "<u2",
    }
    return np.dtype([(str(output.name).lower(), types[output]) for output in outputs])


def status_dtype(model: Model) -> np.dtype:
    """A window model's reply to PUSH. docs/internals/protocol.md describes the fields."""
    numbers = ("position", "ticks", "worst", "windows", "completed", "answer", "fallback")
    features = ("features", "<i2", (len(model.schema.features),))
    return np.dtype([*((name, "<u4") for name in numbers), features])


def expected_results(model: Model, outputs: Output, matrix: np.ndarray) -> np.ndarray:
    results = np.empty(len(matrix), result_dtype(model, outputs))
    answers = results["answer"] = model.answers(matrix)
    if Output.VALUE in outputs:
        results["value"] = model.decode(answers)
    if Output.SCORES in outputs:
        results["scores"] = model.scores(matrix)
    if Output.PROBABILITIES in outputs:
        results["probabilities"] = model.probabilities(matrix)
    if Output.FALLBACK in outputs:
        results["fallback"] = model.fallbacks(matrix)
    if Output.ANOMALY_SCORE in outputs:
        results["anomaly_score"] = model.novelty(matrix).scores
    if Output.FURTHEST_INPUT in outputs:
        results["furthest_input"] = model.novelty(matrix).furthest
    return results


def output_names(model: Model, outputs: Output) -> list[str]:
    words = {
        Output.ANSWER: task_format(model).answer_name,
        Output.VALUE: "float value",
        Output.SCORES: "scores",
        Output.PROBABILITIES: "probabilities",
        Output.FALLBACK: "fallback flag",
        Output.ANOMALY_SCORE: "anomaly score",
        Output.FURTHEST_INPUT: "furthest input",
    }
    return [words[output] for output in outputs]
