/* Builds structured patterns from boxes and layouts. */
#ifndef WEFT_REDIST_STRUCTURED_H
#define WEFT_REDIST_STRUCTURED_H

#include "redist/redist.h"

typedef struct {
    int rank;
    const weft_coll_config *coll_config;
    bool always_packs;
    weft_status (*check_memory)(int64_t bytes); /* fails if the schedules may not grow by `bytes`; or NULL */
} weft_redist_options;

/* `problem` and boxes.context must outlive `redist`, which must be finalized even on failure. */
weft_status weft_redist_init(weft_redist *redist, const weft_problem *problem, int operand, weft_box_distribution boxes,
                             weft_redist_options options);

void weft_redist_finalize(weft_redist *redist);

#endif
