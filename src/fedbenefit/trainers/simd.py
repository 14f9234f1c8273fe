"""Short float32 vectors for numba, which LLVM maps to whatever the processor has.

The compiler cannot vectorise along a row of 8 numbers by itself. Nothing here checks bounds.
"""

import operator
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import models, overload, register_model

from fedbenefit.trainers.compiler import helper

intrinsic: Any = extending.intrinsic  # its stubs count the typing context as an argument
_FLOAT, _INT = ir.FloatType(), ir.IntType(32)
_FLAGS = ("contract", "reassoc", "nsz")


class _Vector(types.Type):
    def __init__(self, size: int) -> None:
        self.size = size
        self.llvm = ir.VectorType(_FLOAT, size)
        super().__init__(name=f"float32x{size}")


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: _Vector) -> None:
        super().__init__(manager, vector, vector.llvm)


def _address(context: Any, builder: Any, signature: Any, arguments: Any, vector: _Vector) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.bitcast(builder.gep(data, [arguments[1]]), vector.llvm.as_pointer())


def _loader(size: int) -> Any:
    vector = _Vector(size)

    @intrinsic
    def load(_: Any, array: Any, start: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            address = _address(context, builder, signature, arguments, vector)
            return builder.load(address, align=4, typ=vector.llvm)

        return vector(array, types.intp), emit

    return load


load8, load16 = _loader(8), _loader(16)


@intrinsic
def store(_: Any, array: Any, start: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments, vector), 4)

    return types.void(array, types.intp, vector), emit


@intrinsic
def at(_: Any, array: Any, index: Any) -> Any:
    """`array.flat[index]`, without the test for a negative index."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(array)(context, builder, arguments[0]).data
        return builder.load(builder.gep(data, [arguments[1]]))

    return array.dtype(array, types.intp), emit


@intrinsic
def total(_: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(_FLOAT, [_FLOAT, vector.llvm])
        name = f"llvm.vector.reduce.fadd.v{vector.size}f32"
        reduce = cgutils.get_or_insert_function(builder.module, kind, name)
        return builder.call(reduce, [_FLOAT(-0.0), arguments[0]], fastmath=_FLAGS)

    return types.float32(vector), emit


def _define(operation: Any, instruction: str) -> None:
    """Allow `vector op vector` and `vector op number`."""

    @intrinsic
    def apply(_: Any, left: Any, right: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            first, second = arguments
            if right != left:
                second = builder.insert_element(left.llvm(None), second, _INT(0))
                second = builder.shuffle_vector(
                    second, second, ir.VectorType(_INT, left.size)(None)
                )
            return getattr(builder, instruction)(first, second, flags=_FLAGS)

        return left(left, left if right == left else types.float32), emit

    @overload(operation)
    def choose(left, right):  # type: ignore[no-untyped-def]  # numba compares the two signatures
        return (lambda left, right: apply(left, right)) if isinstance(left, _Vector) else None


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")


@intrinsic
def _power_of_two(_: Any, exponent: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        biased = builder.add(builder.fptosi(arguments[0], _INT), _INT(127))
        return builder.bitcast(builder.shl(biased, _INT(23)), _FLOAT)

    return types.float32(types.float32), emit


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Start fetching `array.flat[index]`. The processor cannot foresee a shuffled order."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(array)(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [address.type, _INT, _INT, _INT])
        hint = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(hint, [address, _INT(0), _INT(3), _INT(1)])

    return types.void(array, types.intp), emit


@helper
def warm(array: Any) -> None:
    """Fetch each cache line in order, which is far faster than meeting them in shuffled order."""
    for index in range(0, array.size, 64 // array.itemsize):
        prefetch(array, index)


f32: Any = np.float32


@helper
def exp(x: Any) -> Any:
    """exp(x) to float32 precision, without a library call, so that loops over it vectorise.

    x is held within ±40, which keeps products of results clear of slow subnormal numbers.
    """
    x = f32(-40) if x < f32(-40) else f32(40) if x > f32(40) else x
    k = np.floor(x * f32(1.442695041) + f32(0.5))
    r = x - k * f32(0.6931471806)
    series = f32(1 / 24) + r * (f32(1 / 120) + r * (f32(1 / 720) + r * f32(1 / 5040)))
    series = f32(1) + r * (f32(1) + r * (f32(1 / 2) + r * (f32(1 / 6) + r * series)))
    return series * _power_of_two(k)


@helper
def sigmoid(x: Any) -> Any:
    return f32(1) / (f32(1) + exp(-x))


@helper
def softplus(x: Any) -> Any:
    """log(1 + exp(x)), from the series of atanh."""
    small = exp(-abs(x))
    s = small / (f32(2) + small)
    q = s * s
    series = f32(1 / 7) + q * (f32(1 / 9) + q * (f32(1 / 11) + q * f32(1 / 13)))
    series = f32(1) + q * (f32(1 / 3) + q * (f32(1 / 5) + q * series))
    return (x if x > f32(0) else f32(0)) + f32(2) * s * series
