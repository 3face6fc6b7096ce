"""Compile one unit to an object file.

It holds the exported kernels of the modules, or with no module the arena. numba translates each
function to LLVM IR, and llvmlite links those, optimizes them once and emits the machine code.
"""

import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from llvmlite import binding
from numba.core import runtime as numba_runtime

from kugiri.backend.compiler import numba_patches, runtime
from kugiri.backend.compiler.entry_points import create_entry_point
from kugiri.backend.compiler.registration import JIT_OPTIONS, register_kernels
from kugiri.kernels.exports import EXPORTED_KERNELS


def _translate(function: Callable[..., Any], parameter_count: int) -> Any:
    """Return numba's result of compiling a function of int64s."""
    signature = numba.int64(*[numba.int64] * parameter_count)
    return numba.njit(signature, **JIT_OPTIONS)(function).overloads[signature.args]


def _link_libraries(module: Any, libraries: list[Any]) -> None:
    """Link numba's libraries, and those that they call, into `module`. Its NRT is left out."""
    visited = {numba_runtime.rtsys.library}
    while libraries:
        library = libraries.pop()
        if library not in visited:
            visited.add(library)
            libraries += library._linking_libraries
            module.link_in(library._final_module, preserve=True)


def compile_unit(cpu: str, module_names: list[str]) -> bytes:
    for patch in numba_patches.PATCHES:
        patch()
    register_kernels()
    results, sources = [], [runtime.CALL_IR if module_names else ""]
    for kernel in EXPORTED_KERNELS:
        if kernel.__module__ in module_names:
            results.append(_translate(create_entry_point(kernel), 3))
            symbol = results[-1].fndesc.llvm_func_name
            sources.append(runtime.format_method_definition(kernel.__name__, symbol))
    if not module_names:
        sources.append(runtime.STATE_IR)
        for function, parameter_count in runtime.RUNTIME_FUNCTIONS.items():
            results.append(_translate(function, parameter_count))
            symbol = results[-1].fndesc.llvm_func_name
            sources.append(runtime.format_c_function(function.__name__, symbol, parameter_count))

    level = min(int(numba.config.OPT), 3)
    machine = binding.Target.from_default_triple().create_target_machine(
        cpu=cpu, opt=level, reloc="pic", codemodel="small"
    )
    module = binding.parse_assembly("".join(sources))
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    exported = {value.name for value in (*module.functions, *module.global_variables)}
    module.link_in(binding.parse_assembly(runtime.ALLOCATOR_IR))
    _link_libraries(module, [result.library for result in results])
    for value in (*module.functions, *module.global_variables):
        if not value.is_declaration and not (
            value.name in exported and value.name.startswith("kugiri_")
        ):
            value.linkage = "internal"

    tuning = binding.create_pipeline_tuning_options(speed_level=max(level, 1))
    tuning.loop_vectorization = level > 1
    # Most arrays are short, and unrolled loops take long to compile.
    tuning.loop_unrolling = tuning.loop_interleaving = False
    pass_builder = binding.create_pass_builder(machine, tuning)
    pass_builder.getModulePassManager().run(module, pass_builder)
    code: bytes = machine.emit_object(module)
    return code


def main() -> None:
    """The arguments are the output path, the CPU's name and the modules."""
    output_path, cpu, *module_names = sys.argv[1:]
    staged_path = Path(f"{output_path}.{os.getpid()}")
    staged_path.write_bytes(compile_unit(cpu, module_names))
    staged_path.replace(output_path)
