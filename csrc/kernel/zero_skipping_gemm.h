/* A GEMM, C = A B, that skips the zero elements of A.
 *
 * It adds the other terms in the same order as gemm.h, so a sum that starts from zero is
 * bit-identical to the dense result. */

enum { DEPTH_BLOCK = 64 };            /* columns of A whose nonzero mask fits in one uint64 */
enum { MIN_ZERO_SKIPPING_ROWS = 16 }; /* rows of A that amortize copying a block of B */
/* A band is a range of columns of C that is accumulated in registers. Thirteen AVX2 vectors hold
 * 100 float32 units. With more than eight AVX-512 vectors, a block of B would not stay in the
 * cache. */
enum { MAX_BAND_VECTORS = sizeof(vec) < 64 ? 13 : 8, MAX_BAND_WIDTH = MAX_BAND_VECTORS * LANES };

/* Returns a mask of the nonzero values among the first MIN(n, DEPTH_BLOCK). `values` must be
 * padded to whole vectors. */
INLINE uint64_t compute_nonzero_mask(const real *values, int64_t n) {
    uint64_t mask = 0;
    FOR_UNROLLED(j, DEPTH_BLOCK / LANES)
        if (j * LANES < n)
            mask |= (uint64_t)v_nonzero_mask(v_load(values + j * LANES)) << j * LANES;
    return n < DEPTH_BLOCK ? mask & (((uint64_t)1 << n) - 1) : mask;
}

/* Returns the width that divides `width` into equal bands. A narrow last band would have too few
 * accumulators to hide the latency of the FMA. */
static int64_t get_band_width(int64_t width) {
    return ROUND_UP(CEIL_DIV(width, CEIL_DIV(width, MAX_BAND_WIDTH)), LANES);
}

/* Defines C[i] = initial_scales[i] * initial + (the sum over k of A[i, k] * B[k]). */
typedef struct {
    const real *b;              /* (depth, b_stride) */
    const real *initial;        /* (width), or NULL to accumulate into C */
    const real *initial_scales; /* (n_rows), or NULL for 1 */
    int64_t depth, b_stride, width;
    bool applies_relu; /* to the finished rows of C */
} zero_skipping_args;

/* The rows of A and C. */
typedef struct {
    const real *a; /* (n_rows, a_stride) */
    real *c;       /* (n_rows, c_stride) */
    int64_t n_rows, a_stride, c_stride;
} zero_skipping_rows;

/* Multiplies all the rows of A by one block of B, n_vectors wide, which stays in the L1 cache. */
INLINE void zero_skipping_microkernel(const zero_skipping_args *args_pointer,
                                      const zero_skipping_rows *rows_pointer, const int n_vectors) {
    const zero_skipping_args args = *args_pointer;
    const zero_skipping_rows rows = *rows_pointer;
    for (int64_t i = 0; i < rows.n_rows; i++) {
        const real *a_row = rows.a + i * rows.a_stride;
        real *c_row = rows.c + i * rows.c_stride;
        uint64_t mask = compute_nonzero_mask(a_row, args.depth);
        if (!mask && !args.initial && !args.applies_relu) continue;
        vec sums[MAX_BAND_VECTORS];
        FOR_UNROLLED(j, n_vectors)
            sums[j] = v_load((args.initial ? args.initial : c_row) + j * LANES);
        if (args.initial_scales)
            FOR_UNROLLED(j, n_vectors)
                sums[j] = v_mul(v_broadcast(args.initial_scales[i]), sums[j]);
        for (; mask; mask &= mask - 1) {
            const int64_t k = count_trailing_zeros(mask);
            const vec a_element = v_broadcast(a_row[k]);
            const real *b_row = args.b + k * args.b_stride;
            FOR_UNROLLED(j, n_vectors)
                sums[j] = v_fma(a_element, v_load(b_row + j * LANES), sums[j]);
        }
        if (args.applies_relu)
            FOR_UNROLLED(j, n_vectors) sums[j] = v_max(v_zero(), sums[j]);
        FOR_UNROLLED(j, n_vectors) v_store(c_row + j * LANES, sums[j]);
    }
}

/* Multiplies by at most DEPTH_BLOCK rows and MAX_BAND_WIDTH columns of B. */
NOINLINE void multiply_band(const zero_skipping_args *args, const zero_skipping_rows *rows) {
#define MICROKERNEL_CASE(n)                                                                        \
    case n: zero_skipping_microkernel(args, rows, n <= MAX_BAND_VECTORS ? n : 0); break
    switch (CEIL_DIV(args->width, LANES)) {
        MICROKERNEL_CASE(1);
        MICROKERNEL_CASE(2);
        MICROKERNEL_CASE(3);
        MICROKERNEL_CASE(4);
        MICROKERNEL_CASE(5);
        MICROKERNEL_CASE(6);
        MICROKERNEL_CASE(7);
        MICROKERNEL_CASE(8);
        MICROKERNEL_CASE(9);
        MICROKERNEL_CASE(10);
        MICROKERNEL_CASE(11);
        MICROKERNEL_CASE(12);
        MICROKERNEL_CASE(13);
    }
#undef MICROKERNEL_CASE
}

/* Computes a product of any size, by bands of columns and blocks of the summed dimension. */
NOINLINE void run_zero_skipping_gemm(zero_skipping_args args, zero_skipping_rows rows) {
    const int64_t band_width = get_band_width(args.width);
    for (int64_t column = 0; column < args.width; column += band_width)
        for (int64_t k = 0; k < args.depth; k += DEPTH_BLOCK) {
            const zero_skipping_args block_args = {
                .b = args.b + k * args.b_stride + column,
                .initial = args.initial && !k ? args.initial + column : NULL,
                .initial_scales = k ? NULL : args.initial_scales,
                .depth = args.depth - k,
                .b_stride = args.b_stride,
                .width = MIN(band_width, args.width - column),
                .applies_relu = args.applies_relu && k + DEPTH_BLOCK >= args.depth};
            zero_skipping_rows block_rows = rows;
            block_rows.a += k;
            block_rows.c += column;
            multiply_band(&block_args, &block_rows);
        }
}
