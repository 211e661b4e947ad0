"""The regression model."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Array, Values
from ..data.reading import read_targets, read_weights
from ..data.spreads import mean_and_unit
from ..lesson import svm
from ..solvers.many import Problems, single_layout
from .base import SVM, with_shared_manual
from .training import Training


@with_shared_manual
@dataclass(kw_only=True, eq=False, repr=False)
class SVR(SVM):
    """Regression: the flattest f that stays within epsilon of most targets.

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

    def _checked_y(self, y: object, n: int) -> Values:
        return svm.checked_floats("y", read_targets(y, n, stacklevel=5))

    def _problems(self, training: Training) -> Problems:
        y = training.examples.y[training.rows]
        offset, unit = mean_and_unit(y, training.weight) if self.scale else (0.0, 1.0)
        epsilon = svm.checked_number("epsilon", self.epsilon, "[0, inf)")
        terms = svm.regression_terms(
            (y - offset) / unit, self._checked_C() * training.weight, epsilon
        )
        return Problems(
            svm.dual_of(**terms), single_layout(len(y), repeats=2), offset=offset, unit=unit
        )

    def predict(self, X: object) -> Array:
        """f(x) for each row of X."""
        return self._evaluate(X, np.ravel)

    def score(self, X: object, y: object, sample_weight: ArrayLike | None = None) -> float:
        """R²: the share of y's variance that the model explains."""
        f = self.predict(X)
        targets = svm.checked_floats("y", read_targets(y, len(f)))
        weight = read_weights(sample_weight, len(f))
        left = np.average((targets - f) ** 2, weights=weight)
        total = np.average((targets - np.average(targets, weights=weight)) ** 2, weights=weight)
        if total == 0:  # as in scikit-learn
            return 1.0 if left == 0 else 0.0
        return float(1 - left / total)
