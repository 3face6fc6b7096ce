"""The Tokenizer: a pipeline of character filters, a Segmenter and token filters."""

import os
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any, Self

from kugiri.caching import lazy_attribute
from kugiri.config import check_sections, locate_errors, normalize_sources, read_config
from kugiri.dictionary.loading import DictionarySource, load_dictionary
from kugiri.errors import OptionError
from kugiri.filters.base import CharacterFilter, TokenFilter
from kugiri.filters.context import FilterContext
from kugiri.filters.edits import apply_character_filters
from kugiri.filters.registry import CHARACTER_FILTERS, TOKEN_FILTERS, FilterSpec
from kugiri.filters.tokens.function import Function
from kugiri.filters.tokens.surface import Lowercase
from kugiri.kernels.output import SURFACES, TOKENS
from kugiri.output.batch import TokenBatch
from kugiri.output.tokens import Token
from kugiri.presets import find_preset
from kugiri.search.positions import Position, find_matches
from kugiri.segmenter import Segmenter, Worker, get_pipeline, transform_user_words
from kugiri.text.inputs import stream_batches

if TYPE_CHECKING:
    from kugiri.search.indexer import Indexer


class Tokenizer:
    """Applies character filters, a Segmenter and token filters, in that order.

    A Tokenizer is immutable and thread-safe, and can be pickled if its filters can. A token's
    surface is the output of the filters, but its offsets refer to the original text. Calling the
    tokenizer is the same as calling `surfaces`:

        tokenizer = Tokenizer("ipadic", [filters.Normalize()], [filters.BaseForm()])
        tokenizer("ｶﾞｲﾄﾞを読んだ")  # ['ガイド', 'を', '読む', 'だ']

    `Tokenizer.preset` and `Tokenizer.from_config` create one from a stored configuration.

    Args:
        segmenter: A `Segmenter`, or a dictionary name, path or `Dictionary` to create one from
            with the default options.
        character_filters: Filters that edit the text, and the user words, before segmentation.
            Each is an object from `kugiri.filters`, the name of a kind such as
            "unicode_normalize", or a `{"kind": ..., "args": {...}}` mapping.
        token_filters: Filters that change or remove tokens, in the same forms. A function from
            a list of tokens to a list of tokens is also accepted.

    Raises:
        OptionError: A filter is unknown, has invalid arguments, or does not apply to the
            dictionary. The errors of `Segmenter` also apply.
        SourceError: A word list that a filter refers to cannot be read.
    """

    __module__ = "kugiri"

    def __init__(
        self,
        segmenter: Segmenter | DictionarySource,
        character_filters: Iterable[FilterSpec[CharacterFilter]] | None = (),
        token_filters: Iterable[FilterSpec[TokenFilter]] | None = (),
    ) -> None:
        self._character_filters = CHARACTER_FILTERS.build_filters(character_filters)
        self._token_filters = TOKEN_FILTERS.build_filters(token_filters)
        if isinstance(segmenter, Worker):
            segmenter = segmenter.segmenter  # A Worker is mutable and not thread-safe.
        elif not isinstance(segmenter, Segmenter):
            segmenter = Segmenter(segmenter)
        self._original_segmenter = segmenter
        if self._character_filters:
            filter_texts = partial(apply_character_filters, self._character_filters)
            segmenter = transform_user_words(segmenter, filter_texts)
        self._segmenter = segmenter

        context = FilterContext(get_pipeline(segmenter), self._character_filters)
        for filter_number, token_filter in enumerate(self._token_filters, 1):
            try:
                context.rules.append(token_filter.bind(context))
            except OptionError as error:
                name = type(token_filter).__name__
                raise OptionError(f"token filter {filter_number} ({name}): {error}") from None
        self._synonym_terms = context.synonym_terms
        self._pipeline = context.build_pipeline()

    @classmethod
    def from_config(cls, config: Mapping[str, Any] | str | os.PathLike[str]) -> Self:
        """Create a Tokenizer from a configuration in Lindera's schema.

        Args:
            config: A mapping with the keys `segmenter` (see `Segmenter.from_config`) and,
                optionally, `character_filters` and `token_filters`; or the path of a JSON or YAML
                file with those keys. Paths in a file are relative to its directory.

        Raises:
            OptionError: The mapping is invalid.
            DictionaryNotFoundError: The mapping names a dictionary that does not exist.
            SourceError: The file has either error, or a file cannot be read or parsed.
        """
        if isinstance(config, str | os.PathLike):
            with locate_errors(config):
                return cls.from_config(read_config(config))
        check_sections(config)
        segmenter = Segmenter.from_config(normalize_sources(config.get("segmenter") or {}))
        return cls(segmenter, config.get("character_filters"), config.get("token_filters"))

    @classmethod
    def preset(
        cls,
        dictionary: DictionarySource,
        name: str,
        *,
        character_filters: Iterable[FilterSpec[CharacterFilter]] | None = (),
        token_filters: Iterable[FilterSpec[TokenFilter]] | None = (),
        **options: Any,
    ) -> Self:
        """Create a Tokenizer from a configuration that is stored in the dictionary.

        Args:
            dictionary: A dictionary name, path or `Dictionary`.
            name: The name of the preset, such as "search" or "nouns".
            character_filters: Character filters to apply after those of the preset.
            token_filters: Token filters to apply after those of the preset.
            **options: Segmenter options, such as `user_dictionary`, which override the preset's.

        Raises:
            OptionError: The dictionary has no such preset, or an option or filter is invalid.
            DictionaryNotFoundError: `dictionary` does not exist.
        """
        system_dictionary = load_dictionary(dictionary, options.get("use_mmap", True))
        preset = find_preset(system_dictionary, name)
        segmenter = {**preset.get("segmenter", {}), **options, "dictionary": system_dictionary}
        added_filters = {
            "character_filters": CHARACTER_FILTERS.build_filters(character_filters),
            "token_filters": TOKEN_FILTERS.build_filters(token_filters),
        }
        filters = {key: [*(preset.get(key) or ()), *added] for key, added in added_filters.items()}
        return cls.from_config({**preset, "segmenter": segmenter, **filters})

    @property
    def segmenter(self) -> Segmenter:
        """The Segmenter in use, with the character filters applied to its user words."""
        return self._segmenter

    @property
    def character_filters(self) -> tuple[CharacterFilter, ...]:
        """The character filters, in order of application."""
        return self._character_filters

    @property
    def token_filters(self) -> tuple[TokenFilter, ...]:
        """The token filters, in order of application."""
        return self._token_filters

    def filter_text(self, text: str) -> str:
        """Return `text` after the character filters, which is the input of the Segmenter.

        Raises:
            TypeError: `text` is not a str.
            InputTooLargeError: `text` has more than 134,217,728 characters.
        """
        return self._pipeline.edit_text(text)[0]

    def segment(self, text: str) -> list[Token]:
        """Return the filtered tokens of `text`, with offsets into the original text.

        Raises:
            TypeError: `text` is not a str.
            InputTooLargeError: `text` has more than 134,217,728 characters.
        """
        return self._pipeline.segment_text(text, TOKENS)  # type: ignore[no-any-return]

    def surfaces(self, text: str) -> list[str]:
        """Return the surfaces of the filtered tokens of `text`.

        Raises:
            TypeError: `text` is not a str.
            InputTooLargeError: `text` has more than 134,217,728 characters.
        """
        return self._pipeline.segment_text(text, SURFACES)  # type: ignore[no-any-return]

    __call__ = surfaces

    def segment_batch(self, texts: Iterable[str | None]) -> TokenBatch:
        """Tokenize many texts at once, which is faster than one call per text.

        Args:
            texts: An iterable of str, such as a list or a dataframe column. None, NaN, `pandas.NA`
                and `pandas.NaT` are missing values, whose result is None.

        Returns:
            A `TokenBatch` with one item per text.

        Raises:
            TypeError: `texts` is a single str or a dataframe, or an item has another type.
            InputTooLargeError: A text exceeds 134,217,728 characters, or the batch 2,147,483,647.
        """
        return self._pipeline.segment_batch(texts)

    def segment_iter(self, lines: Iterable[str | None]) -> Iterator[list[Token] | None]:
        """Yield the list of filtered tokens of each line, or None for a missing value.

        Args:
            lines: Any iterable of str, such as an open file. It is read about 262,144 characters
                ahead at most, so memory use is bounded.

        Raises:
            TypeError: `lines` is a single str or a dataframe, or an item has another type. The
                results of the preceding lines are yielded first.
            InputTooLargeError: A line has more than 134,217,728 characters.
        """
        for batch in stream_batches(lines):
            yield from self.segment_batch(batch)

    def segment_nbest(
        self, text: str, n: int, unique: bool = False, cost_threshold: int | None = None
    ) -> list[tuple[list[Token], int]]:
        """Return the N-best segmentations as `(tokens, cost)`, with the filters applied to each.

        The arguments and errors are those of `Segmenter.segment_nbest`. `unique` applies before
        the token filters, which can make two results identical.
        """
        edited, offset_maps = self._pipeline.edit_text(text)
        return [
            (self._pipeline.filter_tokens(text, edited, offset_maps, tokens), cost)
            for tokens, cost in self._segmenter.segment_nbest(edited, n, unique, cost_threshold)
        ]

    def positions(self, text: str, query: bool = False) -> list[Position]:
        """Return the terms of `text`, grouped by position for a search index.

        Args:
            text: A document to index, or a query.
            query: Whether `text` is a query. Match a query's positions as a phrase.

        Returns:
            A list of `Position(start, end, terms)`. The offsets refer to the original text, and
            any one of `terms` matches at that position.

        Raises:
            TypeError: `text` is not a str.
            InputTooLargeError: `text` has more than 134,217,728 characters.
        """
        return self._indexer.list_positions(text, query)

    def extract_terms(self, text: str, query: bool = False) -> list[str]:
        """Return the index terms of `text` as a flat list, for BM25 and other bags of words.

        These are the terms of `positions`, once per occurrence. None contains a space.

        Args:
            text: A document to index, or a query.
            query: Whether `text` is a query. Retrieve the documents that have any of its terms.

        Raises:
            TypeError: `text` is not a str.
            InputTooLargeError: `text` has more than 134,217,728 characters.
        """
        return self._indexer.extract_terms(text, query)

    def extract_terms_batch(
        self, texts: Iterable[str | None], query: bool = False
    ) -> list[list[str] | None]:
        """Return `extract_terms` for each of `texts`, or None for a missing value.

        For documents, this is faster than one call per text. The values of `texts` and the errors
        are those of `segment_batch`.
        """
        return self._indexer.extract_terms_batch(texts, query)

    def find_matches(self, text: str, query: str) -> list[tuple[int, int]]:
        """Return the `(start, end)` character offsets to highlight in `text`, in order.

        Each space-separated part of `query` matches as a phrase, as it does in FTS5, whether or not
        the other parts occur. Matches that overlap or touch are merged.

        Raises:
            TypeError: `text` or `query` is not a str.
            InputTooLargeError: Either has more than 134,217,728 characters.
        """
        return find_matches(self, text, query)

    @lazy_attribute
    def fingerprint(self) -> str:
        """A hash of the dictionary, user words, options, filters and term format.

        Store it with an index, and rebuild the index when it changes.
        """
        from kugiri.search.fingerprints import compute_fingerprint

        return compute_fingerprint(self._segmenter, self._character_filters + self._token_filters)

    def __repr__(self) -> str:
        filters = list(self._character_filters), list(self._token_filters)
        return f"Tokenizer({self._original_segmenter!r}, {filters[0]}, {filters[1]})"

    def __reduce__(self) -> tuple[type[Self], tuple[Any, ...]]:
        token_filters = [f.function if isinstance(f, Function) else f for f in self._token_filters]
        return type(self), (self._original_segmenter, self._character_filters, token_filters)

    def __deepcopy__(self, memo: object) -> Self:
        return self

    @lazy_attribute
    def _indexer(self) -> "Indexer":
        from kugiri.search.indexer import Indexer

        ignores_case = any(isinstance(item, Lowercase) for item in self._token_filters)
        return Indexer(self._pipeline, self._synonym_terms, ignores_case)


def get_indexer(tokenizer: Tokenizer) -> "Indexer":
    """Return the internal search interface of `tokenizer`, which is for this package only."""
    return tokenizer._indexer


def to_tokenizer(source: Tokenizer | Segmenter | DictionarySource) -> Tokenizer:
    return source if isinstance(source, Tokenizer) else Tokenizer(source)
