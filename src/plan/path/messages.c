/* Plans the partition, the redistribution of each operand and the job of each round. */
#include "plan/path/messages.h"

#include "plan/partition/search.h"
#include "plan/path/describe.h"
#include "plan/path/job_plan.h"

#include <inttypes.h>
#include <stdlib.h>

enum { MAX_DEVICE_PANEL_BYTES = 256 << 20 };

static bool is_applicable(const weft_analysis *analysis, bool shared, int ranks)
{
    (void)analysis, (void)shared;
    return ranks > 1;
}

weft_bitset weft_plan_get_panel_operands(const weft_messages_plan *plan, int64_t round)
{
    weft_bitset panels = 0;
    WEFT_FOR_EACH (operand, plan->redistributed)
        if (!plan->redists[operand].rounds[round].in_place)
            panels |= weft_bitset_single(operand);
    return panels;
}

static bool get_local_problem(const weft_execution_plan *base, int rank, int64_t round, weft_problem *problem)
{
    const weft_messages_plan *plan = weft_as_messages_plan(base);
    *problem = base->analysis.problem;
    if (!weft_restrict_problem(&plan->boxes, rank, round, problem))
        return false;
    WEFT_FOR_EACH (operand, weft_plan_get_panel_operands(plan, round)) {
        weft_view panel;
        weft_view_make_panel(problem, operand, &panel);
        problem->views[operand] = panel;
    }
    return true;
}

/* Rounds with the same operands in panels share the job planned for the largest of them. */
static weft_status plan_round_jobs(weft_messages_plan *plan, const weft_machine *machine)
{
    struct {
        int64_t round;
        double volume;
    } largest[1 << WEFT_OPERANDS] = {{0}};
    weft_problem problem;
    for (int64_t round = 0; round < plan->boxes.rounds; round++) {
        if (!get_local_problem(&plan->base, machine->rank, round, &problem))
            continue;
        int64_t lengths[WEFT_MAX_INDICES];
        weft_problem_get_lengths(&problem, lengths);
        const double volume = weft_get_volume(weft_bitset_first_n(problem.index_count), lengths);
        const weft_bitset panels = weft_plan_get_panel_operands(plan, round);
        if (volume > largest[panels].volume) {
            largest[panels].round = round;
            largest[panels].volume = volume;
        }
    }
    for (weft_bitset panels = 0; panels < 1 << WEFT_OPERANDS; panels++)
        if (largest[panels].volume > 0 &&
            get_local_problem(&plan->base, machine->rank, largest[panels].round, &problem))
            WEFT_TRY(
                weft_plan_create_job(&plan->base, &problem, (weft_planner_hints){0}, machine, &plan->jobs[panels]));
    for (int64_t round = 0; round < plan->boxes.rounds; round++)
        if (get_local_problem(&plan->base, machine->rank, round, &problem)) {
            weft_job job;
            weft_job_init_from_template(&job, &problem, plan->jobs[weft_plan_get_panel_operands(plan, round)]);
            weft_job_measure_workspace(&job, &plan->base.job_workspace);
        }
    return WEFT_OK;
}

/* Whether this rank alone writes its local array of the output, in place and each element in one round. */
static bool writes_output_once(const weft_messages_plan *plan)
{
    const weft_redist *output = &plan->redists[WEFT_OUTPUT];
    WEFT_FOR_EACH (i, weft_problem_get_summed(&plan->base.analysis.problem))
        if (weft_blocking_count_panels(&plan->partition.blockings[i]) > 1)
            return false;
    return !plan->base.reduces_output && output->panel_bytes == 0 && output->receive_bytes == 0;
}

static weft_status plan_reduction(weft_messages_plan *plan, const weft_machine *machine)
{
    const int64_t element_size = weft_type_get_size(plan->base.signature.type);
    const weft_collective_task task = {WEFT_ALLREDUCE, weft_plan_get_local_bytes(&plan->base, WEFT_OUTPUT),
                                       .element_size = element_size};
    const weft_status status =
        weft_collective_plan_build(&plan->reduction, machine->coll_config, machine->ranks, machine->rank, task);
    plan->base.metadata_bytes += weft_schedule_get_metadata_bytes(&plan->reduction.schedule);
    return status;
}

static void choose_partition(weft_messages_plan *plan, weft_planner_hints hints, const weft_machine *machine)
{
    const weft_problem *problem = &plan->base.analysis.problem;
    if (hints.strategy) {
        weft_strategy_get_partition(hints.strategy, problem, &plan->partition);
        return;
    }
    weft_machine panel_machine = *machine;
    if (plan->base.is_for_devices && panel_machine.panel_size == 0)
        panel_machine.panel_size = weft_min(machine->devices.min_limit / 32 + 1, MAX_DEVICE_PANEL_BYTES);
    weft_candidate best;
    weft_partition_search(problem, hints.receivers, &panel_machine, &(weft_candidate_list){&best, .capacity = 1});
    plan->partition = best.partition;
}

/* The shared-memory channel and the copy steps of a collective need host memory. */
static bool has_only_messages(const weft_redist *redist)
{
    for (const weft_round *round = redist->rounds; round < redist->rounds + redist->boxes.rounds; round++)
        for (int s = 0; s < round->schedule.step_count; s++) {
            const weft_step_kind kind = round->schedule.steps[s].kind;
            if (kind == WEFT_STEP_PUBLISH || kind == WEFT_STEP_FETCH || kind == WEFT_STEP_COPY)
                return false;
        }
    return true;
}

static weft_status plan_messages(weft_execution_plan *base, weft_planner_hints hints, const weft_machine *machine)
{
    weft_messages_plan *plan = (weft_messages_plan *)base;
    const bool has_device = base->is_for_devices && machine->devices.limit > 0;
    const weft_problem *problem = &base->analysis.problem;
    const bool *receivers = hints.receivers;
    choose_partition(plan, hints, machine);
    plan->boxes = weft_partition_get_boxes(&plan->partition);
    base->round_count = plan->boxes.rounds;
    base->reduces_output = !receivers && weft_layout_is_fully_replicated(&base->layouts[WEFT_OUTPUT], machine->ranks);
    WEFT_FOR_EACH (operand, weft_problem_get_operands(problem)) {
        if (weft_is_stationary(&plan->partition, operand))
            continue;
        plan->redistributed |= weft_bitset_single(operand);
        WEFT_TRY(weft_redist_init(
            &plan->redists[operand], problem, operand, plan->boxes,
            (weft_redist_options){machine->rank, machine->coll_config, has_device, machine->check_memory}));
        base->metadata_bytes += plan->redists[operand].metadata_bytes;
        if (has_device && machine->devices.is_reached_by_mpi && has_only_messages(&plan->redists[operand]))
            plan->sent_from_device |= weft_bitset_single(operand);
    }
    if (base->reduces_output)
        WEFT_TRY(plan_reduction(plan, machine));
    /* Receivers unpack different elements in place. Adding to zeros gives all the same sign of zero. */
    const bool unpacks_input = receivers && !weft_shape_is_nonsymmetric(&base->layouts[0].shape);
    base->fuses_beta = base->analysis.covers_output && writes_output_once(plan) && !unpacks_input;
    return plan_round_jobs(plan, machine);
}

static void finalize_plan(weft_execution_plan *base)
{
    weft_messages_plan *plan = (weft_messages_plan *)base;
    for (int panels = 0; panels < 1 << WEFT_OPERANDS; panels++)
        free(plan->jobs[panels]);
    WEFT_FOR_EACH (operand, plan->redistributed)
        weft_redist_finalize(&plan->redists[operand]);
    weft_schedule_finalize(&plan->reduction.schedule);
}

int64_t weft_round_workspace_init(weft_round_workspace *workspace, const weft_messages_plan *plan,
                                  weft_execution_mode execution_mode, weft_workspace_allocators *allocators)
{
    const bool is_resident = execution_mode == WEFT_ON_DEVICE;
    weft_bump_allocator *panels = is_resident ? &allocators->device : &allocators->host;
    int64_t scatter_bytes = 0;
    *workspace = (weft_round_workspace){0};
    WEFT_FOR_EACH (operand, plan->redistributed) {
        const weft_redist *redist = &plan->redists[operand];
        weft_bump_allocator *messages =
            !is_resident || weft_bitset_test(plan->sent_from_device, operand) ? panels : &allocators->pinned;
        workspace->operands[operand].panels[0] = weft_bump_allocate(panels, redist->panel_bytes);
        workspace->operands[operand].panels[1] =
            weft_bump_allocate(panels, redist->panel_count > 1 ? redist->panel_bytes : 0);
        workspace->operands[operand].send_buffer = weft_bump_allocate(messages, redist->send_bytes);
        workspace->operands[operand].receive_buffer = weft_bump_allocate(messages, redist->receive_bytes);
        scatter_bytes = weft_max(scatter_bytes, redist->scatter_bytes);
    }
    /* Never empty: without a buffer, a copy would only be measured. */
    workspace->scatter_vectors = weft_bump_allocate(&allocators->host, weft_max(1, scatter_bytes));
    const int64_t output_bytes = plan->base.reduces_output ? weft_plan_get_local_bytes(&plan->base, WEFT_OUTPUT) : 0;
    workspace->partial_output = weft_bump_allocate(&allocators->host, output_bytes);
    workspace->partial_sums = is_resident ? weft_bump_allocate(panels, output_bytes) : workspace->partial_output;
    workspace->reduction_scratch = weft_bump_allocate(&allocators->host, plan->reduction.scratch_bytes);
    return scatter_bytes;
}

static int64_t measure_workspace(const weft_execution_plan *base, weft_execution_mode execution_mode,
                                 weft_workspace_allocators *allocators)
{
    weft_round_workspace workspace;
    return weft_round_workspace_init(&workspace, weft_as_messages_plan(base), execution_mode, allocators);
}

static const weft_schedule *get_schedule(const weft_execution_plan *base, int operand, int64_t round)
{
    const weft_messages_plan *plan = weft_as_messages_plan(base);
    if (round == base->round_count)
        return operand == WEFT_OUTPUT ? &plan->reduction.schedule : NULL;
    return weft_bitset_test(plan->redistributed, operand) ? &plan->redists[operand].rounds[round].schedule : NULL;
}

static void estimate_plan(const weft_execution_plan *base, const weft_machine *machine, weft_plan_estimate *estimate)
{
    const weft_partition *partition = &weft_as_messages_plan(base)->partition;
    weft_partition_model model;
    weft_partition_model_init(&model, &base->analysis.problem, machine, WEFT_FINE_SAMPLE);
    const weft_cost cost = weft_partition_estimate_cost(partition, &model);
    *estimate = (weft_plan_estimate){cost.cycles - cost.traffic_penalty, weft_partition_get_active_ranks(partition),
                                     *partition};
    weft_partition_merge_axes(&estimate->partition);
}

static void describe_plan(const weft_execution_plan *plan, weft_string_buffer *text)
{
    const weft_partition *partition = &weft_as_messages_plan(plan)->partition;
    weft_string_append(text, "messages in %" PRId64 " rounds", plan->round_count);
    WEFT_FOR_EACH (operand, weft_signature_get_operands(&plan->signature))
        weft_string_append(text, ", %c %s", 'A' + operand, weft_is_stationary(partition, operand) ? "stays" : "moves");
    for (int i = 0; i < partition->problem->index_count; i++) {
        const int ranks = weft_chain_get_physical_size(&partition->chains[i], &partition->grid);
        const int64_t panels = weft_blocking_count_panels(&partition->blockings[i]);
        if (ranks == 1 && panels == 1)
            continue;
        weft_string_append(text, "; ");
        weft_describe_index(plan, i, text);
        if (ranks > 1)
            weft_string_append(text, " over %d ranks", ranks);
        if (panels > 1)
            weft_string_append(text, " in %" PRId64 " panels", panels);
    }
    const weft_job *job = NULL;
    for (int panels = (1 << WEFT_OPERANDS) - 1; panels >= 0 && !job; panels--)
        job = weft_as_messages_plan(plan)->jobs[panels];
    weft_describe_kernel(plan, job, text);
}

static void get_strategy(const weft_execution_plan *base, weft_strategy *strategy)
{
    weft_strategy_set_partition(strategy, &weft_as_messages_plan(base)->partition);
}

static weft_status list_strategies(const weft_problem *problem, int workers, const weft_machine *machine,
                                   weft_strategy *strategies, int capacity, int *count)
{
    (void)workers;
    weft_candidate_list list = {weft_allocate(capacity, sizeof *list.candidates), .capacity = capacity};
    if (!list.candidates)
        return WEFT_ERROR_MEMORY;
    weft_partition_search(problem, NULL, machine, &list);
    for (*count = 0; *count < list.count; ++*count)
        weft_strategy_set_partition(&strategies[*count], &list.candidates[*count].partition);
    free(list.candidates);
    return WEFT_OK;
}

const weft_path weft_messages_path = {WEFT_PATH_MESSAGES,
                                      "messages",
                                      sizeof(weft_messages_plan),
                                      WEFT_PARTITION_STRATEGY,
                                      .sends_messages = true,
                                      is_applicable,
                                      describe_plan,
                                      plan_messages,
                                      finalize_plan,
                                      estimate_plan,
                                      get_local_problem,
                                      measure_workspace,
                                      get_schedule,
                                      get_strategy,
                                      list_strategies};
