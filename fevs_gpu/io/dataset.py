"""A matrix joined to its sample sheet."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import psutil
from numpy.typing import DTypeLike, NDArray

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False)
class Dataset:
    """An expression matrix with what is known about its samples and variables.

    Attributes
    ----------
    values : ndarray or SciPy sparse matrix of shape (samples, variables)
        float32 or float64, NaN where missing. Samples are in the matrix file's order.
    sample_ids, variable_ids : tuple of str
        As typed in the matrix file. Variable ids may repeat.
    annotations : DataFrame of str
        A row per variable: the matrix file's other columns.
    sheet : DataFrame of str
        A row per sample. It has no columns when there was no sample sheet.
    notes : tuple of str
        Sentences that count and name whatever was left out.
    """

    values: Any
    sample_ids: tuple[str, ...]
    variable_ids: tuple[str, ...]
    annotations: pd.DataFrame
    sheet: pd.DataFrame
    notes: tuple[str, ...] = ()

    def with_notes(self, *notes: str) -> Dataset:
        return replace(self, notes=(*self.notes, *notes))

    def take_samples(self, rows: NDArray[np.intp]) -> Dataset:
        """Keep the samples at the ascending positions `rows`."""
        if len(rows) == len(self.sample_ids):
            return self
        return replace(
            self,
            values=self.values[rows],
            sample_ids=tuple(self.sample_ids[row] for row in rows),
            sheet=self.sheet.iloc[rows].reset_index(drop=True),
        )


def require_memory(shape: tuple[int, int], dtype: DTypeLike, purpose: str) -> None:
    """Refuse a dense array that cannot fit, before the system starts to swap or kills the run."""
    needed = shape[0] * shape[1] * np.dtype(dtype).itemsize
    free = psutil.virtual_memory().available
    if needed > free:
        raise ValueError(
            f"{purpose} needs {needed / 1e9:,.1f} GB of memory for {shape[0]:,} × {shape[1]:,} "
            f"values, and {free / 1e9:,.1f} GB is free. Use fewer samples or variables, or a "
            "machine with more memory."
        )
