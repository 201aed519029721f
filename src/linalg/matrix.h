/* One rank's view of a block-cyclic matrix. On a 1x1 grid it is a LAPACK matrix. Nothing is collective. */
#ifndef WEFT_LINALG_MATRIX_H
#define WEFT_LINALG_MATRIX_H

#include "kernel/table.h"
#include "linalg/matricization.h"

enum { WEFT_NOT_IN_GRID = -1 };

/* The entries of a ScaLAPACK descriptor. Those for rows and columns are adjacent. */
enum {
    WEFT_DESCRIPTOR_TYPE,
    WEFT_DESCRIPTOR_CONTEXT,
    WEFT_DESCRIPTOR_EXTENTS,
    WEFT_DESCRIPTOR_BLOCK_SIZES = 4,
    WEFT_DESCRIPTOR_SOURCES = 6,
    WEFT_DESCRIPTOR_LEADING = 8,
    WEFT_DESCRIPTOR_SIZE
};

enum { WEFT_DENSE_DESCRIPTOR = 1 };

/* The distribution of the rows, or the columns, over one axis of the grid. */
typedef struct {
    int extent, block_size;
    int grid_size, source; /* the length of the axis, and the coordinate that has the first block */
    int coordinate;        /* this rank's coordinate, or WEFT_NOT_IN_GRID */
} weft_block_cyclic_dimension;

typedef struct {
    weft_block_cyclic_dimension dimensions[WEFT_MATRIX_DIMENSIONS];
    const int *grid_ranks; /* column-major, for each rank, or WEFT_NOT_IN_GRID; NULL is the identity */
    char *data;            /* the local array, column-major */
    int leading_dimension;
} weft_matrix;

/* How many of the indices below `end` this rank holds. */
int64_t weft_block_cyclic_count_below(const weft_block_cyclic_dimension *distribution, int64_t end);

static inline int64_t weft_block_cyclic_get_local_extent(const weft_block_cyclic_dimension *distribution)
{
    return weft_block_cyclic_count_below(distribution, distribution->extent);
}

/* The global index of a local one. */
int64_t weft_block_cyclic_get_global_index(const weft_block_cyclic_dimension *distribution, int64_t position);

/* A rank's grid coordinate in one dimension, or WEFT_NOT_IN_GRID. */
int weft_matrix_get_coordinate(const weft_matrix *matrix, int dimension, int rank);

static inline bool weft_matrix_is_in_grid(const weft_matrix *matrix)
{
    return matrix->dimensions[WEFT_ROWS].coordinate != WEFT_NOT_IN_GRID;
}

/* The size of the local array, with its padding. */
static inline int64_t weft_matrix_get_local_size(const weft_matrix *matrix)
{
    return matrix->leading_dimension * weft_block_cyclic_get_local_extent(&matrix->dimensions[WEFT_COLUMNS]);
}

static inline void *weft_matrix_get_address(const weft_matrix *matrix, weft_type type, int64_t row, int64_t column)
{
    return matrix->data + (row + column * matrix->leading_dimension) * weft_type_get_size(type);
}

#endif
