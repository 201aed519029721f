/* Sums the bytes of a plan's schedules, and queries its path's cost estimate. */
#include "plan/counters.h"

static void add_schedule(weft_traffic_counters *counters, int operand, const weft_schedule *schedule,
                         const weft_topology *topology, int rank)
{
    counters->by_operand[operand] += schedule->bytes_received;
    for (int s = 0; s < schedule->step_count; s++) {
        const weft_step *step = &schedule->steps[s];
        if (step->kind != WEFT_STEP_RECEIVE && step->kind != WEFT_STEP_FETCH)
            continue;
        int kind = WEFT_UNIT_NODE;
        while (kind < WEFT_UNIT_KIND_COUNT && topology->unit_of[kind][rank] != topology->unit_of[kind][step->peer])
            kind++;
        counters->by_level[kind - WEFT_UNIT_NODE] += step->bytes;
    }
}

weft_traffic_counters weft_plan_count_traffic(const weft_execution_plan *plan, const weft_topology *topology, int rank)
{
    weft_traffic_counters counters = {0};
    for (int operand = 0; operand < WEFT_OPERANDS; operand++)
        counters.by_level[0] += counters.by_operand[operand] = plan->remote_access_bytes[operand];
    for (int operand = 0; plan->path->get_schedule && operand < WEFT_OPERANDS; operand++)
        for (int64_t round = 0; round <= plan->round_count; round++) {
            const weft_schedule *schedule = plan->path->get_schedule(plan, operand, round);
            if (schedule)
                add_schedule(&counters, operand, schedule, topology, rank);
        }
    return counters;
}

void weft_plan_estimate_cost(const weft_execution_plan *plan, const weft_machine *machine, weft_plan_estimate *estimate)
{
    const weft_machine limited_machine = weft_machine_limit_workspace(*machine, plan->workspace_limit);
    *estimate = (weft_plan_estimate){0};
    weft_partition_init(&estimate->partition, &plan->analysis.problem, plan->ranks);
    if (plan->path->estimate)
        plan->path->estimate(plan, &limited_machine, estimate);
}
