/* Copies each rank's box between a tensor and that rank's strided array. */
#ifndef WEFT_OPS_BOX_COPY_H
#define WEFT_OPS_BOX_COPY_H

#include "mapping/index_set.h"
#include "redist/one_sided.h"
#include "tensor/storage/dense.h"

/* One rank's arguments. */
typedef struct {
    const weft_tensor *tensor;
    weft_transfer_mode mode;
    char *array;                        /* NULL if the rank takes no part; otherwise the box is not empty */
    weft_index_set box[WEFT_MAX_ORDER]; /* ranges, not lists */
    int64_t strides[WEFT_MAX_ORDER];
} weft_box_copy;

/* Collective. */
weft_status weft_copy_boxes(const weft_box_copy *copy, weft_call *call, weft_status local_status);

#endif
