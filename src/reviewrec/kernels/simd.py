"""Use SIMD vectors of sixteen floats as values in a Numba kernel.

Left to itself, the compiler keeps a running maximum and its position in memory. These few operations keep
them in registers. LLVM maps them onto whatever the processor has: AVX-512, AVX2 or NEON.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

LANES = 16
intrinsic: Callable[[Any], Callable[..., Any]] = extending.intrinsic  # callers leave out the first parameter
_VECTOR = ir.VectorType(ir.FloatType(), LANES)


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Lanes")


@extending.register_model(_LanesType)
class _LanesModel(extending.models.PrimitiveModel):
    def __init__(self, manager: Any, lanes_type: _LanesType) -> None:
        super().__init__(manager, lanes_type, _VECTOR)


_lanes = _LanesType()


def _is_floats(array: Any) -> bool:
    return isinstance(array, types.Array) and array.dtype == types.float32 and array.layout == "C"


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    return builder.bitcast(builder.gep(data, [args[1]]), _VECTOR.as_pointer())


@intrinsic
def load(typing: Any, array: Any, start: Any) -> Any:
    """Load ``array.flat[start : start + LANES]``, without a bounds check."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, signature, args), align=4, typ=_VECTOR)

    return (_lanes(array, types.intp), emit) if _is_floats(array) else None


@intrinsic
def store(typing: Any, array: Any, start: Any, value: Any) -> Any:
    """Set ``array.flat[start : start + LANES] = value``, without a bounds check."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, signature, args), align=4)

    return (types.void(array, types.intp, _lanes), emit) if _is_floats(array) else None


@intrinsic
def broadcast(typing: Any, number: Any) -> Any:
    """Broadcast one number to every lane."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        first = builder.insert_element(_VECTOR(None), args[0], ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))

    return _lanes(types.float32), emit


@intrinsic
def multiply_add(typing: Any, left: Any, right: Any, addend: Any) -> Any:
    """Compute the fused multiply-add ``left * right + addend``."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.fadd(builder.fmul(args[0], args[1], flags=["contract"]), args[2], flags=["contract"])

    return _lanes(_lanes, _lanes, _lanes), emit


@intrinsic
def where_greater(typing: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    """Select lane by lane, as ``np.where(left > right, then, otherwise)`` does."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", args[0], args[1]), args[2], args[3])

    return _lanes(_lanes, _lanes, _lanes, _lanes), emit


@intrinsic
def maximum(typing: Any, left: Any, right: Any) -> Any:
    """Take the greater in each lane, with one instruction. It may or may not pass a NaN on."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = ir.FunctionType(_VECTOR, [_VECTOR, _VECTOR])
        function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.maxnum.v{LANES}f32")
        return builder.call(function, args, fastmath=["nnan"])

    return _lanes(_lanes, _lanes), emit


@intrinsic
def prefetch(typing: Any, array: Any, start: Any) -> Any:
    """Ask for the cache line of ``array.flat[start]``, which is about to be read."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address, index = (
            builder.bitcast(_address(context, builder, signature, args), cgutils.voidptr_t),
            ir.IntType(32),
        )
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, index, index, index])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, index(0), index(3), index(1)])  # to read, into every cache, as data

    return (types.void(array, types.intp), emit) if _is_floats(array) else None


@intrinsic
def reduce_sum(typing: Any, value: Any) -> Any:
    """Sum the lanes."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        total, index = args[0], ir.IntType(32)
        for shift in (8, 4, 2, 1):
            rotated = ir.VectorType(index, LANES)([(lane + shift) % LANES for lane in range(LANES)])
            total = builder.fadd(total, builder.shuffle_vector(total, total, rotated))
        return builder.extract_element(total, index(0))

    return types.float32(_lanes), emit


def _define(symbol: Callable[..., Any], instruction: str) -> None:
    """Let an arithmetic operator work lane by lane."""

    @extending.type_callable(symbol)
    def typing(context: Any) -> Any:
        return lambda left, right: _lanes if left == right == _lanes else None

    @extending.lower_builtin(symbol, _LanesType, _LanesType)
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return getattr(builder, instruction)(*args, flags=["contract"])


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")
