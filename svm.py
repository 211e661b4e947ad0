"""svm.py: kernel support vector machines in one file, written to be read.

    >>> model = SVC(kernel="linear", C=10).fit([[0, 0], [0, 1], [2, 0]], ["no", "no", "yes"])
    >>> model.predict([[0.5, 3], [1.5, 3]]).tolist()
    ['no', 'yes']
    >>> bool(model.kkt_violation_[0] <= model.tol)  # the proof: optimal to within tol
    True

Contents. Each section uses only those above it, and 1 to 4 are the whole lesson.

    1. Kernels and the Gram matrix          5. Kernel sums at speed
    2. The dual problem                     6. Small problems: the same SMO on rows as needed
    3. Projected gradient descent           7. Large problems: the same SMO on blocks
    4. Sequential minimal optimisation      8. Estimators: SVC, SVR, OneClassSVM; save and load
                                            9. Plots

Notation, in the prose and in the code.

    xᵢ, yᵢ    a training point and its label, +1 or −1
    K         the Gram matrix, Kᵢⱼ = k(xᵢ, xⱼ)
    αᵢ, Cᵢ    the weight of point i in the model, and its limit: 0 ≤ αᵢ ≤ Cᵢ
    βᵢ        yᵢαᵢ, the weight with its sign. These sum to Δ, which is 0 for a classifier
    loᵢ, hiᵢ  the box that βᵢ must stay in: [0, Cᵢ] if yᵢ = +1, and [−Cᵢ, 0] if yᵢ = −1
    f, b      the model and its intercept: f(x) = Σ βᵢ k(xᵢ, x) + b
    q, g      the targets (a classifier's are its labels) and what is left of them, g = q − Kβ

Left out: probabilities, ν-SVC, ν-SVR and sparse storage. It needs NumPy and Numba, and matplotlib
to plot. With NUMBA_DISABLE_JIT=1 it is plain Python that a debugger can step through.
"""

import bisect
import contextlib
import copy
import inspect
import itertools
import json
import math
import numbers
import os
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar, cast

import numba
import numpy as np
from numba.extending import lower_builtin, register_jitable, type_callable
from numpy.typing import ArrayLike, NDArray

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from typing_extensions import Self

__version__ = "1.0.0"
__all__ = [
    *("gram", "project", "solve_pgd", "solve_smo", "Solution", "ConvergenceWarning"),
    *("kkt_violation", "recover_b", "recover_w", "SVC", "SVR", "OneClassSVM", "load"),
    *("plot_decision_boundary", "plot_convergence"),
]

_Array = NDArray[np.float64]
_Index = NDArray[np.intp]
_Function = TypeVar("_Function", bound=Callable[..., Any])
_EPS = sys.float_info.epsilon
_NOT_NUMBERS = (str, bytes, np.datetime64, np.timedelta64)
_MAX_BYTES = 4 * 2**30  # the largest Gram matrix, or dense copy of sparse input, that we build
_OPTIONS: dict[str, Any] = dict(fastmath={"contract"}, error_model="numpy", no_cfunc_wrapper=True)


def _compiled(function: _Function) -> _Function:
    """numba.njit, cached on disk wherever a copy of this file can be cached.

    It must not return an array that it was given, or one in a tuple: Ctrl-C would be a SystemError.
    """
    options: dict[str, Any] = _OPTIONS | {"nogil": True, "_nrt": True}
    function.__qualname__ = f"{__name__}.{function.__name__}"  # one cache per import name
    if getattr(sys.modules.get(__name__), "__file__", None) == function.__code__.co_filename:
        with contextlib.suppress(RuntimeError):  # no folder is writable
            if os.path.isfile(function.__code__.co_filename):
                return cast(_Function, numba.njit(cache=True, **options)(function))
    return cast(_Function, numba.njit(**options)(function))


def _inner(function: _Function, **options: Any) -> _Function:
    """Compile as part of the compiled code that calls it, which is quicker to build and to call.

    It counts no references (_nrt), so it must not make or return an array. Python runs it as is.
    """
    return register_jitable(**_OPTIONS | options, _nrt=False)(function)


def _wide() -> None:
    """Let the caller use 512-bit vectors if there are any. On Intel, LLVM would leave them idle."""


@lower_builtin(_wide)  # type: ignore[no-untyped-call, untyped-decorator]
def _ask_for_wide(context: Any, builder: Any, *_: Any) -> Any:
    set.add(builder.function.attributes, '"prefer-vector-width"="512"')
    return context.get_dummy_value()


type_callable(_wide)(lambda _: lambda: numba.types.none)


# Compiled code checks nothing, so every argument passes one of these first. Skip them for now.


def _require(condition: object, message: str) -> None:
    if not condition:
        raise ValueError(message)


def _one_of(name: str, value: Any, *allowed: str) -> None:
    if not (isinstance(value, str) and value in allowed):
        raise ValueError(f"{name} must be one of {allowed}; got {value!r}.")


def _number(name: str, value: Any, allowed: str, whole: bool = False) -> float:
    """`value`, if it lies in the interval `allowed`, which is written like "(0, 1]"."""
    low, high = map(float, allowed[1:-1].split(","))
    closed = (low,) * (allowed[0] == "[") + (high,) * (allowed[-1] == "]")
    is_number = isinstance(value, numbers.Real) and not (whole and float(value) % 1)
    if not (is_number and (low < value < high or value in closed)):
        raise ValueError(f"{name} must be a {'whole ' * whole}number in {allowed}; got {value!r}.")
    return float(value)


def _require_room(what: str, n: int, m: int, advice: str) -> None:
    size = f"{8 * n * m:,} bytes for {n:,} × {m:,} values"
    _require(8 * n * m <= _MAX_BYTES, f"{what} needs {size}; the limit is {_MAX_BYTES:,}. {advice}")


def _floats(name: str, value: Any, finite: bool = True) -> _Array:
    """Any table of numbers as a C-ordered float64 view that cannot change the caller's data."""
    if hasattr(value, "toarray"):  # SciPy's sparse formats
        advice = "Use fewer rows or features, or a sparse solver such as scikit-learn's."
        _require_room(f"A dense copy of sparse {name}", value.shape[0], value.shape[-1], advice)
        value = value.astype(float).toarray(order="C")
    _require(not np.ma.is_masked(value), f"{name} has masked values; fill or drop them.")
    try:
        array = np.asarray(value)
    except ValueError as error:
        raise ValueError(f"The rows of {name} must all have the same length.") from error
    _require(array.dtype.kind != "c", f"Complex data not supported, but {name} is complex.")
    if array.dtype.kind not in "biuf":
        for kind in set(map(type, array.flat)):
            if issubclass(kind, _NOT_NUMBERS) or hasattr(kind, "isoformat"):
                found = next(item for item in array.flat if type(item) is kind)
                raise ValueError(f"{name} holds text or dates ({found!r}); encode them as numbers.")
            _require(kind.__name__ != "NAType", f"{name} has missing values; fill or drop them.")
    array = np.require(array, float, ["C", "ALIGNED", "ENSUREARRAY"]).view()
    array.flags.writeable = False
    if finite and not np.isfinite(array).all():
        place = np.argwhere(~np.isfinite(np.atleast_1d(array)))[0].tolist()
        raise ValueError(f"{name}{place} is missing, NaN or infinity; fill or drop it.")
    return array


def _table(name: str, value: Any, finite: bool = True) -> _Array:
    X = _floats(name, value, finite)
    shape = f"(shape={X.shape})"
    _require(X.ndim == 2, f"{name} must be 2-D {shape}. Reshape your data to one row per sample.")
    empty = f"0 {'feature' if len(X) else 'sample'}(s) {shape} while a minimum of 1 is required."
    _require(X.size, f"{name} is empty: {empty}")
    return X


def _vector(name: str, value: Any, n: int, finite: bool = True) -> _Array:
    v = _floats(name, value, finite)
    _require(v.shape == (n,), f"{name} must have length {n}, one per sample; got shape {v.shape}.")
    return v.copy()


def _symmetric(name: str, value: Any, flip: bool = False) -> _Array:
    """K, if it is nearly symmetric. With `flip` Kᵀ, where the difference is more than rounding."""
    K = _table(name, value, finite=False)
    _require(len(K) == K.shape[1], f"{name} must be a square Gram matrix; got shape {K.shape}.")
    u = 2 + np.sin(np.arange(len(K)) ** 2)  # for an irregular u, Ku = Kᵀu is a quick way to pass
    with np.errstate(all="ignore"):
        if abs(K @ u - u @ K).max() <= 1e-14 * len(K) * _largest(K.diagonal()):
            return K
    K = _floats(name, K)
    skew = max(abs(K[i : i + 64, i:] - K[i:, i : i + 64].T).max() for i in range(0, len(K), 64))
    _require(skew <= 1e-6 * _largest(K), f"{name} must be symmetric; K − Kᵀ reaches {skew:.3g}.")
    return _floats(name, K.T) if flip and skew else K


def _largest(A: _Array) -> float:
    return float(max(A.max(), -A.min()))


# ==================================================================================================
# 1. Kernels and the Gram matrix
#
# An SVM separates two classes by a plane, and it will see the points only through their dot
# products. A kernel k(x, z) = φ(x)·φ(z) is the dot product after some map φ into a larger space.
# A plane there is a curve here, and φ itself is never computed. Dot products make βᵀKβ = ‖Σ βᵢφᵢ‖²
# non-negative, so the problems below have no false minima. Sigmoid only imitates one, and may.
#
# The mathematics is in _apply and _kernel_row. Read _exp2(x) as 2ˣ.
# ==================================================================================================

_KERNELS = ("linear", "poly", "rbf", "sigmoid")
_LINEAR, _POLY, _RBF, _SIGMOID = range(4)
_Formula = tuple[int, float, int, float]  # kind, γ, degree, coef0
_TILE = 288  # points handled together. With a power of two, a tile's rows would clash in the cache
_NODES = np.cos(np.pi * np.arange(0.5, 10) / 10) / 2  # Chebyshev's, which spread the error evenly
_SERIES = (*np.polyfit(_NODES, np.expm1(_NODES * math.log(2)) / _NODES, 9).tolist(), 1.0)
_ROUNDER = 1.5 * 2.0**52 + 1023  # x + this holds round(x) + 1023 in its lowest bits


@_inner
def _exp2(x: float) -> float:
    """2ˣ for x ≤ 0. math.exp takes one number at a time; this compiles to four or eight at once.

    2ˣ = 2ᵏ · 2ʳ with k = round(x). A float's exponent bits are k + 1023, and for |r| ≤ ½ a
    polynomial of degree 10 gives 2ʳ to 15 digits.
    """
    x = max(x, -800.0)
    rounded = np.float64(x + _ROUNDER)
    r, series = x - (rounded - _ROUNDER), _SERIES[0]
    for k in range(1, 11, 2):  # Horner's rule, two terms at a time
        series = series * (r * r) + (_SERIES[k] * r + _SERIES[k + 1])
    return series * np.int64(rounded.view(np.int64) << 52).view(np.float64)


@_compiled
def _apply(formula: _Formula, s: _Array) -> None:
    """Turn each s = x·z (for RBF, s = −½‖x − z‖²) into k(x, z).

    linear  x·z                   poly     (γ x·z + coef0)^degree
    rbf     exp(−γ‖x − z‖²)       sigmoid  tanh(γ x·z + coef0)
    """
    _wide()
    kind, gamma, degree, coef0 = formula
    if kind == _RBF:
        for j in range(len(s)):
            s[j] = _exp2(s[j] * (2 * gamma / math.log(2)))
    elif kind == _SIGMOID:
        for j in range(len(s)):
            s[j] = math.tanh(gamma * s[j] + coef0)
    elif kind == _POLY:
        base = np.empty(len(s))
        for j in range(len(s)):
            base[j], s[j] = gamma * s[j] + coef0, 1.0
        for _ in range(degree):
            for j in range(len(s)):
                s[j] *= base[j]


@_inner
def _kernel_row(formula: _Formula, x: _Array, tile: _Array, s: _Array) -> None:
    """sⱼ = k(x, zⱼ) for the points zⱼ that are the columns of `tile`."""
    for j in range(len(s)):
        s[j] = 0.0
    for f in range(len(x)):
        if formula[0] == _RBF:
            for j in range(len(s)):
                s[j] -= 0.5 * (x[f] - tile[f, j]) ** 2
        else:
            for j in range(len(s)):
                s[j] += x[f] * tile[f, j]
    _apply(formula, s)


@_compiled
def _fill_columns(formula: _Formula, X: _Array, tile: _Array, K: _Array, first: int) -> None:
    for i in range(len(X)):
        _kernel_row(formula, X[i], tile, K[i, first : first + tile.shape[1]])


def _formula(kernel: Any, gamma: Any, degree: Any, coef0: Any) -> _Formula:
    _one_of("kernel", kernel, *_KERNELS)
    return (
        _KERNELS.index(kernel),
        _number("gamma", gamma, "[0, 1e300]"),
        int(_number("degree", degree, "[0, 1000]", whole=True)),
        _number("coef0", coef0, "(-inf, inf)"),
    )


def _require_no_overflow(size: float, kernel: Any, gamma: float, degree: int, coef0: float) -> None:
    name = f"The {kernel} kernel with gamma={gamma:g}, degree={degree}, coef0={coef0:g}"
    _require(size < 1e300, f"{name} overflows on this data. Scale X, or lower those values.")


def gram(
    X: ArrayLike,
    Z: ArrayLike | None = None,
    *,
    kernel: str = "rbf",
    gamma: float | None = None,
    degree: int = 3,
    coef0: float = 0.0,
) -> _Array:
    """Kᵢⱼ = k(xᵢ, zⱼ) for the rows of X and Z. By default Z is X and γ is 1 / features.

    >>> gram([[1, 0], [1, 2]], kernel="linear").tolist()
    [[1.0, 1.0], [1.0, 5.0]]
    """
    X = _table("X", X)
    Z = X if Z is None else _table("Z", Z)
    _require(X.shape[1] == Z.shape[1], f"X has {X.shape[1]} features, but Z has {Z.shape[1]}.")
    formula = _formula(kernel, 1 / X.shape[1] if gamma is None else gamma, degree, coef0)
    _require_room("The Gram matrix", len(X), len(Z), "SVC(solver='smo') works without one.")
    X, K = X.copy(), np.empty((len(X), len(Z)))
    for j in range(0, len(Z), _TILE):
        _fill_columns(formula, X, Z[j : j + _TILE].T.copy(), K, j)
    _require_no_overflow(_largest(K), kernel, *formula[1:])
    return K


# ==================================================================================================
# 2. The dual problem
#
# The model is f(x) = w·φ(x) + b. The margin, the strip where |f| < 1, is 2/‖w‖ wide. We want it
# wide, and charge C for each unit ξᵢ by which a point falls short of its own side. The primal:
#
#     minimise  ½‖w‖² + C Σ ξᵢ    subject to  yᵢ f(xᵢ) ≥ 1 − ξᵢ,  ξᵢ ≥ 0.
#
# Drop the constraints, and put prices αᵢ ≥ 0 and μᵢ ≥ 0 on them instead. That is the Lagrangian,
#
#     L = ½‖w‖² + C Σ ξᵢ − Σ αᵢ (yᵢ f(xᵢ) − 1 + ξᵢ) − Σ μᵢ ξᵢ.
#
# Where the constraints hold the new terms only subtract, so for any prices the minimum of L over
# w, b and ξ is a lower bound on the primal. That bound is −∞ unless the derivatives can vanish:
#
#     by w:  w = Σ αᵢyᵢ φ(xᵢ)        by b:  Σ αᵢyᵢ = 0        by ξᵢ:  αᵢ = C − μᵢ ≤ C
#
# and L becomes Σα − ½‖w‖². The best prices raise this bound until it meets the primal. Finding
# them is the dual problem, here negated. A classifier has p = −1 and Δ = 0; with other values the
# same solvers will do regression and find outliers:
#
#     minimise  ½ Σᵢⱼ αᵢαⱼ yᵢyⱼ Kᵢⱼ + pᵀα    subject to  yᵀα = Δ,  0 ≤ αᵢ ≤ Cᵢ.
#
# With β = yα and q = −yp the labels vanish, and this is the form that all code below solves:
#
#     minimise  ½ βᵀKβ − qᵀβ    subject to  Σβ = Δ,  lo ≤ β ≤ hi.
#
# Downhill is g = q − Kβ. To keep Σβ, one βᵢ can rise only if another βⱼ falls, which pays if
# gᵢ > gⱼ. So β is optimal when some number b has every gᵢ that can rise at or below it, and every
# gⱼ that can fall at or above it. These are the Karush-Kuhn-Tucker (KKT) conditions, and that b is
# the intercept. For a classifier yᵢ f(xᵢ) = 1 + yᵢ(b − gᵢ), so they say of each point:
#
#     αᵢ = 0        yᵢ f(xᵢ) ≥ 1    clear of the margin; the model does not need it
#     0 < αᵢ < C    yᵢ f(xᵢ) = 1    a free support vector, on the edge of the margin
#     αᵢ = C        yᵢ f(xᵢ) ≤ 1    a bounded support vector, in the margin or misclassified
# ==================================================================================================


class ConvergenceWarning(UserWarning):
    """A solver stopped above `tol`. Its answer is feasible and usable, but not optimal."""


@dataclass(frozen=True, eq=False)
class Solution:
    """An answer with its certificate. `history` has rows of (steps, objective, violation)."""

    alpha: _Array
    b: float
    objective: float
    kkt_violation: float
    duality_gap: float
    n_iter: int
    converged: bool
    history: _Array


# What g says about a point β. These are loops so that compiled code can call them too.


@_compiled
def _objective(g: _Array, beta: _Array, q: _Array) -> float:
    """½ βᵀKβ − qᵀβ, with q − g for Kβ."""
    total = 0.0
    for i in range(len(g)):
        total -= 0.5 * beta[i] * (q[i] + g[i])
    return total


@_compiled
def _bracket(g: _Array, beta: _Array, lo: _Array, hi: _Array) -> tuple[float, float]:
    """The KKT conditions ask for floor ≤ b ≤ ceiling."""
    floor, ceiling = -np.inf, np.inf
    for i in range(len(g)):
        floor = max(floor, g[i] if beta[i] < hi[i] else -np.inf)
        ceiling = min(ceiling, g[i] if beta[i] > lo[i] else np.inf)
    return floor, ceiling


@_compiled
def _intercept(g: _Array, beta: _Array, lo: _Array, hi: _Array) -> float:
    """A free βᵢ can rise and fall, so b = gᵢ. With none free, take the bracket's middle."""
    total, count = 0.0, 0
    for i in range(len(g)):
        if lo[i] < beta[i] < hi[i]:
            total, count = total + g[i], count + 1
    if count == 0:
        for end in _bracket(g, beta, lo, hi):
            if math.isfinite(end):
                total, count = total + end, count + 1
    return total / max(count, 1)


@_compiled
def _gap(g: _Array, beta: _Array, lo: _Array, hi: _Array, b: float) -> float:
    """Primal minus lower bound: no model beats this one's primal objective by more.

    Each variable adds its pull gᵢ − b times the room it has to follow that pull. With C = ∞ a
    rounding error would cost infinitely much, so there the largest α stands in for C.
    """
    total = largest = 0.0
    for i in range(len(g)):
        largest = max(largest, abs(beta[i]))
    for i in range(len(g)):
        bound = hi[i] if g[i] > b else lo[i]
        bound = math.copysign(largest, bound) if math.isinf(bound) else bound
        total += (g[i] - b) * (bound - beta[i])
    return total


class _Dual:
    """Everything about a dual problem but K, and what g = q − Kβ says about a point β."""

    scale = 1.0  # the size of K's largest entries, which sets the size of rounding errors

    def __init__(self, y: _Array, C: _Array, p: _Array | float = -1.0, delta: float = 0.0) -> None:
        self.y, self.C, self.q, self.delta = y, C, -y * p, delta
        self.lo, self.hi = np.minimum(y * C, 0), np.maximum(y * C, 0)

    def among(self, i: _Index | slice) -> "_Dual":
        """The same problem, looking at the variables i alone."""
        part = type(self)(self.y[i], self.C[i], 0.0, self.delta)
        part.q, part.scale = self.q[i], self.scale
        return part

    def violation(self, g: _Array, beta: _Array) -> float:
        """How far the KKT conditions are from leaving room for a b. Zero at the optimum."""
        floor, ceiling = _bracket(g, beta, self.lo, self.hi)
        return max(floor - ceiling, 0.0)

    def intercept(self, g: _Array, beta: _Array) -> float:
        """OneClassSVM has a rule of its own."""
        return float(_intercept(g, beta, self.lo, self.hi))

    def feasible(self, guess: _Array) -> _Array:
        """Clip `guess` to the box, then fill variables in turn until Σβ = Δ."""
        beta = np.minimum(np.maximum(guess, self.lo), self.hi)
        missing = self.delta - beta.sum()
        if abs(missing) > 1e-13 * abs(beta).sum():
            room = np.minimum(self.hi - beta if missing > 0 else beta - self.lo, abs(missing))
            fill = np.clip(abs(missing) - (room.cumsum() - room), 0, room)
            beta = np.clip(beta + np.sign(missing) * fill, self.lo, self.hi)
        return beta


def _checked_dual(n: int, y: Any, C: Any, p: Any = None, delta: Any = 0.0) -> _Dual:
    y, C = _vector("y", y, n), _floats("C", C, finite=False)
    C = _vector("C", C, n, finite=False) if C.ndim else np.full(n, C)
    _require((abs(y) == 1).all(), f"y must hold only +1 and -1; got {y[abs(y) != 1][:3]}.")
    _require((C >= 0).all(), f"C must not be negative or NaN; got {C.min()}.")
    p = -1.0 if p is None else _vector("p", np.full(n, p) if np.isscalar(p) else p, n)
    dual = _Dual(y, C, p, _number("delta", delta, "(-inf, inf)"))
    low, high = dual.lo.sum(), dual.hi.sum()
    reachable = low * (1 + 1e-13) <= delta <= high * (1 + 1e-13)
    _require(reachable, f"delta={delta} is infeasible: yᵀα can only range over [{low}, {high}].")
    return dual


def _checked_point(K: Any, y: Any, alpha: Any, C: Any, p: Any) -> tuple[_Dual, _Array, _Array]:
    K = _symmetric("K", K)
    dual = _checked_dual(len(K), y, C, p)
    alpha = _vector("alpha", alpha, len(K))
    _require(((alpha >= 0) & (alpha <= dual.C)).all(), "alpha must lie between 0 and C.")
    beta = dual.y * alpha
    return dual, dual.q - K @ beta, beta


def kkt_violation(
    K: ArrayLike, y: ArrayLike, alpha: ArrayLike, C: ArrayLike, p: ArrayLike | None = None
) -> float:
    """max{gᵢ : βᵢ can rise} − min{gⱼ : βⱼ can fall}, or 0 if less. A feasible α is optimal at 0."""
    dual, g, beta = _checked_point(K, y, alpha, C, p)
    return dual.violation(g, beta)


def recover_b(
    K: ArrayLike, y: ArrayLike, alpha: ArrayLike, C: ArrayLike, p: ArrayLike | None = None
) -> float:
    """The b of f(x) = Σ αᵢyᵢ k(xᵢ, x) + b, which puts the free support vectors on the margin."""
    dual, g, beta = _checked_point(K, y, alpha, C, p)
    return dual.intercept(g, beta)


def recover_w(X: ArrayLike, y: ArrayLike, alpha: ArrayLike) -> _Array:
    """w = Σ αᵢyᵢxᵢ. It describes the linear kernel alone, where φ(x) = x."""
    X = _table("X", X)
    return (_checked_dual(len(X), y, 1.0).y * _vector("alpha", alpha, len(X))) @ X


# A solver is a generator. It improves β in place, and now and then yields its step count and a g
# computed anew from β. Whether to stop is decided here, so the proof does not trust the solver.

_Iterates = Iterator[tuple[int, _Array]]
_Callback = Callable[[int, float, float], object]


class _Stop(NamedTuple):
    tol: float
    limit: int


def _stopping_rule(tol: Any, max_iter: Any, default: int) -> _Stop:
    limit = -1 if max_iter is None else _number("max_iter", max_iter, "[-1, inf)", whole=True)
    return _Stop(_number("tol", tol, "(0, inf)"), default if limit == -1 else int(limit))


def _require_bounded(dual: _Dual, g: _Array, beta: _Array, checks: int) -> None:
    """With C = ∞ and overlapping classes, α grows for ever while ‖w‖² = βᵀKβ does not.

    The margin is at most 2‖w‖ / Σα wide. The longer a solver takes, the less thin that has to be.
    """
    alpha, norm = abs(beta), (beta * (dual.q - g)).sum()
    unheld, thin = alpha[np.isinf(dual.C)].sum(), min(1e-18 * checks**2, 1e-13) * dual.scale
    grows = unheld > 0 and unheld > 1e6 * (alpha[np.isfinite(dual.C)].sum() + abs(dual.delta))
    _require(
        math.isfinite(norm) and not (grows and beta @ dual.q > 0 and norm <= thin * unheld**2),
        "The dual has no minimum within float64: the data is not separable with this kernel (in "
        "regression, no f fits within epsilon). Use a smaller, finite C, or scale the features.",
    )


def _certify(
    iterates: _Iterates, dual: _Dual, beta: _Array, stop: _Stop, callback: _Callback | None
) -> Solution:
    """Run a solver until the KKT conditions hold, it stalls, or it reaches the step limit."""
    history: list[tuple[int, float, float]] = []
    best, last_gain = (math.inf, math.inf), 0
    with np.errstate(all="ignore"):
        for n_iter, g in iterates:
            _require_bounded(dual, g, beta, len(history))
            objective, violation = float(_objective(g, beta, dual.q)), dual.violation(g, beta)
            history.append((n_iter, objective, violation))
            if callback is not None:
                callback(n_iter, objective, violation)
            if objective < best[0] or violation < best[1]:
                best, last_gain = (min(best[0], objective), min(best[1], violation)), len(history)
            converged, stalled = violation <= stop.tol, len(history) > 1.25 * last_gain + 30
            if converged or stalled or n_iter >= stop.limit:
                break
    b, bounded = dual.intercept(g, beta), converged or np.isfinite(dual.C).all()
    gap = float(_gap(g, beta, dual.lo, dual.hi, b)) if bounded else math.inf
    return Solution(abs(beta), b, objective, violation, gap, n_iter, converged, np.array(history))


def _warn_unless_converged(solution: Solution, scale: float, stop: _Stop) -> None:
    if solution.converged:
        return
    noise = _EPS * (scale * solution.alpha.sum() + abs(solution.b))
    if noise > solution.kkt_violation / 100:
        why = f"With kernel values up to {scale:.1e}, rounding errors near {noise:.0e} hide any "
        why += "further gain. Scale the features, lower C, gamma or degree, or raise tol."
    elif solution.n_iter >= stop.limit:
        why = "That is the step limit. Raise max_iter; scaled features or a lower C need fewer."
    else:
        why = "It has stalled: K is ill-conditioned, or a fixed step too long. Scale the features."
    found = f"KKT violation {solution.kkt_violation:.3g} > tol={stop.tol:g}"
    message = f"The solver stopped after {solution.n_iter} steps at {found}. {why}"
    warnings.warn(message, ConvergenceWarning, stacklevel=4)


def _solve(
    method: Callable[[_Array, _Dual, _Array], _Iterates],
    problem: tuple[Any, Any, Any, Any, Any],
    alpha0: Any,
    stop: _Stop,
    callback: _Callback | None,
) -> Solution:
    """Check the problem (K, y, C, p, Δ), find a feasible start, and run `method` from there."""
    K = _symmetric("K", problem[0])
    dual = _checked_dual(len(K), *problem[1:])
    dual.scale = _largest(K)
    _require(callback is None or callable(callback), f"callback={callback!r} is not callable.")
    guess = np.zeros(len(K)) if alpha0 is None else dual.y * _vector("alpha0", alpha0, len(K))
    beta = dual.feasible(guess)
    _require(
        alpha0 is None or _largest(beta - guess) <= 1e-8 * abs(guess).sum(),
        "alpha0 is infeasible: it needs 0 ≤ α ≤ C and yᵀα = delta, which project() gives.",
    )
    solution = _certify(method(K, dual, beta), dual, beta, stop, callback)
    _warn_unless_converged(solution, dual.scale, stop)
    return solution


# ==================================================================================================
# 3. Projected gradient descent
#
# Step downhill along g, then go back to the nearest feasible point. Repeat.
# ==================================================================================================

_PGD_LIMIT = 300_000  # iterations, where max_iter is not given


def _project(v: _Array, dual: _Dual) -> _Array:
    """argmin ‖β − v‖² over lo ≤ β ≤ hi and Σβ = Δ.

    Put a price λ on the sum: minimise ½‖β − v‖² + λ(Σβ − Δ) over the box. Now each βᵢ stands
    alone, and its best value is clip(vᵢ − λ). Only the number λ is left to find. As λ rises, Σβ
    falls along straight lines, with a kink wherever a βᵢ meets a bound. So bisect the kinks for
    the line that crosses Δ, and solve on that line.
    """

    def clipped(price: float) -> _Array:
        return np.minimum(np.maximum(v - price, dual.lo), dual.hi)

    for _ in range(3):  # v − λ loses digits if v is huge; projecting v − λ again regains them
        leaves_hi, meets_lo = v - dual.hi, v - dual.lo
        kinks = np.sort(np.concatenate([leaves_hi, meets_lo]))
        kinks = kinks[np.isfinite(kinks)].tolist()
        k = bisect.bisect_left(kinks, True, key=lambda price: clipped(price).sum() <= dual.delta)
        left, right = [-math.inf, *kinks, math.inf][k : k + 2]
        slope = np.count_nonzero((leaves_hi <= left) & (meets_lo >= right))
        if slope:
            known = min(max(0.0, left), right)
            price = known + (clipped(known).sum() - dual.delta) / slope
        else:  # Σβ is flat here, so it meets Δ at one end
            too_low = clipped((left + right) / 2).sum() > dual.delta
            price = kinks[min(k, len(kinks) - 1) if too_low else max(k - 1, 0)]
        beta, v = clipped(price), v - price
        if abs(beta.sum() - dual.delta) <= 8 * _EPS * abs(beta).sum():
            break
    return beta


def project(v: ArrayLike, y: ArrayLike, C: ArrayLike, delta: float = 0.0) -> _Array:
    """The α nearest to v that has 0 ≤ α ≤ C and yᵀα = Δ.

    >>> project([3.0, 1.0, 0.0], [1, -1, -1], C=2).tolist()
    [2.0, 1.5, 0.5]
    """
    v = _floats("v", v)
    _require(v.ndim == 1 and v.size, f"v must be a non-empty vector; got shape {v.shape}.")
    dual = _checked_dual(len(v), y, C, None, delta)
    return abs(_project(dual.y * v, dual))


def _plain_descent(K: _Array, dual: _Dual, beta: _Array, step: float) -> _Iterates:
    """β ← project(β + step · g). It converges for any step below 2 / (K's largest eigenvalue)."""
    for n_iter in itertools.count():
        g = dual.q - K @ beta
        yield n_iter, g
        beta[:] = _project(beta + step * g, dual)


def _accelerated_descent(K: _Array, dual: _Dual, beta: _Array) -> _Iterates:
    """The same step from a point z ahead of β, carried there by momentum, and of its own length.

    A move d is safe if the curvature dᵀKd / dᵀd along it is at most 1 / step. Try a longer step
    each time, and halve it until that holds. If momentum would carry β uphill, stay and drop it.
    """
    safe = 1 / (len(K) * _largest(K) + 1e-100)  # no eigenvalue exceeds n · max |K|
    step, age, g = safe * len(K), 0, dual.q - K @ beta
    z, g_z = beta.copy(), g
    for n_iter in itertools.count():
        yield n_iter, g
        step = min(1.2 * step, 1e12 * safe)
        while True:
            new = _project(z + step * g_z, dual)
            g_new, d = dual.q - K @ new, new - z
            if step <= safe or step * (d @ (g_z - g_new)) <= d @ d:  # g_z − g_new is Kd
                break
            step /= 2
        age += 1
        if d @ (new - beta) < 0:
            age, new, g_new = 0, beta, g
        momentum = age / (age + 3)
        z, g_z = new + momentum * (new - beta), g_new + momentum * (g_new - g)
        beta[:], g = new, g_new


def solve_pgd(
    K: ArrayLike,
    y: ArrayLike,
    C: ArrayLike = 1.0,
    *,
    p: ArrayLike | None = None,
    delta: float = 0.0,
    tol: float = 1e-3,
    max_iter: int | None = None,
    alpha0: ArrayLike | None = None,
    callback: _Callback | None = None,
    step: float | None = None,
) -> Solution:
    """Solve the dual of section 2 by projected gradient descent; a fixed `step` makes it plain.

    It calls callback(steps, objective, violation) on the way to a KKT violation of `tol`.
    """
    stop, method = _stopping_rule(tol, max_iter, _PGD_LIMIT), _accelerated_descent
    if step is not None:
        method = partial(_plain_descent, step=_number("step", step, "(0, 1e100)"))
    return _solve(method, (K, y, C, p, delta), alpha0, stop, callback)


# ==================================================================================================
# 4. Sequential minimal optimisation (SMO)
#
# The smallest move that keeps Σβ raises one βᵢ and lowers one βⱼ by t. The objective changes by
#
#     −t (gᵢ − gⱼ) + ½ t² a,    with curvature  a = Kᵢᵢ + Kⱼⱼ − 2Kᵢⱼ = ‖φ(xᵢ) − φ(xⱼ)‖².
#
# That parabola is lowest at t = (gᵢ − gⱼ) / a, where it has gained (gᵢ − gⱼ)² / 2a. So take the i
# that most wants to rise, then the j with the greatest gain, and step as far as the box allows.
# This is the second-order selection of Fan, Chen and Lin, JMLR 6 (2005). _pair_steps is the whole
# loop. Read _argmax as np.argmax.
# ==================================================================================================

_SMO_LIMIT = 10_000_000  # pair steps, where max_iter is not given


@_inner
def _ordered(x: float) -> Any:
    """An integer that sorts as the float x does: its bits, reversed in order if x is negative."""
    bits = np.float64(x).view(np.int64)
    return bits ^ ((bits >> 63) & (2**63 - 1))


@_inner
def _argmax(score: _Array) -> int:
    """np.argmax(score). The compiler vectorises a search among integers, but not among floats."""
    top, where = -(2**63), len(score) - 1
    for t in range(len(score)):
        top = max(top, _ordered(score[t]))
    for t in range(len(score)):
        where = min(where, t if _ordered(score[t]) == top else len(score))
    return where


@_inner
def _towards(value: float, t: float, bound: float) -> float:
    """value + t, but exactly `bound` if only rounding would keep it from there."""
    return bound if abs(bound - value) - abs(t) <= 1e-14 * (abs(value) + abs(t)) else value + t


@_inner
def _curvature(K_ii: float, K_jj: float, K_ij: float) -> float:
    """The curvature a, kept just above 0 so that a step along a flat line runs to a bound."""
    return max(K_ii + K_jj - 2 * K_ij, _EPS * abs(K_ii) + 1e-100)


@_inner
def _riser(g: _Array, beta: _Array, hi: _Array, score: _Array) -> int:
    """The i with the largest gᵢ, of those that can rise. It leaves that gᵢ in score[i]."""
    for k in range(len(g)):
        score[k] = g[k] if beta[k] < hi[k] else -np.inf
    return _argmax(score)


@_inner
def _partner(
    i: int,
    K_i: _Array,
    diagonal: _Array,
    g: _Array,
    beta: _Array,
    lo: _Array,
    score: _Array,
    tol: float,
) -> int:
    """After _riser, the j that gains most by falling, or −1 if the violation is at most `tol`."""
    g_i, K_ii, violators = score[i], diagonal[i], 0
    for k in range(len(g)):
        slope = g_i - g[k] if beta[k] > lo[k] else 0.0
        gain = slope * slope / _curvature(K_ii, diagonal[k], K_i[k])
        score[k] = gain if slope > 0 else -1.0
        violators += slope > tol
    return _argmax(score) if violators else -1


@_inner
def _step(
    i: int, j: int, K_i: _Array, K_j: _Array, g: _Array, beta: _Array, lo: _Array, hi: _Array
) -> None:
    """Raise βᵢ and lower βⱼ by the best t that the box allows, and keep g = q − Kβ."""
    t = min((g[i] - g[j]) / _curvature(K_i[i], K_j[j], K_i[j]), hi[i] - beta[i], beta[j] - lo[j])
    beta[i], beta[j] = _towards(beta[i], t, hi[i]), _towards(beta[j], -t, lo[j])
    for k in range(len(g)):
        g[k] -= t * (K_i[k] - K_j[k])


@_compiled
def _pair_steps(
    K: _Array, g: _Array, beta: _Array, lo: _Array, hi: _Array, tol: float, limit: int
) -> int:
    """Improve β and g by pairs until the violation is at most `tol`. Return the number of steps."""
    score, diagonal = np.empty(len(g)), np.empty(len(g))
    for k in range(len(g)):
        diagonal[k] = K[k, k]
    for n_iter in range(limit):
        i = _riser(g, beta, hi, score)
        j = _partner(i, K[i], diagonal, g, beta, lo, score, tol)
        if j < 0:
            return n_iter
        _step(i, j, K[i], K[j], g, beta, lo, hi)
    return limit


# Pairs zigzag for millions of steps down a long, narrow valley, which unscaled features or a large
# C create. The cure is to move all free variables at once. Pair each with the same partner r: the
# curvature a becomes the matrix Hᵢⱼ = Kᵢⱼ − Kᵢᵣ − Kᵣⱼ + Kᵣᵣ, and t = (gᵢ − gⱼ) / a becomes Newton's
# step d = H⁻¹(g − gᵣ). The next three functions are linear algebra that Numba lacks without SciPy.


@_compiled
def _cholesky(R: _Array) -> None:
    """Overwrite H's upper triangle with R, where RᵀR = H. Rᵢᵢ = ∞ holds variable i still."""
    for i in range(len(R)):
        row = R[i, i:]
        for k in range(i):
            above, factor = R[k, i:], R[k, i]
            for j in range(len(row)):
                row[j] -= factor * above[j]
        root = math.sqrt(row[0]) if row[0] > 0 else np.inf
        for j in range(len(row)):
            row[j] /= root
        row[0] = root


@_inner
def _hold(R: _Array, k: int) -> None:
    """Take variable k out of H, by rotating row k of R into the rows below: m² work, not m³."""
    for i in range(k + 1, len(R)):
        row, spare = R[i, i:], R[k, i:]
        if row[0] < np.inf:
            length = math.hypot(row[0], spare[0])
            cos, sin = row[0] / length, spare[0] / length
            for j in range(len(row)):
                row[j], spare[j] = cos * row[j] + sin * spare[j], cos * spare[j] - sin * row[j]
    R[k, k] = np.inf


@_inner
def _divide(R: _Array, d: _Array) -> None:
    """Overwrite d with H⁻¹d: substitute forwards through Rᵀ, then backwards through R."""
    for i in range(len(R)):
        d[i] /= R[i, i]
        row, rest, d_i = R[i, i + 1 :], d[i + 1 :], d[i]
        for j in range(len(row) if d_i else 0):
            rest[j] -= row[j] * d_i
    for i in range(len(R) - 1, -1, -1):
        row, rest, d_i = R[i, i + 1 :], d[i + 1 :], d[i]
        for j in range(len(row) if R[i, i] < np.inf else 0):
            d_i -= row[j] * rest[j]
        d[i] = d_i / R[i, i]


@_compiled
def _slide(R: _Array, slope: _Array, beta: _Array, lo: _Array, hi: _Array, limit: int) -> bool:
    """Move along d = H⁻¹ slope, hold the first variable to meet a bound, and go on with the rest.

    The partner r comes last and takes up the sum. Return whether the minimum was reached.
    """
    r, d = len(R), np.empty(len(beta))
    for _ in range(limit):
        for i in range(r):
            d[i] = slope[i]
        _divide(R, d)
        d[r], t, first = 0.0, 1.0, r
        for i in range(r):
            d[r] -= d[i]
        for i in range(r + 1):
            reach = ((hi[i] if d[i] > 0 else lo[i]) - beta[i]) / d[i]
            if d[i] != 0 and reach < t:
                t, first = reach, i
        for i in range(r + 1):
            beta[i] = _towards(beta[i], t * d[i], hi[i] if d[i] > 0 else lo[i])
            slope[i] *= 1 - t
        if first == r:
            return t == 1
        _hold(R, first)
    return False


def _newton_step(K: _Array, g: _Array, beta: _Array, lo: _Array, hi: _Array) -> bool:
    """Head for the minimum over the free variables. Return whether there is still a way to go."""
    room = np.minimum(hi - beta, beta - lo)
    free = np.flatnonzero(room > 0)
    if len(free) < 2:
        return False
    free = free[room[free].argsort()]
    others, r, rows, new = free[:-1], free[-1], K[free], beta[free]
    R = rows[:-1].take(others, axis=1) - K[r, others] - K[others, r, None] + K[r, r]
    R.flat[:: len(R) + 1] += 1e-14 * abs(K[others, others] + K[r, r]) + 1e-100  # H may be singular
    _cholesky(R)
    arrived = _slide(R, g[free] - g[r], new, lo[free], hi[free], 10**9 // len(free) ** 2 + 1)
    g -= np.einsum("i,ij->j", new - beta[free], rows)
    beta[free] = new
    return not arrived


def _smo(K: _Array, g: _Array, beta: _Array, lo: _Array, hi: _Array, tol: float, limit: int) -> int:
    """Pair steps, and a Newton step whenever they have done as much work as it will cost."""
    n_iter = work = 0
    while True:
        burst = min(max(len(g), 256), 10**8 // len(g), limit - n_iter)  # then Ctrl-C is heard
        taken = _pair_steps(K, g, beta, lo, hi, max(tol, 4 * _EPS * _largest(g)), burst)
        n_iter, work = n_iter + taken, work + taken * len(g)
        if taken < burst or n_iter == limit:
            return n_iter
        if 8 * work > int(np.count_nonzero((lo < beta) & (beta < hi))) ** 3:
            work = 0
            while _newton_step(K, g, beta, lo, hi):
                pass


def _dense_smo(K: _Array, dual: _Dual, beta: _Array, stop: _Stop) -> _Iterates:
    """Report after every step at first, and then ever more rarely."""
    n_iter = 0
    while True:
        beta[:] = dual.feasible(beta)  # in case rounding has moved Σβ
        g = dual.q - K @ beta
        yield n_iter, g
        steps = min(n_iter // 3 + 1, stop.limit - n_iter)
        n_iter += _smo(K, g, beta, dual.lo, dual.hi, stop.tol, steps)


def solve_smo(
    K: ArrayLike,
    y: ArrayLike,
    C: ArrayLike = 1.0,
    *,
    p: ArrayLike | None = None,
    delta: float = 0.0,
    tol: float = 1e-3,
    max_iter: int | None = None,
    alpha0: ArrayLike | None = None,
    callback: _Callback | None = None,
) -> Solution:
    """Solve the dual of section 2 by SMO. The arguments are those of solve_pgd.

    >>> solution = solve_smo(gram([[0], [2]], kernel="linear"), [-1, 1])
    >>> solution.alpha.tolist(), solution.b  # so w = 1 and f(x) = x − 1
    ([0.5, 0.5], -1.0)
    """
    stop = _stopping_rule(tol, max_iter, _SMO_LIMIT)
    return _solve(partial(_dense_smo, stop=stop), (K, y, C, p, delta), alpha0, stop, callback)


# ==================================================================================================
# 5. Kernel sums at speed
#
# Prediction is the sum Σ cᵢ k(aᵢ, x) for many x, and so is keeping g up to date without K. Nearly
# all the time of a large fit goes into that one loop. Nothing here changes the mathematics.
# ==================================================================================================

_BLOCK = 2048  # the most rows of K that we handle at once
_SLAB = 64  # as many rows of a tile as stay in the cache
_Packed = tuple[_Array, _Index, _Index, NDArray[np.uint32], _Array, _Array]  # see _pack


@_compiled
def _aligned(n: int) -> _Array:
    """np.empty(n), starting on a cache line so that no vector load straddles two."""
    spare = np.empty(n + 8)
    return spare[-np.int64(spare.ctypes.data) % 64 // 8 :][:n]


def _pack(A: _Array, i: _Index, centre: _Array, band: int) -> _Packed:
    """For each band of the rows a = A[i] − centre, list the features where some a is not zero.

    Band p's list begins at starts[p], and zeros pad it to fours. values[k] holds the band's entries
    for features[k], and `halves` each row's ½‖a‖². The last row is repeated to fill its band.
    """
    bands, d = (len(i) + band - 1) // band, len(centre)
    starts, halves = np.empty(bands + 1, np.intp), np.empty(bands * band)
    features, values = np.empty(bands * (d + 4), np.uint32), np.empty((bands * (d + 4), band))
    packed = A, i, starts, features, values, halves
    _list_features(packed, centre)
    return packed


@_compiled
def _list_features(packed: _Packed, centre: _Array) -> None:
    A, i, starts, features, values, halves = packed
    band, k = values.shape[1], 0
    for p in range(len(starts) - 1):
        starts[p] = k
        for f in range(len(centre)):
            features[k], needed = f, False
            for r in range(band):
                values[k, r] = a = A[i[min(band * p + r, len(i) - 1)], f] - centre[f]
                needed |= a != 0
            k += needed
        while k % 4:
            for r in range(band):
                features[k], values[k, r] = 0, 0.0
            k += 1
        for r in range(band):
            squares = 0.0
            for t in range(starts[p], k):
                squares += values[t, r] ** 2
            halves[band * p + r] = squares / 2
    starts[-1] = k


@_inner
def _load(X: _Array, j: _Index, centre: _Array, tile: _Array, halves: _Array) -> None:
    """Make the points x = X[j] − centre the tile's columns, and note each ½‖x‖²."""
    last = len(j) - 1
    for t in range(0, tile.shape[1], 4):  # writing four at a time is kinder to the cache
        x0, x1 = X[j[min(t, last)]], X[j[min(t + 1, last)]]
        x2, x3 = X[j[min(t + 2, last)]], X[j[min(t + 3, last)]]
        halves[t] = halves[t + 1] = halves[t + 2] = halves[t + 3] = 0.0
        for f in range(len(centre)):
            c, row = centre[f], tile[f, t:]
            row[0], row[1], row[2], row[3] = x0[f] - c, x1[f] - c, x2[f] - c, x3[f] - c
    for f in range(len(centre)):
        for t in range(tile.shape[1]):
            halves[t] += 0.5 * tile[f, t] ** 2


@_inner
def _add_dots(features: NDArray[np.uint32], v: _Array, tile: _Array, s: _Array) -> None:
    """s += vᵀ tile[features] for a band of two or four rows, so that each load serves them all."""
    _wide()
    for k in range(0, len(features), 4):
        e, f, g, h = features[k], features[k + 1], features[k + 2], features[k + 3]
        a0, a1, a2, a3 = v[k, 0], v[k + 1, 0], v[k + 2, 0], v[k + 3, 0]
        b0, b1, b2, b3 = v[k, 1], v[k + 1, 1], v[k + 2, 1], v[k + 3, 1]
        c0, c1, c2, c3 = v[k, -2], v[k + 1, -2], v[k + 2, -2], v[k + 3, -2]
        d0, d1, d2, d3 = v[k, -1], v[k + 1, -1], v[k + 2, -1], v[k + 3, -1]
        for t in range(tile.shape[1]):
            x0, x1, x2, x3 = tile[e, t], tile[f, t], tile[g, t], tile[h, t]
            s[0, t] = s[0, t] + a0 * x0 + a1 * x1 + a2 * x2 + a3 * x3
            s[1, t] = s[1, t] + b0 * x0 + b1 * x1 + b2 * x2 + b3 * x3
            if len(s) == 4:
                s[2, t] = s[2, t] + c0 * x0 + c1 * x1 + c2 * x2 + c3 * x3
                s[3, t] = s[3, t] + d0 * x0 + d1 * x1 + d2 * x2 + d3 * x3


@_inner
def _dots(packed: _Packed, top: int, rbf: bool, tile: _Array, x_halves: _Array, s: _Array) -> None:
    """s = a·x for the packed rows from `top` on, or for RBF, a·x − ½‖a‖² − ½‖x‖² = −½‖a − x‖².

    A tile of many features overflows the cache, so all these rows use a slab before we move on.
    """
    _wide()
    _, _, starts, features, values, halves = packed
    n, band = min(len(s), len(halves) - top), values.shape[1]
    for r in range(n):
        half = halves[top + r]
        for t in range(len(x_halves)):
            s[r, t] = rbf * (-half - x_halves[t])
    for done in range(0, len(tile), _SLAB):
        for r in range(0, n, band):
            p = (top + r) // band
            k = slice(starts[p] + done, min(starts[p] + done + _SLAB, starts[p + 1]))
            _add_dots(features[k], values[k], tile, s[r : r + band])


@_inner
def _deliver(s: _Array, coef: _Array, top: int, out: _Array, columns: slice) -> None:
    """out[:, columns] += coef[:, top:] @ s, or with no coef, out[top:, columns] = s."""
    _wide()
    for r in range(len(s)):
        if len(coef) == 0:
            target = out[top + r, columns]
            for t in range(len(target)):
                target[t] = s[r, t]
        for c in range(len(coef)):
            target, weight = out[c, columns], coef[c, top + r]
            for t in range(len(target)):
                target[t] += weight * s[r, t]


@_compiled
def _sweep(
    formula: _Formula,
    packed: _Packed,
    coef: _Array,
    X: _Array,
    j: _Index,
    centre: _Array,
    out: _Array,
    first: int,
) -> None:
    """out[:, first:] += coef @ k(packed rows, X[j] − centre), or with no coef, = those values.

    Centring and _dots would cost a far-off row of RBF its digits, so that goes back to section 1.
    """
    _wide()
    (A, i, starts, _, _, halves), d, rbf = packed, len(centre), formula[0] == _RBF
    slabs = starts[-1] // (len(starts) - 1) // _SLAB + 1  # that an average band takes
    step = min(4 * slabs, _SLAB)  # rows at a time
    # Rows of memory: `step` of kernel values, one of ½‖x‖², d of centred points, d of uncentred.
    memory, origin = _aligned((step + 1 + 2 * d) * min(_TILE, len(j) + 15)), np.zeros(d)
    for start in range(0, len(j), _TILE):
        points, has_uncentred = j[start : start + _TILE], False
        width = (len(points) + 15) // 16 * 16
        scratch = memory[: (step + 1 + 2 * d) * width].reshape(step + 1 + 2 * d, width)
        x_halves, tile, uncentred = scratch[step], scratch[step + 1 : -d], scratch[-d:]
        _load(X, points, centre, tile, x_halves)
        for top in range(0, len(i), step):
            s = scratch[: min(step, len(i) - top)]
            _dots(packed, top, rbf, tile, x_halves, scratch[:step])
            _apply(formula, memory[: s.size])
            for r in range(len(s)):
                if rbf and formula[1] * halves[top + r] > 100:  # far off: ½γ‖a‖² is large
                    if not has_uncentred:
                        _load(X, points, origin, uncentred, s[r])  # s[r] takes unwanted ½‖x‖²
                        has_uncentred = True
                    _kernel_row(formula, A[i[top + r]], uncentred, s[r])
            _deliver(s, coef, top, out, slice(first + start, first + start + len(points)))


class _Team(ThreadPoolExecutor):
    """This thread and size − 1 helpers. They stop when the `with` block ends, as on Ctrl-C."""

    def __init__(self, size: int) -> None:
        super().__init__(size)
        self.size, self.over = size, False

    def share(self, task: Callable[[int], None], items: Sequence[int]) -> None:
        queue = iter(items)

        def work() -> None:
            for item in queue:
                if not self.over:
                    task(item)

        helpers = [self.submit(work) for _ in range(min(self.size, len(items)) - 1)]
        work()
        for helper in helpers:
            helper.result()

    def __exit__(self, *error: Any) -> None:
        self.over = True
        self.shutdown()


_ALONE = _Team(1)  # it starts no thread, so everyone can use it


def _some(rows: NDArray[Any]) -> NDArray[Any]:
    return rows[:: len(rows) // 64 + 1]


def _few(rows: NDArray[Any]) -> NDArray[Any]:
    """_some, but fewer below 2,048 rows, down to about four: a small fit would notice 64."""
    return rows[:: max(len(rows) // 64, min(len(rows) // 4, 32)) + 1]


@_compiled
def _combine(coef: _Array, A: _Array, i: _Index, centre: _Array, sizes: _Index) -> _Array:
    """coef @ (A[i] − centre), for each of the stretches of terms that have the given sizes.

    They nearly cancel, so carry what each addition rounds away into the next, as Kahan did.
    """
    w, lost, end = np.zeros((len(sizes), len(centre))), np.zeros((len(sizes), len(centre))), 0
    for k in range(len(sizes)):
        end += sizes[k]
        for v in range(end - sizes[k], end):
            if coef[v] == 0:
                continue
            for f in range(len(centre)):
                term = coef[v] * (A[i[v], f] - centre[f]) + lost[k, f]
                total = w[k, f] + term
                w[k, f], lost[k, f] = total, term - (total - w[k, f])
    return w


def _cost(sample: _Array, centre: _Array) -> float:
    """Of one kernel value in _sweep, in multiplications, for rows like these."""
    return 20 + int(np.count_nonzero(sample != centre)) / max(len(sample), 1)


class _Kernel:
    """All that the solver asks of K, given a function that returns K[i, j] for index arrays."""

    cost = 100.0  # of one kernel value, in multiplications
    buffer = np.empty(0)

    def __init__(self, values: Callable[[_Index, _Index], _Array]) -> None:
        self.values = values

    def square(self, n: int) -> _Array:
        """Room for a block. It is reused, because fresh memory costs more than the kernel does."""
        if len(self.buffer) < n * n:
            self.buffer = np.empty(n * n * 5 // 4)
        return self.buffer[: n * n].reshape(n, n)

    def gather(self, store: _Array, slots: _Index, places: _Index) -> _Array:
        """A block of values that are stored already, copied into that room."""
        K = self.square(len(slots))
        _gather(store, slots, places, K)
        return _floats("K", K, finite=False)

    def block(self, i: _Index) -> _Array:
        """K[i, i]."""
        return _symmetric("The kernel", self.values(i, i))

    def sums(self, coef: _Array, i: _Index, j: _Index) -> _Array:
        """coef @ K[i, j], without holding K[i, j]."""
        out = np.zeros((len(coef), len(j)))
        for r, t in itertools.product(range(0, len(i), 1024), range(0, len(j), 1024)):
            K = self.values(i[r : r + 1024], j[t : t + 1024])
            out[:, t : t + 1024] += coef[:, r : r + 1024] @ K
        return out


class _SweptKernel(_Kernel):
    """A kernel of section 1 between the rows of A − centre and of X − centre."""

    def __init__(self, formula: _Formula, A: _Array, X: _Array, centre: _Array, team: _Team):
        self.formula, self.A, self.X, self.centre, self.team = formula, A, X, centre, team
        self.cost = _cost(_few(A), centre)

    def pack(self, i: _Index) -> _Packed:
        """Four rows share loads better than two, but sparse ones would share few zeros."""
        return _pack(self.A, i, self.centre, 4 if self.cost > 20 + len(self.centre) / 2 else 2)

    def sweep(self, packed: _Packed, j: _Index, out: _Array, coef: _Array | None = None) -> _Array:
        """_sweep, in pieces of whole tiles that are short enough for Ctrl-C to be heard."""
        coef = np.empty((0, 0)) if coef is None else coef
        work = (len(packed[1]) + 20) * len(j) * (len(self.centre) + len(coef) + 20)
        pieces = self.team.size * (1 + work // 10**9) if work > 2e7 else 1
        size = _TILE * math.ceil(len(j) / _TILE / pieces)

        def piece(t: int) -> None:
            _sweep(self.formula, packed, coef, self.X, j[t : t + size], self.centre, out, t)

        self.team.share(piece, range(0, len(j), size))
        return out

    def block(self, i: _Index) -> _Array:
        K = self.sweep(self.pack(i), i, self.square(len(i)))
        K.flags.writeable = False
        return K

    def sums(self, coef: _Array, i: _Index, j: _Index) -> _Array:
        out = np.zeros((len(coef), len(j)))
        if self.formula[0] == _LINEAR and len(i):  # Σ cᵢ (aᵢ·x) = (Σ cᵢaᵢ)·x
            w = [_combine(c, self.A, i, self.centre, np.array([len(i)]))[0] for c in coef]
            packed = _pack(_floats("w", w, finite=False), np.arange(len(w)), 0 * self.centre, 2)
            return self.sweep(packed, j, out)
        for r in range(0, len(i), _BLOCK):
            part = slice(r, r + _BLOCK)
            self.sweep(self.pack(i[part]), j, out, coef[:, part].copy())
        return out


@_compiled
def _add_rows(coef: _Array, store: _Array, slots: _Index, out: _Array) -> None:
    """out += coef @ store[slots], without copying those rows."""
    for r in range(len(slots)):
        c, row = coef[r], store[slots[r]]
        for t in range(len(out)):
            out[t] += c * row[t]


@_compiled
def _gather(store: _Array, slots: _Index, places: _Index, out: _Array) -> None:
    """out = store[np.ix_(slots, places)], which NumPy does several times more slowly."""
    for r in range(len(slots)):
        for t in range(len(places)):
            out[r, t] = store[slots[r], places[t]]


@_compiled
def _mirror(store: _Array, kept: _Index, new: _Index, rest: _Index) -> None:
    """The store holds K[kept], then K[new, rest]. Fill in K[new, kept] = K[kept, new]ᵀ."""
    for r in range(len(new)):
        row = store[len(kept) + r]
        for k in range(len(rest) - 1, -1, -1):
            row[rest[k]] = row[k]
        for k in range(len(kept)):
            row[kept[k]] = store[k, new[r]]


class _GivenKernel(_Kernel):
    """A Gram matrix that is there already."""

    def __init__(self, K: _Array) -> None:
        self.K = K

    def block(self, i: _Index) -> _Array:
        return self.gather(self.K, i, i)

    def sums(self, coef: _Array, i: _Index, j: _Index) -> _Array:
        out = np.zeros(len(self.K))
        _add_rows(coef[0], self.K, i, out)
        return out[None, j]


class _KeptKernel(_Kernel):
    """With many features, reading a row of K beats computing it again. Keep those that fit."""

    def __init__(self, K: _SweptKernel, rows: _Index, megabytes: float) -> None:
        self.K, self.cost, self.columns, self.kept = K, K.cost, np.unique(rows), rows[:0]
        n = len(self.columns)
        self.store = np.empty((int(min(n, megabytes * 2**20 / 8 / n)), n))
        self.slot, self.place = np.full(len(K.X), -1), np.zeros(len(K.X), np.intp)
        self.place[self.columns] = np.arange(n)

    def slots(self, i: _Index) -> _Index:
        """Where the rows i are kept, or −1 for those that came too late."""
        used = len(self.kept)
        new = np.unique(i[self.slot[i] < 0])[: len(self.store) - used]
        if len(new):
            rest = np.flatnonzero(self.slot[self.columns] < 0)
            self.K.sweep(self.K.pack(new), self.columns[rest], self.store[used:])
            _mirror(self.store, self.kept, self.place[new], rest)
            self.slot[new] = used + np.arange(len(new))
            self.kept = np.append(self.kept, self.place[new])
        return self.slot[i]

    def block(self, i: _Index) -> _Array:
        """Whole rows are wasted on variables that do not move, so a small block goes without."""
        small = 4 * len(i) ** 2 < np.count_nonzero(self.slot[i] < 0) * len(self.columns)
        if small or self.slots(i).min() < 0:
            return self.K.block(i)
        return self.K.gather(self.store, self.slot[i], self.place[i])

    def sums(self, coef: _Array, i: _Index, j: _Index) -> _Array:
        slots, out = self.slots(i), np.zeros(len(self.columns))
        _add_rows(coef[0, slots >= 0], self.store, slots[slots >= 0], out)
        return out[self.place[j]] + self.K.sums(coef[:, slots < 0], i[slots < 0], j)


# ==================================================================================================
# 6. Small problems: the same SMO on rows as needed
#
# An easy problem takes a few dozen steps and reads a few dozen rows of K, and k classes make
# k(k − 1)/2 such problems. Building K, or even calling NumPy, would cost more than solving them.
# So one compiled loop takes on small problems, and computes a row when a step asks for it. It gives
# up on one that needs many rows or steps, and section 7 goes on from there.
# ==================================================================================================

_GIVEN = len(_KERNELS)  # one more kind: X is the Gram matrix itself
_Points = tuple[_Formula, _Array, _Array, _Index]  # the kernel, X, its centre, and rows of X
_State = tuple[_Array, _Array, _Array, _Array, _Array]  # g, β, q, lo and hi


class _Source(NamedTuple):
    """Where rows of K come from. `edge` is a value's cost in a block, over its cost here."""

    formula: _Formula
    X: _Array
    centre: _Array
    diagonal: _Array
    edge: float

    def kernel(self, team: _Team) -> _Kernel:
        if self.formula[0] == _GIVEN:
            return _GivenKernel(self.X)
        return _SweptKernel(self.formula, self.X, self.X, self.centre, team)


@partial(_inner, fastmath={"contract", "reassoc"})  # sums in any order, so in vectors
def _four_rows(points: _Points, four: tuple[int, ...], s: _Array) -> None:
    """s[r, t] = the s that _apply expects for X[four[r]] and X[rows[t]], in one pass over X."""
    (kind, _, _, _), X, centre, rows = points
    x0, x1, x2, x3 = X[four[0]], X[four[1]], X[four[2]], X[four[3]]
    s0 = s1 = s2 = s3 = 0.0
    for t in range(len(rows)):
        j, factor = rows[t], -0.5 if kind == _RBF else 1.0
        if kind == _GIVEN:
            s0, s1, s2, s3 = x0[j], x1[j], x2[j], x3[j]
        elif t == 0 or j != rows[t - 1]:  # SVR has each row twice
            s0 = s1 = s2 = s3 = 0.0
            for f in range(len(x0)):
                origin = X[j, f] if kind == _RBF else centre[f]
                a, b, c, d = x0[f] - origin, x1[f] - origin, x2[f] - origin, x3[f] - origin
                if kind == _RBF:
                    s0, s1, s2, s3 = s0 + a * a, s1 + b * b, s2 + c * c, s3 + d * d
                else:
                    z = X[j, f] - origin
                    s0, s1, s2, s3 = s0 + a * z, s1 + b * z, s2 + c * z, s3 + d * z
        s[0, t], s[1, t], s[2, t], s[3, t] = factor * s0, factor * s1, factor * s2, factor * s3


@_inner
def _fetch(points: _Points, K: _Array, place: _Index, used: int, i: int, score: _Array) -> int:
    """Append row i to the `used` rows of K, note its place, and return their new number.

    Reading X takes longer than the arithmetic, so the three missing rows that score best come too.
    If fewer are missing, one comes again.
    """
    formula, rows, four = points[0], points[3], (i, i, i, i)
    for r in range(4):
        place[i], four = used + r, (four[1], four[2], four[3], rows[i])
        for t in range(len(rows)):  # K[used] is free for now, so rank the missing rows there
            K[used, t] = max(score[t], -1e300) if place[t] < 0 else -np.inf
        i = _argmax(K[used])
    _four_rows(points, four, K[used:])
    for r in range(4):
        _apply(formula, K[used + r])
    return used + 4


@_inner
def _refresh(K: _Array, place: _Index, g: _Array, beta: _Array, q: _Array) -> None:
    """g = q − Kβ, where row i of K is kept in K[place[i]]."""
    for t in range(len(g)):
        g[t] = q[t]
    for i in range(len(g)):
        if beta[i]:
            for t in range(len(g)):
                g[t] -= beta[i] * K[place[i], t]


@_compiled
def _lazy_steps(
    batch: _Points, diagonals: _Array, state: _State, tol: float, plans: _Index, steps: _Index
) -> None:
    """_pair_steps on each problem, and then its g anew. A plan is (start, end, room, limit)."""
    for k in range(len(plans)):
        v, room, limit = slice(plans[k, 0], plans[k, 1]), plans[k, 2], plans[k, 3]
        if room == 0:
            continue
        g, beta, q, lo, hi = state[0][v], state[1][v], state[2][v], state[3][v], state[4][v]
        points, n, used = (batch[0], batch[1], batch[2], batch[3][v]), len(g), 0
        K, place = np.empty((room + 8, n)), np.empty(n, np.intp)  # a step can fetch eight rows
        diagonal, score = np.empty(n), np.empty(n)
        for i in range(n):
            place[i], diagonal[i], score[i] = -1, diagonals[points[3][i]], abs(beta[i])
        for i in range(n):
            if beta[i] and place[i] < 0:
                used = _fetch(points, K, place, used, i, score)
        _refresh(K, place, g, beta, q)
        while steps[k] < limit and used <= room:
            i = _riser(g, beta, hi, score)
            used = used if place[i] >= 0 else _fetch(points, K, place, used, i, score)
            j = _partner(i, K[place[i]], diagonal, g, beta, lo, score, tol)
            if j < 0:
                break
            used = used if place[j] >= 0 else _fetch(points, K, place, used, j, score)
            _step(i, j, K[place[i]], K[place[j]], g, beta, lo, hi)
            steps[k] += 1
        _refresh(K, place, g, beta, q)


@_compiled
def _prove(state: _State, scale: float, tol: float, plans: _Index, proofs: _Array) -> None:
    """Write the proof of each pair of classes that is optimal, beyond doubt from rounding."""
    for k in range(len(plans)):
        v, total, size = slice(plans[k, 0], plans[k, 1]), 0.0, 0.0
        g, beta, q, lo, hi = state[0][v], state[1][v], state[2][v], state[3][v], state[4][v]
        for i in range(len(g)):
            total, size = total + beta[i], size + abs(beta[i])
        (floor, ceiling), b = _bracket(g, beta, lo, hi), _intercept(g, beta, lo, hi)
        sound = abs(total) <= 1e-13 * size and _EPS * scale * size <= 1e-4 * tol
        if sound and floor - ceiling <= tol:
            proofs[k, 0], proofs[k, 1] = b, _objective(g, beta, q)
            proofs[k, 2], proofs[k, 3] = max(floor - ceiling, 0.0), _gap(g, beta, lo, hi, b)


class _Batch:
    """Duals laid end to end. Variable v stands for row rows[v] of X, and slots[v] of dual_coef_.

    A proof is a problem's b, objective, violation and gap. It and g are NaN until they are known.
    """

    def __init__(self, dual: _Dual, rows: _Index, slots: _Index | int = 0, sizes: Any = None):
        self.dual, self.rows, self.slots = dual, rows, slots
        self.sizes: _Index = np.array([len(rows)]) if sizes is None else sizes
        self.starts, self.steps = self.sizes.cumsum() - self.sizes, np.zeros_like(self.sizes)
        self.beta, self.g = np.zeros(len(rows)), np.full(len(rows), np.nan)
        self.proofs = np.full((len(self.sizes), 4), np.nan)

    def part(self, k: int) -> slice:
        return slice(self.starts[k], self.starts[k] + self.sizes[k])

    def proved(self, k: int | slice = slice(None)) -> Any:
        return np.isfinite(self.proofs[k]).all(axis=-1)

    def attempt(
        self, source: _Source, stop: _Stop, team: _Team, show: Callable[[range], None]
    ) -> None:
        """Give each problem about the rows and steps that would cost as much as turning to blocks.

        Several problems get more, because here threads can share them without waiting for Python.
        """
        n, patience = self.sizes, min(len(self.sizes), 3) * _BLOCK
        room = np.minimum(source.edge * patience / 16 * (1 + (_BLOCK / n) ** 2), n + 3)
        room[(n > 5 * _BLOCK) | (np.add.reduceat(self.beta != 0, self.starts) > room)] = 0
        limit = np.minimum(np.maximum(patience / 2, 256 * _BLOCK / (n + 100)), float(stop.limit))
        plans = np.array([self.starts, self.starts + n, room, limit], np.intp).T.copy()
        points, dual = (source.formula, source.X, source.centre, self.rows), self.dual
        state = self.g, self.beta, dual.q, dual.lo, dual.hi
        work = len(self.rows) * (source.X.shape[1] + 20)
        size = 1 + 10**5 * len(n) // work  # problems per call

        def some(first: int) -> None:
            ks = slice(first, first + size)
            _lazy_steps(points, source.diagonal, state, stop.tol, plans[ks], self.steps[ks])
            if len(n) > 1:  # for a single problem, _certify is quick enough
                _prove(state, dual.scale, stop.tol, plans[ks], self.proofs[ks])
                show(range(len(n))[ks])

        start = self.beta.copy()
        if room.any():
            team.share(some, range(0, len(n), size))
        # A hard problem zigzags here, without Newton steps. Do not let that use up a low max_iter.
        for k in np.flatnonzero((self.steps == plans[:, 3]) & (limit > stop.limit / 8)).tolist():
            v, self.steps[k] = self.part(k), 0
            self.beta[v], self.g[v] = start[v], np.nan


# ==================================================================================================
# 7. Large problems: the same SMO on blocks
#
# K for 50,000 points would take 20 GB. So pick a block of promising variables, compute only their
# part of K, run section 4 on it, update g for the βᵢ that moved, and repeat. The constants here
# affect only the speed: whatever they are, _certify sees a g for every variable before it stops.
# ==================================================================================================


def _luck(i: _Index) -> _Array:
    """A ticket in (0, 1] for each integer. Multiples of the golden ratio spread most evenly."""
    return ((i * 2654435769 & 2**32 - 1) + 1) / 2**32


def _top(k: int, among: _Index, score: _Array) -> _Index:
    return among if len(among) <= k else among[np.argpartition(score, -k)[-k:]]


@_compiled
def _pulls(up: _Array, beta: _Array, lo: _Array, hi: _Array) -> _Array:
    """Each variable's pull, up or down, in the best direction that its box leaves open."""
    pull = np.empty(len(up))
    for i in range(len(up)):
        pull[i] = max(up[i] if beta[i] < hi[i] else -np.inf, -up[i] if beta[i] > lo[i] else -np.inf)
    return pull


def _choose(dual: _Dual, g: _Array, beta: _Array, cost: float, seed: int) -> tuple[_Index, _Index]:
    """Which variables to go on watching, and which of those make the next block.

    gᵢ − b pulls βᵢ up or down. One that is pressed hard against its bound will probably stay, so
    stop watching it: that is called shrinking. A block takes the free variables, some that are
    pulled off their bounds, and a few that nearly are. The most pulled are often near copies of
    each other, so draw lots, with chances in proportion to the pull.
    """
    watched, n_support = np.arange(len(g)), int(np.count_nonzero(beta))
    if len(g) <= min((1e8 / cost) ** 0.5, _BLOCK):  # all of K is cheap
        return watched, watched
    up = g - _intercept(g, beta, dual.lo, dual.hi)
    free = np.flatnonzero((dual.lo < beta) & (beta < dual.hi))
    pull = _pulls(up, beta, dual.lo, dual.hi)
    enough = 2 * int(np.count_nonzero(pull >= 0)) + _BLOCK
    if enough < 0.8 * len(g):
        watched = np.sort(_top(enough, watched, pull))
    # Enough newcomers to outweigh a round's fixed costs: Python, updating g, and the free ones' K.
    new = max((3e6 / cost) ** 0.5, len(watched) / 50, len(free) / 2)
    half = int(min(new, 48 + 4 * n_support, _BLOCK / 2)) // 2 + 1  # to rise, and as many to fall
    if len(watched) <= min(_BLOCK, len(free) + 4 * half):
        return watched, watched
    block = [_top(_BLOCK - 2 * half, free, pull[free])]
    pull[block[0]] = 0
    pulled, pressed = np.flatnonzero(pull > 0), watched[pull[watched] < 0]
    for side in pulled[up[pulled] > 0], pulled[up[pulled] < 0]:
        block.append(_top(half, side, pull[side] / _luck(side + seed)))
    if len(free) < half:
        block.append(_top(half - len(free), pressed, pull[pressed]))
    return watched, np.sort(np.concatenate(block))


@dataclass
class _BlockSMO:
    """SMO on the problem whose variable v stands for row rows[v] of K."""

    K: _Kernel
    rows: _Index
    dual: _Dual
    beta: _Array
    stop: _Stop
    progress: Callable[[int, float], None]
    n_iter: int

    def times(self, change: _Array, i: _Index, j: _Index) -> _Array:
        """K[j, i] @ change, skipping its zeros, and repeats in j: SVR has each row twice."""
        moved, j, new = change.nonzero()[0], self.rows[j], np.ones(len(j), bool)
        new[1:] = j[1:] != j[:-1]
        sums = self.K.sums(change[None, moved], self.rows[i[moved]], j[new])
        return cast(_Array, sums[0, new.cumsum() - 1])

    def improve(self, active: _Index, g: _Array, share: float) -> None:
        """Solve blocks of the `active` variables, until `share` of their violation is left."""
        goal, dual = 0.0, self.dual.among(active)
        for checks in range(200):
            beta = self.beta[active]
            violation = dual.violation(g, beta)
            goal = goal or max(self.stop.tol, share * violation)
            self.progress(self.n_iter, violation)
            if not violation > goal or self.n_iter >= self.stop.limit:
                return
            if dual.C[0] == np.inf:
                _require_bounded(dual, g, beta, checks)
            watched, block = _choose(dual, g, beta, self.K.cost, self.n_iter)
            last, i, new = len(block) == len(watched), active[block], beta[block]
            tol = max(0.9 * goal, 0 if last else 0.1 * violation)
            if len(block) <= _BLOCK // 8:  # finishing a small block costs less than another round
                tol = 0.9 * self.stop.tol
            patience = len(block) * max(len(block) // 6, 50) + 10_000  # enough for a Newton step
            limit, K = min(self.stop.limit - self.n_iter, patience), self.K.block(self.rows[i])
            self.n_iter += _smo(K, g[block], new, dual.lo[block], dual.hi[block], tol, limit)
            self.beta[i], change = new, new - beta[block]
            if last or not change.any():
                return
            if len(watched) < len(active):
                active, g, dual = active[watched], g[watched], dual.among(watched)
            g = g - self.times(change, i, active)

    def iterates(self, g: _Array) -> _Iterates:
        """Alternate `improve` with a check of every variable, which catches any wrongly shrunk.

        From a cold start, first solve roughly on a small sample of the rows, then on twice as many,
        and so on. Each model already rules out most of the next sample as support vectors.
        `g` belongs to the starting β, or is NaN if section 6 has not computed it.
        """
        beta, q, every = self.beta, self.dual.q, np.arange(len(self.rows))
        halvings = math.ceil(math.log2(len(q) / (1.5 * _BLOCK))) if len(q) > 3 * _BLOCK else 0
        g, checked = (q, np.zeros(len(q))) if np.isnan(g[0]) else (g, beta.copy())
        share = 0.05 if halvings else 0
        if not beta.any():
            for k in range(halvings, 0, -1):
                sample = np.flatnonzero(_luck(self.rows) < 0.5**k)
                if len(sample):
                    self.improve(sample, q[sample] - self.times(beta, every, sample), share)
        while True:
            beta[:] = self.dual.feasible(beta)
            # Update g from the last check only if that is less work, and rounding cannot matter.
            noise = _EPS * self.dual.scale * (abs(checked) + abs(beta)).sum()
            more_work = np.count_nonzero(beta - checked) >= np.count_nonzero(beta)
            if more_work or noise > 1e-4 * self.stop.tol:
                g, checked = q, np.zeros(len(q))
            if (beta != checked).any():
                g, checked = g - self.times(beta - checked, every, every), beta.copy()
            yield self.n_iter, g
            self.improve(every, g, share)
            share = 0


# ==================================================================================================
# 8. Estimators
#
# The interface of scikit-learn. _SVM fits, predicts and saves. Each subclass only states its dual.
# ==================================================================================================

_FORMAT = 1  # of saved and pickled models


class _Progress:
    """Hears from the solvers, prints about once a second, and stops them when the fit is over."""

    def __init__(self, verbose: bool, batch: _Batch, tol: float, team: _Team) -> None:
        self.verbose, self.batch, self.tol, self.team = verbose, batch, tol, team
        self.began, self.shown = time.monotonic(), -math.inf

    def report(self, k: int, steps: int, violation: float, final: bool = False) -> None:
        if self.team.over:
            raise KeyboardInterrupt
        if self.verbose and (final or time.monotonic() > self.shown + 1):
            self.shown, beta = time.monotonic(), self.batch.beta[self.batch.part(k)]
            where = f"{self.shown - self.began:7.1f} s  problem {k + 1}/{len(self.batch.sizes)}"
            state = f"{steps} steps  violation {violation:.3g} (tol {self.tol:g})"
            sys.stderr.write(f"{where}  {state}  {np.count_nonzero(beta)} support vectors\n")

    def finished(self, problems: range) -> None:
        for k in problems if self.verbose else ():
            if self.batch.proved(k):
                self.report(k, self.batch.steps[k], self.batch.proofs[k, 2], final=True)


def _sklearn_or(default: type[Exception], name: str) -> Any:
    """scikit-learn's class of that name if the caller has loaded it, so that they can catch it."""
    return getattr(sys.modules.get("sklearn.exceptions"), name, default)


def _targets(y: Any, n: int) -> NDArray[Any]:
    _require(y is not None, "This model requires y to be passed, but the target y is None.")
    _require(not np.ma.is_masked(y), "y has masked values; drop those rows.")
    array = np.asarray(y)
    if array.dtype.kind in "OUS" and not isinstance(y, np.ndarray) or array.dtype.kind == "O":
        items = set(np.asarray(y, object).flat)  # NumPy would turn [nan, "a"] into ["nan", "a"]
        missing = any(v is None or type(v).__name__ == "NAType" or v != v for v in items)
        _require(not missing, "y has missing values; drop those rows.")
        _require(len({isinstance(v, str) for v in items}) < 2, "y mixes text with other values.")
    if array.shape == (n, 1):
        message = "A column-vector y was passed when a 1d array was expected; using y.ravel()."
        warnings.warn(message, _sklearn_or(UserWarning, "DataConversionWarning"), stacklevel=4)
        array = array.ravel()
    _require(array.shape == (n,), f"y must have length {n}, like X; got shape {array.shape}.")
    _require((array == array).all(), "y has missing values (NaN); drop those rows.")
    return array


def _weights(sample_weight: Any, n: int) -> _Array:
    weight = np.ones(n) if sample_weight is None else _vector("sample_weight", sample_weight, n)
    _require(weight.min() >= 0, f"sample_weight must not be negative; got {weight.min()}.")
    _require(weight.any(), "sample_weight is zero for every row; at least one must be positive.")
    return weight


def _column_names(X: Any) -> list[str] | None:
    names = list(getattr(X, "columns", [None]))
    return names if all(isinstance(name, str) for name in names) else None


def _centre(X: _Array) -> _Array:
    """Each column's median. Moving it to the origin saves digits, and keeps sparse columns so."""
    return np.sort(X, axis=0)[len(X) // 2] if len(X) else np.zeros(X.shape[1])


def _scale_gamma(X: _Array, weight: _Array) -> float:
    """1 / (features · the variance of X's entries), counting each row `weight` times."""
    rows, D = np.flatnonzero(weight), X - X[weight.argmax(), 0]  # the shift saves digits
    share, sums = weight[rows] / weight.sum(), np.einsum("if->i", D)[rows]
    squares = np.einsum("if,if->i", D, D)[rows]
    spread = float((share * squares).sum() - (share * sums).sum() ** 2 / D.shape[1])
    _require(spread == 0 or 1e-300 < spread < 1e300, "gamma='scale' overflows on this X; scale X.")
    return 1 / spread if spread else 1.0


def _call(kernel: Callable[..., Any], A: _Array, X: _Array, i: _Index, j: _Index) -> _Array:
    K, shape = _floats("kernel(X, Z)", kernel(A[i], X[j])), (len(i), len(j))
    _require(K.shape == shape, f"kernel(X, Z) must have shape {shape} here; got {K.shape}.")
    return K


def _meetings(k: int) -> list[_Index]:
    """For each of k classes, which of the pairs (0, 1), (0, 2) … (k − 2, k − 1) include it."""
    pairs = np.array(list(itertools.combinations(range(max(k, 2)), 2)))
    return [np.flatnonzero((pairs == c).any(axis=1)) for c in range(k)]


def _pairs(group: _Index, k: int, C: _Array) -> _Batch:
    """A dual for each pair of classes. A row meets k − 1 other classes, with a slot for each."""
    rows, slots = np.nonzero(np.repeat(group[:, None] >= 0, k - 1, axis=1))
    c = group[rows]
    first = c <= slots  # of its pair; the other class is slots + first
    pair = np.where(first, c * k + slots + 1, slots * k + c)
    order, sizes = pair.astype(np.min_scalar_type(k * k)).argsort(kind="stable"), np.bincount(pair)
    y = np.where(first[order] == (k > 2), 1.0, -1.0)  # as in scikit-learn: first is +1 unless k = 2
    return _Batch(_Dual(y, C[rows[order]]), rows[order], slots[order], sizes[sizes > 0])


@dataclass(kw_only=True, eq=False, repr=False)
class _SVM:
    kernel: str | Callable[[_Array, _Array], ArrayLike] = "rbf"
    degree: int = 3
    gamma: str | float = "scale"
    coef0: float = 0.0
    tol: float = 1e-3
    max_iter: int = -1
    solver: str = "smo"
    warm_start: bool = False
    n_jobs: int | None = None
    verbose: bool = False
    cache_size: float = 200
    shrinking: bool = True  # accepted, so that scikit-learn's scripts run, and unused

    _estimator_type = ""

    def _problems(self, y: Any, weight: _Array) -> tuple[_Batch, _Index]:
        """The duals to solve, and each row's class, by which support vectors are grouped."""
        raise NotImplementedError

    def fit(self, X: ArrayLike, y: Any = None, sample_weight: ArrayLike | None = None) -> "Self":
        """Learn from the rows of X. If this fails or is interrupted, the earlier model stays."""
        draft = copy.copy(self)
        with np.errstate(all="ignore"), self._team() as team:
            draft._fit(X, y, sample_weight, team)
        self.__dict__ = draft.__dict__
        return self

    def _fit(self, data: Any, y: Any, sample_weight: Any, team: _Team) -> None:
        _one_of("solver", self.solver, "smo", "pgd")
        _number("cache_size", self.cache_size, "[0, inf)")
        precomputed = self.kernel == "precomputed"  # a support vector is a column of such an X
        X = _symmetric("X", data, flip=True) if precomputed else _table("X", data)
        default = max(_SMO_LIMIT, 100 * len(X)) if self.solver == "smo" else _PGD_LIMIT
        stop = _stopping_rule(self.tol, self.max_iter, default)
        weight = _weights(sample_weight, len(X))
        batch, group = self._problems(y, weight)
        built_in = not (precomputed or callable(self.kernel))
        centre, source = (self._fix_kernel if built_in else self._fix_matrix)(X, weight, batch.dual)
        self._start(batch, max(group.max(), 1), len(X))
        rule = stop._replace(tol=stop.tol * min(batch.dual.delta or 1, 1))  # g shrinks with Δ
        progress = _Progress(self.verbose, batch, rule.tol, team)
        if source and self.solver == "smo":
            batch.attempt(source, rule, team, progress.finished)

        # Threads share the work of one problem, unless there are many and each is too small.
        left, found = np.flatnonzero(~batch.proved()), dict[int, Solution]()
        small = len(left) > 2 and _TILE < batch.sizes[left].max() <= 2 * _BLOCK
        outer, inner = (team, _ALONE) if small and built_in else (_ALONE, team)

        def solve(k: int) -> None:
            K = source.kernel(inner) if source else self._between(X, X, centre, inner)
            found[k] = self._solve(batch, k, K, rule, progress)

        outer.share(solve, left.tolist())
        self._record(batch, X, centre, group)
        self.fit_status_ = int(not all(solution.converged for solution in found.values()))
        vars(self).pop("feature_names_in_", None)
        if names := _column_names(data):
            self.feature_names_in_ = np.array(names, object)
        if self.fit_status_:
            _warn_unless_converged(found[int(self.kkt_violation_.argmax())], batch.dual.scale, stop)

    def _fix_matrix(self, X: _Array, weight: _Array, dual: _Dual) -> tuple[_Array, _Source | None]:
        """_fix_kernel for the user's own K. A callable is asked once, if K fits in a block."""
        self._kernel, self.gamma_ = (self.kernel, 0.0, 0, 0.0), 0.0
        rows, centre = np.flatnonzero(weight), np.zeros(X.shape[1])
        K = self._between(X, X, centre, _ALONE)
        if callable(self.kernel) and not len(rows) == len(X) <= _BLOCK:
            dual.scale = _largest(K.block(_some(rows)))
            return centre, None
        X = K.block(rows) if callable(self.kernel) else X
        diagonal, some = X.diagonal().copy(), _some(rows)
        dual.scale = max(_largest(diagonal[rows]), _largest(X[some[:, None], some]))
        return centre, _Source((_GIVEN, 0.0, 0, 0.0), X, centre, diagonal, edge=4)

    def _fix_kernel(self, X: _Array, weight: _Array, dual: _Dual) -> tuple[_Array, _Source | None]:
        """Settle γ and dual.scale. Return the centre to measure from, and what section 6 needs.

        Moving the origin leaves RBF as it is. If Σβ = 0, it changes only a linear model's b.
        """
        rows, gamma, centre = np.flatnonzero(weight), self.gamma, np.zeros(X.shape[1])
        if isinstance(gamma, str):
            _one_of("gamma", gamma, "scale", "auto")
            gamma = _scale_gamma(X, weight) if gamma == "scale" else 1 / X.shape[1]
        formula = _formula(self.kernel, gamma, self.degree, self.coef0)
        kind, self.gamma_, degree, coef0 = formula
        self._kernel = (self.kernel, self.gamma_, degree, coef0)
        sample = X[_few(rows)]
        if kind == _RBF or (kind == _LINEAR and dual.delta == 0):
            centre = _centre(sample)
        step = 2**15 // X.shape[1] + 1  # in pieces, because fresh memory is slow
        pieces = (X[i : i + step] - centre for i in range(0, len(X), step))
        squares = [np.einsum("if,if->i", Z, Z) for Z in (pieces if kind == _LINEAR else [X])]
        dots = np.concatenate(squares)
        dot, diagonal = dots[rows].max(), np.zeros(len(X)) if kind == _RBF else dots
        scales = {_LINEAR: dot, _POLY: (self.gamma_ * dot + abs(coef0)) ** degree}
        dual.scale, edge = scales.get(kind, 1.0), _cost(sample, centre) / (20 + X.shape[1])
        edge /= 4 if X.size > 2e6 else 1  # section 6 would wait for memory at every fetch
        _require_no_overflow(max(dot, dual.scale), *self._kernel)
        _apply(formula, diagonal)
        return centre, _Source(formula, X, centre, diagonal, edge)  # blocks skip zeros, so edge ≤ 1

    def _start(self, batch: _Batch, slots: int, n: int) -> None:
        """Make β feasible, from zero or, for a warm start, from the last fit's rescaled with C."""
        C = float(getattr(self, "C", 1.0))
        if self.warm_start and len(getattr(self, "dual_coef_", ())) == slots:
            ratio, still = C / self._C if max(C, self._C) < np.inf else 1.0, self.support_ < n
            coef = np.zeros((slots, n))
            coef[:, self.support_[still]] = ratio * self.dual_coef_[:, still]
            batch.beta = coef[batch.slots, batch.rows]
        self._C: float = C
        if batch.dual.delta or batch.beta.any():
            for v in map(batch.part, range(len(batch.sizes))):
                batch.beta[v] = batch.dual.among(v).feasible(batch.beta[v])

    def _solve(self, batch: _Batch, k: int, K: _Kernel, stop: _Stop, log: _Progress) -> Solution:
        v, report = batch.part(k), partial(log.report, k)
        rows, dual, beta = batch.rows[v], batch.dual.among(v), batch.beta[v]
        if self.solver == "pgd":
            _require_room("solver='pgd'", len(rows), len(rows), "Use solver='smo'.")
            iterates = _accelerated_descent(K.block(rows), dual, beta)
        else:
            if isinstance(K, _SweptKernel) and K.cost > 100 and self.kernel != "linear":
                K = _KeptKernel(K, rows, self.cache_size)
            blocks = _BlockSMO(K, rows, dual, beta, stop, report, int(batch.steps[k]))
            iterates = blocks.iterates(batch.g[v])
        s = _certify(iterates, dual, beta, stop, lambda n, _, violation: report(n, violation))
        batch.steps[k] = s.n_iter
        batch.proofs[k] = s.b, s.objective, s.kkt_violation, s.duality_gap
        report(s.n_iter, s.kkt_violation, final=True)
        return s

    def _record(self, batch: _Batch, X: _Array, centre: _Array, group: _Index) -> None:
        """Lay the solutions out as scikit-learn does."""
        places, slots = batch.slots * len(X) + batch.rows, max(group.max(), 1)
        coef: Any = np.bincount(places, batch.beta, slots * len(X)).reshape(slots, len(X))
        support = np.flatnonzero(coef.any(axis=0))
        support = support[np.argsort(group[support], kind="stable")]
        self.support_, self.dual_coef_ = support.astype(np.int32), coef[:, support]
        self.support_vectors_ = np.empty((0, 0)) if self.kernel == "precomputed" else X[support]
        self.n_support_ = np.bincount(group[support], minlength=group.max() + 1).astype(np.int32)
        proofs, self._w = batch.proofs.T.copy(), np.empty((0, X.shape[1]))
        self.intercept_, self.objective_, self.kkt_violation_, self.duality_gap_ = proofs
        if self.kernel == "linear":
            self._w = _combine(batch.beta, X, batch.rows, centre, batch.sizes)
            self.intercept_ -= self._w @ centre
        self.n_iter_ = batch.steps if self._estimator_type == "classifier" else int(batch.steps[0])
        self.shape_fit_, self.n_features_in_, self._format = X.shape, X.shape[1], _FORMAT

    def _team(self) -> _Team:
        cores = int(vars(numba.config)["NUMBA_NUM_THREADS"])  # joblib lowers it in its workers
        n = -1 if self.n_jobs is None else int(_number("n_jobs", self.n_jobs, "(-inf, 1024]", True))
        _require(n != 0, "n_jobs must not be 0: use 1 for one thread, or -1 for all.")
        return _Team(n if n > 0 else max(cores + 1 + n, 1))

    def _between(self, A: _Array, X: _Array, centre: _Array, team: _Team) -> _Kernel:
        kernel = self._kernel[0]
        if callable(kernel):
            return _Kernel(partial(_call, kernel, A, X))
        if kernel == "precomputed":
            return _Kernel(lambda i, j: X[np.ix_(j, i)].T)
        return _SweptKernel(_formula(*self._kernel), _floats("A", A, finite=False), X, centre, team)

    @property
    def coef_(self) -> _Array:
        """w = Σ βᵢxᵢ, with one row per dual problem."""
        if not len(getattr(self, "_w", ())):
            raise AttributeError("coef_ exists only after a fit with kernel='linear'.")
        return self._w

    def _require_fitted(self) -> None:
        if not hasattr(self, "support_"):
            error = _sklearn_or(ValueError, "NotFittedError")
            raise error(f"This {type(self).__name__} is not fitted yet; call fit first.")

    def _like_training(self, data: Any) -> _Array:
        self._require_fitted()
        names, known = _column_names(data), list(getattr(self, "feature_names_in_", []))
        if names and known and names != known:
            raise ValueError(f"The feature names must be those of fit, {known}; got {names}.")
        X, name, d = _table("X", data), type(self).__name__, self.n_features_in_
        found = f"X has {X.shape[1]} features, but {name} is expecting {d} features as input."
        _require(X.shape[1] == d, found)
        return X

    def _evaluate(self, data: Any, finish: Callable[[_Array], Any]) -> NDArray[Any]:
        """finish(f), where f(x) = Σ βᵢ k(xᵢ, x) + b has a row per problem and a column per point.

        A support vector serves every pair that its class is in, and is evaluated once for them all.
        """
        X, A, parts = self._like_training(data), self.support_vectors_, []
        kernel, ends = self._kernel[0], self.n_support_.cumsum()
        centre = _centre(_some(A)) if kernel == "rbf" else np.zeros(X.shape[1])
        i = self.support_.astype(np.intp) if kernel == "precomputed" else np.arange(len(A))
        groups = list(zip(_meetings(len(ends)), ends - self.n_support_, ends, strict=True))
        step = max(2**22 // len(self.intercept_), _TILE)
        with np.errstate(all="ignore"), self._team() as team:
            K = self._between(A, X, centre, team)
            for first in range(0, len(X), step):
                j = np.arange(first, min(first + step, len(X)))
                f: _Array = np.tile(self.intercept_[:, None], len(j))
                if kernel == "linear":
                    f += self.coef_ @ X[first : first + step].T
                else:
                    for pairs, a, b in groups:
                        f[pairs] += K.sums(self.dual_coef_[:, a:b], i[a:b], j)
                _require_no_overflow(_largest(f), *self._kernel)
                parts.append(finish(f))
        return np.concatenate(parts)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {name: getattr(self, name) for name in inspect.signature(type(self)).parameters}

    def set_params(self, **params: Any) -> "Self":
        known = sorted(self.get_params())
        for name in params:
            _require(name in known, f"Invalid parameter {name!r}; the parameters are {known}.")
        vars(self).update(params)
        return self

    def __repr__(self) -> str:
        given = [f"{name}={value!r}" for name, value in self.get_params().items()]
        usual = [f"{name}={getattr(type(self), name, None)!r}" for name in self.get_params()]
        return f"{type(self).__name__}({', '.join(sorted(set(given) - set(usual)))})"

    def __sklearn_tags__(self) -> Any:
        """Only scikit-learn calls this."""
        from sklearn import utils  # type: ignore[import-untyped]

        kind = self._estimator_type
        return utils.Tags(
            estimator_type=kind,
            target_tags=utils.TargetTags(required=kind != "outlier_detector"),
            input_tags=utils.InputTags(sparse=True, pairwise=self.kernel == "precomputed"),
            classifier_tags=utils.ClassifierTags() if kind == "classifier" else None,
            regressor_tags=utils.RegressorTags() if kind == "regressor" else None,
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one .npz, with no pickle in it, for `load`. A failed save leaves the old file."""
        self._require_fitted()
        _require(type(self) in _MODELS.values(), "A subclass cannot be saved; pickle it instead.")
        params, state = self.get_params(), {name: vars(self)[name] for name in _layout(self)}
        if isinstance(params.get("random_state"), np.random.RandomState):
            params["random_state"] = None
        if isinstance(params.get("class_weight"), Mapping):  # JSON would make its keys text
            params["class_weight"] = list(params["class_weight"].items())
        arrays = {k: v for k, v in state.items() if getattr(v, "ndim", 0) and not v.dtype.hasobject}
        rest = {k: v for k, v in state.items() if k not in arrays}
        header = {"format": _FORMAT, "model": type(self).__name__, "params": params, "fitted": rest}
        arrays["svm.py"] = np.array(json.dumps(header, default=_plain))
        path = os.path.realpath(path)
        with tempfile.TemporaryDirectory(dir=os.path.dirname(path)) as folder:
            with open(os.path.join(folder, "draft"), "wb") as file:
                np.savez(file, **arrays)
                file.flush()
                os.fsync(file.fileno())
            os.replace(file.name, path)


@dataclass(kw_only=True, eq=False, repr=False)
class SVC(_SVM):
    """A classifier: the dual of section 2 for each pair of classes, which then vote."""

    C: float = 1.0
    class_weight: Mapping[Any, float] | str | None = None
    decision_function_shape: str = "ovr"
    break_ties: bool = True
    probability: bool = False
    random_state: Any = None  # unused: every fit is deterministic

    _estimator_type = "classifier"

    def _problems(self, y: Any, weight: _Array) -> tuple[_Batch, _Index]:
        advice = "Use sklearn.calibration.CalibratedClassifierCV(SVC(), ensemble=False)."
        unwanted = not self.probability or str(self.probability) == "deprecated"  # their default
        _require(unwanted, f"probability=True is not supported. {advice}")
        _one_of("decision_function_shape", self.decision_function_shape, "ovr", "ovo")
        labels, group = np.unique(_targets(y, len(weight)), return_inverse=True)
        if any(isinstance(label, float) and label % 1 for label in labels.tolist()):
            _require(np.isfinite(labels.astype(float)).all(), "y holds infinity; drop those rows.")
            _require(len(labels) <= 2, "Unknown label type: y is continuous. Use SVR for that.")
        totals = np.bincount(group, weight).astype(float)
        factors = self._class_weights(labels.tolist(), totals)
        weight, present = weight * factors[group], totals * factors > 0
        self.classes_, self.class_weight_ = labels[present], factors[present]
        k = len(self.classes_)
        _require(k > 1, f"SVC needs two classes or more, but y has {k} class with any weight.")
        group = np.where(weight > 0, present.cumsum()[group] - 1, -1)
        return _pairs(group, k, _number("C", self.C, "(0, inf]") * weight), group

    def _class_weights(self, labels: list[Any], totals: _Array) -> _Array:
        given = {} if self.class_weight is None else self.class_weight
        if isinstance(given, str) and given == "balanced":
            return np.where(totals > 0, totals.sum() / np.count_nonzero(totals) / totals, 0)
        if not isinstance(given, Mapping):
            raise ValueError(f"class_weight must be a dict, 'balanced' or None; got {given!r}.")
        unknown, unweighted = set(given) - set(labels), set(labels) - set(given)
        if unknown and unweighted:
            raise ValueError(f"class_weight names {unknown}, but the classes are {labels}.")
        return np.array([_number("class_weight", given.get(c, 1), "[0, inf)") for c in labels])

    def _votes(self, f: _Array, break_ties: bool = True) -> _Array:
        """Each class's wins over the others, plus less than a third for how clearly it won."""
        scores = np.empty((f.shape[1], len(self.classes_)))
        for c, pairs in enumerate(_meetings(len(self.classes_))):
            behind, ahead = f[pairs[:c]], f[pairs[c:]]  # class c is −1 in the first, then +1
            wins, lead = (behind < 0).sum(0) + (ahead >= 0).sum(0), ahead.sum(0) - behind.sum(0)
            scores[:, c] = wins + break_ties * lead / (3 * (abs(lead) + 1))
        return scores

    def decision_function(self, X: ArrayLike) -> _Array:
        """For two classes f(x), positive for classes_[1]. For more, a score per class or pair."""
        ovr = self.decision_function_shape == "ovr"
        return self._evaluate(X, lambda f: f[0] if len(f) == 1 else self._votes(f) if ovr else f.T)

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        def winner(f: _Array) -> Any:
            return 1 * (f[0] > 0) if len(f) == 1 else self._votes(f, self.break_ties).argmax(axis=1)

        best = self._evaluate(X, winner)
        return np.take(self.classes_, best)

    def score(self, X: ArrayLike, y: Any, sample_weight: ArrayLike | None = None) -> float:
        """The share of rows predicted correctly."""
        guess = self.predict(X)
        y, weight = _targets(y, len(guess)), _weights(sample_weight, len(guess))
        same_kind = isinstance(y[0], str) == isinstance(guess[0], str)
        _require(same_kind, f"y holds labels like {y[0]!r}, but the classes are {self.classes_}.")
        return float(np.average(guess == y, weights=weight))


@dataclass(kw_only=True, eq=False, repr=False)
class SVR(_SVM):
    """Regression: keep f within ε of each target, and pay C for each unit outside that tube.

    A point can pull f up or down, so it has two variables: β ≥ 0 with q = y − ε, and β ≤ 0 with
    q = y + ε. Its coefficient is their sum.
    """

    C: float = 1.0
    epsilon: float = 0.1

    _estimator_type = "regressor"

    def _problems(self, y: Any, weight: _Array) -> tuple[_Batch, _Index]:
        y, rows = _floats("y", _targets(y, len(weight))), np.flatnonzero(weight).repeat(2)
        sign, C = np.tile([1.0, -1.0], len(rows) // 2), _number("C", self.C, "(0, inf]")
        p = _number("epsilon", self.epsilon, "[0, inf)") - sign * y[rows]
        return _Batch(_Dual(sign, C * weight[rows], p), rows), np.zeros(len(y), np.intp)

    def predict(self, X: ArrayLike) -> _Array:
        return self._evaluate(X, np.ravel)

    def score(self, X: ArrayLike, y: Any, sample_weight: ArrayLike | None = None) -> float:
        """R²: the share of y's variance that the model explains."""
        f = self.predict(X)
        y, w = _floats("y", _targets(y, len(f))), _weights(sample_weight, len(f))
        left, total = w @ (y - f) ** 2, w @ (y - np.average(y, weights=w)) ** 2
        return float(1 - left / total if total else left == 0)


class _OneClassDual(_Dual):
    def intercept(self, g: _Array, beta: _Array) -> float:
        """The least b that leaves every point below its bound inside, so that ν is a true limit."""
        floor, rounding = _bracket(g, beta, self.lo, self.hi)[0], 1e-13 * self.scale * self.delta
        return floor + rounding if math.isfinite(floor) else super().intercept(g, beta)


@dataclass(kw_only=True, eq=False, repr=False)
class OneClassSVM(_SVM):
    """Outlier detection: separate the points from the origin, with y = 1, p = 0, C = 1, Δ = νn.

    An outlier has αᵢ = 1 and the α sum to νn, so at most a share ν of the training points are out.
    """

    nu: float = 0.5

    _estimator_type = "outlier_detector"

    def _problems(self, y: Any, weight: _Array) -> tuple[_Batch, _Index]:
        rows = np.flatnonzero(weight)
        delta = _number("nu", self.nu, "(0, 1]") * weight[rows].sum()
        dual = _OneClassDual(np.ones(len(rows)), weight[rows], 0.0, delta)
        return _Batch(dual, rows), np.zeros(len(weight), np.intp)

    @property
    def offset_(self) -> _Array:
        return cast(_Array, -self.intercept_)

    def decision_function(self, X: ArrayLike) -> _Array:
        """f(x), which is negative for an outlier."""
        return self._evaluate(X, np.ravel)

    def score_samples(self, X: ArrayLike) -> _Array:
        return self.decision_function(X) + self.offset_

    def predict(self, X: ArrayLike) -> _Index:
        return np.where(self.decision_function(X) < 0, -1, 1)

    def fit_predict(self, X: ArrayLike, y: Any = None, sample_weight: Any = None) -> _Index:
        return self.fit(X, y, sample_weight).predict(X)


# A saved model is a .npz of the fitted arrays, and a JSON header with all the rest.

_MODELS = {"SVC": SVC, "SVR": SVR, "OneClassSVM": OneClassSVM}


def _plain(value: Any) -> Any:
    is_data = isinstance(value, np.ndarray | np.generic)
    _require(is_data, f"Cannot save {value!r}: a callable kernel or other object needs pickle.")
    return float(value) if isinstance(value, np.floating) else value.tolist()


def _layout(model: _SVM) -> dict[str, tuple[int, ...]]:
    """The fitted attributes of this model, and the shapes that they must have."""
    k, s, d = len(model.n_support_), int(model.n_support_.sum()), model.shape_fit_[1]
    pairs, kernel = max(k * (k - 1) // 2, 1), model._kernel[0]
    scalars = ["gamma_", "n_iter_", "fit_status_", "n_features_in_", "_C", "_format"]
    layout: dict[str, tuple[int, ...]] = {
        **dict.fromkeys(scalars, ()),
        **dict.fromkeys(["intercept_", "objective_", "kkt_violation_", "duality_gap_"], (pairs,)),
        "shape_fit_": (2,),
        "support_": (s,),
        "n_support_": (k if isinstance(model, SVC) else 1,),
        "support_vectors_": (0, 0) if kernel == "precomputed" else (s, d),
        "dual_coef_": (max(k - 1, 1), s),
        "_w": (pairs if kernel == "linear" else 0, d),
        "_kernel": (4,),
    }
    if isinstance(model, SVC):
        layout.update(classes_=(max(k, 2),), class_weight_=(k,), n_iter_=(pairs,))
    return layout | ({"feature_names_in_": (d,)} if hasattr(model, "feature_names_in_") else {})


def _restore(header: dict[str, Any], arrays: dict[str, Any]) -> SVC | SVR | OneClassSVM:
    params, state = header["params"], arrays | header["fitted"]
    if isinstance(params.get("class_weight"), list):
        params["class_weight"] = dict(params["class_weight"])
    model: SVC | SVR | OneClassSVM = _MODELS[header["model"]](**params)
    for name, value in state.items():
        if isinstance(value, list):
            value = tuple(value) if name in ("shape_fit_", "_kernel") else np.array(value, object)
        vars(model)[name] = value
    shapes = {name: np.shape(value) for name, value in state.items()}
    wrong = sorted({name for name, _ in shapes.items() ^ _layout(model).items()})
    _require(not wrong, f"these are missing, unknown or of the wrong shape: {wrong}")
    for name in "support_vectors_", "dual_coef_", "intercept_", "_w":
        valid = state[name].dtype == float and np.isfinite(state[name]).all()
        _require(valid, f"{name} is invalid")
    (n, d), indices = model.shape_fit_, np.append(model.support_, model.n_support_)
    in_range = indices.dtype.kind == "i" and indices.min() >= 0 and (model.support_ < n).all()
    _require(in_range and d == model.n_features_in_, "its indices and sizes disagree")
    if model._kernel[0] != "precomputed":
        _formula(*model._kernel)
    return model


def load(path: str | os.PathLike[str]) -> SVC | SVR | OneClassSVM:
    """Read a model that `save` wrote. No code in the file is run."""
    with open(path, "rb") as file:
        try:
            arrays = dict(np.lib.npyio.NpzFile(file, allow_pickle=False))
            _require("svm.py" in arrays, "it has no svm.py header")
            header = json.loads(arrays.pop("svm.py").item())
            newer = f"it has format {header['format']}, not {_FORMAT}; a newer svm.py may read it"
            _require(header["format"] == _FORMAT, newer)
            return _restore(header, arrays)
        except Exception as error:  # zipfile, NumPy and JSON each have their own
            raise ValueError(f"{path} is not a whole svm.py model: {error}.") from error


# ==================================================================================================
# 9. Plots
# ==================================================================================================

# The palette of Okabe and Ito, which colour-blind readers can tell apart.
_COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#000000")
_MARKERS = "o^sDvP<X>*"


def _axes(ax: "Axes | None") -> "Axes":
    import matplotlib.pyplot as plt

    return plt.subplots(layout="constrained")[1] if ax is None else ax


def _legend(ax: "Axes", entries: list[tuple[Any, Any]]) -> None:
    """A legend with labels as typed: matplotlib would hide "_a", and read "$a$" as mathematics."""
    handles, labels = zip(*entries, strict=True)
    legend = ax.legend(handles, ["label"] * len(labels), fontsize="small")
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set(text=str(label), parse_math=False, usetex=False)


def _support_points(model: Any, X: Any, points: _Array) -> _Array:
    """The support vectors. A Pipeline holds them transformed, so look for them among X's rows."""
    model, transformed = getattr(model, "best_estimator_", model), X
    if not hasattr(model, "steps"):
        return np.reshape(getattr(model, "support_vectors_", []), (-1, 2))
    while hasattr(model, "steps"):
        transformed = model[:-1].transform(transformed) if len(model) > 1 else transformed
        model = model[-1]
    rows, support = _floats("X", transformed), getattr(model, "support_", [])
    same = len(support) and len(rows) == model.shape_fit_[0]
    return points[support if same and np.allclose(rows[support], model.support_vectors_) else []]


def plot_decision_boundary(
    model: Any, X: Any, y: ArrayLike | None = None, *, ax: "Axes | None" = None
) -> "Axes":
    """Draw points X with two features, the boundary f = 0, the margins and the support vectors.

    `model` is a fitted SVC or OneClassSVM, or a Pipeline that ends in one.
    """
    points, names = _table("X", X), _column_names(X)
    _require(points.shape[1] == 2, f"A plot needs X with 2 features; got {points.shape[1]}.")
    _require(hasattr(model, "decision_function"), f"{model!r} has no decision boundary to draw.")
    labels = model.predict(X) if y is None else _targets(y, len(points))
    pad = 0.15 * np.where(np.ptp(points, axis=0) > 0, np.ptp(points, axis=0), 1)
    u, v = np.meshgrid(*np.linspace(points.min(axis=0) - pad, points.max(axis=0) + pad, 300).T)
    grid = np.column_stack([u.ravel(), v.ravel()])
    grid = type(X)(dict(zip(names, grid.T, strict=True))) if names else grid
    f, regions = model.decision_function(grid), model.predict(grid).reshape(u.shape)
    ax, entries = _axes(ax), list[tuple[Any, Any]]()
    classes = getattr(model, "classes_", np.array([1, -1])).tolist()
    classes += [label for label in np.unique(labels).tolist() if label not in classes]
    for c, label in enumerate(classes):
        colour, marker, inside = _COLOURS[c % 7], _MARKERS[c % 10], 1.0 * (regions == label)
        ax.contourf(u, v, inside, [0.5, 1.5], colors=[colour], alpha=0.12)
        if f.ndim > 1:
            ax.contour(u, v, inside, [0.5], colors="k", linewidths=0.8)
        x0, x1 = points[labels == label].T
        entries.append((ax.scatter(x0, x1, 22, colour, marker=marker, zorder=3), label))
    lines = [([0], "-", "f = 0"), ([-1, 1], "--", "f = ±1")][: 1 + hasattr(model, "classes_")]
    for levels, style, text in lines if f.ndim == 1 else []:
        ax.contour(u, v, f.reshape(u.shape), levels, colors="k", linestyles=style, linewidths=1)
        entries.append((ax.plot([], [], "k" + style, linewidth=1)[0], text))
    x0, x1 = _support_points(model, X, points).T
    if len(x0):
        rings = ax.scatter(x0, x1, 110, facecolors="none", edgecolors="k", linewidths=0.8, zorder=4)
        entries.append((rings, "support vectors"))
    ax.set_xlabel(names[0] if names else "x₁", parse_math=False)
    ax.set_ylabel(names[1] if names else "x₂", parse_math=False)
    _legend(ax, entries)
    return ax


def plot_convergence(solutions: Mapping[Any, Solution], *, ax: "Axes | None" = None) -> "Axes":
    """Draw each solution's objective (left axis) and KKT violation (right) by iteration."""
    given = list(solutions.values()) if isinstance(solutions, Mapping) else []
    valid = given and all(hasattr(solution, "history") for solution in given)
    _require(valid, "solutions must be a dict like {'SMO': solve_smo(K, y)}.")
    ax, entries = _axes(ax), []
    right = ax.twinx()
    for colour, (label, solution) in zip(itertools.cycle(_COLOURS), solutions.items()):
        steps, objective, violation = solution.history.T
        entries.append((ax.plot(steps, objective, color=colour)[0], label))
        right.plot(steps, np.maximum(violation, _EPS), ":", color=colour)
    ax.set_xscale("symlog", linthresh=1, linscale=0.3)
    ax.set(xlabel="iteration", ylabel="objective (solid)", xlim=(0, None))
    right.set(yscale="log", ylabel="KKT violation (dotted)")
    _legend(right, entries)
    return ax
