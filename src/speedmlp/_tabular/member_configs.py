"""The hyperparameters in which the ensemble's members differ. docs/tables.md gives the reasons."""

import math
from typing import NamedTuple

N_SMALL_MEMBERS = 4  # later members are twice as wide, and have twice the plateau timeout
MAX_WIDTH_MULTIPLIER = 3


class BasisScales(NamedTuple):
    """Scales of a feature's basis functions. A larger one learns faster and is regularized less."""

    segments: float  # the sum of the squared scales of the linear segments
    linear: float
    category: float
    gate: float
    relevance_exponent: float  # a feature's variance is multiplied by its relevance to this power


class MemberConfig(NamedTuple):
    hidden_sizes: tuple[int, ...]
    scales: BasisScales
    init_scale: float  # of the embedding layer's initial weights
    # These three apply to a table of the reference size; see `defaults`.
    learning_rate: float
    batch_size: int
    weight_decay_timescale: float  # the epochs in which weight decay shrinks a weight by e
    table_size_exponent: float  # the power of the embedding table's size that shortens it
    epsilon: float
    n_iter_no_change: float  # as in AutoScheduleConfig


DETAILED_CLASSIFIER = MemberConfig(
    hidden_sizes=(64,),
    scales=BasisScales(segments=5, linear=0.65, category=1.6, gate=3.8, relevance_exponent=1.15),
    init_scale=1, learning_rate=0.008, batch_size=60, epsilon=1e-3,
    weight_decay_timescale=6, table_size_exponent=1, n_iter_no_change=9,
)  # fmt: skip
SMOOTH_CLASSIFIER = MemberConfig(
    hidden_sizes=(64, 48),
    scales=BasisScales(segments=1.25, linear=0.7, category=1.4, gate=12, relevance_exponent=0.55),
    init_scale=0.55, learning_rate=0.01, batch_size=62, epsilon=8e-4,
    weight_decay_timescale=5, table_size_exponent=0.33, n_iter_no_change=9,
)  # fmt: skip
DETAILED_REGRESSOR = MemberConfig(
    hidden_sizes=(32, 32),
    scales=BasisScales(segments=2.8, linear=1.3, category=1.1, gate=10, relevance_exponent=1.15),
    init_scale=0.62, learning_rate=0.009, batch_size=84, epsilon=3e-6,
    weight_decay_timescale=28, table_size_exponent=0, n_iter_no_change=6,
)  # fmt: skip
SMOOTH_REGRESSOR = MemberConfig(
    hidden_sizes=(32, 32, 16),
    scales=BasisScales(segments=0.5, linear=1.35, category=0.9, gate=7.5, relevance_exponent=1.3),
    init_scale=0.7, learning_rate=0.0075, batch_size=64, epsilon=8e-6,
    weight_decay_timescale=48, table_size_exponent=0, n_iter_no_change=6,
)  # fmt: skip
RESIDUAL_SCALE_REGRESSOR = DETAILED_REGRESSOR._replace(hidden_sizes=(16,), learning_rate=0.01)


def get_member_config(member_index: int, is_classification: bool, n_outputs: int) -> MemberConfig:
    """Alternate between the detailed and the smooth member, since each suits different tables.

    Many outputs get wider layers, which would otherwise be a bottleneck.
    """
    classifiers = DETAILED_CLASSIFIER, SMOOTH_CLASSIFIER
    configs = classifiers if is_classification else (DETAILED_REGRESSOR, SMOOTH_REGRESSOR)
    config = configs[member_index % 2]
    width_multiplier = min(MAX_WIDTH_MULTIPLIER, math.sqrt(max(1, n_outputs / 2)))
    if member_index >= N_SMALL_MEMBERS:
        config = config._replace(
            learning_rate=0.75 * config.learning_rate, n_iter_no_change=2 * config.n_iter_no_change
        )
        width_multiplier *= 2
    hidden_sizes = tuple(16 * round(width_multiplier * size / 16) for size in config.hidden_sizes)
    return config._replace(hidden_sizes=hidden_sizes)
