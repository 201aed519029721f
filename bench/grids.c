/* The world, grids and matrices of the comparisons with LAPACK and ScaLAPACK. */
#include "grids.h"

#include "../tools/blas.h"

weft_world *create_world(int *rank_count)
{
    weft_world *world;
    weft_world_info info;
    require(weft_world_create(MPI_COMM_WORLD, NULL, &world));
    require(weft_world_get_info(world, &info));
    exchange_openblas_thread_count(info.threads);
    print_on_root("# %d ranks; %s\n", info.ranks, info.blas);
    *rank_count = info.ranks;
    return world;
}

int create_grid(grid_shape shape)
{
    int context = Csys2blacs_handle(MPI_COMM_WORLD);
    Cblacs_gridinit(&context, "Row-major", shape.rows, shape.columns);
    return context;
}

block_cyclic create_matrix(int context, grid_shape shape, weft_type type, int m, int n)
{
    int grid_extents[2], coordinates[2], block_lengths[2];
    Cblacs_gridinfo(context, &grid_extents[0], &grid_extents[1], &coordinates[0], &coordinates[1]);
    block_cyclic matrix;
    for (int dimension = 0; dimension < 2; dimension++) {
        const int extent = dimension == 0 ? m : n;
        block_lengths[dimension] = shape.block_length > 0
                                       ? shape.block_length
                                       : (extent + grid_extents[dimension] - 1) / grid_extents[dimension];
        matrix.counts[dimension] =
            numroc_(&extent, &block_lengths[dimension], &coordinates[dimension], &(int){0}, &grid_extents[dimension]);
    }
    const int leading_dimension = matrix.counts[0] > 0 ? matrix.counts[0] : 1;
    const bool is_double = type == WEFT_F64 || type == WEFT_C128;
    const size_t real_count = (size_t)leading_dimension * (size_t)matrix.counts[1] * (type >= WEFT_C64 ? 2 : 1);
    const size_t bytes = real_count * (is_double ? sizeof(double) : sizeof(float));
    void *data = allocate_zeroed(bytes);
    unsigned short state[3] = {(unsigned short)coordinates[0], (unsigned short)coordinates[1], 1};
    for (size_t i = 0; i < real_count; i++)
        if (is_double)
            ((double *)data)[i] = 2 * erand48(state) - 1;
        else
            ((float *)data)[i] = (float)(2 * erand48(state) - 1);
    return (block_cyclic){{1, context, m, n, block_lengths[0], block_lengths[1], 0, 0, leading_dimension},
                          {matrix.counts[0], matrix.counts[1]},
                          bytes,
                          data};
}
