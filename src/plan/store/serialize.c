/* Serializes a strategy, omitting fields that have their default values. */
#include "plan/store/serialize.h"

#include "mapping/notation.h"

#include <inttypes.h>

const char *const weft_method_names[3] = {"copy", "stream", "product"};
const char *const weft_device_names[2] = {"cpu", "cuda"};

static void print_pair_name(const weft_analysis *analysis, weft_bitset indices, weft_string_buffer *text)
{
    weft_string_append(text, "%s", text->length > 0 ? " " : "");
    weft_indices_print(analysis, indices, text);
    weft_string_append(text, "=");
}

static void print_count(const weft_analysis *analysis, weft_bitset indices, int64_t count, weft_string_buffer *text)
{
    print_pair_name(analysis, indices, text);
    weft_string_append(text, "%" PRId64, count);
}

static void print_partition(weft_field field, const weft_strategy *strategy, const weft_analysis *analysis,
                            weft_string_buffer *text)
{
    const weft_partition *partition = &strategy->partition;
    if (field == WEFT_FIELD_GRID)
        weft_grid_print(&partition->grid, text);
    if (field == WEFT_FIELD_IN_STEP && partition->lockstep_ranks > 1)
        weft_string_append(text, "%d", partition->lockstep_ranks);
    for (int position = 0; position < analysis->problem.index_count; position++) {
        const int i = field == WEFT_FIELD_PANELS ? partition->round_order[position] : position;
        const weft_panel_blocking *blocking = &partition->blockings[i];
        const int64_t panels = weft_blocking_count_panels(blocking);
        if (field == WEFT_FIELD_CHAINS && partition->chains[i].axis_count > 0) {
            print_pair_name(analysis, weft_bitset_single(i), text);
            weft_chain_print(&partition->chains[i], text);
        } else if (field == WEFT_FIELD_PANELS && panels > 1) {
            print_count(analysis, weft_bitset_single(i), panels, text);
        } else if (field == WEFT_FIELD_BLOCKS && blocking->block_count > 1) {
            print_count(analysis, weft_bitset_single(i), blocking->block_length, text);
        } else if (field == WEFT_FIELD_STARTS && panels > 1 && strategy->start_operands[i] != WEFT_NO_START_OPERAND) {
            print_pair_name(analysis, weft_bitset_single(i), text);
            weft_string_append(text, "%s", weft_field_names[WEFT_FIELD_OPERAND + strategy->start_operands[i]]);
        }
    }
}

static void print_job(weft_field field, const weft_job_strategy *job, const weft_analysis *analysis,
                      weft_string_buffer *text)
{
    const weft_tiling *tiling = &job->tiling;
    if (field == WEFT_FIELD_CUTS)
        for (const weft_index_split *split = job->partition.splits;
             split < job->partition.splits + job->partition.split_count; split++)
            print_count(analysis, split->indices, split->part_count, text);
    if (field == WEFT_FIELD_METHOD)
        weft_string_append(text, "%s%s%s", weft_method_names[tiling->method],
                           tiling->exceeds_cache ? " beyond_cache" : "", tiling->uses_blas ? " blas" : "");
    if (field == WEFT_FIELD_LEAD && tiling->vector_index_count > 1)
        weft_string_append(text, "%d", tiling->vector_index_count);
    if (field != WEFT_FIELD_TILES)
        return;
    for (const uint8_t *i = tiling->kernel_order; i < tiling->kernel_order + tiling->count; i++)
        print_count(analysis, weft_bitset_single(*i), tiling->lengths[*i], text);
    const weft_problem *problem = &analysis->problem;
    WEFT_FOR_EACH (i, weft_bitset_first_n(problem->index_count) & ~weft_problem_get_kernel_indices(problem))
        print_count(analysis, weft_bitset_single(i), tiling->lengths[i], text);
}

static void print_field(weft_field field, const weft_strategy *strategy, const weft_analysis *analysis,
                        weft_string_buffer *text)
{
    if (field == WEFT_FIELD_DEVICE)
        weft_string_append(text, "%s", weft_device_names[strategy->is_for_devices]);
    else if (field == WEFT_FIELD_PATH)
        weft_string_append(text, "%s", weft_paths[strategy->path]->name);
    else if (field == WEFT_FIELD_WORKSPACE && strategy->workspace_limit > 0)
        weft_string_append(text, "%" PRId64, strategy->workspace_limit);
    else if (weft_paths[strategy->path]->strategy_kind == WEFT_PARTITION_STRATEGY)
        print_partition(field, strategy, analysis, text);
    else if (weft_paths[strategy->path]->strategy_kind == WEFT_JOB_STRATEGY)
        print_job(field, &strategy->job, analysis, text);
}

weft_status weft_strategy_serialize(weft_record *record, const weft_strategy *strategy, const weft_signature *signature)
{
    if (weft_strategy_count_rounds(strategy) > WEFT_MAX_STORED_ROUNDS)
        return WEFT_FAIL(WEFT_ERROR_UNSUPPORTED, "a stored strategy has at most %d rounds", WEFT_MAX_STORED_ROUNDS);
    weft_analysis analysis;
    weft_labels_analyze(&analysis, signature);
    weft_strategy normalized = *strategy;
    if (weft_paths[strategy->path]->strategy_kind == WEFT_PARTITION_STRATEGY) {
        normalized.partition.problem = &analysis.problem;
        weft_partition_merge_axes(&normalized.partition);
    }
    for (int field = WEFT_KEY_FIELDS; field < WEFT_FIELD_COUNT; field++) {
        char value[WEFT_VALUE_SIZE];
        weft_string_buffer text = weft_string_init(value, sizeof value);
        print_field((weft_field)field, &normalized, &analysis, &text);
        WEFT_TRY(weft_record_set(record, (weft_field)field, &text));
    }
    return WEFT_OK;
}
