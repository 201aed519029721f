/* Times one collective under several sets of options, interleaved so that drift affects all equally. */
#ifndef WEFT_TOOLS_COLLECTIVE_TIMER_H
#define WEFT_TOOLS_COLLECTIVE_TIMER_H

#include "error.h"

#include <weft.h>

typedef enum { BCAST, ALLREDUCE, REDUCE_SCATTER, ALLGATHER, ALLTOALL, COLLECTIVE_COUNT } collective;

extern const char *const collective_names[COLLECTIVE_COUNT];

enum { MAX_VARIANTS = 48, OPTIONS_SIZE = 96, MAX_SAMPLES = 9 };

typedef struct {
    char options[OPTIONS_SIZE];
    bool is_mpi; /* times MPI's call after an empty weft_bcast, so that both pay for the argument check */
    weft_world *world;
    double seconds; /* of one call */
} timed_variant;

typedef struct {
    MPI_Comm comm;
    collective kind;
    timed_variant variants[MAX_VARIANTS];
    int variant_count;
    double *buffers[2];
} collective_timer;

/* The number of blocks in a call's largest buffer. */
int get_block_count(collective kind, int rank_count);

/* All are collective. Each variant's options follow common_options. Finalize even after a failure. */
bool init_collective_timer(collective_timer *timer, const char *common_options, int64_t max_bytes);
void finalize_collective_timer(collective_timer *timer);

/* Spends about seconds_per_variant, and at least two calls, on each variant. `bytes` is a multiple of 8. */
bool time_variants(collective_timer *timer, int64_t bytes, double seconds_per_variant);

/* The maximum over ranks of the time since `start`. */
double get_max_elapsed(MPI_Comm comm, double start);

#endif
