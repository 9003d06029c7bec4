# Prediction and training, and conversion between scikit-learn's parameters and packed arrays.

cdef dict ACTIVATIONS = {
    "identity": SMLP_IDENTITY, "relu": SMLP_RELU, "logistic": SMLP_LOGISTIC, "tanh": SMLP_TANH,
    "softmax": SMLP_SOFTMAX, "exp": SMLP_EXP,
}
cdef dict SOLVERS = {
    "adam": SMLP_ADAM, "sgd": SMLP_SGD, "rprop": SMLP_RPROP, "quickprop": SMLP_QUICKPROP,
    "gradient": SMLP_GRADIENT,
}
cdef dict PARAMETER_DTYPES = {"float32": SMLP_FLOAT32, "float64": SMLP_FLOAT64}

cdef enum:
    MAX_THREADS = 256
    MAX_LANES = 16  # values in the widest vector, which bounds a layer's padding
    PACKED_ALIGNMENT = 64  # bytes


cdef int set_activations(smlp_network *network, hidden_activation, output_activation) except -1:
    network.hidden_activation = <smlp_activation>get_enum_value(
        "hidden_activation", hidden_activation, ACTIVATIONS)
    network.output_activation = <smlp_activation>get_enum_value(
        "output_activation", output_activation, ACTIVATIONS)
    return 0


cdef inline int check_features(const smlp_matrix *X, int64_t n_inputs) except -1:
    """Check that X is valid input for a first layer of n_inputs rows that is not an embedding."""
    if X.n_columns != n_inputs:
        raise ValueError(
            f"coefs_[0] must have a row for each feature, but it has {n_inputs} rows and X has "
            f"{X.n_columns} features.")
    return reject_uint16("X", X)


cdef class LayerViews:
    cdef list arrays  # keeps alive the arrays that coefs and intercepts point into
    cdef int64_t n_layers
    cdef int64_t *sizes  # (n_layers + 1)
    cdef const double **coefs  # (n_layers)
    cdef const double **intercepts  # (n_layers) in the same allocation as coefs

    def __cinit__(self, coefs, intercepts):
        cdef const double[:, ::1] coef
        cdef const double[::1] intercept
        cdef int64_t i, n_layers = len(coefs)
        if not 0 < n_layers == len(intercepts):
            raise ValueError(
                f"coefs_ has length {n_layers} and intercepts_ has length {len(intercepts)}, but "
                "they must have the same nonzero length.")
        self.n_layers, self.arrays = n_layers, []
        self.sizes = <int64_t *>calloc(n_layers + 1, sizeof(int64_t))
        self.coefs = <const double **>calloc(2 * n_layers, sizeof(double *))
        if not self.sizes or not self.coefs:
            raise MemoryError(f"There is not enough memory for views of {n_layers} layers.")
        self.intercepts = self.coefs + n_layers
        for i in range(n_layers):
            pair = np.ascontiguousarray(coefs[i], float), np.ascontiguousarray(intercepts[i], float)
            coef, intercept = pair
            self.arrays.append(pair)
            if len(coef) == 0 or len(intercept) == 0 or coef.shape[1] != len(intercept):
                raise ValueError(
                    f"coefs_[{i}] has shape {pair[0].shape} and intercepts_[{i}] has shape "
                    f"{pair[1].shape}, but their shapes must be (n_inputs, n_outputs) and "
                    "(n_outputs,), and not empty.")
            if i and len(coef) != self.sizes[i]:
                raise ValueError(
                    f"coefs_[{i}] has shape {pair[0].shape}, but it must have one row per column "
                    f"of coefs_[{i - 1}] ({self.sizes[i]}).")
            self.sizes[i], self.sizes[i + 1] = len(coef), len(intercept)
            self.coefs[i], self.intercepts[i] = &coef[0, 0], &intercept[0]

    def __dealloc__(self):
        free(self.sizes)
        free(<void *>self.coefs)

    @property
    def layer_sizes(self):
        return [self.sizes[i] for i in range(self.n_layers + 1)]

    def predict(self, Matrix X not None, hidden_activation, output_activation):
        check_features(&X.c, self.sizes[0])
        cdef smlp_network network
        network.n_layers, network.layer_sizes = self.n_layers, self.sizes
        set_activations(&network, hidden_activation, output_activation)
        outputs = np.empty((X.c.n_rows, self.sizes[self.n_layers]))
        cdef double[:, ::1] outputs_view = outputs
        cdef int64_t result
        with nogil:
            result = get_float64_kernels().forward_unpacked(
                &network, self.coefs, self.intercepts, &X.c, &outputs_view[0, 0])
        check_result(result)
        return outputs


cdef class SamplePass:
    cdef smlp_pass c
    # These keep alive the arrays that `c` points into.
    cdef Matrix X, y
    cdef const double[::1] sample_weight
    cdef const int64_t[::1] sample_indices
    cdef const float[::1] importance_weights
    cdef readonly object losses, errors, is_correct

    cdef object deadline
    cdef object pending_exception  # caught in should_stop, and raised after the kernel returns

    def __cinit__(self, Matrix X not None, Matrix y=None, const double[::1] sample_weight=None,
                  const int64_t[::1] sample_indices=None,
                  const float[::1] importance_weights=None, int n_threads=1, deadline=None):
        self.X, self.y, self.deadline = X, y, deadline
        self.sample_weight, self.sample_indices = sample_weight, sample_indices
        self.importance_weights = importance_weights
        self.c.X, self.c.n_samples = X.c, X.c.n_rows
        self.c.n_threads = min(n_threads, <int>MAX_THREADS)
        self.c.should_stop, self.c.context = should_stop, <void *>self
        if sample_indices is not None:
            check_indices("sample_indices", sample_indices, X.c.n_rows)
            self.c.sample_indices, self.c.n_samples = &sample_indices[0], len(sample_indices)
        if sample_weight is not None:
            check_length("sample_weight", len(sample_weight), X.c.n_rows, "one value per row of X")
            self.c.sample_weight = &sample_weight[0]
        if importance_weights is not None:
            check_length("importance_weights", len(importance_weights), self.c.n_samples,
                         "one value per sample of the pass")
            self.c.importance_weights = &importance_weights[0]
        if y is None:
            return
        check_length("y", y.c.n_rows, X.c.n_rows, "one row per row of X")
        if y.c.row_offsets:
            raise ValueError("y is sparse, but it must be dense.")
        reject_uint16("y", &y.c)
        self.losses = np.empty(self.c.n_samples)
        self.errors = np.empty(self.c.n_samples, np.float32)
        self.is_correct = np.empty(self.c.n_samples, np.uint8)
        cdef double[::1] losses = self.losses
        cdef float[::1] errors = self.errors
        cdef uint8_t[::1] is_correct = self.is_correct
        self.c.y = y.c
        self.c.losses, self.c.errors, self.c.is_correct = &losses[0], &errors[0], &is_correct[0]

    cdef int64_t finish_call(self, int64_t result) except -1:
        """Return a kernel's result, or raise the pending exception or the kernel's error."""
        exception, self.pending_exception = self.pending_exception, None
        if exception is not None:
            raise exception
        return check_result(result)


cdef c_bool should_stop(void *context) noexcept nogil:
    """Run signal handlers and check the deadline of the SamplePass `context`, for the C core."""
    with gil:
        try:
            PyErr_CheckSignals()
            deadline = (<SamplePass>context).deadline
            return deadline is not None and deadline.has_passed()
        except BaseException as exception:
            (<SamplePass>context).pending_exception = exception
            return True


cdef class Kernels:
    cdef smlp_network c
    # These keep alive the arrays that `c` points into.
    cdef const int64_t[::1] sizes
    cdef const int32_t[:, ::1] embedding_columns
    cdef const float[:, ::1] embedding_basis

    cdef const smlp_kernels *functions  # of the ISA that was active at construction
    cdef int64_t item_size, packed_bytes, n_outputs
    cdef readonly int64_t n_parameters
    cdef readonly tuple layout

    def __cinit__(self, layer_sizes, hidden_activation, output_activation, dtype, bint is_sparse,
                  int loss_code=1, double loss_parameter=0.0, embedding=None,
                  bint is_mostly_zero=False):
        cdef Py_ssize_t i, n_layers = len(layer_sizes) - 1
        if n_layers < 1 or min(layer_sizes) < 1 or max(layer_sizes) >= 2**31:
            raise ValueError(
                f"layer_sizes is {layer_sizes}, but it must have at least 2 sizes, each in "
                "[1, 2**31).")
        n_parameters = sum([(layer_sizes[i] + 1) * layer_sizes[i + 1] for i in range(n_layers)])
        if n_parameters >= 2**48:
            raise ValueError(
                f"layer_sizes {layer_sizes} is too large: it has {n_parameters} parameters, but "
                "it must have fewer than 2**48.")
        if not 0 <= loss_code < <int>SMLP_LOSS_COUNT:
            raise ValueError(
                f"loss_code is {loss_code}, but it must be in [0, {<int>SMLP_LOSS_COUNT}).")
        self.n_parameters, self.sizes = n_parameters, np.array(layer_sizes, np.int64)
        self.n_outputs = self.sizes[n_layers]
        self.c.n_layers, self.c.layer_sizes = n_layers, &self.sizes[0]
        set_activations(&self.c, hidden_activation, output_activation)
        self.c.loss, self.c.loss_parameter = <smlp_loss>loss_code, loss_parameter
        if embedding is not None:
            self.c.input_format = SMLP_INPUT_EMBEDDING
            self.set_embedding(
                embedding.columns, embedding.n_continuous, embedding.n_dense, embedding.basis)
        elif is_mostly_zero:
            self.c.input_format = SMLP_INPUT_MOSTLY_ZERO
        else:
            self.c.input_format = SMLP_INPUT_CSR if is_sparse else SMLP_INPUT_DENSE
        cdef int dtype_code = get_enum_value("dtype", dtype, PARAMETER_DTYPES)
        self.functions = active_isa.kernels[dtype_code]
        self.item_size = 4 if dtype_code == <int>SMLP_FLOAT32 else 8
        self.packed_bytes = self.functions.get_packed_size(&self.c) * self.item_size
        self.layout = (tuple(layer_sizes), <int>self.c.input_format, <uintptr_t>self.functions)

    cdef int set_embedding(self, columns, int64_t n_continuous, int64_t n_dense, basis) except -1:
        """Check the fields of an EmbeddingLayout, and set self.c.embedding from them."""
        self.embedding_columns, self.embedding_basis = np.array(columns, np.int32), basis
        cdef int64_t j, n_columns = len(self.embedding_columns)
        if n_columns == 0 or self.embedding_columns.shape[1] != 4:
            raise ValueError(
                f"embedding.columns has shape {np.shape(columns)}, but it must have shape "
                "(n_columns, 4) with n_columns > 0.")
        if not 0 <= n_continuous <= n_dense <= n_columns:
            raise ValueError(
                f"embedding has n_continuous={n_continuous} and n_dense={n_dense}, but it must "
                f"have 0 <= n_continuous <= n_dense <= n_columns ({n_columns}).")
        self.c.embedding = smlp_embedding_layout(
            n_columns=n_columns, n_continuous=n_continuous, n_dense=n_dense,
            columns=<const smlp_embedding_column *>&self.embedding_columns[0, 0], basis=NULL)

        cdef smlp_embedding_column column
        cdef int64_t n_table_rows, n_rows = 0
        for j in range(n_columns):
            column = self.c.embedding.columns[j]
            n_table_rows = column.n_knots + <int64_t>column.n_categories
            if (column.start != n_rows or min(column.n_knots, column.n_categories) < 0
                    or not 0 <= column.mode_index < n_table_rows):
                raise ValueError(
                    f"embedding.columns[{j}] is {column}, but it must have start={n_rows}, "
                    "no negative count, and 0 <= mode_index < n_knots + n_categories.")
            n_rows += n_table_rows + 1  # the last row is the gate
        if n_rows != self.sizes[0]:
            raise ValueError(
                f"layer_sizes[0] is {self.sizes[0]}, but it must equal the number of rows that "
                f"embedding.columns defines ({n_rows}).")
        if n_rows * (self.sizes[1] + MAX_LANES) >= 2**31:  # offsets into the table are int32
            raise ValueError(
                f"The embedding table has shape ({n_rows}, {self.sizes[1]}), but with its padding "
                "it must have fewer than 2**31 values.")
        if basis is not None:
            if len(self.embedding_basis) != n_rows or self.embedding_basis.shape[1] != 3:
                raise ValueError(
                    f"embedding.basis has shape {np.shape(basis)}, but it must have shape "
                    f"(layer_sizes[0], 3) = ({n_rows}, 3).")
            self.c.embedding.basis = <const smlp_basis_function *>&self.embedding_basis[0, 0]
        return 0

    cdef allocate_packed(self, void **address, allocator):
        """Return an aligned packed array from np.zeros or np.empty, and set its `address`."""
        memory = allocator(self.packed_bytes + PACKED_ALIGNMENT, np.uint8)
        cdef uint8_t[::1] view = memory
        cdef int64_t offset = PACKED_ALIGNMENT - <uintptr_t>&view[0] % PACKED_ALIGNMENT
        address[0] = &view[offset]
        return memory[offset:offset + self.packed_bytes]

    cdef void *get_address(self, str name, uint8_t[::1] packed) except NULL:
        """Return the address of the packed argument `name`, after checking its size."""
        if packed is None:
            raise ValueError(f"{name} is None, but it must be a packed array.")
        check_length(name, len(packed), self.packed_bytes, "this network's packed size in bytes")
        return &packed[0]

    cdef int check_pass(self, SamplePass sample_pass) except -1:
        """Check that the pass's X and y match this network."""
        cdef const smlp_matrix *X = &sample_pass.c.X
        if self.c.input_format != SMLP_INPUT_EMBEDDING:
            check_features(X, self.sizes[0])
        elif X.n_columns != self.c.embedding.n_columns:
            raise ValueError(
                f"X has {X.n_columns} columns, but it must have one per row of embedding.columns "
                f"({self.c.embedding.n_columns}).")
        elif X.dtype != SMLP_FLOAT32 and X.dtype != SMLP_UINT16:
            raise ValueError(
                f"X has dtype {'float64' if X.dtype == SMLP_FLOAT64 else 'uint8'}, but embedding "
                "input must be float32 or uint16.")
        if X.row_offsets != NULL and self.c.input_format != SMLP_INPUT_CSR:
            raise ValueError("X is sparse, but these kernels require dense input.")
        if X.row_offsets == NULL and self.c.input_format == SMLP_INPUT_CSR:
            raise ValueError("X is dense, but kernels with is_sparse=True require a CSR matrix.")
        cdef int64_t n_targets = 1 if self.c.output_activation == SMLP_SOFTMAX else self.n_outputs
        if sample_pass.y is not None and sample_pass.c.y.n_columns != n_targets:
            raise ValueError(
                f"y has {sample_pass.c.y.n_columns} columns, but it must have {n_targets}: one "
                "for softmax, and otherwise one per output.")
        return 0

    def allocate_zeros(self):
        cdef void *address
        return self.allocate_packed(&address, np.zeros)

    def copy(self, uint8_t[::1] packed):
        cdef void *address
        result = self.allocate_packed(&address, np.empty)
        memcpy(address, self.get_address("packed", packed), self.packed_bytes)
        return result

    def pack(self, LayerViews layers not None, input_scaling=None, output_scaling=None):
        cdef int64_t i, last_layer = self.c.n_layers - 1
        if layers.n_layers != self.c.n_layers or any(
                [layers.sizes[i] != self.sizes[i] for i in range(self.c.n_layers + 1)]):
            raise ValueError(
                f"layers has the layer sizes {layers.layer_sizes}, but it must have those of the "
                f"kernels, {list(self.sizes)}.")
        cdef smlp_scaling inputs = convert_scaling("input_scaling", input_scaling, self.sizes[0])
        cdef smlp_scaling outputs = convert_scaling(
            "output_scaling", output_scaling, self.n_outputs)
        cdef void *address
        packed = self.allocate_packed(&address, np.zeros)
        for i in range(self.c.n_layers):
            self.functions.pack(&self.c, i, layers.coefs[i], layers.intercepts[i],
                                inputs if i == 0 else NO_SCALING,
                                outputs if i == last_layer else NO_SCALING, address)
        return packed

    def pack_flat(self, const double[::1] flat not None):
        check_length("flat", len(flat), self.n_parameters, "one value per parameter")
        cdef void *address
        packed = self.allocate_packed(&address, np.zeros)
        cdef const double *coef = &flat[0]
        cdef int64_t i
        for i in range(self.c.n_layers):
            self.functions.pack(&self.c, i, coef, coef + self.sizes[i] * self.sizes[i + 1],
                                NO_SCALING, NO_SCALING, address)
            coef += (self.sizes[i] + 1) * self.sizes[i + 1]
        return packed

    def unpack(self, uint8_t[::1] packed, input_scaling=None, output_scaling=None):
        cdef smlp_scaling inputs = convert_scaling("input_scaling", input_scaling, self.sizes[0])
        cdef smlp_scaling outputs = convert_scaling(
            "output_scaling", output_scaling, self.n_outputs)
        flat = np.empty(self.n_parameters)
        cdef double[::1] flat_view = flat
        cdef double *coef = &flat_view[0]
        cdef void *address = self.get_address("packed", packed)
        cdef int64_t i, last_layer = self.c.n_layers - 1
        for i in range(self.c.n_layers):
            self.functions.unpack(&self.c, i, coef, coef + self.sizes[i] * self.sizes[i + 1],
                                  inputs if i == 0 else NO_SCALING,
                                  outputs if i == last_layer else NO_SCALING, address)
            coef += (self.sizes[i] + 1) * self.sizes[i + 1]
        return flat

    def compute_squared_norm(self, uint8_t[::1] parameters):
        cdef void *address = self.get_address("parameters", parameters)
        return self.functions.compute_squared_norm(&self.c, address)

    def build_embedding_table(self, uint8_t[::1] parameters):
        if self.c.embedding.basis == NULL:
            raise ValueError("build_embedding_table requires an embedding whose basis is not None.")
        cdef void *address = self.get_address("parameters", parameters)
        table = self.copy(parameters)
        self.functions.build_embedding_table(&self.c, address, self.get_address("table", table))
        return table

    def forward(self, uint8_t[::1] parameters, SamplePass sample_pass not None, outputs=None):
        self.check_pass(sample_pass)
        cdef smlp_pass c_pass = sample_pass.c
        cdef uint8_t[:, ::1] output_bytes
        if outputs is not None:
            output_bytes = outputs.view(np.uint8)
            if (len(output_bytes) != c_pass.n_samples
                    or output_bytes.shape[1] != self.n_outputs * self.item_size):
                raise ValueError(
                    f"outputs has shape {outputs.shape} and dtype {outputs.dtype}, but it must "
                    f"have shape ({c_pass.n_samples}, {self.n_outputs}) and dtype "
                    f"float{8 * self.item_size}.")
            c_pass.outputs = &output_bytes[0, 0]
        cdef void *address = self.get_address("parameters", parameters)
        cdef int64_t result
        with nogil:
            result = self.functions.forward(&self.c, address, &c_pass)
        sample_pass.finish_call(result)

    def predict(self, uint8_t[::1] parameters, Matrix X not None, int n_threads,
                output_scaling=None):
        cdef SamplePass sample_pass = SamplePass(X, n_threads=n_threads)
        self.check_pass(sample_pass)
        shape = X.c.n_rows, self.n_outputs
        outputs = np.empty(shape, np.float32 if self.item_size == 4 else np.float64)
        cdef float[:, ::1] float32_outputs
        cdef double[:, ::1] float64_outputs
        if self.item_size == 4:
            float32_outputs = outputs
            sample_pass.c.outputs = &float32_outputs[0, 0]
        else:
            float64_outputs = outputs
            sample_pass.c.outputs = &float64_outputs[0, 0]
        cdef void *address = self.get_address("parameters", parameters)
        cdef int64_t i, j, result
        with nogil:
            result = self.functions.forward(&self.c, address, &sample_pass.c)
        sample_pass.finish_call(result)
        if output_scaling is None:
            return outputs
        if self.item_size != 4:
            raise ValueError("output_scaling is given, but it must be None for float64 kernels.")
        cdef smlp_scaling scaling = convert_scaling(
            "output_scaling", output_scaling, self.n_outputs)
        float64_outputs = outputs = np.empty(shape)
        for i in range(X.c.n_rows):
            for j in range(self.n_outputs):
                float64_outputs[i, j] = (
                    float32_outputs[i, j] / scaling.factor[j] + scaling.offset[j])
        return outputs

    def train(self, uint8_t[::1] parameters, SamplePass sample_pass not None, optimizer, state,
              rates):
        self.check_pass(sample_pass)
        if sample_pass.y is None:
            raise ValueError("sample_pass has y=None, but training requires targets.")
        if self.c.input_format == SMLP_INPUT_EMBEDDING and self.c.embedding.basis == NULL:
            raise ValueError("embedding.basis is None, but training requires a basis.")
        cdef smlp_optimizer c_optimizer
        read_optimizer_settings(&c_optimizer, optimizer, rates)
        # These views keep the arrays alive while the GIL is released. SGD has only one moment.
        cdef uint8_t[::1] first_moment = state.moments[0]
        cdef uint8_t[::1] second_moment = state.moments[len(state.moments) - 1]
        cdef uint8_t[::1] average = state.averaged_parameters
        c_optimizer.n_steps, c_optimizer.seed = state.n_steps, state.seed
        c_optimizer.moments[0] = self.get_address("state.moments[0]", first_moment)
        c_optimizer.moments[1] = self.get_address("state.moments[-1]", second_moment)
        c_optimizer.averaged_parameters = (
            NULL if average is None else self.get_address("state.averaged_parameters", average))
        cdef void *address = self.get_address("parameters", parameters)
        cdef int64_t result
        with nogil:
            result = self.functions.train(&self.c, address, &sample_pass.c, &c_optimizer)
        state.n_steps = c_optimizer.n_steps
        return sample_pass.finish_call(result)


cdef int read_optimizer_settings(smlp_optimizer *c, optimizer, rates) except -1:
    """Copy an OptimizerConfig and an EpochRates into `c`, and check their ranges."""
    c.solver = <smlp_solver>get_enum_value("optimizer.solver", optimizer.solver, SOLVERS)
    c.batch_size, c.even_batches = optimizer.batch_size, optimizer.even_batches
    c.lazy, c.nesterov, c.momentum = optimizer.lazy, optimizer.nesterov, optimizer.momentum
    c.alpha, c.weight_decay = optimizer.alpha, optimizer.weight_decay
    c.beta_1, c.beta_2, c.epsilon = optimizer.beta_1, optimizer.beta_2, optimizer.epsilon
    c.dropout, c.error_tolerance = optimizer.dropout, optimizer.error_tolerance
    c.n_warmup_steps = optimizer.n_warmup_steps
    c.mean_sample_weight = optimizer.mean_sample_weight
    c.bfloat16_min_width, c.bfloat16_in_forward = optimizer.mixed_precision
    c.initial_rate, c.final_rate, c.averaging_interval, c.averaging_weight = rates
    if not 0 < c.batch_size < 2**48:
        raise ValueError(f"optimizer.batch_size is {c.batch_size}, but it must be in [1, 2**48).")
    if not 0 <= c.dropout < 1:
        raise ValueError(f"optimizer.dropout is {c.dropout}, but it must be in [0, 1).")
    if c.averaging_interval < 1:
        raise ValueError(
            f"rates.averaging_interval is {c.averaging_interval}, but it must be at least 1.")
    return 0
