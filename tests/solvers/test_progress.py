"""What a verbose fit prints."""

from unittest import mock

from svm import SVC
from test_svm import blobs


def test_verbose_reports_on_stderr(capsys):
    model = SVC(verbose=True).fit(*blobs())
    out, err = capsys.readouterr()
    assert out == "" and f"{model.n_iter_[0]} steps" in err and "(tol 0.001)" in err
    assert err.endswith(f"{len(model.support_)} support vectors\n")


def test_verbose_reports_a_small_fit_once(capsys):
    with mock.patch("time.monotonic", return_value=0.0):
        SVC(verbose=True).fit(*blobs())
    assert len(capsys.readouterr().err.splitlines()) == 1


def test_verbose_reports_every_pair_of_classes(capsys):
    model = SVC(verbose=True).fit(*blobs(classes=4))
    lines = capsys.readouterr().err.splitlines()
    for k, (steps, line) in enumerate(zip(model.n_iter_, lines, strict=True), 1):
        assert f"problem {k}/6  {steps} steps" in line
