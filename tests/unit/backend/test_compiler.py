"""The patches of numba, `jit=True`, and the kernels compiled with bounds checks."""

from pathlib import Path

import pytest

from tests.support.engines import copy_runtime, needs_compiled_engine, run_python

pytest.importorskip("numba")
from kugiri.backend.compiler import numba_patches

#: Compiles a function after the given patch, and prints whether what the patch removes is there.
PROBE_PROGRAM = """if True:
    import sys, numba
    from kugiri.backend.compiler import numba_patches, registration
    from numba.core import compiler
    if sys.argv[2] == "patched":
        getattr(numba_patches, sys.argv[1])()
    modules, add_module = [], numba.core.codegen.CPUCodeLibrary.add_ir_module
    def record_module(library, module):
        modules.append(str(module))
        add_module(library, module)
    numba.core.codegen.CPUCodeLibrary.add_ir_module = record_module
    jit = numba.njit("i8[::1](i8[::1])", **registration.JIT_OPTIONS)
    [result] = jit(lambda values: values * 2 + values).overloads.values()
    print({
        "skip_machine_code": result.library.get_pointer_to_function(result.fndesc.mangled_name) > 1,
        "skip_reference_counts": 'call void @"NRT_decref"' in modules[-1],
        "lower_array_expressions_inline": "__numba_array_expr" in "".join(modules),
    }[sys.argv[1]])
"""
BOUNDS_CHECK_PROGRAM = """if True:
    import logging, pathlib, sys, kugiri
    from tests.support import corruption, models
    logging.disable()
    toy = models.ToyModel(1).compile(pathlib.Path(sys.argv[1]))
    reference, jitted = (kugiri.Segmenter(toy, jit=jit) for jit in (False, True))
    print(jitted.engine, reference.engine)
    print(jitted.segment(corruption.TEXT) == reference.segment(corruption.TEXT))
    print(corruption.fuzz_artifact(toy, 10, jit=True) > 10)
"""


@needs_compiled_engine
@pytest.mark.parametrize("name", [patch.__name__ for patch in numba_patches.PATCHES])
def test_patch_still_changes_what_numba_generates(name):
    assert run_python("-c", PROBE_PROGRAM, name, "unpatched") == "True"
    assert run_python("-c", PROBE_PROGRAM, name, "patched") == "False"


@needs_compiled_engine
def test_jit_matches_numpy_and_stays_in_bounds_on_corrupt_dictionaries(tmp_path):
    backend_directory, python_path = copy_runtime(tmp_path)
    for path in Path(backend_directory).glob("_compiled*"):
        path.unlink()
    # Optimization is disabled, because compilation takes most of this test's time.
    variables = {"PYTHONPATH": python_path, "NUMBA_BOUNDSCHECK": "1", "NUMBA_OPT": "0"}
    output = run_python("-c", BOUNDS_CHECK_PROGRAM, tmp_path / "toy", **variables)
    assert output.split() == ["compiled", "numpy", "True", "True"]
