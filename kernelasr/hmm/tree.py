"""The decision tree that ties the states of triphones together."""

import heapq
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kernelasr.arrays import Bools, Floats, Ints
from kernelasr.hmm.triphones import FIRST, LAST, POSITIONS, SILENCE, STATES, context_shape
from kernelasr.hmm.updates import VARIANCE_FLOOR, gaussian

LEFT, POSITION, RIGHT = range(3)  # what a question asks about
LEAST_FRAMES = 100.0  # on each side of a split


@dataclass(frozen=True)
class Tree:
    """Starts with a leaf for each state of each phone. Split i moves part of a leaf to a new one.

    Silence is never split, so tied states 0 to STATES - 1 are silence.
    """

    n_phones: int
    leaves: Ints  # (n_splits,) the leaf that is split
    asks: Ints  # (n_splits,) LEFT, POSITION or RIGHT
    answers: Bools  # (n_splits, max(n_phones, POSITIONS)) the values that go to the new leaf

    @classmethod
    def monophones(cls, n_phones: int) -> "Tree":
        nothing = np.zeros(0, np.int32)
        return cls(n_phones, nothing, nothing, np.zeros((0, max(n_phones, POSITIONS)), bool))

    @property
    def n_states(self) -> int:
        return STATES * self.n_phones + len(self.leaves)

    @cached_property
    def tied(self) -> Ints:
        """(n_triphones, STATES): the tied state of each."""
        roots = list(range(STATES * self.n_phones))
        table = np.empty((len(roots), self.n_phones, POSITIONS, self.n_phones), np.int32)
        table[:] = np.reshape(roots, (-1, 1, 1, 1))
        for leaf, ask, answers in zip(self.leaves, self.asks, self.answers, strict=True):
            contexts = np.moveaxis(table[roots[leaf]], ask, -1)
            contexts[(contexts == leaf) & answers[: contexts.shape[-1]]] = len(roots)
            roots.append(roots[leaf])
        table = table.reshape(self.n_phones, STATES, *table.shape[1:])
        return table.transpose(2, 0, 3, 4, 1).reshape(-1, STATES)


def grow_tree(n_phones: int, codes: Ints, stats: Floats, n_states: int) -> Tree:
    """Split greedily by likelihood. `stats` has a row for each code, STATES * triphone + state."""
    *context, state = np.unravel_index(codes, (*context_shape(n_phones), STATES))
    left, phone, position, right = context
    roots = STATES * phone + state
    floor = VARIANCE_FLOOR * gaussian(stats.sum(axis=0))[2] + 1e-10
    by_root = np.zeros((n_phones, STATES, stats.shape[1]))
    np.add.at(by_root, (phone, state), stats)

    width = max(n_phones, POSITIONS)
    questions = [(POSITION, np.arange(width) & bit > 0) for bit in (FIRST, LAST)]
    # A neighbour matters by its nearer end, and by its middle.
    for ask, part in ((LEFT, 2), (LEFT, 1), (RIGHT, 0), (RIGHT, 1)):
        classes = _phone_classes(by_root[:, part], floor)
        questions += [(ask, np.isin(np.arange(width), members)) for members in classes]
    replies = np.array([answers[(left, position, right)[ask]] for ask, answers in questions])

    members = [np.flatnonzero(roots == root) for root in range(STATES * n_phones)]
    offers: list[tuple[float, int, int]] = []

    def offer(leaf: int) -> None:
        whole = stats[members[leaf]].sum(axis=0)
        yes = replies[:, members[leaf]] @ stats[members[leaf]]
        fair = np.flatnonzero(np.minimum(yes[:, 0], whole[0] - yes[:, 0]) >= LEAST_FRAMES)
        if len(fair):
            gains = _fit(yes[fair], floor) + _fit(whole - yes[fair], floor) - _fit(whole, floor)
            heapq.heappush(offers, (-gains.max(), leaf, fair[gains.argmax()]))

    for leaf in range(STATES * (SILENCE + 1), len(members)):
        offer(leaf)
    leaves, chosen = [], []
    while offers and len(members) < n_states:
        _, leaf, question = heapq.heappop(offers)
        moves = replies[question, members[leaf]]
        members.append(members[leaf][moves])
        members[leaf] = members[leaf][~moves]
        leaves.append(leaf)
        chosen.append(question)
        offer(leaf)
        offer(len(members) - 1)
    asks, answers = (np.array(column)[chosen] for column in zip(*questions, strict=True))
    return Tree(n_phones, np.array(leaves, np.int32), asks.astype(np.int32), answers)


def _fit(stats: Floats, floor: Floats) -> Floats:
    """The log likelihood of frames under their own Gaussian, less a constant for each frame."""
    counts, _, variances = gaussian(stats)
    return -0.5 * counts[..., 0] * np.log(np.maximum(variances, floor)).sum(axis=-1)


def _phone_classes(stats: Floats, floor: Floats) -> list[list[int]]:
    """Every cluster met while merging the phones, the most alike first."""
    from scipy.cluster.hierarchy import linkage

    means = gaussian(stats)[1] / np.sqrt(floor)
    classes = [[phone] for phone in range(len(stats))]
    for first, second, *_ in linkage(means, "ward").astype(int):
        classes.append(classes[first] + classes[second])
    return classes
