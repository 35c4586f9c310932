"""What the summary, the figures and the page all ask of a result."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fevs_gpu.results import Analysis, ElfResult, FevsResult

Single = FevsResult | ElfResult


def parts(result: object) -> tuple[FevsResult | None, ElfResult | None, Single]:
    """Return FEVS's and ELF's results, where there are any, and one to read shared fields from."""
    if isinstance(result, Analysis):
        return result.fevs, result.elf, result.fevs
    if isinstance(result, FevsResult):
        return result, None, result
    if isinstance(result, ElfResult):
        return None, result, result
    raise TypeError(f"expected a result of fevs, elf or analyze; got {type(result).__name__}")


def names(result: Single, variables: NDArray[np.intp]) -> list[str]:
    """Return the ids of `variables`, or their positions when the matrix had no ids."""
    return [str(name) for name in (variables if result.ids is None else result.ids[variables])]


def is_signed(result: Single) -> bool:
    return result.design.symbol in ("t", "z")


def by_size(result: ElfResult) -> NDArray[np.intp]:
    """Return the tested variables by falling |z|, which is the order of ELF's lists."""
    tested = np.flatnonzero(result.tested)
    return tested[np.argsort(-np.abs(result.z[tested]), kind="stable")]


def percent(share: Any) -> str:
    return f"{100 * share:.10g}%"


def plural(number: Any, one: str, many: str) -> str:
    return one if number == 1 else many
