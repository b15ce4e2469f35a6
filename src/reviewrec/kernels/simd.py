"""Use SIMD vectors of floats as values in a Numba kernel.

Left to itself, the compiler keeps a running maximum and its position in memory. These few operations keep
them in registers. LLVM maps them onto whatever the processor has: AVX-512, AVX2 or NEON. A vector has
``LANES`` floats, unless it comes from ``wide_zeros``; one that is wider than a register takes several.
"""

import operator
from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils, codegen, config

LANES = 16
_GIVEN_FEATURES = vars(config)["CPU_FEATURES"]
HAS_AVX512 = "+avx512f" in (codegen.get_host_cpu_features() if _GIVEN_FEATURES is None else _GIVEN_FEATURES)
"""Its registers hold 32 vectors, where those of AVX2 and NEON hold 8."""
intrinsic: Callable[[Any], Callable[..., Any]] = extending.intrinsic  # callers leave out the first parameter
_INDEX = ir.IntType(32)


class _LanesType(types.Type):
    def __init__(self, count: int) -> None:
        self.count = count
        super().__init__(name=f"Lanes{count}")


@extending.register_model(_LanesType)
class _LanesModel(extending.models.PrimitiveModel):
    def __init__(self, manager: Any, lanes_type: _LanesType) -> None:
        super().__init__(manager, lanes_type, ir.VectorType(ir.FloatType(), lanes_type.count))


_lanes = _LanesType(LANES)


def _is_floats(array: Any) -> bool:
    return isinstance(array, types.Array) and array.dtype == types.float32 and array.layout == "C"


def _address(context: Any, builder: Any, signature: Any, args: Any, vector: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    return builder.bitcast(builder.gep(data, [args[1]]), vector.as_pointer())


def _load(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    vector = context.get_value_type(signature.return_type)
    return builder.load(_address(context, builder, signature, args, vector), align=4, typ=vector)


def _pick(builder: Any, vector: Any, lanes: Sequence[int]) -> Any:
    """Make a vector of some lanes of another. Those beyond its end are zero."""
    return builder.shuffle_vector(vector, vector.type(None), ir.VectorType(_INDEX, len(lanes))(list(lanes)))


def _repeat(builder: Any, number: Any, count: int) -> Any:
    alone = builder.insert_element(ir.VectorType(number.type, 1)(None), number, _INDEX(0))
    return _pick(builder, alone, [0] * count)


@intrinsic
def load(typing: Any, array: Any, start: Any) -> Any:
    """Load ``array.flat[start : start + LANES]``, without a bounds check."""
    return (_lanes(array, types.intp), _load) if _is_floats(array) else None


@intrinsic
def load_like(typing: Any, array: Any, start: Any, other: Any) -> Any:
    """Do as ``load`` does, for as many lanes as another vector has."""
    return (other(array, types.intp, other), _load) if _is_floats(array) else None


@intrinsic
def store(typing: Any, array: Any, start: Any, value: Any) -> Any:
    """Store a vector from ``array.flat[start]`` on, without a bounds check."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, signature, args, args[2].type), align=4)

    return (types.void(array, types.intp, value), emit) if _is_floats(array) else None


@intrinsic
def broadcast(typing: Any, number: Any) -> Any:
    """Broadcast one number to every lane."""
    return _lanes(types.float32), lambda context, builder, signature, args: _repeat(builder, args[0], LANES)


@intrinsic
def wide_zeros(typing: Any, parts: Any, size: Any) -> Any:
    """Make a vector of ``len(parts) * size`` zeros, for a tuple and a constant."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return context.get_value_type(signature.return_type)(None)

    is_constant = isinstance(size, types.IntegerLiteral)
    return (_LanesType(len(parts) * size.literal_value)(parts, size), emit) if is_constant else None


@intrinsic
def zeros_for(typing: Any, parts: Any) -> Any:
    """Make a tuple of as many zero vectors as a tuple has entries."""
    vectors = types.UniTuple(_lanes, len(parts))
    return vectors(parts), lambda context, builder, signature, args: context.get_constant_null(vectors)


@intrinsic
def push(typing: Any, vectors: Any, value: Any) -> Any:
    """Give ``(*vectors[1:], value)``."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return context.make_tuple(builder, vectors, [*cgutils.unpack_tuple(builder, args[0])[1:], args[1]])

    return vectors(vectors, _lanes), emit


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
        kind = ir.FunctionType(args[0].type, [args[0].type] * 2)
        function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.maxnum.v{LANES}f32")
        return builder.call(function, args, fastmath=["nnan"])

    return _lanes(_lanes, _lanes), emit


@intrinsic
def reduce_sum(typing: Any, value: Any) -> Any:
    """Sum the lanes, whose number is a power of two."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        total = args[0]
        while half := total.type.count // 2:
            halves = (_pick(builder, total, range(start, start + half)) for start in (0, half))
            total = builder.fadd(*halves, flags=["contract"])
        return builder.extract_element(total, _INDEX(0))

    return types.float32(value), emit


def _define(symbol: Callable[..., Any], instruction: str) -> None:
    """Let an arithmetic operator work lane by lane. Its left side may be one float32 for all lanes."""

    @extending.type_callable(symbol)
    def typing(context: Any) -> Any:
        return lambda a, b: b if isinstance(b, _LanesType) and a in (b, types.float32) else None

    @extending.lower_builtin(symbol, _LanesType, _LanesType)
    @extending.lower_builtin(symbol, types.float32, _LanesType)
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        left, right = args
        left = left if left.type == right.type else _repeat(builder, left, right.type.count)
        return getattr(builder, instruction)(left, right, flags=["contract"])


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")
