"""What kernels need and Numba lacks. Importing this imports Numba, so import it late."""

import platform
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

_INT32 = ir.IntType(32)
_FLUSH_AND_IGNORE_DENORMALS = 0x8040  # Two bits of x86's register MXCSR.
_IS_X86 = platform.machine().lower() in ("x86_64", "amd64")


def intrinsic(function: Callable[..., Any]) -> Callable[..., Any]:
    """Numba's decorator. Kernels call the result without the function's first argument, which its types do not say."""
    return extending.intrinsic(prefer_literal=True)(function)


@intrinsic
def call(_: object, address: Any, arguments: Any) -> Any:
    """Call the C function at an address with a tuple of pointers and integers. Its result is read as an integer."""

    def build(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        values = cgutils.unpack_tuple(builder, given[1])
        kind = ir.FunctionType(cgutils.intp_t, [value.type for value in values])
        return builder.call(builder.inttoptr(given[0], kind.as_pointer()), values)

    return types.intp(address, arguments), build


def _place(context: Any, builder: Any, signature: Any, given: Any) -> Any:
    return builder.gep(context.make_array(signature.args[0])(context, builder, given[0]).data, [given[1]])


@intrinsic
def publish(_: object, counts: Any, index: Any, count: Any) -> Any:
    """Write to an array of int64. A thread that sees this by `look_at` also sees all that this one wrote before."""

    def build(context: Any, builder: Any, signature: Any, given: Any) -> None:
        builder.store_atomic(given[2], _place(context, builder, signature, given), "release", 8)

    return types.void(counts, types.intp, types.int64), build


@intrinsic
def look_at(_: object, counts: Any, index: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        return builder.load_atomic(_place(context, builder, signature, given), "acquire", 8)

    return types.int64(counts, types.intp), build


def _control_register(builder: Any, action: str, slot: Any) -> None:
    if _IS_X86:
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t])
        function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.x86.sse.{action}mxcsr")
        builder.call(function, [builder.bitcast(slot, cgutils.voidptr_t)])


@intrinsic
def flush_denormals(_: object) -> Any:
    """Take numbers below 1e-38 for zero, as TensorFlow does. Returns the mode to restore.

    An optimiser's moments decay to such numbers, on which x86 processors are a hundred times slower.
    """

    def build(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        slot = cgutils.alloca_once_value(builder, _INT32(0))
        _control_register(builder, "st", slot)
        mode = builder.load(slot)
        builder.store(builder.or_(mode, _INT32(_FLUSH_AND_IGNORE_DENORMALS)), slot)
        _control_register(builder, "ld", slot)
        return mode

    return types.int32(), build


@intrinsic
def restore_denormals(_: object, mode: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, given: Any) -> None:
        _control_register(builder, "ld", cgutils.alloca_once_value(builder, given[0]))

    return types.void(types.int32), build
