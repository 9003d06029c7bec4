"""Seeded synthetic problems with random combinations of common data quality issues."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import sparse

TEST_ROW_COUNT = 2000
GEOMETRIC_SIGNAL_TYPES = ("rings", "checkerboard", "spiral")
SIGNAL_TYPES = ("linear", "smooth", "interactions", "steps", *GEOMETRIC_SIGNAL_TYPES)
SIGNAL_TYPE_PROBABILITIES = (0.28, 0.28, 0.14, 0.12, 0.06, 0.06, 0.06)
UPDATE_MODES = ("warm start on new rows", "warm start on all rows", "partial_fit")


@dataclass
class Problem:
    """A dataset whose last `TEST_ROW_COUNT` rows are the test set."""

    X: Any
    y: Any
    is_regression: bool
    sample_weight: Any = None  # for the training rows only
    update_mode: str | None = None  # one of UPDATE_MODES, or None for a single fit
    tags: list[str] = field(default_factory=list)

    @property
    def train_row_count(self) -> int:
        return len(self.y) - TEST_ROW_COUNT


def sample_log_uniform(rng: np.random.Generator, low: float, high: float, size: Any = None) -> Any:
    return np.exp(rng.uniform(np.log(low), np.log(high), size))


def make_signal(signal_type: str, Z: Any, output_count: int, rng: np.random.Generator) -> Any:
    """Return a random function of the latent features `Z`, of shape (len(Z), output_count).

    The geometric signal types use only the first two columns of `Z`.
    """
    z0, z1 = Z[:, :1], Z[:, 1:2]
    phases = 2 * np.pi * np.arange(output_count) / output_count
    informative = Z[:, : rng.integers(1, Z.shape[1] + 1)]

    def project_features(features: Any) -> Any:
        return features @ rng.normal(size=(features.shape[1], output_count))

    match signal_type:
        case "linear":
            return project_features(informative)
        case "smooth":
            sinusoids = np.sin(informative[:, :6] * rng.uniform(0.5, 2))
            return project_features(sinusoids) + 0.3 * project_features(informative)
        case "interactions":
            products = informative[:, :5] * np.roll(informative[:, :5], 1, axis=1)
            return project_features(products) + 0.5 * project_features(informative[:, :3])
        case "steps":
            return project_features(informative[:, :5] > rng.normal(scale=0.5))
        case "rings":
            return np.sin(rng.uniform(2, 5) * np.hypot(z0, z1) + phases)
        case "checkerboard":
            frequency = rng.uniform(1, 3)
            return np.sin(frequency * z0 + phases) * np.sin(frequency * z1)
    return np.sin(rng.uniform(1, 4) * np.hypot(z0, z1) + np.arctan2(z0, z1) + phases)


def make_problem(seed: Any, max_row_count: int = 200_000) -> Problem:
    """Generate the problem for `seed`, with at most `max_row_count` training rows."""
    rng = np.random.default_rng(seed)
    row_count = int(sample_log_uniform(rng, 20, max_row_count))
    signal_type = rng.choice(SIGNAL_TYPES, p=SIGNAL_TYPE_PROBABILITIES)
    max_column_count = 5 if signal_type in GEOMETRIC_SIGNAL_TYPES else 60
    column_count = int(sample_log_uniform(rng, 2, max_column_count))
    is_regression = rng.random() < 0.5
    tags = [f"{row_count} x {column_count}", str(signal_type)]

    def sample_tag(tag: str, probability: float) -> bool:
        """Add `tag` with the given probability, and return whether it was added."""
        if is_selected := rng.random() < probability:
            tags.append(tag)
        return is_selected

    Z = rng.normal(size=(row_count + TEST_ROW_COUNT, column_count))
    if sample_tag("correlated", 0.25):
        Z = 0.6 * Z + 0.8 * rng.normal(size=(len(Z), 1))
    X = Z.copy()
    if sample_tag("heavy tails", 0.3):
        is_heavy_tailed = rng.random(column_count) < 0.5
        X[:, is_heavy_tailed] = np.exp(rng.uniform(0.7, 2) * Z[:, is_heavy_tailed])
        if signal_type == "linear" and sample_tag("heavy-tailed target", 0.5):
            Z = X / X.std(axis=0)
    output_count = 1 if is_regression or rng.random() < 0.6 else rng.integers(3, 8)
    signal = make_signal(signal_type, Z, output_count, rng)
    signal = (signal - signal.mean(axis=0)) / signal.std(axis=0)

    if sample_tag("mixed scales", 0.5):
        X *= sample_log_uniform(rng, 1e-5, 1e6, column_count)
    if sample_tag("offsets", 0.4):
        offsets = X.std(axis=0) * sample_log_uniform(rng, 1, 1e6, column_count)
        X += offsets * (rng.random(column_count) < 0.5)
    if sample_tag("irrelevant features", 0.15):
        # A constant with rounding noise, an exact constant and a row identifier.
        values = rng.uniform(1, 100, len(X))
        X = np.c_[X, values * 1.1 / values, np.zeros(len(X)), rng.permutation(len(X))]
    if sample_tag("sentinels", 0.25):
        insert_sentinels(X, row_count, rng)
    if sample_tag("one-hot", 0.3):
        category_count = int(sample_log_uniform(rng, 3, min(300, row_count / 3)))
        categories = rng.choice(category_count, len(X), p=rng.dirichlet(np.ones(category_count)))
        X = np.c_[X, categories[:, None] == np.arange(category_count)]
        signal += rng.uniform(0, 1) * rng.normal(size=(category_count, output_count))[categories]

    signal += sample_log_uniform(rng, 0.02, 1.5) * rng.normal(size=signal.shape)
    if is_regression:
        y = (signal[:, 0] + rng.choice([0, 1e3])) * sample_log_uniform(rng, 1e-4, 1e6)
    else:
        y = make_labels(signal, has_rare_class=sample_tag("rare class", 0.25), rng=rng)
        if sample_tag("label noise", 0.25):
            noisy_indices = np.flatnonzero(rng.random(row_count) < rng.uniform(0.02, 0.2))
            y[noisy_indices] = rng.choice(y[:row_count], len(noisy_indices))
        y[:2] = 0, 1  # ensures that the training set has two classes
    if sample_tag("duplicates", 0.15):
        source_count = max(20, row_count // rng.integers(1, 6))
        source_indices = np.r_[0, 1, rng.integers(source_count, size=row_count - 2)]
        X[:row_count], y[:row_count] = X[source_indices], y[source_indices]

    problem = Problem(sparse.csr_array(X) if sample_tag("sparse", 0.25) else X, y, is_regression)
    if sample_tag("weights", 0.25):
        weight_type, problem.sample_weight = make_sample_weight(row_count, rng)
        tags[-1] = f"{weight_type} weights"
    if row_count >= 200 and rng.random() < 0.25:
        problem.update_mode = str(rng.choice(UPDATE_MODES))
        tags.append(f"then {problem.update_mode}")
    problem.tags = [*tags, "regression" if is_regression else f"{max(2, output_count)} classes"]
    return problem


def insert_sentinels(X: Any, train_row_count: int, rng: np.random.Generator) -> None:
    """Overwrite one training row of `X`, or a fraction of one column, with sentinel values."""
    sentinels = -9999 * np.maximum(1, X.std(axis=0))
    if rng.random() < 0.5:
        X[rng.integers(train_row_count)] = sentinels
    else:
        column_index = rng.integers(X.shape[1])
        is_sentinel = rng.random(len(X)) < sample_log_uniform(rng, 0.002, 0.3)
        is_sentinel[0] = True  # no learner can handle a sentinel that only the test set contains
        X[is_sentinel, column_index] = sentinels[column_index]


def make_labels(signal: Any, has_rare_class: bool, rng: np.random.Generator) -> Any:
    """Convert the scores in `signal` to class indices. If `has_rare_class`, class 0 is rare."""
    output_count = signal.shape[1]
    fraction = sample_log_uniform(rng, 0.002, 0.1) if has_rare_class else 1 / max(2, output_count)
    best_other_scores = signal[:, 1:].max(axis=1) if output_count > 1 else 0
    best_other_classes = 1 + signal[:, 1:].argmax(axis=1) if output_count > 1 else 1
    margins = signal[:, 0] - best_other_scores
    return np.where(margins > np.quantile(margins, 1 - fraction), 0, best_other_classes)


def make_sample_weight(row_count: int, rng: np.random.Generator) -> tuple[str, Any]:
    """Return the name of a random weighting scheme, and its sample weights."""
    survey_weights = 1000 * rng.lognormal(size=row_count)
    half_life = max(20, row_count / sample_log_uniform(rng, 2, 100))
    weights_by_type = {
        "tiny": np.full(row_count, 1e-7),
        "survey": survey_weights,
        "recency": 0.5 ** (np.arange(row_count) / half_life),
        "count": np.r_[1, 1, rng.poisson(2, row_count - 2)],
    }
    weight_type = str(rng.choice(list(weights_by_type)))
    return weight_type, weights_by_type[weight_type]
