"""Export of the MLP estimators to ONNX."""

from typing import Any

import numpy as np
from onnx import ModelProto

from speedmlp._export.layers import copy_validated_layers
from speedmlp._export.onnx.graph import GraphBuilder, make_int64_array
from speedmlp._export.onnx.network import (
    add_classifier_outputs,
    add_dense_layer,
    add_regression_values,
    add_regressor_output,
    add_remaining_layers,
    make_metadata,
)
from speedmlp._input.schema import FeatureSchema
from speedmlp._mlp.model import MLPModel
from speedmlp._preprocessing.scaler import InputScaler
from speedmlp._preprocessing.targets import ClassificationTarget
from speedmlp._training.layers import Layers

OPSET = 17


def export_mlp(
    model: MLPModel, schema: FeatureSchema, activation: str, dtype: np.dtype[Any], model_name: str
) -> ModelProto:
    """Return an ONNX model whose input is raw X, of `dtype` and shape (n_samples, n_features).

    `activation` is that of the hidden layers. The layers compute in float32.
    """
    if dtype not in (np.float32, np.float64):
        raise ValueError(f"dtype must be float32 or float64, not {dtype}.")
    graph, target, layers = GraphBuilder(OPSET), model.target, copy_validated_layers(model, schema)
    X = graph.add_input("X", dtype, schema.n_features)
    inputs = add_scaler(graph, model.scaler, layers, X, dtype)
    if target.logit_scaling:
        offset, factor = target.logit_scaling
        layers.coefs[-1] *= factor
        layers.intercepts[-1] = (layers.intercepts[-1] - offset) * factor
    preactivations = add_dense_layer(graph, layers.coefs[0], layers.intercepts[0], inputs)
    logits = add_remaining_layers(graph, layers, activation, preactivations)

    # Clipping and activations can hide a non-finite input, and a huge one can overflow the logits.
    is_invalid = graph.add_node(
        "Or", add_non_finite_mask(graph, X), add_non_finite_mask(graph, logits)
    )
    if isinstance(target, ClassificationTarget):
        add_classifier_outputs(graph, target, logits, is_invalid)
    else:
        values = add_regression_values(graph, target, logits)
        values = graph.add_node("Where", is_invalid, np.full(1, np.nan), values)
        add_regressor_output(graph, target, values, dtype)
    return graph.build_model(model_name, make_metadata(schema, target))


def add_scaler(graph: GraphBuilder, scaler: InputScaler, layers: Layers, X: str, dtype: Any) -> str:
    """Scale and clip X in `dtype`, and then cast it to float32, which suffices in scaled units.

    The first of `layers` is converted in place from raw to scaled units.
    """
    value, bounds = X, scaler.bounds
    if scaler.scaling:
        offset, factor = np.array(scaler.scaling, dtype)
        value = graph.add_node("Mul", graph.add_node("Sub", value, offset), factor)
        bounds = None if bounds is None else (bounds - offset) * factor
        layers.intercepts[0] += offset @ layers.coefs[0]
        layers.coefs[0] /= factor[:, None]
    if bounds is not None:
        value = graph.add_clip(value, *bounds.astype(dtype))
    return graph.add_cast(value, np.float32)


def add_non_finite_mask(graph: GraphBuilder, matrix: str) -> str:
    """Return a mask of shape (n_samples, 1) of the rows that contain NaN or infinity."""
    differences = graph.add_node("Sub", matrix, matrix)  # 0 if finite, and otherwise NaN
    return graph.add_node("IsNaN", graph.add_node("ReduceSum", differences, make_int64_array(1)))
