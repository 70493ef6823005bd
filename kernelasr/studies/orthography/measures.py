"""What can be counted in a writing system, and how the counts go together."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.stats import entropy, pearsonr

from kernelasr.studies.orthography.systems import Word

LEAST_SYSTEMS = 3  # two points always lie on a line


class Correlation(NamedTuple):
    r: float
    p: float


def count_graphemes(words: Iterable[Word]) -> tuple[int, float]:
    """The number of distinct characters, spaces aside, and their unigram entropy in bits."""
    counts = Counter(character for word in words for character in word.spelling)
    return len(counts), float(entropy(list(counts.values()), base=2))


def count_phonemes(words: Iterable[Word]) -> int:
    return len({phone for word in words for phone in word.phones})


def spellings_per_pronunciation(words: Sequence[Word]) -> tuple[float, float]:
    """The mean over running words, and over distinct pronunciations. 1 means no homophones."""
    spellings = defaultdict(set)
    for word in words:
        spellings[word.phones].add(word.spelling)
    by_token = np.mean([len(spellings[word.phones]) for word in words])
    return float(by_token), float(np.mean([len(own) for own in spellings.values()]))


def correlations(
    rows: Sequence[Mapping[str, float]], variables: Sequence[str]
) -> dict[tuple[str, str], Correlation]:
    """Pearson's r and its two-sided p-value for each pair, over the rows where both are finite.

    Both are NaN if fewer than three rows are left, or if a variable never changes.
    """
    found = {}
    for pair in combinations(variables, 2):
        values = np.array([[row.get(name, math.nan) for name in pair] for row in rows], float)
        values = values[np.isfinite(values).all(axis=1)]
        if len(values) >= LEAST_SYSTEMS and np.ptp(values, axis=0).all():
            found[pair] = Correlation(*map(float, pearsonr(*values.T)))
        else:
            found[pair] = Correlation(math.nan, math.nan)
    return found
