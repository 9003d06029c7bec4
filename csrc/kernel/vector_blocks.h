/* Iteration over the width of a layer in blocks of vectors that fit in the registers. */

enum { VECTOR_BLOCK = 8 }; /* the maximum number of vectors in a block */

/* Calls function(..., unit, n_vectors) for each block of `width`, a multiple of LANES. `unit` is
 * the block's first index. n_vectors is a constant, so that loops over it are unrolled. */
#define FOR_VECTOR_BLOCKS(width, function, ...)                                                    \
    for (int64_t unit = 0; unit < (width); unit += VECTOR_BLOCK * LANES)                           \
        switch (((width) - unit) / LANES) {                                                        \
        case 1: function(__VA_ARGS__, unit, 1); break;                                             \
        case 2: function(__VA_ARGS__, unit, 2); break;                                             \
        case 3: function(__VA_ARGS__, unit, 3); break;                                             \
        case 4: function(__VA_ARGS__, unit, 4); break;                                             \
        case 5: function(__VA_ARGS__, unit, 5); break;                                             \
        case 6: function(__VA_ARGS__, unit, 6); break;                                             \
        case 7: function(__VA_ARGS__, unit, 7); break;                                             \
        default: function(__VA_ARGS__, unit, VECTOR_BLOCK);                                        \
        }
