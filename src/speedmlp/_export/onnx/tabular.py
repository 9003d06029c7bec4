"""Export of the tabular estimators to ONNX."""

from functools import partial

import numpy as np
from onnx import ModelProto

from speedmlp._export.names import get_feature_names
from speedmlp._export.onnx.columns import add_canonical_columns
from speedmlp._export.onnx.encoder import add_fractional_indices
from speedmlp._export.onnx.graph import GraphBuilder, make_int64_array
from speedmlp._export.onnx.network import (
    add_classifier_outputs,
    add_regression_values,
    add_regressor_output,
    add_remaining_layers,
    make_metadata,
)
from speedmlp._export.onnx.trend import add_forecast, add_is_unseen
from speedmlp._input.schema import FeatureSchema
from speedmlp._native.structs import EmbeddingLayout
from speedmlp._preprocessing.targets import ClassificationTarget
from speedmlp._tabular.ensemble import Ensemble
from speedmlp._tabular.model import TabularModel
from speedmlp._training.layers import Layers

OPSET = 20  # the first with StringSplit


def export_tabular(model: TabularModel, schema: FeatureSchema, model_name: str) -> ModelProto:
    """Return an ONNX model with one input of shape (n_samples,) for each raw column."""
    graph, target = GraphBuilder(OPSET), model.target
    assert schema.table
    names = get_feature_names(schema)
    check_no_text_models(model, [names[j] for j in schema.table.source_indices])
    columns = add_canonical_columns(graph, schema.table, names)
    outputs = add_model(graph, model, columns)
    if model.forecaster and (trend := model.forecaster.trend):
        is_unseen = add_is_unseen(graph, trend, columns[trend.column_index])
        outputs = graph.add_node(
            "Where", is_unseen, add_model(graph, model.forecaster, columns), outputs
        )
    if isinstance(target, ClassificationTarget):
        add_classifier_outputs(graph, target, outputs)
    else:
        add_regressor_output(graph, target, outputs, np.float64)
    return graph.build_model(model_name, make_metadata(schema, target))


def check_no_text_models(model: TabularModel, canonical_names: list[str]) -> None:
    """Raise ValueError if the model or its forecaster tokenizes a column."""
    indices = {*model.encoder.text_models, *(model.forecaster or model).encoder.text_models}
    if names := [canonical_names[j] for j in sorted(indices)]:
        raise ValueError(
            f"The model reads the words of the columns {names}, and ONNX has no operator that "
            "tokenizes them alike. List them in categorical_features to match whole values only."
        )


def add_model(graph: GraphBuilder, model: TabularModel, columns: list[str]) -> str:
    """Return a classifier's logits or a regressor's predictions, without `model.forecaster`."""
    indices = add_fractional_indices(graph, model.encoder, columns)
    add_logits = partial(add_ensemble, graph, model.ensemble)
    if trend := model.trend:
        seconds = columns[trend.column_index]
        logits = add_forecast(graph, trend, model.ensemble, seconds, indices, add_logits)
    else:
        logits = add_logits(indices)
    if isinstance(model.target, ClassificationTarget):
        return logits
    assert model.prediction_bounds is not None
    values = add_regression_values(graph, model.target, logits)
    return graph.add_clip(values, *model.prediction_bounds)


def add_ensemble(graph: GraphBuilder, ensemble: Ensemble, indices: str) -> str:
    """Map fractional indices to the ensemble's logits, of shape (n_samples, n_outputs).

    The members' embedding tables are concatenated, so that one Gather serves them all.
    """
    members = [Layers.from_flat(each.parameters, each.layer_sizes) for each in ensemble.members]
    coefs = np.hstack([layers.coefs[0] for layers in members])
    intercepts = np.hstack([layers.intercepts[0] for layers in members])
    table = graph.add_shared_constant(id(ensemble), coefs)
    embeddings = add_embedding_sum(graph, ensemble.embedding, table, indices)
    concatenated = graph.add_node("Add", embeddings, intercepts)
    widths = make_int64_array(*(member.layer_sizes[1] for member in ensemble.members))
    parts = graph.add_multi_output_node(len(members), "Split", concatenated, widths, axis=1)
    member_logits = [
        add_remaining_layers(graph, layers, "relu", preactivations)
        for layers, preactivations in zip(members, parts, strict=True)
    ]
    mean_logits = graph.add_node("Mean", *member_logits)
    return graph.add_node("Add", mean_logits, ensemble.intercept_correction.astype(np.float32))


def add_embedding_sum(
    graph: GraphBuilder, embedding: EmbeddingLayout, table: str, indices: str
) -> str:
    """Return the sum of the features' embedding vectors, of shape (n_samples, n_units).

    `table` has the shape (n_rows, n_units), and `indices` (n_samples, n_features). The fractional
    index k + f gives the weight 1 - f to its feature's row k, and f to the next row.
    """
    first_rows, n_knots = embedding.columns[:, :2].T.astype(np.int64)
    integer_parts = graph.add_node("Floor", indices)
    fractions = graph.add_node("Sub", indices, integer_parts)
    rows = graph.add_node("Add", graph.add_cast(integer_parts, np.int64), first_rows)
    weights = graph.add_node("Sub", np.ones(1, np.float32), fractions)
    if len(interpolated := np.flatnonzero(n_knots > 1)):  # other features have integer indices
        lower_rows = graph.add_node("Gather", rows, interpolated, axis=1)
        upper_rows = graph.add_node("Add", lower_rows, make_int64_array(1))
        rows = graph.add_node("Concat", rows, upper_rows, axis=1)
        upper_weights = graph.add_node("Gather", fractions, interpolated, axis=1)
        weights = graph.add_node("Concat", weights, upper_weights, axis=1)

    def add_weighted_sum(sample_rows: str, row_weights: str) -> str:
        return graph.add_node("MatMul", row_weights, graph.add_node("Gather", table, sample_rows))

    # A single Gather would hold n_samples * n_features * n_units values: possibly gigabytes.
    return graph.add_row_scan(add_weighted_sum, np.float32, (rows, np.int64), (weights, np.float32))
