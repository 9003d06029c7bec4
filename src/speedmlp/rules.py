"""Rules that decide when a sample is next presented, from its error and its history.

A presentation is one use of a sample for training: a forward pass and a backward pass.
A sample's error is its largest absolute output error, or 1 - p(true class) under softmax.
Every sample is presented in the first epoch.

The papers are Rimer, Andersen and Martinez, "Speed Training" (2001), and Devi and Kuppuswami,
"Speed Learning by Adaptive Skipping".
"""

from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from speedmlp._checks import (
    check_attributes,
    check_boolean,
    check_positive,
    make_integer_check,
    make_option_check,
    make_real_check,
)
from speedmlp._types import Array

__all__ = [
    "SET",
    "AdaptiveSkip",
    "AutoNSkip",
    "CorrectRatio",
    "ErrorBased",
    "NSkip",
    "RandomSubset",
    "Rule",
    "Standard",
]

_MAX_SKIP_EPOCHS = 2**29
_MIN_NONZERO_RISE = 1e-6
# The parameters that the C core takes under the same name.
_NATIVE_PARAMS = "d_max", "scale", "power", "rise", "alpha", "n", "increment", "decrement", "basic"


def _check_rise(value: Any, name: str) -> None:
    if value != 0:
        make_real_check(_MIN_NONZERO_RISE, 1, "both")(value, name)


_PARAM_CHECKS = {
    "d_max": check_positive,
    "scale": check_positive,
    "power": check_positive,
    "rise": make_option_check(0.0, otherwise=_check_rise),
    "alpha": make_real_check(0, 1, "both"),
    "n": make_integer_check(1, _MAX_SKIP_EPOCHS),
    "increment": make_integer_check(1, _MAX_SKIP_EPOCHS),
    "decrement": make_integer_check(0, _MAX_SKIP_EPOCHS),
    "basic": check_boolean,
    "growth": make_option_check("linear", "exponential"),
    "correct": make_option_check("d_max", "winner"),
    "fraction": make_real_check(0, 1, "right"),
    "max_relapse_rate": make_real_check(0, 1, "both"),
}


class Rule(BaseEstimator):
    """Base class of the rules. A subclass defines `probability` or `skip_count`.

    That method is called once per epoch, on a clone of the rule, with three arguments:

    - `errors`, of shape (n_presented,), holds the errors of the samples presented in this epoch.
    - `history`, a structured array of the same shape, includes this presentation. Its fields are
      `n_presented`, `n_correct`, `streak` (the number of consecutive correct presentations), and
      the `skip_count` and `probability` that the sample was last assigned.
    - `epoch` is counted from 1.

    It returns a scalar or an array of shape (n_presented,).

    Parameters
    ----------
    d_max : float, default=0.1
        The error below which a presentation counts as correct.
    """

    _native_name: ClassVar[str] = "external"
    d_max: float = 0.1

    def __init__(self, d_max: float = 0.1) -> None:
        self.d_max = d_max

    def probability(self, errors: Array, history: Array, epoch: int) -> ArrayLike:
        """Return the probability of presenting each sample in each later epoch."""
        raise NotImplementedError(f"{type(self).__name__} must define probability or skip_count.")

    def skip_count(self, errors: Array, history: Array, epoch: int) -> ArrayLike:
        """Return the number of epochs that each sample skips."""
        raise NotImplementedError

    def _get_native_settings(self) -> dict[str, Any]:
        """Validate the parameters, and return them as keyword arguments of `core.Selector`."""
        check_positive(self.d_max, "d_max")
        return {"rule_name": "external", "d_max": self.d_max}


@dataclass(eq=False, repr=False)
class _BuiltInRule(Rule):
    """A rule that the C core evaluates, unless it overrides `probability` or `skip_count`."""

    def _get_native_settings(self) -> dict[str, Any]:
        check_attributes(self, _PARAM_CHECKS)
        methods = type(self).probability, type(self).skip_count
        is_native = methods == (Rule.probability, Rule.skip_count)
        return {name: getattr(self, name) for name in _NATIVE_PARAMS if hasattr(self, name)} | {
            "rule_name": self._native_name if is_native else "external",
            "by_label": getattr(self, "correct", None) == "winner",
            "exponential": getattr(self, "growth", None) == "exponential",
        }


@dataclass(eq=False, repr=False)
class Standard(_BuiltInRule):
    """Present every sample in every epoch.

    Parameters
    ----------
    d_max : float, default=0.1
        The error below which a presentation counts as correct. It does not affect which
        samples this rule selects.
    """

    _native_name = "standard"
    d_max: float = 0.1


@dataclass(eq=False, repr=False)
class _StochasticRule(_BuiltInRule):
    """The parameters shared by the rules that assign a presentation probability."""

    d_max: float = 0.1
    _: KW_ONLY
    scale: float = 1.0
    power: float = 1.0
    rise: float = 0.0


@dataclass(eq=False, repr=False)
class ErrorBased(_StochasticRule):
    """Present a sample with probability `scale * error ** power`.

    Parameters
    ----------
    d_max : float, default=0.1
        The error below which a presentation counts as correct. It does not affect which
        samples this rule selects.
    scale : float, default=1.0
        The positive factor of the probability.
    power : float, default=1.0
        The positive exponent in the probability.
    rise : float, default=0.0
        The increase in a sample's probability with each epoch that it skips: 0, or from 1e-6 to 1.
    """

    _native_name = "error_based"


@dataclass(eq=False, repr=False)
class SET(_StochasticRule):
    """Stochastic presentation with an error threshold.

    A sample whose error is below `d_max` is presented with probability
    `scale * (error / d_max) ** power`. Any other sample is presented in the next epoch.

    Parameters
    ----------
    d_max : float, default=0.1
        The error threshold.
    scale : float, default=1.0
        The positive factor of the probability.
    power : float, default=1.0
        The positive exponent in the probability.
    rise : float, default=0.0
        The increase in a sample's probability with each epoch that it skips: 0, or from 1e-6 to 1.
    """

    _native_name = "set"


@dataclass(eq=False, repr=False, kw_only=True)
class CorrectRatio(_StochasticRule):
    """Present a sample with probability `scale * (1 - ratio) ** power`.

    The ratio is (epochs correct + `alpha` * epochs skipped) / epochs.

    Parameters
    ----------
    d_max : float, default=0.1
        The error below which a presentation counts as correct.
    scale : float, default=1.0
        The positive factor of the probability.
    power : float, default=1.0
        The positive exponent in the probability.
    rise : float, default=0.0
        The increase in a sample's probability with each epoch that it skips: 0, or from 1e-6 to 1.
    alpha : float, default=1.0
        The weight of a skipped epoch relative to a correct one, from 0 to 1.
    correct : {"d_max", "winner"}, default="d_max"
        What counts as correct: an error below `d_max`, or the right label, whatever the error.
    """

    _native_name = "correct_ratio"
    alpha: float = 1.0
    correct: str = "d_max"


@dataclass(eq=False, repr=False)
class NSkip(_BuiltInRule):
    """Skip a sample for `n` epochs whenever its last `n` presentations were correct.

    Parameters
    ----------
    n : int, default=9
        The required number of consecutive correct presentations, and the number of epochs to skip.
    d_max : float, default=0.1
        The error below which a presentation counts as correct.
    correct : {"d_max", "winner"}, default="d_max"
        What counts as correct: an error below `d_max`, or the right label, whatever the error.
    """

    _native_name = "n_skip"
    n: int = 9
    _: KW_ONLY
    d_max: float = 0.1
    correct: str = "d_max"


@dataclass(eq=False, repr=False)
class AdaptiveSkip(_BuiltInRule):
    """Give each sample a skip count that grows while its error stays low.

    Below an error of `d_max / 2` the count grows, or decreases if the error has risen. From there
    to `d_max`, the sample is presented with probability `error / d_max`, as in `SET`. From `d_max`
    on, the count is reset to 0.

    Parameters
    ----------
    d_max : float, default=0.1
        The error below which a presentation counts as correct.
    increment : int, default=2
        The number of epochs by which the count grows.
    decrement : int, default=1
        The number of epochs by which the count decreases.
    basic : bool, default=False
        If True, the count grows at any error below `d_max`.
    growth : {"linear", "exponential"}, default="linear"
        With "exponential", the count doubles, and grows by at least `increment`.
    """

    _native_name = "adaptive_skip"
    d_max: float = 0.1
    _: KW_ONLY
    increment: int = 2
    decrement: int = 1
    basic: bool = False
    growth: str = "linear"


@dataclass(eq=False, repr=False)
class AutoNSkip(_BuiltInRule):
    """A variant of `NSkip` that adapts n during training, starting from 1.

    A sample relapses if its first presentation after a skip is incorrect. n grows by one after an
    epoch with a relapse rate of at most `max_relapse_rate`, and is halved otherwise.

    Parameters
    ----------
    d_max : float, default=0.1
        The error below which a presentation counts as correct.
    max_relapse_rate : float, default=0.01
        The largest tolerated fraction of relapses among the samples that return from a skip.
    correct : {"d_max", "winner"}, default="d_max"
        What counts as correct: an error below `d_max`, or the right label, whatever the error.
    """

    d_max: float = 0.1
    _: KW_ONLY
    max_relapse_rate: float = 0.01
    correct: str = "d_max"

    def skip_count(self, errors: Array, history: Array, epoch: int) -> ArrayLike:
        n = getattr(self, "n_", 1)
        was_skipped = history["skip_count"] > 0
        has_relapsed = history["streak"][was_skipped] == 0
        if len(has_relapsed):
            n = self.n_ = n + 1 if has_relapsed.mean() <= self.max_relapse_rate else max(1, n // 2)
        is_still_correct = was_skipped & (history["streak"] > 0)
        return np.where(is_still_correct | (history["streak"] >= n), n, 0)


@dataclass(eq=False, repr=False)
class RandomSubset(_BuiltInRule):
    """Present each sample with a fixed probability, as a control for the other rules.

    Parameters
    ----------
    fraction : float, default=0.5
        The presentation probability, above 0 and at most 1.
    d_max : float, default=0.1
        The error below which a presentation counts as correct. It does not affect which
        samples this rule selects.
    """

    fraction: float = 0.5
    _: KW_ONLY
    d_max: float = 0.1

    def probability(self, errors: Array, history: Array, epoch: int) -> ArrayLike:
        return self.fraction
