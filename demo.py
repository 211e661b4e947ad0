"""Solve a small two-class problem with both solvers, print the answers, and draw them."""

import argparse
import math
import warnings

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.animation import FuncAnimation
from matplotlib.artist import Artist
from matplotlib.figure import Figure
from numba.core import event
from numpy.typing import NDArray

import svm

Array = NDArray[np.float64]
Labels = NDArray[np.int64]


class CompileNotice(event.Listener):
    """Explains the wait, the first time that Numba has to compile."""

    said = False

    def on_start(self, _: object) -> None:
        if not self.said:
            print("Compiling for a few seconds. Later runs reuse the result.", flush=True)
        self.said = True

    def on_end(self, _: object) -> None:
        pass


def make_data(name: str, seed: int) -> tuple[Array, Labels]:
    """20 points in each class: two discs, two clusters that overlap, or a disc inside a ring."""
    rng, y = np.random.default_rng(seed), np.repeat([1, -1], 20)
    if name == "overlap":
        return rng.normal(0.6 * y[:, None], 0.7, (40, 2)), y
    radius, angle = rng.uniform(0, 0.4, 40), rng.uniform(0, 2 * math.pi, 40)
    direction = np.column_stack([np.cos(angle), np.sin(angle)])
    if name == "discs":
        return radius[:, None] * direction + 0.5 * y[:, None], y
    return np.where(y > 0, 2 * radius, 1.6 + radius)[:, None] * direction, y


def fit(args: argparse.Namespace, X: Array, y: Labels, **changes: object) -> svm.SimpleSVC:
    """With the kernel and the C that the flags describe, by plain steps alone."""
    model = svm.SimpleSVC(args.kernel, args.C, args.gamma, degree=args.degree, coef0=args.coef0)
    return model.set_params(tol=1e-6, newton=False, **changes).fit(X, y)


def gram(args: argparse.Namespace, X: Array, Z: Array | None = None) -> Array:
    return svm.gram(
        X, Z, kernel=args.kernel, gamma=args.gamma, degree=args.degree, coef0=args.coef0
    )


def describe(args: argparse.Namespace) -> str:
    text = f"{args.kernel} kernel, C = {args.C:g}, gamma = {args.gamma:g}"
    if args.kernel == "poly":
        text += f", degree = {args.degree}"
    if args.kernel in ("poly", "sigmoid"):
        text += f", coef0 = {args.coef0:g}"
    return text


def print_solutions(X: Array, y: Labels, solutions: dict[str, svm.Solution]) -> None:
    print(
        f"\n{'solver':8}{'objective':>12}{'iterations':>12}{'violation':>12}{'y.alpha':>12}{'b':>12}"
    )
    for name, s in solutions.items():
        figures = f"{s.objective:12.6f}{s.n_iter:12}{s.kkt_violation:12.1e}"
        print(f"{name:8}{figures}{y @ s.alpha:12.1e}{s.b:12.6f}")
    smo, pgd = solutions["SMO"].alpha, solutions["PGD"].alpha
    print("\nSupport vectors")
    print(f"{'row':>4}{'x1':>9}{'x2':>9}{'y':>4}{'alpha, SMO':>13}{'alpha, PGD':>13}")
    for i in np.flatnonzero(smo + pgd):
        print(f"{i:4}{X[i, 0]:9.3f}{X[i, 1]:9.3f}{y[i]:+4.0f}{smo[i]:13.4f}{pgd[i]:13.4f}")


def move_legends_below(figure: Figure) -> None:
    """The two boundaries share one legend, outside their axes, where it hides no point."""
    legends = [legend for ax in figure.axes[:2] if (legend := ax.get_legend())]
    labels = [text.get_text() for text in legends[0].get_texts()]
    handles = [handle for handle in legends[0].legend_handles if handle]
    figure.legend(handles, labels, loc="outside lower left", ncols=len(labels))
    for legend in legends:
        legend.remove()


def run(args: argparse.Namespace) -> Figure:
    X, y = make_data(args.data, args.seed)
    model = fit(args, X, y)
    solutions = {"SMO": model.solution_, "PGD": fit(args, X, y, solver="pgd").solution_}
    print(f"{len(X)} points, {describe(args)}")
    print_solutions(X, y, solutions)
    print(f"\n{(model.predict(X) == y).sum()} of {len(X)} points are on their own side")

    C = args.C if args.data == "discs" or math.isfinite(args.C) else 10.0  # no hard margin exists
    linear = fit(args, X, y, kernel="linear", C=C)
    w1, w2 = linear.w
    print(f"\nLinear fit, C = {C:g}: w = ({w1:.4f}, {w2:.4f}), b = {linear.b:.4f}")
    other = linear
    if args.kernel == "linear":  # that is the model itself, so show what another C does
        other = fit(args, X, y, C=0.05 if C > 0.5 else 10.0)

    figure, axes = plt.subplots(1, 3, figsize=(13, 4.5), layout="constrained")
    for each, ax in (model, axes[0]), (other, axes[1]):
        svm.plot_decision_boundary(each, X, y, ax=ax)
        ax.set_title(f"{each.kernel} kernel, C = {each.C:g}")
    svm.plot_convergence(solutions, ax=axes[2]).set_title("convergence")
    move_legends_below(figure)
    return figure


def animate(args: argparse.Namespace, path: str) -> None:
    """Write a GIF of both solvers at work: every early step, and then ever larger strides."""
    X, y = make_data(args.data, args.seed)
    K = gram(args, X)
    traces = {
        "SMO": svm.solve_smo(K, y, args.C, trace=True, newton=False).alphas,
        "Projected gradient descent": svm.solve_pgd(K, y, args.C, trace=True).alphas,
    }
    figure, axes = plt.subplots(1, 2, figsize=(9, 4.4))
    figure.subplots_adjust(0.08, 0.12, 0.98, 0.92)

    def draw(step: int) -> list[Artist]:
        for ax, (name, alphas) in zip(axes, traces.items(), strict=True):
            assert alphas is not None
            k = min(step, len(alphas) - 1)
            alpha, b = alphas[k], svm.recover_b(K, y, alphas[k], args.C)

            def f(Z: Array, alpha: Array = alpha, b: float = b) -> Array:
                used = alpha > 0
                return gram(args, Z, X[used]) @ (alpha * y)[used] + b

            ax.clear()
            svm.plot_decision_boundary(f, X, y, ax=ax)
            marks = [ax.scatter(*X[alpha > 0].T, 110, fc="none", ec="k", label="support vectors")]
            if name == "SMO":
                pair = X[alpha != alphas[k - 1]]
                marks += ax.plot(
                    *pair.T, "D:", c="#D55E00", mfc="none", ms=13, label="this step's pair"
                )
            ax.legend(handles=marks, loc="upper left", fontsize="small")
            ax.set_title(f"{name}: step {k} of {len(alphas) - 1}")
        return []

    last = max(len(alphas) for alphas in traces.values() if alphas is not None) - 1
    steps = sorted(set(np.geomspace(1, last, 24).round().astype(int).tolist()))
    FuncAnimation(figure, draw, steps + [last] * 3).save(path, "pillow", fps=2, dpi=75)
    plt.close(figure)


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    data_help = "a line separates the discs, and a curve the ring. With overlap, C matters most"
    add("--data", choices=["discs", "overlap", "ring"], default="discs", help=data_help)
    add("--seed", type=int, default=0, help="of the points (default 0)")
    add("--kernel", choices=list(svm.KERNELS), default="rbf", help="(default rbf)")
    add("--C", type=float, default=10.0, help="the price of entering the margin (default 10)")
    add("--gamma", type=float, default=0.2, help="the kernel's gamma (default 0.2)")
    add("--degree", type=int, default=3, help="of the polynomial (default 3)")
    add("--coef0", type=float, help="the kernel's constant (default 1 for poly, 0 for sigmoid)")
    add("--animate", action="store_true", help="write a GIF of both solvers at work instead")
    add("--output", help="the picture to write (default demo.png, or demo.gif)")
    return parser


def main() -> None:
    parser = make_parser()
    args = parser.parse_args()
    args.output = args.output or ("demo.gif" if args.animate else "demo.png")
    if args.coef0 is None:  # with 0, a polynomial lacks the lower powers that a line needs
        args.coef0 = 1.0 if args.kernel == "poly" else 0.0

    try:
        with event.install_listener("numba:compile", CompileNotice()):
            if args.animate:
                animate(args, args.output)
            else:
                run(args).savefig(args.output, dpi=110)
    except (ValueError, OSError) as error:
        parser.error(str(error))
    print(f"Wrote {args.output}")
    warnings.filterwarnings("ignore", ".*non-interactive")  # there is no display
    plt.show()


if __name__ == "__main__":
    main()
