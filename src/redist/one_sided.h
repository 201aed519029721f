/* Builds indexed patterns whose offset lists only one end knows. As in MPI's one-sided communication, an
 * origin accesses the array of a target; here the list is sent to the target, which applies it. */
#ifndef WEFT_REDIST_ONE_SIDED_H
#define WEFT_REDIST_ONE_SIDED_H

#include "base/memory.h"
#include "coll/schedule/schedule.h"
#include "redist/gather.h"

typedef enum { WEFT_GET, WEFT_PUT, WEFT_ADD } weft_transfer_mode;

/* For an array that only WEFT_GET writes. */
static inline char *weft_cast_away_const(const void *array)
{
    const union {
        const void *input;
        char *output;
    } pointer = {array};
    return pointer.output;
}

enum { WEFT_ORIGIN_LIST, WEFT_ORIGIN_VALUES, WEFT_TARGET_LIST, WEFT_TARGET_VALUES };
enum { WEFT_PRIORITY_COUNT = 256 };

/* `count` elements that are contiguous at the origin, and `stride` apart at the target. */
typedef struct {
    int64_t origin_offset;
    int32_t target_offset, count, stride;
} weft_run_entry;

typedef struct {
    int entries, values;
} weft_list_size;

typedef struct {
    int rank, rank_count;
    weft_type type;
    weft_transfer_mode mode;
    char *origin, *target;   /* this rank's arrays */
    const int *origin_order; /* in which a target applies the lists, or NULL for any */

    /* A list holds target offsets, or else runs, which do not support WEFT_ADD. If is_origin_shared, runs are
     * relative to an `origin` that all ranks share, and no values are sent. */
    bool has_runs, is_origin_shared;
    int64_t count; /* of this rank's runs, or of the elements of `origin` */

    /* Only with offsets. */
    int64_t *positions; /* of each element of `origin` in this rank's list */
    int8_t *signs;      /* of each element of `origin`; 0 if it is not listed */
    weft_residual_table residuals;

    /* NULL, or the priority of the last writer of each target element, which no lower one overwrites. The
     * priority of origin_order[i] is (i - first_priority) % WEFT_PRIORITY_COUNT. */
    uint8_t *priorities;
    int first_priority;

    weft_list_size *starts, *sent, *received; /* for each peer; targets may share a part of the list */
    void *buffers[WEFT_MAX_BUFFERS];
    weft_schedule schedule; /* a callback's argument is an index for weft_one_sided_get_origin */
} weft_one_sided_pattern;

static inline int weft_one_sided_get_origin(const weft_one_sided_pattern *pattern, int index)
{
    return pattern->origin_order ? pattern->origin_order[index] : (pattern->rank + index) % pattern->rank_count;
}

/* Allocates for a list of up to `capacity` entries and origin_capacity values, of which one target gets at
 * most `capacity`. */
void weft_one_sided_allocate(weft_one_sided_pattern *pattern, weft_bump_allocator *allocator, int64_t capacity,
                             int64_t origin_capacity);

/* Builds the schedule from `starts`, `sent` and `received`. */
void weft_one_sided_build_schedule(weft_one_sided_pattern *pattern);

/* Builds the schedule with the most steps, after which no other one allocates. */
void weft_one_sided_build_max_schedule(weft_one_sided_pattern *pattern);

#endif
