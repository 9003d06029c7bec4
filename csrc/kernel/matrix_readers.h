/* Readers for dense and CSR smlp_matrix data. Dense values are clipped and scaled as they are read,
 * so X is never copied in full. CSR values are only multiplied by the scaling factor. The
 * arithmetic is in double precision, so every dtype gives bit-identical results. */

/* Returns the bytes per value. SMLP_UINT16 is not handled here: only embedding_input.h reads it. */
INLINE int64_t get_item_size(smlp_dtype dtype) {
    return dtype == SMLP_FLOAT64 ? 8 : dtype == SMLP_FLOAT32 ? 4 : 1;
}

INLINE double get_value(const void *values, smlp_dtype dtype, int64_t index) {
    if (dtype == SMLP_FLOAT64) return ((const double *)values)[index];
    if (dtype == SMLP_FLOAT32) return ((const float *)values)[index];
    return (int32_t)((const uint8_t *)values)[index];
}

/* Clips x to [lower, upper]. An infinity becomes NaN, so that clipping does not hide it. */
INLINE double clip_value(double x, double lower, double upper) {
    return MIN(upper, MAX(lower, x)) + (x - x);
}

/* Clips and scales one dense row, and writes column j to dst[j * dst_stride]. */
INLINE void read_row(const void *restrict row, smlp_dtype dtype, const smlp_matrix *matrix,
                     int64_t n_columns, real *restrict dst, int64_t dst_stride) {
    const double *restrict offset = matrix->scaling.offset;
    const double *restrict factor = matrix->scaling.factor;
    const double *restrict lower = matrix->lower_bounds, *restrict upper = matrix->upper_bounds;
    if (lower && factor)
        for (int64_t j = 0; j < n_columns; j++)
            dst[j * dst_stride] =
                (real)((clip_value(get_value(row, dtype, j), lower[j], upper[j]) - offset[j]) *
                       factor[j]);
    else if (lower)
        for (int64_t j = 0; j < n_columns; j++)
            dst[j * dst_stride] = (real)clip_value(get_value(row, dtype, j), lower[j], upper[j]);
    else if (factor)
        for (int64_t j = 0; j < n_columns; j++)
            dst[j * dst_stride] = (real)((get_value(row, dtype, j) - offset[j]) * factor[j]);
    else
        for (int64_t j = 0; j < n_columns; j++)
            dst[j * dst_stride] = (real)get_value(row, dtype, j);
}

/* Implements read_rows for a constant dtype. */
INLINE void read_typed_rows(smlp_dtype dtype, const smlp_matrix *matrix_pointer, int64_t n_columns,
                            const int64_t *sample_indices, int64_t begin, int64_t n_rows,
                            int64_t n_indices, real *dst, int64_t dst_row_stride,
                            int64_t dst_column_stride) {
    const smlp_matrix matrix = *matrix_pointer;
    const int64_t row_bytes = n_columns * get_item_size(dtype);
    const int64_t prefetch_distance = row_bytes > 1024 ? 2 : 16;
    for (int64_t i = begin; i < begin + n_rows; i++, dst += dst_row_stride) {
        if (sample_indices && i + prefetch_distance < n_indices) {
            const char *next_row =
                (const char *)matrix.values + sample_indices[i + prefetch_distance] * row_bytes;
            for (int64_t byte = 0; byte < row_bytes; byte += CACHE_LINE_BYTES)
                PREFETCH(next_row + byte);
            PREFETCH(next_row + row_bytes - 1);
        }
        const char *row =
            (const char *)matrix.values + (sample_indices ? sample_indices[i] : i) * row_bytes;
        read_row(row, dtype, &matrix, n_columns, dst, dst_column_stride);
    }
}

/* Reads the rows sample_indices[begin : begin + n_rows] of a dense matrix into dst.
 *
 * sample_indices: (n_indices), or NULL to read consecutive rows. n_indices limits prefetching.
 * n_columns: equal to matrix->n_columns. Passing a constant 1 removes the inner loop. */
INLINE void read_rows(const smlp_matrix *matrix, int64_t n_columns, const int64_t *sample_indices,
                      int64_t begin, int64_t n_rows, int64_t n_indices, real *dst,
                      int64_t dst_row_stride, int64_t dst_column_stride) {
    if (matrix->dtype == SMLP_FLOAT64)
        read_typed_rows(SMLP_FLOAT64, matrix, n_columns, sample_indices, begin, n_rows, n_indices,
                        dst, dst_row_stride, dst_column_stride);
    else if (matrix->dtype == SMLP_FLOAT32)
        read_typed_rows(SMLP_FLOAT32, matrix, n_columns, sample_indices, begin, n_rows, n_indices,
                        dst, dst_row_stride, dst_column_stride);
    else
        read_typed_rows(SMLP_UINT8, matrix, n_columns, sample_indices, begin, n_rows, n_indices,
                        dst, dst_row_stride, dst_column_stride);
}

/* The half-open range [begin, end). */
typedef struct {
    int64_t begin, end;
} index_range;

/* Returns the range of a row's stored values, or an empty range if its offsets are invalid. The
 * caller can still modify the CSR arrays, so every index in them is checked when it is read. */
INLINE index_range get_csr_row_range(const smlp_matrix *matrix, int64_t row) {
    int64_t begin = matrix->row_offsets[row], end = matrix->row_offsets[row + 1];
    return 0 <= begin && begin <= end && end <= matrix->n_values ? (index_range){begin, end}
                                                                 : (index_range){0, 0};
}

INLINE void prefetch_csr_row(const smlp_matrix *matrix, int64_t row) {
    const index_range row_range = get_csr_row_range(matrix, row);
    for (int64_t index = row_range.begin; index < row_range.end;
         index += CACHE_LINE_BYTES / sizeof(int32_t)) {
        PREFETCH(matrix->column_indices + index);
        PREFETCH((const char *)matrix->values + index * get_item_size(matrix->dtype));
    }
}

/* Returns the column of a stored value, clamped to a valid index. */
INLINE int64_t get_csr_column(const smlp_matrix *matrix, int64_t index) {
    int64_t column = (uint32_t)matrix->column_indices[index];
    return MIN(column, matrix->n_columns - 1);
}

/* Returns a stored value, multiplied by its column's scaling factor. */
INLINE real get_csr_value(const smlp_matrix *matrix, int64_t index, int64_t column) {
    double value = get_value(matrix->values, matrix->dtype, index);
    return (real)(matrix->scaling.factor ? value * matrix->scaling.factor[column] : value);
}
