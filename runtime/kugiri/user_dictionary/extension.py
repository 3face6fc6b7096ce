"""Apply the words that are built into a dictionary, exactly as user words are applied.

Further user words are compiled together with the built-in ones, not on top of them. So the tokens
are the same whether a word file is passed to a Segmenter, built in, or built in by a later recipe.
"""

from collections.abc import Iterator
from weakref import WeakValueDictionary

import numpy as np

from kugiri.backend.engines import Engine
from kugiri.dictionary.dictionary import Dictionary
from kugiri.dictionary.extension import ExtendedDictionary
from kugiri.text.batch import TextBatch
from kugiri.text.code_points import to_code_points
from kugiri.user_dictionary.artifact import (
    deserialize_lexicon,
    parse_source_words,
    serialize_lexicon,
)
from kugiri.user_dictionary.compiler import compile_user_lexicon
from kugiri.user_dictionary.dictionary import UserDictionary, get_user_lexicon
from kugiri.user_dictionary.lexicon import UserLexicon
from kugiri.user_dictionary.words import SurfaceTransform, UserWords
from kugiri_formats.layout import STRING_END, Arrays
from kugiri_formats.metadata import Extension

_lexicons: WeakValueDictionary[tuple[object, ...], UserLexicon] = WeakValueDictionary()


def compile_extension(
    base: Dictionary, words: UserWords, removed_words: frozenset[str], engine: Engine
) -> tuple[Extension, Arrays]:
    """Return the metadata and the arrays of an extension of `base`, except its word list."""
    # No surface contains STRING_END, so removing such a word has no effect.
    sorted_words = sorted(word for word in removed_words if STRING_END not in word)
    lexicon = UserLexicon(base)
    removed_entries = lexicon.find_exact_matches(TextBatch.from_texts(sorted_words)).first_entry
    compiled = compile_user_lexicon(words, lexicon.remove_surfaces(removed_words), engine)
    extension, arrays = serialize_lexicon(words, compiled, base)
    arrays["user.hidden"] = np.union1d(arrays["user.hidden"], removed_entries)
    arrays["user.remove_words"] = to_code_points(STRING_END.join([*sorted_words, ""]))
    return extension, arrays


def merge_words(
    dictionary: Dictionary,
    user_dictionaries: tuple[UserDictionary, ...],
    removed_words: frozenset[str],
) -> tuple[Dictionary, UserWords, frozenset[str]]:
    """Return the base of `dictionary`, and all the words to add to it and to remove from it.

    The built-in words come first. `removed_words` applies to them as to any word of `dictionary`.
    """
    parts = []
    if isinstance(dictionary, ExtendedDictionary):
        source = dictionary.get_source_words()
        rows = parse_source_words(source.rows, dictionary.path).iter_rows()
        parts.append(UserWords.from_rows(row for row in rows if row[0] not in removed_words))
        dictionary, removed_words = dictionary.base, removed_words.union(source.removed_words)
    parts += [user_dictionary.parse(dictionary).words for user_dictionary in user_dictionaries]
    return dictionary, UserWords.concatenate(parts), removed_words


def iter_added_surfaces(
    dictionary: Dictionary,
    user_dictionaries: tuple[UserDictionary, ...],
    removed_words: frozenset[str],
) -> Iterator[str]:
    """Yield the surfaces of the built-in words and the user words."""
    words = merge_words(dictionary, user_dictionaries, removed_words)[1]
    yield from (surface for surface, _, item in words.iter_rows() if item.frequency != 0)


def get_lexicon(
    dictionary: Dictionary,
    user_dictionaries: tuple[UserDictionary, ...],
    removed_words: frozenset[str],
    engine: Engine,
) -> UserLexicon:
    """Return the lexicon of `dictionary` with its extension, if any, and the user's changes."""
    if not isinstance(dictionary, ExtendedDictionary):
        return get_user_lexicon(dictionary, user_dictionaries, removed_words, engine)
    key = (dictionary, user_dictionaries, removed_words)
    if (lexicon := _lexicons.get(key)) is not None:
        return lexicon
    if user_dictionaries or removed_words or dictionary.transformed_words:
        base, words, all_removed_words = merge_words(*key)
        merged = (UserDictionary.from_parsed_words(words),)
        lexicon = get_user_lexicon(base, merged, all_removed_words, engine)
    else:
        compiled = deserialize_lexicon(dictionary.extension, dictionary.base)
        lexicon = UserLexicon(dictionary.base).add_compiled_lexicon(compiled)
        lexicon.removed_words = dictionary.removed_words
    _lexicons[key] = lexicon
    return lexicon


def transform_extension(
    dictionary: ExtendedDictionary, transform: SurfaceTransform
) -> ExtendedDictionary:
    """Return `dictionary` with `transform` applied to its built-in words and removed words."""
    source = dictionary.get_source_words()
    words = parse_source_words(source.rows, dictionary.path)
    new_words = words.transform_surfaces(transform)
    removed_words = tuple(filter(None, transform(list(source.removed_words))))
    if (new_words, removed_words) == (words, source.removed_words):
        return dictionary
    return dictionary.with_transformed_words(new_words.to_bytes(), removed_words)
