"""The versioned state of an estimator: its parameters, its model and the user's attributes."""

from typing import Any

from sklearn.base import BaseEstimator

from speedmlp._serialization.migrations import MIGRATIONS

FORMAT_VERSION = 3
ROUTING_ATTRIBUTE = "_metadata_request"  # where scikit-learn keeps `set_fit_request` and the like


def build_state(
    estimator: BaseEstimator, saved_model: dict[str, Any] | None, derived: dict[str, Any]
) -> dict[str, Any]:
    """Return the estimator's state.

    `derived` holds the public attributes that follow from the model. They are saved only if the
    user has replaced them.
    """
    params = estimator.get_params(deep=False)
    reconstructible = params | derived
    # Callbacks may not be picklable. An unfitted estimator keeps them, for a search's workers.
    if saved_model and "callbacks" in params:
        params["callbacks"] = None
    return {
        "_format_version": FORMAT_VERSION,
        "parameters": params,
        "fit": saved_model,
        "routing": vars(estimator).get(ROUTING_ATTRIBUTE),
        "attributes": {
            name: value
            for name, value in vars(estimator).items()
            if not name.startswith("_")
            and not (name in reconstructible and value is reconstructible[name])
        },
    }


def check_format_version(state: dict[str, Any]) -> int:
    """Return the state's format version. Raise ValueError if it is newer than this code."""
    version: int = state["_format_version"]
    if version > FORMAT_VERSION:
        raise ValueError(
            f"This model was saved in format {version} by a newer speedmlp, and this version "
            f"reads formats up to {FORMAT_VERSION}. Upgrade speedmlp to open it."
        )
    return version


def migrate_state(state: dict[str, Any]) -> dict[str, Any]:
    """Convert an estimator's state to the current format."""
    for version in range(check_format_version(state), FORMAT_VERSION):
        state = MIGRATIONS[version](state)
    return state


def restore_attributes(estimator: BaseEstimator, state: dict[str, Any]) -> None:
    """Set all that `build_state` saved, other than the model."""
    vars(estimator).update(state["parameters"] | state["attributes"])
    if state["routing"] is not None:
        setattr(estimator, ROUTING_ATTRIBUTE, state["routing"])
