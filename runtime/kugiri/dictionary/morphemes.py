"""Parse ko-dic's `expression` field, and reject analyses that do not match their word.

The field was extracted from a tagged corpus and includes its annotation errors: 물론 is analysed
as 몰론, 동명왕 as 해릉 and 왕, and 해질 as 하 and 아. An analysis is rejected if it changes a word
that does not conjugate, adds a consonant to a stem, or loses a syllable.
"""

import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

from kugiri.text.jamo import FINALS, INITIALS

_MORPHEME = re.compile(r"(?:^|\+)(\+?[^/]*)/([^/+]+)/([^/+]*)")  # form/tag/meaning
_BARE_VOWEL = re.compile("^([ㅏ-ㅣ])([ㄱ-ㅎ]?)")
_SENSE_NUMBER = re.compile(r"(?<=[가-힣])\d+$")  # the 7 of 정진7
#: Tags of verbs, adjectives, their suffixes and endings, and particles.
_INFLECTING_TAGS = ("V", "XSV", "XSA", "E", "J")
#: Pronouns and bound nouns, which contract freely: 제 is 저 and 의, and 걸 is 것 and 을.
_CONTRACTING_TAGS = ("NP", "NNB")
#: Folds aspirated and tense consonants to plain ones, because 하 and 게 contract to 케 and plain
#: and tense spellings vary. Deletes ㅇ and ㄹ, which conjugation can insert or remove.
_TO_PLAIN_CONSONANTS = str.maketrans("ㅋㄲㅌㄸㅍㅃㅊㅉㅆ", "ㄱㄱㄷㄷㅂㅂㅈㅈㅅ", "ㅇㄹ")


class Morpheme(NamedTuple):
    form: str
    tag: str
    meaning: str


def _build_letter_table(jamo: range) -> dict[int, str]:
    """Return a table from conjoining jamo to the compatibility jamo that a keyboard produces."""
    names = (unicodedata.name(chr(code)).split()[-1] for code in jamo)
    return dict(
        zip(jamo, (unicodedata.lookup(f"HANGUL LETTER {name}") for name in names), strict=True)
    )


_LETTERS = _build_letter_table(INITIALS) | _build_letter_table(FINALS)
_FINAL_OF_LETTER = {_LETTERS[code]: chr(code) for code in FINALS}
_DELETE_FINALS = dict.fromkeys(FINALS)


@lru_cache(1 << 14)
def parse_morphemes(expression: str, word: str | None) -> list[Morpheme]:
    """Return the morphemes in `expression`, or an empty list if they do not match `word`.

    If `word` is None, the analysis is not validated.
    """
    morphemes = [
        Morpheme(normalize_jamo(form), tag, meaning)
        for form, tag, meaning in _MORPHEME.findall(expression)
        if form
    ]
    if word is None or not morphemes or "".join(morpheme.form for morpheme in morphemes) == word:
        return morphemes
    morphemes = [
        morpheme
        if morpheme.form in word
        else morpheme._replace(form=_SENSE_NUMBER.sub("", morpheme.form))
        for morpheme in morphemes
    ]
    return morphemes if _is_valid_analysis(morphemes, word) else []


def _is_valid_analysis(morphemes: list[Morpheme], word: str) -> bool:
    head, concatenated = morphemes[0], "".join(morpheme.form for morpheme in morphemes)
    if not any(morpheme.tag.startswith(_INFLECTING_TAGS) for morpheme in morphemes):
        if len(morphemes) > 1:  # a compound may gain a final ㅅ, as 고춧값 does
            return _remove_finals(concatenated) == _remove_finals(word)
        # A single morpheme can differ from its word only by a contracted particle ㄴ or ㄹ.
        has_particle = _decompose_to_letters(word)[-1] in "ㄴㄹ" and head.tag.startswith(
            _CONTRACTING_TAGS
        )
        return concatenated == word or (
            has_particle and _remove_finals(concatenated) == _remove_finals(word)
        )
    if not head.tag.startswith(_INFLECTING_TAGS + _CONTRACTING_TAGS) and not word.startswith(
        head.form[:-1]
    ):
        return False
    if head.tag.startswith("V") and not _is_subsequence(
        _extract_onsets(head.form[:-1]), _extract_consonants(word)
    ):
        return False
    return _is_subsequence(
        _extract_onsets(word), _extract_consonants(concatenated)
    )  # no syllable is lost


def _decompose_to_letters(text: str) -> str:
    return unicodedata.normalize("NFD", text).translate(_LETTERS)


def _remove_finals(text: str) -> str:
    return "".join(
        filter(str.isalnum, unicodedata.normalize("NFD", text).translate(_DELETE_FINALS))
    )


def _extract_consonants(text: str) -> str:
    return "".join(re.findall("[ㄱ-ㅎ]", _decompose_to_letters(text))).translate(
        _TO_PLAIN_CONSONANTS
    )


def _extract_onsets(text: str) -> str:
    return _extract_consonants(_remove_finals(text))


def _is_subsequence(letters: str, sequence: str) -> bool:
    remaining = iter(sequence)
    return all(letter in remaining for letter in letters)


def normalize_jamo(form: str) -> str:
    """Return one canonical form for endings such as ㄴ and 았, which ko-dic encodes variously."""

    def compose_syllable(match: re.Match[str]) -> str:
        return unicodedata.normalize(
            "NFKC", "ㅇ" + match[1] + _FINAL_OF_LETTER.get(match[2], match[2])
        )

    return _BARE_VOWEL.sub(compose_syllable, form.translate(_LETTERS))
