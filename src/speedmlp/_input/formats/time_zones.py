"""Time zones as tables of transitions, which a model can save and ONNX can search."""

import datetime
import zoneinfo
from collections import Counter
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np

from speedmlp._input.values import UTC_EPOCH
from speedmlp._types import FloatArray

FIRST_INSTANT, LAST_INSTANT = -2_208_988_800, 4_133_980_800  # the years 1900 to 2100
WEEK_SECONDS = 7 * 86_400


class TimeZone(NamedTuple):
    transitions: FloatArray  # ascending UTC seconds since 1970
    offsets: FloatArray  # in seconds: before the first transition, and from each one on

    @classmethod
    def from_offset(cls, offset: float) -> Self:
        return cls(np.empty(0), np.array([offset], float))

    @classmethod
    def from_tzinfo(cls, zone: datetime.tzinfo) -> Self:
        """Find the transitions by bisection within each week, since `tzinfo` does not list them."""
        if (fixed_offset := zone.utcoffset(None)) is not None:
            return cls.from_offset(fixed_offset.total_seconds())
        transitions, offsets = [], [get_utc_offset(zone, FIRST_INSTANT)]
        for low, high in pairwise(range(FIRST_INSTANT, LAST_INSTANT, WEEK_SECONDS)):
            if (offset := get_utc_offset(zone, high)) != offsets[-1]:
                while high - low > 1:
                    middle = (low + high) // 2
                    has_changed = get_utc_offset(zone, middle) == offset
                    low, high = (low, middle) if has_changed else (middle, high)
                transitions.append(high)
                offsets.append(offset)
        return cls(np.array(transitions, float), np.array(offsets))

    @classmethod
    def from_observations(cls, instants: FloatArray, offsets: FloatArray) -> Self:
        """Return a zone that has these `offsets` at these `instants`, or UTC if no IANA zone has.

        Of several such zones, it takes the rules that most of them have in the following year.
        """
        if not np.ptp(offsets):
            return cls.from_offset(offsets[0])
        is_covered = (instants >= FIRST_INSTANT) & (instants < LAST_INSTANT)
        order = np.flatnonzero(is_covered)[instants[is_covered].argsort()]
        changes = np.flatnonzero(np.diff(offsets[order]))
        probes = order[np.r_[changes, changes + 1]]
        zones = [
            zone
            for zone in map(zoneinfo.ZoneInfo, sorted(zoneinfo.available_timezones()))
            if all(get_utc_offset(zone, instants[i]) == offsets[i] for i in probes)
        ]
        if not zones or not len(probes):
            return cls.from_offset(0)
        weeks = instants[order[-1]] + WEEK_SECONDS * np.arange(53)
        futures = [tuple(get_utc_offset(zone, week) for week in weeks) for zone in zones]
        return cls.from_tzinfo(zones[futures.index(Counter(futures).most_common(1)[0][0])])

    def convert_to_local(self, instants: Any) -> FloatArray:
        """Convert UTC seconds since 1970 to wall-clock seconds."""
        return instants + self.offsets[self.transitions.searchsorted(instants, "right")]


def get_utc_offset(zone: datetime.tzinfo, instant: float) -> float:
    # `fromtimestamp` rejects instants before 1970 on Windows.
    offset = (UTC_EPOCH + datetime.timedelta(seconds=instant)).astimezone(zone).utcoffset()
    return offset.total_seconds() if offset else 0
