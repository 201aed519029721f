/* A thread block processes a tile of WEFT_M_INNER by WEFT_M_OUTER. A warp covers a small rectangle of it, so
 * accesses are coalesced for two operands with different fastest loops. The caches do the transposition. */
#ifndef WEFT_DEVICE_CUDA_BLOCK_TILE_CUH
#define WEFT_DEVICE_CUDA_BLOCK_TILE_CUH

#include "device/cuda/split_k.cuh"

constexpr int THREADS = 128, PER_THREAD = WEFT_BLOCK_TILE_SIZE / THREADS;
static_assert(WEFT_MAX_TILE_WIDTH <= THREADS, "a thread has one inner position");

/* Offsets for both dimensions (maximal in the narrowest tile), and one each for K and the batch. */
constexpr int MAX_TILE_OFFSETS = WEFT_MIN_TILE_WIDTH + WEFT_BLOCK_TILE_SIZE / WEFT_MIN_TILE_WIDTH + 2;
static_assert(WEFT_MAX_TILE_WIDTH <= WEFT_BLOCK_TILE_SIZE / WEFT_MIN_TILE_WIDTH,
              "the narrowest tile must have the most offsets");

/* `tiles` counts along the bundles that are not summed, and `steps` along the summed ones. */
struct tile_grid {
    int height;
    int64_t counts[WEFT_BUNDLE_COUNT];
    int64_t strides[WEFT_BUNDLE_COUNT]; /* within the number of the tile, or of the step */
    int64_t tiles, steps;
};

inline tile_grid make_tile_grid(const weft_launch *launch)
{
    tile_grid tiling = {WEFT_BLOCK_TILE_SIZE / launch->width, {}, {}, 1, launch->total_fan_in};
    for (int bundle = 0; bundle < WEFT_BUNDLE_COUNT; bundle++) {
        const int operand_tile = bundle == WEFT_M_INNER ? launch->width : bundle == WEFT_M_OUTER ? tiling.height : 1;
        int64_t *total = launch->bundles[bundle].is_summed ? &tiling.steps : &tiling.tiles;
        tiling.counts[bundle] = weft_ceil_div(launch->bundles[bundle].length, operand_tile);
        tiling.strides[bundle] = *total;
        *total *= tiling.counts[bundle];
    }
    return tiling;
}

/* A thread has one inner position, and several outer ones. */
struct thread_position {
    int inner, outer, outer_step;
};

INLINE thread_position get_thread_position(const weft_launch &launch)
{
    const int lanes = (int)weft_max(launch.lanes, launch.width * WEFT_WARP_SIZE / THREADS);
    const int lane_bits = __ffs(lanes) - 1, width_bits = __ffs(launch.width) - 1;
    const int lane = threadIdx.x % WEFT_WARP_SIZE, warp = threadIdx.x / WEFT_WARP_SIZE;
    const int warp_bits = width_bits - lane_bits;
    return {(lane & (lanes - 1)) + ((warp << lane_bits) & (launch.width - 1)),
            (lane >> lane_bits) + (warp >> warp_bits) * (WEFT_WARP_SIZE >> lane_bits), THREADS >> width_bits};
}

/* All threads of the block compute the offsets of one tile. */
INLINE void compute_tile_offsets(const weft_launch &launch, const tile_grid &tiling, const split_k_plan &split_k,
                                 int64_t tile, int64_t step, weft_operand_offsets *tile_offsets)
{
    const int sides = launch.width + tiling.height;
    __syncthreads();
#pragma unroll 1
    for (int n = threadIdx.x; n < sides + 2; n += THREADS) {
        const int bundle = n < launch.width ? WEFT_M_INNER : n < sides ? WEFT_M_OUTER : WEFT_K + n - sides;
        int64_t position = 0;
        if (tiling.counts[bundle] > 1)
            position =
                (launch.bundles[bundle].is_summed ? step : tile) / tiling.strides[bundle] % tiling.counts[bundle];
        if (n < sides)
            position = n < launch.width ? position * launch.width + n : position * tiling.height + n - launch.width;
        tile_offsets[n] = compute_offsets(launch, split_k, bundle, position,
                                          launch.total_fan_in > 1 ? step % launch.total_fan_in : 0);
    }
    __syncthreads();
}

INLINE weft_operand_offsets combine_offsets(const weft_launch &launch, weft_operand_offsets a,
                                            const weft_operand_offsets &b)
{
    for (int operand = 0; operand < WEFT_OPERANDS; operand++)
        a.offsets[operand] += b.offsets[operand];
    a.weight = weft_combine_weights(&launch, a.weight, b.weight);
    return a;
}

/* The offsets common to all of a thread's elements. */
INLINE weft_operand_offsets get_base_offsets(const weft_launch &launch, const tile_grid &tiling,
                                             const weft_operand_offsets *tile_offsets, thread_position thread)
{
    const weft_operand_offsets *batch = tile_offsets + launch.width + tiling.height;
    return combine_offsets(launch, combine_offsets(launch, tile_offsets[thread.inner], batch[0]), batch[1]);
}

INLINE const weft_operand_offsets &
get_outer_offsets(const weft_launch &launch, const weft_operand_offsets *tile_offsets, thread_position thread, int n)
{
    return tile_offsets[launch.width + thread.outer + n * thread.outer_step];
}

#endif
