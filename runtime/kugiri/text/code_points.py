"""Convert between str and arrays of code points."""

from codecs import utf_32_le_encode

import numpy as np

from kugiri.kernels.types import AnyArray, CodePointArray

_CODE_POINT_DTYPE = np.dtype("<u4")


def to_code_points(text: str) -> CodePointArray:
    """Return one element per character, including NULs and lone surrogates."""
    return np.frombuffer(utf_32_le_encode(text, "surrogatepass")[0], _CODE_POINT_DTYPE)


def from_code_points(codes: AnyArray) -> str:
    return str(np.ascontiguousarray(codes, "<u4").data, "utf-32-le", "surrogatepass")
