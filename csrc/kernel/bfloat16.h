/* bfloat16 operands for GEMM. Two values that are adjacent along the summed dimension share one
 * float32 lane, so the microkernel loads a pair like any other value and runs half as many
 * iterations. */

#ifndef HAS_BFLOAT16 /* emulation of the AVX512-BF16 instructions */
typedef BY_PRECISION(uint32_t, uint64_t) lane_bits;

/* Rounds the lanes of a, then those of b, to the nearest bfloat16 (ties to even), and packs them
 * two per lane. The first value of a pair is in the low half. */
INLINE vec v_pack_bfloat16(vec a, vec b) {
    lane_bits values[2 * LANES], pairs[LANES];
    memcpy(values, &a, sizeof a), memcpy(values + LANES, &b, sizeof b);
    for (int i = 0; i < 2 * LANES; i++)
        values[i] = (values[i] + 0x7FFF + (values[i] >> 16 & 1)) >> 16;
    for (int i = 0; i < LANES; i++) pairs[i] = values[2 * i] | values[2 * i + 1] << 16;
    memcpy(&a, pairs, sizeof a);
    return a;
}

/* Returns the low (half = 0) or the high (half = 1) value of each pair, as float32. */
INLINE vec v_unpack_bfloat16(vec pairs, int half) {
    lane_bits lanes[LANES];
    memcpy(lanes, &pairs, sizeof pairs);
    for (int i = 0; i < LANES; i++) lanes[i] = lanes[i] >> 16 * half << 16;
    memcpy(&pairs, lanes, sizeof pairs);
    return pairs;
}

/* Returns sum + a.low * b.low + a.high * b.high in each lane. */
INLINE vec v_dot_bfloat16(vec a, vec b, vec sum) {
    sum = v_fma(v_unpack_bfloat16(a, 1), v_unpack_bfloat16(b, 1), sum);
    return v_fma(v_unpack_bfloat16(a, 0), v_unpack_bfloat16(b, 0), sum);
}
#endif

/* Packs src (n_rows, width) into dst (ceil(n_rows / 2), width) by pairing adjacent rows. An odd
 * last row is paired with zeros. */
NOINLINE void pack_bfloat16_rows(const real *src, int64_t src_stride, int64_t n_rows, int64_t width,
                                 real *dst, int64_t dst_stride) {
    for (int64_t i = 0; i < n_rows; i += 2, src += 2 * src_stride, dst += dst_stride)
        for (int64_t j = 0; j < width; j += LANES) {
            const vec a = v_load(src + j);
            const vec b = i + 1 < n_rows ? v_load(src + src_stride + j) : v_zero();
            v_store(dst + j, v_pack_bfloat16(v_interleave_low(a, b), v_interleave_high(a, b)));
        }
}

/* Packs src (n_rows, width) into dst (n_rows, ceil(width / 2)) by pairing adjacent columns. An
 * odd last column is paired with zeros. */
NOINLINE void pack_bfloat16_columns(const real *src, int64_t src_stride, int64_t n_rows,
                                    int64_t width, real *dst, int64_t dst_stride) {
    for (int64_t i = 0; i < n_rows; i++, src += src_stride, dst += dst_stride) {
        int64_t j = 0;
        for (; j + 2 * LANES <= width; j += 2 * LANES)
            v_store(dst + j / 2, v_pack_bfloat16(v_load(src + j), v_load(src + j + LANES)));
        if (j == width) continue;
        const vec second_vector = j + LANES < width ? v_load(src + j + LANES) : v_zero();
        v_store(dst + j / 2, v_pack_bfloat16(v_mask_first_lanes(width - j, v_load(src + j)),
                                             v_mask_first_lanes(width - j - LANES, second_vector)));
    }
}
