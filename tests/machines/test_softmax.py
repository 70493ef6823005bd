from itertools import repeat

import numpy as np
import pytest
from scipy.special import log_softmax, softmax

from kernelasr.hmm.transforms import apply_affine
from kernelasr.kernels.network import KernelNetwork
from kernelasr.machines.softmax import gradients, train_network


def test_scores_are_a_mean_weighted_by_rbf_values():
    rng, gamma = np.random.default_rng(0), 0.4
    X, centres = rng.normal(size=(600, 3)), rng.normal(size=(7, 3))
    values, readout, bias = rng.normal(size=(7, 2)), rng.normal(size=(2, 4)), rng.normal(size=4)
    offsets = -gamma * (centres**2).sum(axis=1)
    network = KernelNetwork(2 * gamma * centres, offsets, values, readout, bias)
    shares = softmax(-gamma * ((X[:, None] - centres) ** 2).sum(axis=2), axis=1)
    assert network.scores(X) == pytest.approx(shares @ values @ readout + bias, abs=1e-4)


def test_gradients_match_finite_differences():
    rng, step = np.random.default_rng(0), 1e-6
    arrays = [rng.normal(0, 0.6, shape) for shape in [(5, 3), (6, 3), 6, (6, 2), (2, 4), 4]]
    X, y = rng.normal(size=(20, 5)), rng.integers(4, size=20)

    def loss():
        metric, vectors, offsets, values, readout, bias = arrays
        scores = softmax(X @ metric @ vectors.T + offsets, axis=1) @ values @ readout + bias
        return -log_softmax(scores, axis=1)[range(len(y)), y].sum()

    slopes = gradients(arrays[0], KernelNetwork(*arrays[1:]), X, y)
    for array, slope in zip(arrays, slopes, strict=True):
        for index in np.ndindex(array.shape):
            before = loss()
            array[index] += step
            assert slope[index] == pytest.approx((loss() - before) / step, abs=1e-3)
            array[index] -= step


def rings(seed):
    """Three classes that no line parts, off the origin and beside a constant and a noisy column."""
    rng = np.random.default_rng(seed)
    y, angle = rng.integers(3, size=2000), rng.uniform(0, 2 * np.pi, 2000)
    radius = y + rng.normal(0, 0.1, 2000)
    columns = radius * np.cos(angle) + 50, radius * np.sin(angle), 0 * angle, rng.normal(size=2000)
    return np.column_stack(columns).astype(np.float32), y


def train(n_examples, seed=0):
    return train_network(repeat(rings(0)), np.eye(4, dtype=np.float32), 3, 32, n_examples, seed)


def test_training_parts_rings():
    projection, network = train(150_000)
    X, y = rings(1)
    assert (network.scores(apply_affine(X, projection)).argmax(axis=1) == y).mean() > 0.97


def test_a_seed_decides_the_machine():
    first, again, other = (train(3000, seed)[1].vectors for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)
