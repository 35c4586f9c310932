"""The samples' side of an analysis: the terms under test, the nuisance, and the labellings."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fevs_gpu.backend import Array, Backend, CpuBackend
from fevs_gpu.designs.labellings import Labellings, Scheme
from fevs_gpu.designs.nuisance import NEGLIGIBLE, Cases, Nuisance, normalize, project_out


@dataclass(frozen=True, eq=False)
class Layout:
    """A design, as numbers.

    Attributes
    ----------
    terms : (q, n)
        What each variable is regressed on for its effect. For groups, an indicator for each but
        the reference.
    basis : (q, n)
        Orthonormal rows, free of the nuisance, that span what is tested and permuted.
    group_sizes : (q + 1,) or None
        The reference first.
    """

    terms: Array
    basis: Array
    nuisance: Nuisance
    scheme: Scheme
    group_sizes: Array | None = None

    @property
    def n(self) -> int:
        return int(self.basis.shape[1])

    @property
    def q(self) -> int:
        return len(self.basis)

    @cached_property
    def most_missing(self) -> int:
        """The most missing values that a tested variable may have."""
        if self.group_sizes is None:
            return self.n // 2
        return max(int(self.group_sizes.min()) - 3, 0)

    def relabelled_basis(self, be: Backend, labellings: Array) -> list[Array]:
        """Return q orthonormal (B, n) vectors, all zero where a labelling is confounded."""
        vectors = [self.scheme.apply(row, labellings) for row in be.constant(self.basis)]
        if not len(self.nuisance.covariates):
            return vectors  # labellings map the blocks' span to itself
        # Smith's scheme: the permuted residuals are residualised again.
        done: list[Array] = list(be.constant(self.nuisance.covariates))
        defined = True
        for vector in vectors:
            direction, kept = normalize(be, project_out(be, vector, done), NEGLIGIBLE)
            done.append(direction)
            defined = kept & defined
        return [
            direction * be.xp.where(defined, 1.0, 0.0)[:, None] for direction in done[-self.q :]
        ]

    def relabelled_terms(self, be: Backend, labellings: Array) -> list[Array]:
        """Return the q terms as (B, n) vectors."""
        return [self.scheme.apply(row, labellings) for row in be.constant(self.terms)]

    def least_pvalue(self, labellings: Labellings, side: int) -> float:
        """Return the smallest adjusted p-value that any data could reach.

        In a full listing, labellings such as the mirror image always tie with the observed one.
        """
        twins, be = 0, CpuBackend()
        for start in range(0, labellings.count if labellings.exact else 0, 4096):
            numbers = np.arange(start, min(start + 4096, labellings.count))
            vectors = np.array(self.relabelled_basis(be, labellings.make(be, numbers)))
            cosines = vectors @ self.basis.T
            overlap = (cosines if side else cosines**2).sum(axis=(0, 2))
            twins += int(np.sum(overlap > self.q - 1e-12))
        return (1 + twins) / (1 + labellings.count)


def independent_directions(rows: Array, nuisance: Nuisance) -> Array:
    """Orthonormalise (m, n) `rows` against the nuisance and in turn, dropping dependent ones."""
    be = CpuBackend()
    cases = Cases(be, nuisance)
    directions: list[Array] = []
    for row in rows[:, None]:
        left = row / (np.abs(row).max() or 1)
        for _ in range(2):  # the second pass removes what the first one's rounding left
            left = project_out(be, cases.remove(left), directions)
        direction, kept = normalize(be, left, row.size * 1e-24)
        if kept[0]:
            directions.append(direction[0])
    return np.reshape(directions, (len(directions), rows.shape[1]))
