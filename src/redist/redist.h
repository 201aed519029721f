/* A structured pattern: the redistribution of an operand between its layout and the boxes that ranks compute,
 * in rounds. An input is gathered into panels; panels of the output are added to the owners' local arrays. */
#ifndef WEFT_REDIST_REDIST_H
#define WEFT_REDIST_REDIST_H

#include "base/element.h"
#include "coll/schedule/schedule.h"
#include "coll/schedule/selection.h"
#include "redist/intersection.h"

/* The buffers that a round's schedule refers to. */
enum { WEFT_LOCAL_BUFFER, WEFT_PANEL_BUFFER, WEFT_SEND_BUFFER, WEFT_RECEIVE_BUFFER };

/* A local copy of the intersection of the box of `worker` with the local array of `owner`. */
typedef struct {
    enum { WEFT_PACK, WEFT_UNPACK, WEFT_LOCAL_COPY } kind;
    int worker, owner;
    int64_t offset; /* bytes into the send or receive buffer */
} weft_copy_step;

typedef struct {
    bool in_place;     /* this rank stores its entire box, and needs no panel */
    bool starts_panel; /* its box differs from that of the previous round */
    int64_t panel;     /* the sequence number of its panel; panels are double-buffered */
    bool has_gaps;     /* the intersections do not cover the panel: the remainder is zero */

    /* A callback's argument indexes `copies`. The output's copies from first_addition on are not in the
     * schedule: they run after it and in order, so that sums are reproducible. */
    weft_schedule schedule;
    weft_copy_step *copies;
    int copy_count, first_addition;
} weft_round;

typedef struct {
    const weft_problem *problem;
    weft_box_distribution boxes;
    int operand, rank;
    const int *node_of; /* for each rank, or NULL; valid only while the schedules are built */
    bool always_packs;  /* even contiguous intersections go through the send and receive buffers */
    bool overwrites;    /* may be set after building: the output's panels replace its elements */
    weft_round *rounds;
    int64_t panel_count;
    int64_t panel_bytes, send_bytes, receive_bytes, scatter_bytes;
    int64_t metadata_bytes;          /* the size of the schedules */
    weft_algorithm_usage broadcasts; /* that this rank takes part in */
} weft_redist;

#endif
