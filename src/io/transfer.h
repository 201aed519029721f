/* Transfers a tensor's elements between its ranks and a file, in long runs and bounded memory. */
#ifndef WEFT_IO_TRANSFER_H
#define WEFT_IO_TRANSFER_H

#include "io/parallel_file.h"
#include "tensor/storage/dense.h"

typedef enum {
    WEFT_FILE_PACKED,        /* the stored elements, in the order of an undistributed layout */
    WEFT_FILE_FIRST_FASTEST, /* the full tensor */
    WEFT_FILE_LAST_FASTEST
} weft_file_order;

/* Local. Reads or writes consecutive elements of the file, which are of the tensor's type in memory. */
typedef weft_status weft_io_function(void *context, int64_t first, int64_t count, void *elements);

typedef struct {
    weft_call *call;
    const weft_tensor *tensor;
    const weft_parallel_file *file;
    weft_file_order order;
    weft_io_function *do_io;
    void *context;
} weft_transfer;

/* Collective; ends in an agreement. Writes the file if file->is_output, and else reads it. */
weft_status weft_transfer_run(const weft_transfer *transfer);

/* The methods for a nonempty tensor. A rank transfers at most chunk_size elements at once. */

weft_status weft_transfer_tiles(const weft_transfer *transfer, int64_t chunk_size);
weft_status weft_transfer_packed(const weft_transfer *transfer, int64_t chunk_size);

/* Local. Calls do_io, and adds the path to an error message. */
static inline weft_status weft_transfer_do_io(const weft_transfer *transfer, int64_t first, int64_t count,
                                              void *elements)
{
    return weft_parallel_file_add_error_context(transfer->file,
                                                transfer->do_io(transfer->context, first, count, elements));
}

#endif
