"""An upper bound on the FDP at every threshold at once (Meinshausen 2006)."""

import math

import numpy as np

from fevs_gpu.backend import Array
from fevs_gpu.methods.bins import Binned, tails


def envelope(binned: Binned, confidence: float, seed: int) -> tuple[Array, str]:
    """Return each variable's bound and an empty string, or NaN and the reason.

    One half of the permutations shapes a family of nested envelopes on the tail counts. The other
    half picks the lowest that holds enough of its whole curves. Shaping and picking on the same
    curves would flatter the envelope.
    """
    count = len(binned.permuted)
    order = np.random.default_rng(seed).permutation(count)
    shaping, picking = order[: count // 2], order[count // 2 :]
    # The observed labelling's null curve is unknown, so it is counted in as lying outside.
    needed = math.ceil(confidence * (len(picking) + 1) - 1e-9)
    if needed > len(picking) or not len(shaping):
        return binned.placed(np.nan), (
            f"{count} other labellings are too few for {100 * confidence:g}% confidence"
        )

    curves = tails(binned.permuted).astype(np.int32, copy=False).T  # (edges, B)
    quantiles = np.sort(curves.take(shaping, axis=1), axis=1)
    level = np.zeros(len(picking), dtype=np.int64)  # the lowest envelope that holds each curve
    for ordered, tail in zip(quantiles, curves.take(picking, axis=1), strict=True):
        if not tail.any():
            break
        # Past the largest quantile the envelopes rise by one count at a time.
        counts = np.arange(tail.min(), tail.max() + 1)
        levels = np.searchsorted(ordered[:-1], counts) + np.maximum(counts - ordered[-1], 0)
        np.maximum(level, levels[tail - counts[0]], out=level)
    chosen, top = np.partition(level, needed - 1)[needed - 1], len(shaping) - 1
    bound = quantiles[:, min(chosen, top)] + max(chosen - top, 0)

    # True discoveries beyond an edge are also in every list that reaches past that edge.
    surplus = np.maximum(tails(binned.observed) - bound, 0)
    true = np.append(np.maximum.accumulate(surplus[::-1])[::-1], 0)
    holds_own_bin = binned.listed >= tails(binned.observed)[binned.step]
    false = binned.listed - true[binned.step + ~holds_own_bin]
    # And no list holds more false variables than a longer one does.
    return binned.placed(np.minimum.accumulate(false[::-1])[::-1] / binned.listed), ""
