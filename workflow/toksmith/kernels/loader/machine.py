"""What kernels are made of, and the machine operations that Numba does not spell.

Each operation writes LLVM instructions, and a kernel calls it without the `builder`. Positions
count bytes, except in `prefetch`.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir

from toksmith.kernels.ragged import Array

Kernel = Callable[..., object]
Operation = Callable[..., ir.Value]
Argument = Array | int | float | tuple["Argument", ...]
# A number's dtype; an array's dtype, dimensions and layout; or a tuple's class and items.
ArgumentType = str | tuple[str, int, str] | tuple[type, tuple["ArgumentType", ...]]

ENTRY = "kernel"  # The name of the one function that a kernel's object file offers.
STEPS: list[Callable[..., object]] = []
OPERATIONS: dict[Operation, str] = {}  # Each with its signature.
u64: Any = np.uint64  # An unsigned index skips Numba's test for negative ones.
# FIRST_BYTES[n] keeps the first n bytes of a little-endian word.
FIRST_BYTES = np.array([(1 << 8 * n) - 1 for n in range(9)], dtype=np.uint64)
_I1, _I8, _I32, _I64, _I128 = (ir.IntType(bits) for bits in (1, 8, 32, 64, 128))
_BYTES = ir.VectorType(_I8, 64)


def _operation(signature: str) -> Callable[[Operation], Operation]:
    def declare(function: Operation) -> Operation:
        OPERATIONS[function] = signature
        return function

    return declare


def _address(
    builder: ir.IRBuilder, array: ir.Value, position: ir.Value, of: ir.Type = _I8
) -> ir.Value:
    byte = builder.gep(builder.bitcast(array.data, _I8.as_pointer()), [position])
    return builder.bitcast(byte, of.as_pointer())


@_operation("array int64 -> uint64")
def load8(builder: ir.IRBuilder, array: ir.Value, position: ir.Value) -> ir.Value:
    """Eight bytes from any position."""
    return builder.load(_address(builder, array, position, _I64), align=1)


@_operation("array int64 uint64 -> void")
def store8(builder: ir.IRBuilder, array: ir.Value, position: ir.Value, value: ir.Value) -> None:
    builder.store(value, _address(builder, array, position, _I64), align=1)


@_operation("array int64 -> uint64")
def odd_bytes(builder: ir.IRBuilder, array: ir.Value, position: ir.Value) -> ir.Value:
    """A bit for each of 64 bytes, which is set if the byte is odd."""
    loaded = builder.load(_address(builder, array, position, _BYTES), align=1)
    return builder.bitcast(builder.trunc(loaded, ir.VectorType(_I1, 64)), _I64)


@_operation("array int64 uint8 -> uint64")
def equal_bytes(
    builder: ir.IRBuilder, array: ir.Value, position: ir.Value, byte: ir.Value
) -> ir.Value:
    """A bit for each of 64 bytes, which is set if the byte is this one."""
    loaded = builder.load(_address(builder, array, position, _BYTES), align=1)
    first = builder.insert_element(_BYTES(None), byte, _I32(0))
    repeated = builder.shuffle_vector(first, first, ir.VectorType(_I32, 64)(None))
    return builder.bitcast(builder.icmp_unsigned("==", loaded, repeated), _I64)


@_operation("array int64 array int64 int64 -> void")
def copy(
    builder: ir.IRBuilder,
    target: ir.Value,
    to: ir.Value,
    source: ir.Value,
    start: ir.Value,
    size: ir.Value,
) -> None:
    """The two ranges may overlap."""
    into, origin = _address(builder, target, to), _address(builder, source, start)
    memmove = builder.module.declare_intrinsic("llvm.memmove", [into.type, origin.type, _I64])
    builder.call(memmove, [into, origin, size, _I1(0)])


@_operation("array int64 -> void")
def prefetch(builder: ir.IRBuilder, array: ir.Value, row: ir.Value) -> None:
    """Ask for a row that will be needed soon."""
    address = _address(builder, array, builder.mul(row, builder.extract_value(array.strides, 0)))
    kind = ir.FunctionType(ir.VoidType(), [address.type, _I32, _I32, _I32])
    hint = builder.module.declare_intrinsic("llvm.prefetch.p0", fnty=kind)
    builder.call(hint, [address, _I32(0), _I32(3), _I32(1)])


@_operation("uint64 uint64 -> uint64")
def mix(builder: ir.IRBuilder, left: ir.Value, right: ir.Value) -> ir.Value:
    """The two halves of a 128-bit product, xor-ed."""
    product = builder.mul(builder.zext(left, _I128), builder.zext(right, _I128))
    high = builder.trunc(builder.lshr(product, _I128(64)), _I64)
    return builder.xor(high, builder.trunc(product, _I64))


@_operation("uint64 -> int64")
def lowest_bit(builder: ir.IRBuilder, value: ir.Value) -> ir.Value:
    return builder.cttz(value, _I1(0))


@_operation("uint64 -> int64")
def count_bits(builder: ir.IRBuilder, value: ir.Value) -> ir.Value:
    return builder.ctpop(value)
