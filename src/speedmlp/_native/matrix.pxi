# Views of dense and CSR matrices, and their column statistics.

cdef smlp_scaling NO_SCALING = smlp_scaling(NULL, NULL)


cdef smlp_scaling convert_scaling(str name, scaling, int64_t n_columns) except *:
    """Return pointers into an (offset, factor) pair of arrays, which the caller keeps alive."""
    if scaling is None:
        return NO_SCALING
    cdef const double[::1] offset = scaling[0], factor = scaling[1]
    if not len(offset) == len(factor) == n_columns:
        raise ValueError(
            f"{name} has {len(offset)} offsets and {len(factor)} factors, but it must have one of "
            f"each per column ({n_columns}).")
    return smlp_scaling(&offset[0], &factor[0])


cpdef bint are_all_finite(const double[::1] values) noexcept:
    cdef Py_ssize_t i
    cdef int64_t n_non_finite = 0
    for i in range(len(values)):
        n_non_finite += not fabs(values[i]) <= DBL_MAX
    return not n_non_finite


def has_range_doubled(const double[::1] minimum, const double[::1] maximum,
                      const double[::1] new_minimum, const double[::1] new_maximum):
    cdef Py_ssize_t j, n_columns = len(minimum)
    check_length("maximum", len(maximum), n_columns, "the length of minimum")
    check_length("new_minimum", len(new_minimum), n_columns, "the length of minimum")
    check_length("new_maximum", len(new_maximum), n_columns, "the length of minimum")
    for j in range(n_columns):
        if new_maximum[j] - new_minimum[j] > 2 * (maximum[j] - minimum[j]):
            return True
    return False


cdef class Matrix:
    cdef smlp_matrix c
    # These keep alive the arrays that `c` points into.
    cdef const float[:, ::1] float32_values
    cdef const double[:, ::1] float64_values
    cdef const uint8_t[:, ::1] uint8_values
    cdef const uint16_t[:, ::1] uint16_values
    cdef const int64_t[::1] row_offsets
    cdef const int32_t[::1] column_indices
    cdef object scaling
    cdef const double[:, ::1] bounds

    def __cinit__(self, X, scaling=None, const double[:, ::1] bounds=None):
        self.c.n_rows, self.c.n_columns = X.shape
        if self.c.n_rows <= 0 or self.c.n_columns <= 0:
            raise ValueError(f"X has shape {X.shape}, but it must not be empty.")
        values = X
        if not isinstance(X, np.ndarray):
            values = X.data.reshape(1, -1)
            self.row_offsets = X.indptr.astype(np.int64, copy=False)
            self.column_indices = X.indices.astype(np.int32, copy=False)
            if len(self.row_offsets) != self.c.n_rows + 1:
                raise ValueError(
                    f"The sparse matrix is malformed: X.indptr has length {len(self.row_offsets)}, "
                    f"but it must have length n_rows + 1 ({self.c.n_rows + 1}).")
            self.c.n_values = min(len(self.column_indices), values.shape[1])
            self.c.row_offsets = &self.row_offsets[0]
            self.c.column_indices = &self.column_indices[0]
        cdef int item_size = values.itemsize
        if item_size == 8:
            self.float64_values = values
            self.c.values, self.c.dtype = &self.float64_values[0, 0], SMLP_FLOAT64
        elif item_size == 4:
            self.float32_values = values
            self.c.values, self.c.dtype = &self.float32_values[0, 0], SMLP_FLOAT32
        elif item_size == 2:
            self.uint16_values = values
            self.c.values, self.c.dtype = &self.uint16_values[0, 0], SMLP_UINT16
        else:
            self.uint8_values = values
            self.c.values, self.c.dtype = &self.uint8_values[0, 0], SMLP_UINT8
        self.scaling = scaling
        self.c.scaling = convert_scaling("scaling", scaling, self.c.n_columns)
        if bounds is not None:
            if len(bounds) != 2 or bounds.shape[1] != self.c.n_columns:
                raise ValueError(
                    f"input_bounds_ must have the shape (2, n_features) = (2, {self.c.n_columns}), "
                    f"but it has the shape ({len(bounds)}, {bounds.shape[1]}).")
            self.bounds = bounds
            self.c.lower_bounds, self.c.upper_bounds = &bounds[0, 0], &bounds[1, 0]

    def accumulate_statistics(self, const double[::1] sample_weight,
                              double[:, ::1] totals not None, uint64_t[::1] hashes=None):
        reject_uint16("X", &self.c)
        if len(totals) != 6 or totals.shape[1] != self.c.n_columns:
            raise ValueError(
                f"totals has shape ({len(totals)}, {totals.shape[1]}), but it must have shape "
                f"(6, n_columns) = (6, {self.c.n_columns}).")
        cdef smlp_column_statistics statistics = smlp_column_statistics(
            shift=&totals[0, 0], sum=&totals[1, 0], sum_of_squares=&totals[2, 0],
            minimum=&totals[3, 0], maximum=&totals[4, 0], nonzero_weight=&totals[5, 0],
            row_hashes=NULL)
        cdef const double *weight_pointer = NULL
        if sample_weight is not None:
            check_length("sample_weight", len(sample_weight), self.c.n_rows, "one value per row")
            weight_pointer = &sample_weight[0]
        if hashes is not None:
            check_length("hashes", len(hashes), self.c.n_rows, "one value per row")
            statistics.row_hashes = &hashes[0]
        cdef bint succeeded
        with nogil:
            succeeded = get_float64_kernels().accumulate_statistics(
                &self.c, weight_pointer, &statistics)
        if not succeeded:
            raise MemoryError(
                f"There is not enough memory for the statistics of {self.c.n_columns} columns.")
        return are_all_finite(totals[2])


cdef inline int reject_uint16(str name, const smlp_matrix *matrix) except -1:
    if matrix.dtype == SMLP_UINT16:
        raise ValueError(f"{name} has dtype uint16, which is valid only as embedding input.")
    return 0
