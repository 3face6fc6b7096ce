"""Type aliases for arrays."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Int64Array = NDArray[np.int64]
Int32Array = NDArray[np.int32]
Int16Array = NDArray[np.int16]
CodePointArray = NDArray[np.uint32]
UInt32Array = CodePointArray
UInt16Array = NDArray[np.uint16]
UInt8Array = NDArray[np.uint8]
BoolArray = NDArray[np.bool_]
Float64Array = NDArray[np.float64]

ObjectArray = NDArray[np.object_]
AnyArray = NDArray[Any]

#: The dtype of each alias that may annotate an exported kernel's parameters or their fields. The
#: compiler derives the kernel's signature from these annotations.
ELEMENT_TYPES: dict[object, np.dtype[Any]] = {
    Int64Array: np.dtype(np.int64),
    Int32Array: np.dtype(np.int32),
    Int16Array: np.dtype(np.int16),
    CodePointArray: np.dtype(np.uint32),
    UInt16Array: np.dtype(np.uint16),
    UInt8Array: np.dtype(np.uint8),
    BoolArray: np.dtype(np.bool_),
    Float64Array: np.dtype(np.float64),
}
