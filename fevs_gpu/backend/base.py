"""What the rest of the package may ask of a back end."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, TypeAlias

Array: TypeAlias = Any
"""A NumPy or CuPy array."""

ROUNDING = 0.5 + 1e-4
"""Added to |statistic| / bin width before truncating.

The excess over one half sends discrete statistics that sit exactly on an edge to the outer bin,
whatever their rounding error.
"""

LEAST_UNEXPLAINED = 1e-30
"""The floor on 1 − r² in a tally, so that perfect separation lands in an open bin."""


class Screen(NamedTuple):
    """Find the cells of a tile that reach their column's cut-off."""

    cutoffs: Array
    """(columns,) float32."""
    side: int
    """Compare r (+1), −r (−1) or |r| (0)."""


class Tally(NamedTuple):
    """Add, row by row, a histogram of ``v · gain / sqrt(1 − curvature · v²)`` to `counts`."""

    values: Array
    """(rows, columns) float32: v."""
    gain: Array
    """(columns,) float32, in bins."""
    curvature: float
    counts: Array
    """(rows, bins) int32. The middle bin is centred on zero, and the outer ones are open."""


@dataclass(frozen=True)
class Sizes:
    """How much of a job is in hand at once."""

    slab: int
    """Values (variables × samples) held in prepared form."""
    piece: int
    """Values being prepared or refined, per thread."""
    chunk: int
    """Labellings, per thread."""
    tile: int
    """Statistics (labellings × variables), per thread."""
    hits: int
    """Survivors of the screen, per thread."""


class Backend(ABC):
    """An array module, transfers to and from it, and its innermost loop. One serves one run."""

    name: ClassVar[str]
    on_host: ClassVar[bool]
    sizes: ClassVar[Sizes]
    """The sizes that run fastest, given the memory."""

    xp: Any
    """``numpy`` or ``cupy``."""
    special: Any
    """``scipy.special`` or its CuPy counterpart."""
    ieee_float32: bool = True
    """Whether float32 products keep all 24 bits of their inputs."""

    @abstractmethod
    def upload(self, array: Array) -> Array:
        """Return `array` on the device, copying only if it is elsewhere."""

    @abstractmethod
    def download(self, array: Array) -> Array:
        """Return a device array as a NumPy array."""

    def constant(self, array: Array) -> Array:
        """Upload a host array that never changes, once for the life of this object."""
        return self.upload(array)

    @abstractmethod
    def free_memory(self) -> int:
        """Return the bytes that can still be allocated."""

    @abstractmethod
    def rowdot(self, a: Array, b: Array) -> Array:
        """Return the dot products of matching rows, broadcasting a single row."""

    @abstractmethod
    def sweep(
        self, tile: Array, screen: Screen | None, tally: Tally | None, batch: int
    ) -> Iterator[tuple[Array, Array]]:
        """Tally and screen a C-ordered float32 `tile`, which may be overwritten.

        Yields the survivors' flat indices and their values as compared, in no set order and at
        most ``max(batch, columns)`` at a time. The tally is complete once the iterator ends.
        """
