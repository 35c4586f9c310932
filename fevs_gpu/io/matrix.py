"""Turn a table into a dataset: which way it lies, and which columns are samples."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from fevs_gpu.io.cells import MISSING, is_number
from fevs_gpu.io.dataset import Dataset
from fevs_gpu.io.join import Sheet, refuse_repeats
from fevs_gpu.io.table import Table
from fevs_gpu.io.wording import counted, left_out, listing

_ID_COLUMNS = 10  # how many columns at either end may hold the ids of samples in rows
_NUMERIC_ANNOTATIONS = 10  # more numeric columns than this are other samples, not annotations
# Rows that spreadsheets and htseq-count append to the variables.
_SUMMARIES = {"total", "totals", "grand total", "sum", "__no_feature", "__ambiguous"} | {
    "__too_low_aqual",
    "__not_aligned",
    "__alignment_not_unique",
}


def dataset_from_table(table: Table, sheet: Sheet | None, missing: Sequence[str]) -> Dataset:
    if sheet is None:
        return _without_sheet(table, missing)
    columns = range(len(table.names))
    id_column, best = None, sheet.agreement(table.names[1:])
    for column in sorted({*columns[:_ID_COLUMNS], *columns[-_ID_COLUMNS:]}):
        # Rows beyond the sheet's bound the agreement, which spares reading a million ids.
        if len(sheet.frame) / len(table) > best and (
            column == 0 or table.names[column] in sheet.frame or not table.holds_numbers(column)
        ):
            agreement = sheet.agreement(table.text(column))
            if agreement > best:
                id_column, best = column, agreement
    # When nothing matches, the message should still compare the sheet with the likelier ids.
    if best == 0 and abs(len(table) - len(sheet.frame)) < abs(len(columns) - 1 - len(sheet.frame)):
        id_column = 0
    if id_column is not None:
        return _samples_in_rows(table, id_column, sheet, missing)
    measured = [j > 0 and table.holds_numbers(j, missing) for j in columns]
    join = sheet.join(table.path, table.names, measured)
    dataset = samples_in_columns(table, join.positions.tolist(), missing)
    return replace(dataset, sheet=join.sheet).with_notes(*join.notes)


def samples_in_columns(table: Table, samples: Sequence[int], missing: Sequence[str]) -> Dataset:
    """The dataset whose samples are the given columns. Its sheet has no columns."""
    sample_ids = [table.names[j] for j in samples]
    refuse_repeats(table.path, sample_ids)
    others = sorted(set(range(len(table.names))) - set(samples))
    others = [j for j in others if table.names[j] or any(table.text(j))]
    if len(others) > 1 and not table.names[others[0]] and _counts_rows(table, others[0]):
        others = others[1:]  # R and pandas number the rows when the ids are a column
    ids = table.text(others.pop(0)) if others else [str(row + 1) for row in range(len(table))]

    end = len(ids)
    while end > 1 and ids[end - 1].casefold() in _SUMMARIES:
        end -= 1
    table = table.rows(0, end)

    numeric = {j for j in others if table.holds_numbers(j, missing)}
    dropped = numeric if len(numeric) > _NUMERIC_ANNOTATIONS else set()
    annotations = table.frame([j for j in others if j not in dropped])
    notes = (
        *left_out(ids[end:], "summary row", "below the variables"),
        *left_out([table.names[j] for j in sorted(dropped)], "column", "not in the sample sheet"),
    )
    if count := len(annotations.columns):
        notes += (
            f"Kept {counted(count, 'column')} of the matrix as annotations, not as samples: "
            f"{listing(annotations.columns)}.",
        )
    return Dataset(
        values=table.numbers(samples, missing),
        sample_ids=tuple(sample_ids),
        variable_ids=tuple(ids[:end]),
        annotations=annotations,
        sheet=pd.DataFrame(index=range(len(samples))),
        notes=notes,
    )


def _without_sheet(table: Table, missing: Sequence[str]) -> Dataset:
    samples = [j for j in range(1, len(table.names)) if table.holds_numbers(j, missing)]
    # Whole numbers in the first column are ids, as Entrez's are; fractions are measurements.
    first = table.text(0, 100)
    if table.holds_numbers(0, missing) and any(is_number(c) and not c.isdigit() for c in first):
        samples.insert(0, 0)
    if not samples:
        raise ValueError(
            f"{table.path} has no column of numbers; its columns are {listing(table.names)}. "
            "The matrix needs a column of ids, then a column for each sample."
        )
    return samples_in_columns(table, samples, missing)


def _samples_in_rows(table: Table, id_column: int, sheet: Sheet, missing: Sequence[str]) -> Dataset:
    ids = table.text(id_column)
    join = sheet.join(table.path, ids, [True] * len(ids))
    variables, others = [], []
    for j, name in enumerate(table.names):
        if j == id_column or not name:
            continue
        # A variable that was never measured is still a variable.
        if name not in sheet.frame and (table.holds_numbers(j, missing) or _is_void(table, j)):
            variables.append(j)
        else:
            others.append(name)
    if not variables:
        raise ValueError(
            f"{table.path} has a row per sample but no numeric column that the sample sheet "
            "lacks. Give the measurements as the matrix, and the groups as --samples."
        )
    spare = np.delete(ids, join.positions).tolist()
    return Dataset(
        values=table.take(join.positions).numbers(variables, missing).T,
        sample_ids=tuple(ids[row] for row in join.positions),
        variable_ids=tuple(table.names[j] for j in variables),
        annotations=pd.DataFrame(index=range(len(variables))),
        sheet=join.sheet,
        notes=(
            *left_out(spare, "row", "of the matrix that the sample sheet does not name"),
            *left_out(others, "column", "of the matrix describing the samples"),
            *join.notes,
        ),
    )


def _is_void(table: Table, column: int) -> bool:
    return MISSING.issuperset(table.text(column))


def _counts_rows(table: Table, column: int) -> bool:
    cells = table.text(column, 100)
    return any(cells == [str(start + row) for row in range(len(cells))] for start in (0, 1))
