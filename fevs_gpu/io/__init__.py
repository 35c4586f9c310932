"""From a scientist's files to a matrix and a design.

Call `read_dataset`, `build_design` and `apply_transform` in that order, so that a transform sees
only the samples that are analysed.
"""

from fevs_gpu.io.dataset import Dataset
from fevs_gpu.io.design import build_design
from fevs_gpu.io.reading import read_dataset
from fevs_gpu.io.transform import TRANSFORMS, apply_transform

__all__ = ["TRANSFORMS", "Dataset", "apply_transform", "build_design", "read_dataset"]
