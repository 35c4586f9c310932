"""The data and the jobs that are timed."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import fevs_gpu as fg

PERMUTATIONS = 9999

Timed = Callable[[], Any]


def labels(n: int) -> np.ndarray:
    return np.arange(n) % 2


def make_data(k: int, n: int, kind: str = "independent", dtype: type = float) -> np.ndarray:
    """Return (n, k) normal values with unequal variances, and 1% of the variables shifted by 1 SD.

    "correlated" adds five factors that carry 40% of the variance. "missing" blanks 2% of the cells.
    """
    rng = np.random.default_rng(k + n)
    X = rng.standard_normal((n, k), dtype=dtype)
    if kind == "correlated":
        strengths = np.sqrt([0.2, 0.08, 0.06, 0.04, 0.02])
        X = 0.6**0.5 * X + rng.normal(size=(n, 5)) * strengths @ rng.normal(size=(5, k))
    X[1::2, ::100] += 1
    X /= np.sqrt(rng.gamma(3, 1, k))
    if kind == "missing":
        X[rng.random((n, k)) < 0.02] = np.nan
    return X


def bare_product(k: int, n: int, xp: Any = np, rows: int = 500) -> Timed:
    """The float32 B × n by n × k product alone, some rows at a time, into one buffer."""
    rng = np.random.default_rng(0)
    left, right = (xp.asarray(rng.random(s, np.float32)) for s in ((PERMUTATIONS, n), (n, k)))
    buffer = xp.empty((rows, k), np.float32)

    def run() -> None:
        for start in range(0, PERMUTATIONS, rows):
            block = left[start : start + rows]
            xp.matmul(block, right, out=buffer[: len(block)])

    return run


def cpu_jobs(n: int) -> dict[str, tuple[str, float, partial[Any]]]:
    """Return each job's kind of data, its target in bare products, and a function of X."""
    rng, two = np.random.default_rng(0), labels(n)

    def job(design: Any = two, function: Any = fg.fevs, **options: Any) -> partial[Any]:
        return partial(function, design=design, rng=0, backend="numpy", **options)

    def groups(**options: Any) -> partial[Any]:
        return job(fg.Groups(two, **options), u=10)

    survival = fg.Survival(rng.exponential(size=n), rng.random(n) < 0.7)
    return {
        "u=0": ("independent", 1.5, job()),
        "u=10": ("independent", 1.5, job(u=10)),
        "u=10, no filter": ("independent", 1.5, job(u=10, filter=None)),
        "u=0, correlated": ("correlated", 1.75, job()),
        "u=10, correlated": ("correlated", 1.75, job(u=10)),
        "paired": ("independent", 2, groups(blocks=np.arange(n) // 2)),
        "one sample": ("independent", 2, job(fg.OneSample(), u=10)),
        "regression": ("independent", 2, job(fg.Regression(rng.normal(size=n)), u=10)),
        "survival": ("independent", 2, job(survival, u=10)),
        "Wilcoxon": ("independent", 2, groups(statistic="wilcoxon")),
        "moderated": ("independent", 2, groups(statistic="moderated")),
        "3 covariates": ("independent", 2, groups(covariates=rng.normal(size=(n, 3)))),
        "step-down": ("independent", 3, job(step_down=True)),
        "elf": ("independent", 3, job(function=fg.elf)),
        "analyze": ("independent", 4, job(function=fg.analyze, u=10)),
        "missing": ("missing", 4, job(u=10)),
        "gamma=0.1": ("independent", 4, job(gamma=0.1)),
        "Welch": ("independent", 5, groups(statistic="welch")),
        "4 groups": ("independent", 6, job(fg.Groups(np.arange(n) % 4), u=10)),
    }
