"""The public attribute `settings_`: what each "auto" resolved to."""

from typing import Any

from speedmlp._mlp.params import FitParams
from speedmlp._training.config import TrainingConfig
from speedmlp._training.schedules import SklearnSchedule
from speedmlp._training.validation import DataSplit


def describe_config(
    params: FitParams, config: TrainingConfig, split: DataSplit | None, is_trained: bool
) -> dict[str, Any]:
    """Return `settings_`. `split` is None for `partial_fit`. `is_trained` means a warm start."""
    optimizer, schedule, skipping = config.optimizer, config.schedule, config.loop.skipping
    has_rate = params.solver != "lbfgs"
    schedule_name = schedule.config.name if isinstance(schedule, SklearnSchedule) else "decay"
    validation_fraction = 0.0
    if split and split.holdout_indices is not None:
        n_holdout = len(split.holdout_indices)
        validation_fraction = n_holdout / (len(split.training_indices) + n_holdout)
    uses_bfloat16 = optimizer.mixed_precision.min_layer_width
    return {
        "batch_size": optimizer.batch_size,
        "learning_rate": schedule_name if has_rate else None,
        "learning_rate_init": float(schedule.get_rates(1).initial_rate) if has_rate else None,
        "early_stopping": split and get_stopping_name(config, split),
        "validation_fraction": validation_fraction,
        "presentation": type(skipping.rule).__name__ if skipping else "Standard",
        "weight_init": None if is_trained else get_init_name(params),
        "weight_decay": float(optimizer.weight_decay),
        "n_components": None,  # set by a fit in a subspace
        "dtype": "bfloat16" if uses_bfloat16 else config.architecture.dtype,
    }


def get_stopping_name(config: TrainingConfig, split: DataSplit) -> str:
    if split.monitors_validation:
        return "validation"
    return "rehearsal" if config.loop.cross_validates else "training_loss"


def get_init_name(params: FitParams) -> str | float:
    if params.weight_init != "auto":
        return params.weight_init
    if params.is_partial_fit or not params.scale:
        return "glorot"
    return "by_layer"
