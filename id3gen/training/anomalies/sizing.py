"""The size of an anomaly model: a default, or the largest that fits a budget."""

import logging
from collections.abc import Callable

from id3gen.common.errors import InputError
from id3gen.data.dataset import Dataset
from id3gen.learn.anomaly.detector import Size
from id3gen.learn.anomaly.scales import readable_inputs
from id3gen.model.centres import MAX_TABLE_BYTES
from id3gen.model.model import Model
from id3gen.model.table.table import listed
from id3gen.training.budget.cost import BoardLimits, BuiltModel

MAX_CENTRES, MAX_INPUTS, MAX_CATEGORICAL = 64, 1_024, 30
LEAVES_PER_CENTRE = 4
LEAF_BYTES, CENTRE_SHARE = 4, 0.5  # with its test; of the bytes that centres and trees have
CODE_BYTES, INPUT_BYTES = 400, 4  # a first guess, which linking corrects
# Trees and their depth, from the most accurate to the quickest.
SHAPES = ((3, 8), (3, 6), (2, 5), (2, 3), (1, 4), (1, 2), (1, 0))
SPARE_BYTES = 48  # With more flash than this unused, a larger size is tried.
MAX_TRIES = 4
# A proof takes seconds, so a shape is passed over if its count is this many times the limit.
HOPELESS = 6

log = logging.getLogger(__name__)

Fit = Callable[[list[int], Size], Model]


def usable_inputs(rows: Dataset) -> list[int]:
    features, readable = rows.schema.features, readable_inputs(rows.schema)
    surplus = [index for index in readable if features[index].is_categorical][MAX_CATEGORICAL:]
    inputs = sorted(set(readable) - set(surplus))[:MAX_INPUTS]
    if not inputs:
        raise InputError("every column has too many categories to have a usual one. Add numbers.")
    return inputs


def warn_of_unwatched(rows: Dataset, inputs: list[int]) -> None:
    if names := [name for index, name in enumerate(rows.schema.names) if index not in inputs]:
        log.warning(
            f"the model has no room for {listed(names)}, and will not notice a change there. "
            "Drop the columns that matter least, or raise the budget."
        )


def size_within(table_bytes: float, inputs: int, shape: tuple[int, int] = SHAPES[0]) -> Size:
    (trees, depth), centre_bytes = shape, inputs + 2
    most = min(MAX_CENTRES, MAX_TABLE_BYTES // centre_bytes, trees * 2**depth)
    centres = max(min(int(CENTRE_SHARE * table_bytes / centre_bytes), most), 1)
    leaves = int((table_bytes - centres * centre_bytes) / LEAF_BYTES)
    leaves = max(min(leaves, LEAVES_PER_CENTRE * centres), 1) if centres > 1 else 1
    return Size(centres, max(min(trees, leaves // 4), 1), leaves, depth)


def default_size(inputs: int) -> Size:
    return size_within(MAX_TABLE_BYTES, inputs)


def fit_within(
    fit: Fit, inputs: list[int], limits: BoardLimits, other_bytes: int
) -> tuple[BuiltModel, list[int], Size]:
    """The model that fits, or else the smallest. Inputs are given up last, and from the end.

    `other_bytes` is about the flash that a window's features take.
    """
    can_prove_ensembles = True  # To find that there is no proof takes far longer than a proof.
    while True:
        room = limits.flash - other_bytes - CODE_BYTES - INPUT_BYTES * len(inputs)
        for shape in SHAPES:
            built, size, room = _fit_flash(fit, inputs, limits, shape, room)
            if built.flash > limits.flash or limits.cycles is None:
                break
            if built.counted_cycles > HOPELESS * limits.cycles:
                continue
            needs_proof = size.trees > 1 and built.counted_cycles > limits.cycles
            if needs_proof and not (can_prove_ensembles and built.proof and built.proof.time):
                can_prove_ensembles = False
                continue
            if built.fits_time:
                break
        if built.fits or len(inputs) == 1:
            return built, inputs, size
        inputs = inputs[: len(inputs) * 3 // 4]


def _fit_flash(
    fit: Fit, inputs: list[int], limits: BoardLimits, shape: tuple[int, int], room: int
) -> tuple[BuiltModel, Size, int]:
    """Correct the bytes for centres and trees by what linking finds, until the model fits."""
    tried: dict[Size, tuple[BuiltModel, int]] = {}
    smallest = size_within(0, len(inputs), shape)
    while True:
        size = size_within(room, len(inputs), shape)
        is_new = size not in tried
        if is_new:
            tried[size] = BuiltModel(fit(inputs, size), limits), room
        spare = limits.flash - tried[size][0].flash
        fitting = [each for each in tried if tried[each][0].flash <= limits.flash]
        is_done = not is_new or len(tried) >= MAX_TRIES or 0 <= spare <= SPARE_BYTES
        if fitting and is_done:
            size = max(fitting, key=lambda each: tried[each][0].flash)
        if (fitting and is_done) or (size == smallest and spare < 0):
            return tried[size][0], size, tried[size][1]
        # Room beyond the largest size is not in use, so taking it off would change nothing.
        asked = size.centres * (len(inputs) + 2) + size.leaves * LEAF_BYTES
        room = (room if spare >= 0 else min(room, asked)) + spare - SPARE_BYTES // 3 * len(tried)
