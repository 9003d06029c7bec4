# Piecewise linear features: the choice of knots, and the fractional indices of values among them.


def compute_fractional_indices(const double[::1] values not None, const double[::1] knots not None,
                               double missing_index=0):
    if len(knots) == 0:
        raise ValueError("knots has length 0, but it must have at least one knot.")
    fractional_indices = np.empty(len(values), np.float32)
    cdef float[::1] view = fractional_indices
    with nogil:
        get_float64_kernels().compute_fractional_indices(
            &values[0], values.shape[0], &knots[0], knots.shape[0], missing_index, &view[0], 1)
    return fractional_indices


cdef class FeatureTables:
    """Several features' arrays, concatenated. Each feature reads one row of some input."""

    cdef const int64_t[::1] feature_indices, input_rows, starts
    cdef object values

    def __cinit__(self, list features, dtype):
        self.feature_indices = np.array([feature[0] for feature in features], np.int64)
        self.input_rows = np.array([feature[1] for feature in features], np.int64)
        arrays = [np.asarray(feature[2], dtype).ravel() for feature in features]
        if not all([len(array) for array in arrays]):
            raise ValueError("A feature's array is empty, but it must have at least one value.")
        self.starts = np.cumsum([0, *map(len, arrays)], dtype=np.int64)
        self.values = np.concatenate([np.empty(0, dtype), *arrays])


cdef class FeatureKernels:
    cdef int64_t n_features
    cdef FeatureTables numeric, mapped
    cdef const double[::1] knots, missing_indices
    cdef const float[::1] indices_by_code

    def __cinit__(self, int64_t n_features, list numeric not None, list mapped not None):
        self.n_features = n_features
        self.numeric, self.mapped = FeatureTables(numeric, float), FeatureTables(mapped, np.float32)
        check_indices("numeric feature indices", self.numeric.feature_indices, n_features)
        check_indices("mapped feature indices", self.mapped.feature_indices, n_features)
        self.knots, self.indices_by_code = self.numeric.values, self.mapped.values
        self.missing_indices = np.array([feature[3] for feature in numeric], float)

    def transform(self, const double[:, ::1] values not None, const int32_t[:, :] codes not None):
        cdef FeatureTables numeric = self.numeric, mapped = self.mapped
        cdef int64_t f, i, code, size, n_samples = values.shape[1]
        check_length("codes[i]", codes.shape[1], n_samples, "the length of values[i]")
        check_indices("numeric input rows", numeric.input_rows, len(values))
        check_indices("mapped input rows", mapped.input_rows, len(codes))
        indices = np.zeros((n_samples, self.n_features), np.float32)
        cdef float[:, ::1] view = indices
        with nogil:
            for f in range(numeric.input_rows.shape[0]):
                get_float64_kernels().compute_fractional_indices(
                    &values[numeric.input_rows[f], 0], n_samples, &self.knots[numeric.starts[f]],
                    numeric.starts[f + 1] - numeric.starts[f], self.missing_indices[f],
                    &view[0, numeric.feature_indices[f]], self.n_features)
            for f in range(mapped.input_rows.shape[0]):
                size = mapped.starts[f + 1] - mapped.starts[f]
                for i in range(n_samples):
                    code = codes[mapped.input_rows[f], i]
                    view[i, mapped.feature_indices[f]] = self.indices_by_code[
                        mapped.starts[f] + (code if 0 <= code < size else size - 1)]
        return indices


def find_tree_splits(const double[:, ::1] totals not None, double min_gain, int64_t max_splits):
    if len(totals) < 2 or totals.shape[1] < 1:
        raise ValueError(
            f"totals has shape ({len(totals)}, {totals.shape[1]}), but it must have at least 2 "
            "rows and 1 column.")
    if not min_gain >= 0:
        raise ValueError(f"min_gain is {min_gain}, but it must be at least 0.")
    gains = np.zeros(len(totals) - 1)
    cdef double[::1] gains_view = gains
    with nogil:
        smlp_find_tree_splits(&totals[0, 0], gains_view.shape[0], totals.shape[1] - 1, min_gain,
                              max_splits, &gains_view[0])
    return gains
