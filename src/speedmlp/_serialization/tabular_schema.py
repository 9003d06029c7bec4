"""The saved form of a TabularModel. Its embedding layout is saved once, for all networks."""

from typing import Any

from speedmlp._conformal import ConformalCalibration
from speedmlp._native.structs import EmbeddingLayout
from speedmlp._serialization.codecs import (
    Codec,
    make_enum_codec,
    make_list_codec,
    make_record_codec,
    make_tagged_codec,
)
from speedmlp._serialization.common_schema import TARGET
from speedmlp._tabular.ensemble import Ensemble, Member
from speedmlp._tabular.features.categories import CategoryVocabulary
from speedmlp._tabular.features.derivations import CalendarLookup, Difference, Phase
from speedmlp._tabular.features.encoder import TabularEncoder
from speedmlp._tabular.features.fitted import (
    CategoryMappedFeature,
    PiecewiseLinearFeature,
    TextScoreFeature,
)
from speedmlp._tabular.features.text_model import TextModel
from speedmlp._tabular.forecast.backtest import Backtest
from speedmlp._tabular.forecast.trend import Trend
from speedmlp._tabular.interval_model import IntervalModel
from speedmlp._tabular.model import TabularModel
from speedmlp._tabular.residual_scale import ResidualScaleModel

DERIVATION = make_tagged_codec(
    {
        "phase": (Phase, {"period": "period"}),
        "calendar": (CalendarLookup, {"values": "values"}),
        "difference": (Difference, {}),
    }
)
FEATURE = make_tagged_codec(
    {
        "piecewise linear": (
            PiecewiseLinearFeature,
            {
                "sources": "column_indices",
                "knots": "knots",
                "missing": "missing_index",
                "derivation": ("derivation", DERIVATION),
            },
        ),
        "category": (
            CategoryMappedFeature,
            {"sources": "column_indices", "positions": "fractional_indices", "pairs": "pair_keys"},
        ),
        "text": (
            TextScoreFeature,
            {"sources": "column_indices", "score_index": "score_index", "knots": "knots"},
        ),
    }
)
TEXT_MODEL = make_record_codec(
    TextModel,
    {"tokens": "tokens", "idf": "idf", "coefs": "coefs", "category_scores": "category_scores"},
)
TEXT_MODELS = Codec(
    lambda models: [{"column_index": j} | TEXT_MODEL.encode(each) for j, each in models.items()],
    lambda saved: {each["column_index"]: TEXT_MODEL.decode(each) for each in saved},
)
VOCABULARIES = Codec(
    lambda vocabularies: {j: vocabulary.names for j, vocabulary in vocabularies.items()},
    lambda saved: {j: CategoryVocabulary(names) for j, names in saved.items()},
)
COLUMN_TYPE = make_enum_codec(
    {
        "text": "text",
        "zoned time": "datetime_tz",
        "time": "datetime",
        "number": "number",
        "category": "category",
    }
)
ENCODER = make_record_codec(
    TabularEncoder,
    {
        "features": ("features", make_list_codec(FEATURE)),
        "levels": ("vocabularies", VOCABULARIES),
        "kinds": ("column_types", make_list_codec(COLUMN_TYPE)),
        "text_models": ("text_models", TEXT_MODELS),
    },
)
EMBEDDING = make_record_codec(
    EmbeddingLayout, {"columns": "columns", "n_continuous": "n_continuous", "n_busy": "n_dense"}
)
MEMBERS = make_list_codec(
    make_record_codec(Member, {"sizes": "layer_sizes", "weights": "parameters"})
)
CALIBRATION = make_record_codec(
    ConformalCalibration,
    {
        "scores": "conformity_scores",
        "weights": "sample_weight",
        "n_independent": "independent_sample_count",
    },
)
BACKTEST = make_record_codec(
    Backtest, {"scores": "conformity_scores", "horizons": "horizons", "weights": "sample_weight"}
)
TREND = make_record_codec(
    Trend,
    {
        "column_index": "column_index",
        "feature_index": "feature_index",
        "spans": "spans",
        "step_time": "step_time",
        "step_size": "step_size",
        "slope": "slope",
        "damping": "damping",
        "start_shift": "start_shift",
        "end_shift": "end_shift",
    },
)


def serialize_tabular_model(model: TabularModel) -> dict[str, Any]:
    return ENCODER.serialize(model.encoder) | {
        "lookup": EMBEDDING.serialize(model.ensemble.embedding),
        "ensemble": serialize_ensemble(model.ensemble),
        "target": TARGET.serialize(model.target),
        "shares": model.row_frequencies,
        "stop_reason": model.stop_reason,
        "n_presented": model.n_presented,
        "bounds": model.prediction_bounds,
        "intervals": model.intervals and serialize_intervals(model.intervals),
        "forecaster": TABULAR_MODEL.serialize(model.forecaster),
        "trend": TREND.serialize(model.trend),
    }


def deserialize_tabular_model(saved: dict[str, Any]) -> TabularModel:
    embedding = EMBEDDING.deserialize(saved["lookup"])
    return TabularModel(
        encoder=ENCODER.deserialize(saved),
        ensemble=deserialize_ensemble(saved["ensemble"], embedding),
        target=TARGET.deserialize(saved["target"]),
        row_frequencies=saved["shares"],
        stop_reason=saved["stop_reason"],
        n_presented=saved["n_presented"],
        prediction_bounds=saved["bounds"],
        intervals=saved["intervals"] and deserialize_intervals(saved["intervals"], embedding),
        forecaster=TABULAR_MODEL.deserialize(saved["forecaster"]),
        trend=TREND.deserialize(saved["trend"]),
    )


def serialize_ensemble(ensemble: Ensemble) -> dict[str, Any]:
    return {"members": MEMBERS.serialize(ensemble.members), "shift": ensemble.intercept_correction}


def deserialize_ensemble(saved: dict[str, Any], embedding: EmbeddingLayout) -> Ensemble:
    return Ensemble(embedding, MEMBERS.deserialize(saved["members"]), saved["shift"])


def serialize_intervals(intervals: IntervalModel) -> dict[str, Any]:
    mean_residual, network = intervals.scale_model
    scale_model = {"mean_noise": mean_residual, "noise": network and serialize_ensemble(network)}
    backtest = {"backtest": BACKTEST.serialize(intervals.backtest)}
    return scale_model | CALIBRATION.serialize(intervals.calibration) | backtest


def deserialize_intervals(saved: dict[str, Any], embedding: EmbeddingLayout) -> IntervalModel:
    network = saved["noise"] and deserialize_ensemble(saved["noise"], embedding)
    scale_model = ResidualScaleModel(saved["mean_noise"], network)
    backtest = BACKTEST.deserialize(saved["backtest"])
    return IntervalModel(scale_model, CALIBRATION.deserialize(saved), backtest)


TABULAR_MODEL = Codec(serialize_tabular_model, deserialize_tabular_model)
