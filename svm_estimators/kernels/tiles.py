"""Kernel values at speed: what the dense and the sparse sweep share.

Most of the time of a large fit, and of any prediction, goes into values k(z, x). Each built-in
kernel is a function of s = z·x, or for RBF of s = −½‖z − x‖² = z·x − ½‖z‖² − ½‖x‖². So a sweep
takes a tile of some z (its rows) by some x (its columns), small enough for the processor's cache:

    start each s at −½‖z‖² − ½‖x‖² (the two `halves`, which are zero except for RBF), add the dot
    product, apply the kernel's function, and write the result to an Output.

The x are first laid out in panels. A panel has as many points as a register has lanes, side by
side, so that one load gets a feature of them all. The same code serves float64 and float32.
"""

import math
from typing import NamedTuple

import numpy as np

from ..arrays import Array, Reals
from ..compiling import inner, inner_sum
from ..lesson import svm

BUILT_IN = ("linear", "poly", "rbf", "sigmoid")  # the kernels that a sweep knows

# The rows in a tile: few enough for it to stay in the CPU cache. This must be a multiple of 6,
# because _dense_tile takes six rows at a time.
TILE_ROWS = 24
SLAB = 256  # the features that _dense_tile takes at once, so that they stay in the cache


_LINEAR, _POLY, _RBF, _SIGMOID = range(4)  # their places in BUILT_IN

Numbers = tuple[int, float, int, float]  # a Formula as compiled code takes it, without its name


def numbers_of(formula: svm.Formula) -> Numbers:
    kernel, gamma, degree, coef0 = formula
    return BUILT_IN.index(kernel), float(gamma), int(degree), float(coef0)


_SINGLE_SERIES = tuple(map(np.float32, svm.series_for_exp2(5)))  # good to 7 digits


@inner
def _single_exp2(x: np.float32) -> np.float32:
    """svm.exp2 in float32. Each constant needs that type, or the arithmetic is in float64."""
    rounder = np.float32(1.5 * 2.0**23 + 127)
    x = max(x, np.float32(-60))
    rounded = np.float32(x + rounder)
    r = x - (rounded - rounder)
    series = _SINGLE_SERIES[0]
    for k in range(1, len(_SINGLE_SERIES)):
        series = series * r + _SINGLE_SERIES[k]
    return series * np.int32(rounded.view(np.int32) << 23).view(np.float32)


@inner
def apply_kernel(numbers: Numbers, s: Reals, spare: Reals) -> None:
    """Turn each s into k(z, x). These are svm.KERNELS, as loops for a sweep to compile in."""
    kind, gamma, degree, coef0 = numbers
    real = s.dtype.type
    if kind == _RBF:
        factor = real(2 * gamma / math.log(2))
        for t in range(len(s)):
            x = factor * s[t]
            if s.itemsize == 4:
                s[t] = _single_exp2(np.float32(x))
            else:
                s[t] = svm.exp2(max(np.float64(x), -800.0))  # numbers near the least float are slow
    elif kind == _POLY:
        for t in range(len(s)):
            spare[t] = real(gamma) * s[t] + real(coef0)
            s[t] = 1
        for _ in range(degree):
            for t in range(len(s)):
                s[t] *= spare[t]
    elif kind == _SIGMOID:
        for t in range(len(s)):
            s[t] = math.tanh(gamma * s[t] + coef0)


class Output(NamedTuple):
    """Where a sweep delivers its values. Each array that is not wanted is empty."""

    K: Reals  # K[:, left:] = values
    left: int
    coef: Reals  # sums += values @ coef
    sums: Array
    row_coef: Array  # column_sums += row_coef @ values
    column_sums: Array


@inner_sum
def deliver(values: Reals, r: int, first: int, out: Output) -> None:
    """The values are those of row r, from column `first` on."""
    if len(out.K):
        target = out.K[r, out.left + first :]
        for t in range(len(values)):
            target[t] = values[t]
    if len(out.sums):
        coef = out.coef[first:]
        total = values.dtype.type(0)
        for t in range(len(values)):
            total += values[t] * coef[t]
        out.sums[r] += total
    if len(out.column_sums):
        column_sums, factor = out.column_sums[first:], out.row_coef[r]
        for t in range(len(values)):
            column_sums[t] += factor * values[t]


@inner
def tile_height(rows: int) -> int:
    """The rows of a tile's buffer: a multiple of 6, plus one scratch row for apply_kernel."""
    return min((rows + 5) // 6 * 6, TILE_ROWS) + 1


FAR = 200  # beyond γ‖z‖² of this, RBF's s would lose more than three digits


@inner
def trusted_below(gamma: float, z_half: float) -> float:
    """For a z far from the centre, z·x − ½‖z‖² − ½‖x‖² cancels and loses its digits. Any s from
    this value up must be measured again. Below it k < 1e-22, even after float32's errors."""
    if -2 * gamma * z_half > FAR:
        return -25 / gamma + 1e-3 * z_half
    return np.inf
