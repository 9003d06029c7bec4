"""Validation of OpenML responses in benchmarks.datasets, with a mock download."""

import numpy as np
import pytest
from sklearn.utils import Bunch

pd = pytest.importorskip("pandas")


@pytest.fixture
def load_mock_adult(monkeypatch):
    """A function that loads "adult" from a mock OpenML response with `name` and `n_rows`."""
    datasets = pytest.importorskip("benchmarks.datasets")

    def load_with_response(name, n_rows):
        frame = pd.DataFrame(np.arange(n_rows)[:, None].repeat(14, axis=1))
        response = Bunch(data=frame, target=frame[0] >= 16_281, details={"name": name})
        monkeypatch.setattr(datasets.datasets, "fetch_openml", lambda **_: response)
        return datasets.load_dataset("adult")

    return load_with_response


@pytest.mark.parametrize(("name", "n_rows"), [("emotions", 48_842), ("adult", 100)])
def test_load_dataset_rejects_unexpected_openml_response(name, n_rows, load_mock_adult):
    with pytest.raises(ValueError, match="OpenML 1590"):
        load_mock_adult(name, n_rows)


def test_load_dataset_uses_first_adult_rows_as_test_set(load_mock_adult):
    adult = load_mock_adult("adult", 48_842)
    assert adult.X_test[:, 0].tolist() == list(range(16_281))
    assert adult.y_train.all() and not adult.y_test.any()
