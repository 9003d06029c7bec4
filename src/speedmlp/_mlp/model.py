"""A fitted MLP: all that prediction needs, and all that further training continues from."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from speedmlp._input.chunking import gather_dense, map_chunks
from speedmlp._mlp.dataset import MLPDataset
from speedmlp._mlp.parameter_store import ParameterStore
from speedmlp._mlp.predictor import Predictor
from speedmlp._mlp.seen_samples import SeenSamples
from speedmlp._mlp.tail_limits import DISTANCES, TailLimits, sum_gains
from speedmlp._preprocessing.scaler import InputScaler
from speedmlp._preprocessing.targets import RegressionTarget, Target
from speedmlp._training.history import History
from speedmlp._training.layers import Layers
from speedmlp._training.network import Network
from speedmlp._training.state import SolverState, TrainingResult
from speedmlp._types import Array, FloatArray, MatrixLike

BINARY_PROBABILITIES = "binary"  # an output "activation" that gives both classes' probabilities
MAX_GRADIENT_CHUNK_VALUES = 2**22
# Each activation's derivative, as a function of the activation's value.
ACTIVATION_DERIVATIVES: dict[str, Callable[[Array], Array]] = {
    "identity": np.ones_like,
    "logistic": lambda a: a * (1 - a),
    "tanh": lambda a: 1 - a**2,
    "relu": lambda a: a > 0,
}


@dataclass
class MLPModel:
    store: ParameterStore
    scaler: InputScaler
    target: Target
    seen: SeenSamples
    history: History
    seed: int  # of the next call
    resolved_params: dict[str, Any]  # `settings_`
    stop_reason: str | None = None
    solver_state: SolverState | None = None
    mean_errors: Array | None = None  # of each sample of the last `fit`; not saved
    tail_limits: TailLimits | None = None

    @classmethod
    def from_training(
        cls, result: TrainingResult, data: MLPDataset, resolved_params: dict[str, Any]
    ) -> Self:
        store, seen = ParameterStore(result.parameters), data.seen
        if seen.warmup_buffer:
            seen = seen._replace(warmup_checksum=store.layers.compute_checksum())
        return cls(
            store,
            data.scaler,
            data.target,
            seen,
            result.history,
            result.seed,
            resolved_params,
            result.stop_reason,
            result.solver_state,
            result.mean_errors,
        )

    def get_training_scaler(self) -> InputScaler:
        """Return `scaler` without the bounds that apply only to prediction."""
        limits = self.tail_limits
        return limits.restore_training_bounds(self.scaler) if limits else self.scaler

    def limit_tails(
        self, network: Network, data: MLPDataset, previous: Self | None, n_distances: int
    ) -> None:
        """Add the tail bounds that lower the loss of `network`, which was just trained on `data`.

        The candidates are the first `n_distances` of DISTANCES.
        """
        earlier = previous.tail_limits if previous and not data.supersedes_previous else None
        sums = np.stack([sum_gains(network, data, d) for d in DISTANCES[:n_distances]], axis=1)
        limits = TailLimits(self.scaler.heavy_tailed_columns, sums, data.seen.n_samples)
        limits = limits.add_earlier(earlier) if earlier else limits
        assert self.scaler.scaling
        self.tail_limits, self.scaler = limits.choose_bounds(self.scaler.scaling).apply(self.scaler)

    def inherit_tail_limits(self, previous: Self | None) -> None:
        """Keep the tail bounds of `previous`, after a call that added no evidence about them."""
        if previous and previous.tail_limits:
            self.tail_limits, self.scaler = previous.tail_limits.apply(self.scaler)

    def get_predictor(self, hidden: str, output: str, n_layers: int | None = None) -> Predictor:
        """Return the network with these activations, truncated to `n_layers` if that is given.

        `hidden` and `output` name activations. `output` may also be BINARY_PROBABILITIES.
        """
        return self.store.get_predictor((hidden, output, n_layers), self._make_predictor)

    def _make_predictor(
        self, is_cached: bool, hidden: str, output: str, n_layers: int | None
    ) -> Predictor:
        layers, output_scaling = self.store.layers, None
        if n_layers is not None:
            layers = Layers(layers.coefs[:n_layers], layers.intercepts[:n_layers])
        elif output == "identity":
            output_scaling = self.target.logit_scaling
        elif output == BINARY_PROBABILITIES:  # 1 - p would round a small probability to zero
            coef, intercept = np.asarray(layers.coefs[-1]), np.asarray(layers.intercepts[-1])
            coefs = [*layers.coefs[:-1], np.hstack([-coef, coef])]
            intercepts = [*layers.intercepts[:-1], np.hstack([-intercept, intercept])]
            layers, output = Layers(coefs, intercepts), "logistic"
        return Predictor(layers, (hidden, output), self.scaler, output_scaling, is_cached)

    def compute_input_gradients(
        self, X: MatrixLike, activation: str, n_jobs: int | None
    ) -> FloatArray:
        """Return the Jacobian of the logits, or of a regression's predictions, in raw units.

        The result has the shape (n_samples, n_outputs, n_features).
        """
        coefs, target, bounds = self.store.layers.coefs, self.target, self.scaler.bounds

        def compute_chunk(rows: slice) -> FloatArray:
            chunk = X[rows].astype(float)
            logits = self.get_predictor(activation, "identity").predict(chunk, n_jobs)
            jacobian = coefs[-1].T[None]
            for n_layers in range(len(coefs) - 1, 0, -1):
                hidden = self.get_predictor(activation, activation, n_layers).predict(chunk, n_jobs)
                derivatives = ACTIVATION_DERIVATIVES[activation](hidden)
                jacobian = (jacobian * derivatives[:, None]) @ coefs[n_layers - 1].T
            if isinstance(target, RegressionTarget):
                jacobian = jacobian * target.link.compute_inverse_derivative(logits)[..., None]
            if bounds is not None:
                values = gather_dense(chunk, np.arange(len(logits)))
                jacobian = jacobian * (values == values.clip(*bounds))[:, None]
            return np.array(np.broadcast_to(jacobian, (*logits.shape, X.shape[1])), float)

        values_per_row = target.n_outputs * max(map(len, coefs))
        chunk_size = max(1, MAX_GRADIENT_CHUNK_VALUES // values_per_row)
        return map_chunks(compute_chunk, X.shape[0], chunk_size)
