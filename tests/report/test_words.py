"""The summary and the methods paragraph."""

import numpy as np
import pandas as pd
import pytest

import fevs_gpu as fg
from fevs_gpu.report.methods import methods

NOISE = np.random.default_rng(2).normal(size=(16, 50))


def words(result):
    return " ".join(repr(result).split())


@pytest.mark.parametrize(
    ("options", "promise"),
    [
        ({}, "95% confidence none of them is false"),
        ({"u": 1}, "95% confidence at most 1 of them is false"),
        ({"u": 5, "alpha": 0.025}, "97.5% confidence at most 5 of them are false"),
        ({"gamma": 0.07}, "approximately 95% confidence at most 7% of them are false"),
    ],
)
def test_the_guarantee(analyze, options, promise):
    result = analyze(**options).fevs
    count = result.selected.sum()
    assert f"{count} of 600 tested variables differ between B and A; with {promise}" in words(
        result
    )
    assert "ELF" not in words(result)


def test_short_lists_make_no_silly_claim(analyze):
    assert "No variable can be said with 95% confidence to differ" in words(analyze(X=NOISE))
    result = analyze(X=NOISE, u=3)
    first = result.fevs.order
    assert "holds 3 of 50 tested variables, and up to 3 may be false, so it" in words(result)
    marked = [f"{i}{'*' * result.fevs.by_allowance[i].item()}" for i in first[:3]]
    assert f"In order: {', '.join(marked)}. * marks the" in words(result)
    one = np.arange(16.0)[:, None]
    assert "1 of 1 tested variable differs between" in words(analyze(X=one))
    assert "variable varies with" in words(analyze(fg.Regression(one[:, 0]), one))


def test_direction_and_limits(analyze, shifted):
    design = fg.Groups(shifted.labels, reference="B", covariates={"age": NOISE[:, 0]})
    result = analyze(design, alternative="less", step_down=True, n_permutations=199)
    for part in (
        "approximately 95% confidence",
        "only negative effects",
        "stepping down",
        f"Higher in A than in B: 0. Lower: {result.fevs.selected.sum()}.",
        "With covariates",
        "needs thousands of permutations",
        "lists ordered by |z| (here |t|), not the FEVS list",
    ):
        assert part in words(result)


def test_a_label_with_one_sample_is_pointed_out(analyze):
    assert "counts as a group: 'bb'." in words(analyze(["a"] * 8 + ["b"] * 7 + ["bb"]))


def test_what_is_missing_is_explained(analyze):
    X = pd.DataFrame({"flat": 1.0, "$a<b>": NOISE[:, 0], "empty": np.nan})
    result = analyze(X=X, n_permutations=9, alpha=0.5)
    for part in (result.elf.reason, result.elf.envelope_reason, "(no variation): flat."):
        assert part and part in words(result.elf)
    html = analyze(X=X, alpha=0.99)._repr_html_()
    assert "$a&lt;b&gt;" in html and "<b>" not in html


def test_methods_follow_the_settings(analyze, shifted):
    paragraph, references = methods(analyze(u=10), {})
    for part in ("999 random permutations (seed 0)", "interquartile", "at most 10 false"):
        assert part in paragraph
    assert [entry.split()[0] for entry in references] == ["Lusa", "Meinshausen", "Pawitan"]

    design = fg.Groups(shifted.labels, blocks=np.arange(16) % 8, statistic="moderated")
    result = analyze(design, filter=None, gamma=0.1, null="linear", alternative="greater")
    paragraph, references = methods(result, {"blocks": "patient", "transform": "log2"})
    for part in ("all 256 distinct", "each patient", "log2", "no filter", "linear", "one-sided"):
        assert part in paragraph
    assert "approximately 95%" in paragraph and "interquartile" not in paragraph
    assert len(references) == 5
