"""The array module: NumPy or CuPy behind one interface. Nothing else names ``cupy``."""

from fevs_gpu.backend.base import Array, Backend, Screen, Sizes, Tally
from fevs_gpu.backend.cpu import CpuBackend
from fevs_gpu.backend.cuda import CudaBackend, NoCupyError, is_device_array

__all__ = [
    "Array",
    "Backend",
    "CpuBackend",
    "CudaBackend",
    "NoCupyError",
    "Screen",
    "Sizes",
    "Tally",
    "is_device_array",
]
