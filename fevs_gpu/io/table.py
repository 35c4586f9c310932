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
    lines: NDArray[np.intp] | None = None  # of each row in the file, where known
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
        if pa.types.is_floating(cells.type) or pa.types.is_integer(cells.type):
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
        step = max(1, _CELLS_PER_TASK // len(self))

        def fill(start: int) -> None:
            block = values[start : start + step]
            try:
                block.ravel()[:] = self._convert(chosen[start : start + step], missing)
            except NotANumberError as error:
                offset, row = divmod(error.index, len(self))
                raise ValueError(f"{self._place(row, columns[start + offset])}: {error}") from None
            blank_markers(block, missing)

        with ThreadPoolExecutor(pa.cpu_count()) as pool:
            list(pool.map(fill, range(0, len(columns), step)))
        return values

    def _convert(self, columns: Sequence[Any], missing: Sequence[str]) -> Any:
        """Columns end to end as one vector: a call per column is too slow for wide tables."""
        kinds = {cells.type for cells in columns}
        if not all(pa.types.is_floating(kind) for kind in kinds) or len(kinds) > 1:
            chunks = [chunk for cells in columns for chunk in self._as_typed(cells).chunks]
            return parse_numbers(pa.chunked_array(chunks), self.decimal, missing)
        return pa.chunked_array([chunk for cells in columns for chunk in cells.chunks]).to_numpy()

    def _as_typed(self, cells: Any) -> Any:
        if cells.type == pa.string():
            return cells
        return pc.replace_substring(cells.cast(pa.string()), ".", self.decimal)

    def _place(self, row: int, column: int) -> str:
        where = f"data row {row + 1}" if self.lines is None else f"line {self.lines[row]}"
        return f"{self.path}, {where}, column {self.names[column]!r}"
