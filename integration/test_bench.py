"""The benchmark runs, and checks the answers that it times."""

import re

import pytest


def test_benchmark_verifies_each_answer(root, python):
    table = python("-m", "bench", "--only", "small", cwd=root)
    rows = re.findall(r"\*\*, (\S+), (\S+) \| \*\*.*?\*\*, (\S+),", table)
    assert len(rows) == 16
    for ours, violation, theirs in rows:
        assert float(ours) == pytest.approx(float(theirs), rel=1e-4) and float(violation) <= 1e-3
