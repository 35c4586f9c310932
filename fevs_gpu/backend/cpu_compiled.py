"""The histogram loop of large CPU jobs, compiled by Numba."""

from contextlib import suppress

import numba
import numpy as np

from fevs_gpu.backend.base import LEAST_UNEXPLAINED, ROUNDING, Array


def _count(values: Array, gain: Array, curvature: float, counts: Array) -> None:
    half = np.int32(counts.shape[1] // 2)
    one, bend, top = np.float32(1), np.float32(curvature), np.float32(half)
    index = np.empty(values.shape[1], np.uint32)
    for row in range(values.shape[0]):
        # Two loops, because the first vectorises only when it scatters nothing.
        for j in range(len(index)):
            v = values[row, j]
            scaled = v * gain[j] / np.sqrt(max(one - bend * v * v, np.float32(LEAST_UNEXPLAINED)))
            steps = np.int32(min(abs(scaled) + np.float32(ROUNDING), top))
            index[j] = half - steps if scaled < 0 else half + steps
        histogram = counts[row]
        for j in range(len(index)):
            histogram[index[j]] += 1


count = numba.njit(_count, nogil=True, error_model="numpy")
with suppress(RuntimeError):  # Numba found no writable folder: compile in each process
    count.enable_caching()
