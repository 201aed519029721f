/* GETT: products of operands in place, for cases where transposing them would cost more than the product. A
 * thread block takes a tile of M and N, and pipelines slabs of K through shared memory. Each operand is
 * accessed in its own memory order. */
#include "device/cuda/split_k.cuh"

#include <cuda_pipeline.h>

/* Thin slabs leave much of a multiprocessor's memory to the cache, through which they arrive. */
constexpr int ROWS = WEFT_GETT_ROWS, THREADS = ROWS, SLAB_BYTES = 64, STAGES = 3, BLOCKS_PER_SM = 4;

/* As the tensor cores require, a warp has 8 groups of 4 threads. In each strip, a thread accumulates 4 rows,
 * 8 apart, by 2 columns. */
constexpr int GROUPS = 8, MEMBERS = 4, THREAD_ROWS = 4;

template <typename T>
constexpr int DEPTH = SLAB_BYTES / (sizeof(T) < 8 ? 8 : sizeof(T));

/* One input's part of a slab, whose lines are rows or columns. Pitches of 4 modulo 8 avoid bank conflicts. */
template <typename T, int LINES>
struct operand_tile {
    static constexpr int SLOTS = LINES == ROWS ? ROWS + ROWS / 8 : LINES;
    static constexpr int LINE_PITCH = DEPTH<T> + 4 * (DEPTH<T> > 4), DEPTH_PITCH = SLOTS + 4;
    T stages[STAGES][weft_max(LINES * LINE_PITCH, DEPTH<T> *DEPTH_PITCH)];
    int64_t input_offsets[LINES], output_offsets[LINES];
    int64_t depth_offsets[STAGES + 1][DEPTH<T>];
};

template <typename T, int STRIPS>
struct tile {
    operand_tile<T, ROWS> rows;
    operand_tile<T, STRIPS * WEFT_STRIP_COLUMNS> columns;
};

struct gett_grid {
    int64_t columns, inner, outer, tiles;
};

/* The strides of an operand's tile in a pipeline stage. */
struct pitches {
    int line, depth;
};

template <typename S>
INLINE pitches get_pitches(const S &, bool is_k_major)
{
    return is_k_major ? pitches{S::LINE_PITCH, 1} : pitches{1, S::DEPTH_PITCH};
}

/* Rows are loaded along WEFT_M_OUTER first if input 0 is contiguous there. Padding after each inner run then
 * avoids bank conflicts. */
INLINE int get_row_slot(const weft_launch &launch, int row)
{
    return launch.is_k_major[0] ? row : row + (row >> (__ffs(launch.width) - 1));
}

INLINE int get_loaded_row(const weft_launch &launch)
{
    const int height = ROWS / launch.width;
    return threadIdx.x / height + threadIdx.x % height * launch.width;
}

template <typename T, int STRIPS>
INLINE void compute_tile_addresses(const weft_launch &launch, const gett_grid &tiles, const split_k_plan &split_k,
                                   int64_t index, tile<T, STRIPS> &t)
{
    constexpr int COLUMNS = STRIPS * WEFT_STRIP_COLUMNS;
    const int n = threadIdx.x, width_bits = __ffs(launch.width) - 1;
    const int64_t row_tile = index / tiles.columns, outer_tile = row_tile / tiles.inner;
    const weft_operand_offsets batch = compute_offsets(launch, split_k, WEFT_BATCH, outer_tile / tiles.outer, 0);
    const weft_operand_offsets inner = compute_offsets(
        launch, split_k, WEFT_M_INNER, (row_tile % tiles.inner << width_bits) + (n & (launch.width - 1)), 0);
    const weft_operand_offsets outer = compute_offsets(
        launch, split_k, WEFT_M_OUTER, outer_tile % tiles.outer * (ROWS >> width_bits) + (n >> width_bits), 0);
    t.rows.input_offsets[n] = batch.offsets[0] + inner.offsets[0] + outer.offsets[0];
    t.rows.output_offsets[n] = batch.offsets[WEFT_OUTPUT] + inner.offsets[WEFT_OUTPUT] + outer.offsets[WEFT_OUTPUT];
    if (n >= COLUMNS)
        return;
    /* A strip is shuffled, so that the members of a group write neighbouring columns. */
    const int column = n - n % WEFT_STRIP_COLUMNS + n % WEFT_STRIP_COLUMNS / 2 + n % 2 * MEMBERS;
    const weft_operand_offsets offsets_and_weight =
        compute_offsets(launch, split_k, WEFT_N, index % tiles.columns * COLUMNS + column, 0);
    t.columns.input_offsets[n] = batch.offsets[1] + offsets_and_weight.offsets[1];
    t.columns.output_offsets[n] = offsets_and_weight.offsets[WEFT_OUTPUT];
}

template <typename T, int STRIPS>
INLINE void compute_slab_offsets(const weft_launch &launch, int64_t slab, int stage_index, tile<T, STRIPS> &t)
{
    const int k = THREADS - 1 - threadIdx.x;
    if (k >= DEPTH<T>)
        return;
    const int64_t last = launch.bundles[WEFT_K].length - 1;
    const weft_operand_offsets offsets_and_weight =
        weft_compute_operand_offsets(&launch, WEFT_K, weft_min(slab * DEPTH<T> + k, last), 0);
    t.rows.depth_offsets[stage_index % (STAGES + 1)][k] = offsets_and_weight.offsets[0];
    t.columns.depth_offsets[stage_index % (STAGES + 1)][k] = offsets_and_weight.offsets[1];
}

template <typename T>
INLINE void load_async(T *to, const T *from, bool exists)
{
    if (exists)
        __pipeline_memcpy_async(to, from, sizeof(T));
    else
        *to = T{};
}

template <typename T, int LINES>
INLINE void load_operand_tile(const weft_launch &launch, int input, int stage_index, int depth,
                              operand_tile<T, LINES> &s)
{
    const T *data = (const T *)launch.arguments.operands[input];
    const int64_t *depth_offsets = s.depth_offsets[stage_index % (STAGES + 1)];
    T *stage = s.stages[stage_index % STAGES];
    if (launch.is_k_major[input]) {
        const int k = threadIdx.x % DEPTH<T>;
        data += depth_offsets[k];
#pragma unroll
        for (int first = 0; first < LINES; first += THREADS / DEPTH<T>) {
            const int line = first + threadIdx.x / DEPTH<T>;
            if (line < LINES)
                load_async(&stage[line * s.LINE_PITCH + k], data + s.input_offsets[line], k < depth);
        }
        return;
    }
    constexpr int SPAN = LINES == ROWS ? ROWS : WEFT_WARP_SIZE;
    const int line = LINES == ROWS ? get_loaded_row(launch) : threadIdx.x % SPAN;
    if (line >= LINES)
        return;
    stage += LINES == ROWS ? get_row_slot(launch, line) : line;
    data += s.input_offsets[line];
#pragma unroll
    for (int first = 0; first < DEPTH<T>; first += THREADS / SPAN) {
        const int k = first + (SPAN < THREADS ? threadIdx.x / SPAN : 0);
        load_async(&stage[k * s.DEPTH_PITCH], data + depth_offsets[k], k < depth);
    }
}

/* A thread's lines in the stages of one slab. */
template <typename T>
struct fragments {
    const T *rows[THREAD_ROWS], *columns;
    int row_step;
    pitches column;
};

/* Adds the terms of 4 positions of the depth. */
template <typename T, int STRIPS>
INLINE void multiply(const weft_kernel_arguments &arguments, const fragments<T> &at, int first,
                     T (&sums)[THREAD_ROWS][2 * STRIPS])
{
    const int member = threadIdx.x % MEMBERS;
#if __CUDA_ARCH__ >= 900
    if constexpr (sizeof(typename T::real) == sizeof(double) && T::PARTS == 1) {
        const int k = first + member, group = threadIdx.x % WEFT_WARP_SIZE / MEMBERS;
        double a[THREAD_ROWS];
#pragma unroll
        for (int r = 0; r < THREAD_ROWS; r++)
            a[r] = at.rows[r][k * at.row_step].parts[0];
#pragma unroll
        for (int c = 0; c < 2 * STRIPS; c += 2) {
            const double b = at.columns[(c * MEMBERS + group) * at.column.line + k * at.column.depth].parts[0];
#pragma unroll
            for (int r = 0; r < THREAD_ROWS; r += 2)
                asm("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0,%1,%2,%3}, {%4,%5}, {%6}, "
                    "{%0,%1,%2,%3};"
                    : "+d"(sums[r][c].parts[0]), "+d"(sums[r][c + 1].parts[0]), "+d"(sums[r + 1][c].parts[0]),
                      "+d"(sums[r + 1][c + 1].parts[0])
                    : "d"(a[r]), "d"(a[r + 1]), "d"(b));
        }
    } else
#endif
#pragma unroll 2
        for (int k = first; k < first + MEMBERS; k++) {
            T a[THREAD_ROWS];
#pragma unroll
            for (int r = 0; r < THREAD_ROWS; r++)
                a[r] = conjugate_if(arguments.conjugate[0], at.rows[r][k * at.row_step]);
#pragma unroll
            for (int c = 0; c < 2 * STRIPS; c++) {
                const int column = c / 2 * WEFT_STRIP_COLUMNS + 2 * member + c % 2;
                const T b =
                    conjugate_if(arguments.conjugate[1], at.columns[column * at.column.line + k * at.column.depth]);
#pragma unroll
                for (int r = 0; r < THREAD_ROWS; r++)
                    sums[r][c] = add_product(sums[r][c], a[r], b);
            }
        }
}

INLINE int get_thread_row(int r)
{
    return threadIdx.x - threadIdx.x % WEFT_WARP_SIZE + threadIdx.x % WEFT_WARP_SIZE / MEMBERS + r * GROUPS;
}

template <typename T, int STRIPS>
INLINE void multiply_slab(const weft_launch &launch, const tile<T, STRIPS> &t, int stage_index, int depth,
                          T (&sums)[THREAD_ROWS][2 * STRIPS])
{
    const pitches row = get_pitches(t.rows, launch.is_k_major[0]);
    fragments<T> at = {
        {}, t.columns.stages[stage_index % STAGES], row.depth, get_pitches(t.columns, launch.is_k_major[1])};
#pragma unroll
    for (int r = 0; r < THREAD_ROWS; r++)
        at.rows[r] = t.rows.stages[stage_index % STAGES] + get_row_slot(launch, get_thread_row(r)) * row.line;
    for (int first = 0; first < depth; first += MEMBERS)
        multiply<T, STRIPS>(launch.arguments, at, first, sums);
}

template <typename T, int STRIPS>
INLINE int64_t get_output_offset(const tile<T, STRIPS> &t, int r, int c)
{
    const int column = c / 2 * WEFT_STRIP_COLUMNS + threadIdx.x % MEMBERS * 2 + c % 2;
    return t.rows.output_offsets[get_thread_row(r)] + t.columns.output_offsets[column];
}

/* Prefetches the old output while the inputs are in flight. */
template <typename T, int STRIPS>
INLINE void prefetch_output(const weft_kernel_arguments &arguments, const tile<T, STRIPS> &t)
{
#pragma unroll
    for (int r = 0; r < THREAD_ROWS; r++)
#pragma unroll
        for (int c = 0; c < 2 * STRIPS; c++) {
            const int64_t offset = get_output_offset(t, r, c);
            if (offset > OUT_OF_BOUNDS / 2)
                asm volatile("prefetch.global.L2 [%0];" ::"l"((const T *)arguments.operands[WEFT_OUTPUT] + offset));
        }
}

template <typename T, int STRIPS>
INLINE void sum_slabs(const weft_launch &launch, const split_k_plan &split_k, tile<T, STRIPS> &t,
                      T (&sums)[THREAD_ROWS][2 * STRIPS])
{
    const int64_t first = get_first_step(split_k, blockIdx.y), count = get_first_step(split_k, blockIdx.y + 1) - first;
    const int64_t depth = launch.bundles[WEFT_K].length - first * DEPTH<T>;
    compute_slab_offsets(launch, first, 0, t);
    /* The slab that is multiplied lags this far behind the one that is fetched. */
    constexpr int LAG = STAGES - 1;
    int stage_index = 0;
    for (int64_t slab = 0; slab < count + LAG; slab++, stage_index = (stage_index + 1) % (STAGES * (STAGES + 1))) {
        __pipeline_wait_prior(LAG - 1);
        __syncthreads();
        if (slab < count) {
            const int remaining = (int)weft_min(depth - slab * DEPTH<T>, DEPTH<T>);
            load_operand_tile(launch, 0, stage_index, remaining, t.rows);
            load_operand_tile(launch, 1, stage_index, remaining, t.columns);
        }
        __pipeline_commit();
        if (slab + 1 < count)
            compute_slab_offsets(launch, first + slab + 1, stage_index + 1, t);
        if (slab == weft_max(0, count - 2) && split_k.count == 1 && reads_output(launch.arguments))
            prefetch_output(launch.arguments, t);
        if (slab >= LAG)
            multiply_slab(launch, t, stage_index + STAGES - LAG,
                          (int)weft_min(depth - (slab - LAG) * DEPTH<T>, DEPTH<T>), sums);
    }
}

template <typename T, int STRIPS>
__global__ __launch_bounds__(THREADS, sizeof(T) * STRIPS > 32 ? 2 : BLOCKS_PER_SM) static void gett_kernel(
    const __grid_constant__ weft_launch launch, const __grid_constant__ gett_grid tiles,
    const __grid_constant__ split_k_plan split_k)
{
    extern __shared__ double2 shared_storage[];
    tile<T, STRIPS> &t = *(tile<T, STRIPS> *)shared_storage;
    if (get_tile_index() >= tiles.tiles)
        return;
    T sums[THREAD_ROWS][2 * STRIPS] = {};
    compute_tile_addresses(launch, tiles, split_k, get_tile_index(), t);
    sum_slabs(launch, split_k, t, sums);
#pragma unroll
    for (int r = 0; r < THREAD_ROWS; r++) {
        int64_t offsets[2 * STRIPS];
#pragma unroll
        for (int c = 0; c < 2 * STRIPS; c++)
            offsets[c] = get_output_offset(t, r, c);
        store_sums(launch.arguments, split_k, sums[r], offsets);
    }
}

template <typename T, int STRIPS>
static void launch_with_strips(weft_device_context *context, const weft_launch *launch)
{
    if constexpr (STRIPS > 1)
        if (launch->strips < STRIPS)
            return launch_with_strips<T, STRIPS - 1>(context, launch);
    const weft_loop_bundle *bundles = launch->bundles;
    gett_grid tiles = {weft_ceil_div(bundles[WEFT_N].length, STRIPS * WEFT_STRIP_COLUMNS),
                       weft_ceil_div(bundles[WEFT_M_INNER].length, launch->width),
                       weft_ceil_div(bundles[WEFT_M_OUTER].length, ROWS / launch->width), 0};
    tiles.tiles = tiles.columns * tiles.inner * tiles.outer * bundles[WEFT_BATCH].length;
    const int64_t slabs = weft_ceil_div(bundles[WEFT_K].length, DEPTH<T>);
    const split_k_plan split_k =
        plan_split_k(context, launch, tiles.tiles, slabs, DEPTH<T>, 2 * BLOCKS_PER_SM * context->multiprocessor_count);
    constexpr int BYTES = sizeof(tile<T, STRIPS>);
    if (!check(context,
               cudaFuncSetAttribute(gett_kernel<T, STRIPS>, cudaFuncAttributeMaxDynamicSharedMemorySize, BYTES)))
        return;
    launch_kernel(context, gett_kernel<T, STRIPS>, make_grid(tiles.tiles, split_k), THREADS, BYTES, *launch, tiles,
                  split_k);
    reduce_split_k(context, launch, split_k);
}

void launch_gett(weft_device_context *context, const weft_launch *launch)
{
    WITH_ELEMENT_TYPE(launch->arguments, launch_with_strips<T, WEFT_MAX_STRIPS>(context, launch));
}
