"""What a token filter is bound to: a segmenter, and the filters before it."""

from collections.abc import Callable, Mapping, Sequence

from kugiri.dictionary.features import NO_VALUE, AddedEntry
from kugiri.filters.edits import HasEditor, apply_character_filters
from kugiri.filters.pipeline import FilterPipeline
from kugiri.filters.rules import Rule
from kugiri.filters.tags import TagSet
from kugiri.pipeline import Pipeline


class FilterContext:
    """The segmenter's entries, and the effects of the filters that have been bound so far.

    Attributes:
        rules: The rules of those token filters.
        transform_surface: Applies those of them that rewrite every surface. A rule must use the
            value that it has when the rule is bound.
        synonym_terms: The replacement words of synonym filters. They are not segmented.
    """

    def __init__(self, segmenter: Pipeline, character_filters: Sequence[HasEditor]) -> None:
        self._segmenter, self._character_filters = segmenter, character_filters
        self.features, self.dictionary = segmenter.lexicon.features, segmenter.dictionary
        self.tags = TagSet(self.features, self.dictionary.name)
        self.rules: list[Rule] = []
        self.transform_surface: Callable[[str], str] = str
        self.synonym_terms: set[str] = set()

    def add_surface_transform(self, transform: Callable[[str], str]) -> None:
        previous = self.transform_surface
        self.transform_surface = (
            transform if previous is str else lambda surface: transform(previous(surface))
        )

    def edit_text(self, texts: list[str]) -> list[str]:
        """Return `texts` after the character filters."""
        return apply_character_filters(self._character_filters, texts)

    def build_pipeline(self) -> FilterPipeline:
        """Return the pipeline of the character filters, the segmenter and `rules`."""
        return FilterPipeline(self._segmenter, self._character_filters, self.rules)

    def create_entry(
        self, values: Mapping[str | None, str], component_tags: frozenset[str] = frozenset()
    ) -> AddedEntry:
        """Return an entry that has `values` by field name, and `*` in each other field."""
        details = [values.get(field, NO_VALUE) for field in self.features.schema["fields"]]
        return AddedEntry(tuple(details), component_tags)
