"""Draw fit times."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from bench.libraries import PEERS
from bench.peers import Times


def draw(times: Times, path: Path) -> None:
    figure = Figure(figsize=(8, 1 + 0.55 * len(times)), layout="constrained")
    ax, places = figure.subplots(), np.arange(len(times))
    for k, library in enumerate(
        name for name in ("svm.py", *PEERS) if name in next(iter(times.values()))
    ):
        seconds, colour = [t[library] for t in times.values()], ("#0072B2", "#E69F00", "#999999")[k]
        bars = ax.barh(places + 0.28 * (k - 1), seconds, 0.28, label=library, color=colour)
        ax.bar_label(bars, fmt="%.3g", padding=2, fontsize=8)
    ax.set_yticks(places, list(times))
    ax.set(xlabel="seconds to fit (shorter is better)", ylim=(len(times) - 0.4, -0.6))
    ax.margins(x=0.08)
    ax.legend()
    figure.savefig(path, dpi=100)
