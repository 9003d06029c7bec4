/* The sample selection rules, and the random draws that turn their results into skip counts. */
#include "selection.h"

#include "platform.h"
#include "random.h"

enum { MAX_SKIP_COUNT = 1 << 29 }; /* in epochs; can be doubled and added to without overflow */

/* The result of a rule: a presentation probability per epoch, or a number of epochs to skip. */
typedef struct {
    float value;
    bool is_count;
} skip_decision;

static skip_decision make_probability_decision(float p) { return (skip_decision){p, false}; }
static skip_decision make_skip_count_decision(int32_t n_epochs) {
    return (skip_decision){(float)n_epochs, true};
}

/* Returns the decision to present with probability scale * p^power. */
static skip_decision transform_probability(const smlp_rule *rule, float p) {
    return make_probability_decision(rule->scale * (rule->power == 1 ? p : powf(p, rule->power)));
}

/* Correct Ratio (Rimer, Andersen and Martinez, 2001, section 6):
 * p = 1 - (n_correct + alpha * n_skipped) / (epoch + 1). */
static skip_decision evaluate_correct_ratio(const smlp_rule *rule, smlp_history *history,
                                            int32_t epoch) {
    /* Epochs before the first presentation do not count as skipped. This rule stores their
     * number in skip_count. */
    if (history->n_presented == 1) history->skip_count = epoch - 1;
    epoch -= history->skip_count;
    float n_credited_epochs =
        (float)history->n_correct + rule->alpha * (float)(epoch - history->n_presented);
    return transform_probability(rule, 1 - n_credited_epochs / ((float)epoch + 1));
}

/* Adaptive Skipping (Devi and Kuppuswami, section 3.1). Updates history->skip_count. */
static skip_decision evaluate_adaptive_skip(const smlp_rule *rule, smlp_history *history,
                                            bool is_correct, bool has_error_increased) {
    int32_t skip_count = history->skip_count;
    if (!is_correct) skip_count = 0;
    else if (!rule->basic && history->error >= rule->d_max / 2)
        return make_probability_decision(history->error / rule->d_max);
    else if (!rule->basic && has_error_increased) skip_count -= rule->decrement;
    else skip_count += rule->exponential ? MAX(skip_count, rule->increment) : rule->increment;
    history->skip_count = MAX(0, MIN(skip_count, MAX_SKIP_COUNT));
    return make_skip_count_decision(history->skip_count);
}

/* Applies the rule to a sample whose history already includes the latest presentation. Section
 * and equation numbers refer to Rimer, Andersen and Martinez (2001). */
static skip_decision evaluate_rule(const smlp_rule *rule, smlp_history *history, int32_t epoch,
                                   bool has_error_increased) {
    switch (rule->kind) {
    case SMLP_ERROR_BASED: return transform_probability(rule, history->error); /* equation 1 */
    case SMLP_SET:                                                             /* section 3.2 */
        return history->error < rule->d_max
                   ? transform_probability(rule, history->error / rule->d_max)
                   : make_skip_count_decision(0);
    case SMLP_N_SKIP:
        return make_skip_count_decision(history->streak >= rule->n ? rule->n : 0); /* section 3.3 */
    case SMLP_CORRECT_RATIO: return evaluate_correct_ratio(rule, history, epoch);
    case SMLP_ADAPTIVE_SKIP:
        return evaluate_adaptive_skip(rule, history, history->streak > 0, has_error_increased);
    default: return make_skip_count_decision(0);
    }
}

/* Samples are scheduled in blocks, so that the random draws form one branch-free loop. */
enum { BLOCK_SIZE = 64 };

/* The skip counts of one block of samples. The larger of `fixed` and `drawn` applies. */
typedef struct {
    float probability[BLOCK_SIZE]; /* of presentation, per epoch */
    float fixed[BLOCK_SIZE];       /* set by the rule */
    float drawn[BLOCK_SIZE];       /* drawn at random from `probability` */
} skip_counts;

/* Stores a decision as the probability and the fixed skip count of sample i of the block. */
static void store_decision(skip_counts *skips, int i, skip_decision decision, float error,
                           float min_probability) {
    float p = decision.value, skip_count = 0;
    if (decision.is_count) {
        /* With bias correction, a count becomes the probability with that mean skip count.
         * Otherwise all the easy samples would return in the same epoch. */
        skip_count = min_probability > 0 ? 0 : MAX(decision.value, 0);
        p = min_probability > 0 ? 1 / (MAX(decision.value, 0) + 1) : 1;
    }
    const bool is_nan = isnan(error + decision.value); /* then the sample is not skipped */
    skips->probability[i] = is_nan ? 1 : MIN(1, MAX(p, min_probability));
    skips->fixed[i] = is_nan ? 0 : skip_count;
}

/* Returns log(1 - p) for p in [0, 1] to six digits, and -88 for p = 1. Unlike log1pf, it
 * vectorizes. */
static inline float compute_log_complement(float p) {
    const uint32_t sqrt_half_bits = 0x3F3504F3;
    float x = 1 - p, mantissa;
    uint32_t bits;
    memcpy(&bits, &x, sizeof bits);
    bits += 0x3F800000 - sqrt_half_bits;
    const float exponent = (float)((int32_t)(bits >> 23) - 127);
    bits = (bits & 0x007FFFFF) + sqrt_half_bits;
    memcpy(&mantissa, &bits, sizeof bits);
    const float rounding_error = (1 - x) - p;
    const float s = (mantissa - 1 + rounding_error) / (mantissa + 1), s2 = s * s;
    return exponent * 0.69314718f + s * (2 + s2 * (2.0f / 3 + s2 * (2.0f / 5 + s2 * (2.0f / 7))));
}

/* Draws skips->drawn[0:n]: the number of failures before the first success, with one Bernoulli
 * trial per epoch. The success probability increases by `rise` after each failure. */
static void draw_skip_counts(skip_counts *skips, int n, float rise, uint64_t *random_state) {
    float uniforms[BLOCK_SIZE];
    uint64_t state = *random_state;
    for (int i = 0; i < n; i++)
        uniforms[i] = (float)(int32_t)(draw_random_bits(&state) >> 40) * 0x1p-24f;
    *random_state = state;
    if (rise == 0) {
        /* The inverse CDF of the geometric distribution. The small constants make p = 0 give a very
         * large count, not a division by zero. */
        for (int i = 0; i < n; i++)
            skips->drawn[i] = (compute_log_complement(uniforms[i]) - 1e-15f) /
                              (compute_log_complement(skips->probability[i]) - 1e-25f);
        return;
    }
    for (int i = 0; i < n; i++) {
        /* *p ends as the probability of the last trial, which sets the importance weight. */
        float *p = &skips->probability[i];
        skips->drawn[i] = 0;
        for (double survival = 1 - *p; survival >= 1 - uniforms[i]; survival *= 1 - *p) {
            *p = MIN(1, *p + rise);
            skips->drawn[i]++;
        }
    }
}

/* Draws the skip counts of a block of n samples, and sets their next_epoch and probability. */
static void schedule_block(const smlp_selector *selector, const int64_t *sample_indices, int n,
                           skip_counts *skips) {
    draw_skip_counts(skips, n, selector->rule.rise, selector->random_state);
    for (int i = 0; i < n; i++) {
        float skip_count = MAX(skips->fixed[i], skips->drawn[i]);
        selector->history[sample_indices[i]].probability = skips->probability[i];
        selector->next_epoch[sample_indices[i]] =
            selector->epoch + 1 + (int32_t)MIN(skip_count, (float)MAX_SKIP_COUNT);
    }
}

static float get_probability(const smlp_history *history) {
    return history->n_presented ? history->probability : 1;
}

/* Prefetches the state of sample_indices[i], if i < n. It must be inlined: GCC treats a function
 * that only prefetches as having no effect, and removes its calls. */
INLINE void prefetch_sample(const smlp_selector *selector, const int64_t *sample_indices, int64_t i,
                            int64_t n) {
    if (i >= n) return;
    PREFETCH(&selector->history[sample_indices[i]].error);
    PREFETCH(&selector->history[sample_indices[i]].skip_count);
    PREFETCH(&selector->next_epoch[sample_indices[i]]);
}

double smlp_record_errors(const smlp_selector *selector, const int64_t *sample_indices, int64_t n,
                          const float *errors, const uint8_t *is_correct, const double *losses) {
    const smlp_rule rule = selector->rule;
    const bool has_builtin_rule = rule.kind != SMLP_STANDARD && rule.kind != SMLP_EXTERNAL;
    double total = 0;
    for (int64_t begin = 0; begin < n; begin += BLOCK_SIZE) {
        const int block_size = (int)MIN(BLOCK_SIZE, n - begin);
        skip_counts skips;
        for (int64_t i = begin; i < begin + block_size; i++) {
            prefetch_sample(selector, sample_indices, i + BLOCK_SIZE, n);
            smlp_history *history = &selector->history[sample_indices[i]];
            if (losses) {
                total += rule.min_probability > 0 ? losses[i] / get_probability(history)
                                                  : (double)(float)losses[i] - history->loss;
                history->loss = (float)losses[i];
            }
            const float error = errors[i];
            const bool is_sample_correct =
                rule.by_label && is_correct ? is_correct[i] : error < rule.d_max;
            const bool has_error_increased = (history->n_presented > 0) & (error > history->error);
            history->probability = get_probability(history);
            history->error = error;
            history->error_sum += error;
            history->n_presented++;
            history->n_correct += is_sample_correct;
            history->streak = is_sample_correct * (history->streak + 1);
            if (has_builtin_rule)
                store_decision(&skips, (int)(i - begin),
                               evaluate_rule(&rule, history, selector->epoch, has_error_increased),
                               error, rule.min_probability);
        }
        if (has_builtin_rule) schedule_block(selector, sample_indices + begin, block_size, &skips);
    }
    return total;
}

void smlp_schedule_samples(const smlp_selector *selector, const int64_t *sample_indices, int64_t n,
                           const float *values, bool are_counts) {
    for (int64_t begin = 0; begin < n; begin += BLOCK_SIZE) {
        const int block_size = (int)MIN(BLOCK_SIZE, n - begin);
        skip_counts skips;
        for (int i = 0; i < block_size; i++) {
            smlp_history *history = &selector->history[sample_indices[begin + i]];
            const float value = MIN((float)MAX_SKIP_COUNT, values[begin + i]);
            if (are_counts && value >= 0) history->skip_count = (int32_t)value;
            store_decision(&skips, i, (skip_decision){value, are_counts}, history->error,
                           selector->rule.min_probability);
        }
        schedule_block(selector, sample_indices + begin, block_size, &skips);
    }
}

/* Returns a mask of 64 samples, in which bit i is set if next_epoch[i] <= epoch. This scan
 * dominates late epochs, so it is written for auto-vectorization. */
static uint64_t compute_due_mask(const int32_t *next_epoch, int32_t epoch) {
#define FOUR_BITS(i) 1u << (i), 2u << (i), 4u << (i), 8u << (i)
    static const uint32_t bit_values[32] = {FOUR_BITS(0),  FOUR_BITS(4),  FOUR_BITS(8),
                                            FOUR_BITS(12), FOUR_BITS(16), FOUR_BITS(20),
                                            FOUR_BITS(24), FOUR_BITS(28)};
    uint32_t not_due_mask[2] = {0, 0};
    for (int i = 0; i < 32; i++) {
        not_due_mask[0] |= bit_values[i] & (0u - (next_epoch[i] > epoch));
        not_due_mask[1] |= bit_values[i] & (0u - (next_epoch[32 + i] > epoch));
    }
    return ~((uint64_t)not_due_mask[1] << 32 | not_due_mask[0]);
}

int64_t smlp_select_samples(const smlp_selector *selector, int64_t *sample_indices) {
    int64_t n_selected = 0, begin = 0;
    for (; begin + 64 <= selector->n_samples; begin += 64)
        for (uint64_t mask = compute_due_mask(selector->next_epoch + begin, selector->epoch); mask;
             mask &= mask - 1)
            sample_indices[n_selected++] = begin + count_trailing_zeros(mask);
    for (; begin < selector->n_samples; begin++)
        if (selector->next_epoch[begin] <= selector->epoch) sample_indices[n_selected++] = begin;
    return n_selected;
}

void smlp_shuffle_indices(int64_t *indices, int64_t n, uint64_t *random_state) {
    uint64_t state = *random_state;
    for (int64_t i = n - 1; i > 0; i--) {
        int64_t j = (int64_t)(draw_uniform(&state) * (double)(i + 1)), swapped = indices[j];
        indices[j] = indices[i];
        indices[i] = swapped;
    }
    *random_state = state;
}

void smlp_hash_to_uniform(const uint64_t *keys, int64_t n, uint64_t seed, double *uniforms) {
    for (int64_t i = 0; i < n; i++) {
        uint64_t state = keys[i] + seed;
        uniforms[i] = draw_uniform(&state);
    }
}

void smlp_compute_importance_weights(const smlp_selector *selector, const int64_t *sample_indices,
                                     int64_t n, bool soft, float *importance_weights) {
    double total = 0;
    for (int64_t i = 0; i < n; i++) {
        prefetch_sample(selector, sample_indices, i + BLOCK_SIZE, n);
        const float p = get_probability(&selector->history[sample_indices[i]]);
        importance_weights[i] = soft ? sqrtf(1 / p) : 1 / p;
        total += 1 / p;
    }
    for (int64_t i = 0; i < n; i++) importance_weights[i] *= (float)((double)n / total);
}
