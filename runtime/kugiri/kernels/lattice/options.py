"""The options of lattice construction. `compat="mecab"` differs from the default only in these."""

from typing import NamedTuple

#: The value of `max_grouping_len` that imposes no limit.
NO_LIMIT = 2**62


class LatticeOptions(NamedTuple):
    """The rules for sentences, whitespace and unknown words."""

    #: Whether paths skip whitespace instead of matching it as words.
    skip_whitespace: bool
    #: The maximum number of characters after the first in a grouped unknown word.
    max_grouping_len: int
    #: Whether unknown words of 1 to char.def's LENGTH characters are generated. This is the public
    #: option `unknown_word_ladder`.
    use_unknown_length: bool
    #: Whether tokens that contain only whitespace are omitted from the result.
    drop_whitespace: bool = False
    #: Whether a tab ends a sentence, as a line break does.
    tab_ends_sentence: bool = True
    #: Whether text that has no other split point is split near 32 KiB.
    allow_forced_splits: bool = True
    #: Whether only a character's primary category generates unknown words.
    primary_category_only: bool = False
    #: Whether a grouped word extends while adjacent characters share any category, and a word of
    #: up to LENGTH characters while they share any category with its first character. If false,
    #: both extend while the characters have the word's category.
    runs_share_any_category: bool = False
    #: Whether a single-character unknown word is added only where no other word starts. If false,
    #: each category that generates no grouped word adds one.
    single_character_as_fallback: bool = False
    #: Whether the space penalty applies only after skipped whitespace, and not after whitespace
    #: that is part of the preceding word.
    penalty_requires_skipped_space: bool = False
    #: Whether supplementary ideographs are classified as kanji, and ㆍ as a middle dot, regardless
    #: of char.def.
    override_char_def: bool = True
    #: Whether the candidates are those of jieba's DAG: one entry per span, and no unknown runs.
    use_dag_candidates: bool = False
    #: Whether break characters end the system dictionary's words, and not only unknown words.
    breaks_system_words: bool = False
