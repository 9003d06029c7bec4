/* Sample selection: which samples each epoch presents, that is, trains on. After a presentation, a
 * rule sets the next epoch in which the sample is due. */
#ifndef SMLP_SELECTION_H
#define SMLP_SELECTION_H

#include <stdbool.h>
#include <stdint.h>

typedef enum {
    SMLP_STANDARD, /* presents every sample in every epoch */
    SMLP_ERROR_BASED,
    SMLP_SET, /* Stochastic Presentation with Error Threshold */
    SMLP_N_SKIP,
    SMLP_CORRECT_RATIO,
    SMLP_ADAPTIVE_SKIP,
    SMLP_EXTERNAL /* the caller evaluates the rule, and then calls smlp_schedule_samples */
} smlp_rule_kind;

typedef struct {
    smlp_rule_kind kind;
    float d_max;        /* a sample is correct if its error is below this threshold */
    float scale, power; /* a presentation probability p becomes scale * p^power */
    float rise;         /* added to the probability after each skipped epoch */
    float alpha;        /* Correct Ratio: the weight of a skipped epoch; a correct one has 1 */
    int32_t n;          /* n-SKIP: skip n epochs after n consecutive correct presentations */
    int32_t increment, decrement; /* Adaptive Skipping: the steps c and g of the skip count */
    bool basic;            /* Adaptive Skipping: increase the count of every correct sample */
    bool exponential;      /* Adaptive Skipping: at least double the count when it increases */
    bool by_label;         /* use is_correct, if it is given, instead of d_max */
    float min_probability; /* a value above 0 enables bias correction */
} smlp_rule;

/* The state of one sample, all zeros before its first presentation. Python reads it as a NumPy
 * structured array, so the names and the order of the fields are public. */
typedef struct {
    float error, error_sum, loss; /* error and loss are those of the latest presentation */
    float probability;            /* with which the next presentation was drawn */
    int32_t n_presented, n_correct;
    int32_t streak; /* the number of consecutive correct presentations */
    int32_t skip_count;
} smlp_history;

typedef struct {
    smlp_rule rule;
    int64_t n_samples;
    int32_t epoch;          /* the current epoch, starting at 1 */
    int32_t *next_epoch;    /* (n_samples) the epoch in which each sample is due */
    smlp_history *history;  /* (n_samples) */
    uint64_t *random_state; /* (1) */
} smlp_selector;

/* Writes the indices of the samples with next_epoch <= epoch, in increasing order, and returns
 * their number. sample_indices must hold n_samples values. */
int64_t smlp_select_samples(const smlp_selector *selector, int64_t *sample_indices);

/* Shuffles n indices in place (Fisher-Yates). */
void smlp_shuffle_indices(int64_t *indices, int64_t n, uint64_t *random_state);

/* Hashes each of n keys to a uniform number in [0, 1). Equal keys give equal numbers. */
void smlp_hash_to_uniform(const uint64_t *keys, int64_t n, uint64_t seed, double *uniforms);

/* Writes the bias correction weights of n samples: 1 / p, or its square root if `soft`, divided by
 * the mean of 1 / p. Both forms have the same divisor, so a sample with p = 1 has the same weight
 * relative to the L2 penalty. */
void smlp_compute_importance_weights(const smlp_selector *selector, const int64_t *sample_indices,
                                     int64_t n, bool soft, float *importance_weights);

/* Updates the history of n presented samples and, under a built-in rule, their next_epoch. Each
 * array is (n); is_correct and losses may be NULL.
 *
 * With bias correction, returns the sum of loss / p, an unbiased estimate of the total loss.
 * Without it, returns the change in the sum of every sample's latest loss. */
double smlp_record_errors(const smlp_selector *selector, const int64_t *sample_indices, int64_t n,
                          const float *errors, const uint8_t *is_correct, const double *losses);

/* Sets next_epoch for n samples. `values` (n) holds their presentation probabilities or, if
 * are_counts, their numbers of epochs to skip. */
void smlp_schedule_samples(const smlp_selector *selector, const int64_t *sample_indices, int64_t n,
                           const float *values, bool are_counts);

#endif
