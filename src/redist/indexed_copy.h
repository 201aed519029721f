/* Copies between two-dimensional arrays whose rows and columns are given by offset lists. */
#ifndef WEFT_REDIST_INDEXED_COPY_H
#define WEFT_REDIST_INDEXED_COPY_H

#include "kernel/table.h"

enum { WEFT_ROWS, WEFT_COLUMNS, WEFT_MATRIX_DIMENSIONS };

/* Element (i, j) is data[offsets[WEFT_ROWS][i] + offsets[WEFT_COLUMNS][j]]. */
typedef struct {
    char *data;
    int64_t counts[WEFT_MATRIX_DIMENSIONS];
    const int64_t *offsets[WEFT_MATRIX_DIMENSIONS]; /* both NULL if it is contiguous and column-major */
} weft_indexed_array;

/* Both arrays have the same counts. */
void weft_copy_indexed(const weft_kernels *kernels, const weft_indexed_array *from, const weft_indexed_array *to);

#endif
