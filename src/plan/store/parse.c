/* Parses a strategy, which may have been edited by hand. Rejects what the kernels or schedules cannot
 * execute, but not what is merely slow. */
#include "plan/store/serialize.h"

#include "mapping/notation.h"
#include "plan/workspace.h"

#include <inttypes.h>
#include <string.h>

/* BLAS counts a tile's rows in an int. */
enum { MAX_TILE_BYTES = 1 << 30 };

typedef struct {
    weft_record *record;
    const weft_analysis *analysis;
    const weft_problem *problem;
    int rank_count, worker_count;
    weft_strategy *strategy;
    weft_bitset used_axes;
    int order_count; /* of the indices that a line has listed so far */
    uint8_t index_order[WEFT_MAX_INDICES];
} strategy_parser;

static weft_status fail_unknown_index(const strategy_parser *parser, const char *name)
{
    char expected[WEFT_MESSAGE_SIZE / 2];
    weft_string_buffer text = weft_string_init(expected, sizeof expected);
    for (int i = 0; i < parser->problem->index_count; i++) {
        weft_string_append(&text, "%s", i > 0 ? ", " : "");
        weft_indices_print(parser->analysis, weft_bitset_single(i), &text);
    }
    return WEFT_PARSE_ERROR("\"%.40s\" is not an index; the operation has %s", name,
                            text.length > 0 ? expected : "none");
}

/* The indices whose labels form `name`. */
static weft_status find_indices(const strategy_parser *parser, const char *name, weft_bitset *indices)
{
    int label_count = 0;
    *indices = 0;
    char label;
    const char *next = name;
    for (; weft_label_parse(&next, &label); label_count++)
        for (int i = 0; i < parser->problem->index_count; i++)
            if (memchr(&parser->analysis->labels[parser->problem->indices[i].first_label], label,
                       (size_t)parser->problem->indices[i].size))
                *indices |= weft_bitset_single(i);
    WEFT_FOR_EACH (i, *indices)
        label_count -= parser->problem->indices[i].size;
    return *next || label_count != 0 ? fail_unknown_index(parser, name) : WEFT_OK;
}

static weft_status append_listed_index(strategy_parser *parser, weft_bitset indices, weft_bitset seen_indices,
                                       const char *name)
{
    if (weft_bitset_count(indices) > 1)
        return fail_unknown_index(parser, name);
    if (seen_indices & indices)
        return WEFT_PARSE_ERROR("index %s is listed twice", name);
    parser->index_order[parser->order_count++] = (uint8_t)weft_bitset_find_next(indices, 0);
    return WEFT_OK;
}

typedef weft_status pair_reader(strategy_parser *parser, weft_bitset indices, const weft_name_value *pair);

static weft_status read_pairs(strategy_parser *parser, weft_field field, pair_reader *read)
{
    const char *next = weft_record_get(parser->record, field);
    weft_bitset seen_indices = 0, indices;
    parser->order_count = 0;
    for (weft_name_value pair; weft_has_token(&next); seen_indices |= indices) {
        WEFT_TRY(weft_parse_name_value(&next, &pair));
        WEFT_TRY(find_indices(parser, pair.name, &indices));
        if (field != WEFT_FIELD_CUTS) /* only a split may name several indices, or repeat one */
            WEFT_TRY(append_listed_index(parser, indices, seen_indices, pair.name));
        WEFT_TRY(read(parser, indices, &pair));
    }
    WEFT_FOR_EACH (i, weft_bitset_first_n(parser->problem->index_count) & ~seen_indices)
        parser->index_order[parser->order_count++] = (uint8_t)i;
    return WEFT_OK;
}

/* Leaves *number unchanged if the field is absent. */
static weft_status read_optional_count(const strategy_parser *parser, weft_field field, int64_t min, int64_t max,
                                       int64_t *number)
{
    const char *value = weft_record_get(parser->record, field);
    return *value ? weft_parse_count(value, weft_field_names[field], min, max, number) : WEFT_OK;
}

/* ---- WEFT_PARTITION_STRATEGY ---- */

static weft_status read_chain(strategy_parser *parser, weft_bitset indices, const weft_name_value *pair)
{
    weft_partition *partition = &parser->strategy->partition;
    const int i = weft_bitset_find_next(indices, 0);
    const weft_index *index = &parser->problem->indices[i];
    weft_chain *chain = &partition->chains[i];
    if (weft_chain_parse(chain, &partition->grid, &parser->used_axes, pair->value) != WEFT_OK)
        return WEFT_PARSE_ERROR("%s=%s: %s", pair->name, pair->value, weft_last_error());
    if (chain->virtual_size > 1)
        return WEFT_PARSE_ERROR("the chain of %s has a virtual link; use panels for that", pair->name);
    if (chain->block_length > 1 && index->size > 1)
        return WEFT_PARSE_ERROR("%s is a packed index, so its block length must be 1", pair->name);
    const int64_t min_block_length =
        weft_ceil_div(index->range.count, weft_chain_get_physical_size(chain, &partition->grid));
    if (chain->block_length > 1 && chain->block_length < min_block_length)
        return WEFT_PARSE_ERROR("block length %" PRId64 " does not cover %s, expected at least %" PRId64,
                                chain->block_length, pair->name, min_block_length);
    chain->block_length = weft_min(chain->block_length, index->range.count);
    return WEFT_OK;
}

static weft_status read_block_length(strategy_parser *parser, weft_bitset indices, const weft_name_value *pair)
{
    weft_partition *partition = &parser->strategy->partition;
    const int i = weft_bitset_find_next(indices, 0);
    weft_panel_blocking *blocking = &partition->blockings[i];
    const int64_t local_length = weft_partition_get_range(partition, i, 0).count;
    WEFT_TRY(weft_parse_count(pair->value, pair->name, 1, local_length, &blocking->block_length));
    blocking->block_count = weft_ceil_div(local_length, blocking->block_length);
    return WEFT_OK;
}

static weft_status read_panels(strategy_parser *parser, weft_bitset indices, const weft_name_value *pair)
{
    weft_panel_blocking *blocking = &parser->strategy->partition.blockings[weft_bitset_find_next(indices, 0)];
    int64_t panels;
    WEFT_TRY(weft_parse_count(pair->value, pair->name, 1, WEFT_MAX_STORED_ROUNDS, &panels));
    if (panels % blocking->block_count != 0)
        return WEFT_PARSE_ERROR("%s has %" PRId64 " blocks, and its panels must be a multiple of that", pair->name,
                                blocking->block_count);
    blocking->part_count = panels / blocking->block_count;
    return WEFT_OK;
}

static weft_status read_start_operand(strategy_parser *parser, weft_bitset indices, const weft_name_value *pair)
{
    const int i = weft_bitset_find_next(indices, 0);
    int operand;
    WEFT_TRY(
        weft_parse_keyword(pair->value, pair->name, &weft_field_names[WEFT_FIELD_OPERAND], WEFT_OPERANDS, &operand));
    const weft_view *view = &parser->problem->views[operand];
    for (int mode = view->layout ? view->layout->shape.order - 1 : -1; mode >= 0; mode--)
        if (view->index_of[mode] == i && weft_layout_is_block_distributed(view->layout, mode)) {
            parser->strategy->start_operands[i] = operand;
            parser->strategy->partition.blockings[i].mode = mode;
            return WEFT_OK;
        }
    return WEFT_PARSE_ERROR("the mapping of %s does not distribute %s in blocks", pair->value, pair->name);
}

static weft_status read_partition(strategy_parser *parser)
{
    weft_partition *partition = &parser->strategy->partition;
    weft_partition_init(partition, parser->problem, parser->rank_count);
    for (int i = 0; i < parser->problem->index_count; i++)
        parser->strategy->start_operands[i] = WEFT_NO_START_OPERAND;
    const char *grid = weft_record_get(parser->record, WEFT_FIELD_GRID);
    if (!*grid)
        return WEFT_PARSE_ERROR("the grid is missing");
    WEFT_TRY(weft_grid_parse(&partition->grid, parser->rank_count, grid));
    WEFT_TRY(read_pairs(parser, WEFT_FIELD_CHAINS, read_chain));
    WEFT_TRY(read_pairs(parser, WEFT_FIELD_BLOCKS, read_block_length));
    WEFT_TRY(read_pairs(parser, WEFT_FIELD_STARTS, read_start_operand));
    WEFT_TRY(read_pairs(parser, WEFT_FIELD_PANELS, read_panels));
    memcpy(partition->round_order, parser->index_order, sizeof parser->index_order);
    int64_t lockstep_ranks = 1;
    if (weft_strategy_count_rounds(parser->strategy) > WEFT_MAX_STORED_ROUNDS)
        return WEFT_PARSE_ERROR("the panels make more than %d rounds", WEFT_MAX_STORED_ROUNDS);
    WEFT_TRY(read_optional_count(parser, WEFT_FIELD_IN_STEP, 1, parser->rank_count, &lockstep_ranks));
    partition->lockstep_ranks = (int)lockstep_ranks;
    return WEFT_OK;
}

/* ---- WEFT_JOB_STRATEGY ---- */

static weft_status read_split(strategy_parser *parser, weft_bitset indices, const weft_name_value *pair)
{
    weft_work_partition *work_partition = &parser->strategy->job.partition;
    int64_t part_count;
    WEFT_TRY(weft_parse_count(pair->value, pair->name, 1, WEFT_SATURATED_SIZE - 1, &part_count));
    if (weft_saturating_multiply(part_count, work_partition->workers) > parser->worker_count)
        return WEFT_PARSE_ERROR("the cuts need more workers than the %d that this path has", parser->worker_count);
    if (part_count > 1 &&
        !weft_work_partition_add_split(work_partition, parser->problem, (weft_index_split){indices, (int)part_count}))
        return WEFT_PARSE_ERROR("%s cannot be cut: name one index, or all of a symmetric group of the output "
                                "together, so that no two workers write one element",
                                pair->name);
    return weft_work_partition_fits(work_partition, parser->problem)
               ? WEFT_OK
               : WEFT_PARSE_ERROR("index %s is too short for %s parts", pair->name, pair->value);
}

static weft_status read_method(const strategy_parser *parser, weft_tiling *tiling)
{
    static const char *const flags[] = {"beyond_cache", "blas"};
    const char *next = weft_record_get(parser->record, WEFT_FIELD_METHOD);
    weft_name_value token;
    int keyword_index;
    if (!*next)
        return WEFT_PARSE_ERROR("the method is missing");
    WEFT_TRY(weft_parse_name(&next, &token));
    WEFT_TRY(weft_parse_keyword(token.name, "the method", weft_method_names, WEFT_COUNT_OF(weft_method_names),
                                &keyword_index));
    tiling->method = (weft_method)keyword_index;
    if ((tiling->method == WEFT_METHOD_COPY) != (parser->problem->input_count == 1))
        return WEFT_PARSE_ERROR("copy is the method of all sums, and of no contraction");
    while (weft_has_token(&next)) {
        if (tiling->method != WEFT_METHOD_GEMM)
            return WEFT_PARSE_ERROR("only method product takes flags");
        WEFT_TRY(weft_parse_name(&next, &token));
        WEFT_TRY(weft_parse_keyword(token.name, "the flag", flags, WEFT_COUNT_OF(flags), &keyword_index));
        *(keyword_index == 0 ? &tiling->exceeds_cache : &tiling->uses_blas) = true;
    }
    return WEFT_OK;
}

static weft_status read_tile_length(strategy_parser *parser, weft_bitset indices, const weft_name_value *pair)
{
    const int i = weft_bitset_find_next(indices, 0);
    return weft_parse_count(pair->value, pair->name, 1, weft_index_get_length(&parser->problem->indices[i]),
                            &parser->strategy->job.tiling.lengths[i]);
}

/* Appends `indices` to tiling->kernel_order, in the order of the tiles line. Returns their count. */
static int append_kernel_indices(const strategy_parser *parser, weft_bitset indices)
{
    weft_tiling *tiling = &parser->strategy->job.tiling;
    for (const uint8_t *i = parser->index_order; i < parser->index_order + parser->order_count; i++)
        if (weft_bitset_test(indices, *i))
            tiling->kernel_order[tiling->count++] = *i;
    return weft_bitset_count(indices);
}

/* The M indices are the free indices of the input that has the first free index listed. */
static weft_status order_gemm_indices(const strategy_parser *parser, weft_tiling *tiling)
{
    const weft_view *views = parser->problem->views;
    const weft_bitset common_indices = views[0].indices & views[1].indices, output = views[WEFT_OUTPUT].indices;
    const weft_bitset free_indices[2] = {views[0].indices & output & ~common_indices,
                                         views[1].indices & output & ~common_indices};
    if (free_indices[0] == 0 || free_indices[1] == 0)
        return WEFT_PARSE_ERROR("a product needs an index from each input alone in the output; use method stream");
    for (int position = parser->order_count - 1; position >= 0; position--)
        if (weft_bitset_test(free_indices[0] | free_indices[1], parser->index_order[position]))
            tiling->left_input = weft_bitset_test(free_indices[1], parser->index_order[position]);
    tiling->m_count = append_kernel_indices(parser, free_indices[tiling->left_input]);
    tiling->n_count = append_kernel_indices(parser, free_indices[!tiling->left_input]);
    tiling->k_count = append_kernel_indices(parser, common_indices & ~output);
    append_kernel_indices(parser, common_indices & output);
    return WEFT_OK;
}

/* How many leading indices of kernel_order can be fused into the vector dimension. */
static int count_fusable_indices(const strategy_parser *parser, const weft_tiling *tiling)
{
    if (tiling->method == WEFT_METHOD_COPY || tiling->count == 0)
        return (int)weft_min(tiling->count, 1);
    weft_bitset same_operand_indices = ~(weft_bitset)0;
    for (const weft_view *view = parser->problem->views; view < parser->problem->views + WEFT_OPERANDS; view++)
        same_operand_indices &=
            weft_bitset_test(view->indices, tiling->kernel_order[0]) ? view->indices : ~view->indices;
    int count = 1;
    while (count < tiling->count && weft_bitset_test(same_operand_indices, tiling->kernel_order[count]))
        count++;
    return count;
}

static weft_status check_tiles(const strategy_parser *parser, const weft_tiling *tiling)
{
    WEFT_FOR_EACH (operand, weft_problem_get_operands(parser->problem)) {
        int64_t bytes = weft_type_get_size(parser->problem->type);
        WEFT_FOR_EACH (i, parser->problem->views[operand].indices & weft_problem_get_kernel_indices(parser->problem))
            bytes = weft_saturating_multiply(bytes, tiling->lengths[i]);
        if (bytes > MAX_TILE_BYTES)
            return WEFT_PARSE_ERROR("a tile of %s has %s, expected at most %s",
                                    weft_field_names[WEFT_FIELD_OPERAND + operand], weft_format_bytes(bytes).text,
                                    weft_format_bytes(MAX_TILE_BYTES).text);
    }
    return WEFT_OK;
}

static weft_status read_job(strategy_parser *parser)
{
    weft_tiling *tiling = &parser->strategy->job.tiling;
    parser->strategy->job.partition = WEFT_SINGLE_WORKER;
    WEFT_TRY(read_pairs(parser, WEFT_FIELD_CUTS, read_split));
    WEFT_TRY(read_method(parser, tiling));
    WEFT_TRY(read_pairs(parser, WEFT_FIELD_TILES, read_tile_length));
    for (int i = 0; i < parser->problem->index_count; i++)
        if (tiling->lengths[i] == 0)
            return WEFT_PARSE_ERROR("tiles needs a length for each of the %d indices", parser->problem->index_count);
    WEFT_TRY(check_tiles(parser, tiling));
    weft_record_set_error_line(parser->record, WEFT_FIELD_METHOD);
    if (tiling->method == WEFT_METHOD_GEMM)
        WEFT_TRY(order_gemm_indices(parser, tiling));
    else
        append_kernel_indices(parser, weft_problem_get_kernel_indices(parser->problem));
    const int max_vector_indices = count_fusable_indices(parser, tiling);
    int64_t vector_index_count =
        tiling->uses_blas ? max_vector_indices : weft_min(max_vector_indices, 1); /* BLAS needs all M indices fused */
    WEFT_TRY(read_optional_count(parser, WEFT_FIELD_LEAD, vector_index_count, max_vector_indices, &vector_index_count));
    tiling->vector_index_count = (int)vector_index_count;
    if (tiling->method != WEFT_METHOD_GEMM)
        tiling->m_count = tiling->vector_index_count;
    return WEFT_OK;
}

/* ---- Common fields ---- */

static weft_status read_path(const strategy_parser *parser, bool shared)
{
    const char *names[WEFT_PATH_COUNT];
    const weft_path *paths[WEFT_PATH_COUNT];
    int count = 0, keyword_index;
    WEFT_FOR_EACH (path, weft_get_applicable_paths(parser->analysis, shared, parser->rank_count)) {
        paths[count] = weft_paths[path];
        names[count++] = weft_paths[path]->name;
    }
    WEFT_TRY(weft_parse_keyword(weft_record_get(parser->record, WEFT_FIELD_PATH), "the path of this operation", names,
                                count, &keyword_index));
    parser->strategy->path = paths[keyword_index]->id;
    for (int field = WEFT_FIELD_GRID; field < WEFT_FIELD_COUNT; field++) {
        const weft_strategy_kind kind = field < WEFT_FIELD_CUTS ? WEFT_PARTITION_STRATEGY : WEFT_JOB_STRATEGY;
        if (kind != paths[keyword_index]->strategy_kind && *weft_record_get(parser->record, (weft_field)field))
            return WEFT_PARSE_ERROR("path %s has no %s", names[keyword_index], weft_field_names[field]);
    }
    return WEFT_OK;
}

weft_status weft_strategy_parse(weft_record *record, const weft_signature *signature, int ranks, int threads,
                                weft_strategy *strategy)
{
    weft_analysis analysis;
    weft_labels_analyze(&analysis, signature);
    strategy_parser parser = {record, &analysis, &analysis.problem, ranks, .strategy = strategy};
    *strategy = (weft_strategy){0};
    int device;
    WEFT_TRY(weft_parse_keyword(weft_record_get(record, WEFT_FIELD_DEVICE), "the device", weft_device_names,
                                WEFT_COUNT_OF(weft_device_names), &device));
    strategy->is_for_devices = device;
    WEFT_TRY(read_path(&parser, signature->shared && !strategy->is_for_devices));
    WEFT_TRY(read_optional_count(&parser, WEFT_FIELD_WORKSPACE, WEFT_MIN_WORKSPACE_LIMIT, WEFT_SATURATED_SIZE - 1,
                                 &strategy->workspace_limit));
    const weft_path *path = weft_paths[strategy->path];
    parser.worker_count = weft_path_count_workers(path, ranks, threads);
    if (path->strategy_kind == WEFT_JOB_STRATEGY)
        return read_job(&parser);
    const weft_status status = path->strategy_kind == WEFT_PARTITION_STRATEGY ? read_partition(&parser) : WEFT_OK;
    strategy->partition.problem = NULL;
    return status;
}
