/* Each bundle takes the fastest loops of one lead operand. */
#include "device/bundle.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    NO_LOOP = -1,
    MIN_COALESCED_RUN = 8,   /* elements that fill a memory sector */
    MIN_BUNDLE_LENGTH = 256, /* from which a partial last tile is negligible */
    SMALL_OPERAND_RATIO = 8, /* an operand this many times smaller than another stays in cache */
    SQUARE_TILE_WIDTH = 32
};

/* The fraction of idle threads that a factor of 2 from the preferred width is worth. */
static const double STRONG_WIDTH_PENALTY = 0.2, WEAK_WIDTH_PENALTY = 0.03;

static int compare_strides(const void *first, const void *second)
{
    const int64_t *a = ((const weft_device_loop *)first)->strides, *b = ((const weft_device_loop *)second)->strides;
    const int operand = a[WEFT_OUTPUT] != b[WEFT_OUTPUT] ? WEFT_OUTPUT : a[0] != b[0] ? 0 : 1;
    return (a[operand] > b[operand]) - (a[operand] < b[operand]);
}

static bool can_fuse(const weft_device_loop *inner, const weft_device_loop *outer)
{
    for (int operand = 0; operand < WEFT_OPERANDS; operand++)
        if (outer->strides[operand] != inner->strides[operand] * inner->count)
            return false;
    return !inner->entries && !outer->entries;
}

void weft_loops_fuse(weft_loops *loops)
{
    qsort(loops->loops, (size_t)loops->count, sizeof *loops->loops, compare_strides);
    int fused_count = 0;
    for (const weft_device_loop *loop = loops->loops; loop < loops->loops + loops->count; loop++)
        if (fused_count > 0 && can_fuse(&loops->loops[fused_count - 1], loop))
            loops->loops[fused_count - 1].count *= loop->count;
        else if (loop->count > 1 || loop->entries)
            loops->loops[fused_count++] = *loop;
    loops->count = fused_count;
}

weft_bitset weft_loop_get_operand_mask(const weft_device_loop *loop)
{
    weft_bitset operand_mask = 0;
    for (int operand = 0; operand < WEFT_OPERANDS; operand++)
        operand_mask |= loop->strides[operand] != 0 ? weft_bitset_single(operand) : 0;
    return operand_mask;
}

/* The loops whose operand mask, restricted to `mask`, equals operand_mask. */
static weft_bitset select_loops(const weft_loops *loops, weft_bitset mask, weft_bitset operand_mask)
{
    weft_bitset selected = 0;
    for (int l = 0; l < loops->count; l++)
        selected |= (weft_loop_get_operand_mask(&loops->loops[l]) & mask) == operand_mask ? weft_bitset_single(l) : 0;
    return selected;
}

static weft_bitset get_loops_by_mask(const weft_loops *loops, weft_bitset operand_mask)
{
    return select_loops(loops, WEFT_BATCH_OPERANDS, operand_mask);
}

static weft_bitset get_operand_loops(const weft_loops *loops, int operand)
{
    return select_loops(loops, weft_bitset_single(operand), weft_bitset_single(operand));
}

static int64_t get_total_length(const weft_loops *loops, weft_bitset candidates)
{
    int64_t length = 1;
    WEFT_FOR_EACH (l, candidates)
        length = weft_saturating_multiply(length, loops->loops[l].count);
    return length;
}

int64_t weft_loops_get_size(const weft_loops *loops, int operand)
{
    return get_total_length(loops, get_operand_loops(loops, operand));
}

/* Loops that the operand lacks come last. */
static int find_fastest_loop(const weft_loops *loops, weft_bitset candidates, int operand)
{
    int fastest = NO_LOOP;
    WEFT_FOR_EACH (l, candidates)
        if (fastest == NO_LOOP ||
            (uint64_t)loops->loops[l].strides[operand] - 1 < (uint64_t)loops->loops[fastest].strides[operand] - 1)
            fastest = l;
    return fastest;
}

const weft_device_loop *weft_loops_find_fastest(const weft_loops *loops, int operand)
{
    const int l = find_fastest_loop(loops, get_operand_loops(loops, operand), operand);
    return l == NO_LOOP ? NULL : &loops->loops[l];
}

typedef struct {
    const weft_loops *loops;
    weft_bitset unassigned;
    int counts[WEFT_BUNDLE_COUNT];
    int64_t lengths[WEFT_BUNDLE_COUNT];
    uint8_t members[WEFT_BUNDLE_COUNT][WEFT_MAX_INDICES];
} bundle_builder;

static bundle_builder make_builder(const weft_loops *loops)
{
    return (bundle_builder){loops, weft_bitset_first_n(loops->count), .lengths = {1, 1, 1, 1, 1}};
}

/* Appends the operand's fastest unassigned loop among the candidates, if there is one. */
static bool append_fastest(bundle_builder *builder, int bundle, weft_bitset candidates, int operand)
{
    const int l = find_fastest_loop(builder->loops, candidates & builder->unassigned, operand);
    if (l == NO_LOOP)
        return false;
    builder->members[bundle][builder->counts[bundle]++] = (uint8_t)l;
    builder->lengths[bundle] *= builder->loops->loops[l].count;
    builder->unassigned &= ~weft_bitset_single(l);
    return true;
}

static void append_all(bundle_builder *builder, int bundle, weft_bitset candidates, int operand)
{
    while (append_fastest(builder, bundle, candidates, operand))
        continue;
}

/* Extends WEFT_M_INNER and WEFT_M_OUTER, the shorter one first. */
static void extend_m_bundles(bundle_builder *builder, const weft_bitset candidates[2], const int lead_operands[2],
                             int64_t target_length)
{
    for (;;) {
        const int side = builder->lengths[WEFT_M_OUTER] < builder->lengths[WEFT_M_INNER];
        if ((builder->lengths[side] >= target_length ||
             !append_fastest(builder, side, candidates[side], lead_operands[side])) &&
            (builder->lengths[!side] >= target_length ||
             !append_fastest(builder, !side, candidates[!side], lead_operands[!side])))
            return;
    }
}

static void write_bundles(const bundle_builder *builder, weft_launch *launch)
{
    int count = 0;
    launch->total_fan_in = 1;
    for (int bundle = 0; bundle < WEFT_BUNDLE_COUNT; bundle++) {
        launch->bundles[bundle] = (weft_loop_bundle){count, builder->counts[bundle], builder->lengths[bundle], false};
        for (int member = 0; member < builder->counts[bundle]; member++) {
            const weft_device_loop *loop = &builder->loops->loops[builder->members[bundle][member]];
            launch->bundles[bundle].is_summed = loop->strides[WEFT_OUTPUT] == 0;
            launch->total_fan_in *= loop->entries ? loop->max_fan_in : 1;
            launch->loops[count++] = *loop;
        }
    }
}

/* The width of a tile of `size` elements that leaves few threads idle and is near the preferred one. */
static int choose_width(const bundle_builder *builder, int size, int min_width, int max_width, int preferred,
                        double penalty)
{
    int chosen = min_width;
    double min_cost = INFINITY;
    for (int width = min_width; width <= max_width; width *= 2) {
        const double cost = (double)weft_round_up(builder->lengths[WEFT_M_INNER], width) *
                            (double)weft_round_up(builder->lengths[WEFT_M_OUTER], size / width) *
                            (1 + penalty * abs(__builtin_ctz((unsigned)width) - __builtin_ctz((unsigned)preferred)));
        chosen = cost < min_cost ? width : chosen;
        min_cost = fmin(min_cost, cost);
    }
    return chosen;
}

/* ---- Level-1 kernel ---- */

/* WEFT_M_INNER follows the output unless that is small. WEFT_M_OUTER follows another large operand, if
 * possible one with a different fastest loop. Returns whether it has one. */
static bool choose_lead_operands(const weft_loops *loops, int lead_operands[2])
{
    int64_t sizes[WEFT_OPERANDS];
    for (int operand = 0; operand < WEFT_OPERANDS; operand++)
        sizes[operand] = weft_loops_get_size(loops, operand);
    const int larger = sizes[1] > sizes[0];
    const int first = lead_operands[0] = lead_operands[1] =
        sizes[WEFT_OUTPUT] >= sizes[larger] / SMALL_OPERAND_RATIO ? WEFT_OUTPUT : larger;
    for (int attempt = 0; attempt < 2; attempt++) {
        const int input = larger ^ attempt;
        if (input == first || sizes[input] == 1 || sizes[input] < sizes[first] / SMALL_OPERAND_RATIO)
            continue;
        const bool differs = weft_loops_find_fastest(loops, input) != weft_loops_find_fastest(loops, first);
        if (differs || lead_operands[1] == first)
            lead_operands[1] = input;
        if (differs)
            return true;
    }
    return false;
}

void weft_bundle_level1(weft_launch *launch, const weft_loops *loops)
{
    bundle_builder builder = make_builder(loops);
    const weft_bitset output_loops = get_operand_loops(loops, WEFT_OUTPUT), summed = builder.unassigned & ~output_loops;
    int lead_operands[2];
    bool transposes = choose_lead_operands(loops, lead_operands);
    weft_bitset side_loops[2] = {0, 0};
    for (int side = 0; side < 2; side++)
        if (append_fastest(&builder, side, builder.unassigned, lead_operands[side]))
            side_loops[side] = weft_bitset_test(output_loops, builder.members[side][0]) ? output_loops : summed;
    transposes |= lead_operands[0] != lead_operands[1] && builder.lengths[WEFT_M_INNER] < MIN_COALESCED_RUN;
    extend_m_bundles(&builder, side_loops, lead_operands, MIN_BUNDLE_LENGTH);
    append_all(&builder, WEFT_K, summed, lead_operands[0]);
    append_all(&builder, WEFT_BATCH, output_loops, lead_operands[0]);
    write_bundles(&builder, launch);
    launch->width = choose_width(&builder, WEFT_BLOCK_TILE_SIZE, WEFT_MIN_TILE_WIDTH, WEFT_MAX_TILE_WIDTH,
                                 transposes ? SQUARE_TILE_WIDTH : 2 * SQUARE_TILE_WIDTH,
                                 transposes ? STRONG_WIDTH_PENALTY : WEAK_WIDTH_PENALTY);
    launch->lanes = (int)weft_min(launch->width, transposes ? MIN_COALESCED_RUN : WEFT_WARP_SIZE);
}

/* ---- GETT kernel and cuBLAS ---- */

static void swap_inputs(weft_loops *loops, weft_kernel_arguments *arguments)
{
    for (weft_device_loop *loop = loops->loops; loop < loops->loops + loops->count; loop++) {
        const int64_t stride = loop->strides[0];
        loop->strides[0] = loop->strides[1];
        loop->strides[1] = stride;
    }
    const weft_kernel_arguments original = *arguments;
    for (int input = 0; input < 2; input++) {
        arguments->operands[input] = original.operands[!input];
        arguments->conjugate[input] = original.conjugate[!input];
    }
}

static bool is_fastest_in(const weft_loops *loops, int operand, weft_bitset operand_mask)
{
    const weft_device_loop *fastest = weft_loops_find_fastest(loops, operand);
    return fastest && weft_loop_get_operand_mask(fastest) == operand_mask;
}

/* The fastest loops of an operand that make up MIN_COALESCED_RUN elements. */
static weft_bitset get_coalesced_loops(const weft_loops *loops, int operand)
{
    const weft_bitset operand_loops = get_operand_loops(loops, operand);
    weft_bitset coalesced = 0;
    while (coalesced != operand_loops && get_total_length(loops, coalesced) < MIN_COALESCED_RUN)
        coalesced |= weft_bitset_single(find_fastest_loop(loops, operand_loops & ~coalesced, operand));
    return coalesced;
}

/* M is one bundle, unless the output and input 0 have different fastest M loops. */
static void bundle_rows(bundle_builder *builder, weft_bitset rows)
{
    const weft_bitset output_rows = rows & get_coalesced_loops(builder->loops, WEFT_OUTPUT),
                      input_rows = rows & get_coalesced_loops(builder->loops, 0);
    const bundle_builder initial = *builder;
    append_all(builder, WEFT_M_INNER, output_rows, WEFT_OUTPUT);
    append_all(builder, WEFT_M_OUTER, input_rows, 0);
    extend_m_bundles(builder, (weft_bitset[]){rows, rows}, (int[]){WEFT_OUTPUT, 0}, WEFT_SATURATED_SIZE);
    if (output_rows && (input_rows & ~output_rows) && builder->lengths[WEFT_M_INNER] >= MIN_COALESCED_RUN)
        return;
    *builder = initial;
    append_all(builder, WEFT_M_INNER, rows, output_rows ? WEFT_OUTPUT : 0);
}

/* Each pass over the rows costs about as much as two strips. */
static int choose_strips(int64_t columns)
{
    int chosen = 1;
    int64_t min_cost = WEFT_SATURATED_SIZE;
    for (int strips = 1; strips <= WEFT_MAX_STRIPS; strips++) {
        const int64_t cost = weft_ceil_div(columns, strips * WEFT_STRIP_COLUMNS) * (strips + 2);
        chosen = cost < min_cost ? strips : chosen;
        min_cost = weft_min(min_cost, cost);
    }
    return chosen;
}

void weft_bundle_gett(weft_launch *launch, const weft_loops *loops)
{
    weft_loops swapped_loops = *loops;
    const int64_t rows = get_total_length(loops, get_loops_by_mask(loops, WEFT_M_OPERANDS)),
                  columns = get_total_length(loops, get_loops_by_mask(loops, WEFT_N_OPERANDS));
    if (weft_min(rows, columns) >= MIN_BUNDLE_LENGTH ? is_fastest_in(loops, WEFT_OUTPUT, WEFT_N_OPERANDS)
                                                     : columns > rows)
        swap_inputs(&swapped_loops, &launch->arguments);
    bundle_builder builder = make_builder(&swapped_loops);
    const weft_bitset output_loops = get_operand_loops(&swapped_loops, WEFT_OUTPUT),
                      n_loops = get_loops_by_mask(&swapped_loops, WEFT_N_OPERANDS);
    const bool is_mn_major[2] = {is_fastest_in(&swapped_loops, 0, WEFT_M_OPERANDS),
                                 is_fastest_in(&swapped_loops, 1, WEFT_N_OPERANDS)};
    bundle_rows(&builder, get_loops_by_mask(&swapped_loops, WEFT_M_OPERANDS));
    append_all(&builder, WEFT_N, n_loops,
               is_mn_major[1] && !(n_loops & get_coalesced_loops(&swapped_loops, WEFT_OUTPUT)) ? 1 : WEFT_OUTPUT);
    append_all(&builder, WEFT_K, ~output_loops, is_mn_major[0] && !is_mn_major[1]);
    append_all(&builder, WEFT_BATCH, output_loops, WEFT_OUTPUT);
    write_bundles(&builder, launch);
    for (int input = 0; input < 2; input++)
        launch->is_k_major[input] = is_fastest_in(&swapped_loops, input, WEFT_K_OPERANDS);
    launch->width = choose_width(&builder, WEFT_GETT_ROWS, MIN_COALESCED_RUN, WEFT_GETT_ROWS, 2 * MIN_COALESCED_RUN,
                                 STRONG_WIDTH_PENALTY);
    launch->strips = choose_strips(builder.lengths[WEFT_N]);
}

/* A matrix must be consecutive along its first loop, and must not overlap itself. */
static bool find_leading_dimension(const weft_device_loop *first, const weft_device_loop *second, int operand,
                                   int64_t *leading_dimension)
{
    *leading_dimension = second->count == 1 ? first->count : second->strides[operand];
    return (first->count == 1 || first->strides[operand] == 1) && *leading_dimension >= first->count;
}

static weft_device_loop pop_fastest_loop(const weft_loops *loops, weft_bitset *unassigned, weft_bitset candidates,
                                         int operand)
{
    const int l = find_fastest_loop(loops, *unassigned & candidates, operand);
    *unassigned &= l == NO_LOOP ? *unassigned : ~weft_bitset_single(l);
    return l == NO_LOOP ? (weft_device_loop){.count = 1} : loops->loops[l];
}

bool weft_bundle_gemm(weft_gemm *gemm, const weft_loops *loops)
{
    weft_loops swapped_loops = *loops;
    if (is_fastest_in(loops, WEFT_OUTPUT, WEFT_N_OPERANDS))
        swap_inputs(&swapped_loops, &gemm->arguments);
    weft_bitset unassigned = weft_bitset_first_n(swapped_loops.count);
    const weft_device_loop rows =
        pop_fastest_loop(&swapped_loops, &unassigned, get_loops_by_mask(&swapped_loops, WEFT_M_OPERANDS), WEFT_OUTPUT);
    const weft_device_loop columns =
        pop_fastest_loop(&swapped_loops, &unassigned, get_loops_by_mask(&swapped_loops, WEFT_N_OPERANDS), WEFT_OUTPUT);
    const weft_device_loop depth =
        pop_fastest_loop(&swapped_loops, &unassigned, get_loops_by_mask(&swapped_loops, WEFT_K_OPERANDS), 0);
    const weft_device_loop batch =
        pop_fastest_loop(&swapped_loops, &unassigned, get_operand_loops(&swapped_loops, WEFT_OUTPUT), WEFT_OUTPUT);
    gemm->rows = rows.count;
    gemm->columns = columns.count;
    gemm->depth = depth.count;
    gemm->batches = batch.count;
    memcpy(gemm->batch_strides, batch.strides, sizeof batch.strides);
    const weft_device_loop *sides[2][2] = {{&rows, &depth}, {&depth, &columns}};
    for (int input = 0; input < 2; input++) {
        int64_t *leading_dimension = &gemm->leading_dimensions[input];
        gemm->transposed[input] = gemm->arguments.conjugate[input] ||
                                  !find_leading_dimension(sides[input][0], sides[input][1], input, leading_dimension);
        if (gemm->transposed[input] &&
            !find_leading_dimension(sides[input][1], sides[input][0], input, leading_dimension))
            return false;
    }
    return unassigned == 0 &&
           find_leading_dimension(&rows, &columns, WEFT_OUTPUT, &gemm->leading_dimensions[WEFT_OUTPUT]);
}
