/* 1 at the first top: the one whose negated place is largest, first among segments and then within
 * one. A NaN's place counts as 1, so it is found on the way. */
#include "../batch.h"

typedef struct {
    tally found;
    vec top, shift, segment, place, rest;
} facts;

#include "top.h"

INLINE yield place_if_top(entry e, vec place) {
    fetch_ahead(e, X), fetch_ahead(e, OUT);
    return (yield){
        .largest = {where_less(e.x, e.row->shift, -INF, where_less(-INF, e.x, place, 1))}};
}

INLINE yield segment_of_top(entry e) { return place_if_top(e, splat((real)-e.line->segment)); }
PASS(first_segment, segment_of_top, .maxima = 1);

INLINE yield position_of_top(entry e) { return place_if_top(e, -position(e)); }
PASS(first_position, position_of_top, .maxima = 1);

INLINE yield rest(entry e) { return (yield){.out = {e.row->rest}}; }
PASS(write_rest, rest, .out = {OUT});

static bool write_one_hot(batch *b) {
    first_position(b);
    EACH_STRIP(row, b) {
        row->place = row->found.largest[0];
        row->rest = nan_where((row->place > 0) | (row->segment > 0), splat(0));
    }
    write_rest(b);
    for (int row = 0; row < b->rows; row++) {
        const facts *strip = (facts *)b->known + row / LANES;
        loose_real *top =
            single_entry(b, b->operands[OUT], row, b->start - (double)strip->place[row % LANES]);
        if (top && strip->segment[row % LANES] == -b->segment) *top += 1;
    }
    return false;
}

static void hardmax(batch *b) {
    reduce(b, largest_entry);
    note_tops(b);
    if (b->segments > 1) reduce(b, first_segment);
    EACH_STRIP(row, b)
        row->segment = b->segments > 1 ? row->found.largest[0] : splat(0);
    finish(b, write_one_hot);
}
ROW_FUNCTION(hardmax)
