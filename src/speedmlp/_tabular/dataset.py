"""The Dataset of the tabular estimators: fractional indices, and targets in scaled units."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from speedmlp._input.batch import Batch
from speedmlp._losses import Loss
from speedmlp._preprocessing.targets import RegressionTarget, Target
from speedmlp._scaling import Scaling
from speedmlp._training.dataset import Dataset

MAX_SCALED_TARGET = 1e6  # its square is finite in float32


@dataclass
class TabularDataset(Dataset):
    category_count: int = 0  # over all raw columns

    @classmethod
    def from_batch(cls, batch: Batch, target: Target, loss: Loss) -> Self:
        """Scale y in advance, since the members' float32 biases cannot hold its offset."""
        X, y, sample_weight = batch
        if isinstance(target, RegressionTarget):
            y = target.to_dense_targets(y).clip(-MAX_SCALED_TARGET, MAX_SCALED_TARGET)
            y = y.astype(np.float32, order="C")
            identity = Scaling(np.zeros(target.n_outputs), np.ones(target.n_outputs))
            target = RegressionTarget(target.n_outputs, target.link, scaling=identity)
        return cls(X, y, sample_weight, target, loss)

    def describe_columns(self) -> tuple[int, bool]:
        return self.category_count, False
