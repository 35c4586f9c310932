"""The first pass: which variables are tested, and what they show under the observed labelling."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from fevs_gpu.backend import Array, Backend
from fevs_gpu.designs.forms import Form
from fevs_gpu.designs.laws import oriented
from fevs_gpu.designs.model import Centred, Model
from fevs_gpu.designs.nuisance import EPS
from fevs_gpu.engine.plan import require_memory
from fevs_gpu.engine.workers import Workers, split

Summary = Callable[[Centred], Array]
"""Gives one label-blind number for each variable, such as a filter score."""

REASONS = (
    "",
    "too many missing values",
    "no variation",
    "too few available cases for the design",
)
"""Why a variable is not tested, by `Survey.reason`."""
_TOO_MANY_MISSING, _NO_VARIATION, _TOO_FEW_CASES = 1, 2, 3

SLACK = 1e-11
"""Widens an observed log p-value past the differences between special-function libraries."""


@dataclass(frozen=True, eq=False)
class Survey:
    """Host arrays with an entry for each variable. Floats are NaN where it is not tested.

    Attributes
    ----------
    df, shrink
        The law's parameter, and the factor that moderation puts on r.
    log_p_bound
        `log_p`, raised just enough to cover every labelling that ties with the observed one.
    magnitude
        The largest |value|, which sets the size of rounding errors in the summaries.
    summaries : (s, k)
    gram : (n, n), if asked for
        The mean of x·x' over the tested variables, each free of the nuisance and of length 1.
    """

    side: int
    missing: Array
    reason: Array
    df: Array
    shrink: Array
    statistic: Array
    effect: Array
    log_p: Array
    log_p_bound: Array
    magnitude: Array
    summaries: Array
    gram: Array | None

    @property
    def tested(self) -> Array:
        return self.reason == 0


class _Columns(NamedTuple):
    """What is measured on the device, for each variable."""

    reason: Array
    r: Array
    tolerance: Array
    satterthwaite: Array
    df: Array
    total_df: Array
    log_squares: Array
    magnitude: Array
    effect: Array


_WIDTH = len(_Columns._fields)


def survey(
    workers: Workers, model: Model, side: int, summaries: Sequence[Summary], *, gram: bool = False
) -> Survey:
    """Describe every variable of the workers' matrix. `side` is the alternative: +1, −1 or 0."""
    k, missing = workers.matrix.k, _count_missing(workers)
    table = np.full((_WIDTH + len(summaries), k), np.nan)
    found, total_gram = _Columns(*table[:_WIDTH]), 0.0
    found.reason[:] = _TOO_MANY_MISSING
    forms = model.forms(missing, missing <= model.layout.most_missing)
    require_memory([form for form, _ in forms], workers.memory)
    for form, variables in forms:
        plan, incomplete = workers.plan(form, len(variables), 1), bool(missing[variables[0]])
        describe = partial(_describe, workers, model, form, summaries, incomplete, gram, table)
        # A batch at a time, so that the pieces' Gram matrices do not pile up.
        for batch in split(variables, 64 * plan.piece):
            total_gram += sum(workers.map(describe, split(batch, plan.piece), plan.threads))

    reason = found.reason.astype(np.int8)
    tested = np.flatnonzero(reason == 0)
    if not len(tested):
        causes = (f"{np.sum(reason == code):,} with {REASONS[code]}" for code in np.unique(reason))
        raise ValueError(f"none of the {k:,} variables can be tested: {', '.join(causes)}")
    table[:, reason != 0] = np.nan
    shrink = np.full(k, np.nan)
    shrink[tested], prior_df = model.statistic.moderate(
        found.log_squares[tested], found.total_df[tested]
    )
    df, results = found.df + prior_df, np.full((3, k), np.nan)

    def evaluate(piece: Array) -> None:
        given = [row[piece] for row in (found.r, found.tolerance, found.satterthwaite, df, shrink)]
        results[:, piece] = _evaluate(workers.be, model, side, np.stack(given))

    size = min(workers.be.sizes.piece // 8, workers.memory // (200 * workers.threads) + 1)
    workers.map(evaluate, split(tested, size), workers.threads)
    statistic, log_p, bound = results
    # Rounding 1 − r² moves log p in proportion to the degrees of freedom. The tolerance on r
    # covers the samples' own, but a prior can add a million.
    bound += SLACK * (1 - bound) + 4 * EPS * prior_df
    return Survey(
        side=side,
        missing=missing,
        reason=reason,
        df=df,
        shrink=shrink,
        statistic=statistic,
        effect=found.effect.copy(),
        log_p=log_p,
        log_p_bound=bound,
        magnitude=found.magnitude.copy(),
        summaries=table[_WIDTH:].copy(),
        gram=total_gram / len(tested) if gram else None,
    )


def _count_missing(workers: Workers) -> Array:
    be, matrix = workers.be, workers.matrix

    def count(piece: Array) -> Array:
        values = matrix.columns(be, piece)
        if be.xp.isfinite(values).all():
            return np.zeros(len(piece), dtype=np.int64)
        infinite = be.xp.isinf(values)
        if infinite.any():
            column, sample = divmod(int(infinite.T.argmax()), len(values))
            raise ValueError(
                f"{matrix.cell(sample, piece[column])} is infinite; values must be finite, "
                "or NaN for missing"
            )
        return be.download(be.xp.isnan(values).sum(axis=0))

    values = min(8 * be.sizes.piece, workers.memory // (20 * workers.threads))
    pieces = split(np.arange(matrix.k), max(values // matrix.samples.n, 8))
    return np.concatenate(workers.map(count, pieces, workers.threads))


def _describe(
    workers: Workers,
    model: Model,
    form: Form,
    summaries: Sequence[Summary],
    incomplete: bool,
    gram: bool,
    table: Array,
    piece: Array,
) -> Array:
    """Fill in `table` for some variables of one form. Returns their part of the Gram matrix."""
    be, xp, layout = workers.be, workers.be.xp, model.layout
    data = Centred.of(be, workers.matrix.rows(be, piece), layout.nuisance, incomplete=incomplete)
    zero = xp.zeros(len(piece))
    count, rank = zero + data.cases.count, data.cases.rank
    sd = xp.sqrt(data.squares / count)
    varies = sd > (8 * math.sqrt(layout.n) * EPS + workers.matrix.resolution) * data.magnitude
    reason = xp.where(count - rank - layout.q < 1, _TOO_FEW_CASES, ~varies * _NO_VARIATION)

    x = model.direction(be, data)
    vectors = form.vectors(be, be.constant(layout.scheme.observed))
    observed = form.pairs(be, form.rows(x, data.cases), vectors)
    # Ties in exact arithmetic survive n roundings in a sum, and one in each value as given.
    tolerance = 8 * EPS * (layout.n + (zero if model.statistic.ranked else data.magnitude / sd))
    if observed.condition is not None:
        tolerance /= observed.condition  # infinite where r is undefined, which then gets p = 1
    columns = _Columns(
        reason=reason,
        r=observed.sharpened(be, layout.n),
        tolerance=tolerance,
        satterthwaite=zero if observed.satterthwaite is None else observed.satterthwaite,
        df=model.statistic.df(count, rank, layout.q),
        total_df=count - rank,
        log_squares=xp.log(data.squares) + 2 * xp.log(data.scale),
        magnitude=data.magnitude * data.scale,
        effect=zero,
    )
    part = be.download(xp.stack([*columns, *(summary(data) for summary in summaries)]))
    found = _Columns(*part[:_WIDTH])
    defined = np.isfinite(found.tolerance) & (found.reason == 0)
    effect = model.statistic.effect(model.coefficients(be, data, defined), found.r)
    found.effect[:] = np.where(defined, effect, np.nan)
    table[:, piece] = part
    if not gram:
        return 0.0
    if found.reason.any():
        x = xp.where(reason[:, None] == 0, x, 0.0)
    return be.download(x.T @ x)


def _evaluate(be: Backend, model: Model, side: int, given: Array) -> Array:
    """Return the statistics, the log p-values and their bounds."""
    xp, law = be.xp, model.law
    r, tolerance, satterthwaite, df, shrink = be.upload(given)
    own_df = satterthwaite if given[2].any() else None
    extremeness = oriented(r, side)
    log_p = law.log_p(be, extremeness * shrink, df, side, own_df)
    bound = law.log_p(be, xp.maximum(extremeness - tolerance, -1) * shrink, df, side, own_df)
    defined = xp.isfinite(tolerance)
    found = [law.statistic(be, r * shrink, df), log_p, bound]
    return be.download(xp.where(defined, xp.stack(found), 0.0))
