"""Conversion of each saved format to the next. It depends on the formats only, not on the code."""

from typing import Any

import numpy as np

# Format 1 was the estimator's `__dict__`.
FORMAT_1_PARAMETERS = """
    hidden_layer_sizes activation loss solver alpha batch_size learning_rate learning_rate_init
    power_t max_iter shuffle random_state tol verbose warm_start momentum nesterovs_momentum
    early_stopping validation_fraction beta_1 beta_2 epsilon n_iter_no_change max_fun presentation
    safeguard scale lazy_updates dtype n_jobs error_tolerance stop_when_learned dropout weight_init
    max_time callbacks class_weight quantile
"""


def migrate_format_1(state: dict[str, Any]) -> dict[str, Any]:
    """Convert an estimator's state from format 1 to format 2."""
    state = dict(state)
    parameters = {name: state.pop(name) for name in FORMAT_1_PARAMETERS.split() if name in state}
    if parameters["validation_fraction"] == 0.1 and parameters["early_stopping"] == "auto":
        parameters["validation_fraction"] = "auto"  # which is what that default meant
    fit = extract_model(state) if "coefs_" in state else None
    return {
        "_format_version": 2,
        "parameters": parameters,
        "fit": fit,
        "routing": state.get("_metadata_request"),
        "attributes": {name: value for name, value in state.items() if not name.startswith("_")},
    }


def extract_model(state: dict[str, Any]) -> dict[str, Any]:
    """Remove the fitted attributes from a format 1 `state`, and return them in format 2."""
    pop = state.pop
    pop("n_layers_")
    solver, statistics = pop("_solver_state"), convert_statistics(pop("_x_statistics"))
    # The number of rows was not kept. Their total weight, or the longest epoch, estimates it.
    n_rows = max(statistics["weight"] if statistics else 0, *state["_history"]["presented"], 0)
    return {
        "header": {
            "n_features": pop("n_features_in_"),
            "feature_names": pop("feature_names_in_", None),
            "labels": pop("_column_names", None),
            "has_times": False,
        },
        "layers": {"coefs": pop("coefs_"), "intercepts": pop("intercepts_")},
        "encoder": {
            "statistics": statistics,
            "scaling": convert_scaling(pop("_x_scaling")),
            "bounds": None,
            "strays": None,
            "row_norm": 1,
            "is_like_text": False,
            "weight_at_scaling": 0,
        },
        "target": extract_target(state),
        "experience": {"n_rows": n_rows, "sketch": np.empty(0), "first_rows": None, "checksum": 0},
        "history": {
            "epochs": pop("_history"),
            "loss_curve": pop("loss_curve_"),
            "validation_losses": pop("validation_loss_curve_"),
            "validation_scores": pop("validation_scores_"),
            "best_validation_score": pop("best_validation_score_"),
            "best_loss": pop("best_loss_"),
            "loss": pop("loss_", None),
            "n_iter": pop("n_iter_"),
            "n_presented": pop("n_presented_"),
            "n_ever_presented": pop("t_"),
        },
        "seed": pop("_seed"),
        "solver": solver and {name: value for name, value in solver.items() if name != "kernels"},
        "stop_reason": None,
        "settings": {},
    }


def extract_target(state: dict[str, Any]) -> dict[str, Any]:
    """Remove the target's public attributes from a format 1 `state`, and return its record."""
    n_outputs, activation = state.pop("n_outputs_"), state.pop("out_activation_")
    if "classes_" in state:
        multilabel = activation == "logistic" and n_outputs > 1
        return {"labels": state.pop("classes_"), "multilabel": multilabel}
    scaling = state["_output_scaling"]
    if scaling is not None and activation == "exp":  # format 1 stored the scaling of the logits
        scaling = np.array([np.zeros(n_outputs), np.exp(-scaling[0])])
    return {
        "n_outputs": n_outputs,
        "activation": activation,
        "statistics": convert_statistics(state["_y_statistics"]),
        "scaling": convert_scaling(scaling),
        "weight_at_scaling": 0,
    }


def convert_statistics(rows: Any) -> dict[str, Any] | None:
    """Convert format 1 column statistics, of shape (6, n_columns), to a format 2 record."""
    if rows is None:
        return None
    names = "origin", "total", "squares", "minimum", "maximum"
    origin, total, squares, minimum, _, weight = rows
    # Nonzeros were not counted. For a column whose minimum is zero, Cauchy-Schwarz bounds them.
    raw_squares = squares + origin * (2 * total + weight * origin)
    min_nonzero = (total + weight * origin) ** 2 / np.maximum(raw_squares, 1e-300)
    nonzero = np.where(origin + minimum == 0, np.minimum(min_nonzero, weight), weight)
    return dict(zip(names, rows[:5], strict=True)) | {
        "nonzero": nonzero,
        "weight": float(weight[0]),
    }


def convert_scaling(rows: Any) -> dict[str, Any] | None:
    """Convert a format 1 scaling, of shape (2, n_columns), to a format 2 record."""
    return None if rows is None else {"offset": rows[0], "factor": rows[1]}


def migrate_format_2(state: dict[str, Any]) -> dict[str, Any]:
    """Convert an estimator's state from format 2 to format 3."""
    if model := state["fit"]:
        model = convert_tabular_model(model) if "kinds" in model else convert_mlp_model(model)
    return state | {"_format_version": 3, "fit": model}


def convert_mlp_model(model: dict[str, Any]) -> dict[str, Any]:
    """Drop the evidence about clip bounds, which `partial_fit` collects anew."""
    scaler = {key: value for key, value in model["encoder"].items() if key != "strays"}
    scaler |= {"outlier_histograms": None, "robust_scale": None}
    scaler |= {"cluster_columns": (), "heavy_tailed_columns": ()}
    header = model["header"] | {"table": None}
    return model | {"header": header, "encoder": scaler, "tail_limits": None}


def convert_tabular_model(model: dict[str, Any]) -> dict[str, Any]:
    return model | {
        "header": model["header"] | {"table": build_table_schema(model)},
        "features": list(map(convert_feature, model["features"])),
        "intervals": model["intervals"] and model["intervals"] | {"backtest": None},
        "n_presented": None,
        "text_models": [],
        "forecaster": None,
        "trend": None,
    }


def convert_feature(feature: dict[str, Any]) -> dict[str, Any]:
    """Convert a tabular feature from format 2 to format 3."""
    if "knots" not in feature:
        return feature | {"tag": "category"}
    return {
        "tag": "piecewise linear",
        "sources": (feature["source"],),
        "knots": feature["knots"],
        "missing": feature["missing"],
        "derivation": {"tag": "phase", "period": feature["period"]} if feature["period"] else None,
    }


def build_table_schema(model: dict[str, Any]) -> dict[str, Any]:
    """Return the schema of a format 2 tabular model, with one canonical column for each column."""
    used = {feature.get("source") for feature in model["features"]} | set(model["levels"])
    columns = []
    for j, kind in enumerate(model["kinds"]):
        column: dict[str, Any]
        if kind in ("text", "category"):
            column = {"kind": "category", "type": kind, "normalized": False, "text_only": False}
        elif j not in used:
            column = {"kind": "empty"}
        elif kind == "number":
            column = {"kind": "number_or_duration"}
        else:
            column = {"kind": "datetime", "has_offset": kind == "zoned time", "zone": None}
            column |= {"field_orders": (0, 1, 2), "separators": (), "century_pivot": 69}
            column |= {"accepts_integers": False, "placeholders": (), "from_text": False}
            column |= {"sentinels": ()}
        columns.append(column)
    return {"columns": columns, "unknown_rates": np.ones(len(columns))}


def migrate_unversioned_selector(state: dict[str, Any]) -> dict[str, Any]:
    """Convert the `__dict__` of a SampleSelector of version 0.2.0, whose keys the format kept."""
    attributes = dict(state)
    selection = vars(attributes.pop("_selection"))
    return {"_format_version": 2, "selection": selection, "attributes": attributes}


MIGRATIONS = {1: migrate_format_1, 2: migrate_format_2}
