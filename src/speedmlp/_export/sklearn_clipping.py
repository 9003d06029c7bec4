"""Input clipping as scikit-learn transformers, which skl2onnx converts and pickle loads alone.

The only such transformer that clips is `MinMaxScaler`, and it has one range for all columns. So
each side takes two steps: an affine map that sends every column's bound to 1, and its inverse.
"""

from typing import Any

import numpy as np
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler

from speedmlp._preprocessing.scaler import InputScaler
from speedmlp._types import FloatArray

# Infinity, relative to a column's magnitude. It and its inverse are far from float32's limits.
UNBOUNDED_RATIO = 2.0**64


def make_clipping_pipeline(mlp: Any, scaler: InputScaler) -> Pipeline:
    """Return a pipeline that densifies X, clips it to `scaler.bounds`, and applies `mlp`."""
    assert scaler.bounds is not None
    n_features = mlp.n_features_in_
    dense = ColumnTransformer([("all", "passthrough", slice(0, n_features))], sparse_threshold=0)
    dense.fit(np.zeros((1, n_features)))
    if hasattr(mlp, "feature_names_in_"):
        dense.feature_names_in_ = vars(mlp).pop("feature_names_in_")
    magnitudes = np.ones(n_features)
    if scaler.scaling:  # powers of two, so that an unbounded column is not rounded
        magnitudes = np.exp2(np.log2(abs(scaler.scaling.offset) + 1 / scaler.scaling.factor) // 1)
    steps = [("dense", dense)]
    for side, sign, bounds in zip(("lower", "upper"), (-1, 1), scaler.bounds, strict=True):
        if np.isfinite(bounds).any():
            clip, restore = make_clipping_steps(bounds, sign, magnitudes)
            steps += [(f"clip_{side}", clip), (f"restore_{side}", restore)]
    return Pipeline([*steps, ("mlp", mlp)])


def make_clipping_steps(
    bounds: FloatArray, sign: int, magnitudes: FloatArray
) -> tuple[MinMaxScaler, StandardScaler]:
    """Return two scalers that together clip to lower (`sign=-1`) or upper (`sign=1`) `bounds`.

    `magnitudes` is the typical absolute value of each column.
    """
    bounds = bounds.clip(-UNBOUNDED_RATIO * magnitudes, UNBOUNDED_RATIO * magnitudes)
    # The origin is 0 wherever 0 is within the bound, so that a distant bound costs no precision.
    distances = sign * np.where(bounds == 0, magnitudes, abs(bounds))
    origins, row = bounds - distances, np.zeros((1, len(bounds)))
    clip = MinMaxScaler((-UNBOUNDED_RATIO, 1), clip=True).fit(row)
    clip.scale_, clip.min_ = 1 / distances, -origins / distances
    restore = StandardScaler().fit(row)
    restore.scale_, restore.mean_ = clip.scale_, clip.min_
    return clip, restore
