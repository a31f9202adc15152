"""numba types and lowering rules that read a kernel's fields from its block, and call its methods."""

import functools
import operator
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.core.errors import NumbaError
from numba.core.imputils import fix_returning_optional, lower_builtin, lower_getattr_generic
from numba.core.typing import Signature
from numba.core.typing.templates import AbstractTemplate, AttributeTemplate, infer_getattr, infer_global
from numba.extending import models, register_model

from metanneal.compiler.backend.dependencies import methods_of
from metanneal.compiler.backend.fingerprint import Fingerprint
from metanneal.compiler.backend.translate import translate
from metanneal.compiler.layout import Layout, width


class KernelType(types.Type):
    """A pointer to a kernel's words. Each definition of a class is a type of its own."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.fields = dict(zip(layout.detail._fields, map(type_of, layout.children), strict=True))
        self.methods = {name: translate(method) for name, method in methods_of(layout.detail).items()}
        super().__init__(f"{layout.detail.__name__}_{Fingerprint(layout).digest}")


class MethodType(types.Callable):
    """A bound method; like its kernel, a pointer to the kernel's words."""

    def __init__(self, kernel: KernelType, dispatcher: Any) -> None:
        self.kernel = kernel
        self.function = types.Dispatcher(dispatcher)
        super().__init__(f"{kernel}.{dispatcher.__qualname__}")

    def get_call_type(self, context: Any, args: Any, kws: Any) -> Any:
        """numba would compile the method again for each constant passed, which only a tuple's index needs."""
        try:
            signature = self.function.get_call_type(context, (self.kernel, *map(types.unliteral, args)), kws)
        except NumbaError:
            signature = self.function.get_call_type(context, (self.kernel, *args), kws)
        return signature and signature.as_method()

    def get_call_signatures(self) -> Any:
        return [], True

    def get_impl_key(self, signature: Any) -> Any:
        return self.function.get_impl_key(signature)


class AddressType(types.Callable):
    """The address of a function that numba has already compiled."""

    def __init__(self, signature: Any) -> None:
        self.signature = signature
        super().__init__(f"address of {signature}")

    def get_call_type(self, context: Any, args: Any, kws: Any) -> Any:
        return self.signature.replace(pysig=None).as_function().replace(recvr=self)

    def get_call_signatures(self) -> Any:
        return [self.signature], False

    def get_impl_key(self, signature: Any) -> Any:
        return AddressType


class AlikeType(types.Type):
    """A pointer to two words: the address of the items' block, and their number."""

    def __init__(self, layout: Layout) -> None:
        self.layout, self.item = layout, type_of(layout)
        super().__init__(f"alike {self.item}")


for _pointer_type in (KernelType, MethodType, AddressType, AlikeType):
    register_model(_pointer_type)(models.OpaqueModel)


@functools.cache
def type_of(layout: Layout) -> Any:
    """A loop holds most kernels many times over. `build` clears the cache, since a helper may be redefined."""
    match layout.kind:
        case "kernel":
            return KernelType(layout)
        case "method":
            return MethodType(type_of(layout.children[0]), translate(layout.detail))
        case "function":
            return numba.typeof(translate(layout.detail))
        case "address":
            return AddressType(layout.detail)
        case "alike":
            return AlikeType(layout.children[0])
        case "tuple":
            return types.BaseTuple.from_types([type_of(child) for child in layout.children], layout.detail)
        case "none":
            return types.none
        case "array":
            dtype, dimensions, writeable, order = layout.detail
            return types.Array(numba.from_dtype(dtype), dimensions, order, readonly=not writeable)
        case "flag":
            return types.boolean
        case "generator":
            return numba.typeof(np.random.default_rng(0))
    return numba.from_dtype(layout.detail)


def read(context: Any, builder: Any, layout: Layout, numba_type: Any, at: Any) -> Any:
    """Emit the code that gets a value from its words, which begin at the byte pointer `at`."""

    def word(index: int, llvm_type: Any) -> Any:
        return _load_word(builder, at, index, llvm_type)

    match layout.kind:
        case "kernel" | "method" | "alike":
            return at
        case "function" | "none":
            return context.get_dummy_value()
        case "flag":
            return context.get_constant(types.boolean, layout.detail)
        case "tuple":
            items = [
                read(context, builder, child, numba_type[index], _child(builder, at, layout, index))
                for index, child in enumerate(layout.children)
            ]
            return context.make_tuple(builder, numba_type, items)
        case "array":
            return _read_array(context, builder, numba_type, layout.detail[0].itemsize, word)
        case "generator":
            return _read_generator(context, builder, numba_type, word)
    return word(0, context.get_value_type(numba_type))


def _load_word(builder: Any, at: Any, index: int, llvm_type: Any) -> Any:
    value = builder.load(builder.bitcast(_skip(builder, at, index), llvm_type.as_pointer()))
    # Blocks never change, so LLVM may keep or reload a field as it sees fit.
    value.set_metadata("invariant.load", builder.module.add_metadata([]))
    return value


def _read_generator(context: Any, builder: Any, generator_type: Any, word: Any) -> Any:
    """With no Python object behind it, it can draw but cannot be handed back to Python."""
    generator = cgutils.create_struct_proxy(generator_type)(context, builder)
    bits_type = context.data_model_manager[generator_type].get_type("bit_generator")
    bits = cgutils.create_struct_proxy(bits_type)(context, builder)
    for index, name in enumerate(("state", "fnptr_next_uint64", "fnptr_next_uint32", "fnptr_next_double")):
        setattr(bits, name, word(index, cgutils.intp_t))
    generator.bit_generator = bits._getvalue()
    return generator._getvalue()


def _read_array(context: Any, builder: Any, array_type: Any, itemsize: int, word: Any) -> Any:
    """With no owner recorded, an array has no references to count."""
    model = context.data_model_manager[array_type]
    shape = [word(1 + axis, cgutils.intp_t) for axis in range(array_type.ndim)]
    strides, items = [], cgutils.intp_t(1)
    direction = -1 if array_type.layout == "C" else 1
    for length in shape[::direction]:
        strides.append(builder.mul(items, cgutils.intp_t(itemsize)))
        items = builder.mul(items, length)
    array = model.get_value_type()(None)
    for name, value in (
        ("nitems", items),
        ("itemsize", cgutils.intp_t(itemsize)),
        ("data", word(0, context.get_data_type(array_type.dtype).as_pointer())),
        ("shape", cgutils.pack_array(builder, shape, cgutils.intp_t)),
        ("strides", cgutils.pack_array(builder, strides[::direction], cgutils.intp_t)),
    ):
        array = model.set(builder, array, value, name)
    return array


def _skip(builder: Any, at: Any, words: int) -> Any:
    return builder.gep(at, [ir.IntType(64)(8 * words)], inbounds=True)


def _child(builder: Any, at: Any, layout: Layout, index: int) -> Any:
    return _skip(builder, at, sum(map(width, layout.children[:index])))


@infer_getattr
class _KernelAttributes(AttributeTemplate):
    key = KernelType

    def generic_resolve(self, kernel: KernelType, name: str) -> Any:
        if name in kernel.fields:
            return kernel.fields[name]
        return MethodType(kernel, kernel.methods[name]) if name in kernel.methods else None


@lower_getattr_generic(KernelType)
def _get_attribute(context: Any, builder: Any, kernel: KernelType, at: Any, name: str) -> Any:
    layout = kernel.layout
    if name not in layout.detail._fields:
        return at
    index = layout.detail._fields.index(name)
    return read(
        context, builder, layout.children[index], kernel.fields[name], _child(builder, at, layout, index)
    )


@infer_global(len)
class _AlikeLength(AbstractTemplate):
    def generic(self, args: Any, kws: Any) -> Any:
        return types.intp(*args) if isinstance(args[0], AlikeType) else None


@infer_global(operator.getitem)
class _AlikeItem(AbstractTemplate):
    def generic(self, args: Any, kws: Any) -> Any:
        items, index = args
        is_valid = isinstance(items, AlikeType) and isinstance(index, types.Integer)
        return Signature(items.item, (items, types.intp), None) if is_valid else None


@lower_builtin(len, AlikeType)
def _count_alike(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return _load_word(builder, args[0], 1, cgutils.intp_t)


@lower_builtin(operator.getitem, AlikeType, types.intp)
def _index_alike(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    items, block = signature.args[0], _load_word(builder, args[0], 0, cgutils.voidptr_t)
    offset = builder.mul(args[1], cgutils.intp_t(8 * width(items.layout)))
    return read(context, builder, items.layout, items.item, builder.gep(block, [offset], inbounds=True))


def with_kernel_arguments(signature: Any, layouts: list[Layout | None]) -> Any:
    """An entry's signature as its compiled callers see it. Where it takes an address, they pass a kernel."""
    pairs = zip(layouts, signature.args[0], strict=True)
    taken = types.BaseTuple.from_types([type_of(layout) if layout else raw for layout, raw in pairs])
    return signature.replace(args=(taken,))


@lower_builtin(AddressType, AddressType, types.VarArg(types.Any))
def _call_address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    callee = signature.args[0].signature
    convention = context.call_conv
    function_type = convention.get_function_type(callee.return_type, callee.args)
    function = builder.bitcast(args[0], function_type.as_pointer())
    status, value = convention.call_function(builder, function, callee.return_type, callee.args, args[1:])
    with cgutils.if_unlikely(builder, status.is_error):
        convention.return_status_propagate(builder, status)
    return fix_returning_optional(context, builder, callee, status, value)
