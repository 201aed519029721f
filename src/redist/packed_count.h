/* Counts the elements of intersections with packed groups, without building scatter vectors for each. */
#ifndef WEFT_REDIST_PACKED_COUNT_H
#define WEFT_REDIST_PACKED_COUNT_H

#include "base/status.h"
#include "redist/intersection.h"

/* Belongs to one operand. */
typedef struct weft_packed_count_cache weft_packed_count_cache;

enum { WEFT_NOT_COUNTED = -1 };

/* Sets *count as weft_intersection_build_nest would, or to WEFT_NOT_COUNTED if no packed group needs a
 * scatter vector. *cache starts as NULL, and is created on demand. */
weft_status weft_count_packed_elements(weft_packed_count_cache **cache, const weft_problem *box, int operand, int owner,
                                       int64_t *count);

/* NULL is ignored. */
void weft_packed_count_cache_destroy(weft_packed_count_cache *cache);

#endif
