"""svm.py: kernel support vector machines in one file, written to be read.

    >>> model = SVC(kernel="linear", C=10).fit([[0, 0], [0, 1], [2, 0]], ["no", "no", "yes"])
    >>> model.predict([[0.5, 3], [1.5, 3]]).tolist()
    ['no', 'yes']
    >>> bool(model.kkt_violation_[0] <= model.tol)  # the proof that the answer is optimal
    True

Contents. Each section uses only those above it, and 1 to 4 are the whole lesson.

    1. Kernels and the Gram matrix      5. Large problems: the same SMO on blocks
    2. The dual problem                 6. Estimators: SVC, SVR, OneClassSVM; save and load
    3. Projected gradient descent       7. Plots
    4. Sequential minimal optimisation

Notation, in the prose and in the code.

    xᵢ, yᵢ    a training point and its label, +1 or −1
    K         the Gram matrix, Kᵢⱼ = k(xᵢ, xⱼ)
    αᵢ, Cᵢ    the weight of point i in the model, and its limit: 0 ≤ αᵢ ≤ Cᵢ
    βᵢ        yᵢαᵢ, the weight with its sign: loᵢ ≤ βᵢ ≤ hiᵢ and Σβ = Δ
    f, b      the model and its intercept: f(x) = Σ βᵢ k(xᵢ, x) + b
    q, g      the targets (a classifier's are its labels) and what is left of them, g = q − Kβ

Left out: probabilities, ν-SVC, ν-SVR and sparse storage. It needs NumPy and Numba, and matplotlib
to plot. With NUMBA_DISABLE_JIT=1 it is plain Python that a debugger can step through.
"""

import bisect
import contextlib
import copy
import itertools
import json
import math
import numbers
import os
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, fields
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar, cast

import numba
import numpy as np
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
_MAX_BYTES = 4 * 2**30  # the largest Gram matrix, or dense copy of sparse input, that we build


def _compiled(function: _Function) -> _Function:
    """numba.njit, cached on disk wherever a copy of this file can be cached."""
    options: dict[str, Any] = {"nogil": True, "fastmath": {"contract"}, "error_model": "numpy"}
    function.__qualname__ = f"{__name__}.{function.__name__}"  # one cache per import name
    if getattr(sys.modules.get(__name__), "__file__", None) == function.__code__.co_filename:
        with contextlib.suppress(RuntimeError):  # no folder is writable
            if os.path.isfile(function.__code__.co_filename):
                return cast(_Function, numba.njit(cache=True, **options)(function))
    return cast(_Function, numba.njit(**options)(function))


# Compiled code checks nothing, so every argument passes one of these first. Skip them for now.


def _require(condition: object, message: str) -> None:
    if not condition:
        raise ValueError(message)


def _number(name: str, value: Any, allowed: str, whole: bool = False) -> float:
    """`value`, if it lies in the interval `allowed`, which is written like "(0, 1]"."""
    low, high = map(float, allowed[1:-1].split(","))
    closed = (low,) * (allowed[0] == "[") + (high,) * (allowed[-1] == "]")
    is_number = isinstance(value, numbers.Real) and not (whole and float(value) % 1)
    _require(
        is_number and (low < value < high or value in closed),
        f"{name} must be a {'whole ' * whole}number in {allowed}; got {value!r}.",
    )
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
            if issubclass(kind, str | bytes) or hasattr(kind, "isoformat") or kind is np.datetime64:
                found = next(item for item in array.flat if type(item) is kind)
                raise ValueError(f"{name} holds text or dates ({found!r}); encode them as numbers.")
            _require(kind.__name__ != "NAType", f"{name} has missing values; fill or drop them.")
    array = np.require(array, float, ["C", "ALIGNED", "ENSUREARRAY"]).view()
    array.flags.writeable = False
    if finite and not np.isfinite(array).all():
        place = np.argwhere(~np.isfinite(np.atleast_1d(array)))[0].tolist()
        raise ValueError(f"{name}{place} is missing, NaN or infinity; fill or drop it.")
    return array


def _table(name: str, value: Any) -> _Array:
    X = _floats(name, value)
    shape = f"(shape={X.shape})"
    _require(X.ndim == 2, f"{name} must be 2-D {shape}. Reshape your data to one row per sample.")
    empty = f"0 {'feature' if len(X) else 'sample'}(s) {shape} while a minimum of 1 is required."
    _require(X.size, f"{name} is empty: {empty}")
    return X


def _vector(name: str, value: Any, n: int, finite: bool = True) -> _Array:
    v = _floats(name, value, finite)
    _require(v.shape == (n,), f"{name} must have length {n}, one per sample; got shape {v.shape}.")
    return v.copy()


def _symmetric(name: str, value: Any) -> _Array:
    K = _table(name, value)
    _require(len(K) == K.shape[1], f"{name} must be a square Gram matrix; got shape {K.shape}.")
    skew = max(abs(K[i : i + 64, i:] - K[i:, i : i + 64].T).max() for i in range(0, len(K), 64))
    _require(skew <= 1e-6 * _largest(K), f"{name} must be symmetric; K − Kᵀ reaches {skew:.3g}.")
    return K


def _largest(A: _Array) -> float:
    return float(max(A.max(), -A.min()))


# ==================================================================================================
# 1. Kernels and the Gram matrix
#
# An SVM separates two classes by a plane, and it will see the points only through their dot
# products. A kernel k(x, z) = φ(x)·φ(z) is the dot product after some map φ into a larger space.
# A plane there is a curve here, and φ itself is never computed.
# ==================================================================================================

_KERNELS = ("linear", "poly", "rbf", "sigmoid")
_LINEAR, _POLY, _RBF, _SIGMOID = range(4)
_Formula = tuple[int, float, int, float]  # kind, γ, degree, coef0
_TILE = 256  # points handled together: enough for vector instructions, few enough for the cache
_TAYLOR = tuple(math.log(2) ** k / math.factorial(k) for k in range(12, -1, -1))
_ROUNDER = 1.5 * 2.0**52 + 1023  # x + this holds round(x) + 1023 in its lowest bits


@_compiled
def _exp2(x: float) -> float:
    """2ˣ for x ≤ 0. math.exp takes one number at a time; this compiles to four or eight at once.

    2ˣ = 2ᵏ · 2ʳ with k = round(x). A float's exponent bits are k + 1023, and r is so small that
    thirteen terms of a Taylor series are exact to the last digit.
    """
    x = max(x, -800.0)
    rounded = np.float64(x + _ROUNDER)
    r, series = x - (rounded - _ROUNDER), 0.0
    for term in _TAYLOR:
        series = series * r + term
    return series * np.int64(rounded.view(np.int64) << 52).view(np.float64)


@_compiled
def _apply(formula: _Formula, s: _Array) -> None:
    """Turn each s = x·z (for RBF, s = −½‖x − z‖²) into k(x, z).

    linear  x·z                   poly     (γ x·z + coef0)^degree
    rbf     exp(−γ‖x − z‖²)       sigmoid  tanh(γ x·z + coef0)
    """
    kind, gamma, degree, coef0 = formula
    if kind == _RBF:
        for j in range(len(s)):
            s[j] = _exp2(s[j] * gamma * (2 / math.log(2)))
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


@_compiled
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
    known = isinstance(kernel, str) and kernel in _KERNELS
    _require(known, f"kernel must be one of {_KERNELS}; got {kernel!r}.")
    return (
        _KERNELS.index(kernel),
        _number("gamma", gamma, "[0, inf)"),
        int(_number("degree", degree, "[0, 1000]", whole=True)),
        _number("coef0", coef0, "(-inf, inf)"),
    )


def _require_no_overflow(formula: _Formula, largest: float) -> None:
    kind, gamma, degree, coef0 = formula
    kernel = f"The {_KERNELS[kind]} kernel with gamma={gamma:g}, degree={degree}, coef0={coef0:g}"
    _require(largest < 1e300, f"{kernel} overflows on this data. Scale X, or lower those values.")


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
    _require_no_overflow(formula, _largest(K))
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
# Where the constraints hold the new terms only subtract, so for any prices min L is a lower bound
# on the primal. At that minimum the derivatives vanish:
#
#     by w:  w = Σ αᵢyᵢ φ(xᵢ)        by b:  Σ αᵢyᵢ = 0        by ξᵢ:  αᵢ = C − μᵢ ≤ C
#
# and L becomes Σα − ½‖w‖². The best prices raise this bound until it meets the primal. Finding
# them is the dual problem, which we negate and state for any p and Δ (so far p = −1 and Δ = 0):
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


class _Dual:
    """Everything about a dual problem but K, and what g = q − Kβ says about a point β."""

    scale = 1.0  # the size of K's largest entries, which sets the size of rounding errors

    def __init__(self, y: _Array, C: _Array, p: _Array | float = -1.0, delta: float = 0.0) -> None:
        self.y, self.q, self.delta = y, -y * p, delta
        self.lo, self.hi = np.minimum(y * C, 0), np.maximum(y * C, 0)

    def objective(self, g: _Array, beta: _Array) -> float:
        """½ βᵀKβ − qᵀβ, with q − g for Kβ."""
        return -0.5 * float((beta * (self.q + g)).sum())

    def bracket(self, g: _Array, beta: _Array) -> tuple[float, float]:
        """The KKT conditions ask for floor ≤ b ≤ ceiling."""
        floor = np.where(beta < self.hi, g, -np.inf).max()
        ceiling = np.where(beta > self.lo, g, np.inf).min()
        return float(floor), float(ceiling)

    def violation(self, g: _Array, beta: _Array) -> float:
        """How far the KKT conditions are from leaving room for a b. Zero at the optimum."""
        floor, ceiling = self.bracket(g, beta)
        return max(floor - ceiling, 0.0)

    def intercept(self, g: _Array, beta: _Array) -> float:
        """A free βᵢ can rise and fall, so b = gᵢ. With none free, take the bracket's middle."""
        free = (self.lo < beta) & (beta < self.hi)
        if free.any():
            return float(g[free].mean())
        ends = [end for end in self.bracket(g, beta) if math.isfinite(end)]
        return sum(ends) / max(len(ends), 1)

    def gap(self, g: _Array, beta: _Array, b: float) -> float:
        """Primal minus lower bound: no model beats this one's primal objective by more.

        Each variable adds its pull gᵢ − b times the room it has to follow that pull. With C = ∞
        a rounding error would cost infinitely much, so there the largest α stands in for C.
        """
        bound = np.where(g > b, self.hi, self.lo)
        bound = np.where(np.isinf(bound), self.y * _largest(beta), bound)
        return float(((g - b) * (bound - beta)).sum())

    def feasible(self, guess: _Array) -> _Array:
        """A start: clip `guess` to the box, then fill variables in turn until Σβ = Δ."""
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
    beta = dual.y * _vector("alpha", alpha, len(K))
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
# computed anew from β. Whether to stop is decided here, so every solver gives the same proof.

_Iterates = Iterator[tuple[int, _Array]]
_Callback = Callable[[int, float, float], object]


class _Stop(NamedTuple):
    tol: float
    limit: int


def _stopping_rule(tol: Any, max_iter: Any, default: int) -> _Stop:
    limit = -1 if max_iter is None else _number("max_iter", max_iter, "[-1, inf)", whole=True)
    return _Stop(_number("tol", tol, "(0, inf)"), default if limit == -1 else int(limit))


def _require_bounded(dual: _Dual, g: _Array, beta: _Array) -> None:
    """With C = ∞ and overlapping classes, α grows for ever while ‖w‖² = βᵀKβ does not."""
    size, norm = abs(beta), (beta * (dual.q - g)).sum()
    total, held = size.sum(), size[np.isfinite(dual.hi - dual.lo)].sum() + abs(dual.delta)
    grows = total > 1e6 * held and (beta * dual.q).sum() > 0
    _require(
        np.isfinite(norm) and not (grows and norm <= _EPS * dual.scale * total**2),
        "The dual has no finite minimum: the data is not separable with this kernel, or only by a "
        "margin too thin for float64. Use a smaller, finite C, or scale the features.",
    )


def _certify(
    iterates: _Iterates, dual: _Dual, beta: _Array, stop: _Stop, callback: _Callback | None
) -> Solution:
    """Run a solver until the KKT conditions hold, it stalls, or it reaches the step limit."""
    history: list[tuple[int, float, float]] = []
    best, last_gain = (math.inf, math.inf), 0
    with np.errstate(all="ignore"):
        for n_iter, g in iterates:
            _require_bounded(dual, g, beta)
            objective, violation = dual.objective(g, beta), dual.violation(g, beta)
            history.append((n_iter, objective, violation))
            if callback is not None:
                callback(n_iter, objective, violation)
            if objective < best[0] or violation < best[1]:
                best, last_gain = (min(best[0], objective), min(best[1], violation)), len(history)
            converged, stalled = violation <= stop.tol, len(history) > 1.25 * last_gain + 30
            if converged or stalled or n_iter >= stop.limit:
                break
    b = dual.intercept(g, beta)
    gap = dual.gap(g, beta, b)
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

_PGD_LIMIT = 100_000  # iterations, where max_iter is not given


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
        known = min(max(0.0, left), right)
        price = known + (clipped(known).sum() - dual.delta) / max(slope, 1)
        price = min(max(price, left), right)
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
    each time, and halve it until that holds. Drop the momentum once it points uphill.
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
        age = age + 1 if d @ (new - beta) >= 0 else 0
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
# This is the second-order selection of Fan, Chen and Lin, JMLR 6 (2005).
# ==================================================================================================

_SMO_LIMIT = 10_000_000  # pair steps, where max_iter is not given


@_compiled
def _ordered(x: float) -> int:
    """An integer that sorts as the float x does: its bits, reversed in order if x is negative."""
    bits = np.float64(x).view(np.int64)
    return bits ^ ((bits >> 63) & (2**63 - 1))


@_compiled
def _argmax(score: _Array) -> int:
    """np.argmax(score). The compiler vectorises a search among integers, but not among floats."""
    top, where = -(2**63), len(score) - 1
    for t in range(len(score)):
        top = max(top, _ordered(score[t]))
    for t in range(len(score)):
        where = min(where, t if _ordered(score[t]) == top else len(score))
    return where


@_compiled
def _towards(value: float, t: float, bound: float) -> float:
    """value + t, but exactly `bound` if only rounding would keep it from there."""
    return bound if abs(bound - value) - abs(t) <= 1e-14 * (abs(value) + abs(t)) else value + t


@_compiled
def _pair_steps(
    K: _Array, g: _Array, beta: _Array, lo: _Array, hi: _Array, tol: float, limit: int
) -> int:
    """Improve β and g by pairs until the violation is at most `tol`. Return the number of steps."""
    n = len(g)
    score, diagonal = np.empty(n), np.empty(n)
    for k in range(n):
        diagonal[k] = K[k, k]
    for n_iter in range(limit):
        for k in range(n):
            score[k] = g[k] if beta[k] < hi[k] else -np.inf
        i = _argmax(score)
        g_i, K_ii, violators = score[i], diagonal[i], 0
        flat = _EPS * abs(K_ii) + 1e-100  # stands in for a ≤ 0, so the step runs to a bound
        for k in range(n):
            slope = g_i - g[k] if beta[k] > lo[k] else 0.0
            gain = slope * slope / max(K_ii + diagonal[k] - 2 * K[i, k], flat)
            score[k] = gain if slope > 0 else -1.0
            violators += slope > tol
        if violators == 0:
            return n_iter
        j = _argmax(score)
        a = max(K_ii + diagonal[j] - 2 * K[i, j], flat)
        t = min((g_i - g[j]) / a, hi[i] - beta[i], beta[j] - lo[j])
        beta[i], beta[j] = _towards(beta[i], t, hi[i]), _towards(beta[j], -t, lo[j])
        for k in range(n):
            g[k] -= t * (K[i, k] - K[j, k])
    return limit


# Pairs zigzag for millions of steps down a long, narrow valley, which unscaled features or a large
# C create. The cure is to move all free variables at once. Pair each with the same partner r: the
# curvature a becomes a matrix H, and t = (gᵢ − gⱼ) / a becomes Newton's step d = H⁻¹(g − gᵣ).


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


@_compiled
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


@_compiled
def _divide(R: _Array, d: _Array) -> None:
    """Overwrite d with H⁻¹d: substitute forwards through Rᵀ, then backwards through R."""
    for i in range(len(R)):
        d[i] /= R[i, i]
        row, rest, d_i = R[i, i + 1 :], d[i + 1 :], d[i]
        for j in range(len(row)):
            rest[j] -= row[j] * d_i
    for i in range(len(R) - 1, -1, -1):
        row, rest, d_i = R[i, i + 1 :], d[i + 1 :], d[i]
        for j in range(len(row)):
            d_i -= row[j] * rest[j]
        d[i] = d_i / R[i, i]


def _newton_step(K: _Array, g: _Array, beta: _Array, lo: _Array, hi: _Array) -> bool:
    """Head for the minimum over the free variables, holding each one at the bound that it meets.

    Return whether the partner r, the last of them, met its own bound and cut the step short.
    """
    room = np.minimum(hi - beta, beta - lo)
    free = np.argsort(room, kind="stable")[np.count_nonzero(room <= 0) :]
    if len(free) < 2:
        return False
    others, r = free[:-1], free[-1]
    R = K[np.ix_(others, others)] - K[r, others] - K[others, r, None] + K[r, r]
    R.flat[:: len(R) + 1] += 1e-14 * abs(K[others, others] + K[r, r]) + 1e-100  # H may be singular
    _cholesky(R)
    slope, new, lo, hi = g[others] - g[r], beta[free], lo[free], hi[free]
    while True:
        d = np.append(slope, 0.0)
        _divide(R, d[:-1])
        d[-1] = -d.sum()
        bound = np.where(d > 0, hi, lo)
        reach = np.where(d == 0, np.inf, (bound - new) / d)
        t, k = min(reach.min(), 1.0), int(reach.argmin())
        new = np.where(reach <= t * (1 + 1e-14), bound, new + t * d)
        if not t < 1 or k == len(others):
            break
        slope *= 1 - t
        _hold(R, k)
    g -= np.einsum("i,ij->j", new - beta[free], K[free])
    beta[free] = new
    return bool(t < 1)


def _smo(K: _Array, g: _Array, beta: _Array, lo: _Array, hi: _Array, tol: float, limit: int) -> int:
    """Pair steps, and a Newton step whenever they have done as much work as it will cost."""
    n_iter = work = 0
    while True:
        burst = min(max(len(g), 256), 10**8 // len(g), limit - n_iter)  # then Ctrl-C is heard
        taken = _pair_steps(K, g, beta, lo, hi, max(tol, 4 * _EPS * _largest(g)), burst)
        n_iter, work = n_iter + taken, work + taken * len(g)
        if taken < burst or n_iter == limit:
            return n_iter
        if 16 * work > int(np.count_nonzero((lo < beta) & (beta < hi))) ** 3:
            work = 0
            while _newton_step(K, g, beta, lo, hi):
                pass


def _dense_smo(K: _Array, dual: _Dual, beta: _Array, stop: _Stop) -> _Iterates:
    """Report after every step at first, and then ever more rarely."""
    n_iter = 0
    while True:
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
