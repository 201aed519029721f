/* Plans a job's stages, and gives each worker its boxes. */
#include "kernel/driver/job.h"

#include "kernel/cost/tiling_search.h"
#include "kernel/driver/tile_loop.h"

#include <stddef.h>
#include <string.h>

/* The second stage sums over the split-K buffers, which replace the first summed index. */
static void init_split_k_reduction(weft_job *job, const weft_problem *problem)
{
    weft_problem *first = &job->stages[0].problem, *second = &job->stages[1].problem;
    weft_view *partial_sums = &first->views[WEFT_OUTPUT];
    job->split_k_size = weft_round_up(weft_view_make_panel(problem, WEFT_OUTPUT, partial_sums),
                                      WEFT_CACHE_LINE / weft_type_get_size(problem->type));
    *second = *problem;
    second->input_count = 1;
    second->views[0] = *partial_sums;
    second->views[1] = (weft_view){0};
    int64_t count = job->stages[0].partition.split_k_count;
    second->term_count = (double)count;
    WEFT_FOR_EACH (i, weft_problem_get_summed(problem)) {
        second->indices[i] =
            (weft_index){.first_label = problem->indices[i].first_label, .size = 1, .range = {0, 1, count}};
        second->views[0].indices |= weft_bitset_single(i);
        second->views[0].strides[i] = job->split_k_size;
        count = 1;
    }
}

static void init_stage_problems(weft_job *job, const weft_problem *problem)
{
    job->stages[0].problem = *problem;
    job->stage_count = job->stages[0].partition.split_k_count > 1 ? 2 : 1;
    job->split_k_size = 0;
    if (job->stage_count == 2)
        init_split_k_reduction(job, problem);
}

static void search_tilings(weft_top_k *tilings, const weft_stage *stage, const weft_processor *processor)
{
    int64_t box[WEFT_MAX_INDICES];
    weft_work_partition_get_lengths(&stage->partition, &stage->problem, box);
    weft_tiling_search(tilings, &stage->problem, box, processor);
}

static void choose_tiling(weft_stage *stage, const weft_processor *processor)
{
    search_tilings(&WEFT_TOP_K(&stage->tiling, 1), stage, processor);
}

/* Derives everything from the first stage's partition, except that stage's tiling. */
static void apply_partition(weft_job *job, const weft_problem *problem, int workers, const weft_processor *processor)
{
    job->processor = *processor;
    job->workers = workers;
    init_stage_problems(job, problem);
    weft_stage *second = &job->stages[1];
    if (job->stage_count == 2) {
        weft_work_partition_search(&WEFT_TOP_K(&second->partition, 1), &second->problem, workers, false, processor);
        choose_tiling(second, processor);
    }
}

void weft_job_init(weft_job *job, const weft_problem *problem, int workers, const weft_processor *processor)
{
    weft_work_partition_search(&WEFT_TOP_K(&job->stages[0].partition, 1), problem, workers, true, processor);
    apply_partition(job, problem, workers, processor);
    choose_tiling(&job->stages[0], processor);
}

void weft_job_init_from_strategy(weft_job *job, const weft_problem *problem, int workers,
                                 const weft_processor *processor, const weft_job_strategy *strategy)
{
    weft_stage *first = &job->stages[0];
    first->partition = strategy->partition;
    first->tiling = strategy->tiling;
    apply_partition(job, problem, workers, processor);
    int64_t box[WEFT_MAX_INDICES];
    weft_work_partition_get_lengths(&first->partition, problem, box);
    weft_tiling_complete(&first->tiling, &first->problem, box, processor);
}

static bool tilings_equal(const weft_tiling *a, const weft_tiling *b, int index_count)
{
    return a->method == b->method && a->vector_index_count == b->vector_index_count &&
           a->exceeds_cache == b->exceeds_cache && memcmp(a->kernel_order, b->kernel_order, (size_t)a->count) == 0 &&
           memcmp(a->lengths, b->lengths, (size_t)index_count * sizeof *a->lengths) == 0;
}

/* A partition and a tiling by their positions in the top-k lists, with the cache size scaled for the tiling. */
typedef struct {
    int partition_rank, tiling_rank;
    double cache_scale;
} search_variant;

static const search_variant SEARCH_VARIANTS[] = {{0, 0, 1},   {0, 1, 1}, {0, 0, 2}, {0, 0, 0.5},  {1, 0, 1}, {0, 2, 1},
                                                 {2, 0, 1},   {0, 3, 1}, {0, 0, 4}, {0, 0, 0.25}, {0, 1, 2}, {1, 1, 1},
                                                 {0, 1, 0.5}, {3, 0, 1}, {0, 4, 1}, {0, 5, 1}};

/* The estimates are accurate enough to exclude candidates of over 3 times the best cost. */
static bool is_near_best_cost(const weft_top_k *top_k, int position)
{
    return position < top_k->count && top_k->cycles[position] / 3 <= top_k->cycles[0];
}

int weft_job_list_strategies(weft_job_strategy *strategies, int capacity, const weft_problem *problem, int workers,
                             const weft_processor *processor)
{
    weft_work_partition partitions[WEFT_MAX_TOP_K];
    weft_tiling tilings[WEFT_MAX_TOP_K];
    weft_top_k top_partitions = WEFT_TOP_K(partitions, WEFT_MAX_TOP_K);
    weft_work_partition_search(&top_partitions, problem, workers, true, processor);
    int count = 0, partition_rank_of[WEFT_COUNT_OF(SEARCH_VARIANTS)];
    for (const search_variant *variant = SEARCH_VARIANTS;
         variant < SEARCH_VARIANTS + WEFT_COUNT_OF(SEARCH_VARIANTS) && count < capacity; variant++) {
        if (!is_near_best_cost(&top_partitions, variant->partition_rank))
            continue;
        weft_job job;
        job.stages[0].partition = partitions[variant->partition_rank];
        init_stage_problems(&job, problem);
        weft_processor scaled_processor = *processor;
        scaled_processor.cache_size = (int64_t)((double)processor->cache_size * variant->cache_scale);
        weft_top_k top_tilings = WEFT_TOP_K(tilings, variant->tiling_rank + 1);
        search_tilings(&top_tilings, &job.stages[0], &scaled_processor);
        bool is_new = is_near_best_cost(&top_tilings, variant->tiling_rank);
        for (int c = 0; c < count && is_new; c++)
            is_new = partition_rank_of[c] != variant->partition_rank ||
                     !tilings_equal(&strategies[c].tiling, &tilings[variant->tiling_rank], problem->index_count);
        if (is_new) {
            partition_rank_of[count] = variant->partition_rank;
            strategies[count++] =
                (weft_job_strategy){partitions[variant->partition_rank], tilings[variant->tiling_rank]};
        }
    }
    return count;
}

void weft_job_init_from_template(weft_job *job, const weft_problem *problem, const weft_job *template_job)
{
    if (!weft_work_partition_fits(&template_job->stages[0].partition, problem)) {
        weft_job_init(job, problem, template_job->workers, &template_job->processor);
        return;
    }
    memcpy(job, template_job,
           offsetof(weft_job, stages) + (size_t)template_job->stage_count * sizeof *template_job->stages);
    init_stage_problems(job, problem);
}

void weft_job_measure_workspace(const weft_job *job, weft_job_workspace *workspace)
{
    for (const weft_stage *stage = job->stages; stage < job->stages + job->stage_count; stage++) {
        weft_bump_allocator state = {0}, scratch = {0};
        weft_tile_loop tile_loop;
        weft_bump_allocate(&state, sizeof tile_loop);
        weft_tile_loop_init(&tile_loop, &stage->problem, &stage->tiling, &job->processor, &state, &scratch);
        workspace->state = weft_max(workspace->state, state.used);
        workspace->scratch = weft_max(workspace->scratch, scratch.used);
    }
    const weft_stage *first = &job->stages[0];
    workspace->split_k = weft_max(workspace->split_k, job->split_k_size * first->partition.split_k_count *
                                                          weft_type_get_size(first->problem.type));
}

void weft_job_run(const weft_job *job, int stage_index, const weft_job_data *data, const weft_worker *worker)
{
    const weft_stage *stage = &job->stages[stage_index];
    if (worker->index >= stage->partition.workers)
        return;
    weft_bump_allocator state = {.buffer = worker->state};
    weft_tile_loop *tile_loop = weft_bump_allocate(&state, sizeof *tile_loop);
    if (!worker->reuses_state)
        weft_tile_loop_init(tile_loop, &stage->problem, &stage->tiling, &job->processor, &state,
                            &(weft_bump_allocator){0});

    weft_job_data box_data = *data;
    if (stage_index == 1) {
        box_data.operands[0] = (weft_operand){.data = data->split_k_buffers};
        box_data.alpha = weft_scalar_from_real(1);
    }
    for (int box_index = 0; box_index < weft_work_partition_count_boxes(&stage->partition); box_index++) {
        weft_interval box[WEFT_MAX_INDICES];
        const int split_k_index =
            weft_work_partition_get_box(&stage->partition, &stage->problem, worker->index, box_index, box);
        if (stage->partition.split_k_count > 1) {
            box_data.operands[WEFT_OUTPUT] =
                (weft_operand){data->split_k_buffers, .origin = -split_k_index * job->split_k_size};
            box_data.beta = weft_scalar_from_real(0);
        }
        weft_tile_loop_run(tile_loop, box, &box_data, worker);
    }
}
