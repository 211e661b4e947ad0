"""svm.py works wherever it is copied."""

import os
import shutil
import zipfile

import pytest

FIT = """
model = SVC(kernel="linear", C=10).fit([[0], [2], [3]], ["a", "b", "b"])
assert model.coef_.tolist() == [[1]] and model.predict([[0.9], [1.1]]).tolist() == ["a", "b"]
"""
THREADED = """
import numpy as np, svm
X = np.random.default_rng(0).normal(size=(4000, 5))
def fit(_=None):
    return svm.SVC(n_jobs=2).fit(X, X[:, 0] * X[:, 1] > 0).decision_function(X).tolist()
expected = fit()
"""


def test_alone_with_only_numpy_and_numba(vendored, python):
    block = "import sys; sys.modules.update(scipy=None, sklearn=None, matplotlib=None, pandas=None)"
    ill = "X = np.random.default_rng(0).normal(size=(99, 4)) * [1, 10, 100, 1000]\n"
    ill += "assert SVC(kernel='linear').fit(X, np.arange(99) % 2).fit_status_ == 0"
    python("-c", f"{block}\nimport numpy as np\nfrom svm import SVC{FIT}{ill}")


def test_renamed_and_its_saved_model_opens_under_another_name(vendored, python, root, tmp_path):
    vendored.rename(tmp_path / "machines.py")
    python("-c", f"from machines import SVC{FIT}model.save('m.npz')")
    code = f"import svm; print(svm.load({str(tmp_path / 'm.npz')!r}).predict([[5]]))"
    assert python("-c", code, cwd=root) == "['b']\n"


def test_inside_a_package_and_then_at_top_level(vendored, python, tmp_path):
    (tmp_path / "pkg").mkdir()
    vendored.rename(tmp_path / "pkg" / "svm.py")
    python("-c", f"from pkg.svm import SVC{FIT}")
    python("-c", f"from svm import SVC{FIT}", cwd=tmp_path / "pkg")
    hits = "import svm; assert svm._pair_steps.stats.cache_hits"
    python("-c", f"from svm import SVC{FIT}{hits}", cwd=tmp_path / "pkg")


def test_from_a_zip(root, python, tmp_path):
    with zipfile.ZipFile(tmp_path / "app.pyz", "w") as archive:
        archive.write(root / "svm.py", "svm.py")
        archive.writestr("__main__.py", f"from svm import SVC{FIT}")
    python("app.pyz")


@pytest.mark.parametrize("namespace", ["globals()", "{}"])
def test_pasted_into_one_cell(vendored, python, namespace):
    python("-c", f"exec(open('svm.py', encoding='utf-8').read() + {FIT!r}, {namespace})")


def test_with_no_writable_cache(vendored, python, tmp_path):
    blocked = tmp_path / "__pycache__"
    blocked.touch()  # a file in the way stops even the superuser
    folders = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(blocked))
    python(
        "-c",
        f"from svm import SVC{FIT}import svm; assert not svm._pair_steps.stats.cache_path",
        **folders,
    )


def test_after_an_edit_and_a_failed_write_the_cache_runs_no_old_code(vendored, python, tmp_path):
    code = "import svm; print(svm.gram([[2]], kernel='linear')[0, 0])"
    assert python("-c", code) == "4.0\n"
    source = vendored.read_text("utf-8")
    vendored.write_text(source.replace("return _dot(x, z)", "return -_dot(x, z)"), "utf-8")
    full_disk = "from numba.core import caching\n"
    full_disk += "caching.IndexDataCacheFile._save_data = lambda *_: None\n"
    assert python("-c", full_disk + code) == python("-c", code) == "-4.0\n"


def test_the_cache_follows_the_files_content_and_not_its_date(vendored, python):
    code = "import svm; K = svm.gram([[2]], kernel='linear')\n"
    code += "compiled = [f for f in vars(svm).values() if hasattr(f, 'py_func')]\n"
    code += "print(K[0, 0], any(f.stats.cache_misses for f in compiled))"
    source = vendored.read_text("utf-8").replace("return _dot(x, z)", "return +_dot(x, z)")
    for sign, date, expected in ("+", 1, "4.0 True"), ("+", 2, "4.0 False"), ("-", 2, "-4.0 True"):
        vendored.write_text(source.replace("return +_dot", f"return {sign}_dot"), "utf-8")
        os.utime(vendored, (date, date))
        assert python("-B", "-c", code).strip() == expected


def test_as_plain_python(root, python):
    chosen = "by_hand or docstring or identical_rows or far_from_each or shapes_and_signs"
    python("-m", "pytest", "-k", chosen, cwd=root, NUMBA_DISABLE_JIT="1")


def test_the_tests_travel_into_a_package_and_nothing_reads_out_of_bounds(root, python, tmp_path):
    package = tmp_path / "project"
    package.mkdir()
    (package / "__init__.py").touch()
    for name in "svm.py", "test_svm.py":
        shutil.copy(root / name, package)
    python("-m", "pytest", "-n2", "project", NUMBA_BOUNDSCHECK="1")


def test_after_a_fork(root, python):
    code = "import multiprocessing\nwith multiprocessing.get_context('fork').Pool(2) as pool:\n"
    python("-c", f"{THREADED}{code}    assert pool.map(fit, range(2)) == [expected] * 2", cwd=root)


def test_from_several_threads_at_once(root, python):
    code = "from concurrent.futures import ThreadPoolExecutor\n"
    code += "assert list(ThreadPoolExecutor(4).map(fit, range(8))) == [expected] * 8"
    python("-c", THREADED + code, cwd=root)


def test_after_the_main_thread_has_ended(root, python):
    code = "import threading\n"
    code += "late = lambda: threading.main_thread().join() or print(fit() == expected)\n"
    code += "threading.Thread(target=late).start()"
    assert python("-c", THREADED + code, cwd=root) == "True\n"
