"""The linear term: int8 weights on inputs scaled to int8, added to the scores of the trees.

Together they are a logistic model tree in which all the leaves share one linear model.
"""

from dataclasses import dataclass

import numpy as np

from id3gen.model.levels import blocks_of, levels_of
from id3gen.model.schema import Schema

MAX_LEVEL = 127
TYPICAL_LEVEL = 22  # An input is scaled so that its standard deviation is 16 to 32 levels.


def weighted_outputs(outputs: int) -> int:
    """Only differences between classes matter, so the first class has no weights."""
    return max(outputs - 1, 1)


def relative(scores: np.ndarray) -> np.ndarray:
    """[any, outputs] without what all the classes share, which changes no answer."""
    return scores - scores.mean(axis=1, keepdims=True) if scores.shape[1] > 1 else scores


@dataclass(frozen=True, eq=False)
class Linear:
    """Each of the last outputs adds its weights times the inputs' levels, from -127 to 127.

    model/levels.py scales readings to levels. A missing reading has level 0.
    """

    inputs: np.ndarray  # [inputs], rising numbers of numeric features
    exponents: np.ndarray  # [inputs]
    zeros: np.ndarray  # [inputs]
    weights: np.ndarray  # [inputs, weighted_outputs], from -127 to 127

    def __post_init__(self) -> None:
        for name, array in vars(self).items():
            object.__setattr__(self, name, np.ascontiguousarray(array, "<i4"))

    def levels(self, schema: Schema, matrix: np.ndarray) -> np.ndarray:
        """[rows, inputs], as whole numbers in float64, in which every step here is exact."""
        levels = levels_of(self, schema, matrix, MAX_LEVEL)
        levels[np.isnan(levels)] = 0
        return levels

    def weights_by_output(self, outputs: int) -> np.ndarray:
        """[inputs, outputs], with the first class's zeros."""
        return np.pad(self.weights, ((0, 0), (outputs - self.weights.shape[1], 0)))

    def scores(self, schema: Schema, matrix: np.ndarray) -> np.ndarray:
        """[rows, outputs]: what the term adds."""
        weights = self.weights_by_output(schema.outputs).astype(np.float64)
        blocks = blocks_of(matrix, len(self.inputs))
        return np.concatenate([self.levels(schema, b) @ weights for b in blocks]).astype(np.int32)

    def spreads(self, outputs: int) -> np.ndarray:
        """[inputs]: about how far each input moves the scores, in their unit."""
        return TYPICAL_LEVEL * np.linalg.norm(relative(self.weights_by_output(outputs)), axis=1)

    def largest_scores(self, outputs: int) -> np.ndarray:
        """[outputs]: a bound on the magnitude of what the term adds, and of each partial sum."""
        return MAX_LEVEL * np.abs(self.weights_by_output(outputs).astype(np.int64)).sum(axis=0)
