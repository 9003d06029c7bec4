"""Scores of a text column: ridge regressions on its TF-IDF vectors, with cross-fitting.

The samples of the regression are the distinct texts, and each lies in one fold. A text's score
therefore depends on other texts only, and complements the target encoding of its own rows.
"""

from typing import NamedTuple

import numpy as np

from speedmlp._input.category_names import format_category
from speedmlp._input.chunking import iter_slices
from speedmlp._input.conversion import Factorization
from speedmlp._tabular.features.encoding_targets import EncodingTargets
from speedmlp._tabular.features.target_encoding import HOLDOUT_FOLD, N_FOLDS
from speedmlp._tabular.features.tokens import UNKNOWN_TOKEN, TokenMatrix
from speedmlp._types import Array

RIDGE_PENALTY, N_ITERATIONS = 1.0, 10
MAX_SOLVER_VALUES = 2**24  # of one array, over the right-hand sides that are solved together


class TextScores(NamedTuple):
    tokens: list[str]
    idf: Array  # (n_tokens,)
    coefs: Array  # (n_tokens, n_targets), the mean over the folds
    scores: Array  # (n_texts, n_targets), cross-fitted


def fit_text_scores(column: Factorization, folds: Array, targets: EncodingTargets) -> TextScores:
    """Regress `targets` on `column`. Both, and `folds`, have one entry per row."""
    n_texts, rows = len(column.values), np.flatnonzero(folds != HOLDOUT_FOLD)
    codes = column.codes[rows] % n_texts
    text_folds = np.full(n_texts, HOLDOUT_FOLD)
    text_folds[codes] = folds[rows]
    totals = targets.take(rows).sum_by_bin(codes, n_texts)
    # The mean of a frequent text is more precise, but it still errs by the text's own effect.
    weights = np.sqrt(totals[0] * np.minimum(totals[0], 1))
    means = (totals[1:] / np.maximum(totals[0], 1e-30)).T
    means -= np.average(means, 0, weights)

    tokens = {UNKNOWN_TOKEN: 0}
    matrix = TokenMatrix.from_texts(map(format_category, column.values), tokens, is_fixed=False)
    matrix.apply_idf(idf := matrix.compute_idf())
    is_in_fold = text_folds[:, None] == np.arange(N_FOLDS)
    fold_weights = (weights[:, None] * ~is_in_fold).astype(np.float32)
    coefs = np.empty((len(tokens), means.shape[1]), np.float32)
    scores = np.empty(means.shape, np.float32)
    score_weights = np.where(text_folds[:, None] == HOLDOUT_FOLD, 1 / N_FOLDS, is_in_fold)
    chunk_size = max(1, MAX_SOLVER_VALUES // (N_FOLDS * max(n_texts, len(tokens))))
    for chunk in iter_slices(means.shape[1], chunk_size):
        fold_coefs = solve_ridge(matrix, means[:, chunk].astype(np.float32), fold_weights)
        fold_scores = matrix.multiply(fold_coefs).reshape(n_texts, N_FOLDS, -1)
        coefs[:, chunk] = fold_coefs.reshape(len(tokens), N_FOLDS, -1).mean(axis=1)
        scores[:, chunk] = np.einsum("if,ifk->ik", score_weights, fold_scores)
    return TextScores(list(tokens), idf, coefs, scores)


def solve_ridge(matrix: TokenMatrix, targets: Array, fold_weights: Array) -> Array:
    """Solve each fold's weighted ridge regression on each target, by dual conjugate gradients.

    `targets` is (n_texts, n_targets) and `fold_weights` (n_texts, n_folds). The result has the
    shape (n_tokens, n_folds * n_targets).
    """
    roots = np.sqrt(fold_weights).repeat(targets.shape[1], axis=1)
    residual = roots * np.tile(targets, fold_weights.shape[1])
    solution, direction = np.zeros_like(residual), residual.copy()
    squared_norm = np.einsum("ik,ik->k", residual, residual)
    for _ in range(N_ITERATIONS):
        product = roots * matrix.multiply(matrix.multiply_transposed(roots * direction))
        product += RIDGE_PENALTY * direction
        step = squared_norm / (np.einsum("ik,ik->k", direction, product) + 1e-30)
        solution += step * direction
        residual -= step * product
        previous, squared_norm = squared_norm, np.einsum("ik,ik->k", residual, residual)
        direction = residual + squared_norm / (previous + 1e-30) * direction
    return matrix.multiply_transposed(roots * solution)
