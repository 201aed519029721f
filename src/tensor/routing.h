/* Describes keyed reads and writes as one-sided patterns, in rounds of bounded size. */
#ifndef WEFT_TENSOR_ROUTING_H
#define WEFT_TENSOR_ROUTING_H

#include "redist/one_sided.h"
#include "tensor/locator.h"
#include "tensor/tensor.h"

/* One rank's arguments. */
typedef struct {
    const weft_tensor *tensor;
    weft_transfer_mode mode;
    int64_t count;
    const int64_t *keys;
    char *values; /* written only by WEFT_GET */
    weft_locator locator;
} weft_keyed_access;

/* Collective, after an agreement that the keys and values are valid. */
weft_status weft_route_keys(const weft_keyed_access *access, weft_call *call);

#endif
