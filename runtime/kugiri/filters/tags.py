"""Part-of-speech tag matching."""

import re
from collections.abc import Callable, Iterable
from weakref import WeakKeyDictionary

import numpy as np

from kugiri.arrays import factorize
from kugiri.dictionary.features import NO_VALUE, AddedEntry, EntryKey, Features
from kugiri.errors import OptionError, find_closest_name
from kugiri.kernels.types import Int64Array
from kugiri.output.strings import Categorical

#: The levels of a tag, coarsest first. The parts of a fused Korean tag such as VV+EP are levels.
Levels = tuple[str, ...]

_SEPARATOR = re.compile(r"\s*[,+]\s*")
_TRAILING_PADDING = re.compile(r"(,\*)+$")
_MAX_TAGS_IN_MESSAGE = 60
_entry_tag_cache: WeakKeyDictionary[Features, Categorical] = WeakKeyDictionary()

#: Tags in the stock stop lists of Kuromoji, nori and Lindera that no entry needs to have, with the
#: pattern that each one matches. The outer key is a tag that identifies the dictionary's tag set.
_STOCK_TAGS = {
    "助詞,連体化": {tag: tag for tag in ("助詞,間投助詞", "非言語音", "語断片", "未知語", "UNK")},
    "JKS": {tag: tag for tag in ("UNA", "NA", "VSV", "SP", "UNKNOWN", "UNK")}
    | {"E": "E*", "J": "J*"},
}

TagMatcher = Callable[[EntryKey], object]


class TagSet:
    """The tags of a segmenter's entries, and those that the filters bound so far have added."""

    def __init__(self, features: Features, dictionary_name: str) -> None:
        self.features, self.dictionary_name = features, dictionary_name
        self._level_fields = list(map(features.get_field_index, features.schema["pos_levels"]))
        self._added_tags: list[str] = []

    def create_tag_reader(self) -> Callable[[EntryKey], str]:
        """Return a function that gives an entry's tag, in the form of `get_entry_tags`."""
        tags, tag_index = self._get_all_entry_tags()
        indexes = tag_index.data

        def read_tag(entry: EntryKey) -> str:
            if not isinstance(entry, AddedEntry):
                return tags[indexes[entry]]
            details = entry.details
            levels = [details[i] if i < len(details) else NO_VALUE for i in self._level_fields]
            return _TRAILING_PADDING.sub("", ",".join(levels))

        return read_tag

    def add_tag(self, tag: str) -> None:
        self._added_tags.append(tag)

    def has_tag(self, tag: str) -> bool:
        return any(map(re.compile(_build_tag_pattern(tag)).match, self._list_known_tags()))

    def build_matcher(
        self, tags: Iterable[str], quantifier: Callable[[Iterable[object]], bool] = any
    ) -> TagMatcher:
        """Return a predicate for the entries whose tag starts with one of `tags`.

        A compound with recorded component tags also matches if `quantifier`, which is `any` or
        `all`, holds for the matches of those tags.
        """
        if not self.features.schema["pos_levels"]:
            raise OptionError(f"{self.dictionary_name} has no part-of-speech tags")
        stock_tags = {
            tag: pattern
            for key in filter(self.has_tag, _STOCK_TAGS)
            for tag, pattern in _STOCK_TAGS[key].items()
        }
        converted = {tag: self._convert_hyphens(tag) for tag in tags}
        aliases = {tag: stock_tags.get(",".join(split_tag_levels(converted[tag]))) for tag in tags}
        patterns = {
            tag: _build_tag_pattern(alias or converted[tag]) for tag, alias in aliases.items()
        }
        required_patterns = {tag: patterns[tag] for tag in aliases if not aliases[tag]}
        self._check_tags_exist(required_patterns, self._list_known_tags())
        match_tag = re.compile("|".join(patterns.values()) or "(?!)").match
        entry_mask = self._get_all_entry_tags().evaluate_predicate(match_tag).tobytes()
        read_tag = self.create_tag_reader()

        def match_entry(entry: EntryKey) -> object:
            if not isinstance(entry, AddedEntry):
                return entry_mask[entry]
            component_tags = entry.component_tags
            return match_tag(read_tag(entry)) or (
                component_tags and quantifier(map(match_tag, component_tags))
            )

        return match_entry

    def _convert_hyphens(self, tag: str) -> str:
        """Return `tag` with commas for the hyphens of Kuromoji's form, 助詞-格助詞-一般.

        A level may contain a hyphen itself, so a tag that exists as written is unchanged.
        """
        return tag if "-" not in tag or self.has_tag(tag) else re.sub(r"\s*-\s*", ",", tag)

    def _get_all_entry_tags(self) -> Categorical:
        if self.features not in _entry_tag_cache:
            _entry_tag_cache[self.features] = get_entry_tags(
                self.features, np.arange(len(self.features))
            )
        return _entry_tag_cache[self.features]

    def _list_known_tags(self) -> list[str]:
        return [*self._get_all_entry_tags().values, *self._added_tags]

    def _check_tags_exist(self, patterns: dict[str, str], known_tags: list[str]) -> None:
        missing_tags = [
            tag
            for tag, pattern in patterns.items()
            if not any(map(re.compile(pattern).match, known_tags))
        ]
        if not missing_tags:
            return
        prefixes = {
            tag[: match.start()] for tag in known_tags for match in re.finditer("[,+]|$", tag)
        }
        descriptions = []
        for tag in missing_tags:
            suggestion = find_closest_name(tag, sorted(prefixes - {""}), 0.5)
            descriptions.append(f"{tag!r}" + f" (did you mean {suggestion!r}?)" * bool(suggestion))
        top_levels = sorted({split_tag_levels(tag)[0] for tag in known_tags if tag})
        ellipsis = ", ..." * (len(top_levels) > _MAX_TAGS_IN_MESSAGE)
        raise OptionError(
            f"{self.dictionary_name} has no tag {', '.join(descriptions)}. "
            f"Its top-level tags are: {', '.join(top_levels[:_MAX_TAGS_IN_MESSAGE])}{ellipsis}"
        )


def get_component_tags(entry: EntryKey) -> frozenset[str]:
    return entry.component_tags if isinstance(entry, AddedEntry) else frozenset()


def split_tag_levels(tag: str) -> Levels:
    """Return the levels of `tag`, without trailing padding such as that in `名詞,数,*,*`."""
    levels = _SEPARATOR.split(tag.strip())
    while len(levels) > 1 and levels[-1] in (NO_VALUE, ""):
        levels.pop()
    return tuple(levels)


def _build_tag_pattern(tag: str) -> str:
    """Return a regex for tags that start with the levels of `tag`. `*` matches within a level."""
    escaped = (re.escape(level).replace(r"\*", "[^,+]*") for level in split_tag_levels(tag))
    return "[,+]".join(escaped) + "(?![^,+])"


def get_entry_tags(features: Features, entries: Int64Array) -> Categorical:
    """Return the tag of each entry: its levels joined by commas, without trailing padding."""
    tags, inverse = [""], np.zeros(len(entries), np.int64)
    for field in features.schema["pos_levels"]:
        values, value_index = features.factorize_field(features.get_field_index(field), entries)
        pairs, inverse = factorize(inverse * len(values) + value_index)
        tags = [
            f"{tags[pair // len(values)]},{values[pair % len(values)]}" for pair in pairs.tolist()
        ]
    return Categorical([_TRAILING_PADDING.sub("", tag[1:]) for tag in tags], inverse)
