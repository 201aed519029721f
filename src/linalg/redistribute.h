/* Redistributes between a dense tensor, in any layout, and part of a block-cyclic matrix. */
#ifndef WEFT_LINALG_REDISTRIBUTE_H
#define WEFT_LINALG_REDISTRIBUTE_H

#include "linalg/matrix.h"
#include "tensor/storage/dense.h"

typedef struct {
    const weft_tensor *tensor;
    const weft_matricization *matricization;
    const weft_matrix *matrix;
    bool to_matrix;
    int64_t origin[WEFT_MATRIX_DIMENSIONS]; /* the matrix indices of the tensor's first element */
} weft_matrix_transfer;

/* Local. The bytes of workspace for any transfer of up to this many rows and columns. */
int64_t weft_get_matrix_workspace_size(const weft_world *world, weft_type type, int64_t rows, int64_t columns);

/* Collective, after an agreement. If it fails, nothing has been written. */
weft_status weft_redistribute_matrix(weft_call *call, const weft_matrix_transfer *transfer, void *workspace);

/* Collective, after an agreement. Creates a dense tensor with the extents of a packed one, and with its
 * elements or zeros. Sets *dense to NULL if `tensor` is dense. */
weft_status weft_tensor_unpack(weft_call *call, const weft_tensor *tensor, bool with_elements, weft_tensor **dense);

#endif
