/* The words that move the running value. The build writes the others from their declarations. */
#include "step.h"

WORD_SIGNATURE(PER_TARGET(fa_word_load)) {
    vec v[BLOCK];
    load_block(v, block_at(&places[s->places[0]], index));
    GO_ON(v);
}

WORD_SIGNATURE(PER_TARGET(fa_word_save)) {
    vec v[BLOCK] = RUNNING_VALUE;
    save_block(v, &places[s->places[0]]);
    GO_ON(v);
}

WORD_SIGNATURE(PER_TARGET(fa_word_store)) {
    vec v[BLOCK] = RUNNING_VALUE;
    const place *output = &places[s->places[0]];
    store_block(v, output->data + index * output->stride, output, index);
    GO_ON(v);
}
