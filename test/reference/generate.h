/* Generates random problems and mappings. */
#ifndef WEFT_TEST_REFERENCE_GENERATE_H
#define WEFT_TEST_REFERENCE_GENERATE_H

#include "harness/rng.h"
#include "reference/problem.h"

typedef struct {
    int rank_count;
    bool is_dense;    /* no symmetric groups */
    bool is_unmapped; /* no imposed mappings */
    int scale;        /* tensors are larger by this power of 2, and the work by its square */
} generator_limits;

problem generate_problem(uint64_t seed, generator_limits limits);

/* Generates a mapping of `shape` that weft_tensor_set_mapping must accept on `rank_count` ranks. */
void generate_mapping(rng_state *rng, const reference_tensor *shape, int rank_count, char mapping[MAPPING_SIZE]);

#endif
