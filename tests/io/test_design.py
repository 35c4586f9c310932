from unittest.mock import Mock

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from fevs_gpu.designs import Groups, OneSample, Regression, Survival
from fevs_gpu.io import build_design, read_dataset

SHEET = """sample;Arm;allele;age;weight;site;days;status
a;None;AA;40,5;70;north;10;dead
b;None;Aa;50;71;south;20;alive
c;None;aa;NA;7z;north;30;dead
d;drug;AA;45;73;south;40;dead
e;drug;Aa;55;74;north;50;alive
f;drug;aa;65;75;south;60;dead
g;;AA;60;76;north;70;alive
h;sham;Aa;35;77;south;80;dead
"""


@pytest.fixture
def dataset(write):
    matrix = write("id,a,b,c,d,e,f,g,h\ng1,0.5,1,2,3,4,5,6,7\n")
    return read_dataset(matrix, write(SHEET, "sheet.csv"))


@pytest.fixture
def spy(monkeypatch):
    """Record what a design is built from."""

    def spy(design):
        mock = Mock(wraps=design)
        monkeypatch.setattr(f"fevs_gpu.io.design.{design.__name__}", mock)
        return mock

    return spy


def test_levels_choose_the_samples_and_the_reference(dataset, spy):
    groups = spy(Groups)
    dataset, design = build_design(dataset, group="arm", levels=["drug", "None"])
    assert isinstance(design, Groups)
    assert groups.call_args.args[0].tolist() == ["None"] * 3 + ["drug"] * 3
    assert groups.call_args.kwargs == {"reference": "drug"}
    assert_array_equal(dataset.values[:, 0], [0.5, 1, 2, 3, 4, 5])
    assert dataset.notes == (
        "Left out 1 sample with no value for 'Arm': 'g'.",
        "Left out 1 sample outside --levels: 'h'.",
    )


def test_labels_that_differ_in_case_must_be_listed(inputs, dataset):
    typed = read_dataset(inputs / "clean.tsv", inputs / "samples_bad_case.csv")
    for levels in (None, ["wt", "ko"]):
        with pytest.raises(ValueError, match="'WT', 'wt'"):
            build_design(typed, group="genotype", levels=levels)
    for levels, count in ((["AA", "Aa", "aa"], 8), (["AA", "aa"], 5)):
        assert len(build_design(dataset, group="allele", levels=levels)[0].sample_ids) == count


def test_regression_with_covariates(dataset, spy):
    regression = spy(Regression)
    dataset, _ = build_design(dataset, predictor="age", covariates=["site", "days"])
    assert "c" not in dataset.sample_ids
    assert_array_equal(regression.call_args.args[0], [40.5, 50, 45, 55, 65, 60, 35])
    covariates = regression.call_args.kwargs["covariates"]
    assert covariates["site"].tolist()[:3] == ["north", "south", "south"]
    assert_array_equal(covariates["days"], np.float64([10, 20, 40, 50, 60, 70, 80]), strict=True)


def test_survival_within_blocks(dataset, spy):
    survival = spy(Survival)
    build_design(dataset, survival=["days", "status"], blocks="site")
    time, event = survival.call_args.args
    assert_array_equal(time, np.arange(10, 90, 10))
    assert_array_equal(event, [1, 0, 1, 1, 0, 1, 0, 1])
    assert survival.call_args.kwargs["blocks"].tolist() == ["north", "south"] * 4


def test_only_one_sample_does_without_a_sheet(inputs):
    dataset = read_dataset(inputs / "clean.tsv")
    assert isinstance(build_design(dataset, one_sample=True)[1], OneSample)
    with pytest.raises(ValueError, match="--samples"):
        build_design(dataset, group="genotype")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "Say what to test"),
        ({"group": "arm", "one_sample": True}, "--group and --one-sample together"),
        ({"predictor": "age", "reference": "x"}, "--reference cannot be used with --predictor"),
        ({"survival": ["days", "status"], "covariates": ["age"]}, "--covariates cannot"),
        ({"one_sample": True, "blocks": "site"}, "--blocks cannot"),
        ({"survival": ["days"]}, "two columns"),
        ({"survival": ["days", "site"]}, "sample 'a': 'north' does not say"),
        ({"group": "alele"}, "Did you mean 'allele'"),
        ({"group": "arm", "reference": "Drug"}, "Did you mean 'drug'"),
        ({"group": "arm", "levels": ["drug", "shan"]}, "Did you mean 'sham'"),
        ({"group": "arm", "levels": ["drug"]}, "at least two"),
        ({"group": "arm", "levels": ["drug", "None"], "reference": "sham"}, "one of --levels"),
        ({"group": "site", "covariates": ["weight"]}, "column 'weight', sample 'c': '7z'"),
        ({"group": "site", "covariates": ["Site"]}, "'site' twice"),
    ],
)
def test_refusals_name_the_cause(dataset, options, message):
    with pytest.raises(ValueError, match=message):
        build_design(dataset, **options)
