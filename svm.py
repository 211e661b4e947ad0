"""svm.py: kernel support vector machines in one file, written to be read.

Sections 1 to 5 are a lesson, which also runs by itself. The rest builds a library on it, with
scikit-learn's interface: `SVC(C=10).fit(X, y).predict(X_new)`. Its steps are the lesson's.

    The lesson                           The library
    1. Kernels and the Gram matrix       6. Checking input           12. Large and small problems
    2. The dual problem                  7. Sparse tables            13. Scaling
    3. Projected gradient descent        8. The Newton step          14. Estimators
    4. Sequential minimal optimisation   9. The public solvers       15. Probabilities and tuning
    5. Three models, one dual            10. Kernels by row number   16. Saving and loading
                                         11. Kernel values at speed  17. Plots

Notation, for looking up. Sections 1 and 2 introduce each symbol.

    xᵢ, yᵢ    a training point and its label, +1 or −1
    K         the Gram matrix, Kᵢⱼ = k(xᵢ, xⱼ)
    αᵢ, Cᵢ    the weight of point i in the model, and its limit: 0 ≤ αᵢ ≤ Cᵢ
    βᵢ, Δ     yᵢαᵢ, the weight with its sign, and the sum that these must have
    loᵢ, hiᵢ  the box that βᵢ must stay in: [0, Cᵢ] if yᵢ = +1, and [−Cᵢ, 0] if yᵢ = −1
    f, b      the model and its intercept: f(x) = Σ βᵢ k(xᵢ, x) + b
    q, g      the targets (a classifier's are its labels) and what is left of them, g = q − Kβ

It needs NumPy and Numba, and matplotlib to plot. With NUMBA_DISABLE_JIT=1 it is plain Python that a
debugger can step through. Left out: ν-SVC and ν-SVR.
"""

import contextlib
import itertools
import math
import os
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import IntEnum
from functools import partial
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

__version__ = "1.1.0"

_Array = NDArray[np.float64]
_Task = Callable[..., Any]
_Function = TypeVar("_Function", bound=_Task)
_EPS = sys.float_info.epsilon  # 2.2e-16: one operation rounds its result by up to this share
_TINY = 1e-200  # stands in for zero under a division


def _compiled(function: _Function, fastmath: tuple[str, ...] = ("contract",)) -> _Function:
    """numba.njit, which turns loops into machine code. Read each @_compiled function as Python."""
    njit = partial(numba.njit, nogil=True, error_model="numpy", fastmath=set(fastmath))
    with contextlib.suppress(AttributeError, OSError, RuntimeError):  # no file, or no cache folder
        # Keep the machine code on disk, apart for each import name and each edit of this file.
        edited = os.stat(str(sys.modules.get(__name__).__file__)).st_mtime_ns  # type: ignore
        function.__qualname__ = f"{__name__}.{edited}.{function.__name__}"
        return cast(_Function, njit(function, cache=True))
    return cast(_Function, njit(function))


# The same for a sum, with leave to add in any order, and so several terms at once.
_compiled_sum = partial(_compiled, fastmath=("contract", "reassoc"))


# ==================================================================================================
# 1. Kernels and the Gram matrix
#
# An SVM separates two classes by a plane, and section 2 will show that it needs the points only
# through their dot products. A kernel k(x, z) = φ(x)·φ(z) is the dot product after some map φ into
# a larger space. For example, in two dimensions
#
#     (x·z)² = φ(x)·φ(z)    with    φ(x) = (x₁², √2 x₁x₂, x₂²).
#
# A plane among the φ(x) is a curve among the x, and φ itself is never computed. The table of k for
# all pairs of training points is the Gram matrix K. For any numbers βᵢ,
#
#     βᵀKβ = Σᵢⱼ βᵢβⱼ φ(xᵢ)·φ(xⱼ) = ‖Σ βᵢ φ(xᵢ)‖² ≥ 0.
#
# So βᵀKβ is shaped like a bowl (it is convex), and the problems below have no false minima.
#
# _kernel_value has four kernels, with numbers γ, degree and coef0 that you choose. The linear one
# is x·z itself. The polynomial, (γ x·z + coef0)^degree, has a φ as above if coef0 ≥ 0. So has
#
#     exp(−γ‖x − z‖²) = exp(−γ‖x‖²) · exp(2γ x·z) · exp(−γ‖z‖²),
#
# as the middle factor is a power series in x·z, and the other two only rescale φ(x) and φ(z). The
# sigmoid only imitates a kernel. In general it has no φ, and it may have false minima.
#
# To add a kernel, give it a name in _Kind and a branch in _kernel_value. Every model then takes
# that name. Leave these four as they are, as section 11 has a faster route to their values.
# ==================================================================================================


class _Kind(IntEnum):
    linear = 0
    poly = 1
    rbf = 2  # "radial basis function": a bump around each point, narrower for a larger γ
    sigmoid = 3


_Formula = tuple[int, float, int, float]  # a kernel's kind, γ, degree and coef0


@_compiled
def _kernel_value(formula: _Formula, x: _Array, z: _Array) -> float:
    """k(x, z)."""
    kind, gamma, degree, coef0 = formula
    if kind == _Kind.rbf:
        return math.exp(-gamma * _squared_distance(x, z))
    if kind == _Kind.poly:
        return (gamma * _dot(x, z) + coef0) ** degree
    if kind == _Kind.sigmoid:
        return math.tanh(gamma * _dot(x, z) + coef0)
    return _dot(x, z)


@_compiled_sum
def _dot(x: _Array, z: _Array) -> float:
    total = 0.0
    for k in range(len(x)):
        total += x[k] * z[k]
    return total


@_compiled_sum
def _squared_distance(x: _Array, z: _Array) -> float:
    total = 0.0
    for k in range(len(x)):
        total += (x[k] - z[k]) ** 2
    return total


@_compiled
def _gram(formula: _Formula, X: _Array, Z: _Array) -> _Array:
    """Kᵢⱼ = k(xᵢ, zⱼ) for the rows of X and Z.

    >>> X = np.array([[1.0, 0.0], [1.0, 2.0]])
    >>> _gram((_Kind.poly.value, 1.0, 2, 0.0), X, X).tolist()  # (x·z)²
    [[1.0, 1.0], [1.0, 25.0]]
    """
    K = np.empty((len(X), len(Z)))
    for i in range(len(X)):
        for j in range(len(Z)):
            K[i, j] = _kernel_value(formula, X[i], Z[j])
    return K


# ==================================================================================================
# 2. The dual problem
#
# We are given training points xᵢ, each with a label yᵢ = +1 or −1. We look for a vector w and a
# number b, the intercept, so that the sign of the model f(x) = w·φ(x) + b is the label.
#
# The strip where |f| < 1 is called the margin. f changes by ‖w‖ for each unit of distance along w,
# so the margin is 2/‖w‖ wide. We want it wide, with every point outside it on its own side:
# yᵢ f(xᵢ) ≥ 1. A point may fall short by ξᵢ, at a price of Cᵢ per unit. You choose the Cᵢ, usually
# all alike: a larger C buys fewer shortfalls with a narrower margin. That is the primal problem
# (Cortes and Vapnik, "Support-vector networks", 1995):
#
#     minimise  ½‖w‖² + Σ Cᵢξᵢ    subject to  yᵢ f(xᵢ) ≥ 1 − ξᵢ,  ξᵢ ≥ 0.
#
# Drop the constraints, and put prices αᵢ ≥ 0 and μᵢ ≥ 0 on them instead. That is the Lagrangian,
#
#     L = ½‖w‖² + Σ Cᵢξᵢ − Σ αᵢ (yᵢ f(xᵢ) − 1 + ξᵢ) − Σ μᵢξᵢ.
#
# Where the constraints hold the new terms only subtract, so for any prices the minimum of L over
# w, b and ξ is a lower bound on the primal. To find that minimum, set L's derivatives to zero:
#
#     by w:  w = Σ αᵢyᵢ φ(xᵢ)        by b:  Σ αᵢyᵢ = 0        by ξᵢ:  αᵢ = Cᵢ − μᵢ ≤ Cᵢ
#
# (L is linear in b and ξ, so prices that break the last two give the useless bound −∞.) The terms
# in b and ξ now cancel, and Σ αᵢyᵢ w·φ(xᵢ) is ‖w‖², which leaves L = Σα − ½‖w‖². Finding the prices
# that make this bound highest is the dual problem.
#
# Write βᵢ = yᵢαᵢ. Then w = Σ βᵢ φ(xᵢ), so ‖w‖² = βᵀKβ and f(x) = Σ βᵢ k(xᵢ, x) + b: φ is gone. As
# yᵢ² = 1, Σα = yᵀβ. And 0 ≤ αᵢ ≤ Cᵢ puts βᵢ in a box [loᵢ, hiᵢ], which is [0, Cᵢ] or [−Cᵢ, 0]. To
# raise the bound is to lower its negative, the objective:
#
#     minimise  ½ βᵀKβ − qᵀβ    subject to  Σβ = Δ,  lo ≤ β ≤ hi,
#
# where q = y and Δ = 0. They have letters of their own because in section 5 other values give other
# models. A β that meets the constraints is called feasible.
#
# When is β optimal? On a bowl, when no feasible move goes downhill. Downhill, the negative
# gradient, is g = q − Kβ. To keep Σβ, a move's rises and falls must total the same, so they pair
# off into trades: one βᵢ rises as another βⱼ falls, which pays if gᵢ > gⱼ. No trade pays when some
# number b has gᵢ ≤ b wherever βᵢ can rise, and gⱼ ≥ b wherever βⱼ can fall. These are the
# Karush-Kuhn-Tucker (KKT) conditions.
#
# Take that b as the intercept. Then f(xᵢ) = (Kβ)ᵢ + b = yᵢ − gᵢ + b. Multiply by yᵢ to get
# yᵢ f(xᵢ) = 1 + yᵢ(b − gᵢ). As αᵢ grows, βᵢ moves in the direction yᵢ, so the conditions say that
# yᵢ(b − gᵢ) ≥ 0 if αᵢ can grow, and ≤ 0 if it can shrink. That sorts the points into three kinds,
# where a support vector is one that f needs, with αᵢ > 0:
#
#     αᵢ = 0         yᵢ f(xᵢ) ≥ 1    clear of the margin; f does not need it
#     0 < αᵢ < Cᵢ    yᵢ f(xᵢ) = 1    a free support vector, on the edge of the margin
#     αᵢ = Cᵢ        yᵢ f(xᵢ) ≤ 1    a bounded support vector, in the margin or misclassified
#
# _gap shows that this f then meets the lower bound, so that no other model is better.
# ==================================================================================================


def _objective(g: _Array, beta: _Array, q: _Array) -> float:
    """½ βᵀKβ − qᵀβ, with q − g for Kβ."""
    return float(-0.5 * (beta * (q + g)).sum())


def _bracket(g: _Array, beta: _Array, lo: _Array, hi: _Array) -> Any:
    """The KKT conditions ask for floor ≤ b ≤ ceiling."""
    floor = np.where(beta < hi, g, -np.inf).max()  # of those that can rise
    ceiling = np.where(beta > lo, g, np.inf).min()  # of those that can fall
    return floor, ceiling


def _violation(g: _Array, beta: _Array, lo: _Array, hi: _Array) -> float:
    """How far the KKT conditions are from leaving room for a b. It is zero at the optimum."""
    floor, ceiling = _bracket(g, beta, lo, hi)
    return float(max(floor - ceiling, 0.0))


def _intercept(g: _Array, beta: _Array, lo: _Array, hi: _Array) -> float:
    """The b of f. A free βᵢ can both rise and fall, so b = gᵢ, and we average over those.

    With none free the conditions only bracket b. Take the middle, or the only finite end.
    """
    values = g[(lo < beta) & (beta < hi)]
    if not len(values):
        ends = np.array(_bracket(g, beta, lo, hi))
        values = ends[np.isfinite(ends)]
    return float(values.sum() / max(len(values), 1))


def _gap(g: _Array, beta: _Array, lo: _Array, hi: _Array, b: float) -> float:
    """The duality gap: this model's primal value minus the lower bound.

    So this model is within the gap of the best one. Call gᵢ − b the pull on βᵢ, and endᵢ the end of
    the box that it is pulled to: yᵢCᵢ if the pull has yᵢ's sign, and otherwise 0. Point i falls
    short by ξᵢ = max(0, 1 − yᵢ f(xᵢ)) = max(0, yᵢ · pullᵢ), so in both cases Cᵢξᵢ = pullᵢ · endᵢ.
    Also βᵀKβ − qᵀβ = −Σ gᵢβᵢ = −Σ pullᵢ βᵢ, because Σβ = 0. Together,

        gap = (½ βᵀKβ + Σ Cᵢξᵢ) − (qᵀβ − ½ βᵀKβ) = Σ pullᵢ (endᵢ − βᵢ).

    Under the KKT conditions each βᵢ has no pull or is at that end, and the gap is zero. C = ∞
    forbids any shortfall, even from rounding. There the largest α stands in for C, so the gap is
    only an estimate, and the violation is the proof.
    """
    end = np.where(g > b, hi, lo)
    end = np.where(np.isinf(end), np.sign(end) * np.abs(beta).max(), end)
    return float(((g - b) * (end - beta)).sum())


def _drift(beta: _Array, delta: float) -> float:
    """Δ − Σβ, or zero if that is no more than the rounding in such a sum."""
    missing = delta - beta.sum()
    return 0.0 if abs(missing) <= 1e-13 * np.abs(beta).sum() else missing


def _is_optimal(g: _Array, beta: _Array, lo: _Array, hi: _Array, delta: float, tol: float) -> bool:
    """The stopping rule: the KKT conditions hold to within tol, and rounding has not moved Σβ."""
    return _violation(g, beta, lo, hi) <= tol and _drift(beta, delta) == 0


@dataclass
class _Dual:
    """Everything about a dual problem but K."""

    q: _Array
    lo: _Array
    hi: _Array
    delta: float

    def feasible(self, guess: _Array) -> _Array:
        """Clip `guess` to the box, then move one βᵢ after another to its bound until Σβ = Δ."""
        beta = np.clip(guess, self.lo, self.hi)
        if missing := _drift(beta, self.delta):
            room = np.minimum(self.hi - beta if missing > 0 else beta - self.lo, abs(missing))
            moved_before = room.cumsum() - room
            move = np.clip(abs(missing) - moved_before, 0, room)
            beta = np.clip(beta + np.sign(missing) * move, self.lo, self.hi)
        return beta

    def intercept(self, g: _Array, beta: _Array) -> float:
        return _intercept(g, beta, self.lo, self.hi)


@dataclass(frozen=True, eq=False)
class Solution:
    """An answer, and the proof of how good it is."""

    alpha: _Array
    b: float
    objective: float
    kkt_violation: float
    duality_gap: float
    n_iter: int
    converged: bool
    history: _Array  # a row of (steps, objective, violation) each time that _solve looked
    alphas: _Array | None = None  # α at the start and after every step, if you asked for that


@dataclass
class _Stop:
    tol: float  # the violation that is good enough
    limit: int  # the most steps to take


# A solver is a generator. It improves a feasible β in place, and now and then yields its count of
# steps, β, and a g that comes from β and K, not from its running updates. That is a check: _solve
# judges that g, so errors that build up during the steps cannot fool it.
_Iterates = Iterator[tuple[int, _Array, _Array]]


def _solve(iterates: _Iterates, dual: _Dual, stop: _Stop, watch: Any = None) -> Solution:
    """Run a solver until β is optimal, the steps run out, or it stalls. `watch` sees each check."""
    history = []
    best_objective = best_violation = math.inf
    last_gain = 0
    for n_iter, beta, g in iterates:
        objective = _objective(g, beta, dual.q)
        violation = _violation(g, beta, dual.lo, dual.hi)
        history.append((n_iter, objective, violation))
        if watch:
            watch(history, beta, g)
        if objective < best_objective or violation < best_violation:
            best_objective = min(best_objective, objective)
            best_violation = min(best_violation, violation)
            last_gain = len(history)
        # Rounding can put tol out of reach. Allow 30 checks with no gain, and more in a long run.
        stalled = len(history) - last_gain > 30 + last_gain / 4
        converged = bool(_is_optimal(g, beta, dual.lo, dual.hi, dual.delta, stop.tol))
        if converged or stalled or n_iter >= stop.limit:
            break
    b = dual.intercept(g, beta)
    gap = _gap(g, beta, dual.lo, dual.hi, b)
    return Solution(abs(beta), b, objective, violation, gap, n_iter, converged, np.array(history))


# ==================================================================================================
# 3. Projected gradient descent
#
# Step downhill along g, then go back to the nearest feasible point, the projection. Repeat.
# ==================================================================================================


def _project(v: _Array, dual: _Dual) -> _Array:
    """argmin ‖β − v‖² over lo ≤ β ≤ hi and Σβ = Δ.

    Put a price λ on the sum: minimise ½‖β − v‖² + λ(Σβ − Δ) over the box. Now each βᵢ stands
    alone, and its best value is vᵢ − λ, clipped to its box. Only the number λ is left to find.
    If it makes these sum to Δ, they are the projection: the added term is zero at every feasible
    point, so none is nearer.
    """
    for _ in range(3):  # v − λ loses digits if v is huge; projecting v − λ again regains them
        v = v - _price(v, dual)
        beta = np.clip(v, dual.lo, dual.hi)
        if abs(beta.sum() - dual.delta) <= 8 * _EPS * abs(beta).sum():
            break
    return beta


def _price(v: _Array, dual: _Dual) -> float:
    """The λ at which the clipped vᵢ − λ sum to Δ.

    Try the λ that would be right with no box. If clipping then makes the sum too high, the true λ
    is higher, so any vᵢ − λ that is already below its box ends at loᵢ. If the sum is too low, any
    above its box ends at hiᵢ. Set those aside, and try again with the rest, until there are none
    to set aside or no rest. (Bitran and Hax, "Disaggregation and resource allocation using convex
    knapsack problems with bounded variables", 1981)
    """
    lo, hi, delta = dual.lo, dual.hi, dual.delta
    while True:
        price = float(v.sum() - delta) / len(v)
        beta = np.clip(v - price, lo, hi)
        is_open = v - price >= lo if beta.sum() > delta else v - price <= hi
        if is_open.all() or not is_open.any():
            return price
        delta -= beta[~is_open].sum()
        v, lo, hi = v[is_open], lo[is_open], hi[is_open]


def _plain_descent(K: _Array, dual: _Dual, beta: _Array, step: float) -> _Iterates:
    """β ← project(β + step · g).

    A move d changes the objective by −g·d + ½ dᵀKd. Every part s·d of it, for 0 ≤ s ≤ 1, is also
    feasible, and the projection chose s = 1 as the nearest to step · g. So ‖s·d − step · g‖² is not
    rising at s = 1, which says that g·d ≥ dᵀd / step. Call dᵀKd / dᵀd the curvature along d. Then
    the move gains if step < 2 / curvature, and no curvature exceeds K's largest eigenvalue.
    """
    for n_iter in itertools.count():
        g = dual.q - K @ beta
        yield n_iter, beta, g
        beta[:] = _project(beta + step * g, dual)


def _accelerated_descent(K: _Array, dual: _Dual, beta: _Array) -> _Iterates:
    """Nesterov's accelerated gradient method, which with a projection is known as FISTA.

    Plain descent crawls along a flat valley. This takes the same step from a point z ahead of β,
    in the direction of its last move, and so gathers speed: after k steps the objective's error is
    of order 1/k², not 1/k. (We take that, and the schedule of the momentum, on trust.) It finds its
    own step: try a longer one each time, and halve it until step · curvature ≤ 1 (Beck and
    Teboulle, "A fast iterative shrinkage-thresholding algorithm", 2009). If momentum would carry β
    uphill, stay and start again (O'Donoghue and Candès, "Adaptive restart for accelerated gradient
    schemes", 2015).
    """
    # With n variables, dᵀKd ≤ max|K| · (Σ|dᵢ|)² ≤ max|K| · n · dᵀd, so this step is short enough.
    safe_step = 1 / (len(K) * max(K.max(), -K.min()) + _TINY)
    step = safe_step * len(K)  # a hopeful first try, which is right if K is diagonal
    age = 0  # steps since the last restart
    g = dual.q - K @ beta
    z, g_z = beta.copy(), g
    for n_iter in itertools.count():
        yield n_iter, beta, g
        step = min(1.2 * step, 1e12 * safe_step)  # finite, even where there is no curvature
        while True:
            new = _project(z + step * g_z, dual)
            g_new = dual.q - K @ new
            d = new - z
            if step <= safe_step or step * (d @ (g_z - g_new)) <= d @ d:  # g_z − g_new is Kd
                break
            step /= 2
        age += 1
        if d @ (new - beta) < 0:  # d points downhill, and β would move against it
            age = 0
            new, g_new = beta, g
        momentum = age / (age + 3)  # Nesterov's schedule, which grows from 0 towards 1
        z = new + momentum * (new - beta)
        g_z = g_new + momentum * (g_new - g)  # g is linear in β, so it needs no product with K
        beta[:], g = new, g_new


# ==================================================================================================
# 4. Sequential minimal optimisation (SMO)
#
# The smallest move that keeps Σβ raises one βᵢ and lowers one βⱼ by t (Platt, "Sequential minimal
# optimization", 1998). Put that move d into −g·d + ½ dᵀKd, and the objective changes by
#
#     −t (gᵢ − gⱼ) + ½ t² a,    where  a = dᵀKd / t² = Kᵢᵢ + Kⱼⱼ − 2Kᵢⱼ = ‖φ(xᵢ) − φ(xⱼ)‖².
#
# That is a parabola in t, and a is its curvature. It is lowest at t = (gᵢ − gⱼ) / a, where it has
# gained (gᵢ − gⱼ)² / 2a. So of those that can rise take the i with the largest g, and of those
# that can fall take the j with the greatest gain. Then step as far towards t as the box allows. The
# pair is called the working set, and this way to choose it is LIBSVM's (Fan, Chen and Lin, "Working
# set selection using second order information", 2005).
# ==================================================================================================


@_compiled
def _curvature(K_ii: float, K_jj: float, K_ij: float) -> float:
    """The curvature a, kept just above 0 so that a step along a flat line runs to a bound."""
    return max(K_ii + K_jj - 2 * K_ij, _EPS * abs(K_ii) + _TINY)


@_compiled
def _choose_pair(
    K: _Array, diagonal: _Array, g: _Array, beta: _Array, lo: _Array, hi: _Array, tol: float
) -> Any:
    """The i to raise and the j to lower. j is −1 if no pair has gᵢ − gⱼ > tol."""
    i = -1
    g_i = -np.inf
    for k, g_k in enumerate(g):
        if beta[k] < hi[k] and g_k > g_i:
            i = k
            g_i = g_k
    tol = max(tol, 4 * _EPS * abs(g_i))  # a smaller difference from gᵢ is only rounding
    score = np.empty(len(g))
    violators = 0
    for k in range(len(g)):
        slope = g_i - g[k] if beta[k] > lo[k] else 0.0
        gain = slope * (slope / _curvature(diagonal[i], diagonal[k], K[i, k]))  # times two
        score[k] = gain if slope > 0 else -1.0
        violators += slope > tol
    return i, score.argmax() if violators else -1


@_compiled
def _towards(value: float, t: float, bound: float) -> float:
    """value + t, but exactly `bound` if only rounding would keep it from there."""
    return bound if abs(bound - value) - abs(t) <= 1e-14 * (abs(value) + abs(t)) else value + t


@_compiled
def _pair_steps(
    K: _Array, g: _Array, beta: _Array, lo: _Array, hi: _Array, tol: float, limit: int
) -> int:
    """Improve β and g by pairs until the violation is at most `tol`. Return the number of steps."""
    diagonal = np.diag(K)
    for n_iter in range(limit):
        i, j = _choose_pair(K, diagonal, g, beta, lo, hi, tol)
        if j < 0:
            return n_iter
        best_t = (g[i] - g[j]) / _curvature(K[i, i], K[j, j], K[i, j])
        t = min(best_t, hi[i] - beta[i], beta[j] - lo[j])
        beta[i] = _towards(beta[i], t, hi[i])
        beta[j] = _towards(beta[j], -t, lo[j])
        for k in range(len(g)):  # keep g = q − Kβ, which takes just two rows of K
            g[k] -= t * (K[i, k] - K[j, k])
    return limit


def _smo(
    K: _Array, dual: _Dual, beta: _Array, stop: _Stop, take_steps: _Task = _pair_steps
) -> _Iterates:
    """SMO as a solver. A check reads all of K and a step only two rows, so checks grow rarer."""
    n_iter = 0
    while True:
        beta[:] = dual.feasible(beta)  # in case rounding has moved Σβ
        g = dual.q - K @ beta
        yield n_iter, beta, g
        steps = min(n_iter // 3 + 1, stop.limit - n_iter)
        n_iter += take_steps(K, g, beta, dual.lo, dual.hi, stop.tol, steps)


# ==================================================================================================
# 5. Three models, one dual
#
# Books state the dual in α, and so does the library below. With a sign yᵢ = ±1 and a cost pᵢ for
# each variable, it is section 2's problem with q = −yp:
#
#     minimise  ½ Σᵢⱼ αᵢαⱼ yᵢyⱼ Kᵢⱼ + pᵀα    subject to  yᵀα = Δ,  0 ≤ αᵢ ≤ Cᵢ.
#
# Section 2's steps lead there from any primal of this form, where a classifier has p = −1, Δ = 0:
#
#     minimise  ½‖w‖² + Σ Cᵢξᵢ + Δb    subject to  yᵢ f(xᵢ) ≥ −pᵢ − ξᵢ,  ξᵢ ≥ 0.
#
# The term Δb turns L's derivative by b into Σ αᵢyᵢ = Δ, and −pᵢ in place of 1 turns Σα into −pᵀα.
# The three kinds of point carry over, with −pᵢ in place of 1. So does _gap: −Σ gᵢβᵢ is now
# −Σ pullᵢ βᵢ − Δb, and the primal's Δb cancels the last term. A new model need only fit this form.
# ==================================================================================================


def _dual(y: _Array, C: _Array, p: _Array | float = -1.0, delta: float = 0.0) -> _Dual:
    """The dual in α, as the dual in β. As they stand, p and Δ are those of a classifier."""
    return _Dual(q=-y * p, lo=np.minimum(y * C, 0), hi=np.maximum(y * C, 0), delta=delta)


def _regression_dual(target: _Array, C: _Array, epsilon: float) -> _Dual:
    """Regression: keep f within ε of each target tᵢ, and pay Cᵢ for each unit outside that tube.

    Here a small ‖w‖ keeps f flat. The tube is two constraints for each point, so it gets two
    variables, side by side:

        not too low:     f(xᵢ) ≥  tᵢ − ε − ξ     which is  y = +1,  p = ε − tᵢ
        not too high:   −f(xᵢ) ≥ −tᵢ − ε − ξ′    which is  y = −1,  p = ε + tᵢ

    So solve it with K.repeat(2, 0).repeat(2, 1), which has each row and column twice. A point's
    weight in f is the sum of its two β. A point inside the tube has none. (Smola and Schölkopf, "A
    tutorial on support vector regression", 2004)
    """
    y = np.tile([1.0, -1.0], len(target))
    return _dual(y, C.repeat(2), p=epsilon - y * target.repeat(2))


def _one_class_dual(C: _Array, nu: float) -> _Dual:
    """Outliers: with no labels, find a plane with the points on one side and the origin far off.

    The constraints are f(xᵢ) ≥ −ξᵢ, so y = +1 and p = 0. The plane f = 0 lies −b/‖w‖ from the
    origin, so we reward a small ‖w‖ and a low b: ½‖w‖² + Σ Cᵢξᵢ + Δb. You choose ν in (0, 1], the
    largest share of outliers to allow, and Δ = ν ΣC enforces it:

    An outlier has f < 0, so its αᵢ is Cᵢ. As the α sum to ν ΣC, outliers make up at most a share ν
    of the points, each counted Cᵢ times. (Schölkopf, Platt, Shawe-Taylor, Smola and Williamson,
    "Estimating the support of a high-dimensional distribution", 2001)
    """
    return _dual(np.ones(len(C)), C, p=0.0, delta=nu * C.sum())


def _normal(X: _Array, beta: _Array) -> _Array:
    """w = Σ βᵢxᵢ. It describes the linear kernel alone, where φ(x) = x.

    Here is the whole lesson on two clusters. Their nearest points are (1, 1) and (3, 3), so the
    boundary should be the line midway between those, x₁ + x₂ = 4.

    >>> X = np.array([[0.0, 1], [1, 0], [1, 1], [3, 3], [3, 4], [4, 3]])
    >>> y = np.array([-1.0, -1, -1, 1, 1, 1])
    >>> K = _gram((_Kind.linear.value, 0.0, 0, 0.0), X, X)
    >>> dual = _dual(y, C=np.full(6, 10.0))
    >>> stop = _Stop(tol=1e-9, limit=10_000)
    >>> smo = _solve(_smo(K, dual, np.zeros(6), stop), dual, stop)
    >>> descent = _solve(_accelerated_descent(K, dual, np.zeros(6)), dual, stop)
    >>> for solution in smo, descent:
    ...     w = _normal(X, y * solution.alpha)
    ...     print(solution.alpha.round(4).tolist(), w.round(4).tolist(), round(solution.b, 4))
    [0.0, 0.0, 0.25, 0.25, 0.0, 0.0] [0.5, 0.5] -2.0
    [0.0, 0.0, 0.25, 0.25, 0.0, 0.0] [0.5, 0.5] -2.0

    Those two points are the support vectors, and f(x) = ½ x₁ + ½ x₂ − 2 is −1 and +1 on them. With
    any other kernel there is no w to print, and f at new points Z is _gram(formula, Z, X) @ β + b.
    """
    return beta @ X


# End of the lesson. Everything above runs by itself, and uses nothing below.

import copy
import inspect
import json
import numbers
import shutil
import tempfile
import time
import warnings
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partialmethod
from typing import TYPE_CHECKING, NamedTuple

from numpy.typing import ArrayLike

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from typing_extensions import Self

__all__ = [
    "gram",
    "project",
    "solve_pgd",
    "solve_smo",
    "Solution",
    "ConvergenceWarning",
    "kkt_violation",
    "recover_b",
    "recover_w",
    "SVC",
    "SVR",
    "OneClassSVM",
    "load",
    "tune",
    "plot_decision_boundary",
    "plot_convergence",
]

_Index = NDArray[np.intp]
_Values = NDArray[Any]
_Named = dict[str, Any]


# ==================================================================================================
# 6. Checking input
#
# Compiled code checks nothing, so every argument passes through one of these first.
# ==================================================================================================

_MAX_BYTES = 4 * 2**30  # the largest Gram matrix, trace or dense copy of sparse data that we build


def _require(condition: object, message: str) -> None:
    if not condition:
        raise ValueError(message)


def _one_of(name: str, value: Any, *allowed: str) -> None:
    _require(
        isinstance(value, str) and value in allowed,
        f"{name} must be one of {allowed}; got {value!r}.",
    )


def _number(name: str, value: Any, allowed: str, whole: bool = False) -> float:
    """`value`, if it lies in the interval `allowed`, which is written like "(0, 1]"."""
    low, high = map(float, allowed[1:-1].split(","))
    is_number = isinstance(value, numbers.Real) and not (whole and float(value) % 1)
    inside = is_number and (
        low < value < high
        or (value == low and "[" in allowed)
        or (value == high and "]" in allowed)
    )
    _require(inside, f"{name} must be a {'whole ' * whole}number in {allowed}; got {value!r}.")
    return float(value)


def _require_room(what: str, count: int, advice: str) -> None:
    size = 8 * count
    _require(
        size <= _MAX_BYTES, f"{what} needs {size:,} bytes; the limit is {_MAX_BYTES:,}. {advice}"
    )


def _frozen(array: Any) -> _Array:
    """A read-only view in C order, which protects the caller's data and is one type to Numba."""
    view = np.require(array, float, ["C", "ALIGNED", "ENSUREARRAY"]).view()
    view.flags.writeable = False
    return view


def _array(name: str, value: Any) -> _Values:
    masked = isinstance(value, np.ndarray) and np.ma.is_masked(value)
    _require(not masked, f"{name} has masked values; fill or drop them.")
    try:
        return np.asarray(value)
    except ValueError as error:
        raise ValueError(f"The rows of {name} must all have the same length.") from error


def _floats(name: str, value: Any, finite: bool = True) -> _Array:
    """Any array of numbers, as float64."""
    array = _array(name, _dense(_rows(name, value)) if _is_sparse(value) else value)
    _require(array.dtype.kind != "c", f"Complex data not supported, but {name} is complex.")
    if array.dtype.kind not in "biuf":
        for kind, item in {type(item): item for item in array.flat}.items():
            is_text = issubclass(kind, str | bytes | np.datetime64 | np.timedelta64)
            if is_text or hasattr(kind, "isoformat") or kind.__name__ == "NAType":
                raise ValueError(
                    f"{name} holds text or dates or missing values ({item!r}); "
                    "replace them with numbers, or drop them."
                )
    array = _frozen(array)
    if finite and not np.isfinite(array).all():
        place = np.argwhere(~np.isfinite(np.atleast_1d(array)))[0].tolist()
        raise ValueError(f"{name}{place} is missing, NaN or infinity; fill or drop it.")
    return array


def _vector(name: str, value: Any, n: int, finite: bool = True) -> _Array:
    v = _floats(name, value, finite)
    _require(v.shape == (n,), f"{name} must have length {n}, one per sample; got shape {v.shape}.")
    return v.copy()


def _rows(name: str, value: Any) -> "_Table":
    """A table with a row for each sample. Sparse data stays sparse."""
    X = value if _is_sparse(value) or isinstance(value, _Sparse) else _floats(name, value)
    shape = X.shape
    _require(
        len(shape) == 2, f"{name} must be 2-D ({shape=}). Reshape your data to a row per sample."
    )
    _require(
        min(shape),
        f"{name} is empty: 0 {'feature' if shape[0] else 'sample'}(s) ({shape=}) "
        "while a minimum of 1 is required.",
    )
    if _is_sparse(X):
        entries = value.tocoo()
        X = _from_entries(shape, entries.row, entries.col, _floats(f"{name}.data", entries.data))
    return X


def _table(name: str, value: Any) -> _Array:
    return _frozen(_dense(_rows(name, value)))


def _symmetric(name: str, value: Any) -> _Array:
    K = _table(name, value)
    _require(len(K) == K.shape[1], f"{name} must be a square Gram matrix; got shape {K.shape}.")
    skew = max(abs(K[i : i + 64, i:] - K[i:, i : i + 64].T).max() for i in range(0, len(K), 64))
    _require(skew <= 1e-6 * _largest(K), f"{name} must be symmetric; K − Kᵀ reaches {skew:.3g}.")
    return K


def _largest(A: _Array) -> float:
    return float(max(A.max(), -A.min()))


def _formula(kernel: Any, gamma: Any, degree: Any, coef0: Any) -> _Formula:
    _one_of("kernel", kernel, *_Kind.__members__)
    return (
        _Kind[kernel].value,
        _number("gamma", gamma, "[0, 1e300]"),
        int(_number("degree", degree, "[0, 1000]", whole=True)),
        _number("coef0", coef0, "(-inf, inf)"),
    )


def _require_no_overflow(values: _Array, spec: Any) -> None:
    _require(
        _largest(values) < 1e300,
        "The {} kernel with gamma={:g}, degree={}, coef0={:g} overflows on this data. "
        "Scale X, or lower those values.".format(*spec),
    )


def _sklearn_or(default: type[Exception], name: str) -> Any:
    """scikit-learn's class of that name if the caller has loaded it, so that they can catch it."""
    return getattr(sys.modules.get("sklearn.exceptions"), name, default)


def _targets(y: Any, n: int) -> _Values:
    _require(y is not None, "This model requires y to be passed, but the target y is None.")
    array = _array("y", y)
    if array.dtype.kind in "US" and not isinstance(y, np.ndarray) or array.dtype.kind == "O":
        items = set(np.asarray(y, object).flat)  # NumPy would turn [nan, "a"] into ["nan", "a"]
        missing = any(v is None or type(v).__name__ == "NAType" or v != v for v in items)
        _require(not missing, "y has missing values; drop those rows.")
        _require(len({isinstance(v, str) for v in items}) < 2, "y mixes text with other values.")
    if array.shape == (n, 1):
        warnings.warn(
            "A column-vector y was passed when a 1d array was expected; using y.ravel().",
            _sklearn_or(UserWarning, "DataConversionWarning"),
            stacklevel=4,
        )
        array = array.ravel()
    _require(array.shape == (n,), f"y must have length {n}, like X; got shape {array.shape}.")
    _require((array == array).all(), "y has missing values (NaN); drop those rows.")
    return array


def _weights(sample_weight: Any, n: int) -> _Array:
    weight = np.ones(n) if sample_weight is None else _vector("sample_weight", sample_weight, n)
    _require(weight.min() >= 0, f"sample_weight must not be negative; got {weight.min()}.")
    _require(weight.any(), "sample_weight is zero for every row; at least one must be positive.")
    return weight


def _column_names(X: Any) -> list[str]:
    """A DataFrame's column labels as text. If all are integers they are positions, not names."""
    labels = getattr(X, "columns", [])
    named = not all(isinstance(label, numbers.Integral) for label in labels)
    return list(map(str, labels)) * named


# ==================================================================================================
# 7. Sparse tables
#
# As much of a sparse matrix as we need, so that a model needs no SciPy. Nothing in it is as long as
# the table is wide.
# ==================================================================================================


@dataclass(eq=False)
class _Sparse:
    """A table that is mostly zeros. Row i has the entries from starts[i] up to starts[i + 1]."""

    starts: _Index
    features: _Index
    values: _Array
    shape: Any

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __getitem__(self, i: Any) -> "_Sparse":
        first = self.starts[:-1][i]
        counts = self.starts[1:][i] - first
        starts = np.append(0, counts.cumsum())
        k = (first - starts[:-1]).repeat(counts) + np.arange(starts[-1])
        return _Sparse(starts, self.features[k], self.values[k], (len(counts), self.shape[1]))

    @property
    def rows(self) -> _Index:
        return np.arange(len(self)).repeat(np.diff(self.starts))

    def __sub__(self, other: "_Sparse") -> "_Sparse":
        other = other[np.arange(len(self)) % len(other)]  # a single row is taken from every row
        rows = np.append(self.rows, other.rows)
        features = np.append(self.features, other.features)
        return _from_entries(self.shape, rows, features, np.append(self.values, -other.values))


_Table = _Array | _Sparse


def _from_entries(shape: Any, rows: Any, features: Any, values: Any) -> _Sparse:
    """Entries in any order. Repeats are summed."""
    try:
        places = np.ravel_multi_index((rows, features), shape)
    except ValueError as error:
        raise ValueError(f"A sparse table of shape {shape} has an index out of range") from error
    places, which = np.unique(places, return_inverse=True)
    sums = 1.0 * np.bincount(which, values)
    rows, features = np.divmod(places[sums != 0], shape[1])
    return _Sparse(rows.searchsorted(np.arange(shape[0] + 1)), features, sums[sums != 0], shape)


def _squares(X: _Table) -> Any:
    """Each row's ‖x‖²."""
    if isinstance(X, _Sparse):
        return 1.0 * np.bincount(X.rows, X.values**2, len(X))
    return np.einsum("if,if->i", X, X)


def _is_sparse(value: Any) -> bool:
    return hasattr(type(value), "tocoo")  # SciPy's formats. A DataFrame may have such a column


def _sparse(X: _Table) -> _Sparse:
    if isinstance(X, _Sparse):
        return X
    rows, features = X.nonzero()
    return _from_entries(X.shape, rows, features, X[rows, features])


def _dense(X: Any, advice: str = "Use a built-in kernel, or fewer rows or features.") -> Any:
    if not isinstance(X, _Sparse):
        return X
    _require_room("A dense copy of sparse data", math.prod(X.shape), advice)
    table = np.zeros(X.shape)
    table[X.rows, X.features] = X.values
    return table


# ==================================================================================================
# 8. The Newton step
#
# Pairs zigzag for millions of steps down a long, narrow valley, which unscaled features or a large
# C create. The cure is to move all free variables at once. Pair each with the same partner r: the
# curvature a becomes the matrix Hᵢⱼ = Kᵢⱼ − Kᵢᵣ − Kᵣⱼ + Kᵣᵣ, and t = (gᵢ − gⱼ) / a becomes Newton's
# step d = H⁻¹(g − gᵣ). H is often singular, and NumPy's linear algebra would refuse it.
#
# So we factor H = RᵀR ourselves, with R triangular. The partner's own column of H would be zero, so
# it carries g − gᵣ instead. Factoring turns that into a z with Rᵀz = g − gᵣ, which leaves Rd = z.
# ==================================================================================================


@_compiled
def _cholesky(R: _Array) -> None:
    """Overwrite H's upper triangle with R, where RᵀR = H. Rᵢᵢ = ∞ holds variable i still."""
    for i in range(len(R)):
        row = R[i, i:]
        for k in range(i):
            above = R[k, i:]
            factor = above[0]
            for j in range(len(row)):
                row[j] -= factor * above[j]
        root = math.sqrt(row[0]) if row[0] > 0 else np.inf
        row /= root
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
def _slide(R: _Array, beta: _Array, lo: _Array, hi: _Array, limit: int) -> bool:
    """Move along d, hold the first variable to meet a bound, and go on with the rest.

    The partner r comes last and takes up the sum. Return whether there is still a way to go.
    """
    r = len(R) - 1
    left = 1.0  # the share of the slope g − gᵣ that the moves so far have left
    d = beta.copy()
    for _ in range(limit):
        d[r] = -left  # it meets z, which is R's last column, and so moves it to the right side
        for i in range(r - 1, -1, -1):  # solve Rd = left · z from the bottom up
            d[i] = -_dot(R[i, i + 1 :], d[i + 1 :]) / R[i, i]
        d[r] = -d[:r].sum()
        t = 1.0
        first = r
        for i, move in enumerate(d):
            reach = ((hi[i] if move > 0 else lo[i]) - beta[i]) / move
            if move and reach < t:
                t, first = reach, i
        for i, move in enumerate(d):
            beta[i] = _towards(beta[i], t * move, hi[i] if move > 0 else lo[i])
        if first == r:
            return t < 1
        left *= 1 - t
        _hold(R, first)
    return True


def _newton_step(K: _Array, g: _Array, beta: _Array, lo: _Array, hi: _Array) -> bool:
    """Head for the minimum over the free variables. Return whether there is still a way to go."""
    room = np.minimum(hi - beta, beta - lo)
    free = room.argsort()[(room <= 0).sum() :]
    if len(free) < 2:
        return False
    r = free[-1]  # the partner is the one with the most room
    H = _gather(K, free, free)
    H -= K[r, free]
    H -= K[free, r, None] - K[r, r]
    H.flat[:: len(H) + 1] += 1e-14 * abs(K[free, free] + K[r, r]) + _TINY  # if it is singular
    H[:, -1] = g[free] - g[r]
    _cholesky(H)
    before = beta.copy()
    new = beta[free]
    # Ctrl-C is heard only between compiled calls, so limit this one's multiplications. It changes
    # `new` in place: Numba turns Ctrl-C into a SystemError if a call hands its argument back.
    goes_on = _slide(H, new, lo[free], hi[free], 10**9 // H.size + 1)
    beta[free] = new
    _downhill(K, beta - before, g, g)
    return goes_on


@_compiled
def _downhill(K: _Array, beta: _Array, q: _Array, g: _Array) -> None:
    """Set g = q − Kβ, on this thread. Compiled, K @ β would need SciPy."""
    for i in range(len(q)):
        g[i] = q[i] - _dot(K[i], beta)


def _smo_steps(
    K: _Array,
    g: _Array,
    beta: _Array,
    lo: _Array,
    hi: _Array,
    tol: float,
    limit: int,
    pair_steps: _Task = _pair_steps,
) -> Any:
    """_pair_steps, with a Newton step whenever they have done as much work as it will cost."""
    state = K, g, beta, lo, hi
    n_iter = work = 0
    while True:
        burst = min(max(len(g), 256), limit - n_iter)
        taken = pair_steps(*state, tol, burst)
        n_iter += taken
        work += taken * len(g)
        if taken < burst or n_iter == limit:
            return n_iter
        if 32 * work > int(np.count_nonzero((lo < beta) & (beta < hi))) ** 3:  # Cholesky's m³
            work = 0
            while _newton_step(*state):
                pass


# ==================================================================================================
# 9. The public solvers
#
# The lesson's solvers, for input of any kind, and with an eye on what rounding does to g.
# ==================================================================================================

_STEP_LIMITS = {"smo": 10_000_000, "pgd": 300_000}  # where max_iter is not given
_Callback = Callable[[int, float, float], object]


class _Warning(UserWarning):
    """A base that _warn can exchange, which Python does not allow for a built-in class."""


class ConvergenceWarning(_Warning):
    """A solver stopped above `tol`, or rounding blurs its answer, which is still feasible."""


def _warn(message: str, stacklevel: int = 3) -> None:
    """If there is a message, warn in a way that a filter on scikit-learn's class matches too."""
    if message:
        ConvergenceWarning.__bases__ = (_sklearn_or(_Warning, "ConvergenceWarning"),)
        warnings.warn(message, ConvergenceWarning, stacklevel=stacklevel)


@dataclass
class _Problem(_Dual):
    """A dual that knows how exact each gᵢ is, so that one wild row cannot spoil b for the rest."""

    norms: _Array  # ‖φ(xᵢ)‖ = √Kᵢᵢ
    stop: _Stop
    report: Any  # hears (steps, objective, violation). Between checks the objective is None

    def noise(self, beta: _Array) -> Any:
        """The rounding in each gᵢ. It sums terms βⱼKᵢⱼ, and |Kᵢⱼ| ≤ normᵢ · normⱼ."""
        return _EPS * self.norms * (abs(beta) * self.norms).sum()

    def intercept(self, g: _Array, beta: _Array) -> float:
        """The lesson's b, kept within the bracket that the gᵢ give beyond doubt."""
        doubt = 8 * self.noise(beta)
        floor = _bracket(g - doubt, beta, self.lo, self.hi)[0]
        ceiling = _bracket(g + doubt, beta, self.lo, self.hi)[1]
        return float(sorted([floor, ceiling, super().intercept(g, beta)])[1])  # the middle one

    def require_bounded(self, g: _Array, beta: _Array, checks: int) -> None:
        """With C = ∞ and overlapping classes, α grows for ever while ‖w‖² = βᵀKβ does not.

        The margin is at most 2‖w‖ / Σα wide. Give up once that is a vanishing share of the points'
        norms: 1e-9 at first, and up to 3e-7 as the checks go by.
        """
        unlimited = abs(beta) * np.isinf(self.hi - self.lo)
        limited = (abs(beta) - unlimited).sum() + abs(self.delta)
        grows = unlimited.sum() > 1e6 * limited and (beta * self.q).sum() > 0
        margin_floor = min(1e-9 * checks, 3e-7) * (unlimited * self.norms).sum()
        w_squared = (beta * (self.q - g)).sum()
        _require(
            math.isfinite(w_squared) and not (grows and w_squared <= margin_floor**2),
            "The dual has no minimum within float64: the data is not separable with this kernel "
            "(in regression, no f fits within epsilon). Use a smaller, finite C, or scale the "
            "features (scale=True in an estimator).",
        )

    def watch(self, history: Any, beta: _Array, g: _Array) -> None:
        self.g = g
        self.require_bounded(g, beta, len(history) - 1)
        self.report(*history[-1])

    def solve(self, iterates: Any) -> Solution:
        with np.errstate(all="ignore"):
            solution = _solve(iterates, self, self.stop, self.watch)
        if solution.converged or np.isfinite(self.hi - self.lo).all():
            return solution
        return replace(solution, duality_gap=math.inf)

    def complaint(self, solution: Solution) -> str:
        """Why the solver stopped short, and what to do about it. Empty if it converged."""
        if solution.converged:
            return ""
        noise = self.noise(solution.alpha).max() + _EPS * abs(solution.b)
        why = "It has stalled: K is ill-conditioned, or a fixed step too long."
        if solution.n_iter >= self.stop.limit:
            why = "That is the step limit. Raise max_iter, or lower C to need fewer."
        if noise > solution.kkt_violation / 100:
            why = (
                f"With kernel values up to {self.norms.max() ** 2:.1e}, rounding errors near "
                f"{noise:.0e} hide any further gain. Lower C, gamma or degree, or raise tol."
            )
        return (
            f"The solver stopped after {solution.n_iter} steps at KKT violation "
            f"{solution.kkt_violation:.3g} > tol={self.stop.tol:g}. {why} Scale the features "
            "(scale=True in an estimator) if they are large or uneven."
        )


def _checked_stop(tol: Any, max_iter: Any, default: int) -> _Stop:
    limit = -1 if max_iter is None else _number("max_iter", max_iter, "[-1, inf)", whole=True)
    return _Stop(_number("tol", tol, "(0, inf)"), default if limit == -1 else int(limit))


def _checked_signs(y: Any, n: int) -> _Array:
    signs = _vector("y", y, n)
    _require((abs(signs) == 1).all(), f"y must hold only +1 and -1; got {np.unique(signs)[:5]}.")
    return signs


def _checked_dual(y: _Array, C: Any, p: Any, delta: Any) -> _Dual:
    n = len(y)
    C, p = (v if np.ndim(v) else np.full(n, v) for v in (C, -1 if p is None else p))
    C = _vector("C", C, n, finite=False)
    _require((C >= 0).all(), f"C must not be negative or NaN; got {C.min()}.")
    dual = _dual(y, C, _vector("p", p, n), _number("delta", delta, "(-inf, inf)"))
    low, high = dual.lo.sum(), dual.hi.sum()
    _require(
        low * (1 + 1e-13) <= delta <= high * (1 + 1e-13),
        f"delta={delta} is infeasible: yᵀα can only range over [{low}, {high}].",
    )
    return dual


def _checked_problem(K: Any, y: Any, C: Any, p: Any, delta: Any = 0, stop: Any = None) -> Any:
    K = _symmetric("K", K)
    y = _checked_signs(y, len(K))
    dual = _checked_dual(y, C, p, delta)
    return K, y, _Problem(**vars(dual), norms=abs(K.diagonal()) ** 0.5, stop=stop, report=None)


def _checked_point(K: Any, y: Any, alpha: Any, C: Any, p: Any) -> tuple[_Problem, _Array, _Array]:
    K, y, problem = _checked_problem(K, y, C, p)
    beta = y * _vector("alpha", alpha, len(K))
    _require((beta == beta.clip(problem.lo, problem.hi)).all(), "alpha must lie between 0 and C.")
    return problem, problem.q - K @ beta, beta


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
    A = _rows("X", X)
    B = A if Z is None else _rows("Z", Z)
    _require(A.shape[1] == B.shape[1], f"X has {A.shape[1]} features, but Z has {B.shape[1]}.")
    spec = (kernel, 1 / A.shape[1] if gamma is None else gamma, degree, coef0)
    _formula(*spec)
    _require_room("The Gram matrix", len(A) * len(B), "SVC(solver='smo') works without one.")
    sparse = [table for table in (A, B) if isinstance(table, _Sparse)]
    i = np.arange(len(A))
    j = np.arange(len(B))
    with np.errstate(all="ignore"):
        K = (_route(kernel, sparse[0]) if sparse else _Kernel)(spec, B, j)
        values: _Array = K.evaluate(_Team(), K.against(j), K.prepare(A), i, [len(j)])
    _require_no_overflow(values, spec)
    return values


def project(v: ArrayLike, y: ArrayLike, C: ArrayLike, delta: float = 0.0) -> _Array:
    """The α nearest to v that has 0 ≤ α ≤ C and yᵀα = Δ.

    >>> project([3.0, 1.0, 0.0], [1, -1, -1], C=2).tolist()
    [2.0, 1.5, 0.5]
    """
    v = _floats("v", v)
    _require(v.ndim == 1 and v.size, f"v must be a non-empty vector; got shape {v.shape}.")
    y = _checked_signs(y, len(v))
    return abs(_project(y * v, _checked_dual(y, C, None, delta)))


def kkt_violation(
    K: ArrayLike, y: ArrayLike, alpha: ArrayLike, C: ArrayLike, p: ArrayLike | None = None
) -> float:
    """max{gᵢ : βᵢ can rise} − min{gⱼ : βⱼ can fall}, or 0 if less. A feasible α is optimal at 0."""
    problem, g, beta = _checked_point(K, y, alpha, C, p)
    return _violation(g, beta, problem.lo, problem.hi)


def recover_b(
    K: ArrayLike, y: ArrayLike, alpha: ArrayLike, C: ArrayLike, p: ArrayLike | None = None
) -> float:
    """The b of f(x) = Σ αᵢyᵢ k(xᵢ, x) + b, which puts the free support vectors on the margin."""
    problem, g, beta = _checked_point(K, y, alpha, C, p)
    return problem.intercept(g, beta)


def recover_w(X: ArrayLike, y: ArrayLike, alpha: ArrayLike) -> _Array:
    """w = Σ αᵢyᵢxᵢ, for the linear kernel."""
    X = _table("X", X)
    return _normal(X, _checked_signs(y, len(X)) * _vector("alpha", alpha, len(X)))


def _solve_given(given: Any, alpha0: Any, callback: Any, trace: bool, descent: Any) -> Solution:
    """Check (K, y, C, p, Δ, stop), find a feasible start, and run `descent` or else SMO."""
    K, y, problem = _checked_problem(*given)
    _require(callback is None or callable(callback), f"callback={callback!r} is not callable.")
    guess = np.zeros(len(K)) if alpha0 is None else y * _vector("alpha0", alpha0, len(K))
    beta = problem.feasible(guess)
    _require(
        alpha0 is None or _largest(beta - guess) <= 1e-8 * abs(guess).sum(),
        "alpha0 is infeasible: it needs 0 ≤ α ≤ C and yᵀα = delta, which project() gives.",
    )
    alphas = bytearray()  # which grows in place, where a list of rows would need a second copy

    def keep() -> None:
        _require_room("trace=True", len(alphas) // 8 + len(K), "Lower max_iter.")
        alphas.extend(abs(beta).data)

    def traced_steps(*arguments: Any) -> Any:
        *state, limit = arguments
        for n_iter in range(limit):
            if not _pair_steps(*state, limit=1):  # type: ignore[misc]
                return n_iter
            keep()
        return limit

    def on_check(n_iter: int, *figures: float) -> None:
        if trace:
            del alphas[n_iter * beta.nbytes :]  # SMO has kept this step, but β may have moved
            keep()
        if callback is not None:
            callback(n_iter, *figures)

    steps = partial(_smo_steps, pair_steps=traced_steps if trace else _pair_steps)
    iterates = descent(K, problem, beta) if descent else _smo(K, problem, beta, problem.stop, steps)
    problem.report = on_check
    solution: Solution = problem.solve(iterates)
    _warn(problem.complaint(solution), stacklevel=4)
    return replace(solution, alphas=np.frombuffer(alphas).reshape(-1, len(K)) if trace else None)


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
    trace: bool = False,
) -> Solution:
    """Solve the dual of section 5 by projected gradient descent; a fixed `step` makes it plain.

    It calls callback(steps, objective, violation) on the way to a KKT violation of `tol`. With
    `trace`, the Solution's `alphas` has a row for the start and for every step.
    """
    stop = _checked_stop(tol, max_iter, _STEP_LIMITS["pgd"])
    descent = _accelerated_descent
    if step is not None:
        descent = partial(_plain_descent, step=_number("step", step, "(0, 1e100)"))
    return _solve_given((K, y, C, p, delta, stop), alpha0, callback, trace, descent)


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
    trace: bool = False,
) -> Solution:
    """Solve the dual of section 5 by SMO. The arguments are those of solve_pgd.

    >>> solution = solve_smo(gram([[0], [2]], kernel="linear"), [-1, 1])
    >>> solution.alpha.tolist(), solution.b  # so w = 1 and f(x) = x − 1
    ([0.5, 0.5], -1.0)
    """
    stop = _checked_stop(tol, max_iter, _STEP_LIMITS["smo"])
    return _solve_given((K, y, C, p, delta, stop), alpha0, callback, trace, None)


# ==================================================================================================
# 10. Kernels by row number
#
# K for 50,000 points would take 20 GB, so the estimators do not build it first. They ask a _Kernel,
# by row number, for a block of its values, or for sums Σⱼ cⱼ k(z, xⱼ): a prediction is such a sum,
# and so is g. Most of the time of a large fit goes into those. _route says which _Kernel to ask.
# ==================================================================================================

_BLOCK = 2048  # rows of a block of K that is small enough to hold without a thought


def _route(kernel: Any, X: Any = None) -> Any:
    """The class of _Kernel that serves the user's `kernel`, on data like X."""
    if callable(kernel):
        return _CallableKernel
    if kernel == "precomputed":
        return _GivenKernel
    if kernel not in ("linear", "poly", "rbf", "sigmoid"):
        return _Kernel
    # Zeros are worth skipping in a dense table too, except for a linear kernel's cheap sums.
    is_thin = (
        isinstance(X, np.ndarray)
        and kernel != "linear"
        and (_sample(X) != 0).sum() < _sample(X).size / 6
    )
    return _SparseKernel if is_thin or isinstance(X, _Sparse) else _FastKernel


def _sample(rows: _Values) -> _Values:
    """Up to 64 of the rows, evenly spread."""
    return rows[:: len(rows) // 64 + 1]


class _Team(ThreadPoolExecutor):
    """This thread and size − 1 helpers. They stop when the `with` block ends, as on Ctrl-C."""

    is_busy = is_over = False

    def __init__(self, size: int = 1) -> None:
        super().__init__(size)
        self.size = size

    def share(self, task: _Task, items: Any) -> None:
        """task(item) for each item. Work that a shared task shares again stays on its thread."""
        queue = iter(items)

        def work() -> None:
            with np.errstate(all="ignore"):  # we check the results instead
                for item in queue:
                    if self.is_over:
                        raise KeyboardInterrupt
                    task(item)

        if self.is_busy or len(items) < 2:
            return work()
        self.is_busy = True
        helpers = [self.submit(work) for _ in items[1 : self.size]]
        work()
        for helper in helpers:
            helper.result()
        self.is_busy = False

    def __exit__(self, *error: Any) -> None:
        self.is_over = True
        self.shutdown()


@_compiled_sum
def _add_sums(values: _Array, coef: _Array, ends: _Index, out: _Array) -> None:
    """out += values @ coef.T, for each pair of classes.

    Class c has the columns up to ends[c], and a row of coef for each other class that it is paired
    with. With one class and one row, that is a single plain sum.
    """
    for r in range(len(out)):
        for slot in range(len(coef)):
            start = 0
            for c, end in enumerate(ends):
                a = min(c, slot)
                b = max(c, slot + 1)
                pair = a * (2 * len(ends) - a - 3) // 2 + b - 1  # in the order (0, 1), (0, 2) …
                total = 0.0  # _dot, without the slices, which would cost more than a short sum
                for t in range(np.uint64(start), np.uint64(end)):
                    total += values[r, t] * coef[slot, t]
                out[r, pair] += total
                start = end


class _Kernel:
    """A kernel on the rows of X, by way of the lesson's Gram matrix. Subclasses take other routes.

    Work that can be done once is done by `prepare`, for the points z, and by `against`, for the
    points xⱼ. All routes are built with the same arguments; only _FastKernel needs those after X.
    """

    has_formula = True  # so X is a table of features, and γ applies
    has_vectors = True  # so a model must keep its support vectors
    is_linear = False  # so a model has a w
    team = _Team()  # a fit puts its own threads here
    cost = 100  # of one value, in multiplications
    piece = 2**18  # the values to make at once. So many stay in the processor's cache

    def __init__(self, spec: Any, X: Any, *unused: Any) -> None:
        self.spec = spec  # the user's kernel, γ, degree and coef0
        self.X = self.prepare(X)

    @staticmethod
    def read(data: Any, like: Any = None) -> Any:
        """The user's X, checked. At prediction it must be `like` the support vectors."""
        return _rows("X", data)

    def prepare(self, Z: Any) -> Any:
        return _dense(Z)

    def values(self, j: _Index, Z: Any, i: _Index) -> Any:
        return _gram(_formula(*self.spec), Z[i], self.X[j])

    def against(self, j: _Index) -> _Task:
        """A function of (Z, i) for k(Z[i], X[j]), perhaps with spare rows after it."""
        return partial(self.values, j)

    def evaluate(
        self, team: _Team, values: _Task, Z: Any, i: _Index, ends: Any, coef: Any = None
    ) -> _Array:
        """values(Z, i), in pieces. Given `coef`, only their sums by _add_sums are kept."""
        n = ends[-1]
        out = np.zeros((len(i), n if coef is None else len(ends) * len(coef) // 2 or 1))
        step = min(self.piece // (n + self.cost) // 32 * 32 + 32, _BLOCK)

        def piece(top: int) -> None:
            part = out[top : top + step]
            K = values(Z, i[top : top + step])
            if coef is None:
                part[:] = K[: len(part)]
            else:
                _add_sums(K, _frozen(coef), np.array(ends, np.intp), part)

        team.share(piece, range(0, len(i) if n else 0, step))
        return out

    # What the solvers ask.

    def block(self, i: _Index, j: _Index, coef: Any = None) -> _Array:
        """K[i, j]."""
        return self.evaluate(self.team, self.against(j), self.X, i, [len(j)], coef)

    def sums(self, i: _Index, j: _Index, coef: _Array) -> _Array:
        """K[i, j] @ coef, without holding K[i, j]."""
        return self.block(i, j, coef[None]).ravel()

    def diagonal(self, i: _Index) -> Any:
        pieces = np.array_split(i, len(i) // 16 + 1)
        return np.concatenate([self.values(j, self.X, j).diagonal() for j in pieces])


@_compiled
def _gather(K: _Array, i: _Index, j: _Index) -> _Array:
    """K[np.ix_(i, j)], which NumPy does several times more slowly."""
    out = np.empty((len(i), len(j)))
    for r in range(len(i)):
        for t in range(len(j)):
            out[r, t] = K[i[r], j[t]]
    return out


class _GivenKernel(_Kernel):
    """A precomputed kernel. Each row of X or Z is that point's kernel value with every xⱼ."""

    has_formula = has_vectors = False

    @staticmethod
    def read(data: Any, like: Any = None) -> Any:
        return (_symmetric if like is None else _table)("X", data)

    def values(self, j: _Index, Z: Any, i: _Index) -> Any:
        return _gather(Z, i, j)


class _CallableKernel(_Kernel):
    """The user's function. X is a table of numbers, or else a sequence of anything."""

    has_formula = False
    piece = 2**21
    whole = None

    @staticmethod
    def read(data: Any, like: Any = None) -> Any:
        if _is_table(data) if like is None else like.ndim == 2:
            return _table("X", data)
        ordered = hasattr(data, "__getitem__") and not isinstance(data, str | Mapping)
        _require(ordered and len(data), "X must be a sequence that has an item for each sample.")
        return np.fromiter(np.asarray(data) if hasattr(data, "columns") else data, object)

    def diagonal(self, i: _Index) -> Any:
        """A fit asks this first. The function may be slow, so if K is small, keep all of it."""
        j = i if len(i) == len(self.X) <= _BLOCK else _sample(i)
        K = _symmetric("The kernel", self.values(j, self.X, j))
        self.whole = K if len(K) == len(self.X) else None
        return super().diagonal(i)

    def values(self, j: _Index, Z: Any, i: _Index) -> Any:
        if self.whole is not None:
            return _gather(self.whole, i, j)
        points = Z[i], self.X[j]
        K = _floats("kernel(X, Z)", self.spec[0](*(points if Z.ndim > 1 else map(list, points))))
        shape = len(i), len(j)
        _require(K.shape == shape, f"kernel(X, Z) must have shape {shape} here; got {K.shape}.")
        return K


def _is_table(data: Any) -> Any:
    """Whether this is rows of numbers, rather than strings, sets, graphs or ragged lists."""
    with contextlib.suppress(ValueError, TypeError, LookupError):
        if hasattr(data, "shape") or isinstance(data[0], Sequence | np.ndarray):
            return _is_sparse(data) or _floats("X", data, finite=False).ndim == 2


# ==================================================================================================
# 11. Kernel values at speed
#
# The fast route, for the four built-in kernels. Each is a function of a dot product, even RBF:
# −½‖z − x‖² = z·x − ½‖z‖² − ½‖x‖². So make many dot products at once, then apply that function.
# ==================================================================================================

_SERIES = tuple(math.log(2) ** k / math.factorial(k) for k in range(12, -1, -1))
_ROUNDER = 1.5 * 2.0**52 + 1023  # x + this holds round(x) + 1023 in its lowest bits


@_compiled
def _exp2(x: float) -> float:
    """2ˣ for x ≤ 0. math.exp takes one number at a time; this compiles to four or eight at once.

    2ˣ = 2ᵏ · 2ʳ with k = round(x). A float's exponent bits are k + 1023, and for |r| ≤ ½ thirteen
    terms of Taylor's series give 2ʳ to 15 digits.
    """
    x = max(x, -800.0)
    rounded = np.float64(x + _ROUNDER)
    r = x - (rounded - _ROUNDER)
    series = 0.0
    for coefficient in _SERIES:  # Horner's rule
        series = series * r + coefficient
    return series * np.int64(rounded.view(np.int64) << 52).view(np.float64)


@_compiled
def _apply(formula: _Formula, s: _Array) -> None:
    """Turn each s = z·x, or for RBF s = −½‖z − x‖², into k(z, x)."""
    if formula[0] == _Kind.rbf:
        for t in range(len(s)):
            s[t] = _exp2(s[t] * (2 * formula[1] / math.log(2)))
    elif formula[0] != _Kind.linear:
        for t in range(len(s)):  # any two points with this dot product have the same k
            s[t] = _kernel_value(formula, (s[t],), (1.0,))  # type: ignore[arg-type]


@_compiled
def _outer_sum(factor: float, a: _Array, b: _Array) -> _Array:
    """factor · (aᵢ + bⱼ) for every i and j, which NumPy does several times more slowly."""
    return factor * (a[:, None] + b)


@_compiled_sum
def _add_dots(Z: _Array, i: _Index, X: _Array, s: _Array) -> None:
    """s += Z[i] @ X, where i and X's rows, the features, are padded to whole fours.

    The plain loops would wait for memory. These take a patch of X that fits in the cache, and four
    rows and four features at a time, so that each value that is loaded serves four products.
    """
    for first in range(0, X.shape[1], 512):
        span = range(np.uint64(first), np.uint64(min(first + 512, X.shape[1])))
        for top in range(0, len(X), 32):
            for r in range(0, len(i), 4):
                for f in range(top, min(top + 32, len(X)), 4):
                    z0 = _four(Z[i[r]], f)
                    z1 = _four(Z[i[r + 1]], f)
                    z2 = _four(Z[i[r + 2]], f)
                    z3 = _four(Z[i[r + 3]], f)
                    for t in span:
                        x: Any = X[f, t], X[f + 1, t], X[f + 2, t], X[f + 3, t]
                        for k in range(4):
                            s[r + k, t] += _dot((z0, z1, z2, z3)[k], x)


@_compiled
def _four(z: _Array, f: int) -> Any:
    """z[f : f + 4]. Past the end any of its values will do, as they meet zeros."""
    last = len(z) - 1
    return z[f], z[min(f + 1, last)], z[min(f + 2, last)], z[min(f + 3, last)]


@_compiled
def _combine(X: _Array, coef: _Array, i: _Index, problem: _Index, count: int) -> _Array:
    """For each of `count` problems, the sum of coef[v] · X[i[v]] over its variables v.

    The terms nearly cancel, so carry what each addition rounds away into the next, as Kahan did.
    """
    w = np.zeros((count, X.shape[1]))
    lost = w.copy()
    for v, k in enumerate(problem):
        for f in range(X.shape[1]):
            term = coef[v] * X[i[v], f] + lost[k, f]
            total = w[k, f] + term
            lost[k, f] = term - (total - w[k, f])
            w[k, f] = total
    return w


class _Points(NamedTuple):
    raw: Any
    centred: Any
    squares: Any  # each ‖x − centre‖²


class _FastKernel(_Kernel):
    """The fast route, on dense data.

    Moving the origin leaves RBF as it is, and changes only the b of a linear model that is
    `balanced`, with Σβ = 0. So those measure from a centre among the `rows` that take part, which
    saves digits.
    """

    convert: Any = staticmethod(_dense)
    add_dots: Any = staticmethod(_add_dots)
    combine: Any = staticmethod(_combine)

    def __init__(self, spec: Any, X: Any, rows: _Index, balanced: bool = False) -> None:
        self.formula = _formula(*spec)
        self.is_linear = spec[0] == "linear"
        self.is_rbf = spec[0] == "rbf"
        self.survey(self.convert(X[_sample(rows)]), self.is_rbf or self.is_linear and balanced)
        super().__init__(spec, X)

    def survey(self, sample: Any, movable: bool) -> None:
        """Find the cost, and the centre: a table whose one row has each column's median."""
        self.cost = 20 + sample.shape[1]
        self.centre: Any = np.zeros((1, sample.shape[1]))
        if movable and len(sample):
            self.centre[0] = np.sort(sample, axis=0)[len(sample) // 2]

    def prepare(self, Z: Any) -> Any:
        Z = self.convert(Z)
        centred = Z - self.centre
        return _Points(Z, centred, _squares(centred))

    def by_feature(self, X: Any) -> Any:
        """The points X, laid out for add_dots."""
        n, d = X.shape
        out = np.zeros((d + -d % 4, n))
        out[:d] = X.T
        return out

    def against(self, j: _Index, X: Any = None) -> _Task:
        X = X or self.X
        features = self.by_feature(X.centred[j])
        x_squares = X.squares[j]

        def values(Z: _Points, i: _Index) -> _Array:
            i = np.append(i, i[-1:].repeat(-len(i) % 4))  # whole fours, for _add_dots
            K = _outer_sum(-0.5 * self.is_rbf, Z.squares[i], x_squares)
            self.add_dots(Z.centred, i, features, K)
            _apply(self.formula, K.ravel())
            if self.is_rbf:
                self.mend(K, Z, i, j)
            return K

        return values

    def mend(self, K: _Array, Z: _Points, i: _Index, j: _Index) -> None:
        """Far from the centre, RBF's 2 z·x − ‖z‖² − ‖x‖² cancels and loses its digits. So for a far
        z, measure the distance again to each x whose k is not surely negligible."""
        gamma = self.spec[1]
        far = gamma * Z.squares[i, None]
        if far.max() > 200:
            doubtful = np.argwhere((far > 200) & (K > 1e-22) | (far > 1e13))
            for part in np.array_split(doubtful, len(doubtful) * self.cost // self.piece + 1):
                r, t = part.T
                K[r, t] = np.exp(-gamma * _squares(Z.raw[i[r]] - self.X.raw[j[t]]))

    def diagonal(self, i: _Index) -> Any:
        """With |coef0|, so that this bounds the other values even for a false kernel."""
        squares = self.X.squares[i]
        _require_no_overflow(squares, self.spec)
        values = squares * (not self.is_rbf)
        _apply((*self.formula[:3], abs(self.formula[3])), values)
        return values

    def sums(self, i: _Index, j: _Index, coef: _Array) -> _Array:
        if not self.is_linear:
            return super().sums(i, j, coef)
        w = self.combine(self.X.centred, coef, j, 0 * j, 1)  # Σ cⱼ (z·xⱼ) = z·(Σ cⱼxⱼ)
        values = self.against(np.arange(1), _Points(w, w, np.zeros(1)))
        return self.evaluate(self.team, values, self.X, i, [1]).ravel()


@_compiled
def _add_sparse_dots(Z: Any, i: _Index, index: Any, s: _Array) -> None:
    """s += Z[i] @ X.T, where each entry of Z meets only the entries of X in its bucket."""
    starts, features, values = Z
    heads, x_rows, x_features, x_values = index
    for r, row in enumerate(i):
        for k in range(starts[row], starts[row + 1]):
            feature, value = features[k], values[k]
            bucket = feature % (len(heads) - 1)
            for at in range(heads[bucket], heads[bucket + 1]):
                if x_features[at] == feature:
                    s[r, x_rows[at]] += value * x_values[at]


class _SparseKernel(_FastKernel):
    """The fast route on sparse data. A dot product costs only the features that both rows have."""

    convert = staticmethod(_sparse)

    def survey(self, sample: Any, movable: bool) -> None:
        """A column that is mostly zeros has a median of zero, so the data stays sparse."""
        used, which = np.unique(sample.features, return_inverse=True)
        columns = _dense(replace(sample, features=which, shape=(len(sample), len(used))))
        super().survey(columns, movable)
        self.cost = 20 + len(sample.values) // (len(sample) + 1)
        self.centre = _from_entries((1, sample.shape[1]), 0 * used, used, self.centre[0])

    def by_feature(self, X: Any) -> Any:
        """An index. Features share buckets, as in a hash table, so X's width does not matter."""
        size = min(len(X.values) | 1, 65521)
        bucket = np.uint16(X.features % size)  # which NumPy sorts in linear time
        order = bucket.argsort(kind="stable")
        heads = np.append(0, np.bincount(bucket, minlength=size).cumsum())
        return np.uint32(heads), np.uint32(X.rows[order]), X.features[order], X.values[order]

    def add_dots(self, Z: Any, *rest: Any) -> None:
        _add_sparse_dots((Z.starts, Z.features, Z.values), *rest)

    def combine(self, X: Any, coef: _Array, i: _Index, problem: _Index, count: int) -> Any:
        X = X[i]
        terms = coef[X.rows] * X.values
        return _from_entries((count, X.shape[1]), problem[X.rows], X.features, terms)


# ==================================================================================================
# 12. Large and small problems
#
# For a large problem, pick a block of promising variables, compute only their part of K, run SMO on
# it, update g for the βᵢ that moved, and repeat. The constants here affect only the speed: whatever
# they are, _solve sees a g for every variable before it stops.
# ==================================================================================================


def _ticket(i: _Index) -> _Array:
    """A lot in (0, 1] for each integer. Multiples of the golden ratio spread most evenly."""
    return 1 - i * 0.6180339887498949 % 1


def _top(k: float, score: _Array) -> Any:
    """Whether each is one of the k that score highest, and above −∞."""
    is_top = score > -np.inf
    if is_top.sum() > k:
        is_top[np.argpartition(-score, int(k))[int(k) :]] = False
    return is_top


@dataclass
class _KernelProblem(_Problem):
    """A problem whose variable v stands for row rows[v] of a _Kernel."""

    K: Any
    rows: _Index
    beta: _Array
    n_iter: int
    capacity: float  # the most variables in a block

    def times(self, i: _Index, change: _Array) -> Any:
        """K[i] @ change, skipping its zeros, and repeats in i: regression has each row twice."""
        moved = change != 0
        rows, places = np.unique(self.rows[i], return_inverse=True)
        return self.K.sums(rows, self.rows[moved], change[moved])[places]

    def choose(self, active: _Index, rise: _Array, fall: _Array) -> Any:
        """Which of the active variables to go on watching, and which of those make the next block.

        `rise` is the pull upwards, g − b, and `fall` is b − g. Each is −∞ where a bound forbids it.
        A βᵢ that is pressed hard against its bound will probably stay, so stop watching it: that is
        called shrinking. A block takes the free variables and some newcomers from each bound. The
        most pulled are often near copies of each other, so they draw lots, with chances in
        proportion to the pull. The worst pair always comes, so that every block makes progress.
        """
        pull = np.maximum(rise, fall)
        is_free = np.isfinite(rise + fall)
        free = is_free.sum()
        watched = active[_top(2 * (pull >= 0).sum() + _BLOCK / 2, pull)]
        # Enough newcomers to outweigh a round's fixed costs: Python, updating g, the free ones' K.
        newcomers = min(
            max(_BLOCK / 6, len(watched) / 25, free / 2),
            max(self.capacity - free, self.capacity / 8),  # and mostly the room that is left
        )
        if len(watched) <= min(free + 2 * newcomers, self.capacity):
            return watched, watched
        chosen = _top(self.capacity - newcomers - 4, np.where(is_free, pull, -np.inf))
        lots = _ticket(active + self.n_iter)
        for side in rise, fall:
            chosen |= _top(newcomers / 2 + 1, np.where(is_free | (side <= 0), -np.inf, side / lots))
            chosen[side.argmax()] = True
        return watched, active[chosen]

    def improve(self, active: _Index, g: _Array, share: float) -> None:
        """Solve blocks of the `active` variables, until `share` of their violation is left."""
        beta = self.beta
        goal = 0.0
        for checks in range(200):  # and then let _solve look, in case we have stalled
            state = g_active, now, lo, hi = [v[active] for v in (g, beta, self.lo, self.hi)]
            violation = _violation(*state)
            goal = goal or max(self.stop.tol, share * violation)
            self.report(self.n_iter, None, violation)
            if not violation > goal or self.n_iter >= self.stop.limit:
                return
            self.require_bounded(g, beta, checks)
            if self.K.cost > 200 and not self.K.is_linear:
                self.consider_whole_matrix()
            up = g_active - _intercept(*state)
            rise = np.where(now < hi, up, -np.inf)
            fall = np.where(now > lo, -up, -np.inf)
            active, block = self.choose(active, rise, fall)
            outside = np.setdiff1d(active, block, assume_unique=True)
            before = beta.copy()
            rough = 0.1 * violation if len(outside) else 0  # the others will disturb it anyway
            self.solve_block(block, g, max(0.9 * goal, rough))
            if not len(outside) or (beta == before).all():
                return
            g[outside] -= self.times(outside, beta - before)

    def consider_whole_matrix(self) -> None:
        """A fit computes each support vector's row about four times. Once that is more than all of
        K, compute K instead, if it fits. Reading it back pays only where values are dear."""
        rows, places = np.unique(self.rows, return_inverse=True)
        if len(rows) < min(4 * (self.beta != 0).sum(), self.capacity):
            self.K = _GivenKernel(None, self.K.block(rows, rows))
            self.rows = places
            self.capacity = _BLOCK  # the cache is now in use

    def solve_block(self, block: _Index, g: _Array, tol: float) -> None:
        """Run SMO on these variables, which keeps their part of g up to date."""
        rows = self.rows[block]
        state: Any = [v[block] for v in (g, self.beta, self.lo, self.hi)]
        step_budget = len(block) ** 2 // 6 + 20_000  # enough for a Newton step
        limit = min(self.stop.limit - self.n_iter, step_budget)
        self.n_iter += _smo_steps(_frozen(self.K.block(rows, rows)), *state, tol, limit)  # type: ignore
        g[block], self.beta[block] = state[:2]

    def smo(self) -> _Iterates:
        """Alternate `improve` with a check of every variable, which catches any wrongly shrunk.

        From a cold start, first solve roughly on a small sample of the rows, then on twice as many,
        and so on. Each model already rules out most of the next sample as support vectors.
        """
        beta = self.beta
        q = self.q
        every = np.arange(len(q))
        halvings = (len(q) // (3 * _BLOCK)).bit_length()
        share = 0.05 if halvings else 0
        for k in range(0 if beta.any() else halvings, 0, -1):
            sample = every[_ticket(self.rows) < 0.5**k]
            g = q.copy()
            g[sample] -= self.times(sample, beta)
            self.improve(sample, g, share)
        g, checked = q, 0 * q
        while True:
            beta[:] = self.feasible(beta)
            # Update g from the last check for the βᵢ that moved, unless rounding could matter.
            before, now = self.noise(checked).max(), self.noise(beta).max()
            if before + now > 1e-4 * self.stop.tol or before > 10 * now:
                g, checked = q, 0 * q
            g = g - self.times(every, beta - checked)
            checked = beta.copy()
            yield self.n_iter, beta, g
            self.improve(every, g.copy(), share)
            share = 0

    def pgd(self) -> _Iterates:
        _require_room("solver='pgd'", len(self.rows) ** 2, "Use solver='smo'.")
        return _accelerated_descent(self.K.block(self.rows, self.rows), self, self.beta)


# k classes make k(k − 1)/2 problems. If they are small, calling NumPy for each would cost more than
# solving it. So neighbouring classes share one piece of K, and one compiled loop takes their pairs.


@dataclass
class _Batch:
    """Duals laid end to end. Variable v stands for row rows[v] of X, and slots[v] of dual_coef_."""

    dual: _Dual
    rows: _Index
    group: Any  # each row's class, or −1 if it takes no part
    slots: Any = 0
    starts: Any = 0  # each problem's first variable
    offset: float = 0.0  # with the unit, it takes f back to the user's, if the targets were scaled
    unit: float = 1.0

    def __post_init__(self) -> None:
        self.edges = np.append(self.starts, len(self.rows))
        self.sizes = np.diff(self.edges)
        self.beta, self.g = np.zeros((2, len(self.rows)))
        self.steps = 0 * self.sizes
        self.proofs = np.full((len(self.sizes), 4), np.nan)  # b, objective, violation and gap

    def part(self, k: int) -> slice:
        return slice(*self.edges[k : k + 2])

    def solve_small(self, K: _Kernel, stop: _Stop) -> None:
        """Give each small problem a few pair steps, and prove those that are then optimal."""
        small = np.flatnonzero(self.sizes**2 * K.cost <= 16 * _BLOCK**2)  # all of their K is cheap
        counts = np.bincount(self.group + 1)[1:]
        classes = np.transpose(np.triu_indices(len(counts), 1))[small]
        # Cut the classes into runs of a quarter of a block. Runs a and b get the number a · n + b.
        neighbourhoods = (4 * counts.cumsum() // _BLOCK)[classes] @ [len(self.group), 1]

        def solve(neighbourhood: int) -> None:
            own = neighbourhoods == neighbourhood
            takes_part = np.isin(self.group, classes[own])
            rows = np.flatnonzero(takes_part)
            layout = small[own], self.edges, self.rows, takes_part.cumsum() - 1
            state = self.dual.q, self.dual.lo, self.dual.hi, self.beta, self.g
            _solve_each(
                K.block(rows, rows), layout, state, stop.tol, stop.limit, self.steps, self.proofs
            )

        K.team.share(solve, np.unique(neighbourhoods))


for _function in _objective, _bracket, _violation, _intercept, _gap, _drift, _is_optimal:
    numba.extending.register_jitable(_function)  # so that compiled code may call it


@_compiled
def _solve_each(
    shared: _Array, layout: Any, state: Any, tol: float, limit: int, steps: _Index, proofs: _Array
) -> None:
    """The lesson's SMO and proof for each of the `problems`. Row i of X is shared[place[i]]."""
    problems, edges, rows, place = layout
    for k in problems:
        v = slice(edges[k], edges[k + 1])
        q, lo, hi, beta, g = [values[v] for values in state]
        own = place[rows[v]]
        K = _gather(shared, own, own)
        point = g, beta, lo, hi
        _downhill(K, beta, q, g)
        steps[k] = _pair_steps(K, *point, tol, min(limit, 1000 + 4 * len(q)))
        _downhill(K, beta, q, g)
        if _is_optimal(*point, 0.0, tol):
            b = _intercept(*point)
            proofs[k] = b, _objective(g, beta, q), _violation(*point), _gap(*point, b)


# ==================================================================================================
# 13. Scaling
#
# RBF and the rest measure all features with one ruler. These choose γ, and each feature's unit.
# ==================================================================================================


def _moments(X: _Table, weight: _Array) -> Any:
    """The features in use, with their means and variances, counting each row `weight` times."""
    X = X[weight > 0]
    share = weight[weight > 0] / weight.sum()
    if isinstance(X, _Sparse):
        used, which, counts = np.unique(X.features, return_inverse=True, return_counts=True)
        share = share[X.rows]
        mean = np.bincount(which, share * X.values)
        zeros = (counts < len(X)) * (1 - np.bincount(which, share))
        variance = np.bincount(which, share * (X.values - mean[which]) ** 2) + zeros * mean**2
    else:
        used = np.arange(X.shape[1])
        mean = np.einsum("i,if", share, X)
        X -= mean
        variance = np.einsum("i,if,if->f", share, X, X)
    _require(np.isfinite(variance).all(), "The variance of X or y overflows; scale it down.")
    return used, mean, variance * (variance > (len(X) * _EPS * mean) ** 2)  # or it is only rounding


def _scale_gamma(X: _Table, weight: _Array) -> float:
    """1 / (features · the variance of X's entries), which is within the columns or between them."""
    if isinstance(X, np.ndarray):
        X = X - X[weight.argmax(), 0]  # far from the origin, the means would lose their digits
    _, mean, variance = _moments(X, weight)
    d = X.shape[1]
    centre = mean.sum() / d
    spread = variance.sum() + ((mean - centre) ** 2).sum() + (d - len(mean)) * centre**2
    return float(1 / (spread or 1))


def _mean_and_unit(y: _Array, weight: _Array) -> Any:
    _, mean, variance = _moments(y[:, None], weight)
    return mean.item(), variance.item() ** 0.5 or 1


def _standardised(X: Any, scaling: Any, centre: bool = True) -> Any:
    if scaling is None:
        return X
    used, offset, divisor = scaling
    if centre and offset.any():
        X = _dense(X) - offset
    is_sparse = isinstance(X, _Sparse)
    features = X.features if is_sparse else np.arange(X.shape[1])
    place = np.where(np.isin(features, used), used.searchsorted(features), -1)
    divisor = np.append(divisor, 1)[place]  # 1 for a feature that the fit never saw
    return replace(X, values=X.values / divisor) if is_sparse else X / divisor


# ==================================================================================================
# 14. Estimators
#
# The interface of scikit-learn. _SVM fits and computes f. A subclass states its dual and reads f.
# ==================================================================================================


def _narrowed(X: Any) -> Any:
    """A dense copy of sparse data that is neither wide nor large. Other data stays as it is."""
    narrow = isinstance(X, _Sparse) and math.prod(X.shape) <= min(32 * len(X.values), 2**24)
    return _dense(X) if narrow else X


class _Progress:
    """Prints on stderr, about once a second, and the lines that are final."""

    def __init__(self) -> None:
        self.began = self.shown = time.monotonic()

    def show(self, text: str, final: bool) -> None:
        if final or time.monotonic() > self.shown + 1:
            self.shown = time.monotonic()
            sys.stderr.write(f"{self.shown - self.began:7.1f} s  {text}\n")


class _Estimator:
    """scikit-learn's protocols. Only scikit-learn's users reach the lines that import it."""

    __slots__ = ("_predictor",)  # made on demand, so kept out of vars(), copies and pickles
    _estimator_type = ""
    kernel: Any

    def __getstate__(self) -> _Named:
        return vars(self)

    def get_params(self, deep: bool = True) -> _Named:
        params = {name: getattr(self, name) for name in inspect.signature(type(self)).parameters}
        if deep and hasattr(self.kernel, "get_params"):
            params |= {f"kernel__{name}": v for name, v in self.kernel.get_params().items()}
        return params

    def set_params(self, **params: Any) -> "Self":
        known = sorted(self.get_params(deep=False))
        kernel = params.get("kernel", self.kernel)
        nested = {}
        for name in list(params):
            if name.startswith("kernel__") and hasattr(kernel, "set_params"):
                nested[name.removeprefix("kernel__")] = params.pop(name)
            else:
                _require(name in known, f"Invalid parameter {name!r}; the parameters are {known}.")
        if nested:
            params["kernel"] = copy.deepcopy(kernel)  # a fitted model still uses the original
            params["kernel"].set_params(**nested)
        vars(self).update(params)
        return self

    def __repr__(self) -> str:
        changed = (
            f"{name}={value!r}"
            for name, value in sorted(self.get_params(deep=False).items())
            if repr(value) != repr(getattr(type(self), name, None))
        )
        return f"{type(self).__name__}({', '.join(changed)})"

    def __sklearn_tags__(self) -> Any:
        from sklearn import utils  # type: ignore[import-untyped]

        kind = self._estimator_type
        return utils.Tags(
            estimator_type=kind,
            target_tags=utils.TargetTags(required=kind != "outlier_detector"),
            input_tags=utils.InputTags(sparse=True, pairwise=self.kernel == "precomputed"),
            classifier_tags=utils.ClassifierTags() if kind == "classifier" else None,
            regressor_tags=utils.RegressorTags() if kind == "regressor" else None,
        )

    def get_metadata_routing(self) -> Any:
        """Which arguments a Pipeline or a search should pass on to fit and score."""
        from sklearn.utils.metadata_routing import MetadataRequest  # type: ignore[import-untyped]

        request = MetadataRequest(owner=type(self).__name__)
        for method in "fit", "score":
            if hasattr(self, method):
                getattr(request, method).add_request(param="sample_weight", alias=None)
        return copy.deepcopy(getattr(self, "_metadata_request", request))  # clone copies that

    def _request(self, method: str, *, sample_weight: Any = "$UNCHANGED$") -> "Self":
        from sklearn import get_config

        if not get_config()["enable_metadata_routing"]:
            raise RuntimeError(
                "This method is only available when metadata routing is enabled. "
                "Call sklearn.set_config(enable_metadata_routing=True)."
            )
        request = self.get_metadata_routing()
        if sample_weight != "$UNCHANGED$":  # scikit-learn's word for it
            getattr(request, method).add_request(param="sample_weight", alias=sample_weight)
        vars(self)["_metadata_request"] = request
        return self

    set_fit_request = partialmethod(_request, "fit")
    set_score_request = partialmethod(_request, "score")


# What only some fits leave in a model. Those in _FORMAT_2 are unknown to the first file format.
_FORMAT_2 = ("_scaling", "_sigmoids", "cv_results_")
_OPTIONAL = (*_FORMAT_2, "feature_names_in_", "n_features_in_")


@dataclass(kw_only=True, eq=False, repr=False)
class _SVM(_Estimator):
    kernel: str | Callable[[Any, Any], ArrayLike] = "rbf"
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
    scale: bool = False

    _scaling = None  # of X, in a fit with scale=True

    def _problems(self, y: Any, weight: _Array) -> _Batch:
        """The duals to solve."""
        raise NotImplementedError

    def fit(self, X: Any, y: Any = None, sample_weight: ArrayLike | None = None) -> "Self":
        """Learn from the rows of X. If this fails or is interrupted, the earlier model stays."""
        draft: Any = copy.copy(self)
        with np.errstate(all="ignore"), self._team() as team:
            complaint = draft._fit(X, y, sample_weight, team)
        if names := _column_names(X):
            draft.feature_names_in_ = np.array(names, object)
        _warn(complaint)
        self.__dict__ = draft.__dict__
        return self

    def _fit(self, X: Any, y: Any, sample_weight: Any, team: _Team) -> str:
        """Fit in place. Return what to warn of, if anything."""
        X = _route(self.kernel).read(X)
        weight = _weights(sample_weight, len(X))
        _one_of("solver", self.solver, *_STEP_LIMITS)
        _number("cache_size", self.cache_size, "[0, inf)")
        limit = max(_STEP_LIMITS[self.solver], 100 * len(X) * (self.solver == "smo"))
        stop = _checked_stop(self.tol, self.max_iter, limit)
        for name in _OPTIONAL:
            vars(self).pop(name, None)
        batch = self._problems(y, weight)
        X, K = self._training_kernel(X, weight, balanced=batch.dual.delta == 0)
        K.team = team
        self._start(batch)
        solve = partial(self._solve_all, K, stop)
        complaint = solve(batch)
        self.fit_status_ = int(bool(complaint))
        self._record(batch, X, K)
        if isinstance(self, SVC) and self.probability == 1:
            self._sigmoids, fold_complaint = _calibrate(batch, weight, solve)
            return complaint or fold_complaint
        return complaint

    def _training_kernel(self, X: Any, weight: _Array, balanced: bool) -> tuple[Any, _Kernel]:
        """Settle the scaling and γ. Return X as the model will keep it, and its kernel."""
        route = _route(self.kernel)
        gamma = self.gamma
        _require(self.scale in (False, True), f"scale must be True or False; got {self.scale!r}.")
        if self.scale:
            _require(
                route.has_formula,
                "scale=True needs a built-in kernel. Scale the data that yours is computed from.",
            )
            used, mean, variance = _moments(X, weight)
            offset = mean * isinstance(X, np.ndarray)  # sparse data stays sparse
            self._scaling = np.array([used, offset, np.where(variance, variance, 1) ** 0.5])
            if gamma == "scale":  # 1 / the sum of the variances, which ignores a sparse X's means
                gamma = 1 / (np.count_nonzero(variance) or 1)
        X = _narrowed(X)
        standard = _standardised(X, self._scaling)
        self._kernel: Any = (self.kernel, 0.0, 0, 0.0)
        if route.has_formula:
            if isinstance(gamma, str):
                _one_of("gamma", gamma, "scale", "auto")
                gamma = _scale_gamma(standard, weight) if gamma == "scale" else 1 / X.shape[1]
            self._kernel = (self.kernel, *_formula(self.kernel, gamma, self.degree, self.coef0)[1:])
        self.gamma_ = self._kernel[1]
        route = _route(self.kernel, standard)
        return X, route(self._kernel, standard, np.flatnonzero(weight), balanced)

    def _start(self, batch: _Batch) -> None:
        """For a warm start, take β from the last fit, rescaled with C."""
        C = float(getattr(self, "C", 1.0))
        last: Any = getattr(self, "dual_coef_", ())
        if self.warm_start and len(last) == np.max(batch.slots) + 1:
            ratio = C / self._C if max(C, self._C) < np.inf else 1 / batch.unit
            coef = np.zeros((len(last), max(len(batch.group), self.shape_fit_[0])))
            coef[:, self.support_] = ratio * last
            batch.beta = np.clip(coef[batch.slots, batch.rows], batch.dual.lo, batch.dual.hi)
        self._C: float = C * batch.unit

    def _solve_all(self, K: _Kernel, stop: _Stop, batch: _Batch) -> str:
        """Solve every problem. Return the complaint of the one that is furthest from optimal."""
        rows = np.unique(batch.rows)
        norms: Any = np.bincount(rows, abs(K.diagonal(rows)) ** 0.5)
        _require_no_overflow(norms**2, self._kernel)
        progress = _Progress()
        complaints = [(-1.0, "")]
        capacity = max(_BLOCK, math.sqrt(self.cache_size * 2**17))  # 2¹⁷ values to a MB

        def report(k: int, steps: int, _: Any, violation: float, final: bool = False) -> None:
            if self.verbose:
                progress.show(
                    f"problem {k + 1}/{len(batch.sizes)}  {steps} steps  "
                    f"violation {violation:.3g} (tol {stop.tol:g})  "
                    f"{np.count_nonzero(batch.beta[batch.part(k)])} support vectors",
                    final,
                )

        def solve(k: int) -> None:
            dual = batch.dual
            v = batch.part(k)
            rows = batch.rows[v]
            beta = batch.beta[v]
            kind = _OneClassProblem if dual.delta else _KernelProblem
            terms = dual.q[v], dual.lo[v], dual.hi[v], dual.delta, norms[rows], replace(stop)
            problem = kind(*terms, partial(report, k), K, rows, beta, int(batch.steps[k]), capacity)
            beta[:] = problem.feasible(beta)
            s = problem.solve(getattr(problem, self.solver)())
            batch.g[v] = problem.g
            batch.steps[k] = s.n_iter
            batch.proofs[k] = s.b, s.objective, s.kkt_violation, s.duality_gap
            if complaint := problem.complaint(s):
                complaints.append((s.kkt_violation, complaint))

        if len(batch.sizes) > 3 and self.solver == "smo":  # fewer would not repay compiling it
            batch.solve_small(K, stop)
        is_proved = np.isfinite(batch.proofs).all(axis=1)
        is_large = batch.sizes.max() > 1.5 * _BLOCK  # then one problem keeps every thread busy
        (_Team() if is_large else K.team).share(solve, np.flatnonzero(~is_proved))
        for k, steps in enumerate(batch.steps):
            report(k, steps, None, batch.proofs[k, 2], final=True)
        return max(complaints)[1]

    def _record(self, batch: _Batch, X: Any, K: Any) -> None:
        """Lay the solutions out as scikit-learn does."""
        group = batch.group
        beta = batch.beta * batch.unit
        coef = np.zeros((max(group.max(), 1), len(X)))
        np.add.at(coef, (batch.slots, batch.rows), beta)
        support = np.flatnonzero(coef.any(axis=0))
        support = support[np.argsort(group[support], kind="stable")]
        self.support_ = support.astype(np.int32)
        self.dual_coef_ = coef.take(support, axis=1)
        self.support_vectors_ = X[support] if K.has_vectors else np.empty((0, 0))
        self.n_support_ = np.bincount(group[support], minlength=group.max() + 1).astype(np.int32)
        b, self.objective_, self.kkt_violation_, self.duality_gap_ = batch.proofs.T.copy()
        self.intercept_ = b * batch.unit + batch.offset
        self.n_iter_ = batch.steps if self._estimator_type == "classifier" else int(batch.steps[0])
        self.shape_fit_ = X.shape
        if len(X.shape) == 2:
            self.n_features_in_ = X.shape[1]
        self._w = np.empty((0, X.shape[-1]))
        if K.is_linear:  # move w and b from the kernel's centre and units to the user's
            used = beta != 0
            problem = np.arange(len(b)).repeat(batch.sizes)[used]
            w = K.combine(K.X.centred, beta[used], batch.rows[used], problem, len(b))
            self._w = _standardised(w, self._scaling, centre=False)
            # b is f at the origin. The user's origin is a row of zeros, which K sees standardised
            # and then moved by the centre, so add w · that.
            origin = _standardised(K.centre - K.centre, self._scaling)
            self.intercept_ += gram(origin - K.centre, w, kernel="linear")[0]

    def _team(self) -> _Team:
        # joblib lowers this in its workers.
        cores = numba.config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]
        n = -1 if self.n_jobs is None else int(_number("n_jobs", self.n_jobs, "(-inf, 1024]", True))
        _require(n != 0, "n_jobs must not be 0: use 1 for one thread, or -1 for all.")
        if callable(self.kernel):  # which may not expect threads
            return _Team()
        return _Team(n if n > 0 else max(cores + 1 + n, 1))

    @property
    def support_vectors_(self) -> Any:
        """Their rows of X. A wide model keeps them sparse, and builds this when asked."""
        if "support_vectors_" not in vars(self):
            raise AttributeError("support_vectors_ exists only after a fit.")
        self._predictor: Any = [None]  # the caller may be about to change them
        return _dense(vars(self)["support_vectors_"], "Use X[model.support_], which stays sparse.")

    @support_vectors_.setter
    def support_vectors_(self, vectors: Any) -> None:
        vars(self)["support_vectors_"] = vectors

    @property
    def coef_(self) -> Any:
        """A copy of w = Σ βᵢxᵢ, with one row per dual problem."""
        if not len(getattr(self, "_w", ())):
            raise AttributeError("coef_ exists only after a fit with kernel='linear'.")
        return _dense(copy.copy(self._w), "Use dual_coef_ with the sparse X[model.support_].")

    def _require_fitted(self, attribute: str = "support_", how: str = "yet") -> None:
        if not hasattr(self, attribute):
            error = _sklearn_or(ValueError, "NotFittedError")
            raise error(f"This {type(self).__name__} is not fitted {how}; call fit first.")

    def _like_training(self, data: Any) -> Any:
        self._require_fitted()
        names = _column_names(data)
        known = getattr(self, "feature_names_in_", None)  # some tools set it to None
        if names and known is not None and len(known) and names != list(known):
            raise ValueError(f"The feature names must be those of fit, {list(known)}; got {names}.")
        X = _route(self._kernel[0]).read(data, like=vars(self)["support_vectors_"])
        if X.shape[1:] != self.shape_fit_[1:]:
            raise ValueError(
                f"X has {X.shape[1]} features, "
                f"but {type(self).__name__} is expecting {self.shape_fit_[1]} features as input."
            )
        return X

    def _prepared(self, Z: Any, scaling: Any) -> Any:
        """The kernel that predicts on rows like Z, and its `against`, kept until the next fit."""
        vectors = self._w if len(self._w) else vars(self)["support_vectors_"]
        made = getattr(self, "_predictor", [None])
        if made[0] is not vectors or made[1] is not type(Z):
            X = _standardised(vectors, scaling)
            j = np.arange(len(X))
            K = _route(self._kernel[0], Z if isinstance(Z, _Sparse) else X)(self._kernel, X, j)
            values = K.against(j if len(j) else np.intp(self.support_))  # precomputed: Z's columns
            made = self._predictor = vectors, type(Z), K, values
        return made[2:]

    def _evaluate(self, data: Any, finish: _Task) -> _Values:
        """finish(f), where f(x) = Σ βᵢ k(xᵢ, x) + b has a row per point and a column per problem.

        A support vector serves every pair that its class is in, and is evaluated once for them all.
        """
        X = _narrowed(self._like_training(data))
        scaling = self._scaling
        terms: Any = self.n_support_.cumsum(), self.dual_coef_
        if len(self._w):  # a linear model needs only w, which is in the user's units already
            scaling = None
            terms = [len(self._w)], None
        step = 2**21 // len(self.intercept_) + 1  # 16 MB of f at a time
        parts = []
        with np.errstate(all="ignore"), self._team() as team:
            for top in range(0, len(X), step):
                Z = _standardised(X[top : top + step], scaling)
                K, values = self._prepared(Z, scaling)
                f = K.evaluate(team, values, K.prepare(Z), np.arange(len(Z)), *terms)
                f += self.intercept_
                _require_no_overflow(f, self._kernel)
                parts.append(finish(f))
        return np.concatenate(parts)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one .npz, with no pickle in it, for `load`. A failed save leaves the old file."""
        self._require_fitted()
        _save(self, os.path.realpath(path))


def _duels(f: _Array, k: int) -> _Array:
    """For each row of f, a table of how much class a beats class b by. b beats a by minus that."""
    table = np.zeros((len(f), k, k))
    table[:, ~np.tri(k, dtype=bool)] = f if k > 2 else -f  # as in scikit-learn
    return table - table.swapaxes(1, 2)


def _votes(f: _Array, k: int, break_ties: bool) -> Any:
    """Each class's wins over the others, and to break ties, up to a third for how clear they were.

    f = 0 counts for the first of a pair in scikit-learn's scores, but for the second in LIBSVM's
    vote.
    """
    duels = _duels(f, k)
    wins = (duels > 0).sum(axis=2) + np.triu(duels == 0, 1).sum(axis=2 if break_ties else 1)
    lead = duels.sum(axis=2)
    return wins + break_ties * lead / (3 * (abs(lead) + 1))


def _pairs_of_classes(group: _Index, k: int, C: _Array) -> _Batch:
    """A dual for each pair of classes. A row meets k − 1 other classes, with a slot for each."""
    rows, slots = np.nonzero(np.repeat(group[:, None] >= 0, k - 1, axis=1))
    own = group[rows]
    other = slots + (slots >= own)
    pair = np.minimum(own, other) * k + np.maximum(own, other)
    order = pair.argsort(kind="stable")
    is_positive = own < other if k > 2 else own > other  # as in scikit-learn
    dual = _dual(np.where(is_positive, 1.0, -1.0)[order], C[rows[order]])
    starts = np.flatnonzero(np.diff(pair[order], prepend=0))
    return _Batch(dual, rows[order], group, slots[order], starts)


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

    def _problems(self, y: Any, weight: _Array) -> _Batch:
        _one_of("decision_function_shape", self.decision_function_shape, "ovr", "ovo")
        labels, group = np.unique(_targets(y, len(weight)), return_inverse=True)
        if any(isinstance(label, float) and label % 1 for label in labels.tolist()):
            _require(np.isfinite(labels.astype(float)).all(), "y holds infinity; drop those rows.")
            _require(len(labels) <= 2, "Unknown label type: y is continuous. Use SVR for that.")
        totals = np.bincount(group, weight)
        factors = self._class_weights(labels.tolist(), totals)
        present = totals * factors > 0
        self.classes_ = labels[present]
        self.class_weight_ = factors[present]
        k = len(self.classes_)
        _require(k > 1, f"SVC needs two classes or more, but y has {k} class with any weight.")
        weight = weight * factors[group]
        group = np.where(weight > 0, present.cumsum()[group] - 1, -1)
        return _pairs_of_classes(group, k, _number("C", self.C, "(0, inf]") * weight)

    def _class_weights(self, labels: list[Any], totals: _Values) -> _Array:
        given: Any = {} if self.class_weight is None else self.class_weight
        if isinstance(given, str) and given == "balanced":
            return np.where(totals > 0, totals.sum() / np.count_nonzero(totals) / totals, 0)
        _require(
            isinstance(given, Mapping),
            f"class_weight must be a dict, 'balanced' or None; got {given!r}.",
        )
        unknown = set(given) - set(labels)
        if unknown and set(labels) - set(given):
            raise ValueError(f"class_weight names {unknown}, but the classes are {labels}.")
        return np.array([_number("class_weight", given.get(c, 1), "[0, inf)") for c in labels])

    def decision_function(self, X: Any) -> _Array:
        """For two classes f(x), positive for classes_[1]. For more, a score per class or pair."""

        def finish(f: _Array) -> _Array:
            if f.shape[1] == 1:
                return f[:, 0]
            return (
                _votes(f, len(self.classes_), True) if self.decision_function_shape == "ovr" else f
            )

        return self._evaluate(X, finish)

    def predict(self, X: Any) -> _Values:
        best = self._evaluate(
            X, lambda f: _votes(f, len(self.classes_), bool(self.break_ties)).argmax(axis=1)
        )
        return np.take(self.classes_, best)

    @property
    def predict_proba(self) -> _Task:
        """predict_proba(X) has a column for each of classes_. It needs probability=True."""
        if self.probability != 1:  # scikit-learn's word for False is "deprecated"
            raise AttributeError("Probabilities are not available when probability=False.")
        return self._predict_proba

    @property
    def predict_log_proba(self) -> _Task:
        predict_proba = self.predict_proba

        def predict_log_proba(X: Any) -> Any:
            return np.log(predict_proba(X))

        return predict_log_proba

    def _predict_proba(self, X: Any) -> _Array:
        self._require_fitted("_sigmoids", "with probability=True")
        return self._evaluate(X, partial(_probabilities, self._sigmoids, len(self.classes_)))

    _predict_proba.__name__ = "predict_proba"  # scikit-learn tells its methods apart by name

    def score(self, X: Any, y: Any, sample_weight: ArrayLike | None = None) -> float:
        """The share of rows predicted correctly."""
        guess = self.predict(X)
        y = _targets(y, len(guess))
        if isinstance(y[0], str) != isinstance(guess[0], str):
            raise ValueError(f"y holds labels like {y[0]!r}, but the classes are {self.classes_}.")
        return float(np.average(guess == y, weights=_weights(sample_weight, len(y))))


@dataclass(kw_only=True, eq=False, repr=False)
class SVR(_SVM):
    """Regression: see _regression_dual."""

    C: float = 1.0
    epsilon: float = 0.1

    _estimator_type = "regressor"

    def _problems(self, y: Any, weight: _Array) -> _Batch:
        y = _floats("y", _targets(y, len(weight)))
        offset, unit = _mean_and_unit(y, weight) if self.scale else (0, 1)
        rows = np.flatnonzero(weight)
        C = _number("C", self.C, "(0, inf]") * weight[rows]
        epsilon = _number("epsilon", self.epsilon, "[0, inf)")
        dual = _regression_dual((y[rows] - offset) / unit, C, epsilon)
        return _Batch(dual, rows.repeat(2), np.zeros(len(y), int), offset=offset, unit=unit)

    def predict(self, X: Any) -> _Array:
        return self._evaluate(X, np.ravel)

    def score(self, X: Any, y: Any, sample_weight: ArrayLike | None = None) -> float:
        """R²: the share of y's variance that the model explains."""
        f = self.predict(X)
        y = _floats("y", _targets(y, len(f)))
        weight = _weights(sample_weight, len(f))
        left = weight @ (y - f) ** 2
        total = weight @ (y - np.average(y, weights=weight)) ** 2
        return float(1 - left / total if total else left == 0)


class _OneClassProblem(_KernelProblem):
    """With q = 0, nothing but K gives g a size, and the free points lie right on the boundary."""

    is_blurred = False
    asked = 0.0  # the user's tol

    def usual_noise(self) -> Any:
        """The rounding in g, averaged with α as the weights. A wild row has next to no α."""
        return np.average(self.noise(self.beta), weights=self.beta)

    def watch(self, history: Any, beta: _Array, g: _Array) -> None:
        """Tighten tol, where the gᵢ are so close together that it would accept any β.

        They differ by about Δ times a pair's curvature. If that spread is below 1, tol shrinks with
        it, down to a few times the rounding. With under 5,000 roundings to the spread, the room
        that `intercept` gives would swallow a tenth of it, and we warn.
        """
        super().watch(history, beta, g)
        tol = self.asked = self.asked or self.stop.tol
        if history[-1][2] <= self.stop.tol:
            near = self.rows[_sample(np.argsort(-beta)[: np.count_nonzero(beta) + 4])]
            K = self.K.block(near, near)
            curvature = K.diagonal() + K.diagonal()[:, None] - 2 * K
            spread = self.delta * np.median(np.append(curvature[curvature > 0], 1))
            needed = max(tol * spread, 8 * self.usual_noise())
            self.stop.tol = float(min(self.stop.tol, tol * self.delta, needed))
            self.is_blurred = bool(spread < 5000 * self.usual_noise())

    def complaint(self, solution: Solution) -> str:
        return super().complaint(solution) or self.is_blurred * (
            "The kernel's values differ by little more than rounding, so too few rows may be "
            "outliers. Drop wild values, scale the features (scale=True), or raise gamma."
        )

    def intercept(self, g: _Array, beta: _Array) -> float:
        """The least b that leaves every point below its bound inside, so that ν is a true limit.

        Each gets 500 roundings of room, since prediction sums f in another order. One whose g is
        a million times less exact than the rest gets negative room, and so has no say.
        """
        noise = self.noise(beta)
        most = max(self.stop.tol, 1e6 * self.usual_noise())
        room = np.minimum(500 * noise, most - 8 * noise)
        floor = _bracket(g + room, beta, self.lo, self.hi)[0]
        return float(floor) if math.isfinite(floor) else super().intercept(g, beta)


@dataclass(kw_only=True, eq=False, repr=False)
class OneClassSVM(_SVM):
    """Outlier detection: see _one_class_dual."""

    nu: float = 0.5

    _estimator_type = "outlier_detector"

    def _problems(self, y: Any, weight: _Array) -> _Batch:
        rows = np.flatnonzero(weight)
        dual = _one_class_dual(weight[rows], _number("nu", self.nu, "(0, 1]"))
        return _Batch(dual, rows, np.zeros(len(weight), int))

    @property
    def offset_(self) -> _Array:
        return cast(_Array, -self.intercept_)

    def decision_function(self, X: Any) -> _Array:
        """f(x), which is negative for an outlier."""
        return self._evaluate(X, np.ravel)

    def score_samples(self, X: Any) -> _Array:
        return self.decision_function(X) + self.offset_

    def predict(self, X: Any) -> _Index:
        return np.where(self.decision_function(X) < 0, -1, 1)

    def fit_predict(self, X: Any, y: Any = None, sample_weight: Any = None) -> _Index:
        return self.fit(X, y, sample_weight).predict(X)


# ==================================================================================================
# 15. Probabilities and tuning
#
# A model flatters the rows that it was fitted to. So deal the rows into folds, and judge each fold
# by a model fitted to the others. A weight of zero is all that it takes to leave a row out.
# ==================================================================================================


def _deal(y: _Values, takes_part: _Values, folds: int) -> _Index:
    """Each row's fold, or −1. Shuffled and then sorted by y, they are dealt out like cards."""
    rows = np.random.RandomState(0).permutation(np.flatnonzero(takes_part))
    fold = np.full(len(y), -1)
    fold[rows[y[rows].argsort(kind="stable")]] = np.arange(len(rows)) % folds
    return fold


def _like(model: Any, **params: Any) -> Any:
    """A copy with these parameters changed, and no earlier fit's β or scaling to start from."""
    draft = copy.copy(model)
    vars(draft).update(params, dual_coef_=(), _scaling=None)
    return draft


def _calibrate(batch: _Batch, weight: _Array, solve: _Task) -> Any:
    """Each pair's sigmoid, from values of f on held-out rows, and any complaint of those fits."""
    dual = batch.dual
    fold = _deal(batch.group, batch.group >= 0, 5)[batch.rows]
    f = 0 * dual.q
    complaint = ""
    for held in np.unique(fold):
        is_held = fold == held
        # A box of [0, 0] leaves a row out, and the solver still finds its g.
        lo, hi = np.where(is_held, 0, [dual.lo, dual.hi])
        judge = replace(batch, dual=_Dual(dual.q, lo, hi, 0))
        complaint = solve(judge) or complaint
        f[is_held] = (dual.q - judge.g + judge.proofs[:, 0].repeat(batch.sizes))[is_held]
    parts = (np.split(v, batch.starts[1:]) for v in (f, dual.q > 0, weight[batch.rows]))
    return np.array(list(map(_fit_sigmoid, *parts))), complaint


def _sigmoid(z: _Array) -> _Array:
    return 0.5 + 0.5 * np.tanh(z / 2)


def _fit_sigmoid(f: _Array, is_positive: Any, weight: _Array) -> _Array:
    """The (A, B) that makes P(y = +1) = sigmoid(A f + B) fit best, by Newton's method.

    To keep A finite, a class of m rows aims at (m + 1) / (m + 2), not at 1. (Platt, "Probabilistic
    outputs for support vector machines", 1999)
    """
    doubt = 1 / (np.bincount(is_positive)[1 * is_positive] + 2)
    target = abs(is_positive - doubt)
    f = f.clip(-10, 10)  # so that no wild row can outweigh the rest
    terms = np.vander(f, 2).T  # f, and 1
    AB = np.zeros(2)
    for _ in range(50):
        p = _sigmoid(AB @ terms)
        curvature = (terms * weight * p * (1 - p)) @ terms.T
        step = np.linalg.lstsq(curvature, terms @ (weight * (target - p)), rcond=None)[0]
        AB += step
        if abs(step @ terms).max() < 1e-6:
            break
    # With very few rows, the held-out f can point the wrong way. Then trust only the class sizes.
    return _fit_sigmoid(0 * f, is_positive, weight) if AB[0] < 0 and f.any() else AB


def _probabilities(sigmoids: _Array, k: int, f: _Array) -> Any:
    """Each class's probability p, from rᵢⱼ = P(class i, given that it is i or j).

    Those should have rⱼᵢ pᵢ = rᵢⱼ pⱼ. The sum of the squared differences is pᵀQp, and it is least,
    for Σp = 1, where all of Qp's entries are equal: where (Q + 1) p is a multiple of 1. (Wu, Lin
    and Weng, "Probability estimates for multi-class classification by pairwise coupling", 2004)
    """
    positive = np.clip(_sigmoid(f * sigmoids[:, 0] + sigmoids[:, 1]), 1e-7, 1 - 1e-7)
    r = 0.5 + _duels(positive - 0.5, k)  # rᵢᵢ cancels in Q
    Q = np.eye(k) * (r**2).sum(axis=1)[:, None] - r * (1 - r)
    p = np.maximum(np.linalg.solve(Q + 1, np.ones((len(f), k, 1)))[..., 0], _EPS)
    return p / p.sum(axis=1, keepdims=True)


def _default_grid(model: Any, X: Any, y: Any, weight: _Array) -> Any:
    """Powers of four, around a C and a γ that suit the sizes of K, X and y."""

    def around(value: float, low: int, high: int) -> Any:
        return [2.0 ** (round(math.log2(value)) + power) for power in range(low, high + 1, 2)]

    grid = {}
    has_width = model.kernel in ("rbf", "sigmoid")
    probe = _like(model, gamma="scale" if has_width else model.gamma)
    K = probe._training_kernel(X, weight, balanced=True)[1]
    diagonal = abs(K.diagonal(np.flatnonzero(weight)))
    _require_no_overflow(diagonal, K.spec)
    C = 1 / (np.median(diagonal) or 1)
    if has_width:
        grid["gamma"] = around(probe.gamma_, -8, 4)
    if isinstance(model, SVR) and not model.scale:
        spread = _mean_and_unit(_floats("y", y), weight)[1]
        grid["epsilon"] = [min(model.epsilon, spread / 10)]
        grid["tol"] = [model.tol * min(spread, 1)]
        C *= spread
    return grid | {"C": around(C, -4, 10)}


def _checked_folds(folds: Any, y: _Values, weight: _Array) -> _Index:
    if np.isscalar(folds):
        count = _number("folds", folds, f"[2, {np.count_nonzero(weight)}]", whole=True)
        return _deal(y, weight > 0, int(count))
    _require(
        np.array(folds, object).shape == y.shape and len(set(np.array(folds)[weight > 0])) > 1,
        f"folds must be a number, or put the {len(y)} rows in two folds or more.",
    )
    return np.where(weight > 0, np.unique(folds, return_inverse=True)[1], -1)


def _cross_validate(
    model: Any, candidates: Any, chains: int, X: Any, y: Any, weight: _Array, fold: _Index
) -> Any:
    """Each candidate's mean score. Those `chains` apart differ only in C, and start warm."""
    folds = np.unique(fold[fold >= 0])
    scores = np.full((len(candidates), len(folds)), np.nan)
    complaints = [""]
    progress = _Progress()

    def run(task: int) -> None:
        first, k = divmod(task, len(folds))
        rows = fold == folds[k]
        _require(
            isinstance(model, SVC) or np.ptp(y[rows]),
            "R² needs two different targets in each fold. Use fewer folds.",
        )
        draft = _like(model, verbose=False, warm_start=True, n_jobs=1, probability=False)
        for c in range(first, len(candidates), chains):
            complaints.append(draft.set_params(**candidates[c])._fit(X, y, weight * ~rows, team))
            scores[c, k] = draft.score(X[rows], y[rows], weight[rows])
            if model.verbose:
                done = (scores == scores).sum()
                progress.show(f"{done}/{scores.size} fits", final=done == scores.size)

    with model._team() as team:
        team.share(run, range(chains * len(folds)))
    _warn(max(complaints), stacklevel=4)
    return scores.mean(axis=1)


def _roughness(params: Any) -> Any:
    """A key that sorts smoother models first."""
    signs = {"C": 1, "gamma": 1, "degree": 1, "epsilon": -1}
    return [s * v if isinstance(v := params.get(k), numbers.Real) else 0 for k, s in signs.items()]


_Model = TypeVar("_Model", SVC, SVR)


def tune(
    model: _Model, X: Any, y: Any, grid: Any = None, *, folds: Any = 5, sample_weight: Any = None
) -> _Model:
    """A copy of `model`, fitted with the parameters of `grid` that score best on held-out folds.

    `grid` is a dict of lists, and `folds` is their number or each row's fold. The copy's
    `cv_results_` has every candidate's `params` and `mean_test_score`.
    """
    _require(
        isinstance(model, SVC | SVR) and type(model).fit is _SVM.fit,
        f"tune needs an SVC or an SVR whose fit is not overridden; got {model!r}.",
    )
    table = _route(model.kernel).read(X)
    y = _targets(y, len(table))
    weight = _weights(sample_weight, len(y))
    fold = _checked_folds(folds, y, weight)
    grid = _default_grid(model, table, y, weight) if grid is None else grid
    _require(
        isinstance(grid, Mapping) and all(np.ndim(v) and len(v) for v in grid.values()),
        f"grid must be a dict of lists, like {{'C': [1, 10]}}; got {grid!r}.",
    )
    choices = [[(name, value) for value in grid[name]] for name in sorted(grid)]
    candidates = list(map(dict, itertools.product(*choices)))
    chains = len(candidates) // len(grid.get("C", [1]))  # "C" sorts first, so it changes slowest
    scores = _cross_validate(model, candidates, chains, table, y, weight, fold)
    best = min(itertools.compress(candidates, scores >= scores.max() - 1e-12), key=_roughness)
    for name, value in best.items():
        values = {v for v in grid[name] if isinstance(v, numbers.Real) and type(v) is not bool}
        if len(values) > 1 and value in (min(values), max(values)):
            warnings.warn(
                f"The best {name}, {value}, is on the edge of the grid. Try going beyond it.",
                stacklevel=2,
            )
    tuned: Any = _like(model).set_params(**best).fit(X, y, weight)
    tuned.cv_results_ = {"params": candidates, "mean_test_score": scores}
    return cast(_Model, tuned)


# ==================================================================================================
# 16. Saving and loading
#
# A saved model is a .npz of the fitted arrays, and a JSON header with all the rest.
# ==================================================================================================

_MODELS = {"SVC": SVC, "SVR": SVR, "OneClassSVM": OneClassSVM}


def _layout(model: Any) -> Any:
    """The fitted attributes of this model, and the shapes that they must have."""
    k = len(model.n_support_)
    s = model.n_support_.sum()
    d = model.shape_fit_[-1]
    pairs = math.comb(k, 2) or 1
    layout = dict(
        gamma_=(),
        n_iter_=(),
        fit_status_=(),
        n_features_in_=(),
        _C=(),
        intercept_=(pairs,),
        objective_=(pairs,),
        kkt_violation_=(pairs,),
        duality_gap_=(pairs,),
        shape_fit_=(2,),
        support_=(s,),
        n_support_=(1,),
        support_vectors_=(0, 0) if model._kernel[0] == "precomputed" else (s, d),
        dual_coef_=(k - 1 or 1, s),
        _w=(pairs if model._kernel[0] == "linear" else 0, d),
        _kernel=(4,),
    )
    if isinstance(model, SVC):
        layout.update(classes_=(max(k, 2),), class_weight_=(k,), n_support_=(k,), n_iter_=(pairs,))
    if (scaling := model._scaling) is not None:
        layout.update(_scaling=(3, d if scaling[1].any() else scaling.shape[-1]))
    optional = dict(feature_names_in_=(d,), _sigmoids=(pairs, 2), cv_results_=())
    return layout | {key: v for key, v in optional.items() if vars(model).get(key) is not None}


def _plain(value: Any) -> Any:
    if isinstance(value, np.random.RandomState):  # it is unused
        return None
    is_data = isinstance(value, np.ndarray | np.generic)
    _require(is_data, f"Cannot save {value!r}: a callable kernel or other object needs pickle.")
    return float(value) if isinstance(value, np.floating) else value.tolist()


def _recode(params: _Named) -> _Named:
    """Turn a class_weight dict into pairs, or back. JSON would make its keys text."""
    weights = params.get("class_weight")
    if isinstance(weights, Mapping):
        return params | {"class_weight": list(weights.items())}
    return params | {"class_weight": dict(weights)} if isinstance(weights, list) else params


def _save(model: _SVM, path: str) -> None:
    _require(type(model) in _MODELS.values(), "A subclass cannot be saved; pickle it instead.")
    params = _recode(model.get_params(deep=False))
    is_new = model.scale or vars(model).keys() & _FORMAT_2
    arrays: Any = {}
    rest = {}
    for name in _layout(model):
        value = vars(model)[name]
        if isinstance(value, _Sparse):
            entries: Any = value.rows, value.features, value.values
            arrays[name] = np.rec.fromarrays(entries, formats="i8,i8,f8", names="row,feature,value")
            is_new = True
        elif name == "cv_results_":
            rest[name] = value | {"params": list(map(_recode, value["params"]))}
        elif getattr(value, "ndim", 0) and not value.dtype.hasobject:
            arrays[name] = value
        else:
            rest[name] = value
    if not is_new:
        del params["scale"]
    rest["_format"] = version = 2 if is_new else 1
    header = {"format": version, "model": type(model).__name__, "params": params, "fitted": rest}
    arrays["svm.py"] = np.array(json.dumps(header, default=_plain))
    with tempfile.TemporaryDirectory(dir=os.path.dirname(path)) as folder:
        with open(os.path.join(folder, "draft"), "wb") as file:
            np.savez(file, **arrays)
            file.flush()
            os.fsync(file.fileno())
        with contextlib.suppress(FileNotFoundError):
            shutil.copymode(path, file.name)
        os.replace(file.name, path)


def _restore(model: Any, state: _Named) -> None:
    """Undo what _save did to each fitted attribute."""
    del state["_format"]
    for name, value in state.items():
        if name == "cv_results_":
            value["mean_test_score"] = np.array(value["mean_test_score"])
        elif isinstance(value, list):
            value = tuple(value) if name in ("shape_fit_", "_kernel") else np.array(value, object)
        vars(model)[name] = value
    for name in "support_vectors_", "_w":
        if (entries := state[name]).dtype.names:
            columns = entries["row"], entries["feature"], _floats(name, entries["value"])
            vars(model)[name] = state[name] = _from_entries(_layout(model)[name], *columns)
    _require_whole(model, state)


def _require_whole(model: Any, state: _Named) -> None:
    """Compiled code will trust these shapes and indices."""
    shapes = {name: np.shape(value) for name, value in state.items()}
    wrong = sorted({name for name, _ in shapes.items() ^ _layout(model).items()})
    _require(not wrong, f"these are missing, unknown or of the wrong shape: {wrong}")
    for name in "support_vectors_", "dual_coef_", "intercept_", "_w", "_scaling", "_sigmoids":
        if isinstance(value := state.get(name), np.ndarray):
            _require(value.dtype == float and np.isfinite(value).all(), f"{name} is invalid")
    n, d = model.shape_fit_
    indices = np.append(model.support_, model.n_support_)
    in_range = indices.dtype.kind == "i" and indices.min() >= 0 and (model.support_ < n).all()
    is_square = n == d or model._kernel[0] != "precomputed"
    _require(in_range and is_square and d == model.n_features_in_, "its indices and sizes disagree")
    if _route(model._kernel[0]).has_formula:
        _formula(*model._kernel)


def load(path: str | os.PathLike[str]) -> SVC | SVR | OneClassSVM:
    """Read a model that `save` wrote. No code in the file is run."""
    with open(path, "rb") as file:
        try:
            arrays = dict(np.lib.npyio.NpzFile(file, allow_pickle=False))
            _require("svm.py" in arrays, "it has no svm.py header")
            header = json.loads(arrays.pop("svm.py").item(), object_hook=_recode)
            _require(
                header["format"] in (1, 2),
                f"it has format {header['format']}, not 1 or 2; a newer svm.py may read it",
            )
            model: SVC | SVR | OneClassSVM = _MODELS[header["model"]](**header["params"])
            _restore(model, arrays | header["fitted"])
            return model
        except Exception as error:  # zipfile, NumPy and JSON each have their own
            raise ValueError(f"{path} is not a whole svm.py model: {error}.") from error


# ==================================================================================================
# 17. Plots
# ==================================================================================================

# The palette of Okabe and Ito, which colour-blind readers can tell apart.
_COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#000000")
_MARKERS = "o^sDvP<X>*"


def _axes(ax: "Axes | None") -> "Axes":
    import matplotlib.pyplot as plt

    return plt.subplots(layout="constrained")[1] if ax is None else ax


def _legend(ax: "Axes", labels: dict[Any, Any]) -> None:
    """A legend from {thing drawn: label}.

    Labels stay as typed: matplotlib would hide "_a", and read "$a$" as mathematics.
    """
    legend = ax.legend(labels, ["label"] * len(labels), fontsize="small")
    for text, label in zip(legend.get_texts(), labels.values(), strict=True):
        text.set(text=str(label), parse_math=False, usetex=False)


def _support_points(model: Any, X: Any, points: _Array) -> _Array:
    """The support vectors. A Pipeline holds them transformed, so look for them among X's rows."""
    model = getattr(model, "best_estimator_", model)
    if not hasattr(model, "steps"):
        return np.reshape(getattr(model, "support_vectors_", []), (-1, 2))
    while hasattr(model, "steps"):
        X = model[:-1].transform(X) if len(model) > 1 else X
        model = model[-1]
    rows = _floats("X", X)
    support = getattr(model, "support_", [])
    same = len(support) and len(rows) == model.shape_fit_[0]
    return points[support if same and np.allclose(rows[support], model.support_vectors_) else []]


def _survey(model: Any, X: Any, points: _Array) -> Any:
    """A grid (u, v) around the points, and on it the model's f and its predicted labels."""
    span = np.ptp(points, axis=0)
    pad = 0.15 * np.where(span, span, 1)
    u, v = np.meshgrid(*np.linspace(points.min(axis=0) - pad, points.max(axis=0) + pad, 300).T)
    grid = np.column_stack([u.ravel(), v.ravel()])
    if _column_names(X):
        grid = type(X)(dict(zip(X.columns, grid.T, strict=True)))
    return u, v, model.decision_function(grid), model.predict(grid).reshape(u.shape)


@dataclass
class _PlainFunction:
    """Lets a function f be drawn like a classifier."""

    f: _Task
    classes_: _Values

    def decision_function(self, X: Any) -> _Array:
        return _vector("f(X)", self.f(_table("X", X)), len(X))

    def predict(self, X: Any) -> Any:
        return self.classes_[1 * (self.decision_function(X) > 0)]


def plot_decision_boundary(
    model: Any, X: Any, y: ArrayLike | None = None, *, ax: "Axes | None" = None
) -> "Axes":
    """Draw points X with two features, the boundary f = 0, the margins and the support vectors.

    `model` is a fitted SVC or OneClassSVM, a Pipeline that ends in one, or a plain function from
    a table of points to their f, which is positive for the larger label.
    """
    points = _table("X", X)
    _require(points.shape[1] == 2, f"A plot needs X with 2 features; got {points.shape[1]}.")
    labels = None if y is None else _targets(y, len(points))
    if callable(model) and not hasattr(model, "decision_function"):
        model = _PlainFunction(model, np.unique([-1, 1] if labels is None else labels))
        _require(len(model.classes_) == 2, "To draw a plain function, y must have two classes.")
    _require(hasattr(model, "decision_function"), f"{model!r} has no decision boundary to draw.")
    labels = model.predict(X) if labels is None else labels
    u, v, f, regions = _survey(model, X, points)
    ax = _axes(ax)
    legend: Any = {}  # each thing drawn, and its label
    classes = getattr(model, "classes_", np.array([1, -1])).tolist()
    classes += [label for label in np.unique(labels).tolist() if label not in classes]
    for label, colour, marker in zip(classes, itertools.cycle(_COLOURS), itertools.cycle(_MARKERS)):
        inside = 1.0 * (regions == label)
        ax.contourf(u, v, inside, [0.5, 1.5], colors=[colour], alpha=0.12)
        if f.ndim > 1:
            ax.contour(u, v, inside, [0.5], colors="k", linewidths=0.8)
        x0, x1 = points[labels == label].T
        legend[ax.scatter(x0, x1, 22, colour, marker=marker, zorder=3)] = label
    lines = [([0], "-", "f = 0"), ([-1, 1], "--", "f = ±1")][: 1 + hasattr(model, "classes_")]
    for levels, style, text in lines if f.ndim == 1 else []:
        ax.contour(u, v, f.reshape(u.shape), levels, colors="k", linestyles=style, linewidths=1)
        legend[ax.plot([], [], "k" + style, linewidth=1)[0]] = text
    x0, x1 = _support_points(model, X, points).T
    if len(x0):
        rings = ax.scatter(x0, x1, 110, facecolors="none", edgecolors="k", linewidths=0.8, zorder=4)
        legend[rings] = "support vectors"
    names = _column_names(X) or ["x₁", "x₂"]
    ax.set_xlabel(names[0], parse_math=False)
    ax.set_ylabel(names[1], parse_math=False)
    _legend(ax, legend)
    return ax


def plot_convergence(solutions: Mapping[Any, Solution], *, ax: "Axes | None" = None) -> "Axes":
    """Draw each solution's objective (left axis) and KKT violation (right) by iteration."""
    _require(
        isinstance(solutions, Mapping)
        and solutions
        and all(hasattr(solution, "history") for solution in solutions.values()),
        "solutions must be a dict like {'SMO': solve_smo(K, y)}.",
    )
    ax = _axes(ax)
    right = ax.twinx()
    legend = {}
    for colour, (label, solution) in zip(itertools.cycle(_COLOURS), solutions.items()):
        steps, objective, violation = solution.history.T
        legend[ax.plot(steps, objective, color=colour)[0]] = label
        right.plot(steps, np.maximum(violation, _EPS), ":", color=colour)
    ax.set_xscale("symlog", linthresh=1, linscale=0.3)
    ax.set(xlabel="iteration", ylabel="objective (solid)", xlim=(0, None))
    right.set(yscale="log", ylabel="KKT violation (dotted)")
    _legend(right, legend)
    return ax
