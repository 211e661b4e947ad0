"""svm.py: kernel support vector machines in one file, written to be read.

To use it:  `SVC(C=10).fit(X, y).predict(X_new)`, as in scikit-learn. For the manual, see help() of
SVC, SVR, OneClassSVM and tune. To learn from it, read on. Sections 1 to 7 are a lesson that ends in
a classifier, and runs by itself. The library is built on it, and opens with a map of its own.

    1. The widest margin       4. Projected gradient descent         7. A classifier, and exercises
    2. The dual problem        5. Sequential minimal optimisation
    3. Kernels                 6. Three models, one dual

Notation, for looking up. Sections 1 to 3 introduce each symbol.

    xᵢ, yᵢ    a training point and its label, +1 or −1
    K         the Gram matrix, Kᵢⱼ = k(xᵢ, xⱼ). The simplest kernel k is the dot product
    αᵢ, Cᵢ    the weight of point i in the model, and its limit: 0 ≤ αᵢ ≤ Cᵢ
    βᵢ, Δ     yᵢαᵢ, the weight with its sign, and the sum that these must have
    loᵢ, hiᵢ  the box that βᵢ must stay in: [0, Cᵢ] if yᵢ = +1, and [−Cᵢ, 0] if yᵢ = −1
    f, b      the model and its intercept: f(x) = Σ βᵢ k(xᵢ, x) + b
    q, g      what f should come to (for a classifier, y) and what is left of that, g = q − Kβ

It needs NumPy and Numba, and matplotlib to plot. With NUMBA_DISABLE_JIT=1 it is plain Python that a
debugger can step through. Left out: ν-SVC and ν-SVR.
"""

import itertools
import math
import sys
import warnings
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import IntEnum
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypeVar, cast

import numba
import numpy as np
from numpy.typing import ArrayLike, NDArray

__version__ = "1.2.0"

_Array = NDArray[np.float64]
_Function = TypeVar("_Function", bound=Callable[..., object])
_EPS = sys.float_info.epsilon  # 2.2e-16: one operation rounds its result by up to this share
_TINY = 1e-200  # stands in for zero under a division


def _compiled(function: _Function, fastmath: str = "contract") -> _Function:
    """numba.njit, which makes loops fast. Skip this, and read @_compiled functions as Python."""
    options = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    njit = partial(numba.njit, fastmath={"contract", fastmath}, **options)
    try:  # to keep the machine code on disk, apart for each name and each text of this file
        text = Path(str(sys.modules[__name__].__file__)).read_bytes()
        function.__qualname__ = f"{__name__}.{zlib.crc32(text)}.{function.__name__}"
        return cast(_Function, njit(function, cache=True))
    except (AttributeError, KeyError, OSError, RuntimeError):  # no file, or no folder to write in
        return cast(_Function, njit(function))


_compiled_sum = partial(_compiled, fastmath="reassoc")  # may add in any order, so several at once


# ==================================================================================================
# 1. The widest margin
#
# We are given training points xᵢ, each with a label yᵢ = +1 or −1, and want to label new points.
# Draw a line between the two classes (in more dimensions, a plane). It is where f(x) = w·x + b is
# zero, for some vector w and number b, and the sign of f is our guess. Many lines may do. Which?
#
#       o    o  ¦    |    ¦   +                 |   the boundary, f = 0
#     o    o   (o)   |    ¦      +    +         ¦   the edges of the margin, f = −1 and f = +1
#        o      ¦    |   (+)   +               ( )  the points that hold the margin in place
#           o  (o)   |    ¦       +
#
# The one with the widest empty strip around it, the margin. A new point usually lies near old ones
# of its class, and the wider the margin, the further it can stray and still be labelled rightly.
# And a line can squeeze between the points by luck, but a wide strip seldom can.
#
# Scale w and b so that the margin's edges are f = ±1. f changes by ‖w‖ for each unit of distance
# along w, so the margin is 2/‖w‖ wide. The widest has the least ‖w‖ that keeps every point outside
# it, on its own side: yᵢ f(xᵢ) ≥ 1. That is a hard margin. One stray point can make it thin, and if
# the classes overlap there is none.
#
# A soft margin lets a point fall short, by ξᵢ = max(0, 1 − yᵢ f(xᵢ)). That is called the hinge
# loss: zero outside the margin, 1 on the boundary, and more on the wrong side. Each unit of it
# costs Cᵢ. You choose the Cᵢ, usually all alike. A larger C buys fewer shortfalls with a narrower
# margin, and C = ∞ is the hard margin. To be rid of the max, let ξᵢ be any number that is at least
# both its terms: minimising pushes it down to the hinge. That is the primal problem of a support
# vector machine (Cortes and Vapnik, "Support-vector networks", 1995):
#
#     minimise  ½‖w‖² + Σ Cᵢξᵢ    subject to  yᵢ f(xᵢ) ≥ 1 − ξᵢ,  ξᵢ ≥ 0.
#
# ==================================================================================================
# 2. The dual problem
#
# Lagrange's way with a constraint is to put a price on it. To minimise ½w² subject to w ≥ 1, allow
# any w, but charge α ≥ 0 for each unit that it falls short: L = ½w² − α(w − 1). Where w ≥ 1 the new
# term only subtracts, so the least L is a lower bound on the answer. L is least at w = α, where it
# is α − ½α². The price α = 1 makes that bound highest, at ½, and its w = 1 is the answer itself.
#
# Do the same for the primal, with prices αᵢ ≥ 0 and μᵢ ≥ 0 on its two kinds of constraint:
#
#     L = ½‖w‖² + Σ Cᵢξᵢ − Σ αᵢ (yᵢ f(xᵢ) − 1 + ξᵢ) − Σ μᵢξᵢ.
#
# To find the least L over w, b and ξ, set its derivatives to zero:
#
#     by w:  w = Σ αᵢyᵢxᵢ        by b:  Σ αᵢyᵢ = 0        by ξᵢ:  αᵢ = Cᵢ − μᵢ ≤ Cᵢ
#
# (L is linear in b and ξ, so prices that break the last two give the useless bound −∞.) The terms
# in b and ξ now cancel, and Σ αᵢyᵢ w·xᵢ is ‖w‖², which leaves L = Σα − ½‖w‖². Finding the prices
# that make this bound highest is the dual problem.
#
# Write βᵢ = yᵢαᵢ, and K for the table of dot products Kᵢⱼ = xᵢ·xⱼ. Then w = Σ βᵢxᵢ and ‖w‖² = βᵀKβ.
# As yᵢ² = 1, Σα = yᵀβ. And 0 ≤ αᵢ ≤ Cᵢ puts βᵢ in a box [loᵢ, hiᵢ], which is [0, Cᵢ] or [−Cᵢ, 0].
# To raise the bound is to lower its negative, the objective:
#
#     minimise  ½ βᵀKβ − qᵀβ    subject to  Σβ = Δ,  lo ≤ β ≤ hi,
#
# where q = y and Δ = 0. They have letters of their own because in section 6 other values give other
# models. A β that meets the constraints is called feasible. As βᵀKβ = ‖w‖² is never negative, the
# objective is shaped like a bowl (it is convex), and has no false minima.
#
# When is β optimal? On a bowl, when no feasible move goes downhill. Downhill, the negative
# gradient, is g = q − Kβ. To keep Σβ, a move's rises and falls must total the same, so they pair
# off into trades: one βᵢ rises as another βⱼ falls, which pays if gᵢ > gⱼ. No trade pays when some
# number b has gᵢ ≤ b wherever βᵢ can rise, and gⱼ ≥ b wherever βⱼ can fall. These are the
# Karush-Kuhn-Tucker (KKT) conditions.
#
# Use that number as the b in f. Then f(xᵢ) = (Kβ)ᵢ + b = yᵢ − gᵢ + b. Multiply by yᵢ to get
# yᵢ f(xᵢ) = 1 + yᵢ(b − gᵢ). As αᵢ grows, βᵢ moves in the direction yᵢ, so the conditions say that
# yᵢ(b − gᵢ) ≥ 0 if αᵢ can grow, and ≤ 0 if it can shrink. That sorts the points into three kinds,
# where a support vector is one that f needs, with αᵢ > 0:
#
#     αᵢ = 0         yᵢ f(xᵢ) ≥ 1    not in the margin; f does not need it
#     0 < αᵢ < Cᵢ    yᵢ f(xᵢ) = 1    a free support vector, on the edge of the margin
#     αᵢ = Cᵢ        yᵢ f(xᵢ) ≤ 1    a bounded support vector, in the margin or misclassified
#
# _gap shows that this f then meets the lower bound, so that no other model is better.
# ==================================================================================================


def _objective(g: _Array, beta: _Array, q: _Array) -> float:
    """½ βᵀKβ − qᵀβ, with q − g for Kβ."""
    return float(-0.5 * (beta * (q + g)).sum())


def _bracket(g: _Array, beta: _Array, lo: _Array, hi: _Array) -> tuple[float, float]:
    """The KKT conditions ask for floor ≤ b ≤ ceiling."""
    floor = np.where(beta < hi, g, -np.inf).max()  # of those that can rise
    ceiling = np.where(beta > lo, g, np.inf).min()  # of those that can fall
    return float(floor), float(ceiling)


def _violation(g: _Array, beta: _Array, lo: _Array, hi: _Array) -> float:
    """How far the KKT conditions are from leaving room for a b. It is zero at the optimum."""
    floor, ceiling = _bracket(g, beta, lo, hi)
    return max(floor - ceiling, 0.0)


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
    forbids any shortfall, even from rounding. There the largest α stands in for C.
    """
    end = np.where(g > b, hi, lo)
    end = np.where(np.isinf(end), np.sign(end) * np.abs(beta).max(), end)
    return float(((g - b) * (end - beta)).sum())


_SUM_ROUNDING = 1e-13  # the share of Σ|β| by which many steps' rounding may move Σβ


@dataclass(frozen=True)
class _Dual:
    """Everything about a dual problem but K."""

    q: _Array
    lo: _Array
    hi: _Array
    delta: float

    def drift(self, beta: _Array) -> float:
        """Δ − Σβ, or zero if that is only rounding."""
        missing = float(self.delta - beta.sum())
        return 0.0 if abs(missing) <= _SUM_ROUNDING * abs(beta).sum() else missing

    def feasible(self, guess: _Array) -> _Array:
        """Clip `guess` to the box, then move one βᵢ after another to its bound until Σβ = Δ."""
        beta = np.clip(guess, self.lo, self.hi)
        if missing := self.drift(beta):
            room = np.minimum(self.hi - beta if missing > 0 else beta - self.lo, abs(missing))
            moved_before = room.cumsum() - room
            move = np.clip(abs(missing) - moved_before, 0, room)
            beta = np.clip(beta + np.sign(missing) * move, self.lo, self.hi)
        return beta


class _Stop(NamedTuple):
    tol: float  # the violation that is good enough
    limit: int  # the most steps to take


class _Answer(NamedTuple):
    """A model's β and b, and the proof of how good they are."""

    beta: _Array
    b: float
    g: _Array
    objective: float
    violation: float
    gap: float
    n_iter: int
    converged: bool


# Sections 4 and 5 have two solvers. Each is a generator that improves β in place, and now and then
# yields a check: its count of steps, β, and a g that it has found anew from β and K. _judge looks
# only at those, so errors that build up during the steps cannot fool it.
_Checks = Iterator[tuple[int, _Array, _Array]]


def _judge(checks: _Checks, dual: _Dual, stop: _Stop) -> _Answer:
    """Run a solver until β is optimal to within tol, the steps run out, or it stalls."""
    best_objective = best_violation = math.inf
    last_gain = 0
    for count, (n_iter, beta, g) in enumerate(checks, 1):
        objective = _objective(g, beta, dual.q)
        violation = _violation(g, beta, dual.lo, dual.hi)
        if objective < best_objective or violation < best_violation:
            best_objective = min(best_objective, objective)
            best_violation = min(best_violation, violation)
            last_gain = count
        # Rounding can put tol out of reach. Allow 30 checks with no gain, and more in a long run.
        stalled = count - last_gain > 30 + last_gain / 4
        converged = violation <= stop.tol and dual.drift(beta) == 0
        if converged or stalled or n_iter >= stop.limit:
            break
    b = _intercept(g, beta, dual.lo, dual.hi)
    gap = _gap(g, beta, dual.lo, dual.hi, b)
    return _Answer(beta, b, g, objective, violation, gap, n_iter, converged)


# ==================================================================================================
# 3. Kernels
#
# No line separates a disc from the ring around it. But give each point a third coordinate, ‖x‖²,
# and a plane does. In general, map each x to a point φ(x) in a larger space: a plane there is a
# curve here. The dual needs the points only through their dot products, and so does the model:
#
#     Kᵢⱼ = k(xᵢ, xⱼ)    and    f(x) = Σ βᵢ k(xᵢ, x) + b,    where  k(x, z) = φ(x)·φ(z).
#
# Such a k is a kernel, and K is its Gram matrix. The trick is that k can be far cheaper than φ,
# which is then never computed. In two dimensions, (x·z)² has φ(x) = (x₁², √2 x₁x₂, x₂²).
#
# Sums and products of kernels are kernels, and so are their non-negative multiples. _kernel_value
# has four. The linear one is x·z itself. The polynomial, (γ x·z + coef0)^degree, is a kernel if
# γ ≥ 0 and coef0 ≥ 0. With γ ≥ 0 so is the "radial basis function", a bump around each point:
#
#     exp(−γ‖x − z‖²) = exp(−γ‖x‖²) · exp(2γ x·z) · exp(−γ‖z‖²).
#
# The middle factor is a sum of all the powers of x·z, so its φ has endless coordinates, and the
# others only rescale φ(x) and φ(z). The sigmoid only imitates a kernel, and may have false minima.
#
# To add a kernel, give it a name in _Kind and a branch in _kernel_value. Every model then takes
# that name. Leave these four as they are, as the library has a faster route to their values.
# ==================================================================================================


class _Kind(IntEnum):
    linear = 0
    poly = 1
    rbf = 2  # its bumps are narrower for a larger γ
    sigmoid = 3


_Numbers = tuple[int, float, int, float]  # a _Formula, with its _Kind in place of its name


class _Formula(NamedTuple):
    kernel: str
    gamma: float = 1.0
    degree: int = 3
    coef0: float = 0.0

    def numbers(self) -> _Numbers:
        """The form that compiled code takes."""
        if self.kernel not in _Kind.__members__ or not self.gamma >= 0:
            raise ValueError(f"Need a kernel in {[*_Kind.__members__]} and gamma ≥ 0; got {self}.")
        return _Kind[self.kernel].value, float(self.gamma), int(self.degree), float(self.coef0)


@_compiled
def _kernel_value(numbers: _Numbers, x: _Array, z: _Array) -> float:
    """k(x, z)."""
    kind, gamma, degree, coef0 = numbers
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
def _fill_gram(numbers: _Numbers, X: _Array, Z: _Array, K: _Array) -> None:
    for i in range(len(X)):
        for j in range(len(Z)):
            K[i, j] = _kernel_value(numbers, X[i], Z[j])


def _gram(formula: _Formula, X: _Array, Z: _Array) -> _Array:
    """Kᵢⱼ = k(xᵢ, zⱼ) for the rows of X and Z."""
    if X.ndim != 2 or X.shape[1:] != Z.shape[1:]:  # compiled code would read past a row's end
        raise ValueError(f"Need tables of points, of one width; got shapes {X.shape}, {Z.shape}.")
    K = np.empty((len(X), len(Z)))
    _fill_gram(_Formula(*formula).numbers(), X, Z, K)  # a plain tuple will do for a _Formula
    return K


# ==================================================================================================
# 4. Projected gradient descent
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


def _plain_descent(K: _Array, dual: _Dual, beta: _Array, step: float) -> _Checks:
    """β ← project(β + step · g).

    A move d changes the objective by −g·d + ½ dᵀKd. Every part s·d of it, for 0 ≤ s ≤ 1, is also
    feasible, and the projection chose s = 1 as the nearest to step · g. So ‖s·d − step · g‖² is not
    rising at s = 1, which says that g·d ≥ dᵀd / step. Call dᵀKd / dᵀd the curvature along d. Then
    the move gains if step < 2 / curvature, and no curvature exceeds K's largest eigenvalue. To run
    it, hand it to _judge, as _solve does with the other solvers.
    """
    beta[:] = dual.feasible(beta)
    for n_iter in itertools.count():
        g = dual.q - K @ beta
        yield n_iter, beta, g
        beta[:] = _project(beta + step * g, dual)


def _accelerated_descent(K: _Array, dual: _Dual, beta: _Array) -> _Checks:
    """Descent that finds its own step, and gathers speed. It is known as FISTA.

    Try a longer step each time, and halve it until step · curvature ≤ 1. The halving is Beck and
    Teboulle's ("A fast iterative shrinkage-thresholding algorithm", 2009), and the growing is from
    Scheinberg, Goldfarb and Bai ("Fast first-order methods for composite convex optimization with
    backtracking", 2014). Even so, descent crawls along a flat valley. Nesterov's momentum steps
    from a point z ahead of β, in the direction of its last move. We take its schedule on trust. If
    momentum would carry β uphill, stay and start again (O'Donoghue and Candès, "Adaptive restart
    for accelerated gradient schemes", 2015).
    """
    # With n variables, dᵀKd ≤ max|K| · (Σ|dᵢ|)² ≤ max|K| · n · dᵀd, so this step is short enough.
    safe_step = 1 / (len(K) * max(K.max(), -K.min()) + _TINY)
    step = safe_step * len(K)  # a hopeful first try, which is right if K is diagonal
    age = 0  # steps since the last restart
    beta[:] = dual.feasible(beta)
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
# 5. Sequential minimal optimisation (SMO)
#
# The smallest move that keeps Σβ raises one βᵢ and lowers one βⱼ by t (Platt, "Sequential minimal
# optimization", 1998). Put that move d into −g·d + ½ dᵀKd, and the objective changes by
#
#     −t (gᵢ − gⱼ) + ½ t² a,    where  a = dᵀKd / t² = Kᵢᵢ + Kⱼⱼ − 2Kᵢⱼ = ‖φ(xᵢ) − φ(xⱼ)‖².
#
# That is a parabola in t with curvature a, and it is lowest at t = (gᵢ − gⱼ) / a. So choose a pair,
# step as far towards that t as the box allows, update g, and repeat. That is all of SMO:
# ==================================================================================================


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


@_compiled
def _choose_pair(
    K: _Array, diagonal: _Array, g: _Array, beta: _Array, lo: _Array, hi: _Array, tol: float
) -> tuple[int, int]:
    """The i to raise and the j to lower, called the working set. j is −1 if no gᵢ − gⱼ > tol.

    Of those that can rise, take the i with the largest g. The best t gains (gᵢ − gⱼ)² / 2a, so of
    those that can fall, take the j that gains most. This is LIBSVM's way (Fan, Chen and Lin,
    "Working set selection using second order information", 2005).
    """
    i, g_i = -1, -np.inf
    for k in range(len(g)):
        if beta[k] < hi[k] and g[k] > g_i:
            i, g_i = k, g[k]
    tol = max(tol, 4 * _EPS * abs(g_i))  # a smaller difference from gᵢ is only rounding
    j, best_gain = -1, -1.0
    is_violated = False
    for k in range(len(g)):
        slope = g_i - g[k]
        if beta[k] > lo[k] and slope > 0:
            is_violated |= slope > tol
            gain = slope * (slope / _curvature(diagonal[i], diagonal[k], K[i, k]))  # times two
            if gain > best_gain:
                j, best_gain = k, gain
    return i, j if is_violated else -1


@_compiled
def _curvature(K_ii: float, K_jj: float, K_ij: float) -> float:
    """The curvature a, kept just above 0 so that a step along a flat line runs to a bound."""
    return max(K_ii + K_jj - 2 * K_ij, _EPS * abs(K_ii) + _TINY)


@_compiled
def _towards(value: float, t: float, bound: float) -> float:
    """value + t, but exactly `bound` if only rounding would keep it from there."""
    rounding = 1e-14 * (abs(value) + abs(t))  # as of a few dozen earlier steps
    return bound if abs(bound - value) - abs(t) <= rounding else value + t


_Steps = Callable[[_Array, _Array, _Array, _Array, _Array, float, int], int]  # like _pair_steps


def _smo(K: _Array, dual: _Dual, beta: _Array, stop: _Stop, steps: _Steps = _pair_steps) -> _Checks:
    """SMO as a solver. A check reads all of K and a step only two rows, so checks grow rarer."""
    n_iter = 0
    while True:
        beta[:] = dual.feasible(beta)  # at the start, and in case rounding has moved Σβ
        g = dual.q - K @ beta
        yield n_iter, beta, g
        limit = min(n_iter // 3 + 1, stop.limit - n_iter)
        n_iter += steps(K, g, beta, dual.lo, dual.hi, stop.tol, limit)


def _solve(K: _Array, dual: _Dual, solver: str = "smo", tol: float = 1e-6) -> _Answer:
    """Solve a dual from a cold start, by "smo" or by projected gradient descent, "pgd"."""
    if solver not in ("smo", "pgd"):
        raise ValueError(f"solver must be 'smo' or 'pgd'; got {solver!r}.")
    if K.shape != (len(dual.q), len(dual.q)) or not np.isfinite(K).all():
        raise ValueError(f"K must be finite, with a row for each of the {len(dual.q)} variables.")
    beta = np.zeros(len(K))
    stop = _Stop(tol, limit=300_000)
    checks = _smo(K, dual, beta, stop) if solver == "smo" else _accelerated_descent(K, dual, beta)
    answer = _judge(checks, dual, stop)
    if not answer.converged:
        warnings.warn(f"Stopped at violation {answer.violation:.3g}. Lower C.", stacklevel=2)
    return answer


# ==================================================================================================
# 6. Three models, one dual
#
# Books state the dual in α. With a sign yᵢ = ±1 and a cost pᵢ for each variable, it is section 2's
# problem with q = −yp:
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
    if y.ndim != 1 or not (abs(y) == 1).all():
        raise ValueError(f"y must hold only +1 and -1, in a vector; got {np.unique(y)[:5]}.")
    if not np.min(C) >= 0 or not np.isfinite(p).all():
        raise ValueError("C must not be negative or NaN, and p or the targets must be finite.")
    return _Dual(q=-y * p, lo=np.minimum(y * C, 0), hi=np.maximum(y * C, 0), delta=delta)


def _regression_dual(target: _Array, C: _Array, epsilon: float) -> _Dual:
    """Regression: keep f within ε of each target rᵢ, and pay Cᵢ for each unit outside that tube.

    Here a small ‖w‖ keeps f flat. The tube is two constraints for each point, so it gets two
    variables, side by side. (Smola and Schölkopf, "A tutorial on support vector regression", 2004)

        not too low:     f(xᵢ) ≥  rᵢ − ε − ξ     which is  y = +1,  p = ε − rᵢ
        not too high:   −f(xᵢ) ≥ −rᵢ − ε − ξ′    which is  y = −1,  p = ε + rᵢ

    So list each point twice. Here is a sine wave, from 30 points, to within ε = 0.1:

    >>> x = np.linspace(0, 6, 30)
    >>> X = x.repeat(2)[:, None]
    >>> answer = _solve(_gram(_Formula("rbf"), X, X), _regression_dual(np.sin(x), np.ones(30), 0.1))
    >>> f = _gram(_Formula("rbf"), np.array([[1.57], [4.71]]), X) @ answer.beta + answer.b
    >>> f.round(1).tolist()
    [0.9, -0.9]
    """
    y = np.tile([1.0, -1.0], len(target))
    return _dual(y, C.repeat(2), p=epsilon - y * target.repeat(2))


def _one_class_dual(C: _Array, nu: float) -> _Dual:
    """Outliers: with no labels, find a plane with the points on one side and the origin far off.

    RBF puts every φ(x) on a sphere about the origin, and such a plane cuts off a small cap that
    holds them. The constraints are f(xᵢ) ≥ −ξᵢ, so y = +1 and p = 0. The plane lies −b/‖w‖ from the
    origin, so we reward a small ‖w‖ and a low b: ½‖w‖² + Σ Cᵢξᵢ + Δb. An outlier has f < 0, so its
    αᵢ is Cᵢ. Choose ν in (0, 1] and let Δ = ν ΣC. As the α sum to that, outliers make up at most a
    share ν of the points, each counted Cᵢ times. (Schölkopf, Platt, Shawe-Taylor, Smola and
    Williamson, "Estimating the support of a high-dimensional distribution", 2001)

    >>> X = np.append(np.linspace(0, 1, 19), 3)[:, None]
    >>> K = _gram(_Formula("rbf"), X, X)
    >>> answer = _solve(K, _one_class_dual(np.ones(20), nu=0.15))
    >>> X[K @ answer.beta + answer.b < -0.001].tolist()  # below 0 by more than the solver's error
    [[0.0], [1.0], [3.0]]
    """
    if not 0 < nu <= 1:
        raise ValueError(f"nu must be a number in (0, 1]; got {nu!r}.")
    return _dual(np.ones(len(C)), C, p=0.0, delta=nu * C.sum())


# ==================================================================================================
# 7. A classifier, and exercises
# ==================================================================================================


@dataclass(eq=False)
class SimpleSVC:
    """The lesson as a classifier, for labels +1 and −1. `solver` is "smo" or "pgd".

    The nearest points of these two clusters are (1, 1) and (3, 3). They are the support vectors,
    and f(x) = ½ x₁ + ½ x₂ − 2 is −1 and +1 on them:

    >>> X = [[0, 1], [1, 0], [1, 1], [3, 3], [3, 4], [4, 3]]
    >>> model = SimpleSVC("linear", C=10).fit(X, [-1, -1, -1, 1, 1, 1])
    >>> model.support_vectors_.tolist(), model.w.round(4).tolist(), round(model.b, 4)
    ([[1.0, 1.0], [3.0, 3.0]], [0.5, 0.5], -2.0)

    A point inside a ring of others needs a curved boundary:

    >>> X = [[0, 0], [2, 0], [0, 2], [-2, 0], [0, -2]]
    >>> model = SimpleSVC("rbf", C=10, solver="pgd").fit(X, [1, -1, -1, -1, -1])
    >>> model.predict([[0.3, 0.3], [2, 2]]).tolist()
    [1, -1]
    """

    kernel: str = "rbf"
    C: float = 1.0
    gamma: float = 1.0
    solver: str = "smo"

    def fit(self, X: ArrayLike, y: ArrayLike) -> "SimpleSVC":
        """Solve the dual, and keep b and the support vectors, with their β."""
        X, y = np.array(X, float), np.array(y, float)
        formula = _Formula(self.kernel, self.gamma)
        answer = _solve(_gram(formula, X, X), _dual(y, np.full(y.shape, self.C)), self.solver)
        self._formula = formula
        self.support_vectors_ = X[answer.beta != 0]
        self.beta = answer.beta[answer.beta != 0]
        self.b = answer.b
        return self

    @property
    def w(self) -> _Array:
        """w = Σ βᵢxᵢ. It describes the linear kernel alone, where φ(x) = x."""
        if self._formula.kernel != "linear":
            raise AttributeError("Only the linear kernel has a w among the x.")
        return np.asarray(self.beta @ self.support_vectors_)

    def decision_function(self, X: ArrayLike) -> _Array:
        """f(x) = Σ βᵢ k(xᵢ, x) + b for each row of X."""
        points = np.asarray_chkfinite(X, float)
        return np.asarray(_gram(self._formula, points, self.support_vectors_) @ self.beta + self.b)

    def predict(self, X: ArrayLike) -> NDArray[np.int_]:
        """The sign of f."""
        return np.where(self.decision_function(X) > 0, 1, -1)


# Exercises. _solve warns if a change breaks the KKT conditions. For a harder trial of them, see the
# property test_solution_satisfies_kkt_conditions_and_reports_the_truth in test_svm.py.
#
# 1. Count the three kinds of point as C grows from 0.01 to 1000. Then drop every point that has
#    αᵢ = 0, and fit again. Why is f the same?
# 2. First-order selection takes the j with the least gⱼ: in _choose_pair, let gain = slope. How
#    many more steps (the n_iter of _solve's answer) does SMO take? docs/mathematics.md has a case.
# 3. In _accelerated_descent, set the momentum to zero. Then keep it, but fix the step at safe_step.
#    Which matters more? Does a large C change that?
# 4. Add the Laplacian kernel, exp(−γ Σ|xₖ − zₖ|), and draw it with svm.plot_decision_boundary.

# End of the lesson. Everything above runs by itself, and uses nothing below.

# ==================================================================================================
# The library: a map
#
# It solves the lesson's duals, for data as people hold it, at any size. Start at _SVM.fit, in
# section 34. It takes these steps, and each hands a record to the next:
#
#     check      the user's X, y and weights         →  _Examples      sections 9 and 28
#     prepare    the scaling, γ, and a _Kernel       →  _Training      16, 27 and 28
#     state      the model's duals                   →  _Problems      24 and 35
#     solve      draft each, finish it and prove it  →  _Answers       20, 23 and 26
#     record     the fitted attributes               →  _Predictor     30 and 31
#
# A draft is a good β that was found by some quick means, and has no say in the proof.
#
# A section uses only earlier ones. Records do not change once they are filled in. What lives long
# and has state is a _Team, a _Cache, a _BlockSolver, and an estimator with its _Memo.
#
# Sections marked * only buy speed. To skip them on a first reading, take this much on trust: a
# _Team's `map` shares work among threads; a sweep delivers kernel values to an _Output; _Entries is
# a sparse table for compiled code; a _Cache lends out cache_size; and a _Draft holds a draft.
#
#     Input and small solvers       Solving                             Models
#      8  Sparse tables             19* Pair steps in vectors           27  Scaling
#      9  Checking input            20  Solving by blocks               28  Training data
#     10  The Newton step           21* Drafts in float32               29  Probabilities
#     11  The public solvers        22* Drafts with w in hand           30  Prediction
#                                   23  Finishing and proving           31  Recording a fit
#     Kernel values                 24  Many problems                   32  scikit-learn's protocols
#     12* Threads                   25* Small problems in one loop      33  A fitted model
#     13* Vector registers          26  Solving them all                34  Fitting
#     14* Kernel values at speed                                        35  The three estimators
#     15  Routes to kernel values                                       36  Folds and grids
#     16  Kernels by row number                                         37  Tuning
#     17  The linear kernel                                             38  Saving and loading
#     18* Kept rows                                                     39  Plots
#
# To add a kernel, see section 3. To add a model, see _SVM._problems.
# ==================================================================================================

import contextlib
import copy
import inspect
import json
import numbers
import os
import re
import shutil
import time
import uuid
import weakref
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterable, Mapping, Sequence, Set, Sized
from concurrent.futures import ThreadPoolExecutor
from dataclasses import field, replace
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Protocol, TypedDict

from llvmlite import ir  # type: ignore[import-untyped]  # it comes with Numba
from numba.core import cgutils

if TYPE_CHECKING:
    from matplotlib.artist import Artist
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
    "SimpleSVC",
    "SVC",
    "SVR",
    "OneClassSVM",
    "load",
    "tune",
    "plot_decision_boundary",
    "plot_convergence",
]

_Index = NDArray[np.intp]
_Mask = NDArray[np.bool_]
_Float = np.floating[Any]  # float64, or float32 in a draft
_Real = float | _Float
_Reals = NDArray[_Float]
_Values = NDArray[Any]  # the user's labels or items, of whatever type
_Item = TypeVar("_Item")
_Result = TypeVar("_Result")
_Scalar = TypeVar("_Scalar", bound=np.generic)

_SINGLE_EPS = float(np.finfo(np.float32).eps)  # 1.2e-7
_MAX_BYTES = 4 * 2**30  # the largest Gram matrix, trace or dense copy of sparse data that we build

# The constants that steer the speed. Whatever they are, every answer is proved in the same way.
# Work and cost count multiplications. A thread does about 2e10 of them a second.

# Kernel values.
_FEW_POINTS = 4  # for so few, the lesson's Gram matrix is done before a faster route is set up
_LESSON_WORK = 4e6  # and for so little it is done in a moment, and has less to compile
_THIN = 1 / 4  # a table with a smaller share of non-zeros goes faster by the sparse route
_COMMON = 1 / 16  # there, a feature that this share of the points have goes faster as if dense
_SHARED_WORK = 4e6  # less than this does not repay waking another thread
_PIECE_WORK = 4e8  # the most in one compiled call, so that Ctrl-C is heard
_DEAR = 200  # a value that costs more is worth keeping, or taking from K's other half
_STRIP = 128  # the columns that K's symmetry is used for at once
_WHOLE_GRAM = 2048  # up to so many rows, a callable kernel is asked once, for all of K
_SMALL_PIECE = 2**16  # the numbers that NumPy handles at once, where they should stay in the cache
_PIECE_CELLS = 2**21  # the numbers that prediction handles at once: 16 MB

# Solving.
_ONE_BLOCK = 512  # a problem of up to so many variables is one block: all of its K is cheap
_BLOCK_BYTES = 2**25  # a block may take this much, however little of cache_size is left for it
_NEWCOMERS = 340  # enough new variables in a block to outweigh the fixed costs of a round
_WATCHED = 1024  # shrinking goes on watching this many variables, beyond those that are pulled
_FIRST_SAMPLE = 6144  # a cold start on more variables first solves a sample of fewer
_VECTOR_STEPS = 256  # a smaller block does not repay compiling the pair steps in vectors
_DRAFT_WORK = 3e8  # nor does a K that takes less repay a draft in float32
_LINEAR_DRAFT = 500  # nor do fewer variables repay a draft with w in hand
_FIRST_TRY = 2000  # the pair steps that come before Newton's method in w, on the smallest table
_NEWTON_FEATURES = 500  # with more, Newton's method in w takes longer than blocks do
_NEWTON_SHAPE = 1 / 6  # and so it does with more features for each variable
_FEW_PAIRS = 3  # so few problems, as three classes make, do not repay compiling a loop over them
_SMALL_PAIR = 3072  # a pair of classes with up to so many rows may be solved in one compiled loop
_CLASS_RUN = 512  # there, if they need a piece of K, runs of classes with so many rows share one
_LARGE_PROBLEM = 3072  # more variables keep all threads busy. Smaller problems get one each


# Ctrl-C is heard only when a compiled call returns, so each must be short. If Numba then has to
# hand back a NamedTuple, an array in a tuple or an argument, it crashes. So compiled functions that
# Python calls fill in what they are given, and return only numbers or a new array.


def _inner(function: _Function, fastmath: str = "contract") -> _Function:
    """Like _compiled, for a helper of compiled code, which is then quicker to build and to call.

    It keeps no count of references to arrays (_nrt), so it must not make or return one.
    """
    options = {"error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}
    register = numba.extending.register_jitable(fastmath={"contract", fastmath}, **options)
    return register(function)


_inner_sum = partial(_inner, fastmath="reassoc")


def _require(condition: object, message: str) -> None:
    if not condition:
        raise ValueError(message)


def _require_room(what: str, count: int, advice: str) -> None:
    size = 8 * count
    if size > _MAX_BYTES:
        raise ValueError(f"{what} needs {size:,} bytes; the limit is {_MAX_BYTES:,}. {advice}")


def _read_only(array: NDArray[_Scalar]) -> NDArray[_Scalar]:
    """A view that protects the caller's data. Numba compiles again for each kind of array, so this
    also makes those that might be the caller's one kind: plain, in C order, and read-only."""
    array = np.asarray(array, order="C")
    view = array.view() if array.flags.aligned else array.copy()
    view.setflags(write=False)
    return view


def _slices(count: int, step: int) -> list[slice]:
    return [slice(top, min(top + step, count)) for top in range(0, count, step)]


def _round_up(count: int, unit: int) -> int:
    return math.ceil(count / unit) * unit


def _edges(sizes: ArrayLike) -> _Index:
    """Where stretches of these sizes begin, laid end to end, and where the last one ends."""
    return np.append(0, np.cumsum(sizes, dtype=np.intp))


def _ranges(firsts: _Index, counts: _Index) -> _Index:
    """The numbers from each first on, so many of each, end to end.

    >>> _ranges(np.array([10, 3]), np.array([2, 3])).tolist()
    [10, 11, 3, 4, 5]
    """
    ranges = (firsts - _edges(counts)[:-1]).repeat(counts)
    ranges += np.arange(len(ranges))
    return ranges


# ==================================================================================================
# 8. Sparse tables
#
# As much of a sparse matrix as we need, so that a model needs no SciPy. Nothing in it is as long as
# the table is wide. A _Table is sparse or dense, and the functions here take either.
# ==================================================================================================


@dataclass(frozen=True, eq=False)
class _Sparse:
    """A table that is mostly zeros. Row i has the entries from starts[i] up to starts[i + 1], in
    order of feature. Pickled models name this class and its fields."""

    starts: _Index
    features: _Index
    values: _Array
    shape: tuple[int, ...]

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __getitem__(self, i: _Index | slice) -> "_Sparse":
        firsts = self.starts[:-1][i]
        counts = self.starts[1:][i] - firsts
        places = _ranges(firsts, counts)
        shape = (len(counts), self.shape[1])
        return _Sparse(_edges(counts), self.features[places], self.values[places], shape)

    @property
    def rows(self) -> _Index:
        """Each entry's row."""
        return np.arange(len(self)).repeat(np.diff(self.starts))


_Table = _Array | _Sparse


def _from_entries(
    shape: tuple[int, ...], rows: _Index, features: _Index, values: _Array
) -> _Sparse:
    """Entries in any order. Repeats are summed."""
    try:
        places = np.ravel_multi_index((rows, features), shape)
    except ValueError as error:
        raise ValueError(f"A sparse table of shape {shape} has an index out of range") from error
    places, which = np.unique(places, return_inverse=True)
    sums = np.bincount(which, values).astype(float)
    return _from_places(shape, places[sums != 0], sums[sums != 0])


def _from_places(shape: tuple[int, ...], places: _Index, values: _Array) -> _Sparse:
    """Entries by their places in the flattened table, in order."""
    starts = places.searchsorted(np.arange(shape[0] + 1) * shape[1])
    return _Sparse(starts, places % shape[1], values, shape)


def _sparse(X: _Table) -> _Sparse:
    if isinstance(X, _Sparse):
        return X
    places = np.flatnonzero(X != 0)
    return _from_places(X.shape, places, X.take(places))


def _dense(X: _Table, advice: str = "Use a built-in kernel, or fewer rows or features.") -> _Array:
    if not isinstance(X, _Sparse):
        return X
    _require_room("A dense copy of sparse data", math.prod(X.shape), advice)
    table = np.zeros(X.shape)
    table[X.rows, X.features] = X.values
    return table


def _squares(X: _Table) -> _Array:
    """Each row's ‖x‖²."""
    if isinstance(X, _Sparse):
        return _row_sums(X, X.values**2)
    return cast(_Array, np.einsum("if,if->i", X, X))


def _row_sums(X: _Sparse, terms: _Array) -> _Array:
    """Each row's sum, given a term for each entry of X."""
    sums = np.zeros(len(X))
    has_entries = X.starts[:-1] < X.starts[1:]
    sums[has_entries] = np.add.reduceat(terms, X.starts[:-1][has_entries])
    return sums


def _moved(X: _Table, centre: _Sparse | None) -> _Table:
    """Each row of X, less the one row of `centre`."""
    if centre is None:
        return X
    if not isinstance(X, _Sparse):
        return X - _dense(centre)
    centres = centre[np.zeros(len(X), np.intp)]
    rows = np.append(X.rows, centres.rows)
    features = np.append(X.features, centres.features)
    return _from_entries(X.shape, rows, features, np.append(X.values, -centres.values))


class _Vocabulary:
    """Numbers the features that are in use 0, 1, 2 …, so that arrays can have a place for each."""

    _SEARCH_BEYOND = 8  # features per entry. Up to there a table of all features is small enough

    def __init__(self, features: _Index, width: int) -> None:
        self._numbers: NDArray[np.int32] | None = None
        if width > self._SEARCH_BEYOND * len(features):
            self.used: _Index = np.unique(features)
            return
        self._numbers = np.full(width, -1, np.int32)
        self._numbers[features] = 0
        self.used = np.flatnonzero(self._numbers == 0)
        self._numbers[self.used] = np.arange(len(self.used))

    def __len__(self) -> int:
        return len(self.used)

    def find(self, features: _Index) -> NDArray[np.int32]:
        """Each feature's number, or −1 if it is not in use."""
        if self._numbers is not None:
            return self._numbers[features]
        places = self.used.searchsorted(features)
        is_used = np.append(self.used, -1)[places] == features
        return np.where(is_used, places, -1).astype(np.int32)


# ==================================================================================================
# 9. Checking input
#
# Compiled code checks nothing, so every argument passes through one of these first.
# ==================================================================================================


def _one_of(name: str, value: object, *allowed: str) -> None:
    if not (isinstance(value, str) and value in allowed):
        raise ValueError(f"{name} must be one of {allowed}; got {value!r}.")


def _switch(name: str, value: object) -> bool:
    """Python would take "no" for true."""
    if not (value is None or isinstance(value, numbers.Real | np.bool_) and value in (0, 1)):
        raise ValueError(f"{name} must be True or False; got {value!r}.")
    return bool(value)


def _number(name: str, value: object, allowed: str, noun: str = "number") -> float:
    """`value`, if it lies in the interval `allowed`, which is written like "(0, 1]"."""
    low, high = map(float, allowed[1:-1].split(","))
    number = float(value) if isinstance(value, numbers.Real) else math.nan
    is_above = number >= low if allowed.startswith("[") else number > low
    is_below = number <= high if allowed.endswith("]") else number < high
    if not (is_above and is_below):
        raise ValueError(f"{name} must be a {noun} in {allowed}; got {value!r}.")
    return number


def _whole_number(name: str, value: object, allowed: str) -> int:
    number = _number(name, value, allowed, "whole number")
    _require(number.is_integer(), f"{name} must be a whole number in {allowed}; got {value!r}.")
    return int(number)


def _checked_formula(kernel: object, gamma: object, degree: object, coef0: object) -> _Formula:
    _one_of("kernel", kernel, *_Kind.__members__)
    return _Formula(
        str(kernel),
        _number("gamma", gamma, "[0, 1e300]"),
        _whole_number("degree", degree, "[0, 1000]"),
        _number("coef0", coef0, "(-inf, inf)"),
    )


def _column_names(X: Any) -> list[str]:
    """A data frame's column labels as text. If all are integers they are positions, not names."""
    is_arrow = hasattr(type(X), "column_names")  # whose `columns` are its data
    labels = X.column_names if is_arrow else getattr(X, "columns", [])
    if all(isinstance(label, numbers.Integral) for label in labels):
        return []
    return [str(label) for label in labels]


def _not_numbers(name: str, value: object, column: int | None, found: object) -> ValueError:
    """The error for text or a date, which says where it is."""
    if column is not None:
        names = _column_names(value)
        name = f"column {names[column] if names else column!r} of {name}"
    return ValueError(
        f"{name} holds text or dates or missing values ({found!r}); "
        "replace them with numbers, or drop them."
    )


def _require_numeric_columns(name: str, frame: Any) -> None:
    """Ask a polars or pyarrow table for its types. NumPy would be handed its dates as numbers."""
    types = frame.schema.types if hasattr(frame.schema, "types") else frame.schema.dtypes()
    for column, kind in enumerate(types):
        if re.match("date|time|duration|string|categorical|enum", str(kind), re.IGNORECASE):
            raise _not_numbers(name, frame, column, kind)


def _require_numeric_items(name: str, value: object, array: _Values) -> None:
    # NumPy turns any numbers beside text into text too, which would hide its column.
    items = np.asarray(value, object) if array.dtype.kind in "US" else array
    for kind, place in {type(item): place for place, item in enumerate(items.flat)}.items():
        is_text = issubclass(kind, str | bytes)
        is_date = issubclass(kind, np.datetime64 | np.timedelta64) or hasattr(kind, "resolution")
        if is_text or is_date or kind.__name__ == "NAType":
            column = place % items.shape[1] if items.ndim == 2 else None
            raise _not_numbers(name, value, column, items.flat[place])


def _array(name: str, value: object) -> _Values:
    if isinstance(value, np.ndarray) and np.ma.is_masked(value):
        raise ValueError(f"{name} has masked values; fill or drop them.")
    try:
        return np.asarray(value)
    except ValueError as error:
        raise ValueError(f"The rows of {name} must all have the same length.") from error


def _floats(name: str, value: object, finite: bool = True) -> _Array:
    """Any array of numbers, as read-only float64."""
    if _is_scipy(value):
        value = _dense(_rows(name, value))
    if hasattr(type(value), "schema") and hasattr(type(value), "columns"):
        _require_numeric_columns(name, value)
    array = _array(name, value)
    _require(array.dtype.kind != "c", f"Complex data not supported, but {name} is complex.")
    if array.dtype.kind not in "biuf":
        _require_numeric_items(name, value, array)
    array = _read_only(np.asarray(array, float, order="C"))
    if finite and not np.isfinite(array).all():
        place = np.argwhere(~np.isfinite(np.atleast_1d(array)))[0].tolist()
        raise ValueError(f"{name}{place} is missing, NaN or infinity; fill or drop it.")
    return array


def _vector(name: str, value: object, n: int, finite: bool = True) -> _Array:
    v = _floats(name, value, finite)
    _require(v.shape == (n,), f"{name} must have length {n}, one per sample; got shape {v.shape}.")
    return v.copy()


def _require_table_shape(name: str, shape: tuple[int, ...]) -> None:
    if len(shape) != 2:
        raise ValueError(f"{name} must be 2-D ({shape=}). Reshape your data to a row per sample.")
    if 0 in shape:
        what = "feature" if shape[0] else "sample"
        raise ValueError(
            f"{name} is empty: 0 {what}(s) ({shape=}) while a minimum of 1 is required."
        )


def _is_scipy(value: object) -> bool:
    return hasattr(type(value), "tocsr")  # of the type: a DataFrame may have such a column


def _from_scipy(name: str, matrix: Any) -> _Sparse:
    """Any of SciPy's formats. A tidy CSR matrix needs no sort, and its values no copy."""
    _require_table_shape(name, matrix.shape)
    csr = matrix.tocsr()
    if not (csr.has_canonical_format and csr.data.all()):
        csr = csr.copy()
        csr.sum_duplicates()
        csr.eliminate_zeros()
    starts = csr.indptr.astype(np.intp)
    features = csr.indices[: starts[-1]].astype(np.intp)
    _require(
        features.min(initial=0) >= 0 and features.max(initial=0) < csr.shape[1],
        f"{name} is a sparse table of shape {csr.shape} with an index out of range.",
    )
    return _Sparse(starts, features, _floats(f"{name}.data", csr.data[: starts[-1]]), csr.shape)


def _rows(name: str, value: object, finite: bool = True) -> _Table:
    """A table with a row for each sample. Sparse data stays sparse."""
    if isinstance(value, _Sparse):
        return value
    if _is_scipy(value):
        return _from_scipy(name, value)
    X = _floats(name, value, finite)
    _require_table_shape(name, X.shape)
    return X


def _table(name: str, value: object, finite: bool = True) -> _Array:
    return _read_only(_dense(_rows(name, value, finite)))


def _is_table(value: Any) -> bool:
    """Whether this is rows of numbers, rather than strings, sets, graphs or ragged lists."""
    if isinstance(value, _Sparse) or _is_scipy(value):
        return True
    try:
        if not hasattr(value, "__array__") and isinstance(value[0], str | bytes):
            return False  # without copying every text into an array
        return _floats("X", value, finite=False).ndim == 2
    except (ValueError, TypeError, LookupError):
        return False


def _items(value: Any) -> _Values:
    """A sequence of anything, such as strings or graphs, for a callable kernel."""
    if hasattr(value, "columns"):  # a data frame, which would iterate over those
        value = np.asarray(value)
    is_sequence = hasattr(value, "__getitem__") and not isinstance(value, str | Mapping)
    _require(is_sequence and len(value), "X must be a sequence that has an item for each sample.")
    return np.fromiter(value, object)


def _largest(A: _Array) -> float:
    return float(max(A.max(initial=0), -A.min(initial=0)))


def _checked_gram(name: str, value: object) -> tuple[_Array, bool]:
    """A Gram matrix, and whether it is skew: nearly symmetric, but not to within rounding."""
    K = _table(name, value, finite=False)
    _require(len(K) == K.shape[1], f"{name} must be a square Gram matrix; got shape {K.shape}.")
    # Reading down columns is slow. Ku = Kᵀu, for an irregular u, is a quick way to pass.
    u = 2 + np.sin(np.arange(len(K)) ** 2)
    rounding = 50 * _EPS * len(K) * _largest(K.diagonal())  # generously, of those sums
    with np.errstate(all="ignore"):
        if _largest(K @ u - u @ K) <= rounding < math.inf:
            return K, False
    K = _floats(name, K)
    skew = max(_largest(K[i] - K[:, i].T) for i in _slices(len(K), 64))
    float32_rounding = 1e-6 * _largest(K)
    _require(skew <= float32_rounding, f"{name} must be symmetric; K − Kᵀ reaches {skew:.3g}.")
    return K, skew > 0


def _sklearn_or(default: type[_Item], name: str) -> type[_Item]:
    """scikit-learn's class of that name if the caller has loaded it, so that they can catch it."""
    return getattr(sys.modules.get("sklearn.exceptions"), name, default)


def _labels(name: str, value: object) -> _Values:
    """An array of labels of one kind, with none missing."""
    array = _array(name, value)
    is_converted_text = array.dtype.kind in "US" and not isinstance(value, np.ndarray)
    if is_converted_text or array.dtype.kind == "O":
        items = set(np.asarray(value, object).flat)  # NumPy would turn [nan, "a"] into ["nan", "a"]
        missing = any(v is None or type(v).__name__ == "NAType" or v != v for v in items)
        _require(not missing, f"{name} has missing values; drop those rows.")
        kinds = {isinstance(v, str) for v in items}
        _require(len(kinds) < 2, f"{name} mixes text with other values.")
    _require(np.all(array == array), f"{name} has missing values (NaN); drop those rows.")
    return array


def _targets(y: object, n: int, stacklevel: int = 3) -> _Values:
    _require(y is not None, "This model requires y to be passed, but the target y is None.")
    array = _labels("y", y)
    if array.shape == (n, 1):
        warnings.warn(
            "A column-vector y was passed when a 1d array was expected; using y.ravel().",
            _sklearn_or(UserWarning, "DataConversionWarning"),
            stacklevel=stacklevel,
        )
        array = array.ravel()
    _require(array.shape == (n,), f"y must have length {n}, like X; got shape {array.shape}.")
    return array


def _weights(sample_weight: object, n: int) -> _Array:
    if sample_weight is None:
        return np.ones(n)
    weight = _vector("sample_weight", sample_weight, n)
    _require(weight.min() >= 0, f"sample_weight must not be negative; got {weight.min()}.")
    _require(weight.any(), "sample_weight is zero for every row; at least one must be positive.")
    return weight


# ==================================================================================================
# 10. The Newton step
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
def _gather(K: _Reals, i: _Index, j: _Index, out: _Reals) -> None:
    """out = K[np.ix_(i, j)], which NumPy does several times more slowly."""
    for r in range(len(i)):
        row = K[i[r]]
        for t in range(len(j)):
            out[r, t] = row[np.uint64(j[t])]  # unsigned, or Numba would test for a negative index


@_compiled
def _add_rows(K: _Reals, i: _Index, coef: _Array, out: _Array) -> None:
    """out += coef @ K[i], without copying those rows."""
    for r in range(len(i)):
        row, factor = K[i[r]], coef[r]
        for t in range(len(out)):
            out[t] += factor * row[t]


@_compiled
def _factor_rows(R: _Array, first: int, last: int) -> None:
    """Turn these rows of H into those of R. The rows above are done. Rᵢᵢ = ∞ holds variable i.

    Each row above is taken from all of these while it is in the cache.
    """
    for k in range(last):
        if k >= first:
            root = math.sqrt(R[k, k]) if R[k, k] > 0 else np.inf
            for j in range(k, len(R)):
                R[k, j] /= root
            R[k, k] = root
        for i in range(max(k + 1, first), last):
            row, above = R[i, i:], R[k, i:]
            factor = above[0]
            for j in range(len(row)):
                row[j] -= factor * above[j]


def _cholesky(H: _Array) -> None:
    """Overwrite H's upper triangle with R, where RᵀR = H."""
    for rows in _slices(len(H), _SMALL_PIECE // 2 // len(H) + 1):
        _factor_rows(H, rows.start, rows.stop)


@_compiled
def _solve_triangle(R: _Array, d: _Array) -> None:
    """Given d's last entry, find the rest from Rd = 0, from the bottom up. R's last column is z, so
    a last entry of −1 solves for that right-hand side."""
    for i in range(len(d) - 2, -1, -1):
        d[i] = -_dot(R[i, i + 1 :], d[i + 1 :]) / R[i, i]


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
def _slide(R: _Array, beta: _Array, lo: _Array, hi: _Array, left: float) -> tuple[float, int]:
    """Move along d, for the share of the slope g − gᵣ that is `left`, until a bound is met.

    The partner r comes last and takes up the sum. Return how much of d that was, and who met it.
    """
    r = len(R) - 1
    d = np.empty(len(R))
    d[r] = -left
    _solve_triangle(R, d)
    d[r] = 0.0
    for i in range(r):
        d[r] -= d[i]
    t, first = 1.0, -1
    for i in range(len(d)):
        reach = ((hi[i] if d[i] > 0 else lo[i]) - beta[i]) / d[i]
        if d[i] != 0 and reach < t:
            t, first = reach, i
    for i in range(len(d)):
        beta[i] = _towards(beta[i], t * d[i], hi[i] if d[i] > 0 else lo[i])
    return t, first


def _newton_step(K: _Reals, g: _Array, beta: _Array, lo: _Array, hi: _Array) -> bool:
    """Head for the minimum over the free variables. Return whether there is still a way to go."""
    room = np.minimum(hi - beta, beta - lo)
    free = room.argsort()[np.count_nonzero(room <= 0) :]
    if len(free) < 2:
        return False
    r = free[-1]  # the partner is the one with the most room
    H = np.empty((len(free), len(free)))
    K = _read_only(K)
    _gather(K, free, free, H)
    rounding = 50 * float(np.finfo(K.dtype).eps)  # generously, of H's entries
    ridge = rounding * abs(H.diagonal() + H[-1, -1]) + _TINY
    H -= H[-1].copy()  # Kᵢⱼ − Kᵣⱼ
    H -= H[:, -1:].copy()  # less Kᵢᵣ − Kᵣᵣ, which makes the H above
    H.flat[:: len(H) + 1] += ridge  # in case it is singular
    H[:, -1] = g[free] - g[r]
    _cholesky(H)
    new, own_lo, own_hi = beta[free], lo[free], hi[free]
    left = 1.0
    while True:  # hold each variable that meets a bound, and go on with the rest
        t, met = _slide(H, new, own_lo, own_hi, left)
        if met in (-1, len(free) - 1):
            break
        left *= 1 - t  # all of d would cancel every slope, so a share t of it cancels that share
        _hold(H, met)
    _add_rows(K, free, beta[free] - new, g)
    beta[free] = new
    return met != -1  # the partner cannot be held, so it takes a new step with another


# A pair step updates each gᵢ. A Newton step on m variables takes as long as this · m³ updates.
_NEWTON_PRICE = 1 / 16


def _with_newton_steps(pair_steps: _Steps) -> _Steps:
    """These pair steps, with a Newton step whenever they have done as much work as it will cost."""

    def steps(
        K: _Array, g: _Array, beta: _Array, lo: _Array, hi: _Array, tol: float, limit: int
    ) -> int:
        n_iter = work = 0
        while True:
            burst = min(max(len(g), 256), limit - n_iter)  # long enough to hide Python's time
            taken = pair_steps(K, g, beta, lo, hi, tol, burst)
            n_iter += taken
            work += taken * len(g)
            if taken < burst or n_iter == limit:
                return n_iter
            free = int(np.count_nonzero((lo < beta) & (beta < hi)))
            if work > _NEWTON_PRICE * free**3:
                work = 0
                while _newton_step(K, g, beta, lo, hi):
                    pass

    return steps


# ==================================================================================================
# 11. The public solvers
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


@dataclass(frozen=True, eq=False)
class Solution:
    """What solve_smo and solve_pgd return: an answer, and the proof of how good it is.

    alpha, b        the model is f(x) = Σ αᵢyᵢ k(xᵢ, x) + b
    objective       ½ αᵀQα + pᵀα
    kkt_violation   zero at the optimum
    duality_gap     the model's primal value is within this of the best
    n_iter          the steps taken
    converged       whether the violation is within tol
    history         a row of (steps, objective, violation) for each check. Descent checks every
                    step, and SMO at widening intervals
    alphas          with trace=True, a row of α for the start and for each step. Where SMO moves all
                    free variables at once, that shows as part of a step
    """

    alpha: _Array
    b: float
    objective: float
    kkt_violation: float
    duality_gap: float
    n_iter: int
    converged: bool
    history: _Array
    alphas: _Array | None = None


_NO_MINIMUM = (
    "The dual has no minimum within float64: the data is not separable with this kernel (in "
    "regression, no f fits within epsilon). Use a smaller, finite C, or scale the features "
    "(scale=True in an estimator)."
)


@dataclass(frozen=True)
class _Problem(_Dual):
    """A dual that knows how exact each gᵢ is, so that one wild row cannot spoil b for the rest."""

    norms: _Array  # ‖φ(xᵢ)‖ = √Kᵢᵢ
    stop: _Stop

    def noise(self, beta: _Array) -> _Array:
        """The rounding in each gᵢ. It sums terms βⱼKᵢⱼ, and |Kᵢⱼ| ≤ normᵢ · normⱼ."""
        return self.norms * (_EPS * _dot(abs(beta), self.norms))

    def most_noise(self, beta: _Array) -> float:
        return self.largest_norm * _EPS * _dot(abs(beta), self.norms)

    def tidied(self, beta: _Array) -> _Array:
        """β, with each βᵢ that only rounding keeps from a bound put on it. Left free, it sets b.

        The move must be lost in the rounding of Σβ, and of g, where a wild row's tiny βᵢ counts.
        """
        bound = np.where(beta - self.lo < self.hi - beta, self.lo, self.hi)
        distance = abs(beta - bound)
        roundings = 16  # that a βᵢ may have gathered on its way
        is_lost_in_sum = distance <= roundings * _EPS * abs(beta).sum()
        far_below_tol = self.stop.tol / 1000  # with a huge C, the noise is only a loose bound
        unseen = min(roundings * self.most_noise(beta), far_below_tol)
        is_lost_in_g = distance * self.norms * self.largest_norm <= unseen
        return np.where(is_lost_in_sum & is_lost_in_g, bound, beta)

    def intercept(self, g: _Array, beta: _Array) -> float:
        """The lesson's b, kept within the bracket that the gᵢ give beyond doubt."""
        doubt = 8 * self.noise(beta)
        floor, _ = _bracket(g - doubt, beta, self.lo, self.hi)
        _, ceiling = _bracket(g + doubt, beta, self.lo, self.hi)
        _, middle, _ = sorted([floor, ceiling, _intercept(g, beta, self.lo, self.hi)])
        return middle

    @cached_property
    def largest_norm(self) -> float:
        return float(self.norms.max())

    @cached_property
    def is_unlimited(self) -> bool:
        """Whether any C is infinite."""
        return bool(np.isinf(self.hi - self.lo).any())

    def require_bounded(self, g: _Array, beta: _Array, rounds: int) -> None:
        """With C = ∞ and overlapping classes, α grows for ever while ‖w‖² = βᵀKβ does not.

        w / ½Σα joins a weighted mean of each class, so no margin is wider than 2‖w‖ / Σα. Give up
        once that is a vanishing share of the points' norms: 1e-9 at first, and as the rounds go by
        up to 3e-7, whose square float64 barely sees.
        """
        if not self.is_unlimited:
            return
        unlimited = np.where(np.isinf(self.hi - self.lo), abs(beta), 0)
        limited = (abs(beta) - unlimited).sum() + abs(self.delta)
        # The unlimited α dwarf all else, and more of the same would lower the objective further.
        has_run_away = unlimited.sum() > 1e6 * limited and (beta * self.q).sum() > 0
        least_w = min(1e-9 * rounds, 3e-7) * (unlimited * self.norms).sum()
        w_squared = (beta * (self.q - g)).sum()
        if not math.isfinite(w_squared) or (has_run_away and w_squared <= least_w**2):
            raise ValueError(_NO_MINIMUM)

    def solve(self, checks: _Checks) -> _Answer:
        """The lesson's _judge, with a b and a gap that allow for rounding."""

        def bounded() -> _Checks:
            for rounds, (n_iter, beta, g) in enumerate(checks):
                self.require_bounded(g, beta, rounds)
                yield n_iter, beta, g

        with np.errstate(all="ignore"):
            answer = _judge(bounded(), self, self.stop)
            _require(math.isfinite(answer.objective), _NO_MINIMUM)
            g, beta = answer.g, self.tidied(answer.beta)
            b = self.intercept(g, beta)
            gap = _gap(g, beta, self.lo, self.hi, b)
            violation = _violation(g, beta, self.lo, self.hi)
        converged = answer.converged or (violation <= self.stop.tol and self.drift(beta) == 0)
        if self.is_unlimited and not converged:
            gap = math.inf
        return answer._replace(beta=beta, b=b, violation=violation, gap=gap, converged=converged)

    def complaint(self, answer: _Answer) -> str:
        """Why the solver stopped short, and what to do about it. Empty if it converged."""
        if answer.converged:
            return ""
        noise = self.most_noise(answer.beta) + _EPS * abs(answer.b)
        if 100 * noise > answer.violation:  # steps stop gaining some way above the noise
            why = (
                f"With kernel values up to {self.largest_norm**2:.1e}, rounding errors near "
                f"{noise:.0e} hide any further gain. Lower C, gamma or degree, or raise tol."
            )
        elif answer.n_iter >= self.stop.limit:
            why = "That is the step limit. Raise max_iter, or lower C to need fewer."
        else:
            why = "It has stalled: K is ill-conditioned, or a fixed step too long."
        return (
            f"The solver stopped after {answer.n_iter} steps at KKT violation "
            f"{answer.violation:.3g} > tol={self.stop.tol:g}. {why} Scale the features "
            "(scale=True in an estimator) if they are large or uneven."
        )


def _checked_stop(tol: object, max_iter: object, default: int) -> _Stop:
    limit = -1 if max_iter is None else _whole_number("max_iter", max_iter, "[-1, inf)")
    return _Stop(
        _number("tol", tol, "(0, inf)"), default if limit == -1 else min(limit, sys.maxsize)
    )


def _checked_signs(y: ArrayLike, n: int) -> _Array:
    signs = _vector("y", y, n)
    if not (abs(signs) == 1).all():
        raise ValueError(f"y must hold only +1 and -1; got {np.unique(signs)[:5]}.")
    return signs


def _checked_dual(y: _Array, C: ArrayLike, p: ArrayLike | None, delta: float) -> _Dual:
    def one_each(name: str, value: ArrayLike, finite: bool) -> _Array:
        return _vector(name, value if np.ndim(value) else np.full(len(y), value), len(y), finite)

    limits = one_each("C", C, finite=False)
    costs = one_each("p", -1 if p is None else p, finite=True)
    dual = _dual(y, limits, costs, _number("delta", delta, "(-inf, inf)"))
    low, high = dual.lo.sum(), dual.hi.sum()
    _require(
        low * (1 + _SUM_ROUNDING) <= delta <= high * (1 + _SUM_ROUNDING),
        f"delta={delta} is infeasible: yᵀα can only range over [{low}, {high}].",
    )
    return dual


class _Given(NamedTuple):
    """A problem that comes with its Gram matrix."""

    K: _Array
    y: _Array
    problem: _Problem


def _checked_given(
    K: ArrayLike, y: ArrayLike, C: ArrayLike, p: ArrayLike | None, delta: float, stop: _Stop
) -> _Given:
    matrix, _ = _checked_gram("K", K)
    signs = _checked_signs(y, len(matrix))
    dual = _checked_dual(signs, C, p, delta)
    norms = np.sqrt(abs(matrix.diagonal()))
    return _Given(matrix, signs, _Problem(dual.q, dual.lo, dual.hi, dual.delta, norms, stop))


def _checked_point(
    K: ArrayLike, y: ArrayLike, alpha: ArrayLike, C: ArrayLike, p: ArrayLike | None
) -> tuple[_Problem, _Array, _Array]:
    """The problem, and the g and β of this α."""
    matrix, signs, problem = _checked_given(K, y, C, p, 0.0, _Stop(tol=1e-3, limit=0))
    beta = signs * _vector("alpha", alpha, len(signs))
    _require((beta == beta.clip(problem.lo, problem.hi)).all(), "alpha must lie between 0 and C.")
    return problem, problem.q - matrix @ beta, beta


def project(v: ArrayLike, y: ArrayLike, C: ArrayLike, delta: float = 0.0) -> _Array:
    """The α nearest to v that has 0 ≤ α ≤ C and yᵀα = delta.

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
    """max{gᵢ : βᵢ can rise} − min{gⱼ : βⱼ can fall}, or 0 if less. A feasible α is optimal at 0.

    >>> kkt_violation([[0, 0], [0, 4]], [-1, 1], alpha=[0.5, 0.5], C=1)
    0.0
    """
    problem, g, beta = _checked_point(K, y, alpha, C, p)
    return _violation(g, beta, problem.lo, problem.hi)


def recover_b(
    K: ArrayLike, y: ArrayLike, alpha: ArrayLike, C: ArrayLike, p: ArrayLike | None = None
) -> float:
    """The b of f(x) = Σ αᵢyᵢ k(xᵢ, x) + b, which puts the free support vectors on the margin.

    >>> recover_b([[0, 0], [0, 4]], [-1, 1], alpha=[0.5, 0.5], C=1)
    -1.0
    """
    problem, g, beta = _checked_point(K, y, alpha, C, p)
    return problem.intercept(g, problem.tidied(beta))


def recover_w(X: ArrayLike, y: ArrayLike, alpha: ArrayLike) -> _Array:
    """w = Σ αᵢyᵢxᵢ, for the linear kernel.

    >>> recover_w([[0], [2]], [-1, 1], alpha=[0.5, 0.5]).tolist()
    [1.0]
    """
    X = _table("X", X)
    return (_checked_signs(y, len(X)) * _vector("alpha", alpha, len(X))) @ X


def _checked_start(given: _Given, alpha0: ArrayLike | None) -> _Array:
    if alpha0 is None:
        return np.zeros(len(given.y))
    guess = given.y * _vector("alpha0", alpha0, len(given.y))
    printing_error = 1e-8 * abs(guess).sum()  # α may have been written out to eight digits
    _require(
        _largest(given.problem.feasible(guess) - guess) <= printing_error,
        "alpha0 is infeasible: it needs 0 ≤ α ≤ C and yᵀα = delta, which project() gives.",
    )
    return guess


class _Trace:
    """α at the start and after every step."""

    def __init__(self) -> None:
        self._bytes = bytearray()  # grows in place, where a list of rows would need a second copy

    def add(self, beta: _Array) -> None:
        _require_room("trace=True", len(self._bytes) // 8 + len(beta), "Lower max_iter.")
        self._bytes.extend(abs(beta).data)

    def end_at(self, n_iter: int, beta: _Array) -> None:
        """Make this β the last row. SMO has added its step already, but it may have moved since."""
        del self._bytes[n_iter * beta.nbytes :]
        self.add(beta)

    def pair_steps(
        self, K: _Array, g: _Array, beta: _Array, lo: _Array, hi: _Array, tol: float, limit: int
    ) -> int:
        """_pair_steps, adding a row after each."""
        for n_iter in range(limit):
            if _pair_steps(K, g, beta, lo, hi, tol, 1) == 0:
                return n_iter
            self.add(beta)
        return limit

    def table(self, answer: _Answer) -> _Array:
        self.end_at(answer.n_iter, answer.beta)
        return np.frombuffer(self._bytes).reshape(-1, len(answer.beta))


def _solution(
    problem: _Problem, checks: _Checks, callback: _Callback | None, trace: _Trace | None
) -> Solution:
    """Run a solver, and keep its history."""
    _require(callback is None or callable(callback), f"callback={callback!r} is not callable.")
    history: list[tuple[int, float, float]] = []

    def recorded() -> _Checks:
        for n_iter, beta, g in checks:
            violation = _violation(g, beta, problem.lo, problem.hi)
            history.append((n_iter, _objective(g, beta, problem.q), violation))
            if trace is not None:
                trace.end_at(n_iter, beta)
            if callback is not None:
                callback(*history[-1])
            yield n_iter, beta, g

    answer = problem.solve(recorded())
    _warn(problem.complaint(answer), stacklevel=4)
    return Solution(
        alpha=abs(answer.beta),
        b=answer.b,
        objective=answer.objective,
        kkt_violation=answer.violation,
        duality_gap=answer.gap,
        n_iter=answer.n_iter,
        converged=answer.converged,
        history=np.array(history),
        alphas=None if trace is None else trace.table(answer),
    )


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
    """Minimise ½ αᵀQα + pᵀα subject to yᵀα = delta and 0 ≤ α ≤ C, where Qᵢⱼ = yᵢyⱼKᵢⱼ, by SMO.

    K, y       a Gram matrix, and a sign +1 or −1 for each of its rows
    C, p       a number, or one for each variable. C may be infinite. p is −1 by default
    tol        stop at this KKT violation
    max_iter   or after this many steps, with a ConvergenceWarning
    alpha0     a feasible start
    callback   is called with (steps, objective, violation) at each check
    trace      keep every step's α in the Solution

    >>> solution = solve_smo(gram([[0], [2]], kernel="linear"), [-1, 1])
    >>> solution.alpha.tolist(), solution.b  # so w = 1 and f(x) = x − 1
    ([0.5, 0.5], -1.0)
    """
    stop = _checked_stop(tol, max_iter, _STEP_LIMITS["smo"])
    given = _checked_given(K, y, C, p, delta, stop)
    kept = _Trace() if _switch("trace", trace) else None
    steps = _with_newton_steps(_pair_steps if kept is None else kept.pair_steps)
    checks = _smo(given.K, given.problem, _checked_start(given, alpha0), stop, steps)
    return _solution(given.problem, checks, callback, kept)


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
    """solve_smo's problem, with its arguments, by projected gradient descent.

    It finds its own step and uses momentum. A number for `step` gives plain descent at that rate.

    >>> solve_pgd(gram([[0], [2]], kernel="linear"), [-1, 1], tol=1e-9).alpha.round(6).tolist()
    [0.5, 0.5]
    """
    stop = _checked_stop(tol, max_iter, _STEP_LIMITS["pgd"])
    given = _checked_given(K, y, C, p, delta, stop)
    beta = _checked_start(given, alpha0)
    if step is None:
        checks = _accelerated_descent(given.K, given.problem, beta)
    else:
        checks = _plain_descent(given.K, given.problem, beta, _number("step", step, "(0, 1e100)"))
    return _solution(given.problem, checks, callback, _Trace() if _switch("trace", trace) else None)


# ==================================================================================================
# 12. Threads
#
# Compiled code lets go of Python's lock, so plain threads can share its work. (Numba's own
# parallel=True does not survive a fork, or calls from several threads at once.)
# ==================================================================================================


class _Team:
    """This thread and size − 1 helpers. They stop when the `with` block ends, as on Ctrl-C."""

    def __init__(self, size: int = 1) -> None:
        self.size = size
        self._pool = ThreadPoolExecutor(size)
        self._is_busy = False
        self._is_over = False

    def __enter__(self) -> "Self":
        return self

    def __exit__(self, error_type: object, *details: object) -> None:
        self._is_over = error_type is not None  # otherwise it can still work, on one thread
        self._pool.shutdown()

    def stop_if_over(self) -> None:
        """Only the main thread hears Ctrl-C, so a helper's long task calls this now and then."""
        if self._is_over:
            raise KeyboardInterrupt

    def map(self, task: Callable[[_Item], _Result], items: Sequence[_Item]) -> list[_Result]:
        """task(item) for each item. Work that a shared task shares again stays on its thread."""
        if self._is_busy or min(self.size, len(items)) < 2:
            results = []
            for item in items:
                self.stop_if_over()
                results.append(task(item))
            return results
        return self._shared(task, items)

    def _shared(self, task: Callable[[_Item], _Result], items: Sequence[_Item]) -> list[_Result]:
        waiting = deque(enumerate(items))  # whose popleft gives each item to one thread only
        results: dict[int, _Result] = {}

        def work() -> None:
            while True:
                self.stop_if_over()
                try:
                    place, item = waiting.popleft()
                except IndexError:
                    return
                results[place] = task(item)

        def assist() -> None:
            try:
                with np.errstate(all="ignore"):  # as on the main thread, we check the results
                    work()
            finally:
                waiting.clear()  # after an error, so that it is soon heard

        self._is_busy = True
        futures = []
        with contextlib.suppress(RuntimeError):  # no thread can start once the main one has ended
            for _ in range(min(self.size, len(items)) - 1):
                futures.append(self._pool.submit(assist))
        work()
        for future in futures:
            future.result()
        self._is_busy = False
        return [results[place] for place in range(len(items))]


_ALONE = _Team()  # it starts no thread and never ends, so anyone can use it


# ==================================================================================================
# 13. Vector registers
#
# A processor multiplies a run of numbers at once, in the lanes of a register. Numba uses that for a
# plain loop over an array, but then stores the results, and loading them again takes longer than
# the arithmetic. These four functions let the next section keep its running sums in registers.
#
# Each is written here as NumPy, which is what it means, and what runs under NUMBA_DISABLE_JIT=1.
# The rest of the section tells Numba the same, in LLVM's terms, which hold for any processor.
# ==================================================================================================

_LANE_BYTES = 64  # a cache line: 8 lanes of float64, or 16 of float32


def _load(A: _Reals, r: int | np.uint64, t: int) -> _Reals:
    """The lanes of row r that begin at column t."""
    return A[r, t : t + _LANE_BYTES // A.itemsize].copy()


def _store(A: _Reals, r: int, t: int, lanes: _Reals) -> None:
    A[r, t : t + _LANE_BYTES // A.itemsize] = lanes


def _plus(lanes: _Reals, number: float) -> _Reals:
    return lanes + number


def _add_product(total: _Reals, factor: float, lanes: _Reals) -> _Reals:
    return total + factor * lanes


class _Lanes(numba.types.Type):
    """The type that Numba gives to what _load returns."""

    def __init__(self, dtype: numba.types.Float) -> None:
        self.dtype = dtype
        super().__init__(f"lanes of {dtype}")


def _teach_numba_lanes(extending: Any, types: Any, tools: Any) -> None:
    """For each function, give the type of its result, and the instructions that compute it.

    Numba's interface for that has no annotations, so everything from it is Any.
    """

    def model(models: Any, lanes: _Lanes) -> object:
        number = models.lookup(lanes.dtype).get_value_type()
        vector = ir.VectorType(number, 8 * _LANE_BYTES // lanes.dtype.bitwidth)
        return extending.models.PrimitiveModel(models, lanes, vector)

    def address(context: Any, builder: Any, signature: Any, arguments: Any) -> object:
        table = signature.args[0]
        A = context.make_array(table)(context, builder, arguments[0])
        first = tools.get_item_pointer(
            context, builder, table, A, arguments[1:3], boundscheck=context.enable_boundscheck
        )
        return builder.bitcast(first, context.get_value_type(_Lanes(table.dtype)).as_pointer())

    def load(context: Any, builder: Any, signature: Any, arguments: Any) -> object:
        return builder.load(address(context, builder, signature, arguments), align=1)

    def store(context: Any, builder: Any, signature: Any, arguments: Any) -> object:
        builder.store(arguments[3], address(context, builder, signature, arguments), align=1)
        return context.get_dummy_value()

    def in_every_lane(builder: Any, number: Any, lanes: Any) -> object:
        for lane in range(lanes.type.count):
            lanes = builder.insert_element(lanes, number, ir.IntType(32)(lane))
        return lanes

    def plus(context: Any, builder: Any, signature: Any, arguments: Any) -> object:
        lanes, number = arguments
        return builder.fadd(lanes, in_every_lane(builder, number, lanes))

    def add_product(context: Any, builder: Any, signature: Any, arguments: Any) -> object:
        total, factor, lanes = arguments
        return builder.fadd(total, builder.fmul(in_every_lane(builder, factor, lanes), lanes))

    extending.register_model(_Lanes)(model)
    extending.type_callable(_load)(lambda _: lambda A, r, t: _Lanes(A.dtype))
    extending.type_callable(_store)(lambda _: lambda A, r, t, lanes: types.none)
    extending.type_callable(_plus)(lambda _: lambda lanes, number: lanes)
    extending.type_callable(_add_product)(lambda _: lambda total, factor, lanes: total)
    extending.lower_builtin(_load, types.Array, types.Integer, types.Integer)(load)
    extending.lower_builtin(_store, types.Array, types.Integer, types.Integer, _Lanes)(store)
    extending.lower_builtin(_plus, _Lanes, types.Float)(plus)
    extending.lower_builtin(_add_product, _Lanes, types.Float, _Lanes)(add_product)


_teach_numba_lanes(numba.extending, numba.types, cgutils)


# ==================================================================================================
# 14. Kernel values at speed
#
# Most of the time of a large fit, and of any prediction, goes into values k(z, x). Each built-in
# kernel is a function of s = z·x, or for RBF of s = −½‖z − x‖² = z·x − ½‖z‖² − ½‖x‖². So a sweep
# takes a tile of some z (its rows) by some x (its columns), small enough for the processor's cache:
#
#     start each s at the two halves, add the dot products, apply the function, and deliver it.
#
# The x are first laid out in panels. A panel has as many points as a register has lanes, side by
# side, so that one load gets a feature of them all. The same code serves float64 and float32.
# ==================================================================================================

# A tile stays in the cache, and its rows are long enough to repay a call for each. They go in
# sixes, and its panels in fours.
_TILE_ROWS = 24
_TILE_PANELS = 32
_SLAB = 256  # the features that _dense_tile takes at once, so that they stay in the cache


def _series(degree: int) -> tuple[float, ...]:
    """A polynomial for 2ʳ where |r| ≤ ½, highest power first. Unlike Taylor's it is exact at points
    across that range, near Chebyshev's, and so it needs fewer terms. It is exact at 0 too."""
    r = np.cos(np.pi * np.arange(0.25, degree) / degree) / 2  # his 0.5 would divide by r = 0
    return (*np.polyfit(r, np.expm1(r * math.log(2)) / r, degree - 1).tolist(), 1.0)


_SERIES = _series(10)  # good to 15 digits
_SINGLE_SERIES = tuple(map(np.float32, _series(5)))  # good to 7


@_inner
def _exp2(x: float) -> float:
    """2ˣ for x ≤ 0. math.exp takes one number at a time; this compiles to four or eight at once.

    2ˣ = 2ᵏ · 2ʳ with k = round(x). A float's exponent bits are k + 1023, and adding `rounder`
    leaves just that in the lowest bits, from where a shift takes it to the exponent's place.
    """
    rounder = 1.5 * 2.0**52 + 1023
    x = max(x, -800.0)  # numbers near the least float are slow
    rounded = np.float64(x + rounder)
    r = x - (rounded - rounder)
    series = _SERIES[0]
    for k in range(1, len(_SERIES), 2):  # Horner's rule, two terms at a time
        series = series * (r * r) + (_SERIES[k] * r + _SERIES[k + 1])
    return series * np.int64(rounded.view(np.int64) << 52).view(np.float64)


@_inner
def _single_exp2(x: np.float32) -> np.float32:
    """_exp2 in float32. Every constant needs that type, or the arithmetic would be in float64."""
    rounder = np.float32(1.5 * 2.0**23 + 127)
    x = max(x, np.float32(-60))
    rounded = np.float32(x + rounder)
    r = x - (rounded - rounder)
    series = _SINGLE_SERIES[0]
    for k in range(1, len(_SINGLE_SERIES)):
        series = series * r + _SINGLE_SERIES[k]
    return series * np.int32(rounded.view(np.int32) << 23).view(np.float32)


@_inner
def _apply(numbers: _Numbers, s: _Reals, spare: _Reals) -> None:
    """Turn each s into k(z, x), in loops that are simple enough to compile to vectors."""
    kind, gamma, degree, coef0 = numbers
    real = s.dtype.type
    if kind == _Kind.rbf:
        factor = real(2 * gamma / math.log(2))
        for t in range(len(s)):
            x = factor * s[t]
            s[t] = _single_exp2(np.float32(x)) if s.itemsize == 4 else _exp2(np.float64(x))
    elif kind == _Kind.poly:
        for t in range(len(s)):
            spare[t] = real(gamma) * s[t] + real(coef0)
            s[t] = 1
        for _ in range(degree):
            for t in range(len(s)):
                s[t] *= spare[t]
    elif kind == _Kind.sigmoid:
        for t in range(len(s)):
            s[t] = math.tanh(gamma * s[t] + coef0)


class _Output(NamedTuple):
    """Where a sweep delivers its values. Each array that is not wanted is empty."""

    K: _Reals  # K[:, left:] = values
    left: int
    coef: _Reals  # sums += values @ coef
    sums: _Array
    row_coef: _Array  # column_sums += row_coef @ values
    column_sums: _Array


@_inner_sum
def _deliver(values: _Reals, r: int, first: int, out: _Output) -> None:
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


def _aligned_zeros(count: int, dtype: type[_Float] | np.dtype[_Float]) -> _Reals:
    """They start on a cache line, so that no load straddles two."""
    room = np.zeros(count + _LANE_BYTES, dtype)
    first = -np.int64(room.ctypes.data) % _LANE_BYTES // room.itemsize
    return room[first : first + count]


# Compiled code may call it too. Python keeps to NumPy, which is much quicker to get a large array.
numba.extending.register_jitable(_aligned_zeros)


@_inner
def _tile_height(rows: int) -> int:
    """Whole sixes, and a spare row for _apply."""
    return min((rows + 5) // 6 * 6, _TILE_ROWS) + 1


_FAR = 200  # beyond γ‖z‖² of this, RBF's s would lose more than three digits


@_inner
def _trusted_below(gamma: float, z_half: float) -> float:
    """For a z far from the centre, z·x − ½‖z‖² − ½‖x‖² cancels and loses its digits. Any s from
    this value up must be measured again. Below it k < 1e-22, even after float32's errors."""
    if -2 * gamma * z_half > _FAR:
        return -25 / gamma + 1e-3 * z_half
    return np.inf


# Dense points.


class _DensePoints(NamedTuple):
    raw: _Array  # as they were given
    centred: _Reals
    halves: _Reals  # −½‖x‖² for RBF, and otherwise zeros


class _DenseColumns(NamedTuple):
    raw: _Array  # a table, in which the points are the rows j
    j: _Index
    halves: _Reals  # these and the panels are padded with zeros
    panels: _Reals  # by panel, feature and lane
    tile_width: int


@_compiled
def _fill_dense_columns(X: _DensePoints, out: _DenseColumns) -> None:
    lanes = out.panels.shape[2]
    for t, row in enumerate(out.j):
        out.halves[t] = X.halves[row]
        x, panel, lane = X.centred[row], out.panels[t // lanes], np.uint64(t % lanes)
        for f in range(len(x)):
            panel[f, lane] = x[f]


@_inner
def _dense_tile(Z: _DensePoints, rows: _Index, halves: _Reals, panels: _Reals, s: _Reals) -> None:
    """s = the two halves + Z[rows] @ (the points in the panels).T

    Six rows meet a panel at once, so each load serves six products, and their sums fill the
    registers. If the rows run out, the last is taken again, into spare rows of s.
    """
    last, d = len(rows) - 1, Z.centred.shape[1]
    for first in range(0, d, _SLAB):
        features = range(np.uint64(first), np.uint64(min(first + _SLAB, d)))
        for r in range(0, len(rows), 6):
            i0, i1, i2 = rows[r], rows[min(r + 1, last)], rows[min(r + 2, last)]
            i3, i4, i5 = rows[min(r + 3, last)], rows[min(r + 4, last)], rows[min(r + 5, last)]
            z0, z1, z2 = Z.centred[i0], Z.centred[i1], Z.centred[i2]
            z3, z4, z5 = Z.centred[i3], Z.centred[i4], Z.centred[i5]
            h0, h1, h2 = Z.halves[i0], Z.halves[i1], Z.halves[i2]
            h3, h4, h5 = Z.halves[i3], Z.halves[i4], Z.halves[i5]
            for p in range(len(panels)):
                panel, t = panels[p], p * panels.shape[2]
                if first == 0:
                    h = _load(halves, p, 0)
                    s0, s1, s2 = _plus(h, h0), _plus(h, h1), _plus(h, h2)
                    s3, s4, s5 = _plus(h, h3), _plus(h, h4), _plus(h, h5)
                else:
                    s0, s1, s2 = _load(s, r, t), _load(s, r + 1, t), _load(s, r + 2, t)
                    s3, s4, s5 = _load(s, r + 3, t), _load(s, r + 4, t), _load(s, r + 5, t)
                for f in features:
                    x = _load(panel, f, 0)
                    s0 = _add_product(s0, z0[f], x)
                    s1 = _add_product(s1, z1[f], x)
                    s2 = _add_product(s2, z2[f], x)
                    s3 = _add_product(s3, z3[f], x)
                    s4 = _add_product(s4, z4[f], x)
                    s5 = _add_product(s5, z5[f], x)
                _store(s, r, t, s0)
                _store(s, r + 1, t, s1)
                _store(s, r + 2, t, s2)
                _store(s, r + 3, t, s3)
                _store(s, r + 4, t, s4)
                _store(s, r + 5, t, s5)


@_inner
def _mend_dense(s: _Reals, limit: float, z: _Array, X: _Array, j: _Index) -> None:
    for t in range(len(j)):
        if not s[t] < limit:  # nor is NaN
            s[t] = -0.5 * _squared_distance(z, X[j[t]])


@_compiled
def _dense_sweep(
    numbers: _Numbers, Z: _DensePoints, i: _Index, X: _DenseColumns, out: _Output
) -> None:
    """Deliver k(z, x) for the rows i of Z and all of X."""
    _, gamma, _, _ = numbers
    height, width = _tile_height(len(i)), X.tile_width
    s = _aligned_zeros(height * width, X.halves.dtype).reshape(height, width)
    lanes = X.panels.shape[2]
    for first in range(0, len(X.j), width):
        j, halves = X.j[first : first + width], X.halves[first : first + width]
        panels = X.panels[first // lanes : (first + width) // lanes]
        panel_halves = halves.reshape(len(panels), lanes)
        for top in range(0, len(i), _TILE_ROWS):
            rows = i[top : top + _TILE_ROWS]
            _dense_tile(Z, rows, panel_halves, panels, s)
            for r in range(len(rows)):
                limit = _trusted_below(gamma, Z.halves[rows[r]])
                if limit < np.inf:
                    _mend_dense(s[r], limit, Z.raw[rows[r]], X.raw, j)
                _apply(numbers, s[r, : len(halves)], s[-1])
                _deliver(s[r, : len(j)], top + r, first, out)


# Sparse points. A few features, such as the word "the", are common: those of the x go in panels.
# The rare ones go in an index, which lists the points that have each.


class _Entries(NamedTuple):
    """A sparse table, for compiled code. Row i has the entries from starts[i] to starts[i + 1]."""

    starts: _Index
    columns: NDArray[np.integer[Any]]
    values: _Reals


class _SparsePoints(NamedTuple):
    raw: _Entries
    common: _Entries  # centred, like the rare ones, and numbered apart from them
    rare: _Entries
    halves: _Reals


class _SparseColumns(NamedTuple):
    raw: _Entries
    j: _Index
    halves: _Reals
    panels: _Reals
    tile_width: int
    by_feature: _Entries  # the index: a row for each rare feature, and a column for each point


@_inner
def _span(X: _Entries, i: int) -> range:
    """The entries of row i."""
    return range(np.uint64(X.starts[i]), np.uint64(X.starts[i + 1]))


@_compiled
def _fill_sparse_columns(X: _SparsePoints, out: _SparseColumns) -> None:
    """Fill the panels, and by a counting sort the index, whose starts are zero."""
    j, panels, index = out.j, out.panels, out.by_feature
    lanes = panels.shape[2]
    for t in range(len(j)):
        out.halves[t] = X.halves[j[t]]
        for k in _span(X.common, j[t]):
            panels[t // lanes, X.common.columns[k], t % lanes] = X.common.values[k]
        for k in _span(X.rare, j[t]):
            index.starts[X.rare.columns[k]] += 1
    for feature in range(1, len(index.starts)):  # now each is where its feature's entries end
        index.starts[feature] += index.starts[feature - 1]
    for t in range(len(j) - 1, -1, -1):  # filling from the back moves it to where they start
        for k in _span(X.rare, j[t]):
            place = index.starts[X.rare.columns[k]] - 1
            index.starts[X.rare.columns[k]] = place
            index.columns[place] = t
            index.values[place] = X.rare.values[k]


@_inner
def _common_tile(Z: _SparsePoints, rows: _Index, halves: _Reals, panels: _Reals, s: _Reals) -> None:
    """_dense_tile for the common features, where a non-zero meets four panels at once."""
    common, lanes = Z.common, panels.shape[2]
    for p in range(0, len(panels), 4):
        x0, x1, x2, x3 = panels[p], panels[p + 1], panels[p + 2], panels[p + 3]
        t0, t1, t2, t3 = p * lanes, (p + 1) * lanes, (p + 2) * lanes, (p + 3) * lanes
        for r in range(len(rows)):
            own = Z.halves[rows[r]]
            s0, s1 = _plus(_load(halves, p, 0), own), _plus(_load(halves, p + 1, 0), own)
            s2, s3 = _plus(_load(halves, p + 2, 0), own), _plus(_load(halves, p + 3, 0), own)
            for k in _span(common, rows[r]):
                f, z = np.uint64(common.columns[k]), common.values[k]
                s0 = _add_product(s0, z, _load(x0, f, 0))
                s1 = _add_product(s1, z, _load(x1, f, 0))
                s2 = _add_product(s2, z, _load(x2, f, 0))
                s3 = _add_product(s3, z, _load(x3, f, 0))
            _store(s, r, t0, s0)
            _store(s, r, t1, s1)
            _store(s, r, t2, s2)
            _store(s, r, t3, s3)


@_inner
def _add_rare_dots(Z: _Entries, row: int, index: _Entries, s: _Reals) -> None:
    """s += Z[row] @ index, where each non-zero meets only the points that have its feature."""
    for k in _span(Z, row):
        z = Z.values[k]
        for place in _span(index, Z.columns[k]):
            s[index.columns[place]] += z * index.values[place]


@_inner
def _sparse_squared_distance(Z: _Entries, i: int, X: _Entries, j: int) -> float:
    """‖Z[i] − X[j]‖², walking along both rows in order of feature."""
    a, a_end = Z.starts[i], Z.starts[i + 1]
    b, b_end = X.starts[j], X.starts[j + 1]
    total = 0.0
    while a < a_end or b < b_end:
        z_has_it = b == b_end or (a < a_end and Z.columns[a] <= X.columns[b])
        x_has_it = a == a_end or (b < b_end and X.columns[b] <= Z.columns[a])
        difference = 0.0
        if z_has_it:
            difference += Z.values[a]
            a += 1
        if x_has_it:
            difference -= X.values[b]
            b += 1
        total += difference * difference
    return total


@_inner
def _mend_sparse(s: _Reals, limit: float, Z: _Entries, row: int, X: _Entries, j: _Index) -> None:
    for t in range(len(j)):
        if not s[t] < limit:
            s[t] = -0.5 * _sparse_squared_distance(Z, row, X, j[t])


@_compiled
def _sparse_sweep(
    numbers: _Numbers, Z: _SparsePoints, i: _Index, X: _SparseColumns, out: _Output
) -> None:
    """Like _dense_sweep. If the index has entries, a tile is as wide as X, since the index is."""
    _, gamma, _, _ = numbers
    height, width = _tile_height(len(i)), X.tile_width
    s = _aligned_zeros(height * width, X.halves.dtype).reshape(height, width)
    lanes = X.panels.shape[2]
    for first in range(0, len(X.j), width):
        j, halves = X.j[first : first + width], X.halves[first : first + width]
        panels = X.panels[first // lanes : (first + width) // lanes]
        panel_halves = halves.reshape(len(panels), lanes)
        for top in range(0, len(i), _TILE_ROWS):
            rows = i[top : top + _TILE_ROWS]
            _common_tile(Z, rows, panel_halves, panels, s)
            for r in range(len(rows)):
                _add_rare_dots(Z.rare, rows[r], X.by_feature, s[r])
                limit = _trusted_below(gamma, Z.halves[rows[r]])
                if limit < np.inf:
                    _mend_sparse(s[r], limit, Z.raw, rows[r], X.raw, j)
                _apply(numbers, s[r, : len(halves)], s[-1])
                _deliver(s[r, : len(j)], top + r, first, out)


# ==================================================================================================
# 15. Routes to kernel values
#
# A route finds k(z, x) between any points z and the rows x of the table that it was made for. What
# can be done once is: `prepare` for the z, and `lay_out` for some of the x.
# ==================================================================================================

_Data = _Table | _Values  # a table, or a callable kernel's items
_KernelFunction = Callable[[Any, Any], ArrayLike]
_Points = TypeVar("_Points")
_Columns = TypeVar("_Columns")


class _Route(ABC, Generic[_Points, _Columns]):
    points: _Points  # its own table, prepared
    cost: float  # of one value, in multiplications
    dtype: type[_Float] = np.float64

    @abstractmethod
    def prepare(self, Z: _Data) -> _Points:
        """Any points, in the form that a sweep takes for its rows."""

    @abstractmethod
    def lay_out(self, j: _Index) -> _Columns:
        """The points j of its own table, in the form that a sweep takes for its columns."""

    @abstractmethod
    def sweep(self, Z: _Points, i: _Index, X: _Columns, out: _Output) -> None:
        """Deliver the values between the rows i of Z and all of X, on this thread."""

    def pieces(self, rows: int, columns: int, team: _Team) -> list[slice]:
        """Cut the rows into sweeps. No value depends on where, so it may suit the team."""
        work = rows * max(columns, 1) * self.cost
        count = math.ceil(work / _PIECE_WORK)
        if work > _SHARED_WORK:
            count = _round_up(count, 2 * team.size)  # so that the threads finish together
        return _slices(rows, _round_up(rows // max(count, 1) + 1, _TILE_ROWS))

    @cached_property
    def nowhere(self) -> _Output:
        """An output that wants nothing, for the others to start from."""
        no_K, no_sums = np.empty((0, 0), self.dtype), np.empty(0)
        return _Output(no_K, 0, np.empty(0, self.dtype), no_sums, no_sums, no_sums)

    def fill(self, Z: _Points, i: _Index, X: _Columns, K: _Reals, left: int = 0) -> None:
        """Put the values in K, from its column `left` on."""
        self.sweep(Z, i, X, self.nowhere._replace(K=K, left=left))

    def sums(self, Z: _Points, i: _Index, X: _Columns, coef: _Array, team: _Team) -> _Array:
        """values @ coef, without holding the values."""
        sums = np.zeros(len(i))
        out = self.nowhere._replace(coef=coef.astype(self.dtype))
        team.map(
            lambda part: self.sweep(Z, i[part], X, out._replace(sums=sums[part])),
            self.pieces(len(i), len(coef), team),
        )
        return sums


_AnyRoute = _Route[Any, Any]  # its points and columns only pass through, to be handed back to it


class _PlainRoute(_Route[_Values, _Values]):
    """By a function that gives the Gram matrix of two tables, or of two arrays of items."""

    def __init__(self, function: Callable[[_Values, _Values], _Array], X: _Data, cost: float):
        self.function = function
        self.points = self.prepare(X)
        self.cost = cost

    def prepare(self, Z: _Data) -> _Values:
        return _read_only(_dense(Z))

    def lay_out(self, j: _Index) -> _Values:
        return _take_rows(self.points, j)

    def sweep(self, Z: _Values, i: _Index, X: _Values, out: _Output) -> None:
        values = self.function(_take_rows(Z, i), X)
        if len(out.K):
            out.K[: len(i), out.left : out.left + len(X)] = values
        if len(out.sums):
            out.sums[:] += np.einsum("ij,j->i", values, out.coef)
        if len(out.column_sums):
            out.column_sums[:] += np.einsum("i,ij->j", out.row_coef, values)


def _take_rows(X: _Values, i: _Index) -> _Values:
    """X[i], with no copy if those rows follow each other."""
    if len(i) and (i[1:] - i[:-1] == 1).all():
        return X[i[0] : i[-1] + 1]
    return _read_only(X[i])


class _LessonRoute(_PlainRoute):
    """By the lesson's Gram matrix, which knows any kernel that has been added to it."""

    def __init__(self, formula: _Formula, X: _Table) -> None:
        super().__init__(partial(_gram, formula), X, self.cost_for(X))

    @staticmethod
    def cost_for(X: _Table) -> float:
        exp_cost, feature_cost = 250, 4  # without section 14
        return exp_cost + feature_cost * X.shape[1]


def _callable_route(kernel: _KernelFunction, X: _Data) -> _PlainRoute:
    """The user's function gets two tables of its own, or else two lists of items."""

    def call(Z: _Values, X: _Values) -> _Array:
        are_tables = Z.ndim == X.ndim == 2
        values = kernel(Z.copy(), X.copy()) if are_tables else kernel(list(Z), list(X))
        K = _floats("kernel(X, Z)", values)
        shape = (len(Z), len(X))
        _require(K.shape == shape, f"kernel(X, Z) must have shape {shape} here; got {K.shape}.")
        return K

    return _PlainRoute(call, X, cost=_DEAR + 1)  # unknown, but never cheap


def _sample(rows: NDArray[_Scalar]) -> NDArray[_Scalar]:
    """Up to 64 of the rows, evenly spread."""
    return rows[:: len(rows) // 64 + 1]


def _median_point(X: _Table) -> _Sparse:
    """A table whose one row has each column's median in a sample. Most of a sparse one's are 0."""
    sample = X[_sample(np.arange(len(X)))]
    if isinstance(sample, _Sparse):
        used, numbers = np.unique(sample.features, return_inverse=True)
        columns = _dense(replace(sample, features=numbers, shape=(len(sample), len(used))))
    else:
        used, columns = np.arange(X.shape[1]), sample
    medians = np.sort(columns, axis=0)[len(sample) // 2]
    return _from_places((1, X.shape[1]), used[medians != 0], medians[medians != 0])


def _typical_square(X: _Table) -> float:
    """The median ‖x‖² of a sample."""
    squares = np.sort(_squares(X[_sample(np.arange(len(X)))]))
    return float(squares[len(squares) // 2])


class _FastRoute(_Route[_Points, _Columns]):
    """By section 14. Moving the origin leaves RBF as it is, so if the points lie far from it, we
    measure from a centre among them, which saves digits."""

    _EXP_COST = 25
    _NEAR = 8  # a γ‖x‖² up to this costs no more than a digit, and is not worth a centred copy

    def __init__(self, formula: _Formula, X: _Table) -> None:
        self.formula = formula
        self.numbers = formula.numbers()
        self.centre: _Sparse | None = None
        if formula.kernel == "rbf" and formula.gamma * _typical_square(X) > self._NEAR:
            self.centre = _median_point(X)

    def halves(self, centred: _Table) -> _Array:
        if self.formula.kernel == "rbf":
            return -0.5 * _squares(centred)
        return np.zeros(len(centred))

    def empty_columns(self, count: int, features: int) -> tuple[_Reals, _Reals]:
        """Zeros for the halves and the panels of so many points."""
        room = _aligned_zeros(count * (1 + features), self.dtype)
        return room[:count], room[count:].reshape(count // self.lanes, features, self.lanes)

    @property
    def lanes(self) -> int:
        return _LANE_BYTES // np.dtype(self.dtype).itemsize

    def single(self) -> "Self":
        """The same route in float32."""
        twin = copy.copy(self)
        twin.dtype = np.float32
        vars(twin).pop("nowhere", None)
        twin.points = self.in_float32(self.points)
        return twin

    @abstractmethod
    def in_float32(self, points: _Points) -> _Points: ...


class _DenseRoute(_FastRoute[_DensePoints, _DenseColumns]):
    def __init__(self, formula: _Formula, X: _Table) -> None:
        super().__init__(formula, X)
        self.points = self.prepare(X)
        self.cost = self._EXP_COST + X.shape[1]

    def prepare(self, Z: _Data) -> _DensePoints:
        raw = _read_only(_dense(Z))
        centred = _read_only(_dense(_moved(raw, self.centre)))
        return _DensePoints(raw, centred, self.halves(centred))

    def in_float32(self, points: _DensePoints) -> _DensePoints:
        centred = _read_only(points.centred.astype(np.float32))
        return _DensePoints(points.raw, centred, points.halves.astype(np.float32))

    def lay_out(self, j: _Index) -> _DenseColumns:
        X = self.points
        count, features = _round_up(len(j), self.lanes), X.centred.shape[1]
        halves, panels = self.empty_columns(count, features)
        columns = _DenseColumns(X.raw, j, halves, panels, min(count, _TILE_PANELS * self.lanes))
        _fill_dense_columns(X, columns)
        return columns

    def sweep(self, Z: _DensePoints, i: _Index, X: _DenseColumns, out: _Output) -> None:
        _dense_sweep(self.numbers, Z, i, X, out)


class _SparseRoute(_FastRoute[_SparsePoints, _SparseColumns]):
    def __init__(self, formula: _Formula, X: _Table) -> None:
        X = _sparse(X)
        super().__init__(formula, X)
        centred = _sparse(_moved(X, self.centre))
        self.vocabulary = _Vocabulary(centred.features, X.shape[1])
        counts = np.bincount(self.vocabulary.find(centred.features))
        is_common = counts > _COMMON * max(len(X), 4 * self.lanes)
        self.common_count = int(np.count_nonzero(is_common))
        self.rare_count = len(counts) - self.common_count
        # Each feature's number among the common ones, and among the rare ones, or else −1. The
        # last place serves a feature that X does not use.
        self.common_numbers = np.append(np.where(is_common, is_common.cumsum() - 1, -1), -1)
        self.rare_numbers = np.append(np.where(is_common, -1, (~is_common).cumsum() - 1), -1)
        self.points = self.prepare(X)
        shares = counts / len(X)
        rare_cost = 12  # of one product, which goes through the index and has no vectors
        self.cost = self._EXP_COST + np.where(is_common, shares, rare_cost * shares**2).sum()

    def prepare(self, Z: _Data) -> _SparsePoints:
        raw = _sparse(Z)
        centred = _sparse(_moved(raw, self.centre))
        found = self.vocabulary.find(centred.features)

        def part(numbers: _Index) -> _Entries:
            kept = np.flatnonzero((numbers >= 0)[found])
            columns = numbers[found[kept]].astype(np.uint32)
            return _Entries(kept.searchsorted(centred.starts), columns, centred.values[kept])

        return _SparsePoints(
            _Entries(_read_only(raw.starts), _read_only(raw.features), _read_only(raw.values)),
            part(self.common_numbers),
            part(self.rare_numbers),
            self.halves(centred),
        )

    def in_float32(self, points: _SparsePoints) -> _SparsePoints:
        return _SparsePoints(
            points.raw,
            points.common._replace(values=points.common.values.astype(np.float32)),
            points.rare._replace(values=points.rare.values.astype(np.float32)),
            points.halves.astype(np.float32),
        )

    def lay_out(self, j: _Index) -> _SparseColumns:
        X = self.points
        count = _round_up(len(j), 4 * self.lanes)
        halves, panels = self.empty_columns(count, self.common_count)
        size = (X.rare.starts[j + 1] - X.rare.starts[j]).sum()
        starts = np.zeros(self.rare_count + 1, np.intp)
        index = _Entries(starts, np.empty(size, np.uint32), np.empty(size, self.dtype))
        tile_width = count if size else min(count, _TILE_PANELS * self.lanes)
        columns = _SparseColumns(X.raw, j, halves, panels, tile_width, index)
        _fill_sparse_columns(X, columns)
        return columns

    def sweep(self, Z: _SparsePoints, i: _Index, X: _SparseColumns, out: _Output) -> None:
        _sparse_sweep(self.numbers, Z, i, X, out)


_BUILT_IN = ("linear", "poly", "rbf", "sigmoid")  # the kernels that section 14 knows


def _is_thin(X: _Array) -> bool:
    sample = _sample(X)
    return bool(np.count_nonzero(sample != 0) < _THIN * sample.size)


def _packed(X: _Table) -> _Table:
    """X as a sparse table or a dense one, whichever is quicker for rows like these."""
    if not isinstance(X, _Sparse):
        return _sparse(X) if _is_thin(X) else X
    cells = math.prod(X.shape)
    return _dense(X) if len(X.values) >= _THIN * cells and 8 * cells <= _MAX_BYTES else X


def _quickest_route(
    formula: _Formula, X: _Table, Z: _Table, rows: int
) -> type[_LessonRoute | _DenseRoute | _SparseRoute]:
    """Between the rows of X and so many points like those of Z."""
    if formula.kernel not in _BUILT_IN:
        return _LessonRoute
    if isinstance(X, _Sparse) or isinstance(Z, _Sparse):
        return _SparseRoute
    is_tiny = len(X) * rows * _LessonRoute.cost_for(X) <= _LESSON_WORK
    return _LessonRoute if is_tiny or min(len(X), rows) <= _FEW_POINTS else _DenseRoute


def _routed_gram(formula: _Formula, Z: _Table, X: _Table, team: _Team) -> _Array:
    """k(z, x) for every row of Z and of X."""
    route: _AnyRoute = _quickest_route(formula, X, Z, len(Z))(formula, X)
    points = route.points if Z is X else route.prepare(Z)
    columns = route.lay_out(np.arange(len(X)))
    i = np.arange(len(Z))
    K = np.empty((len(Z), len(X)))
    team.map(
        lambda part: route.fill(points, i[part], columns, K[part]),
        route.pieces(len(Z), len(X), team),
    )
    return K


@_compiled
def _mirror(K: _Reals, first: int, last: int) -> None:
    """Fill the rows from `first` up to `last`, left of the diagonal, from K's upper triangle."""
    for left in range(0, last, 16):  # a few rows of that triangle at a time stay in the cache
        for r in range(first, last):
            for t in range(left, min(left + 16, r)):
                K[np.uint64(r), np.uint64(t)] = K[np.uint64(t), np.uint64(r)]


_OVERFLOW = 1e300  # a value beyond this leaves no room to add others to it


def _require_no_overflow(values: _Array, kernel: object) -> None:
    if not _largest(values) < _OVERFLOW:
        if isinstance(kernel, _Formula):
            name, gamma, degree, coef0 = kernel
            raise ValueError(
                f"The {name} kernel with gamma={gamma:g}, degree={degree}, coef0={coef0:g} "
                "overflows on this data. Scale X, or lower those values."
            )
        raise ValueError("The kernel's values overflow. Scale them down.")


def gram(
    X: ArrayLike,
    Z: ArrayLike | None = None,
    *,
    kernel: str = "rbf",
    gamma: float | None = None,
    degree: int = 3,
    coef0: float = 0.0,
) -> _Array:
    """Kᵢⱼ = k(xᵢ, zⱼ) for the rows of X and Z, dense or sparse.

    By default Z is X, and gamma is 1 / features. See SVC for the kernels.

    >>> gram([[1, 0], [1, 2]], kernel="linear").tolist()
    [[1.0, 1.0], [1.0, 5.0]]
    """
    A = _rows("X", X)
    B = A if Z is None else _rows("Z", Z)
    _require(A.shape[1] == B.shape[1], f"X has {A.shape[1]} features, but Z has {B.shape[1]}.")
    formula = _checked_formula(kernel, 1 / A.shape[1] if gamma is None else gamma, degree, coef0)
    _require_room("The Gram matrix", len(A) * len(B), "SVC(solver='smo') works without one.")
    with np.errstate(all="ignore"):
        K = _routed_gram(formula, A, B, _ALONE)
    if Z is None:
        for strip in _slices(len(K), _STRIP):  # the two halves could differ in their last digits
            _mirror(K, strip.start, strip.stop)
    _require_no_overflow(K, formula)
    return K


# ==================================================================================================
# 16. Kernels by row number
#
# K for 50,000 points would take 20 GB, so the estimators do not build it. They ask a _Kernel, by
# row number, for a block of its values, or for sums Σⱼ Kᵢⱼcⱼ, which is what g needs.
#
# Pass the very same array as i and j where you can. A kernel may then compute only half of K[i, j],
# and take the rest from its symmetry.
# ==================================================================================================


class _Kernel(ABC):
    diagonal: _Array  # Kᵢᵢ
    norms: _Array  # such that |Kᵢⱼ| ≤ normᵢ · normⱼ. For a true kernel they are √Kᵢᵢ
    cost: float  # of one value, in multiplications
    dtype: type[_Float] = np.float64
    roughness: _Array  # of a float32 twin: Kᵢⱼ is off by less than roughnessᵢ · normᵢ · normⱼ

    @abstractmethod
    def fill(self, i: _Index, j: _Index, K: _Reals) -> None:
        """Put K[i, j] in the given array."""

    @abstractmethod
    def sums(self, i: _Index, j: _Index, coef: _Array) -> _Array:
        """K[i, j] @ coef, without holding K[i, j]."""

    def block(self, i: _Index, j: _Index) -> _Reals:
        """K[i, j]."""
        K = np.empty((len(i), len(j)), self.dtype)
        self.fill(i, j, K)
        return K

    @property
    def rough(self) -> "_Kernel":
        """A twin in float32, for section 21, or this kernel itself if it has none."""
        return self

    @property
    def dense_route(self) -> _DenseRoute | None:
        """The route to its values, if the compiled loop of section 25 can take it."""
        return None


class _StoredKernel(_Kernel):
    """Part of a Gram matrix that is there already. Row number i is its row places[i]."""

    cost = 10

    def __init__(self, by_column: _Reals, places: _Index, norms: _Array | None = None) -> None:
        self.by_column = by_column  # Kᵀ, so that the values that a βⱼ meets lie side by side
        self.places = places
        self.diagonal = by_column.diagonal()[places].astype(float)
        self.norms = np.sqrt(abs(self.diagonal)) if norms is None else norms

    def fill(self, i: _Index, j: _Index, K: _Reals) -> None:
        """A block only guides steps, so Kᵀ will do for K."""
        _gather(self.by_column, self.places[i], self.places[j], K)

    def sums(self, i: _Index, j: _Index, coef: _Array) -> _Array:
        sums = np.zeros(len(self.by_column))
        _add_rows(self.by_column, self.places[j], coef, sums)
        return sums[self.places[i]]


class _ComputedKernel(_Kernel):
    """Values by a route, each time that they are asked for."""

    def __init__(self, route: _AnyRoute, diagonal: _Array, norms: _Array, team: _Team) -> None:
        self.route = route
        self.diagonal = diagonal
        self.norms = norms
        self.team = team
        self.cost = route.cost
        self.dtype = route.dtype

    def fill(self, i: _Index, j: _Index, K: _Reals) -> None:
        if i is j and self.cost > _DEAR / 2 and len(i) > 2 * _STRIP:
            self._fill_by_symmetry(i, K)
        elif K.size:
            route = self.route
            columns = route.lay_out(j)
            self.team.map(
                lambda part: route.fill(route.points, i[part], columns, K[part]),
                route.pieces(len(i), len(j), self.team),
            )

    def _fill_by_symmetry(self, i: _Index, K: _Reals) -> None:
        """Compute strips of columns only down to the diagonal."""
        route = self.route

        def fill_strip(strip: slice) -> None:
            route.fill(route.points, i[: strip.stop], route.lay_out(i[strip]), K, strip.start)
            _mirror(K, strip.start, strip.stop)

        self.team.map(fill_strip, _slices(len(i), _STRIP)[::-1])  # the longest first

    def sums(self, i: _Index, j: _Index, coef: _Array) -> _Array:
        if not len(j):
            return np.zeros(len(i))
        if i is j and len(i) > 4 * _STRIP:
            return self._sums_by_symmetry(i, coef)
        return self.route.sums(self.route.points, i, self.route.lay_out(j), coef, self.team)

    def _sums_by_symmetry(self, i: _Index, coef: _Array) -> _Array:
        """A strip of columns, down to the diagonal, is also the strip of rows left of it."""
        route = self.route

        def sum_strip(strip: slice) -> _Array:
            sums, column_sums = np.zeros(strip.stop), np.zeros(strip.stop - strip.start)
            out = route.nowhere._replace(
                coef=coef[strip].astype(self.dtype), column_sums=column_sums
            )
            columns = route.lay_out(i[strip])
            for part in route.pieces(strip.stop, len(column_sums), _ALONE):
                self.team.stop_if_over()
                route.sweep(
                    route.points,
                    i[part],
                    columns,
                    out._replace(sums=sums[part], row_coef=coef[part]),
                )
            sums[strip] = column_sums  # both have the square on the diagonal, and these have more
            return sums

        total = np.zeros(len(i))
        most_strips = 24  # each holds its sums until all are added, in a fixed order
        strips = _slices(len(i), _round_up(len(i) // most_strips + 1, _STRIP))[::-1]
        for sums in self.team.map(sum_strip, strips):
            total[: len(sums)] += sums
        return total

    @property
    def dense_route(self) -> _DenseRoute | None:
        return self.route if isinstance(self.route, _DenseRoute) else None

    @cached_property
    def rough(self) -> _Kernel:
        """float32 ends near 1e±38. Products of the points and of γ must stay well within that."""
        route = self.route
        if not isinstance(route, _FastRoute) or not 1e-20 < route.formula.gamma < 1e20:
            return self
        largest_square = -2 * route.points.halves.min()
        if not (largest_square < 1e30 and 1e-10 < self.norms.max() < 1e10):
            return self
        twin = _ComputedKernel(route.single(), self.diagonal, self.norms, self.team)
        # RBF's s cancels more, the further its row is from the centre, up to where it is mended.
        cancelling = np.minimum(-2 * route.formula.gamma * route.points.halves, _FAR)
        power = route.formula.degree if route.formula.kernel == "poly" else 1
        twin.roughness = 4 * _SINGLE_EPS * (max(power, 1) + cancelling)
        return twin


def _computed_diagonal(route: _AnyRoute, n: int) -> _Array:
    """By small blocks, since a callable kernel gives nothing else."""
    diagonal = np.empty(n)
    for part in _slices(n, 16):
        i = np.arange(part.start, part.stop)
        K = np.empty((len(i), len(i)))
        route.fill(route.points, i, route.lay_out(i), K)
        diagonal[part] = K.diagonal()
    return diagonal


def _plain_kernel(route: _PlainRoute, team: _Team) -> _Kernel:
    diagonal = _computed_diagonal(route, len(route.points))
    return _ComputedKernel(route, diagonal, np.sqrt(abs(diagonal)), team)


def _curved_kernel(formula: _Formula, X: _Table, team: _Team) -> _Kernel:
    """The polynomial, RBF or sigmoid kernel."""
    route = _quickest_route(formula, X, X, len(X))(formula, X)
    if formula.kernel == "rbf":
        return _ComputedKernel(route, np.ones(len(X)), np.ones(len(X)), team)
    dots = formula.gamma * _squares(X)
    _require_no_overflow(dots, formula)

    bounds = np.sqrt(dots + abs(formula.coef0))  # |γ xᵢ·xⱼ + coef0| ≤ boundᵢ · boundⱼ
    if formula.kernel == "poly":
        diagonal, norms = (dots + formula.coef0) ** formula.degree, bounds**formula.degree
    else:  # |tanh(s)| is at most |s|, and at most 1
        diagonal = np.tanh(dots + formula.coef0)
        norms = bounds if bounds.max() < 1 else np.ones(len(X))
    return _ComputedKernel(route, diagonal, norms, team)


# ==================================================================================================
# 17. The linear kernel
#
# Its sums need no kernel values: Σⱼ cⱼ (xᵢ·xⱼ) = xᵢ·w, where w = Σⱼ cⱼxⱼ.
# ==================================================================================================


@_compiled
def _add_dense_normals(X: _Array, j: _Index, coef: _Array, edges: _Index, w: _Array) -> None:
    """w[k] += Σ coef[v] · X[j[v]], for v from edges[k] up to edges[k + 1].

    The terms nearly cancel, so carry what each addition rounds away into the next, as Kahan did.
    """
    for k in range(len(w)):
        total, lost = w[k], np.zeros(X.shape[1])
        for v in range(edges[k], edges[k + 1]):
            x, factor = X[j[v]], coef[v]
            for f in range(len(x)):
                term = factor * x[f] + lost[f]
                new = total[f] + term
                lost[f] = term - (new - total[f])
                total[f] = new


@_compiled_sum
def _dense_products(X: _Array, i: _Index, w: _Array, out: _Array) -> None:
    """out = X[i] @ w, without copying those rows, or using threads that n_jobs cannot limit."""
    for r in range(len(i)):
        row, total = np.uint64(i[r]), 0.0
        for f in range(len(w)):
            total += X[row, f] * w[f]
        out[r] = total


@_inner
def _add_sparse_row(X: _Entries, i: int, factor: float, w: _Array) -> None:
    for k in _span(X, i):
        w[X.columns[k]] += factor * X.values[k]


@_inner_sum
def _sparse_dot(X: _Entries, i: int, w: _Array) -> float:
    total = 0.0
    for k in _span(X, i):
        total += X.values[k] * w[X.columns[k]]
    return total


@_compiled
def _add_sparse_normal(X: _Entries, j: _Index, coef: _Array, w: _Array) -> None:
    for v in range(len(j)):
        _add_sparse_row(X, j[v], coef[v], w)


@_compiled
def _sparse_products(X: _Entries, i: _Index, w: _Array, out: _Array) -> None:
    for r in range(len(i)):
        out[r] = _sparse_dot(X, i[r], w)


@_compiled
def _add_sparse_moments(X: _Entries, i: _Index, total: _Array) -> None:
    for row in i:
        for k in _span(X, row):
            line, value = total[X.columns[k]], X.values[k]
            for other in range(k, np.uint64(X.starts[row + 1])):
                line[X.columns[other]] += value * X.values[other]
            line[-1] += value
        total[-1, -1] += 1


def _numbered(X: _Sparse) -> tuple[_Entries, _Index]:
    """X's entries with its features numbered 0, 1, 2 …, and which features those are."""
    vocabulary = _Vocabulary(X.features, X.shape[1])
    columns = vocabulary.find(X.features).view(np.uint32)
    return _Entries(_read_only(X.starts), columns, _read_only(X.values)), vocabulary.used


class _LinearKernel(_Kernel):
    """k(x, z) = x·z. Where Σβ = 0, moving the origin changes only b. Then, if the points lie far
    from it, we measure from a centre among them, which saves digits."""

    def __init__(self, X: _Table, may_move: bool, team: _Team) -> None:
        self.centre: _Sparse | None = None
        if may_move:
            centre = _median_point(X)
            if _squares(centre)[0] > _typical_square(X) / 2:
                self.centre = centre
        self.X = _moved(X, self.centre)
        self.team = team
        self.diagonal = _squares(self.X)
        self.norms = np.sqrt(self.diagonal)
        self.points: _Array | _Entries  # X, for compiled code
        if isinstance(self.X, _Sparse):
            self.points, used = _numbered(self.X)
            self.features = len(used)
            self.cost = 1 + len(self.X.values) / len(X)
        else:
            self.points = _read_only(self.X)
            self.features = self.cost = X.shape[1]

    def normal(self, j: _Index, coef: _Array) -> _Array:
        """w = Σ coef · X[j], in the features that are in use."""
        w = np.zeros(self.features)
        if isinstance(self.points, _Entries):
            _add_sparse_normal(self.points, j, coef, w)
        else:
            _add_dense_normals(self.points, j, coef, _edges([len(j)]), w[None])
        return w

    def products(self, i: _Index, w: _Array) -> _Array:
        """X[i] @ w."""
        out = np.empty(len(i))

        def fill(part: slice) -> None:
            if isinstance(self.points, _Entries):
                _sparse_products(self.points, i[part], w, out[part])
            else:
                _dense_products(self.points, i[part], w, out[part])

        self.team.map(fill, _slices(len(i), int(_SHARED_WORK / 8 / self.cost) + 1))
        return out

    def moments(self, i: _Index) -> _Array:
        """The upper triangle of AᵀA, for section 22. A has a row (x, 1) for each of these x."""
        total = np.zeros((self.features + 1, self.features + 1))
        for part in _slices(len(i), int(4 * _SMALL_PIECE / self.cost) + 1):
            if isinstance(self.points, _Entries):
                _add_sparse_moments(self.points, i[part], total)
            else:
                A_transposed = np.ones((len(total), part.stop - part.start))
                A_transposed[:-1] = self.points[i[part]].T
                total += _routed_gram(_Formula("linear"), A_transposed, A_transposed, self.team)
        return total

    def sums(self, i: _Index, j: _Index, coef: _Array) -> _Array:
        return self.products(i, self.normal(j, coef))

    def fill(self, i: _Index, j: _Index, K: _Reals) -> None:
        rows = self.X[i]
        K[:] = _routed_gram(_Formula("linear"), rows, rows if i is j else self.X[j], self.team)

    @property
    def dense_route(self) -> _DenseRoute | None:
        return None if isinstance(self.X, _Sparse) else _DenseRoute(_Formula("linear"), self.X)


# ==================================================================================================
# 18. Kept rows
#
# A fit asks for a support vector's values three or four times. Where they are dear, as with
# hundreds of features or a callable kernel, it is quicker to keep them, within cache_size.
# ==================================================================================================


@_compiled
def _assemble(store: _Reals, slots: _Index, places: _Index, others: _Reals, K: _Reals) -> None:
    """A symmetric block, from its rows that have a slot, and the block among the others."""
    for r in range(len(K)):
        if slots[r] >= 0:
            row = store[slots[r]]
            for t in range(len(K)):
                K[r, t] = row[np.uint64(places[t])]
    other_r = 0
    for r in range(len(K)):
        if slots[r] < 0:
            other_t = 0
            for t in range(len(K)):
                if slots[t] >= 0:
                    K[r, t] = K[t, r]
                else:
                    K[r, t] = others[other_r, other_t]
                    other_t += 1
            other_r += 1


@_compiled
def _spread_columns(block: _Reals, places: _Index, rows: _Reals) -> None:
    """rows[:, places] = block.T, in strips that fit in the cache."""
    for top in range(0, len(places), 32):
        for t in range(len(rows)):
            for r in range(top, min(top + 32, len(places))):
                rows[t, np.uint64(places[r])] = block[np.uint64(r), t]


class _KeptRows(_Kernel):
    """Any kernel on some of its rows, with dear values computed once.

    A βⱼ that has moved will mostly move again, so when `sums` first meets a j, it keeps that row
    of K, while there is room. Nothing is evicted. It serves one problem at a time, on one thread.
    """

    def __init__(self, kernel: _Kernel, rows: _Index, room: float) -> None:
        self.kernel = kernel
        self.diagonal = kernel.diagonal
        self.norms = kernel.norms
        self.cost = kernel.cost
        self.dtype = kernel.dtype
        self.rows = rows
        self.place = np.zeros(len(kernel.norms), np.intp)  # each row's column in the store
        self.place[rows] = np.arange(len(rows))
        self.slot = np.full(len(kernel.norms), -1)  # each row's row in the store, if it has one
        self.kept = rows[:0]  # in order of slot
        count = int(room / np.dtype(self.dtype).itemsize / len(rows))
        self.store = np.empty((min(count, len(rows)), len(rows)), self.dtype)

    def _keep(self, j: _Index) -> None:
        """K is symmetric, so a new row's values for the rows that are kept are known already."""
        wanted = np.unique(j[self.slot[j] < 0])[: len(self.store) - len(self.kept)]
        for part in _slices(len(wanted), _PIECE_CELLS // len(self.rows) + _TILE_ROWS):
            new, used = wanted[part], len(self.kept)
            rest = self.rows[self.slot[self.rows] < 0]
            known = np.empty((used, len(new)), self.dtype)
            _gather(self.store, np.arange(used), self.place[new], known)
            target = self.store[used : used + len(new)]
            _spread_columns(known, self.place[self.kept], target)
            _spread_columns(self.kernel.block(rest, new), self.place[rest], target)
            self.slot[new] = np.arange(used, used + len(new))
            self.kept = np.append(self.kept, new)

    def sums(self, i: _Index, j: _Index, coef: _Array) -> _Array:
        self._keep(j)
        is_kept = self.slot[j] >= 0
        sums = np.zeros(len(self.rows))
        _add_rows(self.store, self.slot[j[is_kept]], coef[is_kept], sums)
        return sums[self.place[i]] + self.kernel.sums(i, j[~is_kept], coef[~is_kept])

    def fill(self, i: _Index, j: _Index, K: _Reals) -> None:
        if i is not j:
            self.kernel.fill(i, j, K)
            return
        others = i[self.slot[i] < 0]
        _assemble(self.store, self.slot[i], self.place[i], self.kernel.block(others, others), K)


class _Cache:
    """The memory of cache_size, for one problem at a time. Kept rows take it, or else blocks do."""

    def __init__(self, megabytes: float) -> None:
        self.size = megabytes * 2**20
        self._kept: _KeptRows | None = None

    def keeping(self, kernel: _Kernel, rows: _Index) -> _Kernel:
        """The kernel with kept rows, if they pay: its values are dear, and a quarter of them fit.

        Rows that the last problem kept serve again, as they do along a chain of C.
        """
        if kernel.cost <= _DEAR or isinstance(kernel, _LinearKernel) or len(rows) <= _ONE_BLOCK:
            return kernel
        rows = np.unique(rows)
        if len(rows) ** 2 * np.dtype(kernel.dtype).itemsize > 4 * self.size:
            return kernel
        last = self._kept
        if last is None or last.kernel is not kernel or not np.array_equal(last.rows, rows):
            self._kept = last = _KeptRows(kernel, rows, self.size)
        return last

    def block_room(self) -> float:
        taken = 0 if self._kept is None else self._kept.store.nbytes
        return max(self.size - taken, _BLOCK_BYTES)


# ==================================================================================================
# 19. Pair steps in vectors
#
# The lesson's _pair_steps, several times as fast. Its two searches for a largest score look at one
# variable at a time. A maximum of integers compiles to vectors, and floats sort as their bits do.
# So we turn each score into an integer key, whose lowest bits make way for its index. The pair
# that we find is then only within a thousandth of the best, which does no harm.
# ==================================================================================================


@_inner
def _key(score: _Real, index: int, index_bits: np.int32) -> np.int32:
    """The casts keep the arithmetic in 32 bits, where Numba would widen it to 64."""
    bits = np.float32(score).view(np.int32)
    flips = np.int32(bits >> 31) & np.int32(2**31 - 1)  # a negative float's bits sort backwards
    return np.int32(np.int32(bits ^ flips) & ~index_bits | np.int32(index))


class _RowsOfK(NamedTuple):
    """A problem's K, whose row i is values[slots[i]]. In section 25, many variables have none."""

    values: _Reals
    slots: _Index
    diagonal: _Reals


class _Race(NamedTuple):
    """What the searches read, in K's precision. A bar is 0, or ∞ where a bound is in the way."""

    g: _Reals
    diagonal: _Reals
    rise_bar: _Reals
    fall_bar: _Reals
    index_bits: np.int32


@_inner
def _update_and_find_riser(race: _Race, t: _Real, K_i: _Reals, K_j: _Reals, near: _Real) -> int:
    """Take a step into g, and find the next i. Keys are finest for a g close to `near`."""
    g = race.g
    best = np.int32(-(2**31))
    for k in range(len(g)):
        g[k] -= t * (K_i[k] - K_j[k])
        best = max(best, _key(g[k] - near - race.rise_bar[k], k, race.index_bits))
    return int(best & race.index_bits)


@_inner
def _find_partner(race: _Race, i: int, K_i: _Reals, tol: float) -> int:
    """The j that gains most by falling, or −1 if no gᵢ − gⱼ > tol."""
    g_i, K_ii = race.g[i] - race.rise_bar[i], race.diagonal[i]
    least_curvature = np.float32(np.finfo(K_i.dtype).eps * abs(K_ii) + 1e-30)
    best = np.int32(0)
    is_violated = False
    for k in range(len(K_i)):
        slope = max(np.float32(g_i - race.g[k] - race.fall_bar[k]), np.float32(0))
        curvature = max(np.float32(K_ii + race.diagonal[k] - K_i[k] - K_i[k]), least_curvature)
        best = max(best, _key(slope * slope / curvature, k, race.index_bits))
        is_violated |= bool(slope > np.float32(tol))
    return int(best & race.index_bits) if is_violated else -1


@_inner
def _set_bars(race: _Race, k: int, beta: float, lo: float, hi: float) -> None:
    race.rise_bar[k] = 0.0 if beta < hi else np.inf
    race.fall_bar[k] = 0.0 if beta > lo else np.inf


@_compiled
def _vector_steps(
    rows: _RowsOfK, g: _Array, beta: _Array, lo: _Array, hi: _Array, tol: float, limit: int
) -> int:
    """_pair_steps, in either precision. It may stop early where float32 cannot rank the gains."""
    K, slots, diagonal = rows
    real, m = K.dtype.type, len(g)
    room = np.empty((3, m), K.dtype)
    index_bits = np.int32((2 << int(np.log2(m))) - 1)  # a run of ones that covers any index
    race = _Race(room[0], diagonal, room[1], room[2], index_bits)
    b = 0.0  # measure g from a free variable's, to save digits
    for k in range(m):
        if lo[k] < beta[k] < hi[k]:
            b = g[k]
    for k in range(m):
        race.g[k] = g[k] - b
        _set_bars(race, k, beta[k], lo[k], hi[k])
    n_iter = i = j = 0
    t = near = 0.0  # so the first update changes nothing
    while True:
        i = _update_and_find_riser(race, real(t), K[slots[i]], K[slots[j]], real(near))
        near = race.g[i]
        j = _find_partner(race, i, K[slots[i]], max(tol, 4 * _EPS * abs(near + b)))
        if n_iter == limit or j < 0 or not race.g[i] > race.g[j] + race.fall_bar[j]:
            break
        K_ij = np.float64(K[slots[i], j])
        curvature = _curvature(np.float64(diagonal[i]), np.float64(diagonal[j]), K_ij)
        t = min((near - race.g[j]) / curvature, hi[i] - beta[i], beta[j] - lo[j])
        beta[i] = _towards(beta[i], t, hi[i])
        beta[j] = _towards(beta[j], -t, lo[j])
        _set_bars(race, i, beta[i], lo[i], hi[i])
        _set_bars(race, j, beta[j], lo[j], hi[j])
        n_iter += 1
    for k in range(m):
        g[k] = race.g[k] + b
    return n_iter


def _quickest_steps(
    K: _Array, g: _Array, beta: _Array, lo: _Array, hi: _Array, tol: float, limit: int
) -> int:
    """Steps in vectors where they pay. In float64 the lesson's have the last word."""
    is_exact = K.dtype == np.float64
    n_iter = 0
    if len(g) >= _VECTOR_STEPS or not is_exact:
        rows = _RowsOfK(K, np.arange(len(K)), K.diagonal().copy())
        n_iter += _vector_steps(rows, g, beta, lo, hi, tol, limit)
    if is_exact and n_iter < limit:
        n_iter += _pair_steps(_read_only(K), g, beta, lo, hi, tol, limit - n_iter)
    return n_iter


# ==================================================================================================
# 20. Solving by blocks
#
# For a large problem, pick a block of promising variables, compute only their part of K, run SMO on
# it, update g for the βᵢ that moved, and repeat. That is a round. Now and then comes a check, which
# brings every variable's g up to date.
#
# gᵢ − b pulls βᵢ up or down, as in section 2. Here we count that pull as positive if βᵢ can move
# with it, and as negative if it presses βᵢ against a bound. One that is pressed hard will probably
# stay, so we stop watching it until the next check. That is called shrinking.
# ==================================================================================================

_AIM = 0.9  # of tol. Steps aim a little below it, or a check's rounding would often undo them
_ROUND_GAIN = 10  # while others will disturb its answer, a round cuts the violation only so much
_DROPPED, _IN_VIEW, _IN_BLOCK = range(3)  # a variable's role in a round


def _ticket(i: _Index) -> _Array:
    """A lot in (0, 1] for each integer. Multiples of the golden ratio spread most evenly."""
    turns = i * 0.6180339887498949
    lots: _Array = 1 - (turns - np.floor(turns))
    return lots


_inner(_ticket)  # compiled code may call it too, with one integer


@_inner
def _give_best(scores: _Array, count: int, roles: _Index, role: int) -> None:
    """Give the role to `count` variables with about the highest scores, and none that has −∞.

    Bisect for a score that about so many reach, which is much quicker than sorting.
    """
    low, high = np.inf, -np.inf
    for score in scores:
        if score > -np.inf:
            low, high = min(low, score), max(high, score)
    sure = 0  # how many are above `high`
    for _ in range(40):  # after so many halvings, the rest are ties
        middle = (low + high) / 2
        above = 0
        for k in range(len(scores)):
            if scores[k] > middle:
                above += 1
        if above > count:
            low = middle
        else:
            high, sure = middle, above
        if sure >= 0.97 * count:  # close enough: any that come near make up the rest
            break
    spare = count - sure
    for k in range(len(scores)):
        if scores[k] > high:
            roles[k] = role
        elif scores[k] >= low and spare > 0:
            roles[k] = role
            spare -= 1


class _Pulls(NamedTuple):
    """For each watched variable: its pull, and its claim to a place in the block, or else −∞."""

    pull: _Array
    free: _Array
    rising: _Array  # from its lower bound
    falling: _Array


class _Survey(NamedTuple):
    violation: float
    free: int  # the number of free variables
    pulled: int  # and of those that are not pressed
    riser: int  # with the faller, the worst pair
    faller: int


@_compiled
def _survey_pulls(
    watched: _Index, g: _Array, beta: _Array, lo: _Array, hi: _Array, seed: int, out: _Pulls
) -> tuple[float, int, int, int, int]:
    """Fill in the pulls, and return the fields of a _Survey.

    The most pulled are often near copies of each other. So those at a bound draw lots for the
    block, with chances in proportion to the pull.
    """
    floor, ceiling, free_sum = -np.inf, np.inf, 0.0
    riser = faller = free = pulled = 0
    for k, v in enumerate(watched):
        if beta[v] < hi[v] and g[v] > floor:
            floor, riser = g[v], k
        if beta[v] > lo[v] and g[v] < ceiling:
            ceiling, faller = g[v], k
        if lo[v] < beta[v] < hi[v]:
            free_sum += g[v]
            free += 1
    b = free_sum / free if free else (floor + ceiling) / 2
    for k, v in enumerate(watched):
        up = g[v] - b if beta[v] < hi[v] else -np.inf
        down = b - g[v] if beta[v] > lo[v] else -np.inf
        is_free = lo[v] < beta[v] < hi[v]
        lot = _ticket(v + seed)
        out.pull[k] = max(up, down)
        out.free[k] = out.pull[k] if is_free else -np.inf
        out.rising[k] = up / lot if up > 0 and not is_free else -np.inf
        out.falling[k] = down / lot if down > 0 and not is_free else -np.inf
        if out.pull[k] >= 0:
            pulled += 1
    return floor - ceiling, free, pulled, riser, faller


class _Sizes(NamedTuple):
    """How many variables to give each role."""

    in_view: int
    free: int  # with the newcomers, these make the block
    newcomers: int
    takes_all: bool  # whether the block has room for all that are in view


def _round_sizes(watched: int, survey: _Survey, capacity: int) -> _Sizes:
    room = capacity - 2  # the worst pair has places of its own
    in_view = min(2 * survey.pulled + _WATCHED, watched)
    # A round also updates g and computes the free variables' K, so newcomers grow with those costs.
    # Half or twice these shares measure about the same.
    newcomers = max(_NEWCOMERS, in_view // 32, survey.free // 2)
    # Mostly they get the room that is left, but they need some even if the free ones would fill it.
    newcomers = min(newcomers, max(room - survey.free, room // 8))
    takes_all = in_view <= min(survey.free + 2 * newcomers, room)
    return _Sizes(in_view, room - newcomers, newcomers, takes_all)


@_compiled
def _give_roles(pulls: _Pulls, survey: _Survey, sizes: _Sizes, roles: _Index) -> None:
    """Give each watched variable its role."""
    for k in range(len(roles)):
        roles[k] = _DROPPED
    _give_best(pulls.pull, sizes.in_view, roles, _IN_BLOCK if sizes.takes_all else _IN_VIEW)
    if not sizes.takes_all:
        _give_best(pulls.free, sizes.free, roles, _IN_BLOCK)
        _give_best(pulls.rising, sizes.newcomers // 2, roles, _IN_BLOCK)
        _give_best(pulls.falling, sizes.newcomers // 2, roles, _IN_BLOCK)
    roles[survey.riser] = roles[survey.faller] = _IN_BLOCK  # so that every round makes progress


@_compiled
def _with_roles(watched: _Index, roles: _Index, least: int, most: int) -> _Index:
    """watched[(least <= roles) & (roles <= most)], in one call where NumPy would make four."""
    chosen = np.empty(len(watched), np.intp)
    count = 0
    for k in range(len(watched)):
        if least <= roles[k] <= most:
            chosen[count] = watched[k]
            count += 1
    return chosen[:count]


class _Round(NamedTuple):
    watched: _Index
    block: _Index
    outside: _Index  # watched, but not in the block


def _choose_round(watched: _Index, pulls: _Pulls, survey: _Survey, capacity: int) -> _Round:
    """Which variables to go on watching, and which of those, up to `capacity`, make the block."""
    roles = np.empty_like(watched)
    _give_roles(pulls, survey, _round_sizes(len(watched), survey, capacity), roles)
    return _Round(
        watched=_with_roles(watched, roles, _IN_VIEW, _IN_BLOCK),
        block=_with_roles(watched, roles, _IN_BLOCK, _IN_BLOCK),
        outside=_with_roles(watched, roles, _IN_VIEW, _IN_VIEW),
    )


@dataclass(frozen=True)
class _KernelProblem(_Problem):
    """A problem whose variable v stands for row rows[v] of a _Kernel.

    A model with rules of its own for tol or b overrides `needed_tol`, `intercept` or `complaint`.
    """

    kernel: _Kernel
    rows: _Index

    def needed_tol(self, beta: _Array, asked: float) -> float:
        """The violation to reach, given the user's tol and a β that is close to the answer."""
        return asked

    def times(self, kernel: _Kernel, i: _Index, j: _Index, coef: _Array) -> _Array:
        """K[i, j] @ coef, for variables. It skips zeros, and repeats: regression has rows twice."""
        used = np.flatnonzero(coef != 0)
        if not (len(i) and len(used)):
            return np.zeros(len(i))
        rows = self.rows[i]
        if i is j and len(used) == len(j):
            return kernel.sums(rows, rows, coef)
        if not self.has_repeats:
            return kernel.sums(rows, self.rows[j[used]], coef[used])
        is_new = np.append(True, rows[1:] != rows[:-1])
        places: _Index = is_new.cumsum() - 1
        return kernel.sums(rows[is_new], self.rows[j[used]], coef[used])[places]

    @cached_property
    def has_repeats(self) -> bool:
        return bool((self.rows[1:] == self.rows[:-1]).any())


class _Progress(NamedTuple):
    """How far a solve has come."""

    beta: _Array
    n_iter: int
    violation: float
    is_draft: bool = False


_Report = Callable[[_Progress], None]  # it raises KeyboardInterrupt if the solve should stop


class _Known(NamedTuple):
    """A β with its g. Where that comes from float32, `doubt` bounds its error."""

    beta: _Array
    g: _Array
    doubt: _Array | None = None


class _BlockSolver:
    """Takes a problem's β towards the optimum, by the values of `kernel`, which may be rough."""

    _ROUNDS = 200  # the most between checks, in case we have stalled
    _ROUGHLY = 0.05  # the share of the violation to leave, while more rows are still to be checked

    def __init__(
        self,
        problem: _KernelProblem,
        kernel: _Kernel,
        start: _Progress,
        room: float,
        report: _Report,
    ) -> None:
        self.problem = problem
        self.kernel = kernel
        self.beta = start.beta.copy()
        self.n_iter = start.n_iter
        self.report = report
        self.is_draft = kernel.dtype is not np.float64
        self.every = np.arange(len(self.beta))
        self.capacity = min(
            math.isqrt(int(room) // np.dtype(kernel.dtype).itemsize), len(self.beta) + 2
        )
        self._room = np.empty(0, kernel.dtype)
        self._share = self._ROUGHLY if len(self.beta) >= _FIRST_SAMPLE else 0.0

    def rough_error(self) -> float:
        """The usual size of float32's error in g, where its roundings add up at random."""
        if not self.is_draft:
            return 0.0
        terms = self.beta * self.problem.norms
        return _SINGLE_EPS * self.problem.largest_norm * math.sqrt(_dot(terms, terms))

    def samples(self) -> list[_Index]:
        """From a cold start, it pays to solve roughly on a small sample of the rows, then on twice
        as many, and so on. Each model rules out most of the next sample as support vectors."""
        halvings = (len(self.beta) // _FIRST_SAMPLE).bit_length()
        if self.beta.any() or not halvings:
            return []
        lots = _ticket(self.problem.rows)
        return [np.flatnonzero(lots < 0.5**k) for k in range(halvings, 0, -1)]

    def solve_sample(self, sample: _Index) -> None:
        g = self.problem.q.copy()
        g[sample] -= self.problem.times(self.kernel, sample, self.every, self.beta)
        self._rounds(sample, g, self._ROUGHLY)

    def check(self, last: _Known | None) -> _Known:
        """g for every variable: that of the last check, less K times what has moved since."""
        problem = self.problem
        self.beta = problem.feasible(self.beta)
        if last is None or self._rounding_matters(last.beta):
            last = _Known(np.zeros_like(self.beta), problem.q)
        g = last.g - problem.times(self.kernel, self.every, self.every, self.beta - last.beta)
        return _Known(self.beta.copy(), g, last.doubt)

    def _rounding_matters(self, last_beta: _Array) -> bool:
        """Whether rounding in the last check's g could come near tol, or swamp this one's own."""
        before, now = self.problem.most_noise(last_beta), self.problem.most_noise(self.beta)
        allowed = 1e-4 * self.problem.stop.tol  # it adds up over many checks
        has_shrunk = before > 10 * now  # as after a huge warm start
        return has_shrunk or (before + now > allowed and not self.is_draft)

    def improve(self, known: _Known) -> None:
        """Go on from a check."""
        self._rounds(self.every, known.g.copy(), self._share)
        self._share = 0.0

    def _rounds(self, watched: _Index, g: _Array, share: float) -> None:
        """Solve blocks of the watched variables, until `share` of their violation is left."""
        problem, beta = self.problem, self.beta
        aim = _AIM * problem.stop.tol
        if len(watched) <= min(_ONE_BLOCK, self.capacity):
            self._solve_block(watched, g, aim)
            return
        for count in range(self._ROUNDS):
            pulls = _Pulls(*np.empty((4, len(watched))))
            found = _survey_pulls(watched, g, beta, problem.lo, problem.hi, self.n_iter, pulls)
            survey = _Survey(*found)
            self.report(_Progress(beta, self.n_iter, survey.violation, self.is_draft))
            if count == 0:
                aim = max(aim, share * survey.violation)
            goal = max(aim, self.rough_error())
            if not survey.violation > goal or self.n_iter >= problem.stop.limit:
                return
            if not self.is_draft:
                problem.require_bounded(g, beta, count)
            watched, block, outside = _choose_round(watched, pulls, survey, self.capacity)
            if len(outside):
                goal = max(goal, survey.violation / _ROUND_GAIN)
            change = self._solve_block(block, g, goal)
            if not (len(outside) and change.any()):
                return
            g[outside] -= problem.times(self.kernel, outside, block, change)

    def _solve_block(self, block: _Index, g: _Array, tol: float) -> _Array:
        """Run SMO on these variables, which keeps their part of g up to date. Return β's change."""
        problem, m = self.problem, len(block)
        if len(self._room) < m * m:  # new memory costs more than kernel values do, so use it again
            self._room = np.empty(0)  # let go of the old before taking the new
            self._room = np.empty(min(4 * m, self.capacity) ** 2, self.kernel.dtype)
        K = cast(_Array, self._room[: m * m].reshape(m, m))  # these steps take float32 too
        rows = problem.rows[block]
        self.kernel.fill(rows, rows, K)
        own_g, own_beta = g[block], self.beta[block]
        enough_for_a_newton_step = m * m // 6 + 20_000
        limit = min(problem.stop.limit - self.n_iter, enough_for_a_newton_step)
        self.n_iter += _with_newton_steps(self._pair_steps)(
            K, own_g, own_beta, problem.lo[block], problem.hi[block], tol, limit
        )
        change = own_beta - self.beta[block]
        g[block], self.beta[block] = own_g, own_beta
        return change

    def _pair_steps(
        self, K: _Array, g: _Array, beta: _Array, lo: _Array, hi: _Array, tol: float, limit: int
    ) -> int:
        n_iter = _quickest_steps(K, g, beta, lo, hi, tol, limit)
        if n_iter == limit:  # a hard block can take long, so stay in touch
            self.report(_Progress(self.beta, self.n_iter, math.nan, self.is_draft))
        return n_iter


# ==================================================================================================
# 21. Drafts in float32
#
# A draft finds a good β quickly, by any means. It has no say in the proof, so it may cut corners,
# and it gives up where they cost too much. This one is section 20 with float32's values, which take
# less than half the time to compute and to step through.
# ==================================================================================================


class _Draft(NamedTuple):
    beta: _Array
    n_iter: int
    known: _Known | None = None  # its own g, if that is worth having


def _wants_float32(problem: _KernelProblem) -> bool:
    n = len(problem.rows)
    is_large = n > _ONE_BLOCK and n * n * problem.kernel.cost > _DRAFT_WORK
    return is_large and problem.kernel.rough is not problem.kernel


def _float32_draft(
    problem: _KernelProblem, start: _Progress, cache: _Cache, report: _Report
) -> _Draft:
    """Go on until the violation is within tol or within float32's error, or the budget is spent.

    That error grows with β. If it nears the violation that we began with, the draft is worthless.
    """
    most_checks = 30  # it usually takes two to five
    most_steps = 50 * len(start.beta)  # more means an ill-conditioned K, whose digits all count
    stop = _Stop(problem.stop.tol, min(problem.stop.limit, start.n_iter + most_steps))
    kernel = cache.keeping(problem.kernel.rough, problem.rows)
    solver = _BlockSolver(replace(problem, stop=stop), kernel, start, cache.block_room(), report)
    samples = solver.samples()
    known = solver.check(None)
    worthless = max(_violation(known.g, known.beta, problem.lo, problem.hi), stop.tol) / 10
    for sample in samples:
        if solver.rough_error() < worthless:
            solver.solve_sample(sample)
    for count in itertools.count():
        if not solver.rough_error() < worthless:
            return _Draft(start.beta, solver.n_iter)
        known = solver.check(known)
        violation = _violation(known.g, known.beta, problem.lo, problem.hi)
        is_spent = solver.n_iter >= stop.limit or count == most_checks
        if is_spent or not violation > max(stop.tol, 2 * solver.rough_error()):
            break
        solver.improve(known)
    if not np.isfinite(known.g).all():
        return _Draft(start.beta, solver.n_iter)
    doubt = problem.kernel.rough.roughness[problem.rows] * problem.noise(known.beta) / _EPS
    return _Draft(known.beta, solver.n_iter, known._replace(doubt=doubt))


# ==================================================================================================
# 22. Drafts with w in hand
#
# With the linear kernel we can hold w = Σ βᵢxᵢ itself. Then gᵢ = qᵢ − xᵢ·w costs one dot product,
# and a pass over all rows costs one pass over X. These two drafts need a few dozen passes, however
# many rows there are. Each counts a pass as a step.
# ==================================================================================================


def _balanced(problem: _Problem, beta: _Array) -> _Array:
    """A draft's Σβ is only close to Δ. Let the free variables make up the rest between them."""
    free = np.flatnonzero((problem.lo < beta) & (beta < problem.hi))
    beta = beta.copy()
    if len(free):
        delta = beta[free].sum() + problem.drift(beta)
        among_free = _Dual(problem.q[free], problem.lo[free], problem.hi[free], delta)
        beta[free] = _project(beta[free], among_free)
    return problem.feasible(beta)


class _Plane(NamedTuple):
    w: _Array
    pull: _Array  # q − Xw − b
    unrest: float  # the most that the last full Newton step would have changed any f


@dataclass(frozen=True)
class _Leash:
    """For few features: Newton's method in (w, b), on an augmented Lagrangian. (Yan and Li, "An
    efficient augmented Lagrangian method for support vector machine", 2020)

    Add ‖β − anchor‖² / 2σ to the objective, which ties β to an anchor. Then the KKT conditions say

        β = clip(anchor + σ (q − Xw − b))    where    w = Xᵀβ  and  Σβ = 0.

    The first gives β from (w, b). The other two are then equations in (w, b) alone, only one more
    than there are features, and they set the gradient of a convex function to zero. Its Hessian is
    σ AᵀA plus 1 for each entry of w, where A has a row (xᵢ, 1) for each βᵢ that is not clipped.

    Solve them, move the anchor to that β, lengthen the leash σ, and repeat. An anchor that no
    longer moves is the optimum.
    """

    problem: _KernelProblem
    kernel: _LinearKernel
    anchor: _Array
    sigma: float

    def unclipped(self, pull: _Array) -> _Array:
        return self.anchor + self.sigma * pull

    def direction(self, wanted: _Array, w_error: _Array, sum_error: float) -> _Array:
        """Newton's step for (w, b), given the unclipped β, and its Xᵀβ − w and Σβ."""
        problem, d = self.problem, len(w_error)
        is_free = (problem.lo < wanted) & (wanted < problem.hi)
        H = np.zeros((d + 2, d + 2))  # as in section 10, its last column is the right-hand side
        H[:-1, :-1] = self.sigma * self.kernel.moments(problem.rows[is_free])
        H[range(d), range(d)] += 1
        H[d, d] += 1e-3 * self.sigma  # in case no βᵢ is free
        H[:-1, -1] = np.append(w_error, sum_error)
        _cholesky(H)
        step = np.full(d + 2, -1.0)
        _solve_triangle(H, step)
        return step[:-1]

    def length(self, wanted: _Array, w: _Array, dw: _Array, df: _Array) -> float:
        """Halve a step that changes w by dw and f by df, until it does not far overshoot."""

        def slope(t: float) -> float:
            beta = (wanted - (t * self.sigma) * df).clip(self.problem.lo, self.problem.hi)
            return _dot(w + t * dw, dw) - _dot(beta, df)

        allowed = -0.3 * slope(0.0)  # on a parabola, such a step still gains 90% of the most
        most_halvings = 30
        for t in 0.5 ** np.arange(most_halvings):
            if not slope(t) > allowed:
                break
        return float(t)

    def newton_steps(self, w: _Array, pull: _Array) -> Iterator[_Plane]:
        """Each step in turn, from a w and its pulls q − Xw − b."""
        problem, kernel = self.problem, self.kernel
        last, implied_w = np.zeros(len(pull)), np.zeros(len(w))
        while True:
            wanted = self.unclipped(pull)
            beta = wanted.clip(problem.lo, problem.hi)
            moved = np.flatnonzero(beta != last)  # after the first step, only a few have
            implied_w += kernel.normal(problem.rows[moved], beta[moved] - last[moved])
            last = beta
            step = self.direction(wanted, implied_w - w, beta.sum())
            dw, db = step[:-1], step[-1]
            df = kernel.products(problem.rows, dw) + db
            t = self.length(wanted, w, dw, df)
            w, pull = w + t * dw, pull - t * df
            yield _Plane(w, pull, _largest(df))


def _newton_draft(
    problem: _KernelProblem, kernel: _LinearKernel, start: _Progress, report: _Report
) -> _Draft:
    """Take Newton steps on ever longer leashes, each four times the last, and keep the best β.

    A pull of (hi − lo) / σ takes a βᵢ across its box, so a leash sorts out pulls of that size. The
    first suits the usual pull at the start. Steps on it need only be exact to a tenth of that.
    """
    most_leashes, most_steps = 10, 30  # it usually takes five, of five steps each
    tol, limit = problem.stop
    every = np.arange(len(problem.rows))
    beta, n_iter = start.beta, start.n_iter
    w = kernel.normal(problem.rows[beta != 0], beta[beta != 0])
    g = problem.q - kernel.products(problem.rows, w)
    best, least = beta, _objective(g, beta, problem.q)
    pull = g - _intercept(g, beta, problem.lo, problem.hi)
    usual_pull = float(np.median(abs(pull))) + tol
    first_sigma = float(np.median(problem.hi - problem.lo)) / 2 / usual_pull
    for stretch in 4.0 ** np.arange(most_leashes):
        violation = _violation(g, beta, problem.lo, problem.hi)
        if not violation > tol or n_iter >= limit:
            break
        leash = _Leash(problem, kernel, beta, first_sigma * stretch)
        settled = max(tol / 100, usual_pull / stretch / 10)
        for plane in itertools.islice(leash.newton_steps(w, pull), min(most_steps, limit - n_iter)):
            n_iter += 1
            report(_Progress(beta, n_iter, violation, is_draft=True))
            if not plane.unrest > settled:
                break
        w, pull = plane.w, plane.pull
        beta = _balanced(problem, leash.unclipped(pull).clip(problem.lo, problem.hi))
        g = problem.q - problem.times(kernel, every, every, beta)
        if _objective(g, beta, problem.q) < least:
            best, least = beta, _objective(g, beta, problem.q)
        elif plane.unrest > settled and best is not start.beta:
            break  # it used to gain, but now fails to settle: rounding has caught up with it
    return _Draft(best, n_iter)


def _try_blocks(problem: _KernelProblem, start: _Progress, steps: int, report: _Report) -> _Draft:
    """Section 20, for no more than so many steps."""
    stop = _Stop(problem.stop.tol, min(problem.stop.limit, start.n_iter + steps))
    solver = _BlockSolver(replace(problem, stop=stop), problem.kernel, start, _BLOCK_BYTES, report)
    for sample in solver.samples():
        if solver.n_iter < stop.limit:
            solver.solve_sample(sample)
    known = None
    most_checks = 10
    for _ in range(most_checks):
        known = solver.check(known)
        is_optimal = _violation(known.g, known.beta, problem.lo, problem.hi) <= stop.tol
        if is_optimal or solver.n_iter >= stop.limit:
            break
        solver.improve(known)
    return _Draft(solver.beta, solver.n_iter)


class _Coordinates(NamedTuple):
    """What a sweep over sparse rows reads, and the β and w that it changes."""

    X: _Entries
    rows: _Index
    squares: _Array  # by row
    q: _Array
    lo: _Array
    hi: _Array
    beta: _Array
    w: _Array


@_compiled
def _coordinate_sweep(
    at: _Coordinates, watched: _Index, b: float, rho: float, excess: float, pressed: float
) -> tuple[int, float, float]:
    """For sparse text: move one βᵢ at a time. (Hsieh, Chang, Lin, Keerthi and Sundararajan, "A dual
    coordinate descent method for large-scale linear SVM", 2008)

    Alone it cannot keep Σβ = Δ. So charge b for each unit of the excess, and ½ρ · excess² besides.
    Along βᵢ that makes a parabola with slope −(gᵢ − b − ρ · excess) and curvature ‖xᵢ‖² + ρ. After
    a sweep b takes up ρ · excess, and so it tends to the price that leaves none: the intercept.

    A variable whose pull is below −`pressed` is no longer watched, and the rest move to the front.
    Return how many those are, the worst pull, and the excess.
    """
    count, worst_pull = 0, 0.0
    for k in range(len(watched)):
        v = watched[k]
        row = at.rows[v]
        up = at.q[v] - _sparse_dot(at.X, row, at.w) - b - rho * excess
        rise = up if at.beta[v] < at.hi[v] else -np.inf
        fall = -up if at.beta[v] > at.lo[v] else -np.inf
        pull = max(rise, fall)
        if pull > -pressed:
            watched[count] = v
            count += 1
        if pull > 0:
            worst_pull = max(worst_pull, pull)
            new = min(max(at.beta[v] + up / (at.squares[row] + rho), at.lo[v]), at.hi[v])
            _add_sparse_row(at.X, row, new - at.beta[v], at.w)
            excess += new - at.beta[v]
            at.beta[v] = new
    return count, worst_pull, excess


def _coordinate_draft(
    problem: _KernelProblem, kernel: _LinearKernel, X: _Entries, start: _Progress, report: _Report
) -> _Draft:
    """Sweep all variables, then only the watched ones until their worst pull meets a goal, and so
    on. The goal is a quarter of the worst pull among all, and never rises."""
    n, rows, tol = len(problem.rows), problem.rows, problem.stop.tol
    beta, n_iter = start.beta.copy(), start.n_iter
    w = kernel.normal(rows[beta != 0], beta[beta != 0])
    at = _Coordinates(X, rows, kernel.diagonal, problem.q, problem.lo, problem.hi, beta, w)
    b = 0.0
    if beta.any():
        b = _intercept(problem.q - kernel.products(rows, w), beta, problem.lo, problem.hi)
    rho = 0.03 * float(np.median(_sample(problem.norms))) ** 2 + _TINY  # small beside ‖xᵢ‖²
    shuffler = np.random.default_rng(0)  # in a fixed order it would need many more sweeps
    watched = np.arange(n)
    excess, worst_pull, goal = 0.0, math.inf, math.inf
    visits, most_visits = 0, 100 * n
    while visits < most_visits and n_iter < problem.stop.limit:
        shuffler.shuffle(watched)
        is_whole = len(watched) == n
        count, worst_pull, excess = _coordinate_sweep(at, watched, b, rho, excess, worst_pull / 2)
        b += rho * excess
        n_iter += 1
        visits += len(watched) + 100  # Python's time for a sweep is worth that many
        report(_Progress(beta, n_iter, 2 * worst_pull, is_draft=True))
        if is_whole and not worst_pull > tol / 4:
            break
        if is_whole:
            goal = min(goal, max(worst_pull, tol) / 4)
        watched = watched[:count] if worst_pull > goal else np.arange(n)
    beta = _balanced(problem, beta)
    has_gained = _linear_objective(problem, kernel, beta) < _linear_objective(
        problem, kernel, start.beta
    )
    return _Draft(beta if has_gained else start.beta, n_iter)


def _linear_objective(problem: _KernelProblem, kernel: _LinearKernel, beta: _Array) -> float:
    w = kernel.normal(problem.rows[beta != 0], beta[beta != 0])
    return _dot(w, w) / 2 - _dot(problem.q, beta)


def _linear_draft(
    problem: _KernelProblem, kernel: _LinearKernel, start: _Progress, report: _Report
) -> _Draft:
    """Whichever draft suits the shape of X, if any does."""
    n, d = len(problem.rows), kernel.features
    if n < _LINEAR_DRAFT or problem.is_unlimited:
        return _Draft(start.beta, start.n_iter)
    if d > min(_NEWTON_SHAPE * n, _NEWTON_FEATURES):
        if isinstance(kernel.points, _Entries):
            return _coordinate_draft(problem, kernel, kernel.points, start, report)
    elif problem.delta == 0:  # a one-class model is as quick by blocks
        # With few support vectors blocks are far quicker, so give them a tenth of Newton's time.
        newton_time = n * (d + 100) ** 2 / 5e7  # in first tries, by a rough fit to measurements
        steps = int(_FIRST_TRY * (1 + newton_time / 10))
        beta, n_iter, _ = _try_blocks(problem, start, steps, report)
        return _newton_draft(problem, kernel, start._replace(beta=beta, n_iter=n_iter), report)
    return _Draft(start.beta, start.n_iter)


# ==================================================================================================
# 23. Finishing and proving
#
# Whatever a draft has done, section 20 goes on from there in float64, and _judge sees a g for every
# variable. After a good draft it takes no steps, and all that is left is the proof.
# ==================================================================================================


def _screened(problem: _KernelProblem, known: _Known) -> _Known:
    """Find in float64 each gᵢ that the certificate can depend on.

    A variable with βᵢ = 0 that is pressed against its bound adds nothing to the objective or the
    gap, and is not an end of the bracket. If it is pressed by more than its doubt, float32's gᵢ
    shows that, and can stay. Every other gᵢ is exact on return, with a doubt of zero. Later checks
    only add exact changes to g, so each doubt holds until this finds that it matters.

    The new values also show how far off float32 really was. If that is not small beside the doubt,
    nothing of float32's stays.
    """
    beta, g, doubt = known
    if doubt is None:
        return known
    lo, hi = problem.lo, problem.hi
    # The true floor and ceiling, and so b, lie between these two.
    lowest = min(_bracket(g - doubt, beta, lo, hi))
    highest = max(_bracket(g + doubt, beta, lo, hi))
    may_rise = (beta < hi) & (g + doubt >= lowest)
    may_fall = (beta > lo) & (g - doubt <= highest)
    matters = (beta != 0) | may_rise | may_fall
    support = np.flatnonzero(beta != 0)
    exact = g.copy()

    def compute(v: _Index) -> None:
        exact[v] = problem.q[v] - problem.times(problem.kernel, v, support, beta[support])

    is_due = matters & (doubt > 0)
    if len(support) and is_due[support].all():  # among themselves, K is symmetric
        compute(support)
        compute(np.flatnonzero(is_due & (beta == 0)))
    else:
        compute(np.flatnonzero(is_due))
    if (abs(exact - g) <= doubt / 10).all():
        return _Known(beta, exact, np.where(is_due, 0, doubt))
    compute(np.flatnonzero(~is_due & (doubt > 0)))
    return _Known(beta, exact)


def _draft(problem: _KernelProblem, start: _Progress, cache: _Cache, report: _Report) -> _Draft:
    if isinstance(problem.kernel, _LinearKernel):
        return _linear_draft(problem, problem.kernel, start, report)
    if _wants_float32(problem):
        return _float32_draft(problem, start, cache, report)
    return _Draft(start.beta, start.n_iter)


def _finish(problem: _KernelProblem, draft: _Draft, cache: _Cache, report: _Report) -> _Checks:
    """SMO by blocks as a solver, in float64."""
    known = draft.known
    # After a float32 draft few steps are left, and the cache holds its rows, for the next C.
    kernel = cache.keeping(problem.kernel, problem.rows) if known is None else problem.kernel
    start = _Progress(draft.beta, draft.n_iter, math.nan)
    solver = _BlockSolver(problem, kernel, start, cache.block_room(), report)
    for sample in solver.samples():
        solver.solve_sample(sample)
    while True:
        known = _screened(problem, solver.check(known))
        yield solver.n_iter, known.beta, known.g
        solver.improve(known)


def _descend(problem: _KernelProblem, draft: _Draft, report: _Report) -> _Checks:
    """Projected gradient descent, which needs all of K."""
    _require_room("solver='pgd'", len(problem.rows) ** 2, "Use solver='smo'.")
    K = problem.kernel.block(problem.rows, problem.rows).astype(float, copy=False)
    for n_iter, beta, g in _accelerated_descent(K.T, problem, draft.beta.copy()):
        report(_Progress(beta, draft.n_iter + n_iter, math.nan))
        yield draft.n_iter + n_iter, beta, g


def _solve_one(
    problem: _KernelProblem, solver: str, start: _Progress, cache: _Cache, report: _Report
) -> tuple[_Answer, str]:
    """The answer, and what to warn of. The problem may ask for a lower tol once it is close."""
    asked = problem.stop.tol
    draft = _Draft(problem.feasible(start.beta), start.n_iter)
    if solver == "smo":
        draft = _draft(problem, start._replace(beta=draft.beta), cache, report)
    while True:
        if solver == "smo":
            answer = problem.solve(_finish(problem, draft, cache, report))
        else:
            answer = problem.solve(_descend(problem, draft, report))
        needed = problem.needed_tol(answer.beta, asked) if answer.converged else asked
        if not needed < problem.stop.tol:
            return answer, problem.complaint(answer)
        problem = replace(problem, stop=problem.stop._replace(tol=needed))
        draft = _Draft(answer.beta, answer.n_iter)


# ==================================================================================================
# 24. Many problems
#
# k classes make k(k − 1)/2 problems, perhaps tens of thousands. So a model's variables are laid end
# to end in flat arrays, and so are their answers.
# ==================================================================================================


class _Layout(NamedTuple):
    """Which row and which problem each variable belongs to."""

    rows: _Index  # each variable's row of the kernel
    coef_rows: _Index  # and its row of dual_coef_
    edges: _Index  # problem k has the variables from edges[k] up to edges[k + 1]
    classes: _Index  # each row's class, or −1 if it takes no part

    @property
    def sizes(self) -> _Index:
        return np.diff(self.edges)

    def part(self, k: int) -> slice:
        return slice(self.edges[k], self.edges[k + 1])


def _single_layout(n: int, repeats: int = 1) -> _Layout:
    """One problem, in which each of n rows has so many variables, side by side."""
    rows = np.arange(n).repeat(repeats)
    return _Layout(rows, np.zeros_like(rows), _edges([len(rows)]), np.zeros(n, np.intp))


def _pairs_layout(classes: _Index, k: int) -> _Layout:
    """A problem for each pair of classes (0, 1), (0, 2) … with the first class's rows first.

    A point meets k − 1 other classes, and dual_coef_ has a row for each, in order. For three:

        problem             (0, 1)    (0, 2)    (1, 2)
        a point's class      0  1      0  2      1  2
        its row there        0  0      1  0      1  1
    """
    members = np.argsort(classes, kind="stable")[np.count_nonzero(classes < 0) :]
    counts = np.bincount(classes[members], minlength=k)
    first, second = np.triu_indices(k, 1)
    sides = np.column_stack([first, second]).ravel()
    coef_rows = np.column_stack([second - 1, first]).ravel().repeat(counts[sides])
    rows = members[_ranges(_edges(counts)[sides], counts[sides])]
    return _Layout(rows, coef_rows, _edges(counts[first] + counts[second]), classes)


@dataclass(frozen=True)
class _Problems:
    """All that a model states: its duals, end to end, and how to read their answers."""

    dual: _Dual
    layout: _Layout
    kind: type[_KernelProblem] = _KernelProblem  # which has the rules for tol and b
    offset: float = 0.0  # if the targets were scaled, the user's f is offset + unit · f
    unit: float = 1.0
    attributes: Mapping[str, object] = field(default_factory=dict)  # to record beside the answers


@dataclass(frozen=True)
class _Answers:
    """Like an _Answer, with β and g for each variable, and the rest for each problem."""

    beta: _Array
    g: _Array
    b: _Array
    objective: _Array
    violation: _Array
    gap: _Array
    n_iter: _Index
    converged: _Mask
    complaint: str = ""

    def put(self, k: int | _Index, v: slice | _Index, found: "_Answer | _Answers") -> None:
        """Fill in the problems k, whose variables are v."""
        self.beta[v], self.g[v] = found.beta, found.g
        self.b[k], self.objective[k] = found.b, found.objective
        self.violation[k], self.gap[k] = found.violation, found.gap
        self.n_iter[k], self.converged[k] = found.n_iter, found.converged


def _unanswered(start: _Array, count: int) -> _Answers:
    b, objective, violation, gap = np.full((4, count), np.nan)
    n_iter, converged = np.zeros(count, np.intp), np.zeros(count, bool)
    return _Answers(
        start.copy(), np.empty(len(start)), b, objective, violation, gap, n_iter, converged
    )


# ==================================================================================================
# 25. Small problems in one loop
#
# For a small pair of classes, NumPy's calls would cost more than the solving, and threads would
# queue for Python's lock. So one compiled loop takes many of them, and NumPy then proves them all
# at once. Any that it has not finished go on by blocks, from where they are.
# ==================================================================================================


class _Flat(NamedTuple):
    """Small problems end to end, for compiled code, which changes their β, g and n_iter."""

    edges: _Index
    rows: _Index  # of the dense points, or of the shared K
    diagonal: _Array
    q: _Array
    lo: _Array
    hi: _Array
    beta: _Array
    g: _Array
    n_iter: _Index


class _Pair(NamedTuple):
    """One of those problems. Most of its variables never move, so they are let in only when they
    are pulled. Until then a variable has no row of K, and a box of [0, 0]."""

    rows: _Index
    q: _Array
    lo: _Array
    hi: _Array
    beta: _Array
    g: _Array
    K: _RowsOfK
    open_lo: _Array  # the boxes so far
    open_hi: _Array


class _Room(NamedTuple):
    """Arrays that are long enough for the largest problem, and serve each in turn."""

    values: _Array
    slots: _Index
    picks: _Index
    picked_rows: _Index
    lo: _Array
    hi: _Array


class _Sweeper(NamedTuple):
    """What compiled code needs to sweep dense points by itself."""

    numbers: _Numbers
    points: _DensePoints
    columns: _DenseColumns  # with room for the largest problem
    nowhere: _Output


@_inner
def _pick_newcomers(pair: _Pair, used: int, picks: _Index) -> tuple[int, float]:
    """Choose some pulled variables that are not yet in. Return how many, and the violation.

    Deal the variables into heats, and from each take the one most pulled up, and most pulled down.
    """
    g, beta, lo, hi = pair.g, pair.beta, pair.lo, pair.hi
    floor, ceiling, b = -np.inf, np.inf, np.nan
    for k in range(len(g)):
        floor = max(floor, g[k] if beta[k] < hi[k] else -np.inf)
        ceiling = min(ceiling, g[k] if beta[k] > lo[k] else np.inf)
        b = g[k] if lo[k] < beta[k] < hi[k] else b
    if math.isnan(b):  # none is free
        b = (floor + ceiling) / 2
    heats = 3 * max(used // 16, 2)  # for about a third as many as are in, in a sweep's sixes
    count = 0
    for heat in range(heats):
        riser = faller = -1
        highest = lowest = b
        for k in range(heat, len(g), heats):
            if g[k] > highest and pair.open_hi[k] < hi[k]:
                riser, highest = k, g[k]
            if g[k] < lowest and pair.open_lo[k] > lo[k]:
                faller, lowest = k, g[k]
        for k in riser, faller:
            if k >= 0:
                picks[count] = k
                count += 1
    return count, floor - ceiling


@_inner
def _let_in(pair: _Pair, picks: _Index, used: int, their_rows: _Index) -> None:
    """Open these variables' boxes, give them the next slots, and note their rows."""
    for t in range(len(picks)):
        k = picks[t]
        pair.K.slots[k] = used + t
        pair.open_lo[k], pair.open_hi[k] = pair.lo[k], pair.hi[k]
        their_rows[t] = pair.rows[k]


@_inner
def _pick_start(pair: _Pair, picks: _Index) -> int:
    """Shut every box, and choose the variables that a warm start has moved. Return how many."""
    count = 0
    for k in range(len(picks)):
        pair.K.slots[k], pair.open_lo[k], pair.open_hi[k] = 0, 0.0, 0.0
        if pair.beta[k] != 0:
            picks[count] = k
            count += 1
    return count


@_inner
def _set_downhill(pair: _Pair) -> None:
    """g = q − Kβ. Compiled, K @ β would need SciPy. q comes last, or huge terms swallow it."""
    g = pair.g
    for i in range(len(g)):
        g[i] = 0.0
    for j, factor in enumerate(pair.beta):
        if factor != 0:
            row = pair.K.values[pair.K.slots[j]]
            for i in range(len(g)):
                g[i] -= factor * row[i]
    for i in range(len(g)):
        g[i] += pair.q[i]


@_compiled
def _step_each(
    flat: _Flat, shared: _Reals | None, sweeper: _Sweeper | None, stop: _Stop, room: _Room
) -> None:
    """Solve each problem in rounds: let some variables in, get their rows of K, and take steps.

    The rows come from the `shared` K, or else from the `sweeper`. Numba leaves out the code for
    whichever is None. It is all one function, as each level of calls compiles the sweep again.
    """
    aim = _AIM * stop.tol
    for k in range(len(flat.n_iter)):
        v = slice(flat.edges[k], flat.edges[k + 1])
        m, rows, beta, g = v.stop - v.start, flat.rows[v], flat.beta[v], flat.g[v]
        K = _RowsOfK(room.values[: m * m].reshape(m, m), room.slots[:m], flat.diagonal[v])
        pair = _Pair(rows, flat.q[v], flat.lo[v], flat.hi[v], beta, g, K, room.lo[:m], room.hi[:m])
        if sweeper is not None:
            own = sweeper.columns
            columns = _DenseColumns(own.raw, rows, own.halves, own.panels, own.tile_width)
            _fill_dense_columns(sweeper.points, columns)
        most_steps = 1000 + 4 * m  # a problem that needs more needs Newton's
        steps_left = min(stop.limit, most_steps)
        count = _pick_start(pair, room.picks[:m])
        used = int(np.intp(0))  # for a plain 0, Numba would compile the helpers a second time
        violation, is_first = np.inf, True
        while violation > aim:
            picked_rows, new_rows = room.picked_rows[:count], K.values[used : used + count]
            _let_in(pair, room.picks[:count], used, picked_rows)
            if shared is not None:
                _gather(shared, picked_rows, rows, new_rows)
            if sweeper is not None:
                no = sweeper.nowhere
                out = _Output(new_rows, 0, no.coef, no.sums, no.row_coef, no.column_sums)
                _dense_sweep(sweeper.numbers, sweeper.points, picked_rows, columns, out)
            used += count
            if is_first:  # that round only finds g
                _set_downhill(pair)
                is_first = False
            else:
                tol = max(aim, violation / _ROUND_GAIN) if count > 0 else aim
                taken = _vector_steps(K, g, beta, pair.open_lo, pair.open_hi, tol, steps_left)
                flat.n_iter[k] += taken
                steps_left -= taken
                if steps_left == 0 or count == taken == 0:
                    break
            count, violation = _pick_newcomers(pair, used, room.picks)
        _set_downhill(pair)


def _certify_each(flat: _Flat, tol: float) -> _Answers:
    """Section 2's proof, for all these problems at once. Each has Δ = 0."""
    q, lo, hi, beta, g = flat.q, flat.lo, flat.hi, flat.beta, flat.g
    starts, sizes = flat.edges[:-1], np.diff(flat.edges)

    def total(terms: _Array | _Mask) -> _Array:
        return np.add.reduceat(terms, starts, dtype=float)

    floor = np.maximum.reduceat(np.where(beta < hi, g, -np.inf), starts)
    ceiling = np.minimum.reduceat(np.where(beta > lo, g, np.inf), starts)
    violation = np.maximum(floor - ceiling, 0)
    ends = np.array([floor, ceiling])
    middle = ends.sum(axis=0, where=np.isfinite(ends)) / np.isfinite(ends).sum(axis=0).clip(1)
    is_free = (lo < beta) & (beta < hi)
    b = np.where(total(is_free) > 0, total(np.where(is_free, g, 0)) / total(is_free), middle)
    pull = g - b.repeat(sizes)
    end = np.where(pull > 0, hi, lo)
    largest = np.maximum.reduceat(abs(beta), starts).repeat(sizes)
    gap = total(pull * (np.where(np.isinf(end), np.sign(end) * largest, end) - beta))
    rounding = _SUM_ROUNDING * total(abs(beta))
    # One with a βᵢ that is free only by rounding is left for _Problem.tidied.
    is_untidy = is_free & (np.minimum(beta - lo, hi - beta) <= rounding.repeat(sizes))
    converged = (violation <= tol) & (abs(total(beta)) <= rounding) & (total(is_untidy) == 0)
    objective = -0.5 * total(beta * (q + g))
    return _Answers(
        beta, g, b, objective, violation, gap, flat.n_iter, converged & np.isfinite(gap)
    )


def _neighbourhoods(layout: _Layout) -> list[_Index]:
    """Cut the classes into runs, and group the small problems by the runs of their two classes."""
    small = np.flatnonzero(layout.sizes <= _ONE_BLOCK)  # since all of their K is computed
    counts = np.bincount(layout.classes[layout.classes >= 0])
    run = _edges(counts)[:-1] // _CLASS_RUN
    first, second = np.triu_indices(len(counts), 1)
    keys = run[first[small]] * (run[-1] + 1) + run[second[small]]
    return [small[keys == key] for key in np.unique(keys)]


def _batches(layout: _Layout, cost: float, team: _Team) -> list[_Index]:
    """The small problems, in batches that are short enough for Ctrl-C, and for sharing."""
    small = np.flatnonzero(layout.sizes <= _SMALL_PAIR)
    if not len(small):
        return []
    set_up = 1e5  # the work of any problem, however small
    work = np.cumsum(layout.sizes[small] ** 2 * cost / 4 + set_up)  # a quarter of K is usual
    most = min(_PIECE_WORK, max(work[-1] / team.size / 2, _SHARED_WORK))
    return np.split(small, np.flatnonzero(np.diff(work // most)) + 1)


def _solve_small(
    problems: _Problems, kernel: _Kernel, stop: _Stop, team: _Team, out: _Answers
) -> None:
    """Take the small problems as far as a few pair steps go. That is mostly all the way.

    Compiled code can read a stored K, and sweep dense points, directly. For any other kernel,
    neighbouring classes share a piece of K.
    """
    dual, layout, route = problems.dual, problems.layout, kernel.dense_route

    def solve(k: _Index) -> None:
        sizes = layout.edges[k + 1] - layout.edges[k]
        v = _ranges(layout.edges[k], sizes)
        rows = layout.rows[v]
        flat = _Flat(
            edges=_edges(sizes),
            rows=rows,
            diagonal=kernel.diagonal[rows],
            q=dual.q[v],
            lo=dual.lo[v],
            hi=dual.hi[v],
            beta=out.beta[v],
            g=np.empty(len(v)),
            n_iter=np.zeros_like(k),
        )
        m = sizes.max()
        slots, picks, picked_rows = np.empty((3, m), np.intp)
        room = _Room(np.empty(m * m), slots, picks, picked_rows, lo=np.empty(m), hi=np.empty(m))
        if route is not None:
            sweeper = _Sweeper(route.numbers, route.points, route.lay_out(rows[:m]), route.nowhere)
            _step_each(flat, None, sweeper, stop, room)
        elif isinstance(kernel, _StoredKernel):
            _step_each(flat._replace(rows=kernel.places[rows]), kernel.by_column, None, stop, room)
        else:
            members, places = np.unique(rows, return_inverse=True)
            shared = _read_only(kernel.block(members, members))
            _step_each(flat._replace(rows=places), shared, None, stop, room)
        out.put(k, v, _certify_each(flat, stop.tol))

    if route is not None or isinstance(kernel, _StoredKernel):
        team.map(solve, _batches(layout, kernel.cost, team))
    else:
        team.map(solve, _neighbourhoods(layout))


# ==================================================================================================
# 26. Solving them all
# ==================================================================================================


class _Method(NamedTuple):
    """How the user wants problems solved."""

    solver: str
    stop: _Stop
    cache_size: float
    verbose: bool


class _Printer:
    """Prints on stderr, after the seconds since it was made."""

    def __init__(self) -> None:
        self._began = self._shown = time.monotonic()

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._began

    @property
    def is_due(self) -> bool:
        """About once a second."""
        return time.monotonic() > self._shown + 1

    def show(self, text: str) -> None:
        self._shown = time.monotonic()
        sys.stderr.write(f"{self.seconds:7.1f} s  {text}\n")


def _describe(k: int, count: int, progress: _Progress, tol: float) -> str:
    parts = [f"problem {k + 1}/{count}", f"{progress.n_iter} steps"]
    if progress.is_draft:
        parts.append("drafting")
    if not math.isnan(progress.violation):
        parts.append(f"violation {progress.violation:.3g} (tol {tol:g})")
    parts.append(f"{np.count_nonzero(progress.beta)} support vectors")
    return "  ".join(parts)


def _solve_all(
    problems: _Problems,
    start: _Array | None = None,
    *,
    kernel: _Kernel,
    method: _Method,
    team: _Team,
    cache: _Cache,
) -> _Answers:
    """Solve every problem. The complaint is that of the one that is furthest from optimal."""
    dual, layout = problems.dual, problems.layout
    count = len(layout.sizes)
    answers = _unanswered(np.zeros(len(dual.q)) if start is None else start, count)
    printer = _Printer()

    def report(k: int, progress: _Progress) -> None:
        team.stop_if_over()
        if method.verbose and printer.is_due:
            printer.show(_describe(k, count, progress, method.stop.tol))

    def solve(k: int) -> str:
        v = layout.part(k)
        rows = layout.rows[v]
        problem = problems.kind(
            dual.q[v],
            dual.lo[v],
            dual.hi[v],
            dual.delta,
            kernel.norms[rows],
            method.stop,
            kernel,
            rows,
        )
        so_far = _Progress(answers.beta[v], int(answers.n_iter[k]), math.nan)
        own_cache = cache if count == 1 else _Cache(method.cache_size)
        answer, complaint = _solve_one(
            problem, method.solver, so_far, own_cache, partial(report, k)
        )
        answers.put(k, v, answer)
        return complaint

    if count > _FEW_PAIRS and method.solver == "smo":
        _solve_small(problems, kernel, method.stop, team, answers)
    left = np.flatnonzero(~answers.converged)
    is_large = layout.sizes[left] > _LARGE_PROBLEM
    large, others = left[is_large].tolist(), left[~is_large].tolist()
    complaints = {k: solve(k) for k in large}
    complaints.update(zip(others, team.map(solve, others), strict=True))
    if method.verbose:
        for k in range(count):
            final = _Progress(answers.beta[layout.part(k)], answers.n_iter[k], answers.violation[k])
            printer.show(_describe(k, count, final, method.stop.tol))
    unhappy = [k for k, complaint in complaints.items() if complaint]
    if not unhappy:
        return answers
    return replace(answers, complaint=complaints[max(unhappy, key=lambda k: answers.violation[k])])


# ==================================================================================================
# 27. Scaling
#
# RBF and the rest measure all features with one ruler. These choose γ, and each feature's unit.
# ==================================================================================================


class _Moments(NamedTuple):
    """Of each column, counting each row as often as its weight."""

    mean: _Array
    variance: _Array


def _moments(about: Callable[[_Array, int], _Array], origin: _Array) -> _Moments:
    """Given about(centre, power), each column's mean of (x − centre)^power.

    Far from zero a mean of x loses the digits that vary, so measure from an origin in the data.
    """
    mean = origin + about(origin, 1)
    variance = about(mean, 2)
    _require(np.isfinite(variance).all(), "The variance of X or y overflows; scale it down.")
    is_only_rounding = np.sqrt(variance) <= 2 * _EPS * abs(mean)
    return _Moments(mean, np.where(is_only_rounding, 0, variance))


def _dense_moments(X: _Array, weight: _Array) -> _Moments:
    share = weight / weight.sum()

    def about(centre: _Array, power: int) -> _Array:
        total = np.zeros(X.shape[1])
        for part in _slices(len(X), _SMALL_PIECE // X.shape[1] + 1):
            total += np.einsum("i,if", share[part], (X[part] - centre) ** power)
        return total

    return _moments(about, X[weight.argmax()])


def _sparse_moments(X: _Sparse, weight: _Array, vocabulary: _Vocabulary) -> _Moments:
    """Of the columns that are in use."""
    columns = vocabulary.find(X.features).astype(np.intp)
    share = (weight / weight.sum()).repeat(np.diff(X.starts))
    has_zeros = np.bincount(columns) < len(X)
    share_of_zeros = np.where(has_zeros, 1 - np.bincount(columns, share), 0)

    def about(centre: _Array, power: int) -> _Array:
        terms = share * (X.values - centre[columns]) ** power
        return np.bincount(columns, terms) + share_of_zeros * (-centre) ** power

    any_value = np.zeros(len(vocabulary))
    any_value[columns] = X.values
    return _moments(about, np.where(has_zeros, 0, any_value))


def _scale_gamma(X: _Table, weight: _Array) -> float:
    """1 / (features · the variance of all X's entries)."""
    share, d = weight / weight.sum(), X.shape[1]

    def dense_about(X: _Array, centre: float, power: int) -> float:
        parts = _slices(len(X), _SMALL_PIECE // d + 1)
        return sum(float(np.einsum("i,if->", share[i], (X[i] - centre) ** power)) for i in parts)

    def sparse_about(X: _Sparse, centre: float, power: int) -> float:
        zeros = d - np.diff(X.starts)
        sums = _row_sums(X, (X.values - centre) ** power) + zeros * (-centre) ** power
        return float(np.einsum("i,i", share, sums))

    def about(centre: _Array, power: int) -> _Array:
        if isinstance(X, _Sparse):
            return np.array([sparse_about(X, centre[0], power) / d])
        return np.array([dense_about(X, centre[0], power) / d])

    origin = np.zeros(1) if isinstance(X, _Sparse) else X[weight.argmax(), :1]
    variance = float(_moments(about, origin).variance[0])
    return 1 / (d * variance) if variance else 1.0


class _Scaling(NamedTuple):
    """What scale=True does to the columns in use. A model stores these as the rows of one array."""

    used: _Array
    offset: _Array
    divisor: _Array


def _find_scaling(X: _Table, weight: _Array) -> tuple[_Scaling, int]:
    """The scaling, and how many columns vary. Sparse data is not centred, so that it stays so."""
    if isinstance(X, _Sparse):
        vocabulary = _Vocabulary(X.features, X.shape[1])
        variance = _sparse_moments(X, weight, vocabulary).variance
        used, offset = vocabulary.used, np.zeros(len(vocabulary))
    else:
        used = np.arange(X.shape[1])
        offset, variance = _dense_moments(X, weight)
    divisor = np.where(variance > 0, np.sqrt(variance), 1)
    return _Scaling(used.astype(float), offset, divisor), int(np.count_nonzero(variance))


def _divided(X: _Table, scaling: _Scaling | None) -> _Table:
    """A column that the fit never saw stays as it is."""
    if scaling is None:
        return X
    if len(scaling.used) == X.shape[1]:
        divisor = scaling.divisor[X.features] if isinstance(X, _Sparse) else scaling.divisor
    else:
        features = X.features if isinstance(X, _Sparse) else np.arange(X.shape[1])
        places = _Vocabulary(scaling.used.astype(np.intp), X.shape[1]).find(features)
        divisor = np.append(scaling.divisor, 1)[places]
    return replace(X, values=X.values / divisor) if isinstance(X, _Sparse) else X / divisor


def _standardised(X: _Table, scaling: _Scaling | None) -> _Table:
    if scaling is None or not scaling.offset.any():
        return _divided(X, scaling)
    centred = _dense(X) - scaling.offset
    centred /= scaling.divisor
    return centred


# ==================================================================================================
# 28. Training data
#
# From the user's data to a _Kernel. None of it depends on C, ε or ν, so the pairs of classes, the
# folds of the probabilities, and a chain of C in `tune` all share it.
# ==================================================================================================

_KernelChoice = str | _KernelFunction  # the user's `kernel`


def _has_formula(kernel: object) -> bool:
    """Whether X is a table of features for this kernel, and γ applies."""
    return not callable(kernel) and kernel != "precomputed"


class _Split(NamedTuple):
    """The row numbers to fit on, and to judge by."""

    train: _Index
    test: _Index


@dataclass(frozen=True)
class _Examples:
    """The user's data, checked."""

    X: _Data
    y: _Values
    weight: _Array
    names: list[str]  # of X's columns, if it had any
    by_column: _Array | None  # Kᵀ, if it was given, or a callable has been asked for it
    splits: Sequence[_Split] = ()  # the user's own folds, if they gave `tune` any


def _read_training_rows(kernel: _KernelChoice, X: object) -> tuple[_Data, _Array | None]:
    """X as this kernel takes it, and Kᵀ if X is K."""
    if callable(kernel):
        return _table("X", X) if _is_table(X) else _items(X), None
    if kernel == "precomputed":
        K, is_skew = _checked_gram("X", X)
        return K, _read_only(K.T) if is_skew else K
    return _rows("X", X), None


def _with_whole_gram(examples: _Examples, kernel: _KernelChoice, most_rows: int) -> _Examples:
    """A callable may be slow, so if K is small, ask for all of it once. Unweighted rows get 0."""
    n = len(examples.weight)
    if not callable(kernel) or n > most_rows:
        return examples
    rows = np.flatnonzero(examples.weight)
    route = _callable_route(kernel, examples.X)
    columns = route.lay_out(rows)
    K = np.zeros((n, n))
    for part in _slices(len(rows), _WHOLE_GRAM**2 // len(rows)):
        K[np.ix_(rows[part], rows)] = route.function(route.lay_out(rows[part]), columns)
    K, is_skew = _checked_gram("The kernel", K)
    return replace(examples, by_column=_read_only(K.T) if is_skew else K)


def _is_narrow(X: _Data) -> bool:
    """Whether this is sparse data that a model keeps dense, and so can save in format 1."""
    least_filled, most_cells = 1 / 32, 2**24
    if not isinstance(X, _Sparse):
        return False
    return math.prod(X.shape) <= min(len(X.values) / least_filled, most_cells)


@dataclass(frozen=True)
class _Training:
    """The rows that have any weight. Row i of the kernel is row rows[i] of the examples."""

    examples: _Examples
    rows: _Index
    weight: _Array
    scaling: _Scaling | None
    choice: _Formula | _KernelChoice  # the user's kernel, with γ settled
    kernel: _Kernel


def _formula_kernel(formula: _Formula, X: _Table, may_move: bool, team: _Team) -> _Kernel:
    if formula.kernel == "linear":
        return _LinearKernel(_packed(X), may_move, team)
    if formula.kernel in _BUILT_IN:
        return _curved_kernel(formula, _packed(X), team)
    return _plain_kernel(_LessonRoute(formula, X), team)


def _callable_kernel(function: _KernelFunction, X: _Data, team: _Team) -> _Kernel:
    kernel = _plain_kernel(_callable_route(function, X), team)
    sample = _sample(np.arange(len(X)))
    _checked_gram("The kernel", kernel.block(sample, sample.copy()))  # a copy, to get both halves
    return kernel


_Solve = Callable[[_Problems], _Answers]


class _Fit(NamedTuple):
    """A model's problems with their answers, and the way to solve others on the same kernel."""

    training: _Training
    problems: _Problems
    answers: _Answers
    solve: _Solve
    C: float


# ==================================================================================================
# 29. Probabilities
#
# A model flatters the rows that it was fitted to. So deal the rows into folds, and find each fold's
# f by a model that is fitted to the others. Then fit a curve from that f to a probability.
# ==================================================================================================


def _splits_by_label(fold: _Index) -> list[_Split]:
    """Hold out each fold in turn. A row whose fold is −1 takes no part."""
    return [
        _Split(np.flatnonzero((fold != k) & (fold >= 0)), np.flatnonzero(fold == k))
        for k in np.unique(fold[fold >= 0])
    ]


def _deal(y: _Values, takes_part: _Mask, folds: int) -> list[_Split]:
    """Shuffled and then sorted by y, the rows are dealt out like cards."""
    rows = np.random.RandomState(0).permutation(np.flatnonzero(takes_part))
    fold = np.full(len(y), -1)
    fold[rows[y[rows].argsort(kind="stable")]] = np.arange(len(rows)) % folds
    return _splits_by_label(fold)


def _training_f(problems: _Problems, answers: _Answers) -> _Array:
    """f for each variable, clipped so that no wild row can outweigh the rest."""
    f = problems.dual.q - answers.g + answers.b.repeat(problems.layout.sizes)
    return f.clip(-10, 10)


def _f_without(
    problems: _Problems, final_f: _Array, weight: _Array, counts: _Index, solve: _Solve
) -> tuple[_Array, str]:
    """f for each variable, by a model that has so many `counts` of each, and its complaint.

    That model should be like the final one. Where C is small, b is set by which class has more C
    in all, and jumps to ±1 if a fold tips the balance. So each class keeps its total C, and f is
    then shifted to agree on average with the final model's, on the rows that it was fitted to.
    """
    dual, sizes = problems.dual, problems.layout.sizes
    pair = np.arange(len(sizes)).repeat(sizes)
    side = np.where(dual.q > 0, 2 * pair, 2 * pair + 1)  # a number for each class of each pair
    fitted_weight = counts * weight
    factor = counts * (np.bincount(side, weight) / np.bincount(side, fitted_weight))[side]
    # A box of [0, 0] leaves a row out, and the solver still finds its g.
    lo = np.where((counts > 0) & (dual.lo < 0), factor * dual.lo, 0)
    hi = np.where((counts > 0) & (dual.hi > 0), factor * dual.hi, 0)
    answers = solve(replace(problems, dual=replace(dual, lo=lo, hi=hi)))
    f = _training_f(problems, answers)
    shift = np.bincount(pair, fitted_weight * (final_f - f)) / np.bincount(pair, fitted_weight)
    return f + np.nan_to_num(shift)[pair], answers.complaint


def _calibrate(
    problems: _Problems, answers: _Answers, weight: _Array, splits: list[_Split], solve: _Solve
) -> tuple[_Array, str]:
    """Each pair's sigmoid, and any complaint of the folds' fits."""
    rows = problems.layout.rows
    final_f = _training_f(problems, answers)
    held, held_f, complaint = [], [], ""
    for train, test in splits:
        counts = np.bincount(train, minlength=len(weight))[rows]
        f, own_complaint = _f_without(problems, final_f, weight[rows], counts, solve)
        held.append(np.flatnonzero(np.isin(rows, test)))
        held_f.append(f[held[-1]])
        complaint = complaint or own_complaint
    order = np.concatenate(held).argsort(kind="stable")
    v, f = np.concatenate(held)[order], np.concatenate(held_f)[order]
    is_positive, own_weight = problems.dual.q[v] > 0, weight[rows[v]]
    edges = v.searchsorted(problems.layout.edges)  # where each pair's held-out variables begin
    parts = [slice(start, stop) for start, stop in itertools.pairwise(edges)]
    return np.array([_fit_sigmoid(f[i], is_positive[i], own_weight[i]) for i in parts]), complaint


def _fit_sigmoids(fit: _Fit) -> tuple[_Array, str]:
    """Calibrate on the user's folds, as far as they split these rows, or else on five of ours."""
    training = fit.training
    place = np.full(len(training.examples.X), -1)
    place[training.rows] = np.arange(len(training.rows))
    splits = [
        _Split(place[train][place[train] >= 0], place[test][place[test] >= 0])
        for train, test in training.examples.splits
    ]
    splits = [split for split in splits if len(split.train) and len(split.test)]
    if not splits:
        classes = fit.problems.layout.classes
        splits = _deal(classes, classes >= 0, folds=5)
    return _calibrate(fit.problems, fit.answers, training.weight, splits, fit.solve)


def _sigmoid(z: _Array) -> _Array:
    return 0.5 + 0.5 * np.tanh(z / 2)


def _fit_sigmoid(f: _Array, is_positive: _Mask, weight: _Array) -> tuple[float, float]:
    """The A and B that make P(y = +1) = sigmoid(A f + B) fit best.

    To keep A finite, a class of m rows aims at (m + 1) / (m + 2), not at 1. (Platt, "Probabilistic
    outputs for support vector machines", 1999)
    """
    if not len(f):
        return 0.0, 0.0
    positives, negatives = np.count_nonzero(is_positive), np.count_nonzero(~is_positive)
    target = np.where(is_positive, (positives + 1) / (positives + 2), 1 / (negatives + 2))
    share = weight / weight.sum()
    prior = float((share * target).sum())
    B_by_size = math.log(prior / (1 - prior))
    mean = float((share * f).sum())
    spread = math.sqrt((share * (f - mean) ** 2).sum())
    if spread < 1e-9:  # f varies only by rounding
        return 0.0, B_by_size
    A, B = _logistic_fit((f - mean) / spread, target, share, B_by_size)
    if A < 0:  # with very few rows, the held-out f can point the wrong way
        return 0.0, B_by_size
    return A / spread, B - A * mean / spread


def _logistic_fit(x: _Array, target: _Array, share: _Array, B: float) -> tuple[float, float]:
    """The A and B of least log loss, by Newton's method from A = 0.

    A full step can overshoot and diverge, so halve it until the loss falls enough. (Lin, Lin and
    Weng, "A note on Platt's probabilistic outputs for support vector machines", 2007)
    """
    terms = np.array([x, np.ones(len(x))])
    weighted = terms * share

    def loss(AB: _Array) -> float:
        z = AB @ terms
        return float(share @ (np.logaddexp(0, z) - target * z))

    AB = np.array([0.0, B])
    now = loss(AB)
    for _ in range(100):
        p = _sigmoid(AB @ terms)
        downhill = weighted @ (target - p)
        step = np.linalg.solve((weighted * (p * (1 - p) + 1e-12)) @ terms.T, downhill)
        promised = float(step @ downhill)
        if not promised > 1e-14:
            break
        t = 1.0
        while (then := loss(AB + t * step)) > now - 1e-4 * t * promised and t > 1e-12:
            t /= 2
        AB, now = AB + t * step, then
    return float(AB[0]), float(AB[1])


def _probabilities(sigmoids: _Array, k: int, f: _Array) -> _Array:
    """Each class's probability p, from rᵢⱼ = P(class i, given that it is i or j).

    Those should have rⱼᵢ pᵢ = rᵢⱼ pⱼ. The sum of the squared differences is pᵀQp, and it is least,
    for Σp = 1, where all of Qp's entries are equal: where (Q + 1) p is a multiple of 1. (Wu, Lin
    and Weng, "Probability estimates for multi-class classification by pairwise coupling", 2004)
    """
    A, B = sigmoids.T
    never_certain = 1e-7  # or Q + 1 could be singular
    positive = np.clip(_sigmoid(A * f + B), never_certain, 1 - never_certain)
    if k == 2:
        return np.hstack([1 - positive, positive])
    first, second = np.triu_indices(k, 1)
    r = np.zeros((len(f), k, k))
    r[:, first, second], r[:, second, first] = positive, 1 - positive
    Q = -r * r.swapaxes(1, 2)
    Q[:, range(k), range(k)] = np.einsum("nij,nij->nj", r, r)
    Q += 1
    p: _Array = np.maximum(np.linalg.solve(Q, np.ones((len(f), k, 1)))[..., 0], _EPS)
    p /= p.sum(axis=1, keepdims=True)
    return p


# ==================================================================================================
# 30. Prediction
#
# f(z) = Σ βᵢ k(xᵢ, z) + b for each problem. The new points are read a piece at a time, and meet
# dense support vectors a part at a time, so the memory that it takes does not grow with either.
# ==================================================================================================

_SPARSE_CELLS = 4  # an entry of a sparse table takes as much memory on its way as so many cells


def _in_pieces(X: Any, rows: int) -> Iterator[tuple[str, object]]:
    """Up to so many rows of the user's X at a time, not yet read, each with its name for errors."""
    if _is_scipy(X):
        _require_table_shape("X", X.shape)
        X = X.tocsr()
    elif not (isinstance(X, list | _Sparse) or len(getattr(X, "shape", ())) > 0):
        X = _array("X", X)
    n = len(X) if isinstance(X, list) else X.shape[0] if X.shape else 0
    tops = np.arange(0, n, rows)
    if _is_scipy(X) or isinstance(X, _Sparse):
        starts = X.starts if isinstance(X, _Sparse) else X.indptr
        full = np.flatnonzero(np.diff(starts[:-1] // (_PIECE_CELLS // _SPARSE_CELLS))) + 1
        tops = np.union1d(tops, full)
    if len(tops) < 2:
        yield "X", X
        return
    for top, end in itertools.pairwise([*tops.tolist(), n]):
        yield f"X[{top}:]" if top else "X", getattr(X, "iloc", X)[top:end]


@_compiled_sum
def _add_pair_sums(values: _Array, coef: _Array, edges: _Index, f: _Array) -> None:
    """f += values @ coef.T, for each pair of classes.

    Class c has the columns from edges[c] up to edges[c + 1], and a row of coef for each other
    class, as in _pairs_layout. So a support vector's value is computed once, and serves every pair
    that it is in. We sum four rows of coef at a time, and past the last one take it again.
    """
    k = len(edges) - 1
    sums = np.empty((k + 2, k))  # by row of coef and class
    for r in range(len(f)):
        for top in range(0, k - 1, 4):
            c0, c1 = coef[top], coef[min(top + 1, k - 2)]
            c2, c3 = coef[min(top + 2, k - 2)], coef[min(top + 3, k - 2)]
            for c in range(k):
                s0 = s1 = s2 = s3 = 0.0
                for t in range(np.uint64(edges[c]), np.uint64(edges[c + 1])):
                    s0 += values[r, t] * c0[t]
                    s1 += values[r, t] * c1[t]
                    s2 += values[r, t] * c2[t]
                    s3 += values[r, t] * c3[t]
                sums[top, c], sums[top + 1, c] = s0, s1
                sums[top + 2, c], sums[top + 3, c] = s2, s3
        pair = 0
        for first in range(k):
            for second in range(first + 1, k):
                f[r, pair] += sums[second - 1, first] + sums[first, second]
                pair += 1


class _Part(NamedTuple):
    """Some of a model's vectors, laid out on a route."""

    route: _AnyRoute
    columns: object
    which: slice


_LaidOut = dict[type[_AnyRoute], list[_Part]]  # a model's parts, by their kind of route


@dataclass(frozen=True)
class _Predictor:
    choice: _Formula | _KernelChoice
    vectors: _Data  # the support vectors; their numbers if precomputed; or each problem's w
    coef: _Array | None  # None for w, whose value with z is f − b itself
    edges: _Index  # where each class's support vectors begin
    intercept: _Array
    scaling: _Scaling | None
    laid_out: _LaidOut | None = None  # if the parts are to be kept for the next call

    def rows_at_once(self, width: int, is_sparse: bool) -> int:
        """So many that neither the points nor their f take more than a piece."""
        is_centred = self.scaling is not None and self.scaling.offset.any()
        is_built_in = isinstance(self.choice, _Formula) and self.choice.kernel in _BUILT_IN
        if is_sparse and is_built_in and not is_centred:
            width = 1  # they stay sparse, and _in_pieces counts their entries
        elif isinstance(self.vectors, _Sparse):
            width *= _SPARSE_CELLS
        f_cells = 2 * len(self.intercept) + 16  # with those of votes and probabilities
        return _PIECE_CELLS // max(width, f_cells) + 1

    def f(self, Z: _Data, team: _Team) -> _Array:
        """A row for each point, and a column for each problem."""
        Z = self._quickest_form(_standardised(Z, self.scaling))
        f = np.zeros((len(Z), len(self.intercept)))
        for part in self._parts(Z):
            self._add(part, part.route.prepare(Z), f, team)
        f += self.intercept
        _require_no_overflow(f, self.choice)
        return f

    def _quickest_form(self, Z: _Data) -> _Data:
        if not isinstance(self.choice, _Formula) or isinstance(self.vectors, _Sparse):
            return Z
        if len(Z) <= _FEW_POINTS and self.laid_out is None:  # no route would repay its set-up
            return _dense(Z)
        if isinstance(Z, _Sparse) or (self.coef is not None and _is_thin(self.vectors)):
            return _packed(Z)
        return Z

    def _parts(self, Z: _Data) -> Iterable[_Part]:
        kind, make_route = self._route_for(Z)
        if self.laid_out is not None and kind in self.laid_out:
            return self.laid_out[kind]
        count = len(self.vectors)
        if isinstance(self.vectors, _Sparse):
            step = count + 1
        else:
            cells = math.prod(self.vectors.shape[1:]) * (
                _SPARSE_CELLS if kind is _SparseRoute else 1
            )
            step = _PIECE_CELLS // max(cells, 1) + 1

        def lay_out(which: slice) -> _Part:
            route = make_route(_standardised(self.vectors[which], self.scaling))
            return _Part(route, route.lay_out(np.arange(which.stop - which.start)), which)

        parts = map(lay_out, _slices(count, step))  # each is made only when the last is done with
        if self.laid_out is None:
            return parts
        self.laid_out[kind] = list(parts)
        return self.laid_out[kind]

    def _route_for(self, Z: _Data) -> tuple[type[_AnyRoute], Callable[[_Data], _AnyRoute]]:
        """The kind of route, and how to make one for some of the vectors."""
        if isinstance(self.choice, _Formula):
            # A route that is kept will see many more points.
            rows = len(Z) if self.laid_out is None else max(len(Z), len(self.vectors))
            kind = _quickest_route(self.choice, self.vectors, Z, rows)
            return kind, partial(kind, self.choice)
        if callable(self.choice):
            return _PlainRoute, partial(_callable_route, self.choice)
        pick_columns = partial(np.take, axis=1)  # precomputed: Z holds the values already
        return _PlainRoute, partial(_PlainRoute, pick_columns, cost=_DEAR)

    def _add(self, part: _Part, points: object, f: _Array, team: _Team) -> None:
        route, columns, which = part
        i, count = np.arange(len(f)), which.stop - which.start
        coef = None if self.coef is None else _read_only(self.coef[:, which])
        if coef is not None and len(coef) == 1:
            f[:, 0] += route.sums(points, i, columns, coef[0], team)
            return
        edges = (self.edges - which.start).clip(0, count)

        def add(piece: slice) -> None:
            for rows in _slices(piece.stop - piece.start, 2 * _TILE_ROWS + _SMALL_PIECE // count):
                values = np.empty((rows.stop - rows.start, count))
                route.fill(points, i[piece][rows], columns, values)
                if coef is None:
                    f[piece][rows, which] = values
                else:
                    _add_pair_sums(values, coef, edges, f[piece][rows])

        sums_each = 0 if coef is None else len(coef)
        team.map(add, route.pieces(len(f), int(count * (1 + sums_each / route.cost)), team))


def _normals(vectors: _Table, dual_coef: _Array, counts: _Index) -> _Table:
    """w = Σ βᵢxᵢ for each problem, given how many support vectors each class has."""
    if len(counts) == 1:
        layout = _single_layout(len(vectors))
    else:
        layout = _pairs_layout(np.arange(len(counts)).repeat(counts), len(counts))
    beta = dual_coef[layout.coef_rows, layout.rows]
    shape = (len(layout.sizes), vectors.shape[1])
    if not isinstance(vectors, _Sparse):
        w = np.zeros(shape)
        _add_dense_normals(_read_only(vectors), layout.rows, beta, layout.edges, w)
        return w
    X, used = _numbered(vectors)
    features, values = [], []
    for k in range(shape[0]):
        row = np.zeros(len(used))
        _add_sparse_normal(X, layout.rows[layout.part(k)], beta[layout.part(k)], row)
        places = np.flatnonzero(row != 0)
        features.append(used[places])
        values.append(row[places])
    starts = _edges([len(row) for row in values])
    return _Sparse(starts, np.concatenate(features), np.concatenate(values), shape)


def _normals_are_small(vectors: _Table, counts: _Index) -> bool:
    """Whether w is worth keeping. With many classes, sparse support vectors are far smaller than
    the w of all their pairs: each feature that a class uses is in the w of k − 1 problems."""
    most = 8  # times the support vectors' own size
    if not isinstance(vectors, _Sparse) or len(counts) - 1 <= most:
        return True
    ends = vectors.starts[_edges(counts)]
    in_use = sum(len(np.unique(vectors.features[a:b])) for a, b in itertools.pairwise(ends))
    return (len(counts) - 1) * in_use <= max(most * len(vectors.values), _PIECE_CELLS // 2)


@_compiled_sum
def _add_votes(f: _Array, zero_is_first: bool, wins: _Array, lead: _Array) -> None:
    """Count each class's wins over the others, and by how much it leads them in all."""
    for r in range(len(f)):
        margins = f[r]
        for first in range(wins.shape[1]):
            other_wins, other_lead = wins[r, first + 1 :], lead[r, first + 1 :]
            own_wins = own_lead = 0.0
            for t in range(len(other_wins)):
                is_won = (margins[t] > 0) | (zero_is_first & (margins[t] == 0))
                own_wins += 1.0 if is_won else 0.0
                other_wins[t] += 0.0 if is_won else 1.0
                own_lead += margins[t]
                other_lead[t] -= margins[t]
            wins[r, first] += own_wins
            lead[r, first] += own_lead
            margins = margins[len(other_wins) :]


def _votes(f: _Array, k: int, break_ties: bool) -> _Array:
    """Each class's wins, and to break ties, up to a third for how clear they were.

    f = 0 counts for the first of a pair in scikit-learn's scores, but for the second in LIBSVM's
    vote.
    """
    _require(math.comb(k, 2) == f.shape[1], f"The {k} labels in classes_ are too many or too few.")
    wins, lead = np.zeros((len(f), k)), np.zeros((len(f), k))
    _add_votes(f, break_ties, wins, lead)
    return wins + lead / (3 * (abs(lead) + 1)) if break_ties else wins


# ==================================================================================================
# 31. Recording a fit
#
# From the answers to the fitted attributes, which are laid out as scikit-learn's are.
# ==================================================================================================


def _support(layout: _Layout, beta: _Array) -> tuple[_Index, _Array]:
    """The support vectors' rows, in order of class, and their dual_coef_."""
    shape = (layout.coef_rows.max() + 1, len(layout.classes))
    places = np.ravel_multi_index((layout.coef_rows, layout.rows), shape)
    coef = np.bincount(places, beta, math.prod(shape)).astype(float, copy=False).reshape(shape)
    support = np.flatnonzero(coef.any(axis=0))
    support = support[np.argsort(layout.classes[support], kind="stable")]
    return support, coef.take(support, axis=1)


def _recorded_w(
    training: _Training, vectors: _Data, coef: _Array, counts: _Index
) -> tuple[_Table, _Array | float]:
    """A linear model's w in the user's units, and what that adds to b. Otherwise an empty w."""
    kernel, scaling = training.kernel, training.scaling
    d = training.examples.X.shape[-1]
    if not isinstance(kernel, _LinearKernel):
        return np.empty((0, d)), 0.0
    if kernel.centre is None and not _normals_are_small(vectors, counts):
        return np.empty((0, d)), 0.0
    w = _normals(_moved(_standardised(vectors, scaling), kernel.centre), coef, counts)
    # b is f at the origin. The user's origin is a row of zeros, which the kernel saw standardised
    # and then moved by its centre, so add w · that.
    zeros = _from_places((1, d), np.empty(0, np.intp), np.empty(0))
    origin = _sparse(_moved(_standardised(zeros, scaling), kernel.centre))
    shift: _Array | float = 0.0
    if len(origin.values):
        shift = _routed_gram(_Formula("linear"), _packed(origin), w, _ALONE)[0]
    return _divided(w, scaling), shift


def _fitted_attributes(fit: _Fit) -> dict[str, object]:
    training, problems, answers = fit.training, fit.problems, fit.answers
    X, choice = training.examples.X, training.choice
    support, coef = _support(problems.layout, answers.beta * problems.unit)
    classes = problems.layout.classes
    counts = np.bincount(classes[support], minlength=classes.max() + 1)
    vectors: _Data = np.empty((0, 0))
    if choice != "precomputed":
        vectors = X[training.rows[support]]
        vectors = _dense(vectors) if _is_narrow(X) else vectors
    w, shift = _recorded_w(training, vectors, coef, counts)
    attributes: dict[str, object] = {
        **problems.attributes,
        "support_": training.rows[support].astype(np.int32),
        "n_support_": counts.astype(np.int32),
        "support_vectors_": vectors,
        "dual_coef_": coef,
        "intercept_": problems.offset + problems.unit * answers.b + shift,
        "objective_": answers.objective.copy(),
        "kkt_violation_": answers.violation.copy(),
        "duality_gap_": answers.gap.copy(),
        "n_iter_": answers.n_iter if len(counts) > 1 else int(answers.n_iter[0]),
        "fit_status_": 1 if answers.complaint else 0,
        "gamma_": choice.gamma if isinstance(choice, _Formula) else 0.0,
        "shape_fit_": X.shape,
        "_kernel": tuple(choice) if isinstance(choice, _Formula) else (choice, 0.0, 0, 0.0),
        "_C": fit.C * problems.unit,
        "_w": w,
    }
    if len(X.shape) == 2:
        attributes["n_features_in_"] = X.shape[1]
    if training.examples.names:
        attributes["feature_names_in_"] = np.array(training.examples.names, object)
    if training.scaling is not None:
        attributes["_scaling"] = np.array(training.scaling)
    return attributes


# ==================================================================================================
# 32. scikit-learn's protocols
# ==================================================================================================


class _Estimator:
    """Only scikit-learn's users reach the lines that import it."""

    _estimator_type: ClassVar[str] = ""
    kernel: _KernelChoice

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The parameters by name. With `deep`, a kernel object's own too, as kernel__name."""
        params = {name: getattr(self, name) for name in inspect.signature(type(self)).parameters}
        if deep and hasattr(self.kernel, "get_params"):
            params |= {f"kernel__{name}": v for name, v in self.kernel.get_params().items()}
        return params

    def set_params(self, **params: object) -> "Self":
        """Change parameters, by the names of get_params. Until the next fit, f stays as it is."""
        known = sorted(self.get_params(deep=False))
        kernel: Any = params.get("kernel", self.kernel)
        nested = {}
        for name in list(params):
            if name.startswith("kernel__") and hasattr(kernel, "set_params"):
                nested[name.removeprefix("kernel__")] = params.pop(name)
            elif name not in known:
                raise ValueError(f"Invalid parameter {name!r}; the parameters are {known}.")
        if nested:
            params["kernel"] = kernel = copy.deepcopy(kernel)  # a fitted model uses the original
            kernel.set_params(**nested)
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

    def _more_tags(self) -> dict[str, bool]:
        """What scikit-learn asks before its version 1.6."""
        return {"pairwise": self.kernel == "precomputed"}

    def get_metadata_routing(self) -> Any:
        """Which arguments one of scikit-learn's Pipelines or searches should pass on."""
        from sklearn.utils.metadata_routing import MetadataRequest  # type: ignore[import-untyped]

        request = MetadataRequest(owner=type(self).__name__)
        for method in "fit", "score":
            if hasattr(self, method):
                getattr(request, method).add_request(param="sample_weight", alias=None)
        return copy.deepcopy(getattr(self, "_metadata_request", request))  # clone copies that

    def set_fit_request(self, *, sample_weight: bool | str | None = "$UNCHANGED$") -> "Self":
        """Say whether scikit-learn's metadata routing should pass `sample_weight` to fit."""
        return self._request("fit", sample_weight)

    def set_score_request(self, *, sample_weight: bool | str | None = "$UNCHANGED$") -> "Self":
        """Say whether scikit-learn's metadata routing should pass `sample_weight` to score."""
        return self._request("score", sample_weight)

    def _request(self, method: str, alias: bool | str | None) -> "Self":
        from sklearn import get_config

        if not get_config()["enable_metadata_routing"]:
            raise RuntimeError(
                "This method is only available when metadata routing is enabled. "
                "Call sklearn.set_config(enable_metadata_routing=True)."
            )
        request = self.get_metadata_routing()
        if alias != "$UNCHANGED$":  # scikit-learn's word for it
            getattr(request, method).add_request(param="sample_weight", alias=alias)
        vars(self)["_metadata_request"] = request
        return self


# ==================================================================================================
# 33. A fitted model
#
# Its state is flat attributes, under the names that saved and pickled models have. The user may
# assign to the support vectors, their coefficients or b, so each prediction reads those anew.
# ==================================================================================================


class _Results(TypedDict):
    params: list[dict[str, Any]]
    mean_test_score: _Array


@dataclass
class _Memo:
    """A model's vectors as its last predictions laid them out, for the next ones to use.

    That is safe only while nobody else holds the table, as we would not see a change to it.
    """

    watcher: "weakref.ref[object]"  # of the model. It drops this memo when that goes
    vectors: object  # it holds for this very table
    laid_out: _LaidOut | None  # None once the user has been given the table, or gave it


_MEMOS: dict[int, _Memo] = {}  # by the model's id, so that they stay out of its copies and pickles


def _memo(model: object, vectors: object) -> _Memo:
    memo = _MEMOS.get(id(model))
    if memo is None or memo.vectors is not vectors:
        watcher = weakref.ref(model, partial(_MEMOS.pop, id(model)))  # calls pop(id, watcher)
        memo = _MEMOS[id(model)] = _Memo(watcher, vectors, {})
    return memo


class _Fitted(_Estimator):
    """The attributes that a fit leaves, and all that reads them. _SVM describes the public ones."""

    support_: NDArray[np.int32]
    n_support_: NDArray[np.int32]
    dual_coef_: _Array
    intercept_: _Array
    objective_: _Array
    kkt_violation_: _Array
    duality_gap_: _Array
    fit_status_: int
    gamma_: float
    shape_fit_: tuple[int, ...]
    n_features_in_: int
    feature_names_in_: NDArray[np.object_]
    cv_results_: _Results
    _kernel: tuple[_KernelChoice, float, int, float]  # as fitted, with γ, degree and coef0
    _C: float  # as fitted, in the units of dual_coef_
    _w: _Table  # a row for each problem, in the user's units. It has none unless w is kept
    _scaling: _Array | None = None  # a _Scaling, stacked

    # What only some fits leave.
    _OPTIONAL = ("_scaling", "_sigmoids", "cv_results_", "feature_names_in_", "n_features_in_")

    def __setattr__(self, name: str, value: object) -> None:
        """w is a sum over the support vectors, so it is dropped when the user assigns to those."""
        if name in ("support_vectors_", "dual_coef_", "n_support_") and "_w" in vars(self):
            vars(self)["_w"] = np.empty((0, self.shape_fit_[-1]))
        super().__setattr__(name, value)

    @property
    def support_vectors_(self) -> _Array:
        """The support vectors' rows of X. A wide model keeps them sparse, and builds this."""
        if "support_vectors_" not in vars(self):
            raise AttributeError("support_vectors_ exists only after a fit.")
        vectors = vars(self)["support_vectors_"]
        if isinstance(vectors, _Sparse):
            return _dense(vectors, "Use X[model.support_], which stays sparse.")
        _memo(self, vectors).laid_out = None
        return cast(_Array, vectors)

    @support_vectors_.setter
    def support_vectors_(self, vectors: ArrayLike) -> None:
        table = _rows("support_vectors_", vectors) if _is_scipy(vectors) else vectors
        vars(self)["support_vectors_"] = table
        _memo(self, table).laid_out = None

    @property
    def coef_(self) -> _Array:
        """A copy of w = Σ βᵢxᵢ, with a row for each problem. Only the linear kernel has it."""
        if "_kernel" not in vars(self) or self._fitted_kernel != "linear":
            raise AttributeError("coef_ exists only after a fit with kernel='linear'.")
        advice = "Use dual_coef_ with the sparse X[model.support_]."
        _require_room("coef_", len(self.intercept_) * self.shape_fit_[1], advice)
        return _dense(self._all_w()).copy()

    def _require_fitted(self, attribute: str = "support_", how: str = "yet") -> None:
        if not hasattr(self, attribute):
            error = _sklearn_or(ValueError, "NotFittedError")
            raise error(f"This {type(self).__name__} is not fitted {how}; call fit first.")

    @property
    def _fitted_kernel(self) -> _KernelChoice:
        kernel, _, _, _ = self._kernel
        return kernel

    def _fitted_scaling(self) -> _Scaling | None:
        return None if self._scaling is None else _Scaling(*self._scaling)

    def _expansion(self) -> _Predictor:
        """The predictor by support vectors. The user may have assigned any of what it reads."""
        kernel, gamma, degree, coef0 = self._kernel
        vectors = vars(self)["support_vectors_"]
        if kernel == "precomputed":
            vectors = np.asarray(self.support_, np.intp)
        elif not isinstance(vectors, _Sparse) and len(self.shape_fit_) == 2:
            vectors = _floats("support_vectors_", vectors, finite=False)
            vectors = vectors.reshape(len(vectors), self.shape_fit_[1])
        elif isinstance(vectors, list):
            vectors = _items(vectors)
        counts = np.asarray(self.n_support_, np.intp)
        coef = _floats("dual_coef_", self.dual_coef_, finite=False)
        intercept = np.array(self.intercept_, float, ndmin=1)
        k, count = len(counts), len(vectors)
        is_whole = (
            counts.min() >= 0 and counts.sum() == count and coef.shape == (max(k - 1, 1), count)
        )
        if not is_whole or intercept.shape != (max(math.comb(k, 2), 1),):
            raise ValueError(
                f"The fitted attributes disagree: {count} support vectors, n_support_={counts}, "
                f"dual_coef_ of shape {coef.shape}, and intercept_ of shape {intercept.shape}."
            )
        choice = _Formula(str(kernel), gamma, degree, coef0) if _has_formula(kernel) else kernel
        return _Predictor(choice, vectors, coef, _edges(counts), intercept, self._fitted_scaling())

    def _all_w(self) -> _Table:
        if len(self._w):
            return self._w
        parts = self._expansion()
        assert parts.coef is not None
        vectors = _standardised(parts.vectors, parts.scaling)
        return _divided(_normals(vectors, parts.coef, np.diff(parts.edges)), parts.scaling)

    def _predictor(self) -> _Predictor:
        """A linear model needs only w, unless that is too large to keep."""
        source = vars(self)["support_vectors_"]
        if self._fitted_kernel == "linear" and (len(self._w) or not isinstance(source, _Sparse)):
            source = w = self._all_w()
            predictor = _Predictor(
                _Formula("linear"), w, None, _edges([len(w)]), self.intercept_, None
            )
        else:
            predictor = self._expansion()
        is_small = isinstance(source, _Sparse) or math.prod(predictor.vectors.shape) <= _PIECE_CELLS
        if is_small and isinstance(predictor.choice, _Formula):
            return replace(predictor, laid_out=_memo(self, source).laid_out)
        return predictor

    def _read_like_training(self, name: str, X: object) -> _Data:
        if len(self.shape_fit_) == 1:
            return _items(X)
        table = _rows(name, X)
        if table.shape[1] != self.shape_fit_[1]:
            raise ValueError(f"X has {table.shape[1]} features, but {self._expecting()}")
        return table

    def _expecting(self) -> str:
        return f"{type(self).__name__} is expecting {self.shape_fit_[1]} features as input."

    def _has_other_lengths(self, X: object) -> bool:
        """Whether a callable kernel's items were lists, which only happened to make a table."""
        if not (callable(self._fitted_kernel) and len(self.shape_fit_) == 2):
            return False
        if not isinstance(X, Sequence) and str(getattr(X, "dtype", "")) != "object":
            return False
        return any(
            isinstance(item, Set) or (isinstance(item, Sized) and len(item) != self.shape_fit_[1])
            for item in _items(X)
        )

    def _evaluate(
        self, X: object, finish: Callable[[_Array], NDArray[_Scalar]]
    ) -> NDArray[_Scalar]:
        """finish(f), where f has a row for each point and a column for each problem."""
        self._require_fitted()
        names, known = _column_names(X), getattr(self, "feature_names_in_", None)
        if names and known is not None and len(known) and names != list(known):  # SHAP blanks them
            raise ValueError(f"The feature names must be those of fit, {list(known)}; got {names}.")
        predictor = self._predictor()
        if len(self.shape_fit_) == 1 or self._has_other_lengths(X):
            return self._evaluate_items(predictor, _items(X), finish)
        rows = predictor.rows_at_once(self.shape_fit_[1], _is_scipy(X) or isinstance(X, _Sparse))
        with np.errstate(all="ignore"), self._team() as team:
            pieces = (self._read_like_training(*piece) for piece in _in_pieces(X, rows))
            return np.concatenate([finish(predictor.f(Z, team)) for Z in pieces])

    def _evaluate_items(
        self, predictor: _Predictor, items: _Values, finish: Callable[[_Array], NDArray[_Scalar]]
    ) -> NDArray[_Scalar]:
        pieces = _slices(len(items), predictor.rows_at_once(1, is_sparse=False))
        try:
            return np.concatenate([finish(predictor.f(items[i], _ALONE)) for i in pieces])
        except Exception as error:
            if len(self.shape_fit_) == 1:
                raise
            raise ValueError(
                f"The kernel failed on rows of another length: {self._expecting()}"
            ) from error

    def _team(self) -> _Team:
        """The threads to use, which _SVM finds from its parameters."""
        raise NotImplementedError


# ==================================================================================================
# 34. Fitting
# ==================================================================================================


@dataclass(kw_only=True, eq=False, repr=False)
class _SVM(_Fitted):
    """Parameters of every model, which `fit` checks:

    kernel="rbf"      "linear"       x·z
                      "poly"         (gamma x·z + coef0)^degree
                      "rbf"          exp(−gamma ‖x − z‖²)
                      "sigmoid"      tanh(gamma x·z + coef0)
                      "precomputed"  a row of X is that point's value with every training point
                      or a function that returns the Gram matrix of its two arguments. It gets
                      float64 tables if X is a table of numbers, and otherwise lists of X's items
    gamma="scale"     a number. "scale" is 1 / (features · the variance of X), and "auto" is
                      1 / features
    degree=3          a whole number up to 1000
    coef0=0.0
    scale=False       standardise the columns inside the model. Not for TF-IDF or one-hot columns
    tol=0.001         stop at this KKT violation
    max_iter=-1       or after this many steps of a problem, with a ConvergenceWarning. −1 is ten
                      million, or 100 a row if that is more, and 300,000 for "pgd"
    solver="smo"      or "pgd", projected gradient descent, which builds the whole Gram matrix
    warm_start=False  start from the last fit's coefficients, scaled by the change in C
    n_jobs=None       threads. None and −1 mean NUMBA_NUM_THREADS, normally every core, and −2 is
                      one fewer. A callable kernel gets one. The result does not depend on it
    cache_size=200    megabytes of kernel values to hold, for each problem that is being solved
    verbose=False     print progress on stderr, about once a second
    shrinking=True    unused, but scikit-learn's scripts pass it

    Attributes after a fit, where k classes make k(k − 1)/2 problems, and other models one:

    support_, support_vectors_    the support vectors' row numbers in X, and those rows
    n_support_                    how many there are of each class
    dual_coef_                    αy for each, with a row for each class that it opposes
    intercept_, coef_             b for each problem, and w if the kernel is linear
    objective_, kkt_violation_,   the proof for each problem, over every row: the dual's value,
    duality_gap_                  a violation within tol, and how far from the best model it can be
    n_iter_, fit_status_          the steps taken, and 1 if it gave a ConvergenceWarning, else 0
    gamma_                        the gamma that was used
    n_features_in_, shape_fit_,   what X was. The names are there only if it had them
    feature_names_in_
    cv_results_                   only in a model from `tune`
    """

    kernel: _KernelChoice = "rbf"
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
    shrinking: bool = True
    scale: bool = False

    _sums_to_zero: ClassVar[bool] = False  # if Δ = 0, a linear kernel may move the origin

    def _problems(self, training: _Training) -> _Problems:
        """The duals to solve. This is all that a new model must state. Quantile regression is

            def _problems(self, training):
                y = np.tile([1.0, -1.0], len(training.rows))  # as in _regression_dual
                C = self.C * training.weight.repeat(2) * np.where(y > 0, self.tau, 1 - self.tau)
                dual = _dual(y, C, p=-y * training.examples.y[training.rows].repeat(2))
                return _Problems(dual, _single_layout(len(training.rows), repeats=2))

        in a subclass of SVR. If p needs K's diagonal, that is training.kernel.diagonal. A subclass
        of _SVM itself reads its f by self._evaluate(X, np.ravel), and its y by _checked_y.
        """
        raise NotImplementedError

    def _checked_y(self, y: object, n: int) -> _Values:
        """The targets, if the model has any."""
        return np.zeros(n)

    def fit(self, X: object, y: object = None, sample_weight: ArrayLike | None = None) -> "Self":
        """Learn from the rows of X: an array, lists, a data frame or a SciPy sparse matrix.

        A whole sample_weight counts its row that many times, and zero leaves the row out. If the
        fit fails or is interrupted, the earlier model stays.
        """
        with np.errstate(all="ignore"), self._team() as team:
            examples = _with_whole_gram(self._check(X, y, sample_weight), self.kernel, _WHOLE_GRAM)
            training = self._prepare(examples, team)
            fit = self._solve(training, team)
            attributes, complaint = self._attributes(fit)
        _warn(complaint)
        self._record(attributes)
        return self

    def _team(self) -> _Team:
        n = -1 if self.n_jobs is None else _whole_number("n_jobs", self.n_jobs, "(-inf, 1024]")
        _require(n != 0, "n_jobs must not be 0: use 1 for one thread, or -1 for all.")
        if callable(self.kernel):  # which may not expect threads
            return _Team(1)
        cores = numba.config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]  # joblib lowers it
        return _Team(n if n > 0 else max(cores + 1 + n, 1))

    # Check.

    def _check(self, X: object, y: object, sample_weight: object) -> _Examples:
        data, by_column = _read_training_rows(self.kernel, X)
        weight = _weights(sample_weight, len(data))
        return _Examples(data, self._checked_y(y, len(data)), weight, _column_names(X), by_column)

    def _method(self, n: int) -> _Method:
        _one_of("solver", self.solver, *_STEP_LIMITS)
        _switch("shrinking", self.shrinking)
        limit = _STEP_LIMITS[self.solver]
        if self.solver == "smo":
            limit = max(limit, 100 * n)
        is_level = isinstance(self.verbose, numbers.Integral)  # as scikit-learn's may be
        return _Method(
            solver=self.solver,
            stop=_checked_stop(self.tol, self.max_iter, limit),
            cache_size=_number("cache_size", self.cache_size, "[0, inf)"),
            verbose=bool(self.verbose) if is_level else _switch("verbose", self.verbose),
        )

    # Prepare.

    def _prepare(self, examples: _Examples, team: _Team) -> _Training:
        rows = np.flatnonzero(examples.weight)
        weight = examples.weight[rows]
        scaling = None
        choice: _Formula | _KernelChoice = self.kernel
        if _switch("scale", self.scale) and not _has_formula(self.kernel):
            raise ValueError(
                "scale=True needs a built-in kernel. Scale the data that yours is computed from."
            )
        if examples.by_column is not None:
            kernel: _Kernel = _StoredKernel(examples.by_column, rows)
        else:
            X = examples.X if len(rows) == len(examples.X) else examples.X[rows]
            if callable(self.kernel):
                kernel = _callable_kernel(self.kernel, X, team)
            else:
                scaling, varying = _find_scaling(X, weight) if self.scale else (None, None)
                X = _standardised(_dense(X) if _is_narrow(examples.X) else X, scaling)
                choice = self._settled_formula(X, weight, varying)
                kernel = _formula_kernel(choice, X, self._sums_to_zero, team)
        _require_no_overflow(kernel.norms**2, choice)
        return _Training(examples, rows, weight, scaling, choice, kernel)

    def _settled_formula(self, X: _Table, weight: _Array, varying: int | None) -> _Formula:
        """If X has been standardised, `varying` counts its columns that are not constant."""
        gamma = self.gamma
        if isinstance(gamma, str):
            _one_of("gamma", gamma, "scale", "auto")
            if gamma == "auto":
                gamma = 1 / X.shape[1]
            elif varying is None:
                gamma = _scale_gamma(X, weight)
            else:  # 1 / the sum of the variances, which ignores a sparse X's means
                gamma = 1 / max(varying, 1)
        return _checked_formula(self.kernel, gamma, self.degree, self.coef0)

    # State and solve.

    def _solve(self, training: _Training, team: _Team, cache: _Cache | None = None) -> _Fit:
        method = self._method(len(training.rows))
        problems = self._problems(training)
        _require(
            problems.dual.delta == 0 or not self._sums_to_zero,
            "A model whose dual has Δ ≠ 0 must set _sums_to_zero = False.",
        )
        solve = partial(
            _solve_all,
            kernel=training.kernel,
            method=method,
            team=team,
            cache=cache or _Cache(method.cache_size),
        )
        answers = solve(problems, start=self._start(training, problems))
        return _Fit(training, problems, answers, solve, self._checked_C())

    def _start(self, training: _Training, problems: _Problems) -> _Array | None:
        """For a warm start, the last fit's β, rescaled with C."""
        dual, layout = problems.dual, problems.layout
        last = getattr(self, "dual_coef_", ())
        if not _switch("warm_start", self.warm_start) or len(last) != layout.coef_rows.max() + 1:
            return None
        C = self._checked_C()
        ratio = C / self._C if max(C, self._C) < math.inf else 1 / problems.unit
        coef = np.zeros((len(last), max(len(training.examples.X), self.shape_fit_[0])))
        coef[:, self.support_] = last
        return np.clip(ratio * coef[layout.coef_rows, training.rows[layout.rows]], dual.lo, dual.hi)

    def _checked_C(self) -> float:
        """C, or 1 for a model that has none."""
        return _number("C", getattr(self, "C", 1.0), "(0, inf]")

    # Record.

    def _attributes(self, fit: _Fit) -> tuple[dict[str, object], str]:
        """The fitted attributes, and what to warn of."""
        return _fitted_attributes(fit), fit.answers.complaint

    def _record(self, attributes: Mapping[str, object]) -> None:
        vars(self).update(attributes)
        for name in self._OPTIONAL:
            if name not in attributes:
                vars(self).pop(name, None)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to exactly this path, as one .npz with no pickle in it, for `load`.

        An earlier file is replaced only when the new one is whole, and its permissions are kept.
        A callable kernel or a subclass needs pickle instead.
        """
        self._require_fitted()
        _save(self, os.path.realpath(path))  # of section 38, which needs to know every model


# ==================================================================================================
# 35. The three estimators
#
# Each states its dual, and reads its f.
# ==================================================================================================

_Model = TypeVar("_Model", bound=_SVM)


def _with_shared_manual(model: type[_Model]) -> type[_Model]:
    """Let help() show what all models have, after what this one has."""
    model.__doc__ = "\n\n".join(inspect.cleandoc(owner.__doc__ or "") for owner in (model, _SVM))
    return model


class _ProbabilityMethod(Protocol):
    def __call__(self, X: object) -> _Array: ...


@_with_shared_manual
@dataclass(kw_only=True, eq=False, repr=False)
class SVC(_SVM):
    """A classifier. It solves section 2's dual for each pair of classes, which then vote.

    >>> X = [[0, 0], [0, 1], [3, 3], [3, 4]]
    >>> model = SVC(C=10).fit(X, ["near", "near", "far", "far"])
    >>> model.predict([[1, 0], [4, 4]]).tolist()
    ['near', 'far']
    >>> bool(model.kkt_violation_[0] <= model.tol)
    True

    Its own parameters:

    C=1.0                          the price of entering the margin. inf is a hard margin
    class_weight=None              a dict of factors on C, or "balanced" to weigh classes alike
    probability=False              also fit predict_proba, which takes five more fits
    decision_function_shape="ovr"  for over two classes, a score for each; "ovo" is f for each pair
    break_ties=True                a tie of votes goes to the higher score. False: to the first
    random_state=None              unused, as every fit is repeatable

    Its own attributes:

    classes_, class_weight_        the labels, sorted, and their factors on C
    """

    C: float = 1.0
    class_weight: Mapping[Any, float] | str | None = None
    decision_function_shape: str = "ovr"
    break_ties: bool = True
    probability: bool = False
    random_state: object = None

    if TYPE_CHECKING:  # or the dataclass would take them for parameters
        classes_: _Values = field(init=False)
        class_weight_: _Array = field(init=False)
        n_iter_: _Index = field(init=False)
        _sigmoids: _Array | Callable[[], _Array] = field(init=False)  # see _Search for a function

    _estimator_type = "classifier"
    _sums_to_zero = True

    def _checked_y(self, y: object, n: int) -> _Values:
        labels = _targets(y, n, stacklevel=5)
        if labels.dtype.kind in "fO":
            distinct = np.unique(labels).tolist()
            if any(isinstance(label, float) and not label.is_integer() for label in distinct):
                _require(np.isfinite(distinct).all(), "y holds infinity; drop those rows.")
                _require(
                    len(distinct) <= 2, "Unknown label type: y is continuous. Use SVR for that."
                )
        return labels

    def _class_factors(self, examples: _Examples) -> tuple[_Values, _Index, _Array]:
        """The labels, each row's place among them, and each label's factor on C."""
        labels, classes = np.unique(examples.y, return_inverse=True)
        given = {} if self.class_weight is None else self.class_weight
        if isinstance(given, str) and given == "balanced":
            totals = np.bincount(classes, examples.weight)
            fair_share = totals.sum() / np.count_nonzero(totals)
            return labels, classes, np.where(totals > 0, fair_share / totals, 0)
        if not isinstance(given, Mapping):
            raise ValueError(f"class_weight must be a dict, 'balanced' or None; got {given!r}.")
        names = labels.tolist()
        unknown = set(given) - set(names)
        if unknown and set(names) - set(given):
            raise ValueError(f"class_weight names {unknown}, but the classes are {names}.")
        factors = [_number("class_weight", given.get(name, 1), "[0, inf)") for name in names]
        return labels, classes, np.array(factors)

    def _problems(self, training: _Training) -> _Problems:
        _one_of("decision_function_shape", self.decision_function_shape, "ovr", "ovo")
        _switch("break_ties", self.break_ties)
        self._wants_probabilities()  # so that a wrong value is refused before any solving
        labels, classes, factors = self._class_factors(training.examples)
        classes = classes[training.rows]
        weight = training.weight * factors[classes]
        is_present = np.bincount(classes, weight, len(labels)) > 0
        k = int(np.count_nonzero(is_present))
        _require(k > 1, f"SVC needs two classes or more, but y has {k} class with any weight.")
        classes = np.where(weight > 0, is_present.cumsum()[classes] - 1, -1)
        layout = _pairs_layout(classes, k)
        # As in scikit-learn, f is positive for the first of a pair, but for the second of only two.
        is_first = classes[layout.rows] <= layout.coef_rows  # see the table in _pairs_layout
        signs = np.where(is_first, 1.0, -1.0) if k > 2 else np.where(is_first, -1.0, 1.0)
        dual = _dual(signs, self._checked_C() * weight[layout.rows])
        attributes = {"classes_": labels[is_present], "class_weight_": factors[is_present]}
        return _Problems(dual, layout, attributes=attributes)

    def _wants_probabilities(self) -> bool:
        is_default = str(self.probability) == "deprecated"  # scikit-learn's word for False
        return not is_default and _switch("probability", self.probability)

    def _attributes(self, fit: _Fit) -> tuple[dict[str, object], str]:
        attributes, complaint = super()._attributes(fit)
        if self._wants_probabilities():
            attributes["_sigmoids"], folds_complaint = _fit_sigmoids(fit)
            complaint = complaint or folds_complaint
        return attributes, complaint

    def decision_function(self, X: object) -> _Array:
        """For two classes f(x), positive for classes_[1]. For more, a score per class or pair."""

        def finish(f: _Array) -> _Array:
            if f.shape[1] == 1:
                return f[:, 0]
            if self.decision_function_shape == "ovr":
                return _votes(f, len(self.classes_), break_ties=True)
            return f

        return self._evaluate(X, finish)

    def predict(self, X: object) -> _Values:
        """The label of each row of X."""
        break_ties = _switch("break_ties", self.break_ties)

        def finish(f: _Array) -> _Index:
            if f.shape[1] == 1:  # as in _votes
                return np.where(f[:, 0] > 0 if break_ties else f[:, 0] >= 0, 1, 0)
            return np.asarray(_votes(f, len(self.classes_), break_ties).argmax(axis=1))

        best = self._evaluate(X, finish)
        return np.take(self.classes_, best)

    @property
    def predict_proba(self) -> _ProbabilityMethod:
        """predict_proba(X) has a column for each of classes_. It exists if probability=True.

        It follows sample_weight, not class_weight. Near the boundary it can differ from predict.
        """
        if self.probability != 1:  # not _wants_probabilities, as hasattr must raise nothing
            raise AttributeError("predict_proba is not available when probability=False.")
        return self._predict_proba

    @property
    def predict_log_proba(self) -> _ProbabilityMethod:
        """predict_log_proba(X) is the logarithm of predict_proba(X)."""
        predict_proba = self.predict_proba

        def predict_log_proba(X: object) -> _Array:
            return np.log(predict_proba(X))

        return predict_log_proba

    def _predict_proba(self, X: object) -> _Array:
        """A probability for each row of X and each of classes_."""
        self._require_fitted("_sigmoids", "with probability=True")
        sigmoids = self._sigmoids() if callable(self._sigmoids) else self._sigmoids
        return self._evaluate(X, partial(_probabilities, sigmoids, len(self.classes_)))

    _predict_proba.__name__ = "predict_proba"  # scikit-learn tells its methods apart by name

    def score(self, X: object, y: object, sample_weight: ArrayLike | None = None) -> float:
        """The share of the rows of X whose label in y it predicts."""
        guess = self.predict(X)
        labels = _targets(y, len(guess))
        if isinstance(labels[0], str) != isinstance(guess[0], str):
            raise ValueError(
                f"y holds labels like {labels[0]!r}, but the classes are {self.classes_}."
            )
        return float(np.average(guess == labels, weights=_weights(sample_weight, len(labels))))


def _mean_and_unit(y: _Array, weight: _Array) -> tuple[float, float]:
    """The unit is the standard deviation, or 1 if y is constant."""
    mean, variance = _dense_moments(y[weight > 0, None], weight[weight > 0])
    return float(mean[0]), math.sqrt(variance[0]) if variance[0] else 1.0


@_with_shared_manual
@dataclass(kw_only=True, eq=False, repr=False)
class SVR(_SVM):
    """Regression: the flattest f that stays within epsilon of most targets. See _regression_dual.

    >>> model = SVR(kernel="linear", C=10, epsilon=1).fit([[0], [2], [4]], [0, 4, 8])
    >>> model.predict([[0], [4]]).round(2).tolist()
    [1.0, 7.0]

    Its own parameters. With scale=True it standardises y too, and then these, tol and the proof
    are in standard deviations of y:

    C=1.0             the price of each unit of error beyond epsilon. It may be inf
    epsilon=0.1       errors up to this size are free
    """

    C: float = 1.0
    epsilon: float = 0.1

    if TYPE_CHECKING:
        n_iter_: int = field(init=False)

    _estimator_type = "regressor"
    _sums_to_zero = True

    def _checked_y(self, y: object, n: int) -> _Values:
        return _floats("y", _targets(y, n, stacklevel=5))

    def _problems(self, training: _Training) -> _Problems:
        y = training.examples.y[training.rows]
        offset, unit = _mean_and_unit(y, training.weight) if self.scale else (0.0, 1.0)
        epsilon = _number("epsilon", self.epsilon, "[0, inf)")
        dual = _regression_dual((y - offset) / unit, self._checked_C() * training.weight, epsilon)
        return _Problems(dual, _single_layout(len(y), repeats=2), offset=offset, unit=unit)

    def predict(self, X: object) -> _Array:
        """f(x) for each row of X."""
        return self._evaluate(X, np.ravel)

    def score(self, X: object, y: object, sample_weight: ArrayLike | None = None) -> float:
        """R²: the share of y's variance that the model explains."""
        f = self.predict(X)
        targets = _floats("y", _targets(y, len(f)))
        weight = _weights(sample_weight, len(f))
        left = np.average((targets - f) ** 2, weights=weight)
        total = np.average((targets - np.average(targets, weights=weight)) ** 2, weights=weight)
        if total == 0:  # as in scikit-learn
            return 1.0 if left == 0 else 0.0
        return float(1 - left / total)


class _OneClassProblem(_KernelProblem):
    """With q = 0, nothing but K gives g a size, and the free points lie right on the boundary."""

    _ROOM = 500  # roundings of g to leave between those points and the boundary

    def usual_noise(self, beta: _Array) -> float:
        """The rounding in g, averaged with α as the weights. A wild row has next to no α."""
        return float(np.average(self.noise(beta), weights=beta))

    def spread(self, beta: _Array) -> float:
        """About how much the gᵢ differ: by Δ times the curvature of a pair of support vectors."""
        enough_for_some_pairs = np.count_nonzero(beta) + 4
        near = self.rows[_sample(np.argsort(-beta)[:enough_for_some_pairs])]
        K = self.kernel.block(near, near)
        curvature = K.diagonal() + K.diagonal()[:, None] - 2 * K
        distinct = np.append(curvature[curvature > 0], 1)  # 1 serves if the rows are all alike
        return self.delta * float(np.median(distinct))

    def needed_tol(self, beta: _Array, asked: float) -> float:
        """Where the spread is below 1, tol would accept any β. So it shrinks with the spread, down
        to a few times the rounding, and with Δ, of which g is a multiple."""
        by_spread = max(asked * self.spread(beta), 8 * self.usual_noise(beta))
        needed = min(by_spread, asked * self.delta)
        is_worth_going_on = needed < 0.99 * self.stop.tol  # the spread moves a little with β
        return needed if is_worth_going_on else self.stop.tol

    def intercept(self, g: _Array, beta: _Array) -> float:
        """The least b that leaves every point below its bound inside, so that ν is a true limit.

        Each gets some room, since prediction sums f in another order. But a wild row, whose g is a
        million times less exact than the rest, would push b far up. So its gᵢ is taken at the
        least that it could be, and then has no say.
        """
        noise = self.noise(beta)
        most = max(self.stop.tol, 1e6 * self.usual_noise(beta))
        room = np.minimum(self._ROOM * noise, most - 8 * noise)
        floor, _ = _bracket(g + room, beta, self.lo, self.hi)
        return floor if math.isfinite(floor) else super().intercept(g, beta)

    def complaint(self, answer: _Answer) -> str:
        """Warn too if that room would swallow a tenth of the spread."""
        if not answer.converged:
            return super().complaint(answer)
        if self._ROOM * self.usual_noise(answer.beta) <= self.spread(answer.beta) / 10:
            return ""
        return (
            "The kernel's values differ by little more than rounding, so too few rows may be "
            "outliers. Drop wild values, scale the features (scale=True), or raise gamma."
        )


@_with_shared_manual
@dataclass(kw_only=True, eq=False, repr=False)
class OneClassSVM(_SVM):
    """Outlier detection: a boundary around most of the points. See _one_class_dual.

    >>> X = np.random.default_rng(0).normal(size=(200, 2))
    >>> OneClassSVM(nu=0.1).fit(X).predict([[0, 0], [5, 5]]).tolist()
    [1, -1]

    Its own parameter:

    nu=0.5            the largest share of the training rows, by weight, to call outliers

    Its own attribute:

    offset_           −b
    """

    nu: float = 0.5

    if TYPE_CHECKING:
        n_iter_: int = field(init=False)

    _estimator_type = "outlier_detector"

    def _problems(self, training: _Training) -> _Problems:
        dual = _one_class_dual(training.weight, _number("nu", self.nu, "(0, 1]"))
        return _Problems(dual, _single_layout(len(training.rows)), _OneClassProblem)

    @property
    def offset_(self) -> _Array:
        """The score_samples below which a point is an outlier."""
        return -self.intercept_

    def decision_function(self, X: object) -> _Array:
        """f(x) for each row of X, which is negative for an outlier."""
        return self._evaluate(X, np.ravel)

    def score_samples(self, X: object) -> _Array:
        """f(x) without its intercept."""
        return self.decision_function(X) + self.offset_

    def predict(self, X: object) -> _Index:
        """−1 for each row of X that is an outlier, and otherwise +1."""
        return np.where(self.decision_function(X) < 0, -1, 1)

    def fit_predict(
        self, X: object, y: object = None, sample_weight: ArrayLike | None = None
    ) -> _Index:
        """Fit to X, and say which of its own rows are outliers."""
        return self.fit(X, y, sample_weight).predict(X)


# ==================================================================================================
# 36. Folds and grids
#
# What `tune` searches over.
# ==================================================================================================


_Params = dict[str, Any]
_Scorer = Callable[..., float]  # of (model, X, y), and perhaps sample_weight
_Tunable = TypeVar("_Tunable", bound=SVC | SVR)


def _unfitted(model: _Model, params: Mapping[str, object]) -> _Model:
    """A copy with these parameters, and no earlier fit to start from."""
    fresh = copy.copy(model).set_params(**params)
    vars(fresh).pop("dual_coef_", None)
    return fresh


def _default_grid(model: SVC | SVR, examples: _Examples) -> dict[str, list[float]]:
    """Powers of four, around a C and a γ that suit the sizes of K, X and y."""

    def around(value: float, low: int, high: int) -> list[float]:
        return [2.0 ** (round(math.log2(value)) + power) for power in range(low, high + 1, 2)]

    grid = {}
    # In the polynomial, γ mostly rescales K, which C does already.
    has_width = _has_formula(model.kernel) and model.kernel not in ("linear", "poly")
    training = _unfitted(model, {"gamma": "scale"} if has_width else {})._prepare(examples, _ALONE)
    typical_value = float(np.median(abs(training.kernel.diagonal)))
    C = 1 / typical_value if typical_value else 1.0
    if has_width and isinstance(training.choice, _Formula):
        grid["gamma"] = around(training.choice.gamma, -8, 4)
    if isinstance(model, SVR) and not model.scale:
        _, spread = _mean_and_unit(examples.y, examples.weight)
        grid["epsilon"] = [min(model.epsilon, spread / 10)]
        grid["tol"] = [model.tol * min(spread, 1)]
        C *= spread
    return grid | {"C": around(C, -4, 10)}


def _checked_rows(name: str, value: object, weight: _Array) -> _Index:
    """One side of a user's split, less the rows that have no weight."""
    rows, n = _array("folds", value), len(weight)
    is_valid = rows.ndim == 1 and rows.dtype.kind in "iu" and ((rows >= 0) & (rows < n)).all()
    _require(
        is_valid and weight[rows].any(),
        f"Each {name} in folds must be row numbers from 0 to {n - 1}, some of them with weight.",
    )
    return rows[weight[rows] > 0].astype(np.intp)


def _checked_splits(folds: object, examples: _Examples) -> list[_Split]:
    weight, n = examples.weight, len(examples.weight)
    if np.isscalar(folds):
        count = _whole_number("folds", folds, f"[2, {np.count_nonzero(weight)}]")
        return _deal(examples.y, weight > 0, count)
    wrong = (
        f"folds must be a number, (train, test) pairs as from a splitter's split(), or labels that "
        f"put the {n} rows in two folds or more."
    )
    if not isinstance(folds, Iterable):
        raise ValueError(wrong)
    given = list(folds)
    if given and all(isinstance(pair, tuple | list) and len(pair) == 2 for pair in given):
        return [
            _Split(_checked_rows("train", train, weight), _checked_rows("test", test, weight))
            for train, test in given
        ]
    labels = _labels("folds", given)
    _require(labels.shape == (n,) and len(np.unique(labels[weight > 0])) > 1, wrong)
    _, fold = np.unique(labels, return_inverse=True)
    return _splits_by_label(np.where(weight > 0, fold, -1))


def _require_fair_splits(model: SVC | SVR, y: _Values, splits: list[_Split], by_r2: bool) -> None:
    for train, test in splits:
        if isinstance(model, SVC) and len(np.unique(y[train])) < 2 and len(np.unique(y)) > 1:
            missing = np.setdiff1d(y, y[train]).tolist()[0]
            raise ValueError(
                f"In one of the folds, class {missing!r} has no row left to fit on. "
                "It needs two rows or more, in different folds."
            )
        if by_r2 and np.ptp(y[test]) == 0:
            raise ValueError("R² needs two different targets in each fold. Use fewer folds.")


def _candidates(grid: Mapping[str, Any]) -> list[_Params]:
    """Every combination, in scikit-learn's order."""

    def is_list(values: object) -> bool:
        is_other = isinstance(values, str | Mapping | Set)
        return isinstance(values, Sized) and not is_other and len(values) > 0

    _require(
        isinstance(grid, Mapping) and all(map(is_list, grid.values())),
        f"grid must be a dict of lists, like {{'C': [1, 10]}}; got {grid!r}.",
    )
    choices = [[(name, value) for value in grid[name]] for name in sorted(grid)]
    return [dict(choice) for choice in itertools.product(*choices)]


# ==================================================================================================
# 37. Tuning
#
# Judge each candidate's parameters on held-out folds. Candidates that differ only in C, ε and the
# like make a chain: on each fold they share one _Training, and each starts from the one before.
# ==================================================================================================


def _groups(
    candidates: list[_Params], among: Iterable[int], by: Callable[[str], bool]
) -> list[list[int]]:
    """Sort the candidates into groups that agree on each parameter whose name `by` accepts.

    Their values come from one grid, so equal ones are the same object, hashable or not.
    """
    groups: dict[tuple[int, ...], list[int]] = {}
    for c in among:
        key = tuple(id(value) for name, value in candidates[c].items() if by(name))
        groups.setdefault(key, []).append(c)
    return list(groups.values())


def _names_the_kernel(name: str) -> bool:
    return name == "kernel" or name.startswith("kernel__")


def _shapes_the_training(name: str) -> bool:
    """Whether a parameter can change the _Training. One of a subclass's own might."""
    return name not in ("C", "epsilon", "class_weight", "tol", "max_iter", "break_ties")


def _users_rows(X: Any, examples: _Examples, rows: _Index) -> object:
    """Those rows for a scorer, as a data frame or SciPy's matrix if that is what the user holds."""
    if hasattr(type(X), "iloc"):
        return X.iloc[rows]
    if _is_scipy(X):
        return X.tocsr()[rows]
    return examples.X[rows]


def _call_scorer(
    scoring: _Scorer, model: SVC | SVR, X: object, y: _Values, weight: _Array | None
) -> float:
    weights = {} if weight is None else {"sample_weight": weight}
    try:
        score: object = scoring(model, X, y, **weights)
    except AttributeError as error:
        if "predict_proba" in str(error) or "predict_log_proba" in str(error):
            raise ValueError("This scoring needs an SVC with probability=True.") from error
        raise
    if not isinstance(score, numbers.Real):
        raise ValueError(f"scoring must return a number; got {score!r}.")
    return float(score)


def _with_stored_kernel(training: _Training, megabytes: float) -> tuple[_Training, float]:
    """A chain reads most values many times, so compute all of K first, if it fits in so much.

    Return the megabytes that are left, too.
    """
    kernel = training.kernel
    every = np.arange(len(training.rows))
    needed = 8 * len(every) ** 2 / 2**20
    if needed > megabytes or not isinstance(kernel, _ComputedKernel):
        return training, megabytes
    stored = _StoredKernel(_read_only(kernel.block(every, every)), every, kernel.norms)
    return replace(training, kernel=stored), megabytes - needed


def _holds_for(fit: _Fit, C: float) -> bool:
    """Whether this C has the same answer: it is no smaller, and no α has reached its limit."""
    dual = fit.problems.dual
    is_bounded = abs(fit.answers.beta) >= dual.hi - dual.lo
    return fit.C <= C and not is_bounded.any() and not fit.answers.complaint


@dataclass(frozen=True)
class _Search:
    """What stays the same through a search."""

    model: SVC | SVR
    X: object  # as the user holds it
    candidates: list[_Params]
    splits: list[_Split]
    scoring: _Scorer | None
    score_weight: _Array | None
    team: _Team
    on_fit: Callable[[], None]

    def run(self, examples: _Examples) -> tuple[_Array, str]:
        """A score for each candidate and fold, and a complaint if any fit had one."""
        scores = np.empty((len(self.candidates), len(self.splits)))
        first_complaint = ""
        for group in _groups(self.candidates, range(len(scores)), _names_the_kernel):
            model = self._candidate(group[0])
            run_chain = partial(self._chain, self.examples_for(model, examples))
            chains = _groups(self.candidates, group, _shapes_the_training)
            tasks = list(itertools.product(chains, range(len(self.splits))))
            for (_, k), (found, complaint) in zip(
                tasks, self.team.map(run_chain, tasks), strict=True
            ):
                scores[list(found), k] = list(found.values())
                first_complaint = first_complaint or complaint
        return scores, first_complaint

    def examples_for(self, candidate: SVC | SVR, examples: _Examples) -> _Examples:
        """The examples as they are, unless the grid has put in a kernel that reads X otherwise."""
        kernels = self.model.kernel, candidate.kernel
        if candidate.kernel is self.model.kernel or all(map(_has_formula, kernels)):
            return examples
        again = _searchable(candidate, self.X, examples.y, examples.weight)
        return replace(again, splits=examples.splits)

    def _candidate(self, c: int) -> SVC | SVR:
        model = _unfitted(self.model, self.candidates[c])
        vars(model).update(verbose=False, warm_start=True, n_jobs=1)
        return model

    def _chain(
        self, examples: _Examples, task: tuple[list[int], int]
    ) -> tuple[dict[int, float], str]:
        """On one fold, the scores of candidates that share a _Training, and any complaint."""
        chain, k = task
        train, test = self.splits[k]
        weight = examples.weight * np.bincount(train, minlength=len(examples.weight))
        first = self._candidate(chain[0])
        training = first._prepare(replace(examples, weight=weight), self.team)
        megabytes = first._method(len(train)).cache_size
        if len(chain) > 2:
            training, megabytes = _with_stored_kernel(training, megabytes)
        cache = _Cache(megabytes)
        scores: dict[int, float] = {}
        complaint = ""
        for along_C in _groups(self.candidates, chain, lambda name: name != "C"):
            model = self._candidate(along_C[0])
            fit = None
            for c in along_C:
                model.C = self.candidates[c].get("C", model.C)
                if (
                    fit is None
                    or self.scoring is not None
                    or not _holds_for(fit, model._checked_C())
                ):
                    fit = model._solve(training, self.team, cache)
                    score = self._score(model, fit, test)
                    complaint = complaint or fit.answers.complaint
                scores[c] = score
                self.on_fit()
        return scores, complaint

    def _score(self, model: SVC | SVR, fit: _Fit, test: _Index) -> float:
        """Record the fit in the model, and judge that on the held-out rows."""
        examples = fit.training.examples
        attributes = _fitted_attributes(fit)
        y = examples.y[test]
        weight = None if self.score_weight is None else self.score_weight[test]
        if self.scoring is None:
            X = examples.X
            if callable(model.kernel) and examples.by_column is not None:
                X = examples.by_column.T  # we have the values, so do not ask for them again
                attributes.update(_kernel=("precomputed", 0.0, 0, 0.0), shape_fit_=X.shape)
            model._record(attributes)
            return model.score(X[test], y, weight)
        if hasattr(model, "predict_proba"):  # it takes five more fits, so wait to be asked
            attributes["_sigmoids"] = lru_cache(lambda: _fit_sigmoids(fit)[0])
        model._record(attributes)
        X_test = _users_rows(self.X, examples, test)
        return _call_scorer(self.scoring, copy.copy(model), X_test, y, weight)


def _score_weight(
    model: SVC | SVR, candidates: list[_Params], examples: _Examples, scoring: _Scorer | None
) -> _Array | None:
    """What each held-out row counts for, or None if the scorer is not to be told.

    Plain accuracy would undo class_weight, so it is weighed as the fit is. If the grid tries
    several class weights, the model's own measures them all, or their scores would not compare.
    """
    if scoring is not None:
        takes_weights = "sample_weight" in inspect.signature(scoring).parameters
        is_uneven = len(np.unique(examples.weight[examples.weight > 0])) > 1
        return examples.weight if takes_weights and is_uneven else None
    if not isinstance(model, SVC):
        return examples.weight
    if len(_groups(candidates, range(len(candidates)), lambda name: name == "class_weight")) == 1:
        model = _unfitted(model, candidates[0])
    _, classes, factors = model._class_factors(examples)
    return examples.weight * factors[classes]


def _search_progress(total: int, verbose: object) -> Callable[[], None]:
    """A function to call after each fit."""
    printer = _Printer()
    done: list[None] = []  # several threads may append at once

    def on_fit() -> None:
        done.append(None)
        count = len(done)
        if verbose and (printer.is_due or count == total):
            left = printer.seconds * (total - count) / count
            printer.show(f"{count}/{total} fits, about {left:.0f} s left")

    return on_fit


def _best(candidates: list[_Params], means: _Array) -> int:
    """The candidate with the best score. A tie goes to the smoothest model."""
    _require(not np.isnan(means).all(), "scoring gave NaN on some fold for every candidate.")

    def roughness(c: int) -> list[float]:
        signs = {"C": 1, "gamma": 1, "degree": 1, "epsilon": -1}
        values = [(sign, candidates[c].get(name)) for name, sign in signs.items()]
        return [sign * float(v) if isinstance(v, numbers.Real) else 0.0 for sign, v in values]

    rounding = 1e-12
    tied: list[int] = np.flatnonzero(means >= np.nanmax(means) - rounding).tolist()
    return min(tied, key=roughness)


def _warn_of_edges(candidates: list[_Params], scores: _Array, best: int) -> None:
    """Warn if a best value is the least or greatest tried, and leads by more than the noise."""
    means = scores.mean(axis=1)
    noise = scores[best].std() / math.sqrt(max(scores.shape[1] - 1, 1))  # the mean's standard error
    for name, value in candidates[best].items():
        tried = [params[name] for params in candidates]
        amounts = [v for v in tried if isinstance(v, numbers.Real) and not isinstance(v, bool)]
        if len(set(amounts)) < 2 or value not in (min(amounts), max(amounts)):
            continue
        if name != "coef0" and value in (0, math.inf):  # there is nothing beyond
            continue
        runner_up = np.fmax.reduce(means[[other != value for other in tried]])
        if means[best] - runner_up > noise + 1e-12:
            warnings.warn(
                f"The best {name}, {value}, is on the edge of the grid. Try going beyond it.",
                stacklevel=3,
            )


def _searchable(model: SVC | SVR, X: object, y: object, sample_weight: object) -> _Examples:
    """The checked data. A search uses a callable's values many times, so it keeps all that fit."""
    examples = model._check(X, y, sample_weight)
    fitting = math.isqrt(int(model._method(len(examples.X)).cache_size * 2**20 / 8))
    return _with_whole_gram(examples, model.kernel, max(fitting, _WHOLE_GRAM))


def tune(
    model: _Tunable,
    X: object,
    y: object,
    grid: Mapping[str, Any] | None = None,
    *,
    folds: int | Iterable[object] = 5,
    sample_weight: ArrayLike | None = None,
    scoring: _Scorer | None = None,
) -> _Tunable:
    """A copy of an SVC or SVR, fitted with the parameters that score best on held-out folds.

    grid      a dict of lists. By default 8 values of C, by 7 of gamma where that sets a width, in
              powers of 4 that suit the data: 280 fits on 5 folds. Each C starts from the one
              before it, so list them in order
    folds     their number, dealt evenly by y. Or a label for each row's fold, to keep a group's
              rows together. Or (train, test) pairs of row numbers, as for a time series.
              Probabilities are calibrated on your labels or pairs too
    scoring   a function (model, X, y) → score, larger for better, such as one of scikit-learn's
              scorers. By default the model's `score`, with an SVC's weighed by its class_weight

    The copy's `cv_results_` has every candidate's "params" and "mean_test_score". A tie goes to
    the lowest C, gamma and degree, then the largest epsilon. It warns if a best value is on the
    edge of the grid and leads by more than the folds' noise. n_jobs and verbose are the model's.

    >>> X = np.random.default_rng(0).normal(size=(100, 2))
    >>> model = tune(SVC(C=10), X, np.hypot(*X.T) < 1, {"gamma": [0.001, 1, 1000]})
    >>> model.gamma
    1
    """
    _require(
        isinstance(model, SVC | SVR) and type(model).fit is _SVM.fit,
        f"tune needs an SVC or an SVR whose fit is not overridden; got {model!r}.",
    )
    _require(
        scoring is None or callable(scoring),
        "scoring must be a function (model, X, y), such as sklearn.metrics.get_scorer gives; "
        f"got {scoring!r}.",
    )
    with np.errstate(all="ignore"), model._team() as team:
        examples = _searchable(model, X, y, sample_weight)
        splits = _checked_splits(folds, examples)
        _require_fair_splits(model, examples.y, splits, isinstance(model, SVR) and scoring is None)
        if not np.isscalar(folds):
            examples = replace(examples, splits=splits)
        candidates = _candidates(_default_grid(model, examples) if grid is None else grid)
        if any(callable(params.get("kernel")) for params in candidates):
            team = _ALONE  # the user's kernel may not expect threads
        search = _Search(
            model=model,
            X=X,
            candidates=candidates,
            splits=splits,
            scoring=scoring,
            score_weight=_score_weight(model, candidates, examples, scoring),
            team=team,
            on_fit=_search_progress(len(candidates) * len(splits), model.verbose),
        )
        scores, complaint = search.run(examples)
        means = scores.mean(axis=1)
        best = _best(candidates, means)
        tuned = _unfitted(model, candidates[best])
        training = tuned._prepare(search.examples_for(tuned, examples), team)
        attributes, own_complaint = tuned._attributes(tuned._solve(training, team))
    _warn(own_complaint or complaint)
    _warn_of_edges(candidates, scores, best)
    results = _Results(params=candidates, mean_test_score=means)
    tuned._record(attributes | {"cv_results_": results})
    return tuned


# ==================================================================================================
# 38. Saving and loading
#
# A saved model is a .npz of the fitted arrays, and a JSON header with all the rest.
# ==================================================================================================

_MODELS: dict[str, type[SVC | SVR | OneClassSVM]] = {
    "SVC": SVC,
    "SVR": SVR,
    "OneClassSVM": OneClassSVM,
}
_FORMAT_2 = ("_scaling", "_sigmoids", "cv_results_")  # which the first format does not know


def _shapes(model: _SVM) -> dict[str, tuple[int, ...]]:
    """The fitted attributes of this model, and the shapes that they must have."""
    kernel = model._fitted_kernel
    k = len(model.n_support_)
    count = int(np.sum(model.n_support_))
    d = model.shape_fit_[-1]
    problems = max(math.comb(k, 2), 1)
    shapes: dict[str, tuple[int, ...]] = {
        "gamma_": (),
        "n_iter_": (),
        "fit_status_": (),
        "n_features_in_": (),
        "_C": (),
        "intercept_": (problems,),
        "objective_": (problems,),
        "kkt_violation_": (problems,),
        "duality_gap_": (problems,),
        "shape_fit_": (2,),
        "support_": (count,),
        "n_support_": (1,),
        "support_vectors_": (0, 0) if kernel == "precomputed" else (count, d),
        "dual_coef_": (max(k - 1, 1), count),
        "_w": (problems if kernel == "linear" else 0, d),
        "_kernel": (4,),
    }
    if isinstance(model, SVC):
        shapes.update(
            classes_=(max(k, 2),), class_weight_=(k,), n_support_=(k,), n_iter_=(problems,)
        )
    if (scaling := model._fitted_scaling()) is not None:
        shapes["_scaling"] = (3, d if scaling.offset.any() else len(scaling.used))
    optional = {"feature_names_in_": (d,), "_sigmoids": (problems, 2), "cv_results_": ()}
    return shapes | {name: v for name, v in optional.items() if vars(model).get(name) is not None}


def _plain(value: object) -> object:
    """What JSON should write for a value that it does not know."""
    if isinstance(value, np.random.RandomState):  # it is unused
        return None
    if isinstance(value, np.floating):
        return float(value)
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    raise ValueError(f"Cannot save {value!r}: a callable kernel or other object needs pickle.")


def _encoded(params: _Params) -> _Params:
    """A class_weight dict goes as pairs, since JSON would make its keys text."""
    weights = params.get("class_weight")
    return (
        params | {"class_weight": list(weights.items())} if isinstance(weights, Mapping) else params
    )


def _decoded(params: _Params) -> _Params:
    weights = params.get("class_weight")
    return params | {"class_weight": dict(weights)} if isinstance(weights, list) else params


def _state(model: _SVM) -> dict[str, Any]:
    """The fitted attributes. Any that the user assigned must be fit to load again."""
    checked = model._expansion()
    state = {name: vars(model)[name] for name in _shapes(model)}
    state.update(dual_coef_=checked.coef, intercept_=checked.intercept)
    state.update(support_=np.asarray(model.support_), n_support_=np.asarray(model.n_support_))
    if model._fitted_kernel != "precomputed":
        state["support_vectors_"] = checked.vectors
    if model._fitted_kernel == "linear":
        state["_w"] = model._all_w()
    try:
        _require_whole(model, state)
    except ValueError as error:
        raise ValueError(f"Cannot save a model that is not whole: {error}.") from error
    return state


def _contents(model: _SVM) -> dict[str, _Values]:
    """The arrays of the file. It has format 1 unless it needs something of format 2."""
    state = _state(model)
    params = _encoded(model.get_params(deep=False))
    is_format_2 = bool(model.scale or state.keys() & _FORMAT_2)
    arrays: dict[str, _Values] = {}
    rest = {}
    for name, value in state.items():
        if isinstance(value, _Sparse):
            entries = np.empty(
                len(value.values), [("row", "i8"), ("feature", "i8"), ("value", "f8")]
            )
            entries["row"], entries["feature"], entries["value"] = (
                value.rows,
                value.features,
                value.values,
            )
            arrays[name] = entries
            is_format_2 = True
        elif name == "cv_results_":
            rest[name] = value | {"params": [_encoded(each) for each in value["params"]]}
        elif isinstance(value, np.ndarray) and not value.dtype.hasobject:
            arrays[name] = value
        else:
            rest[name] = value
    if not is_format_2:
        del params["scale"]
    rest["_format"] = version = 2 if is_format_2 else 1
    header = {"format": version, "model": type(model).__name__, "params": params, "fitted": rest}
    return arrays | {"svm.py": np.array(json.dumps(header, default=_plain))}


def _save(model: _SVM, path: str) -> None:
    """Through a file beside the target, which gets the access that a new file there would."""
    _require(type(model) in _MODELS.values(), "A subclass cannot be saved; pickle it instead.")
    _require(not callable(model._fitted_kernel), "A callable kernel cannot be saved; use pickle.")
    contents = _contents(model)
    draft = Path(path).with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with open(draft, "xb") as file:
            with contextlib.suppress(FileNotFoundError):
                shutil.copymode(path, draft)
            np.savez(file, **contents)  # type: ignore[arg-type]  # NumPy's stub, for allow_pickle
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, path)
    finally:
        draft.unlink(missing_ok=True)


def _restore(model: _SVM, state: dict[str, Any]) -> None:
    """Undo what _contents did to each fitted attribute."""
    del state["_format"]  # which only the first release's `load` needs
    for name, value in state.items():
        if name == "cv_results_":
            value["mean_test_score"] = np.array(value["mean_test_score"])
        elif isinstance(value, list):
            value = tuple(value) if name in ("shape_fit_", "_kernel") else np.array(value, object)
        vars(model)[name] = value
    for name in "support_vectors_", "_w":
        entries = state[name]
        if entries.dtype.names:
            values = _floats(name, entries["value"])
            table = _from_entries(_shapes(model)[name], entries["row"], entries["feature"], values)
            vars(model)[name] = state[name] = table
    _require_whole(model, state)


def _require_whole(model: _SVM, state: dict[str, Any]) -> None:
    """Compiled code will trust these shapes and indices."""
    shapes = {name: np.shape(value) for name, value in state.items()}
    wrong = sorted({name for name, _ in shapes.items() ^ _shapes(model).items()})
    _require(not wrong, f"these are missing, unknown or of the wrong shape: {wrong}")
    for name in "support_vectors_", "dual_coef_", "intercept_", "_w", "_scaling", "_sigmoids":
        if isinstance(value := state.get(name), np.ndarray):
            _require(value.dtype == float and np.isfinite(value).all(), f"{name} is invalid")
    kernel = model._fitted_kernel
    n, d = model.shape_fit_
    indices = np.append(model.support_, model.n_support_)
    in_range = (
        indices.dtype.kind == "i" and indices.min() >= 0 and np.all(np.less(model.support_, n))
    )
    is_square = n == d or kernel != "precomputed"
    _require(in_range and is_square and d == model.n_features_in_, "its indices and sizes disagree")
    if _has_formula(kernel):
        _checked_formula(*model._kernel)


def load(path: str | os.PathLike[str]) -> SVC | SVR | OneClassSVM:
    """Read a model that its `save` method wrote, in this release or an earlier one.

    No code in the file is run, and it opens whatever svm.py has been renamed to.
    """
    with open(path, "rb") as file:
        try:
            arrays = dict(np.lib.npyio.NpzFile(file, allow_pickle=False))
            _require("svm.py" in arrays, "it has no svm.py header")
            header = json.loads(arrays.pop("svm.py").item(), object_hook=_decoded)
            _require(
                header["format"] in (1, 2),
                f"it has format {header['format']}, not 1 or 2; a newer svm.py may read it",
            )
            model = _MODELS[header["model"]](**header["params"])
            _restore(model, arrays | header["fitted"])
            return model
        except Exception as error:  # zipfile, NumPy and JSON each have their own
            raise ValueError(f"{path} is not a whole svm.py model: {error}.") from error


# ==================================================================================================
# 39. Plots
# ==================================================================================================

# The palette of Okabe and Ito, which colour-blind readers can tell apart.
_COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#000000")
_MARKERS = "o^sDvP<X>*"
_Legend = dict["Artist", object]  # each thing drawn, and its label


def _axes(ax: "Axes | None") -> "Axes":
    if ax is not None:
        return ax
    import matplotlib.pyplot as plt

    _, new = plt.subplots(layout="constrained")
    return new


def _add_legend(ax: "Axes", labels: _Legend) -> None:
    """Labels stay as typed: matplotlib would hide "_a", and read "$a$" as mathematics."""
    legend = ax.legend(labels, ["label"] * len(labels), fontsize="small")
    for text, label in zip(legend.get_texts(), labels.values(), strict=True):
        text.set(text=str(label), parse_math=False, usetex=False)


def _support_points(model: Any, X: object, points: _Array) -> _Array:
    """The support vectors. A Pipeline holds them transformed, so look for them among X's rows."""
    model = getattr(model, "best_estimator_", model)
    if not hasattr(model, "steps"):
        return np.reshape(getattr(model, "support_vectors_", []), (-1, 2))
    while hasattr(model, "steps"):
        X = model[:-1].transform(X) if len(model) > 1 else X
        model = model[-1]
    rows = _floats("X", X)
    support = getattr(model, "support_", [])
    may_be_same = len(support) and len(rows) == model.shape_fit_[0]
    is_same = may_be_same and np.allclose(rows[support], model.support_vectors_)
    return points[support] if is_same else points[:0]


class _Map(NamedTuple):
    """A grid (u, v) around the points, and on it the model's f and its predicted labels."""

    u: _Array
    v: _Array
    f: _Array
    labels: _Values


def _map(model: Any, X: Any, points: _Array) -> _Map:
    span = np.ptp(points, axis=0)
    pad = 0.15 * np.where(span, span, 1)
    u, v = np.meshgrid(*np.linspace(points.min(axis=0) - pad, points.max(axis=0) + pad, 300).T)
    grid = np.column_stack([u.ravel(), v.ravel()])
    if _column_names(X):  # a Pipeline may pick its columns by name
        make_frame = getattr(type(X), "from_pydict", type(X))  # pyarrow's way, or everyone else's
        names = getattr(X, "column_names" if hasattr(type(X), "column_names") else "columns")
        grid = make_frame(dict(zip(names, grid.T, strict=True)))
    return _Map(u, v, model.decision_function(grid), model.predict(grid).reshape(u.shape))


@dataclass(frozen=True)
class _PlainFunction:
    """Lets a function f be drawn like a classifier."""

    f: Callable[[_Array], ArrayLike]
    classes_: _Values

    def decision_function(self, X: object) -> _Array:
        points = _table("X", X)
        return _vector("f(X)", self.f(points), len(points))

    def predict(self, X: object) -> _Values:
        return self.classes_[np.where(self.decision_function(X) > 0, 1, 0)]


def _draw_classes(
    ax: "Axes", area: _Map, points: _Array, labels: _Values, classes: list[object]
) -> _Legend:
    legend: _Legend = {}
    classes = classes + [label for label in np.unique(labels).tolist() if label not in classes]
    for label, colour, marker in zip(classes, itertools.cycle(_COLOURS), itertools.cycle(_MARKERS)):
        inside = np.where(area.labels == label, 1.0, 0.0)
        ax.contourf(area.u, area.v, inside, [0.5, 1.5], colors=[colour], alpha=0.12)
        if area.f.ndim > 1:  # with several classes no single f has the boundary
            ax.contour(area.u, area.v, inside, [0.5], colors="k", linewidths=0.8)
        x0, x1 = points[labels == label].T
        legend[ax.scatter(x0, x1, 22, colour, marker=marker, zorder=3)] = label
    return legend


def _draw_levels(ax: "Axes", area: _Map, levels: list[int], style: str) -> "Artist":
    """Draw those contours of f, and return a line like them for the legend."""
    f = area.f.reshape(area.u.shape)
    ax.contour(area.u, area.v, f, levels, colors="k", linestyles=style, linewidths=1)
    (line,) = ax.plot([], [], "k" + style, linewidth=1)
    return line


def plot_decision_boundary(
    model: Any, X: object, y: ArrayLike | None = None, *, ax: "Axes | None" = None
) -> "Axes":
    """Draw points X with two features, the boundary f = 0, the margins and the support vectors.

    `model` is a fitted SimpleSVC, SVC or OneClassSVM, a Pipeline that ends in one, or a plain
    function from a table of points to their f, which is positive for the larger label. Without y,
    points take their predicted labels. A Pipeline's support vectors are ringed only if X is its
    training set. It draws on `ax`, or on a new figure, and returns the Axes without showing them.
    """
    points = _table("X", X)
    _require(points.shape[1] == 2, f"A plot needs X with 2 features; got {points.shape[1]}.")
    labels = None if y is None else _targets(y, len(points))
    if callable(model) and not hasattr(model, "decision_function"):
        model = _PlainFunction(model, np.unique([-1, 1] if labels is None else labels))
        _require(len(model.classes_) == 2, "To draw a plain function, y must have two classes.")
    _require(hasattr(model, "decision_function"), f"{model!r} has no decision boundary to draw.")
    labels = model.predict(X) if labels is None else labels
    area = _map(model, X, points)
    is_classifier = hasattr(model, "classes_") or isinstance(model, SimpleSVC)
    classes = getattr(model, "classes_", np.array([-1, 1] if is_classifier else [1, -1]))
    ax = _axes(ax)
    legend = _draw_classes(ax, area, points, labels, classes.tolist())
    if area.f.ndim == 1:
        legend[_draw_levels(ax, area, [0], "-")] = "f = 0"
    if area.f.ndim == 1 and is_classifier:
        legend[_draw_levels(ax, area, [-1, 1], "--")] = "f = ±1"
    x0, x1 = _support_points(model, X, points).T
    if len(x0):
        rings = ax.scatter(x0, x1, 110, facecolors="none", edgecolors="k", linewidths=0.8, zorder=4)
        legend[rings] = "support vectors"
    x_name, y_name = _column_names(X) or ["x₁", "x₂"]
    ax.set_xlabel(x_name, parse_math=False)
    ax.set_ylabel(y_name, parse_math=False)
    _add_legend(ax, legend)
    return ax


def plot_convergence(solutions: Mapping[Any, Solution], *, ax: "Axes | None" = None) -> "Axes":
    """Draw the objective (left axis) and KKT violation (right) of each {label: Solution}, by step.

    It draws on `ax`, or on a new figure, and returns the Axes without showing them.
    """
    _require(
        isinstance(solutions, Mapping)
        and solutions
        and all(hasattr(solution, "history") for solution in solutions.values()),
        "solutions must be a dict like {'SMO': solve_smo(K, y)}.",
    )
    ax = _axes(ax)
    right = ax.twinx()
    legend: _Legend = {}
    for colour, (label, solution) in zip(itertools.cycle(_COLOURS), solutions.items()):
        steps, objective, violation = solution.history.T
        (line,) = ax.plot(steps, objective, color=colour)
        legend[line] = label
        right.plot(steps, np.maximum(violation, _EPS), ":", color=colour)
    ax.set_xscale("symlog", linthresh=1, linscale=0.3)
    ax.set(xlabel="iteration", ylabel="objective (solid)", xlim=(0, None))
    right.set(yscale="log", ylabel="KKT violation (dotted)")
    _add_legend(right, legend)
    return ax
