"""The saved records that the MLP and the tabular models share."""

from speedmlp._input.schema import FeatureSchema
from speedmlp._links import REGRESSION_LINKS
from speedmlp._preprocessing.statistics import ColumnStatistics
from speedmlp._preprocessing.targets import ClassificationTarget, RegressionTarget
from speedmlp._scaling import Scaling
from speedmlp._serialization.codecs import make_enum_codec, make_record_codec, make_union_codec
from speedmlp._serialization.table_schema import TABLE_SCHEMA

FEATURE_SCHEMA = make_record_codec(
    FeatureSchema,
    {
        "n_features": "n_features",
        "feature_names": "feature_names",
        "labels": "column_names",
        "has_times": "has_temporal_columns",
        "table": ("table", TABLE_SCHEMA),
    },
)
SCALING = make_record_codec(Scaling, {"offset": "offset", "factor": "factor"})
STATISTICS = make_record_codec(
    ColumnStatistics,
    {
        "origin": "shift",
        "total": "shifted_sum",
        "squares": "shifted_sum_of_squares",
        "minimum": "shifted_min",
        "maximum": "shifted_max",
        "nonzero": "nonzero_weight",
        "weight": "total_weight",
    },
)
TARGET = make_union_codec(
    ClassificationTarget,
    "labels",
    make_record_codec(ClassificationTarget, {"labels": "classes", "multilabel": "is_multilabel"}),
    make_record_codec(
        RegressionTarget,
        {
            "n_outputs": "n_outputs",
            "activation": ("link", make_enum_codec(REGRESSION_LINKS)),
            "statistics": ("statistics", STATISTICS),
            "scaling": ("scaling", SCALING),
            "weight_at_scaling": "weight_at_scaling",
        },
    ),
)
