/* What the engines ask of an operand's role. */
#pragma once

#include "../fastact.h"

typedef uint64_t operand_set; /* a bit for each */

#define EACH_OPERAND(k, set)                                                                       \
    for (operand_set unseen = (set), k; unseen && (k = __builtin_ctzll(unseen), true);             \
         unseen &= unseen - 1)

/* The arrays that a function maps from and to. */
static inline bool fa_is_data(fa_role role) { return role == FA_OUTPUT || role == FA_INPUT; }

/* Values that are read, and results that are written, for each entry. */
static inline bool fa_is_read(fa_role role) { return role == FA_INPUT || role == FA_PARAMETER; }
static inline bool fa_is_written(fa_role role) { return role == FA_OUTPUT || role == FA_SUM; }

static inline bool fa_is_per_entry(fa_role role) {
    return fa_is_read(role) || fa_is_written(role) || role == FA_MASK;
}

/* A place in a row, which a float32 could not hold exactly. */
static inline bool fa_is_position(fa_role role) {
    return role == FA_ROW_INDEX || role == FA_ROW_LIMIT;
}

static inline bool fa_is_read_per_row(fa_role role) {
    return role == FA_ROW_INPUT || fa_is_position(role);
}

static inline bool fa_is_per_row(fa_role role) {
    return role == FA_ROW_OUTPUT || fa_is_read_per_row(role);
}
