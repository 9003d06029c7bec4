"""The binding of the C core.

Every array must be C-contiguous and have the stated dtype. A packed array holds a network's
parameters, or values of the same shape, as bytes in the layout of one `Kernels`. A flat array is
float64 of shape (n_parameters,): each layer's row-major coef, followed by its intercept.
"""

from collections.abc import Iterable, Sequence

from speedmlp._native.deadline import Deadline
from speedmlp._native.structs import EmbeddingLayout, EpochRates, OptimizerConfig, OptimizerState
from speedmlp._types import Array, FloatArray, IndexArray, MatrixLike, PackedArray

# (offset, factor), each of shape (n_columns,): scaled = (raw - offset) * factor.
type _Scaling = tuple[FloatArray, FloatArray] | None

class NonFiniteError(ValueError):
    """The error for an X that contains NaN or infinity."""

def list_available_isas() -> list[str]:
    """Return the names of the instruction sets that this CPU supports, fastest first."""

def set_isa(name: str) -> None:
    """Select the instruction set for the process. Existing `Kernels` keep theirs.

    The default is the environment variable SPEEDMLP_ISA at import, or else the fastest.
    """

def get_isa() -> str:
    """Return the name of the selected instruction set."""

def is_bfloat16_faster() -> bool:
    """Return whether bfloat16 GEMM is faster than float32 with the selected instruction set."""

def are_all_finite(values: FloatArray) -> bool:
    """Return whether `values`, of shape (n,), contains no NaN and no infinity."""

def has_range_doubled(
    minimum: FloatArray, maximum: FloatArray, new_minimum: FloatArray, new_maximum: FloatArray
) -> bool:
    """Return whether any column's new range is more than twice its old range.

    Each argument has shape (n_columns,).
    """

def compute_fractional_indices(
    values: FloatArray, knots: FloatArray, missing_index: float = 0
) -> Array:
    """Return the fractional index of each value among the knots, as float32 of shape (n_values,).

    `knots`, of shape (n_knots,), must increase strictly. Knot k maps to k. The map is linear
    between knots and constant outside them, and NaN maps to `missing_index`.
    """

class FeatureKernels:
    """Computes the fractional indices of many features in one call.

    numeric : for each piecewise-linear feature, its index, its row of `values`, and the other
        arguments of `compute_fractional_indices`.
    mapped : for each category-mapped feature, its index, its row of `codes`, and its fractional
        index by code. A code that is out of range gets the last one.
    """

    def __init__(
        self,
        n_features: int,
        numeric: list[tuple[int, int, FloatArray, float]],
        mapped: list[tuple[int, int, Array]],
    ) -> None: ...
    def transform(self, values: FloatArray, codes: Array) -> Array:
        """Return float32 (n_samples, n_features), which is 0 for the features in neither list.

        `values` and the int32 `codes` have one column per sample.
        """

def find_tree_splits(totals: FloatArray, min_gain: float, max_splits: int) -> FloatArray:
    """Grow a regression tree best-first on ordered bins, and return its gains, of shape (n_bins,).

    `totals`, of shape (n_bins + 1, 1 + n_targets), holds the prefix sums of the weights and of the
    weighted targets. Each of at most `max_splits` splits reduces the squared error by more than
    `min_gain`. Element b of the result is the gain of the split between bins b - 1 and b, or 0.
    """

def hash_to_uniform(keys: Array, seed: int) -> FloatArray:
    """Hash each of the uint64 `keys`, of shape (n,), to a uniform number in [0, 1)."""

def shuffle(sample_indices: IndexArray, random_state: Array) -> None:
    """Shuffle `sample_indices` in place, and advance `random_state`, a uint64 of shape (1,)."""

def add_at(sums: Array, sample_indices: IndexArray, values: Array) -> None:
    """Add `values[i]` to `sums[sample_indices[i]]` for each i, like `np.add.at`.

    `sums` and `values` are one-dimensional and float32.
    """

class Matrix:
    """A view of a dense or CSR matrix, which the kernels clip and then scale as they read it.

    X : (n_rows, n_columns) float64, float32 or uint8; or uint16 embedding input in units of 1/256.
    scaling : (offset, factor) or None. For CSR, only the factor is applied.
    bounds : (2, n_columns) lower and upper clip bounds, or None. They are ignored for CSR.
    """

    def __init__(
        self, X: MatrixLike, scaling: _Scaling = None, bounds: FloatArray | None = None
    ) -> None: ...
    def accumulate_statistics(
        self, sample_weight: FloatArray | None, totals: FloatArray, hashes: Array | None = None
    ) -> bool:
        """Add the rows to `totals` in place, and return whether the sums of squares are finite.

        sample_weight : (n_rows,) or None
        totals : (6, n_columns). Row 0 is a shift, which is only read. Rows 1 to 4 are the weighted
            sum, the weighted sum of squares, the minimum and the maximum of value - shift. Row 5
            is the total weight of the nonzero values.
        hashes : (n_rows,) uint64 or None. It receives a hash that is equal for equal rows.
        """

class LayerViews:
    """Views of `coefs_` and `intercepts_`, whose shapes are checked against each other.

    `coefs[i]` has shape (layer_sizes[i], layer_sizes[i + 1]), and `intercepts[i]` has shape
    (layer_sizes[i + 1],). An array is copied only if it is not C-contiguous float64.
    """

    def __init__(self, coefs: Sequence[Array], intercepts: Sequence[Array]) -> None: ...
    @property
    def layer_sizes(self) -> list[int]:
        """The number of units in each layer, from the inputs to the outputs."""

    def predict(self, X: Matrix, hidden_activation: str, output_activation: str) -> FloatArray:
        """Return the outputs, of shape (n_rows, n_outputs), without packing the parameters.

        For a few rows this is faster than `Kernels.predict`. It raises `NonFiniteError` if X
        contains NaN or infinity.
        """

class SamplePass:
    """The samples of one call to `Kernels.forward` or `Kernels.train`, and their results.

    X : (n_rows, n_features)
    y : dense (n_rows, n_outputs), or (n_rows, 1) class indices for softmax. If it is None, so are
        `losses`, `errors` and `is_correct`.
    sample_weight : (n_rows,) or None
    sample_indices : (n_samples,) the rows to process, in order, or None for all rows.
    importance_weights : (n_samples,) float32 factors of the gradients but not the losses, or None.
    n_threads : the number of threads, which does not affect the results.
    deadline : polled during the call, which returns early once it has passed.
    """

    losses: FloatArray
    """Each sample's loss times its `sample_weight`, of shape (n_samples,)."""
    errors: Array
    """Each sample's maximum absolute output error, as float32 of shape (n_samples,)."""
    is_correct: Array
    """Whether each sample's predicted labels equal y, as uint8 of shape (n_samples,)."""

    def __init__(
        self,
        X: Matrix,
        y: Matrix | None = None,
        sample_weight: FloatArray | None = None,
        sample_indices: IndexArray | None = None,
        importance_weights: Array | None = None,
        n_threads: int = 1,
        deadline: Deadline | None = None,
    ) -> None: ...

class Kernels:
    """The C kernels for one network architecture, dtype and input format. It holds no parameters.

    layer_sizes : the number of units in each layer, from the inputs to the outputs.
    hidden_activation : "identity", "relu", "logistic" or "tanh".
    output_activation : one of those, "softmax" or "exp".
    dtype : "float32" or "float64", the precision of the parameters and the arithmetic.
    is_sparse : whether X is CSR.
    loss_code : a value of `smlp_loss` in csrc/speedmlp.h. The default is the squared error.
    loss_parameter : the loss's constant, such as the quantile.
    embedding : the layout of the first layer if X holds fractional indices, or None.
    is_mostly_zero : whether to skip the zeros of a dense X.
    """

    n_parameters: int
    """The number of weights and biases, without the padding of a packed array."""
    layout: object
    """A key that is equal for two `Kernels` only if their packed arrays are interchangeable."""

    def __init__(
        self,
        layer_sizes: Sequence[int],
        hidden_activation: str,
        output_activation: str,
        dtype: str,
        is_sparse: bool,
        loss_code: int = 1,
        loss_parameter: float = 0.0,
        embedding: EmbeddingLayout | None = None,
        is_mostly_zero: bool = False,
    ) -> None: ...
    def allocate_zeros(self) -> PackedArray:
        """Return an aligned packed array of zeros."""

    def copy(self, packed: PackedArray) -> PackedArray:
        """Return an aligned copy of a packed array."""

    def pack(
        self, layers: LayerViews, input_scaling: _Scaling = None, output_scaling: _Scaling = None
    ) -> PackedArray:
        """Convert `layers`, which act on raw values, to packed parameters for scaled values."""

    def pack_flat(self, flat: FloatArray) -> PackedArray:
        """Convert a flat array, of shape (n_parameters,), to a packed array without scaling."""

    def unpack(
        self, packed: PackedArray, input_scaling: _Scaling = None, output_scaling: _Scaling = None
    ) -> FloatArray:
        """Convert a packed array to a flat one, of shape (n_parameters,), for raw values."""

    def compute_squared_norm(self, parameters: PackedArray) -> float:
        """Return the sum of the squared weights, without the biases."""

    def build_embedding_table(self, parameters: PackedArray) -> PackedArray:
        """Return a copy of `parameters` with the embedding table as its first layer.

        These kernels must have `embedding.basis`. The result is for kernels whose basis is None.
        """

    def forward(
        self, parameters: PackedArray, sample_pass: SamplePass, outputs: Array | None = None
    ) -> None:
        """Run the forward pass, and write the results of `sample_pass` if it has a y.

        `outputs`, of shape (n_samples, n_outputs) and the kernels' dtype, receives the logits if
        the pass has a y, and otherwise the activated outputs.
        """

    def predict(
        self, parameters: PackedArray, X: Matrix, n_threads: int, output_scaling: _Scaling = None
    ) -> Array:
        """Return the outputs for all of X, of shape (n_rows, n_outputs) and the kernels' dtype.

        With `output_scaling`, which requires float32 kernels, they are unscaled and float64. In
        the default dense input format, NaN or infinity in X raises `NonFiniteError`.
        """

    def train(
        self,
        parameters: PackedArray,
        sample_pass: SamplePass,
        optimizer: OptimizerConfig,
        state: OptimizerState,
        rates: EpochRates,
    ) -> int:
        """Train on the pass's samples in order, and update `parameters` and `state` in place.

        Each sample's results in `sample_pass` are from before its batch's step. Return the number
        of samples completed, which is less than n_samples if the deadline passed.
        """

class Selector:
    """One epoch of sample selection, over state arrays that it updates in place.

    next_epoch : (n_samples,) int32, the epoch in which each sample is next presented.
    history : (n_samples,) structured array with the fields of `smlp_history`.
    random_state : (1,) uint64
    epoch : the current epoch, starting at 1.
    rule_name : "standard", "error_based", "set", "n_skip", "correct_ratio", "adaptive_skip", or
        "external" for a rule that the caller evaluates and passes to `schedule`.
    min_probability : the minimum presentation probability. Above 0, it enables bias correction.

    `smlp_rule` in csrc/selection.h documents the other parameters.
    """

    def __init__(
        self,
        next_epoch: Array,
        history: Array,
        random_state: Array,
        epoch: int,
        *,
        rule_name: str,
        min_probability: float,
        d_max: float,
        scale: float = 1,
        power: float = 1,
        rise: float = 0,
        alpha: float = 1,
        n: int = 0,
        increment: int = 0,
        decrement: int = 0,
        basic: bool = False,
        exponential: bool = False,
        by_label: bool = False,
    ) -> None: ...
    def select(self, buffer: IndexArray) -> int:
        """Write this epoch's sample indices to the start of `buffer`, and return their number.

        `buffer` has shape (n_samples,). The indices are in increasing order.
        """

    def compute_importance_weights(self, sample_indices: IndexArray, soft: bool) -> Array:
        """Return the bias correction weights, as float32 with the shape of `sample_indices`.

        A sample with presentation probability p gets 1 / p, or its square root if `soft`, divided
        by the mean of 1 / p.
        """

    def record(
        self,
        sample_indices: IndexArray,
        errors: Array,
        is_correct: Array | None = None,
        losses: FloatArray | None = None,
    ) -> float:
        """Update the history of the presented samples and, under a built-in rule, `next_epoch`.

        Each argument has shape (n_presented,); `errors` is float32 and `is_correct` is uint8.
        With bias correction, return the sum of loss / p, an unbiased estimate of the total loss.
        Without it, return the change in the sum of every sample's latest loss.
        """

    def schedule(self, sample_indices: IndexArray, values: Array, are_counts: bool) -> None:
        """Set `next_epoch` from the results of an external rule.

        `values`, float32 with the shape of `sample_indices`, holds presentation probabilities or,
        if `are_counts`, numbers of epochs to skip.
        """

class EnsembleKernels:
    """Float32 networks with the same input and outputs, each given with its packed parameters."""

    def __init__(
        self, members: Iterable[tuple[Kernels, PackedArray]], intercepts: FloatArray
    ) -> None: ...
    def predict(self, X: Array, n_threads: int) -> tuple[Array, FloatArray]:
        """Return outputs (n_members, n_samples, n_outputs), and their mean plus `intercepts`."""
