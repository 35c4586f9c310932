"""Small tables of a law, which spare the scan nearly all special functions."""

from functools import cached_property

import numpy as np

from fevs_gpu.backend import Array, Backend, CpuBackend
from fevs_gpu.designs.laws import Law

_SPAN = 1024.0  # tabulated −log p is capped below this, so that one sorted array holds all rows


class PValueTable:
    """Bounds on log p as a function of r, for variables with the given degrees of freedom.

    There is a row for each distinct `df`, on an even grid of r from 0. Since p falls as r rises,
    the neighbouring entries bound it exactly: a coarser grid only lets more survivors through.

    Parameters
    ----------
    least_df
        For Welch's test, whose degrees of freedom lie between this and `df`.
    work
        The statistics to be scanned, which decide how fine a grid pays.
    """

    def __init__(
        self, be: Backend, law: Law, df: Array, side: int, least_df: int | None, work: int
    ) -> None:
        host = CpuBackend()
        distinct, row = _distinct(df)
        self._steps = steps = int(np.clip(work / (3000 * len(distinct)), 64, 2048))
        distinct = distinct[:, None]
        top = law.from_normal_scale(host, 10 + np.sqrt(2 * law.terms), distinct)
        grid = top * np.arange(steps + 1) / steps
        low = high = law.log_p(host, grid, distinct, side)
        if least_df is not None:
            high = law.log_p(host, grid, distinct, side, np.float64(least_df))
        # Entry i of `low` covers r up to grid[i], and of `high` r from grid[i − 1]. The last
        # entries cover r beyond the grid, and the first r below 0.
        edge = np.ones_like(distinct)
        low, high = np.hstack([low, -np.inf * edge]), np.hstack([0 * edge, high])
        keys = np.minimum(-low, _SPAN - 1) + _SPAN * np.arange(len(distinct))[:, None]
        self._be = be
        self._low, self._high, self._keys = be.upload(np.stack([low, high, keys]).reshape(3, -1))
        row, self._density = be.upload(np.stack([row, steps / top[row, 0]]))
        self._base = row * _SPAN
        self._first = row.astype(np.int64) * (steps + 2)

    def cutoffs(self, log_p: Array) -> Array:
        """Return for each variable an r that every r with at most this log p exceeds."""
        xp = self._be.xp
        wanted = self._base + xp.clip(-log_p, 0, _SPAN - 1)
        passed = xp.searchsorted(self._keys, wanted) - self._first  # entries with a larger p
        return xp.where(passed > 0, (passed - 1) / self._density, -xp.inf)

    def bounds(self, variables: Array, r: Array, error: Array) -> tuple[Array, Array]:
        """Return the least and the greatest log p of correlations known to within `error`."""
        xp, density, first = self._be.xp, self._density[variables], self._first[variables]

        def entry(r: Array) -> Array:
            return first + xp.clip(xp.ceil(r * density), 0, self._steps + 1).astype(np.int64)

        return self._low[entry(r + error)], self._high[entry(r - error)]


class NormalScores:
    """Φ⁻¹(1 − p/2) of an unsigned statistic, interpolated to about 10⁻⁶."""

    _STEPS = 4096

    def __init__(self, be: Backend, law: Law, df: Array) -> None:
        self._be, self._law, self._host_df = be, law, df
        self._reach = 12 + 2 * np.sqrt(law.terms)

    @cached_property
    def _table(self) -> tuple[Array, ...]:
        be, law, host = self._be, self._law, CpuBackend()
        distinct, row = _distinct(self._host_df)
        distinct = distinct[:, None]
        r = law.from_normal_scale(host, np.linspace(0, self._reach, self._STEPS + 1), distinct)
        z = np.minimum(normal_score(law.log_p(host, r, distinct, 0)), 100)
        slope = np.diff(z, append=z[:, -1:])
        arrays = z.ravel(), slope.ravel(), self._host_df
        first = (row * (self._STEPS + 1)).astype(np.int32)
        return *(be.upload(array.astype(np.float32)) for array in arrays), be.upload(first)

    def __call__(self, tile: Array, columns: slice) -> Array:
        be, (z, slope, df, first) = self._be, self._table
        position = self._law.to_normal_scale(be, tile, df[columns])
        position = be.xp.minimum(position * float(self._STEPS / self._reach), self._STEPS)
        step = be.xp.floor(position)
        entry = step.astype(np.int32) + first[columns]
        return z.take(entry) + slope.take(entry) * (position - step)


def normal_score(log_p: Array) -> Array:
    """Return the |z| with this two-sided log p-value, on the host."""
    return -CpuBackend().special.ndtri_exp(log_p - np.log(2))


def _distinct(df: Array) -> tuple[Array, Array]:
    distinct = np.unique(df)
    return distinct, np.searchsorted(distinct, df)
