"""The first pass: which variables are tested, and what they show under the observed labelling."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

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

    @property
    def tested(self) -> Array:
        return self.reason == 0


def survey(workers: Workers, model: Model, side: int, summaries: Sequence[Summary]) -> Survey:
    """Describe every variable of the workers' matrix. `side` is the alternative, as +1, −1 or 0."""
    k = workers.matrix.k
    missing = _count_missing(workers)
    table = np.full((10 + len(summaries), k), np.nan)
    table[0] = REASONS.index("too many missing values")
    forms = model.forms(missing, missing <= model.layout.most_missing)
    require_memory([form for form, _ in forms], workers.memory)
    for form, variables in forms:
        plan = workers.plan(form, len(variables), 1)
        pieces = split(variables, plan.piece)
        describe = partial(_describe, workers, model, form, summaries, bool(missing[variables[0]]))
        table[:, variables] = np.hstack(workers.map(describe, pieces, plan.threads))

    reason = table[0].astype(np.int8)
    tested = np.flatnonzero(reason == 0)
    if not len(tested):
        causes = (f"{np.sum(reason == code):,} with {REASONS[code]}" for code in np.unique(reason))
        raise ValueError(f"none of the {k:,} variables can be tested: {', '.join(causes)}")
    table[:, reason != 0] = np.nan
    r, tolerance, satterthwaite, df, total_df, log_squares, effect, magnitude, shrink = table[1:10]
    shrink[tested], prior_df = model.statistic.moderate(log_squares[tested], total_df[tested])
    df += prior_df

    def evaluate(piece: Array) -> Array:
        given = np.stack(
            [r[piece], tolerance[piece], satterthwaite[piece], df[piece], shrink[piece]]
        )
        return _evaluate(workers.be, model, side, given)

    pieces = split(tested, max(workers.be.sizes.piece // 8, 1))
    found = np.full((3, k), np.nan)
    found[:, tested] = np.hstack(workers.map(evaluate, pieces, workers.threads))
    statistic, log_p, bound = found
    bound += SLACK * (1 - bound)
    return Survey(
        side, missing, reason, df, shrink, statistic, effect, log_p, bound, magnitude, table[10:]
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
    piece: Array,
) -> Array:
    """Return the columns of the survey's table for some variables of one form."""
    be, xp, layout = workers.be, workers.be.xp, model.layout
    data = Centred.of(be, workers.matrix.rows(be, piece), layout.nuisance, incomplete=incomplete)
    count, rank, zero = data.cases.count, data.cases.rank, xp.zeros(len(piece))
    sd = xp.sqrt(data.squares / count)
    varies = sd > (8 * math.sqrt(layout.n) * EPS + workers.matrix.resolution) * data.magnitude
    reason = xp.where(zero + count - rank - layout.q < 1, 3, xp.where(varies, 0, 2))

    vectors = form.vectors(be, be.constant(layout.scheme.observed))
    found = form.pairs(be, form.rows(model.direction(be, data), data.cases), vectors)
    # Ties in exact arithmetic survive n roundings in a sum, and one in each value as given.
    tolerance = 8 * EPS * (layout.n + (zero if model.statistic.ranked else data.magnitude / sd))
    if found.condition is not None:
        tolerance /= found.condition  # infinite where r is undefined, which then gets p = 1
    columns = [
        reason,
        found.sharpened(be, layout.n),
        tolerance,
        zero if found.satterthwaite is None else found.satterthwaite,
        zero + model.statistic.df(count, rank, layout.q),
        zero + count - rank,
        xp.log(data.squares) + 2 * xp.log(data.scale),
        data.scale,  # makes way for the effect
        data.magnitude * data.scale,
        zero,  # makes way for the shrinkage
        *(summary(data) for summary in summaries),
    ]
    table = be.download(xp.stack(columns))

    gram, products = map(be.download, model.normal_equations(be, data))
    defined = np.isfinite(table[2]) & (table[0] == 0)
    if incomplete:
        gram[:, :, ~defined] = np.eye(layout.q)[:, :, None]
    coefficients = np.einsum("kij,jk->ki", np.linalg.inv(gram.T), products * table[7])
    table[7] = np.where(defined, model.statistic.effect(coefficients, table[1]), np.nan)
    return table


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
