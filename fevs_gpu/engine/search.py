"""Finding the smallest m without evaluating every p-value: float32 proposes, float64 decides.

A scan at the threshold τ finds every m ≤ τ. It settles a labelling whose deepest order statistic
is then at most τ, since nothing unseen can displace that. The others are scanned again.
"""

import math
from dataclasses import dataclass

import numpy as np

from fevs_gpu.backend import Array, Backend
from fevs_gpu.engine.extremes import OrderStatistics, keep_smallest
from fevs_gpu.engine.slab import Slab

_SURVIVOR_COST = 10_000  # in multiply-adds of the product


@dataclass(frozen=True, eq=False)
class Threshold:
    """log τ, and the float32 cut-off on r that it sets for each variable of the slab."""

    log_m: float
    cutoffs: Array


class Search:
    """The state of an `OrderStatistics` for a run of labellings, slab after slab."""

    def __init__(self, be: Backend, reducer: OrderStatistics, n_labellings: int) -> None:
        self.be, self.reducer = be, reducer
        self.best = be.xp.full((n_labellings, reducer.depth), reducer.ceiling, dtype=float)
        self.notes: list[Array] = []
        self._mass = 0.0  # Σ 1/w so far: times τ, the expected number of null m below τ

    def enter(self, slab: Slab, *, last: bool) -> float:
        """Turn to a slab. Returns the log τ that would settle most labellings in noise."""
        reducer, variables = self.reducer, slab.variables
        log_weight, counted = reducer.log_weight[variables], reducer.counted(variables)
        self.slab, self.last, self.all_counted = slab, last, bool(counted.all())
        given = np.stack([log_weight, reducer.limits(variables), counted])
        self.log_weight, self._limits, self.counted = self.be.upload(given)
        self.p_values = slab.p_values
        shares = np.exp(-log_weight)
        self._slab_mass = float(shares.sum())
        self._mass += float(shares[counted].sum())
        expected = reducer.depth + 2.5 * math.sqrt(reducer.depth) + 2
        return math.log(expected / self._mass) if self._mass else math.inf

    def leave(self) -> None:
        """Let go of the slab, so that the next one can have its memory."""
        del self.slab

    def cheapest(self, pilot: int) -> float:
        """Return the log τ that would have cost least for the first `pilot` labellings.

        Correlation spreads the order statistics far more than noise does. A loose threshold then
        costs less in survivors than a tight one does in second scans.
        """
        needed = np.sort(self.be.download(self.best[:pilot, -1]))
        unsettled = 1 - np.searchsorted(needed, needed, side="right") / (pilot + 1)
        scan_cost = 1.5 * len(self.slab) * (self.slab.form.layout.n + 20)
        cost = np.exp(needed) * self._slab_mass * _SURVIVOR_COST + unsettled * scan_cost
        return max(float(needed[np.argmin(cost)]) + 1e-6, -700.0)

    def threshold(self, log_m: float) -> Threshold:
        xp, log_m = self.be.xp, min(log_m, self.reducer.ceiling)
        cutoffs = self.p_values.cutoffs(xp.minimum(self._limits, log_m) - self.log_weight)
        cutoffs = xp.where(xp.isfinite(self.log_weight), cutoffs - self.slab.error, xp.inf)
        return Threshold(log_m, cutoffs.astype(np.float32))


class Shortlist:
    """The survivors of one chunk of labellings in one scan of a slab, refined as they pile up."""

    def __init__(self, search: Search, labellings: Array, vectors: list[Array]) -> None:
        self._search, self._labellings, self._vectors = search, labellings, vectors
        self._rows = search.be.upload(labellings)
        self._best = search.best[self._rows]
        self._waiting: list[tuple[Array, Array, Array]] = []
        self._count = 0

    def add(self, rows: Array, columns: Array, r: Array) -> None:
        """Take survivors: their labellings in the chunk, variables in the slab, and rough r."""
        if self._count + len(r) > self._search.slab.plan.hits:
            self._refine()
        self._waiting.append((rows, columns, r))
        self._count += len(r)

    def close(self, threshold: Threshold) -> Array:
        """Store the labellings that the scan has settled, and return the others."""
        self._refine(sparing=self._search.last and self._search.reducer.deepest_only)
        be, best = self._search.be, self._search.best
        settled = self._best[:, -1] <= threshold.log_m
        best[self._rows] = be.xp.where(settled[:, None], self._best, best[self._rows])
        return self._labellings[~be.download(settled)]

    def _refine(self, *, sparing: bool = False) -> None:
        """Merge the survivors in. When no more can come, those that must precede the deepest m
        may be spared their evaluation, since any value below it leaves it the same."""
        if not self._waiting:
            return
        search, be, xp = self._search, self._search.be, self._search.be.xp
        slab = search.slab
        rows, columns, r = (xp.concatenate(field) for field in zip(*self._waiting, strict=True))
        self._waiting, self._count = [], 0

        def merged(rows: Array, columns: Array, m: Array) -> Array:
            if not search.all_counted:
                m = xp.where(search.counted[columns] > 0, m, xp.inf)
            return keep_smallest(be, self._best, rows, m)

        def exact(rows: Array, columns: Array) -> Array:
            return slab.log_p(self._vectors, rows, columns) + search.log_weight[columns]

        if len(rows) <= self._best.size:
            m = exact(rows, columns)
        else:
            # The table's bounds already rule out most survivors.
            bounds = search.p_values.bounds(columns, r, slab.error[columns])
            low, high = (bound + search.log_weight[columns] for bound in bounds)
            kept = xp.flatnonzero(low <= merged(rows, columns, high)[rows, -1])
            rows, columns, low, m = rows[kept], columns[kept], low[kept], high[kept]
            open_ = xp.flatnonzero(m >= merged(rows, columns, low)[rows, -1]) if sparing else ...
            if len(m[open_]):
                m[open_] = exact(rows[open_], columns[open_])
        self._best = merged(rows, columns, m)
        if not search.all_counted:
            rows, columns, m = map(be.download, (rows, columns, m))
            note = search.reducer.note(self._labellings[rows], slab.variables[columns], m)
            search.notes.append(note)
