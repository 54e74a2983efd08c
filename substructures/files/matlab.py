"""The numeric variables of a MATLAB file, of any version from 5 to 7.3."""

import io
import math
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from .text import listed, quoted

MOST_NUMBERS = 25_000_000
_CLASSES = {
    "double",
    "single",
    "sparse",
    *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)),
}


def is_matlab(content: bytes) -> bool:
    return content[126:128] in (b"IM", b"MI") and b"\0" in content[124:126]


def matlab_shapes(content: bytes) -> dict[str, tuple[int, ...]]:
    """The shape of each numeric variable, found without unpacking any."""
    import scipy.io

    with _refusing_damage():
        variables = _hdf5_variables(content) if _is_hdf5(content) else scipy.io.whosmat(io.BytesIO(content))
    shapes = {name: shape for name, shape, kind in variables if kind in _CLASSES and len(shape) == 2}
    if not shapes:
        raise InputError(
            "this MATLAB file holds no plain vector or matrix. Take the numbers out of any struct, cell or "
            "table, and save them as variables of their own."
        )
    return shapes


def matlab_variable(content: bytes, name: str) -> NDArray[np.float64]:
    """One numeric variable, as a dense array of two dimensions."""
    import scipy.io

    shapes = matlab_shapes(content)
    if name not in shapes:
        raise InputError(f"there is no numeric variable {quoted(name)}. The file has {listed(list(shapes))}.")
    if math.prod(shapes[name]) > MOST_NUMBERS:
        raise InputError(
            f"variable {quoted(name)} has more than {MOST_NUMBERS:,} numbers, which is the limit."
        )
    with _refusing_damage():
        if _is_hdf5(content):
            return real_array(_hdf5_array(content, name))
        return real_array(scipy.io.loadmat(io.BytesIO(content), variable_names=[name], spmatrix=False)[name])


def real_array(array: Any) -> NDArray[np.float64]:
    """A dense or sparse array as a dense one of floats."""
    if array.dtype.kind not in "iuf":
        raise InputError("the numbers are not real ones. Save the real part alone.")
    if hasattr(array, "check_format"):
        array.check_format(full_check=True)
    return np.asarray(array.toarray() if hasattr(array, "toarray") else array, dtype=float)


@contextmanager
def _refusing_damage() -> Iterator[None]:
    from scipy.io.matlab import MatReadError

    try:
        yield
    except InputError:
        raise
    except MatReadError, OSError, ValueError, TypeError, LookupError, zlib.error:
        raise InputError("this MATLAB file is damaged or cut short. Save or copy it again.") from None


def _is_hdf5(content: bytes) -> bool:
    return content[512:516] == b"\x89HDF"


def _hdf5_variables(content: bytes) -> list[tuple[str, tuple[int, ...], str]]:
    import h5py

    with h5py.File(io.BytesIO(content), "r") as file:
        items = [(name, item) for name, item in file.items() if "MATLAB_class" in item.attrs]
        return [
            (name, _hdf5_shape(item), np.bytes_(item.attrs["MATLAB_class"]).decode()) for name, item in items
        ]


def _hdf5_shape(item: Any) -> tuple[int, ...]:
    if "MATLAB_sparse" in item.attrs:
        return int(item.attrs["MATLAB_sparse"]), len(item["jc"]) - 1
    return getattr(item, "shape", ())[::-1]


def _hdf5_array(content: bytes, name: str) -> Any:
    import h5py
    from scipy.sparse import csc_array

    with h5py.File(io.BytesIO(content), "r") as file:
        item: Any = file[name]
        if "MATLAB_sparse" not in item.attrs:
            return item[()].T
        shape = _hdf5_shape(item)
        if "data" not in item:
            return np.zeros(shape)
        return csc_array((item["data"][()], item["ir"][()], item["jc"][()]), shape=shape)
