"""The examples in the README and docs/ run, and their links and function names exist."""

import doctest
import re
from pathlib import Path

import pytest

import svm
from svm_estimators.models.state import STATE

ROOT = Path(__file__).parents[2]
pages = pytest.mark.parametrize(
    "page", sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]), ids=lambda path: path.name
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
    for target, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if heading:
            titles = re.findall(r"^#+ (.*)", linked.read_text("utf-8"), re.MULTILINE)
            anchors = [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]
            assert heading in anchors, heading
    known = {row.name for row in STATE} | set(dir(svm))
    if page.name != "CHANGELOG.md":  # which names what is gone
        assert (
            set(re.findall(r"`(_[A-Za-z]\w*)`", text) + re.findall(r"`svm\.(?!py|zip)(\w+)", text))
            <= known
        )


def test_the_pictures_can_be_made_again(root, python, tmp_path):
    python("-m", "docs.pictures", tmp_path, cwd=root, MPLBACKEND="agg")
    made, kept = (
        {path.name for path in folder.glob("*.[pg][ni][gf]")}
        for folder in (tmp_path, root / "docs")
    )
    assert made == kept - {"performance.png"}
