import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fevs_gpu import simulate


def difference(data):
    return data.X[data.labels == "B"].mean(axis=0) - data.X[data.labels == "A"].mean(axis=0)


def test_the_global_null_has_inverse_gamma_variances():
    data = simulate.global_null((150, 250), 5000, rng=0)
    precision = 1 / data.X.var(axis=0)
    assert not data.affected.any()
    assert np.sum(data.labels == "A") == 150
    assert_allclose([precision.mean(), precision.var()], 3, rtol=0.08)


def test_graded_shifts_and_their_blocks():
    data = simulate.graded_shifts(4000, 450, correlation=0.3, rng=0)
    assert_allclose(data.shift[:300:10], np.linspace(0.6, 3.5, 30))
    assert data.affected.sum() == 300
    assert_allclose(difference(data), data.shift, atol=0.15)
    r = np.corrcoef(data.X[:4000].T)
    assert_allclose([r[:50, 50:100].mean(), r[:100, 100:].mean()], [0.3, 0], atol=0.02)


def test_two_variance_sets():
    data = simulate.two_variance_sets(5, 4000, rng=0)
    assert_array_equal(data.shift[data.affected], np.repeat([1.18, 7.37], 50))
    assert_allclose(data.X[:5].reshape(5, 2, -1).std(axis=(0, 2)), [0.1, 1], rtol=0.03)
    with pytest.raises(ValueError, match="n, without shifts"):
        simulate.two_variance_sets(7)


def test_resampled_residuals_lose_the_real_effects_and_keep_the_correlation():
    rng, labels = np.random.default_rng(0), np.arange(400) % 2
    X = 3 * (rng.normal(size=(400, 200)) + rng.normal(size=(400, 1))) + 50 * labels[:, None]
    data = simulate.resampled(X, labels, 200, affected=0.2, effect=2, rng=0)
    assert (np.sum(data.shift > 0), np.sum(data.shift < 0)) == (20, 20)
    assert_allclose(abs(data.shift[data.affected]), 2 * 18**0.5, rtol=0.15)
    assert_allclose(difference(data), data.shift, atol=2)
    assert np.median(np.corrcoef(data.X[:200].T)) == pytest.approx(0.5, abs=0.08)
    with pytest.raises(ValueError, match="asks for 402 samples"):
        simulate.resampled(X, labels, 201)


def test_a_mask_chooses_the_affected_and_a_seed_repeats():
    mask = np.arange(50) < 7
    first, second = (simulate.independent(3, 50, affected=mask, rng=1) for _ in range(2))
    assert_array_equal(first.affected, mask)
    assert_array_equal(first.X, second.X)


def test_the_true_fdp():
    data = simulate.Simulation(np.zeros((2, 5)), np.array(["A", "B"]), np.array([1, 0, 1, 0, 0.0]))
    found = data.true_fdp([-4, 3, 2, 1, np.nan], [5, 4, 3, 1.5, 0])
    assert_allclose(found, [np.nan, 0, 1 / 2, 1 / 3, 1 / 2])
