# Sample selection, and the per-sample array operations of an epoch.

cdef dict RULES = {
    "standard": SMLP_STANDARD, "error_based": SMLP_ERROR_BASED, "set": SMLP_SET,
    "n_skip": SMLP_N_SKIP, "correct_ratio": SMLP_CORRECT_RATIO,
    "adaptive_skip": SMLP_ADAPTIVE_SKIP, "external": SMLP_EXTERNAL,
}


def shuffle(int64_t[::1] sample_indices not None, uint64_t[::1] random_state not None):
    check_length("random_state", len(random_state), 1, "the generator's state size")
    with nogil:
        smlp_shuffle_indices(&sample_indices[0], sample_indices.shape[0], &random_state[0])


def hash_to_uniform(const uint64_t[::1] keys not None, uint64_t seed):
    uniforms = np.empty(len(keys))
    cdef double[::1] uniforms_view = uniforms
    with nogil:
        smlp_hash_to_uniform(&keys[0], keys.shape[0], seed, &uniforms_view[0])
    return uniforms


def add_at(float[::1] sums not None, const int64_t[::1] sample_indices not None,
           const float[::1] values not None):
    check_indices("sample_indices", sample_indices, len(sums))
    check_length("values", len(values), len(sample_indices), "one value per sample index")
    cdef Py_ssize_t i
    with nogil:
        for i in range(sample_indices.shape[0]):
            sums[sample_indices[i]] += values[i]


cdef class Selector:
    cdef smlp_selector c
    # These keep alive the arrays that `c` points into.
    cdef int32_t[::1] next_epoch
    cdef smlp_history[::1] history
    cdef uint64_t[::1] random_state

    def __cinit__(self, int32_t[::1] next_epoch not None, smlp_history[::1] history not None,
                  uint64_t[::1] random_state not None, int32_t epoch, *, rule_name,
                  float min_probability, float d_max, float scale=1, float power=1, float rise=0,
                  float alpha=1, int32_t n=0, int32_t increment=0, int32_t decrement=0,
                  bint basic=False, bint exponential=False, bint by_label=False):
        check_length("history", len(history), len(next_epoch), "the length of next_epoch")
        check_length("random_state", len(random_state), 1, "the generator's state size")
        if not 0 <= epoch < 2**30:
            raise ValueError(f"epoch is {epoch}, but it must be in [0, 2**30).")
        self.next_epoch, self.history, self.random_state = next_epoch, history, random_state
        self.c.n_samples, self.c.epoch = len(next_epoch), epoch
        self.c.next_epoch, self.c.history = &next_epoch[0], &history[0]
        self.c.random_state = &random_state[0]
        self.c.rule = smlp_rule(
            kind=<smlp_rule_kind>get_enum_value("rule_name", rule_name, RULES), d_max=d_max,
            scale=scale, power=power, rise=rise, alpha=alpha, n=n, increment=increment,
            decrement=decrement, basic=basic, exponential=exponential, by_label=by_label,
            min_probability=min_probability)

    def select(self, int64_t[::1] buffer not None):
        check_length("buffer", len(buffer), self.c.n_samples, "one element per sample")
        cdef int64_t n_selected
        with nogil:
            n_selected = smlp_select_samples(&self.c, &buffer[0])
        return n_selected

    def compute_importance_weights(self, const int64_t[::1] sample_indices not None, bint soft):
        check_indices("sample_indices", sample_indices, self.c.n_samples)
        weights = np.empty(len(sample_indices), np.float32)
        cdef float[::1] weights_view = weights
        with nogil:
            smlp_compute_importance_weights(
                &self.c, &sample_indices[0], sample_indices.shape[0], soft, &weights_view[0])
        return weights

    def record(self, const int64_t[::1] sample_indices not None, const float[::1] errors not None,
               const uint8_t[::1] is_correct=None, const double[::1] losses=None):
        check_indices("sample_indices", sample_indices, self.c.n_samples)
        cdef Py_ssize_t n_presented = len(sample_indices)
        check_length("errors", len(errors), n_presented, "one error per sample")
        cdef const uint8_t *is_correct_pointer = NULL
        cdef const double *losses_pointer = NULL
        if is_correct is not None:
            check_length("is_correct", len(is_correct), n_presented, "one value per sample")
            is_correct_pointer = &is_correct[0]
        if losses is not None:
            check_length("losses", len(losses), n_presented, "one loss per sample")
            losses_pointer = &losses[0]
        cdef double total
        with nogil:
            total = smlp_record_errors(&self.c, &sample_indices[0], n_presented, &errors[0],
                                       is_correct_pointer, losses_pointer)
        return total

    def schedule(self, const int64_t[::1] sample_indices not None,
                 const float[::1] values not None, bint are_counts):
        check_indices("sample_indices", sample_indices, self.c.n_samples)
        check_length("The rule's result (values)", len(values), len(sample_indices),
                     "one value per presented sample")
        with nogil:
            smlp_schedule_samples(
                &self.c, &sample_indices[0], sample_indices.shape[0], &values[0], are_counts)
