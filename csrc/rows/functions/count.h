/* How many of a row's entries take part. */
#pragma once

#include "../pass.h"

INLINE yield one(entry e) { return (yield){.sum = {splat(1)}}; }
PASS(count_entries, one, .sums = 1);
