"""What an RVM's scores have to explain: labels, or values with Gaussian noise."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from kernelasr.arrays import Floats, Ints
from kernelasr.kernels.laplace import Posterior, laplace, log_determinant, weighted_gram

ROUGH_TOLERANCE = 0.05  # nats by which a mode may be missed while the model still changes
HESSIAN_ROWS = (500, 12)  # rows behind a rough Hessian: a base, and so many for each weight
LEAST_NOISE = 1e-8  # noise variance, as a share of the targets' variance


@dataclass(frozen=True, eq=False)
class Bernoulli:
    """Labels of 0 and 1, whose log-odds are the scores."""

    targets: Floats
    counts: Floats  # how many rows each row stands for

    def posterior(self, basis: Floats, alpha: Floats, start: Floats, exact: bool) -> Posterior:
        """The posterior of the weights of the (M, N) basis, under prior precisions alpha."""
        base, per_weight = HESSIAN_ROWS
        return laplace(
            basis.T,
            self.targets,
            alpha,
            row_weights=self.counts,
            start=start,
            tolerance=1e-8 if exact and basis.dtype == np.float64 else ROUGH_TOLERANCE,
            hessian_rows=None if exact else base + per_weight * len(alpha),
        )

    def retuned(self, posterior: Posterior, alpha: Floats) -> "Bernoulli":
        return self

    def surprise(self, scores: Floats) -> Floats:
        """How much each row tells a model that gives these scores."""
        return self.counts * np.abs(self.targets - expit(scores))

    def subset(self, rows: Ints, scale: Floats) -> "Bernoulli":
        return Bernoulli(self.targets[rows], self.counts[rows] * scale)


@dataclass(frozen=True, eq=False)
class Gaussian:
    """Standardised values, which are the scores plus noise."""

    targets: Floats
    counts: Floats
    noise: float = 0.1  # variance

    def posterior(self, basis: Floats, alpha: Floats, start: Floats, exact: bool) -> Posterior:
        curvature = self.counts / self.noise
        precision = np.diag(alpha) + weighted_gram(basis, np.arange(len(curvature)), curvature)
        mean = np.linalg.solve(precision, np.einsum("mn,n->m", basis, curvature * self.targets))
        errors = self.targets - np.einsum("m,mn->n", mean, basis)
        misfit = curvature @ errors**2 + alpha @ mean**2
        volume = log_determinant(precision) - np.log(alpha).sum()
        normaliser = self.counts.sum() * np.log(2 * np.pi * self.noise)
        log_evidence = -float(misfit + volume + normaliser) / 2
        return Posterior(mean, precision, log_evidence, curvature * errors, curvature)

    def retuned(self, posterior: Posterior, alpha: Floats) -> "Gaussian":
        """With the noise re-estimated by MacKay's rule."""
        determined = len(alpha) - alpha @ posterior.covariance.diagonal()
        squares = (posterior.slope**2 / posterior.curvature).sum() * self.noise
        return replace(
            self, noise=max(squares / max(self.counts.sum() - determined, 1), LEAST_NOISE)
        )

    def surprise(self, scores: Floats) -> Floats:
        return self.counts

    def subset(self, rows: Ints, scale: Floats) -> "Gaussian":
        return Gaussian(self.targets[rows], self.counts[rows] * scale, self.noise)


Likelihood = Bernoulli | Gaussian
