#!/usr/bin/env python3
"""Checks weft contract against numpy.einsum, on files that NumPy writes and reads.

Usage: bench/against_numpy.py mpirun -n 3 build/tools/weft    (needs numpy)
"""

import importlib
import itertools
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

numpy = importlib.import_module("numpy")

CASES: list[tuple[str, list[tuple[int, ...]]]] = [
    ("ik,kj->ij", [(70, 90), (90, 110)]),
    ("ik, kj", [(5, 6), (6, 7)]),
    ("ba", [(300, 200)]),
    ("aB,Bc,cA", [(2, 3), (3, 4), (4, 5)]),
    ("ii", [(6, 6)]),
    ("ii->i", [(6, 6)]),
    ("i,i", [(9,), (9,)]),
    (",ab->ba", [(), (2, 3)]),
    ("", [()]),
    ("...ij,...jk->...ik", [(4, 1, 2, 3), (5, 3, 6)]),
    ("i...,...i", [(3, 4, 5), (5, 3)]),
    ("a...b->b...a", [(20, 30, 40, 7)]),
    ("...,...", [(1, 3), (2, 1)]),
    ("ij,jk->ik", [(4, 1), (5, 3)]),
    ("ij,jk->ik", [(4, 0), (0, 3)]),
    ("ij,jk->ik", [(0, 2), (2, 3)]),
    ("ik,ik,ikl,lj->ijkl", [(3, 4), (3, 4), (3, 4, 5), (5, 6)]),
    ("pa,qb,abcd,rc,sd->pqrs", [(7, 8), (7, 8), (8, 8, 8, 8), (7, 8), (7, 8)]),
    ("ij,kl->", [(3, 4), (5, 6)]),
]
DTYPES = "<f8 >f8 <f4 >c16 <i4 >i8 |u1 <c8 >f2 |b1 >u2 |i1 >c8 <u8 >f4 <i2 >u4".split()
FORMS = list(itertools.product("CF", [(1, 0), (2, 0), (3, 0)]))


def check_case(
    subscripts: str,
    shapes: list[tuple[int, ...]],
    file_indices: Iterator[int],
    directory: Path,
) -> bool:
    """Each file takes the next dtype, order and version."""
    arrays, paths = [], []
    for shape, file_index in zip(shapes, file_indices):
        dtype = numpy.dtype(DTYPES[file_index % len(DTYPES)])
        order, version = FORMS[file_index % len(FORMS)]
        low = 0 if dtype.kind in "ub" else -4
        real, imag = numpy.random.default_rng(file_index).uniform(low, 5, (2, *shape))
        values = real + 1j * imag if dtype.kind == "c" else real
        array = numpy.array(values > 2 if dtype.kind == "b" else values, order=order)
        arrays.append(array.astype(dtype))
        paths.append(directory / f"{file_index}.npy")
        with paths[-1].open("wb") as file:
            numpy.lib.format.write_array(file, arrays[-1], version)
    result = directory / "result.npy"
    command = [*sys.argv[1:], "contract", subscripts, *map(str, paths)]
    subprocess.run([*command, "-o", str(result)], check=True, timeout=60)
    actual = numpy.load(result)
    expected = numpy.einsum(subscripts, *(array.astype(complex) for array in arrays))
    tolerance = 100 * numpy.finfo(actual.dtype).eps * abs(expected).max(initial=1)
    return actual.shape == expected.shape and bool(
        (abs(actual - expected) <= tolerance).all()
    )


def main() -> int:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    file_indices = itertools.count()
    with tempfile.TemporaryDirectory() as directory:
        failures = [
            case
            for case in 2 * CASES
            if not check_case(*case, file_indices, Path(directory))
        ]
    print(f"{2 * len(CASES) - len(failures)} agree", *failures, sep="\nwrong: ")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
