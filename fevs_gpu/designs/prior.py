"""The prior on variances of the moderated tests (Smyth 2004, section 6.2)."""

import numpy as np

from fevs_gpu.backend import Array

MOST_DF = 1e6
"""Stands for infinitely many, which variances that differ only by chance call for."""


def fit_prior(log_variances: Array, df: Array) -> tuple[float, float]:
    """Return d0 and log s0², by matching the first two moments of the log variances."""
    from scipy import special

    if len(log_variances) < 2:
        return 0.0, 0.0
    # A few near-constant variables would otherwise decide the spread; limma has the same floor.
    log_variances = np.maximum(log_variances, np.median(log_variances) + np.log(1e-5))
    halves, which = np.unique(df / 2, return_inverse=True)
    unbiased = log_variances - (special.digamma(halves) - np.log(halves))[which]
    excess = unbiased.var(ddof=1) - special.polygamma(1, halves)[which].mean()
    if excess <= 2 / MOST_DF:
        return MOST_DF, float(special.logsumexp(log_variances) - np.log(len(log_variances)))

    half = 0.5 + 1 / excess  # Newton's method on 1 / trigamma, which is nearly linear
    for _ in range(50):
        trigamma = special.polygamma(1, half)
        step = trigamma * (1 - trigamma / excess) / special.polygamma(2, half)
        half += step
        if abs(step) < 1e-12 * half:
            break
    return float(2 * half), float(unbiased.mean() + special.digamma(half) - np.log(half))
