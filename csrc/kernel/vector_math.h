/* Elementary functions and matrix transposition, built on the SIMD primitives. */

INLINE vec v_zero(void) { return v_broadcast(0); }
INLINE vec v_from_double(double x) { return v_broadcast((real)x); }
INLINE vec v_negate(vec x) { return v_sub(v_zero(), x); }
INLINE vec v_abs(vec x) { return v_max(v_negate(x), x); }
INLINE vec v_clamp(vec x, double low, double high) {
    return v_min(v_from_double(high), v_max(v_from_double(low), x));
}
INLINE vec v_sign(vec x) {
    return v_select_less(x, v_zero(), v_broadcast(-1),
                         v_select_less(v_zero(), x, v_broadcast(1), v_zero()));
}

/* Returns `value` in the first n lanes and zero in the others. n may be negative or above LANES. */
INLINE vec v_mask_first_lanes(int64_t n, vec value) {
    static const real lane_indices[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    return n >= LANES ? value
                      : v_select_less(v_load(lane_indices), v_broadcast((real)n), value, v_zero());
}

/* log(2) = LN2_HIGH + LN2_LOW. LN2_HIGH has few enough bits that its integer multiples are
 * exact. */
#define LN2_HIGH 0.693359375
#define LN2_LOW (-2.121944400546905827679e-4)

/* Computes exp(x) = 2^n exp(r), where |r| <= log(2) / 2, with a Taylor series for exp(r). x is
 * clamped so that the result is a normal number. */
INLINE vec v_exp(vec x) {
    static const double inverse_factorials[] = {1.0,
                                                1.0,
                                                1.0 / 2,
                                                1.0 / 6,
                                                1.0 / 24,
                                                1.0 / 120,
                                                1.0 / 720,
                                                1.0 / 5040,
                                                1.0 / 40320,
                                                1.0 / 362880,
                                                1.0 / 3628800,
                                                1.0 / 39916800,
                                                1.0 / 479001600};
    enum { DEGREE = BY_PRECISION(6, 12) };
    const vec rounding_constant = v_from_double(1.5 * TWO_POW_MANTISSA_BITS);
    x = v_clamp(x, BY_PRECISION(-87, -708), BY_PRECISION(88, 709));
    vec n =
        v_sub(v_fma(x, v_from_double(1.4426950408889634), rounding_constant), rounding_constant);
    vec r = v_fma(n, v_from_double(-LN2_LOW), v_fma(n, v_from_double(-LN2_HIGH), x));
    vec series = v_from_double(inverse_factorials[DEGREE]);
    FOR_UNROLLED(k, DEGREE)
        series = v_fma(series, r, v_from_double(inverse_factorials[DEGREE - 1 - k]));
    return v_mul(series, v_pow2(n));
}

/* Computes log(x) = n log(2) + 2 atanh((m - 1) / (m + 1)), where x = 2^n m and m is near 1. x
 * must be a positive normal number. */
INLINE vec v_log(vec x) {
    enum { N_TERMS = BY_PRECISION(4, 10) };
    vec n = v_exponent(v_mul(x, v_from_double(1.4142135623730951)));
    vec m = v_mul(x, v_pow2(v_negate(n)));
    vec s = v_div(v_sub(m, v_broadcast(1)), v_add(m, v_broadcast(1))), s2 = v_mul(s, s);
    vec series = v_from_double(2.0 / (2 * N_TERMS - 1));
    FOR_UNROLLED(k, N_TERMS - 1)
        series = v_fma(series, s2, v_from_double(2.0 / (2 * (N_TERMS - k) - 3)));
    return v_fma(n, v_from_double(LN2_HIGH + LN2_LOW), v_mul(series, s));
}

enum { LOG2_LANES = LANES == 16 ? 4 : LANES == 8 ? 3 : LANES / 2 };

/* Transposes a LANES by LANES block, of which it loads the first n_src_rows rows and stores the
 * first n_dst_rows. Each round of interleaving rotates the bits of an element's (row, lane)
 * index by one. */
INLINE void transpose_block(const real *src, int64_t src_stride, int64_t n_src_rows, real *dst,
                            int64_t dst_stride, int64_t n_dst_rows) {
    vec rows[LANES], interleaved[LANES];
    FOR_UNROLLED(i, LANES) rows[i] = i < n_src_rows ? v_load(src + i * src_stride) : v_zero();
    FOR_UNROLLED(round, LOG2_LANES) {
        FOR_UNROLLED(i, LANES / 2) {
            interleaved[2 * i] = v_interleave_low(rows[i], rows[i + LANES / 2]);
            interleaved[2 * i + 1] = v_interleave_high(rows[i], rows[i + LANES / 2]);
        }
        FOR_UNROLLED(i, LANES) rows[i] = interleaved[i];
    }
    FOR_UNROLLED(i, LANES)
        if (i < n_dst_rows) v_store(dst + i * dst_stride, rows[i]);
}

/* Returns the vector whose lane i is the sum of the lanes of rows[i], and overwrites `rows`. The
 * summation order is the same for every i. */
INLINE vec v_reduce_add_rows(vec rows[LANES]) {
    FOR_UNROLLED(round, LOG2_LANES) {
        const int half = LANES >> (round + 1);
        FOR_UNROLLED(i, half)
            rows[i] = v_add(v_interleave_low(rows[i], rows[i + half]),
                            v_interleave_high(rows[i], rows[i + half]));
    }
    return rows[0];
}

/* Transposes src (n_rows, n_columns) into dst (n_columns, n_rows). The rows of both must be
 * padded to whole vectors. The padding of dst is set to zero. */
static void transpose(const real *src, int64_t src_stride, int64_t n_rows, int64_t n_columns,
                      real *dst, int64_t dst_stride) {
    for (int64_t i = 0; i < n_rows; i += LANES)
        for (int64_t j = 0; j < n_columns; j += LANES) {
            const real *src_block = src + i * src_stride + j;
            real *dst_block = dst + j * dst_stride + i;
            if (n_rows - i >= LANES && n_columns - j >= LANES)
                transpose_block(src_block, src_stride, LANES, dst_block, dst_stride, LANES);
            else
                transpose_block(src_block, src_stride, n_rows - i, dst_block, dst_stride,
                                n_columns - j);
        }
}
