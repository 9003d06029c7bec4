"""Detection of diverged training, to which a fit at an automatic rate responds by restarting."""

from functools import cached_property
from typing import NoReturn

from speedmlp._input.sample_weight import limit_indices
from speedmlp._native import core
from speedmlp._training.config import TrainingConfig
from speedmlp._training.dataset import Dataset
from speedmlp._training.layers import Layers, PackedLayers
from speedmlp._training.network import Network
from speedmlp._training.schedules import SklearnSchedule
from speedmlp._training.state import InitialState
from speedmlp._types import IndexArray, PackedArray
from speedmlp.exceptions import DivergenceError

MAX_LOSS_GROWTH = 1e6
MAX_FINAL_LOSS, MAX_FINAL_LOSS_AFTER_DECAY = 1e4, 1  # in scaled units
MAX_EVALUATED_SAMPLES = 20_000


class DivergenceMonitor:
    """Raises DivergenceError if the loss explodes. Create it before the network's first step."""

    def __init__(
        self,
        config: TrainingConfig,
        data: Dataset,
        training_indices: IndexArray,
        network: Network,
        initial: InitialState,
    ) -> None:
        self.config, self.data, self.training_indices = config, data, training_indices
        self.network, self.initial = network, initial
        is_sgd = config.optimizer.solver == "sgd"
        self.initial_norm = network.compute_squared_norm() if is_sgd else None

    def check_loss(self, loss: float) -> None:
        if not (loss < MAX_LOSS_GROWTH or loss < MAX_LOSS_GROWTH * self.initial_loss):
            raise_divergence_error(f"the loss reached {loss:.3g}")

    def check_final_parameters(self, last_loss: float, parameters: PackedArray) -> None:
        """Check SGD's last steps, which are unbounded and come after their losses were measured.

        A new network that ends its decay worse than it began has not recovered from a loss spike.
        """
        if self.initial_norm is None:
            return
        has_decayed = not isinstance(self.config.schedule, SklearnSchedule)
        must_improve = has_decayed and not self.initial.is_trained
        is_bounded = self.network.compute_squared_norm() < 2 * self.initial_norm and last_loss < 10
        if is_bounded and not must_improve:
            return
        self.check_loss(loss := self.compute_mean_loss(parameters))
        max_loss = MAX_FINAL_LOSS_AFTER_DECAY if has_decayed else MAX_FINAL_LOSS
        max_loss = 0 if must_improve else max_loss
        input_scaling, _ = self.data.scalings
        if input_scaling and loss > max(max_loss, 1.1 * self.initial_loss):
            raise_divergence_error(f"the loss reached {loss:.3g}")

    @cached_property
    def initial_loss(self) -> float:
        """The loss of the initial parameters. It is computed lazily, since it is rarely needed."""
        network = self.initial.make_network(self.config.architecture, self.data)
        return self.compute_mean_loss(network.parameters)

    def compute_mean_loss(self, parameters: PackedArray) -> float:
        indices = limit_indices(self.training_indices, MAX_EVALUATED_SAMPLES)
        metrics = self.network.evaluate(parameters, self.data, indices)
        return metrics.total_loss / (self.data.sum_weights(indices) or 1)


def unpack_finite_layers(packed: PackedLayers) -> Layers:
    """Unpack the parameters. Raise DivergenceError if any is NaN or infinite."""
    if not core.are_all_finite(packed.flat):
        raise_divergence_error("the weights are not finite")
    return packed.layers


def raise_divergence_error(symptom: str) -> NoReturn:
    raise DivergenceError(
        f"Training diverged: {symptom}. Lower learning_rate_init, or keep scale=True."
    )
