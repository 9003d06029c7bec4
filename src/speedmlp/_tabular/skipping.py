"""Sample skipping for the members of an ensemble.

Under "auto", every member starts from the errors of the constant model, which are the sizes of its
gradients. If few samples have large ones, as with a rare class, no epoch presents all the others.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from speedmlp._input.sample_weight import fill_weights
from speedmlp._tabular.dataset import TabularDataset
from speedmlp._training.selection import SkippingConfig
from speedmlp._training.skipping import configure_skipping
from speedmlp._types import Array, FloatArray
from speedmlp.rules import SET, Rule

MIN_SPEEDUP = 3  # a lower estimate does not repay the scattered reads and the noisier gradients
MIN_SAMPLES = 50_000


class SkippingPlan(NamedTuple):
    config: SkippingConfig
    probabilities: Array | None = None  # (n_samples,), of presentation in the first epoch
    epoch_fraction: float = 1  # their mean over the samples of nonzero weight


def plan_skipping(
    presentation: str | Rule, data: TabularDataset, baseline_logits: FloatArray
) -> SkippingPlan | None:
    """Return how the members skip samples, or None if they present all."""
    is_auto = presentation == "auto"
    if is_auto and (data.loss.is_robust or data.nonzero_weight_count < MIN_SAMPLES):
        return None
    if not (config := configure_skipping(presentation, data)):
        return None
    # Soft weights overpredict a rare class, and validation would then stop training too early.
    config = config._replace(allows_soft_weights=False)
    if not is_auto:
        return SkippingPlan(config)
    errors, weights = (
        compute_baseline_errors(data, baseline_logits),
        fill_weights(data.sample_weight, len(data)),
    )
    threshold = float(np.sqrt(np.square(errors, dtype=float).mean(where=weights > 0))) or 1
    probabilities = (errors / threshold).clip(config.min_probability, 1)
    fraction = float(probabilities.mean(where=weights > 0))
    if estimate_speedup(errors * weights, probabilities, fraction) < MIN_SPEEDUP:
        return None
    return SkippingPlan(
        config._replace(rule=SET(threshold), initial_errors=errors), probabilities, fraction
    )


def compute_baseline_errors(data: TabularDataset, baseline_logits: FloatArray) -> Array:
    """Return each sample's error, as `speedmlp.rules` defines it, under constant logits."""
    [predictions] = data.loss.link.apply_inverse(baseline_logits[None])
    if len(predictions) > data.y.shape[1]:  # y holds class indices
        return (1 - predictions[data.y[:, 0].astype(int)]).astype(np.float32)
    return np.abs(data.y - predictions).max(axis=1).astype(np.float32)


def estimate_speedup(gradient_sizes: FloatArray, probabilities: Array, fraction: float) -> float:
    """Return how many times fewer presentations give the same variance of the gradient.

    A sample is presented with its probability, whose mean is `fraction`, at the inverse weight.
    """
    squares = np.square(gradient_sizes)
    return float(squares.sum() / (fraction * (squares / probabilities).sum() + 1e-300))


def draw_importance_sample(
    data: TabularDataset, plan: SkippingPlan | None, seed: int
) -> TabularDataset:
    """Return weighted samples that estimate sums over `data`: all, unless `plan` skips most."""
    if plan is None or plan.probabilities is None:
        return data
    probabilities = np.sqrt(plan.probabilities)  # one draw must be more precise than one epoch
    rows = np.flatnonzero(np.random.default_rng(seed).random(len(data)) < probabilities)
    sample = data.take(rows)
    return replace(
        sample, sample_weight=fill_weights(sample.sample_weight, len(rows)) / probabilities[rows]
    )
