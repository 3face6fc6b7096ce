"""Build the Tokenizer of each language from the arguments of a MultilingualTokenizer."""

import os
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from kugiri.dictionary.dictionary import Dictionary
from kugiri.dictionary.loading import DictionarySource
from kugiri.errors import OptionError, format_unknown_name
from kugiri.multilingual.scripts import CHINESE, JAPANESE, KOREAN
from kugiri.segmenter import Segmenter
from kugiri.tokenizer import Tokenizer

TokenizerSource = Tokenizer | Segmenter | DictionarySource

#: Every general dictionary of a language has most of its function words.
_FUNCTION_WORDS = {JAPANESE: "のはをにが", KOREAN: "는을의에가", CHINESE: "的了是我在"}
_FILTER_KEYS = ("character_filters", "token_filters")


def detect_language(dictionary: Dictionary) -> str:
    """Return the language whose function words `dictionary` has, or raise OptionError."""
    # Chinese is last, since the other two languages have Han characters too.
    for language, words in _FUNCTION_WORDS.items():
        if 2 * sum(word in dictionary for word in words) > len(words):
            return language
    raise OptionError(
        f"cannot detect the language of the dictionary {dictionary.name}; pass a mapping from "
        f"language to dictionary, such as {{'ja': {dictionary.name!r}}}"
    )


def build_tokenizers(
    sources: Iterable[TokenizerSource] | Mapping[str, TokenizerSource],
    preset: str | None,
    options: Mapping[str, Any],
) -> dict[str, Tokenizer]:
    """Return one Tokenizer per language, in the order of `sources`."""
    if isinstance(sources, str | bytes | os.PathLike) or not isinstance(sources, Iterable):
        raise TypeError(
            "dictionaries must be a list, such as ['ipadic', 'ko-dic', 'cc-cedict'], or a mapping "
            f"from language to dictionary, not {type(sources).__name__}"
        )
    pairs = list(sources.items() if isinstance(sources, Mapping) else ((None, s) for s in sources))
    if not pairs:
        raise OptionError("dictionaries must have at least one dictionary")
    if (preset is not None or options) and all(
        isinstance(source, Tokenizer | Segmenter) for _, source in pairs
    ):
        raise OptionError(
            f"{'preset' if preset is not None else next(iter(options))} applies only to "
            "dictionaries, but every item is a Tokenizer or a Segmenter"
        )
    # Every language reads the options, and an iterator can be read only once.
    options = {
        k: list(value) if isinstance(value, Iterator) else value for k, value in options.items()
    }
    tokenizers: dict[str, Tokenizer] = {}
    for language, source in pairs:
        if language is not None and language not in _FUNCTION_WORDS:
            raise OptionError(format_unknown_name("language", language, _FUNCTION_WORDS))
        tokenizer = _build_tokenizer(source, preset, dict(options))
        dictionary = tokenizer.segmenter.dictionary
        language = language or detect_language(dictionary)
        if language in tokenizers:
            raise OptionError(
                f"{tokenizers[language].segmenter.dictionary.name} and {dictionary.name} are both "
                f"dictionaries of the language {language!r}; pass one per language"
            )
        tokenizers[language] = tokenizer
    return tokenizers


def _build_tokenizer(
    source: TokenizerSource, preset: str | None, options: dict[str, Any]
) -> Tokenizer:
    if isinstance(source, Tokenizer):
        return source
    if isinstance(source, Segmenter):
        return Tokenizer(source)
    if preset is not None:
        return Tokenizer.preset(source, preset, **options)
    filters = [options.pop(key, ()) for key in _FILTER_KEYS]
    return Tokenizer(Segmenter.from_config({**options, "dictionary": source}), *filters)
