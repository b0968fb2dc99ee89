/* The loop of an elementwise function of several operands, any of which may be a constant. */
#pragma once

#include "../simd/storage.h"
#include "walk.h"

enum { STEP = 4, MOST_RESULTS = 2, MOST_INPUTS = 4 };

typedef void formula(vec *results, const vec *inputs);

/* Where some entry's `risk` exceeds the `limit`, `careful` takes the place of `plain`. */
typedef struct {
    formula *plain, *careful;
    vec (*risk)(const vec *inputs);
    real limit;
} formulas;

typedef struct {
    char *data;
    ptrdiff_t moves; /* all ones if it runs along the row, else 0 */
} cursor;

/* Every load comes before every store, so an output may be any of the inputs. */
INLINE void turn(formulas f, int results, int inputs, const cursor *at, ptrdiff_t offset, int count,
                 ptrdiff_t lanes) {
    vec x[STEP][MOST_INPUTS], y[STEP][MOST_RESULTS], largest = {0};
    UNROLLED(i, count) {
        UNROLLED(k, inputs) {
            const char *p =
                at[results + k].data + (offset & at[results + k].moves) + i * sizeof(vec);
            if (lanes < LANES)
                x[i][k] = load_first(p, (int)lanes, splat(0));
            else
                x[i][k] = *(const loose_vec *)p;
        }
        if (f.careful) largest = vec_max(f.risk(x[i]), largest);
    }
    if (f.careful && __builtin_expect(any_less(splat(f.limit), largest), 0)) {
        UNROLLED(i, count) {
            vec given[MOST_INPUTS], found[MOST_RESULTS]; /* so that x and y can stay in registers */
            UNROLLED(k, inputs)
                given[k] = x[i][k];
            f.careful(found, given);
            UNROLLED(k, results)
                y[i][k] = found[k];
        }
    } else {
        UNROLLED(i, count)
            f.plain(y[i], x[i]);
    }
    UNROLLED(k, results)
        UNROLLED(i, count) {
            if (lanes < LANES)
                store_first(at[k].data + offset, y[i][k], (int)lanes);
            else
                ((loose_vec *)(at[k].data + offset))[i] = y[i][k];
        }
}

INLINE void each(formulas f, int results, int inputs, const fa_tile *tile) {
    cursor at[MOST_RESULTS + MOST_INPUTS];
    vec constants[MOST_RESULTS + MOST_INPUTS][STEP];
    for (ptrdiff_t row = 0, columns = tile->columns; row < tile->rows; row++) {
        UNROLLED(k, results + inputs) {
            at[k] = (cursor){tile->spans[k].data + row * tile->spans[k].row_stride, -1};
            if (k < results || !(tile->constants >> k & 1)) continue;
            UNROLLED(i, STEP)
                constants[k][i] = splat(*(const loose_real *)at[k].data);
            at[k] = (cursor){(char *)constants[k], 0};
        }
        ptrdiff_t i = 0;
        for (; i + STEP * LANES <= columns; i += STEP * LANES)
            turn(f, results, inputs, at, i * sizeof(real), STEP, LANES);
        for (; i < columns; i += LANES)
            turn(f, results, inputs, at, i * sizeof(real), 1, columns - i);
    }
}

/* Makes the kernel of this name, from its formulas. */
#define KERNEL(name, results, inputs, ...)                                                         \
    static void name##_loop(const fa_tile *tile) {                                                 \
        each((formulas){__VA_ARGS__}, results, inputs, tile);                                      \
    }                                                                                              \
    bool PER_TARGET(fa_##name)(const fa_job *job) {                                                \
        return fa_walk(job, (fa_loop){name##_loop, LANES});                                        \
    }
