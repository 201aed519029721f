/* Builds the plans of a sample of ranks from a machine description, and sums their traffic and memory. */
#include "dry_run/forecast.h"

#include "dry_run/sampled_ranks.h"
#include "plan/builder.h"
#include "plan/workspace.h"
#include "world/strategies.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { MAX_GROUP_EXTENT = 1 << 20 };

/* Planning one rank takes time proportional to rounds times ranks. */
static const int64_t MAX_RANK_ROUNDS = INT64_C(1) << 26, MAX_LOCAL_BYTES = INT64_C(1) << 42;

/* Fewer ranks are sampled if planning them all would take longer than this. */
static const double PLANNING_TIMEOUT_SECONDS = 2;

/* An unsampled rank may need more memory than any sampled one, so the peak gets a safety margin. */
enum { PEAK_MARGIN_DIVISOR = 10, WORKSPACE_MARGIN_DIVISOR = 3 };

typedef struct {
    const weft_dry_job *job;
    weft_dry_target target;
    weft_machine machine; /* of rank 0 */
    weft_store store;
    weft_layout layouts[WEFT_OPERANDS];
    weft_signature signature;
    const char *call_name, *names[WEFT_OPERANDS];
    weft_execution_plan *root_plan; /* of rank 0 */
    weft_dry_run_totals totals;
    bool ends_retries;
} dry_run_state;

static double get_cpu_seconds(void)
{
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static weft_status describe_machine(dry_run_state *state)
{
    WEFT_TRY(weft_dry_target_init(&state->target, state->job));
    char *text;
    weft_status status = weft_strategies_read_file(&state->target.options, &text);
    if (status == WEFT_OK && text)
        status = weft_store_parse(&state->store, state->target.options.import_strategies, text);
    free(text);
    state->machine = weft_settings_get_machine(&state->target.settings, 0, state->job->ranks);
    weft_store_init(&state->store, &state->machine, &state->target.topology);
    return status;
}

static weft_status describe_operand(dry_run_state *state, int operand, const weft_dry_operand *dry_operand)
{
    weft_layout *layout = &state->layouts[operand];
    weft_shape shape;
    WEFT_TRY(weft_dry_get_shape(dry_operand, &shape));
    for (const weft_group *group = shape.groups; group < shape.groups + shape.group_count; group++)
        WEFT_FOR_EACH (mode, group->size > 1 ? weft_group_get_modes(*group) : 0)
            if (shape.extents[mode] > MAX_GROUP_EXTENT)
                return WEFT_FAIL(WEFT_ERROR_UNSUPPORTED,
                                 "mode %d has extent %" PRId64
                                 ", but a dry run supports symmetric groups of extents up to %d",
                                 mode, shape.extents[mode], MAX_GROUP_EXTENT);
    WEFT_TRY(weft_dry_get_layout(&state->target, &shape, dry_operand->mapping, layout));
    const int64_t bytes = weft_saturating_multiply(layout->local_size, weft_type_get_size(state->job->type));
    if (bytes > MAX_LOCAL_BYTES)
        return WEFT_FAIL(WEFT_ERROR_UNSUPPORTED, "its local array has %s, but a dry run supports up to %s a rank",
                         weft_format_bytes(bytes).text, weft_format_bytes(MAX_LOCAL_BYTES).text);
    state->signature.layouts[operand] = layout;
    state->signature.labels[operand] = dry_operand->labels;
    return WEFT_OK;
}

static weft_status describe_operands(dry_run_state *state)
{
    const weft_dry_job *job = state->job;
    if (job->input_count != 1 && job->input_count != 2)
        return WEFT_FAIL(WEFT_ERROR_ARGUMENT, "input_count is %d, expected 1 or 2", job->input_count);
    if (!job->inputs)
        return WEFT_FAIL(WEFT_ERROR_ARGUMENT, "inputs is NULL");
    state->call_name = job->input_count == 1 ? "weft_sum" : "weft_contract";
    memcpy((void *)state->names, (const char *[]){"A", "B", job->input_count == 1 ? "B" : "C"}, sizeof state->names);
    state->signature = (weft_signature){job->type, job->input_count,
                                        .shared = state->target.options.shared_memory &&
                                                  state->target.topology.unit_counts[WEFT_UNIT_NODE] == 1};
    WEFT_FOR_EACH (operand, weft_signature_get_operands(&state->signature)) {
        const weft_status status =
            describe_operand(state, operand, operand == WEFT_OUTPUT ? &job->output : &job->inputs[operand]);
        if (status != WEFT_OK)
            return WEFT_FAIL(status, "%s: %s", state->names[operand], weft_last_error());
    }
    return weft_labels_check(&state->signature, state->names);
}

/* Rank 0 has a local array of every tensor, so it is the first to run out of memory. */
static weft_status reserve_tensors(const dry_run_state *state, int rank, weft_memory_budget *budget)
{
    *budget = (weft_memory_budget){.limit = state->target.settings.memory_limit};
    WEFT_FOR_EACH (operand, weft_signature_get_operands(&state->signature)) {
        const weft_layout *layout = &state->layouts[operand];
        const int64_t bytes =
            weft_layout_has_rank(layout, rank) ? layout->local_size * weft_type_get_size(state->job->type) : 0;
        WEFT_TRY(weft_budget_reserve(budget, bytes + WEFT_TENSOR_METADATA_BYTES));
    }
    return WEFT_OK;
}

static weft_status choose_strategy(dry_run_state *state, weft_strategy *strategy, bool *is_stored)
{
    int count;
    WEFT_TRY(weft_store_find(&state->store, &state->signature, strategy, is_stored));
    if (!*is_stored)
        WEFT_TRY(weft_list_candidate_strategies(&state->signature, &state->machine, strategy, 1, &count));
    const int64_t rounds = weft_strategy_count_rounds(strategy);
    if (weft_saturating_multiply(rounds, state->job->ranks) <= MAX_RANK_ROUNDS)
        return WEFT_OK;
    return WEFT_FAIL(WEFT_ERROR_UNSUPPORTED,
                     "weft_dry_run: the plan has %" PRId64 " rounds on %d ranks, but their product may be at most "
                     "%" PRId64 "; allow more memory, or larger panels",
                     rounds, state->job->ranks, MAX_RANK_ROUNDS);
}

static weft_status plan_rank(const dry_run_state *state, const weft_strategy *strategy, int rank,
                             weft_execution_plan **plan)
{
    weft_machine machine = state->machine;
    machine.rank = rank;
    return weft_execution_plan_create(&state->signature, (weft_planner_hints){.strategy = strategy}, &machine, plan);
}

static void add_rank_totals(weft_dry_run_totals *totals, weft_traffic_counters counters, double weight,
                            int64_t tensor_bytes, int64_t peak_bytes)
{
    int64_t received_bytes = 0;
    for (int operand = 0; operand < WEFT_OPERANDS; operand++) {
        received_bytes += counters.by_operand[operand];
        totals->max_traffic.by_operand[operand] =
            weft_max(totals->max_traffic.by_operand[operand], counters.by_operand[operand]);
    }
    totals->max_bytes_received = weft_max(totals->max_bytes_received, received_bytes);
    for (int level = 0; level < WEFT_TRAFFIC_LEVEL_COUNT; level++)
        totals->by_level[level] += weight * (double)counters.by_level[level];
    if (peak_bytes > totals->peak_bytes) {
        totals->peak_bytes = peak_bytes;
        totals->tensor_bytes = tensor_bytes;
    }
    totals->planned_rank_count++;
}

static weft_status measure_rank(dry_run_state *state, const weft_strategy *strategy, weft_sampled_rank sample,
                                bool checks_only_plan)
{
    weft_execution_plan *plan = state->root_plan;
    weft_memory_budget budget;
    WEFT_TRY(reserve_tensors(state, sample.rank, &budget));
    if (sample.rank > 0)
        WEFT_TRY(plan_rank(state, strategy, sample.rank, &plan));
    const weft_workspace_size workspace_size = weft_plan_get_workspace_size(plan, WEFT_ON_HOST);
    const weft_traffic_counters counters = weft_plan_count_traffic(plan, &state->target.topology, sample.rank);
    const int64_t plan_bytes = plan->metadata_bytes;
    state->ends_retries = weft_plan_ends_retries(plan, budget.limit - budget.used);
    if (sample.rank > 0)
        weft_execution_plan_destroy(plan);
    const int64_t tensor_bytes = budget.used - (int64_t)WEFT_TENSOR_METADATA_BYTES * (state->job->input_count + 1);
    WEFT_TRY(weft_budget_reserve(&budget, plan_bytes));
    if (checks_only_plan)
        return WEFT_OK;
    WEFT_TRY(
        weft_budget_reserve(&budget, weft_saturating_add(workspace_size.private_bytes, workspace_size.shared_bytes)));
    add_rank_totals(&state->totals, counters, sample.weight, tensor_bytes, budget.peak);
    return WEFT_OK;
}

/* Like an agreement, reports the error of the lowest rank that fails. */
static weft_status measure_ranks(dry_run_state *state, int64_t available_bytes)
{
    weft_strategy strategy;
    const double start_time = get_cpu_seconds();
    state->totals = (weft_dry_run_totals){.planning_seconds = state->totals.planning_seconds};
    WEFT_TRY(choose_strategy(state, &strategy, &state->totals.is_stored));
    weft_execution_plan_destroy(state->root_plan);
    state->root_plan = NULL;
    const double strategy_time = get_cpu_seconds();
    WEFT_TRY(plan_rank(state, &strategy, 0, &state->root_plan));
    state->totals.planning_seconds += get_cpu_seconds() - start_time;
    const int max_sample_count =
        (int)fmin(WEFT_MAX_SAMPLED_RANKS,
                  fmax(WEFT_MIN_SAMPLED_RANKS, PLANNING_TIMEOUT_SECONDS / (get_cpu_seconds() - strategy_time)));
    weft_plan_estimate_cost(state->root_plan, &state->machine, &state->totals.estimate);
    const int last_active_rank = state->totals.estimate.active_ranks.last;
    weft_sampled_rank samples[WEFT_MAX_SAMPLED_RANKS];
    const int count = state->job->every_rank
                          ? state->job->ranks
                          : weft_sample_ranks(samples, &state->target.topology, last_active_rank, max_sample_count);
    /* A real call agrees on all ranks' plans before it reserves any workspace. Where a plan may not fit, an
     * extra pass checks the plans first. */
    const bool may_plan_fail = state->root_plan->metadata_bytes > available_bytes / 2;
    for (int pass = may_plan_fail ? 0 : 1; pass < 2; pass++)
        for (int s = 0; s < count; s++) {
            const weft_sampled_rank sample = state->job->every_rank ? (weft_sampled_rank){s, 1} : samples[s];
            const weft_status status = measure_rank(state, &strategy, sample, pass == 0);
            if (status != WEFT_OK)
                return WEFT_FAIL(status, "%s: %s (on rank %d)", state->call_name, weft_last_error(), sample.rank);
        }
    return WEFT_OK;
}

/* No real run exceeds the limit. */
static void add_margin(weft_dry_run_totals *totals, int64_t limit)
{
    const int64_t peak = totals->peak_bytes, workspace = peak - totals->tensor_bytes;
    totals->peak_bytes =
        weft_min(limit, peak + weft_min(peak / PEAK_MARGIN_DIVISOR, workspace / WORKSPACE_MARGIN_DIVISOR));
}

static weft_status create_forecast(dry_run_state *state, weft_forecast **forecast)
{
    weft_status status = describe_machine(state);
    if (status == WEFT_OK)
        status = describe_operands(state);
    if (status != WEFT_OK)
        return WEFT_FAIL(status, "weft_dry_run: %s", weft_last_error());
    weft_memory_budget root_budget;
    if (reserve_tensors(state, 0, &root_budget) != WEFT_OK)
        return WEFT_FAIL(WEFT_ERROR_MEMORY, "weft_tensor_create: %s (on rank 0)", weft_last_error());
    const int64_t available_bytes = root_budget.limit - root_budget.used;
    do
        status = measure_ranks(state, available_bytes);
    while (status == WEFT_ERROR_MEMORY && !state->ends_retries &&
           weft_lower_workspace_limit(&state->signature.workspace_limit, available_bytes));
    WEFT_TRY(status);
    if (state->totals.planned_rank_count < state->job->ranks)
        add_margin(&state->totals, root_budget.limit);
    weft_store_record_use(&state->store, state->root_plan, state->totals.is_stored);
    if (*state->target.settings.export_path)
        WEFT_TRY(weft_store_export(&state->store, state->target.settings.export_path));
    if (state->target.settings.reports_strategies)
        weft_store_report(&state->store, stderr);
    return weft_forecast_create(&state->target, state->store.machine, state->root_plan, state->names, &state->totals,
                                forecast);
}

weft_status weft_dry_run(const weft_dry_job *job, weft_forecast **forecast)
{
    if (forecast)
        *forecast = NULL;
    if (!job || !forecast)
        return WEFT_FAIL(WEFT_ERROR_ARGUMENT, "weft_dry_run: %s is NULL", job ? "forecast" : "job");
    dry_run_state *state = weft_allocate(1, sizeof *state);
    if (!state)
        return WEFT_ERROR_MEMORY;
    state->job = job;
    const weft_status status = create_forecast(state, forecast);
    weft_execution_plan_destroy(state->root_plan);
    weft_store_finalize(&state->store);
    weft_topology_finalize(&state->target.topology);
    free(state);
    return status;
}
