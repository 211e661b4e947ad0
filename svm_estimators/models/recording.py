"""Recording a fit.

From the answers to the fitted attributes, which are laid out as scikit-learn's are.
"""

import math

import numpy as np

from ..arrays import Array, Index
from ..data.scaling import divided, standardised
from ..data.sparse import Data, Table, from_places, moved_by, packed, to_dense, to_sparse
from ..kernels.gram import routed_gram
from ..kernels.linear import LinearKernel
from ..lesson import svm
from ..solvers.many import Layout
from ..threads import ALONE
from .prediction import normals_are_small, normals_of
from .training import Fit, Training, is_narrow


def _support(layout: Layout, beta: Array) -> tuple[Index, Array]:
    """The support vectors' rows, in order of class, and their dual_coef_."""
    shape = (layout.coef_rows.max() + 1, len(layout.classes))
    places = np.ravel_multi_index((layout.coef_rows, layout.rows), shape)
    coef = np.bincount(places, beta, math.prod(shape)).astype(float, copy=False).reshape(shape)
    support = np.flatnonzero(coef.any(axis=0))
    support = support[np.argsort(layout.classes[support], kind="stable")]
    return support, coef.take(support, axis=1)


def _recorded_w(
    training: Training, vectors: Data, coef: Array, counts: Index
) -> tuple[Table, Array | float]:
    """A linear model's w in the user's units, and what that adds to b. Otherwise an empty w."""
    kernel, scaling = training.kernel, training.scaling
    d = training.examples.X.shape[-1]
    if not isinstance(kernel, LinearKernel):
        return np.empty((0, d)), 0.0
    if kernel.centre is None and not normals_are_small(vectors, counts):
        return np.empty((0, d)), 0.0
    w = normals_of(moved_by(standardised(vectors, scaling), kernel.centre), coef, counts)
    # b is f at the origin. The user's origin is a row of zeros, which the kernel saw standardised
    # and then moved by its centre, so add w · that.
    zeros = from_places((1, d), np.empty(0, np.intp), np.empty(0))
    origin = to_sparse(moved_by(standardised(zeros, scaling), kernel.centre))
    shift: Array | float = 0.0
    if len(origin.values):
        shift = routed_gram(svm.Formula("linear"), packed(origin), w, ALONE)[0]
    return divided(w, scaling), shift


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
        "gamma_": choice.gamma if isinstance(choice, svm.Formula) else 0.0,
        "shape_fit_": X.shape,
        "_kernel": tuple(choice) if isinstance(choice, svm.Formula) else (choice, 0.0, 0, 0.0),
        "_C": problems.C * problems.unit,
        "_w": w,
    }
    if len(X.shape) == 2:
        attributes["n_features_in_"] = X.shape[1]
    if training.examples.names:
        attributes["feature_names_in_"] = np.array(training.examples.names, object)
    if training.scaling is not None:
        attributes["_scaling"] = np.array(training.scaling)
    return attributes
