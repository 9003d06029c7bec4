"""Validation of an MLP's layers before export, since a user may have replaced them."""

import numpy as np

from speedmlp._input.schema import FeatureSchema
from speedmlp._mlp.model import MLPModel
from speedmlp._native import core
from speedmlp._training.layers import Layers


def copy_validated_layers(model: MLPModel, schema: FeatureSchema) -> Layers:
    """Return a float64 copy of the layers. Raise ValueError if their shapes do not fit the data."""
    coefs, intercepts = model.store.layers.coefs, model.store.layers.intercepts
    sizes = core.LayerViews(coefs, intercepts).layer_sizes
    if (sizes[0], sizes[-1]) != (schema.n_features, model.target.n_outputs):
        raise ValueError(
            f"coefs_ must map {schema.n_features} features to {model.target.n_outputs} outputs, "
            f"not {sizes[0]} to {sizes[-1]}."
        )
    return Layers([np.array(c, float) for c in coefs], [np.array(b, float) for b in intercepts])
