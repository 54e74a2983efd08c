"""The LAPACK routines that take cubic time. SciPy's wrappers of them hold the GIL, so threads would queue.

Each works in place on the lower triangle of a square array in Fortran order.
"""

from collections.abc import Callable
from ctypes import CFUNCTYPE, byref, c_int, c_void_p

from numba.extending import get_cython_function_address

from .arrays import Floats


def _routine(name: str, *flags: bytes) -> Callable[[Floats], bool]:
    address = get_cython_function_address("scipy.linalg.cython_lapack", name)
    function = CFUNCTYPE(None, *[c_void_p] * (len(flags) + 4))(address)

    def succeeds(matrix: Floats) -> bool:
        assert matrix.flags.f_contiguous
        size, status = byref(c_int(len(matrix))), c_int()
        function(*flags, size, matrix.ctypes.data, size, byref(status))
        return status.value == 0

    return succeeds


cholesky = _routine("dpotrf", b"L")
invert_from_cholesky = _routine("dpotri", b"L")
invert_triangle = _routine("dtrtri", b"L", b"N")
