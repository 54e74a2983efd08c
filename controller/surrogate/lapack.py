"""BLAS and LAPACK for compiled code. SciPy's own wrappers hold the GIL, so threads would queue for them."""

from typing import Any

from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import get_cython_function_address, intrinsic

# Fortran reads the first byte of each.
LOWER, UPPER, LEFT, PLAIN, TRANSPOSED = b"LULNT"


def _routine(library: str, name: str) -> Any:
    """It takes one tuple of Fortran's arguments, and returns the last of them, which is LAPACK's status."""
    # Code that calls a name can be cached on disk, and code that calls an address cannot.
    symbol = f"hybridlab_{name}"
    binding.add_symbol(symbol, get_cython_function_address(f"scipy.linalg.cython_{library}", name))

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pointers = []
        for kind, value in zip(signature.args[0], cgutils.unpack_tuple(builder, values[0]), strict=True):
            if isinstance(kind, types.Array):
                pointers.append(context.make_array(kind)(context, builder, value).data)
            else:
                passed = types.int32 if isinstance(kind, types.Integer) else types.float64
                pointers.append(
                    cgutils.alloca_once_value(builder, context.cast(builder, value, kind, passed))
                )
        prototype = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t] * len(pointers))
        function = cgutils.get_or_insert_function(builder.module, prototype, symbol)
        builder.call(function, [builder.bitcast(pointer, cgutils.voidptr_t) for pointer in pointers])
        return builder.load(pointers[-1])

    return intrinsic(lambda context, arguments: (types.int32(arguments), generate))


dgemm, dsyrk, dtrsm = (_routine("blas", name) for name in ("dgemm", "dsyrk", "dtrsm"))
dgeqrf, dlacpy, dorgqr, dposv, dpotrf, dpotri, dtrtri = (
    _routine("lapack", name) for name in ("dgeqrf", "dlacpy", "dorgqr", "dposv", "dpotrf", "dpotri", "dtrtri")
)
