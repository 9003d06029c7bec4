"""The forward pass over raw X."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from speedmlp._input.chunking import CHUNK_VALUES, has_native_layout, map_chunks, to_native_layout
from speedmlp._native import core
from speedmlp._native.resources import MIN_THREAD_COST_PER_CALL, choose_thread_count
from speedmlp._preprocessing.clipping import clip_and_center_sparse
from speedmlp._preprocessing.scaler import InputScaler
from speedmlp._scaling import Scaling
from speedmlp._training.layers import Layers
from speedmlp._training.network import estimate_forward_cost, estimate_input_cost
from speedmlp._types import Array, MatrixLike, PackedArray

MAX_UNPACKED_ROWS = 4
MAX_UNPACKED_WEIGHTS = 20_000  # one row reads these faster than a packed pass can be set up
PACKING_COST = 16  # multiply-adds per weight

type Postprocessor = Callable[[Array], Array]


@dataclass
class Predictor:
    """A network over raw X. It packs its parameters when that first pays off, and keeps them.

    The outputs are float32 if X is float32 and there is no `output_scaling`, and otherwise
    float64. The scalings do not change the function: they keep float32 arithmetic well centered.
    """

    layers: Layers
    activations: tuple[str, str]  # hidden, output
    scaler: InputScaler
    output_scaling: Scaling | None = None
    is_cached: bool = False  # whether later calls will reuse the packed parameters

    def __post_init__(self) -> None:
        self.views = core.LayerViews(self.layers.coefs, self.layers.intercepts)
        self.layer_sizes = self.views.layer_sizes
        n_weights = sum(map(np.size, self.layers.coefs))
        self.packs_for_one_row = self.is_cached and n_weights > MAX_UNPACKED_WEIGHTS
        self.packed: dict[tuple[bool, bool], tuple[core.Kernels, PackedArray]] = {}

    def predict(
        self, X: MatrixLike, n_jobs: int | None, postprocess: Postprocessor | None = None
    ) -> Array:
        """Return the outputs. `postprocess` is applied by chunk, so they are never all held."""
        is_dense, is_float32, n_rows = isinstance(X, np.ndarray), X.dtype.char == "f", X.shape[0]
        if not is_dense and not np.isfinite(X.data).all():
            raise core.NonFiniteError
        should_pack = n_rows > MAX_UNPACKED_ROWS or (is_float32 and self.packs_for_one_row)
        if not should_pack or (not is_dense and self.is_packing_slower(X)):
            outputs = self.views.predict(self.make_matrix(X, None), *self.activations)
            return self.finalize_outputs(outputs, is_float32, postprocess)

        # The thread thresholds count training work, of which a forward pass is a third.
        row_cost = estimate_forward_cost(estimate_input_cost(X), self.layer_sizes) / 3
        if n_rows * row_cost < MIN_THREAD_COST_PER_CALL:
            outputs = self.predict_packed(X, is_float32, 1)
            return self.finalize_outputs(outputs, is_float32, postprocess)

        def predict_chunk(rows: slice) -> Array:
            chunk = X if n_rows <= chunk_size else X[rows]
            n_threads = choose_thread_count(n_jobs, 1000 * row_cost, chunk.shape[0] * row_cost)
            outputs = self.predict_packed(chunk, is_float32, n_threads)
            return self.finalize_outputs(outputs, is_float32, postprocess)

        copies_input = not has_native_layout(X) or (not is_dense and self.scaler.bounds is not None)
        copies_output = not is_dense or postprocess or self.output_scaling
        values_per_row = max(
            self.layer_sizes[-1] if copies_output else 1, X.size // n_rows if copies_input else 1
        )
        chunk_size = max(1, CHUNK_VALUES // values_per_row)
        return map_chunks(predict_chunk, n_rows, chunk_size)

    def predict_packed(self, X: MatrixLike, is_float32: bool, n_threads: int) -> Array:
        """Predict with the packed kernels. The parameters are packed once per dtype and format."""
        is_dense = isinstance(X, np.ndarray)
        is_float32 = is_float32 and (is_dense or not self.scaler.needs_sparse_transform(X))
        scalings = (self.scaler.scaling, self.output_scaling) if is_float32 else (None, None)
        if (is_float32, is_dense) not in self.packed:
            dtype = "float32" if is_float32 else "float64"
            kernels = core.Kernels(self.layer_sizes, *self.activations, dtype, not is_dense)
            self.packed[is_float32, is_dense] = kernels, kernels.pack(self.views, *scalings)
        kernels, parameters = self.packed[is_float32, is_dense]
        return kernels.predict(parameters, self.make_matrix(X, scalings[0]), n_threads, scalings[1])

    def make_matrix(self, X: MatrixLike, scaling: Scaling | None) -> core.Matrix:
        """Return the core's view of X, clipped to the scaler's bounds."""
        if isinstance(X, np.ndarray):
            return core.Matrix(to_native_layout(X), scaling, self.scaler.bounds)
        return core.Matrix(to_native_layout(clip_and_center_sparse(X, self.scaler.bounds)), scaling)

    def finalize_outputs(
        self, outputs: Array, is_float32: bool, postprocess: Postprocessor | None
    ) -> Array:
        """Cast to float32 if X was float32 and there is no `output_scaling`, then postprocess."""
        if is_float32 and self.output_scaling is None:
            outputs = outputs.astype(np.float32, copy=False)
        if np.count_nonzero(np.isfinite(outputs)) < outputs.size:  # faster than `all` for one row
            self.layers.check_finite()
            raise ValueError(
                "Input X contains values too large to predict from: the outputs overflow "
                f"{'float32' if is_float32 else 'float64'}. Clip or rescale them."
            )
        return postprocess(outputs) if postprocess else outputs

    def is_packing_slower(self, X: MatrixLike) -> bool:
        """Return whether packing the first layer costs more than predicting this sparse X."""
        sizes = self.layer_sizes
        cost = X.shape[0] * estimate_forward_cost(estimate_input_cost(X), sizes)
        return bool(cost < PACKING_COST * sizes[0] * sizes[1])
