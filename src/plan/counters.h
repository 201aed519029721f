/* The traffic and the estimated cost of a plan, computed without executing it. */
#ifndef WEFT_PLAN_COUNTERS_H
#define WEFT_PLAN_COUNTERS_H

#include "mapping/topology.h"
#include "plan/execution_plan.h"

/* The level of a transfer is the smallest unit that contains both ranks: node, group, island or machine. */
enum { WEFT_TRAFFIC_LEVEL_COUNT = WEFT_UNIT_KIND_COUNT - WEFT_UNIT_NODE + 1 };

/* The bytes that one rank receives, or reads in shared memory, from other ranks. */
typedef struct {
    int64_t by_operand[WEFT_OPERANDS], by_level[WEFT_TRAFFIC_LEVEL_COUNT];
} weft_traffic_counters;

weft_traffic_counters weft_plan_count_traffic(const weft_execution_plan *plan, const weft_topology *topology, int rank);

void weft_plan_estimate_cost(const weft_execution_plan *plan, const weft_machine *machine,
                             weft_plan_estimate *estimate);

#endif
