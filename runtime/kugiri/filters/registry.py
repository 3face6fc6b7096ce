"""Construct filters from the kind names and arguments used in Lindera's configuration files."""

import inspect
import reprlib
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any, Generic, TypeAlias, TypeVar

from kugiri import filters
from kugiri.errors import OptionError
from kugiri.filters.base import CharacterFilter, Filter, TokenFilter, validate_choice
from kugiri.filters.characters.patterns import reject_word_boundary_escapes
from kugiri.filters.tokens.function import Function, TokenFunction
from kugiri.filters.tokens.korean import MORPHEME_TYPES
from kugiri.validation import check_keys

F = TypeVar("F", bound=Filter)
#: A filter, a kind name without arguments, {"kind": ..., "args": {...}}, or a function of tokens.
FilterSpec: TypeAlias = F | str | Mapping[str, Any] | TokenFunction


class FilterRegistry(Generic[F]):
    """Maps kind names to factories, for either the character filters or the token filters."""

    def __init__(self, label: str, base: type[Any], factories: dict[str, Callable[..., F]]) -> None:
        self.label, self._base, self.factories = label, base, factories

    def build_filters(self, specs: Iterable[FilterSpec[F]] | None) -> tuple[F, ...]:
        if specs is None:
            return ()
        if isinstance(specs, str | Mapping) or not isinstance(specs, Iterable):
            raise OptionError(f"{self.label}s must be a list, not {reprlib.repr(specs)}")
        instances = []
        for number, spec in enumerate(specs, 1):
            try:
                instances.append(self._build_filter(spec))
            except OptionError as error:
                raise OptionError(f"{self.label} {number}: {error}") from None
        return tuple(instances)

    def _build_filter(self, spec: Any) -> F:
        if isinstance(spec, self._base):
            return spec  # type: ignore[no-any-return]
        if isinstance(spec, type):
            raise OptionError(f"{spec.__name__} is a class; write {spec.__name__}()")
        if callable(spec) and self._base is TokenFilter:
            return self._build_filter(Function(spec))
        spec = {"kind": spec} if isinstance(spec, str) else spec
        if not isinstance(spec, Mapping):
            raise OptionError(f"expected a {self.label}, got {reprlib.repr(spec)}")
        check_keys("key", spec, ("kind", "args"))
        if "kind" not in spec:
            raise OptionError("the key `kind` is missing")
        for registry in (CHARACTER_FILTERS, TOKEN_FILTERS):
            if str(spec["kind"]) in registry.factories.keys() - self.factories:
                raise OptionError(f"{spec['kind']} is a {registry.label}, not a {self.label}")
        kind = validate_choice("kind", spec["kind"], tuple(self.factories))
        parameters = inspect.signature(self.factories[kind]).parameters
        args = {} if spec.get("args") is None else spec["args"]
        if args and not parameters:
            raise OptionError(f"{kind} takes no arguments")
        if kind.endswith("_compound_word") and isinstance(args, Mapping):
            # Earlier Lindera releases pass the dictionary name as the argument `kind`.
            args = {name: value for name, value in args.items() if name != "kind"}
        check_keys(f"{kind} argument", args, tuple(parameters))
        arguments = {name: value for name, value in args.items() if value is not None}
        for name, parameter in parameters.items():
            if parameter.default is parameter.empty and name not in arguments:
                raise OptionError(f"{kind} requires `{name}` in its args")
        return self.factories[kind](**arguments)


def _build_regex_filter(pattern: Any, replacement: str) -> filters.Regex:
    if isinstance(pattern, str):
        reject_word_boundary_escapes(pattern)
    return filters.Regex(pattern, replacement)


def _build_iteration_filter(
    normalize_kanji: bool | None = None, normalize_kana: bool | None = None
) -> filters.IterationMarks:
    """With no argument both are on. Otherwise an omitted one is off, as in Lindera."""
    default = normalize_kanji is None and normalize_kana is None
    return filters.IterationMarks(
        default if normalize_kanji is None else normalize_kanji,
        default if normalize_kana is None else normalize_kana,
    )


def _build_decompound_filter(
    mode: str = "discard", types: Iterable[str] = MORPHEME_TYPES
) -> filters.ExpandKorean:
    keep = validate_choice("mode", mode, ("discard", "mixed")) == "mixed"
    return filters.ExpandKorean(types, keep)


CHARACTER_FILTERS: FilterRegistry[CharacterFilter] = FilterRegistry(
    "character filter",
    CharacterFilter,
    {
        "unicode_normalize": filters.Normalize,
        "japanese_iteration_mark": _build_iteration_filter,
        "mapping": filters.Replace,
        "regex": _build_regex_filter,
        "fold": filters.Fold,
        "remove_invisible": filters.RemoveInvisible,
        "squeeze": filters.Squeeze,
        "japanese_ignore_yomigana": filters.IgnoreYomigana,
    },
)
TOKEN_FILTERS: FilterRegistry[TokenFilter] = FilterRegistry(
    "token filter",
    TokenFilter,
    {
        "lowercase": filters.Lowercase,
        "uppercase": filters.Uppercase,
        "length": filters.Length,
        "mapping": filters.Replace,
        "stop_words": filters.StopWords,
        "keep_words": filters.KeepWords,
        "keep_tags": filters.KeepTags,
        "stop_tags": filters.StopTags,
        "drop_punctuation": filters.DropPunctuation,
        "field": filters.Field,
        "synonyms": filters.Synonyms,
        "remove_diacritical_mark": filters.RemoveDiacritics,
        "japanese_base_form": filters.BaseForm,
        "reading": filters.Reading,
        "japanese_reading_form": filters.Reading,
        "japanese_kana": filters.Kana,
        "japanese_katakana_stem": filters.KatakanaStem,
        "japanese_stop_tags": filters.StopTags,
        "japanese_keep_tags": filters.KeepTags,
        "japanese_compound_word": filters.Compound,
        "japanese_number": filters.JapaneseNumber,
        "japanese_join_numbers": filters.JoinNumbers,
        "japanese_join_katakana": filters.JoinKatakana,
        "split_units": filters.SplitUnits,
        "korean_reading_form": filters.Reading,
        "korean_stop_tags": filters.StopTags,
        "korean_keep_tags": filters.KeepTags,
        "korean_compound_word": partial(filters.Compound, new_tag="복합어"),
        "korean_number": filters.KoreanNumber,
        "korean_irregular_stems": filters.KoreanIrregularStems,
        "korean_decompound": _build_decompound_filter,
        "korean_expand": filters.ExpandKorean,
    },
)
