"""Sample selection: a rule assigns each presented sample the epoch of its next presentation."""

from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone

from speedmlp._checks import make_option_check
from speedmlp._native import core
from speedmlp._types import Array, FloatArray, IndexArray
from speedmlp.rules import SET, AdaptiveSkip, CorrectRatio, ErrorBased, NSkip, Rule, Standard

RULES = {
    "auto": SET,
    "standard": Standard,
    "error_based": ErrorBased,
    "set": SET,
    "n_skip": NSkip,
    "correct_ratio": CorrectRatio,
    "adaptive_skip": AdaptiveSkip,
}
HISTORY_DTYPE = np.dtype(  # the C struct `smlp_history`
    [(name, np.float32) for name in ("error", "error_sum", "loss", "probability")]
    + [(name, np.int32) for name in ("n_presented", "n_correct", "streak", "skip_count")]
)
DEFAULT_MIN_PROBABILITY = 0.02
NEVER = np.iinfo(np.int32).max


class SkippingConfig(NamedTuple):
    rule: Rule
    min_probability: float  # above 0, it also enables the importance weights (`safeguard`)
    sample_min_probabilities: Array | None = None  # (n_samples,) float32; higher in rare classes
    initial_errors: Array | None = None  # (n_samples,) float32; they replace the first epoch's
    allows_soft_weights: bool = True  # see `LinearDecayPhase.uses_soft_importance_weights`


def check_rule(rule: Any, name: str) -> None:
    if not isinstance(rule, Rule):
        make_option_check(*RULES)(rule, name)


def make_rule(rule: str | Rule) -> Rule:
    """Return a new instance of the rule, since a rule may keep state during a fit."""
    return RULES[rule]() if isinstance(rule, str) else clone(rule)


def is_skipping_rule(rule: Rule) -> bool:
    return bool(rule._get_native_settings()["rule_name"] != "standard")


def draw_seed(random_state: np.random.RandomState) -> int:
    return int(random_state.randint(2**63, dtype=np.uint64))


def allocate_history(n_samples: int) -> Array:
    """Return zeroed records, aligned so that none straddles two cache lines."""
    buffer = np.zeros(n_samples + 1, HISTORY_DTYPE)
    offset = -buffer.ctypes.data % HISTORY_DTYPE.itemsize
    return np.ndarray(n_samples, HISTORY_DTYPE, buffer, offset)


class SelectionState:
    """The per-sample state of one rule on one data set."""

    def __init__(self, n_samples: int, config: SkippingConfig, shuffle: bool, seed: int) -> None:
        self.rule, self.shuffle = config.rule, shuffle
        self.rule_settings = config.rule._get_native_settings()
        self.min_probability = config.min_probability if is_skipping_rule(self.rule) else 0.0
        self.sample_min_probabilities = config.sample_min_probabilities
        self.epoch = 0
        self.next_epoch = np.zeros(n_samples, np.int32)
        self.history = allocate_history(n_samples)
        self.random_state = np.array([seed], np.uint64)
        self._index_buffer = np.empty(n_samples, np.int64)

    def _make_native_selector(self) -> core.Selector:
        arrays = self.next_epoch, self.history, self.random_state
        return core.Selector(
            *arrays, self.epoch, min_probability=self.min_probability, **self.rule_settings
        )

    def select(self) -> IndexArray:
        """Begin an epoch and return its samples, in a buffer that the next call overwrites."""
        self.epoch += 1
        indices = self._index_buffer[: self._make_native_selector().select(self._index_buffer)]
        if self.shuffle:
            core.shuffle(indices, self.random_state)
        return indices

    def compute_importance_weights(self, indices: IndexArray, soft: bool = False) -> Array | None:
        """Return normalized weights 1 / p, or 1 / sqrt(p) if `soft`. None means equal weights."""
        if not self.min_probability or self.epoch == 1:
            return None
        return self._make_native_selector().compute_importance_weights(indices, soft)

    def record(
        self,
        indices: IndexArray,
        errors: Array,
        is_correct: Array | None,
        losses: FloatArray | None = None,
    ) -> float:
        """Update the history of the presented samples, and schedule their next presentation.

        With importance weights, return the sum of loss / p, an unbiased estimate of the total
        loss. Without them, return the change in the sum of each sample's latest loss.
        """
        selector = self._make_native_selector()
        total_loss = selector.record(indices, errors, is_correct, losses)
        if self.rule_settings["rule_name"] == "external" and len(indices):
            are_counts = type(self.rule).skip_count is not Rule.skip_count
            method = self.rule.skip_count if are_counts else self.rule.probability
            values = np.asarray(method(errors, self.history[indices], self.epoch), np.float32)
            values = values.ravel().repeat(1 if values.ndim else len(indices))
            selector.schedule(indices, values, are_counts)
        if self.sample_min_probabilities is not None:
            minimums = self.sample_min_probabilities[indices]
            if (is_below := self.history["probability"][indices] < minimums).any():
                selector.schedule(indices[is_below], minimums[is_below], False)
        return total_loss
