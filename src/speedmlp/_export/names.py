"""Feature and class names as strings, for exports and plots."""

from speedmlp._input.schema import FeatureSchema
from speedmlp._preprocessing.targets import ClassificationTarget


def get_feature_names(schema: FeatureSchema) -> list[str]:
    """Return the column names, or scikit-learn's defaults x0, x1, ... if there are none."""
    if schema.feature_names is not None:
        return list(map(str, schema.feature_names))
    return schema.column_names or [f"x{j}" for j in range(schema.n_features)]


def get_class_names(target: ClassificationTarget) -> list[str]:
    """Return each class label as a string. Bytes are decoded as UTF-8."""
    return [
        label.decode(errors="replace") if isinstance(label, bytes) else str(label)
        for label in target.classes
    ]
