"""Generate the function that converts an exported kernel's arguments and result.

It takes the packed tables, the address of a vectorcall's arguments and their count, and returns a
borrowed reference. `runtime.py` wraps it in the beginning and end of a call.
"""

from collections.abc import Callable
from typing import Any

from numba.core import cgutils, types
from numba.extending import intrinsic

from kugiri.backend.compiler.packed_types import get_numba_type, load_sequence
from kugiri.backend.marshalling import count_words, split_parameter_types
from kugiri.kernels.exports import EXPORTED_KERNELS
from kugiri.kernels.primitives.native import conversion
from kugiri.kernels.primitives.native.arena import acquire_gil, release_gil
from kugiri.kernels.primitives.native.memory import INT64, WORD_SIZE, get_word_pointer
from kugiri.kernels.primitives.objects import create_list, create_tuple

Function = Callable[..., Any]


class _Caller:
    """Generates calls of Python functions that numba can compile."""

    def __init__(self, context: Any, builder: Any) -> None:
        self.context, self.builder = context, builder

    def call_typed(self, function: Function, argument_types: Any, values: Any) -> tuple[Any, Any]:
        """Return the result's type and value."""
        typing_context = self.context.typing_context
        function_type = typing_context.resolve_value_type(function)
        signature = function_type.get_call_type(typing_context, tuple(argument_types), {})
        implementation = self.context.get_function(function_type, signature)
        return signature.return_type, implementation(self.builder, list(values))

    def call(self, function: Function, *values: Any) -> Any:
        return self.call_typed(function, [types.int64] * len(values), values)[1]

    def unpack(self, packed: Any, annotations: Any, by_reference: bool) -> list[Any]:
        """Return the values in the PackedArguments object `packed`."""
        size = INT64(WORD_SIZE * sum(map(count_words, annotations)))
        address = self.call(conversion.get_packed_address, packed, size)
        return load_sequence(self.context, self.builder, annotations, by_reference, address)

    def append_leaves(self, output: Any, value_type: Any, value: Any) -> None:
        """Append the arrays and numbers in `value` to the list `output`."""
        if isinstance(value_type, types.BaseTuple):
            fields = cgutils.unpack_tuple(self.builder, value)
            for field_type, field in zip(value_type, fields, strict=True):
                self.append_leaves(output, field_type, field)
        else:
            is_array = isinstance(value_type, types.Array)
            append = conversion.append_array if is_array else conversion.append_integer
            self.call_typed(append, [types.int64, value_type], [output, value])


def create_entry_point(kernel: Function) -> Function:
    table_annotations, annotations = split_parameter_types(kernel)
    parameter_types = [get_numba_type(annotation, True) for annotation in table_annotations]
    parameter_types += [get_numba_type(annotation, False) for annotation in annotations]

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        packed_tables, vector, count = arguments
        caller = _Caller(context, builder)

        def load_argument(index: int) -> Any:
            return builder.load(get_word_pointer(builder, vector, INT64(index)))

        values = caller.unpack(packed_tables, table_annotations, by_reference=True)
        if EXPORTED_KERNELS[kernel]:
            caller.call(conversion.check_argument_count, count, INT64(len(annotations)))
            for index, annotation in enumerate(annotations):
                convert, argument = (
                    conversion.SCALAR_CONVERTERS.get(annotation),
                    load_argument(index),
                )
                values.append(caller.call(convert, argument) if convert else argument)
            result_type, result = caller.call_typed(kernel, parameter_types, values)
            if isinstance(result_type, types.BaseTuple):
                return caller.call_typed(create_tuple, [result_type], [result])[1]
            return result

        caller.call(conversion.check_argument_count, count, INT64(1))
        values += caller.unpack(load_argument(0), annotations, by_reference=False)
        caller.call(release_gil)
        result_type, result = caller.call_typed(kernel, parameter_types, values)
        caller.call(acquire_gil)
        output = caller.call(create_list)
        caller.append_leaves(output, result_type, result)
        return output

    signature = types.int64(types.int64, types.int64, types.int64)
    run_kernel = intrinsic(lambda typing_context, tables, vector, count: (signature, generate))
    return lambda tables, vector, count: run_kernel(tables, vector, count)
