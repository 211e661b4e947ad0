"""The benchmark runs, and checks the answers that it times."""

import re


def test_benchmark_verifies_each_answer(root, python):
    table = python("-m", "bench", "--only", "small", cwd=root)
    rows = re.findall(r"\| (\de[-+]\d+) \| (\S+), ", table)
    assert len(rows) == 16
    for difference, violation in rows:
        assert float(difference) <= 1e-4 and float(violation) <= 1e-3
