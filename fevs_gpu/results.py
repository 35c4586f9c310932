"""What the entry points return."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from fevs_gpu.designs.model import Description
from fevs_gpu.engine.survey import REASONS
from fevs_gpu.methods.bins import Estimate

if TYPE_CHECKING:
    import pandas as pd

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]


class _Displayed:
    """The ways to show a result. The report imports this module, so it is imported on use."""

    def __repr__(self) -> str:
        from fevs_gpu.report.summary import summarize

        return summarize(self)

    def _repr_html_(self) -> str:
        from fevs_gpu.report.page import notebook_html

        return notebook_html(self)

    def plot(self, kind: str | None = None, *, ax: Any = None) -> Any:
        """Draw the report's figures with Matplotlib.

        Parameters
        ----------
        kind
            ``"volcano"`` or ``"filter"`` for FEVS; ``"histogram"``, ``"singular_values"``,
            ``"singular_vector"`` or ``"fdp"`` for ELF. By default, all that the result has.
        ax
            Axes to draw one `kind` on.

        Returns
        -------
        The axes of that `kind`, or an array of them all.
        """
        from fevs_gpu.report.figures import plot

        return plot(self, kind, ax)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class _Result(_Displayed):
    statistic: Floats
    effect: Floats
    reason_code: NDArray[np.int8]
    ids: Any
    design: Description
    n_permutations: int
    exact: bool
    seed: int
    backend: str
    caveats: tuple[str, ...]

    @property
    def tested(self) -> Flags:
        """(k,): which variables were tested."""
        tested: Flags = self.reason_code == 0
        return tested

    @property
    def note(self) -> NDArray[np.object_]:
        """(k,): why a variable is untested or is marked; otherwise empty."""
        notes = [reason and f"not tested: {reason}" for reason in REASONS]
        return np.array(notes, dtype=object)[self.reason_code]

    def _frame(self, **columns: Any) -> pd.DataFrame:
        import pandas as pd

        return pd.DataFrame({**columns, "note": self.note}, index=self.ids).rename_axis("id")


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class FevsResult(_Result):
    """Which variables differ. Arrays are (k,), in the input's order, and NaN where untested.

    Attributes
    ----------
    statistic, effect, pvalue
        Of each variable's own parametric test; `design` says which, and in what direction.
    weight, m
        The filter's weight, and ``pvalue * weight``. A filtered-out variable has k for both.
    adjusted_pvalue, selected
        A variable is selected when its adjusted p-value is at most `alpha`. With `gamma`, those
        after the first that exceeds `alpha` get 1, which is only a bound.
    by_allowance
        Selected only because false discoveries are allowed: noise would fill these places too.
    order
        The variables' indices by m, then p, with the untested last.
    tested, note
        Whether each was tested, and why not.
    ids
        The columns of a DataFrame or the ``var_names`` of an AnnData; otherwise None.
    n_permutations, exact, seed, backend
        The labellings used besides the observed one, whether they are all that there are, the
        seed that repeats the run, and where it ran.
    caveats
        Sentences on what limits the answer.
    """

    pvalue: Floats
    weight: Floats
    m: Floats
    adjusted_pvalue: Floats
    selected: Flags
    by_allowance: Flags
    order: NDArray[np.intp]
    u: int
    gamma: float | None
    step_down: bool
    alpha: float
    alternative: str
    filter: str
    floor: int

    @property
    def note(self) -> NDArray[np.object_]:
        note = super().note
        note[self.by_allowance] = "selected only because false discoveries are allowed"
        return note

    def _columns(self) -> dict[str, Any]:
        names = "effect", "statistic", "pvalue", "weight", "m", "adjusted_pvalue", "selected"
        return {name: getattr(self, name) for name in names}

    def to_frame(self) -> pd.DataFrame:
        """Return a row for each variable, in the input's order."""
        return self._frame(**self._columns())


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ElfResult(_Result):
    """How much of a list ordered by |z| is false. That is not FEVS's list, which is ordered by m.

    Besides the attributes below it has `FevsResult`'s `statistic`, `effect`, `tested`, `note`,
    `ids`, `design`, `n_permutations`, `exact`, `seed`, `backend` and `caveats`.

    Attributes
    ----------
    z : (k,)
        What is binned: the statistic, or the normal score of an F or χ².
    fdp : (k,)
        The least estimated false share among the lists that hold the variable, like a q-value.
    fdp_upper : (k,)
        With probability `confidence`, no list down to a variable has a larger false share.
    pi0, b
        The share of null variables, and how much wider (b > 0) than usual their histogram is.
    reason, envelope_reason
        Why `fdp` or `fdp_upper` is all NaN; otherwise empty.
    singular_values, singular_vectors
        Of the centred `permuted_counts`. The vectors, (components, bins), are smoothed.
    bin_centres, observed_counts, mean_counts, null_counts : (bins,)
        The data's histogram, the permutations' mean, and the fitted null. Outer bins are open.
    permuted_counts : (B, bins)
    standard, efron
        The comparators, each with `fdp`, `pi0`, `null_counts` and `reason`.
    """

    z: Floats
    fdp: Floats
    fdp_upper: Floats
    pi0: float
    b: float
    reason: str
    envelope_reason: str
    singular_values: Floats
    singular_vectors: Floats
    bin_centres: Floats
    observed_counts: NDArray[Any]
    permuted_counts: NDArray[Any]
    mean_counts: Floats
    null_counts: Floats
    standard: Estimate
    efron: Estimate
    null: str
    components: int
    bin_width: float
    confidence: float

    def _columns(self) -> dict[str, Any]:
        return {"fdp": self.fdp, "fdp_standard": self.standard.fdp, "fdp_upper": self.fdp_upper}

    def to_frame(self) -> pd.DataFrame:
        """Return a row for each variable, in the input's order."""
        return self._frame(effect=self.effect, statistic=self.statistic, **self._columns())


@dataclass(frozen=True, eq=False, repr=False)
class Analysis(_Displayed):
    """FEVS and ELF from one pass over the permutations."""

    fevs: FevsResult
    elf: ElfResult

    def to_frame(self) -> pd.DataFrame:
        """Return a row for each variable, in the input's order.

        The ``fdp`` columns describe lists ordered by |z|, not the ``selected`` list.
        """
        return self.fevs._frame(**self.fevs._columns(), **self.elf._columns())
