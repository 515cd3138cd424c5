"""How Numba compiles and caches the kernels.

Kernels allocate nothing and release the GIL, so they run on threads.
"""

import functools
import gc
import hashlib
import logging
from collections.abc import Callable
from pathlib import Path
from types import FunctionType
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event
from numba.extending import is_jitted, register_jitable

from id3gen.common.compiled import Compiled
from id3gen.learn.kernels import intrinsics, records, vectors

log = logging.getLogger(__name__)
Function = TypeVar("Function", bound=Callable[..., Any])
int64: Any = np.int64  # A cast, which in a kernel also keeps a constant from being a new type.


def inner(function: Function) -> Function:
    """A function that only kernels call. It is inlined, as an array is seven words to pass."""
    return register_jitable(forceinline=True, error_model="numpy")(_stamped(function))


def outlined(function: Function) -> Function:
    """Like `inner`, for a long function with several callers: it is compiled once, and called."""
    return register_jitable(error_model="numpy")(_stamped(function))


def expanded(function: Function) -> Function:
    """Like `inner`, but compiled only as a part of its caller.

    Numba optimises and assembles every function together with all that it calls, so each level of
    calls repeats that work. This saves a level, at the price of slower type inference.
    """
    return cast(Function, numba.njit(_stamped(function), inline="always", error_model="numpy"))


def kernel(function: Function) -> Function:
    """A function that only Python calls, cached beside the package or else in the user's cache."""
    return cast(Function, Compiled(_stamped(function), error_model="numpy"))


def _stamped(function: Function) -> Function:
    """Append a hash of all that a function is built from to its name, which keys the cache.

    By itself, Numba's cache notices only a change in the function's own file.
    """
    namespace = function.__globals__
    files = namespace["__file__"], intrinsics.__file__, records.__file__, vectors.__file__, __file__
    digest = hashlib.sha256(b"".join(map(_source, files)))
    # Every import counts, since the function may reach it through one that is not yet defined.
    for value in namespace.values():
        if is_jitted(value):
            value = value.py_func
        if isinstance(value, FunctionType):
            digest.update(value.__qualname__.encode())
        elif isinstance(value, int | float):
            digest.update(repr(value).encode())
    function.__qualname__ += "_" + digest.hexdigest()[:8]
    return function


@functools.cache
def _source(path: str) -> bytes:
    return Path(path).read_bytes()


class _CompilationListener(event.Listener):
    """Says once why the first run is slow, and pauses the garbage collector to shorten it."""

    def __init__(self) -> None:
        self.announced = False
        self.paused: list[bool] = []  # for each nested compilation, whether it paused the collector

    def on_start(self, compiling: event.Event) -> None:
        ours = compiling.data["dispatcher"].py_func.__module__.startswith("id3gen.learn.")
        self.paused.append(ours and gc.isenabled())
        if ours:
            gc.disable()
        if ours and not self.announced:
            self.announced = True
            log.info("Compiling the training kernels. It takes some seconds, on first use only.")

    def on_end(self, compiling: event.Event) -> None:
        if self.paused and self.paused.pop():
            gc.enable()


_listener = _CompilationListener()
event.register("numba:compile", _listener)


def is_first_use() -> bool:
    """Whether this process has had to compile a kernel."""
    return _listener.announced
