/* Run-time detection of the instruction sets that the CPU and the operating system support. */
#include "platform.h"
#include "speedmlp.h"

#define DECLARE_ISA(name)                                                                          \
    extern const smlp_kernels smlp_##name##_f32, smlp_##name##_f64;                                \
    static const smlp_isa name = {#name, {&smlp_##name##_f32, &smlp_##name##_f64}, false}

DECLARE_ISA(baseline);

#if defined(SMLP_X86)
DECLARE_ISA(avx2);
DECLARE_ISA(avx512);
extern const smlp_kernels smlp_avx512bf16_f32;
/* Indexed by is_bfloat16_faster. */
static const smlp_isa avx512bf16[] = {
    {"avx512bf16", {&smlp_avx512bf16_f32, &smlp_avx512_f64}, false},
    {"avx512bf16", {&smlp_avx512bf16_f32, &smlp_avx512_f64}, true},
};

enum { EAX, EBX, ECX, EDX };

/* Returns one output register (EAX, EBX, ECX or EDX) of the CPUID instruction. */
static uint32_t read_cpuid(int leaf, int subleaf, int register_index) {
    int registers[4];
#ifdef SMLP_MSVC
    __cpuidex(registers, leaf, subleaf);
#else
    __asm__("cpuid"
            : "=a"(registers[EAX]), "=b"(registers[EBX]), "=c"(registers[ECX]), "=d"(registers[EDX])
            : "a"(leaf), "c"(subleaf));
#endif
    return (uint32_t)registers[register_index];
}

/* Returns XCR0, whose bits are the register sets that the operating system saves. */
static uint32_t read_xcr0(void) {
#ifdef SMLP_MSVC
    return (uint32_t)_xgetbv(0);
#else
    uint32_t low, high;
    __asm__ volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
    return low;
#endif
}

static bool has_all_bits(uint32_t bits, uint32_t mask) { return (bits & mask) == mask; }

static bool has_avx2(void) {
    enum { FMA = 1 << 12, OSXSAVE = 1 << 27, AVX = 1 << 28, BMI = 1 << 3, AVX2 = 1 << 5 };
    return read_cpuid(0, 0, EAX) >= 7 && has_all_bits(read_cpuid(1, 0, ECX), FMA | OSXSAVE | AVX) &&
           has_all_bits(read_xcr0(), 0x06) && has_all_bits(read_cpuid(7, 0, EBX), BMI | AVX2);
}

static bool has_avx512(void) {
#ifdef __APPLE__
    return false; /* macOS enables the AVX-512 state lazily, so XCR0 is unreliable */
#else
    const uint32_t f_dq_bw_vl = 1u << 16 | 1u << 17 | 1u << 30 | 1u << 31;
    return has_avx2() && has_all_bits(read_xcr0(), 0xE6) &&
           has_all_bits(read_cpuid(7, 0, EBX), f_dq_bw_vl);
#endif
}

static bool has_bfloat16(void) {
    return has_avx512() && read_cpuid(7, 0, EAX) >= 1 &&
           has_all_bits(read_cpuid(7, 1, EAX), 1 << 5);
}

/* On Intel CPUs, a bfloat16 dot product is no faster than the two float32 FMAs that it replaces. */
static bool is_amd(void) { return read_cpuid(0, 0, EBX) == 0x68747541; /* "Auth" */ }
#elif defined(SMLP_ARM)
DECLARE_ISA(neon);
#endif

const smlp_isa *smlp_get_available_isa(int rank) {
#if defined(SMLP_X86)
    if (has_bfloat16() && rank-- == 0) return &avx512bf16[is_amd()];
    if (has_avx512() && rank-- == 0) return &avx512;
    if (has_avx2() && rank-- == 0) return &avx2;
#elif defined(SMLP_ARM)
    if (rank-- == 0) return &neon;
#endif
    return rank == 0 ? &baseline : NULL;
}
