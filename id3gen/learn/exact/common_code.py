"""Summing the samples that share a feature's commonest code, as the zeros of a sparse column do.

No threshold lies between them, so only the other samples need to be sorted and scanned.
"""

import numpy as np

from id3gen.learn.kernels.jit import inner, int64
from id3gen.learn.kernels.records import (
    LEFT,
    SQUARED_ERROR,
    TOTAL,
    UNSET,
    Record,
    Scratch,
)

MIN_SAMPLES = 16
# The sum is the node's total less the other samples, which is too rough for a very light share.
MIN_WEIGHT_SHARE = 1e-3


@inner
def sum_common_code(
    codes: np.ndarray, most_others: int, samples: np.ndarray, scratch: Scratch, state: Record
) -> int:
    """Put the other samples and the common code's sums in `cells`, and their codes in `codes`.

    Returns how many, or UNSET, with `codes` intact, if over `most_others` have another code.
    """
    rows, cells, sums, others = len(codes), scratch.cells, scratch.sums, scratch.keys
    if rows < MIN_SAMPLES:
        return UNSET
    # The majority of three samples. A wrong guess only costs the shortcut.
    common = codes[0] if codes[0] == codes[rows >> 1] else codes[rows - 1]
    count = np.uint32(0)
    for i in range(rows):
        count = np.uint32(count + (codes[i] != common))
    if count > most_others or count + state.classes >= min(rows, len(cells)):
        return UNSET
    count = np.uint32(0)
    for i in range(rows):
        others[count] = i
        count = np.uint32(count + (codes[i] != common))

    summed, weight, sample_count = (
        state.criterion >= SQUARED_ERROR,
        state.weight,
        state.sample_count,
    )
    total = sums[TOTAL, 0]
    for label in range(state.classes):
        sums[LEFT, label] = sums[TOTAL, label]
    for i in range(count):
        index = np.uint32(others[i])
        sample = cells[i] = samples[index]
        cells[i].row = codes[index]
        weight -= sample.weight
        sample_count -= sample.sample_count
        total -= sample.value
        if not summed:
            sums[LEFT, np.uint32(sample.value)] -= sample.weight
    if weight < MIN_WEIGHT_SHARE * state.weight:
        return UNSET
    end = int64(count)
    for label in range(state.classes):
        cell = cells[end]
        cell.weight = weight if summed else sums[LEFT, label]
        cell.value = total if summed else label
        cell.sample_count, cell.row = sample_count, common
        if cell.weight > 0:
            end, sample_count = end + 1, 0.0
    for i in range(end):
        codes[i] = cells[i].row
    return end
