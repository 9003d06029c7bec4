"""The interface between the training loop and a solver."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable

from speedmlp._native.deadline import Deadline
from speedmlp._training.config import TrainingConfig
from speedmlp._training.dataset import Dataset
from speedmlp._training.history import EpochRecord
from speedmlp._training.network import Network
from speedmlp._training.state import InitialState, TrainingResult
from speedmlp._training.validation import DataSplit, ValidationResult
from speedmlp._types import PackedArray

type EpochReporter = Callable[[EpochRecord], bool]  # returns whether to stop


class Solver(ABC):
    """Trains `network` in place, and tracks the parameters with the best validation loss."""

    def __init__(
        self,
        config: TrainingConfig,
        data: Dataset,
        split: DataSplit,
        network: Network,
        initial: InitialState,
    ) -> None:
        self.config, self.data, self.split = config, data, split
        self.network, self.initial, self.validator = network, initial, split.validator
        self.best_parameters: PackedArray | None = None  # only if `split.returns_best_parameters`
        self.validation_result = ValidationResult()  # that of `get_result_parameters`

    @abstractmethod
    def run(self, report: EpochReporter, deadline: Deadline) -> bool:
        """Train, calling `report` after each epoch. Return whether training converged."""

    @abstractmethod
    def has_taken_step(self) -> bool: ...

    def get_current_parameters(self) -> PackedArray:
        """Return the parameters that validation should evaluate."""
        return self.network.parameters

    def get_result_parameters(self) -> PackedArray:
        """Return the parameters to keep if training ends now."""
        best = self.best_parameters
        return self.get_current_parameters() if best is None else best

    def validate(self) -> ValidationResult:
        """Evaluate the current parameters, and keep a copy if they are the best so far."""
        if not self.validator:
            return ValidationResult()
        parameters = self.get_current_parameters()
        result = self.validator.evaluate(self.network, parameters)
        best_loss = math.inf if self.best_parameters is None else self.validation_result.loss
        if not self.split.returns_best_parameters:
            self.validation_result = result
        elif result.loss < best_loss:
            self.best_parameters = self.network.kernels.copy(parameters)
            self.validation_result = result
        return result

    def finalize_result(self, result: TrainingResult) -> TrainingResult:
        """Add the solver's own outputs to the result of a finished run."""
        return result
