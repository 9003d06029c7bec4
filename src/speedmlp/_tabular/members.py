"""Training of one member of an ensemble."""

import pickle
import time
from typing import Any, NamedTuple

import numpy as np

from speedmlp._input.sample_weight import find_weighted_indices
from speedmlp._native.deadline import Deadline
from speedmlp._native.structs import EmbeddingLayout
from speedmlp._tabular.dataset import TabularDataset
from speedmlp._tabular.defaults import configure_member
from speedmlp._tabular.embedding import EmbeddingBasis
from speedmlp._tabular.ensemble import Member, make_member_kernels
from speedmlp._tabular.member_configs import MemberConfig, get_member_config
from speedmlp._tabular.skipping import SkippingPlan
from speedmlp._training.config import MIN_EPOCH_SIZE
from speedmlp._training.history import History
from speedmlp._training.layers import Layers
from speedmlp._training.loop import Timer, train
from speedmlp._training.state import InitialState
from speedmlp._training.validation import DataSplit, split_with_holdout, split_with_validation_data
from speedmlp._types import FloatArray, IndexArray, PackedArray

SEED_MULTIPLIER = 0x9E3779B97F4A7C15  # spreads consecutive seeds over 64 bits


class MemberTrainingData(NamedTuple):
    """The inputs that all members share."""

    data: TabularDataset
    holdout_indices: IndexArray | None
    validation_data: TabularDataset | None
    basis: EmbeddingBasis
    embedding: EmbeddingLayout
    baseline_logits: FloatArray
    seed: int
    n_threads: int  # for each member
    weight_decay_factor: float = 1
    skipping: SkippingPlan | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle as one buffer. Dask would send the arrays apart, and unpack them unaligned."""
        return deserialize_training_data, (pickle.dumps(tuple(self)),)


def deserialize_training_data(payload: bytes) -> MemberTrainingData:
    return MemberTrainingData(*pickle.loads(payload))


class MemberResult(NamedTuple):
    member: Member
    stop_reason: str | None  # "converged", "max_iter" or "max_time"
    n_presented: int
    pre_refit_member: Member  # from before the holdout trained; `member` if there is no such state

    @property
    def is_complete(self) -> bool:
        """Whether training ended before the deadline."""
        return self.stop_reason != "max_time"


def train_member(
    shared: MemberTrainingData, member_index: int, deadline: Deadline
) -> MemberResult | None:
    """Return None if the deadline has already passed, except for the first member."""
    if member_index and deadline.has_passed():
        return None
    target = shared.data.target
    config = get_member_config(member_index, target.is_classification, target.n_outputs)
    timescale = config.weight_decay_timescale / shared.weight_decay_factor
    config = config._replace(weight_decay_timescale=timescale)
    return train_network(shared, config, (shared.seed + member_index) % 2**64, deadline)


def train_network(
    shared: MemberTrainingData,
    member_config: MemberConfig,
    seed: int,
    deadline: Deadline,
    n_epochs: int | None = None,
) -> MemberResult:
    """Train one embedding network, for `n_epochs` if given and otherwise until it stops early."""
    basis, norm = shared.basis.apply_scales(member_config.scales)
    data, split, embedding = (
        shared.data,
        split_samples(shared),
        shared.embedding._replace(basis=basis),
    )
    config = configure_member(
        member_config, data, split, embedding, norm, shared.n_threads, n_epochs, shared.skipping
    )
    sizes, baseline = config.architecture.layer_sizes, shared.baseline_logits
    flat = shared.basis.initialize_parameters(member_config, sizes, norm, baseline, seed)
    initial = InitialState(flat, seed * SEED_MULTIPLIER % 2**64, History())
    result = train(config, data, split, initial, Timer(time.perf_counter(), deadline))
    if result.stop_reason == "interrupted":  # only on the main thread
        raise KeyboardInterrupt

    kernels = make_member_kernels(sizes, embedding)

    def make_member(parameters: PackedArray) -> Member:
        table_parameters = kernels.unpack(kernels.build_embedding_table(parameters))
        return Member(sizes, table_parameters.astype(np.float32))

    assert isinstance(result.parameters, Layers)
    member = pre_refit_member = make_member(kernels.pack(result.parameters.to_native(sizes)))
    if result.pre_refit_parameters is not None:
        pre_refit_member = make_member(kernels.pack_flat(result.pre_refit_parameters))
    return MemberResult(member, result.stop_reason, result.history.n_presented, pre_refit_member)


def split_samples(shared: MemberTrainingData) -> DataSplit:
    """A small table is repeated within each epoch, whose fixed cost would otherwise dominate."""
    indices = find_weighted_indices(shared.data.sample_weight, len(shared.data))
    n_repeats = 1 if shared.skipping else max(1, MIN_EPOCH_SIZE // max(100, len(indices)))
    if shared.validation_data:
        return split_with_validation_data(indices.repeat(n_repeats), shared.validation_data)
    # Where a few samples have most of the gradient, their large losses are the signal.
    winsorize = not shared.skipping or shared.skipping.probabilities is None
    return split_with_holdout(
        shared.data, indices, shared.holdout_indices, n_repeats=n_repeats, winsorize=winsorize
    )
