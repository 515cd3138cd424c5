"""Telling copies of a row from rows that repeat by nature.

A repeat is natural if new data would hold it too. The table shows that by being a list of a few
states, or by readings so coarse that chance explains the repeat. Any other repeat is a copy, and
is no further evidence. The verdict depends on what the rows hold, never on their order.
"""

import math
from typing import NamedTuple

import numpy as np

BLOCK_CELLS = 16_384
FEW_CELLS = 4096  # So few are hashed without each column in turn, instead of by halves.
GLANCE_ROWS = 256  # enough to rule out most columns
FEW_STATES = 32
MAX_TRUTH_TABLE = 256
STATE_REPEATS = 5  # A state is seen at least this often.
STATE_SHARE = 1 / 8  # of its class, from which one row is a state, such as idle
UNSEEN_SHARE = 0.05  # of new rows, under which the table is taken to list every state
CHANCE = 0.05  # the expected count of a row, from which chance explains its repeats
MAX_COMPARED_COUNT = 100
NEGLIGIBLE_SHARE = 0.02  # of a class


class Copies(NamedTuple):
    original: np.ndarray  # [rows], the earlier row that each one copies, or else itself
    samples: np.ndarray  # [rows], the independent samples in each row: 0 in a copy
    distinct: np.ndarray  # [rows], a number that equal rows share


def find_copies(
    matrix: np.ndarray,
    y: np.ndarray,
    has_classes: bool,
    counts: np.ndarray | None = None,
    keys: np.ndarray | None = None,
) -> Copies | None:
    """None if no row is a copy. `counts`, all above 0, says how often each row is written.

    `keys` are the matrix's `row_keys`, if they are at hand.
    """
    keys = (row_keys(matrix) if keys is None else keys) + _scrambled(y, 0)
    counts = np.ones(len(y), np.int64) if counts is None else counts.astype(np.int64)
    if not len(y) or (counts.max() == 1 and np.diff(np.sort(keys)).all()):
        return None
    order = _rough_order(keys)[0]
    order = order[np.argsort(keys[order], kind="stable")]
    is_first = np.append(True, np.diff(keys[order]) != 0)
    starts, distinct = np.flatnonzero(is_first), np.cumsum(is_first) - 1
    first, totals = order[starts], np.add.reduceat(counts[order], starts)
    classes = y[first].astype(np.int64) + 1 if has_classes else np.zeros(len(first), np.int64)
    samples = _independent_samples(
        matrix.take(first, axis=0), y[first], classes, keys[first], totals
    )
    if (samples == totals).all():
        return None
    # The earliest of equal rows are the samples, and the later ones copy them in turn.
    earlier = np.cumsum(counts[order]) - counts[order]
    own = np.clip(samples[distinct] - (earlier - earlier[starts][distinct]), 0, counts[order])
    originals = np.add.reduceat(own > 0, starts, dtype=np.int64)
    turn = (np.arange(len(y)) - starts[distinct]) % originals[distinct]
    place = np.empty_like(order)
    place[order] = np.arange(len(y))
    return Copies(order[starts[distinct] + turn][place], own[place], distinct[place])


def row_keys(matrix: np.ndarray, first_column: int = 0) -> np.ndarray:
    """A 64-bit hash of each row: the sum of its values' hashes, in blocks that stay in cache."""
    keys, width = np.empty(len(matrix), np.uint64), matrix.shape[1]
    step = max(1, min(BLOCK_CELLS // max(width, 1), len(matrix)))
    # NumPy is slow along short rows, so the salts are as large as a block, and in its order.
    salts = np.empty_like(matrix[:step], np.uint64)
    salts[:] = _salts(first_column + 1, width)
    for start in range(0, len(matrix), step):
        block = matrix[start : start + step]
        np.einsum("ij->i", _scrambled(block, salts[: len(block)]), out=keys[start : start + step])
    return keys


def _salts(first: int, count: int) -> np.ndarray:
    """What tells columns apart in a hash. The label is column 0."""
    return np.arange(first, first + count, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15)


def _rough_order(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A stable order by the keys' high bits, and those bits. A sort is quicker than argsort."""
    bits = np.uint64(len(keys).bit_length())
    packed = keys >> bits << bits | np.arange(len(keys), dtype=np.uint64)
    packed.sort()
    high = packed >> bits
    return (packed - (high << bits)).view(np.int64), high


def _scrambled(values: np.ndarray, salts: np.ndarray | int) -> np.ndarray:
    """A hash of each value and the salt of its column."""
    wide = values.astype(np.float64)
    wide += 0.0  # -0 becomes 0
    if (is_nan := np.isnan(values)).any():
        wide[is_nan] = np.nan  # whatever its sign
    bits, high = wide.view(np.uint64), None
    bits += salts
    for factor in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB):
        high = np.right_shift(bits, np.uint64(32), out=high)
        bits ^= high
        bits *= np.uint64(factor)
    return bits


def _tied(keys: np.ndarray) -> np.ndarray:
    """The places of the keys that equal another, and by chance of a few more."""
    order, high = _rough_order(keys)
    is_tied = np.zeros(len(keys) + 1, bool)
    is_tied[1:-1] = high[1:] == high[:-1]
    return order[is_tied[1:] | is_tied[:-1]]


def _independent_samples(
    matrix: np.ndarray, y: np.ndarray, classes: np.ndarray, keys: np.ndarray, counts: np.ndarray
) -> np.ndarray:
    """For distinct rows, each written `counts` times: how many of those are not copies."""
    is_few = len(counts) <= max(FEW_STATES, 2 * len(np.flatnonzero(np.bincount(classes))))
    is_often = counts.mean() >= min(STATE_REPEATS, len(counts) / 2)
    if (is_few and is_often) or _is_truth_table(matrix):
        return counts
    # Independent draws share no factor, but those of a table appended to itself do.
    counts = counts // np.gcd.reduce(counts)
    if _has_drawn_every_state(matrix, counts):
        return counts
    class_rows = np.bincount(classes, counts)
    is_state = counts >= np.maximum(STATE_SHARE * class_rows[classes], STATE_REPEATS)

    def where_many(is_suspect: np.ndarray) -> np.ndarray:
        surplus = np.bincount(classes, (counts - 1) * is_suspect)
        return is_suspect & (surplus > NEGLIGIBLE_SHARE * class_rows)[classes]

    is_copied = where_many((counts > 1) & ~is_state)
    if not is_copied.any() or _is_too_regular(counts):
        return np.where(is_copied, 1, counts)
    is_copied = where_many(_is_unlikely(matrix, y, counts, is_copied))
    if is_copied.any():
        # Where chance makes rows equal, it makes at least as many nearly equal.
        rows = np.flatnonzero(np.bincount(classes, is_copied)[classes])
        has_twin = _has_near_twin(matrix, y, keys, rows) | _has_one_hot_twin(matrix, keys)
        near_twins = np.bincount(classes, has_twin)
        is_copied &= (near_twins < np.bincount(classes, is_copied))[classes]
    return np.where(is_copied, 1, counts)


def _is_truth_table(matrix: np.ndarray) -> bool:
    """Whether the rows are every combination of several inputs, so that no new row can exist."""
    if len(matrix) > MAX_TRUTH_TABLE:
        return False
    levels = [len(np.unique(column)) for column in matrix.T]
    return max(levels, default=0) < math.prod(levels) == len(matrix)


def _has_drawn_every_state(matrix: np.ndarray, counts: np.ndarray) -> bool:
    """Whether codes were drawn at random until hardly any was new.

    Draws vary at least as Poisson counts do. The share of rows seen once is the Good-Turing
    estimate of the chance that the next row is new.
    """
    return bool(
        STATE_REPEATS <= counts.mean() <= 2 * counts.var()
        and np.count_nonzero(counts == 1) < UNSEEN_SHARE * counts.sum()
        and not (matrix > np.floor(matrix)).any()
    )


def _is_too_regular(counts: np.ndarray) -> bool:
    """Whether far more rows occur some k times than independent draws allow.

    If f(k) rows occur k times, any mixture of Poisson counts expects k f(k)^2 to be at most
    (k + 1) f(k - 1) f(k + 1), by the Cauchy-Schwarz inequality.
    """
    rows = np.bincount(counts[counts <= MAX_COMPARED_COUNT], minlength=MAX_COMPARED_COUNT + 1)
    margin = 3 * np.sqrt(rows + 1)  # three standard errors
    least, most = np.maximum(rows - margin, 0), rows + margin
    k = np.arange(2, MAX_COMPARED_COUNT)
    return bool((k * least[k] ** 2 > (k + 1) * most[k - 1] * most[k + 1]).any())


def _is_unlikely(
    matrix: np.ndarray, y: np.ndarray, counts: np.ndarray, is_suspect: np.ndarray
) -> np.ndarray:
    """Which suspects would hardly arise if the other rows' values were combined at random."""
    total, repeated, rows = counts.sum(), np.flatnonzero(counts > 1), np.flatnonzero(is_suspect)
    expected, surplus = np.full(len(rows), float(total)), counts[repeated] - 1
    for column in (y, *matrix.T):
        ordered, own = np.sort(column), counts[rows]
        # Equal values share the first of their places in the sorted column.
        firsts = ordered.searchsorted(column[rows])
        alike = ordered.searchsorted(column[rows], "right") - firsts
        repeats = np.bincount(ordered.searchsorted(column[repeated]), surplus)[firsts]
        expected *= (alike + repeats - own) / np.maximum(total - own, 1)
        rows, expected = rows[expected >= CHANCE], expected[expected >= CHANCE]
        if not len(rows):
            break
    is_unlikely = is_suspect.copy()
    is_unlikely[rows] = False
    return is_unlikely


def _has_near_twin(
    matrix: np.ndarray, y: np.ndarray, keys: np.ndarray, rows: np.ndarray
) -> np.ndarray:
    """Which rows differ from another of `rows` only in one column, and there by one step.

    Twins are equal outside the half of the columns that has that one, so each halving of the
    columns leaves fewer rows to compare.
    """
    has_twin = np.zeros(len(keys), bool)

    def search(
        rows: np.ndarray, keys: np.ndarray, start: int, stop: int, inside: np.ndarray
    ) -> None:
        """`inside` is the part of the keys that comes from the columns `start` to `stop`."""
        tied = _tied(keys - inside)
        rows, keys, inside, width = rows[tied], keys[tied], inside[tied], stop - start
        if width == 1:
            compare(rows, keys - inside, start)
        elif len(rows) * width > FEW_CELLS:
            middle = (start + stop) // 2
            first_half = row_keys(matrix[rows, start:middle], start)
            search(rows, keys, start, middle, first_half)
            search(rows, keys, middle, stop, inside - first_half)
        elif len(rows):
            outside = keys[:, None] - _scrambled(matrix[rows, start:stop], _salts(start + 1, width))
            places, columns = np.divmod(_tied(outside.ravel()), width)
            for column in set(columns.tolist()):
                own = places[columns == column]
                compare(rows[own], outside[own, column], start + column)

    def compare(rows: np.ndarray, outside: np.ndarray, column: int) -> None:
        if len(rows):
            rank = np.unique(matrix[:, column]).searchsorted(matrix[rows, column])
            places = outside + rank.astype(np.uint64)
            order = np.argsort(places)
            lower = np.flatnonzero(np.diff(places[order]) == 1)
            has_twin[rows[order[lower]]] = has_twin[rows[order[lower + 1]]] = True

    search(rows, keys[rows], 0, matrix.shape[1], keys[rows] - _scrambled(y[rows], 0))
    return has_twin


def _has_one_hot_twin(matrix: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """Which rows become another if a 1 moves to the next column: one step of a one-hot code."""
    has_twin = np.zeros(len(keys), bool)
    is_flag = np.ones(matrix.shape[1], bool)
    for part in (matrix[:GLANCE_ROWS], matrix):
        columns = part[:, is_flag]
        is_flag[is_flag] = ((columns == 0) | (columns == 1)).all(axis=0)
    for left in np.flatnonzero(is_flag[:-1] & is_flag[1:]):
        rows = np.flatnonzero(matrix[:, left] != matrix[:, left + 1])
        pair, salts = matrix[rows, left : left + 2], _salts(int(left) + 1, 2)
        change = _scrambled(pair[:, ::-1], salts) - _scrambled(pair, salts)
        has_twin[rows] |= np.isin(keys[rows] + change.sum(axis=1), keys[rows])
    return has_twin
