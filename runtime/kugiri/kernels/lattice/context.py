"""The dictionary and the options in the form that the lattice kernels read."""

from typing import NamedTuple

from kugiri.kernels.char_property import CharProperty
from kugiri.kernels.lattice.options import LatticeOptions
from kugiri.kernels.lattice.penalties import Decompose, SpacePenalties
from kugiri.kernels.lattice.unknown_words import CategoryLayers
from kugiri.kernels.lexicon import LexiconArrays
from kugiri.kernels.primitives.graph import ConnectionMatrix
from kugiri.kernels.types import Int64Array


class SearchContext(NamedTuple):
    """Every input of a search except the text, as arrays and integers."""

    lexicon: LexiconArrays
    char_property: CharProperty
    category_layers: CategoryLayers
    matrix: ConnectionMatrix
    options: LatticeOptions
    decompose: Decompose
    space_penalties: SpacePenalties
    max_nodes: int  # a larger lattice gives STATUS_TOO_MANY_NODES
    break_codes: Int64Array  # the sorted code points of the option `break_characters`
