/* Split search for a regression tree on one binned feature. */
#include "tree_splits.h"

/* Returns the reduction in weighted squared error from splitting one node. `begin`, `split` and
 * `end` are the rows of `totals` at the node's start, the split point and the node's end. */
static double compute_split_gain(const double *begin, const double *split, const double *end,
                                 int64_t n_targets) {
    const double left_weight = split[0] - begin[0], right_weight = end[0] - split[0];
    if (!(left_weight > 0 && right_weight > 0)) return 0;
    double squared_distance = 0;
    for (int64_t t = 1; t <= n_targets; t++) {
        const double mean_difference =
            (end[t] - split[t]) / right_weight - (split[t] - begin[t]) / left_weight;
        squared_distance += mean_difference * mean_difference;
    }
    return squared_distance * left_weight * right_weight / (left_weight + right_weight);
}

void smlp_find_tree_splits(const double *totals, int64_t n_bins, int64_t n_targets, double min_gain,
                           int64_t max_splits, double *gains) {
    const int64_t stride = 1 + n_targets;
    for (; max_splits > 0; max_splits--) {
        double best_gain = min_gain;
        int64_t best_bin = 0;
        /* Each leaf is a range of bins [begin, end) between the splits chosen so far. */
        for (int64_t begin = 0, end = 1; begin < n_bins; begin = end++) {
            while (end < n_bins && !gains[end]) end++;
            for (int64_t bin = begin + 1; bin < end; bin++) {
                const double gain =
                    compute_split_gain(totals + begin * stride, totals + bin * stride,
                                       totals + end * stride, n_targets);
                if (gain > best_gain) best_gain = gain, best_bin = bin;
            }
        }
        if (!best_bin) return;
        gains[best_bin] = best_gain;
    }
}
