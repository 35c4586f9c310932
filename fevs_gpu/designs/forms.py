"""How r follows from dot products between a variable's rows and a labelling's vectors.

Each form states its formula once, over a `dot` that is a matrix product when a tile is screened
and a row-by-row product when chosen pairs are refined in float64. A variable's first row, x, is
free of the nuisance, 0 where missing, and at most 1 long.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations_with_replacement
from typing import NamedTuple

from fevs_gpu.backend import Array, Backend
from fevs_gpu.designs.layout import Layout
from fevs_gpu.designs.nuisance import EPS, NEGLIGIBLE, Cases

Dot = Callable[[Array, Array], Array]

_FEW_SAMPLES = 22  # with more, some labelling takes nearly every variable past its cut-off


class Association(NamedTuple):
    """The association of variables with labellings."""

    r: Array
    """0 where undefined."""
    condition: Array | None = None
    """Rounding errors in r grow as its inverse; 0 where r is undefined. None stands for 1."""
    satterthwaite: Array | None = None
    """Degrees of freedom that depend on the labelling."""

    def sharpened(self, be: Backend, n: int) -> Array:
        """Return r, made exactly ±1 for a perfect fit, so that all such fits tie at p = 0."""
        rounding = 4 * n * EPS / (1 if self.condition is None else self.condition)
        return be.xp.where(abs(self.r) > 1 - rounding, be.xp.sign(self.r), self.r)


@dataclass(frozen=True)
class Form(ABC):
    """A formula for r. Variables with equal forms are scanned together."""

    layout: Layout

    @property
    @abstractmethod
    def amplification(self) -> float:
        """A bound on r's error, when each dot product is off by the product of the lengths."""

    @property
    @abstractmethod
    def footprint(self) -> tuple[int, int]:
        """How many n-long rows a variable has, and how many vectors a labelling has."""

    @property
    def least_df(self) -> int | None:
        """The least value of `Association.satterthwaite`, for a form that has one."""
        return None

    def reach(self, rows: list[Array]) -> Array | None:
        """Return, on the host, an |r| that no labelling takes each variable past, if one helps."""
        return None

    @abstractmethod
    def rows(self, x: Array, cases: Cases) -> list[Array]:
        """Return what the formula needs of k variables, as (k, n) or (k,) arrays."""

    @abstractmethod
    def vectors(self, be: Backend, labellings: Array) -> list[Array]:
        """Return what the formula needs of B labellings, as (B, n) arrays."""

    @abstractmethod
    def _associate(
        self, be: Backend, rows: list[Array], vectors: list[Array], dot: Dot
    ) -> Association: ...

    def tile(self, be: Backend, rows: list[Array], vectors: list[Array]) -> Array:
        """Return r for every labelling and variable, as (B, k) in the arguments' precision."""
        return self._associate(be, rows, vectors, lambda row, vector: vector @ row.T).r

    def pairs(self, be: Backend, rows: list[Array], vectors: list[Array]) -> Association:
        """Return the association of each variable with the matching labelling, or the only one."""
        return self._associate(be, rows, vectors, be.rowdot)


def _length(be: Backend, parts: list[Array]) -> Array:
    """Return the length of a vector from its parts, which are overwritten; one keeps its sign."""
    total = parts[0]
    if len(parts) == 1:
        return total
    total *= total
    for part in parts[1:]:
        part *= part
        total += part
    return be.xp.sqrt(total, out=total)


class Projection(Form):
    """Complete variables: r is the length of x's projection on the relabelled basis."""

    @property
    def amplification(self) -> float:
        return math.sqrt(self.layout.q)

    @property
    def footprint(self) -> tuple[int, int]:
        return 1, self.layout.q

    def rows(self, x: Array, cases: Cases) -> list[Array]:
        return [x]

    def reach(self, rows: list[Array]) -> Array | None:
        layout = self.layout
        if layout.q > 1 or len(layout.nuisance.covariates) or layout.n > _FEW_SAMPLES:
            return None
        return layout.scheme.reach(layout.basis[0], rows[0])

    def vectors(self, be: Backend, labellings: Array) -> list[Array]:
        return self.layout.relabelled_basis(be, labellings)

    def _associate(
        self, be: Backend, rows: list[Array], vectors: list[Array], dot: Dot
    ) -> Association:
        return Association(_length(be, [dot(rows[0], vector) for vector in vectors]))

    def pairs(self, be: Backend, rows: list[Array], vectors: list[Array]) -> Association:
        found = super().pairs(be, rows, vectors)
        if len(self.layout.nuisance.covariates):
            return found._replace(condition=be.rowdot(vectors[0], vectors[0]))
        return found


class GroupSums(Form):
    """Plain groups with missing values: r² is the sum over groups of (sum of x)² / size.

    The sizes are exact even in float32, and the rule for missing values keeps them above 2.
    """

    @property
    def amplification(self) -> float:
        groups = self.layout.q + 1
        return math.sqrt(groups) + math.sqrt(groups * self.layout.n / 3)

    @property
    def footprint(self) -> tuple[int, int]:
        return 2, self.layout.q

    def rows(self, x: Array, cases: Cases) -> list[Array]:
        return [x, cases.mask, cases.count]

    def vectors(self, be: Backend, labellings: Array) -> list[Array]:
        return self.layout.relabelled_terms(be, labellings)

    def _associate(
        self, be: Backend, rows: list[Array], vectors: list[Array], dot: Dot
    ) -> Association:
        x, mask, count = rows
        sums = [dot(x, indicator) for indicator in vectors]
        sizes = [dot(mask, indicator) for indicator in vectors]
        if len(vectors) == 1:
            scale = count - sizes[0]
            scale *= sizes[0]
            scale /= count
            sums[0] /= be.xp.sqrt(scale, out=scale)
            return Association(sums[0])
        sums.append(sum(sums))  # the reference group's, but for its sign
        sizes.append(count - sum(sizes))
        parts = [total / be.xp.sqrt(size) for total, size in zip(sums, sizes, strict=True)]
        return Association(_length(be, parts))


@dataclass(frozen=True)
class Refit(Form):
    """Any layout with missing values: the basis is orthonormalised again on the available cases.

    Its Gram matrix there is the masked one, less its parts along the nuisance.

    Attributes
    ----------
    damaged_blocks
        At least as many blocks as have missing values in any one variable.
    """

    damaged_blocks: int

    @property
    def amplification(self) -> float:
        return 4 * self.layout.q / NEGLIGIBLE

    @property
    def _entries(self) -> list[tuple[int, ...]]:
        return list(combinations_with_replacement(range(self.layout.q), 2))

    @property
    def footprint(self) -> tuple[int, int]:
        directions = self.damaged_blocks + len(self.layout.nuisance.covariates)
        return 2 + directions, self.layout.q + len(self._entries)

    def rows(self, x: Array, cases: Cases) -> list[Array]:
        return [x, cases.mask, *cases.damaged_directions(self.damaged_blocks)]

    def vectors(self, be: Backend, labellings: Array) -> list[Array]:
        basis = self.layout.relabelled_basis(be, labellings)
        return basis + [basis[i] * basis[j] for i, j in self._entries]

    def _associate(
        self, be: Backend, rows: list[Array], vectors: list[Array], dot: Dot
    ) -> Association:
        xp, q = be.xp, self.layout.q
        x, mask, *directions = rows
        basis = vectors[:q]
        gram = {ij: dot(mask, both) for ij, both in zip(self._entries, vectors[q:], strict=True)}
        for direction in directions:
            along = [dot(direction, vector) for vector in basis]
            for (i, j), entry in gram.items():
                entry -= along[i] * along[j]

        # Cholesky's elimination, for every pair of a variable and a labelling at once.
        parts = [dot(x, vector) for vector in basis]
        condition = gram[0, 0]
        for i in range(q):
            condition = xp.minimum(condition, gram[i, i])
            pivot = xp.maximum(gram[i, i], NEGLIGIBLE)
            for j in range(i + 1, q):
                factor = gram[i, j] / pivot
                parts[j] -= factor * parts[i]
                for later in range(j, q):
                    gram[j, later] -= factor * gram[i, later]
            parts[i] /= xp.sqrt(pivot)
        defined = condition > NEGLIGIBLE
        return Association(xp.where(defined, _length(be, parts), 0.0), condition * defined)
