"""The parts that the MLP and tabular graphs share: dense layers, outputs and metadata.

Logits are float32 tensors of shape (n_samples, n_outputs), in scaled units.
"""

from typing import Any

import numpy as np

from speedmlp._export.names import get_class_names, get_feature_names
from speedmlp._export.onnx.graph import GraphBuilder, make_int64_array
from speedmlp._input.schema import FeatureSchema
from speedmlp._preprocessing.targets import ClassificationTarget, RegressionTarget, Target
from speedmlp._training.layers import Layers
from speedmlp._types import Array

ACTIVATION_OPERATORS = {
    "identity": "Identity",
    "logistic": "Sigmoid",
    "tanh": "Tanh",
    "relu": "Relu",
    "softmax": "Softmax",
    "exp": "Exp",
}


def add_remaining_layers(
    graph: GraphBuilder, layers: Layers, activation: str, first_preactivations: str
) -> str:
    """Add the layers after the first, and return the logits."""
    value = first_preactivations
    for coef, intercept in zip(layers.coefs[1:], layers.intercepts[1:], strict=True):
        hidden = graph.add_node(ACTIVATION_OPERATORS[activation], value)
        value = add_dense_layer(graph, coef, intercept, hidden)
    return value


def add_dense_layer(graph: GraphBuilder, coef: Array, intercept: Array, inputs: str) -> str:
    """Return `inputs @ coef + intercept`, in float32."""
    return graph.add_node("Gemm", inputs, coef.astype(np.float32), intercept.astype(np.float32))


def add_regression_values(graph: GraphBuilder, target: RegressionTarget, logits: str) -> str:
    """Convert logits to float64 predictions of the same shape, in the units of y."""
    value = graph.add_cast(logits, np.float64)
    if target.logit_scaling:
        offset, factor = target.logit_scaling
        value = graph.add_node("Add", graph.add_node("Div", value, factor), offset)
    return graph.add_node(ACTIVATION_OPERATORS[target.link.activation], value)


def add_regressor_output(
    graph: GraphBuilder, target: RegressionTarget, values: str, dtype: Any
) -> None:
    """Expose `values` as the output "prediction", of shape (n_samples,) for a single target."""
    values = graph.add_cast(values, dtype)
    if target.n_outputs == 1:
        graph.add_output(
            graph.add_node("Squeeze", values, make_int64_array(1)), "prediction", dtype
        )
    else:
        graph.add_output(values, "prediction", dtype, target.n_outputs)


def add_classifier_outputs(
    graph: GraphBuilder, target: ClassificationTarget, logits: str, is_invalid: str | None = None
) -> None:
    """Add the outputs "label" and "probabilities".

    `is_invalid` is a mask of shape (n_samples, 1). Its rows get NaN probabilities and a sentinel
    label, which is -1 if the target is multilabel.
    """
    n_classes = len(target.classes)
    if target.is_binary:
        logits = graph.add_node("Concat", graph.add_node("Neg", logits), logits, axis=1)
    probabilities = graph.add_node(ACTIVATION_OPERATORS[target.link.activation], logits)
    if target.is_multilabel:
        is_positive = graph.add_node("Greater", logits, np.zeros(1, np.float32))
        indices = graph.add_cast(is_positive, np.int64)
    else:
        indices = graph.add_node("ArgMax", logits, axis=1, keepdims=1)
    if is_invalid:
        indices = graph.add_node("Where", is_invalid, make_int64_array(-1), indices)
        nan = np.full(1, np.nan, np.float32)
        probabilities = graph.add_node("Where", is_invalid, nan, probabilities)

    if target.is_multilabel:
        graph.add_output(indices, "label", np.int64, n_classes)
    else:
        labels = make_labels_with_sentinel(target)
        indices = graph.add_node("Squeeze", indices, make_int64_array(1))
        graph.add_output(graph.add_node("Gather", labels, indices), "label", labels.dtype)
    graph.add_output(probabilities, "probabilities", np.float32, n_classes)


def make_labels_with_sentinel(target: ClassificationTarget) -> Array:
    """Return the class labels, followed by a sentinel value that differs from all of them.

    Boolean labels become integers, since their type has no third value.
    """
    labels = np.array(target.classes.tolist())
    if labels.dtype.kind == "f":
        return np.append(labels, np.nan)
    if labels.dtype.kind in "biu":
        labels = labels.astype(np.uint64 if labels.dtype.kind == "u" else np.int64)
        candidates = -np.arange(1, len(labels) + 2).astype(labels.dtype)
        return np.append(labels, candidates[~np.isin(candidates, labels)][0])
    names, sentinel = get_class_names(target), ""
    while sentinel in names:
        sentinel += "?"
    return np.array([*names, sentinel], object)


def make_metadata(schema: FeatureSchema, target: Target) -> dict[str, list[str]]:
    """Return the feature names and, for a classifier, the class names."""
    metadata = {"feature_names": get_feature_names(schema)}
    if isinstance(target, ClassificationTarget):
        metadata["classes"] = get_class_names(target)
    return metadata
