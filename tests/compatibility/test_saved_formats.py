"""Models saved by released versions. The files in saved/ must never be regenerated."""

import pickle
from pathlib import Path

from numpy.testing import assert_allclose, assert_equal

from tests.support.models import predict_continuous
from tests.support.serialization import round_trip_pickle

SAVED_DIRECTORY = Path(__file__).parent / "saved"


def test_format_1_models_load_and_continue_training():
    X, cases = pickle.loads((SAVED_DIRECTORY / "format_1_kinds.pkl").read_bytes())
    for case_name, (model, targets, expected, attributes) in cases.items():
        model = round_trip_pickle(model)
        assert_allclose(predict_continuous(model, X), expected, rtol=1e-9, err_msg=case_name)
        assert_equal({name: getattr(model, name) for name in attributes}, attributes, case_name)
        assert (model.settings_, model.stop_reason_) == ({}, None)
        assert model.set_params(warm_start=True).fit(X, targets).t_ > attributes["t_"]


def test_format_1_partial_fit_resumes():
    X, cases = pickle.loads((SAVED_DIRECTORY / "format_1.pkl").read_bytes())
    for model, targets, expected, expected_after_update in cases:
        assert_allclose(predict_continuous(model, X), expected, rtol=1e-9)
        assert len(model.history_["loss"]) == model.n_iter_
        model.partial_fit(X, targets)
        assert_allclose(predict_continuous(model, X), expected_after_update, rtol=1e-4)


def test_format_2_models_load_and_continue_training():
    cases = pickle.loads((SAVED_DIRECTORY / "format_2.pkl").read_bytes())
    for case_name, (model, X, targets, method, expected) in cases.items():
        assert_allclose(
            getattr(model, method)(X), expected, rtol=1e-4, atol=1e-5, err_msg=case_name
        )
        if targets is not None:
            n_presented = model.t_
            assert model.partial_fit(X, targets).t_ > n_presented
