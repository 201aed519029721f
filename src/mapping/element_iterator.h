/* Iterates over the elements that one rank stores, in contiguous runs. */
#ifndef WEFT_MAPPING_ELEMENT_ITERATOR_H
#define WEFT_MAPPING_ELEMENT_ITERATOR_H

#include "mapping/index_set.h"
#include "mapping/layout.h"

typedef struct {
    /* The current run: `count` elements from `offset` in the local array. The first has these indices, which
     * ascend within each group, and each next one adds `step` to the index of `mode`. */
    int64_t offset, count, step;
    int mode;
    int64_t indices[WEFT_MAX_ORDER];

    const weft_layout *layout;
    const weft_index_set *box;
    weft_bitset bounded_modes, strict_modes; /* index <= the next mode's index, or < if strict */
    weft_bitset first_bundle_modes;
    int64_t coupling;
    int loop_count;
    bool is_started, is_finished;
    struct {
        int64_t first, gap; /* the rank's first index, and the gap between its blocks of indices */
        int64_t start, end; /* the rank's first index within the box, and the box's bound */
        int64_t term;       /* of the current index */
    } modes[WEFT_MAX_ORDER];
} weft_element_iterator;

void weft_iterator_init(weft_element_iterator *iterator, const weft_layout *layout, int rank);

/* Skips runs outside the box, but a run may still contain elements outside it. */
void weft_iterator_init_in_box(weft_element_iterator *iterator, const weft_layout *layout, int rank,
                               const weft_index_set *box);

/* Gives longer runs, in units of slabs. A slab spans the leading undistributed groups that are strict or of
 * size 1, whose indices are then undefined. Returns the number of elements in a slab. */
int64_t weft_iterator_init_slabs(weft_element_iterator *iterator, const weft_layout *layout, int rank);

/* Moves to the next run, if there is one. No run is empty, or holds padding or a forced zero. */
bool weft_iterator_next(weft_element_iterator *iterator);

#endif
