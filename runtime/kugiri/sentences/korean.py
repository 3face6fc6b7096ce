"""Korean sentence-final endings, which end a sentence that has no punctuation."""

import re

_FINAL_CONSONANTS = " ㄱㄲㄳㄴㄵㄶㄷㄹㄺㄻㄼㄽㄾㄿㅀㅁㅂㅄㅅㅆㅇㅈㅊㅋㅌㅍㅎ"
#: The last syllables of the endings that `has_final_ending` accepts.
LAST_SYLLABLES = "다요죠까오줘냐야때어지네음"
#: Words that end like a predicate: nouns such as 수요 and 판다.
_NON_PREDICATE = re.compile(
    r"(?<![가-힣])(?:[주수개소고가마]요|케냐|판다|[혼린]다|사이다|베란다|어젠다|아젠다|우간다|르완다"
    r")\Z|(?:대중가|[실총]수)요\Z"
)
#: What follows an embedded clause: a quotative verb, or an auxiliary as in 하다 보니 and 갔다 오다.
CONTINUATION = re.compile(
    r"이?라[고는며면]|하(?:[고는며면던여니자기]|더[니라]|였|시[고는며더]|셨|길래|기에|지\s|다가)|한다|합니다|했"
    r"|해[도서야]|(?:할|한|고|며|는|등|등의|식의)\s|싶|그러[고더는]|그랬"
)
_AUXILIARY = re.compile(
    r"보[니면다]|봐|못해|[왔갔]|[오가][고는면며니다]|[온올와간갈]\s|[와가]서|치[고더자]|말[고았]"
)
_SHORT_VERB = re.compile(r"[가-힣]{1,3}(?<!니)다(?![가-힣])")


def has_final_ending(text: str, end: int) -> bool:
    """Return whether the word that ends at `end` has an ending that normally closes a sentence."""
    third_last, second_last, last = tuple(text[max(end - 3, 0) : end].rjust(3))
    if last in "줘죠" or second_last + last in ("거야", "뭐야", "어때"):
        return True
    consonant = _get_final_consonant(second_last)
    if consonant is None or _NON_PREDICATE.search(text, max(end - 3, 0), end):
        return False
    if second_last in "니시" and _get_final_consonant(third_last) == "ㅂ":  # 합니다, 하십시오
        return last in "다까오"
    if last == "요":  # The polite particle follows an open syllable, unlike in 필요 and 중요.
        return consonant == " " or second_last in "군든걸만"
    if last == "다":  # A tense marker, the copula, or a consonant that ends predicate stems.
        return consonant in "ㅆㄴㅄㅎㄶㅀㅌㅂㅍㄻ" or second_last in "이하니"
    if last in "어지네음":  # These are also connective, except after a tense marker.
        return consonant == "ㅆ" and second_last != "있"
    return last == "냐" or (last == "까" and consonant == "ㄹ")


def is_unpunctuated_end(text: str, end: int, next_start: int) -> bool:
    """Return whether a sentence ends with the word at `end`, given the word at `next_start`."""
    if not has_final_ending(text, end) or CONTINUATION.match(text, next_start):
        return False
    if text[end - 1] == "요" or text[end - 2] == "니":
        return True
    # 다 also abbreviates the connective 다가, as in 섰다 앉았다.
    next_verb = _SHORT_VERB.match(text, next_start)
    is_alternation = next_verb and text[end - 1] == "다" and has_final_ending(text, next_verb.end())
    return not (is_alternation or _AUXILIARY.match(text, next_start))


def _get_final_consonant(syllable: str) -> str | None:
    """Return the final consonant, " " for an open syllable, or None for another character."""
    return _FINAL_CONSONANTS[(ord(syllable) - ord("가")) % 28] if "가" <= syllable <= "힣" else None
