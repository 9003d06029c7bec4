/* Column statistics and row hashes of a matrix, computed in one pass. */

/* Returns a pseudorandom odd multiplier for a column. */
static uint32_t compute_column_key(int64_t column) {
    uint64_t state = (uint64_t)column;
    return (uint32_t)draw_random_bits(&state) | 1;
}

/* Returns one term of a row's hash, which is the sum over its columns. The term of a zero is 0,
 * so dense and CSR rows have equal hashes. */
INLINE uint64_t compute_hash_term(double value, uint32_t key) {
    uint64_t bits;
    value += 0.0; /* converts -0 to 0 */
    memcpy(&bits, &value, sizeof bits);
    return (uint64_t)(uint32_t)(bits ^ (bits >> 32)) * key;
}

INLINE void accumulate_value(const smlp_column_statistics *statistics, int64_t j, double value,
                             double weight) {
    const double x = value - statistics->shift[j];
    statistics->sum[j] += weight * x;
    statistics->sum_of_squares[j] += weight * x * x;
    if (weight == 0) return;
    statistics->minimum[j] = MIN(statistics->minimum[j], x);
    statistics->maximum[j] = MAX(statistics->maximum[j], x);
}

/* Requires that no row of X has duplicate column indices. Returns false if out of memory. */
static bool accumulate_csr_statistics(const smlp_matrix *X, const double *sample_weight,
                                      const smlp_column_statistics *statistics) {
    double *nonzero_weight = calloc((size_t)X->n_columns, sizeof(double)), total_weight = 0;
    if (!nonzero_weight) return false;
    for (int64_t i = 0; i < X->n_rows; i++) {
        const index_range row_range = get_csr_row_range(X, i);
        const double weight = sample_weight ? sample_weight[i] : 1;
        uint64_t hash = 0;
        for (int64_t index = row_range.begin; index < row_range.end; index++) {
            const int64_t j = get_csr_column(X, index);
            const double x = get_csr_value(X, index, j);
            if (x == 0) continue;
            hash += compute_hash_term(x, compute_column_key(j));
            accumulate_value(statistics, j, x, weight);
            nonzero_weight[j] += weight;
        }
        total_weight += weight;
        if (statistics->row_hashes) statistics->row_hashes[i] = hash;
    }
    for (int64_t j = 0; j < X->n_columns; j++) {
        /* Add the zeros. Their weight is exactly 0 for a column that has none. */
        accumulate_value(statistics, j, 0, total_weight - nonzero_weight[j]);
        statistics->nonzero_weight[j] += nonzero_weight[j];
    }
    free(nonzero_weight);
    return true;
}

/* Accumulates LANES columns of block (n_rows, stride) into totals (6, stride), whose rows are
 * the first six arrays of smlp_column_statistics. */
static void accumulate_column_block(const real *block, int64_t stride, int64_t n_rows,
                                    const double *sample_weight, real *totals) {
    const vec shift = v_load(totals);
    vec sum = v_load(totals + stride), sum_of_squares = v_load(totals + 2 * stride);
    vec minimum = v_load(totals + 3 * stride), maximum = v_load(totals + 4 * stride);
    vec nonzero_weight = v_load(totals + 5 * stride);
    for (int64_t i = 0; i < n_rows; i++) {
        const vec value = v_load(block + i * stride), x = v_sub(value, shift);
        const vec weight = v_broadcast(sample_weight ? sample_weight[i] : 1);
        const vec weighted = sample_weight ? v_mul(x, weight) : x;
        sum = v_add(sum, weighted);
        sum_of_squares = v_fma(weighted, x, sum_of_squares);
        nonzero_weight =
            v_add(nonzero_weight, v_select_less(v_zero(), v_abs(value), weight, v_zero()));
        if (sample_weight && sample_weight[i] == 0) continue;
        minimum = v_min(minimum, x);
        maximum = v_max(maximum, x);
    }
    v_store(totals + stride, sum);
    v_store(totals + 2 * stride, sum_of_squares);
    v_store(totals + 3 * stride, minimum);
    v_store(totals + 4 * stride, maximum);
    v_store(totals + 5 * stride, nonzero_weight);
}

static bool accumulate_statistics(const smlp_matrix *X, const double *sample_weight,
                                  const smlp_column_statistics *statistics) {
    if (X->row_offsets) return accumulate_csr_statistics(X, sample_weight, statistics);
    const int64_t stride = get_row_stride(X->n_columns), block_rows = stride > 64 ? 4 : 32;
    const size_t n_bytes = (size_t)X->n_columns * sizeof(double);
    double *arrays[] = {statistics->shift,   statistics->sum,     statistics->sum_of_squares,
                        statistics->minimum, statistics->maximum, statistics->nonzero_weight};
    /* One allocation holds the 6 rows of totals, a block of X, and one row of column keys. */
    real *totals = calloc((size_t)((7 + block_rows) * stride), sizeof(real));
    if (!totals) return false;
    real *block = totals + 6 * stride;
    uint32_t *keys = (uint32_t *)(block + block_rows * stride);
    for (int k = 0; k < 6; k++) memcpy(totals + k * stride, arrays[k], n_bytes);
    for (int64_t j = 0; j < X->n_columns; j++) keys[j] = compute_column_key(j);

    for (int64_t first_row = 0; first_row < X->n_rows; first_row += block_rows) {
        const int64_t n_rows = MIN(block_rows, X->n_rows - first_row);
        read_rows(X, X->n_columns, NULL, first_row, n_rows, 0, block, stride, 1);
        for (int64_t j = 0; j < X->n_columns; j += LANES)
            accumulate_column_block(block + j, stride, n_rows,
                                    sample_weight ? sample_weight + first_row : NULL, totals + j);
        for (int64_t i = 0; statistics->row_hashes && i < n_rows; i++) {
            uint64_t hash = 0;
            for (int64_t j = 0; j < X->n_columns; j++)
                hash += compute_hash_term(block[i * stride + j], keys[j]);
            statistics->row_hashes[first_row + i] = hash;
        }
    }
    for (int k = 1; k < 6; k++) memcpy(arrays[k], totals + k * stride, n_bytes);
    free(totals);
    return true;
}
