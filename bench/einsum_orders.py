#!/usr/bin/env python3
"""Compares the flops of Weft's contraction paths with opt_einsum's, on its random networks.

Usage: bench/einsum_orders.py build/.libs/libweft.so    (needs opt_einsum, numpy, pytest)
"""

import ctypes
import importlib
import statistics
import sys
import time
from collections.abc import Sequence
from ctypes import POINTER, c_bool, c_char_p, c_double, c_int, c_int64, c_void_p

opt_einsum = importlib.import_module("opt_einsum")
testing = importlib.import_module("opt_einsum.testing")

WEFT_F64 = 1
LABELS = [byte for byte in range(1, 256) if chr(byte) not in " ,->."]
Shapes = Sequence[Sequence[int]]


class Operand(ctypes.Structure):
    """weft_dry_operand"""

    _fields_ = [
        ("labels", c_char_p),
        ("extents", POINTER(c_int64)),
        ("symmetry", c_char_p),
        ("mapping", c_char_p),
    ]


class Job(ctypes.Structure):
    """weft_dry_job"""

    _fields_ = [
        ("type", c_int),
        ("input_count", c_int),
        ("inputs", POINTER(Operand)),
        ("output", Operand),
        ("ranks", c_int),
        ("options", c_char_p),
        ("every_rank", c_bool),
    ]


class Order(ctypes.Structure):
    """The start of weft_order"""

    _fields_ = [("step_count", c_int), ("steps", c_void_p), ("flops", c_double)]


def count_weft_flops(weft: ctypes.CDLL, equation: str, shapes: Shapes) -> float:
    terms = equation.replace("->", ",").split(",")
    extents = {
        symbol: extent
        for term, shape in zip(terms, shapes)
        for symbol, extent in zip(term, shape)
    }
    labels = dict(zip(extents, LABELS))
    *inputs, output = (
        Operand(
            bytes(labels[symbol] for symbol in term),
            (c_int64 * len(term))(*(extents[symbol] for symbol in term)),
        )
        for term in terms
    )
    job = Job(WEFT_F64, len(inputs), (Operand * len(inputs))(*inputs), output, 1)
    order = POINTER(Order)()
    if weft.weft_dry_order(ctypes.byref(job), ctypes.byref(order)) != 0:
        sys.exit(weft.weft_last_error().decode(errors="replace"))
    flops = float(order.contents.flops)
    weft.weft_order_destroy(order)
    return flops


def compare(weft: ctypes.CDLL, tensors: int, networks: int, method: str) -> bool:
    """Prints a row, and returns whether Weft meets its target."""
    ratios, seconds = [], []
    for seed in range(networks):
        equation, shapes = testing.rand_equation(
            tensors,
            2 + seed % 3 if tensors <= 100 else 2,
            n_out=seed % 4,
            global_dim=seed % 5 == 4,
            seed=seed,
        )
        start = time.process_time()
        flops = count_weft_flops(weft, equation, shapes)
        seconds.append(time.process_time() - start)
        _, info = opt_einsum.contract_path(
            equation, *shapes, shapes=True, optimize=method
        )
        ratios.append(flops / float(info.opt_cost))
    worse = sum(ratio > 1 + 1e-12 for ratio in ratios)
    better = sum(ratio < 1 - 1e-12 for ratio in ratios)
    mean = statistics.geometric_mean(ratios)
    print(
        f"{tensors:7} {method:8} {better:6} {networks - better - worse:5} {worse:5}"
        f" {mean:10.3g} {max(ratios):8.3g} {1e3 * statistics.median(seconds):8.2f}"
    )
    return mean <= 1 if method == "greedy" else worse == 0


def main() -> int:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    weft = ctypes.CDLL(sys.argv[1])
    weft.weft_last_error.restype = c_char_p
    print("tensors against  better equal worse mean ratio    worst       ms")
    cases = [(tensors, 20, "optimal") for tensors in range(3, 9)]
    cases += [(9, 10, "optimal"), (10, 10, "optimal"), (12, 50, "dp")]
    cases += [(30, 30, "greedy"), (100, 30, "greedy"), (240, 10, "greedy")]
    return 0 if all([compare(weft, *case) for case in cases]) else 1


if __name__ == "__main__":
    sys.exit(main())
