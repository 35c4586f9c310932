from pathlib import Path

import pandas as pd
import pytest


@pytest.fixture
def inputs():
    return Path(__file__).parents[1] / "inputs"


@pytest.fixture
def clean(inputs):
    """The clean matrix as pandas reads it: variables × samples."""
    return pd.read_csv(inputs / "clean.tsv", sep="\t", index_col=0)


@pytest.fixture
def write(tmp_path):
    def write(text, name="matrix.txt", encoding="utf-8"):
        path = tmp_path / name
        path.write_bytes(text.encode(encoding))
        return path

    return write


@pytest.fixture(params=["csv module", "arrow"])
def either_parser(request, monkeypatch):
    """Run a test twice, the second time treating small files as large."""
    if request.param == "arrow":
        monkeypatch.setattr("fevs_gpu.io.delimited._LARGE_BYTES", 0)
