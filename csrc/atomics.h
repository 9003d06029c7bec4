/* An atomic counter. It uses compiler intrinsics because MSVC's <stdatomic.h> is experimental. */
#ifndef SMLP_ATOMICS_H
#define SMLP_ATOMICS_H

#include "native_threads.h"
#include "platform.h"

/* Padded to prevent false sharing between counters. */
typedef struct {
    volatile int64_t value;
    char padding[2 * CACHE_LINE_BYTES - sizeof(int64_t)];
} atomic_counter;

#ifdef SMLP_MSVC
static inline int64_t load_counter(atomic_counter *counter) {
    return ReadAcquire64(&counter->value);
}
static inline void increment_counter(atomic_counter *counter) {
    _InterlockedIncrement64(&counter->value);
}
/* Increments the counter only if it equals `expected`, and returns whether it did. */
static inline bool try_increment_counter(atomic_counter *counter, int64_t expected) {
    return _InterlockedCompareExchange64(&counter->value, expected + 1, expected) == expected;
}
#else
static inline int64_t load_counter(atomic_counter *counter) {
    return __atomic_load_n(&counter->value, __ATOMIC_ACQUIRE);
}
static inline void increment_counter(atomic_counter *counter) {
    __atomic_fetch_add(&counter->value, 1, __ATOMIC_ACQ_REL);
}
static inline bool try_increment_counter(atomic_counter *counter, int64_t expected) {
    return __atomic_compare_exchange_n(&counter->value, &expected, expected + 1, false,
                                       __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE);
}
#endif

#endif
