"""Delimited text, plain or gzipped.

Arrow reads large, regular files at full speed. The csv module reads the rest, because it copes
with more and can say on which line a fault lies.
"""

import csv
import gzip
import io
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import IO

import chardet
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from fevs_gpu.io.cells import MISSING, is_number
from fevs_gpu.io.layout import REMARKS, Row, find_layout, read_head, table_from_rows
from fevs_gpu.io.table import Table

# Given the column names, says which of them must keep their text even if it reads as numbers.
KeepText = Callable[[Sequence[str]], Sequence[bool]]

_DELIMITERS = "\t;,| "  # the first wins a tie: the later ones also occur within cells
# Tables hold too little prose for an open guess among the legacy code pages.
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]
_LARGE_BYTES = 500_000


def read_delimited(path: Path, keep_text: KeepText | None, missing: Sequence[str]) -> Table:
    """Read a table; with no `keep_text`, all of it as text."""
    try:
        if keep_text and path.stat().st_size > _LARGE_BYTES:
            with suppress(pa.ArrowInvalid, UnicodeDecodeError):
                return _read_with_arrow(path, keep_text, missing)
        text = open_text(path)
        delimiter = _find_delimiter(text)
        return table_from_rows(path, _rows(path, text, delimiter), _usual_decimal(delimiter))
    except (EOFError, zlib.error, gzip.BadGzipFile, csv.Error, UnicodeError) as error:
        raise ValueError(
            f"{path} is damaged or cut short ({error}). Export or download it again."
        ) from None


def open_text(path: Path) -> IO[str]:
    with _open_bytes(path) as file:
        raw = file.read()
    found = chardet.detect(raw, max_bytes=len(raw) + 1, include_encodings=_ENCODINGS)
    if found["encoding"] is None:
        raise ValueError(
            f"{path} cannot be read as text. Save it as UTF-8 delimited text (also .gz), .xlsx, "
            ".parquet, .gct or .h5ad."
        )
    return io.TextIOWrapper(io.BytesIO(raw), found["encoding"])


def _is_gzipped(path: Path) -> bool:
    # By content, since browsers unpack downloads without renaming them.
    with path.open("rb") as file:
        return file.read(2) == b"\x1f\x8b"


def _open_bytes(path: Path) -> gzip.GzipFile | io.BufferedReader:
    return gzip.GzipFile(path) if _is_gzipped(path) else path.open("rb")


def _split(lines: Iterable[str], delimiter: str) -> Iterator[Row]:
    if delimiter == " ":
        lines = (line.strip() + "\n" for line in lines)  # columns may be aligned with padding
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    return ((reader.line_num, row) for row in reader)


def _rows(path: Path, text: IO[str], delimiter: str) -> Iterator[Row]:
    text.seek(0)
    last = 0
    for line, row in _split(text, delimiter):
        # A stray quote would otherwise swallow the rows up to the next one, unnoticed.
        if line > last + 1 and any(
            "\n" in cell and cell.count(delimiter) >= max(len(row) - 1, 2) for cell in row
        ):
            raise ValueError(
                f"{path}, line {last + 1}: a quotation mark opens a cell and is not closed on "
                "that line. Remove it or close it."
            )
        last = line
        yield line, row


def _find_delimiter(text: IO[str]) -> str:
    """The delimiter that splits the most lines evenly.

    csv.Sniffer is misled by title lines, decimal commas and R's short header.
    """
    content = (line for line in text if line.strip() and not line.startswith(REMARKS))
    lines = list(islice(content, 30))

    def evenness(delimiter: str) -> int:
        if not any(delimiter in line for line in lines):
            return 0
        widths: Counter[int] = Counter()
        with suppress(csv.Error):  # the wrong delimiter can make a whole line one oversized cell
            widths.update(len(row) for _, row in _split(lines, delimiter))
        del widths[1]
        return max((widths[width] + bool(widths[width - 1]) for width in widths), default=0)

    return max(_DELIMITERS, key=evenness)


def _usual_decimal(delimiter: str) -> str:
    # Spreadsheets turn to semicolons where the comma is the decimal mark.
    return "," if delimiter == ";" else "."


def _read_with_arrow(path: Path, keep_text: KeepText, missing: Sequence[str]) -> Table:
    with io.TextIOWrapper(_open_bytes(path), "utf-8-sig") as text:
        delimiter = _find_delimiter(text)
        head = read_head(_rows(path, text, delimiter))
    layout = find_layout(path, head, _usual_decimal(delimiter))
    markers = MISSING.union(missing)
    body = {line: row for line, row in layout.body if len(row) == len(layout.names)}
    types = {
        str(j): pa.string()
        if kept or not all(row[j] in markers or is_number(row[j]) for row in body.values())
        else pa.float64()
        for j, kept in enumerate(keep_text(layout.names))
    }
    # Every block makes a chunk of every column, so wide files need large blocks.
    block_size = int(np.clip(len(types) * 8192, 1 << 22, 1 << 27))
    with pa.input_stream(path, "gzip" if _is_gzipped(path) else None) as stream:
        data = pyarrow.csv.read_csv(
            stream,
            pyarrow.csv.ReadOptions(
                skip_rows=layout.header_line, column_names=list(types), block_size=block_size
            ),
            pyarrow.csv.ParseOptions(
                delimiter=delimiter,
                invalid_row_handler=lambda row: "skip" if row.text.startswith(REMARKS) else "error",
            ),
            pyarrow.csv.ConvertOptions(
                column_types=types, null_values=list(markers), decimal_point=layout.decimal
            ),
        )
    text_columns = (cells for cells in data.columns if cells.type == pa.string())
    if not body or any(pc.any(pc.match_substring(cells, "\n")).as_py() for cells in text_columns):
        raise pa.ArrowInvalid("no rows, or a cell over several lines, which may be a stray quote")
    # Arrow keeps no line numbers. The head's are known, and a later fault makes Arrow give up.
    lines = np.zeros(len(data), np.intp)
    lines[: len(body)] = list(body)[: len(data)]
    return _without_blank_rows(
        Table(path, layout.names, data, lines, layout.decimal, layout.preamble)
    )


def _without_blank_rows(table: Table) -> Table:
    blank = np.arange(len(table))
    for column in range(len(table.names)):
        cells = table.data.column(column).take(blank).cast(pa.string()).fill_null("")
        blank = blank[pc.equal(pc.utf8_trim_whitespace(cells), "").to_numpy()]
        if len(blank) == 0:
            return table
    return table.take(np.delete(np.arange(len(table)), blank))
