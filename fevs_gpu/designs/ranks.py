"""Mid-ranks along rows."""

from fevs_gpu.backend import Array, Backend


def midranks(be: Backend, values: Array, mask: Array | None, tolerance: Array | float) -> Array:
    """Rank each row of (k, n) `values` over the cases in `mask`, from 0. Missing cases get 0.

    Neighbours tie when their gap is at most `tolerance`, a scalar or (k, 1).
    """
    xp = be.xp
    k, n = values.shape
    if mask is not None:
        values = xp.where(mask > 0, values, xp.inf)
    order = (xp.argsort(values, axis=1) + xp.arange(0, k * n, n)[:, None]).ravel()
    ordered = values.ravel()[order].reshape(k, n)
    opens = xp.ones(k * n + 1, dtype=bool)  # where a run of ties opens, and the end of the last
    opens[:-1].reshape(k, n)[:, 1:] = ordered[:, 1:] - ordered[:, :-1] > tolerance
    ranks = xp.empty(k * n)
    if opens.all():
        ranks[order] = xp.arange(k * n, dtype=float)
    else:
        edges = xp.flatnonzero(opens)
        ranks[order] = ((edges[:-1] + edges[1:] - 1) / 2)[xp.cumsum(opens[:-1]) - 1]
    ranks = ranks.reshape(k, n) - xp.arange(0, k * n, n)[:, None]
    return ranks if mask is None else ranks * mask
