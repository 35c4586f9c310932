import numpy as np
import pytest
from matplotlib import pyplot

import fevs_gpu as fg
from fevs_gpu.report.figures import drawings
from fevs_gpu.report.page import _image

pytestmark = pytest.mark.filterwarnings("error")

NOISE = np.random.default_rng(1).normal(size=(16, 150))
SEPARATED = np.repeat([[0.0], [1.0]], 8, axis=0)


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


def lines(ax):
    return {line.get_label(): line.get_xydata() for line in ax.lines}


@pytest.mark.parametrize(
    "options",
    [
        pytest.param({"X": NOISE, "filter": None}, id="nothing selected, no filter"),
        pytest.param({"X": SEPARATED}, id="one variable, infinite, no estimate"),
        pytest.param({"X": np.hstack([NOISE, SEPARATED]), "u": 3, "components": 2}, id="p = 0"),
        pytest.param({"design": list("aaaaabbbbbcccccc"), "filter": fg.Top(0.3)}, id="unsigned"),
        pytest.param({"design": [r"$\nonsense", "$ 野生型"] * 8}, id="dollars"),
        pytest.param({"n_permutations": 1, "alpha": 0.5}, id="one permutation"),
    ],
)
def test_every_figure_is_drawn(analyze, options):
    result = analyze(**options)
    assert len([_image(draw) for draw in drawings(result).values()]) == 6
    assert "nan" not in repr(result)


def test_plot_returns_axes(analyze):
    result, ax = analyze(), pyplot.figure().subplots()
    assert [part.plot().shape for part in (result, result.fevs, result.elf)] == [(6,), (2,), (4,)]
    assert result.plot("fdp", ax=ax) is ax
    with pytest.raises(ValueError, match="'volcano', 'filter'; got 'fdp'"):
        result.fevs.plot("fdp")


def test_the_boundary_parts_the_selected_from_the_rest(analyze):
    result = analyze(u=2, floor=10).fevs
    drawn = lines(result.plot("filter"))
    m = {
        label: weight * 10**-height
        for label, (weight, height) in ((k, v.T) for k, v in drawn.items())
    }
    np.testing.assert_allclose(m["boundary"], result.m[result.selected].max())
    assert m["selected"].max() <= m["boundary"][0] * (1 + 1e-9) < m["not selected"].min()


def test_special_variables_are_marked(analyze):
    X = np.hstack([NOISE, 9 * SEPARATED])
    drawn = lines(analyze(X=X, u=3, filter=fg.Top(0.5)).plot("volcano"))
    assert len(drawn["only by allowance"]) == 2
    assert len(drawn["filtered out"]) == pytest.approx(75, abs=3)  # a few may coincide
    [(effect, height)] = drawn["selected, p = 0"]
    assert effect == pytest.approx(9) and height > drawn["only by allowance"][:, 1].max()
