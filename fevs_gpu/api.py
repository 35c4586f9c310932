"""The three entry points."""

from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from fevs_gpu.analysis import FevsOptions, run_both, run_elf, run_fevs
from fevs_gpu.job import Job, Resources
from fevs_gpu.methods.elf import ElfOptions
from fevs_gpu.methods.fevs import Control
from fevs_gpu.results import Analysis, ElfResult, FevsResult

Alternative = Literal["two-sided", "less", "greater"]
BackendName = Literal["auto", "numpy", "cupy"]
Null = Literal["conditional", "linear", "normal"]


def fevs(
    X: Any,
    design: Any,
    *,
    u: int = 0,
    gamma: float | None = None,
    alpha: float = 0.05,
    alternative: Alternative = "two-sided",
    step_down: bool = False,
    filter: Any = "iqr",
    floor: int = 100,
    n_permutations: int = 9999,
    rng: int | np.random.Generator | None = None,
    permutations: ArrayLike | None = None,
    layer: str | None = None,
    backend: BackendName = "auto",
    memory: float | None = None,
    threads: int | None = None,
    client: Any = None,
    progress: bool = False,
) -> FevsResult:
    """Select the variables that differ, with at most `u` false ones at confidence 1 − `alpha`.

    Parameters
    ----------
    X : (n, k) NumPy or CuPy array, DataFrame, SciPy sparse matrix or AnnData
        Samples × variables, with NaN for missing. It is never modified.
    design : Groups, Regression, Survival, OneSample, or (n,) labels
        Bare labels mean ``Groups(labels)``. A Series is matched to a DataFrame's rows by index.
    u
        The number of false discoveries allowed.
    gamma
        Instead of `u`, the share of false discoveries allowed. This control is approximate.
    alpha
        The chance that the allowance is exceeded.
    alternative
        ``"greater"`` looks for positive effects only, and ``"less"`` for negative ones.
    step_down
        With ``u=0``, gain a little power by setting aside variables as they are selected.
    filter
        What favours a variable, blind to the labels: ``"iqr"``, ``"variance"``, ``"range90"``,
        ``"range"``, None, (k,) scores of your own, a (k,) boolean mask, `Top`, or a list of those.
    floor
        The least weight that a ranking filter gives.
    n_permutations
        How many labellings to draw. A design with no more than that uses each of its own once.
    rng
        A seed or a generator. The result's ``seed`` repeats the run.
    permutations : (B, n) integers, optional
        Your own: row b gives the labels ``labels[permutations[b]]``. Signs, for `OneSample`.
    layer
        The layer of an AnnData to use in place of its ``X``.
    backend
        ``"auto"`` takes a GPU if one works and the job gains. ``"cupy"`` never falls back.
    memory
        Bytes of working memory, beyond the input and the results.
    threads
        CPU threads; by default, one for each core.
    client : distributed.Client, optional
        Share the permutations among Dask's workers.
    progress
        Show a progress bar on standard error.

    Notes
    -----
    Each variable's p-value is multiplied by its rank under the filter, giving m. The adjusted
    p-value is the share of labellings whose (u + 1)-th smallest m is at most the variable's own.
    It does not depend on `backend`, `memory`, `threads` or `client`.

    References
    ----------
    Lusa, Korn and McShane (2008). A class comparison method with filtering-enhanced variable
    selection for high-dimensional data sets. Statistics in Medicine 27, 5834–5849.

    Examples
    --------
    >>> import fevs_gpu as fg
    >>> X = [[0.1], [0.2], [0.3], [0.7], [0.8], [0.9]]
    >>> fg.fevs(X, ["a", "a", "a", "b", "b", "b"], alpha=0.1).adjusted_pvalue
    array([0.1])
    """
    options = FevsOptions(Control(u, gamma, step_down, alpha), alternative, filter, floor)
    resources = Resources(backend, memory, threads, client, progress)
    return run_fevs(Job(X, design, layer, n_permutations, rng, permutations, resources), options)


def elf(
    X: Any,
    design: Any,
    *,
    null: Null = "conditional",
    components: int = 1,
    bin_width: float = 0.1,
    confidence: float = 0.9,
    n_permutations: int = 9999,
    rng: int | np.random.Generator | None = None,
    permutations: ArrayLike | None = None,
    layer: str | None = None,
    backend: BackendName = "auto",
    memory: float | None = None,
    threads: int | None = None,
    client: Any = None,
    progress: bool = False,
) -> ElfResult:
    """Estimate the false share of each list of the largest |z|, allowing for correlation.

    Parameters
    ----------
    null
        ``"conditional"`` averages the permutations whose histograms are as wide as the data's
        null. ``"linear"`` is the paper's model, and ``"normal"`` its approximation.
    components
        1, or 2 to let the null be lopsided too.
    bin_width
        Of the histograms, from 0.02 to 0.5.
    confidence
        Of the envelope ``fdp_upper``.

    The other parameters are those of `fevs`.

    References
    ----------
    Pawitan, Calza and Ploner (2006). Estimation of false discovery proportion under general
    dependence. Bioinformatics 22, 3025–3031.

    Examples
    --------
    >>> import fevs_gpu as fg
    >>> data = fg.simulate.independent(rng=0)
    >>> result = fg.elf(data.X, data.labels, rng=0)
    >>> bool(data.affected[result.fdp < 0.2].mean() > 0.7)
    True
    """
    options = ElfOptions(null, components, bin_width, confidence)
    resources = Resources(backend, memory, threads, client, progress)
    return run_elf(Job(X, design, layer, n_permutations, rng, permutations, resources), options)


def analyze(
    X: Any,
    design: Any,
    *,
    u: int = 0,
    gamma: float | None = None,
    alpha: float = 0.05,
    alternative: Alternative = "two-sided",
    step_down: bool = False,
    filter: Any = "iqr",
    floor: int = 100,
    null: Null = "conditional",
    components: int = 1,
    bin_width: float = 0.1,
    confidence: float = 0.9,
    n_permutations: int = 9999,
    rng: int | np.random.Generator | None = None,
    permutations: ArrayLike | None = None,
    layer: str | None = None,
    backend: BackendName = "auto",
    memory: float | None = None,
    threads: int | None = None,
    client: Any = None,
    progress: bool = False,
) -> Analysis:
    """Run `fevs` and `elf`, whose parameters these are, on one pass over the permutations.

    `alternative` applies to FEVS alone: ELF is always two-sided.
    """
    resources = Resources(backend, memory, threads, client, progress)
    return run_both(
        Job(X, design, layer, n_permutations, rng, permutations, resources),
        FevsOptions(Control(u, gamma, step_down, alpha), alternative, filter, floor),
        ElfOptions(null, components, bin_width, confidence),
    )
