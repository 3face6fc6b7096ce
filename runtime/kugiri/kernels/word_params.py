"""Word params: the format's ENTRY records, viewed as int64s.

Each function accepts an integer or an array. No other module depends on the bit layout.
"""

from typing import TypeVar

from kugiri.kernels.types import Int64Array

IntOrArray = TypeVar("IntOrArray", int, Int64Array)

_RIGHT_ID_SHIFT, _COST_SHIFT, _ID_MASK = 16, 32, 0xFFFF


def get_left_id(word_param: IntOrArray) -> IntOrArray:
    return word_param & _ID_MASK


def get_right_id(word_param: IntOrArray) -> IntOrArray:
    return word_param >> _RIGHT_ID_SHIFT & _ID_MASK


def get_word_cost(word_param: IntOrArray) -> IntOrArray:
    return word_param >> _COST_SHIFT


def pack_cost_delta(cost: IntOrArray) -> IntOrArray:
    """Return the value to add to a word param to increase its cost by `cost`."""
    return cost << _COST_SHIFT


def pack_word_param(left_id: IntOrArray, right_id: IntOrArray, cost: IntOrArray) -> IntOrArray:
    return left_id | right_id << _RIGHT_ID_SHIFT | cost << _COST_SHIFT
