"""Features from the tokens of free text."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import Ridge

from speedmlp import SpeedTabularClassifier
from speedmlp._input.conversion import Factorization
from speedmlp._tabular.features import text, text_regression
from speedmlp._tabular.features.encoding_targets import EncodingTargets
from speedmlp._tabular.features.target_encoding import HOLDOUT_FOLD
from speedmlp._tabular.features.tokens import TokenMatrix, split_words
from tests.support.tables import assert_predicts, fit_tabular, make_column_frame

TOPICS = ["invoice", "delivery", "password", "warranty", "discount", "account", "crème"]


def make_messages(labels, rng):
    """Return texts of random words, and one of TOPICS that gives the label."""
    words = ["".join(letters) for letters in rng.choice(list("bdgkpqxz"), (200, 4))]
    return [" ".join(rng.permutation([TOPICS[i], *rng.choice(words, 5)])) for i in labels]


@pytest.fixture(scope="module")
def fitted():
    """Return a regressor of the index of the first three TOPICS, with test rows and targets."""
    rng = np.random.default_rng(0)
    y = rng.integers(3, size=900)
    X = make_column_frame(make_messages(y, rng))
    return fit_tabular(X[:800], y[:800]), X[800:], y[800:]


@pytest.mark.parametrize("dtype", ["str", "category"])
@pytest.mark.parametrize("n_classes", [2, 7])
def test_classifier_learns_keywords(n_classes, dtype, rng):
    y = rng.integers(n_classes, size=1000)
    X = make_column_frame(make_messages(y, rng), dtype)
    assert fit_tabular(X[:800], y[:800], SpeedTabularClassifier).score(X[800:], y[800:]) > 0.97


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("很好吃 OK", ["ok", "很", "好", "吃", "很好", "好吃"]),
        ("किताब पुरानी है।", ["किताब", "पुरानी", "है"]),
        ("Olé👍👍!", ["ole", "👍", "👍"]),
    ],
)
def test_words_of_other_scripts(cell, expected):
    assert split_words(cell) == expected


def test_classifier_learns_two_character_words_of_unspaced_text(rng):
    y = rng.integers(2, size=1000)
    fillers = ["".join(map(chr, codes)) for codes in rng.integers(0x4E00, 0x5000, (1000, 8))]
    cells = [f[:4] + ("满意", "失望")[label] + f[4:] for f, label in zip(fillers, y, strict=True)]
    X = make_column_frame(cells)
    assert fit_tabular(X[:800], y[:800], SpeedTabularClassifier).score(X[800:], y[800:]) > 0.97


def test_classifier_learns_prefix_of_unique_identifiers(rng):
    y = rng.integers(2, size=500)
    X = make_column_frame([f"{('web', 'shop')[label]}_{7 * i}" for i, label in enumerate(y)])
    assert fit_tabular(X[:400], y[:400], SpeedTabularClassifier).score(X[400:], y[400:]) > 0.97


def test_prediction_ignores_case_punctuation_and_batch_size(fitted):
    model, X, y = fitted
    assert model.score(X, y) > 0.95
    assert_predicts(model, X.assign(x=X.x.str.upper().str.replace(" ", ", ")), model.predict(X))


def test_unseen_inflection_is_matched_by_ngrams(fitted):
    model, X, y = fitted
    inflected = X.x.replace({"invoice": "invoices", "password": "passwords"}, regex=True)
    assert model.score(X.assign(x=inflected), y) > 0.7


def test_text_without_known_tokens_is_predicted_as_missing(fitted):
    predictions = fitted[0].predict(make_column_frame([None, "", "?!", "日本語"]))
    assert_array_equal(predictions, predictions[0])


def test_text_model_survives_pickling(fitted):
    model, X, _ = fitted
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict(X), model.predict(X))


def test_to_onnx_names_tokenized_column_and_remedy(fitted):
    model, X, y = fitted
    with pytest.raises(ValueError, match=r"\['x'\].*categorical_features"):
        model.to_onnx()
    assert fit_tabular(X, y)._model.encoder.text_models
    fit_tabular(X, y, categorical_features=["x"]).to_onnx()


@pytest.mark.parametrize("is_informative", [False, True])
def test_large_column_is_tokenized_in_full_only_if_informative(is_informative, rng, monkeypatch):
    sizes, y = [], rng.integers(2, size=1000)

    def record_size(column, *arguments):
        sizes.append(len(column.codes))
        return text_regression.fit_text_scores(column, *arguments)

    monkeypatch.setattr(text, "MAX_PILOT_ROWS", 200)
    monkeypatch.setattr(text, "fit_text_scores", record_size)
    X = make_column_frame(make_messages(y * is_informative, rng))
    assert bool(fit_tabular(X, y)._model.encoder.text_models) == is_informative
    assert sizes == [200, 1000][: 1 + is_informative]


def test_serial_number_is_not_tokenized():
    X = make_column_frame([f"ORD-{i:05}" for i in range(1000)])
    assert not fit_tabular(X, np.arange(1000) // 100)._model.encoder.text_models


def test_scores_equal_ridge_regression_on_other_folds(rng, monkeypatch):
    monkeypatch.setattr(text_regression, "N_ITERATIONS", 40)
    y, folds = rng.normal(size=(2, 120)), np.arange(120) % HOLDOUT_FOLD
    texts = make_messages(rng.integers(7, size=120), rng)
    column, targets = Factorization(texts, np.arange(120)), EncodingTargets(y, None)
    scores = text_regression.fit_text_scores(column, folds, targets).scores

    matrix = TokenMatrix.from_texts(texts, {}, is_fixed=False)
    matrix.apply_idf(matrix.compute_idf())
    X, centered = (matrix.text_words @ matrix.word_tokens).toarray(), y.T - y.mean(axis=1)
    ridge = Ridge(text_regression.RIDGE_PENALTY, fit_intercept=False)
    expected = ridge.fit(X[folds > 0], centered[folds > 0]).predict(X[folds == 0])
    assert_allclose(scores[folds == 0], expected, atol=1e-4)


def test_repeated_titles_generalize_to_new_ones(rng):
    ranks = {"junior": 0, "senior": 1, "chief": 3}
    jobs = ["".join(letters) for letters in rng.choice(list("bdgkpqxz"), (60, 5))]
    X = pd.DataFrame({"rank": rng.choice(list(ranks), 2000), "job": rng.choice(jobs, 2000)})
    y, titles = X["rank"].map(ranks), make_column_frame(X["rank"] + " " + X.job)
    new_titles = make_column_frame([f"{rank} analyst" for rank in ranks])
    assert_allclose(fit_tabular(titles, y).predict(new_titles), [0, 1, 3], atol=0.5)
