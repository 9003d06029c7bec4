"""The parameters that a call starts from: new ones, or the previous model's."""

import math

import numpy as np
from sklearn.utils import check_random_state

from speedmlp._mlp.dataset import MLPDataset
from speedmlp._mlp.model import MLPModel
from speedmlp._mlp.params import FitParams
from speedmlp._native import core
from speedmlp._native.resources import check_memory
from speedmlp._training.history import History
from speedmlp._training.layers import Layers, PackedLayers, count_parameters, draw_parameters
from speedmlp._training.selection import draw_seed
from speedmlp._training.state import InitialState
from speedmlp._types import FloatArray

SHRINK_FACTOR = 0.5
MAX_SCALE_RATIO = 10  # a column whose scale grows by more keeps its weights in scaled units


def make_initial_state(
    params: FitParams, data: MLPDataset, previous: MLPModel | None
) -> InitialState:
    if previous is None:
        random_state = check_random_state(params.random_state)
        history = History(best_loss=None if params.requires_holdout else math.inf)
        flat = initialize_parameters(params, data, random_state)
        return InitialState(flat, draw_seed(random_state), history)

    parameters: FloatArray | Layers | PackedLayers = previous.store.parameters
    if isinstance(parameters, Layers):  # the user may have edited them
        parameters.check_finite()
    keeps_moments = params.is_partial_fit or params.has_auto_schedule
    solver_state = previous.solver_state if keeps_moments else None
    if data.supersedes_previous and needs_shrink_and_perturb(params, data, previous):
        parameters, solver_state = shrink_and_perturb(params, data, previous), None
    elif params.scale and is_unedited_in_warmup(previous):
        parameters = transfer_scaled_parameters(params, data, previous)
    elif data.scaler.scaling is not previous.scaler.scaling:
        if params.scale and has_seen_only_constants(previous):
            parameters = transfer_scaled_parameters(params, data, previous)
        else:
            parameters = rescale_input_weights(data, previous)
    return InitialState(parameters, previous.seed, previous.history, solver_state)


def initialize_parameters(
    params: FitParams, data: MLPDataset, random_state: np.random.RandomState
) -> FloatArray:
    """Return new flat parameters in scaled units."""
    sizes = data.get_layer_sizes(params.hidden_sizes)
    check_memory(count_parameters(sizes))
    limits = [choose_init_limits(params, sizes, layer) for layer in range(len(sizes) - 1)]
    layers = Layers.from_flat(flat := draw_parameters(random_state, sizes, limits), sizes)
    if params.scale:
        if params.weight_init == "auto" and not params.is_partial_fit:
            baseline = data.loss.compute_baseline(data.y, data.sample_weight, sizes[-1])
            layers.intercepts[-1][:] = baseline
        is_constant = data.target.find_constant_outputs()
        layers.coefs[0][data.scaler.find_unknown_scales(params.is_partial_fit)] = 0
        layers.coefs[-1][:, is_constant] = layers.intercepts[-1][is_constant] = 0
    return flat


def choose_init_limits(params: FitParams, sizes: list[int], layer: int) -> tuple[float, float]:
    """Return the limits of one layer's uniform initial weights and biases."""
    n_inputs, n_outputs = sizes[layer : layer + 2]
    glorot = math.sqrt((2 if params.activation == "logistic" else 6) / (n_inputs + n_outputs))
    if not isinstance(params.weight_init, str):
        limit = params.weight_init
    elif params.weight_init == "he":
        limit = math.sqrt(6 / n_inputs)
    elif params.weight_init == "glorot" or not params.scale or params.is_partial_fit:
        limit = glorot
    elif layer == len(sizes) - 2:  # small, since a random initial function is only noise
        limit = glorot * max(0.15, min(1, 2 / sizes[0]))
    elif layer:
        limit = glorot * math.sqrt(2)
    else:  # steep if there are few inputs, with the units' kinks spread over the data
        limit = max(0.6 * glorot, 3.5 / n_inputs)
        return limit, limit * min(3, math.sqrt(n_inputs / 2))
    return limit, limit


def needs_shrink_and_perturb(params: FitParams, data: MLPDataset, previous: MLPModel) -> bool:
    """Return whether a warm start on all earlier rows should partly reinitialize the network.

    With further rows, the holdout would consist mostly of rows that the network has already
    fitted, and stop training too late. With y in other units, no step size suits the old weights.
    """
    old, new, has_new_units = previous.target.scaling, data.target.scaling, False
    if old and new:
        ratios = old.factor / new.factor, new.factor / old.factor, abs(new.transform(old.offset))
        has_new_units = bool(np.max(ratios) > MAX_SCALE_RATIO)
    has_grown = data.nonzero_weight_count > previous.seen.n_samples
    return params.can_reinitialize and (has_grown or has_new_units)


def shrink_and_perturb(params: FitParams, data: MLPDataset, previous: MLPModel) -> FloatArray:
    """Mix the previous parameters with new ones, to restore plasticity (Ash and Adams, 2020)."""
    shrunk = SHRINK_FACTOR * convert_to_scaled(previous, data.get_layer_sizes(params.hidden_sizes))
    noise = initialize_parameters(params, data, make_random_state(previous))
    return shrunk + math.sqrt(1 - SHRINK_FACTOR**2) * noise


def transfer_scaled_parameters(
    params: FitParams, data: MLPDataset, previous: MLPModel
) -> FloatArray:
    """Keep the previous parameters in scaled units, because the previous scaling was unreliable.

    Weights that were held at zero for lack of a scale are initialized now.
    """
    sizes = data.get_layer_sizes(params.hidden_sizes)
    layers = Layers.from_flat(flat := convert_to_scaled(previous, sizes), sizes)
    new = Layers.from_flat(initialize_parameters(params, data, make_random_state(previous)), sizes)
    inputs = previous.scaler.find_unknown_scales(is_partial_fit=True)
    outputs = previous.target.find_constant_outputs()
    layers.coefs[0][inputs] = new.coefs[0][inputs]
    layers.coefs[-1][:, outputs] = new.coefs[-1][:, outputs]
    return flat


def rescale_input_weights(data: MLPDataset, previous: MLPModel) -> Layers:
    """Shrink the raw weights of each column whose scale has jumped, or every unit would die."""
    old, new, layers = previous.scaler.scaling, data.scaler.scaling, previous.store.layers
    if not old or not new or not (has_jumped := old.factor > MAX_SCALE_RATIO * new.factor).any():
        return layers
    layers.to_native([len(has_jumped), *map(len, layers.intercepts)])  # validates the shapes
    coef = layers.coefs[0] * np.where(has_jumped, new.factor / old.factor, 1)[:, None]
    intercept = layers.intercepts[0] + np.einsum("i,ij", old.offset, layers.coefs[0] - coef)
    return Layers([coef, *layers.coefs[1:]], [intercept, *layers.intercepts[1:]])


def convert_to_scaled(model: MLPModel, layer_sizes: list[int]) -> FloatArray:
    """Return the model's parameters, flat and in its own scaled units."""
    kernels = core.Kernels(layer_sizes, "identity", "identity", "float64", False)
    views = model.store.layers.to_native(layer_sizes)
    return kernels.unpack(kernels.pack(views, model.scaler.scaling, model.target.logit_scaling))


def make_random_state(model: MLPModel) -> np.random.RandomState:
    return np.random.RandomState(model.seed % 2**32)


def is_unedited_in_warmup(model: MLPModel) -> bool:
    """Return whether the model still has a warmup buffer, and the user has not edited it."""
    seen = model.seen
    return (
        bool(seen.warmup_buffer) and seen.warmup_checksum == model.store.layers.compute_checksum()
    )


def has_seen_only_constants(model: MLPModel) -> bool:
    """Return whether the first and last layers are still zero, so that neither gets a gradient."""
    coefs, statistics = model.store.layers.coefs, model.scaler.statistics
    are_zero = not np.any(coefs[-1]) and not np.any(coefs[0])
    return bool(are_zero and statistics and statistics.is_constant.all())
