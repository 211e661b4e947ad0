"""demo.py, run as a user runs it."""

import re
import shutil

import pytest
from PIL import Image

import demo


def test_demo_says_when_it_compiles_and_both_solvers_agree(alone, root, python, tmp_path):
    shutil.copy(root / "demo.py", tmp_path)
    first, second = (python("demo.py", MPLBACKEND="agg") for _ in range(2))
    assert first.startswith("Compiling") and first.split("\n", 1)[1] == second
    smo, pgd = re.findall(r"^(?:SMO|PGD) +(\S+)", second, re.MULTILINE)
    assert float(smo) == pytest.approx(float(pgd), abs=1e-5)
    assert second.endswith("Wrote demo.png\n")
    assert (tmp_path / "demo.png").read_bytes().startswith(b"\x89PNG")


def test_demo_flags(root, python, tmp_path):
    flags = "--data ring --seed 3 --kernel poly --C 2 --gamma 1 --output ring.png"
    assert "poly kernel, C = 2, gamma = 1" in python(
        root / "demo.py", *flags.split(), MPLBACKEND="agg"
    )
    assert (tmp_path / "ring.png").exists()


def test_demo_animates(root, python, tmp_path):
    assert python(root / "demo.py", "--animate", MPLBACKEND="agg").endswith("Wrote demo.gif\n")
    with Image.open(tmp_path / "demo.gif") as gif:
        assert gif.n_frames > 10  # equal frames would have been merged


@pytest.mark.parametrize(
    "flags", ["--kernel poly", "--kernel poly --degree 2 --coef0 0.5 --data ring --gamma 1"]
)
def test_the_polynomial_separates_the_classes(root, python, flags):
    printed = python(root / "demo.py", *flags.split(), MPLBACKEND="agg")
    assert "40 of 40 points are on their own side" in printed
    assert ("degree = 2, coef0 = 0.5" in printed) == ("--degree" in flags)


def test_c_has_something_to_show_where_the_classes_overlap():
    def run(C):
        flags = ["--data", "overlap", "--kernel", "linear", "--C", C, "--coef0", "0"]
        left, middle, *_ = demo.run(demo.make_parser().parse_args(flags)).axes
        assert left.get_title() != middle.get_title()
        return len(left.collections[-1].get_offsets())

    assert run("0.01") > 2 * run("100")  # support vectors
