"""The assembly of a full `fit`'s configuration, from `strategy` and `defaults`."""

from speedmlp._mlp import defaults, strategy
from speedmlp._mlp.dataset import MLPDataset
from speedmlp._mlp.params import FitParams
from speedmlp._training.config import TrainingConfig, build_config
from speedmlp._training.state import InitialState
from speedmlp._training.validation import DataSplit


def configure_fit(
    params: FitParams, data: MLPDataset, validation_data: MLPDataset | None, initial: InitialState
) -> tuple[TrainingConfig, DataSplit]:
    """Split the samples, and resolve every "auto"."""
    trainable = strategy.find_trainable_indices(params, data)
    split = strategy.split_samples(params, data, trainable, validation_data, initial.seed)
    summary = defaults.DataSummary.from_dataset(params, data, len(trainable))
    loop = strategy.choose_loop(params, data, split, initial)
    weight_decay = strategy.choose_weight_decay(params, data, split.training_indices)
    optimizer = defaults.choose_optimizer(params, summary, weight_decay, loop.skipping is not None)
    config = build_config(
        defaults.choose_network(params, summary, optimizer),
        optimizer,
        defaults.choose_schedule(params, summary),
        loop,
        len(split.training_indices),
        split.monitors_validation,
    )
    return config, split
