"""The data sets and parameters to measure, in suites."""

import lzma
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse
from sklearn import datasets
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.preprocessing import normalize, scale

# name: features, preparation, C, gamma
FILES = {
    "heart_scale": (13, "", 1, 1 / 13),
    "svmguide1": (4, "range", 2, 2),
    "svmguide3": (22, "range", 128, 0.125),
    "magic04": (10, "z", 10, 0.1),
    "a9a": (123, "", 8, 0.03125),
    "ijcnn1": (22, "", 32, 2),
    "w8a": (300, "", 16, 0.03125),
    "cod-rna_std": (8, "", 10, 0.125),
    "fashion10k": (784, "pixels", 10, 0.01),
    "letter": (16, "", 16, 4),
    "usps": (256, "", 10, 1 / 128),
    "abalone": (8, "regression", 10, 1 / 8),
    "cpusmall": (12, "regression", 10, 1 / 12),
    "calhousing": (8, "regression", 10, 1 / 8),
}
TEXTS = {"r8": 19_956, "polarity": 124_615}  # name: features
LARGE = ["magic04", "a9a", "ijcnn1", "w8a", "cod-rna_std", "fashion10k"]
TASKS = ["letter", "usps", "abalone", "cpusmall", "calhousing"]


@dataclass
class Case:
    name: str
    X: Any
    y: Any
    params: dict[str, Any]
    model: str = "SVC"

    @property
    def title(self) -> str:
        return "{} ({:,} × {:,})".format(self.name, *self.X.shape)


def read(folder: Path, name: str, split: str = "", raw: bool = False) -> Case:
    """NAME.xz, or with split=".t" its test set, prepared by the training set's statistics."""
    d, preparation, C, gamma = FILES[name]
    with lzma.open(folder / f"{name}{split}.xz") as file:
        X, y = datasets.load_svmlight_file(file, n_features=d)
    X, preparation = X.toarray(), "" if raw else preparation
    train = read(folder, name, raw=True).X if split and preparation else X
    if preparation == "range":
        span = np.ptp(train, axis=0)
        X = np.where(span > 0, 2 * (X - train.min(axis=0)) / np.where(span > 0, span, 1) - 1, 0)
    elif preparation == "pixels":
        X, y = X / 255, y % 2 == 0
    elif preparation:
        X = (X - train.mean(axis=0)) / train.std(axis=0)
    if preparation == "regression":
        return Case(name, X, (y - y.mean()) / y.std(), {"C": C, "gamma": gamma}, "SVR")
    return Case(name, X, y, {"C": C, "gamma": gamma})


def read_text(folder: Path, name: str, split: str = "") -> Case:
    """Word counts as TF-IDF, by the training set's frequencies."""

    def counts(split: str) -> Any:
        with lzma.open(folder / f"{name}{split}.xz") as file:
            return datasets.load_svmlight_file(file, n_features=TEXTS[name])

    X, y = counts(split)
    X = TfidfTransformer().fit(counts("")[0]).transform(X)
    X.indices, X.indptr = X.indices.astype(np.int32), X.indptr.astype(np.int32)  # as LIBSVM needs
    return Case(name, X, y, {"C": 1, "gamma": 1})


def generate(name: str, n: int, d: int, **options: Any) -> Case:
    options = {"n_informative": min(d // 2, 20), "n_redundant": 0, "random_state": 0} | options
    X, y = datasets.make_classification(n, d, **options)
    return Case(name, X, y, {"C": 1, "gamma": 1 / (d * X.var())})


def documents(n: int, width: int) -> Case:
    """n rows of 30 words, drawn by Zipf's law from 20,000 that are spread over `width` columns."""
    rng, chance = np.random.default_rng(0), 1 / np.arange(10, 20_010)
    effect, words = rng.normal(size=20_000), rng.choice(20_000, (n, 30), p=chance / chance.sum())
    places = np.arange(n).repeat(30), words.ravel() * (width // 20_000)
    X = scipy.sparse.csr_array((np.full(30 * n, 30**-0.5), places), (n, width))
    return Case("generated words", X, effect[words].sum(axis=1) > 0, {"gamma": 1})


def texts(n: int) -> Case:
    """TF-IDF of 60 words a row, by Zipf's law from 200,000, and noisy labels by a linear rule."""
    rng, width = np.random.default_rng(0), 200_000
    places = np.arange(n, dtype=np.int32).repeat(60), (width ** rng.random(60 * n)).astype(np.int32)
    counts = scipy.sparse.csr_matrix((np.ones(60 * n), places), (n, width))
    X = TfidfTransformer().fit_transform(counts)
    f = X @ (rng.normal(size=width) * (rng.random(width) < 0.2))
    return Case("generated texts", X, f + rng.normal(0, 0.3 * f.std(), n) > np.median(f), {})


def noisy(n: int, d: int) -> Case:
    case = generate("noisy", n, d, flip_y=0.05, n_redundant=2)
    return replace(case, X=scale(case.X), params={"C": 10, "gamma": 1 / d})


def embedded(n: int, d: int, k: int) -> Case:
    """Like a network's embeddings: unit rows that vary mostly in 32 directions, in k classes."""
    rng, y = np.random.default_rng(0), np.arange(n) % k
    meaning = 0.8 * rng.normal(size=(k, 32))[y] + rng.normal(size=(n, 32))
    X = normalize(meaning @ rng.normal(size=(32, d)) + 3 * rng.normal(size=(n, d)))
    return Case(f"{k} generated classes", X, y, {"C": 10, "gamma": 1})


def bundled(name: str) -> Case:
    X, y = getattr(datasets, f"load_{name}")(return_X_y=True)
    return Case(name, X, y, {"C": 1, "gamma": 1 / (X.shape[1] * X.var())})


def blobs(n: int, d: int, k: int, kernel: str = "rbf") -> Case:
    X, y = datasets.make_blobs(n, d, centers=k, random_state=1)
    return Case(
        f"{k} blobs, {kernel}", X, y, {"C": 1, "gamma": 1 / (d * X.var()), "kernel": kernel}
    )


def large(folder: Path) -> Iterator[Case]:
    return (read(folder, name) for name in LARGE)


def tasks(folder: Path) -> Iterator[Case]:
    return (read(folder, name) for name in TASKS)


def kernels(folder: Path) -> Iterator[Case]:
    for case in read(folder, "magic04"), read(folder, "a9a"):
        for kernel in "linear", "poly":
            yield replace(
                case, name=f"{case.name}, {kernel}", params=case.params | {"kernel": kernel}
            )


def embeddings(folder: Path) -> Iterator[Case]:
    fashion = read(folder, "fashion10k", raw=True)
    yield replace(fashion, name="fashion10k, 10 classes", X=fashion.X / 255)
    yield from (
        embedded(*shape) for shape in [(10_000, 384, 10), (6000, 1536, 30), (10_000, 768, 100)]
    )


def shapes(_: Path | None) -> Iterator[Case]:
    yield generate("sorted by label", 20_000, 20, shuffle=False, n_clusters_per_class=1)
    yield generate("1:100 classes", 40_000, 20, weights=[0.99], flip_y=0)
    yield generate("30% random labels", 15_000, 20, flip_y=0.3)
    yield generate("4 features", 30_000, 4)
    yield generate("100 features", 10_000, 100)
    yield generate("1,500 features", 3_000, 1500)
    yield generate("5,000 features", 2_500, 5000)
    yield generate("50,000 features", 100, 50_000)
    for n, d in (10_000, 100), (20_000, 50):
        yield replace(noisy(n, d), name="noisy, mostly free")
    yield from (
        generate("a few thousand rows", n, d) for n, d in [(3000, 20), (4500, 15), (6000, 40)]
    )


def small(_: Path | None) -> Iterator[Case]:
    yield from (generate("generated", n, 10) for n in (40, 200, 1000, 5000))
    yield from map(bundled, ["iris", "wine", "breast_cancer", "digits"])
    diabetes = bundled("diabetes")
    yield replace(diabetes, model="SVR", params=diabetes.params | {"epsilon": 0.1})
    # Blobs lie far apart, so LIBSVM needs few steps: these are the hardest sets to win.
    for n, d, k in (450, 40, 2), (1500, 2, 2), (5000, 2, 2), (600, 200, 2), (300, 2, 10):
        yield blobs(n, d, k)
    yield from (blobs(n, d, k, "linear") for n, d, k in [(100, 2000, 2), (500, 5, 100)])


def mostly_free(folder: Path) -> Case:
    """A regression with so large a C that nearly every row is a free support vector."""
    case = read(folder, "cpusmall", raw=True)
    rows = np.random.default_rng(0).choice(len(case.y), 3000, replace=False)
    params = {"C": 2**15, "gamma": 0.125, "epsilon": 0.001}
    return Case("cpusmall, RBF regression", scale(case.X[rows]), scale(case.y[rows]), params, "SVR")


def ill_conditioned(folder: Path | None) -> Iterator[tuple[Case, float | None]]:
    """Linear problems, and their optima where an interior-point solver (Clarabel) found them."""
    cancer = bundled("breast_cancer")
    found: list[tuple[Case, float, float | None]] = [
        (cancer, 1, 48.875726),
        (cancer, 100, 2892.0885),
    ]
    if folder:
        found.append((read(folder, "heart_scale"), 1e4, 898433.483))
        found.append((read(folder, "svmguide1", raw=True), 1, 376.376527))
        found.append((read(folder, "svmguide3"), 1000, 498135.890))
    for n, d in (2000, 24), (5000, 36), (8000, 60):
        case = generate("columns of size 1 to 1e4", n, d, flip_y=0.05)
        found.append((replace(case, X=(case.X + 3) * np.geomspace(1, 1e4, d)), 1, None))
    for case, C, optimum in found:
        yield replace(case, params={"C": C, "kernel": "linear", "tol": 1e-5}), optimum
