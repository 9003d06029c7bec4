# Declarations of the C core. The headers in csrc/ document them.
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t

cdef extern from "speedmlp.h" nogil:
    ctypedef bint c_bool "bool"
    ctypedef enum smlp_dtype:
        SMLP_FLOAT32, SMLP_FLOAT64, SMLP_UINT8, SMLP_UINT16
    ctypedef enum smlp_activation:
        SMLP_IDENTITY, SMLP_RELU, SMLP_LOGISTIC, SMLP_TANH, SMLP_SOFTMAX, SMLP_EXP
    ctypedef enum smlp_loss:
        SMLP_LOSS_COUNT  # the losses themselves are passed as integers
    ctypedef enum smlp_solver:
        SMLP_ADAM, SMLP_SGD, SMLP_RPROP, SMLP_QUICKPROP, SMLP_GRADIENT
    ctypedef enum smlp_input_format:
        SMLP_INPUT_DENSE, SMLP_INPUT_MOSTLY_ZERO, SMLP_INPUT_CSR, SMLP_INPUT_EMBEDDING
    enum:
        SMLP_OUT_OF_MEMORY, SMLP_NON_FINITE

    ctypedef struct smlp_scaling:
        const double *offset
        const double *factor

    ctypedef struct smlp_matrix:
        const void *values
        smlp_dtype dtype
        int64_t n_rows, n_columns, n_values
        const int64_t *row_offsets
        const int32_t *column_indices
        smlp_scaling scaling
        const double *lower_bounds
        const double *upper_bounds

    ctypedef struct smlp_embedding_column:
        int32_t start, n_knots, n_categories, mode_index

    ctypedef struct smlp_basis_function:
        float scale, mean, linear_term

    ctypedef struct smlp_embedding_layout:
        int64_t n_columns, n_continuous, n_dense
        const smlp_embedding_column *columns
        const smlp_basis_function *basis

    ctypedef struct smlp_network:
        int64_t n_layers
        const int64_t *layer_sizes
        smlp_activation hidden_activation, output_activation
        smlp_input_format input_format
        smlp_loss loss
        double loss_parameter
        smlp_embedding_layout embedding

    ctypedef struct smlp_pass:
        smlp_matrix X, y
        const double *sample_weight
        int64_t n_samples
        const int64_t *sample_indices
        const float *importance_weights
        void *outputs
        double *losses
        float *errors
        uint8_t *is_correct
        int n_threads
        c_bool (*should_stop)(void *) noexcept nogil
        void *context

    ctypedef struct smlp_optimizer:
        smlp_solver solver
        int64_t batch_size, n_warmup_steps, n_steps, averaging_interval, bfloat16_min_width
        c_bool even_batches, lazy, nesterov, bfloat16_in_forward
        double initial_rate, final_rate, alpha, momentum, beta_1, beta_2, epsilon
        double dropout, error_tolerance, weight_decay, averaging_weight, mean_sample_weight
        uint64_t seed
        void *moments[2]
        void *averaged_parameters

    ctypedef struct smlp_column_statistics:
        double *shift
        double *sum
        double *sum_of_squares
        double *minimum
        double *maximum
        double *nonzero_weight
        uint64_t *row_hashes

    ctypedef struct smlp_kernels:
        int64_t (*get_packed_size)(const smlp_network *) noexcept nogil
        void (*pack)(const smlp_network *, int64_t, const double *, const double *,
                     smlp_scaling, smlp_scaling, void *) noexcept nogil
        void (*unpack)(const smlp_network *, int64_t, double *, double *,
                       smlp_scaling, smlp_scaling, const void *) noexcept nogil
        double (*compute_squared_norm)(const smlp_network *, const void *) noexcept nogil
        void (*build_embedding_table)(const smlp_network *, const void *, void *) noexcept nogil
        int64_t (*forward)(const smlp_network *, const void *, const smlp_pass *) noexcept nogil
        int64_t (*train)(const smlp_network *, void *, const smlp_pass *,
                         smlp_optimizer *) noexcept nogil
        int64_t (*forward_unpacked)(const smlp_network *, const double **, const double **,
                                    const smlp_matrix *, double *) noexcept nogil
        c_bool (*accumulate_statistics)(const smlp_matrix *, const double *,
                                        const smlp_column_statistics *) noexcept nogil
        void (*compute_fractional_indices)(const double *, int64_t, const double *, int64_t,
                                           double, float *, int64_t) noexcept nogil

    ctypedef struct smlp_isa:
        const char *name
        const smlp_kernels *kernels[2]
        c_bool is_bfloat16_faster

    const smlp_isa *smlp_get_available_isa(int rank)

cdef extern from "selection.h" nogil:
    ctypedef enum smlp_rule_kind:
        SMLP_STANDARD, SMLP_ERROR_BASED, SMLP_SET, SMLP_N_SKIP, SMLP_CORRECT_RATIO
        SMLP_ADAPTIVE_SKIP, SMLP_EXTERNAL

    ctypedef struct smlp_rule:
        smlp_rule_kind kind
        float d_max, scale, power, rise, alpha
        int32_t n, increment, decrement
        c_bool basic, exponential, by_label
        float min_probability

    ctypedef struct smlp_history:
        float error, error_sum, loss, probability
        int32_t n_presented, n_correct, streak, skip_count

    ctypedef struct smlp_selector:
        smlp_rule rule
        int64_t n_samples
        int32_t epoch
        int32_t *next_epoch
        smlp_history *history
        uint64_t *random_state

    int64_t smlp_select_samples(const smlp_selector *, int64_t *)
    void smlp_shuffle_indices(int64_t *, int64_t, uint64_t *)
    void smlp_hash_to_uniform(const uint64_t *, int64_t, uint64_t, double *)
    void smlp_compute_importance_weights(const smlp_selector *, const int64_t *, int64_t, c_bool,
                                         float *)
    double smlp_record_errors(const smlp_selector *, const int64_t *, int64_t, const float *,
                              const uint8_t *, const double *)
    void smlp_schedule_samples(const smlp_selector *, const int64_t *, int64_t, const float *,
                               c_bool)

cdef extern from "tree_splits.h" nogil:
    void smlp_find_tree_splits(const double *, int64_t, int64_t, double, int64_t, double *)
