"""Decide which corpus words may become entries. A corpus can be private, and entries are public."""

import re
import unicodedata

import numpy as np
import polars as pl

from kugiri.kernels.spans import PROTECTED
from kugiri.kernels.types import BoolArray
from kugiri.text.protection import Protection
from kugiri_builder.train.dictionary import TrainingDictionary
from kugiri_builder.train.gold import GoldCorpus

#: By default, retraining adds a missing word only if this many distinct sentences contain it.
DEFAULT_MIN_COUNT = 2
#: A number with this many digits can be a postal code, a phone number or an account number.
_MIN_PRIVATE_DIGITS = 6
_DIGIT, _DASH = r"[\d〇零一二三四五六七八九]", r"[-‐‑‒–—−ー]"
#: These are matched against a sentence, because a corpus may split them into several words.
_SENTENCE_PATTERNS = [
    "url",
    "email",
    rf"{_DIGIT}(?:(?:{_DASH}|[ .,/:()]){{0,2}}{_DIGIT}){{{_MIN_PRIVATE_DIGITS - 1},}}",
    rf"\d{{1,5}}(?:(?:{_DASH}|\.)\d{{1,5}}){{2,}}",  # a house number or an IP address
]
#: These are matched against one word, because they would also cover its neighbors in a sentence.
_WORD_PATTERN = re.compile(
    rf"(?:\d\D*+){{{_MIN_PRIVATE_DIGITS}}}"  # an identifier
    r"|@\w|\w@|://"  # an account or a URL
    r"|[a-z0-9]\.(?:[a-z]{2,}/|(?:com|net|org|io|jp|kr|cn|tw)\b)"  # a host
    r"|[0-9a-f]:[0-9a-f]*:[0-9a-f]"  # an IPv6 or MAC address
    r"|[区區市町村郡路街巷弄로길동].*\d"  # a street address
    rf"|{_DIGIT}(?:丁目|番地|号室|号楼|號樓|번지|번길)",
    re.IGNORECASE,
)


def is_private_word(gold: GoldCorpus) -> BoolArray:
    """Return a mask, (gold words,), of the words in an address, a URL or a long number.

    A surface that is private in one sentence is private in all.
    """
    # Only replacements of one character by one are applied, so that offsets are preserved.
    folded = {ord(char): unicodedata.normalize("NFKC", char) for char in set(gold.text.string)}
    table = {code: text for code, text in folded.items() if len(text) == 1}
    texts = [sentence.text.translate(table) for sentence in gold.sentences]
    flags = Protection(_SENTENCE_PATTERNS).add_flags(gold.text, texts).constraint_flags
    word_indexes = gold.word_index_at[np.flatnonzero(flags & PROTECTED)]
    surfaces = gold.words["surface"]
    private_surfaces = {
        *surfaces.gather(np.unique(word_indexes[word_indexes >= 0])),
        *(word for word in surfaces.unique() if _WORD_PATTERN.search(word.translate(table))),
    }
    return surfaces.is_in(list(private_surfaces)).to_numpy()


def is_rare_word(dictionary: TrainingDictionary, gold: GoldCorpus, min_count: int) -> BoolArray:
    """Return a mask, (gold words,), of the words that fewer than `min_count` sentences contain.

    Words with different tags are counted separately. A repeated sentence, such as a signature or a
    quoted message, counts once.
    """
    texts = pl.Series(["".join(sentence.text.split()) for sentence in gold.sentences])
    words = gold.words.with_columns(text_id=texts.rank("dense").gather(gold.words["sentence"]))
    key = ["surface", *dictionary.fields[: dictionary.get_eval_size()]]
    return words.select(pl.col("text_id").n_unique().over(key) < min_count).to_series().to_numpy()
