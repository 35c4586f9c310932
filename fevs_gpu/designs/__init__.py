"""What is permuted, and which statistic results."""

from fevs_gpu.designs.base import Design
from fevs_gpu.designs.groups import Groups
from fevs_gpu.designs.one_sample import OneSample
from fevs_gpu.designs.regression import Regression
from fevs_gpu.designs.survival import Survival

__all__ = ["Design", "Groups", "OneSample", "Regression", "Survival"]
