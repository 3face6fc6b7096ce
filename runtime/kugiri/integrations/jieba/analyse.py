"""A drop-in replacement for `jieba.analyse`. The IDF table and stop words are dictionary data."""

import math
import os
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from operator import itemgetter
from typing import Any

from kugiri.caching import lazy_attribute
from kugiri.dictionary.data_files import read_data_file
from kugiri.integrations.jieba.posseg import POSTokenizer
from kugiri.integrations.jieba.posseg import dt as default_pos_tokenizer
from kugiri.integrations.jieba.tokenizer import Tokenizer, dt, read_text_lines
from kugiri.integrations.unsupported import reject_module_attributes
from kugiri.text.files import split_lines
from kugiri_formats.errors import SourceError

reject_module_attributes(
    __name__, {"ChineseAnalyzer": 'use Tokenizer.preset("jieba", "search") for an index'}
)
_DAMPING, _ITERATION_COUNT = 0.85, 10

FilePath = str | os.PathLike[str]


class KeywordExtractor:
    """The base of TFIDF and TextRank. Set `tokenizer` to use another Tokenizer's words."""

    tokenizer: Any

    @lazy_attribute
    def stop_words(self) -> set[str]:
        """The words that are never keywords, compared with each word in lower case."""
        return set(filter(None, self._read_dictionary_lines("stop_words")))

    def set_stop_words(self, stop_words_path: FilePath) -> None:
        """Add each line of a UTF-8 file to `stop_words`, or raise SourceError."""
        self.stop_words.update(line.strip() for line in read_text_lines(stop_words_path)[1])

    def _read_dictionary_lines(self, name: str) -> list[str]:
        return split_lines(read_data_file(self.tokenizer.get_vocabulary().dictionary, name))

    def _is_candidate(self, word: str) -> bool:
        return len(word.strip()) > 1 and word.lower() not in self.stop_words


class TFIDF(KeywordExtractor):
    """Ranks words by TF-IDF, with the table in `idf_path` or else the dictionary's."""

    def __init__(self, idf_path: FilePath | None = None) -> None:
        self.tokenizer: Tokenizer = dt
        self.postokenizer: POSTokenizer = default_pos_tokenizer
        if idf_path:
            self.set_idf_path(idf_path)

    @lazy_attribute
    def idf_freq(self) -> dict[str, float]:
        """The IDF of each listed word."""
        return _parse_idf_table("the dictionary's IDF table", self._read_dictionary_lines("idf"))

    @lazy_attribute
    def median_idf(self) -> float:
        """The IDF of every other word."""
        return sorted(self.idf_freq.values())[len(self.idf_freq) // 2]

    def set_idf_path(self, idf_path: FilePath) -> None:
        """Replace the table with the lines `word idf` of a UTF-8 file, or raise SourceError."""
        vars(self)["idf_freq"] = _parse_idf_table(*read_text_lines(idf_path))
        vars(self).pop("median_idf", None)

    def extract_tags(
        self,
        sentence: str | bytes,
        topK: int | None = 20,
        withWeight: bool = False,
        allowPOS: Collection[str] = (),
        withFlag: bool = False,
    ) -> list[Any]:
        """Return the keywords of `sentence`, in descending order of weight.

        Args:
            sentence: The text.
            topK: The maximum number of keywords. None or 0 returns all.
            withWeight: Whether to return `(keyword, weight)` tuples.
            allowPOS: If not empty, the tags that a keyword may have.
            withFlag: With `allowPOS`, whether each keyword is a `posseg.pair`.
        """
        keys: Iterable[Any]
        if allowPOS:
            tags = frozenset(allowPOS)
            pairs = (item for item in self.postokenizer.cut(sentence) if item.flag in tags)
            keys = pairs if withFlag else (item.word for item in pairs)
        else:
            keys = self.tokenizer.cut(sentence)
        has_pairs = allowPOS and withFlag
        counts: Counter[Any] = Counter(keys)
        candidates = [
            (key, word, count)
            for key, count in counts.items()
            if len(word := key.word if has_pairs else key) > 1 and self._is_candidate(word)
        ]
        total, get_idf, median = (
            sum(map(itemgetter(2), candidates)),
            self.idf_freq.get,
            self.median_idf,
        )
        weights = {key: count * (get_idf(word, median) / total) for key, word, count in candidates}
        return _select_top(weights, topK, withWeight)


class TextRank(KeywordExtractor):
    """Ranks words by PageRank in the graph of their co-occurrences within `span` words."""

    def __init__(self) -> None:
        self.tokenizer = self.postokenizer = default_pos_tokenizer
        self.span = 5

    def textrank(
        self,
        sentence: str | bytes,
        topK: int | None = 20,
        withWeight: bool = False,
        allowPOS: Collection[str] = ("ns", "n", "vn", "v"),
        withFlag: bool = False,
    ) -> list[Any]:
        """Return the keywords of `sentence`. The arguments are those of `TFIDF.extract_tags`."""
        tags = frozenset(allowPOS)
        keys = [
            (item if withFlag else item.word)
            if item.flag in tags and self._is_candidate(item.word)
            else None
            for item in self.tokenizer.cut(sentence)
        ]
        edge_counts = Counter(
            (key, other)
            for index, key in enumerate(keys)
            if key
            for other in keys[index + 1 : index + self.span]
            if other
        )
        return _select_top(_rank_vertices(edge_counts), topK, withWeight)

    extract_tags = textrank


def _rank_vertices(edge_counts: Mapping[tuple[Any, Any], int]) -> dict[Any, float]:
    """Return each vertex's rank. Updates are in place and in sorted order, to equal jieba's."""
    neighbors: defaultdict[Any, list[tuple[Any, int]]] = defaultdict(list)
    for (first, second), count in edge_counts.items():
        neighbors[first].append((second, count))
        neighbors[second].append((first, count))
    if not neighbors:
        return {}
    degrees = {vertex: sum(map(itemgetter(1), edges)) for vertex, edges in neighbors.items()}
    shares = [
        (vertex, [(other, count / degrees[other]) for other, count in neighbors[vertex]])
        for vertex in sorted(neighbors)
    ]
    ranks = dict.fromkeys(neighbors, 1 / len(neighbors))
    for _ in range(_ITERATION_COUNT):
        for vertex, edges in shares:
            incoming = 0.0
            for other, share in edges:
                incoming += share * ranks[other]
            ranks[vertex] = (1 - _DAMPING) + _DAMPING * incoming
    offset, maximum = min(ranks.values()) / 10, max(ranks.values())
    return {vertex: (rank - offset) / (maximum - offset) for vertex, rank in ranks.items()}


def _select_top(weights: dict[Any, float], count: int | None, with_weight: bool) -> list[Any]:
    keys = sorted(weights, key=weights.__getitem__, reverse=True)[: count or None]
    return [(key, weights[key]) for key in keys] if with_weight else keys


def _parse_idf_table(name: str, lines: list[str]) -> dict[str, float]:
    table = {}
    for number, line in enumerate(lines, 1):
        try:
            word, value = line.rsplit(None, 1)
            table[word.lstrip()] = idf = float(value)
        except ValueError:
            idf = math.nan if line.strip() else 0
        if not math.isfinite(idf):
            raise SourceError(name, number, f"expected a word and its IDF, got {line!r:.60}")
    if not table:
        raise SourceError(name, None, "it has no lines of a word and its IDF")
    return table


default_tfidf, default_textrank = TFIDF(), TextRank()
extract_tags = tfidf = default_tfidf.extract_tags
set_idf_path, textrank = default_tfidf.set_idf_path, default_textrank.textrank


def set_stop_words(stop_words_path: FilePath) -> None:
    """Add the lines of a UTF-8 file to the stop words of `extract_tags` and `textrank`."""
    default_tfidf.set_stop_words(stop_words_path)
    default_textrank.set_stop_words(stop_words_path)
