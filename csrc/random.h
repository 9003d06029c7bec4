/* The SplitMix64 generator (Steele, Lea and Flood, 2014). Its state is one uint64, so the caller
 * can store it in a NumPy array. */
#ifndef SMLP_RANDOM_H
#define SMLP_RANDOM_H

#include <stdint.h>

static inline uint64_t draw_random_bits(uint64_t *state) {
    uint64_t bits = *state += 0x9E3779B97F4A7C15u;
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9u;
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EBu;
    return bits ^ (bits >> 31);
}

/* Returns a uniform random number in [0, 1). */
static inline double draw_uniform(uint64_t *state) {
    return (double)(int64_t)(draw_random_bits(state) >> 11) * 0x1p-53;
}

#endif
