/* NEON, as every 64-bit Arm CPU has it. */
#pragma once

#include <arm_neon.h>

#define LANES BY_PRECISION(4, 2)
#define REGISTERS 32
#include "types.h"

#define NEON(name) BY_PRECISION(v##name##q_f32, v##name##q_f64)
typedef BY_PRECISION(uint32x4_t, uint64x2_t) neon_mask;

#define HAS_FMA
INLINE vec vec_mul_add(vec a, vec b, vec c) { return NEON(fma)(c, a, b); }
INLINE vec vec_sqrt(vec x) { return NEON(sqrt)(x); }
INLINE vec vec_where(mask m, vec a, vec b) { return NEON(bsl)((neon_mask)m, a, b); }
INLINE vec where_negative(vec s, vec a, vec b) { return vec_where((mask)s < 0, a, b); }
/* Not FMAX and FMIN, which put -0 below +0 and return a NaN from either side. */
INLINE vec vec_max(vec a, vec b) { return vec_where(a > b, a, b); }
INLINE vec vec_min(vec a, vec b) { return vec_where(a < b, a, b); }
INLINE bool any(mask m) { return vmaxvq_u32((uint32x4_t)m); }
/* The instruction picks bytes, so each is given its entry's place plus its own within the lane. */
INLINE bits look_up(const real_mask table[8], bits i) {
    uint8x16_t byte = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    uint8x16_t last = vdupq_n_u8(sizeof(real) - 1);
    uint8x16_t places =
        vqtbl1q_u8((uint8x16_t)((i & 7) * (real_bits)sizeof(real)), byte & ~last) | (byte & last);
    const uint8_t *bytes = (const uint8_t *)table;
    return (bits)BY_PRECISION(vqtbl2q_u8(vld1q_u8_x2(bytes), places),
                              vqtbl4q_u8(vld1q_u8_x4(bytes), places));
}
/* Arm cores notice a run of whole-line stores, and stop caching it by themselves. */
INLINE void store_streaming(void *p, vec v) { *(loose_vec *)p = v; }
#define stream_in_pieces store_streaming
INLINE void end_streaming(void) {}

INLINE mask load_flags(const void *p) {
    uint64_t bytes = 0;
    memcpy(&bytes, p, LANES);
    uint32x4_t words = vmovl_u16(vget_low_u16(vmovl_u8(vcreate_u8(bytes))));
    return (mask)BY_PRECISION(words, vmovl_u32(vget_low_u32(words))) > 0;
}

#if FA_BITS == 32
INLINE bits widen(bits16 h) { return vmovl_u16(h); }
INLINE bits16 narrow(bits b) { return vmovn_u32(b); }
INLINE vec from_float16(bits16 h) { return vcvt_f32_f16(vreinterpret_f16_u16(h)); }
INLINE bits16 to_float16(vec v) { return vreinterpret_u16_f16(vcvt_f16_f32(v)); }
#endif
