"""BLAS and LAPACK for compiled code. SciPy's own wrappers hold the GIL, so threads would queue for them."""

from typing import Any

from llvmlite import binding, ir
from numba import types
from numba.extending import get_cython_function_address, intrinsic

# Fortran reads the first byte of each.
LOWER, UPPER, LEFT, PLAIN, TRANSPOSED = b"LULNT"
_ADDRESS = ir.IntType(8).as_pointer()


def _on_stack(builder: Any, value: Any) -> Any:
    # Reserved on entry to the function: in a loop, the stack would grow with each turn.
    with builder.goto_entry_block():
        pointer = builder.alloca(value.type)
    builder.store(value, pointer)
    return pointer


def _routine(library: str, name: str) -> Any:
    """It takes one tuple of Fortran's arguments, and returns the last of them, which is LAPACK's status."""
    # Code that calls a name can be cached on disk, and code that calls an address cannot.
    symbol = f"hybridlab_{name}"
    binding.add_symbol(symbol, get_cython_function_address(f"scipy.linalg.cython_{library}", name))

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pointers = []
        for index, kind in enumerate(signature.args[0]):
            value = builder.extract_value(values[0], index)
            if isinstance(kind, types.Array):
                pointers.append(context.make_array(kind)(context, builder, value).data)
            else:
                passed = types.int32 if isinstance(kind, types.Integer) else types.float64
                pointers.append(_on_stack(builder, context.cast(builder, value, kind, passed)))
        prototype = ir.FunctionType(ir.VoidType(), [_ADDRESS] * len(pointers))
        function = builder.module.globals.get(symbol) or ir.Function(builder.module, prototype, symbol)
        builder.call(function, [builder.bitcast(pointer, _ADDRESS) for pointer in pointers])
        return builder.load(pointers[-1])

    return intrinsic(lambda context, arguments: (types.int32(arguments), generate))


dgemm, dsyrk, dtrsm = (_routine("blas", name) for name in ("dgemm", "dsyrk", "dtrsm"))
dgeqrf, dlacpy, dorgqr, dposv, dpotrf, dpotri, dtrtri = (
    _routine("lapack", name) for name in ("dgeqrf", "dlacpy", "dorgqr", "dposv", "dpotrf", "dpotri", "dtrtri")
)
