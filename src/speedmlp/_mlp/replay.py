"""Pseudo-rehearsal (Robins, 1995), by which a warm start approximates a fit on all rows seen.

A model keeps no training row. Synthetic rows that the previous model labels stand in for the
earlier ones, with the same total weight. Their loss penalizes any change of the predictions where
the earlier rows were, and leaves the network free elsewhere.
"""

import math
from typing import NamedTuple

import numpy as np

from speedmlp._input.batch import Batch
from speedmlp._input.chunking import CHUNK_VALUES, iter_slices
from speedmlp._input.sample_weight import fill_weights, find_weighted_indices
from speedmlp._mlp.model import MLPModel
from speedmlp._mlp.params import FitParams
from speedmlp._mlp.synthetic_inputs import draw_inputs
from speedmlp._preprocessing.targets import ClassificationTarget
from speedmlp._types import Array, FloatArray, IndexArray, MatrixLike

MIN_REPLAY_ROWS, MAX_REPLAY_ROWS = 1024, 8192
MAX_REPLAY_VALUES = 2**23
# A class counts as learned if its mean probability on its own rows exceeds this / n_classes.
MIN_CHANCE_RATIO = 0.25
N_LABEL_DRAWS = 8  # per row; their frequencies approximate the predicted class probabilities


class Replay(NamedTuple):
    batch: Batch
    row_ids: IndexArray  # each sample's synthetic row, from 0; a row repeats for each drawn class


def draw_replay(params: FitParams, new: Batch, previous: MLPModel, n_retained: float) -> Replay:
    """Return synthetic samples with the total weight of `n_retained` earlier samples.

    Their inputs are rows of `new`, with values replaced by `draw_inputs`. Their targets are the
    predictions of `previous`: values, multilabel probabilities, or sampled class indices.
    """
    statistics, target = previous.scaler.statistics, previous.target
    assert statistics
    rng = np.random.default_rng([previous.seed, 0])
    values_per_row = max(new.X.size / len(new.y), statistics.nonzero_fraction.sum(), 1)
    n_rows = min(max(n_retained, MIN_REPLAY_ROWS), MAX_REPLAY_ROWS)
    n_rows = 2 ** max(0, math.ceil(math.log2(min(n_rows, MAX_REPLAY_VALUES / values_per_row))))
    indices = np.sort(rng.choice(find_weighted_indices(new.sample_weight, len(new.y)), n_rows))
    templates = new.X[indices]
    fractions = draw_replaced_fractions(params, previous, templates, new.y[indices], rng)
    X = draw_inputs(statistics, templates, fractions, rng)
    weight = statistics.total_weight * n_retained / previous.seen.n_samples / n_rows
    if not isinstance(target, ClassificationTarget) or target.is_multilabel:
        y = target.link.apply_inverse(predict_logits(params, previous, X))
        return Replay(Batch(X, y, np.full(n_rows, weight)), np.arange(n_rows))
    counts = draw_class_counts(target.predict_proba(predict_logits(params, previous, X)), rng)
    rows, labels = np.nonzero(counts)
    y, weights = labels.astype(new.y.dtype)[:, None], counts[rows, labels] * weight / N_LABEL_DRAWS
    return Replay(Batch(X[rows], y, weights), rows)


def draw_replaced_fractions(
    params: FitParams, previous: MLPModel, X: MatrixLike, y: Array, rng: np.random.Generator
) -> FloatArray:
    """Return the fraction of each new row's values to replace, to make a replayed row of it.

    The fractions are uniform. With fully synthetic rows alone, the network would learn to tell
    them from real ones, and change its predictions for real ones only. But the rows of a class that
    the model has not learned are unlike the earlier rows, and are replaced whole.
    """
    target, fractions = previous.target, rng.random(len(y))
    if not isinstance(target, ClassificationTarget) or target.is_multilabel:
        return fractions
    probabilities = target.predict_proba(predict_logits(params, previous, X))
    labels, chance = y[:, 0].astype(int), 1 / len(target.classes)
    totals = np.bincount(labels, probabilities[np.arange(len(y)), labels])
    is_learned = totals > MIN_CHANCE_RATIO * chance * np.bincount(labels)
    return np.where(is_learned[labels], fractions, 1)


def predict_logits(params: FitParams, model: MLPModel, X: MatrixLike) -> FloatArray:
    """Return float64 logits in raw units, whatever the dtype of X."""
    return model.get_predictor(params.activation, "identity").predict(
        X.astype(float), params.n_jobs
    )


def draw_class_counts(probabilities: FloatArray, rng: np.random.Generator) -> FloatArray:
    """Draw N_LABEL_DRAWS labels per row by systematic sampling, and count them by class.

    `probabilities` and the result have the shape (n_rows, n_classes).
    """
    offsets = rng.random((len(probabilities), 1))
    cumulative = np.floor(probabilities.cumsum(axis=1) * N_LABEL_DRAWS + offsets)
    return np.diff(cumulative, axis=1, prepend=0)


def impute_missing_classes(params: FitParams, new: Batch, previous: MLPModel) -> Array:
    """Return `new.y`, with rows randomly relabeled as the classes that are absent from it.

    A row gets an absent class with the probability that `previous` predicts for that class. Rows
    that were selected by class are no evidence against the other classes, and replay alone does
    not offset them. If half of the weight or more would be relabeled, the rows indicate a changed
    distribution, and `new.y` is returned unchanged.
    """
    target, (X, y, sample_weight) = previous.target, new
    if not isinstance(target, ClassificationTarget) or target.is_multilabel:
        return y
    n_classes, weights = len(target.classes), fill_weights(sample_weight, len(y))
    missing = np.flatnonzero(np.bincount(y[:, 0].astype(int), weights, n_classes) == 0)
    if not missing.size:
        return y
    rng, imputed, missing_weight = np.random.default_rng([previous.seed, 1]), y.copy(), 0.0
    for rows in iter_slices(len(y), CHUNK_VALUES // max(X.size // len(y), n_classes) + 1):
        probabilities = target.predict_proba(predict_logits(params, previous, X[rows]))
        cumulative = probabilities[:, missing].cumsum(axis=1)
        choices = np.count_nonzero(cumulative <= rng.random((len(cumulative), 1)), axis=1)
        is_imputed = choices < len(missing)
        imputed[rows][is_imputed, 0] = missing[choices[is_imputed]]
        missing_weight += np.sum(weights[rows] * cumulative[:, -1])
    return imputed if missing_weight < weights.sum() / 2 else y
