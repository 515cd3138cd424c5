"""Reading a FunctionTransformer's function as a chain of NumPy operations on each column.

Trying a function on some values cannot show that it is monotonic. So it is called on a stand-in
that records what is done to it, and allows only operations that are.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from id3gen.importers.source import UnsupportedModel

AFFINE = {np.add, np.subtract, np.multiply, np.divide, np.negative, np.positive}
# For each operation, where a new piece starts: it turns there, or stops giving NaN.
PIECE_STARTS: dict[np.ufunc, tuple[float, ...]] = {
    **dict.fromkeys([*AFFINE, np.minimum, np.maximum, np.floor, np.ceil, np.rint, np.trunc], ()),
    **dict.fromkeys([np.exp, np.exp2, np.expm1, np.cbrt, np.tanh, np.arctan, np.arcsinh], ()),
    **dict.fromkeys([np.log, np.log2, np.log10, np.sqrt, np.square, np.absolute], (0,)),
    np.log1p: (-1,),
    np.power: (-np.finfo(float).max, 0),  # A fractional power of -inf is not NaN.
}


@dataclass(frozen=True, eq=False)
class Operation:
    function: np.ufunc
    operands: tuple[Any, ...]  # constants, and None for the data

    @property
    def piece_starts(self) -> tuple[float, ...]:
        return PIECE_STARTS[self.function]

    def __call__(self, data: np.ndarray) -> np.ndarray:
        def applied(values: np.ndarray) -> np.ndarray:
            return self.function(*(values if each is None else each for each in self.operands))

        result = applied(data)
        if result.dtype.kind in "iu" and not np.allclose(result, applied(data.astype(float))):
            raise UnsupportedModel(
                f"np.{self.function.__name__} in a FunctionTransformer overflows {result.dtype} "
                "for some readings. Fit the pipeline to floats."
            )
        return result


class _Formula(NDArrayOperatorsMixin):
    """Stands for the data. Anything that it does not allow raises."""

    def __init__(self, *operations: Operation) -> None:
        self.operations = operations

    def __array_ufunc__(self, function: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        operands = tuple(None if each is self else each for each in inputs)
        constants = [np.asarray(each, float) for each in operands if each is not None]
        if (
            function not in PIECE_STARTS
            or method != "__call__"
            or options
            or len(constants) != len(inputs) - 1
            or any(each.ndim > 1 or not np.isfinite(each).all() for each in constants)
            or (function in (np.divide, np.power) and operands[0] is not None)
            or (function in (np.multiply, np.divide) and not constants[0].all())
            or (function is np.power and constants[0].min() <= 0)
        ):
            return NotImplemented
        return _Formula(*self.operations, Operation(function, operands))

    def __array__(self, *arguments: Any, **options: Any) -> np.ndarray:
        raise TypeError("the data has no values")

    def clip(self, min: Any = None, max: Any = None, out: None = None) -> Any:
        raised: Any = self if min is None else np.maximum(self, min)
        return raised if max is None else np.minimum(raised, max)


def operations_of(function: Callable[..., Any], keywords: Any) -> tuple[Operation, ...]:
    try:
        return tuple(function(_Formula(), **keywords or {}).operations)
    except Exception as error:  # The function is the user's, and may fail in any way.
        raise UnsupportedModel(
            f"FunctionTransformer cannot be folded into thresholds: its function "
            f"{getattr(function, '__name__', 'func')} is not known to be monotonic in each column. "
            "Build it from NumPy's logarithms, roots, powers, clip and arithmetic with constants, "
            "or do this step in your firmware."
        ) from error
