"""Analyze a run whose first word is the particle of a word in another language.

The 은 of ポケモン은 is a particle, but at the start of a text it is a noun. Such a run is analyzed
after a closing parenthesis, which particles often follow and which no filter joins to a word.
"""

import re
from collections.abc import Sequence

from kugiri.output.batch import TokenBatch
from kugiri.output.tokens import Token, get_token_entry, get_token_source, make_tokens
from kugiri.search.positions import Position
from kugiri.tokenizer import Tokenizer

_CONTEXT = ")"
#: Matches at a Japanese or Korean particle that directly follows a word, a bracket or a quote.
match_attached_particle = re.compile(
    r"(?<=[\w)）」｣』】》〉”］])"
    r"(?:[がを]|(?:[はにのともでへやかだ]|から|まで|より|です)[はもの]?(?![ぁ-ゖ])"
    r"|(?:[은는이가을를와과의도만나랑]|에|에서|에게|으?로|이나|이랑|까지|부터|보다|처럼|하고|이다|입니다)"
    r"[는도의]?(?![가-힣]))"
).match


class ParticleTokenizer:
    """The methods of `tokenizer`, with the context added to each text and removed from results."""

    def __init__(self, tokenizer: Tokenizer) -> None:
        self._tokenizer, self.filter_text = tokenizer, tokenizer.filter_text

    def segment(self, text: str) -> list[Token]:
        return _remove_context(text, self._tokenizer.segment(_CONTEXT + text))

    def surfaces(self, text: str) -> list[str]:
        return [token.surface for token in self.segment(text)]

    def segment_nbest(
        self, text: str, n: int, unique: bool, cost_threshold: int | None
    ) -> list[tuple[list[Token], int]]:
        results = self._tokenizer.segment_nbest(_CONTEXT + text, n, unique, cost_threshold)
        return [(_remove_context(text, tokens), cost) for tokens, cost in results]

    def segment_batch(self, texts: Sequence[str]) -> TokenBatch:
        batch = self._tokenizer.segment_batch([_CONTEXT + text for text in texts])
        batch = batch.take_rows((batch.end > 1).nonzero()[0])
        return batch.replace(texts=texts, start=(batch.start - 1).clip(0), end=batch.end - 1)

    def positions(self, text: str, query: bool) -> list[Position]:
        positions = self._tokenizer.positions(_CONTEXT + text, query)
        return [Position(max(p.start - 1, 0), p.end - 1, p.terms) for p in positions if p.end > 1]

    def extract_terms(self, text: str, query: bool) -> list[str]:
        terms = self._tokenizer.extract_terms(_CONTEXT + text, query)
        return terms[terms[:1] == [_CONTEXT] :]

    def extract_terms_batch(self, texts: Sequence[str]) -> list[list[str]]:
        return [self.extract_terms(text, False) for text in texts]


def _remove_context(text: str, tokens: list[Token]) -> list[Token]:
    tokens = [token for token in tokens if token.end > 1]
    if not tokens:
        return []
    spans = [max(token.start - 1, 0) for token in tokens], [token.end - 1 for token in tokens]
    words = list(map(get_token_entry, tokens)), [token.surface for token in tokens]
    return make_tokens(text, get_token_source(tokens[0]).features, *spans, *words)
