"""Allocate arrays inside a Numba kernel.

Numba compiles its own ``np.empty``, ``np.zeros`` and ``np.full`` afresh for each dtype and rank, which makes
a first run slow. These emit the few instructions in place. Python cannot call them.
"""

from typing import Any

from numba import types
from numba.core import cgutils

from reviewrec.kernels.simd import intrinsic

_CACHE_LINE = 64


@intrinsic
def empty(typing: Any, shape: Any, dtype: Any) -> Any:
    """Do as ``np.empty`` does."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _allocate(context, builder, signature, args[0])._getvalue()

    return _array_type(shape, dtype)(shape, dtype), emit


@intrinsic
def zeros(typing: Any, shape: Any, dtype: Any) -> Any:
    """Do as ``np.zeros`` does."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        array = _allocate(context, builder, signature, args[0])
        cgutils.memset(builder, array.data, builder.mul(array.nitems, array.itemsize), 0)
        return array._getvalue()

    return _array_type(shape, dtype)(shape, dtype), emit


@intrinsic
def full(typing: Any, shape: Any, value: Any, dtype: Any) -> Any:
    """Do as ``np.full`` does, for a dtype of numbers."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        array = _allocate(context, builder, signature, args[0])
        with cgutils.for_range(builder, array.nitems) as loop:
            builder.store(args[1], builder.gep(array.data, [loop.index]))
        return array._getvalue()

    return _array_type(shape, dtype)(shape, dtype.dtype, dtype), emit


def _array_type(shape: Any, dtype: Any) -> Any:
    return types.Array(dtype.dtype, len(shape) if isinstance(shape, types.BaseTuple) else 1, "C")


def _allocate(context: Any, builder: Any, signature: Any, shape: Any) -> Any:
    kinds, array_type = signature.args[0], signature.return_type
    is_tuple = isinstance(kinds, types.BaseTuple)
    given = zip(cgutils.unpack_tuple(builder, shape), kinds, strict=True) if is_tuple else [(shape, kinds)]
    sizes = [context.cast(builder, size, kind, types.intp) for size, kind in given]
    element = context.get_data_type(array_type.dtype)
    strides = [context.get_constant(types.intp, context.get_abi_sizeof(element))]
    for size in reversed(sizes):
        strides.insert(0, builder.mul(strides[0], size))
    with cgutils.if_unlikely(builder, cgutils.is_neg_int(builder, strides[0])):
        context.call_conv.return_user_exc(builder, ValueError, ("negative dimensions not allowed",))
    memory = context.nrt.meminfo_alloc_aligned(builder, strides[0], _CACHE_LINE)
    data = builder.bitcast(context.nrt.meminfo_data(builder, memory), element.as_pointer())
    array = context.make_array(array_type)(context, builder)
    return context.populate_array(
        array, data=data, shape=sizes, strides=strides[1:], itemsize=strides[-1], meminfo=memory
    )
