"""``fevs-gpu run``: from a matrix and a sample sheet to a folder of results."""

import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from fevs_gpu.api import analyze
from fevs_gpu.designs import Design
from fevs_gpu.io import Dataset, apply_transform, build_design, read_dataset
from fevs_gpu.io.folder import Destination
from fevs_gpu.io.record import fingerprint, recorded_outputs, run_record, write_record
from fevs_gpu.io.writers import MOST_XLSX_ROWS, results_table, write_tsv, write_xlsx
from fevs_gpu.methods.fevs import Control
from fevs_gpu.report.summary import summarize
from fevs_gpu.results import Analysis

TSV, XLSX, REPORT, RECORD = "results.tsv", "results.xlsx", "report.html", "run.json"

# Options that the library takes under the same names.
_DESIGN = "group reference levels predictor survival one_sample blocks covariates statistic"
_METHOD = "u gamma alpha alternative step_down floor null components bin_width confidence"
_RESOURCES = "backend memory threads"
_PATIENCE = 10  # seconds to wait for a scheduler, and for its first worker


def execute(args: Namespace) -> str:
    return run(args)[1]


def run(args: Namespace) -> tuple[Analysis, str]:
    """Do the job, write its files, and return the result and its summary."""
    Control(args.u, args.gamma, args.step_down, args.alpha)  # refuses a slip before a long read
    files = destination(args)
    files.check()
    with _client(args.scheduler) as client:
        dataset, design = _read(args)
        inputs = {role: fingerprint(path) for role, path in _inputs(args).items()}
        result = _analyze(args, dataset, design, client)
    _write(args, files, dataset, inputs, result)
    written = f"Wrote {', '.join(files.names)} in {files.folder}"
    return result, f"{summarize(result, dataset.notes)}\n\n{written}"


def destination(args: Namespace) -> Destination:
    names = [TSV, *[XLSX] * args.xlsx, *[REPORT] * (not args.no_report), RECORD]
    # The earlier record tells our own workbook or report from one that the user put there.
    earlier = recorded_outputs(args.output / RECORD)
    if earlier is None:
        earlier = [XLSX, REPORT] if any(args.output.glob(TSV)) else []
    stale = [name for name in (XLSX, REPORT) if name in earlier]
    return Destination(args.output, names, args.overwrite, stale, list(_inputs(args).values()))


def _inputs(args: Namespace) -> dict[str, Path]:
    return {role: path for role, path in _picked(args, "matrix samples").items() if path}


def _picked(args: Namespace, names: str) -> dict[str, Any]:
    return {name: getattr(args, name) for name in names.split()}


def _read(args: Namespace) -> tuple[Dataset, Design]:
    dataset = read_dataset(args.matrix, args.samples, layer=args.layer, missing=args.missing)
    if args.xlsx and len(dataset.variable_ids) > MOST_XLSX_ROWS:
        raise ValueError(
            f"A worksheet holds {MOST_XLSX_ROWS:,} variables, and the matrix has "
            f"{len(dataset.variable_ids):,}. Leave out --xlsx."
        )
    dataset, design = build_design(dataset, **_picked(args, _DESIGN))
    return apply_transform(dataset, args.transform), design


def _analyze(args: Namespace, dataset: Dataset, design: Design, client: Any) -> Analysis:
    result = analyze(
        dataset.values,
        design,
        filter=None if args.filter == "none" else args.filter,
        n_permutations=args.permutations,
        rng=args.seed,
        client=client,
        progress=not args.quiet and sys.stderr is not None and sys.stderr.isatty(),
        **_picked(args, f"{_METHOD} {_RESOURCES}"),
    )
    # The library saw bare arrays, so give its result the names that the files have.
    ids, words = np.array(dataset.variable_ids, dtype=object), result.fevs.design
    if args.predictor:
        words = replace(
            words,
            finding=words.finding.replace("the predictor", args.predictor),
            effect=words.effect.replace("the predictor", args.predictor),
        )
    return Analysis(
        replace(result.fevs, ids=ids, design=words), replace(result.elf, ids=ids, design=words)
    )


def _write(
    args: Namespace, files: Destination, dataset: Dataset, inputs: dict[str, Any], result: Analysis
) -> None:
    settings = {
        name: str(value) if isinstance(value, Path) else value
        for name, value in vars(args).items()
        if name not in ("command", "argv")
    }
    record = run_record(
        result,
        command=["fevs-gpu", *args.argv],
        inputs=inputs,
        settings=settings,
        notes=dataset.notes,
        outputs=files.names,
    )
    table = results_table(result, dataset.annotations)
    with files.staged() as folder:
        write_tsv(table, folder / TSV)
        if XLSX in files.names:
            write_xlsx(table, folder / XLSX)
        if REPORT in files.names:
            from fevs_gpu.report.page import report_html

            page = report_html(result, table, record)
            (folder / REPORT).write_text(page, encoding="utf-8", errors="replace")
        write_record(record, folder / RECORD)


@contextmanager
def _client(address: str | None) -> Iterator[Any]:
    if address is None:
        yield None
        return
    try:
        from distributed import Client
    except ImportError:
        raise RuntimeError("--scheduler needs Dask: pip install 'fevs-gpu[dask]'") from None
    try:
        client = Client(address, timeout=_PATIENCE)
    except (OSError, ValueError) as error:
        raise OSError(
            f"No Dask scheduler answers at {address} ({error}). Check that it is running, and "
            "give its address as tcp://HOST:PORT."
        ) from error
    with client:
        try:
            client.wait_for_workers(1, timeout=_PATIENCE)
        except TimeoutError:
            raise OSError(f"The Dask scheduler at {address} has no workers. Start some.") from None
        yield client
