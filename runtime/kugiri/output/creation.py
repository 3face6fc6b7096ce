"""Build the tables with which kernels create strings and tokens."""

from weakref import WeakKeyDictionary

import numpy as np

from kugiri.dictionary.features import NO_VALUE, Features
from kugiri.dictionary.string_tables import create_string_cache, unquote_field
from kugiri.kernels.output import TOKENS, OutputTables
from kugiri.kernels.primitives.objects import StringCache
from kugiri.kernels.types import Int32Array
from kugiri.output.tokens import SOURCE_LAYOUT, TOKEN_LAYOUT, Tokens

#: The number of dictionary words whose str is kept for reuse.
_SURFACE_CACHE_SIZE = 1 << 16
_NO_CACHE = create_string_cache(0)
_NO_POS: tuple[Int32Array, list[str]] = np.zeros(1, np.int32), [NO_VALUE]

_surface_caches: WeakKeyDictionary[Features, StringCache] = WeakKeyDictionary()
_pos_tables: WeakKeyDictionary[Features, tuple[Int32Array, list[str]]] = WeakKeyDictionary()


def build_output_tables(features: Features, kind: int, caches_surfaces: bool) -> OutputTables:
    """Return the tables for one of `kernels.output`'s kinds. Callers share the large parts."""
    if caches_surfaces and features not in _surface_caches:
        _surface_caches[features] = create_string_cache(_SURFACE_CACHE_SIZE)
    if kind == TOKENS and features not in _pos_tables:
        _pos_tables[features] = _build_pos_table(features)
    pos_index, pos_names = _pos_tables[features] if kind == TOKENS else _NO_POS
    return OutputTables(
        kind=kind,
        unknown_start=features.unknown_entries.start,
        unknown_stop=features.unknown_entries.stop,
        entry_count=len(features),
        surface_cache=_surface_caches[features] if caches_surfaces else _NO_CACHE,
        has_subtokens=False,
        subtokens=None,
        pos_index=pos_index,
        pos_names=pos_names,
        token_layout=TOKEN_LAYOUT,
        token_list_class=Tokens,
        source_layout=SOURCE_LAYOUT,
        features=features,
        none=None,
    )


def _build_pos_table(features: Features) -> tuple[Int32Array, list[str]]:
    if (field := features.role_fields["pos"]) is None:
        return _NO_POS
    indexes: dict[str, int] = {}

    def get_index(raw_value: str) -> int:
        return indexes.setdefault(unquote_field(raw_value) or NO_VALUE, len(indexes))

    return features.map_field(field, get_index, np.int32), list(indexes)
