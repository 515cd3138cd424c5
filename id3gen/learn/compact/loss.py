"""Loss kernels: gradients, the loss of a row at a leaf, and Newton-Raphson leaf values.

There are two losses. SQUARED_ERROR is half the squared residual. LOG_LOSS is a robust softmax
cross-entropy: with p the probability of the true class and f a small floor,

    loss = 7/8 * -log((p + f) / (1 + f)) + 1/8 * -log(p).

The first part is bounded, so that few bytes go to outliers. The second is not, or a rare class that
fell behind would stay there. `objectives.py` has each loss's other half, outside the kernels.
"""

import math

import numpy as np

from id3gen.learn.compact.constants import (
    ALWAYS_SAMPLED_ODDS,
    GRADIENT_WORK_PER_ROW,
    GRADIENT_WORK_PER_SCORE,
    LEAF_OUTPUTS_PER_WORK,
    LEAF_WORK_PER_ROW,
    LOG_LOSS_PARTS,
    MAX_NEWTON_STEP,
    MIN_SAMPLING_RATE,
    NEWTON_STEPS,
    PROBABILITY_FLOOR,
)
from id3gen.learn.compact.records import Batch, TaoWorkspace
from id3gen.learn.compact.row_sums import add_to, clear
from id3gen.learn.exact.splitter import draw
from id3gen.learn.kernels.intrinsics import choose
from id3gen.learn.kernels.jit import inner, int64
from id3gen.learn.kernels.records import Record

SQUARED_ERROR, LOG_LOSS = range(2)
FLOOR = np.float32(PROBABILITY_FLOOR)
ONE, LOWEST_SCORE = np.float32(1), np.int32(-(2**30))


@inner
def bernoulli(state: Record, probability: float) -> bool:
    """A certainty uses up no random number."""
    before = state.random
    outcome = draw(state, 1 << 24) < probability * (1 << 24)
    state.random = choose(probability < 1, state.random, before)
    return outcome


@inner
def rows_of(node: Record) -> range:
    """Its places in the sample: unsigned, which spares Numba's test for a negative index."""
    return range(np.uint64(node.start), np.uint64(node.stop))


@inner
def sample_gradients(space: TaoWorkspace, batch: Batch) -> int:
    """Sample the rows for the current tree, and compute their gradients. Returns how many."""
    state, count = space.state[0], len(batch.weights)
    if state.loss == SQUARED_ERROR:
        for row in range(count):
            space.sample[row] = row
            _squared_error_gradients(space, batch, row)
    else:
        count = _sample_unsure_rows(space, batch)
        for at in range(count):
            _log_loss_gradients(space, batch, space.sample[at], space.scratch_rows[at])
    row_work = GRADIENT_WORK_PER_ROW + space.scores.shape[1] * GRADIENT_WORK_PER_SCORE
    state.work += len(batch.weights) * row_work
    return count


@inner
def row_loss(space: TaoWorkspace, batch: Batch, row: int, leaf: Record) -> float:
    """The weighted loss of a sampled row if the current tree sends it to `leaf`."""
    if space.state[0].loss == SQUARED_ERROR:
        return _squared_error(space, row, leaf)
    return _log_loss(space, batch, row, leaf)


@inner
def fit_leaf(space: TaoWorkspace, batch: Batch, node: Record) -> None:
    """Give a node the output, value and loss that it would have as a leaf.

    Also leaves the sums of its gradients and hessians in the last row of the histogram.
    """
    state, total, outputs = space.state[0], space.histogram[-1], space.scores.shape[1]
    clear(total)
    for at in rows_of(node):
        add_to(total, space.gradients[space.sample[at]])
    best_gain = -math.inf
    for output in range(outputs):
        gain = total[output]
        if state.max_value > 1:
            gain *= abs(gain) / (total[outputs + output] + state.l2)
        if gain > best_gain:
            best_gain, node.output = gain, output
    node.value, loss = 1, 0.0
    if state.max_value > 1:
        limit = state.max_value * state.unit
        value = max(total[node.output] / (total[outputs + node.output] + state.l2), 0)
        if state.loss == LOG_LOSS:  # For squared error, that value is already the optimum.
            for _ in range(NEWTON_STEPS):
                value = min(value, limit)
                value = max(value + _log_loss_newton_step(space, batch, node, value), 0)
        node.value = max(int(min(value, limit) / state.unit + 0.5), state.min_value)
        loss = state.l2 * (node.value * state.unit) ** 2 / 2
    for at in rows_of(node):
        loss += row_loss(space, batch, space.sample[at], node)
    node.loss = loss
    state.work += (node.stop - node.start) * (LEAF_WORK_PER_ROW + outputs / LEAF_OUTPUTS_PER_WORK)


@inner
def _squared_error_gradients(space: TaoWorkspace, batch: Batch, row: int) -> None:
    weight, gradients = batch.weights[row], space.gradients[row]
    prediction = (space.scores[row, 1] - space.scores[row, 0]) * space.state[0].unit
    space.residuals[row] = batch.targets[row] - prediction
    space.weights[row] = gradients[2] = gradients[3] = weight
    gradients[1] = weight * space.residuals[row]
    gradients[0] = -gradients[1]


@inner
def _squared_error(space: TaoWorkspace, row: int, leaf: Record) -> float:
    step, residual = space.leaf_effects[np.uint32(leaf.value)], space.residuals[row]
    error = residual - step if leaf.output else residual + step
    return space.weights[row] * error * error * np.float32(0.5)


@inner
def _sample_unsure_rows(space: TaoWorkspace, batch: Batch) -> int:
    """A row that is confidently right is seldom sampled. Returns how many are.

    Each one's lead over its best wrong class is left in `scratch_rows`.
    """
    state, count = space.state[0], np.uint64(0)
    for row in range(len(batch.weights)):
        scores, true_class = space.scores[row], np.uint32(batch.classes[row])
        true_score, scores[true_class] = scores[true_class], LOWEST_SCORE
        best_wrong = max(scores[0], scores[1])
        for output in range(2, len(scores)):
            best_wrong = max(best_wrong, scores[output])
        scores[true_class] = true_score
        lead = max(true_score - best_wrong, 0)
        space.sample[count], space.scratch_rows[count] = row, lead
        count += np.uint64(bernoulli(state, _sampling_rate(space, lead)))
    return int64(count)


@inner
def _sampling_rate(space: TaoWorkspace, lead: int) -> float:
    return min(max(_odds(space, lead) * (1 / ALWAYS_SAMPLED_ODDS), MIN_SAMPLING_RATE), 1.0)


@inner
def _log_loss_gradients(space: TaoWorkspace, batch: Batch, row: int, lead: int) -> None:
    scores, probabilities = space.scores[row], space.probabilities[row]
    gradients = space.gradients[row]
    outputs, true_class = len(scores), np.uint32(batch.classes[row])
    top, total, rate = scores[0], np.float32(0), _sampling_rate(space, int64(lead))
    for output in range(1, outputs):
        top = max(top, scores[output])
    for output in range(outputs):
        probabilities[output] = _odds(space, top - scores[output])
        total += probabilities[output]
    scale = ONE / total
    true_probability = probabilities[true_class] * scale
    space.true_probabilities[row] = true_probability
    space.weights[row] = batch.weights[row] / rate
    weight = space.weights[row] * _robust_weight(true_probability)
    # The gradient's magnitude stands in for the hessian, which makes the gain act like entropy.
    for output in range(outputs):
        probabilities[output] *= scale
        hessian = weight * probabilities[output]
        gradients[output], gradients[outputs + output] = -hessian, hessian
    gradients[true_class] = gradients[outputs + int64(true_class)] = weight * (
        ONE - true_probability
    )


@inner
def _log_loss(space: TaoWorkspace, batch: Batch, row: int, leaf: Record) -> float:
    factor = space.leaf_effects[np.uint32(leaf.value)]
    # With the leaf added, the probability of the true class is odds / total.
    total = ONE + space.probabilities[row, np.uint32(leaf.output)] * (factor - ONE)
    odds = space.true_probabilities[row] * choose(leaf.output == batch.classes[row], factor, ONE)
    floored = (ONE + FLOOR) * total / (odds + FLOOR * total)
    product = floored ** (LOG_LOSS_PARTS - 1) * total / odds  # so that one logarithm does for both
    return space.weights[row] * math.log(product) / LOG_LOSS_PARTS


@inner
def _log_loss_newton_step(space: TaoWorkspace, batch: Batch, node: Record, value: float) -> float:
    """The clipped Newton-Raphson step for a leaf that now adds `value` to its logit."""
    factor, l2 = math.exp(value), space.state[0].l2
    gradient, hessian = -l2 * value, l2
    for at in rows_of(node):
        row = space.sample[at]
        is_true = batch.classes[row] == node.output
        probability = space.probabilities[row, np.uint32(node.output)]
        scale = 1 / (1 + probability * (factor - 1))
        probability *= factor * scale
        true_probability = choose(is_true, probability, space.true_probabilities[row] * scale)
        weight = space.weights[row] * _robust_weight(true_probability)
        gradient += weight * (is_true - probability)
        hessian += weight * probability * (1 - probability)
    return min(max(gradient / hessian, -MAX_NEWTON_STEP), MAX_NEWTON_STEP)


@inner
def _robust_weight(true_probability: float) -> float:
    """The robust loss's gradient, as a fraction of the plain log loss's."""
    return float((true_probability + FLOOR / LOG_LOSS_PARTS) / (true_probability + FLOOR))


@inner
def _odds(space: TaoWorkspace, gap: int) -> float:
    """Of a class whose score is `gap` below the top one, against that one."""
    return space.exp_table[np.uint32(min(gap, len(space.exp_table) - 1))]
