"""Intrinsics for raw addresses and for calls of C functions."""

from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic
from numba.np.arrayobj import populate_array

INT64 = ir.IntType(64)
WORD_SIZE = 8

_POINTER = ir.IntType(8).as_pointer()
#: By signature letter: pointer, 64-bit integer, C int, double and void.
_C_TYPES = {
    "p": _POINTER,
    "n": INT64,
    "i": ir.IntType(32),
    "d": ir.DoubleType(),
    "v": ir.VoidType(),
}


def declare_function(name: str, signature: str) -> Any:
    """Return the C function `name`, callable from compiled code.

    `signature` has a letter of `_C_TYPES` per parameter, a colon, and the letter of the result.
    """
    parameters, result = signature.split(":")
    function_type = ir.FunctionType(_C_TYPES[result], [_C_TYPES[code] for code in parameters])

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        values = cgutils.unpack_tuple(builder, arguments[0], len(parameters))
        convert = {
            "p": builder.inttoptr,
            "n": builder.trunc,
            "i": builder.trunc,
            "d": builder.fpext,
        }
        values = [convert[c](v, _C_TYPES[c]) for c, v in zip(parameters, values, strict=True)]
        function = cgutils.get_or_insert_function(builder.module, function_type, name)
        value = builder.call(function, values)
        if result in "vd":
            return INT64(0) if result == "v" else value
        return builder.ptrtoint(value, INT64) if result == "p" else builder.sext(value, INT64)

    def get_numba_type(code: str) -> Any:
        return types.float64 if code == "d" else types.int64

    def resolve_call(typing_context: Any, *arguments: Any) -> Any:
        packed = types.StarArgTuple.from_types([get_numba_type(code) for code in parameters])
        return get_numba_type(result)(packed), generate

    return intrinsic(resolve_call)


def declare_global(name: str) -> Any:
    """Return a function, callable from compiled code, that gives the address of a C global."""

    def generate(context: Any, builder: Any, *_: Any) -> Any:
        variable = builder.module.globals.get(name)
        return builder.ptrtoint(variable or ir.GlobalVariable(builder.module, INT64, name), INT64)

    return intrinsic(lambda typing_context: (types.int64(), generate))


def get_word_pointer(builder: Any, address: Any, index: Any) -> Any:
    return builder.gep(builder.inttoptr(address, INT64.as_pointer()), [index])


def build_array(context: Any, builder: Any, array_type: Any, address: Any, length: Any) -> Any:
    """Return the LLVM value of a contiguous array that does not own its memory."""
    array = context.make_array(array_type)(context, builder)
    item_size = INT64(context.get_abi_sizeof(context.get_data_type(array_type.dtype)))
    data = builder.inttoptr(address, array.data.type)
    populate_array(array, data, [length], [item_size], item_size, meminfo=None)
    return array._getvalue()


@intrinsic  # type: ignore[untyped-decorator]
def _load(typing_context: Any, address: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        return builder.load(get_word_pointer(builder, *arguments))

    return types.int64(types.int64, types.int64), generate


@intrinsic  # type: ignore[untyped-decorator]
def _store(typing_context: Any, address: Any, index: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        builder.store(arguments[2], get_word_pointer(builder, *arguments[:2]))

    return types.void(types.int64, types.int64, types.int64), generate


@intrinsic  # type: ignore[untyped-decorator]
def _get_address(typing_context: Any, array: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        return builder.ptrtoint(context.make_array(array)(context, builder, *arguments).data, INT64)

    return (types.int64(array), generate) if array.layout == "C" else None


@intrinsic  # type: ignore[untyped-decorator]
def _view_int64(typing_context: Any, address: Any, length: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return build_array(context, builder, signature.return_type, *arguments)

    return types.int64[::1](types.int64, types.int64), generate


#: load(address, index) and store(address, index, value) access int64 number `index` at `address`.
load: Any = _load
store: Any = _store
#: get_address(array) is the address of a contiguous array; view_int64(address, length) the inverse.
get_address: Any = _get_address
view_int64: Any = _view_int64
