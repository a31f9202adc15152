"""Signatures and addresses of functions that the user decorated with `numba.njit`."""

from typing import Any

import numba


def compile_for(dispatcher: Any, example_args: tuple[Any, ...]) -> Any:
    """Compile the function for arguments like these, and return its signature."""
    argument_types = tuple(map(numba.typeof, example_args))
    signature = numba.typeof(dispatcher).get_call_type(dispatcher.typingctx, argument_types, {})
    if signature is None:
        dispatcher(*example_args)  # Raises numba's own description of the mismatch.
    return signature


def without_defaults(signature: Any) -> Any:
    """An argument left at its default is a constant of the compiled function, and is not passed."""
    passed = [each for each in signature.args if not isinstance(each, numba.types.Omitted)]
    return signature.return_type(*passed)


def address_of(dispatcher: Any, signature: Any) -> int:
    code = dispatcher.overloads[signature.args]
    return code.library.get_pointer_to_function(code.fndesc.llvm_func_name)
