"""A design bound to its samples: all that the engine knows of it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fevs_gpu.backend import Array, Backend
from fevs_gpu.designs.forms import Form
from fevs_gpu.designs.laws import Law
from fevs_gpu.designs.layout import Layout
from fevs_gpu.designs.nuisance import EPS, Cases, Nuisance
from fevs_gpu.designs.ranks import midranks
from fevs_gpu.designs.statistics import LeastSquares


@dataclass(frozen=True)
class Description:
    """A design in words.

    Attributes
    ----------
    test
        Such as "t test, within 22 blocks".
    symbol
        The statistic: "t", "F", "z" or "χ²".
    finding
        What selected variables do, such as "differ between ko and wt".
    effect
        What ``effect`` is, with its direction, such as "mean of ko minus mean of wt".
    groups
        Each group's name and size, the reference first; empty for designs without groups.
    approximate
        Whether the guarantee is only approximate, as it is with covariates.
    """

    test: str
    symbol: str
    finding: str
    effect: str
    n_samples: int
    groups: tuple[tuple[str, int], ...] = ()
    approximate: bool = False


@dataclass(frozen=True, eq=False)
class Centred:
    """k variables with the nuisance removed.

    Attributes
    ----------
    values, residuals : (k, n)
        In units of `scale`; 0 where missing.
    scale : (k,)
        A power of two near the largest |value|, so that no square overflows or underflows.
    magnitude : (k,)
        The largest |value|, in units of `scale`.
    """

    values: Array
    residuals: Array
    scale: Array
    magnitude: Array
    cases: Cases

    @classmethod
    def of(cls, be: Backend, values: Array, nuisance: Nuisance, *, incomplete: bool) -> "Centred":
        """Centre (k, n) float64 `values`, which are overwritten."""
        xp, mask = be.xp, None
        if incomplete:
            absent = xp.isnan(values)
            mask, values = (~absent).astype(float), xp.where(absent, 0.0, values)
        magnitude = abs(values).max(axis=1)
        scale = xp.ldexp(xp.ones(len(values)), xp.clip(xp.frexp(magnitude)[1], -1020, 1020))
        values *= (1 / scale)[:, None]
        cases = Cases(be, nuisance, mask)
        return cls(values, cases.remove(values), scale, magnitude / scale, cases)

    @cached_property
    def squares(self) -> Array:
        return self.cases.be.rowdot(self.residuals, self.residuals)


@dataclass(frozen=True, eq=False)
class Model:
    """A layout and a statistic."""

    layout: Layout
    statistic: LeastSquares
    description: Description

    @cached_property
    def law(self) -> Law:
        return self.statistic.law(self.layout.q)

    def forms(self, missing: Array, among: Array) -> list[tuple[Form, Array]]:
        """Group the variables in the mask `among` by the formula that they need, largest first."""
        counts: dict[Form, list[int]] = {}
        for count in np.flatnonzero(np.bincount(missing[among])).tolist():
            counts.setdefault(self.statistic.form(self.layout, count), []).append(count)
        groups = [
            (form, np.flatnonzero(among & (missing >= own[0]) & (missing <= own[-1])))
            for form, own in counts.items()
        ]
        return sorted(groups, key=lambda group: -len(group[1]))

    def direction(self, be: Backend, data: Centred, length: Array | float = 1.0) -> Array:
        """Return what the statistic correlates, the residuals or their ranks, at a set length."""
        if not self.statistic.ranked:
            return data.residuals * (length / be.xp.sqrt(data.squares))[:, None]
        ranks = data.cases.remove(rank_within(be, data))
        return ranks * (length / be.xp.sqrt(be.rowdot(ranks, ranks)))[:, None]

    def coefficients(self, be: Backend, data: Centred, defined: Array) -> Array:
        """Return the terms' (k, q) least-squares coefficients on the host, where `defined`."""
        xp, mask = be.xp, data.cases.mask
        terms = [
            data.cases.remove(term[None] if mask is None else term * mask)
            for term in be.constant(self.layout.terms)
        ]
        products = xp.stack([be.rowdot(data.residuals, term) * data.scale for term in terms])
        gram = be.download(xp.stack([be.rowdot(a, b) for a in terms for b in terms]))
        gram = gram.T.reshape(-1, len(terms), len(terms))  # one for all, if none is incomplete
        if mask is not None:
            gram[~defined] = np.eye(len(terms))
        return np.einsum("kij,jk->ki", np.linalg.inv(gram), be.download(products))


def rank_within(be: Backend, data: Centred) -> Array:
    """Rank the block-centred values, where centring leaves ties equal only up to rounding."""
    if data.cases.nuisance.n_blocks == 1:
        return midranks(be, data.values, data.cases.mask, 0.0)
    return midranks(be, data.residuals, data.cases.mask, 8 * EPS * data.magnitude[:, None])
