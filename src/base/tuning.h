/* The tuning parameters of collectives. Zero is "auto" throughout. */
#ifndef WEFT_BASE_TUNING_H
#define WEFT_BASE_TUNING_H

#include <stdint.h>

static inline int64_t weft_resolve_auto(int64_t option, int64_t default_value)
{
    return option != 0 ? option : default_value;
}

/* A machine's levels, innermost first. The network may have several, which share its options. */
enum { WEFT_NODE_LEVEL, WEFT_NETWORK_LEVEL, WEFT_LEVEL_COUNT, WEFT_MAX_LEVELS = 4 };

typedef enum {
    WEFT_BCAST,
    WEFT_ALLREDUCE,
    WEFT_REDUCE_SCATTER,
    WEFT_ALLGATHER,
    WEFT_ALLTOALL,
    WEFT_COLLECTIVE_COUNT
} weft_collective;

typedef enum {
    WEFT_ANY_ALGORITHM,
    WEFT_MPI_NATIVE,
    WEFT_SHARED,
    WEFT_LINEAR,
    WEFT_CHAIN,
    WEFT_PIPELINE,
    WEFT_SPLIT_BINARY,
    WEFT_BINARY,
    WEFT_BINOMIAL,
    WEFT_KNOMIAL,
    WEFT_SCATTER_ALLGATHER,
    WEFT_CLASSIC,
    WEFT_RING,
    WEFT_DIRECT,
    WEFT_HALVING_DOUBLING,
    WEFT_RECURSIVE_DOUBLING,
    WEFT_DOUBLE_BINARY_TREE,
    WEFT_ALGORITHM_COUNT
} weft_algorithm;

extern const char *const weft_collective_names[WEFT_COLLECTIVE_COUNT];
extern const char *const weft_algorithm_names[WEFT_ALGORITHM_COUNT];

enum { WEFT_BASELINE = 1, WEFT_LOCAL_BANDWIDTH };

typedef struct {
    int64_t algorithms[WEFT_COLLECTIVE_COUNT][WEFT_MAX_LEVELS];
    int64_t bcast_segment, bcast_fanout;
    int64_t direct_peers, chunk_size, composition;
} weft_tuning;

/* Applies from `ranks` and `bytes` up, to the collectives for which it names an algorithm. */
typedef struct {
    int64_t ranks, bytes;
    weft_tuning tuning;
} weft_tuning_rule;

enum { WEFT_MAX_RULES = 256 };

typedef struct {
    weft_tuning forced;
    int rule_count;
    weft_tuning_rule rules[WEFT_MAX_RULES];
} weft_tuning_table;

/* The collectives that the tuning names an algorithm for, one bit each. */
uint64_t weft_tuning_get_collectives(const weft_tuning *tuning);

/* The forced parameters, over the applicable rule with the largest `ranks`, and then the largest `bytes`. */
weft_tuning weft_tuning_table_lookup(const weft_tuning_table *table, weft_collective collective, int ranks,
                                     int64_t bytes);

#endif
