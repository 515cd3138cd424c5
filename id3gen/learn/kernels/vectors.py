"""SIMD vectors for Numba, in portable LLVM: WIDTH numbers that each operator treats alike.

A number beside a vector stands for WIDTH copies of itself, in the vector's type. An array is passed
as `array.ctypes`, and its indexes are flat.
"""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

from llvmlite import ir
from numba import extending, types

from id3gen.learn.kernels.intrinsics import INT32, intrinsic

WIDTH = 8

# LLVM's instruction for integers, and for floats.
_ARITHMETIC = {
    (operator.add, operator.iadd): ("add", "fadd"),
    (operator.sub, operator.isub): ("sub", "fsub"),
    (operator.mul, operator.imul): ("mul", "fmul"),
    (operator.truediv,): ("", "fdiv"),
    (operator.and_, operator.iand): ("and_", ""),
    (operator.or_, operator.ior): ("or_", ""),
    (operator.lshift,): ("shl", ""),
    (operator.rshift,): ("lshr", ""),
}
_COMPARISONS = {operator.gt: ">", operator.ge: ">=", operator.eq: "=="}


class Vector(types.Type):
    def __init__(self, element: Any) -> None:
        self.element = element
        super().__init__(f"Vector({element})")


@extending.register_model(Vector)
class _VectorModel(extending.models.PrimitiveModel):
    def __init__(self, models: Any, vector: Vector) -> None:
        element = models.lookup(vector.element).get_value_type()
        super().__init__(models, vector, ir.VectorType(element, WIDTH))


def _vector_among(*operands: Any) -> Any:
    """The type that the operands are taken as, or None if none is a vector."""
    return next((operand for operand in operands if isinstance(operand, Vector)), None)


def _as_vector(context: Any, builder: Any, value: Any, given: Any, wanted: Vector) -> Any:
    if isinstance(given, Vector):
        return value
    zeros = context.get_value_type(wanted)(None)
    value = context.cast(builder, value, given, wanted.element)
    first = builder.insert_element(zeros, value, INT32(0))
    return builder.shuffle_vector(first, first, ir.VectorType(INT32, WIDTH)(None))


def _define(function: Any, operation: Callable[..., Any], result: Any = None) -> None:
    """Give `function` a meaning for two operands, of which one or both are vectors."""

    @extending.type_callable(function)
    def result_type(context: Any) -> Any:
        return lambda a, b: _vector_among(a, b) and (result or _vector_among(a, b))

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = _vector_among(*signature.args)
        pairs = zip(arguments, signature.args, strict=True)
        operands = [_as_vector(context, builder, *pair, vector) for pair in pairs]
        return operation(builder, isinstance(vector.element, types.Float), *operands)

    for operands in ((Vector, Vector), (Vector, types.Number), (types.Number, Vector)):
        extending.lower_builtin(function, *operands)(emit)


def _calculate(instructions: tuple[str, str], builder: Any, is_float: bool, a: Any, b: Any) -> Any:
    return getattr(builder, instructions[is_float])(a, b)


def _compare(relation: str, builder: Any, is_float: bool, a: Any, b: Any) -> Any:
    return (builder.fcmp_ordered if is_float else builder.icmp_signed)(relation, a, b)


def _choose(relation: str, builder: Any, is_float: bool, a: Any, b: Any) -> Any:
    return builder.select(_compare(relation, builder, is_float, a, b), a, b)


def lesser(a: Any, b: Any) -> Any:
    """Lane by lane, `a if a < b else b`. For kernels only."""
    raise NotImplementedError


def greater(a: Any, b: Any) -> Any:
    """Lane by lane, `a if a > b else b`. For kernels only."""
    raise NotImplementedError


for _functions, _instructions in _ARITHMETIC.items():
    for _function in _functions:
        _define(_function, partial(_calculate, _instructions))
for _function, _relation in _COMPARISONS.items():
    _define(_function, partial(_compare, _relation), Vector(types.boolean))
_define(lesser, partial(_choose, "<"))
_define(greater, partial(_choose, ">"))


@intrinsic
def filled(typing: Any, number: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _as_vector(context, builder, arguments[0], number, signature.return_type)

    return Vector(number)(number), emit


@intrinsic
def where(typing: Any, mask: Any, a: Any, b: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pairs = zip(arguments[1:], (a, b), strict=True)
        sides = [_as_vector(context, builder, *pair, signature.return_type) for pair in pairs]
        return builder.select(arguments[0], *sides)

    return _vector_among(a, b)(mask, a, b), emit


def _lanes(builder: Any, vector: Any) -> list[Any]:
    return [builder.extract_element(vector, INT32(lane)) for lane in range(WIDTH)]


@intrinsic
def greatest(typing: Any, vector: Any) -> Any:
    """Of the lanes of a vector of floats."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        lanes = _lanes(builder, arguments[0])
        while len(lanes) > 1:
            lanes = [*lanes[2:], _choose(">", builder, True, *lanes[:2])]
        return lanes[0]

    return vector.element(vector), emit


@intrinsic
def load(typing: Any, array: Any, index: Any) -> Any:
    """The vector at `index`, of an array taken as [vectors, WIDTH]."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = context.get_value_type(signature.return_type)
        address = builder.gep(builder.bitcast(arguments[0], vector.as_pointer()), [arguments[1]])
        return builder.load(address, align=4, typ=vector)

    return Vector(array.dtype)(types.CPointer(array.dtype), types.int64), emit


@intrinsic
def store(typing: Any, array: Any, index: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array, index, vector = arguments
        address = builder.gep(builder.bitcast(array, vector.type.as_pointer()), [index])
        builder.store(vector, address, align=4)

    return types.none(types.CPointer(array.dtype), types.int64, vector), emit


@intrinsic
def take(typing: Any, array: Any, start: Any, offsets: Any) -> Any:
    """The elements at `start + offsets`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = builder.gep(arguments[0], [arguments[1]])
        taken = context.get_value_type(signature.return_type)(None)
        for lane, offset in enumerate(_lanes(builder, arguments[2])):
            element = builder.load(builder.gep(first, [offset]))
            taken = builder.insert_element(taken, element, INT32(lane))
        return taken

    return Vector(array.dtype)(types.CPointer(array.dtype), types.int64, offsets), emit


@intrinsic
def add_at(typing: Any, array: Any, start: Any, indexes: Any, amount: Any, lanes: Any) -> Any:
    """Add a float to each of the first `lanes` lanes, in its vector of a [vectors, WIDTH] array.

    An odd number of lanes is rounded up.
    """

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array, start, indexes, amount, lanes = arguments
        first = builder.gep(array, [builder.mul(start, start.type(WIDTH))])
        offsets = builder.mul(indexes, indexes.type([WIDTH] * WIDTH))
        # Two offsets leave the vector in each move.
        pairs = builder.bitcast(offsets, ir.VectorType(start.type, WIDTH // 2))
        done = builder.append_basic_block()
        for lane in range(WIDTH):
            if lane % 2 == 0:
                going_on = builder.append_basic_block()
                builder.cbranch(builder.icmp_signed(">", lanes, lanes.type(lane)), going_on, done)
                builder.position_at_end(going_on)
            pair = builder.extract_element(pairs, INT32(lane // 2))
            offset = builder.trunc(builder.lshr(pair, pair.type(lane % 2 * 32)), INT32)
            address = builder.gep(first, [builder.zext(offset, start.type)])
            address = builder.gep(address, [INT32(lane)])
            builder.store(builder.fadd(builder.load(address), amount), address)
        builder.branch(done)
        builder.position_at_end(done)

    pointer = types.CPointer(array.dtype)
    return types.none(pointer, types.int64, indexes, array.dtype, types.int64), emit
