/* Processor grids, and mapping chains: the block-cyclic distribution of one mode over a grid. */
#ifndef WEFT_MAPPING_CHAIN_H
#define WEFT_MAPPING_CHAIN_H

#include "base/integer.h"

/* Enough to give each prime factor of any number of ranks an axis. */
enum { WEFT_MAX_AXES = WEFT_MAX_PRIME_FACTORS };

/* Ranks are numbered with the first axis fastest. Ranks beyond the grid's size are idle. */
typedef struct {
    int axis_count;
    int sizes[WEFT_MAX_AXES];
} weft_grid;

/* Index g has residue (g div block_length) mod phase. The residue's mixed-radix digits are its coordinates on
 * the physical links, first link fastest, and then its virtual block. */
typedef struct {
    int64_t block_length;
    int64_t virtual_size;
    uint8_t axis_count;
    uint8_t axes[WEFT_MAX_AXES];
} weft_chain;

#define WEFT_UNMAPPED ((weft_chain){.block_length = 1, .virtual_size = 1})

int weft_grid_get_size(const weft_grid *grid);

/* The distance between ranks that are neighbours along an axis. */
int weft_grid_get_stride(const weft_grid *grid, int axis);

int weft_grid_get_coordinate(const weft_grid *grid, int axis, int rank);

static inline weft_bitset weft_chain_get_axes(const weft_chain *chain)
{
    weft_bitset axes = 0;
    for (int link = 0; link < chain->axis_count; link++)
        axes |= weft_bitset_single(chain->axes[link]);
    return axes;
}

/* The product of the physical links, and of all links. */
int weft_chain_get_physical_size(const weft_chain *chain, const weft_grid *grid);
int64_t weft_chain_get_phase(const weft_chain *chain, const weft_grid *grid);

/* Adds a new grid axis of the given size to the end of the physical links. */
void weft_chain_append_axis(weft_chain *chain, weft_grid *grid, int size);

/* Sets virtual_size so that the chain has this phase, a multiple of the physical size. */
void weft_chain_set_phase(weft_chain *chain, const weft_grid *grid, int64_t phase);

/* What a physical residue adds to its owner's rank, and the physical residue that a rank owns. */
int weft_chain_get_rank(const weft_chain *chain, const weft_grid *grid, int residue);
int weft_chain_get_residue(const weft_chain *chain, const weft_grid *grid, int rank);

/* The indices [low, high). */
typedef struct {
    int64_t low, high;
} weft_bounds;

#define WEFT_UNBOUNDED ((weft_bounds){0, WEFT_SATURATED_SIZE})

/* Lists in ascending order the ranks that own an index within bounds[c] of every chains[c], and returns their
 * count. Along unused axes it takes all coordinates if includes_replicas, else only 0. */
int weft_grid_find_ranks(const weft_grid *grid, const weft_chain *chains, const weft_bounds *bounds, int chain_count,
                         bool includes_replicas, int *ranks);

#endif
