"""Inspect the lattice of a text, and compare the best path with alternatives."""

from kugiri.explain.explanation import Explanation
from kugiri.explain.paths import NoPathError, Path, Step

__all__ = ["Explanation", "NoPathError", "Path", "Step"]

# A pickle names a class by its __module__, which must outlast any change of layout.
for _name in __all__:
    globals()[_name].__module__ = __name__
