"""Recording a fit.

From the answers to the fitted attributes, which are laid out as scikit-learn's are.
"""

import math
from typing import Any

import numpy as np

from ..arrays import Array, Index
from ..data.scaling import in_users_units
from ..data.sparse import Data, squares_of, to_dense, to_sparse, zero_row
from ..kernels.linear import LinearKernel
from ..lesson import svm
from ..solvers.many import Layout
from .choosing import predictor_for
from .predictors import ByLinearFormula, ByPlane
from .training import Fit, is_narrow

_FAR = 1e6  # terms that are so many times the size of f would cost it six of its digits


def _support(layout: Layout, beta: Array) -> tuple[Index, Array]:
    """The support vectors' rows, in order of class, and their dual_coef_."""
    shape = (layout.coef_rows.max() + 1, len(layout.classes))
    places = np.ravel_multi_index((layout.coef_rows, layout.rows), shape)
    coef = np.bincount(places, beta, math.prod(shape)).astype(float, copy=False).reshape(shape)
    support = np.flatnonzero(coef.any(axis=0))
    support = support[np.argsort(layout.classes[support], kind="stable")]
    return support, coef.take(support, axis=1)


def _linear_attributes(fit: Fit, kernel: LinearKernel, state: dict[str, Any]) -> dict[str, object]:
    """The kernel's centre, w if it is worth keeping, and b for the user's origin.

    The solver's b is f at the origin of its kernel, which scaling and centring have moved. If they
    moved it far, as for Unix times, w·x and intercept_ are huge and nearly cancel. Then the model
    keeps the solver's b too, and predicts from the solver's origin.
    """
    scaling, centre = fit.training.scaling, kernel.centre or zero_row(state["n_features_in_"])
    found: dict[str, object] = {"_centre": centre}
    predictor = predictor_for(state | found)
    if isinstance(predictor, ByPlane):
        found["_w"] = predictor.vectors
    if not (kernel.centre or scaling):
        return found
    origin, b = in_users_units(centre, scaling), state["intercept_"]
    moved = predictor.by_numpy(origin)[0]
    largest_term = svm.largest_of(moved) / fit.problems.unit
    if isinstance(predictor, ByLinearFormula):  # whose terms are βᵢ xᵢ·x, and far larger
        distance = math.sqrt(squares_of(predictor.points(zero_row(origin.shape[1])))[0])
        largest_term = svm.largest_of(fit.answers.beta) * kernel.norms.max() * distance
    if largest_term > _FAR * fit.problems.spread:
        if isinstance(predictor, ByLinearFormula):
            moved = predictor.by_w(to_sparse(origin))
        found["_centred_b"] = np.array([b - moved, b])
    return found | {"intercept_": b - moved}


def fitted_attributes(fit: Fit) -> dict[str, object]:
    training, problems, answers = fit.training, fit.problems, fit.answers
    X, choice = training.examples.X, training.choice
    support, coef = _support(problems.layout, answers.beta * problems.unit)
    classes = problems.layout.classes
    counts = np.bincount(classes[support], minlength=classes.max() + 1)
    vectors: Data = np.empty((0, 0))
    if choice != "precomputed":
        vectors = X[training.rows[support]]
        vectors = to_dense(vectors) if is_narrow(X) else vectors
    attributes: dict[str, object] = {
        **problems.attributes,
        "support_": training.rows[support].astype(np.int32),
        "n_support_": counts.astype(np.int32),
        "support_vectors_": vectors,
        "dual_coef_": coef,
        "intercept_": problems.offset + problems.unit * answers.b,
        "objective_": answers.objective.copy(),
        "kkt_violation_": answers.violation.copy(),
        "duality_gap_": answers.gap.copy(),
        "n_iter_": answers.n_iter if len(counts) > 1 else int(answers.n_iter[0]),
        "fit_status_": 1 if answers.complaint else 0,
        "gamma_": choice.gamma if isinstance(choice, svm.Formula) else 0.0,
        "shape_fit_": X.shape,
        "_kernel": tuple(choice) if isinstance(choice, svm.Formula) else (choice, 0.0, 0, 0.0),
        "_C": problems.C * problems.unit,
    }
    if len(X.shape) == 2:
        attributes["n_features_in_"] = X.shape[1]
    if training.examples.names:
        attributes["feature_names_in_"] = np.array(training.examples.names, object)
    if training.scaling is not None:
        attributes["_scaling"] = np.array(training.scaling)
    if isinstance(training.kernel, LinearKernel):
        attributes |= _linear_attributes(fit, training.kernel, attributes)
    return attributes
