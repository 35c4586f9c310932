"""Filtering-enhanced variable selection (Lusa, Korn and McShane 2008), and its relatives.

Every m here is a log, and the lists run over the tested variables in order of m.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fevs_gpu import checks
from fevs_gpu.backend import Array
from fevs_gpu.engine.extremes import OrderStatistics, SuffixMinima
from fevs_gpu.engine.survey import Survey
from fevs_gpu.methods.filters import exact_fraction, tie_ends

Reduce = Callable[[OrderStatistics], Array]
"""Makes a pass over the labellings."""


@dataclass(frozen=True)
class Control:
    """The error rate to control, with confidence 1 − `alpha`."""

    u: int
    gamma: float | None
    step_down: bool
    alpha: float

    def __post_init__(self) -> None:
        checks.integer("u", self.u, 0)
        checks.flag("step_down", self.step_down)
        checks.number("alpha", self.alpha, 0, 1)
        if self.gamma is not None:
            checks.number("gamma", self.gamma, 0, 1)
        asked = {"u > 0": self.u, "gamma": self.gamma, "step_down": self.step_down}
        if len(clash := [name for name, value in asked.items() if value]) > 1:
            raise ValueError(f"{' and '.join(clash)} exclude one another; choose one")


class Selection(NamedTuple):
    """Arrays over all variables; NaN or False where untested."""

    weight: Array
    m: Array
    adjusted_pvalue: Array
    by_allowance: Array
    order: Array


class _Ranking:
    """The tested variables by observed m, then p."""

    def __init__(self, survey: Survey, weights: Array) -> None:
        tested = np.flatnonzero(survey.tested)
        self.k = len(tested)
        self.ceiling = float(np.log(self.k))  # no m exceeds k, the m of a filtered-out variable
        log_weight, log_p = np.log(weights), survey.log_p[tested]
        kept = np.isfinite(weights)
        m = np.where(kept, log_p + log_weight, self.ceiling)
        bound = np.where(kept, survey.log_p_bound[tested] + log_weight, self.ceiling + 1e-9)

        order = np.argsort(m)
        if np.any(np.diff(m[order]) == 0) or np.isinf(m[order[:2]]).all():
            order = np.lexsort((log_p, m))
        self.variables, self.m, self.bound = tested[order], m[order], bound[order]
        self.weight = np.where(kept, weights, self.k)[order]
        self.shares = 1 / weights[order]
        self.log_weight = np.full(len(survey.tested), np.inf)
        self.log_weight[tested] = log_weight


def select(
    survey: Survey, weights: Array, control: Control, reduce: Reduce, count: int
) -> Selection:
    """Return the adjusted p-values from `count` labellings, given the tested variables' weights."""
    ranking = _Ranking(survey, weights)
    if control.u >= ranking.k:
        raise ValueError(f"u must be below the {ranking.k:,} tested variables; got {control.u:,}")
    if control.step_down:
        adjusted = unaided = _step_down(ranking, reduce, count)
    elif control.gamma is not None:
        adjusted, unaided = _proportion(ranking, reduce, control.gamma, control.alpha)
    else:
        adjusted, unaided = _number(ranking, reduce, control.u)

    def placed(values: Array, blank: float | bool = np.nan) -> Array:
        whole = np.full(len(survey.tested), blank)
        whole[ranking.variables] = values
        return whole

    return Selection(
        placed(ranking.weight),
        placed(np.where(ranking.m < ranking.ceiling, np.exp(ranking.m), ranking.k)),
        placed(adjusted),
        placed((adjusted <= control.alpha) & (unaided > control.alpha), False),
        np.concatenate([ranking.variables, np.flatnonzero(~survey.tested)]),
    )


def _pvalues(q: Array, bound: Array) -> Array:
    """Return (1 + #{q* ≤ m}) / (1 + B)."""
    return (1 + np.searchsorted(np.sort(q), bound, side="right")) / (1 + len(q))


def _number(ranking: _Ranking, reduce: Reduce, u: int) -> tuple[Array, Array]:
    """At most u false discoveries: the paper's algorithm 2.1. Also returns it without step 7."""
    smallest = OrderStatistics(ranking.log_weight, u + 1, ranking.ceiling, deepest_only=u > 0)
    unaided = _pvalues(reduce(smallest)[:, u], ranking.bound)
    return np.where(ranking.bound < ranking.m[u], 0.0, unaided), unaided


def _step_down(ranking: _Ranking, reduce: Reduce, count: int) -> Array:
    """Westfall and Young's step-down, on m."""
    bounds = np.maximum.accumulate(ranking.bound)
    # Once the p-value is 1 it stays 1, so the list need only be followed to a place where it is.
    # The likeliest is where most of the later variables are expected below the observed m.
    expected = np.exp(ranking.m) * np.cumsum(ranking.shares[::-1])[::-1]
    for last in (int(np.argmax(expected)), ranking.k - 1):
        place = np.zeros(len(ranking.log_weight), dtype=np.int64)
        place[ranking.variables] = np.minimum(np.arange(ranking.k), last)
        ceiling = min(math.nextafter(bounds[last], math.inf), ranking.ceiling)
        counts = reduce(SuffixMinima(ranking.log_weight, 1, ceiling, place, bounds[: last + 1]))
        if counts.max() == count or last == ranking.k - 1:
            break
    counts = np.append(counts, np.full(ranking.k - 1 - last, count))
    return (1 + np.maximum.accumulate(counts)) / (1 + count)


def _proportion(
    ranking: _Ranking, reduce: Reduce, gamma: float, alpha: float
) -> tuple[Array, Array]:
    """A false share of at most gamma: procedure B of Korn et al. (2004)."""
    share = exact_fraction(gamma)
    u = np.arange(1, ranking.k + 1) * share.numerator // share.denominator
    just_risen = np.diff(u, prepend=0) > 0
    ends = tie_ends(ranking.m, ranking.bound)
    # The list should stop by where noise is expected to exceed the allowance. If not, look further.
    surplus = np.exp(ranking.m) * ranking.shares.sum() / (u + 1)
    enough = 1.0
    while True:
        beyond = np.flatnonzero((surplus >= enough) & ~just_risen)
        length = int(ends[beyond[0]]) if len(beyond) else ranking.k
        bound, depth = ranking.bound[:length], int(u[length - 1]) + 1
        ceiling = min(math.nextafter(bound.max(), math.inf), ranking.ceiling)
        q = reduce(OrderStatistics(ranking.log_weight, depth, ceiling))
        parts = np.split(bound, np.flatnonzero(just_risen[:length]))
        unaided = np.concatenate([_pvalues(q[:, i], part) for i, part in enumerate(parts)])
        running = np.maximum.accumulate(np.where(just_risen[:length], 0.0, unaided))
        running = running[ends[:length] - 1]  # tied variables share the last one's
        if running[-1] > alpha or length == ranking.k:
            break
        enough = 3 * max(enough, surplus[length - 1])
    if running[-1] > alpha:
        running[ends[np.argmax(running > alpha)] :] = 1
    rest = np.ones(ranking.k - length)
    return np.append(running, rest), np.append(unaided, rest)
