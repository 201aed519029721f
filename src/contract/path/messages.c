/* Executes a weft_messages_plan as a double-buffered pipeline: while a rank computes round r, it receives the
 * inputs of round r + 1 and sends the output of round r - 1. */
#include "contract/path/path.h"

#include "device/staging.h"
#include "plan/path/messages.h"
#include "redist/executor.h"
#include "world/collectives.h"

#include <string.h>

typedef struct {
    const weft_execution *execution;
    const weft_messages_plan *plan;
    const weft_worker_group *worker_group;
    const weft_workspace *workspace;
    weft_round_workspace buffers;
    weft_executor executors[WEFT_OPERANDS];
} round_pipeline;

static char *get_panel(const round_pipeline *pipeline, int operand, int64_t round)
{
    return pipeline->buffers.operands[operand].panels[pipeline->plan->redists[operand].rounds[round].panel % 2];
}

static void zero_buffer(weft_device *device, char *memory, int64_t bytes)
{
    if (device)
        device->backend->zero_async(device->context, memory, bytes);
    else
        memset(memory, 0, (size_t)bytes);
}

static void start_exchange(round_pipeline *pipeline, int operand, int64_t round)
{
    pipeline->executors[operand].bindings.buffers[WEFT_PANEL_BUFFER] = get_panel(pipeline, operand, round);
    weft_executor_start_round(&pipeline->executors[operand], &pipeline->plan->redists[operand], round);
}

static void compute_round(const round_pipeline *pipeline, const weft_worker_group *worker_group, int64_t round)
{
    const weft_execution *execution = pipeline->execution;
    const weft_messages_plan *plan = pipeline->plan;
    weft_problem problem;
    if (!plan->base.path->get_local_problem(&plan->base, worker_group->comm->rank, round, &problem))
        return;
    const weft_bitset panels = weft_plan_get_panel_operands(plan, round);
    weft_job_data data = {
        .alpha = execution->alpha, .beta = execution->beta, .split_k_buffers = pipeline->workspace->split_k_buffers};
    WEFT_FOR_EACH (operand, weft_problem_get_operands(&problem))
        data.operands[operand] = weft_bitset_test(panels, operand)
                                     ? (weft_operand){.data = get_panel(pipeline, operand, round)}
                                     : weft_execution_get_local_operand(execution, operand);
    if (weft_bitset_test(panels, WEFT_OUTPUT))
        data.beta = weft_scalar_from_real(!plan->redists[WEFT_OUTPUT].rounds[round].starts_panel);
    if (plan->base.reduces_output)
        data.operands[WEFT_OUTPUT].data = pipeline->buffers.partial_sums;
    if (execution->execution_mode != WEFT_ON_HOST) {
        WEFT_PROFILE_REGION(worker_group->profile, WEFT_PROFILE_COMPUTE);
        weft_offload *offload = execution->instance->offload;
        *offload = (weft_offload){0};
        weft_device_plan_init(&offload->plan, &problem, &plan->base.device_constraints);
        weft_offload_run(&execution->world->device, offload, &problem, &data, pipeline->workspace->offload);
        return;
    }
    weft_job job;
    weft_job_init_from_template(&job, &problem, plan->jobs[panels]);
    weft_worker_group_run(worker_group, &job, &data);
}

static void run_pipeline(void *argument)
{
    round_pipeline *pipeline = argument;
    const weft_bitset received_inputs = pipeline->plan->redistributed & ~weft_bitset_single(WEFT_OUTPUT);
    const bool sends_output = weft_bitset_test(pipeline->plan->redistributed, WEFT_OUTPUT);
    const int64_t rounds = pipeline->plan->boxes.rounds;
    WEFT_FOR_EACH (input, received_inputs)
        start_exchange(pipeline, input, 0);
    for (int64_t round = 0; round < rounds; round++) {
        WEFT_FOR_EACH (input, received_inputs) {
            weft_executor_finish_round(&pipeline->executors[input]);
            if (round + 1 < rounds)
                start_exchange(pipeline, input, round + 1);
        }
        compute_round(pipeline, pipeline->worker_group, round);
        if (sends_output && round > 0)
            weft_executor_finish_round(&pipeline->executors[WEFT_OUTPUT]);
        if (sends_output)
            start_exchange(pipeline, WEFT_OUTPUT, round);
    }
    if (sends_output)
        weft_executor_finish_round(&pipeline->executors[WEFT_OUTPUT]);
}

static void reduce_output(const round_pipeline *pipeline, weft_device *device)
{
    const weft_messages_plan *plan = pipeline->plan;
    const weft_round_workspace *buffers = &pipeline->buffers;
    weft_world *world = pipeline->execution->world;
    const weft_type type = plan->base.signature.type;
    const int64_t size = plan->base.layouts[WEFT_OUTPUT].local_size;
    WEFT_PROFILE_REGION(world->profile, WEFT_PROFILE_REDUCE);
    if (device)
        weft_download(device, buffers->partial_output, buffers->partial_sums, size * weft_type_get_size(type));
    const weft_bindings bindings = {
        .buffers = {
            [WEFT_RESULT_BUFFER] = buffers->partial_output, [WEFT_SCRATCH_BUFFER] = buffers->reduction_scratch}};
    weft_world_run_collective(world, &weft_world_get_planner(world)->requests[WEFT_OUTPUT], &plan->reduction, type,
                              bindings);
    const weft_loop_nest nest = {.loop_count = 1, .loops = {weft_make_strided_loop(size, 1, 1)}};
    weft_nest_copy(&nest, weft_world_get_kernels(world, type), WEFT_ACCUMULATE, buffers->partial_output,
                   pipeline->execution->operands[WEFT_OUTPUT].local_array);
}

void weft_execute_rounds(const weft_execution *execution, const weft_worker_group *worker_group,
                         const weft_workspace *workspace, weft_workspace_allocators *allocators)
{
    const weft_messages_plan *plan = weft_as_messages_plan(execution->plan);
    weft_world *world = execution->world;
    const weft_kernels *kernels = weft_execution_get_kernels(execution);
    weft_device *device = execution->execution_mode == WEFT_ON_DEVICE ? &world->device : NULL;
    round_pipeline pipeline = {execution, plan, worker_group, .workspace = workspace};
    weft_round_workspace_init(&pipeline.buffers, plan, execution->execution_mode, allocators);
    for (int operand = 0; operand < WEFT_OPERANDS; operand++)
        pipeline.executors[operand] =
            (weft_executor){&world->comm,
                            world->profile,
                            kernels,
                            &weft_world_get_planner(world)->requests[operand],
                            {{[WEFT_LOCAL_BUFFER] = execution->operands[operand].local_array,
                              [WEFT_SEND_BUFFER] = pipeline.buffers.operands[operand].send_buffer,
                              [WEFT_RECEIVE_BUFFER] = pipeline.buffers.operands[operand].receive_buffer},
                             .add_kernels = weft_world_get_kernels(world, plan->base.signature.type)},
                            pipeline.buffers.scatter_vectors,
                            .device = device};
    WEFT_FOR_EACH (operand, plan->redistributed)
        weft_world_record_algorithms(world, WEFT_BCAST, &plan->redists[operand].broadcasts);
    if (plan->base.reduces_output)
        zero_buffer(device, pipeline.buffers.partial_sums, weft_plan_get_local_bytes(execution->plan, WEFT_OUTPUT));
    if (device && plan->sent_from_device)
        device->backend->run_with_context(device->context, run_pipeline, &pipeline);
    else
        run_pipeline(&pipeline);
    if (plan->base.reduces_output)
        reduce_output(&pipeline, device);
}
