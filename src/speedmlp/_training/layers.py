"""Network parameters in their three forms.

- *Layers*: scikit-learn's `coefs_` and `intercepts_`, usually in raw units.
- *Flat*: one float64 vector of each layer's coefficients, followed by its intercepts.
- *Packed*: the C core's own layout, in scaled units.
"""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np

from speedmlp._native import core
from speedmlp._scaling import Scaling
from speedmlp._types import FloatArray, PackedArray

type Scalings = tuple[Scaling | None, Scaling | None]  # of the inputs and of the logits


@dataclass
class Layers:
    """Each layer's weights and biases. A user may edit or replace the arrays of a fitted model."""

    coefs: list[FloatArray]  # each (n_inputs, n_outputs)
    intercepts: list[FloatArray]  # each (n_outputs,)

    @classmethod
    def from_flat(cls, flat: FloatArray, layer_sizes: Sequence[int]) -> Self:
        """Return views of `flat`: writing to them changes it."""
        coefs, intercepts, start = [], [], 0
        for n_inputs, n_outputs in pairwise(layer_sizes):
            middle = start + n_inputs * n_outputs
            coefs.append(flat[start:middle].reshape(n_inputs, n_outputs))
            start = middle + n_outputs
            intercepts.append(flat[middle:start])
        return cls(coefs, intercepts)

    @property
    def layer_sizes(self) -> list[int]:
        """The number of units in each layer, from the input to the output."""
        return [*map(len, self.coefs), len(self.intercepts[-1])]

    def to_native(self, expected_sizes: list[int]) -> core.LayerViews:
        """Return the core's view. Raise ValueError unless the shapes match `expected_sizes`."""
        views = core.LayerViews(self.coefs, self.intercepts)
        if views.layer_sizes != expected_sizes:
            raise ValueError(
                f"coefs_ has layers of {views.layer_sizes} units, but the data and "
                f"hidden_layer_sizes require {expected_sizes}."
            )
        return views

    def check_finite(self) -> None:
        """Raise a ValueError that names the first array with NaN or infinity, if there is one."""
        for name, arrays in ("coefs_", self.coefs), ("intercepts_", self.intercepts):
            for layer, array in enumerate(arrays):
                if not np.isfinite(np.asarray(array, float)).all():
                    raise ValueError(f"{name}[{layer}] contains NaN or infinity.")

    def compute_checksum(self) -> int:
        arrays = (*self.coefs, *self.intercepts)
        return zlib.crc32(b"".join(np.asarray(array, "<f8").tobytes() for array in arrays))


@dataclass
class PackedLayers:
    """Packed parameters that unpack on demand. Successive `partial_fit` calls never unpack them."""

    kernels: core.Kernels
    parameters: PackedArray
    layer_sizes: list[int]
    scalings: Scalings

    @cached_property
    def flat(self) -> FloatArray:
        """The parameters in raw units."""
        return self.kernels.unpack(self.parameters, *self.scalings)

    @cached_property
    def layers(self) -> Layers:
        """The parameters in raw units, as views of `flat`."""
        return Layers.from_flat(self.flat, self.layer_sizes)

    def is_compatible(self, kernels: core.Kernels, scalings: Scalings) -> bool:
        """Return whether these kernels can use the packed array as it is, under these scalings."""
        has_same_units = scalings[0] is self.scalings[0] and scalings[1] is self.scalings[1]
        return has_same_units and kernels.layout == self.kernels.layout


def count_parameters(layer_sizes: Sequence[int]) -> int:
    return sum((n_inputs + 1) * n_outputs for n_inputs, n_outputs in pairwise(layer_sizes))


def draw_parameters(
    rng: np.random.Generator | np.random.RandomState,
    layer_sizes: Sequence[int],
    limits: Sequence[tuple[float, float]],
) -> FloatArray:
    """Draw a flat parameter vector from symmetric uniform distributions, in scikit-learn's order.

    `limits` gives each layer's largest absolute coefficient and intercept.
    """
    draws = []
    for (n_inputs, n_outputs), (coef, intercept) in zip(pairwise(layer_sizes), limits, strict=True):
        draws.append(rng.uniform(-coef, coef, n_inputs * n_outputs))
        draws.append(rng.uniform(-intercept, intercept, n_outputs))
    return np.concatenate(draws)
