/* Which algorithm runs at each level: a forced one, or else a rule's, or else the default. Pure. */
#ifndef WEFT_COLL_SCHEDULE_SELECTION_H
#define WEFT_COLL_SCHEDULE_SELECTION_H

#include "base/integer.h"
#include "base/string_buffer.h"
#include "coll/schedule/hierarchy.h"
#include "mapping/topology.h"

/* The machine description for planning collectives. It is the same on all ranks. */
typedef struct {
    weft_levels levels;
    int shared_level_count; /* inner levels that can use the shared-memory channel */
    weft_tuning_table tuning_table;
    const int *block_of; /* each rank's index among the caller's blocks; NULL for the identity */
} weft_coll_config;

/* Nodes, and the groups and islands of the network. It points into the topology. */
weft_coll_config weft_make_coll_config(const weft_topology *topology, bool has_channel,
                                       const weft_tuning_table *tuning_table);

/* Has no "auto" values. A level of width 1 has no algorithm. */
typedef struct {
    weft_collective collective;
    bool uses_mpi;
    weft_algorithm algorithms[WEFT_MAX_LEVELS];
    int64_t segments[WEFT_MAX_LEVELS], fanout; /* of a broadcast */
    int64_t direct_peers, chunk_size;
    bool is_baseline;
} weft_coll_selection;

/* `bytes` is the size of one block, for collectives with a block per rank. MPI's collectives span all ranks
 * and are not schedules, so they need allows_mpi. */
weft_coll_selection weft_select_algorithms(const weft_coll_config *coll_config, const weft_hierarchy *hierarchy,
                                           weft_collective collective, int64_t bytes, bool allows_mpi);

/* The algorithms used at each level. Zero-initialized, it is empty. */
typedef struct {
    weft_bitset algorithms[WEFT_MAX_LEVELS];
} weft_algorithm_usage;

void weft_usage_add(weft_algorithm_usage *usage, const weft_coll_selection *selection);

/* Such as "shared,linear+pipeline". Unused levels are omitted. */
void weft_usage_print(const weft_algorithm_usage *usage, weft_string_buffer *text);

#endif
