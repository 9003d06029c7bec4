"""An affine map of each column."""

from typing import NamedTuple, Self

from speedmlp._types import Array, FloatArray

# Incremental training refreshes a scaling once the total sample weight has grown by this factor.
# Each refresh repacks the network, which would otherwise dominate a small `partial_fit`.
RESCALE_GROWTH = 1.02
MIN_SCALE = 1e-150
MAX_SCALED_OFFSET = 100


class Scaling(NamedTuple):
    """scaled = (raw - offset) * factor, with one offset and one factor per column."""

    offset: FloatArray
    factor: FloatArray

    @classmethod
    def from_scale(cls, offset: FloatArray, scale: FloatArray) -> Self:
        """Return the scaling that divides by `scale`, or by 1 where it is below MIN_SCALE."""
        return cls(offset, 1 / (scale + (scale < MIN_SCALE)))

    def transform(self, raw: Array) -> FloatArray:
        return (raw - self.offset) * self.factor

    def inverse_transform(self, scaled: Array) -> FloatArray:
        return scaled / self.factor + self.offset

    def has_small_offsets(self) -> bool:
        """Return whether every offset is below MAX_SCALED_OFFSET in absolute scaled units.

        A float32 bias is then unchanged by folding the offsets in and out in float64.
        """
        return bool(abs(self.offset * self.factor).max() < MAX_SCALED_OFFSET)
