"""Validation of the estimators' parameters."""

import math
from numbers import Integral, Real
from typing import Any, get_args

import numpy as np
from sklearn.utils import check_scalar

from speedmlp._checks import (
    Check,
    check_boolean,
    check_non_negative,
    check_positive,
    make_integer_check,
    make_option_check,
    make_real_check,
)
from speedmlp._limits import MAX_MEMBERS
from speedmlp._mlp.params import (
    ActivationName,
    MLPParams,
    PrecisionName,
    ScheduleName,
    SolverName,
    WeightInitName,
)
from speedmlp._training.selection import check_rule
from speedmlp.rules import Standard

check_count = make_integer_check(1)
check_fraction = make_real_check(0, 1)


def check_layer_sizes(sizes: Any, name: str) -> None:
    for size in sizes if np.iterable(sizes) else [sizes]:
        check_count(size, name)


def check_schedule(schedule: Any, name: str) -> None:
    if isinstance(schedule, Real):
        raise ValueError(f"{name} names a schedule. For a rate, use learning_rate_init={schedule}.")
    make_option_check(*get_args(ScheduleName))(schedule, name)


def check_n_jobs(n_jobs: Any, name: str) -> None:
    if check_scalar(n_jobs, name, Integral) == 0:
        raise ValueError("n_jobs == 0 has no meaning. Use None, a count, or -1 for all cores.")


def check_callbacks(callbacks: Any, name: str) -> None:
    if not isinstance(callbacks, list | tuple) or not all(map(callable, callbacks)):
        raise TypeError(
            f"{name} must be a list of functions that take the estimator, not {callbacks!r}."
        )


def check_dtype(dtype: Any, name: str) -> None:
    if dtype not in (*get_args(PrecisionName), np.float32, np.float64):
        raise ValueError(f"{name} must be one of {list(get_args(PrecisionName))}, not {dtype!r}.")


def check_seed(seed: Any, name: str) -> None:
    if not isinstance(seed, np.random.RandomState | None):
        make_integer_check(0, 2**32 - 1)(seed, name)


def check_verbose(verbose: Any, name: str) -> None:
    make_integer_check(0)(int(verbose) if verbose is np.True_ else verbose or 0, name)


def check_class_weight_dict(class_weight: Any, name: str) -> None:
    for weight in check_scalar(class_weight, name, dict).values():
        check_non_negative(weight, name)


COMMON_CHECKS: dict[str, Check] = {
    "max_time": make_option_check(None, otherwise=check_positive),
    "n_jobs": make_option_check(None, otherwise=check_n_jobs),
    "random_state": check_seed,
    "verbose": check_verbose,
    "class_weight": make_option_check(None, "balanced", otherwise=check_class_weight_dict),
}
TABULAR_CHECKS: dict[str, Check] = COMMON_CHECKS | {
    "presentation": check_rule,
    "n_members": make_integer_check(1, MAX_MEMBERS),
    # A list is checked later, against the columns of X.
    "categorical_features": make_option_check("from_dtype", None, otherwise=lambda *_: None),
}
MLP_CHECKS: dict[str, Check] = COMMON_CHECKS | {
    "hidden_layer_sizes": check_layer_sizes,
    "activation": make_option_check(*get_args(ActivationName)),
    "solver": make_option_check(*get_args(SolverName)),
    "alpha": check_non_negative,
    "batch_size": make_option_check("auto", otherwise=check_count),
    "learning_rate": check_schedule,
    "learning_rate_init": make_option_check("auto", otherwise=check_positive),
    "power_t": check_non_negative,
    "max_iter": check_count,
    "shuffle": check_boolean,
    "tol": check_non_negative,
    "warm_start": check_boolean,
    "momentum": make_real_check(0, 1, "both"),
    "nesterovs_momentum": check_boolean,
    "early_stopping": make_option_check("auto", otherwise=check_boolean),
    "validation_fraction": make_option_check("auto", otherwise=check_fraction),
    "beta_1": check_fraction,
    "beta_2": check_fraction,
    "epsilon": check_positive,
    "n_iter_no_change": make_option_check(math.inf, otherwise=check_count),
    "max_fun": check_count,
    "presentation": check_rule,
    "safeguard": check_boolean,
    "scale": check_boolean,
    "lazy_updates": check_boolean,
    "dtype": check_dtype,
    "error_tolerance": check_non_negative,
    "stop_when_learned": check_boolean,
    "dropout": check_fraction,
    "weight_init": make_option_check(*get_args(WeightInitName), otherwise=check_positive),
    "callbacks": make_option_check(None, otherwise=check_callbacks),
}


def check_mlp_combination(params: MLPParams) -> None:
    """Raise ValueError if parameters that are valid alone cannot take effect together."""
    if params.stop_when_learned and not params.error_tolerance:
        raise ValueError("stop_when_learned=True needs an error_tolerance above 0.")
    if params.dropout and not np.size(params.hidden_layer_sizes):
        raise ValueError(f"dropout={params.dropout} needs a hidden layer to drop units from.")
    if params.solver != "lbfgs":
        return
    if params.dtype == "bfloat16":
        raise ValueError("The line search of solver='lbfgs' needs more digits than bfloat16.")
    rule = params.presentation
    is_skipping = rule not in ("auto", "standard") and type(rule) is not Standard
    if is_skipping or params.dropout or params.error_tolerance:
        raise ValueError(
            "The line search of solver='lbfgs' needs a fixed objective, so it takes no "
            "dropout, no error_tolerance and no presentation but 'auto' or 'standard'."
        )
