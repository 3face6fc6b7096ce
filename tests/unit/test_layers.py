"""Each package of the runtime imports only from lower layers, and no imports form a cycle."""

import ast
import re
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

import kugiri

pytestmark = pytest.mark.quick

ROOT = Path(kugiri.__file__).parent
#: From the lowest to the highest.
LAYERS = [
    "errors caching",
    "kernels",
    "arrays validation text options",
    "backend",
    "dictionary",
    "output algorithms",
    "pipeline",
    "analysis user_dictionary migrations",
    "segmenter explain evaluation corpus",
    "filters search",
    "config presets",
    "tokenizer",
    "multilingual",
    "sentences discovery",
    "cli integrations __init__ __main__",
]
LAYER_INDEX = {package: index for index, layer in enumerate(LAYERS) for package in layer.split()}
MODULES = {".".join(p.relative_to(ROOT).with_suffix("").parts): p for p in ROOT.rglob("*.py")}


def iterate_imports(module):
    """Include the imports inside functions and those for type checking."""
    for node in ast.walk(ast.parse(MODULES[module].read_bytes())):
        if isinstance(node, ast.ImportFrom) and node.module.split(".")[0] == "kugiri":
            parent = node.module.split(".")[1:]
            for alias in node.names:
                full_name = [*parent, alias.name]
                names = (full_name, [*full_name, "__init__"], parent, [*parent, "__init__"])
                yield next(name for name in map(".".join, names) if name in MODULES)


def get_layer(module):
    return LAYER_INDEX[module.split(".")[0]]


def test_no_package_imports_from_a_higher_layer():
    imports = [(module, target) for module in MODULES for target in iterate_imports(module)]
    assert [pair for pair in imports if get_layer(pair[1]) > get_layer(pair[0])] == []


def test_imports_have_no_cycle():
    order = TopologicalSorter({module: set(iterate_imports(module)) for module in MODULES})
    assert len(list(order.static_order())) == len(MODULES)


def test_only_its_own_module_reads_private_attributes_of_a_segmenter():
    private_access = re.compile(r"segmenter\._[a-z]")
    modules = [
        name for name, path in MODULES.items() if private_access.search(path.read_text("utf-8"))
    ]
    assert set(modules) <= {"segmenter"}
