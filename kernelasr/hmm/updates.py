"""New mixtures from statistics, which are sums of `moments` for each Gaussian."""

import numpy as np

from kernelasr.arrays import Floats, Ints
from kernelasr.hmm.mixtures import Mixtures

LEAST_FRAMES = 8.0  # a Gaussian with fewer is dropped, unless it is its state's heaviest
PRIOR_FRAMES = 10.0  # what the state's variance counts for in each of its Gaussians'
VARIANCE_FLOOR = 0.01  # as a share of the variance of all frames
SPLIT_FRAMES = 40.0  # a Gaussian needs this many to be split
SPLIT_STEP = 0.2  # standard deviations by which the halves move apart
SIZE_POWER = 0.25  # a state's share of the Gaussians goes with this power of its frames


def gaussian(stats: Floats) -> tuple[Floats, Floats, Floats]:
    """Counts (..., 1), means and variances."""
    counts = stats[..., :1]
    means, squares = np.split(stats[..., 1:] / np.maximum(counts, 1e-10), 2, axis=-1)
    return counts, means, squares - means**2


def estimate(stats: Floats, state_of: Ints) -> tuple[Mixtures, Floats]:
    """The mixtures that fit `stats`, and the count of frames behind each of their Gaussians."""
    everything = stats.sum(axis=0)
    stats = stats + 1e-3 * everything / everything[0]  # a state never seen is like all speech
    firsts = np.flatnonzero(np.diff(state_of, prepend=-1))
    heaviest = np.maximum.reduceat(stats[:, 0], firsts)[state_of]
    keep = stats[:, 0] >= np.minimum(heaviest, LEAST_FRAMES)
    overall = gaussian(everything)[2]
    totals, _, spread = gaussian(np.add.reduceat(stats, firsts))
    spread = (totals * spread + overall) / (totals + 1)
    counts, means, variances = gaussian(stats[keep])
    state_of = state_of[keep]
    variances = (counts * variances + PRIOR_FRAMES * spread[state_of]) / (counts + PRIOR_FRAMES)
    variances = np.maximum(variances, VARIANCE_FLOOR * overall + 1e-10)
    return _mixtures(state_of, counts[:, 0], means, variances), counts[:, 0]


def grown(mixtures: Mixtures, counts: Floats, n_gaussians: int) -> Mixtures:
    """Split each state's heaviest Gaussians, towards `n_gaussians` in all."""
    state_of, sizes = mixtures.state_of, np.diff(mixtures.offsets)
    claims = np.bincount(state_of, counts) ** SIZE_POWER
    wanted = np.round(n_gaussians * claims / claims.sum()) - sizes
    rank = np.empty(len(counts), int)
    rank[np.lexsort((-counts, state_of))] = np.arange(len(counts)) - mixtures.offsets[state_of]
    copies = 1 + ((rank < wanted[state_of]) & (counts >= SPLIT_FRAMES))
    parent = np.repeat(np.arange(len(counts)), copies)
    side = np.where(np.diff(parent, prepend=-1), 1, -1) * (copies[parent] - 1)
    signs = np.random.default_rng(len(counts)).choice([-1, 1], mixtures.means.shape)
    steps = SPLIT_STEP * signs * np.sqrt(mixtures.variances)
    means = mixtures.means[parent] + side[:, None] * steps[parent]
    return _mixtures(state_of[parent], (counts / copies)[parent], means, mixtures.variances[parent])


def _mixtures(state_of: Ints, counts: Floats, means: Floats, variances: Floats) -> Mixtures:
    offsets = np.append(0, np.cumsum(np.bincount(state_of))).astype(np.int32)
    weights = counts / np.bincount(state_of, counts)[state_of]
    return Mixtures(offsets, *(array.astype(np.float32) for array in (weights, means, variances)))
