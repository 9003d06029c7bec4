"""Training on the principal components of a wide X, and the trial on all columns."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from speedmlp import SpeedMLPClassifier, SpeedMLPRegressor
from speedmlp._mlp import subspace, subspace_training

RNG = np.random.default_rng(0)
FACTORS = RNG.normal(size=(4000, 256))
ROTATION = np.linalg.qr(RNG.normal(size=(256, 256)))[0]
# The columns have unequal units and offsets, and the last is constant.
X = (FACTORS * np.arange(1, 257) ** -0.8) @ ROTATION * RNG.lognormal(size=256) + 1000
X[:, -1] = 7
LABELS = (FACTORS[:, 0] * FACTORS[:, 1] + 0.1 * RNG.normal(size=4000) > 0).astype(int)


@pytest.fixture(autouse=True)
def allow_few_samples(monkeypatch):
    monkeypatch.setattr(subspace, "MIN_SAMPLES", 3000)


def fit_classifier(inputs=X, **params):
    return SpeedMLPClassifier(random_state=0, **params).fit(inputs[:3000], LABELS[:3000])


def count_learned_directions(model):
    singular_values = np.linalg.svd(model.coefs_[0] * X.std(axis=0)[:, None], compute_uv=False)
    return np.count_nonzero(singular_values > 1e-9 * singular_values[0])


def test_projection_is_folded_into_coefs():
    model = fit_classifier()
    assert model.settings_["n_components"] == count_learned_directions(model) == 64
    assert model.score(X[3000:], LABELS[3000:]) > 0.85
    assert not model.coefs_[0][-1].any()
    assert len(model.loss_curve_) == model.n_iter_


def test_signal_in_direction_of_small_variance_is_recovered():
    y, snapshots = FACTORS[:, 0] + 2 * FACTORS[:, 150], []
    model = SpeedMLPRegressor(random_state=0, callbacks=[lambda m: snapshots.append(m.n_iter_)])
    model.fit(X[:3000], y[:3000])
    assert model.settings_["n_components"] == 64 < count_learned_directions(model)
    assert model.score(X[3000:], y[3000:]) > 0.9
    assert snapshots == sorted(set(snapshots)) and snapshots[-1] == model.n_iter_ <= model.max_iter


def test_model_depends_on_neither_threads_nor_callbacks_nor_time_limit():
    shapes = set()
    observed = fit_classifier(
        n_jobs=2, max_time=1e6, callbacks=[lambda model: shapes.add(model.coefs_[0].shape)]
    )
    assert_array_equal(observed.coefs_[0], fit_classifier(n_jobs=1).coefs_[0])
    assert shapes == {(256, 100)}


def test_uncorrelated_columns_are_not_projected():
    assert fit_classifier(FACTORS).settings_["n_components"] is None


@pytest.mark.parametrize(
    "params", [{"early_stopping": True}, {"learning_rate_init": 0.01}, {"max_iter": 3}], ids=str
)
def test_explicit_settings_train_on_all_columns(params):
    assert fit_classifier(**params).settings_["n_components"] is None


def test_interrupted_trial_keeps_first_result(monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    expected, model = fit_classifier(), SpeedMLPClassifier(random_state=0)
    monkeypatch.setattr(subspace_training.SubspaceTrainer, "try_all_columns", interrupt)
    with pytest.raises(KeyboardInterrupt):
        model.fit(X[:3000], LABELS[:3000])
    assert model.stop_reason_ == "interrupted"
    assert_allclose(model.predict_proba(X), expected.predict_proba(X))


def test_training_can_continue_from_projected_fit():
    model = fit_classifier().partial_fit(X[3000:3500], LABELS[3000:3500])
    assert model.score(X[3500:], LABELS[3500:]) > 0.8
