import pickle

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.datasets import make_blobs, make_moons
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from kernelasr.machines import RVC, RVR, SVC
from kernelasr.parallel import workers

SOLVERS = ["full", "constructive", "reduction", "one-pass", "active"]
CLASSIFIERS = [SVC(), RVC(move_vectors=True), *(RVC(solver=s, subset_size=40) for s in SOLVERS)]


def unequal_classes(sizes=(60, 25, 3)):
    X, codes = make_blobs(sizes, n_features=3, cluster_std=2.0, random_state=2)
    return X / 4, np.array(["one", "two", "three"])[codes]


@parametrize_with_checks([RVC(), RVR(), SVC()])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@pytest.mark.parametrize("model", CLASSIFIERS, ids=repr)
def test_unequal_classes_with_string_labels(model):
    X, y = unequal_classes()
    model = clone(model).fit(X, y)
    probabilities = model.predict_proba(X)
    assert probabilities.shape == (len(X), 3)
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    assert (model.classes_[probabilities.argmax(axis=1)] == model.predict(X)).all()
    assert (pickle.loads(pickle.dumps(model)).predict_proba(X) == probabilities).all()
    assert (model.machine_.scores(X) == model.decision_function(X)).all()
    assert (model.machine_.n_vectors == model.n_vectors_).all()
    assert model.score(X, y) > 0.9


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("gamma", [1e-6, 1e6])
@pytest.mark.parametrize("model", [*CLASSIFIERS, RVR(), RVR(solver="full")], ids=repr)
def test_repeated_rows_a_constant_column_and_an_extreme_gamma(model, gamma, dtype):
    X, y = make_moons(40, noise=0.2, random_state=0)
    X, y = np.tile(np.c_[X, np.full(len(X), 7.0)], (3, 1)).astype(dtype), np.tile(y, 3)
    model = clone(model).set_params(gamma=gamma).fit(X, y)
    assert np.isfinite(model.dual_coef_).all()
    outputs = model.predict(X, True) if isinstance(model, RVR) else model.predict_proba(X)
    assert np.isfinite(outputs).all()


@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly", "sigmoid"])
@pytest.mark.parametrize("model", [*CLASSIFIERS[:1], RVC(), RVR()], ids=repr)
def test_rows_that_are_all_alike_give_the_base_rate(model, kernel):
    X, y = np.zeros((40, 2)), np.arange(40) % 4 == 0
    model = clone(model).set_params(kernel=kernel).fit(X, y)
    rate = model.predict(X) if isinstance(model, RVR) else model.predict_proba(X)[:, 1]
    np.testing.assert_allclose(rate, 0.25, atol=0.2 if isinstance(model, SVC) else 0.01)


@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly", "sigmoid"])
@pytest.mark.parametrize("estimator", [RVC, RVR, SVC])
def test_a_precomputed_kernel_predicts_as_the_named_one(estimator, kernel):
    X, y = make_blobs(90, centers=[[-1, 0], [1, 1]], cluster_std=0.6, random_state=0)
    settings = {"gamma": 0.2, "coef0": 0.5, "degree": 2}
    matrix = pairwise_kernels(X, X[:60], kernel, filter_params=True, **settings)
    named = estimator(kernel=kernel, **settings).fit(X[:60], y[:60])
    given = estimator(kernel="precomputed").fit(matrix[:60], y[:60])
    assert np.abs(named.predict(X[60:]) - given.predict(matrix[60:])).mean() < 0.05
    assert np.abs(named.predict(X[60:]) - y[60:]).mean() < 0.25
    assert (named.machine_.vectors == X[named.support_]).all()


@pytest.mark.parametrize("estimator", [RVC, SVC])
def test_results_depend_on_neither_threads_nor_the_order_of_rows(estimator):
    X, y = unequal_classes((900, 500, 30))
    order = np.random.default_rng(0).permutation(len(X))
    alone = estimator(cache_size=0).fit(X, y)
    with workers(2):
        together = estimator(cache_size=0).fit(X[order], y[order])
    np.testing.assert_allclose(alone.decision_function(X), together.decision_function(X), atol=1e-9)


@pytest.mark.parametrize("estimator", [RVC, SVC])
def test_class_weights_are_sample_weights(estimator):
    X, y = make_moons(120, noise=0.4, random_state=0)
    by_class = estimator(gamma=1.0, class_weight={0: 1, 1: 4}).fit(X, y).predict_proba(X)
    by_row = estimator(gamma=1.0).fit(X, y, sample_weight=1 + 3 * y).predict_proba(X)
    np.testing.assert_allclose(by_class, by_row)
    assert by_class[:, 1].mean() > 0.57


@pytest.mark.parametrize("estimator", [RVC, SVC])
def test_grid_search_over_a_pipeline(estimator):
    X, y = make_moons(150, noise=0.15, random_state=0)
    pipeline = make_pipeline(StandardScaler(), estimator())
    name = pipeline.steps[-1][0]
    search = GridSearchCV(pipeline, {f"{name}__gamma": [1.0, 1e4]}, cv=3).fit(X, y)
    assert search.best_params_ == {f"{name}__gamma": 1.0}
    assert search.best_score_ > 0.93


@pytest.mark.parametrize(
    "model", [RVC(max_iter=2), RVC(max_iter=2, solver="full"), SVC(max_iter=2)]
)
def test_running_out_of_iterations_warns(model):
    with pytest.warns(ConvergenceWarning, match="max_iter=2"):
        model.fit(*make_moons(60, noise=0.2, random_state=0))


@pytest.mark.parametrize(
    ("model", "X", "y", "message"),
    [
        (RVC(), np.eye(4), [1, 1, 1, 1], "1 class"),
        (SVC(), np.full((4, 2), np.nan), [0, 1, 0, 1], "NaN"),
        (RVR(), np.eye(4), [0, 1], "inconsistent numbers"),
        (RVC(kernel="precomputed"), np.ones((4, 3)), [0, 1, 0, 1], "square"),
        (SVC(kernel="poly", gamma=1.0, degree=9), np.eye(4) * 1e30, [0, 1, 0, 1], "scale the"),
        (RVC(kernel="linear", move_vectors=True), np.eye(4), [0, 1, 0, 1], "needs kernel='rbf'"),
        (RVC(solver="fast"), np.eye(4), [0, 1, 0, 1], "'solver' parameter"),
        (RVC(solver="full"), np.arange(4000.0)[:, None], np.arange(4000) % 2, "at most 3000"),
    ],
)
def test_bad_input_names_its_cause(model, X, y, message):
    with pytest.raises(ValueError, match=message):
        model.fit(X, y)


@pytest.mark.parametrize("model", [SVC(), RVC(), RVC(move_vectors=True)], ids=repr)
def test_a_class_of_zero_weight_is_never_predicted(model):
    X, y = unequal_classes()
    assert set(model.fit(X, y, sample_weight=y != "two").predict(X)) == {"one", "three"}


def test_probabilities_keep_their_order_far_from_the_data():
    X, y = unequal_classes((30, 30, 30))
    model, far = RVC(kernel="linear").fit(X, y), np.random.default_rng(0).normal(0, 1e3, (50, 3))
    assert (model.classes_[model.predict_proba(far).argmax(axis=1)] == model.predict(far)).all()
