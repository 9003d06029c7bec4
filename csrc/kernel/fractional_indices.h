/* Conversion of numeric values to fractional indices among the knots of a piecewise linear
 * feature. */

static void compute_fractional_indices(const double *values, int64_t n_values, const double *knots,
                                       int64_t n_knots, double missing_index,
                                       float *fractional_indices, int64_t stride) {
    enum { BLOCK_SIZE = 4 * LANES };
    for (int64_t begin = 0; begin < n_values; begin += BLOCK_SIZE) {
        const int64_t n = MIN(BLOCK_SIZE, n_values - begin);
        real x[BLOCK_SIZE] = {0}, segments[BLOCK_SIZE];
        memcpy(x, values + begin, (size_t)n * sizeof(real));
        vec segment_vectors[4], block[4];
        FOR_UNROLLED(j, 4) segment_vectors[j] = v_zero(), block[j] = v_load(x + j * LANES);
        /* A branch-free linear search for the last segment that starts at or below each value. */
        for (int64_t k = 1; k < n_knots - 1; k++)
            FOR_UNROLLED(j, 4)
                segment_vectors[j] = v_select_less(block[j], v_broadcast(knots[k]),
                                                   segment_vectors[j], v_broadcast((real)k));
        FOR_UNROLLED(j, 4) v_store(segments + j * LANES, segment_vectors[j]);
        for (int64_t i = 0; i < n; i++) {
            const int64_t k = (int64_t)segments[i];
            const real fraction = n_knots > 1 ? (x[i] - knots[k]) / (knots[k + 1] - knots[k]) : 0;
            const real index = segments[i] + MIN(1, MAX(0, fraction));
            fractional_indices[(begin + i) * stride] =
                (float)(x[i] == x[i] ? index : missing_index);
        }
    }
}
