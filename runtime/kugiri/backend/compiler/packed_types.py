"""Read, in compiled code, the named tuples that `marshalling.pack` lays out as int64s.

numba passes a tuple by value, seven words for each array. So a large tuple is passed as the address
of its packed form instead, and a field is loaded where it is used.
"""

from typing import Any

import numba
from llvmlite import ir
from numba.core import types
from numba.core.typing.templates import AttributeTemplate
from numba.extending import infer_getattr, lower_getattr_generic, models, register_model

from kugiri.backend.marshalling import count_words, get_parameter_types, is_named_tuple
from kugiri.kernels.primitives.native.memory import INT64, WORD_SIZE, build_array, get_word_pointer
from kugiri.kernels.types import ELEMENT_TYPES

_MAX_FIELDS_BY_VALUE = 5
_SCALAR_TYPES = {bool: types.boolean, float: types.float64}


class PackedReference(types.Type):  # type: ignore[misc]
    """Supports attributes and methods, but not unpacking."""

    def __init__(self, instance_class: Any) -> None:
        self.instance_class = instance_class
        super().__init__(f"Packed{instance_class.__name__}")


@register_model(PackedReference)
class _PackedReferenceModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, reference_type: Any) -> None:
        super().__init__(manager, reference_type, INT64)


def get_numba_type(annotation: Any, by_reference: bool) -> Any:
    """With `by_reference`, a large or nested named tuple is a PackedReference."""
    if annotation in ELEMENT_TYPES:
        return types.Array(numba.from_dtype(ELEMENT_TYPES[annotation]), 1, "C")
    if not is_named_tuple(annotation):
        return _SCALAR_TYPES.get(annotation, types.int64)  # an int, or the address of an object
    fields = get_parameter_types(annotation)
    if by_reference and (len(fields) > _MAX_FIELDS_BY_VALUE or any(map(is_named_tuple, fields))):
        return PackedReference(annotation)
    field_types = [get_numba_type(field, by_reference) for field in fields]
    return types.BaseTuple.from_types(field_types, annotation)


def load_packed(
    context: Any, builder: Any, annotation: Any, by_reference: bool, address: Any
) -> Any:
    """Return the LLVM value of what is packed at `address`."""

    def load_word(index: int) -> Any:
        word = builder.load(get_word_pointer(builder, address, INT64(index)))
        word.set_metadata("invariant.load", builder.module.add_metadata([]))
        return word

    value_type = get_numba_type(annotation, by_reference)
    if isinstance(value_type, PackedReference):
        return address
    if isinstance(value_type, types.Array):
        return build_array(context, builder, value_type, load_word(0), load_word(1))
    if isinstance(value_type, types.BaseTuple):
        fields = load_sequence(
            context, builder, get_parameter_types(annotation), by_reference, address
        )
        return context.make_tuple(builder, value_type, fields)
    if annotation is float:
        return builder.bitcast(load_word(0), ir.DoubleType())
    return context.cast(builder, load_word(0), types.int64, value_type)


def load_sequence(
    context: Any, builder: Any, annotations: Any, by_reference: bool, address: Any
) -> list[Any]:
    """Return the LLVM values of consecutive packed fields."""
    return [
        load_packed(
            context, builder, annotation, by_reference, _skip(builder, address, annotations[:index])
        )
        for index, annotation in enumerate(annotations)
    ]


def _skip(builder: Any, address: Any, annotations: Any) -> Any:
    return builder.add(address, INT64(WORD_SIZE * sum(map(count_words, annotations))))


@infer_getattr
class _FieldTyping(AttributeTemplate):  # type: ignore[misc]
    key = PackedReference

    def generic_resolve(self, reference_type: Any, name: str) -> Any:
        owner = reference_type.instance_class
        annotations = dict(zip(owner._fields, get_parameter_types(owner), strict=True))
        return get_numba_type(annotations[name], True) if name in annotations else None


@lower_getattr_generic(PackedReference)  # type: ignore[untyped-decorator]
def _load_field(context: Any, builder: Any, reference_type: Any, address: Any, name: str) -> Any:
    owner = reference_type.instance_class
    annotations, index = get_parameter_types(owner), owner._fields.index(name)
    address = _skip(builder, address, annotations[:index])
    return load_packed(context, builder, annotations[index], True, address)
