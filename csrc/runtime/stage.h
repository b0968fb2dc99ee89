/* Staging: moving part of an operand between the user's layout and type, and a dense buffer. */
#pragma once

#include "dispatch.h"

/* Sides of length 1 are left out, and no buffer holds 2^20 elements. */
enum { FA_MOST_SIDES = 20 };

typedef struct {
    ptrdiff_t length;
    ptrdiff_t stride;       /* in the user's memory, in bytes */
    ptrdiff_t dense_stride; /* in the buffer, in elements */
} fa_side;

/* A rectangular part of an operand, with the buffer's outermost side first. */
typedef struct {
    int ndim;
    fa_side sides[FA_MOST_SIDES];
} fa_box;

/* Adds a side inside the others, or lengthens the last one if it runs on evenly. */
static inline void fa_add_side(fa_box *box, ptrdiff_t length, ptrdiff_t stride,
                               ptrdiff_t dense_stride) {
    if (length == 1) return;
    if (box->ndim) {
        fa_side last = box->sides[box->ndim - 1];
        if (last.stride == stride * length && last.dense_stride == dense_stride * length)
            length *= last.length, box->ndim--;
    }
    box->sides[box->ndim++] = (fa_side){length, stride, dense_stride};
}

/* The last converts nothing, and writes only the entries whose byte in `spare` is not 0. */
typedef enum { FA_GATHER, FA_SCATTER, FA_SCATTER_KEPT } fa_direction;

typedef struct {
    const fa_operand *operand;
    char *user, *dense;
    fa_dtype dense_type;
    char *spare; /* for as many elements as the buffer has, of fa_spare_size bytes each */
} fa_transfer;

/* Whether an operand's elements, as they are stored, are values of this type. */
static inline bool fa_stored_as(const fa_operand *operand, fa_dtype dtype) {
    return operand->dtype == dtype && !operand->swapped &&
           (operand->precision == dtype || operand->precision == FA_FLOAT64 ||
            (operand->precision == FA_FLOAT32 && dtype != FA_FLOAT64));
}

static inline int fa_spare_size(const fa_operand *operand, fa_dtype dense_type) {
    if (fa_stored_as(operand, dense_type)) return 0;
    return operand->dtype == FA_LONG_DOUBLE ? sizeof(long double) : 8;
}

/* Scattering may change the buffer. Gathering as FA_BOOL gives a byte of 0 for a value of 0. */
typedef void fa_stager(fa_transfer transfer, const fa_box *box, fa_direction way);

#define FA_DECLARE_STAGER(isa, ...) fa_stager fa_stage_##isa##_32;
#define FA_LIST_STAGER(isa, ...) fa_stage_##isa##_32,
FA_ISAS(FA_DECLARE_STAGER, )

static inline void fa_stage(fa_transfer transfer, const fa_box *box, fa_direction way) {
    static fa_stager *const STAGERS[] = {FA_ISAS(FA_LIST_STAGER, )};
    STAGERS[fa_isa](transfer, box, way);
}
