/* Creates the operands of direct ScaLAPACK calls. All functions are collective. */
#ifndef WEFT_BENCH_GRIDS_H
#define WEFT_BENCH_GRIDS_H

#include "../examples/scalapack.h"
#include "timing.h"

typedef struct {
    int rows, columns, block_length;
} grid_shape;

typedef struct {
    int descriptor[9];
    int counts[2];
    size_t bytes;
    void *data;
} block_cyclic;

/* Also gives OpenBLAS the world's thread count, and prints the configuration. */
weft_world *create_world(int *rank_count);

int create_grid(grid_shape shape);

/* Filled from [-1, 1). Blocks are square, or one for each rank if shape.block_length is 0. */
block_cyclic create_matrix(int context, grid_shape shape, weft_type type, int m, int n);

#endif
