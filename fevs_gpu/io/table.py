"""A table as any format yields it, before anyone knows which columns are samples."""

from __future__ import annotations

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from fevs_gpu.io.cells import NotANumberError, blank_markers, mostly_numbers, parse_numbers, tidy
from fevs_gpu.io.dataset import require_memory

_CELLS_PER_TASK = 250_000  # enough to outweigh the calls, few enough to stay in the cache


@dataclass(frozen=True, eq=False)
class Table:
    """Named Arrow columns, of text or numbers, and where their rows came from."""

    path: Path
    names: Sequence[str]
    data: Any  # pyarrow.Table
    lines: NDArray[np.intp] | None = None  # of each row in the file; 0 where unknown
    decimal: str = "."
    preamble: Sequence[Sequence[str]] = ()  # the rows above the header
    notes: tuple[str, ...] = ()

    def __len__(self) -> int:
        return int(self.data.num_rows)

    def rows(self, start: int, stop: int) -> Table:
        lines = None if self.lines is None else self.lines[start:stop]
        return replace(self, data=self.data.slice(start, stop - start), lines=lines)

    def take(self, rows: NDArray[np.intp]) -> Table:
        """Keep the rows at the ascending positions `rows`."""
        if len(rows) == len(self):
            return self
        lines = None if self.lines is None else self.lines[rows]
        return replace(self, data=self.data.take(rows), lines=lines)

    def text(self, column: int, limit: int | None = None) -> list[str]:
        cells = self.data.column(column)[:limit].cast(pa.string()).fill_null("")
        return [tidy(cell) for cell in cells.to_pylist()]

    def frame(self, columns: Sequence[int]) -> pd.DataFrame:
        """The given columns as text."""
        frame = pd.DataFrame({j: self.text(j) for j in columns}, index=range(len(self)), dtype=str)
        return frame.set_axis([self.names[j] or f"column {j + 1}" for j in columns], axis=1)

    def holds_numbers(self, column: int, missing: Sequence[str] = ()) -> bool:
        cells = self.data.column(column)
        if _is_numeric(cells):
            return bool(cells.null_count < len(cells))
        if mostly_numbers(self.text(column, 20), missing):
            return True
        # The first rows of a sparse measurement can all be missing.
        distinct = pc.unique(cells.cast(pa.string()).drop_null())[:200]
        return mostly_numbers(map(tidy, distinct.to_pylist()), missing)

    def numbers(self, columns: Sequence[int], missing: Sequence[str]) -> NDArray[Any]:
        """The given columns as an array of shape (columns, rows), filled in threads."""
        chosen = self.data.select(columns).columns
        dtype = np.float32 if all(cells.type == pa.float32() for cells in chosen) else np.float64
        require_memory((len(columns), len(self)), dtype, f"Reading {self.path}")
        values = np.empty((len(columns), len(self)), dtype)
        # Neighbours of one type are converted together: a call per column is slow in wide tables.
        step = max(1, _CELLS_PER_TASK // len(self))
        starts = [
            j for j in range(len(chosen)) if j % step == 0 or chosen[j].type != chosen[j - 1].type
        ]

        def fill(start: int, stop: int) -> None:
            cells = pa.chunked_array([chunk for c in chosen[start:stop] for chunk in c.chunks])
            block = values[start:stop].reshape(-1)
            try:
                block[:] = (
                    cells.to_numpy()
                    if _is_numeric(cells)
                    else parse_numbers(cells.cast(pa.string()), self.decimal, missing)
                )
            except NotANumberError as error:
                offset, row = divmod(error.index, len(self))
                raise ValueError(f"{self._place(row, columns[start + offset])}: {error}") from None
            blank_markers(block, missing)

        with ThreadPoolExecutor(pa.cpu_count()) as pool:
            list(pool.map(fill, starts, [*starts[1:], len(chosen)]))
        return values

    def _place(self, row: int, column: int) -> str:
        line = 0 if self.lines is None else self.lines[row]
        where = f"line {line}" if line else f"data row {row + 1}"
        return f"{self.path}, {where}, column {self.names[column]!r}"


def _is_numeric(cells: Any) -> bool:
    return bool(pa.types.is_floating(cells.type) or pa.types.is_integer(cells.type))
