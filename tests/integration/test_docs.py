"""The examples in the README and docs/ run, and their links and function names exist."""

import doctest
import re
from functools import reduce
from pathlib import Path

import pytest

import svm

ROOT = Path(__file__).parents[2]
pages = pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda path: path.name
)


@pages
def test_examples(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = "\n".join(re.findall(r"```pycon\n(.*?)```", page.read_text("utf-8"), re.DOTALL))
    examples = doctest.DocTestParser().get_doctest(text, {}, page.name, str(page), 0)
    assert doctest.DocTestRunner().run(examples).failed == 0


@pages
def test_references(page):
    text = page.read_text("utf-8")
    for target in re.findall(r"\]\((?!http)([^)#]+)", text):
        assert (page.parent / target).exists(), target
    for name in re.findall(r"`(_[A-Za-z][\w.]*)`", text):
        fitted = svm.SVC(kernel="linear", probability=True).fit([[0], [1]], [0, 1])
        assert hasattr(fitted, name) or reduce(getattr, name.split("."), svm)


def test_the_pictures_can_be_made_again(root, python, tmp_path):
    python("-m", "docs.pictures", tmp_path, cwd=root, MPLBACKEND="agg")
    made, kept = (
        {path.name for path in folder.glob("*.[pg][ni][gf]")}
        for folder in (tmp_path, root / "docs")
    )
    assert made == kept - {"performance.png"}
