"""Routes: interchangeable ways to compute kernel values.

A route computes k(z, x) between any points z and the rows x of the table that it was made for. Two
methods do set-up work that can be reused: `prepare` for the z, and `lay_out` for chosen x.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from .. import thresholds
from ..arrays import Array, Float, Index, Reals, Values, round_up, slices
from ..data.sparse import Data, Table, to_dense
from ..lesson import svm
from ..threads import Team
from .tiles import TILE_ROWS, Output

KernelFunction = Callable[[Any, Any], ArrayLike]
Points = TypeVar("Points")
Columns = TypeVar("Columns")


class Route(ABC, Generic[Points, Columns]):
    points: Points  # its own table, prepared
    cost: float  # of one value, in multiplications
    dtype: type[Float] = np.float64

    @abstractmethod
    def prepare(self, Z: Data) -> Points:
        """Any points, in the form that a sweep takes for its rows."""

    @abstractmethod
    def lay_out(self, j: Index) -> Columns:
        """The points j of its own table, in the form that a sweep takes for its columns."""

    @abstractmethod
    def sweep(self, Z: Points, i: Index, X: Columns, out: Output) -> None:
        """Deliver the values between the rows i of Z and all of X, on this thread."""

    def pieces(self, rows: int, columns: int, team: Team) -> list[slice]:
        """Cut the rows into sweeps. No value depends on where, so it may suit the team."""
        work = rows * max(columns, 1) * self.cost
        count = math.ceil(work / thresholds.PIECE_WORK)
        if work > thresholds.SHARED_WORK:
            count = round_up(count, 2 * team.size)  # so that the threads finish together
        return slices(rows, round_up(rows // max(count, 1) + 1, TILE_ROWS))

    @cached_property
    def nowhere(self) -> Output:
        """An Output with every array empty. Callers replace the fields that they want filled."""
        no_K, no_sums = np.empty((0, 0), self.dtype), np.empty(0)
        return Output(no_K, 0, np.empty(0, self.dtype), no_sums, no_sums, no_sums)

    def fill(self, Z: Points, i: Index, X: Columns, K: Reals, left: int = 0) -> None:
        """Put the values in K, from its column `left` on."""
        self.sweep(Z, i, X, self.nowhere._replace(K=K, left=left))

    def sums(self, Z: Points, i: Index, X: Columns, coef: Array, team: Team) -> Array:
        """values @ coef, without holding the values."""
        sums = np.zeros(len(i))
        out = self.nowhere._replace(coef=coef.astype(self.dtype))
        team.map(
            lambda part: self.sweep(Z, i[part], X, out._replace(sums=sums[part])),
            self.pieces(len(i), len(coef), team),
        )
        return sums


AnyRoute = Route[Any, Any]  # its points and columns only pass through, to be handed back to it


class PlainRoute(Route[Values, Values]):
    """By a function that gives the Gram matrix of two tables, or of two arrays of items."""

    def __init__(self, function: Callable[[Values, Values], Array], X: Data, cost: float):
        self.function = function
        self.points = self.prepare(X)
        self.cost = cost

    def prepare(self, Z: Data) -> Values:
        return svm.read_only(to_dense(Z))

    def lay_out(self, j: Index) -> Values:
        return _take_rows(self.points, j)

    def sweep(self, Z: Values, i: Index, X: Values, out: Output) -> None:
        values = self.function(_take_rows(Z, i), X)
        if len(out.K):
            out.K[: len(i), out.left : out.left + len(X)] = values
        if len(out.sums):
            out.sums[:] += np.einsum("ij,j->i", values, out.coef)
        if len(out.column_sums):
            out.column_sums[:] += np.einsum("i,ij->j", out.row_coef, values)


def _take_rows(X: Values, i: Index) -> Values:
    """X[i], with no copy if those rows follow each other."""
    if len(i) and (i[1:] - i[:-1] == 1).all():
        return X[i[0] : i[-1] + 1]
    return svm.read_only(X[i])


class LessonRoute(PlainRoute):
    """By svm.gram, which knows any kernel that has been added to it."""

    def __init__(self, formula: svm.Formula, X: Table) -> None:
        exp_cost, feature_cost = 250, 4  # without a sweep
        function = partial(svm.gram, **formula._asdict())
        super().__init__(function, X, cost=exp_cost + feature_cost * X.shape[1])


def checked_values(kernel: KernelFunction, Z: Values, X: Values) -> Array:
    """The user's function gets two tables of its own, or else two lists of items."""
    are_tables = Z.ndim == X.ndim == 2
    values = kernel(Z.copy(), X.copy()) if are_tables else kernel(list(Z), list(X))
    K, shape = svm.checked_floats("kernel(X, Z)", values), (len(Z), len(X))
    svm.require(K.shape == shape, f"kernel(X, Z) must have shape {shape} here; got {K.shape}.")
    return K


def callable_route(kernel: KernelFunction, X: Data) -> PlainRoute:
    cost = thresholds.DEAR + 1  # unknown, but never cheap
    return PlainRoute(partial(checked_values, kernel), X, cost)
