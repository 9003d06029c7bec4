"""Numeric benchmark datasets, split into training and test sets."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from joblib import Memory
from scipy import sparse
from sklearn import datasets
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.impute import SimpleImputer
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from benchmarks.ocr import make_ocr
from benchmarks.tabular_datasets import is_regression_target, read_table

# X, y, and the number of leading rows in the predefined training split, if there is one.
type UnsplitData = tuple[Any, Any, int | None]


class OpenMLSource(NamedTuple):
    """An OpenML dataset's id, with the name and shape that the download must have."""

    id: int
    name: str
    shape: tuple[int, int]
    train_row_count: int | None = None  # in the official split
    has_test_rows_first: bool = False


OPENML_SOURCES = {
    # The row order of letter on OpenML may not match its conventional split.
    "letter": OpenMLSource(6, "letter", (20_000, 16)),
    "shuttle": OpenMLSource(40685, "shuttle", (58_000, 9), 43_500),
    "skin": OpenMLSource(1502, "skin-segmentation", (245_057, 3)),
    "adult": OpenMLSource(1590, "adult", (48_842, 14), 32_561, has_test_rows_first=True),
    "mnist": OpenMLSource(554, "mnist_784", (70_000, 784), 60_000),
    "breast_cancer_wisconsin": OpenMLSource(15, "breast-w", (699, 9)),
    "yeast_multilabel": OpenMLSource(40597, "yeast", (2_417, 103), 1_500),
    "diamonds": OpenMLSource(42225, "diamonds", (53_940, 9)),
    "california_housing": OpenMLSource(44977, "california_housing", (20_640, 8)),
    "bike_sharing": OpenMLSource(42712, "Bike_Sharing_Demand", (17_379, 12)),
}
SKLEARN_DATASETS = ("iris", "wine", "digits", "breast_cancer", "diabetes")
REGRESSION_DATASETS = ("diamonds", "california_housing", "bike_sharing", "diabetes", "smooth")
MAX_PIXEL_VALUES = {"mnist": 255, "ocr": 255, "digits": 16}


@dataclass(frozen=True)
class Dataset:
    """A named train/test split."""

    name: str
    X_train: Any
    y_train: Any
    X_test: Any
    y_test: Any
    is_regression: bool = False

    def to_scaled(self) -> Dataset:
        """Return a copy for the baselines: scaled float32 X, and standardized regression y."""
        inputs = self.X_train, self.X_test
        if sparse.issparse(self.X_train):
            X_train, X_test = map(fit_sparse_scaler(self.X_train), inputs)
        elif self.name in MAX_PIXEL_VALUES:
            X_train, X_test = (X / MAX_PIXEL_VALUES[self.name] for X in inputs)
        else:
            X_train, X_test = map(StandardScaler().fit(self.X_train).transform, inputs)
        scaled = replace(self, X_train=X_train.astype("f4"), X_test=X_test.astype("f4"))
        if not self.is_regression:
            return scaled
        mean, std = self.y_train.mean(axis=0), self.y_train.std(axis=0)
        y_train, y_test = ((y - mean) / std for y in (self.y_train, self.y_test))
        return replace(scaled, y_train=y_train.astype("f4"), y_test=y_test)


def fit_sparse_scaler(X: Any) -> Callable[[Any], Any]:
    """Return a transform that standardizes the columns of sparse `X` with magnitudes above 1."""
    needs_scaling = abs(X).max(axis=0).toarray().ravel() > 1
    if not needs_scaling.any():
        return lambda X: X
    scaler = StandardScaler().fit(X[:, needs_scaling].toarray())
    return lambda X: sparse.hstack(
        [scaler.transform(X[:, needs_scaling].toarray()), X[:, ~needs_scaling]], "csr"
    )


def make_smooth_regression(sample_count: int = 25_000) -> tuple[Any, Any]:
    """Sample a noise-free function whose three outputs have very different scales."""
    X = np.random.default_rng(0).uniform(-1, 1, (sample_count, 4))
    a, b, c, d = X.T
    return X, np.c_[1e4 * np.sin(2 * a) * np.cos(b), 1e-3 * np.exp(c * d), a * b + c**2 - d]


def read_npz(path: Path) -> UnsplitData:
    with np.load(path) as file:
        if "X" in file:
            X = file["X"]
        else:
            X = sparse.csr_matrix((file["data"], file["indices"], file["indptr"]), file["shape"])
        return X, file["y"], int(file["n_train"]) if "n_train" in file else None


def fetch_source(source: OpenMLSource) -> tuple[Any, Any]:
    """Download and verify the features and target, and move the official training rows first."""
    response = datasets.fetch_openml(data_id=source.id, as_frame=True)
    actual = response.details["name"], response.data.shape
    expected = source.name, source.shape
    if actual != expected:
        raise ValueError(f"OpenML {source.id} has name and shape {actual}; expected {expected}.")
    shift = source.train_row_count if source.has_test_rows_first else 0
    row_indices = np.roll(np.arange(len(response.data)), shift)
    return response.data.iloc[row_indices], response.target.iloc[row_indices]


def download_dataset(name: str) -> UnsplitData:
    if name == "news20":
        train, test = (
            datasets.fetch_20newsgroups_vectorized(subset=subset, normalize=False)
            for subset in ("train", "test")
        )
        X = sparse.vstack([train.data, test.data], format="csr")
        return X[:, train.data.getnnz(axis=0) >= 5], np.r_[train.target, test.target], 11_314
    if name not in OPENML_SOURCES:
        raise ValueError(
            f"Dataset {name!r} has no download source. Pass --data with a directory that "
            f"contains {name}.npz."
        )
    source = OPENML_SOURCES[name]
    frame, target = fetch_source(source)
    X = pd.get_dummies(frame).to_numpy(float)
    if name in REGRESSION_DATASETS:
        return X, target.to_numpy(float), source.train_row_count
    _, y = np.unique(target.to_numpy(str), return_inverse=True)
    return X, y.reshape(target.shape), source.train_row_count


def load_unsplit_data(name: str, data_directory: Path | None) -> UnsplitData:
    """Generate, read or download the dataset `name`."""
    if name == "ocr":
        cache = Memory(Path(datasets.get_data_home(), "speedmlp"), verbose=0)
        return *cache.cache(make_ocr)(495_000), 415_000
    if name == "smooth":
        return *make_smooth_regression(), None
    if name in SKLEARN_DATASETS:
        return *getattr(datasets, f"load_{name}")(return_X_y=True), None
    return read_npz(data_directory / f"{name}.npz") if data_directory else download_dataset(name)


def load_dataset(name: str, data_directory: Path | None = None) -> Dataset:
    """Load an unscaled dataset, with a random 80/20 split unless it has a predefined one.

    `skin_unseen` is `skin` without the test rows that duplicate a training row.
    """
    if name == "skin_unseen":
        skin = load_dataset("skin", data_directory)
        training_rows = set(map(bytes, skin.X_train))
        is_unseen = [bytes(row) not in training_rows for row in skin.X_test]
        return replace(
            skin, name=name, X_test=skin.X_test[is_unseen], y_test=skin.y_test[is_unseen]
        )
    X, y, train_row_count = load_unsplit_data(name, data_directory)
    if train_row_count is None:
        permutation = np.random.default_rng(0).permutation(len(y))
        X, y, train_row_count = X[permutation], y[permutation], int(0.8 * len(y))
    train, test = slice(train_row_count), slice(train_row_count, None)
    is_regression = name in REGRESSION_DATASETS
    if is_regression:
        y = y.astype(float)
    if name == "news20":
        X = TfidfTransformer().fit(X[train]).transform(X).astype("f4")
    elif not sparse.issparse(X) and np.isnan(X).any():
        X = SimpleImputer(strategy="median").fit(X[train].astype(float)).transform(X)
    return Dataset(name, X[train], y[train], X[test], y[test], is_regression)


def load_encoded_table(name: str, table_directory: Path) -> Dataset:
    """Load a tabular dataset, imputed and one-hot encoded. X is sparse below 5% density."""
    frame, target = read_table(name, table_directory)
    is_regression = is_regression_target(target)
    y = target.to_numpy(float) if is_regression else target.factorize(sort=True)[0]
    train, test = np.split(np.random.default_rng(0).permutation(len(y)), [int(0.8 * len(y))])
    encoder = make_column_transformer(
        (SimpleImputer(strategy="median"), make_column_selector(dtype_include="number")),
        remainder=OneHotEncoder(handle_unknown="ignore"),
        sparse_threshold=0.05,
    ).fit(frame.iloc[train])
    X_train, X_test = (encoder.transform(frame.iloc[indices]) for indices in (train, test))
    return Dataset(name, X_train, y[train], X_test, y[test], is_regression)
