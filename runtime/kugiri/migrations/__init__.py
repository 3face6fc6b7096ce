"""Load what earlier releases pickled.

Objects now pickle through public names. Releases 0.1.0 and 0.2.0 named internal modules, so an
import finder serves each of those that no longer exists from `MOVED_NAMES`. A module that still
exists, but has lost a listed name, sets `__getattr__ = create_attribute_hook(__name__)`.
"""

import sys
from collections.abc import Callable
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

_FILTERS = {
    "characters.fold": "Fold",
    "characters.iteration_marks": "IterationMarks",
    "characters.normalize": "Normalize",
    "characters.replace": "Regex Replace",
    "characters.squeeze": "Squeeze",
    "characters.yomigana": "IgnoreYomigana",
    "tokens.compound": "Compound",
    "tokens.join_numbers": "JoinNumbers",
    "tokens.katakana": "JoinKatakana",
    "tokens.korean": "ExpandKorean",
    "tokens.numbers": "JapaneseNumber KoreanNumber",
    "tokens.select": "DropPunctuation KeepTags KeepWords Length StopTags StopWords",
    "tokens.spelling": "BaseForm Field Kana KatakanaStem Lowercase Reading RemoveDiacritics"
    " Uppercase",
    "tokens.synonyms": "Synonyms",
    "tokens.units": "SplitUnits",
}
#: From each name in a released pickle to the object that now stands for it.
MOVED_NAMES = {
    "kugiri.dictionary.dictionary.Entry": "kugiri.Entry",
    "kugiri.dictionary.loading.load_dictionary": "kugiri.load_dictionary",
    "kugiri.dictionary.trie.Trie": "kugiri.kernels.trie.Trie",
    "kugiri.engine.options.Options": "kugiri.options.Options",
    "kugiri.explain.paths.NoPathError": "kugiri.explain.NoPathError",
    "kugiri.explain.paths.Path": "kugiri.explain.Path",
    "kugiri.explain.paths.Step": "kugiri.explain.Step",
    "kugiri.index.positions.Position": "kugiri.search.Position",
    "kugiri.lattice.penalties.Decompose": "kugiri.Decompose",
    "kugiri.output.token.Tokens": "kugiri.output.tokens.Tokens",
    "kugiri.output.token._restore": "kugiri.output.tokens.restore_token",
    "kugiri.segmenter.Segmenter": "kugiri.Segmenter",
    "kugiri.segmenter.Worker": "kugiri.Worker",
    "kugiri.tokenizer.Tokenizer": "kugiri.Tokenizer",
    "kugiri.user.dictionary.UserDictionary": "kugiri.UserDictionary",
    "kugiri.user.sheet.Sheet": "kugiri.user_dictionary.raw_rows.RawRows",
    "kugiri.user.sheet.WordFile": "kugiri.user_dictionary.raw_rows.RawText",
    "kugiri.user.words.Facts": "kugiri.user_dictionary.words.EntryAttributes",
    "kugiri.user.words.UserWords": "kugiri.user_dictionary.words.UserWords",
    "kugiri.worker.Worker": "kugiri.Worker",
    "kugiri.filters.tokens.function.Function": "kugiri.filters.tokens.function.Function",
} | {
    f"kugiri.filters.{module}.{name}": f"kugiri.filters.{name}"
    for module, names in _FILTERS.items()
    for name in names.split()
}


def create_attribute_hook(module_name: str) -> Callable[[str], Any]:
    """Return a module's `__getattr__`, which resolves the names that have moved out of it."""

    def get_moved_attribute(name: str) -> Any:
        if (target := MOVED_NAMES.get(f"{module_name}.{name}")) is None:
            raise AttributeError(f"module {module_name!r} has no attribute {name!r}")
        target_module, _, target_name = target.rpartition(".")
        return getattr(import_module(target_module), target_name)

    return get_moved_attribute


class _MovedModuleFinder:
    """Comes last in `sys.meta_path`, so it is asked only for modules that do not exist."""

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        if name.startswith("kugiri.") and any(old.startswith(f"{name}.") for old in MOVED_NAMES):
            return ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]
        return None

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__getattr__"] = create_attribute_hook(module.__name__)


def install_finder() -> None:
    sys.meta_path.append(_MovedModuleFinder())
