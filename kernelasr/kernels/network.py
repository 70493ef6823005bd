"""A multinomial kernel machine whose classes share normalised RBF centres."""

from dataclasses import dataclass

import numpy as np

from kernelasr.arrays import Floats, Ints
from kernelasr.kernels.functions import LEAST_EXPONENT

BLOCK_ROWS = 256  # whose kernel values stay in the processor's cache


@dataclass(frozen=True, eq=False)
class KernelNetwork:
    """Scores are sum_m k_m(x) w_m / sum_m k_m(x), with k_m(x) = a_m exp(-gamma |x - c_m|^2).

    The term in |x|^2 cancels, which leaves k_m(x) = exp(x . vectors[m] + offsets[m]).
    The weights w are kept as the product of two thin matrices.
    """

    vectors: Floats  # (M, D)
    offsets: Floats  # (M,)
    values: Floats  # (M, R)
    readout: Floats  # (R, C)
    bias: Floats  # (C,)

    @property
    def n_vectors(self) -> Ints:
        return np.full(len(self.bias), len(self.vectors))

    def forward(self, X: Floats) -> tuple[Floats, Floats, Floats]:
        """Kernel values (N, M), their sums (N, 1), and the mean of `values` that they weigh."""
        kernel = X @ self.vectors.T
        kernel += self.offsets
        kernel -= kernel.max(axis=1, keepdims=True)
        np.exp(np.maximum(kernel, LEAST_EXPONENT, out=kernel), out=kernel)
        sums = kernel @ np.ones((len(self.offsets), 1), kernel.dtype)
        return kernel, sums, kernel @ self.values / sums

    def scores(self, X: Floats) -> Floats:
        """(N, C) log posteriors, up to a constant in each row."""
        hidden = np.empty((len(X), len(self.readout)), np.float32)
        for start in range(0, len(X), BLOCK_ROWS):
            hidden[start : start + BLOCK_ROWS] = self.forward(X[start : start + BLOCK_ROWS])[2]
        return hidden @ self.readout + self.bias


def log_softmax(scores: Floats) -> Floats:
    scores = scores - scores.max(axis=1, keepdims=True)
    scores -= np.log(np.exp(np.maximum(scores, LEAST_EXPONENT)).sum(axis=1, keepdims=True))
    return scores
