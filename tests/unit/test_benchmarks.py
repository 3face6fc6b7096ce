"""`make bench` times every public method that takes one text."""

import inspect

import pytest

import kugiri
from benchmarks.calls import CALLS

pytestmark = pytest.mark.quick
TEXT_PARAMETERS = {"text", "surface", "prefix", "word"}


def iterate_public_functions():
    for name in kugiri.__all__:
        public = getattr(kugiri, name)
        if inspect.isfunction(public):
            yield name, public, 0
        for method_name, method in vars(public).items() if inspect.isclass(public) else ():
            if inspect.isfunction(method) and not method_name.startswith("_"):
                yield f"{name}.{method_name}", method, 1


def test_every_per_text_method_has_a_row():
    per_text_methods = {
        name
        for name, function, index in iterate_public_functions()
        if TEXT_PARAMETERS & set(list(inspect.signature(function).parameters)[index : index + 1])
    }
    assert per_text_methods == {method for call in CALLS for method in call.methods}
