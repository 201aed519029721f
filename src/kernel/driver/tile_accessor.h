/* Gives the kernels an operand's tiles: in place if the strides allow it, and otherwise packed in a buffer. */
#ifndef WEFT_KERNEL_DRIVER_TILE_ACCESSOR_H
#define WEFT_KERNEL_DRIVER_TILE_ACCESSOR_H

#include "kernel/address/address_map.h"
#include "kernel/cost/tiling.h"

typedef struct {
    weft_interval intervals[WEFT_MAX_INDICES];
    int64_t lengths[WEFT_MAX_INDICES];
} weft_tile;

static inline bool weft_interval_equal(weft_interval a, weft_interval b)
{
    return a.start == b.start && a.count == b.count;
}

/* The copy between a tile and a strided array. It is reused while it stays valid, except with regions or
 * subtiles, whose copies are planned as they run. */
typedef struct {
    bool is_valid, has_zeros;
    weft_bitset extra_indices;
    weft_interval intervals[WEFT_MAX_INDICES];
    int64_t strides[WEFT_MAX_INDICES];
    weft_loop_nest nest;
    weft_copy_plan copy;
} weft_pack_plan;

typedef struct {
    const weft_tiling *tiling;
    const weft_kernels *kernels;
    int operand;
    bool always_buffered;
    bool prefetches;       /* WEFT_PREFETCH_IN_KERNEL */
    int64_t buffer_offset; /* bytes into the worker's scratch */

    /* The current tile. */
    bool has_tile, in_place;
    weft_interval intervals[WEFT_MAX_INDICES];
    int64_t origin;                    /* if it is used in place */
    int64_t buffer_size;               /* if it is not */
    int64_t strides[WEFT_MAX_INDICES]; /* in place or in the buffer; 0 for indices that are not there */
    weft_address_map address_map;
    weft_pack_plan pack_plan;
} weft_tile_accessor;

/* Scatter vectors are allocated from `state`, and the buffer from `scratch`. */
void weft_accessor_init(weft_tile_accessor *accessor, const weft_problem *problem, const weft_tiling *tiling,
                        int operand, const weft_kernels *kernels, weft_bump_allocator *state,
                        weft_bump_allocator *scratch);

bool weft_accessor_has_tile(const weft_tile_accessor *accessor, const weft_interval *intervals);

typedef enum {
    WEFT_TILE_UNCHANGED,
    WEFT_TILE_SHIFTED,
    WEFT_TILE_RESHAPED /* in its lengths or strides */
} weft_tile_change;

weft_tile_change weft_accessor_set_tile(weft_tile_accessor *accessor, const weft_tile *tile);

/* Plans the copy to (for an input) or from (for the output) an array with these strides. The array may have
 * extra_indices, which the operand lacks. */
void weft_accessor_plan_copy(weft_tile_accessor *accessor, const weft_tile *tile, const int64_t *strides,
                             weft_bitset extra_indices);

void weft_accessor_run_copy(weft_tile_accessor *accessor, weft_operand operand, void *array, weft_axpby axpby,
                            weft_prefetch_state *prefetch);

/* Fills the buffer of an input, or adds to it. */
void weft_accessor_pack(weft_tile_accessor *accessor, const weft_tile *tile, weft_operand operand, void *buffer,
                        bool accumulates, weft_prefetch_state *prefetch);

static inline char *weft_operand_get_address(weft_operand operand, int64_t offset, const weft_kernels *kernels)
{
    return operand.data + (offset - operand.origin) * kernels->element_size;
}

#endif
