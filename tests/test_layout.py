"""The package's folders import only downwards, and its files in no circle."""

import ast
import graphlib
from pathlib import Path

import svm
import svm_estimators

ROOT = Path(svm_estimators.__file__).parent
FOLDERS = ["", "data", "kernels", "solvers", "models", "tuning"]


def imports(path):
    """The package's files that this one imports, wherever in it the statement stands."""
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.ImportFrom) and node.level:
            for name in [node.module] if node.module else [alias.name for alias in node.names]:
                yield path.parents[node.level - 1].joinpath(*name.split(".")).with_suffix(".py")


def level(path):
    return FOLDERS.index("".join(path.relative_to(ROOT).parts[:-1]))


def test_folders_import_only_downwards_and_files_in_no_circle():
    graph = {path: set(imports(path)) for path in ROOT.rglob("*.py") if path.name != "__init__.py"}
    assert all(level(used) <= level(path) for path in graph for used in graph[path])
    assert set(graphlib.TopologicalSorter(graph).static_order()) == set(graph)


def test_svm_serves_the_estimators_and_nothing_else_of_the_package():
    assert {"SVC", "SVR", "OneClassSVM", "load", "tune"} <= set(dir(svm)) & set(svm.__all__)
    assert not hasattr(svm, "thresholds")
