"""Check a built dictionary against the gold sentences in a recipe's `tests` and `corrections`."""

import logging
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise, zip_longest
from pathlib import Path

from kugiri import Segmenter, Token
from kugiri.corpus import Sentence, read_corpus
from kugiri_builder.errors import MAX_ERRORS, SourceErrorGroup
from kugiri_builder.recipe import Recipe
from kugiri_builder.recipe_keys import UNIVERSAL_POS
from kugiri_formats.errors import SourceError
from kugiri_formats.metadata import Metadata

log = logging.getLogger(__name__)

#: A gold value that is one of these is not compared.
_WILDCARDS = ("", "*", "_")
_CONLLU_FEATURE_COUNT = 5
_INHERITED_HINT = "if that is intended, add the new analysis of this text to your recipe's tests"


def read_gold_sentences(levels: Sequence[Recipe], keys: Sequence[str]) -> list[Sentence]:
    """Return the sentences of the files that each of `levels` lists under `keys`.

    A sentence replaces those of earlier levels that have the same text.
    """
    sentences: list[Sentence] = []
    for level in levels:
        own_sentences = [
            sentence
            for key in keys
            for name in getattr(level, key)
            for sentence in _read_sentences(level, level.resolve_path(name))
        ]
        own_texts = {_remove_whitespace(sentence.text) for sentence in own_sentences}
        sentences = [item for item in sentences if _remove_whitespace(item.text) not in own_texts]
        sentences += own_sentences
    return sentences


def _read_sentences(recipe: Recipe, path: Path) -> list[Sentence]:
    encoding, corpus_format = recipe.corpus_encoding or "utf-8", recipe.corpus_format or None
    corpus = read_corpus(path, encoding, corpus_format, "corpus_encoding =")
    if not (sentences := [sentence for sentence in corpus if sentence.text.strip()]):
        raise SourceError(path, None, "the file contains no sentences")
    return sentences


def check_sentences(artifact: Path, sentences: list[Sentence], own_files: set[str]) -> None:
    """Raise SourceErrorGroup for the `sentences` that `artifact` analyzes differently.

    own_files: the files of the recipe itself; an error in any other file gets a hint.
    """
    segmenter = Segmenter(artifact)
    metadata, errors = segmenter.dictionary.metadata, []
    results = segmenter.segment_batch([sentence.text for sentence in sentences])
    for sentence, tokens in zip(sentences, results, strict=True):
        if problem := "; ".join(_find_mismatches(sentence, tokens or [], metadata)):
            hint = "" if sentence.file in own_files else _INHERITED_HINT
            errors.append(SourceError(sentence.file, sentence.line, problem, hint))
        if len(errors) > MAX_ERRORS:
            break
    if errors:
        raise SourceErrorGroup(errors)
    log.info("test sentences passed: %s", f"{len(sentences):,}")


def _remove_whitespace(text: str) -> str:
    return "".join(text.split())


def _find_mismatches(sentence: Sentence, tokens: list[Token], metadata: Metadata) -> Iterator[str]:
    tokens = [token for token in tokens if token.surface.strip()]
    gold = [pair for pair in zip(sentence.words, sentence.features, strict=True) if pair[0].strip()]
    expected, actual = [word for word, _ in gold], [token.surface for token in tokens]
    if difference := _format_boundary_difference(expected, actual):
        yield difference
        return
    for (word, features), token in zip(gold, tokens, strict=True):
        if not _matches_features(token, features, metadata):
            yield f"{word}: expected {','.join(features)}, got {','.join(token.details)}"


def _format_boundary_difference(expected: list[str], actual: list[str]) -> str:
    """Describe each run of words between shared boundaries that differs. Whitespace is ignored."""
    word_indexes = [
        {
            offset: index
            for index, offset in enumerate(
                accumulate((len(_remove_whitespace(word)) for word in words), initial=0)
            )
        }
        for words in (expected, actual)
    ]
    differences = []
    for start, stop in pairwise(sorted(word_indexes[0].keys() & word_indexes[1].keys())):
        expected_run, actual_run = (
            words[indexes[start] : indexes[stop]]
            for words, indexes in zip((expected, actual), word_indexes, strict=True)
        )
        if len(expected_run) > 1 or len(actual_run) > 1:
            differences.append(f"expected {' / '.join(expected_run)}, got {' / '.join(actual_run)}")
    if max(word_indexes[0]) != max(word_indexes[1]):
        differences.append(f"expected {' / '.join(expected)}, got {' / '.join(actual)}")
    return "; ".join(differences)


def _matches_features(token: Token, features: tuple[str, ...], metadata: Metadata) -> bool:
    """`features` are the columns of CoNLL-U, MeCab's fields, or a tag and perhaps a reading."""
    if len(features) == _CONLLU_FEATURE_COUNT and features[0] in (*UNIVERSAL_POS, "_"):
        universal_pos, tag, _lemma, _morphology, misc = features
        attributes = dict(item.partition("=")[::2] for item in misc.split("|"))
        if not _matches_values([attributes.get("Reading", "")], [token.reading]):
            return False
        if tag in _WILDCARDS and universal_pos != "_" and "universal_pos" in metadata:
            return universal_pos == _get_universal_pos(token, metadata)
        return _matches_tag(token, tag, metadata)
    if _matches_values(features, token.details):
        return True
    return (
        len(features) <= 2
        and _matches_tag(token, features[0], metadata)
        and _matches_values(features[1:], [token.reading])
    )


def _matches_values(expected: Sequence[str], actual: Sequence[str]) -> bool:
    return all(
        value in (*_WILDCARDS, None, other) for value, other in zip_longest(expected, actual)
    )


def _matches_tag(token: Token, tag: str, metadata: Metadata) -> bool:
    """Return whether `tag`, with - or , between its levels, is a prefix of the token's tag."""
    schema = metadata["schema"]
    first_field = schema["fields"].index(schema["pos_levels"][0])
    expected = tag.replace(",", "-").split("-")
    # UniDic's tags contain dashes themselves, and treebanks append the conjugation type.
    values = [value for value in token.details[first_field:] if value not in _WILDCARDS]
    return any(
        _matches_values(expected, "-".join(levels).split("-"))
        for levels in (token.details[first_field:], values)
    )


def _get_universal_pos(token: Token, metadata: Metadata) -> str:
    """Return the universal POS of the longest prefix of the token's tag that the table lists."""
    tag = ",".join(token[name] for name in metadata["schema"]["pos_levels"]).partition("+")[0]
    matches = [
        (len(prefix), universal_pos)
        for universal_pos, prefixes in metadata["universal_pos"].items()
        for prefix in prefixes
        if f"{tag},".startswith(f"{prefix},")
    ]
    return max(matches, default=(0, "X"))[1]
