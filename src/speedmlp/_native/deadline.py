"""The time limit of a fit, which the C core polls while it trains."""

import math
import time
from dataclasses import dataclass
from typing import Self


@dataclass
class Deadline:
    timestamp: float = math.inf  # wall-clock time, so that it is valid in other processes

    @classmethod
    def from_timeout(cls, seconds: float | None) -> Self:
        """Return a deadline `seconds` from now. With None it never passes."""
        return cls(time.time() + (seconds or math.inf))

    def has_passed(self) -> bool:
        return time.time() >= self.timestamp

    def expire(self) -> None:
        """Make the deadline pass now, which stops every thread that polls it."""
        self.timestamp = -math.inf
