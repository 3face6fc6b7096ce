"""Tokenize a query, which unlike a sentence gives the segmenter no context."""

import re
from collections.abc import Sequence
from typing import Any

from kugiri.algorithms.base import ShortKernel
from kugiri.algorithms.viterbi import Viterbi
from kugiri.filters.pipeline import FilterPipeline
from kugiri.kernels.output import COLUMNS
from kugiri.kernels.scripts import KANJI
from kugiri.kernels.search.runs import MAX_RUN_LENGTH
from kugiri.kernels.search.scripts import HAN, HANGUL, HIRAGANA, KATAKANA
from kugiri.output.tokens import TokenLists
from kugiri.search.positions import HANGUL_SYLLABLE

_RUN = re.compile(f"[{KANJI}]{{1,{MAX_RUN_LENGTH[HAN]}}}|[ァ-ヺー]{{1,{MAX_RUN_LENGTH[KATAKANA]}}}")
#: A query that could be a particle, an ending or a part of a conjugated word.
_AMBIGUOUS_QUERY = re.compile(f"[ぁ-ゖ]{{1,{MAX_RUN_LENGTH[HIRAGANA]}}}|[가-힣]")
_HANGUL_RUN = re.compile(f"[가-힣]{{1,{MAX_RUN_LENGTH[HANGUL]}}}")
_KOREAN_VERB_ENDING, _KOREAN_COMMON_NOUN_TAG = "다", "NNG"
_NOUN_TAGS = ("名詞", "N")
#: Every dictionary analyzes this as a noun or a foreign word, which a particle can follow.
_PLACEHOLDER_NOUN = "XYZ"
_MAX_SPURIOUS_STEM_LENGTH = 3


def tokenize_query(
    pipeline: FilterPipeline, segment_run: ShortKernel | None, query: str
) -> TokenLists:
    """Return the filtered tokens of `query`, to which the character filters have been applied."""
    segmenter = pipeline.segmenter
    # See `split_query`.
    if may_be_particle := query[1:] == " " and bool(HANGUL_SYLLABLE.match(query)):
        query = query[0]
    if segment_run and _RUN.fullmatch(query):
        columns = segment_run(query, [])
    else:
        columns = segmenter.segment_text(query, COLUMNS)
    if segmenter.options.mode != "search" or not columns[0]:
        return _remove_fused_morphemes(pipeline.filter_columns(query, columns))
    if columns[1][0] < len(query) or query.endswith(_KOREAN_VERB_ENDING):
        columns = _segment_as_word(pipeline, query) or columns
    tokens = _remove_fused_morphemes(pipeline.filter_columns(query, columns))
    if not may_be_particle and (noun := _find_korean_noun(pipeline, query, tokens)):
        return pipeline.filter_columns(query, noun)
    if tokens.start and _AMBIGUOUS_QUERY.fullmatch(query):
        if _is_function_word(pipeline, query, columns[2][0]):
            return TokenLists([], [], [], [])
        if _is_spurious_stem(query, tokens):
            return TokenLists([0], [len(query)], tokens.entry[:1], [query])
    return tokens


def _segment_as_word(pipeline: FilterPipeline, query: str) -> Sequence[list[Any]] | None:
    """Return the tokens of a query that is a dictionary word, or None to keep its best path."""
    segmenter = pipeline.segmenter
    if (
        not isinstance(segmenter.algorithm, Viterbi)
        or query not in segmenter.dictionary
        or query in segmenter.lexicon.removed_words
        or segmenter.find_protected_bounds(query)
    ):
        return None
    if query.endswith(_KOREAN_VERB_ENDING):
        # Before a period, the costs identify 사다 as a verb and 바다 as a noun.
        columns = segmenter.segment_text(query + ".", COLUMNS)
        if columns[0][-1] == len(query):
            return [column[:-1] for column in columns]
    with segmenter.dictionary.verify_on_error():
        spans = segmenter.algorithm.segment_as_word(query)
    if spans is None:
        return None
    starts, ends, entries = (column.tolist() for column in spans)
    return starts, ends, entries, list(map(query.__getitem__, map(slice, starts, ends)))


def _find_korean_noun(
    pipeline: FilterPipeline, query: str, tokens: TokenLists
) -> TokenLists | None:
    """Return `query` as a common noun of the dictionary, if its `tokens` are another analysis.

    In isolation the costs favor an inflected form, so 정돈 would find 정도, and 이 nothing. The
    dictionary form of a verb, such as 오다, stays a verb.
    """
    if not _HANGUL_RUN.fullmatch(query):
        return None
    lexicon = pipeline.segmenter.lexicon
    pos = lexicon.features.pos
    is_noun = query in tokens.surface and pos[tokens.entry[0]].startswith(_NOUN_TAGS)
    is_verb = query.endswith(_KOREAN_VERB_ENDING) and query[:-1] in tokens.surface
    if is_noun or is_verb or query in lexicon.removed_words:
        return None
    for entry in lexicon.dictionary.get_entry_range(query):
        if pos[entry] == _KOREAN_COMMON_NOUN_TAG:
            return TokenLists([0], [len(query)], [entry], [query])
    return None


def _remove_fused_morphemes(tokens: TokenLists) -> TokenLists:
    """Keep the first entry of each span. The 사 and 았 of 샀 are not alternatives."""
    if len(set(tokens.start)) == len(tokens.start):
        return tokens
    entries: dict[tuple[int, int], int] = {}
    rows = list(zip(*tokens, strict=True))
    kept_rows = [row for row in rows if entries.setdefault(row[:2], row[2]) == row[2]]
    if len(kept_rows) == len(rows):
        return tokens
    return TokenLists._make(map(list, zip(*kept_rows, strict=True)))


def _is_function_word(pipeline: FilterPipeline, query: str, entry: int) -> bool:
    """Return whether the filters drop `query` after a noun. Alone, が is a conjunction."""
    segmenter = pipeline.segmenter
    if (segmenter.lexicon.features.pos[entry] or "").startswith(_NOUN_TAGS):
        return False
    text = _PLACEHOLDER_NOUN + query
    columns = segmenter.segment_text(text, COLUMNS)
    is_one_token = columns[0][-1] == len(_PLACEHOLDER_NOUN)
    return is_one_token and len(text) not in pipeline.filter_columns(text, columns).end


def _is_spurious_stem(query: str, tokens: TokenLists) -> bool:
    """Return whether the query was analyzed as a short conjugated word, as せかい is as する.

    A single Korean syllable is probably a noun, whatever its analysis.
    """
    if query[0] > "ゖ":
        return True
    if len(set(zip(tokens.start, tokens.end, strict=True))) > 1:
        return False
    length, ending = tokens.end[0] - tokens.start[0], tokens.surface[0][-1]
    is_conjugated = length < len(query) or (ending != query[-1] and "ぁ" <= ending <= "ゖ")
    return length <= _MAX_SPURIOUS_STEM_LENGTH and is_conjugated
