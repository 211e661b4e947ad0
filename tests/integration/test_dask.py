"""A copy reaches Dask workers that do not have it, as docs/scikit-learn.md shows."""

SCRIPT = """
import sys, joblib
from dask.distributed import Client, LocalCluster
from sklearn.datasets import load_iris
from sklearn.model_selection import GridSearchCV

if __name__ == "__main__":
    options = dict(host="127.0.0.1", dashboard_address="127.0.0.1:0", threads_per_worker=1)
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster) as client:
        find = lambda: getattr(__import__("importlib.util").util.find_spec("svm"), "origin", None)
        sys.path.insert(0, "project")  # after the workers started, so they cannot see it
        import svm
        client.upload_file("svm.zip")
        assert all("dask" in path for path in client.run(find).values())
        search = GridSearchCV(svm.SVC(n_jobs=1), {"C": [0.01, 10]}, n_jobs=-1, error_score="raise")
        with joblib.parallel_config(backend="dask"):
            search.fit(*load_iris(return_X_y=True))
        worked = client.run(lambda: len(sys.modules["svm"].pair_steps.signatures))
        print(search.best_params_, any(worked.values()))
"""


def test_grid_search_on_a_local_cluster(vendored, python, tmp_path):
    (tmp_path / "project").mkdir()
    python("-m", "zipfile", "-c", "svm.zip", "svm.py", "svm_estimators")
    for name in "svm.py", "svm_estimators":
        (tmp_path / name).rename(tmp_path / "project" / name)
    (tmp_path / "search.py").write_text(SCRIPT)
    assert python("search.py") == "{'C': 10} True\n"
