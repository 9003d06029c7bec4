"""The complete default fit against the NumPy reference, from the same configuration."""

import copy

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import logit

from speedmlp import reference
from speedmlp._mlp import dead_units
from speedmlp._mlp.configuration import configure_fit
from speedmlp._mlp.initialization import make_initial_state
from speedmlp._training.layers import Layers
from speedmlp._training.schedules import EpochResult, LinearDecayPhase
from tests.support.data import make_task
from tests.support.models import encode_targets, get_layers, predict_output_layer


def apply_scaling(values, scaling):
    return values if scaling is None else (values - scaling.offset) * scaling.factor


def train_reference(config, split, network, X, y, sample_weight):
    """Run the constant-rate phase, restore the best averaged weights, and decay on all rows."""
    optimizer, schedule = config.optimizer, config.schedule
    train_indices, validation_indices = split.training_indices, split.refit_indices
    solver = reference.Solver(
        beta_2=optimizer.beta_2,
        weight_decay=optimizer.weight_decay,
        n_warmup_steps=optimizer.n_warmup_steps,
    )
    average = reference.PolyakAverage(copy.deepcopy(network.layers))
    averaged_network = reference.Network(average.layers, "relu", network.output, network.loss)

    def compute_validation_loss():
        losses = averaged_network.score(
            averaged_network.forward(X[validation_indices])[1], y[validation_indices]
        )[0]
        if network.output == "identity":  # winsorize the largest loss
            losses = losses.clip(max=max(0.5, np.sort(losses)[-2]))
        return np.average(losses, weights=sample_weight[validation_indices])

    best_layers = copy.deepcopy(network.layers)
    schedule = schedule.set_initial_loss(compute_validation_loss())
    while not schedule.is_finished:
        solver.rate, last_rate, average.interval, average.weight = schedule.get_rates(
            len(train_indices)
        )
        epoch_arguments = (
            X[train_indices],
            y[train_indices],
            sample_weight[train_indices],
            optimizer.batch_size,
        )
        reference.run_epoch(
            network, solver, *epoch_arguments, last_rate, optimizer.even_batches, average
        )
        loss = compute_validation_loss()
        schedule = schedule.advance_epoch(
            EpochResult(len(train_indices), len(train_indices), solver.n_steps, loss)
        )
        if schedule.should_checkpoint:
            best_layers = copy.deepcopy(average.layers)
        if isinstance(schedule, LinearDecayPhase) and schedule.should_restore_best:
            network.layers = best_layers
            train_indices = np.union1d(train_indices, validation_indices)


def correct_intercepts(network, X, y, sample_weight):
    """Shift the output intercepts so that predicted and observed class frequencies match."""
    counts = np.array([sample_weight @ y, sample_weight @ network.predict(X)]) + 1
    log_odds = (
        np.log(counts) if network.output == "softmax" else logit(counts / (sample_weight.sum() + 2))
    )
    network.layers[-1][-1] += log_odds[0] - log_odds[1]


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("task", ["binary", "multiclass", "multilabel", "regression"])
def test_default_fit_matches_reference(task, weighted, rng, monkeypatch):
    monkeypatch.setattr(dead_units, "MIN_DEAD_FRACTION", 2)  # the reference has no reset
    estimator, X, y = make_task(task, 1200)
    X = (X + 0.5 * rng.normal(size=X.shape)) * [1, 10, 100, 1, 1, 1] + 50
    sample_weight = rng.uniform(1, 2, 1200) if weighted else None
    model = estimator(12, shuffle=False, dtype="float64", random_state=0)
    fit_params = model._make_fit_params(is_partial_fit=False)
    data, _ = model._make_dataset(fit_params, None, X, y, sample_weight)
    initial_state = make_initial_state(fit_params, data, None)
    config, split = configure_fit(fit_params, data, None, initial_state)
    assert config.optimizer.weight_decay > 0 < config.optimizer.n_warmup_steps
    model.fit(X, y, sample_weight)

    initial_model = copy.copy(model)
    layers = Layers.from_flat(initial_state.parameters, config.architecture.layer_sizes)
    initial_model.coefs_, initial_model.intercepts_ = layers.coefs, layers.intercepts
    settings = "relu", model.out_activation_, model.loss, config.optimizer.alpha
    network = reference.Network(get_layers(initial_model), *settings)
    inputs = apply_scaling(X, data.scaler.scaling)
    scaled_data = inputs, apply_scaling(encode_targets(model, y), data.target.scaling)
    sample_weight = np.ones(1200) if sample_weight is None else sample_weight
    network.mean_weight = sample_weight.mean()
    train_reference(config, split, network, *scaled_data, sample_weight)
    if task != "regression":
        correct_intercepts(network, *scaled_data, sample_weight)
    outputs = apply_scaling(predict_output_layer(model, X), data.target.scaling)
    assert_allclose(outputs, network.predict(inputs), atol=1e-7)
