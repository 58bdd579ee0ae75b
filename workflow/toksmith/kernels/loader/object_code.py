"""Run a kernel's cached machine code without importing Numba. This saves 0.3 s in every job.

The call follows Numba's own calling convention, which is not public. So it is used only with the
releases of Numba that it was written for, and only after a self-test. TOKSMITH_PLAIN_NUMBA=1
turns it off.
"""

import ctypes
import os
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import llvmlite.binding as llvm
import numpy as np
import xxhash

from toksmith.kernels.loader.machine import ENTRY, OPERATIONS, Argument, ArgumentType, Kernel
from toksmith.kernels.ragged import Array, Ragged
from toksmith.libraries import versions_of
from toksmith.user_cache import cached

KNOWN_NUMBA = ("0.68.",)
_RETURNED = (0, -2)  # Numba's statuses for a value and for None.
_Scalar = ctypes.c_int64 | ctypes.c_double


def works_here() -> bool:
    numba = versions_of(["numba"]).get("numba", "")
    if os.environ.get("TOKSMITH_PLAIN_NUMBA") == "1" or not numba.startswith(KNOWN_NUMBA):
        return False
    return cached(f"self-test {_toolchain()}", _self_test) == b"passed"


def run(function: Kernel, arguments: tuple[Argument, ...]) -> int:
    scalars: list[_Scalar] = []
    native = _load(function, tuple(_flatten(argument, scalars) for argument in arguments))
    result, failure = ctypes.c_int64(), ctypes.c_void_p()
    if native(ctypes.byref(result), ctypes.byref(failure), *scalars) not in _RETURNED:
        raise IndexError
    return result.value


def _probe(rows: Ragged, table: Array, scale: float, offset: int) -> int:
    table[1, 2] = rows.values[rows.offsets[1]]
    return int(table[1, 0] * scale) + offset + len(table)


def _self_test() -> bytes:
    """Pass one argument of every kind, and compare the outcome with the interpreter's."""
    rows = Ragged(np.arange(9, dtype=np.uint8)[::2], np.array([0, 3]))
    compiled, interpreted = np.full((2, 3), 8, np.int32), np.full((2, 3), 8, np.int32)
    try:
        result = run(_probe, (rows, compiled, 0.75, -(2**40)))
    except Exception:  # Whatever the cause, plain Numba serves instead.
        return b"failed"
    same = result == _probe(rows, interpreted, 0.75, -(2**40)) and (compiled == interpreted).all()
    return b"passed" if same else b"failed"


def _flatten(value: Argument, scalars: list[_Scalar]) -> ArgumentType:
    """Append the scalars that Numba passes for a value, and return the value's type."""
    if isinstance(value, np.ndarray):
        address = value.__array_interface__["data"][0]
        fields = 0, 0, value.size, value.itemsize, address, *value.shape, *value.strides
        scalars += map(ctypes.c_int64, fields)
        return value.dtype.str, value.ndim, "C" if value.flags.c_contiguous else "A"
    if isinstance(value, tuple):
        return type(value), tuple(_flatten(item, scalars) for item in value)
    if isinstance(value, float):
        scalars.append(ctypes.c_double(value))
        return "float64"
    scalars.append(ctypes.c_int64(value))
    return "int64"


@cache
def _load(function: Kernel, types: tuple[ArgumentType, ...]) -> Any:
    """The loaded function takes pointers for the result and an exception, then the scalars."""

    def build() -> bytes:
        from toksmith.kernels.loader.compiler import llvm_module

        return bytes(_target().emit_object(llvm_module(function, types)))

    code = cached(f"{_toolchain()} {list(_definition((function, types), (), set()))}", build)
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), _target())
    engine.add_object_file(llvm.ObjectFileRef.from_data(code))
    engine.finalize_object()
    native: Any = ctypes.CFUNCTYPE(ctypes.c_int32)(engine.get_function_address(ENTRY))
    native.engine = engine  # The engine owns the code.
    return native


def _definition(value: object, names: tuple[str, ...], seen: set[object]) -> Iterator[object]:
    """All that Numba compiles in: bytecode, and the steps and constants that it names.

    It follows the objects and not the files, so a kernel may be defined anywhere.
    """
    if isinstance(value, FunctionType | ModuleType):
        if (value, names) in seen:
            return
        seen.add((value, names))
    if isinstance(value, FunctionType) and value not in OPERATIONS:
        names = _names_in(value.__code__)
        used = [value.__globals__[name] for name in names if name in value.__globals__]
        enclosed = [cell.cell_contents for cell in value.__closure__ or ()]
        yield from _definition((value.__code__, value.__defaults__, *used, *enclosed), names, seen)
    elif isinstance(value, ModuleType):
        members = [vars(value)[name] for name in names if name in vars(value)]
        yield from _definition((value.__name__, *members), names, seen)
    elif isinstance(value, CodeType):
        parts = value.co_code, value.co_names, value.co_argcount, *value.co_consts
        yield from _definition(parts, names, seen)
    elif isinstance(value, tuple):
        yield len(value), getattr(value, "_fields", None)
        for item in value:
            yield from _definition(item, names, seen)
    elif isinstance(value, np.ndarray):
        yield value.dtype.str, value.shape, xxhash.xxh3_128_hexdigest(value.tobytes())
    elif callable(value):
        yield getattr(value, "__name__", None), getattr(value, "_fields", None)
    else:
        yield repr(value)


def _names_in(code: CodeType) -> tuple[str, ...]:
    nested = (_names_in(inner) for inner in code.co_consts if isinstance(inner, CodeType))
    return sum(nested, code.co_names)


@cache
def _toolchain() -> str:
    """All else that the machine code depends on."""
    loader = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
    versions = sys.version_info[:2], versions_of(["numba", "llvmlite", "numpy"])
    checks_bounds = os.environ.get("NUMBA_BOUNDSCHECK")
    return f"{xxhash.xxh3_128_hexdigest(loader)} {versions} {_processor()} {checks_bounds}"


@cache
def _processor() -> dict[str, str]:
    return {"cpu": llvm.get_host_cpu_name(), "features": llvm.get_host_cpu_features().flatten()}


def _target() -> Any:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    target = llvm.Target.from_triple(llvm.get_process_triple())
    return target.create_target_machine(**_processor(), opt=3, codemodel="jitdefault", jit=True)
