"""From integer scores to answers and probabilities, in arithmetic that a device repeats exactly."""

import math
from typing import TYPE_CHECKING

import numpy as np

from id3gen.common.errors import InputError

if TYPE_CHECKING:
    from id3gen.model.model import Model


PROBABILITY_ONE = 255
MAX_SCORE = 2**30 - 1  # So that the difference of two scores fits an int32_t.
EXPONENT_RANGES = {
    "share": (0, 0),
    "softmax": (-40, 8),
    "identity": (-126, 96),
    "exp2": (-22, -1),
    "median": (-126, 96),
    "sigmoid": (-22, -1),
    "sum": (-126, 96),
    "nearest": (0, 0),
}

POWER_LINKS = ("exp2", "sigmoid")  # Their scores are base-2 logarithms.

LOG2_E = 5909  # log2(e) * 2**12
# The minimax quintic for 2**x - 1 from 0 to 1, highest power first, in units of 2**-31.
POWER_TERMS = (0x003D2EA1, 0x01277851, 0x0724739C, 0x1EBDB56D, 0x58B92EA4)
POWER_ERROR = 2.0**-22  # Relative, with the rounding to a float.
SIGMOID_ERROR = 2 * POWER_ERROR  # Relative: the power's, and two cuts to 24 digits.


def exponent_for(largest: float, bits: int) -> int:
    """The finest exponent at which `largest` rounds to a signed integer of `bits` bits."""
    return math.ceil(math.log2(largest / (2 ** (bits - 1) - 1))) if largest else 0


def powers_of_two(scores: np.ndarray, exponent: int) -> np.ndarray:
    """2 ** (score * 2**exponent) as float32; beyond the normal floats, 0 or infinity."""
    whole, part = np.divmod(scores.astype(np.int64) << 32 + exponent, 2**32)
    high, low = np.divmod(part, 2**16)
    digits = np.zeros_like(part)
    for term in POWER_TERMS:
        top, bottom = np.divmod(digits + term, 2**16)
        digits = top * high + (top * low >> 16) + (bottom * high >> 16)
    bits = (whole + 127 << 23) + (digits + 0x80 >> 8)
    return np.where(whole < -126, 0, bits.clip(max=0x7F800000)).astype(np.uint32).view(np.float32)


def sigmoids(scores: np.ndarray, exponent: int) -> np.ndarray:
    """1 / (1 + 2 ** -(score * 2**exponent)) as float32, by a division of the floats' digits."""
    odds = powers_of_two(-np.abs(scores), exponent).astype(np.float64)  # of the less likely side
    fraction, power = np.frexp(np.where(scores < 0, odds, 1))
    digits, divisor = (fraction * 2**24).astype(np.int64), ((1 + odds) * 2**23).astype(np.int64)
    short = digits < divisor
    return np.ldexp((digits << 23 + short) // divisor, power - 24 - short).astype(np.float32)


def weighted_medians(scores: np.ndarray, weights: tuple[int, ...]) -> np.ndarray:
    """Each row's least score that, with those below it, has at least half of the weight."""
    order = scores.argsort(axis=1)
    reached = np.array(weights, np.int32)[order].cumsum(axis=1, dtype=np.int32)
    rows = np.arange(len(scores))
    return scores[rows, order[rows, (2 * reached >= sum(weights)).argmax(axis=1)]]


def softmax_weights(margins: np.ndarray, exponent: int) -> np.ndarray:
    """About 32768 * exp(-margin * 2**exponent), for each score's margin below the best score."""
    shift = 4 - exponent
    scaled = margins.astype(np.int64) * LOG2_E
    halvings = scaled >> shift if shift >= 0 else scaled << -shift  # in 256ths
    whole, part = np.minimum(halvings >> 8, 16), halvings & 255
    # A parabola through 2**-0 and 2**-1 that stays within 0.003 of the curve between them.
    return (32768 - ((part * (22016 - 22 * part)) >> 8)) >> whole


def probabilities(model: "Model", scores: np.ndarray) -> np.ndarray:
    """Each class's share of the weights, rounded to 255ths. All are 0 if no class has any."""
    _require_classes(model)
    weights = scores.astype(np.int64)
    if model.link == "softmax":
        weights = softmax_weights(weights.max(axis=1, keepdims=True) - weights, model.exponent)
    total = np.maximum(weights.sum(axis=1, keepdims=True), 1)
    return ((weights * PROBABILITY_ONE + total // 2) // total).astype(np.uint8)


def float_probabilities(model: "Model", scores: np.ndarray) -> np.ndarray:
    _require_classes(model)
    weights = scores.astype(np.float64)
    if model.link == "softmax":
        return float_softmax(weights, model.exponent)
    weights[~weights.any(axis=1)] = 1
    return weights / weights.sum(axis=1, keepdims=True)


def float_softmax(scores: np.ndarray, exponent: int) -> np.ndarray:
    odds = np.exp(np.ldexp(scores - scores.max(axis=1, keepdims=True), exponent))
    return odds / odds.sum(axis=1, keepdims=True)


def _require_classes(model: "Model") -> None:
    if model.schema.novelty == "anomaly":
        raise InputError("an anomaly model has no class probabilities. Use its anomaly score.")
    if not model.schema.task.has_classes:
        raise InputError("a regression model has no class probabilities. Use predict.")
