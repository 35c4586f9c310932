"""The commands' options. Their ranges are the library's to check."""

import argparse
import csv
import re
from functools import partial
from pathlib import Path
from typing import NoReturn

from fevs_gpu._version import __version__

_EXAMPLES = """examples:
  fevs-gpu demo -o demo
  fevs-gpu run expression.tsv --samples samples.tsv --group er -u 10 -o results
  fevs-gpu run --help
"""
_RUN_EXAMPLES = """examples:
  two groups, allowing 10 false discoveries
    fevs-gpu run expression.tsv --samples samples.tsv --group er --reference negative -u 10
  RNA-seq counts from few samples
    fevs-gpu run counts.csv --samples samples.csv --group condition --transform logcpm \\
      --statistic moderated --filter none
  pairs, with a workbook of the results
    fevs-gpu run study.xlsx --samples study.xlsx --group tissue --blocks patient --xlsx
  survival, allowing a tenth of the list to be false
    fevs-gpu run cohort.h5ad --survival days,relapse --gamma 0.1
"""
_SIZE = re.compile(r"(\d+\.?\d*|\.\d+) *(?:([kmgt])(i?))?b?", re.IGNORECASE)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        """Say what is wrong without burying it under the usage."""
        self.exit(2, f"fevs-gpu: {message}. See '{self.prog} --help'.\n")


def build_parser() -> argparse.ArgumentParser:
    layout = argparse.RawDescriptionHelpFormatter
    parser = _Parser(
        prog="fevs-gpu",
        description="Find the variables that differ, with a bound on the false discoveries.",
        epilog=_EXAMPLES,
        formatter_class=layout,
    )
    parser.add_argument("--version", action="version", version=f"fevs-gpu {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, purpose: str) -> argparse.ArgumentParser:
        sentence = f"{purpose.capitalize()}."
        return commands.add_parser(
            name, help=purpose, description=sentence, formatter_class=layout, allow_abbrev=False
        )

    run = command("run", "analyse a matrix and its sample sheet")
    run.usage, run.epilog = "%(prog)s MATRIX [--samples FILE] DESIGN [options]", _RUN_EXAMPLES
    for add_options in (_data, _design, _method, _resources):
        add_options(run)
    _output(run, "results")
    _output(command("demo", "analyse simulated data, and keep its files as examples"), "demo")
    command("doctor", "show the versions and the back end").set_defaults(quiet=False)
    return parser


def _data(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("the data").add_argument
    add("matrix", type=Path, metavar="MATRIX", help="text, .xlsx, .parquet, .gct, GEO or .h5ad")
    add("--samples", type=Path, metavar="FILE", help="a row for each sample, or a .cls file")
    add("--layer", metavar="NAME", help="a layer of an .h5ad file, or a worksheet")
    add(
        "--transform",
        choices=("none", "log2", "logcpm", "standardize"),
        help="applied before testing; raw counts are refused without one",
    )
    add(
        "--missing",
        action="append",
        default=[],
        metavar="VALUE",
        help="another marker of a missing value; may be repeated",
    )


def _design(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("the design: one of the first four").add_argument
    add("--group", metavar="COL", help="compare the groups in this column of the sheet")
    add("--predictor", metavar="COL", help="test for a trend with this numeric column")
    add("--survival", type=_names, metavar="TIME,EVENT", help="test for a link with the hazard")
    add("--one-sample", action="store_true", help="test whether the values differ from zero")
    add("--reference", metavar="A", help="effects are the other group minus this one")
    add("--levels", type=_names, metavar="A,B", help="compare only these groups")
    add("--blocks", metavar="COL", help="permute only within these, such as patients")
    add("--covariates", type=_names, default=[], metavar="A,B", help="adjust for these columns")
    add(
        "--statistic",
        metavar="NAME",
        help="for groups t (default), welch, moderated, wilcoxon or logistic; "
        "for a predictor pearson (default) or spearman",
    )


def _method(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("the method")
    add, default = group.add_argument, partial(_with_default, group)
    default("-u", 0, "false discoveries allowed")
    add("--gamma", type=float, metavar="X", help="or the share allowed, such as 0.1 (approximate)")
    add("--step-down", action="store_true", help="with none allowed, gain a little power")
    default("--alpha", 0.05, "the chance of exceeding the allowance")
    default("--alternative", "two-sided", "the effects to seek", "less", "greater")
    default("--filter", "iqr", "what favours a variable", "variance", "range90", "range", "none")
    default("--floor", 100, "the least weight that the filter gives")
    default("--null", "conditional", "ELF's model of the null", "linear", "normal")
    default("--components", 1, "singular vectors in ELF's null, 1 or 2")
    default("--bin-width", 0.1, "of ELF's histograms")
    default("--confidence", 0.9, "of the upper bound on the false share")


def _resources(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("the run")
    add, default = group.add_argument, partial(_with_default, group)
    default("--permutations", 9999, "how many to draw")
    default("--seed", 0, "the same seed gives the same results")
    default("--backend", "auto", "the CPU or a GPU", "numpy", "cupy")
    add("--memory", type=_size, metavar="SIZE", help="working memory, such as 4GB")
    add("--threads", type=int, metavar="N", help="CPU threads (default: one for each core)")
    add("--scheduler", metavar="ADDRESS", help="share the work among this Dask scheduler's workers")


def _output(parser: argparse.ArgumentParser, folder: str) -> None:
    add = parser.add_argument_group("the output").add_argument
    add("-o", "--output", type=Path, default=folder, metavar="DIR", help=f"(default: {folder})")
    add("--overwrite", action="store_true", help="replace earlier results in that folder")
    add("--no-report", action="store_true", help="do not write report.html")
    add("--xlsx", action="store_true", help="also write results.xlsx")
    add("--quiet", action="store_true", help="show only warnings and errors")


def _with_default(
    group: argparse._ArgumentGroup, flag: str, value: float | str, meaning: str, *others: str
) -> None:
    """Add an option that takes a number like `value`, or else `value` or one of `others`."""
    group.add_argument(
        flag,
        type=type(value),
        default=value,
        choices=(value, *others) if others else None,
        metavar={int: "N", float: "X"}.get(type(value)),
        help=f"{meaning} (default: {value})",
    )


def _names(text: str) -> list[str]:
    """Split at commas, except within double quotes."""
    return [name.strip() for name in next(csv.reader([text], skipinitialspace=True))]


def _size(text: str) -> int:
    if not (found := _SIZE.fullmatch(text.strip())):
        raise argparse.ArgumentTypeError(f"expected a size such as 4GB or 500MB; got {text!r}")
    number, prefix, binary = found.groups()
    unit: int = (1024 if binary else 1000) ** " kmgt".index((prefix or " ").lower())
    return round(float(number) * unit)
