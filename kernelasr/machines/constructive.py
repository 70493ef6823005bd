"""The constructive RVM solver: add, re-estimate and delete many vectors for each Laplace step.

A round fits the posterior, screens a batch of candidates on the rows that matter most, and
runs Tipping and Faul's rules on the best of them with the Laplace approximation held fixed.
"""

from dataclasses import dataclass, field, replace

import numpy as np
from scipy.linalg import cholesky, solve_triangular

from kernelasr.arrays import Floats, Ints
from kernelasr.kernels.laplace import BLOCK, Posterior, draw, thin
from kernelasr.machines._tableau import ascend
from kernelasr.machines.gram import Gram
from kernelasr.machines.likelihoods import Likelihood

import os

P = dict(
    cap=4,
    srows=400,
    srowsm=5,
    batch=1000,
    short=60,
    c=20,
    grow=0.5,
    patience=3,
    least=0.02,
    tol=0.002,
    focus=0.5,
    steps=3,
)
BIAS_ALPHA = 1e-4


@dataclass(frozen=True)
class Problem:
    gram: Gram
    likelihood: Likelihood
    rng: np.random.Generator
    penalty: float
    max_rounds: int
    max_vectors: int
    rows: Ints | None = None


@dataclass(frozen=True, eq=False)
class Model:
    vectors: Ints = field(default_factory=lambda: np.zeros(0, np.intp))
    alpha: Floats = field(default_factory=lambda: np.array([BIAS_ALPHA]))
    weights: Floats = field(default_factory=lambda: np.zeros(1))
    log_evidences: tuple[float, ...] = ()


def with_bias(values):
    return np.vstack([np.ones((1, values.shape[1]), values.dtype), values])


def construct(problem: Problem, pool: Ints, model: Model) -> Model:
    gram, likelihood = problem.gram, problem.likelihood
    numbers = np.arange(gram.size) if problem.rows is None else problem.rows
    values = gram.at(slice(None) if problem.rows is None else problem.rows)
    basis = with_bias(values(model.vectors))
    best, best_value, stale, history = model, -np.inf, 0, []
    least_alpha = (gram.spread / P["cap"]) ** 2 + 1e-300
    spare = pool[:0]
    for _ in range(problem.max_rounds):
        posterior = likelihood.posterior(basis, model.alpha, model.weights, False)
        model = replace(model, weights=posterior.mean)
        value = posterior.log_evidence - problem.penalty * len(model.vectors)
        history.append(value)
        stale = 0 if value > best_value + max(P["tol"] * abs(value), 0.1) else stale + 1
        if value > best_value:
            best, best_value = model, value
        if stale >= P["patience"]:
            break
        likelihood = likelihood.retuned(posterior, model.alpha)
        importance = np.abs(posterior.slope) + posterior.curvature
        m = len(model.vectors)
        # candidates
        if len(pool) > P["batch"]:
            lots = np.zeros(gram.size)
            hard = np.minimum(importance, 0.1)
            lots[numbers] = hard / hard.sum() * P["focus"]
            chance = (lots[pool] + (1 - P["focus"]) / len(pool)) * P["batch"]
            batch = np.union1d(pool[problem.rng.random(len(pool)) < chance], spare)
        else:
            batch = pool
        batch = np.setdiff1d(batch, model.vectors, assume_unique=True)
        n_short = int(P["short"] + m // 2)
        if len(batch) > n_short:
            rows, scale = thin(importance, int(P["srows"] + P["srowsm"] * m))
            root = np.sqrt(posterior.curvature[rows] * scale)
            phi = basis.take(rows, axis=1) * root
            target = posterior.slope[rows] * scale / root + model.weights @ phi
            factor = cholesky(phi @ phi.T + np.diag(model.alpha), lower=True, check_finite=False)
            white = solve_triangular(factor, np.eye(m + 1), lower=True, check_finite=False) @ phi
            residual = target - (white @ target) @ white
            k = gram.at(numbers[rows])(batch)
            k *= root.astype(gram.dtype)
            products = k @ np.vstack([residual, white]).astype(gram.dtype).T
            norm = np.einsum("ij,ij->i", k, k)
            s = norm - np.einsum("ij,ij->i", products[:, 1:], products[:, 1:])
            s = np.maximum(s, norm * np.finfo(gram.dtype).eps * 10) + 1e-30
            q2 = products[:, 0].astype(float) ** 2
            a = np.maximum(s * s / np.maximum(q2 - s, 1e-9 * s), least_alpha)
            gain = q2 / (a + s) - np.log1p(s / a)
            order = np.argsort(-gain)
            spare = batch[order[: 3 * n_short]]
            batch = batch[order[:n_short]]
        rows, scale = thin(importance, max(int(np.minimum(importance * P["c"], 1).sum()), 500))
        both = np.concatenate([model.vectors, batch])
        L = len(both) + 1
        table = np.zeros((L + 1, L + 1))
        for start in range(0, len(rows), BLOCK):
            r, sc = rows[start : start + BLOCK], scale[start : start + BLOCK]
            root = np.sqrt(posterior.curvature[r] * sc)
            phi = np.empty((L + 1, len(r)))
            np.multiply(basis.take(r, axis=1), root, out=phi[: m + 1])
            np.multiply(gram.at(numbers[r])(batch), root, out=phi[m + 1 : L])
            phi[L] = posterior.slope[r] * sc / root + model.weights @ phi[: m + 1]
            table += phi @ phi.T
        least_s = table.diagonal()[:L] * 1e-10
        a = m + 1
        factor = cholesky(table[:a, :a] + np.diag(model.alpha), lower=True, check_finite=False)
        inverse = solve_triangular(factor, np.eye(a), lower=True, check_finite=False)
        white = inverse @ table[:a, a:]
        table[a:, a:] -= white.T @ white
        table[a:, :a] = white.T @ inverse
        table[:a, :a] = -inverse.T @ inverse
        alpha = np.concatenate([model.alpha, np.full(len(batch), np.inf)])
        ascend(
            table,
            alpha,
            np.full(L, least_alpha),
            least_s,
            problem.penalty,
            P["least"],
            min(a + max(8, int(m * P["grow"])), problem.max_vectors + 1),
            int(P["steps"] * L),
        )
        kept = np.flatnonzero(np.isfinite(alpha))
        old = kept[kept < a]
        vectors = both[kept[1:] - 1]
        basis = np.vstack([basis[old], values(vectors[len(old) - 1 :])])
        model = Model(vectors, alpha[kept], table[L, kept])
    return replace(best, log_evidences=tuple(history))
