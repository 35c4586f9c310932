"""An adapter for each peer. They compute maxT's adjusted p-values, which is less than FEVS."""

import shutil
import subprocess
from collections.abc import Callable
from functools import partial
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.jobs import PERMUTATIONS, labels
from benchmarks.table import seconds

_MULTTEST = """
suppressMessages(library(multtest))
a <- commandArgs(TRUE); k <- as.integer(a[2]); n <- as.integer(a[3])
X <- matrix(readBin(a[1], "double", k * n), k)
took <- function(B) system.time(capture.output(
  mt.maxT(X, (seq_len(n) - 1) %% 2, test = "t.equalvar", B = B)))[["elapsed"]]
cat(took(100), took(400))
"""


def nilearn(X: np.ndarray, processes: int = 1) -> float:
    from nilearn.mass_univariate import permuted_ols

    design = labels(len(X))[:, None].astype(float)
    test = partial(permuted_ols, design, X, random_state=0, n_jobs=processes)
    test(n_perm=20)  # starts its processes
    return seconds(lambda: test(n_perm=PERMUTATIONS))


def mne(X: np.ndarray) -> float:
    """Its only such test has one sample."""
    test = import_module("mne.stats").permutation_t_test
    return seconds(lambda: test(X, PERMUTATIONS + 1, verbose=False))


def widestats(X: np.ndarray, device: str = "cpu") -> float:
    test = partial(import_module("widestats").ttest_perm, X, labels(len(X)), equal_var=True, seed=0)
    test(B=9, device=device)
    return seconds(lambda: test(B=PERMUTATIONS, device=device))


def multtest(X: np.ndarray) -> float:
    """It takes minutes, so its time is extrapolated from 100 and 400 permutations."""
    if not shutil.which("Rscript"):
        raise ImportError("there is no Rscript")
    with TemporaryDirectory() as folder:
        X.tofile(values := Path(folder, "values"))
        (script := Path(folder, "time.R")).write_text(_MULTTEST)
        command = ["Rscript", script, values, *map(str, X.shape[::-1])]
        done = subprocess.run(command, capture_output=True, text=True)
    if "no package called" in done.stderr:
        raise ImportError("R lacks multtest")
    few, more = map(float, done.stdout.split())
    return few + (more - few) * (PERMUTATIONS - 100) / 300


PEERS: dict[str, Callable[[np.ndarray], float]] = {
    "nilearn": nilearn,
    "nilearn on all cores": partial(nilearn, processes=-1),
    "MNE": mne,
    "widestats": widestats,
    "multtest": multtest,
}
"""Each returns its seconds, or raises ImportError."""
