"""The parameters of the MLP estimators, before any "auto" is resolved."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np

from speedmlp.rules import Rule, Standard

# Not `type` statements, which would hide the options from `help` and `get_args`.
Auto = Literal["auto"]
ActivationName = Literal["identity", "logistic", "tanh", "relu"]
SolverName = Literal["adam", "sgd", "lbfgs", "rprop", "quickprop"]
ScheduleName = Literal["auto", "constant", "invscaling", "adaptive"]
RuleName = Literal[
    "auto", "standard", "error_based", "set", "n_skip", "correct_ratio", "adaptive_skip"
]
PrecisionName = Literal["auto", "bfloat16", "float32", "float64"]
WeightInitName = Literal["auto", "glorot", "he"]

FULL_BATCH_SOLVERS = "lbfgs", "rprop", "quickprop"


@dataclass(eq=False, repr=False)
class MLPParams:
    """The MLP estimators inherit these fields as parameters. Their docstrings describe them."""

    hidden_layer_sizes: Sequence[int] | int = (100,)
    activation: ActivationName = "relu"
    _: KW_ONLY
    solver: SolverName = "adam"
    alpha: float = 0.0001
    batch_size: int | Auto = "auto"
    learning_rate: ScheduleName = "auto"
    learning_rate_init: float | Auto = "auto"
    power_t: float = 0.5
    max_iter: int = 200
    shuffle: bool = True
    random_state: int | np.random.RandomState | None = None
    tol: float = 1e-4
    verbose: bool | int = False
    momentum: float = 0.9
    nesterovs_momentum: bool = True
    early_stopping: bool | Auto = "auto"
    validation_fraction: float | Auto = "auto"
    beta_1: float = 0.9
    beta_2: float = 0.995
    epsilon: float = 1e-8
    n_iter_no_change: float = 10
    max_fun: int = 15000
    presentation: RuleName | Rule = "auto"
    safeguard: bool = True
    scale: bool = True
    lazy_updates: bool = True
    dtype: PrecisionName | type[np.floating[Any]] = "auto"
    n_jobs: int | None = None
    error_tolerance: float = 0.0
    stop_when_learned: bool = False
    dropout: float = 0.0
    weight_init: WeightInitName | float = "auto"
    max_time: float | None = None


@dataclass(eq=False, repr=False, kw_only=True)
class FitParams(MLPParams):
    """A validated copy of an estimator's parameters, for `fit` or for `partial_fit`."""

    is_partial_fit: bool = False

    @cached_property
    def hidden_sizes(self) -> list[int]:
        sizes: Any = self.hidden_layer_sizes
        return [int(size) for size in (sizes if np.iterable(sizes) else [sizes])]

    @cached_property
    def has_auto_schedule(self) -> bool:
        """Whether the schedule is left to us. The full-batch solvers adapt their own steps."""
        return self.learning_rate == "auto" and self.solver not in FULL_BATCH_SOLVERS

    @cached_property
    def uses_decay(self) -> bool:
        """Whether this call runs the automatic schedule, which ends in a linear decay."""
        return self.has_auto_schedule and not self.is_partial_fit

    @cached_property
    def uses_lazy_updates(self) -> bool:
        return self.lazy_updates and self.solver not in FULL_BATCH_SOLVERS

    @cached_property
    def requires_holdout(self) -> bool:
        """Whether early_stopping=True applies: a holdout that never trains."""
        is_requested = self.early_stopping != "auto" and bool(self.early_stopping)
        return is_requested and self.solver != "lbfgs"

    @cached_property
    def replicates_sklearn(self) -> bool:
        """Whether these are the settings of `from_sklearn`, which promise scikit-learn's steps."""
        is_standard = self.presentation == "standard" or type(self.presentation) is Standard
        return (
            is_standard and self.learning_rate != "auto" and not (self.scale or self.lazy_updates)
        )

    @cached_property
    def expects_max_iter(self) -> bool:
        """Whether no stopping rule is active, so that all `max_iter` epochs run."""
        return self.n_iter_no_change == np.inf and not self.stop_when_learned

    @cached_property
    def can_reinitialize(self) -> bool:
        """Whether a warm start has automatic settings, and enough epochs to learn from scratch."""
        is_automatic = self.has_auto_schedule and self.learning_rate_init == "auto"
        return is_automatic and self.scale and self.max_iter >= 50 and self.max_time is None
