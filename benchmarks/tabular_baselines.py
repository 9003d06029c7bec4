"""Factories that return a default tabular model, and the fold converted to its input format."""

from collections.abc import Callable
from functools import partial
from typing import Any

from joblib import cpu_count

from benchmarks.tabular_datasets import Fold
from speedmlp import SpeedTabularClassifier, SpeedTabularRegressor

type ModelAndFold = tuple[Any, Fold]
type ModelFactory = Callable[[Fold], ModelAndFold]


def make_speedmlp(fold: Fold, n_members: int = 4) -> ModelAndFold:
    estimator_class = SpeedTabularRegressor if fold.is_regression else SpeedTabularClassifier
    return estimator_class(n_members, n_jobs=cpu_count(), random_state=0), fold


def make_lightgbm(fold: Fold) -> ModelAndFold:
    from lightgbm import LGBMClassifier, LGBMRegressor

    estimator_class = LGBMRegressor if fold.is_regression else LGBMClassifier
    return estimator_class(n_jobs=cpu_count(), verbose=-1), fold.convert_dtypes()


def make_xgboost(fold: Fold) -> ModelAndFold:
    from xgboost import XGBClassifier, XGBRegressor

    estimator_class = XGBRegressor if fold.is_regression else XGBClassifier
    return estimator_class(n_jobs=cpu_count(), enable_categorical=True), fold.convert_dtypes()


def get_text_columns(fold: Fold) -> list[str]:
    return list(fold.X_train.select_dtypes(exclude="number"))


def make_catboost(fold: Fold) -> ModelAndFold:
    from catboost import CatBoostClassifier, CatBoostRegressor

    estimator_class = CatBoostRegressor if fold.is_regression else CatBoostClassifier
    logging_options = {"verbose": False, "allow_writing_files": False}
    model = estimator_class(
        thread_count=cpu_count(), cat_features=get_text_columns(fold), **logging_options
    )
    return model, fold.fill_missing_categories()


def make_chimeraboost(fold: Fold) -> ModelAndFold:
    from chimeraboost import ChimeraBoostClassifier, ChimeraBoostRegressor

    estimator_class = ChimeraBoostRegressor if fold.is_regression else ChimeraBoostClassifier
    model = estimator_class(
        thread_count=cpu_count(), cat_features=get_text_columns(fold), random_state=0
    )
    return model, fold.fill_missing_categories()


def make_realmlp(fold: Fold) -> ModelAndFold:
    from pytabkit import RealMLP_TD_Classifier, RealMLP_TD_Regressor

    estimator_class = RealMLP_TD_Regressor if fold.is_regression else RealMLP_TD_Classifier
    medians = fold.X_train.median(numeric_only=True)  # RealMLP rejects missing numeric values
    fold = fold._replace(X_train=fold.X_train.fillna(medians), X_test=fold.X_test.fillna(medians))
    model = estimator_class(device="cpu", n_threads=cpu_count(), random_state=0, verbosity=0)
    return model, fold.fill_missing_categories().convert_dtypes()


BASELINE_FACTORIES: dict[str, ModelFactory] = {
    "LightGBM": make_lightgbm,
    "XGBoost": make_xgboost,
    "CatBoost": make_catboost,
    "ChimeraBoost": make_chimeraboost,
    "RealMLP": make_realmlp,
}


def make_speedmlp_factories(member_counts: list[int]) -> dict[str, ModelFactory]:
    return {
        f"speedmlp, {count}": partial(make_speedmlp, n_members=count) for count in member_counts
    }
