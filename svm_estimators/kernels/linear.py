"""The linear kernel.

Its sums need no kernel values: Σⱼ cⱼ (xᵢ·xⱼ) = xᵢ·w, where w = Σⱼ cⱼxⱼ.
"""

import numpy as np

from .. import thresholds
from ..arrays import Array, Index, Reals, edges_of, slices
from ..compiling import compiled, compiled_sum, inner, inner_sum
from ..data.scaling import placed
from ..data.sparse import Sparse, Table, Vocabulary, squares_of
from ..lesson import svm
from ..threads import Team
from ..workloads import Workload
from .by_numpy import values_with
from .by_row import Kernel
from .gram import routed_gram
from .sparse_sweep import Entries, span_of
from .sweep_routes import DenseRoute

_FORMULA = svm.Formula("linear")


@compiled
def add_dense_normals(X: Array, j: Index, coef: Array, edges: Index, w: Array) -> None:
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


@compiled_sum
def _dense_products(X: Array, i: Index, w: Array, out: Array) -> None:
    """out = X[i] @ w, without copying those rows, or using threads that n_jobs cannot limit."""
    for r in range(len(i)):
        row, total = np.uint64(i[r]), 0.0
        for f in range(len(w)):
            total += X[row, f] * w[f]
        out[r] = total


@inner
def add_sparse_row(X: Entries, i: int, factor: float, w: Array) -> None:
    for k in span_of(X, i):
        w[X.columns[k]] += factor * X.values[k]


@inner_sum
def sparse_dot(X: Entries, i: int, w: Array) -> float:
    total = 0.0
    for k in span_of(X, i):
        total += X.values[k] * w[X.columns[k]]
    return total


@compiled
def add_sparse_normal(X: Entries, j: Index, coef: Array, w: Array) -> None:
    for v in range(len(j)):
        add_sparse_row(X, j[v], coef[v], w)


@compiled
def _sparse_products(X: Entries, i: Index, w: Array, out: Array) -> None:
    for r in range(len(i)):
        out[r] = sparse_dot(X, i[r], w)


@compiled
def _add_sparse_moments(X: Entries, i: Index, total: Array) -> None:
    for row in i:
        for k in span_of(X, row):
            line, value = total[X.columns[k]], X.values[k]
            for other in range(k, np.uint64(X.starts[row + 1])):
                line[X.columns[other]] += value * X.values[other]
            line[-1] += value
        total[-1, -1] += 1


def numbered_entries(X: Sparse) -> tuple[Entries, Index]:
    """X's entries with its features numbered 0, 1, 2 …, and which features those are."""
    vocabulary = Vocabulary(X.features, X.shape[1])
    columns = vocabulary.find(X.features).view(np.uint32)
    return Entries(svm.read_only(X.starts), columns, svm.read_only(X.values)), vocabulary.used


class LinearKernel(Kernel):
    """k(x, z) = x·z, with the points measured from `centre`, if there is one."""

    def __init__(self, X: Table, centre: Sparse | None, team: Team, workload: Workload) -> None:
        self.uncentred, self.centre = X, centre
        self.workload = workload
        self.X = placed(X, None, centre)
        self.team = team
        self.diagonal = squares_of(self.X)
        self.norms = np.sqrt(self.diagonal)
        self.points: Array | Entries  # X, for compiled code
        if isinstance(self.X, Sparse):
            self.points, used = numbered_entries(self.X)
            self.features = len(used)
            self.cost = 1 + len(self.X.values) / len(X)
        else:
            self.points = svm.read_only(self.X)
            self.features = self.cost = X.shape[1]

    def normal(self, j: Index, coef: Array) -> Array:
        """w = Σ coef · X[j], in the features that are in use."""
        w = np.zeros(self.features)
        if isinstance(self.points, Entries):
            add_sparse_normal(self.points, j, coef, w)
        else:
            add_dense_normals(self.points, j, coef, edges_of([len(j)]), w[None])
        return w

    def products(self, i: Index, w: Array) -> Array:
        """X[i] @ w."""
        out = np.empty(len(i))

        def fill(part: slice) -> None:
            if isinstance(self.points, Entries):
                _sparse_products(self.points, i[part], w, out[part])
            else:
                _dense_products(self.points, i[part], w, out[part])

        self.team.map(fill, slices(len(i), int(thresholds.SHARED_WORK / 8 / self.cost) + 1))
        return out

    def moments(self, i: Index) -> Array:
        """The upper triangle of AᵀA, where A has a row (x, 1) for each of these x."""
        total = np.zeros((self.features + 1, self.features + 1))
        for part in slices(len(i), int(4 * thresholds.SMALL_PIECE / self.cost) + 1):
            if isinstance(self.points, Entries):
                _add_sparse_moments(self.points, i[part], total)
            else:
                A_transposed = np.ones((len(total), part.stop - part.start))
                A_transposed[:-1] = self.points[i[part]].T
                total += self._dots(A_transposed, A_transposed)
        return total

    def sums(self, i: Index, j: Index, coef: Array) -> Array:
        return self.products(i, self.normal(j, coef))

    def fill(self, i: Index, j: Index, K: Reals) -> None:
        rows = self.X[i]
        K[:] = self._dots(rows, rows if i is j else self.X[j])

    def _dots(self, Z: Table, X: Table) -> Array:
        """Z @ X.T"""
        if self.workload is Workload.SMALL:
            return values_with(_FORMULA, X)(Z)
        return routed_gram(_FORMULA, Z, X, self.team)

    @property
    def dense_route(self) -> DenseRoute | None:
        if self.workload is Workload.SMALL or isinstance(self.X, Sparse):
            return None
        return DenseRoute(_FORMULA, self.X)
