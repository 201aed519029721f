/* The arithmetic of block-cyclic indices. */
#include "linalg/matrix.h"

/* The global index of this rank's first block. */
static int64_t get_first_block(const weft_block_cyclic_dimension *distribution)
{
    return (distribution->coordinate - distribution->source + distribution->grid_size) % distribution->grid_size;
}

int64_t weft_block_cyclic_count_below(const weft_block_cyclic_dimension *distribution, int64_t end)
{
    if (distribution->coordinate == WEFT_NOT_IN_GRID)
        return 0;
    const int64_t cycle = (int64_t)distribution->block_size * distribution->grid_size;
    const int64_t from_first = weft_max(0, end - get_first_block(distribution) * distribution->block_size);
    return from_first / cycle * distribution->block_size + weft_min(from_first % cycle, distribution->block_size);
}

int64_t weft_block_cyclic_get_global_index(const weft_block_cyclic_dimension *distribution, int64_t position)
{
    return (position / distribution->block_size * distribution->grid_size + get_first_block(distribution)) *
               distribution->block_size +
           position % distribution->block_size;
}

int weft_matrix_get_coordinate(const weft_matrix *matrix, int dimension, int rank)
{
    const int grid_rank = matrix->grid_ranks ? matrix->grid_ranks[rank] : rank,
              rows = matrix->dimensions[WEFT_ROWS].grid_size;
    if (grid_rank == WEFT_NOT_IN_GRID || grid_rank / rows >= matrix->dimensions[WEFT_COLUMNS].grid_size)
        return WEFT_NOT_IN_GRID;
    return dimension == WEFT_ROWS ? grid_rank % rows : grid_rank / rows;
}
