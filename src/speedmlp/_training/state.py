"""The state that training starts from, and the state that it ends with."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from speedmlp._native import core
from speedmlp._native.structs import OptimizerState
from speedmlp._training.dataset import Dataset
from speedmlp._training.history import History
from speedmlp._training.layers import Layers, PackedLayers
from speedmlp._training.network import Architecture, Network
from speedmlp._training.schedules import ScheduleProgress
from speedmlp._types import Array, FloatArray, PackedArray


class SolverState(NamedTuple):
    """A solver's state between calls. The moments stay packed until the model is saved."""

    solver: str
    layer_sizes: list[int]
    n_steps: int
    schedule_progress: ScheduleProgress | None  # None starts a new schedule
    moments: list[Array]
    kernels: core.Kernels | None = None  # that packed the moments; with None they are flat

    @classmethod
    def from_optimizer(
        cls,
        solver: str,
        network: Network,
        state: OptimizerState,
        progress: ScheduleProgress | None = None,
    ) -> Self:
        sizes = network.layer_sizes
        return cls(solver, sizes, state.n_steps, progress, state.moments, network.kernels)

    def unpack(self) -> Self:
        """Return the state with flat moments."""
        if self.kernels is None:
            return self
        return self._replace(moments=list(map(self.kernels.unpack, self.moments)), kernels=None)

    def pack_moments(self, kernels: core.Kernels) -> list[PackedArray]:
        """Return a copy of the moments in the layout of `kernels`."""
        if self.kernels and self.kernels.layout == kernels.layout:
            return list(map(kernels.copy, self.moments))
        return list(map(kernels.pack_flat, self.unpack().moments))


class InitialState(NamedTuple):
    """Where a call starts. Training works on copies, so a failed call changes no parameter."""

    parameters: FloatArray | Layers | PackedLayers  # new ones are flat and in scaled units
    seed: int
    history: History
    solver_state: SolverState | None = None

    @property
    def is_trained(self) -> bool:
        return not isinstance(self.parameters, np.ndarray)

    def make_network(self, architecture: Architecture, data: Dataset) -> Network:
        """Return a network with a packed copy of the parameters, in the scaled units of `data`."""
        kernels, parameters = architecture.kernels, self.parameters
        if isinstance(parameters, np.ndarray):
            return Network(*architecture, kernels.pack_flat(parameters))
        if isinstance(parameters, PackedLayers):
            if parameters.is_compatible(kernels, data.scalings):
                return Network(*architecture, kernels.copy(parameters.parameters))
            parameters = parameters.layers
        views = parameters.to_native(architecture.layer_sizes)
        return Network(*architecture, kernels.pack(views, *data.scalings))

    def make_optimizer_state(self, solver: str, network: Network) -> OptimizerState:
        """Continue from the previous moments if they are of this solver and network shape."""
        kernels, state = network.kernels, self.solver_state
        if state and state.solver == solver and state.layer_sizes == network.layer_sizes:
            return OptimizerState(state.pack_moments(kernels), state.n_steps, self.seed)
        moments = [kernels.allocate_zeros() for _ in range(1 if solver == "sgd" else 2)]
        return OptimizerState(moments, 0, self.seed)


@dataclass
class TrainingResult:
    """The outcome of a call, or a snapshot after one of its epochs."""

    parameters: Layers | PackedLayers
    history: History
    seed: int  # for the next call
    stop_reason: str | None  # None in a snapshot
    solver_state: SolverState | None = None
    mean_errors: Array | None = None  # (n_samples,), over the epochs
    pre_refit_parameters: FloatArray | None = None  # flat; see `keeps_pre_refit_parameters`
