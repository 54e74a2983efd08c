import h5py
import numpy as np
import pytest
import scipy.io
from scipy.sparse import csc_array

from hybridlab.substructures.errors import InputError
from hybridlab.substructures.files.matrices import read_matrix

# Not symmetric, so that a transposition shows.
MATRIX = np.array([[2.5, -1, 0], [-3, 2, -1], [0, -1, 1]])
MARKET = "%%MatrixMarket matrix coordinate real "


@pytest.mark.parametrize(
    "text",
    [
        "2.5,-1,0\n-3,2,-1\n0,-1,1",
        "Stiffness\n\n2,5;-1;0\n-3;2;-1\n0;-1;1\n",
        "   2.5e0  -1  0\n  -3  2  -1\n  0  -1  1",
        ",u1,u2,u3\nu1,2.5,-1,0\nu2,-3,2,-1\nu3,0,-1,1",
    ],
)
def test_text(save, text):
    assert np.array_equal(read_matrix(save(text)), MATRIX)


def test_small_whole_numbers_are_not_decimal_commas(save):
    assert read_matrix(save("2,0\n0,1")).tolist() == [[2, 0], [0, 1]]
    assert read_matrix(save("7")).tolist() == [[7]]


@pytest.mark.parametrize("kind", [np.array, csc_array])
@pytest.mark.parametrize("matrix", [MATRIX, MATRIX + MATRIX.T])
def test_matlab_and_matrix_market(tmp_path, kind, matrix):
    scipy.io.savemat(tmp_path / "k.mat", {"K": kind(matrix), "n": 3, "note": "frame"}, do_compression=True)
    scipy.io.mmwrite(tmp_path / "k.mtx", kind(matrix))
    assert np.array_equal(read_matrix(tmp_path / "k.mat"), matrix)
    assert np.array_equal(read_matrix(tmp_path / "k.mtx"), matrix)


def test_matlab_7_3(tmp_path):
    path, sparse = tmp_path / "model.mat", csc_array(MATRIX)
    with h5py.File(path, "w", userblock_size=512) as file:
        file["M"] = MATRIX.T
        file["K/data"], file["K/ir"], file["K/jc"] = sparse.data, sparse.indices, sparse.indptr
        file["K"].attrs["MATLAB_sparse"] = 3
        for name in "MK":
            file[name].attrs["MATLAB_class"] = np.bytes_("double")
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")
    assert np.array_equal(read_matrix(path, "M"), MATRIX)
    assert np.array_equal(read_matrix(path, "K"), MATRIX)


@pytest.mark.parametrize(
    ("variables", "variable", "cause"),
    [
        ({"M": MATRIX, "K": MATRIX}, None, 'holds "M", "K"'),
        ({"M": MATRIX}, "K", 'no numeric variable "K"'),
        ({"K": MATRIX * 1j}, None, "not real"),
        ({"K": MATRIX * np.nan}, None, "row 1, column 1"),
        ({"model": {"K": MATRIX}}, None, "struct"),
        ({"K": csc_array((100_000, 100_000))}, None, "limit"),
    ],
)
def test_doubtful_matlab_files(tmp_path, variables, variable, cause):
    scipy.io.savemat(tmp_path / "k.mat", variables)
    with pytest.raises(InputError, match=cause):
        read_matrix(tmp_path / "k.mat", variable)


@pytest.mark.parametrize("length", [128, 140, 200])
def test_matlab_file_cut_short(tmp_path, save, length):
    scipy.io.savemat(tmp_path / "k.mat", {"K": MATRIX})
    with pytest.raises(InputError, match=r"cut short|no plain vector"):
        read_matrix(save((tmp_path / "k.mat").read_bytes()[:length]))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1,2,3\n4,5,6", "must be square"),
        ("1 2 3\n4 5\n6 7 8", "line 2 has 2 cells"),
        ("1.5,2,0\n3,4,0\n5,6", "line 3, column 3"),
        ("u1 (kN/m),u2 (kN/m)\n1,2\n3,4", "no units"),
        (MARKET + "general\n2 2 1\n1 1 2,5", "line 3"),
        (MARKET + "general\n2 2 2\n1 1 2.5", "announces 2 entries"),
        (MARKET + "general\n2 2 1\n3 1 2.5", "not a valid Matrix Market"),
        (MARKET + "general\n900000 900000 1\n1 1 2.5", "limit"),
        (MARKET + "symmetric\n2 2 2\n1 2 2.5\n2 1 2.5", "both triangles"),
        ("%%MatrixMarket matrix coordinate pattern general\n2 2 1\n1 1", "pattern"),
    ],
)
def test_doubtful_text(save, text, cause):
    with pytest.raises(InputError, match=cause):
        read_matrix(save(text))
