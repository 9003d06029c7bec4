# Argument checks, and the conversion of the C core's error codes to exceptions.


class NonFiniteError(ValueError):
    pass


cdef int64_t check_result(int64_t result) except -1:
    """Return the result of a C kernel, or raise the exception for its error code."""
    if result == SMLP_OUT_OF_MEMORY:
        raise MemoryError("There is not enough memory for a batch of this network.")
    if result == SMLP_NON_FINITE:
        raise NonFiniteError("Input X contains NaN, infinity or a value too large for its dtype.")
    return result


cdef inline int check_length(str name, int64_t length, int64_t expected, str rule) except -1:
    """Raise ValueError unless length == expected. `rule` completes "it must have ..."."""
    if length != expected:
        raise ValueError(f"{name} has length {length}, but it must have {rule} ({expected}).")
    return 0


cdef int check_indices(str name, const int64_t[::1] indices, int64_t limit) except -1:
    """Raise IndexError unless every index is in [0, limit)."""
    # Branch-free, so that it vectorizes: the top bit is set if index or limit - 1 - index is < 0.
    cdef uint64_t bits = 0
    cdef Py_ssize_t i
    for i in range(len(indices)):
        bits |= <uint64_t>indices[i] | (<uint64_t>limit - 1 - <uint64_t>indices[i])
    if bits >> 63:
        for i in range(len(indices)):
            if not 0 <= indices[i] < limit:
                raise IndexError(
                    f"{name}[{i}] is {indices[i]}, but it must be at least 0 and below {limit}.")
    return 0


cdef int get_enum_value(str name, key, dict enum_values) except -1:
    """Return the C enumerator for `key`, which is the value of the argument `name`."""
    value = enum_values.get(key)
    if value is None:
        raise ValueError(f"{name} is {key!r}, but it must be one of {list(enum_values)}.")
    return value
