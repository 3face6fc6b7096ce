"""Engine selection, and the fallback to numpy."""

import sys
from types import SimpleNamespace

import numpy as np
import pytest

from kugiri import OptionError, Segmenter
from kugiri.backend import engines, extension
from kugiri.kernels.lattice.best_paths import count_spanning_candidates
from kugiri.kernels.spans import NO_CONSTRAINT_FLAGS
from kugiri.segmenter import get_pipeline
from tests.support.engines import copy_runtime, needs_compiled_engine, run_python
from tests.support.texts import generate_arbitrary_texts

has_extension = not isinstance(extension.load_extension(), str)
PRINT_ENGINE_CODE = "from kugiri.backend.engines import choose_engine; print(choose_engine())"


@pytest.fixture
def runtime_copy(tmp_path):
    return copy_runtime(tmp_path)


def test_environment_variable_selects_the_engine(monkeypatch):
    monkeypatch.setenv("KUGIRI_ENGINE", "NumPy")
    assert Segmenter("ipadic", jit=True).engine == "numpy"
    monkeypatch.setenv("KUGIRI_ENGINE", "nunpy")
    with pytest.raises(OptionError, match="Did you mean 'numpy'"):
        Segmenter("ipadic")
    monkeypatch.delenv("KUGIRI_ENGINE")
    assert Segmenter("ipadic").engine == ("compiled" if has_extension else "numpy")


def test_requesting_an_unavailable_compiled_engine_raises(monkeypatch):
    monkeypatch.setenv("KUGIRI_ENGINE", "compiled")
    monkeypatch.setattr(engines, "load_extension", lambda: "there was no C compiler")
    with pytest.raises(OptionError, match="no C compiler"):
        Segmenter("ipadic")


def test_info_reports_the_engine_and_fallback_reason():
    lines = run_python("-m", "kugiri", "info", "ipadic", KUGIRI_ENGINE="numpy").splitlines()
    assert "engine numpy, because KUGIRI_ENGINE=numpy asks for it" in map(
        " ".join, map(str.split, lines)
    )


@needs_compiled_engine
def test_both_engines_give_the_same_tokens(dictionary_name, monkeypatch):
    texts, results = generate_arbitrary_texts(11, 300), {}
    for name in ("compiled", "numpy"):
        monkeypatch.setenv("KUGIRI_ENGINE", name)
        segmenter = Segmenter(dictionary_name)
        results[segmenter.engine] = list(segmenter.segment_batch([*texts, "".join(texts)]))
    assert results["compiled"] == results["numpy"]


@needs_compiled_engine
def test_a_stale_extension_is_not_used_in_a_checkout(runtime_copy):
    backend_directory, python_path = runtime_copy
    assert run_python("-c", PRINT_ENGINE_CODE, PYTHONPATH=python_path) == "compiled"
    with (backend_directory.parent / "kernels" / "trie.py").open("a") as kernel_file:
        kernel_file.write("# a change\n")
    assert (
        run_python("-c", PRINT_ENGINE_CODE, PYTHONPATH=python_path)
        == f"numpy, because {extension.STALE}"
    )


@needs_compiled_engine
def test_unloadable_extension_falls_back_to_numpy(runtime_copy):
    backend_directory, python_path = runtime_copy
    for extension_path in backend_directory.glob("_compiled*.so"):
        extension_path.write_bytes(b"not a library")
    assert "numpy, because the extension does not load" in run_python(
        "-c", PRINT_ENGINE_CODE, PYTHONPATH=python_path
    )


@needs_compiled_engine
@pytest.mark.parametrize("flag", ["avx2", "bmi2", "movbe"])
def test_x86_cpu_without_an_instruction_set_falls_back_to_numpy(flag, monkeypatch):
    flags = set(extension._X86_FLAGS.split())
    monkeypatch.setattr(extension.os, "uname", lambda: SimpleNamespace(machine="x86_64"))
    monkeypatch.setattr(extension, "read_cpu_flags", lambda: flags - {flag})
    assert "this CPU lacks" in extension.load_extension.__wrapped__()


def test_jit_without_numba_names_the_extra(monkeypatch):
    monkeypatch.delenv("KUGIRI_ENGINE", raising=False)
    monkeypatch.setattr(engines, "load_extension", lambda: extension.ABSENT)
    monkeypatch.setitem(sys.modules, "numba", None)
    with pytest.raises(OptionError, match="the extra `jit`"):
        Segmenter("ipadic", jit=True)


@needs_compiled_engine
def test_marshalling_copies_strided_arrays_and_rejects_wrong_dtypes(monkeypatch):
    monkeypatch.setenv("KUGIRI_ENGINE", "compiled")
    context = get_pipeline(Segmenter("ipadic")).require_viterbi("this test").context
    count_spanning = engines.choose_engine().bind(count_spanning_candidates, context)
    codes = np.array(list(map(ord, "東-京-\0")), np.uint32)
    assert (
        count_spanning(codes[::2], NO_CONSTRAINT_FLAGS, 0, 2).tolist()
        == count_spanning_candidates(context, codes[::2], NO_CONSTRAINT_FLAGS, 0, 2).tolist()
    )
    with pytest.raises(TypeError, match="one-dimensional array of uint32"):
        count_spanning(codes.astype(np.uint16), NO_CONSTRAINT_FLAGS, 0, 2)
