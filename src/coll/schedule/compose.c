/* A hierarchical collective is a pipeline of stages, most of which run a level collective in each of this
 * rank's groups at one level. Chunks of the data let the levels overlap. A chunk is ordered by grid cell, so
 * that each group rank's part is contiguous; blocks are staged in that order in the scratch buffer. */
#include "coll/schedule/compose.h"

#include "coll/schedule/level_collective.h"

#include <stdlib.h>

enum {
    MAX_STAGES = 2 * WEFT_MAX_LEVELS,
    MAX_CHUNKS = 1 << 12 /* keeps the schedule of a long message short */
};

static const weft_buffer_offset RESULT_START = {WEFT_RESULT_BUFFER, 0};

typedef struct {
    weft_step_sequence sequence;
    weft_bump_allocator scratch;
    int64_t offset, bytes; /* in the data, or in each block */
    weft_buffer_offset data;
} data_chunk;

typedef struct {
    int64_t cell;
    int rank;
} rank_cell;

typedef struct coll_builder coll_builder;

typedef struct {
    void (*build)(const coll_builder *builder, data_chunk *chunk, int level);
    int level;
} pipeline_stage;

struct coll_builder {
    weft_schedule *schedule;
    const weft_hierarchy *hierarchy;
    const weft_coll_selection *selection;
    int64_t bytes, element_size, chunk_bytes;
    const int *block_of;
    rank_cell *cells; /* sorted by cell */
    int64_t *offsets; /* sized for the largest group */
    bool is_unstaged; /* the caller's blocks are used in place */
    pipeline_stage stages[MAX_STAGES];
    int stage_count;
};

static int count_ranks_before(const coll_builder *builder, int64_t cell)
{
    int low = 0;
    for (int high = builder->hierarchy->size; low < high;) {
        const int middle = low + (high - low) / 2;
        if (builder->cells[middle].cell < cell)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static int64_t get_part_offset(const coll_builder *builder, int64_t bytes, int64_t part_count, int64_t part)
{
    return weft_get_part_start(bytes / builder->element_size, part_count, part) * builder->element_size;
}

static int64_t get_cell_offset(const coll_builder *builder, const data_chunk *chunk, int64_t cell)
{
    const weft_hierarchy *hierarchy = builder->hierarchy;
    if (builder->selection->collective == WEFT_ALLREDUCE)
        return get_part_offset(builder, chunk->bytes, weft_hierarchy_count_colors(hierarchy, hierarchy->levels.count),
                               cell);
    const int64_t spacing = builder->is_unstaged ? builder->bytes : chunk->bytes;
    return count_ranks_before(builder, cell) * (builder->selection->collective == WEFT_ALLTOALL ? 1 : spacing);
}

/* Advances to this rank's next color. The collectives of different colors are concurrent. */
static bool init_next_color(const coll_builder *builder, const data_chunk *chunk, int level, int64_t *color,
                            weft_level_collective *coll)
{
    do
        if (++*color == weft_hierarchy_count_colors(builder->hierarchy, level))
            return false;
    while (!weft_hierarchy_has_color(builder->hierarchy, level, *color));
    *coll = (weft_level_collective){weft_sequence_fork(&chunk->sequence),
                                    weft_get_level_group(builder->hierarchy, level, *color),
                                    builder->selection->algorithms[level],
                                    builder->selection->direct_peers,
                                    chunk->data,
                                    .offsets = builder->offsets};
    for (int group_rank = 0; group_rank <= coll->group.size; group_rank++)
        builder->offsets[group_rank] =
            get_cell_offset(builder, chunk, weft_level_group_get_first_cell(&coll->group, group_rank));
    return true;
}

static void add_reduce_scatter(const coll_builder *builder, data_chunk *chunk, int level)
{
    weft_level_collective coll;
    for (int64_t color = -1; init_next_color(builder, chunk, level, &color, &coll);) {
        coll.prefix_bytes = builder->is_unstaged ? chunk->bytes : 0;
        coll.sum = weft_offset_add(RESULT_START, chunk->offset);
        weft_level_build_reduce_scatter(&coll);
    }
}

static void add_allgather(const coll_builder *builder, data_chunk *chunk, int level)
{
    weft_level_collective coll;
    for (int64_t color = -1; init_next_color(builder, chunk, level, &color, &coll);)
        weft_level_build_allgather(&coll);
}

static void add_range_allreduce(const coll_builder *builder, weft_level_collective *coll, int64_t first, int64_t end)
{
    for (int group_rank = 0; group_rank <= coll->group.size; group_rank++)
        builder->offsets[group_rank] = first + get_part_offset(builder, end - first, coll->group.size, group_rank);
    weft_level_build_allreduce(coll, builder->element_size);
}

static void add_partitioned_allreduce(const coll_builder *builder, data_chunk *chunk, int level)
{
    weft_level_collective coll;
    for (int64_t color = -1; init_next_color(builder, chunk, level, &color, &coll);)
        add_range_allreduce(builder, &coll, builder->offsets[0], builder->offsets[coll.group.size]);
}

/* A rank with several colors, in a unit smaller than others, reduces copies for all but the first. */
static void add_full_allreduce(const coll_builder *builder, data_chunk *chunk, int level)
{
    const int64_t first_color =
        weft_hierarchy_get_first_color(builder->hierarchy, level, builder->hierarchy->local_units[0]);
    weft_level_collective coll;
    weft_buffer_offset copy = weft_sequence_allocate_scratch(&chunk->sequence, 0);
    for (int64_t color = first_color; init_next_color(builder, chunk, level, &color, &coll);)
        weft_sequence_copy(&chunk->sequence, chunk->data,
                           weft_sequence_allocate_scratch(&chunk->sequence, chunk->bytes), chunk->bytes, false);
    weft_sequence_join(&chunk->sequence);
    for (int64_t color = -1; init_next_color(builder, chunk, level, &color, &coll);) {
        if (color != first_color) {
            coll.data = copy;
            copy.offset += weft_round_up(chunk->bytes, WEFT_CACHE_LINE);
        }
        add_range_allreduce(builder, &coll, 0, chunk->bytes);
    }
}

static void add_alltoall(const coll_builder *builder, data_chunk *chunk, int level)
{
    const weft_level_group group = weft_get_level_group(builder->hierarchy, level, 0);
    const int64_t source_count = weft_level_group_count_ranks_before(&group, group.size),
                  local_source_count = weft_level_group_count_ranks_before(&group, group.rank + 1) -
                                       weft_level_group_count_ranks_before(&group, group.rank);
    weft_level_collective coll;
    int64_t destination_count = 0;
    for (int64_t color = -1; init_next_color(builder, chunk, level, &color, &coll);)
        destination_count += builder->offsets[group.rank + 1] - builder->offsets[group.rank];
    const weft_buffer_offset result =
        builder->is_unstaged
            ? RESULT_START
            : weft_sequence_allocate_scratch(&chunk->sequence, destination_count * source_count * chunk->bytes);
    weft_buffer_offset next = result;
    for (int64_t color = -1; init_next_color(builder, chunk, level, &color, &coll);) {
        weft_level_build_alltoall(&coll, next, chunk->bytes);
        chunk->data.offset += (builder->offsets[group.size] - builder->offsets[0]) * local_source_count * chunk->bytes;
        next.offset += (builder->offsets[group.rank + 1] - builder->offsets[group.rank]) * source_count * chunk->bytes;
    }
    chunk->data = result;
}

static int get_block_index(const coll_builder *builder, int rank)
{
    return builder->block_of ? builder->block_of[rank] : rank;
}

/* Copies the chunk of a block of the caller's source to `data`, or from `data` to a block of the result. */
static void add_block_copy(const coll_builder *builder, const data_chunk *chunk, int buffer, int block,
                           weft_buffer_offset data)
{
    const weft_buffer_offset user = {buffer, block * builder->bytes + chunk->offset};
    const bool is_load = buffer == WEFT_SOURCE_BUFFER;
    weft_sequence_copy(&chunk->sequence, is_load ? user : data, is_load ? data : user, chunk->bytes, false);
}

static void add_pack(const coll_builder *builder, data_chunk *chunk, int level)
{
    (void)level;
    const int size = builder->hierarchy->size;
    const bool is_single = builder->selection->collective == WEFT_ALLGATHER;
    chunk->data = RESULT_START;
    if (!builder->is_unstaged)
        chunk->data = weft_sequence_allocate_scratch(&chunk->sequence, size * chunk->bytes);
    for (int index = 0; index < size; index++) {
        const int rank = builder->cells[index].rank;
        if (!is_single || rank == builder->hierarchy->rank)
            add_block_copy(builder, chunk, WEFT_SOURCE_BUFFER, is_single ? 0 : get_block_index(builder, rank),
                           weft_offset_add(chunk->data, index * chunk->bytes));
    }
}

static void add_sum_init(const coll_builder *builder, data_chunk *chunk, int level)
{
    (void)level;
    add_block_copy(builder, chunk, WEFT_SOURCE_BUFFER, get_block_index(builder, builder->hierarchy->rank),
                   weft_offset_add(RESULT_START, chunk->offset));
}

static void add_unpack(const coll_builder *builder, data_chunk *chunk, int level)
{
    (void)level;
    const bool is_single = builder->selection->collective == WEFT_REDUCE_SCATTER;
    const bool is_alltoall = builder->selection->collective == WEFT_ALLTOALL;
    for (int index = 0; index < builder->hierarchy->size; index++) {
        const int rank = is_alltoall ? builder->hierarchy->members[index] : builder->cells[index].rank;
        if (!is_single || rank == builder->hierarchy->rank)
            add_block_copy(builder, chunk, WEFT_RESULT_BUFFER, is_single ? 0 : get_block_index(builder, rank),
                           weft_offset_add(chunk->data, index * chunk->bytes));
    }
}

/* For each level below `end` of width above 1. An allgather goes outermost first. */
static void add_stages(coll_builder *builder, void (*build)(const coll_builder *, data_chunk *, int), int end)
{
    for (int i = 0; i < end; i++) {
        const int level = build == add_allgather ? end - 1 - i : i;
        if (builder->hierarchy->widths[level] > 1)
            builder->stages[builder->stage_count++] = (pipeline_stage){build, level};
    }
}

static void select_stages(coll_builder *builder)
{
    const weft_collective collective = builder->selection->collective;
    int outermost = builder->hierarchy->levels.count - 1;
    while (outermost > 0 && builder->hierarchy->widths[outermost] == 1)
        outermost--;
    if (collective == WEFT_ALLREDUCE && builder->selection->is_baseline) {
        add_stages(builder, add_full_allreduce, outermost + 1);
    } else if (collective == WEFT_ALLREDUCE) {
        add_stages(builder, add_reduce_scatter, outermost);
        if (builder->hierarchy->size > 1)
            builder->stages[builder->stage_count++] = (pipeline_stage){add_partitioned_allreduce, outermost};
        add_stages(builder, add_allgather, outermost);
    } else {
        if (!builder->is_unstaged || collective == WEFT_ALLGATHER)
            builder->stages[builder->stage_count++] = (pipeline_stage){.build = add_pack};
        else if (collective == WEFT_REDUCE_SCATTER)
            builder->stages[builder->stage_count++] = (pipeline_stage){.build = add_sum_init};
        add_stages(builder,
                   collective == WEFT_REDUCE_SCATTER ? add_reduce_scatter
                   : collective == WEFT_ALLGATHER    ? add_allgather
                                                     : add_alltoall,
                   outermost + 1);
        if (!builder->is_unstaged)
            builder->stages[builder->stage_count++] = (pipeline_stage){.build = add_unpack};
    }
}

/* A chunk reuses the scratch of an earlier one, and so depends on it. */
static void init_chunk(const coll_builder *builder, data_chunk *chunk, int64_t chunk_index, int64_t scratch_start)
{
    chunk->scratch.used = scratch_start;
    chunk->offset = chunk_index * builder->chunk_bytes;
    chunk->bytes = weft_min(builder->chunk_bytes, builder->bytes - chunk->offset);
    chunk->data = (weft_buffer_offset){
        builder->selection->collective == WEFT_ALLREDUCE ? WEFT_RESULT_BUFFER : WEFT_SOURCE_BUFFER, chunk->offset};
}

/* Steps are added in approximate execution order, since the channel serves them in schedule order. No chunk
 * needs more scratch than the first. Returns the scratch size. */
static int64_t add_chunks(const coll_builder *builder, int64_t count, int64_t scratch_per_chunk)
{
    const int in_flight = builder->stage_count + 1;
    data_chunk chunks[MAX_STAGES + 1];
    for (int i = 0; i < in_flight; i++)
        chunks[i] = (data_chunk){.sequence = {builder->schedule, &chunks[i].scratch, .dependency_step = WEFT_NO_STEP}};
    int64_t end = 0;
    weft_schedule_clear(builder->schedule);
    for (int64_t time = 0; time < count + builder->stage_count - 1; time++)
        for (int s = (int)weft_max(0, time - count + 1); s < builder->stage_count && s <= time; s++) {
            const int64_t chunk_index = time - s;
            data_chunk *chunk = &chunks[chunk_index % in_flight];
            if (s == 0)
                init_chunk(builder, chunk, chunk_index, chunk_index % in_flight * scratch_per_chunk);
            chunk->sequence = weft_sequence_fork(&chunk->sequence);
            builder->stages[s].build(builder, chunk, builder->stages[s].level);
            weft_sequence_join(&chunk->sequence);
            end = weft_max(end, chunk->scratch.used);
        }
    return end;
}

static int compare_cells(const void *left, const void *right)
{
    const rank_cell *a = left, *b = right;
    return (a->cell > b->cell) - (a->cell < b->cell);
}

/* Returns whether the caller's blocks are in cell order. */
static bool sort_cells(const coll_builder *builder)
{
    const weft_hierarchy *hierarchy = builder->hierarchy;
    for (int index = 0; index < hierarchy->size; index++)
        builder->cells[index] = (rank_cell){weft_hierarchy_get_first_color(hierarchy, hierarchy->levels.count, index),
                                            hierarchy->members[index]};
    qsort(builder->cells, (size_t)hierarchy->size, sizeof *builder->cells, compare_cells);
    for (int index = 0; index < hierarchy->size; index++)
        if (get_block_index(builder, builder->cells[index].rank) != index)
            return false;
    return true;
}

/* A reduce-scatter must preserve the caller's blocks. */
static bool can_skip_staging(const coll_builder *builder)
{
    if (weft_hierarchy_get_depth(builder->hierarchy) != 1)
        return false;
    int level = 0;
    while (builder->hierarchy->widths[level] == 1)
        level++;
    const weft_algorithm algorithm = builder->selection->algorithms[level];
    return builder->selection->collective != WEFT_REDUCE_SCATTER || algorithm == WEFT_SHARED ||
           algorithm == WEFT_DIRECT;
}

static int64_t build_pipeline(coll_builder *builder)
{
    const weft_collective collective = builder->selection->collective;
    const bool has_blocks = collective != WEFT_ALLREDUCE;
    builder->is_unstaged = has_blocks && sort_cells(builder) && can_skip_staging(builder);
    const int64_t requested = builder->is_unstaged && collective != WEFT_REDUCE_SCATTER
                                  ? builder->bytes
                                  : builder->selection->chunk_size / (has_blocks ? builder->hierarchy->size : 1);
    builder->chunk_bytes = weft_round_up(weft_max(requested, builder->bytes / MAX_CHUNKS + 1), builder->element_size);
    select_stages(builder);
    const int64_t count = weft_ceil_div(builder->bytes, builder->chunk_bytes);
    const int64_t scratch_per_chunk = add_chunks(builder, weft_min(count, 1), 0);
    return count > 1 ? add_chunks(builder, count, scratch_per_chunk) : scratch_per_chunk;
}

int64_t weft_compose_collective(weft_schedule *schedule, const weft_hierarchy *hierarchy,
                                const weft_coll_selection *selection, int64_t bytes, int64_t element_size,
                                const int *block_of)
{
    coll_builder builder = {schedule, hierarchy, selection, bytes, element_size, .block_of = block_of};
    builder.cells = weft_allocate(hierarchy->size, sizeof *builder.cells);
    builder.offsets = weft_allocate((int64_t)hierarchy->size + 1, sizeof *builder.offsets);
    int64_t scratch_bytes = 0;
    if (builder.cells && builder.offsets)
        scratch_bytes = build_pipeline(&builder);
    else
        schedule->status = WEFT_ERROR_MEMORY;
    free(builder.cells);
    free(builder.offsets);
    return scratch_bytes;
}
