# The prediction of all members of an ensemble, in one call.


cdef class EnsembleKernels:
    cdef list members  # (Kernels, packed parameters, their address) of each
    cdef const double[::1] intercepts

    def __cinit__(self, members, const double[::1] intercepts not None):
        cdef Kernels kernels
        self.members, self.intercepts = [], intercepts
        for kernels, parameters in members:
            if kernels is None or kernels.item_size != 4:
                raise ValueError("Each of members must have float32 kernels.")
            check_length("intercepts", len(intercepts), kernels.n_outputs, "one value per output")
            address = <uintptr_t>kernels.get_address("parameters", parameters)
            self.members.append((kernels, parameters, address))
        if not self.members:
            raise ValueError("members is empty, but it must have at least one member.")

    def predict(self, X, int n_threads):
        cdef SamplePass sample_pass = SamplePass.__new__(SamplePass, Matrix.__new__(Matrix, X))
        cdef int64_t n_members = len(self.members), n_outputs = len(self.intercepts)
        cdef int64_t i, k, result, member_index, n_samples = sample_pass.c.n_samples
        logits = np.empty((n_members, n_samples, n_outputs), np.float32)
        means = np.zeros((n_samples, n_outputs))
        cdef float[:, :, ::1] logits_view = logits
        cdef double[:, ::1] means_view = means
        cdef Kernels kernels
        cdef uintptr_t address
        sample_pass.c.n_threads = min(n_threads, <int>MAX_THREADS)
        for member_index in range(n_members):
            kernels, _, address = self.members[member_index]
            kernels.check_pass(sample_pass)
            sample_pass.c.outputs = &logits_view[member_index, 0, 0]
            with nogil:
                result = kernels.functions.forward(&kernels.c, <void *>address, &sample_pass.c)
            sample_pass.finish_call(result)
            for i in range(n_samples):
                for k in range(n_outputs):
                    means_view[i, k] += logits_view[member_index, i, k]
        for i in range(n_samples):
            for k in range(n_outputs):
                means_view[i, k] = means_view[i, k] / n_members + self.intercepts[k]
        return logits, means
