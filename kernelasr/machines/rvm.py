"""Relevance vector machines."""

from typing import Any, Self

import numpy as np

from kernelasr.machines.base import KernelClassifier
from kernelasr.machines.constructive import Model, Problem, construct
from kernelasr.machines.likelihoods import Bernoulli
from kernelasr.parallel import each


class RVC(KernelClassifier):
    """One-against-rest relevance vector machines. `sparsity` is the price of a vector in nats."""

    def __init__(
        self,
        *,
        kernel="rbf",
        gamma="scale",
        degree=3,
        coef0=0.0,
        solver="auto",
        sparsity=0.0,
        class_weight=None,
        max_iter=100,
        max_vectors=1000,
        cache_size=200,
        random_state=0,
    ):
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.solver = solver
        self.sparsity = sparsity
        self.class_weight = class_weight
        self.max_iter = max_iter
        self.max_vectors = max_vectors
        self.cache_size = cache_size
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        rows, data, members = self._labelled_set(X, y, sample_weight)
        seed, dtype = self._seed(), data.gram.dtype

        def train(c: int) -> Model:
            likelihood = Bernoulli(members[c].astype(dtype), data.counts.astype(dtype))
            rng = np.random.default_rng([seed, c])
            problem = Problem(
                data.gram, likelihood, rng, self.sparsity, self.max_iter, self.max_vectors
            )
            return construct(problem, np.arange(data.gram.size), Model())

        models = list(each(train, range(len(members))))
        self._keep(
            rows,
            data,
            [m.vectors for m in models],
            [m.weights[1:] for m in models],
            [m.weights[0] for m in models],
        )
        return self
