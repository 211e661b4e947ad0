"""Recompute a model's dual objective and KKT violation from its coefficients, whoever fitted it."""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.metrics.pairwise import pairwise_kernels

from bench.cases import Case


def kernel_times(case: Case, X: Any, beta: Any) -> Any:
    params = {"kernel": "rbf", "degree": 3, "coef0": 0} | case.params
    Z, kernel = X[beta != 0], params.pop("kernel")
    blocks = (X[i : i + 500] for i in range(0, len(X), 500))
    values = (pairwise_kernels(B, Z, kernel, filter_params=True, **params) for B in blocks)
    return np.concatenate([K @ beta[beta != 0] for K in values])


def duals(case: Case, model: Any) -> Iterator[tuple[Any, Any, Any, Any]]:
    """(y, α, p, Qα) for each problem that the model solved."""
    found = model.dual_coef_
    found = found.toarray() if hasattr(found, "toarray") else found
    coef = np.zeros((len(found), len(case.y)))
    coef[:, model.support_] = found
    if case.model == "SVR":
        y, f = np.repeat([1, -1], len(case.y)), kernel_times(case, case.X, coef[0])
        p = case.params.get("epsilon", 0.1) - y * np.tile(case.y, 2)
        yield y, np.maximum(y * np.tile(coef[0], 2), 0), p, y * np.tile(f, 2)
        return
    group = np.unique(case.y, return_inverse=True)[1]
    for a, b in itertools.combinations(range(group.max() + 1), 2):
        rows = (group == a) | (group == b)
        y = np.where(group[rows] == a, 1, -1)
        alpha = abs(np.where(group == a, coef[b - 1], coef[a])[rows])
        yield y, alpha, -1, y * kernel_times(case, case.X[rows], y * alpha)


def objective_and_violation(case: Case, model: Any) -> tuple[float, float]:
    """Summed and greatest over the problems. An α within 1e-9 C of a bound counts as on it."""
    objective, violation, C = 0.0, 0.0, case.params["C"]
    for y, alpha, p, Q_alpha in duals(case, model):
        wish, grows, shrinks = -y * (Q_alpha + p), alpha < C * (1 - 1e-9), alpha > C * 1e-9
        up, low = np.where(y > 0, [grows, shrinks], [shrinks, grows])
        objective += alpha @ (Q_alpha / 2 + p)
        violation = max(violation, wish[up].max() - wish[low].min())
    return objective, violation


def linear_primal(case: Case, model: Any) -> float:
    y, w = np.where(case.y == case.y.max(), 1, -1), model.coef_[0]
    hinge = np.maximum(0, 1 - y * (case.X @ w + model.intercept_))
    return float(w @ w / 2 + case.params["C"] * hinge.sum())
