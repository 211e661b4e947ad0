"""The regression model."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Array, Values
from ..data.reading import read_targets, read_weights
from ..data.spreads import mean_and_spread
from ..lesson import svm
from ..solvers.many import Problems, single_layout
from .base import SVM, with_shared_manual
from .fitted import only_problem
from .training import Fit, Training


@with_shared_manual
@dataclass(kw_only=True, eq=False, repr=False)
class SVR(SVM):
    """Regression: the flattest f that stays within epsilon of most targets.

    >>> model = SVR(kernel="linear", C=10, epsilon=1).fit([[0], [2], [4]], [0, 4, 8])
    >>> model.predict([[0], [4]]).round(2).tolist()
    [1.0, 7.0]

    Its own parameters. With scale=True it standardises y too, and then these, tol and the proof
    are in units of its spread:

    C="scale"         the price of each unit of error beyond epsilon. It may be inf
    epsilon="scale"   errors up to this size are free

    "scale" means C = 1 and epsilon = 0.1 where y's spread is from 0.2 to 100, and elsewhere that
    spread and a tenth of it. The spread is the standard deviation, less any wild targets. tol
    shrinks with a spread below 1.

    Its own attributes:

    C_, epsilon_      the C and epsilon that were used
    """

    C: str | float = "scale"
    epsilon: str | float = "scale"

    if TYPE_CHECKING:
        C_: float = field(init=False)
        epsilon_: float = field(init=False)
        n_iter_: int = field(init=False)

    _estimator_type = "regressor"
    _sums_to_zero = True

    def _checked_y(self, y: object, n: int) -> Values:
        return svm.checked_floats("y", read_targets(y, n, stacklevel=5))

    def _problems(self, training: Training) -> Problems:
        y = training.examples.y[training.rows]
        mean, spread = mean_and_spread(y, training.weight)
        spread = spread or 1.0
        offset, unit = (mean, spread) if self.scale else (0.0, 1.0)
        C, epsilon = self._settled(spread / unit)
        terms = self._terms((y - offset) / unit, C * training.weight, epsilon)
        return Problems(
            svm.dual_of(**terms),
            single_layout(len(y), repeats=2),
            C=C,
            spread=spread / unit,
            offset=offset,
            unit=unit,
            attributes={"C_": C, "epsilon_": epsilon},
        )

    def _terms(self, y: Array, C: Array, epsilon: float) -> svm.Terms:
        """The dual, for targets in the solver's units. Quantile regression is

            @dataclass(kw_only=True, eq=False, repr=False)
            class QuantileSVR(svm.SVR):
                tau: float = 0.5

                def _terms(self, y, C, epsilon):
                    terms = svm.regression_terms(y, C, epsilon=0)
                    terms["C"] *= np.where(terms["y"] > 0, self.tau, 1 - self.tau)
                    return terms

        which keeps SVR's scaling, defaults and tol.
        """
        return svm.regression_terms(y, C, epsilon)

    def _settled(self, spread: float) -> tuple[float, float]:
        """C and ε, for targets of this spread. scikit-learn's suit those from 0.2 to 100."""
        size = 1.0 if 0.2 <= spread <= 100 else spread

        def settle(name: str, value: object, by_scale: float, allowed: str) -> float:
            if isinstance(value, str) and value == "scale":
                return by_scale
            return svm.checked_number(name, value, allowed)

        C = settle("C", self.C, size, "(0, inf]")
        return C, settle("epsilon", self.epsilon, size / 10, "[0, inf)")

    def _caution(self, fit: Fit) -> str:
        y = fit.training.examples.y[fit.training.rows]
        is_constant = not fit.answers.beta.any() and not fit.answers.complaint
        if not (is_constant and mean_and_spread(y, fit.training.weight)[1]):
            return ""
        return (
            f"epsilon={self.epsilon} is so wide that one constant fits every target, from "
            f"{y.min():g} to {y.max():g}. Lower it, or leave it at 'scale'."
        )

    def predict(self, X: object) -> Array:
        """f(x) for each row of X."""
        return self._evaluate(X, only_problem)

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
