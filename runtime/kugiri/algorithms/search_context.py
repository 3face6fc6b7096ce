"""Build the SearchContext that kernels read, from a lexicon and options."""

from weakref import WeakKeyDictionary

import numpy as np

from kugiri.dictionary.dictionary import Dictionary
from kugiri.dictionary.features import Features
from kugiri.dictionary.lexicon import Lexicon
from kugiri.dictionary.string_tables import unquote_field
from kugiri.errors import OptionError
from kugiri.kernels.char_property import CharProperty
from kugiri.kernels.lattice.context import SearchContext
from kugiri.kernels.lattice.options import NO_LIMIT, LatticeOptions
from kugiri.kernels.lattice.penalties import Decompose, SpacePenalties
from kugiri.kernels.lattice.unknown_words import CategoryLayers
from kugiri.kernels.scripts import FIRST_SUPPLEMENTARY_IDEOGRAPH, LAST_SUPPLEMENTARY_IDEOGRAPH
from kugiri.options import Options
from kugiri_formats.metadata import SpacePenalty

MAX_NODES = 2**26
MECAB_MAX_GROUPING_LEN = 24

_NO_SPACE_PENALTIES = SpacePenalties(np.zeros(0, np.int16), np.zeros(0, np.int64))
#: A table has one element per entry, so segmenters with the same rules share it.
_space_penalty_cache: WeakKeyDictionary[Features, dict[str, SpacePenalties]] = WeakKeyDictionary()
_char_property_cache: WeakKeyDictionary[Dictionary, CharProperty] = WeakKeyDictionary()


def _override_char_def(dictionary: Dictionary) -> CharProperty:
    """Return the dictionary's CharProperty, with two errors of published char.def files fixed."""
    if dictionary not in _char_property_cache:
        original = dictionary.char_property.class_by_code_point
        default_class = original[-1]
        class_by_code_point = np.full(
            max(len(original), LAST_SUPPLEMENTARY_IDEOGRAPH + 2), default_class
        )
        class_by_code_point[: len(original)] = original
        # MeCab's table ends at U+FFFF, so char.def rarely lists the supplementary ideographs.
        supplementary_classes = class_by_code_point[
            FIRST_SUPPLEMENTARY_IDEOGRAPH : LAST_SUPPLEMENTARY_IDEOGRAPH + 1
        ]
        if len(original) <= FIRST_SUPPLEMENTARY_IDEOGRAPH:
            supplementary_classes[:] = class_by_code_point[ord("字")]
        # This obsolete vowel is in a Hangul block, but people type it as a middle dot.
        if class_by_code_point[ord("ㆍ")] == class_by_code_point[ord("가")] != default_class:
            class_by_code_point[ord("ㆍ")] = class_by_code_point[ord("·")]
        _char_property_cache[dictionary] = dictionary.char_property._replace(
            class_by_code_point=class_by_code_point
        )
    return _char_property_cache[dictionary]


def _build_context_without_penalties(
    lexicon: Lexicon, lattice_options: LatticeOptions
) -> SearchContext:
    dictionary = lexicon.dictionary
    char_property = (
        _override_char_def(dictionary)
        if lattice_options.override_char_def
        else dictionary.char_property
    )
    return SearchContext(
        lexicon=lexicon.arrays,
        char_property=char_property,
        category_layers=build_category_layers(char_property, lattice_options),
        matrix=dictionary.matrix,
        options=lattice_options,
        decompose=Decompose(kanji_penalty_length_penalty=0, other_penalty_length_penalty=0),
        space_penalties=_NO_SPACE_PENALTIES,
        max_nodes=MAX_NODES,
        break_codes=np.zeros(0, np.int64),
    )


def build_word_list_context(lexicon: Lexicon, options: Options) -> SearchContext:
    """Return the context for jieba and matching: one entry per surface, and no unknown runs."""
    lattice_options = LatticeOptions(
        False, 0, False, drop_whitespace=not options.keep_whitespace, use_dag_candidates=True
    )
    return _build_context_without_penalties(lexicon, lattice_options)


def build_viterbi_context(lexicon: Lexicon, options: Options) -> SearchContext:
    """Return the context for algorithm="viterbi", with the penalties that `options` selects."""
    skip_whitespace, max_grouping_len = options.skip_whitespace, options.max_grouping_len
    if skip_whitespace is None:
        skip_whitespace = lexicon.dictionary.metadata["skip_whitespace"]
    lattice_options = LatticeOptions(
        skip_whitespace=skip_whitespace and not options.keep_whitespace,
        max_grouping_len=NO_LIMIT if max_grouping_len is None else max_grouping_len,
        use_unknown_length=options.unknown_word_ladder,
        drop_whitespace=not skip_whitespace and not options.keep_whitespace,
        breaks_system_words=isinstance(options.mode, Decompose),
    )
    context = _build_context_without_penalties(
        lexicon, apply_mecab_compat(lattice_options) if options.compat else lattice_options
    )
    if isinstance(options.mode, Decompose):
        context = context._replace(decompose=options.mode)
    return context._replace(
        space_penalties=_resolve_space_penalties(lexicon, options),
        break_codes=np.array(sorted(map(ord, options.break_characters)), np.int64),
    )


def _resolve_space_penalties(lexicon: Lexicon, options: Options) -> SpacePenalties:
    metadata, requested = lexicon.dictionary.metadata, options.space_penalty
    penalty = metadata["space_penalty"] if requested is None or requested is True else requested
    if penalty is None and requested:
        raise OptionError(
            f"space_penalty=True uses the rules of the dictionary {metadata['name']}, "
            "which has none; pass the rules as space_penalty instead"
        )
    if not penalty:
        return _NO_SPACE_PENALTIES
    if field := metadata["schema"]["pos"]:
        tables = _space_penalty_cache.setdefault(lexicon.features, {})
        if (key := repr(penalty)) not in tables:
            tables[key] = _build_space_penalty_table(penalty, lexicon.features, field)
        return tables[key]
    message = f"space_penalty needs a part-of-speech field, but {metadata['name']} has none"
    if requested is not None:
        raise OptionError(message)

    import logging

    logging.getLogger("kugiri").warning("%s; its rules are not applied", message)
    return _NO_SPACE_PENALTIES


def _build_space_penalty_table(
    penalty: SpacePenalty, features: Features, field: str
) -> SpacePenalties:
    rules = reversed(penalty["rules"])  # reversed, so that the first matching rule wins
    cost_by_tag = {tag: rule["cost"] for rule in rules for tag in rule["pos"]}

    def get_cost(tag: str) -> int:
        return cost_by_tag.get(unquote_field(tag).partition("+")[0], 0)

    costs = sorted({0, *cost_by_tag.values()})
    cost_index = features.map_field(
        features.get_field_index(field), lambda tag: costs.index(get_cost(tag)), np.int16
    )
    return SpacePenalties(cost_index, np.array(costs, np.int64))


def build_category_layers(
    char_property: CharProperty, lattice_options: LatticeOptions
) -> CategoryLayers:
    """Assign each category to a layer, such that no character has two categories in one layer."""
    classes = np.arange(len(char_property.category_mask))
    all_categories = np.arange(len(char_property.invoke))
    has_category = char_property.category_mask[:, None] >> all_categories & 1 == 1
    if lattice_options.primary_category_only:
        has_category &= char_property.primary_category[:, None] == all_categories
    layer_by_category = np.zeros(has_category.shape[1], np.int64)
    layer_counts = np.zeros_like(classes)
    for category, members in enumerate(has_category.T):
        layer_by_category[category] = layer_counts[members].max(initial=0)
        layer_counts[members] = layer_by_category[category] + 1

    member_classes, categories = has_category.nonzero()
    table_index = layer_by_category[categories] * len(classes) + member_classes
    category_table, run_mask, invoke_level = np.zeros(
        (3, max(layer_counts.max(), 1) * len(classes)), np.int64
    )
    category_table[table_index] = categories
    run_mask[table_index] = (
        char_property.category_mask[member_classes]
        if lattice_options.runs_share_any_category
        else 1 << categories
    )
    is_skipped = char_property.is_space[member_classes] & lattice_options.skip_whitespace
    invoke_level[table_index] = np.where(is_skipped, 0, 1 + char_property.invoke[categories])
    return CategoryLayers(category_table, run_mask, invoke_level.astype(np.uint8))


def apply_mecab_compat(lattice_options: LatticeOptions) -> LatticeOptions:
    """Return `lattice_options` with the settings of compat="mecab"."""
    max_grouping_len = lattice_options.max_grouping_len
    if max_grouping_len == NO_LIMIT:
        max_grouping_len = MECAB_MAX_GROUPING_LEN
    return lattice_options._replace(
        max_grouping_len=max_grouping_len,
        tab_ends_sentence=False,
        allow_forced_splits=False,
        primary_category_only=True,
        runs_share_any_category=True,
        single_character_as_fallback=True,
        penalty_requires_skipped_space=lattice_options.skip_whitespace,
        override_char_def=False,
    )
