"""Numbers that are derived from one or two columns. `apply` takes one array for each column."""

from typing import NamedTuple

import numpy as np

from speedmlp._tabular.features.calendar import compute_calendar_codes
from speedmlp._types import FloatArray

type Derivation = Phase | CalendarLookup | Difference


class Phase(NamedTuple):
    """A time modulo `period`, in seconds. Infinity has a NaN phase."""

    period: float

    def apply(self, *columns: FloatArray) -> FloatArray:
        [seconds] = columns
        with np.errstate(invalid="ignore"):
            return seconds - self.period * np.floor(seconds / self.period)


class CalendarLookup(NamedTuple):
    """A function of a date's calendar code."""

    values: FloatArray  # by code, followed by NaN for a missing date

    def apply(self, *columns: FloatArray) -> FloatArray:
        [seconds] = columns
        return self.values[compute_calendar_codes(seconds)]


class Difference(NamedTuple):
    """The first column minus the second."""

    def apply(self, *columns: FloatArray) -> FloatArray:
        minuend, subtrahend = columns
        with np.errstate(invalid="ignore"):
            return minuend - subtrahend
