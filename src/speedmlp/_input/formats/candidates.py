"""The rule that chooses a format: keep the candidates that read the most, and require agreement.

A candidate, such as the decimal comma or day-first order, is an index into a value's *readings*,
which hold what each candidate makes of the value, or None where it cannot read it.
"""

from collections.abc import Iterable, Sequence
from typing import Any

type Candidates = tuple[int, ...]


class AmbiguousValueError(ValueError):
    """A value has several readings. The message lists them; the caller adds the column's name."""

    @classmethod
    def from_readings(cls, value: Any, readings: Iterable[str]) -> AmbiguousValueError:
        return cls(f"{value!r:.80}, which may be {' or '.join(readings)}")


class TypeMismatchError(ValueError):
    """A value is not of its column's type or format. The argument is the value."""


def select_candidates(readings: Iterable[Sequence[Any]], candidates: Candidates) -> Candidates:
    """Drop each candidate of which another reads all the same values, and more."""
    if len(candidates) == 1:
        return candidates
    patterns = {tuple([r is not None for r in each]) for each in readings if None in each}
    if not patterns:
        return candidates
    read = {c: {pattern for pattern in patterns if pattern[c]} for c in candidates}
    return tuple(c for c in candidates if not any(read[c] < other for other in read.values()))


def collect_readings[T](readings: Sequence[T | None], candidates: Candidates) -> set[T]:
    """Return the distinct readings of one value. More than one make it ambiguous."""
    return {reading for c in candidates if (reading := readings[c]) is not None}
