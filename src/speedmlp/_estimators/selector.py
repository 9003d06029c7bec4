"""The implementation of SampleSelector."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_random_state

from speedmlp._checks import check_boolean, make_integer_check
from speedmlp._serialization.migrations import migrate_unversioned_selector
from speedmlp._serialization.selector_schema import deserialize_selection, serialize_selection
from speedmlp._serialization.state import FORMAT_VERSION, check_format_version
from speedmlp._training.selection import (
    DEFAULT_MIN_PROBABILITY,
    SelectionState,
    SkippingConfig,
    check_rule,
    draw_seed,
    make_rule,
)
from speedmlp._types import FloatArray, IndexArray
from speedmlp.rules import Rule


class SampleSelector:
    """Speed training for any iterative learner: it selects the samples that each epoch presents.

    Parameters
    ----------
    n_samples : int
        The size of the training set.
    rule : str or Rule, default="auto"
        As the estimators' `presentation`. "auto" is SET.
    safeguard : bool, default=True
        Give every sample a minimum probability, and return importance weights that remove the
        bias of skipping.
    shuffle : bool, default=True
        Return each epoch's samples in random order.
    random_state : int, RandomState or None, default=None
        Seeds the selection and the shuffling.

    Examples
    --------
    >>> selector = SampleSelector(4, "set", safeguard=False, shuffle=False)
    >>> indices, weights = selector.select()
    >>> selector.update(indices, [0.0, 0.5, 0.0, 0.9])
    >>> selector.select()[0]
    array([1, 3])
    """

    def __init__(
        self,
        n_samples: int,
        rule: str | Rule = "auto",
        *,
        safeguard: bool = True,
        shuffle: bool = True,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        make_integer_check(1)(n_samples, "n_samples")
        check_rule(rule, "rule")
        check_boolean(safeguard, "safeguard")
        check_boolean(shuffle, "shuffle")
        config = SkippingConfig(make_rule(rule), DEFAULT_MIN_PROBABILITY * safeguard)
        seed = draw_seed(check_random_state(random_state))
        self._state = SelectionState(n_samples, config, shuffle, seed)

    def select(self) -> tuple[IndexArray, FloatArray]:
        """Begin an epoch. Return the indices to present, possibly none, and weights with mean 1."""
        indices = self._state.select().copy()
        weights = self._state.compute_importance_weights(indices)
        return indices, np.ones(len(indices)) if weights is None else weights.astype(float)

    def update(
        self, indices: ArrayLike, errors: ArrayLike, correct: ArrayLike | None = None
    ) -> None:
        """Report the errors of presented samples. A sample that is not reported is selected again.

        `correct` says which predicted labels were right, for rules with `correct="winner"`.
        """
        indices = np.asarray(indices)
        if indices.size and indices.dtype.kind not in "iu":
            raise TypeError(f"indices must be integers, not {indices.dtype}.")
        errors = np.ascontiguousarray(errors, np.float32)
        if errors.ndim != 1 or np.any(errors < 0):
            raise ValueError("errors must contain one non-negative absolute error per sample.")
        is_correct = None if correct is None else np.ascontiguousarray(correct, bool).view(np.uint8)
        self._state.record(np.ascontiguousarray(indices, np.int64), errors, is_correct)

    def __getstate__(self) -> dict[str, Any]:
        return {
            "_format_version": FORMAT_VERSION,
            "selection": serialize_selection(self._state),
            "attributes": {name: value for name, value in vars(self).items() if name != "_state"},
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "_format_version" not in state:
            state = migrate_unversioned_selector(state)
        check_format_version(state)
        vars(self).update(state["attributes"], _state=deserialize_selection(state["selection"]))
