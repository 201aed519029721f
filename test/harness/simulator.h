/* Runs all ranks' schedules in one process, in a random order, under the strictest rules that the engine
 * allows: a send completes only after its receive has started, a publication after all its fetches have. */
#ifndef WEFT_TEST_SIMULATOR_H
#define WEFT_TEST_SIMULATOR_H

#include "coll/schedule/schedule.h"
#include "harness/rng.h"

/* Additions are of 64-bit words. With no buffers, no data moves. */
typedef struct {
    const weft_schedule *schedule;
    char *buffers[WEFT_MAX_BUFFERS];
    int64_t sizes[WEFT_MAX_BUFFERS];
} simulated_rank;

/* Returns an error message, or NULL. */
const char *simulate_schedules(const simulated_rank *ranks, int rank_count, rng_state *rng);

/* Returns the bytes that `rank` receives from ranks of other domains. */
int64_t count_cross_domain_bytes(const weft_schedule *schedule, int rank, const int *domain_of);

#endif
