"""The Segmenter, which combines a dictionary with options, and its mutable Worker variant."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any, Self

from kugiri.backend.engines import choose_engine
from kugiri.caching import lazy_attribute
from kugiri.dictionary.dictionary import Dictionary
from kugiri.dictionary.extension import ExtendedDictionary
from kugiri.dictionary.lexicon import Lexicon
from kugiri.dictionary.loading import DictionarySource, load_dictionary
from kugiri.errors import OptionError
from kugiri.kernels.output import SURFACES, TOKENS
from kugiri.migrations.segmenter_arguments import migrate_pickled_arguments
from kugiri.options import Mode, Options
from kugiri.output.batch import TokenBatch
from kugiri.output.tokens import Token
from kugiri.pipeline import Pipeline
from kugiri.text.inputs import stream_batches
from kugiri.validation import check_integer, check_keys

if TYPE_CHECKING:
    from kugiri.analysis.constraints import TokenConstraint
    from kugiri.analysis.queries import LatticeQueries
    from kugiri.text.protection import Protection
    from kugiri.user_dictionary.dictionary import UserDictionary

#: The lattice of ordinary text needs about half of this.
_SCRATCH_BYTES_PER_CHARACTER = 1 << 12
CONFIG_KEYS = (
    *("dictionary", "user_dictionary", "encoding", "user_format", "user_columns"),
    *("remove_words", "use_mmap", "algorithm", "protect", "threads", "jit"),
    *Options._fields,
)


class Segmenter:
    """Splits text into the words of a dictionary.

    A Segmenter is immutable, thread-safe and picklable. Create it once and reuse it:

        segmenter = Segmenter("ipadic")
        segmenter.surfaces("本を読んだ")  # ['本', 'を', '読ん', 'だ']

    `surfaces` and `segment` process one text; `segment_batch` and `segment_iter` process many.

    Args:
        dictionary: An installed name such as "ipadic", `embedded://name`, the directory of a
            built dictionary, or a `Dictionary`.
        mode: "normal"; "decompose", which splits compounds; "search", which also returns the words
            inside each word; or, with algorithm="jieba", "full", which returns every dictionary
            word in the text. A `Decompose` or `{"decompose": {...}}` sets the length penalties.
        user_dictionary: Additional words: the path of a word file or of a compiled user
            dictionary, a list of words or rows, a `UserDictionary`, or a list of such sources.
        encoding: The encoding of the `user_dictionary` files, if it is not UTF-8.
        user_format: The format of the `user_dictionary` files, as for `UserDictionary(format=)`.
            None detects it.
        user_columns: The columns of the user's tables, as for `UserDictionary(columns=)`.
        remove_words: Surfaces to remove from the dictionary.
        keep_whitespace: Whether whitespace is returned as tokens.
        skip_whitespace: Whether the search connects words directly across whitespace. With False,
            whitespace affects the path but is still omitted. None uses the dictionary's setting.
        max_grouping_len: The maximum number of characters after the first in a grouped unknown
            word. None means no limit, or 24 with compat="mecab".
        unknown_word_ladder: Whether short prefixes of an unknown run are candidates too.
        break_characters: Characters such as "・" at whose edges every unknown word ends, and with
            mode="decompose" every word of the system dictionary too.
        space_penalty: The extra cost of a Korean particle or ending after a space. None uses the
            dictionary's rules if it has any, True requires them, and False disables them. Custom
            rules have the form `{"rules": [{"pos": ["JKS"], "cost": 6000}]}`.
        compat: "mecab" applies MeCab's rules exactly. None applies the default rules.
        algorithm: "viterbi", "jieba", "mmseg", "forward", "backward" or "bidirectional". None
            uses the dictionary's algorithm.
        hmm: Whether the jieba algorithm finds unlisted words with its hidden Markov model. None
            enables it if the dictionary has HMM tables and the mode is not "full".
        protect: Patterns whose matches become single tokens: "url", "email", "number",
            "hashtag", "mention", "grapheme", "emoji", a regular expression, or a list of these.
        threads: The maximum number of threads per call. None uses every available core.
        jit: Whether to compile the engine with numba at run time if no compiled one is installed.
        use_mmap: False reads a dictionary given by path into memory instead of mapping it.

    Raises:
        OptionError: An option is invalid, or is not supported with the algorithm or dictionary.
        DictionaryNotFoundError: `dictionary` is neither an installed name nor an existing path.
        ArtifactError: The dictionary is corrupt or has an unsupported format version. Methods also
            raise this if they encounter corrupt data later.
        SourceError: A user dictionary cannot be read or contains an invalid row.
    """

    @migrate_pickled_arguments
    def __init__(
        self,
        dictionary: DictionarySource,
        mode: Mode = "normal",
        user_dictionary: Any = None,
        *,
        encoding: str | None = None,
        user_format: str | None = None,
        user_columns: str | Mapping[str, str | int | None] | None = None,
        remove_words: Iterable[str] | None = None,
        keep_whitespace: bool = False,
        skip_whitespace: bool | None = None,
        max_grouping_len: int | None = None,
        unknown_word_ladder: bool = True,
        break_characters: str = "",
        space_penalty: Any = None,
        compat: str | None = None,
        algorithm: str | None = None,
        hmm: bool | None = None,
        protect: Any = (),
        threads: int | None = None,
        jit: bool = False,
        use_mmap: bool = True,
    ) -> None:
        options = Options.from_arguments(
            mode=mode,
            keep_whitespace=keep_whitespace,
            skip_whitespace=skip_whitespace,
            max_grouping_len=max_grouping_len,
            unknown_word_ladder=unknown_word_ladder,
            space_penalty=space_penalty,
            compat=compat,
            hmm=hmm,
            break_characters=break_characters,
        )
        if threads is not None:
            check_integer("threads", threads, 1)
        if not isinstance(jit, bool):
            raise OptionError(f"jit must be True or False, not {jit!r}")
        system_dictionary = load_dictionary(dictionary, use_mmap)
        engine = choose_engine(threads, jit)
        user_surfaces: Iterable[str] = ()
        lexicon = Lexicon(system_dictionary)
        self._user_dictionaries: tuple[UserDictionary, ...] = ()
        self._removed_words: frozenset[str] = frozenset()
        is_extended = isinstance(system_dictionary, ExtendedDictionary)
        if is_extended or user_dictionary is not None or remove_words is not None:
            from kugiri.user_dictionary.dictionary import (
                load_user_dictionaries,
                validate_removed_words,
            )
            from kugiri.user_dictionary.extension import get_lexicon, iter_added_surfaces

            self._user_dictionaries = load_user_dictionaries(
                user_dictionary, encoding, user_format, user_columns
            )
            self._removed_words = validate_removed_words(remove_words)
            with system_dictionary.verify_on_error():
                lexicon = get_lexicon(
                    system_dictionary, self._user_dictionaries, self._removed_words, engine
                )
            user_surfaces = iter_added_surfaces(
                system_dictionary, self._user_dictionaries, self._removed_words
            )
        protection = _build_protection(protect, user_surfaces)
        algorithm_name = algorithm or system_dictionary.metadata["algorithm"]
        self._pipeline = Pipeline(lexicon, algorithm_name, options, protection, engine)
        # `replace` and pickling use the loaded words, never the caller's paths or mutable lists.
        self._arguments: dict[str, Any] = {
            "dictionary": system_dictionary,
            "user_dictionary": self._user_dictionaries or None,
            "user_columns": None,  # Tells these arguments from those of a released pickle.
            "remove_words": tuple(sorted(self._removed_words)) or None,
            "algorithm": algorithm,
            "protect": protection.raw_patterns if protection else (),
            "threads": threads,
            "jit": jit,
        }

    @classmethod
    def from_config(cls, config: Mapping[str, Any]) -> Self:
        """Create a Segmenter from the `segmenter` section of a configuration.

        Args:
            config: The constructor's arguments by name; `dictionary` is required. A None value
                selects the default, and `max_grouping_len: 0` means no limit.

        Raises:
            OptionError: A key is unknown or `dictionary` is missing. See also the constructor.
        """
        check_keys("segmenter key", config, CONFIG_KEYS)
        arguments = {key: value for key, value in config.items() if value is not None}
        if "dictionary" not in arguments:
            raise OptionError("the segmenter configuration needs a `dictionary`")
        if type(arguments.get("max_grouping_len")) is int and arguments["max_grouping_len"] == 0:
            del arguments["max_grouping_len"]
        return cls(**arguments)

    @property
    def dictionary(self) -> Dictionary:
        """The system dictionary."""
        # The pipeline's dictionary is only the base of one that has built-in words.
        dictionary: Dictionary = self._arguments["dictionary"]
        return dictionary

    @property
    def algorithm(self) -> str:
        """The name of the algorithm in use, such as "viterbi" or "jieba"."""
        return self._pipeline.algorithm_name

    @property
    def engine(self) -> str:
        """The engine that runs the search: "compiled" or "numpy"."""
        return self._pipeline.engine.name

    def replace(self, **options: Any) -> "Segmenter":
        """Return a new Segmenter with the given constructor arguments changed.

        The two share the dictionary and any unchanged user words, so this is cheap.

        Raises:
            OptionError: An option is unknown or invalid.
        """
        check_keys("option", options, CONFIG_KEYS)
        return Segmenter(**self._arguments | self._pipeline.options._asdict() | options)

    def with_words(self, words: Any) -> "Segmenter":
        """Return a new Segmenter with `words` appended to this one's user words.

        Args:
            words: Any value that the `user_dictionary` argument accepts.

        Raises:
            SourceError: The words cannot be read or contain an invalid row.
        """
        from kugiri.user_dictionary.dictionary import load_user_dictionaries

        return self.replace(
            user_dictionary=self._user_dictionaries + load_user_dictionaries(words, None) or None
        )

    def segment(self, text: str) -> list[Token]:
        """Return the tokens of `text` in order, each with its offsets and features.

        Raises:
            TypeError: `text` is not a str.
            InputTooLargeError: `text` has more than 134,217,728 characters.
        """
        return self._pipeline.segment_text(text, TOKENS)  # type: ignore[no-any-return]

    def surfaces(self, text: str) -> list[str]:
        """Return the words of `text` as strings, in order.

        Raises:
            TypeError: `text` is not a str.
            InputTooLargeError: `text` has more than 134,217,728 characters.
        """
        return self._pipeline.segment_text(text, SURFACES)  # type: ignore[no-any-return]

    def segment_batch(self, texts: Iterable[str | None]) -> TokenBatch:
        """Segment many texts in parallel, which is faster than one call per text.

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
        """Yield the list of tokens of each line, or None for a missing value.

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
        """Find the `n` lowest-cost segmentations of the whole text.

        Args:
            text: The text, which is held in memory as one lattice.
            n: The maximum number of results.
            unique: Whether to keep only the best result for each set of word boundaries.
            cost_threshold: Omit results whose cost exceeds the best cost by more than this.

        Returns:
            A list of `(tokens, cost)` in ascending order of cost.

        Raises:
            TypeError: `text` is not a str.
            OptionError: `n` or `cost_threshold` is not a non-negative integer, the algorithm is
                not "viterbi", or the mode is "search".
            InputTooLargeError: `text` has more than 200,000 characters, or `n` times its length
                exceeds 4,000,000.
        """
        return self._queries.find_nbest(text, n, bool(unique), cost_threshold)

    def segment_partial(
        self, text: str, *, boundaries: Iterable[int] = (), tokens: Iterable["TokenConstraint"] = ()
    ) -> list[Token]:
        """Return the tokens of the best segmentation that satisfies the given constraints.

        Args:
            text: The text to segment.
            boundaries: Character offsets that must be token boundaries.
            tokens: Spans that must each be one token, as `(start, end)` character offsets or as
                `(start, end, "名詞,固有名詞")` with a pattern for the token's leading features.

        Raises:
            TypeError: `text` is not a str.
            OptionError: A constraint is out of range, conflicts with another or names a tag that
                no word has, or the algorithm is not "viterbi".
            InputTooLargeError: A line is too long to hold as one lattice.
        """
        return self._queries.analyze(text, None, boundaries, tokens)[0]

    def marginals(
        self,
        text: str,
        theta: float | None = None,
        *,
        boundaries: Iterable[int] = (),
        tokens: Iterable["TokenConstraint"] = (),
    ) -> list[tuple[Token, float]]:
        """Compute the marginal probability of each token on the best path.

        Args:
            text: The text to segment.
            theta: The inverse temperature: a path has weight exp(-theta * cost). The default is
                the reciprocal of the dictionary's cost factor, or MeCab's with compat="mecab".
            boundaries: Required boundaries, as for `segment_partial`.
            tokens: Required tokens, as for `segment_partial`.

        Returns:
            A list of `(token, probability)` in text order.

        Raises:
            OptionError: `theta` is invalid. The errors of `segment_partial` also apply.
        """
        return self._queries.compute_marginals(text, theta, boundaries, tokens)

    def new_worker(self) -> "Worker":
        """Return a `Worker`: a copy for use by one thread, whose options can change."""
        return Worker(self)

    def __repr__(self) -> str:
        defaults = Options._field_defaults
        changed = (
            f", {k}={v!r}" for k, v in self._pipeline.options._asdict().items() if v != defaults[k]
        )
        return (
            f"Segmenter({self.dictionary.name!r}, algorithm={self.algorithm!r}{''.join(changed)})"
        )

    def __reduce__(self) -> tuple[Callable[[], "Segmenter"], tuple[()]]:
        words = tuple(user.resolve(self._pipeline.dictionary) for user in self._user_dictionaries)
        arguments: dict[str, Any] = self._arguments | {"user_dictionary": words or None}
        return partial(Segmenter, **arguments, **self._pipeline.options._asdict()), ()

    def __deepcopy__(self, memo: object) -> Self:
        return self

    @lazy_attribute
    def _queries(self) -> "LatticeQueries":
        from kugiri.analysis.queries import LatticeQueries

        return LatticeQueries(self._pipeline)


class Worker(Segmenter):
    """A Segmenter whose mode and whitespace handling can change in place, as in Lindera.

    Create one with `Segmenter.new_worker()`. It has every method of Segmenter, and always uses
    the dictionaries of the Segmenter that created it. Only one thread may use it at a time.

    A call takes its working memory from a pool of arenas, which all workers and segmenters share,
    and returns it at the end. The pool shrinks by itself when later calls need less. The numpy
    engine keeps no memory between calls.
    """

    def __init__(self, segmenter: Segmenter) -> None:
        vars(self).update(vars(segmenter))

    @property
    def segmenter(self) -> Segmenter:
        """An immutable Segmenter with this worker's current options."""
        segmenter = Segmenter.__new__(Segmenter)
        vars(segmenter).update(vars(self))
        return segmenter

    def set_mode(self, mode: Mode) -> None:
        """Set the mode for later calls. It takes the same values as `Segmenter(mode=)`.

        Raises:
            OptionError: `mode` is invalid or is not supported with the algorithm.
        """
        self._set_options(mode=mode)

    def set_keep_whitespace(self, keep_whitespace: bool) -> None:
        """Set whether later calls return whitespace as tokens.

        Raises:
            OptionError: `keep_whitespace` is not a bool.
        """
        self._set_options(keep_whitespace=keep_whitespace)

    @property
    def scratch_bytes(self) -> int:
        """The size of the working memory that is kept for later calls."""
        library = self._pipeline.engine.library
        return library.shrink_arenas() if library else 0

    def shrink_to(self, text_len_hint: int) -> None:
        """Free now the working memory that texts of `text_len_hint` characters do not need.

        Raises:
            OptionError: `text_len_hint` is not a non-negative integer.
        """
        check_integer("text_len_hint", text_len_hint, 0)
        if library := self._pipeline.engine.library:
            library.shrink_arenas(int(text_len_hint) * _SCRATCH_BYTES_PER_CHARACTER)

    def reset(self) -> None:
        """Free all the working memory that is kept. The options do not change."""
        self.shrink_to(0)

    def _set_options(self, **changes: Any) -> None:
        self._pipeline = self._pipeline.replace_options(**changes)
        vars(self).pop("_queries", None)

    def __reduce__(self) -> tuple[Any, Any]:
        return Worker, (self.segmenter,)

    def __deepcopy__(self, memo: object) -> Self:
        return type(self)(self)


def get_pipeline(segmenter: Segmenter) -> Pipeline:
    """Return the internal interface of `segmenter`, which is for this package only."""
    return segmenter._pipeline


def transform_user_words(
    segmenter: Segmenter, transform: Callable[[list[str]], list[str]]
) -> Segmenter:
    """Return a Segmenter with `transform` applied to the user, built-in and removed words."""
    dictionary = segmenter.dictionary
    if isinstance(dictionary, ExtendedDictionary):
        from kugiri.user_dictionary.extension import transform_extension

        dictionary = transform_extension(dictionary, transform)
    user_dictionaries = tuple(
        user.transform_surfaces(transform, segmenter._pipeline.dictionary)
        for user in segmenter._user_dictionaries
    )
    removed_words = (
        transform(sorted(segmenter._removed_words)) if segmenter._removed_words else None
    )
    return segmenter.replace(
        dictionary=dictionary, user_dictionary=user_dictionaries or None, remove_words=removed_words
    )


def _build_protection(patterns: Any, user_surfaces: Iterable[str]) -> "Protection | None":
    if patterns is None or (isinstance(patterns, list | tuple) and not patterns):
        return None
    from kugiri.text.protection import Protection

    return Protection(patterns, user_surfaces)
