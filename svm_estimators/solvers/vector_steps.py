"""SMO's pair steps, with SIMD.

This is svm.pair_steps, several times as fast. There, the two argmax searches that select a pair do
not vectorise. A maximum of integers does, and floats can be ordered by their bits. So each score
becomes an integer key, with its index in the lowest bits. The chosen pair's score is then only
within about a thousandth of the best, which does no harm.
"""

from typing import NamedTuple

import numpy as np

from .. import thresholds
from ..arrays import Array, Index, Real, Reals
from ..compiling import compiled, inner
from ..lesson import svm


@inner
def _key(score: Real, index: int, index_bits: np.int32) -> np.int32:
    """The casts keep the arithmetic in 32 bits, where Numba would widen it to 64."""
    bits = np.float32(score).view(np.int32)
    flips = np.int32(bits >> 31) & np.int32(2**31 - 1)  # a negative float's bits sort backwards
    return np.int32(np.int32(bits ^ flips) & ~index_bits | np.int32(index))


class RowsOfK(NamedTuple):
    """A problem's K, whose row i is values[slots[i]]. In small.py, many variables have none."""

    values: Reals
    slots: Index
    diagonal: Reals


class _Choices(NamedTuple):
    """What the searches read, in K's precision. A bar is 0, or ∞ where a bound is in the way."""

    g: Reals
    diagonal: Reals
    rise_bar: Reals
    fall_bar: Reals
    index_bits: np.int32


@inner
def _update_and_find_riser(choices: _Choices, t: Real, K_i: Reals, K_j: Reals, near: Real) -> int:
    """Take a step into g, and find the next i. Keys are finest for a g close to `near`."""
    g = choices.g
    best = np.int32(-(2**31))
    for k in range(len(g)):
        g[k] -= t * (K_i[k] - K_j[k])
        best = max(best, _key(g[k] - near - choices.rise_bar[k], k, choices.index_bits))
    return int(best & choices.index_bits)


@inner
def _find_partner(choices: _Choices, i: int, K_i: Reals, tol: float) -> int:
    """The j that gains most by falling, or −1 if no gᵢ − gⱼ > tol."""
    g_i, K_ii = choices.g[i] - choices.rise_bar[i], choices.diagonal[i]
    least_curvature = np.float32(np.finfo(K_i.dtype).eps * abs(K_ii) + 1e-30)
    best = np.int32(0)
    is_violated = False
    for k in range(len(K_i)):
        slope = max(np.float32(g_i - choices.g[k] - choices.fall_bar[k]), np.float32(0))
        curvature = max(np.float32(K_ii + choices.diagonal[k] - K_i[k] - K_i[k]), least_curvature)
        best = max(best, _key(slope * slope / curvature, k, choices.index_bits))
        is_violated |= bool(slope > np.float32(tol))
    return int(best & choices.index_bits) if is_violated else -1


@inner
def _set_bars(choices: _Choices, k: int, beta: float, lo: float, hi: float) -> None:
    choices.rise_bar[k] = 0.0 if beta < hi else np.inf
    choices.fall_bar[k] = 0.0 if beta > lo else np.inf


@compiled
def vector_steps(
    rows: RowsOfK, g: Array, beta: Array, lo: Array, hi: Array, tol: float, limit: int
) -> int:
    """svm.pair_steps, in either precision. It may stop early if float32 cannot rank the gains."""
    K, slots, diagonal = rows
    real, m = K.dtype.type, len(g)
    scratch = np.empty((3, m), K.dtype)
    index_bits = np.int32((2 << int(np.log2(m))) - 1)  # a run of ones that covers any index
    choices = _Choices(scratch[0], diagonal, scratch[1], scratch[2], index_bits)
    b = 0.0  # measure g from a free variable's, to save digits
    for k in range(m):
        if lo[k] < beta[k] < hi[k]:
            b = g[k]
    for k in range(m):
        choices.g[k] = g[k] - b
        _set_bars(choices, k, beta[k], lo[k], hi[k])
    n_iter = i = j = 0
    t = near = 0.0  # so the first update changes nothing
    while True:
        i = _update_and_find_riser(choices, real(t), K[slots[i]], K[slots[j]], real(near))
        near = choices.g[i]
        j = _find_partner(choices, i, K[slots[i]], max(tol, 4 * svm.EPS * abs(near + b)))
        if n_iter == limit or j < 0 or not choices.g[i] > choices.g[j] + choices.fall_bar[j]:
            break
        K_ij = np.float64(K[slots[i], j])
        curvature = svm.pair_curvature(np.float64(diagonal[i]), np.float64(diagonal[j]), K_ij)
        t = min((near - choices.g[j]) / curvature, hi[i] - beta[i], beta[j] - lo[j])
        beta[i] = svm.towards(beta[i], t, hi[i])
        beta[j] = svm.towards(beta[j], -t, lo[j])
        _set_bars(choices, i, beta[i], lo[i], hi[i])
        _set_bars(choices, j, beta[j], lo[j], hi[j])
        n_iter += 1
    for k in range(m):
        g[k] = choices.g[k] + b
    return n_iter


def quickest_steps(
    K: Array, g: Array, beta: Array, lo: Array, hi: Array, tol: float, limit: int
) -> int:
    """Take SIMD steps if the block is large or in float32. They rank pairs in float32 and may stop
    early, so a float64 block is finished by svm.pair_steps."""
    is_exact = K.dtype == np.float64
    n_iter = 0
    if len(g) >= thresholds.VECTOR_STEPS or not is_exact:
        rows = RowsOfK(K, np.arange(len(K)), K.diagonal().copy())
        n_iter += vector_steps(rows, g, beta, lo, hi, tol, limit)
        if not is_exact or not svm.violation_of(g, beta, lo, hi) > tol:
            return n_iter
    if n_iter < limit:
        n_iter += svm.pair_steps(K, g, beta, lo, hi, tol, limit - n_iter)
    return n_iter
