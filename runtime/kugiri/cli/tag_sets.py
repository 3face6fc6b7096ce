"""Read the tags of a gold corpus and of predictions in one notation, for `kugiri evaluate`."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

from kugiri.corpus import Sentence
from kugiri.dictionary.dictionary import Dictionary
from kugiri.dictionary.features import NO_VALUE, Features
from kugiri.evaluation import Tag

#: Without a dictionary's schema, this many of MeCab's fields form the tag.
DEFAULT_TAG_FIELDS = range(4)
#: Two tag sets are the same if at least this fraction of the gold words have a known tag.
_MIN_KNOWN_TAG_RATIO = 0.75
_UNIVERSAL_TAGS = frozenset(
    "ADJ ADP ADV AUX CCONJ DET INTJ NOUN NUM PART PRON PROPN PUNCT SCONJ SYM VERB X".split()  # noqa: SIM905
)


class WordTags(NamedTuple):
    """The tags of one word. A missing tag has empty values."""

    specific: Tag
    universal: Tag


def _join_levels(levels: Iterable[str]) -> str:
    return "-".join(level for level in levels if level not in ("", "_", NO_VALUE))


def _join_fields(features: Sequence[str], tag_fields: Sequence[int]) -> Tag:
    name = _join_levels(features[index] for index in tag_fields if index < len(features))
    return Tag(name, _join_levels([name, *features[max(tag_fields) + 1 :]]))


@lru_cache(1 << 16)
def _parse_tags(features: tuple[str, ...], format: str, tag_fields: Sequence[int]) -> WordTags:
    """Return the tags in a word's `features`. `tag_fields` applies to MeCab's format."""
    if format == "conllu":
        specific, universal = (_join_fields(features[index : index + 1], [0]) for index in (1, 0))
        return WordTags(specific, universal)
    if format == "tagged":
        features = tuple(features[0].split(","))
        tag_fields = range(len(features))
    tag = _join_fields(features, tag_fields)
    return WordTags(tag, tag if tag.name in _UNIVERSAL_TAGS else Tag("", ""))


class DictionaryTags(dict[int, WordTags]):
    """A cache of the tags of each entry of `features`."""

    def __init__(self, dictionary: Dictionary, features: Features) -> None:
        self._features = features
        self.fields = tuple(map(features.get_field_index, features.schema["pos_levels"])) or (0,)
        table = dictionary.metadata.get("universal_pos", {})
        self._universal_by_prefix = {
            prefix.replace(",", "-"): name
            for name, prefixes in table.items()
            for prefix in prefixes
        }

    def __missing__(self, entry: int) -> WordTags:
        tag = _join_fields(self._features.get_row(entry), self.fields)
        prefix = tag.name.partition("+")[0]
        while prefix and prefix not in self._universal_by_prefix:
            prefix = prefix.rpartition("-")[0]
        universal = self._universal_by_prefix.get(prefix, "X" if self._universal_by_prefix else "")
        tags = self[entry] = WordTags(tag, Tag(universal, universal))
        return tags

    def list_levels(self) -> list[str]:
        """Return every value of the tag's fields, and of the next field: the conjugation type."""
        features = self._features
        fields = [f for f in (*self.fields, max(self.fields) + 1) if f < features.field_count]
        return [v for f in fields for v in features.decode_raw_values(features.list_string_ids(f))]


def select_tag_set(
    gold: Sequence[WordTags], predicted: Sequence[WordTags], known_levels: Iterable[str]
) -> str | None:
    """Return the field of WordTags that both sides share, or None if they share neither.

    gold, predicted: a sample of the words on each side.
    known_levels: the levels that the predicted tags may have, apart from those in `predicted`.
    """
    names = {*known_levels, *(tags.specific.name for tags in predicted)}
    levels = {level for name in names for level in name.split("-")}
    gold_names = [tags.specific.name for tags in gold if tags.specific.name]
    known_count = sum(levels.issuperset(name.split("-")[:3]) for name in gold_names)
    if known_count and known_count >= _MIN_KNOWN_TAG_RATIO * len(gold_names):
        return "specific"
    # Universal tags replace the gold's specific ones only if no word loses its tag by that.
    is_covered = all(tags.universal.name for tags in gold if tags.specific.name)
    if is_covered and all(any(tags.universal.name for tags in side) for side in (gold, predicted)):
        return "universal"
    return None if gold_names else "specific"


def list_sentence_tags(
    sentence: Sentence, format: str, tag_fields: Sequence[int]
) -> list[WordTags]:
    return [_parse_tags(features, format, tag_fields) for features in sentence.features]
