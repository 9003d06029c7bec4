"""The tabular provider of defaults: a MemberConfig adapted to the size of the table."""

import numpy as np

from speedmlp._native.structs import EmbeddingLayout, OptimizerConfig
from speedmlp._tabular.member_configs import MemberConfig
from speedmlp._tabular.skipping import SkippingPlan
from speedmlp._training.config import (
    MIN_EFFECTIVE_BATCH_SIZE,
    LoopOptions,
    NetworkOptions,
    ScheduleOptions,
    TrainingConfig,
    build_config,
    choose_mixed_precision,
)
from speedmlp._training.dataset import Dataset
from speedmlp._training.network import GATHER_COST
from speedmlp._training.schedules import WARMUP_STEPS
from speedmlp._training.validation import DataSplit

# A MemberConfig is tuned for this table. The settings follow power laws from there, without
# which a small table is regularized too much, and a wide one trains at too high a rate.
REFERENCE_SAMPLES, REFERENCE_EMBEDDING_ROWS, REFERENCE_NORM = 8000, 500, 4
BATCH_SIZE_EXPONENT, TIMESCALE_EXPONENT, NORM_EXPONENT = 0.45, 0.33, 1.1
MAX_DECAY_PER_STEP = 0.004  # with more, a table of a few rows underfits or diverges
MIN_BATCH_SIZE, MAX_BATCH_SIZE = 16, 512
BETA_1, BETA_2 = 0.85, 0.975
DECAY_LENGTH_RATIO = 1.15
MAX_EPOCHS, TOLERANCE = 200, 1e-5


def configure_member(
    member: MemberConfig,
    data: Dataset,
    split: DataSplit,
    embedding: EmbeddingLayout,
    input_norm: float,
    n_threads: int,
    n_epochs: int | None,
    skipping: SkippingPlan | None,
) -> TrainingConfig:
    """Configure one network. With `n_epochs` it decays over so many, without early stopping."""
    rate = member.learning_rate * (REFERENCE_NORM / max(input_norm, 2)) ** NORM_EXPONENT
    network = NetworkOptions(
        layer_sizes=[embedding.n_rows, *member.hidden_sizes, data.target.n_outputs],
        loss=data.loss,
        input_cost=GATHER_COST * len(embedding.columns),
        n_jobs=n_threads,
        embedding=embedding,
    )
    schedule = ScheduleOptions(
        name="decay" if n_epochs else "auto",
        learning_rate=rate,
        max_iter=n_epochs or MAX_EPOCHS,
        tol=TOLERANCE,
        n_iter_no_change=member.n_iter_no_change,
        decay_length_ratio=DECAY_LENGTH_RATIO,
        requires_plateau=True,
    )
    loop = LoopOptions(
        skipping=skipping and skipping.config,
        cross_validates=split.validator is None,
        keeps_pre_refit_parameters=not data.target.is_classification,  # for the intervals
    )
    epoch_fraction = skipping.epoch_fraction if skipping else 1
    optimizer = choose_optimizer(member, data, embedding, rate, epoch_fraction)
    epoch_size = round(epoch_fraction * len(split.training_indices))
    return build_config(network, optimizer, schedule, loop, epoch_size, split.monitors_validation)


def choose_optimizer(
    member: MemberConfig,
    data: Dataset,
    embedding: EmbeddingLayout,
    rate: float,
    epoch_fraction: float,
) -> OptimizerConfig:
    n_samples, effective_size = data.nonzero_weight_count, data.effective_sample_size
    relative_size = effective_size / REFERENCE_SAMPLES
    batch_size = 8 * round(
        member.batch_size * (epoch_fraction * relative_size) ** BATCH_SIZE_EXPONENT / 8
    )
    batch_size = int(np.clip(batch_size, MIN_BATCH_SIZE, MAX_BATCH_SIZE))
    batch_size = max(batch_size, MIN_EFFECTIVE_BATCH_SIZE * int(n_samples / effective_size))
    timescale = member.weight_decay_timescale * relative_size**TIMESCALE_EXPONENT
    timescale *= (REFERENCE_EMBEDDING_ROWS / embedding.n_rows) ** member.table_size_exponent
    return OptimizerConfig(
        solver="adam",
        batch_size=batch_size,
        beta_1=BETA_1,
        beta_2=BETA_2,
        epsilon=member.epsilon,
        even_batches=True,
        weight_decay=min(MAX_DECAY_PER_STEP, batch_size / (n_samples * timescale)) / rate,
        n_warmup_steps=WARMUP_STEPS,
        mean_sample_weight=0 if data.sample_weight is None else 1,
        mixed_precision=choose_mixed_precision(data.target.is_classification),
    )
