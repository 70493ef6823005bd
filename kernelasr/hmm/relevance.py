"""Let the evidence decide how many Gaussians each state needs."""

import numpy as np

from kernelasr.arrays import Floats, Ints
from kernelasr.hmm.updates import gaussian

# Frames are far from independent: neighbours overlap, and a speaker repeats a sound alike.
FRAMES_PER_OBSERVATION = 1.5
# In observations, what the state's mean and variance count for in the prior of each Gaussian.
MEAN_STRENGTH, VARIANCE_STRENGTH = 3.0, 10.0


def pruned(stats: Floats, state_of: Ints) -> tuple[Floats, Ints]:
    """Merge each state's Gaussians, a pair at a time, for as long as that raises the evidence."""
    states = np.split(stats, np.flatnonzero(np.diff(state_of)) + 1)
    kept = [_merged(rows) for rows in states]
    return np.vstack(kept), np.repeat(np.arange(len(kept)), [len(rows) for rows in kept])


def log_evidence(stats: Floats, mean: Floats, variance: Floats) -> Floats:
    """Of each row's frames, with a Gaussian's parameters and its weight integrated out.

    The prior is normal-gamma around `mean` and `variance`, and a Chinese restaurant process for
    the weights. Terms that merging cannot change are left out.
    """
    from scipy.special import gammaln

    counts, means, variances = gaussian(stats)
    n = counts / FRAMES_PER_OBSERVATION + 1e-6
    surprise = MEAN_STRENGTH / (MEAN_STRENGTH + n) * (means - mean) ** 2
    shape, rate = VARIANCE_STRENGTH / 2, VARIANCE_STRENGTH / 2 * variance
    new_shape, new_rate = shape + n / 2, rate + n / 2 * (variances + surprise)
    by_value = gammaln(new_shape) - gammaln(shape) + np.log(MEAN_STRENGTH / (MEAN_STRENGTH + n)) / 2
    by_value = by_value + shape * np.log(rate) - new_shape * np.log(new_rate)
    return by_value.sum(axis=-1) + gammaln(np.maximum(n[..., 0], 1))


def _merged(stats: Floats) -> Floats:
    _, mean, variance = gaussian(stats.sum(axis=0))
    variance = np.maximum(variance, 0) + 1e-6
    while len(stats) > 1:
        first, second = np.triu_indices(len(stats), 1)
        apart = log_evidence(stats, mean, variance)
        together = stats[first] + stats[second]
        gains = log_evidence(together, mean, variance) - apart[first] - apart[second]
        best = gains.argmax()
        if gains[best] <= 0:
            break
        stats = np.vstack([np.delete(stats, [first[best], second[best]], axis=0), together[best]])
    return stats
