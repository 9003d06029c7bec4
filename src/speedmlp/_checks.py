"""Validators of scalar parameters. Each takes the value and the parameter's name."""

import math
from collections.abc import Callable, Iterator, Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.utils import check_scalar

type Check = Callable[[Any, str], object]


def make_real_check(low: float = 0, high: float = math.inf, closed: str = "left") -> Check:
    """Return a check for a real number in an interval.

    `closed` names the included endpoints: "left", "right", "both" or "neither".
    """

    def check(value: Any, name: str) -> None:
        check_scalar(value, name, Real, min_val=low, max_val=high, include_boundaries=closed)
        if math.isnan(value):
            raise ValueError(f"{name} must be a number, not NaN.")

    return check


def make_integer_check(low: int, high: int | None = None) -> Check:
    """Return a check for an integer from `low` to `high` inclusive."""
    return lambda value, name: check_scalar(value, name, Integral, min_val=low, max_val=high)


def make_option_check(*options: Any, otherwise: Check | None = None) -> Check:
    """Return a check that accepts `options` and passes other non-strings to `otherwise`."""

    def check(value: Any, name: str) -> None:
        if isinstance(value, str | float | None) and value in options:
            return
        if otherwise is None or isinstance(value, str):
            condition = "" if otherwise is None else " if it is a string"
            raise ValueError(f"{name} must be one of {list(options)}{condition}, not {value!r}.")
        otherwise(value, name)

    return check


def check_boolean(value: Any, name: str) -> None:
    check_scalar(value, name, (bool, np.bool_))


check_positive = make_real_check(closed="neither")
check_non_negative = make_real_check()


def check_attributes(owner: object, checks: Mapping[str, Check]) -> None:
    """Apply each check to the attribute of the same name, if `owner` has one."""
    for name, check in checks.items():
        if hasattr(owner, name):
            if isinstance(value := getattr(owner, name), Iterator):
                raise TypeError(
                    f"{name} must not be an iterator, which can be read only once, but is "
                    f"{value!r}. Pass a list."
                )
            check(value, name)
