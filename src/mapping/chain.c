/* Processor grids and mapping chains. */
#include "mapping/chain.h"

#include <stdlib.h>

int weft_grid_get_size(const weft_grid *grid)
{
    return weft_grid_get_stride(grid, grid->axis_count);
}

int weft_grid_get_stride(const weft_grid *grid, int axis)
{
    int stride = 1;
    for (int inner_axis = 0; inner_axis < axis; inner_axis++)
        stride *= grid->sizes[inner_axis];
    return stride;
}

int weft_grid_get_coordinate(const weft_grid *grid, int axis, int rank)
{
    return rank / weft_grid_get_stride(grid, axis) % grid->sizes[axis];
}

int weft_chain_get_physical_size(const weft_chain *chain, const weft_grid *grid)
{
    int size = 1;
    for (int link = 0; link < chain->axis_count; link++)
        size *= grid->sizes[chain->axes[link]];
    return size;
}

int64_t weft_chain_get_phase(const weft_chain *chain, const weft_grid *grid)
{
    return weft_saturating_multiply(weft_chain_get_physical_size(chain, grid), chain->virtual_size);
}

void weft_chain_append_axis(weft_chain *chain, weft_grid *grid, int size)
{
    chain->axes[chain->axis_count++] = (uint8_t)grid->axis_count;
    grid->sizes[grid->axis_count++] = size;
}

void weft_chain_set_phase(weft_chain *chain, const weft_grid *grid, int64_t phase)
{
    chain->virtual_size = phase / weft_chain_get_physical_size(chain, grid);
}

int weft_chain_get_rank(const weft_chain *chain, const weft_grid *grid, int residue)
{
    int rank = 0;
    for (int link = 0; link < chain->axis_count; link++) {
        const int axis = chain->axes[link];
        rank += residue % grid->sizes[axis] * weft_grid_get_stride(grid, axis);
        residue /= grid->sizes[axis];
    }
    return rank;
}

int weft_chain_get_residue(const weft_chain *chain, const weft_grid *grid, int rank)
{
    int residue = 0;
    for (int link = chain->axis_count - 1; link >= 0; link--) {
        const int axis = chain->axes[link];
        residue = residue * grid->sizes[axis] + weft_grid_get_coordinate(grid, axis, rank);
    }
    return residue;
}

/* Replaces ranks[0, count) by their Cartesian product with the residues of the indices in `bounds`. */
static int expand_ranks(const weft_grid *grid, const weft_chain *chain, weft_bounds bounds, int count, int *ranks)
{
    const int physical_size = weft_chain_get_physical_size(chain, grid);
    const int64_t first = bounds.low / chain->block_length;
    const int residue_count = (int)weft_min(physical_size, (bounds.high - 1) / chain->block_length - first + 1);
    for (int r = residue_count - 1; r >= 0; r--) { /* backwards, since r = 0 overwrites the input */
        const int offset = weft_chain_get_rank(chain, grid, (int)((first + r) % physical_size));
        for (int old = 0; old < count; old++)
            ranks[r * count + old] = ranks[old] + offset;
    }
    return count * residue_count;
}

static int compare_ranks(const void *a, const void *b)
{
    return *(const int *)a - *(const int *)b;
}

int weft_grid_find_ranks(const weft_grid *grid, const weft_chain *chains, const weft_bounds *bounds, int chain_count,
                         bool includes_replicas, int *ranks)
{
    weft_bitset unused_axes = weft_bitset_first_n(grid->axis_count);
    int count = 1;
    ranks[0] = 0;
    for (int c = 0; c < chain_count; c++) {
        if (bounds[c].high <= bounds[c].low)
            return 0;
        count = expand_ranks(grid, &chains[c], bounds[c], count, ranks);
        unused_axes &= ~weft_chain_get_axes(&chains[c]);
    }
    WEFT_FOR_EACH (axis, includes_replicas ? unused_axes : 0)
        count = expand_ranks(grid, &(weft_chain){1, 1, 1, {(uint8_t)axis}}, WEFT_UNBOUNDED, count, ranks);
    qsort(ranks, (size_t)count, sizeof *ranks, compare_ranks);
    return count;
}
