"""The NumPy back end."""

from collections.abc import Iterator

import numpy as np

from fevs_gpu.backend.base import LEAST_UNEXPLAINED, ROUNDING, Array, Backend, Screen, Sizes, Tally


def bin_index(scaled: Array, half: int) -> Array:
    """Return the bin, from 0 to ``2 · half``, of statistics given in bin widths."""
    shifted = scaled + np.copysign(ROUNDING, scaled)
    index = np.clip(shifted, -half, half, out=shifted).astype(np.int32)
    index += half
    return index


def count(values: Array, gain: Array, curvature: float, counts: Array) -> None:
    """Carry out a `Tally`."""
    scaled = values * gain
    if curvature:
        scaled /= np.sqrt(np.maximum(1 - curvature * values * values, LEAST_UNEXPLAINED))
    rows, bins = counts.shape
    index = bin_index(scaled, bins // 2)
    index += np.arange(0, counts.size, bins, dtype=np.int32)[:, None]
    counts += np.bincount(index.ravel(), minlength=counts.size).reshape(rows, bins)


class CpuBackend(Backend):
    """NumPy and SciPy, with tiles that fit a core's cache.

    Parameters
    ----------
    compiled
        Count histograms with Numba, whose import only a large job repays.
    """

    name = "numpy"
    on_host = True
    sizes = Sizes(slab=12 << 20, piece=1 << 16, chunk=512, tile=1 << 18, hits=1 << 16)

    def __init__(self, *, compiled: bool = False) -> None:
        from scipy import special

        self.xp = np
        self.special = special
        self._count = count
        if compiled:
            from fevs_gpu.backend import cpu_compiled

            self._count = cpu_compiled.count

    def upload(self, array: Array) -> Array:
        return np.asarray(array)

    def download(self, array: Array) -> Array:
        return array

    def free_memory(self) -> int:
        import psutil

        return int(psutil.virtual_memory().available)

    def rowdot(self, a: Array, b: Array) -> Array:
        return np.vecdot(a, b)

    def sweep(
        self, tile: Array, screen: Screen | None, tally: Tally | None, batch: int
    ) -> Iterator[tuple[Array, Array]]:
        if tally is not None:
            self._count(*tally)
        if screen is None:
            return
        if screen.side == 0:
            np.abs(tile, out=tile)
        elif screen.side < 0:
            np.negative(tile, out=tile)
        survivors = np.flatnonzero(tile >= screen.cutoffs)
        for start in range(0, len(survivors), batch):
            index = survivors[start : start + batch]
            yield index, tile.ravel()[index]
