"""Run a study and print its tables as Markdown: python -m validation STUDY [--repetitions N]."""

import argparse

from validation import elf_paper, error_rates, fevs_paper

STUDIES = {
    "designs": error_rates.designs,
    "unequal-spreads": error_rates.unequal_spreads,
    "table-1": fevs_paper.table_i,
    "table-2": lambda *repetitions: fevs_paper.table_ii(fevs_paper.graded(*repetitions)),
    "table-3": fevs_paper.table_iii,
    "table-4": fevs_paper.table_iv,
    "elf-accuracy": elf_paper.accuracy,
    "elf-real-data": elf_paper.real_data,
}


def main() -> None:
    parser = argparse.ArgumentParser("python -m validation", description=__doc__)
    parser.add_argument("study", choices=STUDIES)
    parser.add_argument("--repetitions", type=int, help="by default, as in docs/validation.md")
    options = parser.parse_args()
    tables = STUDIES[options.study](*filter(None, [options.repetitions]))
    for table in tables if isinstance(tables, list) else [tables]:
        print(table.to_markdown(disable_numparse=True), end="\n\n")


if __name__ == "__main__":
    main()
