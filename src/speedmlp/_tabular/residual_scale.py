"""The expected magnitude of a regression's residual, which sets the width of its interval."""

from typing import NamedTuple

import numpy as np

from speedmlp._links import Link
from speedmlp._tabular.ensemble import Ensemble, EnsembleOutputs
from speedmlp._types import FloatArray

MIN_RELATIVE_SCALE = 0.1
MAX_LOG_RELATIVE_SCALE = 10


class ResidualScaleModel(NamedTuple):
    """Predicts the absolute residual, in scaled units."""

    mean_residual: FloatArray  # (n_outputs,)
    network: Ensemble | None  # its logits are the logarithm of the residual over that mean

    def predict(self, outputs: EnsembleOutputs, link: Link, n_jobs: int | None) -> FloatArray:
        """Return the predicted noise and the members' standard deviation, added in quadrature."""
        member_predictions = link.apply_inverse(outputs.member_logits.astype(float))
        network = self.network
        logits = (
            network.predict(outputs.indices, n_jobs).member_logits[0] if network else np.zeros(1)
        )
        relative_scale = np.exp(logits.clip(max=MAX_LOG_RELATIVE_SCALE)) + MIN_RELATIVE_SCALE
        return np.hypot(self.mean_residual * relative_scale, member_predictions.std(axis=0))
