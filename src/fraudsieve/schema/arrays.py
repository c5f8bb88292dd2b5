"""Array types, and the one way that this project compiles a function."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

Matrix = NDArray[np.float32]
"""Features: C-contiguous, one row for each event, NaN where a value is missing."""
Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Mask = NDArray[np.bool_]
Records = NDArray[Any]
"""An array of a structured type."""

Function = TypeVar("Function", bound=Callable[..., Any])

# Without Numba's runtime a function cannot allocate, and in return passes arrays to its steps
# without the atomic reference counting that would otherwise dominate the inner loops.
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
    "_nrt": False,
}


def compiled(function: Function) -> Function:
    """Compile a function that Python calls. It is cached on disk and releases the GIL."""
    return cast(Function, numba.njit(cache=True, **_OPTIONS)(function))


def step(function: Function) -> Function:
    """Compile a small function into the compiled functions that call it."""
    options: dict[str, Any] = _OPTIONS | {"forceinline": True, "no_cpython_wrapper": True}
    return cast(Function, numba.njit(**options)(function))


def pasted(function: Function) -> Function:
    """A step that is pasted in before typing, for what Numba cannot return: records in a tuple."""
    return cast(Function, numba.njit(inline="always")(function))
