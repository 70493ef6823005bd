import itertools
import math

import numpy as np
import pytest
from scipy import stats

from kernelasr.errors import InputError
from kernelasr.scoring import bootstrap_interval, ceps, expected_calibration_error, paired_test


def test_ceps():
    assert round(ceps(4, 16, 2), 2) == 2.30  # the paper's Japanese example
    assert ceps(0, 16, 2) == ceps(0, 0, 2) == 0
    assert ceps(16, 16, 2) == ceps(20, 16, 2) == ceps(1, 0, 2) == math.inf


def test_the_interval_agrees_with_scipy():
    rng = np.random.default_rng(0)
    words = rng.integers(20, 100, 150)
    errors = rng.binomial(words, rng.beta(2, 15, 150))
    theirs = stats.bootstrap(
        (errors, words),
        lambda e, w, axis: e.sum(axis) / w.sum(axis),
        paired=True,
        method="percentile",
        random_state=rng,
    ).confidence_interval
    assert bootstrap_interval(errors, words) == pytest.approx(tuple(theirs), abs=0.001)


def test_the_paired_test_agrees_with_trying_every_swap():
    rng = np.random.default_rng(0)
    signs = np.array(list(itertools.product([1, -1], repeat=9)))
    for _ in range(100):
        first, second = rng.poisson([[3], [5]], (2, 9))
        as_large = np.abs(signs @ (first - second)) >= abs((first - second).sum())
        assert paired_test(first, second) == pytest.approx(as_large.mean())
    assert paired_test([1, 2], [1, 2]) == 1


def test_calibration_error():
    assert expected_calibration_error([0.75] * 4, [1, 1, 1, 0]) == 0
    # The top bin says 0.98 and gets half right; the other says 0.25 and gets all right.
    assert expected_calibration_error([1, 0.96, 0.25], [True, False, True]) == pytest.approx(
        2 / 3 * 0.48 + 1 / 3 * 0.75
    )


@pytest.mark.parametrize(
    ("function", "arguments"),
    [
        (ceps, (1, 10, 0)),
        (ceps, (-1, 10, 1)),
        (bootstrap_interval, ([], [])),
        (paired_test, ([1], [1, 2])),
        (paired_test, ([0.1], [0.2])),
        (expected_calibration_error, ([1.5], [True])),
        (expected_calibration_error, ([], [])),
    ],
)
def test_meaningless_input_is_refused(function, arguments):
    with pytest.raises(InputError):
        function(*arguments)
