/* Access to the thread's floating-point control register, to enable flush-to-zero.
 *
 * Arithmetic on subnormal numbers is up to 100 times slower, and the optimizer moments of dead
 * units decay into that range. */
#ifndef SMLP_FLOAT_MODE_H
#define SMLP_FLOAT_MODE_H

#include "platform.h"

#if defined(SMLP_X86)
enum { FLUSH_TO_ZERO = 0x8040 }; /* the FTZ and DAZ bits of MXCSR */
static inline uint64_t get_float_mode(void) { return _mm_getcsr(); }
static inline void set_float_mode(uint64_t mode) { _mm_setcsr((unsigned)mode); }
#elif defined(SMLP_ARM) && defined(SMLP_MSVC)
enum { FLUSH_TO_ZERO = 1 << 24, FPCR_REGISTER = 0x5A20 };
static inline uint64_t get_float_mode(void) { return _ReadStatusReg(FPCR_REGISTER); }
static inline void set_float_mode(uint64_t mode) { _WriteStatusReg(FPCR_REGISTER, mode); }
#elif defined(SMLP_ARM)
enum { FLUSH_TO_ZERO = 1 << 24 };
static inline uint64_t get_float_mode(void) {
    uint64_t mode;
    __asm__ volatile("mrs %0, fpcr" : "=r"(mode));
    return mode;
}
static inline void set_float_mode(uint64_t mode) { __asm__ volatile("msr fpcr, %0" ::"r"(mode)); }
#else
enum { FLUSH_TO_ZERO = 0 };
static inline uint64_t get_float_mode(void) { return 0; }
static inline void set_float_mode(uint64_t mode) { (void)mode; }
#endif

#endif
