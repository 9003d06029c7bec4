"""The shift of an ensemble's logits that matches its mean prediction to the mean of y."""

from dataclasses import replace

import numpy as np

from speedmlp._input.sample_weight import fill_weights
from speedmlp._tabular.dataset import TabularDataset
from speedmlp._tabular.ensemble import Ensemble


def correct_intercepts(ensemble: Ensemble, data: TabularDataset, n_jobs: int | None) -> Ensemble:
    """Return `ensemble` with the `intercept_correction` for `data`, if its loss estimates a mean.

    The cross-fitted features of `data` are distributed like those of new rows.
    """
    if data.loss.is_robust:
        return ensemble
    uncorrected = replace(ensemble, intercept_correction=np.zeros(ensemble.n_outputs))
    apply_inverse = data.loss.link.apply_inverse
    correction = data.loss.compute_intercept_correction(
        lambda rows: apply_inverse(uncorrected.predict(data.X[rows], n_jobs).logits),
        data.y,
        fill_weights(data.sample_weight, len(data)),
        ensemble.n_outputs,
        ensemble.chunk_size,
    )
    return replace(ensemble, intercept_correction=correction)
