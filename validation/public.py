"""The public data sets, read in place from the folder that FEVS_DATA names."""

import os
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

GROUPS = {
    "sotiriou": "er",
    "hedenfalk": "mutation",
    "rosenwald": "outcome",
    "headneck_paired": "tissue",
}


def available() -> bool:
    return bool(os.environ.get("FEVS_DATA"))


@cache
def load(name: str, *, standardized: bool = False) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return a data set as samples × variables on the log scale, and its sample sheet."""
    folder = Path(os.environ["FEVS_DATA"]) / name
    X = pd.read_csv(folder / "expression.tsv.gz", sep="\t", index_col=0)
    if name == "headneck_paired":
        X = np.log2(X)
    if standardized:
        X = (X - X.mean()) / X.std()
    return X.T, pd.read_csv(folder / "samples.tsv", sep="\t", index_col=0)
