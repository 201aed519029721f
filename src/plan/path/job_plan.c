/* Plans one job for a rank's threads, or for the threads of all ranks. */
#include "plan/path/job_plan.h"

#include "kernel/cost/tiling_cost.h"
#include "plan/path/shared_traffic.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_CACHED_STATE_BYTES = 256 << 10 };

/* Plans for the normalized boxes, so that ranks with and without a template plan get the same job. */
static void init_normalized_job(weft_job *job, const weft_problem *problem, int workers, const weft_machine *machine)
{
    weft_problem normalized = *problem;
    weft_index_set boxes[WEFT_OPERANDS][WEFT_MAX_ORDER];
    WEFT_FOR_EACH (operand, weft_problem_get_operands(problem)) {
        weft_view *view = &normalized.views[operand];
        for (int mode = 0; view->box && mode < view->layout->shape.order; mode++)
            boxes[operand][mode] = weft_index_set_normalize(view->box[mode]);
        view->box = view->box ? boxes[operand] : NULL;
    }
    weft_job_init(job, &normalized, workers, &machine->processor);
}

weft_status weft_plan_create_job(weft_execution_plan *plan, const weft_problem *problem, weft_planner_hints hints,
                                 const weft_machine *machine, weft_job **job)
{
    const int workers = weft_path_count_workers(plan->path, machine->ranks, machine->threads);
    weft_job new_template, full_job;
    const weft_job *template_job = &new_template;
    if (hints.strategy && plan->path->strategy_kind == WEFT_JOB_STRATEGY)
        weft_job_init_from_strategy(&new_template, problem, workers, &machine->processor, &hints.strategy->job);
    else if (hints.template_plan && hints.template_plan->path == plan->path)
        template_job = weft_plan_get_job(hints.template_plan);
    else
        init_normalized_job(&new_template, problem, workers, machine);
    weft_job_init_from_template(&full_job, problem, template_job);
    weft_job_measure_workspace(&full_job, &plan->job_workspace);
    const size_t size = offsetof(weft_job, stages) + (size_t)full_job.stage_count * sizeof(weft_stage);
    if (!(*job = weft_allocate_uninitialized(1, size)))
        return WEFT_ERROR_MEMORY;
    memcpy(*job, &full_job, size);
    plan->metadata_bytes += (int64_t)size;
    return WEFT_OK;
}

weft_status weft_job_plan_init(weft_execution_plan *plan, weft_planner_hints hints, const weft_machine *machine)
{
    weft_problem problem;
    plan->path->get_local_problem(plan, machine->rank, 0, &problem);
    WEFT_TRY(weft_plan_create_job(plan, &problem, hints, machine, &((weft_job_plan *)plan)->job));
    const weft_job *job = weft_plan_get_job(plan);
    plan->fuses_beta = plan->analysis.covers_output || plan->path->is_elementwise;
    WEFT_FOR_EACH (operand, plan->path->is_elementwise ? 0 : weft_problem_get_operands(&problem))
        plan->remote_access_bytes[operand] = weft_count_bytes_in_place(job, operand, plan->path->spans_ranks, machine);
    const bool has_one_thread = machine->threads == 1 || job->stages[0].partition.workers == 1;
    if (has_one_thread && job->stage_count == 1 && plan->job_workspace.state <= MAX_CACHED_STATE_BYTES)
        plan->worker_state_bytes = plan->job_workspace.state;
    plan->metadata_bytes += plan->worker_state_bytes;
    return WEFT_OK;
}

void weft_job_plan_finalize(weft_execution_plan *plan)
{
    free(((weft_job_plan *)plan)->job);
}

/* The tiling of a stored strategy may have no finite estimate. */
static double estimate_stage_cycles(const weft_stage *stage, const weft_machine *machine)
{
    weft_cost_model model;
    int64_t box[WEFT_MAX_INDICES];
    weft_cost_model_init(&model, &stage->problem, &machine->processor);
    weft_work_partition_get_lengths(&stage->partition, &stage->problem, box);
    const double tiled_cycles = weft_tiling_estimate_cycles(&model, box, &stage->tiling);
    double cycles = isfinite(tiled_cycles) ? tiled_cycles : weft_estimate_box_cycles(&model, box);
    for (int i = 0; i < stage->partition.split_count; i++)
        if (weft_bitset_count(stage->partition.splits[i].indices) > 1) /* such a split does not shorten `box` */
            cycles /= stage->partition.splits[i].part_count;
    return cycles;
}

/* The splits form a grid of workers, with the last split fastest. Indices split together share an axis. */
static void add_grid_axes(weft_partition *partition, const weft_work_partition *work_partition)
{
    for (int s = work_partition->split_count - 1; s >= 0; s--) {
        const weft_index_split split = work_partition->splits[s];
        const int axis = partition->grid.axis_count++;
        partition->grid.sizes[axis] = split.part_count;
        WEFT_FOR_EACH (i, split.indices) {
            weft_chain *chain = &partition->chains[i];
            chain->axes[chain->axis_count++] = (uint8_t)axis;
            if (weft_bitset_count(split.indices) == 1)
                chain->block_length =
                    weft_ceil_div(weft_index_get_length(&partition->problem->indices[i]), split.part_count);
        }
    }
}

void weft_job_plan_estimate(const weft_execution_plan *plan, const weft_machine *machine, weft_plan_estimate *estimate)
{
    const weft_job *job = weft_plan_get_job(plan);
    for (int stage = 0; stage < job->stage_count; stage++)
        estimate->cycles += estimate_stage_cycles(&job->stages[stage], machine);
    const int count = plan->path->spans_ranks ? (int)weft_ceil_div(job->stages[0].partition.workers, plan->threads)
                                              : weft_grid_get_size(&plan->layouts[WEFT_OUTPUT].grid);
    estimate->active_ranks = (weft_active_ranks){count, count - 1};
    if (!plan->path->is_elementwise)
        add_grid_axes(&estimate->partition, &job->stages[0].partition);
}

bool weft_job_plan_get_problem(const weft_execution_plan *plan, int rank, int64_t round, weft_problem *problem)
{
    (void)rank, (void)round;
    *problem = plan->analysis.problem;
    return true;
}

void weft_job_plan_get_strategy(const weft_execution_plan *plan, weft_strategy *strategy)
{
    const weft_stage *stage = &weft_plan_get_job(plan)->stages[0];
    strategy->job = (weft_job_strategy){stage->partition, stage->tiling};
}

weft_status weft_job_plan_list_strategies(const weft_problem *problem, int workers, const weft_machine *machine,
                                          weft_strategy *strategies, int capacity, int *count)
{
    weft_job_strategy jobs[WEFT_MAX_TOP_K];
    *count =
        weft_job_list_strategies(jobs, (int)weft_min(capacity, WEFT_MAX_TOP_K), problem, workers, &machine->processor);
    for (int i = 0; i < *count; i++)
        strategies[i].job = jobs[i];
    return WEFT_OK;
}
