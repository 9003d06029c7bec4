"""SampleSelectors that version 0.2.0 pickled after ten epochs. The file must not be regenerated."""

import pickle
from pathlib import Path

import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tests.support.serialization import round_trip_pickle

SAVED_FILE = Path(__file__).parent / "saved" / "selectors_0_2_0.pkl"


@pytest.mark.parametrize("is_resaved", [False, True])
@pytest.mark.parametrize("rule_name", ["set", "auto_n_skip"])
def test_saved_selector_resumes_with_same_selections(rule_name, is_resaved):
    errors_by_epoch, cases = pickle.loads(SAVED_FILE.read_bytes())
    payload, expected_selections = cases[rule_name]
    selector = round_trip_pickle(pickle.loads(payload)) if is_resaved else pickle.loads(payload)
    for errors, expected in zip(errors_by_epoch, expected_selections, strict=True):
        indices, weights = selector.select()
        assert_array_equal(indices, expected[0])
        assert_allclose(weights, expected[1], rtol=1e-6)
        selector.update(indices, errors[indices], errors[indices] < 0.1)
