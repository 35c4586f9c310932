from functools import cache

import pandas as pd


@cache
def load(folder, name, standardized=False):
    """Return a public data set as samples × variables, and its sheet."""
    X = pd.read_csv(folder / name / "expression.tsv.gz", sep="\t", index_col=0)
    if standardized:
        X = (X - X.mean()) / X.std()
    return X.T, pd.read_csv(folder / name / "samples.tsv", sep="\t", index_col=0)
