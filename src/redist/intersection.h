/* Intersects one rank's box with one rank's local array. Both ends of a message compute the intersection, so
 * no indices are sent with the values. */
#ifndef WEFT_REDIST_INTERSECTION_H
#define WEFT_REDIST_INTERSECTION_H

#include "base/memory.h"
#include "kernel/address/triangle_region.h"

/* The box that each rank computes in each round, known to all ranks. */
typedef struct {
    int ranks;
    int64_t rounds;
    /* Sets the range of every index, or returns false if the rank is idle in that round. */
    bool (*get_box)(const void *context, int rank, int64_t round, weft_range *ranges);
    const void *context;
    /* May be NULL. Lists, in ascending order, a superset of the ranks whose boxes intersect `bounds`. */
    int (*find_candidates)(const void *context, const weft_bounds *bounds, int *ranks);
} weft_box_distribution;

/* The problem restricted to a box. Returns false if that is empty, or the round does not exist. */
bool weft_restrict_problem(const weft_box_distribution *boxes, int rank, int64_t round, weft_problem *problem);

bool weft_problem_ranges_equal(const weft_problem *a, const weft_problem *b, weft_bitset indices);

/* A bounding tile of the box's elements that primary rank `owner` stores. False means there are none. */
bool weft_intersection_get_tile(const weft_problem *box, int operand, int owner, weft_interval *tile, int64_t *lengths);

/* Builds the copy of the box's elements in `region` that primary rank `owner` stores: to the panel for an
 * input, and from it for the output. Returns their count. If scatter_allocator has no buffer, it only
 * measures the scatter vectors, and returns 0 if it detects an empty intersection. */
int64_t weft_intersection_build_nest(const weft_problem *box, int operand, int owner, weft_triangle_region region,
                                     weft_bump_allocator *scatter_allocator, weft_loop_nest *nest);

/* A reusable buffer for scatter vectors, while rounds are planned. All zeros is empty. */
typedef struct {
    char *buffer; /* free() releases it */
    int64_t bytes;
} weft_scatter_storage;

/* Reuses a buffer that is large enough, since clearing a table over a group's full extent is slow. */
weft_status weft_scatter_storage_reserve(weft_scatter_storage *storage, int64_t bytes);

/* Makes one side of the nest a message, contiguous in loop order. Weights apply when unpacking. */
void weft_nest_convert_to_pack(weft_loop_nest *nest);
void weft_nest_convert_to_unpack(weft_loop_nest *nest);

#endif
