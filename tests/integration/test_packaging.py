"""Installed outside the checkout, it fits a model."""

import shutil
import subprocess

import pytest

CHECK = (
    "import svm; print('site' in svm.__file__, svm.SVC().fit([[0], [1]], [3, 4]).predict([[1]]))"
)


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_install(root, python, tmp_path, source):
    project = tmp_path / "project"
    shutil.copytree(root, project, ignore=shutil.ignore_patterns(".*", "__pycache__", "build"))
    if source == "wheel":
        python("-m", "build", "--outdir", "dist", project)
        (target,) = (tmp_path / "dist").glob("svm_one_file-*.whl")
    else:
        for command in "init", "add .", "-c user.name=test -c user.email=test commit -m test":
            subprocess.run(["git", *command.split()], cwd=project, check=True, capture_output=True)
        target = f"git+{project.as_uri()}"
    python("-m", "pip", "install", "--no-deps", "--target", "site", target)
    assert [path.name for path in (tmp_path / "site").glob("*.py")] == ["svm.py"]
    assert [path.parent.name for path in (tmp_path / "site").glob("*/__init__.py")] == [
        "svm_estimators"
    ]
    assert python("-c", CHECK, cwd=tmp_path / "site") == "True [4]\n"
