/* A forecast is one allocation, with all of its strings. */
#include "dry_run/forecast.h"

#include "mapping/notation.h"
#include "plan/path/describe.h"

#include <math.h>
#include <stdlib.h>

/* The clock frequency that the cost model assumes. */
static const double CYCLES_PER_SECOND = 3e9;

typedef struct {
    weft_forecast forecast;
    weft_forecast_step step;
    weft_string_buffer last_text; /* each text starts after the one before */
    char texts[8 * WEFT_MAPPING_SIZE];
} forecast_record;

static weft_string_buffer *begin_next_text(forecast_record *record, const char **text)
{
    char *start = record->last_text.data ? record->last_text.data + record->last_text.length + 1 : record->texts;
    record->last_text = weft_string_init(start, (size_t)(record->texts + sizeof record->texts - start));
    *text = start;
    return &record->last_text;
}

static void describe_indices(forecast_record *record, const weft_execution_plan *plan, const weft_partition *partition)
{
    const weft_problem *problem = &plan->analysis.problem;
    weft_grid_print(&partition->grid, begin_next_text(record, &record->step.grid));
    record->step.index_count = problem->index_count;
    for (int i = 0; i < problem->index_count; i++) {
        const weft_index *index = &problem->indices[i];
        weft_forecast_index *result = &record->step.indices[i];
        weft_describe_index(plan, i, begin_next_text(record, &result->labels));
        weft_chain_print(&partition->chains[i], begin_next_text(record, &result->chain));
        result->ways = weft_chain_get_physical_size(&partition->chains[i], &partition->grid);
        result->length = weft_index_get_length(index);
        result->panels = weft_blocking_count_panels(&partition->blockings[i]);
    }
}

static void describe_step(forecast_record *record, const weft_execution_plan *plan, const char *const *names,
                          const weft_dry_run_totals *totals)
{
    record->step = (weft_forecast_step){
        plan->path->name, .stored = totals->is_stored, .working_ranks = totals->estimate.active_ranks.count,
        .rounds = plan->round_count, .seconds = totals->estimate.cycles / CYCLES_PER_SECOND};
    char description[WEFT_MESSAGE_SIZE];
    weft_string_buffer text = weft_string_init(description, sizeof description);
    plan->path->describe(plan, &text);
    weft_string_append(begin_next_text(record, &record->step.description), "%s", description);
    WEFT_FOR_EACH (operand, weft_signature_get_operands(&plan->signature)) {
        weft_forecast_operand *result = &record->step.operands[record->step.operand_count++];
        result->name = names[operand];
        weft_string_append(begin_next_text(record, &result->labels), "%s", plan->labels[operand]);
        weft_layout_print(&plan->layouts[operand], begin_next_text(record, &result->mapping));
        result->block_bytes = weft_plan_get_local_bytes(plan, operand);
        result->max_bytes_received = totals->max_traffic.by_operand[operand];
    }
    describe_indices(record, plan, &totals->estimate.partition);
}

static int64_t round_to_bytes(double bytes)
{
    return bytes < 0x1p63 ? llround(bytes) : WEFT_SATURATED_SIZE;
}

/* A unit that contains all ranks is reported as "machine", unless it is a single node. */
static void list_levels(weft_forecast *forecast, const weft_topology *topology, const weft_dry_run_totals *totals)
{
    static const char *const names[WEFT_TRAFFIC_LEVEL_COUNT] = {"node", "group", "island", "machine"};
    double internode_bytes = 0;
    for (int level = 0, lower_unit_count = topology->ranks; level < WEFT_TRAFFIC_LEVEL_COUNT; level++) {
        const int unit_count =
            WEFT_UNIT_NODE + level < WEFT_UNIT_KIND_COUNT ? topology->unit_counts[WEFT_UNIT_NODE + level] : 1;
        if (unit_count < lower_unit_count)
            forecast->levels[forecast->level_count++] =
                (weft_forecast_level){names[unit_count == 1 && level > 0 ? WEFT_TRAFFIC_LEVEL_COUNT - 1 : level],
                                      round_to_bytes(totals->by_level[level])};
        internode_bytes += level > 0 ? totals->by_level[level] : 0;
        lower_unit_count = unit_count;
    }
    forecast->internode_bytes = round_to_bytes(internode_bytes);
}

weft_status weft_forecast_create(const weft_dry_target *target, const char *machine_key,
                                 const weft_execution_plan *plan, const char *const *names,
                                 const weft_dry_run_totals *totals, weft_forecast **forecast)
{
    forecast_record *record = weft_allocate(1, sizeof *record);
    if (!record)
        return WEFT_ERROR_MEMORY;
    const weft_topology *topology = &target->topology;
    const int64_t limit = target->settings.memory_limit;
    describe_step(record, plan, names, totals);
    record->forecast = (weft_forecast){topology->ranks,
                                       topology->unit_counts[WEFT_UNIT_NODE],
                                       topology->max_unit_sizes[WEFT_UNIT_NODE],
                                       .memory_limit = limit < WEFT_SATURATED_SIZE ? limit : 0,
                                       .planned_ranks = totals->planned_rank_count,
                                       .step_count = 1,
                                       .steps = &record->step,
                                       .max_bytes_received = totals->max_bytes_received,
                                       .peak_bytes = totals->peak_bytes,
                                       .tensor_bytes = totals->tensor_bytes,
                                       .seconds = record->step.seconds,
                                       .planning_seconds = totals->planning_seconds};
    weft_string_append(begin_next_text(record, &record->forecast.machine), "%s", machine_key);
    list_levels(&record->forecast, topology, totals);
    *forecast = &record->forecast;
    return WEFT_OK;
}

void weft_forecast_destroy(weft_forecast *forecast)
{
    free(forecast);
}
