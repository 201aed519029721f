/* Trials are interleaved, so that drift in the machine's speed affects all candidates equally. A candidate's
 * time is the minimum over its trials of the maximum over the ranks, so all ranks choose the same one. */
#include "contract/autotune.h"

#include "plan/store/serialize.h"

#include <stdlib.h>

enum { TRIAL_COUNT = 3, MIN_TRIAL_NANOSECONDS = 2000000, MAX_RUNS_PER_TRIAL = 1000 };

typedef struct {
    weft_call *call;
    weft_execution execution;
    int candidate_count;
    weft_plan_instance *candidates[WEFT_MAX_SEARCH_CANDIDATES]; /* the planner's first */
    int64_t nanoseconds[WEFT_MAX_SEARCH_CANDIDATES];            /* of one run; WEFT_SATURATED_SIZE if it cannot run */
} autotuner;

static weft_status create_candidates(autotuner *tuner, const weft_signature *signature)
{
    weft_world *world = tuner->execution.world;
    const weft_machine machine = weft_world_get_machine(world, 0);
    weft_strategy *strategies = weft_allocate(world->settings.search, sizeof *strategies);
    weft_status status = strategies ? weft_list_candidate_strategies(signature, &machine, strategies,
                                                                     world->settings.search, &tuner->candidate_count)
                                    : WEFT_ERROR_MEMORY;
    for (int i = 0; i < tuner->candidate_count && status == WEFT_OK; i++)
        status = weft_planner_create_plan(world, signature, (weft_planner_hints){.strategy = &strategies[i]},
                                          &tuner->candidates[i]);
    free(strategies);
    return status;
}

static int64_t time_trial(autotuner *tuner, weft_plan_instance *candidate, int64_t run_count)
{
    weft_world *world = tuner->execution.world;
    const weft_workspace_size workspace_size = weft_plan_get_workspace_size(candidate->plan, WEFT_ON_HOST);
    if (candidate->plan->round_count > WEFT_MAX_STORED_ROUNDS ||
        weft_world_agree(world, tuner->call, WEFT_OK, workspace_size) != WEFT_OK)
        return WEFT_SATURATED_SIZE;
    tuner->execution.instance = candidate;
    tuner->execution.plan = candidate->plan;
    const double start = MPI_Wtime();
    for (int64_t run = 0; run < run_count; run++) {
        weft_execute(&tuner->execution);
        weft_comm_barrier(&world->comm);
    }
    int64_t negated_time = -(int64_t)(1e9 * (MPI_Wtime() - start));
    weft_comm_allreduce_min(&world->comm, &negated_time, 1);
    return weft_max(1, -negated_time / run_count);
}

/* Trial 0 also warms up the memory, and calibrates run_count. */
static void run_trials(autotuner *tuner)
{
    for (int trial = 0; trial <= TRIAL_COUNT; trial++)
        for (int i = 0; i < tuner->candidate_count; i++) {
            const int64_t min_time = trial == 0 ? WEFT_SATURATED_SIZE : tuner->nanoseconds[i];
            const int64_t run_count = weft_min(MAX_RUNS_PER_TRIAL, weft_ceil_div(MIN_TRIAL_NANOSECONDS, min_time));
            tuner->nanoseconds[i] = weft_min(min_time, time_trial(tuner, tuner->candidates[i], run_count));
        }
}

/* Returns false if a scratch output with the same layout and sharing cannot be allocated. */
static bool time_candidates(autotuner *tuner)
{
    weft_world *world = tuner->execution.world;
    const weft_signature *signature = &tuner->candidates[0]->plan->signature;
    weft_tensor *scratch_output;
    if (weft_tensor_allocate(world, tuner->call, signature->type, signature->layouts[WEFT_OUTPUT], &scratch_output) !=
        WEFT_OK)
        return false;
    const bool has_same_sharing = scratch_output->dense->shared_base || !signature->shared;
    if (has_same_sharing) {
        weft_profile *profile = world->profile;
        world->profile = NULL; /* trials count as planning, not as the operation's work */
        tuner->execution.operands[WEFT_OUTPUT] = weft_tensor_get_memory(scratch_output);
        run_trials(tuner);
        world->profile = profile;
    }
    weft_comm_barrier(&world->comm);
    weft_tensor_destroy(scratch_output);
    return has_same_sharing && tuner->nanoseconds[0] < WEFT_SATURATED_SIZE;
}

static int choose_best_candidate(autotuner *tuner, weft_string_buffer *detail)
{
    if (tuner->candidate_count == 1 || !time_candidates(tuner)) {
        weft_string_append(detail,
                           tuner->candidate_count == 1 ? "there is one candidate" : "there was no memory to time it");
        return 0;
    }
    int best_index = 0;
    for (int i = 1; i < tuner->candidate_count; i++)
        best_index = tuner->nanoseconds[i] < tuner->nanoseconds[best_index] ? i : best_index;
    weft_string_append(detail, "the best of %d candidates took %.6g ms, and the planner's %.6g ms",
                       tuner->candidate_count, 1e-6 * (double)tuner->nanoseconds[best_index],
                       1e-6 * (double)tuner->nanoseconds[0]);
    return best_index;
}

static weft_status pin_best_strategy(autotuner *tuner, const weft_signature *signature)
{
    weft_store *store = &tuner->execution.world->store;
    WEFT_TRY(weft_agree(tuner->call, create_candidates(tuner, signature)));
    char detail[WEFT_MESSAGE_SIZE];
    weft_string_buffer text = weft_string_init(detail, sizeof detail);
    const int best_index = choose_best_candidate(tuner, &text);
    weft_store_entry *entry;
    const weft_status status =
        weft_agree(tuner->call, weft_store_prepare_entry(store, tuner->candidates[best_index]->plan, detail, &entry));
    if (status == WEFT_OK)
        weft_store_pin_entry(store, entry);
    else
        weft_store_entry_destroy(entry);
    return status;
}

weft_status weft_autotune(weft_call *call, const weft_execution *execution, bool *has_tuned)
{
    weft_world *world = execution->world;
    const weft_execution_plan *plan = execution->plan;
    *has_tuned = false;
    if (execution->instance->is_stored || plan->path->is_elementwise || weft_signature_has_boxes(&plan->signature) ||
        plan->round_count > WEFT_MAX_STORED_ROUNDS || world->store.pinned.count == WEFT_MAX_STORE_ENTRIES)
        return WEFT_OK;
    WEFT_PROFILE_REGION(world->profile, WEFT_PROFILE_PLAN);
    bool is_pinned;
    WEFT_TRY(weft_agree(call, weft_store_find(&world->store, &plan->signature, NULL, &is_pinned)));
    if (is_pinned)
        return WEFT_OK;
    *has_tuned = true;
    autotuner tuner = {call, .execution = *execution};
    tuner.execution.alpha = weft_scalar_from_real(1);
    tuner.execution.beta = weft_scalar_from_real(!weft_scalar_equals(execution->beta, 0));
    const weft_status status = pin_best_strategy(&tuner, &plan->signature);
    for (int i = 0; i < tuner.candidate_count; i++)
        weft_plan_instance_destroy(tuner.candidates[i]);
    return status;
}
