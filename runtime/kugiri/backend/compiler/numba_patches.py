"""The patches of numba's internals. None changes a result.

They hold for the whole process, which must therefore run no numba function itself.
docs/benchmarks.md justifies each, and `tests/unit/backend/test_compiler.py` fails if one
no longer applies.
"""

from typing import Any
from unittest import mock

from numba.core import cgutils, codegen, ir, types
from numba.core.runtime.context import NRTContext
from numba.np import arrayobj, npyimpl
from numba.np.ufunc import array_exprs


def _replace(owner: Any, **functions: Any) -> None:
    """Raises AttributeError if `owner` lacks one of the names."""
    mock.patch.multiple(owner, **functions).start()


def skip_machine_code() -> None:
    """numba optimizes and assembles every function, with a copy of all its callees, to run it.

    Nothing runs in this process, and the linked module is optimized once.
    """
    _replace(
        codegen.JITCodeLibrary,
        _optimize_functions=lambda *_: None,
        finalize=lambda library: setattr(library, "_finalized", True),
        get_pointer_to_function=lambda *_: 1,
    )
    _replace(codegen.JITCPUCodegen, set_env=lambda *_: None)


def skip_reference_counts() -> None:
    """The arena's NRT_incref and NRT_decref are empty, so their calls need not be generated."""
    _replace(NRTContext, incref=lambda *_: None, decref=lambda *_: None)


def lower_array_expressions_inline() -> None:
    """numba compiles a subroutine for each array expression, and broadcasts in its loop.

    Kernels combine only scalars and arrays of one length, so one plain loop does the same.
    """
    _replace(array_exprs, _lower_array_expr=_lower_array_expression)


def _lower_array_expression(lowerer: Any, expression: Any) -> Any:
    context, builder = lowerer.context, lowerer.builder
    names = dict.fromkeys(variable.name for variable in expression.list_vars())
    operands = {
        name: npyimpl._prepare_argument(
            context, builder, lowerer.loadvar(name), lowerer.typeof(name)
        )
        for name in names
    }
    arrays = [name for name in names if isinstance(lowerer.typeof(name), types.Array)]
    length, *other_lengths = (operands[name].shape[0] for name in arrays)
    for other_length in other_lengths:
        with cgutils.if_unlikely(builder, builder.icmp_signed("!=", length, other_length)):
            context.call_conv.return_user_exc(builder, ValueError, ("operands differ in length",))

    def evaluate(node: Any, index: Any) -> tuple[Any, Any]:
        """Return the scalar value of a node of the expression tree, and its type."""
        if isinstance(node, ir.Var):
            return operands[node.name].load_data([index]), operands[node.name].base_type
        if isinstance(node, ir.Const):
            constant_type = context.typing_context.resolve_value_type(node.value)
            return context.get_constant(constant_type, node.value), constant_type
        operator, children = node
        values, value_types = zip(*(evaluate(child, index) for child in children), strict=True)
        value_types = tuple(map(types.unliteral, value_types))
        function_type = context.typing_context.resolve_value_type(operator)
        signature = function_type.get_call_type(context.typing_context, value_types, {})
        casts = zip(values, value_types, signature.args, strict=True)
        arguments = [context.cast(builder, *cast) for cast in casts]
        function = context.get_function(function_type, signature)
        return function(builder, arguments), signature.return_type

    result_type = expression.ty
    result = arrayobj._empty_nd_impl(context, builder, result_type, [length])._getvalue()
    output = npyimpl._prepare_argument(context, builder, result, result_type)
    with cgutils.for_range(builder, length) as loop:
        value = context.cast(builder, *evaluate(expression.expr, loop.index), result_type.dtype)
        output.store_data([loop.index], value)
    return result


PATCHES = (skip_machine_code, skip_reference_counts, lower_array_expressions_inline)
