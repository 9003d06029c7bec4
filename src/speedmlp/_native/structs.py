"""Python counterparts of the C core's structs. `csrc/speedmlp.h` documents the fields."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from speedmlp._types import Array, PackedArray


class EmbeddingLayout(NamedTuple):
    """The layout of a first layer that looks each feature up in an embedding table.

    A feature owns consecutive table rows: one per knot, one per category, and a gate. Features
    are ordered so that the kernels can treat three ranges differently: those below `n_continuous`
    may have fractional indices, and those from `n_dense` on are usually at their mode.
    """

    columns: Array  # (n_features, 4) int32: first row, n_knots, n_categories, mode index
    n_continuous: int
    n_dense: int
    basis: Array | None = None  # (n_rows, 3) float32: scale, mean, linear term; for training only

    @property
    def n_rows(self) -> int:
        """The number of rows of the embedding table."""
        return int(self.columns[-1, :3].sum()) + 1


class MixedPrecisionConfig(NamedTuple):
    """Which matrix products round their operands to bfloat16."""

    min_layer_width: int = 0  # narrower layers stay in float32; 0 disables bfloat16
    includes_forward: bool = False  # if False, only the backward products are rounded


class OptimizerConfig(NamedTuple):
    """Optimizer settings that are constant during a fit."""

    solver: str
    batch_size: int
    alpha: float = 0
    momentum: float = 0
    nesterov: bool = False
    beta_1: float = 0
    beta_2: float = 0
    epsilon: float = 0
    dropout: float = 0
    error_tolerance: float = 0
    lazy: bool = False  # update only the first-layer rows that a sparse batch touches
    even_batches: bool = False  # equalize the batch sizes instead of ending with a short batch
    weight_decay: float = 0  # decoupled, as in AdamW
    n_warmup_steps: int = 0
    mean_sample_weight: float = 0  # normalizes the objective; 0 uses each batch's own mean
    mixed_precision: MixedPrecisionConfig = MixedPrecisionConfig()

    def compute_penalty(self, squared_norm: float, n_samples: int, total_weight: float) -> float:
        """Return the L2 term of an epoch's mean loss. Every batch adds alpha / 2 * squared_norm."""
        n_batches = math.ceil(n_samples / self.batch_size)
        return self.alpha / 2 * squared_norm * n_batches / total_weight


class EpochRates(NamedTuple):
    """The learning rate, which moves linearly over one epoch, and the Polyak averaging rate."""

    initial_rate: float
    final_rate: float
    averaging_interval: int = 1  # steps between two updates of the average
    averaging_weight: float = 0  # of the current parameters in each update


@dataclass
class OptimizerState:
    """The optimizer's mutable state, which every training pass updates in place."""

    moments: list[PackedArray]
    n_steps: int = 0
    seed: int = 0  # of the dropout masks
    averaged_parameters: PackedArray | None = None  # the Polyak average, if one is kept
