"""How kernels are declared and called.

    @kernel
    def total(values: Array) -> int: ...

A kernel releases the GIL, never allocates, and returns an integer or nothing. It takes arrays,
numbers and tuples of those. Every integer arrives as an int64 and every float as a float64.

Plain Numba is the reference way to run one. `object_code` runs the same machine code without
importing Numba, which takes longer than most small jobs, and serves wherever it proves to work.
"""

import operator
from collections.abc import Callable
from functools import cache, wraps
from typing import ParamSpec, TypeVar, cast

import numpy as np

from toksmith.kernels.loader import object_code
from toksmith.kernels.loader.machine import STEPS, Argument, Kernel

Parameters = ParamSpec("Parameters")
Returned = TypeVar("Returned")


def step(function: Callable[Parameters, Returned]) -> Callable[Parameters, Returned]:
    """Declare a helper that only kernels call."""
    STEPS.append(function)
    return function


def kernel(function: Callable[Parameters, Returned]) -> Callable[Parameters, Returned]:
    """Declare a function that is compiled on its first call."""

    @wraps(function)
    def call(*arguments: object) -> int:
        try:
            return _runner()(function, tuple(map(_widened, arguments)))
        except IndexError:  # Only under NUMBA_BOUNDSCHECK.
            raise IndexError(f"the kernel {function.__name__} left an array's bounds") from None

    return cast(Callable[Parameters, Returned], call)


@cache
def _runner() -> Callable[[Kernel, tuple[Argument, ...]], int]:
    if object_code.works_here():
        return object_code.run
    from toksmith.kernels.loader import compiler

    return compiler.run


def _widened(value: object) -> Argument:
    if isinstance(value, np.ndarray):
        return value
    if isinstance(value, tuple):
        return tuple.__new__(type(value), map(_widened, value))
    if isinstance(value, float | np.floating):
        return float(value)
    if isinstance(value, int | np.integer | np.bool_):
        return operator.index(np.int64(int(value)))  # It raises if the value does not fit.
    raise TypeError(f"a kernel takes arrays, numbers and tuples, not {type(value).__name__}")
