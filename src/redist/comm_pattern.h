/* Finds the intersections that one rank sends and receives in a round. */
#ifndef WEFT_REDIST_COMM_PATTERN_H
#define WEFT_REDIST_COMM_PATTERN_H

#include "redist/packed_count.h"
#include "redist/redist.h"

enum { WEFT_NOT_CONTIGUOUS = -1, WEFT_NO_REDUCE_ROOT = -1 };

typedef struct {
    int peer, worker, owner;
    int64_t count;
    int64_t start; /* its local offset if it is contiguous there, else WEFT_NOT_CONTIGUOUS */

    /* If outgoing. Identical intersections share a source, and are packed once. */
    int source;
    uint64_t box_hash;        /* of its worker's ranges */
    int64_t total_sent_count; /* the elements that its source sends to all peers */
    int distance;             /* (peer - rank) modulo the number of ranks */

    /* For the output: the index of its root in the worker's reduce_group, modulo the group size. */
    int reduce_index;

    /* Set by the schedule builder: the message's address, and its send or receive step. */
    weft_buffer_offset address;
    int step;
} weft_intersection;

typedef struct {
    weft_redist *redist;
    weft_intersection *outgoing, *incoming; /* one entry per rank; `incoming` is in rank order */
    int outgoing_count, incoming_count;
    weft_scatter_storage scatter_storage;
    weft_packed_count_cache *count_cache;
    int *candidate_ranks;                 /* one entry per rank */
    int *bcast_group, bcast_group_size;   /* the ranks with the same incoming intersections */
    int *reduce_group, reduce_group_size; /* the ranks of this node with the same box */
} weft_comm_pattern;

/* Also sets the round's flags, and grows panel_bytes and scatter_bytes. */
weft_status weft_pattern_build_round(weft_comm_pattern *pattern, int64_t round);

/* A reduce_group sums its messages to another node on one rank. Returns that rank, or WEFT_NO_REDUCE_ROOT. */
int weft_pattern_get_reduce_root(const weft_comm_pattern *pattern, const weft_intersection *intersection);

void weft_pattern_finalize(weft_comm_pattern *pattern);

#endif
