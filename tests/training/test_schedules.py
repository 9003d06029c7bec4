"""Learning rate schedules, driven by predefined loss sequences."""

import math
from itertools import chain, repeat

import numpy as np
import pytest

from speedmlp._training.schedules import (
    AutoScheduleConfig,
    ConstantRatePhase,
    EpochResult,
    LinearDecayPhase,
    SklearnSchedule,
    SklearnScheduleConfig,
)

N_ROWS, BATCH_SIZE = 1000, 10  # 100 steps per epoch
SCHEDULE_CONFIG = AutoScheduleConfig(
    learning_rate=0.1,
    batch_size=BATCH_SIZE,
    presentations_per_step=BATCH_SIZE,
    max_iter=200,
    epoch_size=N_ROWS,
    tol=0,
    n_iter_no_change=10,
    decay_length_ratio=0.8,
)


def run_schedule(schedule, losses, n_misclassified=math.inf):
    """Return the state after each epoch and each epoch's rates. The last loss is repeated."""
    states, epoch_rates = [], []
    for loss in chain(losses, repeat(losses[-1], 500)):
        epoch_rates.append(schedule.get_rates(N_ROWS))
        n_steps = len(epoch_rates) * N_ROWS // BATCH_SIZE
        schedule = schedule.advance_epoch(
            EpochResult(N_ROWS, N_ROWS, n_steps, loss, n_misclassified)
        )
        states.append(schedule)
        if schedule.is_finished:
            break
    return states, epoch_rates


def count_constant_rate_epochs(states):
    return 1 + [isinstance(state, LinearDecayPhase) for state in states].index(True)


def make_sklearn_schedule(learning_rate):
    return SklearnSchedule(SklearnScheduleConfig(1e-3, learning_rate, 0.5, 0.01, 2, N_ROWS))


def test_plateau_timeout_is_quarter_of_elapsed_epochs():
    states, _ = run_schedule(
        ConstantRatePhase(SCHEDULE_CONFIG), [0.9**epoch for epoch in range(40)]
    )
    assert count_constant_rate_epochs(states) == 40 + 11
    assert states[-1].has_converged


def test_early_plateau_uses_minimum_timeout():
    assert (
        count_constant_rate_epochs(run_schedule(ConstantRatePhase(SCHEDULE_CONFIG), [2.0, 1.0])[0])
        == 2 + 4
    )


def test_plateau_timeout_grows_with_n_iter_no_change_and_noise():
    losses = [0.9**epoch for epoch in range(20)]
    states, _ = run_schedule(
        ConstantRatePhase(SCHEDULE_CONFIG._replace(n_iter_no_change=20)), losses
    )
    assert count_constant_rate_epochs(states) == 20 + 11
    states, _ = run_schedule(ConstantRatePhase(SCHEDULE_CONFIG), losses, n_misclassified=11)
    assert count_constant_rate_epochs(states) == 20 + 11


def test_minimum_improvement_grows_with_elapsed_epochs():
    lengths = [
        count_constant_rate_epochs(
            run_schedule(
                ConstantRatePhase(SCHEDULE_CONFIG), [loss_ratio**epoch for epoch in range(110)]
            )[0]
        )
        for loss_ratio in (0.9995, 0.998, 0.99)
    ]
    assert lengths[0] <= lengths[1] < 25 < lengths[2] < 60


def test_timeout_multiplier_applies_unless_loss_rises():
    config = SCHEDULE_CONFIG._replace(timeout_multiplier=3)
    schedule = ConstantRatePhase(config).set_initial_loss(1.0)
    assert count_constant_rate_epochs(run_schedule(schedule, [1.0])[0]) == 10
    assert count_constant_rate_epochs(run_schedule(schedule, [1.1])[0]) == 4


def test_unimproved_initial_weights_decay_at_low_rate():
    states, epoch_rates = run_schedule(
        ConstantRatePhase(SCHEDULE_CONFIG).set_initial_loss(1.0), [1.1]
    )
    assert states[3].should_restore_best
    assert epoch_rates[4].initial_rate == pytest.approx(0.1 / 50)


def test_decay_restores_best_checkpoint():
    states, _ = run_schedule(ConstantRatePhase(SCHEDULE_CONFIG), [3.0, 2.0, 2.5, 1.0, 1.5])
    assert [state.should_checkpoint for state in states[:6]] == [
        True,
        True,
        False,
        True,
        False,
        False,
    ]
    assert [i for i, s in enumerate(states, 1) if getattr(s, "should_restore_best", False)] == [8]


def test_unmeasured_epoch_neither_checkpoints_nor_stops():
    states, _ = run_schedule(ConstantRatePhase(SCHEDULE_CONFIG), [1.0, *[math.nan] * 9, 1.5])
    assert count_constant_rate_epochs(states) == 11
    assert sum(state.should_checkpoint for state in states) == 1


def test_decay_is_linear_to_zero():
    """The decay takes 0.8 of the 40 epochs to the best loss; its last quarter is unbiased."""
    states, epoch_rates = run_schedule(
        ConstantRatePhase(SCHEDULE_CONFIG), [0.9**epoch for epoch in range(40)]
    )
    decay = epoch_rates[count_constant_rate_epochs(states) :]
    assert [rates.initial_rate for rates in decay] == pytest.approx(np.linspace(0.1, 0, 33)[:-1])
    assert [rates.final_rate for rates in decay] == pytest.approx(np.linspace(0.1, 0, 33)[1:])
    is_softened = [
        state.uses_soft_importance_weights(N_ROWS)
        for state in states[count_constant_rate_epochs(states) - 1 : -1]
    ]
    assert is_softened == [True] * 23 + [False] * 9


@pytest.mark.parametrize("max_iter", [2, 3, 10, 57])
def test_decay_ends_within_max_iter(max_iter):
    losses = [1e6 * 0.5**epoch for epoch in range(60)]
    states, epoch_rates = run_schedule(
        ConstantRatePhase(SCHEDULE_CONFIG._replace(max_iter=max_iter)), losses
    )
    assert len(states) == max_iter
    assert epoch_rates[-1].final_rate == 0


def test_truncated_schedule_converges_only_if_loss_flattened():
    config = SCHEDULE_CONFIG._replace(max_iter=20)
    states, _ = run_schedule(ConstantRatePhase(config), [0.95**epoch for epoch in range(20)])
    assert states[-1].has_converged
    states, _ = run_schedule(ConstantRatePhase(config), [1e3 * 0.6**epoch for epoch in range(20)])
    assert not states[-1].has_converged


def test_averaging_window_is_fraction_of_elapsed_steps():
    _, epoch_rates = run_schedule(
        ConstantRatePhase(SCHEDULE_CONFIG), [0.9**epoch for epoch in range(40)]
    )
    windows = [rates.averaging_interval / rates.averaging_weight for rates in epoch_rates[:40]]
    assert windows == pytest.approx(15 * np.arange(1, 41))


def test_sklearn_schedule_stops_after_n_iter_no_change():
    states, epoch_rates = run_schedule(
        make_sklearn_schedule("constant"), [3.0, 2.0, 1.995, 2.5, 1.99]
    )
    assert len(states) == 5
    assert {rates.initial_rate for rates in epoch_rates} == {1e-3}


def test_adaptive_schedule_divides_rate_by_five_to_minimum():
    _, epoch_rates = run_schedule(make_sklearn_schedule("adaptive"), [1.0])
    assert sorted({rates.initial_rate for rates in epoch_rates}) == pytest.approx(
        1e-3 / 5.0 ** np.r_[5:-1:-1]
    )


def test_invscaling_schedule_counts_presentations():
    _, epoch_rates = run_schedule(make_sklearn_schedule("invscaling"), [1.0])
    assert epoch_rates[2].initial_rate == pytest.approx(1e-3 / 2001**0.5)
