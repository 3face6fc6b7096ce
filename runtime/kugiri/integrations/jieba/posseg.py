"""A drop-in replacement for `jieba.posseg`."""

import re
from collections.abc import Iterator
from typing import Any

from kugiri.integrations.jieba.tokenizer import Tokenizer, decode_sentence
from kugiri.integrations.jieba.tokenizer import dt as default_tokenizer
from kugiri.integrations.jieba.vocabulary import HAN_RANGE, NO_TAG
from kugiri.integrations.unsupported import reject_attributes, reject_feature
from kugiri.output.tokens import Token

#: posseg's blocks have neither % nor -.
_BLOCK_CHARACTER = re.compile(f"[{HAN_RANGE}a-zA-Z0-9+#&._]")
_HIDE_SIGNS = str.maketrans("%-", "!!")
#: The parts of a run of one-character words. The names of the last three groups are tags.
_RUN_PART = re.compile(
    f"(?P<han>[{HAN_RANGE}]+)|(?P<m>[.0-9]+)|(?P<eng>[a-zA-Z0-9]+)|(?P<x>[+#&_]+)"
)


class pair:
    """A word and its tag, `flag`. It unpacks as `word, flag`."""

    __slots__ = ("flag", "word")

    def __init__(self, word: str, flag: str) -> None:
        self.word, self.flag = word, flag

    def __iter__(self) -> Iterator[str]:
        return iter((self.word, self.flag))

    def __str__(self) -> str:
        return f"{self.word}/{self.flag}"

    def __repr__(self) -> str:
        return f"pair({self.word!r}, {self.flag!r})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, pair) and (self.word, self.flag) == (other.word, other.flag)

    def __lt__(self, other: "pair") -> bool:
        return self.word < other.word

    def __hash__(self) -> int:
        return hash(self.word)

    def encode(self, arg: str) -> bytes:
        """Return `word/flag` in the encoding `arg`."""
        return str(self).encode(arg)


class POSTokenizer:
    """Tags the words of `tokenizer`, or of a new Tokenizer, whose other methods it also has."""

    def __init__(self, tokenizer: Tokenizer | None = None) -> None:
        self.tokenizer = tokenizer or Tokenizer()

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "tokenizer"), name)

    def lcut(self, sentence: str | bytes, HMM: bool = True, use_paddle: bool = False) -> list[pair]:
        """Return the words of `sentence` with their tags.

        With `HMM`, the Han words that the dictionary lacks are those of `jieba.cut`. jieba's posseg
        has a separate model for them, so its words and tags can differ there.
        """
        if use_paddle:
            reject_feature("use_paddle=True", "omit it to use jieba's HMM")
        text = decode_sentence(sentence)
        searched = text.translate(_HIDE_SIGNS) if "%" in text or "-" in text else text
        pairs: list[pair] = []
        run: list[Token] = []
        for token in self.tokenizer.get_segmenter(HMM=False).segment(searched):
            word, is_unknown = token.surface, token.is_unknown
            if HMM and (is_unknown or len(word) == 1) and _BLOCK_CHARACTER.match(word):
                run.append(token)
                continue
            if run:
                pairs += self._tag_run(text[run[0].start : token.start], run)
                run = []
            if not is_unknown and _BLOCK_CHARACTER.match(word):
                is_letter = len(word) == 1 and word.isascii() and word.isalnum()
                pairs.append(pair(word, "eng" if is_letter else token.pos))
            else:
                is_latin = word.isascii() and word.isalnum()
                pairs.append(pair(text[token.start : token.end], "eng" if is_latin else NO_TAG))
        return pairs + self._tag_run(text[run[0].start :], run) if run else pairs

    def cut(
        self, sentence: str | bytes, HMM: bool = True, use_paddle: bool = False
    ) -> Iterator[pair]:
        """Return an iterator over the pairs of `lcut`."""
        return iter(self.lcut(sentence, HMM, use_paddle))

    def _tag_run(self, text: str, tokens: list[Token]) -> list[pair]:
        """Tag `text`, in which the route has no word of several characters."""
        if len(text) == 1 or self.tokenizer.get_vocabulary().get_frequency(text):
            return [
                pair(char, NO_TAG if token.is_unknown else token.pos)
                for token in tokens
                for char in token.surface
            ]
        pairs = []
        for part in _RUN_PART.finditer(text):
            if part.lastgroup == "han":
                tokens = self.tokenizer.get_segmenter().segment(part[0])
                pairs += [pair(token.surface, token.pos) for token in tokens]
            else:
                pairs.append(pair(part[0], str(part.lastgroup)))
        return pairs


reject_attributes(POSTokenizer, "use a Tokenizer", "cut_for_search", "lcut_for_search", "tokenize")
reject_attributes(POSTokenizer, "pass the tag to add_word", "word_tag_tab", "load_word_tag")

dt = POSTokenizer(default_tokenizer)
cut, lcut, initialize = dt.cut, dt.lcut, default_tokenizer.initialize
