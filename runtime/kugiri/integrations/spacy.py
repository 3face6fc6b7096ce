"""A tokenizer for spaCy, registered under the entry point `kugiri.Tokenizer.v1`.

A pickled pipeline stores the name `SpacyTokenizer`, and the attribute names that its
`__getstate__` returns.
"""

import json
import logging
import os
import weakref
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, partial
from hashlib import sha256
from pathlib import Path
from typing import Any, Self

import srsly  # type: ignore[import-untyped]
from spacy.language import Language
from spacy.scorer import Scorer
from spacy.tokens import Doc
from spacy.training import Example, validate_examples
from spacy.util import minibatch
from spacy.vocab import Vocab

from kugiri.caching import lazy_attribute
from kugiri.errors import OptionError
from kugiri.filters.base import validate_choice
from kugiri.filters.tokens.units import SplitUnits
from kugiri.integrations.spacy_docs import (
    DocBuilder,
    list_predicted_attributes,
    restore_removed_tokens,
)
from kugiri.migrations.segmenter_arguments import migrate_protect
from kugiri.output.tokens import Token
from kugiri.presets import find_preset
from kugiri.segmenter import Segmenter
from kugiri.text.inputs import check_text, stream_batches
from kugiri.tokenizer import Tokenizer
from kugiri.user_dictionary.dictionary import UserDictionary, load_user_dictionaries
from kugiri.user_dictionary.words import UserWords
from kugiri_formats.errors import ArtifactError, KugiriError

#: The preset that `split_mode` implies. It reproduces SudachiPy, which spaCy's tokenizer runs.
_SUDACHI_PRESET = "sudachipy"
_UNPICKLED_CACHES = ("_builder", "_tokenizer", "_unfiltered_tokenizer")


def create_tokenizer(
    dictionary: str,
    mode: Any = None,
    user_dictionary: Any = None,
    encoding: str | None = None,
    user_format: str | None = None,
    remove_words: Any = None,
    protect: Any = None,
    skip_whitespace: bool | None = None,
    max_grouping_len: int | None = None,
    unknown_word_ladder: bool | None = None,
    space_penalty: Any = None,
    compat: str | None = None,
    algorithm: str | None = None,
    hmm: bool | None = None,
    threads: int | None = None,
    jit: bool | None = None,
    user_columns: Any = None,
    preset: str | None = None,
    split_mode: str | None = None,
) -> Callable[[Language], "SpacyTokenizer"]:
    """Return the factory that spaCy calls with a Language to create its SpacyTokenizer.

    The arguments are those of `SpacyTokenizer`, and None selects the default. They are listed
    explicitly because spaCy validates a config against this signature. The factory raises the
    errors of `SpacyTokenizer`.
    """
    return partial(_attach_tokenizer, dict(locals()))


def _attach_tokenizer(options: dict[str, Any], nlp: Language) -> "SpacyTokenizer":
    tokenizer = SpacyTokenizer(nlp.vocab, **options)
    tokenizer._nlp_reference = weakref.ref(nlp)
    return tokenizer


def _batched_pipe(nlp: Language, *args: Any, **kwargs: Any) -> Any:
    """Release 0.2.0 pickled this name as the attribute `pipe` of a pipeline."""
    return type(nlp).pipe(nlp, *args, **kwargs)


class SpacyTokenizer:
    """Converts texts to Docs whose tokens have a tag, part of speech, lemma and reading.

    A saved pipeline stores the options in config.cfg, and the user words in the file `tokenizer`.

    Args:
        vocab: The pipeline's vocabulary.
        preset: The name of a preset of the dictionary. Its filters set the token boundaries and
            `norm_`, but remove no token from a Doc.
        split_mode: Sudachi's unit, "A", "B" or "C". `preset` then defaults to "sudachipy".
        **options: The arguments of `Segmenter`, which override the preset's. An error in
            `user_dictionary` or `protect` is raised on first use, and not by the constructor.

    Raises:
        OptionError: An option is invalid, or `mode` is "search" or "full".
        DictionaryNotFoundError: The dictionary is not installed.
    """

    # A pickle of release 0.2.0 has none of these attributes.
    _preset: str | None = None
    _split_mode: str | None = None
    _invalid_protect: Any = None
    _predicted_attributes: tuple[str, ...] = ()
    #: Weak and not pickled, so that a tokenizer does not carry the pipeline's models and config.
    _nlp_reference: Callable[[], Language | None] = staticmethod(lambda: None)

    def __init__(
        self, vocab: Vocab, preset: str | None = None, split_mode: str | None = None, **options: Any
    ) -> None:
        self.vocab = vocab
        self._word_source = [
            options.pop(key, None) for key in ("user_dictionary", "encoding", "user_format")
        ]
        # Pipelines of release 0.2.0 saved a source of three items, which must still compare equal.
        if (columns := options.pop("user_columns", None)) is not None:
            self._word_source.append(columns)
        self._options = {key: value for key, value in options.items() if value is not None}
        try:
            self._without_words = Segmenter.from_config(self._options)
        except OptionError:
            # Release 0.2.0 took an unknown name for a regular expression. It is an error on first
            # use, unless saved data is loaded before that.
            self._invalid_protect = self._options.get("protect")
            self._options["protect"] = migrate_protect(self._invalid_protect)
            self._without_words = Segmenter.from_config(self._options)
        self._configure_filters(preset, split_mode)
        if "universal_pos" not in self._without_words.dictionary.metadata:
            _warn_missing_universal_pos(self._without_words.dictionary.name)
        # spacy.load calls the constructor before from_disk, when the user dictionary's file may no
        # longer exist. If no saved words are loaded afterwards, the first use raises the error.
        with suppress(KugiriError):
            self.segmenter  # noqa: B018

    @lazy_attribute
    def segmenter(self) -> Segmenter:
        """The Segmenter, with its user words. Raises KugiriError if they cannot be loaded."""
        patterns = {"protect": self._invalid_protect} if self._invalid_protect else {}
        return self._without_words.replace(user_dictionary=self._users or None, **patterns)

    @lazy_attribute
    def _users(self) -> tuple[UserDictionary, ...]:
        return load_user_dictionaries(*self._word_source)

    @lazy_attribute
    def _tokenizer(self) -> Segmenter | Tokenizer:
        return self._add_filters(self.segmenter)

    @lazy_attribute
    def _unfiltered_tokenizer(self) -> Tokenizer | None:
        """Finds the tokens that a preset's token filters remove. None if there is no preset."""
        if not isinstance(self._tokenizer, Tokenizer):
            return None
        return Tokenizer(self.segmenter, self._tokenizer.character_filters)

    @lazy_attribute
    def _builder(self) -> DocBuilder:
        return DocBuilder(self.vocab, self.segmenter.dictionary, self._split_mode is not None)

    def __call__(self, text: str) -> Doc:
        """Return the Doc for `text`. Raises TypeError if `text` is not a str."""
        return self._build_doc(text, self._tokenizer.segment(text))

    def pipe(self, texts: Iterable[str], batch_size: int = 1000) -> Iterator[Doc]:
        """Yield a Doc for each of `texts`, segmenting at most `batch_size` texts at a time.

        Raises:
            TypeError: A text is not a str.
        """
        for batch in minibatch(texts, batch_size):
            for text in batch:
                check_text(text)
            for bounded_batch in stream_batches(batch):
                token_lists: Iterable[Any] = self._tokenizer.segment_batch(bounded_batch)
                yield from map(self._build_doc, bounded_batch, token_lists)

    def score(self, examples: Iterable[Example], **_: object) -> dict[str, Any]:
        """Return spaCy's `token_acc`, `token_p`, `token_r` and `token_f` for `examples`."""
        validate_examples(examples, "SpacyTokenizer.score")
        return dict(Scorer.score_tokenization(examples))

    @contextmanager
    def memory_zone(self, mem: object = None) -> Iterator[Self]:
        """Yield this tokenizer, and clear its cached string ids on exit. `mem` is ignored.

        spaCy frees the strings that were added inside a memory zone, which invalidates their ids.
        """
        try:
            yield self
        finally:
            vars(self).pop("_builder", None)

    def to_bytes(self, **_: object) -> bytes:
        """Return two lines: a hash of the source of the user words, and the words as JSON.

        Raises:
            KugiriError: The user dictionary cannot be loaded.
        """
        dictionary = self.segmenter.dictionary
        words = UserWords.concatenate([user.parse(dictionary).words for user in self._users])
        return self._source_hash + b"\n" + words.to_bytes()

    def from_bytes(self, data: bytes, **_: object) -> Self:
        """Load the user words from `data`, the output of `to_bytes`, and return this tokenizer.

        The saved words are ignored if the config specifies a different user dictionary. `data`
        may also come from spaCy's Japanese tokenizer, whose split mode is then adopted.

        Raises:
            ArtifactError: `data` is corrupt, or was saved by another tokenizer.
        """
        if data.startswith(b"\x81\xa3cfg"):  # MessagePack's prefix for {"cfg": ...}.
            return self._adopt_japanese_config(lambda: srsly.msgpack_loads(data)["cfg"])
        saved_source, _newline, saved_words = data.partition(b"\n")
        try:
            words = UserWords.from_bytes(saved_words)
        except (ValueError, TypeError, LookupError):
            raise ArtifactError(
                "the pipeline's `tokenizer` is corrupt, or was not saved by kugiri.Tokenizer.v1"
            ) from None
        self._invalid_protect = None
        if saved_source.startswith(b"["):  # Release 0.2.0 saved the source itself.
            saved_source = sha256(saved_source).hexdigest().encode()
        if self._source_hash in (b"", saved_source):
            self._users = (UserDictionary.from_parsed_words(words),) if words.surfaces else ()
            self._clear_derived_attributes()
        return self

    def to_disk(self, path: str | os.PathLike[str], **_: object) -> None:
        """Write the output of `to_bytes` to the file `path`. Raises its errors, and OSError."""
        data, japanese_config = self.to_bytes(), Path(path, "cfg")
        if japanese_config.is_file():  # The pipeline is saved over the one that it came from.
            japanese_config.unlink()
            japanese_config.parent.rmdir()
        Path(path).write_bytes(data)

    def from_disk(self, path: str | os.PathLike[str], **_: object) -> Self:
        """Read the file `path` and return `from_bytes` of it. Raises its errors, and OSError."""
        if Path(path).is_dir():
            return self._adopt_japanese_config(Path(path, "cfg").read_bytes)
        return self.from_bytes(Path(path).read_bytes())

    def __getstate__(self) -> dict[str, Any]:
        """Return the attributes, with the user words in place of their source once they load."""
        words: dict[str, Any] = {"_source_hash": self._source_hash}
        with suppress(KugiriError):
            users = tuple(user.resolve(self.segmenter.dictionary) for user in self._users)
            words |= {"_users": users, "_word_source": [None, None]}
        state = vars(self) | words | {"_predicted_attributes": self._list_predicted_attributes()}
        omitted = (*_UNPICKLED_CACHES, "_nlp_reference")
        return {name: value for name, value in state.items() if name not in omitted}

    @lazy_attribute
    def _source_hash(self) -> bytes:
        """Identifies the configured user dictionary without its path. Empty if there is none."""
        if self._word_source[0] is None:
            return b""
        source = json.dumps(self._word_source, default=str, sort_keys=True)
        return sha256(source.encode()).hexdigest().encode()

    def _configure_filters(self, preset: str | None, split_mode: str | None) -> None:
        dictionary = self._without_words.dictionary
        if split_mode is not None:
            split_mode = validate_choice("split_mode", split_mode, ("A", "B", "C"))
            if "split_a" not in dictionary.fields:
                raise OptionError(
                    f"split_mode needs Sudachi's units, and {dictionary.name} has none"
                )
            preset = preset or _SUDACHI_PRESET
        self._preset, self._split_mode = preset, split_mode
        options = find_preset(dictionary, preset).get("segmenter", {}) if preset else {}
        options = {**options, **vars(self).get("_options", {})}
        if (mode := options.get("mode")) in ("search", "full"):
            raise OptionError(
                f"mode={mode!r} produces overlapping tokens, which a Doc cannot hold; "
                "set mode='normal'"
            )
        if preset:
            self._without_words = Segmenter.from_config(options | {"dictionary": dictionary})
        self._clear_derived_attributes()

    def _add_filters(self, segmenter: Segmenter) -> Segmenter | Tokenizer:
        if self._preset is None:
            return segmenter
        preset = find_preset(segmenter.dictionary, self._preset)
        token_filters = list(preset.get("token_filters", ()))
        if self._split_mode in ("A", "B"):
            token_filters.append(SplitUnits(self._split_mode))
        return Tokenizer(segmenter, preset.get("character_filters"), token_filters)

    def _clear_derived_attributes(self) -> None:
        for name in ("segmenter", *_UNPICKLED_CACHES):
            vars(self).pop(name, None)

    def _adopt_japanese_config(self, read_config: Callable[[], str | bytes]) -> Self:
        """Use the split mode that spaCy's Japanese tokenizer saved, unless one is configured."""
        try:
            split_mode = json.loads(read_config())["split_mode"] or "A"
        except (OSError, ValueError, TypeError, LookupError):
            raise ArtifactError(
                "the pipeline's `tokenizer` was saved by neither kugiri.Tokenizer.v1 nor "
                "spacy.ja.JapaneseTokenizer; to discard it, pass exclude=['tokenizer']"
            ) from None
        if self._split_mode is None and "split_a" in self._without_words.dictionary.fields:
            self._configure_filters(self._preset, split_mode)
            if nlp := self._nlp_reference():
                section = nlp.config["nlp"]  # Its "tokenizer" can be the caller's own dict.
                section["tokenizer"] = {**section["tokenizer"], "split_mode": split_mode}
        return self

    def _list_predicted_attributes(self) -> tuple[str, ...]:
        nlp = self._nlp_reference()
        return self._predicted_attributes if nlp is None else list_predicted_attributes(nlp)

    def _build_doc(self, text: str, tokens: list[Token]) -> Doc:
        if self._unfiltered_tokenizer:
            tokens = restore_removed_tokens(text, tokens, self._unfiltered_tokenizer)
        return self._builder.build_doc(text, tokens, self._list_predicted_attributes())


@cache
def _warn_missing_universal_pos(dictionary_name: str) -> None:
    """Log the warning once per dictionary."""
    logging.getLogger("kugiri").warning(
        "%s was built without universal parts of speech, so token.pos_ is empty. Rebuild it with "
        "a recipe that has `universal_pos` (for a bundled one, `make %s`), and install the wheel",
        dictionary_name,
        dictionary_name,
    )
