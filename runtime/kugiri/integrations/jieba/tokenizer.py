"""jieba's Tokenizer, and its default instance."""

import logging
import os
import re
import threading
from collections.abc import Iterable, Iterator
from typing import Any

from kugiri.dictionary.loading import DictionarySource, load_dictionary
from kugiri.errors import OptionError
from kugiri.integrations.jieba.vocabulary import BLOCK, Variant, Vocabulary
from kugiri.integrations.unsupported import reject_attributes, reject_feature
from kugiri.kernels.output import COLUMNS
from kugiri.segmenter import Segmenter, get_pipeline
from kugiri.text.files import decode_text, read_bytes, split_lines
from kugiri.text.inputs import check_text
from kugiri_formats.errors import SourceError

UNSUPPORTED_METHODS = {
    **dict.fromkeys(("get_DAG", "calc"), "use `kugiri lattice` to see the candidate words"),
    "get_dict_file": 'use kugiri.load_dictionary("jieba"), which lists and looks up words',
    "user_word_tag_tab": "pass the tag to add_word",
}
#: jieba has only the space. It takes another separator as part of a word that never matches.
_USER_ROW = re.compile(r"(.+?)(?:[\s,;]+([0-9]+))?(?:[\s,;]+([a-z]+))?[\s,;]*")
_WHITESPACE = re.compile(r"\s")


class Tokenizer:
    """A segmenter with jieba's methods and its own added words. It is thread-safe.

    Args:
        dictionary: The name or directory of a Kugiri dictionary that has frequencies. The default
            is "jieba". It is opened on first use.
    """

    def __init__(self, dictionary: DictionarySource | None = None) -> None:
        self.lock = threading.RLock()
        self.set_dictionary(dictionary or "jieba")

    def __repr__(self) -> str:
        return f"<Tokenizer dictionary={self.dictionary!r}>"

    def set_dictionary(self, dictionary_path: DictionarySource) -> None:
        """Use another dictionary, as for the constructor, and discard the added words.

        Raises:
            NotImplementedError: `dictionary_path` is a text file, which must be built first.
        """
        is_path = isinstance(dictionary_path, str | os.PathLike) and dictionary_path != "jieba"
        if is_path and os.path.isfile(dictionary_path):  # type: ignore[arg-type]  # noqa: PTH113
            reject_feature(
                f"the text file {dictionary_path} as the main dictionary",
                "add its words with load_userdict, or build it with `kugiri-build` and pass the "
                "output directory",
            )
        with self.lock:
            self.dictionary, self._segmenters = dictionary_path, dict[Variant, Segmenter]()
            self._vocabulary: Vocabulary | None = None

    def initialize(self, dictionary: DictionarySource | None = None) -> None:
        """Open the dictionary now. A different `dictionary` is passed to `set_dictionary`."""
        if dictionary and dictionary != self.dictionary:
            self.set_dictionary(dictionary)
        self.get_vocabulary()

    check_initialized = initialize

    @property
    def initialized(self) -> bool:
        """Whether the dictionary is open."""
        return self._vocabulary is not None

    @property
    def total(self) -> int:
        """The sum of the dictionary's frequencies and of every frequency that was added."""
        return self.get_vocabulary().total

    def get_vocabulary(self) -> Vocabulary:
        """Internal: return the words, after opening the dictionary if necessary."""
        with self.lock:
            if self._vocabulary is None:
                self._vocabulary = Vocabulary(load_dictionary(self.dictionary))
            return self._vocabulary

    def get_segmenter(self, mode: str = "normal", HMM: bool = True) -> Segmenter:
        """Return the Kugiri Segmenter that has the current words. jieba has no such method."""
        variant = mode, bool(HMM)
        if (segmenter := self._segmenters.get(variant)) is None:
            with self.lock:
                segmenter = self.get_vocabulary().create_segmenter(variant)
                self._segmenters[variant] = segmenter
        return segmenter

    def lcut(
        self,
        sentence: str | bytes,
        cut_all: bool = False,
        HMM: bool = True,
        use_paddle: bool = False,
    ) -> list[str]:
        """Return the words of `sentence`, with each whitespace character as a word.

        Args:
            sentence: The text. Bytes are UTF-8, or else GBK.
            cut_all: Whether to return every dictionary word in the text.
            HMM: Whether to find words that the dictionary lacks.
            use_paddle: Must be false.
        """
        if use_paddle:
            reject_feature("use_paddle=True", "omit it to use jieba's HMM")
        text = sentence if type(sentence) is str else decode_sentence(sentence)
        if not cut_all:
            return self.get_segmenter("normal", HMM).surfaces(text)
        words = self.get_segmenter("full", False).surfaces(text)
        return _insert_empty_words(words) if _WHITESPACE.search(text) else words

    def cut(
        self,
        sentence: str | bytes,
        cut_all: bool = False,
        HMM: bool = True,
        use_paddle: bool = False,
    ) -> Iterator[str]:
        """Return an iterator over the words of `lcut`."""
        return iter(self.lcut(sentence, cut_all, HMM, use_paddle))

    def lcut_for_search(self, sentence: str | bytes, HMM: bool = True) -> list[str]:
        """Return the words of `sentence`, each after the shorter words that it contains."""
        return self.get_segmenter("search", HMM).surfaces(decode_sentence(sentence))

    def cut_for_search(self, sentence: str | bytes, HMM: bool = True) -> Iterator[str]:
        """Return an iterator over the words of `lcut_for_search`."""
        return iter(self.lcut_for_search(sentence, HMM))

    def tokenize(
        self, unicode_sentence: str, mode: str = "default", HMM: bool = True
    ) -> Iterator[tuple[str, int, int]]:
        """Return an iterator over `(word, start, end)`. Any other `mode` is that of search.

        Raises:
            ValueError: `unicode_sentence` is not a str.
        """
        if not isinstance(unicode_sentence, str):
            raise OptionError(f"tokenize needs a str, not {type(unicode_sentence).__name__}")
        segmenter = self.get_segmenter("normal" if mode == "default" else "search", HMM)
        starts, ends, _, words = get_pipeline(segmenter).segment_text(unicode_sentence, COLUMNS)
        return zip(words, starts, ends)  # noqa: B905 (the keyword makes the call slower)

    def add_word(
        self, word: str | bytes, freq: int | str | None = None, tag: str | None = None
    ) -> None:
        """Add `word`, or change its frequency. The next cut compiles all changes at once.

        Args:
            word: At most 512 characters.
            freq: Its frequency. The default is `suggest_freq(word)`, and 0 deletes the word.
            tag: Its part of speech in `posseg`.

        Raises:
            ValueError: `word` is too long, or `freq` is not a non-negative integer.
        """
        word = decode_sentence(word)
        with self.lock:
            frequency = self.suggest_freq(word) if freq is None else int(freq)
            self.get_vocabulary().set_word(word, frequency, tag)
            self._segmenters.clear()

    def del_word(self, word: str | bytes) -> None:
        """Remove `word`, so that neither the dictionary nor the HMM produces it."""
        self.add_word(word, 0)

    def get_FREQ(self, k: str, d: Any = None) -> Any:
        """Return the frequency of the word `k`: 0 if it only starts a word, and otherwise `d`."""
        with self.lock:
            vocabulary = self.get_vocabulary()
            return vocabulary.get_frequency(k) or (0 if vocabulary.is_prefix(k) else d)

    def suggest_freq(self, segment: str | Iterable[str], tune: bool = False) -> int:
        """Return the frequency at which a word is kept whole, or is split.

        Args:
            segment: A word to keep whole, or the parts into which a word should be split.
            tune: Whether to give the word that frequency.
        """
        with self.lock:
            vocabulary = self.get_vocabulary()
            if isinstance(segment, str):
                word, parts = segment, vocabulary.split_word(segment)
            else:
                parts = list(map(decode_sentence, segment))
                word = "".join(parts)
            # With a second part, the product rounds to 0 whether a non-word counts as 0 or as 1.
            default = self.get_FREQ(word, 1) if len(parts) == 1 else 0
            probability = 1.0
            for part in parts:
                probability *= (vocabulary.get_frequency(part) or default) / vocabulary.total
            threshold, current = int(probability * vocabulary.total), vocabulary.get_frequency(word)
            is_whole = isinstance(segment, str)
            frequency = max(threshold + 1, current) if is_whole else min(threshold, current)
            if tune:
                self.add_word(word, frequency)
            return frequency

    def load_userdict(self, f: str | os.PathLike[str] | Iterable[str | bytes]) -> None:
        """Call `add_word` for each line `word [frequency] [tag]` of a UTF-8 file.

        Args:
            f: A path, an open file, or an iterable of lines.

        Raises:
            SourceError: The file cannot be read or decoded, or a line is invalid.
        """
        name, lines = read_text_lines(f)
        rows: list[tuple[Any, ...]] = [
            (number, *match.groups())
            for number, line in enumerate(lines, 1)
            if (match := _USER_ROW.fullmatch(line.strip()))
        ]
        for number, word, frequency, tag in rows:
            try:
                self.add_word(word, frequency, tag)
            except OptionError as error:
                raise SourceError(name, number, str(error)) from None


for _name, _alternative in (UNSUPPORTED_METHODS | {"FREQ": "use get_FREQ and add_word"}).items():
    reject_attributes(Tokenizer, _alternative, _name)

dt = Tokenizer()


def decode_sentence(sentence: str | bytes) -> str:
    """Return `sentence` as a str, with jieba's rule for bytes."""
    if not isinstance(sentence, bytes):
        check_text(sentence)
        return sentence
    try:
        return sentence.decode()
    except UnicodeDecodeError:
        return sentence.decode("gbk", "ignore")


def read_text_lines(
    source: str | os.PathLike[str] | Iterable[str | bytes],
) -> tuple[str, list[str]]:
    """Return the name and the lines of a UTF-8 file, which is given by its path or its lines."""
    if isinstance(source, str | os.PathLike):
        name, data = str(source), read_bytes(source)
    else:
        name = str(getattr(source, "name", "<lines>"))
        lines = (line if isinstance(line, bytes) else line.encode() for line in source)
        data = b"\n".join(line.rstrip(b"\r\n") for line in lines)
    return name, split_lines(decode_text(data, name, "utf-8", "save the file as UTF-8"))


def _insert_empty_words(words: list[str]) -> list[str]:
    """jieba's full mode yields "" on each side of whitespace that has no punctuation there."""
    result: list[str] = []
    previous_is_space = previous_is_punctuation = False
    for word in words:
        is_space, is_in_block = word.isspace(), bool(BLOCK.match(word))
        if (is_space and not previous_is_punctuation) or (is_in_block and previous_is_space):
            result.append("")
        result.append(word)
        previous_is_space, previous_is_punctuation = is_space, not (is_space or is_in_block)
    return [*result, ""] if previous_is_space else result


def setLogLevel(log_level: int | str) -> None:
    """Set the level of the logger `kugiri`."""
    logging.getLogger("kugiri").setLevel(log_level)


def enable_parallel(processnum: int | None = None) -> None:
    """Open the dictionary. A long text is always cut on every core, whatever `processnum` is."""
    dt.initialize()


def disable_parallel() -> None:
    """Do nothing: `enable_parallel` starts no processes."""
