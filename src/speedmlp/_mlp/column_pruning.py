"""Training on only the non-empty columns of a wide sparse X, such as hashed text.

Lazy updates never change the other columns' weights, so the engine need not see them.
"""

import math
import mmap
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from speedmlp._mlp.dataset import MLPDataset
from speedmlp._mlp.model import MLPModel
from speedmlp._mlp.parameter_store import ParameterStore
from speedmlp._mlp.params import FitParams
from speedmlp._preprocessing.scaler import InputScaler
from speedmlp._training.layers import Layers
from speedmlp._training.state import SolverState
from speedmlp._types import FloatArray, IndexArray

MIN_EMPTY_COLUMNS = 2000  # and they must be the majority


@dataclass
class EmptyColumnPruner:
    """Removes the empty columns before training, and restores them in the result."""

    columns: IndexArray  # those that are kept
    scaler: InputScaler  # this and the next two describe all columns
    layer_sizes: list[int]
    previous: MLPModel | None
    is_partial_fit: bool

    @classmethod
    def from_dataset(
        cls,
        params: FitParams,
        data: MLPDataset,
        validation_data: MLPDataset | None,
        previous: MLPModel | None,
    ) -> Self | None:
        """Return None if pruning would save little, or if every weight may change."""
        scaler, n_columns = data.scaler, data.X.shape[1]
        if n_columns <= MIN_EMPTY_COLUMNS or not (data.is_sparse and params.uses_lazy_updates):
            return None
        is_warming_up = data.seen.warmup_buffer or (previous and previous.seen.warmup_buffer)
        if is_warming_up or not scaler.scaling:
            return None
        assert scaler.statistics
        is_used = scaler.scaling.offset != 0
        is_used[data.X.indices] = is_used[list(scaler.heavy_tailed_columns)] = True
        if previous and not params.is_partial_fit:  # a warm start may shrink every learned weight
            is_used |= scaler.statistics.nonzero_weight > 0
        if previous and validation_data:
            is_used[validation_data.X.indices] = True
        columns = np.flatnonzero(is_used)
        if not 0 < len(columns) < min(n_columns / 2, n_columns - MIN_EMPTY_COLUMNS):
            return None
        sizes = data.get_layer_sizes(params.hidden_sizes)
        return cls(columns, scaler, sizes, previous, params.is_partial_fit)

    def prune_dataset(self, data: MLPDataset) -> MLPDataset:
        scaler = data.scaler.select_columns(self.columns)
        return replace(data, X=data.X[:, self.columns], scaler=scaler)

    def prune_previous_model(self) -> MLPModel | None:
        """Return `previous` with its weights, moments and scaler restricted to `columns`."""
        if not (model := self.previous):
            return None
        layers, sizes = model.store.layers, self.layer_sizes
        layers.to_native(sizes)  # validates the shapes
        first_coef = np.asarray(layers.coefs[0])[self.columns]
        if state := self.get_previous_solver_state():
            moments = [
                np.append(self.get_first_coef(flat)[self.columns], flat[sizes[0] * sizes[1] :])
                for flat in state.moments
            ]
            state = state._replace(layer_sizes=[len(self.columns), *sizes[1:]], moments=moments)
        return replace(
            model,
            store=ParameterStore(Layers([first_coef, *layers.coefs[1:]], layers.intercepts)),
            scaler=model.scaler.select_columns(self.columns),
            solver_state=state,
        )

    def get_previous_solver_state(self) -> SolverState | None:
        """Return the solver state of `previous` with flat moments, if its layer sizes match."""
        state = self.previous and self.previous.solver_state
        return state.unpack() if state and state.layer_sizes == self.layer_sizes else None

    def get_first_coef(self, flat: FloatArray) -> FloatArray:
        """Return a view of the first layer's weights in an unpruned flat vector."""
        return Layers.from_flat(flat, self.layer_sizes).coefs[0]

    def restore_columns(self, model: MLPModel) -> MLPModel:
        """Expand a model that was trained on the kept columns to all columns.

        A pruned column has its weights from `previous`, or zeros. The arrays of `previous` may be
        overwritten; see `get_writable_buffer`.
        """
        pruned, (n_features, n_units) = model.store.layers, self.layer_sizes[:2]
        previous_coef = self.previous and self.previous.store.layers.coefs[0]
        first_coef = self.get_writable_buffer(previous_coef, (n_features, n_units))
        first_coef[self.columns] = pruned.coefs[0]
        layers = Layers([first_coef, *pruned.coefs[1:]], pruned.intercepts)
        return replace(
            model,
            store=ParameterStore(layers, owns_buffers=True),
            scaler=self.scaler,
            solver_state=model.solver_state and self.restore_solver_state(model.solver_state),
        )

    def restore_solver_state(self, state: SolverState) -> SolverState:
        """Expand the moments to all columns. Only `partial_fit` keeps those of pruned columns."""
        previous, state, moments = self.get_previous_solver_state(), state.unpack(), []
        n_features, n_units = self.layer_sizes[:2]
        n_pruned, n_full = len(self.columns) * n_units, n_features * n_units
        continues = self.is_partial_fit and previous and previous.solver == state.solver
        for i, pruned in enumerate(state.moments):
            previous_moment = previous.moments[i] if previous and continues else None
            flat = self.get_writable_buffer(previous_moment, (n_full + len(pruned) - n_pruned,))
            self.get_first_coef(flat)[self.columns] = pruned[:n_pruned].reshape(-1, n_units)
            flat[n_full:] = pruned[n_pruned:]
            moments.append(flat)
        return state._replace(layer_sizes=self.layer_sizes, moments=moments)

    def get_writable_buffer(self, previous_values: Any, shape: tuple[int, ...]) -> FloatArray:
        """Return a writable copy of `previous_values`, or zeros of `shape` if that is None.

        In `partial_fit`, return `previous_values` itself if the previous model owns its buffers.
        """
        if previous_values is None:
            # Untouched pages cost nothing. `np.zeros` requests huge pages, which all get touched.
            buffer = mmap.mmap(-1, 8 * math.prod(shape), access=mmap.ACCESS_COPY)
            return np.frombuffer(buffer).reshape(shape)
        if self.is_partial_fit and self.previous and self.previous.store.owns_buffers:
            return previous_values  # a copy would take longer than the step
        return np.array(previous_values, float, order="C")
