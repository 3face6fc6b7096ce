"""Register the kernels with numba, and the primitives' loop forms in place of their numpy forms."""

import functools
import inspect
import pkgutil
import sys
from collections.abc import Callable, Iterator
from importlib import import_module
from types import ModuleType
from typing import Any

from numba.core import types
from numba.extending import overload, overload_method

from kugiri import kernels
from kugiri.backend.compiler.build import LOOP_SUFFIX
from kugiri.backend.compiler.packed_types import PackedReference

Function = Callable[..., Any]

JIT_OPTIONS = {"error_model": "numpy", "no_cpython_wrapper": True, "no_cfunc_wrapper": True}


def _import_kernel_modules() -> list[ModuleType]:
    found = pkgutil.walk_packages(kernels.__path__, f"{kernels.__name__}.")
    return [import_module(module.name) for module in found]


def _find_loop_module(module: ModuleType) -> ModuleType | None:
    """A module of numpy forms is one that has a module of loop forms beside it."""
    return sys.modules.get(module.__name__ + LOOP_SUFFIX)


def _iterate_functions(owner: Any) -> Iterator[Function]:
    """Yield the functions that a module or a class defines."""
    module = getattr(owner, "__module__", owner.__name__)
    return (f for f in vars(owner).values() if inspect.isfunction(f) and f.__module__ == module)


def get_loop_forms() -> dict[Function, Function]:
    """Return the loop form of each primitive, which is the function of the same name."""
    return {
        vars(module)[loop.__name__]: loop
        for module in _import_kernel_modules()
        if (loop_module := _find_loop_module(module))
        for loop in _iterate_functions(loop_module)
        if not loop.__name__.startswith("_")
    }


def _register_function(function: Function, implementation: Function) -> None:
    choose = functools.wraps(implementation)(lambda *_: implementation)
    overload(function, JIT_OPTIONS, strict=False)(choose)


def _register_method(name: str, by_class: dict[type, Function]) -> None:
    """numba resolves by name alone: namesakes need equal parameters, and no field may be one."""

    @functools.wraps(next(iter(by_class.values())))
    def choose(self: Any, *_: Any) -> Function | None:
        return by_class.get(self.instance_class)

    for owner_type in (types.BaseNamedTuple, PackedReference):
        overload_method(owner_type, name, jit_options=JIT_OPTIONS, strict=False)(choose)


@functools.cache
def register_kernels() -> None:
    for primitive, loop in get_loop_forms().items():
        _register_function(primitive, loop)
    methods: dict[str, dict[type, Function]] = {}
    for module in _import_kernel_modules():
        if _find_loop_module(module):
            continue
        for function in _iterate_functions(module):
            _register_function(function, function)
        for owner in vars(module).values():
            if isinstance(owner, type) and issubclass(owner, tuple):
                for method in _iterate_functions(owner):
                    if method.__module__.startswith(kernels.__name__):
                        methods.setdefault(method.__name__, {})[owner] = method
    for name, by_class in methods.items():
        _register_method(name, by_class)
