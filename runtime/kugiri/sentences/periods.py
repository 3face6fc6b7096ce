"""Whether a period ends a sentence, or belongs to an abbreviation, a number or a name."""

import re

from kugiri.kernels.scripts import KANJI, LATIN_LETTERS

CJK_LETTER = re.compile(f"[{KANJI}々ぁ-ゖァ-ヺーｦ-ﾟ가-힣ㄱ-ㅣ]")
_MAX_WORD_LENGTH = 24
#: The reversed word before a period, which is matched on a reversed slice of bounded length.
_REVERSED_WORD = re.compile(rf"[{LATIN_LETTERS}\d.．'’]*")
_NEXT_WORD = re.compile(rf"[{LATIN_LETTERS}]{{0,{_MAX_WORD_LENGTH}}}")
_INITIALS = re.compile(rf"(?:[{LATIN_LETTERS}]{{1,2}}[.．])+[{LATIN_LETTERS}]|[A-ZＡ-Ｚv]")
_LIST_NUMBER = re.compile(
    r"[#*\-\s]{0,8}(?:\d{1,3}(?:[.．]\d{1,3}){0,5}|[IVX]{1,4}|[A-Za-z가나다라마])"
)
#: The start of a date in the Korean style, 2024. 3. 1., up to one of its periods.
_DATE_PREFIX = re.compile(r"(?<!\d)\d{4}(?:\. ?\d\d?){1,2}\Z")
_MONTH = re.compile(r"\d\d?\.")


def _split_words(words: str) -> frozenset[str]:
    return frozenset(words.split())


#: Abbreviations that precede a name or an example, and so never end a sentence.
_PREFIXES = _split_words(
    "Mr Mrs Ms Mx Dr Prof Rev Hon Gen Col Capt Lt Sgt Gov Sen Rep Pres Mt Messrs "
    "vs cf e.g i.e E.g I.e viz"
)
#: Words that are abbreviations only before a number.
_NUMBER_PREFIXES = _split_words(
    "no nos fig figs vol ver p pp ch sec art eq ex op tel ext ref ca est mar sat sun"
)
#: Abbreviations that can also be the last word of a sentence.
_ABBREVIATIONS = _split_words(
    "etc al inc ltd co corp bros jr sr st ave blvd rd dept univ approx feat ft oz lb lbs "
    "jan feb apr jun jul aug sep sept oct nov dec mon tue thu fri"
)
#: Function words, whose capital letter shows that a sentence starts after an abbreviation.
_SENTENCE_STARTERS = _split_words(
    "A An The This That These Those There Here I It Its He She We You They His Her Our My Their "
    "Your But And Or So Yet However Then Thus If When While Although Because As After Before In On "
    "At For From With By To What Who Why How Where Which Is Are Was Were Did Does Please Some "
    "Many Most All Each Not Now"
)


def is_final_period(text: str, sentence_start: int, offset: int, next_start: int) -> bool:
    """Return whether the single period at `offset` ends the sentence at `sentence_start`.

    `next_start` is the offset of the next character that is not whitespace.
    """
    if _LIST_NUMBER.fullmatch(text, sentence_start, offset):
        return False
    previous, following = text[offset - 1 : offset], text[next_start]
    is_spaced = next_start > offset + 1
    if CJK_LETTER.match(previous):  # Without a space, exclude a file name such as 資料.pdf.
        is_suffix = following.isascii() and following.isalnum() and previous not in "다요"
        return is_spaced or text[offset] == "．" or not (is_suffix or following.islower())
    reversed_context = text[max(offset - _MAX_WORD_LENGTH, sentence_start) : offset][::-1]
    word = _match_text(_REVERSED_WORD, reversed_context, 0)[::-1]
    if not is_spaced and (not CJK_LETTER.match(following) or (text[offset] == "." and word)):
        return text[offset] == "．" and not (word and following.isalnum())
    if word in _PREFIXES or (following.isdigit() and word.lower() in _NUMBER_PREFIXES):
        return False
    if word.lower() in _ABBREVIATIONS or _INITIALS.fullmatch(word):
        next_word = _match_text(_NEXT_WORD, text, next_start)
        return next_word in _SENTENCE_STARTERS and not text.startswith(".", next_start + 1)
    if previous.isdigit():
        is_year = len(word) == 4 and _MONTH.match(text, next_start)
        if is_year or _DATE_PREFIX.search(text, max(offset - 12, 0), offset):
            return False
    return not is_lowercase_continuation(text, sentence_start, next_start)


def is_lowercase_continuation(text: str, sentence_start: int, next_start: int) -> bool:
    """Return whether the next word is lower-case, although this sentence is capitalized."""
    return text[sentence_start].isupper() and _match_text(_NEXT_WORD, text, next_start).islower()


def _match_text(pattern: re.Pattern[str], text: str, offset: int) -> str:
    match = pattern.match(text, offset)
    return match[0] if match else ""
