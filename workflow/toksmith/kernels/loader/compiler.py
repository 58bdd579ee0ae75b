"""Compile kernels with Numba: to run them here, or as LLVM modules for `object_code` to cache."""

import threading
from collections.abc import Callable
from functools import cache, partial, update_wrapper
from typing import Any

import llvmlite.binding as llvm
import numba
import numpy as np
from numba import extending, types

from toksmith.kernels.loader.machine import (
    ENTRY,
    OPERATIONS,
    STEPS,
    Argument,
    ArgumentType,
    Kernel,
    Operation,
)

# With no reference counts, the code makes no call into Numba's runtime.
_OPTIONS = {"_nrt": False, "error_model": "numpy"}
_NO_WRAPPERS = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
_ONE_AT_A_TIME = threading.Lock()


def run(function: Kernel, arguments: tuple[Argument, ...]) -> int:
    """The reference path: an ordinary call of an ordinary Numba function."""
    compiled = _compile(function, tuple(map(numba.typeof, arguments)), nogil=True)
    return int(compiled(*arguments) or 0)


def llvm_module(function: Kernel, argument_types: tuple[ArgumentType, ...]) -> Any:
    """In the module, the kernel is named ENTRY."""
    signature = tuple(map(_numba_type, argument_types))
    compiled = _compile(function, signature, **_NO_WRAPPERS)
    with _ONE_AT_A_TIME:
        module = llvm.parse_assembly(compiled.inspect_llvm(signature))
    module.get_function(compiled.overloads[signature].fndesc.mangled_name).name = ENTRY
    outside = [f.name for f in module.functions if f.is_declaration and "llvm." not in f.name]
    assert not outside, f"{function.__name__} needs Numba's runtime: {outside}"
    return module


@cache
def _compile(function: Kernel, signature: tuple[Any, ...], **options: bool) -> Any:
    with _ONE_AT_A_TIME:
        # NUMBA_DISABLE_JIT is for debugging the user's own code. Machine operations have no
        # Python form, so our kernels are compiled all the same.
        disabled, numba.config.DISABLE_JIT = numba.config.DISABLE_JIT, False
        try:
            for helper in STEPS:
                _register_step(helper)
            for operation in OPERATIONS:
                _register_operation(operation)
            compiled = numba.njit(signature, **_OPTIONS, **options)(function)
        finally:
            numba.config.DISABLE_JIT = disabled
    returned = types.unliteral(compiled.nopython_signatures[0].return_type)
    if returned not in (types.int64, types.boolean, types.none):
        raise TypeError(f"the kernel {function.__name__} must return an int64, not {returned}")
    return compiled


def _numba_type(kind: ArgumentType) -> Any:
    if isinstance(kind, str):
        return numba.from_dtype(np.dtype(kind))
    if len(kind) == 2:
        tuple_class, items = kind
        return types.BaseTuple.from_types(list(map(_numba_type, items)), tuple_class)
    dtype, dimensions, layout = kind
    return types.Array(numba.from_dtype(np.dtype(dtype)), dimensions, layout)


@cache
def _register_step(helper: Callable[..., object]) -> None:
    extending.register_jitable(forceinline=True, **_OPTIONS, **_NO_WRAPPERS)(helper)


@cache
def _register_operation(operation: Operation) -> None:
    *parameters, _, result = OPERATIONS[operation].split()

    def typer(*given: Any) -> Any:
        pairs = zip(parameters, given, strict=True)
        return getattr(types, result)(*(getattr(types, name, kind) for name, kind in pairs))

    @extending.lower_builtin(operation, *[types.Any] * len(parameters))  # type: ignore[untyped-decorator]
    def lower(context: Any, builder: Any, called: Any, values: Any) -> Any:
        operands = (
            context.make_array(kind)(context, builder, value) if name == "array" else value
            for name, kind, value in zip(parameters, called.args, values, strict=True)
        )
        return operation(builder, *operands)

    update_wrapper(typer, partial(operation, None))  # Numba reads its parameters.
    extending.type_callable(operation)(lambda _context: typer)
