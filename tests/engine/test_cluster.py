"""Dask's workers, as real processes on loopback."""

import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import fevs_gpu as fg
from fevs_gpu.devices import gpu_status

distributed = pytest.importorskip("distributed", reason="needs the dask extra")

DATA = fg.simulate.graded_shifts(10, 3000, per_shift=2, correlation=0.3, rng=0)
DATA.X[3, ::7] = np.nan


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with (
        distributed.LocalCluster(n_workers=2, **options) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.mark.parametrize("control", [{"u": 5}, {"gamma": 0.1}, {"step_down": True}], ids=str)
def test_a_cluster_gives_one_processs_answer(client, control):
    options = {"rng": 0, "n_permutations": 999, "backend": "numpy", **control}
    here, there = (fg.analyze(DATA.X, DATA.labels, client=c, **options) for c in (None, client))
    assert_array_equal(here.fevs.adjusted_pvalue, there.fevs.adjusted_pvalue)
    assert_allclose(here.elf.fdp, there.elf.fdp, atol=1e-3)
    assert there.fevs.backend == "numpy"


def test_sparse_input_and_fewer_labellings_than_tasks(client):
    X = sparse.csr_array(DATA.X[:3])
    here, there = (fg.fevs(X, [0, 0, 1], client=c) for c in (None, client))
    assert_array_equal(here.adjusted_pvalue, there.adjusted_pvalue)


def test_a_workers_error_reaches_the_caller(client):
    if gpu_status().usable:
        pytest.skip("needs workers without a GPU")
    with pytest.raises(RuntimeError, match="GPU cannot be used"):
        fg.fevs(DATA.X, DATA.labels, client=client, backend="cupy")


def test_a_worker_killed_in_mid_run(client):
    options = {"u": 5, "rng": 0, "n_permutations": 150_000, "backend": "numpy"}
    pids = client.run(os.getpid)
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(fg.fevs, DATA.X, DATA.labels, client=client, **options)
        while not (busy := [address for address, tasks in client.processing().items() if tasks]):
            assert not running.done()
            time.sleep(0.005)
        os.kill(pids[busy[0]], signal.SIGTERM if os.name == "nt" else signal.SIGKILL)
        there = running.result(timeout=300)
    assert busy[0] not in client.nthreads()
    here = fg.fevs(DATA.X, DATA.labels, **options)
    assert_array_equal(here.adjusted_pvalue, there.adjusted_pvalue)
