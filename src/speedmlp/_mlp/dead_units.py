"""Reinitialization of ReLU units that a high learning rate has deactivated for good."""

from dataclasses import dataclass

import numpy as np

from speedmlp._native.structs import OptimizerState
from speedmlp._training.callbacks import EpochCallback
from speedmlp._training.layers import Layers
from speedmlp._training.network import Network
from speedmlp._types import Array, FloatArray

MAX_DEAD_ACTIVITY = 0.01  # a unit's mean squared bias gradient, over the layer's mean
MIN_DEAD_FRACTION = 0.1  # of a layer, for a reset
FIRST_CHECK_STEPS, CHECK_INTERVAL_STEPS = 300, 50


@dataclass
class DeadUnitReset(EpochCallback):
    """Resets dead units during the constant-rate phase, which few features make common."""

    seed: int
    n_reserved_units: int = 0  # the first ones of each layer, which are inactive on purpose
    next_check_step: int = FIRST_CHECK_STEPS

    def begin_constant_rate_epoch(
        self, network: Network, optimizer_state: OptimizerState, n_steps: int
    ) -> None:
        if n_steps >= self.next_check_step:
            reset_dead_units(network, optimizer_state, self.seed, self.n_reserved_units)
            self.next_check_step = n_steps + CHECK_INTERVAL_STEPS


def reset_dead_units(
    network: Network, adam_state: OptimizerState, seed: int, n_reserved_units: int = 0
) -> None:
    """Give each dead unit the difference of two active units' inputs, and zero outgoing weights.

    The network's function does not change. Its Polyak average and Adam's second moments are
    updated to match.
    """
    assert adam_state.averaged_parameters is not None
    kernels, sizes = network.kernels, network.layer_sizes
    packed_arrays = adam_state.moments[1], network.parameters, adam_state.averaged_parameters
    flat_arrays = [kernels.unpack(packed_arrays[0])]
    second_moments = Layers.from_flat(flat_arrays[0], sizes)
    if not (dead_masks := find_dead_units(second_moments, n_reserved_units)):
        return
    flat_arrays += map(kernels.unpack, packed_arrays[1:])
    current, average = (Layers.from_flat(flat, sizes) for flat in flat_arrays[1:])
    rng = np.random.default_rng([seed, adam_state.n_steps])
    for layer, is_dead in dead_masks.items():
        active = np.flatnonzero(~is_dead)
        activity = second_moments.intercepts[layer][active]
        a, b = rng.choice(active, (2, np.count_nonzero(is_dead)), p=activity / activity.sum())
        for values, averages in zip(
            get_incoming(current, layer), get_incoming(average, layer), strict=True
        ):
            values[is_dead] = averages[is_dead] = (values[a] - values[b]) / 2**0.5
        current.coefs[layer + 1][is_dead] = average.coefs[layer + 1][is_dead] = 0
        # With second moments near zero, Adam's first steps would be huge.
        for moments in (*get_incoming(second_moments, layer), second_moments.coefs[layer + 1]):
            moments[is_dead] = moments[active].mean(axis=0)
    for packed, flat in zip(packed_arrays, flat_arrays, strict=True):
        packed[:] = kernels.pack_flat(flat)


def find_dead_units(second_moments: Layers, n_reserved_units: int) -> dict[int, Array]:
    """Return a mask for each hidden layer that has enough dead units and two active ones."""
    masks = (
        (activity < MAX_DEAD_ACTIVITY * activity.mean())
        & (np.arange(len(activity)) >= n_reserved_units)
        for activity in second_moments.intercepts[:-1]
    )
    return {
        layer: is_dead
        for layer, is_dead in enumerate(masks)
        if is_dead.mean() >= MIN_DEAD_FRACTION and np.sum(~is_dead) >= n_reserved_units + 2
    }


def get_incoming(layers: Layers, layer: int) -> tuple[FloatArray, FloatArray]:
    """Return views of a layer's weights and biases, indexed by unit on axis 0."""
    return layers.coefs[layer].T, layers.intercepts[layer]
