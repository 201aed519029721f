/* If the tensor is addressable, a rank copies its box with one job. Otherwise the ranks partition their boxes
 * and exchange the partitions, and a structured pattern transfers one part in each round through a panel. */
#include "ops/box_copy.h"

#include "contract/planner.h"
#include "contract/worker_group.h"
#include "redist/structured.h"
#include "tensor/replicas.h"
#include "world/collectives.h"

#include <stdlib.h>

/* The workspace also holds the kernels' scratch, and the send and receive buffers. */
enum { DEFAULT_PANEL_BYTES = 2 << 20, PANELS_PER_WORKSPACE = 8 };

typedef struct {
    const weft_box_copy *copy;
    weft_world *world;
    weft_machine machine;
    int order;
    int tensor_operand, array_operand;
    bool is_direct;
    weft_problem problem;

    /* For every rank. */
    weft_index_set *boxes;
    int64_t *counts; /* the round count, and then the part count of each mode */

    weft_redist redist;
    weft_request request;
    weft_job template_jobs[2]; /* in place, and through the panel */
    bool has_template[2];
    weft_worker_group worker_group;
    weft_executor executor;
} box_transfer;

static weft_range get_part_range(weft_index_set index_set, int64_t part_count, int64_t part)
{
    const int64_t start = weft_get_part_start(index_set.count, part_count, part);
    return (weft_range){weft_index_set_get(&index_set, start), index_set.step,
                        weft_get_part_start(index_set.count, part_count, part + 1) - start};
}

static void init_problem(box_transfer *transfer)
{
    const weft_box_copy *copy = transfer->copy;
    weft_problem *problem = &transfer->problem;
    *problem = (weft_problem){copy->tensor->type, 1, .index_count = transfer->order};
    weft_view *tensor_view = &problem->views[transfer->tensor_operand],
              *array_view = &problem->views[transfer->array_operand];
    tensor_view->layout = &copy->tensor->dense->layout;
    tensor_view->indices = array_view->indices = weft_bitset_first_n(transfer->order);
    for (int mode = 0; mode < transfer->order; mode++) {
        problem->indices[mode] = (weft_index){mode, 1, .range = get_part_range(copy->box[mode], 1, 0)};
        tensor_view->index_of[mode] = tensor_view->label_of[mode] = (int8_t)mode;
        array_view->strides[mode] = copy->strides[mode];
    }
}

static bool get_round_box(const void *context, int rank, int64_t round, weft_range *ranges)
{
    const box_transfer *transfer = context;
    const int64_t *counts = transfer->counts + (int64_t)rank * (transfer->order + 1);
    if (round >= *counts++)
        return false;
    for (int mode = 0; mode < transfer->order; round /= counts[mode++])
        ranges[mode] =
            get_part_range(transfer->boxes[(int64_t)rank * transfer->order + mode], counts[mode], round % counts[mode]);
    return true;
}

/* Repeatedly halves the mode that leaves the longest runs in both the tensor and the array. */
static void partition_box(const box_transfer *transfer, int64_t *counts)
{
    const weft_box_copy *copy = transfer->copy;
    const weft_machine *machine = &transfer->machine;
    const int64_t panel_bytes = weft_min(machine->panel_size > 0 ? machine->panel_size : DEFAULT_PANEL_BYTES,
                                         machine->workspace_limit / PANELS_PER_WORKSPACE);
    int64_t *part_counts = counts + 1;
    for (int mode = 0; mode < transfer->order; mode++)
        part_counts[mode] = 1;
    for (;;) {
        int64_t size = 1, max_run_length = 0;
        int split_mode = WEFT_NO_INDEX;
        *counts = copy->array != NULL;
        for (int mode = 0; mode < transfer->order && copy->array; mode++) {
            const int64_t length = weft_ceil_div(copy->box[mode].count, part_counts[mode]);
            const int64_t run_length = length * weft_min(size, llabs(copy->strides[mode]));
            if (length > 1 && run_length >= max_run_length) {
                max_run_length = run_length;
                split_mode = mode;
            }
            size *= length;
            *counts *= part_counts[mode];
        }
        if (split_mode == WEFT_NO_INDEX || size <= panel_bytes / weft_type_get_size(copy->tensor->type))
            return;
        part_counts[split_mode] = weft_min(2 * part_counts[split_mode], copy->box[split_mode].count);
    }
}

static weft_status allgather_boxes(box_transfer *transfer, weft_call *call, weft_status local_status)
{
    const weft_comm *comm = &transfer->world->comm;
    transfer->boxes = weft_allocate((int64_t)comm->size * transfer->order, sizeof *transfer->boxes);
    transfer->counts = weft_allocate((int64_t)comm->size * (transfer->order + 1), sizeof *transfer->counts);
    WEFT_TRY(weft_agree(call, transfer->boxes && transfer->counts ? local_status : WEFT_ERROR_MEMORY));
    int64_t counts[WEFT_MAX_ORDER + 1];
    partition_box(transfer, counts);
    const int bytes = transfer->order * (int)sizeof *transfer->boxes;
    MPI_Allgather(transfer->copy->box, bytes, MPI_BYTE, transfer->boxes, bytes, MPI_BYTE, comm->mpi);
    MPI_Allgather(counts, transfer->order + 1, MPI_INT64_T, transfer->counts, transfer->order + 1, MPI_INT64_T,
                  comm->mpi);
    return WEFT_OK;
}

static int64_t get_round_count(const box_transfer *transfer, int rank)
{
    return transfer->counts[(int64_t)rank * (transfer->order + 1)];
}

static bool uses_panel(const box_transfer *transfer, int64_t round)
{
    return !transfer->is_direct && !transfer->redist.rounds[round].in_place;
}

/* Returns false if this rank is idle in the round. */
static bool init_job(box_transfer *transfer, int64_t round, weft_job *job)
{
    weft_problem problem = transfer->problem;
    if (transfer->is_direct
            ? !transfer->copy->array
            : !weft_restrict_problem(&transfer->redist.boxes, transfer->world->comm.rank, round, &problem))
        return false;
    const bool in_panel = uses_panel(transfer, round);
    if (in_panel) {
        weft_view panel;
        weft_view_make_panel(&problem, transfer->tensor_operand, &panel);
        problem.views[transfer->tensor_operand] = panel;
    }
    if (!transfer->has_template[in_panel]) {
        /* Two threads might write the two orderings of one element at once. */
        const bool may_race =
            transfer->tensor_operand == WEFT_OUTPUT && !weft_shape_is_nonsymmetric(transfer->copy->tensor->shape);
        weft_job_init(&transfer->template_jobs[in_panel], &problem, may_race ? 1 : transfer->machine.threads,
                      &transfer->machine.processor);
        transfer->has_template[in_panel] = true;
    }
    weft_job_init_from_template(job, &problem, &transfer->template_jobs[in_panel]);
    return true;
}

static weft_status plan_rounds(box_transfer *transfer)
{
    WEFT_PROFILE_REGION(transfer->world->profile, WEFT_PROFILE_PLAN);
    const weft_comm *comm = &transfer->world->comm;
    init_problem(transfer);
    weft_box_distribution boxes = {comm->size, 1, get_round_box, transfer, NULL};
    for (int rank = 0; rank < comm->size && !transfer->is_direct; rank++)
        boxes.rounds = weft_max(boxes.rounds, get_round_count(transfer, rank));
    if (!transfer->is_direct) {
        WEFT_TRY(weft_redist_init(&transfer->redist, &transfer->problem, transfer->tensor_operand, boxes,
                                  (weft_redist_options){comm->rank, transfer->machine.coll_config,
                                                        .check_memory = transfer->machine.check_memory}));
        transfer->redist.overwrites = transfer->copy->mode == WEFT_PUT;
    }
    for (int64_t round = 0; round < boxes.rounds; round++) {
        weft_job job;
        if (init_job(transfer, round, &job))
            weft_job_measure_workspace(&job, &transfer->worker_group.workspace);
        if (!transfer->is_direct)
            WEFT_TRY(weft_request_reserve(&transfer->request, &transfer->redist.rounds[round].schedule));
    }
    return WEFT_OK;
}

static int64_t assign_workspace(box_transfer *transfer, void *workspace)
{
    weft_bump_allocator allocator = {.buffer = workspace};
    weft_worker_group *worker_group = &transfer->worker_group;
    worker_group->states = weft_bump_allocate(&allocator, worker_group->threads * worker_group->workspace.state);
    worker_group->scratch_buffers =
        weft_bump_allocate(&allocator, worker_group->threads * worker_group->workspace.scratch);
    transfer->executor.bindings.buffers[WEFT_PANEL_BUFFER] =
        weft_bump_allocate(&allocator, transfer->redist.panel_bytes);
    transfer->executor.bindings.buffers[WEFT_SEND_BUFFER] = weft_bump_allocate(&allocator, transfer->redist.send_bytes);
    transfer->executor.bindings.buffers[WEFT_RECEIVE_BUFFER] =
        weft_bump_allocate(&allocator, transfer->redist.receive_bytes);
    transfer->executor.scatter_vectors = weft_bump_allocate(&allocator, transfer->redist.scatter_bytes);
    return allocator.used;
}

/* Copies between the array and the panel or, if the round has none, `tensor`. */
static void copy_part(box_transfer *transfer, int64_t round, weft_operand tensor)
{
    const weft_box_copy *copy = transfer->copy;
    weft_job job;
    if (!init_job(transfer, round, &job))
        return;
    const bool in_panel = uses_panel(transfer, round);
    weft_job_data data = {.alpha = weft_scalar_from_real(1),
                          .beta = weft_scalar_from_real(copy->mode == WEFT_ADD && !in_panel)};
    data.operands[transfer->tensor_operand] =
        in_panel ? (weft_operand){.data = transfer->executor.bindings.buffers[WEFT_PANEL_BUFFER]} : tensor;
    data.operands[transfer->array_operand].data = copy->array;
    for (int mode = 0; mode < transfer->order; mode++)
        data.operands[transfer->array_operand].origin -=
            copy->strides[mode] *
            weft_index_set_find(&copy->box[mode], job.stages[0].problem.indices[mode].range.first);
    weft_worker_group_run(&transfer->worker_group, &job, &data);
}

static void copy_replica(void *context, char *base)
{
    copy_part(context, 0, (weft_operand){.data = base});
}

static void copy_directly(box_transfer *transfer)
{
    weft_tensor_visit_replicas(transfer->copy->tensor, transfer->copy->mode != WEFT_GET, copy_replica, transfer);
}

static bool overlaps_lower_rank(const box_transfer *transfer)
{
    const weft_comm *comm = &transfer->world->comm;
    for (int rank = 0; rank < comm->rank && transfer->copy->array; rank++)
        if (get_round_count(transfer, rank) > 0 &&
            !weft_box_is_disjoint(transfer->copy->tensor->shape, transfer->copy->box,
                                  transfer->boxes + (int64_t)rank * transfer->order))
            return true;
    return false;
}

/* If boxes may overlap, the ranks write one at a time. */
static void write_directly(box_transfer *transfer)
{
    weft_comm *comm = &transfer->world->comm;
    if (weft_comm_allreduce_and(comm, !overlaps_lower_rank(transfer))) {
        copy_directly(transfer);
        return;
    }
    for (int rank = 0; rank < comm->size; rank++) {
        if (rank == comm->rank)
            copy_directly(transfer);
        weft_profiled_barrier(comm, transfer->world->profile);
    }
}

static void run_rounds(box_transfer *transfer)
{
    WEFT_PROFILE_REGION(transfer->world->profile, WEFT_PROFILE_WAIT);
    const weft_tensor *tensor = transfer->copy->tensor;
    const weft_operand local_operand = {tensor->dense->local_array,
                                        weft_layout_get_primary(&tensor->dense->layout, transfer->world->comm.rank) *
                                            tensor->dense->layout.local_size};
    const bool is_get = transfer->copy->mode == WEFT_GET;
    weft_world_record_algorithms(transfer->world, WEFT_BCAST, &transfer->redist.broadcasts);
    for (int64_t round = 0; round < transfer->redist.boxes.rounds; round++) {
        if (!is_get)
            copy_part(transfer, round, local_operand);
        weft_executor_start_round(&transfer->executor, &transfer->redist, round);
        weft_executor_finish_round(&transfer->executor);
        if (is_get)
            copy_part(transfer, round, local_operand);
    }
}

static weft_status plan_and_copy(box_transfer *transfer, weft_call *call, weft_status status)
{
    const bool is_independent =
        transfer->is_direct && (transfer->copy->mode == WEFT_GET || transfer->world->comm.size == 1);
    if (!is_independent)
        WEFT_TRY(allgather_boxes(transfer, call, status));
    if (status == WEFT_OK)
        status = plan_rounds(transfer);
    WEFT_TRY(weft_world_agree(transfer->world, call, status,
                              (weft_workspace_size){.private_bytes = assign_workspace(transfer, NULL)}));
    assign_workspace(transfer, transfer->world->workspace.local);
    if (is_independent)
        copy_directly(transfer);
    else if (transfer->is_direct)
        write_directly(transfer);
    else
        run_rounds(transfer);
    return WEFT_OK;
}

static weft_status try_copy(const weft_box_copy *copy, weft_call *call, weft_status local_status,
                            int64_t workspace_limit)
{
    const weft_tensor *tensor = copy->tensor;
    weft_world *world = tensor->world;
    const bool is_get = copy->mode == WEFT_GET;
    box_transfer transfer = {
        .copy = copy,
        .world = world,
        .machine = weft_world_get_machine(world, workspace_limit),
        .order = tensor->shape->order,
        .tensor_operand = is_get ? 0 : WEFT_OUTPUT,
        .array_operand = is_get ? WEFT_OUTPUT : 0,
        .is_direct = weft_tensor_is_addressable(tensor, !is_get),
        .worker_group = {.comm = &world->comm, .profile = world->profile, .threads = world->settings.min_threads},
        .executor = weft_tensor_make_executor(tensor, &transfer.request)};
    transfer.executor.bindings.buffers[WEFT_LOCAL_BUFFER] = tensor->dense->local_array;
    const weft_status status = plan_and_copy(&transfer, call, local_status);
    weft_request_finalize(&transfer.request);
    weft_redist_finalize(&transfer.redist);
    free(transfer.boxes);
    free(transfer.counts);
    return status;
}

weft_status weft_copy_boxes(const weft_box_copy *copy, weft_call *call, weft_status local_status)
{
    weft_status status;
    int64_t workspace_limit = 0;
    do
        status = try_copy(copy, call, local_status, workspace_limit);
    while (weft_reduce_workspace_limit(copy->tensor->world, status, &workspace_limit));
    return status;
}
