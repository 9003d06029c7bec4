/* The split points of a regression tree on one binned feature. */
#ifndef SMLP_TREE_SPLITS_H
#define SMLP_TREE_SPLITS_H

#include <stdint.h>

/* Grows a regression tree best-first on ordered bins. It makes at most max_splits splits, each of
 * which reduces the weighted squared error by more than min_gain, which must not be negative.
 *
 * totals: (n_bins + 1, 1 + n_targets) prefix sums of the weights, then of the weighted targets.
 * gains: (n_bins) zeros on entry. A split between bins b - 1 and b writes its gain to gains[b]. */
void smlp_find_tree_splits(const double *totals, int64_t n_bins, int64_t n_targets, double min_gain,
                           int64_t max_splits, double *gains);

#endif
