"""Detection of recurring days on which the target is unusual, such as holidays and paydays.

Such a day is too rare for a quantile of the day of the year. Its effect is also small beside those
of the trend and the weekday, so it is estimated after removing them.
"""

import numpy as np
from scipy import stats
from scipy.ndimage import median_filter

from speedmlp._tabular.features.calendar import (
    DAY,
    N_CALENDAR_CODES,
    compute_calendar_codes,
    get_calendar_fields,
)
from speedmlp._tabular.features.encoding_targets import EncodingTargets
from speedmlp._types import FloatArray, IndexArray

LEVEL_WINDOW_DAYS = 21  # of the running median, which must be longer than twice any event
FALSE_DETECTION_RATE = 0.05  # the expected number of spurious events of each kind


def list_event_kinds() -> list[IndexArray]:
    """Return, for each way in which a day can recur, the event id of each calendar code."""
    month, day, days_to_end, day_of_year, weekday = get_calendar_fields()
    month_weekday = 7 * month + weekday
    return [
        day,
        days_to_end,
        day_of_year,
        5 * month_weekday + day // 7,  # such as the fourth Thursday of November
        5 * month_weekday + days_to_end // 7,  # such as the last Monday of May
    ]


def estimate_event_effects(seconds: FloatArray, targets: EncodingTargets) -> list[FloatArray]:
    """Return the effects by calendar code, for each target on which some event has one.

    `seconds` are the finite local times of the rows of `targets`.
    """
    days, day_indices = np.unique(np.floor(seconds / DAY), return_inverse=True)
    if len(days) < 2 * LEVEL_WINDOW_DAYS:
        return []
    weights, *sums = targets.sum_by_bin(day_indices, len(days))
    codes = compute_calendar_codes(days * DAY)
    weekdays = get_calendar_fields().weekday[codes]
    effects = (select_events(remove_level(total / weights, weekdays), codes) for total in sums)
    return [effect for effect in effects if effect.any()]


def remove_level(daily_means: FloatArray, weekdays: IndexArray) -> FloatArray:
    """Subtract the weekday effects and a running median from a daily series."""
    deviations = daily_means - median_filter(daily_means, LEVEL_WINDOW_DAYS, mode="mirror")
    adjusted = daily_means.copy()
    for weekday in np.unique(weekdays):
        adjusted[weekdays == weekday] -= np.median(deviations[weekdays == weekday])
    return adjusted - median_filter(adjusted, LEVEL_WINDOW_DAYS, mode="mirror")


def select_events(residuals: FloatArray, codes: IndexArray) -> FloatArray:
    """Return the sum of the significant events' effects by calendar code, by forward selection.

    `residuals` and `codes` have one entry per day.
    """
    effects, kinds = np.zeros(N_CALENDAR_CODES), list_event_kinds()
    while kinds:
        candidates = [estimate_significant_means(residuals, ids, codes) for ids in kinds]
        best = int(np.argmax([np.square(each[codes]).sum() for each in candidates]))
        effects, residuals = effects + candidates[best], residuals - candidates[best][codes]
        del kinds[best]
    return effects


def estimate_significant_means(
    residuals: FloatArray, event_ids: IndexArray, codes: IndexArray
) -> FloatArray:
    """Return each event's mean residual by calendar code, or 0 where a z-test does not reject 0.

    An event's variance is at least that of all days, and at least its own. The latter keeps a
    single outlier from counting as a recurring event.
    """
    ids, n_ids = event_ids[codes], int(event_ids.max()) + 1
    counts = np.bincount(ids, minlength=n_ids)
    means = np.bincount(ids, residuals, n_ids) / np.maximum(counts, 1)
    squares = np.bincount(ids, np.square(residuals - means[ids]), n_ids)
    variances = np.maximum(squares / np.maximum(counts - 1, 1), residuals.var())
    critical = stats.norm.isf(FALSE_DETECTION_RATE / (2 * n_ids))
    is_significant = (counts > 1) & (counts * means**2 > critical**2 * variances)
    return (means * is_significant)[event_ids]
