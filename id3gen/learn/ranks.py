"""Features as column-major codes, so that growth compares and counts small integers."""

import numpy as np

from id3gen.common.threads import map_in_order
from id3gen.data.dataset import Dataset
from id3gen.learn.exact.sorting import RECENT_VALUES, number_keys, pack_floats
from id3gen.learn.kernels.records import MISSING_CODE, SUBSET, THRESHOLD, Columns

BLOCK_VALUES = 1 << 16  # About what a core's cache holds.
THREADED_VALUES = 1 << 18  # Fewer are ranked in less time than threads take to start.


def code_columns(dataset: Dataset, threads: int) -> Columns:
    """A number's code is its rank among the distinct values. A category's is its index, plus 1."""
    matrix, features = dataset.X, dataset.schema.features
    codes = np.empty(matrix.shape[::-1], np.uint32)
    levels = np.empty(len(features), np.int64)

    def transpose(first: int) -> None:
        for start in range(first, min(first + 16 * rows, len(matrix)), rows):
            codes.view(np.float32)[:, start : start + rows] = matrix[start : start + rows].T

    def rank(start: int) -> None:
        block = slice(start, start + width)
        keys = np.empty(codes[block].shape, np.int64)
        pack_floats(codes[block], keys, levels[block], np.empty(RECENT_VALUES, np.int64))
        for own, count in zip(keys, levels[block].tolist(), strict=True):
            own[:count].sort()
        number_keys(keys, codes[block], levels[block], np.empty(len(matrix), np.uint32))

    threads = threads if codes.size > THREADED_VALUES else 1
    rows, width = max(256, BLOCK_VALUES // len(features)), max(1, BLOCK_VALUES // len(matrix))
    list(map_in_order(transpose, range(0, len(matrix), 16 * rows), threads))
    list(map_in_order(rank, range(0, len(features), width), threads))
    kinds = np.full(len(features), THRESHOLD)
    for index, feature in enumerate(features):
        if feature.categories:
            column = matrix[:, index]
            kinds[index], levels[index] = SUBSET, len(feature.categories)
            codes[index] = np.where(column < levels[index], column + 1, MISSING_CODE)
        elif matrix.dtype == np.float64 and feature.type in ("int32", "uint32"):
            # A float32 cannot tell all of these apart.
            distinct, ranks = np.unique(matrix[:, index], return_inverse=True)
            levels[index] = np.count_nonzero(~np.isnan(distinct))
            codes[index] = np.where(ranks < levels[index], ranks + 1, MISSING_CODE)
    return Columns(codes, levels, kinds)


def row_of_each_code(columns: Columns, feature: int) -> np.ndarray:
    """[levels + 1]: a row that has each code of a numeric feature."""
    rows = np.zeros(columns.levels[feature] + 1, np.uint32)
    rows[columns.codes[feature]] = np.arange(columns.codes.shape[1], dtype=np.uint32)
    return rows
