/* Elementwise kernels over a local array: random numbers, denominators and reductions. */
#include "base/random.h"
#include "device/cuda/block_tile.cuh"

typedef element<double, 2> total;

template <typename T>
INLINE T generate_random(const weft_launch &launch, int64_t key)
{
    T x;
    for (int part = 0; part < T::PARTS; part++) {
        const uint64_t counter = launch.counter + (uint64_t)(key * T::PARTS + part) * WEFT_COUNTER_STEP;
        x.parts[part] = sizeof x.parts[0] == sizeof(double) ? (typename T::real)weft_random_double(counter)
                                                            : weft_random_float(counter);
    }
    return x;
}

template <typename T>
INLINE T divide(T x, double denominator)
{
    for (int part = 0; part < T::PARTS; part++)
        x.parts[part] = (typename T::real)(x.parts[part] / denominator);
    return x;
}

template <typename T>
INLINE total compute_term(const weft_reduction &config, T x, T y)
{
    const total value = scale(make_element<total>(x.parts[0], get_imaginary(x)), config.scale);
    const double square = value.parts[0] * value.parts[0] + value.parts[1] * value.parts[1];
    switch (config.term) {
    case WEFT_REDUCE_VALUE:
        return value;
    case WEFT_REDUCE_MODULUS:
        return {T::PARTS == 2 ? sqrt(square) : fabs(value.parts[0]), 0};
    case WEFT_REDUCE_SQUARE:
        return {square, 0};
    default:
        return T::PARTS == 2
                   ? add_product(total{}, conjugate_if(true, value), make_element<total>(y.parts[0], get_imaginary(y)))
                   : total{value.parts[0] * y.parts[0], 0};
    }
}

INLINE total combine(const weft_reduction &config, total sum, total term, double weight)
{
    if (config.is_max)
        return term.parts[0] > sum.parts[0] || isnan(term.parts[0]) ? term : sum;
    return add_elements(sum, scale(term, weight));
}

INLINE void store_block_total(const weft_launch &launch, total thread)
{
    __shared__ total totals[THREADS];
    totals[threadIdx.x] = thread;
    for (int half = THREADS / 2; half > 0; half /= 2) {
        __syncthreads();
        if (threadIdx.x < half)
            totals[threadIdx.x] = thread = combine(launch.reduction, thread, totals[threadIdx.x + half], 1);
    }
    total *retained = (total *)launch.arguments.operands[WEFT_OUTPUT] + blockIdx.x;
    if (threadIdx.x == 0)
        *retained = combine(launch.reduction, *retained, thread, 1);
}

template <typename T>
__global__ __launch_bounds__(THREADS) static void elementwise_kernel(const __grid_constant__ weft_launch launch,
                                                                     const __grid_constant__ tile_grid tiling,
                                                                     const __grid_constant__ split_k_plan no_split_k)
{
    __shared__ weft_operand_offsets tile_offsets[MAX_TILE_OFFSETS];
    const weft_kernel_arguments &arguments = launch.arguments;
    const bool is_reduction = launch.kind == WEFT_LAUNCH_REDUCE;
    T *data = (T *)arguments.operands[is_reduction ? 0 : WEFT_OUTPUT];
    const thread_position thread = get_thread_position(launch);
    total sum = {launch.reduction.is_max ? -INFINITY : 0, 0};
    for (int64_t tile = blockIdx.x; tile < tiling.tiles; tile += gridDim.x) {
        compute_tile_offsets(launch, tiling, no_split_k, tile, 0, tile_offsets);
        const weft_operand_offsets base = get_base_offsets(launch, tiling, tile_offsets, thread);
        T x[PER_THREAD], y[PER_THREAD];
#pragma unroll
        for (int n = 0; n < PER_THREAD; n++) {
            const int64_t offset =
                base.offsets[WEFT_OUTPUT] + get_outer_offsets(launch, tile_offsets, thread, n).offsets[WEFT_OUTPUT];
            const bool reads = offset > OUT_OF_BOUNDS / 2 && launch.kind != WEFT_LAUNCH_RANDOM;
            x[n] = reads ? data[offset] : T{};
            y[n] = reads && launch.reduction.term == WEFT_REDUCE_PRODUCT ? ((const T *)arguments.operands[1])[offset]
                                                                         : T{};
        }
#pragma unroll
        for (int n = 0; n < PER_THREAD; n++) {
            const weft_operand_offsets offsets_and_weight =
                combine_offsets(launch, base, get_outer_offsets(launch, tile_offsets, thread, n));
            if (offsets_and_weight.offsets[WEFT_OUTPUT] <= OUT_OF_BOUNDS / 2)
                continue;
            if (is_reduction)
                sum = combine(launch.reduction, sum, compute_term(launch.reduction, x[n], y[n]),
                              offsets_and_weight.weight);
            else
                data[offsets_and_weight.offsets[WEFT_OUTPUT]] =
                    launch.kind == WEFT_LAUNCH_RANDOM ? generate_random<T>(launch, offsets_and_weight.offsets[0])
                                                      : divide(x[n], arguments.alpha[0] + offsets_and_weight.weight);
        }
    }
    if (is_reduction)
        store_block_total(launch, sum);
}

void launch_elementwise(weft_device_context *context, const weft_launch *launch)
{
    const tile_grid tiling = make_tile_grid(launch);
    const split_k_plan no_split_k = {1};
    const dim3 grid = make_grid(
        weft_min(tiling.tiles, launch->kind == WEFT_LAUNCH_REDUCE ? WEFT_REDUCE_THREAD_BLOCKS : INT32_MAX), no_split_k);
    WITH_ELEMENT_TYPE(launch->arguments,
                      launch_kernel(context, elementwise_kernel<T>, grid, THREADS, 0, *launch, tiling, no_split_k));
}
