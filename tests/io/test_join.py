"""Matching the matrix to the sample sheet."""

import pytest
from numpy.testing import assert_array_equal

from fevs_gpu.io import read_dataset

GENOTYPES = ["wt", "ko", "wt", "ko", "ko", "wt", "wt", "ko", "wt", "ko"]
MATRIX = "id,a,b,c\ng1,1.5,2,3\ng2,4,5,6\n"


@pytest.fixture
def join(write):
    return lambda sheet, matrix=MATRIX, **options: read_dataset(
        write(matrix), write(sheet, "sheet.csv"), **options
    )


@pytest.mark.parametrize("matrix", ["clean.tsv", "samples_in_rows.csv"])
@pytest.mark.parametrize("sheet", ["samples.tsv", "samples_shuffled.csv", "samples_typed.csv"])
def test_samples_are_joined_by_id(inputs, clean, matrix, sheet):
    dataset = read_dataset(inputs / matrix, inputs / sheet)
    assert_array_equal(dataset.values, clean.T)
    assert dataset.sheet.rename(columns=str.lower)["genotype"].tolist() == GENOTYPES


@pytest.mark.parametrize("matrix", ["clean.tsv", "samples_in_rows.csv"])
def test_a_mistyped_id_gets_its_likely_match(inputs, matrix):
    with pytest.raises(ValueError, match=r"'S7' \(likely 'S07'\)"):
        read_dataset(inputs / matrix, inputs / "samples_bad_id.tsv")


@pytest.mark.parametrize(
    "sheet",
    [
        "sample,group\nC,y\nA,x\nB,y\n",
        '"group"\n"a" "x"\n"b" "y"\n"c" "y"\n',
        ",group\na,x\nb,y\nc,y\n",
        "My samples\nsample\tgroup\na\tx\nb\ty\nc\ty\n",
        "Exported,today\nBy,me\n\nsample,group\na,x\nb,y\nc,y\n",
        "sample,group\na,x\n\nb,y\nc,y\n",
        "sample,group,remark\na,x,\nb,y,\nc,y,\n",
        "sample,group,\na,x,redo\nb,y,\nc,y,\n",
    ],
)
def test_sheet_layouts(join, sheet):
    dataset = join(sheet)
    assert dataset.sample_ids == ("a", "b", "c")
    assert dataset.sheet["group"].tolist() == ["x", "y", "y"]


def test_ids_that_differ_in_case_stay_apart(join):
    dataset = join("id,group\nA,y\na,x\n", "id,a,A\ng1,1.5,2\n")
    assert dataset.sheet["group"].tolist() == ["x", "y"]


def test_numeric_ids_on_both_axes(join):
    matrix = "gene,1,2,3\n" + "".join(f"{gene},{gene}.5,0,1\n" for gene in range(1, 6))
    dataset = join("sample,group\n3,z\n2,y\n1,x\n", matrix)
    assert dataset.values.shape == (3, 5)
    assert dataset.sheet["group"].tolist() == ["x", "y", "z"]


def test_samples_missing_from_the_matrix_are_noted(join):
    dataset = join("sample,group\na,x\nb,y\nc,y\nd,x\n")
    assert dataset.notes == (
        "Left out 1 sample of the sample sheet that the matrix does not have: 'd'.",
    )


def test_many_unnamed_samples_are_not_annotations(join):
    matrix = "id," + ",".join(f"s{j}" for j in range(20)) + "\ng1" + ",1.5" * 20
    dataset = join("sample,group\ns3,x\ns4,y\n", matrix)
    assert dataset.annotations.shape == (1, 0)
    assert dataset.notes[0].startswith("Left out 18 columns not in the sample sheet: 's0'")


def test_samples_in_rows_leave_their_descriptions_out(join):
    matrix = "site,sample,age,g1,g2\nn,a,40,1.5,NA\ns,b,50,2,NA\nn,c,60,3,NA\n"
    dataset = join("sample,age\nb,50\na,40\n", matrix)
    assert dataset.variable_ids == ("g1", "g2")
    assert_array_equal(dataset.values[:, 0], [1.5, 2])
    assert "'c'" in dataset.notes[0]
    assert "'site', 'age'" in dataset.notes[1]


def test_markers_apply_to_the_sheet_except_0_and_1(join):
    dataset = join("sample,age,event\na,-999.0,0\nb,50,1\nc,60,0\n", missing=["-999", "0"])
    assert dataset.sheet["age"].tolist() == ["", "50", "60"]
    assert dataset.sheet["event"].tolist() == ["0", "1", "0"]


@pytest.mark.parametrize(
    ("sheet", "message"),
    [
        ("sample,group\na,x\nb,y\nb,x\n", "repeats the sample id 'b'"),
        ("sample,partner\na,b\nb,c\nc,a\n", "'sample', 'partner' each hold"),
    ],
)
def test_ambiguous_sheets_are_refused(join, sheet, message):
    with pytest.raises(ValueError, match=message):
        join(sheet)
