/* Plans split-K, and reduces its partial sums. */
#include "device/cuda/split_k.cuh"

constexpr int THREADS = 256;

/* Shorter parts would cost more to reduce than they save. */
constexpr int64_t MIN_STEPS = 8;

split_k_plan plan_split_k(const weft_device_context *context, const weft_launch *launch, int64_t tiles, int64_t steps,
                          int terms_per_step, int64_t blocks)
{
    split_k_plan split_k = {1, steps, 1, {}, context->split_k};
    for (int bundle = 0; bundle < WEFT_BUNDLE_COUNT; bundle++)
        if (!launch->bundles[bundle].is_summed) {
            split_k.strides[bundle] = split_k.size;
            split_k.size *= launch->bundles[bundle].length;
        }
    int64_t capacity = 0;
    WITH_ELEMENT_TYPE(launch->arguments, capacity = WEFT_SPLIT_K_BYTES / (int64_t)sizeof(T) / split_k.size);
    const int64_t count_for_speed = weft_min(blocks / tiles, steps / MIN_STEPS);
    const int64_t count_for_accuracy =
        launch->arguments.is_double ? 1 : weft_ceil_div(steps * terms_per_step, WEFT_MAX_CHAIN_LENGTH);
    const int64_t max_count = weft_min(capacity, WEFT_MAX_SPLIT_K_COUNT);
    split_k.count = (int)weft_max(1, weft_min(weft_max(count_for_speed, count_for_accuracy), max_count));
    return split_k;
}

/* `lanes` neighbouring threads share one output. */
template <typename T>
__global__ static void reduce_partial_sums(const __grid_constant__ weft_launch launch,
                                           const __grid_constant__ split_k_plan split_k, int lanes)
{
    const int64_t position = (blockIdx.x * (int64_t)THREADS + threadIdx.x) / lanes;
    const int lane = threadIdx.x % lanes;
    T sum = {};
#pragma unroll 4
    for (int split_index = lane; position < split_k.size && split_index < split_k.count; split_index += lanes)
        sum = add_elements(sum, ((const T *)split_k.data)[split_index * split_k.size + position]);
    for (int distance = lanes / 2; distance > 0; distance /= 2)
        for (int part = 0; part < T::PARTS; part++)
            sum.parts[part] += __shfl_down_sync(~0U, sum.parts[part], distance);
    if (lane > 0 || position >= split_k.size)
        return;
    T *output = (T *)launch.arguments.operands[WEFT_OUTPUT];
    for (int bundle = 0; bundle < WEFT_BUNDLE_COUNT; bundle++)
        if (!launch.bundles[bundle].is_summed) {
            const int64_t thread = position / split_k.strides[bundle] % launch.bundles[bundle].length;
            output += weft_compute_operand_offsets(&launch, bundle, thread, 0).offsets[WEFT_OUTPUT];
        }
    *output = apply_axpby(launch.arguments, sum, reads_output(launch.arguments) ? *output : T{});
}

void reduce_split_k(weft_device_context *context, const weft_launch *launch, const split_k_plan &split_k)
{
    if (split_k.count == 1)
        return;
    int lanes = 1;
    while (lanes < WEFT_WARP_SIZE && lanes * 16 < split_k.count)
        lanes *= 2;
    const unsigned blocks = (unsigned)weft_ceil_div(split_k.size * lanes, THREADS);
    WITH_ELEMENT_TYPE(launch->arguments,
                      launch_kernel(context, reduce_partial_sums<T>, blocks, THREADS, 0, *launch, split_k, lanes));
}
