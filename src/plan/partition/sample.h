/* Quasi-random points of a problem's index space, on which a partition is compared with the layouts. */
#ifndef WEFT_PLAN_PARTITION_SAMPLE_H
#define WEFT_PLAN_PARTITION_SAMPLE_H

#include "plan/partition/partition.h"

/* Numbers of points. */
typedef enum { WEFT_COARSE_SAMPLE = 1 << 7, WEFT_FINE_SAMPLE = 1 << 10 } weft_sample_size;

typedef struct {
    int count;
    uint32_t fractions[WEFT_FINE_SAMPLE];        /* of 2^32; each label reads them from its own offset */
    int owners[WEFT_OPERANDS][WEFT_FINE_SAMPLE]; /* the primary rank of each point's element */
} weft_sample;

void weft_sample_generate(weft_sample *sample, const weft_problem *problem, weft_sample_size size);

/* Finds the rank that works on each point. */
void weft_sample_assign_workers(const weft_sample *sample, const weft_partition *partition, int *workers);

#endif
