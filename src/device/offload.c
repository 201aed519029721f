/* For each tile: fill the input panels, run the kernel, and drain the output panel after its last term. Out
 * of core, panels are double-buffered, so transfers overlap the kernel. */
#include "device/offload.h"

#include "device/out_of_core.h"
#include "device/regions.h"

#include <string.h>

enum { UPLOAD_EVENT = WEFT_FIRST_FREE_EVENT, FIRST_PANEL_EVENT };

typedef struct {
    weft_device *device;
    weft_offload *offload;
    const weft_device_plan *plan;
    const weft_problem *problem;
    const weft_job_data *data;

    int64_t full_lengths[WEFT_MAX_INDICES], lengths[WEFT_MAX_INDICES];
    weft_interval tile[WEFT_MAX_INDICES];
    weft_bitset tiled_indices;

    char *panels[WEFT_OPERANDS][2];
    int buffer_indices[WEFT_OPERANDS];
    weft_bump_allocator scatter_allocator;
    weft_bitset mapped_operands;
    weft_address_map address_maps[WEFT_OPERANDS];
    weft_tile_transfer output_transfer;
} offload_loop;

static weft_address_map *get_address_map(offload_loop *loop, int operand)
{
    if (!weft_bitset_test(loop->mapped_operands, operand))
        weft_device_init_address_map(&loop->address_maps[operand], loop->problem, operand, loop->plan->lengths,
                                     &loop->scatter_allocator);
    loop->mapped_operands |= weft_bitset_single(operand);
    return &loop->address_maps[operand];
}

/* The address of the tile that the kernel uses: in a panel, or in place. */
static char *get_tile_address(const offload_loop *loop, int operand)
{
    if (weft_bitset_test(loop->plan->panels, operand))
        return loop->panels[operand][loop->buffer_indices[operand]];
    const weft_operand_layout *layout = &loop->plan->layouts[operand];
    int64_t offset = layout->origin - loop->data->operands[operand].origin;
    WEFT_FOR_EACH (i, loop->tiled_indices)
        offset += loop->tile[i].start * layout->strides[i];
    return loop->data->operands[operand].data + offset * weft_type_get_size(loop->problem->type);
}

static void copy_region(offload_loop *loop, int operand, int other_operand, weft_triangle_region region,
                        weft_axpby axpby)
{
    const bool is_output = operand == WEFT_OUTPUT;
    const weft_operand stored = loop->data->operands[operand];
    weft_device_nest *device_nest = &loop->offload->nests[operand][region];
    if (loop->tiled_indices || device_nest->epoch == 0 || device_nest->epoch != loop->device->scatter_epoch) {
        int64_t strides[WEFT_MAX_INDICES];
        weft_device_plan_get_strides(loop->plan, other_operand, loop->lengths, strides);
        weft_loop_nest nest;
        weft_nest_init(&nest);
        *(is_output ? &nest.to : &nest.from) = -stored.origin;
        weft_address_map_build_nest(
            get_address_map(loop, operand), loop->tile, ~(weft_bitset)0,
            (weft_dense_buffer){strides, is_output, WEFT_ANY_OWNER, .includes_zeros = !is_output, region}, &nest);
        if (weft_nest_get_size(&nest) == 0)
            return;
        weft_upload_nest(loop->device, &nest, device_nest);
    }
    weft_dispatch_nest(loop->device, loop->problem->type, device_nest, axpby,
                       is_output ? get_tile_address(loop, other_operand) : stored.data,
                       is_output ? stored.data : get_tile_address(loop, other_operand));
}

/* Copies between the stored tile of `operand` and the kernel's tile of other_operand. */
static void copy_tile(offload_loop *loop, int operand, int other_operand, weft_axpby axpby)
{
    WEFT_FOR_EACH (region, weft_device_get_regions(loop->problem, operand))
        copy_region(loop, operand, other_operand, (weft_triangle_region)region, axpby);
}

static int get_panel_event(const offload_loop *loop, int operand)
{
    return FIRST_PANEL_EVENT + 2 * operand + loop->buffer_indices[operand];
}

/* The transfer waits for the last kernel that used the panel. */
static void start_transfer(offload_loop *loop, int operand, weft_axpby axpby, weft_tile_transfer *transfer)
{
    *transfer = (weft_tile_transfer){loop->device,
                                     loop->plan,
                                     get_address_map(loop, operand),
                                     operand,
                                     loop->data->operands[operand],
                                     axpby,
                                     .panel = get_tile_address(loop, operand)};
    memcpy(transfer->tile, loop->tile, sizeof loop->tile);
    weft_tile_transfer_init(transfer);
    loop->device->backend->wait_event(loop->device->context,
                                      operand == WEFT_OUTPUT ? WEFT_DOWNLOAD_STREAM : WEFT_UPLOAD_STREAM,
                                      get_panel_event(loop, operand));
}

static void fill_panel(offload_loop *loop, int input)
{
    const weft_axpby axpby = {weft_scalar_from_real(1), .conjugate = loop->problem->views[input].conjugate};
    if (!loop->plan->is_out_of_core) {
        copy_tile(loop, input, input, axpby);
        return;
    }
    weft_tile_transfer transfer;
    loop->buffer_indices[input] ^= 1;
    start_transfer(loop, input, axpby, &transfer);
    weft_tile_transfer_advance(&transfer, WEFT_SATURATED_SIZE);
    loop->device->backend->record_event(loop->device->context, WEFT_UPLOAD_STREAM, UPLOAD_EVENT);
    loop->device->backend->wait_event(loop->device->context, WEFT_COMPUTE_STREAM, UPLOAD_EVENT);
}

static void drain_output_panel(offload_loop *loop)
{
    const weft_axpby axpby = {weft_scalar_from_real(1), .beta = loop->data->beta};
    if (!loop->plan->is_out_of_core) {
        copy_tile(loop, WEFT_OUTPUT, WEFT_OUTPUT, axpby);
        return;
    }
    weft_tile_transfer_advance(&loop->output_transfer, WEFT_SATURATED_SIZE);
    start_transfer(loop, WEFT_OUTPUT, axpby, &loop->output_transfer);
    loop->buffer_indices[WEFT_OUTPUT] ^= 1;
}

/* An edge tile may not be a strided batched GEMM although full tiles are. */
static void run_kernel(offload_loop *loop, weft_scalar beta)
{
    const weft_device_method method = loop->plan->method;
    weft_kernel_arguments arguments = weft_make_kernel_arguments(loop->problem->type, loop->data->alpha, beta);
    weft_device_plan_get_conjugates(loop->plan, loop->problem, arguments.conjugate);
    if (method == WEFT_DEVICE_UNPACK || method == WEFT_DEVICE_PACK) {
        const int scattered_operand = method == WEFT_DEVICE_PACK ? WEFT_OUTPUT : 0;
        copy_tile(loop, scattered_operand, WEFT_OUTPUT - scattered_operand,
                  (weft_axpby){loop->data->alpha, beta, arguments.conjugate[0]});
        return;
    }
    WEFT_FOR_EACH (operand, weft_problem_get_operands(loop->problem))
        arguments.operands[operand] = get_tile_address(loop, operand);
    weft_loops loops;
    weft_device_plan_get_loops(loop->plan, loop->problem, loop->lengths, &loops);
    weft_gemm gemm = {.arguments = arguments};
    if (method == WEFT_DEVICE_CUBLAS && weft_bundle_gemm(&gemm, &loops)) {
        loop->device->backend->gemm(loop->device->context, &gemm);
        return;
    }
    weft_launch launch = {method == WEFT_DEVICE_LEVEL1 ? WEFT_LAUNCH_LEVEL1 : WEFT_LAUNCH_GETT, .arguments = arguments};
    weft_dispatch_launch(loop->device, &launch, &loops);
}

static void set_start(offload_loop *loop, int i, int64_t start)
{
    loop->lengths[i] = weft_min(loop->plan->lengths[i], loop->full_lengths[i] - start);
    loop->tile[i] = (weft_interval){start, loop->lengths[i]};
}

/* Goes to the next tile along these indices, or back to the first and returns false. */
static bool advance_tile(offload_loop *loop, weft_bitset indices, weft_bitset *changed)
{
    WEFT_FOR_EACH (i, indices & loop->tiled_indices) {
        const int64_t next = loop->tile[i].start + loop->tile[i].count;
        set_start(loop, i, next < loop->full_lengths[i] ? next : 0);
        *changed |= weft_bitset_single(i);
        if (next < loop->full_lengths[i])
            return true;
    }
    return false;
}

/* All the terms of one tile of the output. `changed` has the indices that moved since the last kernel. */
static void sum_tile(offload_loop *loop, weft_bitset *changed, bool is_first)
{
    const weft_bitset summed = weft_problem_get_summed(loop->problem), panels = loop->plan->panels;
    int64_t step_count = 1;
    WEFT_FOR_EACH (i, summed & loop->tiled_indices)
        step_count *= weft_ceil_div(loop->full_lengths[i], loop->plan->lengths[i]);
    weft_scalar beta = weft_bitset_test(panels, WEFT_OUTPUT) ? weft_scalar_from_real(0) : loop->data->beta;
    do {
        WEFT_FOR_EACH (input, panels & ~weft_bitset_single(WEFT_OUTPUT))
            if (is_first || (*changed & loop->problem->views[input].indices))
                fill_panel(loop, input);
        run_kernel(loop, beta);
        WEFT_FOR_EACH (operand, loop->plan->is_out_of_core ? panels : 0)
            loop->device->backend->record_event(loop->device->context, WEFT_COMPUTE_STREAM,
                                                get_panel_event(loop, operand));
        weft_tile_transfer_advance(&loop->output_transfer,
                                   weft_ceil_div(loop->output_transfer.chunk_count, step_count));
        beta = weft_scalar_from_real(1);
        is_first = false;
        *changed = 0;
    } while (advance_tile(loop, summed, changed));
    if (weft_bitset_test(panels, WEFT_OUTPUT))
        drain_output_panel(loop);
}

void weft_offload_run(weft_device *device, weft_offload *offload, const weft_problem *problem,
                      const weft_job_data *data, weft_offload_workspace workspace)
{
    const weft_device_plan *device_plan = &offload->plan;
    offload_loop loop = {device,  offload, device_plan,
                         problem, data,    .scatter_allocator = {.buffer = workspace.scatter_vectors}};
    weft_problem_get_lengths(problem, loop.full_lengths);
    for (int i = 0; i < problem->index_count; i++) {
        set_start(&loop, i, 0);
        loop.tiled_indices |= loop.lengths[i] < loop.full_lengths[i] ? weft_bitset_single(i) : 0;
    }
    weft_bump_allocator panels = {.buffer = workspace.panels};
    WEFT_FOR_EACH (operand, device_plan->panels)
        for (int buffer_index = 0; buffer_index <= device_plan->is_out_of_core; buffer_index++)
            loop.panels[operand][buffer_index] = weft_bump_allocate(&panels, device_plan->layouts[operand].bytes);
    weft_bitset changed = 0;
    bool is_first = true;
    do {
        if (weft_classify_tile(problem, loop.tile) == WEFT_TILE_SKIPPED)
            continue;
        sum_tile(&loop, &changed, is_first);
        is_first = false;
    } while (advance_tile(&loop, problem->views[WEFT_OUTPUT].indices, &changed));
    weft_tile_transfer_advance(&loop.output_transfer, WEFT_SATURATED_SIZE);
}
