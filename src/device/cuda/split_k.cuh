/* Split-K: if there are too few outputs to fill the GPU, or a float sum is long, each blockIdx.y computes a
 * partial sum. A second kernel adds them in a fixed order. */
#ifndef WEFT_DEVICE_CUDA_SPLIT_K_CUH
#define WEFT_DEVICE_CUDA_SPLIT_K_CUH

#include "device/cuda/context.cuh"
#include "device/cuda/element.cuh"

/* The output's offset past the end of a bundle. Any sum of offsets that has it stays below half of it. */
constexpr int64_t OUT_OF_BOUNDS = INT64_MIN / 8;

/* Each partial sum is a dense array over the bundles that are not summed. */
struct split_k_plan {
    int count;
    int64_t steps; /* of the full sum; the kernel defines the unit */
    int64_t size, strides[WEFT_BUNDLE_COUNT];
    char *data;
};

/* For a kernel's output tile count and preferred thread block count. In each step, a thread
 * adds `terms_per_step` terms to each of its sums. */
split_k_plan plan_split_k(const weft_device_context *context, const weft_launch *launch, int64_t tiles, int64_t steps,
                          int terms_per_step, int64_t blocks);

void reduce_split_k(weft_device_context *context, const weft_launch *launch, const split_k_plan &split_k);

/* The grid's last blocks may have no tile. */
inline dim3 make_grid(int64_t tiles, const split_k_plan &split_k)
{
    const int64_t layers = weft_ceil_div(tiles, INT32_MAX);
    return dim3((unsigned)weft_ceil_div(tiles, layers), (unsigned)split_k.count, (unsigned)layers);
}

INLINE int64_t get_tile_index(void)
{
    return blockIdx.x + (int64_t)blockIdx.z * gridDim.x;
}

INLINE int64_t get_first_step(const split_k_plan &split_k, unsigned split_index)
{
    return split_k.count == 1 ? split_index * split_k.steps
                              : weft_get_part_start(split_k.steps, split_k.count, split_index);
}

/* As weft_compute_operand_offsets, with the output's offset in a partial sum under split-K. Past the end of
 * the bundle, the inputs are readable but have weight 0. */
INLINE weft_operand_offsets compute_offsets(const weft_launch &launch, const split_k_plan &split_k, int bundle,
                                            int64_t position, int64_t stage_index)
{
    if (position >= launch.bundles[bundle].length)
        return {{0, 0, OUT_OF_BOUNDS}, 0};
    weft_operand_offsets offsets_and_weight = weft_compute_operand_offsets(&launch, bundle, position, stage_index);
    if (split_k.count > 1)
        offsets_and_weight.offsets[WEFT_OUTPUT] = position * split_k.strides[bundle];
    return offsets_and_weight;
}

/* All old elements are read before any is written, so that the reads overlap. */
template <typename T, int COUNT>
INLINE void store_sums(const weft_kernel_arguments &arguments, const split_k_plan &split_k, const T (&sums)[COUNT],
                       const int64_t (&offsets)[COUNT])
{
    const bool is_final = split_k.count == 1;
    T *output = is_final ? (T *)arguments.operands[WEFT_OUTPUT] : (T *)split_k.data + blockIdx.y * split_k.size;
    T old[COUNT];
#pragma unroll
    for (int n = 0; n < COUNT; n++)
        old[n] = offsets[n] > OUT_OF_BOUNDS / 2 && is_final && reads_output(arguments) ? output[offsets[n]] : T{};
#pragma unroll
    for (int n = 0; n < COUNT; n++)
        if (offsets[n] > OUT_OF_BOUNDS / 2)
            output[offsets[n]] = is_final ? apply_axpby(arguments, sums[n], old[n]) : sums[n];
}

#endif
