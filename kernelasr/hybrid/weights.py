"""The weights that add the columns of evidence into one log probability for each hypothesis."""

from collections.abc import Mapping, Sequence

import numpy as np

from kernelasr.arrays import Floats, Ints
from kernelasr.hybrid.evidence import Columns

# Each column's usual weight, and how far from it a fit is expected to move. The machines' may move
# little, since they are fitted with a rehearsal's machines, which are weaker than the final ones.
USUAL = {
    "hmm": (0.035, 0.004),
    "frames": (0.025, 0.006),
    "language": (1.0, 0.2),
    "word count": (1.5, 0.5),
    "phone count": (-0.5, 0.2),
    "phone": (0.4, 0.05),
    "phone prior": (-0.25, 0.03),
    "syllable": (0.1, 0.05),
    "syllable prior": (-0.2, 0.03),
    "word": (0.45, 0.06),
    "word prior": (-0.15, 0.03),
}
ERROR_COST = 4.0  # nats; it bounds what a wrong transcript can do to the fit


def total(columns: Columns, weights: Mapping[str, float]) -> Floats:
    return np.sum([weight * columns[name] for name, weight in weights.items()], axis=0)


def fit_weights(
    lists: Sequence[tuple[Columns, Ints]], usual: Mapping[str, tuple[float, float]]
) -> dict[str, float]:
    """Make the hypotheses with the fewest errors likeliest, given each list's columns and errors.

    `usual` names the columns to weigh. Its prior carries the fit when errors are few.
    """
    from scipy.optimize import minimize

    names = list(usual)
    centre, spread = np.array(list(usual.values())).T
    lists = [(columns, errors) for columns, errors in lists if len(errors)]
    if not lists:
        return dict(zip(names, centre.tolist(), strict=True))
    tables = [np.column_stack([columns[name] for name in names]) for columns, _ in lists]
    table = np.vstack([rows - rows[0] for rows in tables])
    costs = ERROR_COST * np.concatenate([errors for _, errors in lists])
    sizes = [len(rows) for rows in tables]
    firsts, owner = np.cumsum(sizes) - sizes, np.repeat(np.arange(len(sizes)), sizes)

    def log_sum(scores: Floats) -> tuple[float, Floats]:
        sums = np.logaddexp.reduceat(scores, firsts)
        return sums.sum(), np.exp(scores - sums[owner]) @ table

    def loss(moves: Floats) -> tuple[float, Floats]:
        scores = table @ (centre + spread * moves)
        everything, pull = log_sum(scores)
        wanted, wanted_pull = log_sum(scores - costs)
        return everything - wanted + moves @ moves / 2, spread * (pull - wanted_pull) + moves

    moves = minimize(loss, np.zeros(len(names)), jac=True, method="L-BFGS-B").x
    return dict(zip(names, (centre + spread * moves).tolist(), strict=True))
