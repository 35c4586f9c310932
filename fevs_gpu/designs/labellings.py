"""The labellings that a design allows, and the set of them that one run uses.

Any labelling of a run can be made on its own, on any back end, from its number. So the set never
has to be held whole, and does not depend on how the work is divided.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from fevs_gpu.backend import Array, Backend

_U = np.uint64


class Scheme(ABC):
    """A set of labellings. One labelling is a row of n integers."""

    @property
    @abstractmethod
    def observed(self) -> Array:
        """(1, n): the labelling that changes nothing."""

    @abstractmethod
    def log_count(self) -> float:
        """Return the log of the number of distinct labellings."""

    @abstractmethod
    def nth(self, numbers: Array) -> Array:
        """Return labellings by their number in a full listing, where 0 is the observed one."""

    @abstractmethod
    def random(self, be: Backend, bits: Array) -> Array:
        """Turn (B, n) random uint64 into B uniform labellings."""

    @abstractmethod
    def check(self, labellings: Array) -> None:
        """Refuse a user's (B, n) integers unless every row is a labelling."""

    @abstractmethod
    def apply(self, vector: Array, labellings: Array) -> Array:
        """Return the (B, n) relabellings of an (n,) design vector."""

    @abstractmethod
    def reach(self, vector: Array, rows: Array) -> Array:
        """Bound each of (k, n) `rows`' |dot product| with any relabelling of `vector`."""


@dataclass(frozen=True, eq=False)
class Shuffles(Scheme):
    """Labels move within `blocks`. Samples of one class carry the same label.

    A labelling names, for each sample, a sample whose label it takes.
    """

    classes: Array
    blocks: Array

    @cached_property
    def observed(self) -> Array:
        return np.arange(len(self.blocks))[None]

    def log_count(self) -> float:
        cells = np.unique(self.blocks * len(self.blocks) + self.classes, return_counts=True)[1]
        return sum(map(math.lgamma, np.bincount(self.blocks) + 1)) - sum(
            map(math.lgamma, cells + 1)
        )

    @cached_property
    def _listings(self) -> list[tuple[Array, Array]]:
        members = [np.flatnonzero(self.blocks == block) for block in range(self.blocks.max() + 1)]
        return [(own, own[_arrangements(self.classes[own])]) for own in members]

    def nth(self, numbers: Array) -> Array:
        labellings = np.empty((len(numbers), len(self.blocks)), dtype=np.int64)
        for members, listing in self._listings:
            numbers, digit = np.divmod(numbers, len(listing))
            labellings[:, members] = listing[digit]
        return labellings

    @cached_property
    def _key_layout(self) -> tuple[Array, Array, np.uint64, np.uint64]:
        n = len(self.blocks)
        sample_bits, block_bits = n.bit_length(), int(self.blocks.max()).bit_length()
        fixed = self.blocks.astype(_U) << _U(63 - block_bits) | np.arange(n, dtype=_U)
        position = np.argsort(np.argsort(self.blocks, kind="stable"))
        random_mask = (1 << 63 - block_bits) - (1 << sample_bits)
        return fixed, position, _U(random_mask), _U((1 << sample_bits) - 1)

    def random(self, be: Backend, bits: Array) -> Array:
        # Sorting the keys (block, random bits, sample) shuffles every block at once.
        fixed, position, random_mask, sample_mask = self._key_layout
        keys = bits & random_mask | be.constant(fixed)
        keys.sort(axis=1)
        sources = (keys & sample_mask).view(np.int64)
        return sources.take(be.constant(position), axis=1) if self.blocks.any() else sources

    def check(self, labellings: Array) -> None:
        n = len(self.blocks)
        _require_rows(
            np.sort(labellings, axis=1) == np.arange(n), f"hold each of 0 to {n - 1} once"
        )
        _require_rows(self.blocks[labellings] == self.blocks, "move labels only within a block")

    def apply(self, vector: Array, labellings: Array) -> Array:
        return vector.take(labellings)

    def reach(self, vector: Array, rows: Array) -> Array:
        rows, vector = np.sort(rows), np.sort(vector)  # the rearrangement inequality
        return np.maximum(rows @ vector, rows @ -vector[::-1])


@dataclass(frozen=True, eq=False)
class SignFlips(Scheme):
    """Each of n samples keeps or flips its sign."""

    n: int

    @cached_property
    def observed(self) -> Array:
        return np.ones((1, self.n), dtype=np.int64)

    def log_count(self) -> float:
        return self.n * math.log(2)

    def nth(self, numbers: Array) -> Array:
        return 1 - 2 * (numbers[:, None] >> np.arange(self.n) & 1)

    def random(self, be: Backend, bits: Array) -> Array:
        return 1 - 2 * (bits >> _U(63)).view(np.int64)

    def check(self, labellings: Array) -> None:
        _require_rows(np.abs(labellings) == 1, "hold only the signs 1 and -1")

    def apply(self, vector: Array, labellings: Array) -> Array:
        return vector * labellings

    def reach(self, vector: Array, rows: Array) -> Array:
        return abs(rows) @ abs(vector)


def _require_rows(fine: Array, rule: str) -> None:
    if not fine.all():
        row = np.argmin(fine.all(axis=1))
        raise ValueError(f"each row of permutations must {rule}; row {row} does not")


def _arrangements(classes: Array) -> Array:
    """List the distinct orders of `classes`, the given one first, as indices into `classes`."""
    _, examples, codes, counts = np.unique(
        classes, return_index=True, return_inverse=True, return_counts=True
    )
    left, steps = counts[None], []
    for _ in codes:  # extend every prefix by each class that it has left
        parent, placed = np.nonzero(left)
        left = left[parent]
        left[np.arange(len(left)), placed] -= 1
        steps.append((parent, placed))
    listing = np.empty((len(left), len(codes)), dtype=np.int32)
    prefix = np.arange(len(left))
    for position, (parent, placed) in reversed(list(enumerate(steps))):
        listing[:, position], prefix = placed[prefix], parent[prefix]
    return examples[np.roll(listing, -np.argmax((listing == codes).all(axis=1)), axis=0)]


@dataclass(frozen=True, eq=False)
class Labellings:
    """The labellings of one run.

    Attributes
    ----------
    count
        B.
    exact
        Whether they are all that the design has, the observed one aside.
    make
        Returns the labellings with the given numbers, from 0 to B − 1, on the device.
    """

    count: int
    exact: bool
    make: Callable[[Backend, Array], Array]

    @classmethod
    def choose(cls, scheme: Scheme, count: int, seed: int) -> "Labellings":
        """List the scheme if it has at most ``count + 1`` labellings; otherwise draw `count`."""
        log_count = scheme.log_count()
        if log_count < math.log(count + 1.5):
            return cls(round(math.exp(log_count)) - 1, True, partial(_listed, scheme))
        state = np.random.SeedSequence(seed).generate_state(1, _U)[0]
        return cls(count, False, partial(_drawn, scheme, state))

    @classmethod
    def given(cls, scheme: Scheme, permutations: object) -> "Labellings":
        """Take the user's own."""
        table, n = np.asarray(permutations), scheme.observed.size
        if table.dtype.kind not in "iu":
            raise TypeError(f"permutations must hold integers; got {table.dtype}")
        if table.ndim != 2 or table.shape[1] != n or not len(table):
            raise ValueError(
                f"permutations must have a row for each permutation and {n} columns, one for each "
                f"sample; got shape {table.shape}"
            )
        scheme.check(table)
        return cls(len(table), False, partial(_looked_up, table))


def _listed(scheme: Scheme, be: Backend, numbers: Array) -> Array:
    return be.upload(scheme.nth(numbers + 1))


def _looked_up(table: Array, be: Backend, numbers: Array) -> Array:
    return be.upload(table[numbers].astype(np.int64))


def _drawn(scheme: Scheme, state: np.uint64, be: Backend, numbers: Array) -> Array:
    """Labelling b takes outputs b·n to b·n + n − 1 of SplitMix64, which can jump to any."""
    n, step = scheme.observed.size, _U(0x9E3779B97F4A7C15)
    starts = be.upload(numbers.astype(_U) * _U(n) * step + state)
    bits = starts[:, None] + be.xp.arange(n, dtype=_U) * step
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        bits ^= bits >> _U(shift)
        bits *= _U(factor)
    bits ^= bits >> _U(31)
    return scheme.random(be, bits)
