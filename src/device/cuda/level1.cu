/* The level-1 kernel: transposes, packs, unpacks, projects and sums, and computes Hadamard and dot products. */
#include "device/cuda/block_tile.cuh"

/* Small blocks, with many elements for each thread, measured fastest. */
constexpr int BLOCKS_PER_SM = 7;

template <typename T, int INPUTS>
INLINE void add_terms(const weft_launch &launch, const weft_operand_offsets *tile_offsets, weft_operand_offsets base,
                      thread_position thread, T *sums)
{
    const weft_kernel_arguments &arguments = launch.arguments;
    T values[PER_THREAD][INPUTS];
#pragma unroll
    for (int n = 0; n < PER_THREAD; n++) {
        const weft_operand_offsets &outer = get_outer_offsets(launch, tile_offsets, thread, n);
#pragma unroll
        for (int input = 0; input < INPUTS; input++) {
            const T *data = (const T *)arguments.operands[input] + base.offsets[input];
            values[n][input] = base.weight != 0 && outer.weight != 0 ? data[outer.offsets[input]] : T{};
        }
    }
#pragma unroll
    for (int n = 0; n < PER_THREAD; n++) {
        const T first = conjugate_if(arguments.conjugate[0], values[n][0]);
        sums[n] =
            INPUTS == 2
                ? add_product(sums[n], first, conjugate_if(arguments.conjugate[1], values[n][INPUTS - 1]))
                : add_elements(sums[n],
                               scale(first, base.weight * get_outer_offsets(launch, tile_offsets, thread, n).weight));
    }
}

/* A tree reduction over one dimension of the tile, whose positions are `stride` apart, into its first position. */
template <typename T>
INLINE void reduce_dimension(T *partial_sums, int length, int stride)
{
    for (int half = length * stride / 2; half >= stride; half /= 2) {
        for (int n = threadIdx.x; n < WEFT_BLOCK_TILE_SIZE; n += THREADS)
            if ((n & (length * stride - 1)) < half)
                partial_sums[n] = add_elements(partial_sums[n], partial_sums[n + half]);
        __syncthreads();
    }
}

/* Afterwards only the first position of each summed dimension has an output. It reuses the shared memory of
 * the offsets. */
template <typename T>
INLINE void reduce_tile(const weft_launch &launch, thread_position thread, T *partial_sums, T *sums, int64_t *offsets)
{
    const bool sums_inner = launch.bundles[WEFT_M_INNER].is_summed, sums_outer = launch.bundles[WEFT_M_OUTER].is_summed;
    if (!sums_inner && !sums_outer)
        return;
    T *first = &partial_sums[thread.inner + thread.outer * launch.width];
    __syncthreads();
#pragma unroll
    for (int n = 0; n < PER_THREAD; n++)
        first[n * THREADS] = sums[n];
    __syncthreads();
    if (sums_inner)
        reduce_dimension(partial_sums, launch.width, 1);
    if (sums_outer)
        reduce_dimension(partial_sums, WEFT_BLOCK_TILE_SIZE / launch.width, launch.width);
#pragma unroll
    for (int n = 0; n < PER_THREAD; n++) {
        sums[n] = first[n * THREADS];
        if ((sums_inner && thread.inner > 0) || (sums_outer && thread.outer + n > 0))
            offsets[n] = OUT_OF_BOUNDS;
    }
}

template <typename T, int INPUTS>
__global__ __launch_bounds__(THREADS,
                             BLOCKS_PER_SM) static void level1_kernel(const __grid_constant__ weft_launch launch,
                                                                      const __grid_constant__ tile_grid tiling,
                                                                      const __grid_constant__ split_k_plan split_k)
{
    __shared__ union {
        weft_operand_offsets tile_offsets[MAX_TILE_OFFSETS];
        T partial_sums[WEFT_BLOCK_TILE_SIZE];
    } shared_storage;
    if (get_tile_index() >= tiling.tiles)
        return;
    const thread_position thread = get_thread_position(launch);
    T sums[PER_THREAD];
#pragma unroll
    for (int n = 0; n < PER_THREAD; n++)
        sums[n] = make_element<T>(-0.0, -0.0); /* the identity of addition */
    const int64_t end = get_first_step(split_k, blockIdx.y + 1);
#pragma unroll 1
    for (int64_t step = get_first_step(split_k, blockIdx.y); step < end; step++) {
        compute_tile_offsets(launch, tiling, split_k, get_tile_index(), step, shared_storage.tile_offsets);
        add_terms<T, INPUTS>(launch, shared_storage.tile_offsets,
                             get_base_offsets(launch, tiling, shared_storage.tile_offsets, thread), thread, sums);
    }
    const int64_t base = get_base_offsets(launch, tiling, shared_storage.tile_offsets, thread).offsets[WEFT_OUTPUT];
    int64_t offsets[PER_THREAD];
#pragma unroll
    for (int n = 0; n < PER_THREAD; n++)
        offsets[n] = base + get_outer_offsets(launch, shared_storage.tile_offsets, thread, n).offsets[WEFT_OUTPUT];
    reduce_tile(launch, thread, shared_storage.partial_sums, sums, offsets);
    store_sums(launch.arguments, split_k, sums, offsets);
}

void launch_level1(weft_device_context *context, const weft_launch *launch)
{
    const tile_grid tiling = make_tile_grid(launch);
    const split_k_plan split_k =
        plan_split_k(context, launch, tiling.tiles, tiling.steps, 1, 2 * BLOCKS_PER_SM * context->multiprocessor_count);
    const dim3 grid = make_grid(tiling.tiles, split_k);
    const bool is_sum = !launch->arguments.operands[1];
    WITH_ELEMENT_TYPE(launch->arguments, launch_kernel(context, is_sum ? level1_kernel<T, 1> : level1_kernel<T, 2>,
                                                       grid, THREADS, 0, *launch, tiling, split_k));
    reduce_split_k(context, launch, split_k);
}
