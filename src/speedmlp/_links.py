"""Link functions: how a network's raw outputs, the logits, map to predictions.

Logits have the shape (n_samples, n_outputs). `y` is encoded as in `_preprocessing.targets`. A
fitted model stores only its link's `activation`, since the loss may change between two calls.
"""

from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np
from scipy.special import expit, logit, softmax

from speedmlp._input.sample_weight import compute_weighted_sum, fill_weights
from speedmlp._scaling import Scaling
from speedmlp._types import Array, FloatArray

MAX_LOG_PREDICTION = 300  # keeps exp and its square finite
MIN_TOTAL = 1e-9


class Link(ABC):
    activation: ClassVar[str]  # the inverse link, by its name in the C core and `out_activation_`

    @abstractmethod
    def apply_inverse(self, logits: Array) -> Array:
        """Map logits to probabilities or to predicted values."""

    @abstractmethod
    def compute_baseline(
        self, y: Array, sample_weight: FloatArray | None, n_outputs: int
    ) -> FloatArray:
        """Return the logits of the constant model that predicts the mean of y."""

    @abstractmethod
    def compute_shift(
        self, predicted: FloatArray, observed: FloatArray, total: float
    ) -> FloatArray:
        """Return the logit shift that moves the predicted totals to the observed ones.

        Both are weighted sums over the samples, of shape (n_outputs,). `total` is the sum of the
        weights. For classes this is one step of iterative scaling, which never overshoots.
        """

    def sum_targets(self, y: Array, sample_weight: FloatArray, n_outputs: int) -> FloatArray:
        """Return the weighted sum of each output's target, of shape (n_outputs,)."""
        return compute_weighted_sum(y, sample_weight)


class RegressionLink(Link):
    """A link for real targets. Scaling y makes its baseline logit zero."""

    def compute_baseline(
        self, y: Array, sample_weight: FloatArray | None, n_outputs: int
    ) -> FloatArray:
        return np.zeros(n_outputs)

    @abstractmethod
    def choose_target_scaling(self, mean: FloatArray, std: FloatArray) -> Scaling:
        """Return the scaling of y, given each output's mean and standard deviation."""

    @abstractmethod
    def convert_scaling(self, target_scaling: Scaling) -> Scaling:
        """Return the scaling of the logits that corresponds to that of y."""

    @abstractmethod
    def compute_inverse_derivative(self, logits: Array) -> Array:
        """Return the elementwise derivative of `apply_inverse`."""


class IdentityLink(RegressionLink):
    activation = "identity"

    def apply_inverse(self, logits: Array) -> Array:
        return logits

    def compute_shift(
        self, predicted: FloatArray, observed: FloatArray, total: float
    ) -> FloatArray:
        return (observed - predicted) / total

    def choose_target_scaling(self, mean: FloatArray, std: FloatArray) -> Scaling:
        return Scaling.from_scale(mean, std)

    def convert_scaling(self, target_scaling: Scaling) -> Scaling:
        return target_scaling

    def compute_inverse_derivative(self, logits: Array) -> Array:
        return np.ones_like(logits)


class LogLink(RegressionLink):
    activation = "exp"

    def apply_inverse(self, logits: Array) -> Array:
        return np.exp(logits.clip(max=MAX_LOG_PREDICTION))

    def compute_shift(
        self, predicted: FloatArray, observed: FloatArray, total: float
    ) -> FloatArray:
        return np.log((observed + MIN_TOTAL) / (predicted + MIN_TOTAL))

    def choose_target_scaling(self, mean: FloatArray, std: FloatArray) -> Scaling:
        return Scaling.from_scale(0 * mean, mean)

    def convert_scaling(self, target_scaling: Scaling) -> Scaling:
        return Scaling(-np.log(target_scaling.factor), np.ones(len(target_scaling.factor)))

    def compute_inverse_derivative(self, logits: Array) -> Array:
        return self.apply_inverse(logits)


class LogitLink(Link):
    """Independent binary outputs. Class counts get add-one smoothing."""

    activation = "logistic"

    def apply_inverse(self, logits: Array) -> Array:
        return expit(logits)

    def compute_baseline(
        self, y: Array, sample_weight: FloatArray | None, n_outputs: int
    ) -> FloatArray:
        counts = convert_weights_to_counts(sample_weight, len(y))
        return logit((self.sum_targets(y, counts, n_outputs) + 1) / (counts.sum() + 2))

    def compute_shift(
        self, predicted: FloatArray, observed: FloatArray, total: float
    ) -> FloatArray:
        def compute_log_odds(counts: Array) -> Array:
            return np.log((counts + 1) / (np.maximum(total - counts, 0) + 1))

        return compute_log_odds(observed) - compute_log_odds(predicted)


class MultinomialLogitLink(Link):
    """Mutually exclusive classes. Class counts get add-one smoothing."""

    activation = "softmax"

    def apply_inverse(self, logits: Array) -> Array:
        return softmax(logits, axis=1)

    def compute_baseline(
        self, y: Array, sample_weight: FloatArray | None, n_outputs: int
    ) -> FloatArray:
        counts = convert_weights_to_counts(sample_weight, len(y))
        logits = np.log(self.sum_targets(y, counts, n_outputs) + 1)
        return logits - logits.mean()

    def compute_shift(
        self, predicted: FloatArray, observed: FloatArray, total: float
    ) -> FloatArray:
        return np.log(observed + 1) - np.log(predicted + 1)

    def sum_targets(self, y: Array, sample_weight: FloatArray, n_outputs: int) -> FloatArray:
        return np.bincount(y[:, 0].astype(int), sample_weight, n_outputs).astype(float)


def convert_weights_to_counts(sample_weight: FloatArray | None, n_samples: int) -> FloatArray:
    """Scale the weights up until the nonzero ones have a mean of at least 1.

    Add-one smoothing would otherwise outweigh the data.
    """
    weights = fill_weights(sample_weight, n_samples)
    return weights / min(1, weights[weights > 0].mean())


IDENTITY, LOG, LOGIT, MULTINOMIAL = IdentityLink(), LogLink(), LogitLink(), MultinomialLogitLink()
REGRESSION_LINKS = {link.activation: link for link in (IDENTITY, LOG)}
