"""The registry of the kernels that Python calls, which the compiler exports."""

from collections.abc import Callable
from typing import Any, TypeVar

Kernel = TypeVar("Kernel", bound=Callable[..., Any])

#: Maps each exported kernel of the modules imported so far to its `uses_objects` setting.
EXPORTED_KERNELS: dict[Callable[..., Any], bool] = {}


def export_kernel(uses_objects: bool = False) -> Callable[[Kernel], Kernel]:
    """Return a decorator that registers a kernel. Its annotations give its compiled signature.

    An *array kernel* takes a named tuple of tables, which an engine binds once, and then arrays and
    numbers. It returns arrays and integers. Compiled, it releases the GIL.

    An *object kernel*, with `uses_objects`, takes any number of named tuples of tables, and then
    numbers and Python objects. It returns an object or a tuple of objects, and handles objects only
    through primitives. Compiled, it is a built-in function with no Python code around it. It holds
    the GIL and cannot be interrupted, so callers give it a bounded amount of work.
    """

    def register_kernel(kernel: Kernel) -> Kernel:
        EXPORTED_KERNELS[kernel] = uses_objects
        return kernel

    return register_kernel
