import matplotlib
import pytest

import fevs_gpu as fg

matplotlib.use("agg")


@pytest.fixture(scope="package")
def shifted():
    return fg.simulate.graded_shifts(8, 600, per_shift=2, correlation=0.3, rng=0)


@pytest.fixture(scope="package")
def analyze(shifted):
    def analyze(design=shifted.labels, X=shifted.X, **options):
        return fg.analyze(X, design, **{"n_permutations": 999, "rng": 0, **options})

    return analyze
