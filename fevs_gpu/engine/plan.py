"""Sizes that fit the working memory."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from fevs_gpu.backend import Backend
from fevs_gpu.checks import size_in_words
from fevs_gpu.designs.forms import Form

_AMPLE_SLAB = 8192  # variables: with fewer, making the labellings again for each slab would show
_LEAST = {"slab": 8, "piece": 8, "chunk": 8, "tile": 64, "hits": 64}


class TooLittleMemoryError(ValueError):
    """The working memory does not hold one tile."""


@dataclass(frozen=True)
class Plan:
    """How one form's variables and the labellings are divided.

    Attributes
    ----------
    slab, piece
        Variables held in prepared form, and being prepared or refined by one thread.
    chunk, tile, hits
        Labellings, statistics and survivors that one thread has in hand.
    threads
        How many may work at once.
    """

    slab: int
    piece: int
    chunk: int
    tile: int
    hits: int
    threads: int

    @classmethod
    def fit(
        cls, be: Backend, form: Form, variables: int, labellings: int, memory: int, threads: int
    ) -> "Plan":
        """Start from the back end's best sizes, and halve the costliest until all fit."""
        require_memory([form], memory)
        n, best, cost = form.layout.n, be.sizes, _costs(form)
        slab = min(max(best.slab // (n * form.footprint[0]), _AMPLE_SLAB), variables)
        chunk = min(best.chunk, labellings)
        tile = min(best.tile, slab * chunk)
        piece = min(max(best.piece // n, _LEAST["piece"]), max(slab, 4 * chunk))
        plan = cls(slab, piece, chunk, tile, min(best.hits, tile), threads)
        while True:
            use = {
                name: getattr(plan, name) * each * (1 if name == "slab" else plan.threads)
                for name, each in cost.items()
            }
            if sum(use.values()) <= memory:
                return plan
            if reducible := [name for name in use if getattr(plan, name) > _LEAST[name]]:
                name = max(reducible, key=use.__getitem__)
                plan = replace(plan, **{name: max(getattr(plan, name) // 2, _LEAST[name])})
            else:
                plan = replace(plan, threads=plan.threads // 2)


def _costs(form: Form) -> dict[str, int]:
    """Return the bytes that one unit of each size takes, temporaries included."""
    n, (rows, vectors) = form.layout.n, form.footprint
    return {
        "slab": n * rows * 12 + 64,
        "piece": n * (2 * rows + 2 * vectors + 10) * 8,
        "chunk": n * (vectors * 20 + 32),
        "tile": 8 * (vectors + form.layout.q + 2 * rows + 1),
        "hits": 160,
    }


def require_memory(forms: Sequence[Form], memory: int) -> None:
    """Refuse `memory` bytes unless they hold the least tile of each form."""
    needs = [sum(_LEAST[name] * each for name, each in _costs(form).items()) for form in forms]
    if memory < max(needs, default=0):
        raise TooLittleMemoryError(
            f"memory must be at least {size_in_words(max(needs))} for {forms[0].layout.n:,} "
            f"samples in this design; got {memory:,} bytes"
        )
