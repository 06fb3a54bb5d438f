"""Two Dask worker processes give the in-memory answer, also when one of them is stopped."""

import os
import signal

import dask.array as da
import joblib
import numpy as np
import pytest
from distributed import Client, LocalCluster, WorkerPlugin
from numpy.testing import assert_allclose

import cvxpen
from tests.responses import draw

pytestmark = pytest.mark.filterwarnings("ignore:The best cross-validated score is at the end")

GRID = {"n_lams": 5, "lam_min_ratio": 0.2, "tol": 1e-10}
TALL, WIDE = draw("gaussian", n=400, p=8)[:2], draw("gaussian", n=48, p=900)[:2]


def two_workers():
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    return LocalCluster(n_workers=2, threads_per_worker=1, **options)


@pytest.fixture(scope="module")
def cluster():
    with two_workers() as started:
        yield started


@pytest.fixture
def client(cluster):
    with Client(cluster) as connected:
        connected.wait_for_workers(2, timeout=60)
        yield connected


def lazy(X):
    return da.from_array(X, (len(X) // 8, -1))


def path(X, y):
    return cvxpen.lasso(X, y, standardize=True).path(**GRID).coefs


def folds(X, y):
    with joblib.parallel_config(backend="dask"):
        return cvxpen.lasso(X, y, standardize=True).cv(folds=4, **GRID).scores


def in_memory(job, X, y):
    model = cvxpen.lasso(X, y, standardize=True)
    return model.path(**GRID).coefs if job is path else model.cv(folds=4, **GRID).scores


@pytest.mark.parametrize("data", [TALL, WIDE], ids=["tall", "wide"])
@pytest.mark.parametrize(
    ("job", "form"),
    [(path, lazy), (folds, np.asarray), (folds, lazy), (folds, lambda X: lazy(X).persist())],
    ids=["path", "folds of an array", "folds of a Dask array", "folds of a persisted one"],
)
def test_workers_give_the_answer_in_memory(client, job, form, data):
    X, y = data
    assert_allclose(job(form(X), y), in_memory(job, X, y), atol=1e-7)


@pytest.mark.parametrize(
    ("job", "form", "data", "task"),
    [
        (path, lazy, TALL, "_on_slabs"),
        (path, lazy, WIDE, "_correlate"),
        (folds, np.asarray, WIDE, "batch"),
    ],
    ids=["in the one pass", "in a scan", "in a fold"],
)
def test_a_worker_may_be_stopped_midway(job, form, data, task, tmp_path):
    X, y = data
    record = tmp_path / "stopped"

    class Stop(WorkerPlugin):
        """The first worker to complete a task of the job dies before it can hand that in."""

        def transition(self, key, start, finish, **_):
            if finish == "memory" and task in str(key) and not record.exists():
                with record.open("x") as file:
                    file.write(str(os.getpid()))
                os.kill(os.getpid(), signal.SIGTERM)

    # A cluster of its own, since Dask does not always replace a stopped worker.
    with two_workers() as cluster, Client(cluster) as client:
        client.wait_for_workers(2, timeout=60)
        client.register_plugin(Stop(), name="stop")
        before = set(client.run(os.getpid).values())
        found = job(form(X), y)
        after = set(client.run(os.getpid, on_error="ignore").values())
    assert before - after == {int(record.read_text())}
    assert_allclose(found, in_memory(job, X, y), atol=1e-7)
