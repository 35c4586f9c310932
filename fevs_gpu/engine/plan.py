"""Sizes that fit the working memory."""

from dataclasses import dataclass, replace

from fevs_gpu.backend import Backend
from fevs_gpu.checks import size_in_words
from fevs_gpu.designs.forms import Form

_LEAST_SLAB = 8192  # variables: with fewer, making the labellings again for each slab would show
_LEAST = 8  # variables, and labellings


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
        n, best = form.layout.n, be.sizes
        rows, vectors = form.footprint
        slab = min(max(best.slab // (n * rows), _LEAST_SLAB), variables)
        chunk = min(best.chunk, labellings)
        tile = min(best.tile, slab * chunk)
        piece = min(max(best.piece // n, _LEAST), max(slab, 4 * chunk))
        plan = cls(slab, piece, chunk, tile, min(best.hits, tile), threads)
        # Bytes for each unit, temporaries included.
        cost = {
            "slab": n * rows * 12 + 64,
            "piece": n * (2 * rows + 2 * vectors + 10) * 8,
            "chunk": n * (vectors * 20 + 32),
            "tile": 8 * (vectors + form.layout.q + 2 * rows + 1),
            "hits": 160,
        }
        least = {"slab": _LEAST, "piece": _LEAST, "chunk": _LEAST, "tile": 64, "hits": 64}
        while True:
            use = {
                name: getattr(plan, name) * each * (1 if name == "slab" else plan.threads)
                for name, each in cost.items()
            }
            if sum(use.values()) <= memory:
                return plan
            if reducible := [name for name in use if getattr(plan, name) > least[name]]:
                name = max(reducible, key=use.__getitem__)
                plan = replace(plan, **{name: max(getattr(plan, name) // 2, least[name])})
            elif plan.threads > 1:
                plan = replace(plan, threads=plan.threads // 2)
            else:
                raise TooLittleMemoryError(
                    f"memory must be at least {size_in_words(sum(use.values()))} for {n:,} samples "
                    f"in this design; {memory:,} bytes are available"
                )
