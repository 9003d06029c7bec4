"""One call of an MLP estimator's `fit`, from the MLPDataset to the MLPModel."""

from collections.abc import Callable
from contextlib import suppress

from speedmlp._mlp import strategy
from speedmlp._mlp.column_pruning import EmptyColumnPruner
from speedmlp._mlp.configuration import configure_fit
from speedmlp._mlp.dataset import MLPDataset
from speedmlp._mlp.initialization import make_initial_state
from speedmlp._mlp.model import MLPModel
from speedmlp._mlp.params import FitParams
from speedmlp._mlp.resolved_params import describe_config
from speedmlp._mlp.subspace import Subspace
from speedmlp._mlp.subspace_training import SubspaceTrainer
from speedmlp._mlp.tail_limits import DISTANCES
from speedmlp._training.loop import Timer, train
from speedmlp._training.state import TrainingResult
from speedmlp.exceptions import DivergenceError

type ModelCallback = Callable[[MLPModel], bool]  # called after each epoch; True stops training


def fit_with_retries(
    params: FitParams,
    data: MLPDataset,
    validation_data: MLPDataset | None,
    previous: MLPModel | None,
    timer: Timer,
    callback: ModelCallback | None,
) -> MLPModel:
    """Fit a model, starting again at a lower rate each time an automatic one diverges."""
    *attempts, last_attempt = params, *strategy.make_retry_params(params, data)
    for attempt in attempts:
        with suppress(DivergenceError):
            return fit_model(attempt, data, validation_data, previous, timer, callback)
    return fit_model(last_attempt, data, validation_data, previous, timer, callback)


def fit_model(
    params: FitParams,
    data: MLPDataset,
    validation_data: MLPDataset | None,
    previous: MLPModel | None,
    timer: Timer,
    callback: ModelCallback | None,
) -> MLPModel:
    """Fit a model once. `previous` is the model that a warm start continues from."""
    if pruner := EmptyColumnPruner.from_dataset(params, data, validation_data, previous):
        data, previous = pruner.prune_dataset(data), pruner.prune_previous_model()
        validation_data = validation_data and pruner.prune_dataset(validation_data)
    initial = make_initial_state(params, data, previous)
    config, split = configure_fit(params, data, validation_data, initial)
    resolved_params = describe_config(params, config, split, initial.is_trained)

    def make_model(result: TrainingResult) -> MLPModel:
        model = MLPModel.from_training(result, data, resolved_params)
        if model.mean_errors is not None:
            model.mean_errors = model.mean_errors[: len(data) - data.n_replayed]
        return pruner.restore_columns(model) if pruner else model

    snapshot_callback = None if callback is None else lambda result: callback(make_model(result))
    can_project = previous is None and split.refit_indices is not None
    if can_project and (subspace := Subspace.from_dataset(params, data)):
        resolved_params["n_components"] = subspace.basis.shape[1]
        trainer = SubspaceTrainer(subspace, params, data, initial, timer, snapshot_callback)
        result = trainer.train(config)
    else:
        result = train(config, data, split, initial, timer, snapshot_callback)
    model = make_model(result)
    # Parameters that were selected by their validation score must keep that score.
    if data.scaler.heavy_tailed_columns and not split.returns_best_parameters:
        trained = initial._replace(parameters=result.parameters)
        network = trained.make_network(config.architecture, data)
        model.limit_tails(network, data, previous, len(DISTANCES))
    return model
