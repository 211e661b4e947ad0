"""Threads change only the time, and none works on after Ctrl-C."""

import threading
import time
from unittest import mock

import pytest
from numpy.testing import assert_array_equal

from svm import SVC
from svm_estimators import threads
from test_svm import blobs
from tests.helpers import with_helpers


@pytest.mark.parametrize(("classes", "d"), [(2, 10), (4, 10), (2, 250), (4, 250), (30, 250)])
@pytest.mark.parametrize("cache_size", [0.5, 10])
def test_the_result_does_not_depend_on_the_threads(classes, d, cache_size):
    X, y = blobs(2500, d, classes)
    running = threading.active_count()
    one, three = (SVC(n_jobs=n, cache_size=cache_size) for n in (1, 3))
    assert with_helpers(one.fit, X, y)[1] == 0
    assert with_helpers(three.fit, X, y)[1] > 0
    assert_array_equal(one.dual_coef_, three.dual_coef_)
    f, helpers = with_helpers(three.decision_function, X)
    assert helpers > 0
    assert_array_equal(one.decision_function(X), f)
    assert threading.active_count() == running


@pytest.mark.parametrize(("n_jobs", "count"), [(None, 3), (-1, 3), (-2, 2), (-9, 1), (2, 2)])
def test_n_jobs_counts_threads_as_scikit_learn_does(n_jobs, count):
    X, y = blobs(3000, 100)
    model = SVC(n_jobs=n_jobs).fit(X, y)
    with (
        mock.patch("numba.config.NUMBA_NUM_THREADS", 3),
        mock.patch.object(threads, "cpu_quota", return_value=None),
    ):
        most = max(with_helpers(model.predict, X)[1] for _ in range(5))  # one may be quick enough
    assert 1 + most == count


def test_ctrl_c_while_a_helper_starts_waits_for_the_task_that_it_took():
    start, has_begun, finished = threading.Thread.start, threading.Event(), []

    def start_then_ctrl_c(helper):
        start(helper)
        has_begun.wait()
        raise KeyboardInterrupt

    def task(item):
        has_begun.set()
        time.sleep(0.2)
        finished.append(item)

    running = threading.active_count()
    with (
        mock.patch.object(threading.Thread, "start", start_then_ctrl_c),
        pytest.raises(KeyboardInterrupt),
        threads.Team(2) as team,
    ):
        team.map(task, range(100))
    assert finished == [0]
    assert threading.active_count() == running


def test_a_helper_that_begins_only_after_ctrl_c_ends_without_working():
    finished = []
    with (
        mock.patch("threading.Thread.start", autospec=True, side_effect=KeyboardInterrupt) as start,
        pytest.raises(KeyboardInterrupt),
        threads.Team(2) as team,
    ):
        team.map(finished.append, range(100))
    (helper,) = start.call_args.args
    helper.start()
    helper.join(timeout=60)
    assert not helper.is_alive()
    assert finished == []


@pytest.mark.parametrize(
    ("files", "cores"),
    [
        ({}, None),
        ({"cpu.max": "max 100000\n"}, None),
        ({"cpu.max": "150000 100000\n"}, 2),
        ({"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, None),
        ({"cpu/cpu.cfs_quota_us": "50000\n", "cpu/cpu.cfs_period_us": "100000\n"}, 1),
    ],
)
def test_a_containers_quota_is_read_as_whole_cores(files, cores, tmp_path):
    (tmp_path / "cpu").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    assert threads.cpu_quota(tmp_path) == cores


@pytest.mark.parametrize(("n_jobs", "most_helpers"), [(None, 1), (-2, 0)])
def test_the_default_keeps_to_the_quota(n_jobs, most_helpers):
    with (
        mock.patch("numba.config.NUMBA_NUM_THREADS", 32),
        mock.patch.object(threads, "cpu_quota", return_value=2),
    ):
        assert with_helpers(SVC(n_jobs=n_jobs).fit, *blobs(3000, 100))[1] == most_helpers
