"""The keys of the saved form. Changing them requires a new FORMAT_VERSION and a migration."""

import pandas as pd

from speedmlp import SpeedMLPClassifier, SpeedMLPRegressor
from tests.support.data import make_task
from tests.support.tables import fit_tabular, make_parsed_table, make_shop_table

# Each record's path, and its keys in alphabetical order.
MLP_KEYS = {
    "": "_format_version attributes fit parameters routing",
    "/fit": (
        "encoder experience header history layers seed settings solver stop_reason tail_limits "
        "target"
    ),
    "/fit/layers": "coefs intercepts",
    "/fit/encoder": (
        "bounds cluster_columns heavy_tailed_columns is_like_text outlier_histograms "
        "robust_scale row_norm scaling statistics weight_at_scaling"
    ),
    "/fit/encoder/statistics": "maximum minimum nonzero origin squares total weight",
    "/fit/encoder/scaling": "factor offset",
    "/fit/encoder/outlier_histograms": "keys nearest_outliers recent_fractions sums y_shift",
    "/fit/encoder/robust_scale": "deviation_fraction median squared_scale",
    "/fit/target": "activation labels multilabel n_outputs scaling statistics weight_at_scaling",
    "/fit/target/statistics": "maximum minimum nonzero origin squares total weight",
    "/fit/target/scaling": "factor offset",
    "/fit/experience": "checksum first_rows n_rows sketch",
    "/fit/history": (
        "best_loss best_validation_score epochs loss loss_curve n_ever_presented n_iter "
        "n_presented validation_losses validation_scores"
    ),
    "/fit/history/epochs": (
        "learning_rate loss presented seconds validation_loss validation_score"
    ),
    "/fit/solver": "moments n_steps schedule sizes solver",
    "/fit/solver/schedule": "best_loss factor n_bad_epochs n_presented",
    "/fit/tail_limits": "bounds columns n_samples sums training_bounds",
    "/fit/header": "feature_names has_times labels n_features table",
    "/fit/experience/first_rows": "X weights y",
}
TABULAR_KEYS = {
    "": "_format_version attributes fit parameters routing",
    "/fit": (
        "bounds ensemble features forecaster header intervals kinds levels lookup n_presented "
        "shares stop_reason target text_models trend"
    ),
    "/fit/features": "derivation knots missing pairs positions score_index sources tag",
    "/fit/features/derivation": "period tag values",
    "/fit/text_models": "category_scores coefs column_index idf tokens",
    "/fit/lookup": "columns n_busy n_continuous",
    "/fit/ensemble": "members shift",
    "/fit/ensemble/members": "sizes weights",
    "/fit/target": "activation n_outputs scaling statistics weight_at_scaling",
    "/fit/target/statistics": "maximum minimum nonzero origin squares total weight",
    "/fit/target/scaling": "factor offset",
    "/fit/intervals": "backtest mean_noise n_independent noise scores weights",
    "/fit/intervals/noise": "members shift",
    "/fit/intervals/noise/members": "sizes weights",
    "/fit/forecaster": (
        "bounds ensemble features forecaster intervals kinds levels lookup n_presented shares "
        "stop_reason target text_models trend"
    ),
    "/fit/forecaster/features": (
        "derivation knots missing pairs positions score_index sources tag"
    ),
    "/fit/forecaster/features/derivation": "period tag values",
    "/fit/forecaster/text_models": "category_scores coefs column_index idf tokens",
    "/fit/forecaster/lookup": "columns n_busy n_continuous",
    "/fit/forecaster/ensemble": "members shift",
    "/fit/forecaster/ensemble/members": "sizes weights",
    "/fit/forecaster/target": "activation n_outputs scaling statistics weight_at_scaling",
    "/fit/forecaster/target/statistics": "maximum minimum nonzero origin squares total weight",
    "/fit/forecaster/target/scaling": "factor offset",
    "/fit/forecaster/intervals": "backtest mean_noise n_independent noise scores weights",
    "/fit/forecaster/intervals/noise": "members shift",
    "/fit/forecaster/intervals/noise/members": "sizes weights",
    "/fit/forecaster/intervals/backtest": "horizons scores weights",
    "/fit/forecaster/trend": (
        "column_index damping end_shift feature_index slope spans start_shift step_size step_time"
    ),
    "/fit/header": "feature_names has_times labels n_features table",
    "/fit/header/table": "columns unknown_rates",
    "/fit/header/table/columns": (
        "accepts_integers century_pivot decimal_marks field_orders from_text has_offset kind "
        "max_fraction normalized notation placeholders sentinels separators text_only type unit"
        " zone"
    ),
}
# Their keys are public names or column indices.
OPEN_RECORDS = "parameters", "attributes", "settings", "levels"


def iter_key_paths(value, path=""):
    """Yield (path, key) for each key of the nested dicts. A list's items share its path."""
    if isinstance(value, list | tuple):
        for item in value:
            yield from iter_key_paths(item, path)
    elif isinstance(value, dict):
        for key, item in value.items():
            yield path, key
            if key not in OPEN_RECORDS:
                yield from iter_key_paths(item, f"{path}/{key}")


def collect_keys(*models):
    keys = {}
    for path, key in iter_key_paths([model.__getstate__() for model in models]):
        keys.setdefault(path, set()).add(key)
    return {path: " ".join(sorted(names)) for path, names in keys.items()}


def fit_mlp_models():
    _, X, y = make_task("regression", 500)
    X[0, 0], X[:, 1] = -9999, X[:, 1] ** 9  # a sentinel and a heavy tail
    regressor = SpeedMLPRegressor(4, max_iter=2, random_state=0).fit(X, y).partial_fit(X, y)
    classifier = SpeedMLPClassifier(4, random_state=0).partial_fit(X[:4], [0] * 4, classes=[0, 1])
    return regressor, classifier


def fit_tabular_model():
    X, y = make_shop_table(2000)
    X["note"] = [f"{'high' if value > 3 else 'low'} order no {i}" for i, value in enumerate(y)]
    return fit_tabular(X.assign(due=X.when + pd.to_timedelta(X["count"] * 99, "D")), y)


def test_mlp_saved_keys_are_unchanged():
    assert collect_keys(*fit_mlp_models()) == MLP_KEYS


def test_column_saved_keys_are_unchanged():
    columns = fit_tabular(*make_parsed_table()).__getstate__()["fit"]["header"]["table"]["columns"]
    assert {column.pop("kind"): " ".join(sorted(column)) for column in columns} == {
        "number": "decimal_marks max_fraction notation placeholders unit",
        "code_or_number": "decimal_marks max_fraction notation placeholders unit",
        "datetime": (
            "accepts_integers century_pivot field_orders from_text has_offset placeholders "
            "sentinels separators zone"
        ),
        "duration": "field_orders from_text placeholders",
        "ordinal": "names",
        "boolean": "",
        "vector": "length",
        "empty": "",
    }


def test_tabular_saved_keys_are_unchanged():
    assert collect_keys(fit_tabular_model()) == TABULAR_KEYS
