/* Visits a rank's stored elements in the packed order of a file. */
#ifndef WEFT_IO_RUN_ITERATOR_H
#define WEFT_IO_RUN_ITERATOR_H

#include "mapping/element_iterator.h"

/* Elements that are contiguous in a local array, and strided in the file. */
typedef struct {
    int64_t offset, file_offset, count, file_stride;
} weft_file_run;

typedef struct {
    weft_file_run run; /* the current run; its count is 0 at the end */

    int64_t strides[WEFT_MAX_ORDER]; /* of each group, in the file */
    weft_element_iterator iterator;
    int64_t slab_size;
    weft_file_run remaining_slabs; /* the remainder of the element iterator's run, counted in slabs */
    weft_file_run next;
} weft_run_iterator;

/* Unless the tensor is written, only the ranks of its first replica have runs. */
void weft_run_iterator_init(weft_run_iterator *run_iterator, const weft_layout *layout, int rank, bool writes_tensor);

/* Removes up to max_count elements from the front of the current run, and returns them. */
weft_file_run weft_run_iterator_next(weft_run_iterator *run_iterator, int64_t max_count);

/* The typical length of a run that is contiguous in a local array and in the file, or WEFT_SATURATED_SIZE. */
int64_t weft_estimate_file_run_length(const weft_layout *layout);

#endif
