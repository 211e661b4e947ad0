"""Redraw the pictures in docs/, or in another folder: python -m docs.pictures [folder]"""

import sys
from functools import partial
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import demo
import svm


def margin() -> Figure:
    """The parts of a soft margin."""
    X = np.array([[0.3, 2.9], [0.4, 0.7], [1.4, 0.1], [0.6, 1.6], [-0.4, 1.9], [3.1, 1.1]])
    X = np.vstack([X, [[2.4, 3.4], [3.6, 1.6], [4.1, 3.0], [3.3, 3.9], [4.6, 1.9], [2.1, 2.6]]])
    y = np.repeat([-1, 1], 6)
    model = svm.SimpleSVC("linear", C=0.6, tol=1e-6).fit(X, y)
    w, f = model.w, model.decision_function(X)
    unit = w / (w @ w)  # the move that raises f by 1
    figure = Figure(figsize=(7.5, 5.6), layout="constrained")
    ax = figure.subplots(subplot_kw={"xlim": (-0.8, 5.2), "ylim": (-0.4, 4.5), "aspect": "equal"})
    x = np.array([-1, 6])
    lines = {level: (level - model.b - w[0] * x) / w[1] for level in (-1, 0, 1)}
    ax.fill_between(x, lines[-1], lines[1], color="0.93")
    ax.plot(x, lines[0], "k", linewidth=1, label="the boundary, f = 0")
    ax.plot(x, lines[-1], "k--", x, lines[1], "k--", linewidth=1)
    ax.lines[-1].set_label("the margin's edges, f = ±1")
    for label, marker, colour in (-1, "o", "#0072B2"), (1, "^", "#E69F00"):
        ax.scatter(*X[y == label].T, 40, colour, marker=marker, zorder=3)
    is_free, is_bounded = abs(y * f - 1) < 1e-4, y * f < 1 - 1e-4
    ax.scatter([], [], 25, "0.4", label="unmarked: outside the margin, α = 0")
    ax.scatter(*X[is_free].T, 190, fc="none", ec="k", label="free: on its edge, 0 < α < C")
    ax.scatter(*X[is_bounded].T, 170, marker="s", fc="none", ec="k", label="bounded: inside, α = C")

    def arrow(start: np.ndarray, end: np.ndarray, style: str, text: str, colour: str) -> None:
        ax.annotate(
            "",
            end,
            start,
            arrowprops={"arrowstyle": style, "color": colour, "shrinkA": 0, "shrinkB": 0},
        )
        beside = (start + end) / 2 + 0.17 * np.array([-w[1], w[0]]) / np.hypot(*w)
        angle = np.degrees(np.arctan2(w[1], w[0]))
        ax.text(*beside, text, color=colour, ha="center", va="center", rotation=angle)

    for point, label, value in zip(X[is_bounded], y[is_bounded], f[is_bounded], strict=True):
        arrow(point, point + (label - value) * unit, "-", f"ξ = {1 - label * value:.1f}", "#D55E00")
    top, low = (np.array([(-model.b - w[1] * x2) / w[0], x2]) for x2 in (3.75, 1.75))
    arrow(top - unit, top + unit, "<->", "2 / ‖w‖" + 22 * " ", "k")
    arrow(low, low + 0.6 * unit, "-|>", "w", "#009E73")  # its direction: the axes have no scale
    ax.set(xlabel="x₁", ylabel="x₂", xticks=[], yticks=[])
    figure.legend(loc="outside lower center", ncols=2, labelspacing=0.9)
    return figure


def moons() -> tuple[np.ndarray, np.ndarray]:
    rng, y = np.random.default_rng(1), np.arange(80) % 2
    angle = rng.uniform(0, np.pi, 80)
    X = np.column_stack([np.cos(angle) + y, (1 - 2 * y) * np.sin(angle) + y / 2])
    return X + rng.normal(0, 0.27, X.shape), y


def c_and_gamma() -> Figure:
    X, y = moons()
    figure = Figure(figsize=(11, 6.4), layout="constrained")
    for C, axes in zip((1, 100), figure.subplots(2, 3, sharex=True, sharey=True), strict=True):
        for gamma, ax in zip((0.1, 1, 10), axes, strict=True):
            model = svm.SVC(C=C, gamma=gamma).fit(X, y)
            svm.plot_decision_boundary(model, X, y, ax=ax).label_outer()
            ax.set_title(f"C = {C}, γ = {gamma}: {len(model.support_)} support vectors")
            ax.get_legend().set_visible((C, gamma) == (1, 0.1))
    return figure


def paths() -> Figure:
    """Three points. yᵀα = 0 makes α₃ = α₁ + α₂, so the whole dual lies in a plane."""
    K, y, C = svm.gram([[1, 0.2], [0.3, 1.1], [0, 0]], kernel="linear"), np.array([1, 1, -1]), 3
    a, b = np.meshgrid(np.linspace(-0.15, 2.3, 200), np.linspace(-0.15, 1.6, 200))
    beta = np.stack([a, b, -a - b], axis=-1)
    objective = ((beta @ K) * beta).sum(axis=-1) / 2 - beta @ y
    figure = Figure(figsize=(7.5, 5.4), layout="constrained")
    ax = figure.subplots()
    ax.contour(a, b, objective, objective.min() + np.linspace(0.05, 1.7, 12) ** 2, colors="0.8")
    ax.fill([0, C, 0], [0, 0, C], color="0.5", alpha=0.1, label="feasible: 0 ≤ α ≤ 3")
    for label, solve, style, colour in [
        ("SMO: one pair at a time", partial(svm.solve_smo, newton=False), "s-", "#0072B2"),
        ("descent, fixed step 0.3", partial(svm.solve_pgd, step=0.3), ".-", "#009E73"),
        ("descent that finds its own step", svm.solve_pgd, "^--", "#E69F00"),
    ]:
        path = solve(K, y, C, trace=True).alphas
        steps = len(path) - 1
        ax.plot(*path.T[:2], style, color=colour, markersize=5, label=f"{label} ({steps} steps)")
    ax.set(xlabel="α₁", ylabel="α₂", xlim=(-0.15, 2.3), ylim=(-0.15, 1.6), aspect="equal")
    ax.legend(loc="upper left")
    return figure


def grid_scores() -> Figure:
    """The example of the README."""
    X = np.random.default_rng(0).normal(size=(300, 2))
    y = np.hypot(*X.T) + np.random.default_rng(1).normal(0, 0.2, 300) < 1.2
    model = svm.tune(svm.SVC(scale=True), X * [1, 1000], y)
    results = model.cv_results_
    C, gamma = (sorted({params[name] for params in results["params"]}) for name in ("C", "gamma"))
    figure = Figure(figsize=(6.4, 4.4), layout="constrained")
    ax = figure.subplots(
        subplot_kw={"xscale": "log", "yscale": "log", "xlabel": "γ", "ylabel": "C"}
    )
    scores = results["mean_test_score"].reshape(len(C), len(gamma))
    edges = (np.append(values, 4 * values[-1]) / 2 for values in (gamma, C))
    figure.colorbar(ax.pcolormesh(*edges, scores), label="accuracy on held-out folds")
    ax.plot(model.gamma, model.C, "k*", markersize=14, label="chosen")
    ax.legend(loc="lower left")
    return figure


def tube() -> Figure:
    rng = np.random.default_rng(0)
    x, line = np.sort(rng.uniform(0, 600, 60)), np.linspace(0, 600, 200)
    y = 50 + 20 * np.sin(x / 90) + rng.normal(0, 3, 60)
    model = svm.SVR(scale=True, C=10, epsilon=0.25).fit(x[:, None], y)
    f, half = model.predict(line[:, None]), model.epsilon_ * y.std()
    figure = Figure(figsize=(6.4, 4), layout="constrained")
    ax = figure.subplots(subplot_kw={"xlabel": "x", "ylabel": "y"})
    ax.fill_between(line, f - half, f + half, color="#56B4E9", alpha=0.3, label="the ε-tube")
    ax.plot(line, f, color="#0072B2", label="f")
    ax.scatter(x, y, 14, "k")
    ax.scatter(x[model.support_], y[model.support_], 90, fc="none", ec="k", label="support vectors")
    ax.legend()
    return figure


if __name__ == "__main__":
    folder = Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parent
    defaults = demo.make_parser().parse_args(["--coef0", "0"])
    demo.run(defaults).savefig(folder / "demo.png", dpi=90)
    margin().savefig(folder / "margin.png", dpi=90)
    c_and_gamma().savefig(folder / "c-and-gamma.png", dpi=90)
    paths().savefig(folder / "paths.png", dpi=90)
    grid_scores().savefig(folder / "grid.png", dpi=90)
    tube().savefig(folder / "tube.png", dpi=90)
    demo.animate(defaults, str(folder / "demo.gif"))
