"""Runs CUDA source on the CPU, passing arguments as CuPy's RawKernel does."""

import ctypes
import subprocess
import tempfile
from functools import cache
from pathlib import Path

import numpy as np


@cache
def build(source, name):
    entry = 'extern "C" int launch(unsigned* shape, void** values, unsigned* sizes)'
    entry += f"{{ return run({name}, shape, values, sizes); }}"
    with tempfile.TemporaryDirectory() as folder:
        library = Path(folder, "kernel.so")
        flags = ["-std=c++20", "-O2", "-Wall", "-Werror", "-shared", "-fPIC", "-pthread"]
        header = Path(__file__).with_suffix(".h")
        command = ["g++", *flags, "-include", header, "-x", "c++", "-", "-o", library]
        subprocess.run(command, input=source + entry, text=True, check=True)
        return ctypes.CDLL(str(library))


def launch(source, name, grid, threads, arguments, shared_mem):
    """Arrays go as bare pointers, whatever their strides; scalars must be NumPy's."""
    assert 0 < grid[0] < 2**31 and 0 < grid[1] < 2**16 and 0 < threads <= 1024
    assert shared_mem <= 48 * 1024
    assert all(isinstance(argument, np.ndarray | np.generic) for argument in arguments)
    boxes = [
        np.array(a.ctypes.data, np.uintp) if isinstance(a, np.ndarray) else np.array(a)
        for a in arguments
    ]
    shape = np.array([*grid, threads, shared_mem, len(boxes)], np.uint32)
    pointers = np.array([box.ctypes.data for box in boxes], np.uintp)
    sizes = np.array([box.itemsize for box in boxes], np.uint32)
    fault = build(source, name).launch(shape.ctypes, pointers.ctypes, sizes.ctypes)
    assert fault != 1, "the arguments do not match the kernel's signature"
    assert fault != 2, "the kernel wrote past its shared memory"
