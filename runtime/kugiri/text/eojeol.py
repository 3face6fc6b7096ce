"""Split an eojeol, a space-delimited Korean phrase, at the morphemes that a treebank lists."""

import unicodedata
from collections.abc import Sequence
from itertools import pairwise

_COPULA = "이"
_SILENT_INITIAL = "\u110b"  # ㅇ, which vowel endings lose in a contraction


def align_morphemes(form: str, morphemes: Sequence[str]) -> list[tuple[str, slice]]:
    """Return the tokens of `form`, each with the slice of the non-empty `morphemes` that it holds.

    The surfaces concatenate to `form`. Contracted morphemes share a token, as in ko-dic: 갔다 with
    가, 았 and 다 gives 갔 and 다.
    """
    composed = unicodedata.normalize("NFC", form)
    if form != composed and unicodedata.is_normalized("NFD", form):  # Split only between syllables.
        tokens = align_morphemes(composed, [unicodedata.normalize("NFC", m) for m in morphemes])
        return [(unicodedata.normalize("NFD", surface), indexes) for surface, indexes in tokens]
    # Morphemes that are written unchanged are matched from both ends.
    first, start, head = 0, 0, []
    while first < len(morphemes) and form.startswith(morphemes[first], start):
        head.append((start, first))
        start, first = start + len(morphemes[first]), first + 1
    last, end, tail = len(morphemes), len(form), []
    while last > first and form.endswith(morphemes[last - 1], start, end):
        end, last = end - len(morphemes[last - 1]), last - 1
        tail.append((end, last))

    # Each bound is the offset and the first morpheme of a token.
    middle = []
    if start < end and first < last:
        middle = _split_contractions(form[:end], morphemes[:last], start, first)
    elif first < last and tail and (morphemes[first] == _COPULA or not head):
        tail[-1] = (end, first)  # An elided copula joins the ending: 친구 + 다.
    # Any other elided morphemes, or unlisted characters, extend the previous token.
    bounds = [(0, 0), *[*head, *middle, *reversed(tail)][1:], (len(form), len(morphemes))]
    return [
        (form[start:end], slice(first, last)) for (start, first), (end, last) in pairwise(bounds)
    ]


def _split_contractions(
    form: str, morphemes: Sequence[str], start: int, first: int
) -> list[tuple[int, int]]:
    """Return the (offset, morpheme index) of each token from `start` and `first` on.

    A contraction keeps a morpheme's initial consonant, so 해봤 with 하, 아, 보 and 았 splits at 봤.
    """
    bounds = [(start, first)]
    for index in range(first + 1, len(morphemes)):
        token_start, token_first = bounds[-1]
        char, stem_length = morphemes[index][0], len(morphemes[token_first])
        initial = _get_initial(char)
        # An irregular stem can lose or gain one syllable.
        for offset in (token_start + stem_length + delta for delta in (0, 1, -1)):
            if token_start < offset < len(form) and (
                form[offset] == char or _get_initial(form[offset]) == initial != _SILENT_INITIAL
            ):
                bounds.append((offset, index))
                break
    return bounds


def _get_initial(syllable: str) -> str:
    return unicodedata.normalize("NFD", syllable)[0]
