/* Applies beta to an output, separately from any product. */
#ifndef WEFT_CONTRACT_RESCALE_H
#define WEFT_CONTRACT_RESCALE_H

#include "kernel/table.h"
#include "mapping/index_set.h"
#include "mapping/layout.h"

/* Local. Scales the elements of local_array, which may be NULL, that are in `box` and on the diagonal that
 * `labels` select. */
void weft_rescale(const weft_layout *layout, const weft_index_set *box, const char *labels, int rank,
                  const weft_kernels *kernels, int threads, weft_scalar beta, void *local_array);

/* Local. Scales all of local_array, on `threads` threads unless it is on a device. */
void weft_rescale_local_array(const weft_layout *layout, const weft_kernels *kernels, int threads, weft_scalar beta,
                              void *local_array);

#endif
