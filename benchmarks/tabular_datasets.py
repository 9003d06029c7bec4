"""Public tabular datasets with their text columns and missing values, and their CV folds."""

from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
from pandas.api.types import is_numeric_dtype
from sklearn.model_selection import KFold, StratifiedKFold

SIMULATED_TABLES = ("elevators", "insurance", "kin8nm")
SMALL_TABLE_ROW_LIMIT, MEDIUM_TABLE_ROW_LIMIT = 2_500, 10_000


class Fold(NamedTuple):
    """One train/test split of a tabular dataset."""

    X_train: pd.DataFrame
    y_train: Any
    X_test: pd.DataFrame
    y_test: Any
    is_regression: bool

    def convert_dtypes(self) -> Fold:
        """Return a copy with float32 numbers, and text cast to the training set's categories."""
        dtypes = {
            name: "f4" if is_numeric_dtype(column) else column.astype("category").dtype
            for name, column in self.X_train.items()
        }
        return self._replace(X_train=self.X_train.astype(dtypes), X_test=self.X_test.astype(dtypes))

    def fill_missing_categories(self) -> Fold:
        """Return a copy in which missing text values are the category "missing"."""
        fill_values = dict.fromkeys(self.X_train.select_dtypes(exclude="number"), "missing")
        return self._replace(
            X_train=self.X_train.fillna(fill_values), X_test=self.X_test.fillna(fill_values)
        )


def list_table_names(table_directory: Path) -> list[str]:
    return sorted(path.stem for path in table_directory.glob("*.parquet"))


def read_table(name: str, table_directory: Path) -> tuple[pd.DataFrame, pd.Series]:
    """Return the features and the `target` column, which is text for classification."""
    frame = pd.read_parquet(table_directory / f"{name}.parquet")
    return frame, frame.pop("target")


def is_regression_target(y: pd.Series) -> bool:
    return is_numeric_dtype(y)


def encode_target(target: pd.Series) -> Any:
    return (
        target.to_numpy(float) if is_regression_target(target) else target.factorize(sort=True)[0]
    )


def load_holdout(name: str, table_directory: Path, is_shuffled: bool) -> Fold:
    """Return the split whose test rows are the last fifth, in file order or after a shuffle."""
    X, target = read_table(name, table_directory)
    if is_shuffled:
        X, target = (part.sample(frac=1, random_state=0) for part in (X, target))
    y, train_count = encode_target(target), int(0.8 * len(X))
    train, test = slice(train_count), slice(train_count, None)
    return Fold(X[train], y[train], X[test], y[test], is_regression_target(target))


def load_folds(name: str, table_directory: Path, fold_count: int | None = None) -> list[Fold]:
    """Return the first `fold_count` of five shuffled cross-validation folds.

    The default is five folds for a small table, three for a medium one, and otherwise one.
    """
    X, target = read_table(name, table_directory)
    is_regression = is_regression_target(target)
    y = encode_target(target)
    splitter = (KFold if is_regression else StratifiedKFold)(5, shuffle=True, random_state=0)
    fold_count = fold_count or (
        5 if len(y) < SMALL_TABLE_ROW_LIMIT else 3 if len(y) < MEDIUM_TABLE_ROW_LIMIT else 1
    )
    return [
        Fold(X.iloc[train], y[train], X.iloc[test], y[test], is_regression)
        for train, test in list(splitter.split(X, y))[:fold_count]
    ]
