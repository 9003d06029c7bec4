"""Feature importances, computed from the weights alone."""

import numpy as np

from speedmlp._input.table.schema import TableSchema
from speedmlp._tabular.ensemble import Member
from speedmlp._tabular.model import TabularModel
from speedmlp._training.layers import Layers
from speedmlp._types import Array, FloatArray


def compute_importances(model: TabularModel, schema: TableSchema) -> FloatArray:
    """Return the standard deviation of each raw column's effect on the logits, normalized to 1.

    The importances are equal if no column has any effect.
    """
    starts, members = model.ensemble.embedding.columns[:, 0], model.ensemble.members
    by_member = [compute_effect_variances(m, starts, model.row_frequencies) for m in members]
    variances = np.zeros(len(model.encoder.column_types))
    for feature, variance in zip(model.encoder.features, np.mean(by_member, axis=0), strict=False):
        variances[list(feature.column_indices)] += variance / len(feature.column_indices)
    variances = np.bincount(schema.source_indices, variances)
    stds = np.sqrt(variances) if variances.any() else np.ones(len(variances))
    return stds / stds.sum()


def compute_effect_variances(member: Member, starts: Array, frequencies: FloatArray) -> FloatArray:
    """Return the variance of the logits due to each feature, whose first embedding row is given.

    This is a first-order estimate, in which each ReLU unit is active half of the time.
    """
    table, *later = Layers.from_flat(member.parameters.astype(float), member.layer_sizes).coefs
    gradient_gram = np.eye(member.layer_sizes[-1])  # the mean outer product of the gradients
    for coef in reversed(later):
        gradient_gram = coef @ gradient_gram @ coef.T
        gradient_gram = (gradient_gram + np.diag(gradient_gram.diagonal())) / 4
    means = np.add.reduceat(frequencies[:, None] * table, starts)
    centered = table - means.repeat(np.diff(starts, append=len(table)), axis=0)
    row_variances = frequencies * (centered @ gradient_gram * centered).sum(axis=1)
    return np.add.reduceat(row_variances, starts).clip(min=0)
