"""The stratified group splitter, for validation sets and for folds.

A sample's group is its entry in `groups`, or else its row hash, so that duplicates stay together.
The groups are ordered by stratum, and randomly within it. A holdout is a prefix of each stratum,
and folds take the groups in turn.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from speedmlp._input.sample_weight import (
    compute_effective_sample_size,
    count_nonzero_weights,
    find_weighted_indices,
    take_weights,
)
from speedmlp._native import core
from speedmlp._types import Array, FloatArray, IndexArray

MIN_CLASS_SIZE = 20  # a smaller class needs all of its samples for training
MAX_ROWS_FOR_DUPLICATE_SEARCH = 10_000
MIN_VALIDATION_SIZE, MAX_VALIDATION_SIZE = 200, 16_000


class GroupOrder(NamedTuple):
    """The groups of some samples, sorted by stratum and then by key."""

    ranks: IndexArray  # (n_samples,) the index of each sample's group in the arrays below
    sizes: IndexArray  # (n_groups,)
    strata: IndexArray  # (n_groups,) the rarest stratum among a group's samples

    def accumulate_sizes(self, is_included: Array) -> IndexArray:
        """Return the cumulative size of the included groups, restarting at each stratum."""
        cumulative_sizes = np.r_[0, np.cumsum(self.sizes * is_included)]
        return cumulative_sizes[1:] - cumulative_sizes[self.strata.searchsorted(self.strata)]


@dataclass
class Splitter:
    """Splits the samples that these arrays describe. Samples of zero weight are in no part."""

    row_hashes: Array  # (n_samples,) uint64, equal for equal rows of X
    y: Array  # (n_samples, n_target_columns)
    strata: Array | None = None  # (n_samples,) class indices
    sample_weight: FloatArray | None = None
    groups: IndexArray | None = None  # (n_samples,) consecutive ids from 0
    indicator_count: int = 0  # the binary columns, or the categories, of X
    has_non_binary_columns: bool = False

    def __len__(self) -> int:
        return len(self.y)

    @cached_property
    def nonzero_weight_count(self) -> int:
        return count_nonzero_weights(self.sample_weight, len(self))

    @cached_property
    def stratum_ids(self) -> Array:
        return np.zeros(len(self), np.uint8) if self.strata is None else self.strata

    @cached_property
    def stratum_sizes(self) -> IndexArray:
        strata, weights = self.stratum_ids, self.sample_weight
        weighted_strata = strata if weights is None else strata[weights > 0]
        return np.bincount(weighted_strata, minlength=int(strata.max()) + 1)

    @cached_property
    def duplicate_group_ids(self) -> IndexArray | None:
        """An id that equal rows share. None if all rows differ, or are too many to search."""
        if len(self) > MAX_ROWS_FOR_DUPLICATE_SEARCH or np.diff(np.sort(self.row_hashes)).all():
            return None
        return np.unique(self.row_hashes, return_inverse=True)[1]

    @cached_property
    def has_dependent_duplicates(self) -> bool:
        """Whether some rows are copies of one observation, as after oversampling."""
        if self.duplicate_group_ids is None:
            return False
        return not self.has_independent_duplicates(core.hash_to_uniform(self.row_hashes, 0))

    @cached_property
    def independent_sample_count(self) -> float:
        """The effective sample size, if each group or set of duplicates counts as at most one."""
        weights = self.sample_weight
        size = len(self) if weights is None else compute_effective_sample_size(weights)
        ids = self.duplicate_group_ids if self.groups is None else self.groups
        return float(min(size, len(self) if ids is None else ids.max() + 1))

    def has_independent_duplicates(self, uniform_hashes: FloatArray) -> bool:
        """Return whether equal rows are separate observations of a few categorical values.

        Then most rows have a duplicate, and either duplicates differ in y or there is about one
        indicator column per distinct row. New data will repeat those rows too, and holding out
        every copy of one would hide its category from the network.

        `uniform_hashes` maps `row_hashes` to [0, 1). Its lowest values select a subsample.
        """
        fraction = min(1, max(2000 / len(uniform_hashes) + 0.01, uniform_hashes.min()))
        rows = np.flatnonzero(uniform_hashes <= fraction)
        _, first, inverse, counts = np.unique(uniform_hashes[rows], True, True, True)
        if np.count_nonzero(counts == 1) > len(rows) / 2:
            return False
        targets_differ = (self.y[rows] != self.y[rows[first]][inverse]).any(axis=1).mean() > 0.02
        # Rows that also agree in a non-binary column are copies, unless a category determines it.
        max_rows_per_indicator = 1.2 if self.has_non_binary_columns else 3
        n_distinct = len(counts) / fraction
        return bool(targets_differ or n_distinct < max_rows_per_indicator * self.indicator_count)

    def count_distinct(self, indices: IndexArray) -> float:
        """Return the effective size of these samples, where a copy only adds to the weight."""
        weights = take_weights(self.sample_weight, indices)
        if self.has_dependent_duplicates:
            weights = self.sum_over_duplicates(weights, indices)
        return len(indices) if weights is None else compute_effective_sample_size(weights)

    def sum_over_duplicates(self, values: FloatArray | None, indices: IndexArray) -> FloatArray:
        """Sum the `values` of these samples by duplicate group. With None, count the samples."""
        assert self.duplicate_group_ids is not None
        return np.bincount(self.duplicate_group_ids[indices], values).astype(float)

    def draw_keys(self, seed: int, separates_duplicates: bool = True) -> FloatArray:
        """Return a uniform number in [0, 1) for each sample, which the samples of a group share.

        With `separates_duplicates`, equal rows that are independent observations form no group.
        """
        if self.groups is not None:
            return core.hash_to_uniform(self.groups.astype(np.uint64), seed)
        keys = core.hash_to_uniform(self.row_hashes, seed)
        if separates_duplicates and self.has_independent_duplicates(keys):
            return draw_independent_keys(len(self), seed)
        return keys

    def order_groups(self, keys: FloatArray, indices: IndexArray) -> GroupOrder:
        """Group the samples `indices` by their `keys` (n_samples,), and sort the groups."""
        _, group_ids, sizes = np.unique(keys[indices], return_inverse=True, return_counts=True)
        strata_by_size = np.argsort(self.stratum_sizes, kind="stable")
        size_ranks = np.full(len(sizes), len(strata_by_size))
        np.minimum.at(size_ranks, group_ids, strata_by_size.argsort()[self.stratum_ids[indices]])
        strata = strata_by_size[size_ranks]
        order = np.argsort(strata.astype(self.stratum_ids.dtype), kind="stable")
        ranks = np.empty_like(order)
        ranks[order] = np.arange(len(order))
        return GroupOrder(ranks[group_ids], sizes[order], strata[order])

    def choose_validation_fraction(self, max_fraction: float) -> float:
        """Return a tenth, adjusted so that the validation set is neither noisy nor slow."""
        fraction = max(0.1, MIN_VALIDATION_SIZE / self.independent_sample_count)
        return min(fraction, max_fraction, MAX_VALIDATION_SIZE / self.nonzero_weight_count)

    def select_holdout(self, fraction: float, is_required: bool, seed: int) -> IndexArray | None:
        """Return the ascending indices of about `fraction` of each stratum.

        If the data is too small to split, return None or, if `is_required`, raise ValueError.
        """
        holdout = np.empty(0, np.int64)
        min_size = max(2, fraction * self.nonzero_weight_count / 3) if self.groups is None else 2
        if fraction:
            holdout = self.select_first_groups(self.draw_keys(seed), fraction, is_required)
            if is_required and self.groups is None and len(holdout) < min_size:
                keys = draw_independent_keys(len(self), seed)  # there are too few distinct rows
                holdout = self.select_first_groups(keys, fraction, is_required)
        if is_required and len(holdout) < 2:
            unit = "rows" if self.groups is None else "groups"
            raise ValueError(
                f"early_stopping=True found too few {unit} to validate on among {len(self)} "
                f"samples, with validation_fraction={fraction}. Raise validation_fraction, pass "
                "X_val, or use early_stopping='auto'."
            )
        return holdout if is_required or len(holdout) >= min_size else None

    def compute_quotas(self, fraction: float, is_required: bool) -> FloatArray:
        """Return how many samples to hold out from each stratum: none from a rare one."""
        sizes = self.stratum_sizes
        # If a split is required and every class is small, none is rare relative to the others.
        min_size = min(MIN_CLASS_SIZE, max(2, sizes.max() / 2)) if is_required else MIN_CLASS_SIZE
        return np.where(sizes < min_size, 0, np.clip(np.round(fraction * sizes), 1, sizes - 1))

    def select_first_groups(
        self, keys: FloatArray, fraction: float, is_required: bool
    ) -> IndexArray:
        """Return the samples of each stratum's first groups, until the stratum is near its quota.

        A group that would dominate the quota is passed over. One of the user's `groups` is taken
        nevertheless if small ones are lacking, provided that half of its stratum remains.
        """
        # Sorting only a sufficient prefix of the keys keeps millions of rows fast.
        max_key = 2 * fraction + 1000 / len(self) if self.groups is None else 1
        indices = np.flatnonzero(keys < max_key)
        if self.sample_weight is not None:
            indices = indices[self.sample_weight[indices] > 0]
        order, n_strata = self.order_groups(keys, indices), len(self.stratum_sizes)
        sizes, strata = order.sizes, order.strata

        # A group moves its samples to its own stratum, and the quotas are rescaled to match.
        totals = self.stratum_sizes + np.bincount(strata, sizes, n_strata)
        totals = totals - np.bincount(self.stratum_ids[indices], minlength=n_strata)
        quotas = self.compute_quotas(fraction, is_required) * totals
        quotas, totals = (quotas / np.maximum(self.stratum_sizes, 1))[strata], totals[strata]
        if self.groups is None:
            is_eligible = sizes <= 1 + quotas / 10
        else:
            is_eligible = sizes <= quotas / 2
            lacks_small = np.bincount(strata, sizes * is_eligible)[strata] < 2 * quotas
            is_eligible |= lacks_small & (sizes <= totals / 2)
        ends = order.accumulate_sizes(is_eligible)
        is_selected = is_eligible & (quotas > 0) & ((ends == sizes) | (ends - sizes / 2 <= quotas))
        is_selected &= ends <= np.maximum(totals / 2, quotas)
        return indices[is_selected[order.ranks]]

    def assign_folds(
        self, indices: IndexArray, n_folds: int, seed: int, separates_duplicates: bool = False
    ) -> Array:
        """Return the stratified fold, as uint8, of each of these samples.

        A group stays in one fold. So do equal rows, unless `separates_duplicates` is set and they
        are independent observations.
        """
        order = self.order_groups(self.draw_keys(seed, separates_duplicates), indices)
        return (order.ranks % n_folds).astype(np.uint8)

    def make_folds(self, n_folds: int, min_distinct: int, seed: int) -> list[IndexArray]:
        """Return each fold's indices, or [] for under `min_distinct` distinct rows or one group."""
        indices = find_weighted_indices(self.sample_weight, len(self))
        folds = self.assign_folds(indices, n_folds, seed)
        if len(np.unique(self.row_hashes[indices])) < min_distinct or not folds.any():
            return []
        return [indices[folds == fold] for fold in range(folds.max() + 1)]


def draw_independent_keys(n_samples: int, seed: int) -> FloatArray:
    return core.hash_to_uniform(np.arange(n_samples, dtype=np.uint64), seed)
