/* A checksum of a tensor's stored elements that is independent of its mapping. */
#ifndef WEFT_IO_CHECKSUM_H
#define WEFT_IO_CHECKSUM_H

#include "tensor/storage/dense.h"

/* Collective. */
weft_status weft_tensor_compute_checksum(weft_call *call, const weft_tensor *tensor, uint64_t *checksum);

#endif
