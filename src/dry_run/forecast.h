/* Converts the totals of a dry run to the public weft_forecast. */
#ifndef WEFT_DRY_RUN_FORECAST_H
#define WEFT_DRY_RUN_FORECAST_H

#include "dry_run/target.h"
#include "plan/counters.h"

/* Sums and maxima over the sampled ranks. */
typedef struct {
    int planned_rank_count;
    weft_traffic_counters max_traffic; /* by operand */
    double by_level[WEFT_TRAFFIC_LEVEL_COUNT];
    int64_t max_bytes_received, peak_bytes, tensor_bytes;
    double planning_seconds;
    bool is_stored;              /* the strategy was imported */
    weft_plan_estimate estimate; /* from the plan of rank 0 */
} weft_dry_run_totals;

/* `plan` is that of rank 0, and `names` are those of its operands. */
weft_status weft_forecast_create(const weft_dry_target *target, const char *machine_key,
                                 const weft_execution_plan *plan, const char *const *names,
                                 const weft_dry_run_totals *totals, weft_forecast **forecast);

#endif
