/* The default algorithms, the classic decision rule, and fallbacks for algorithms that a level cannot run. */
#include "coll/schedule/selection.h"

enum {
    SMALL_MESSAGE_BYTES = 8 << 10, /* below this, latency dominates */
    DEFAULT_SEGMENT = 128 << 10,
    DEFAULT_FANOUT = 4,
    DEFAULT_DIRECT_PEERS = 32,
    CHUNK_BYTES_PER_RANK = 128 << 10,
    MAX_CHUNK_BYTES = 8 << 20,
    SMALL_GROUP_SIZE = 4,
    MIN_SHARED_BYTES_PER_RANK = 1 << 10
};

weft_coll_config weft_make_coll_config(const weft_topology *topology, bool has_channel,
                                       const weft_tuning_table *tuning_table)
{
    weft_coll_config coll_config = {{WEFT_LEVEL_COUNT, {topology->unit_of[WEFT_UNIT_NODE]}},
                                    has_channel ? WEFT_NETWORK_LEVEL : 0,
                                    *tuning_table,
                                    topology->user_rank_of};
    if (topology->is_ignored && topology->unit_counts[WEFT_UNIT_NODE] > 1)
        coll_config.levels.domain_of[0] = topology->user_rank_of; /* each rank counts as a node */
    for (int kind = WEFT_UNIT_GROUP; kind <= WEFT_UNIT_ISLAND && !topology->is_ignored; kind++)
        if (topology->unit_counts[kind] > 1)
            coll_config.levels.domain_of[coll_config.levels.count++ - 1] = topology->unit_of[kind];
    return coll_config;
}

/* One level's part in a collective. */
typedef struct {
    int ranks;
    int64_t bytes; /* of the level group, all blocks together */
    bool is_intranode, has_channel;
} level_task;

static weft_algorithm get_default_broadcast(level_task task)
{
    if (task.has_channel)
        return WEFT_SHARED;
    if (task.ranks == 2 || (task.is_intranode && task.bytes >= SMALL_MESSAGE_BYTES))
        return WEFT_LINEAR;
    if (task.bytes < DEFAULT_SEGMENT)
        return WEFT_BINOMIAL;
    return task.bytes / DEFAULT_SEGMENT < task.ranks ? WEFT_SPLIT_BINARY : WEFT_PIPELINE;
}

static weft_algorithm get_default_algorithm(weft_collective collective, level_task task)
{
    if (collective == WEFT_BCAST)
        return get_default_broadcast(task);
    if (task.has_channel && (task.ranks <= SMALL_GROUP_SIZE || task.bytes / task.ranks >= MIN_SHARED_BYTES_PER_RANK))
        return WEFT_SHARED;
    if (collective == WEFT_ALLTOALL)
        return task.bytes < SMALL_MESSAGE_BYTES && task.ranks > SMALL_GROUP_SIZE ? WEFT_HALVING_DOUBLING : WEFT_DIRECT;
    if (collective == WEFT_REDUCE_SCATTER && task.ranks <= SMALL_GROUP_SIZE)
        return WEFT_DIRECT;
    if (collective == WEFT_ALLREDUCE && task.bytes < SMALL_MESSAGE_BYTES)
        return WEFT_RECURSIVE_DOUBLING;
    return task.bytes / task.ranks < SMALL_MESSAGE_BYTES ? WEFT_HALVING_DOUBLING : WEFT_RING;
}

/* Reductions never default to MPI, which does not guarantee the same bits on every rank. */
static bool defaults_to_mpi(const weft_coll_config *coll_config, const weft_hierarchy *hierarchy,
                            weft_collective collective)
{
    if (collective == WEFT_BCAST)
        return coll_config->shared_level_count == 0 && weft_hierarchy_get_depth(hierarchy) < 2;
    const bool is_small_shared_group = hierarchy->size <= SMALL_GROUP_SIZE && hierarchy->widths[0] == hierarchy->size &&
                                       coll_config->shared_level_count > 0;
    return (collective == WEFT_ALLGATHER || collective == WEFT_ALLTOALL) && !is_small_shared_group;
}

typedef struct {
    weft_algorithm algorithm;
    int64_t segment;
} level_selection;

/* Open MPI's fixed rule. */
static level_selection select_classic_broadcast(level_task task)
{
    const double bytes = (double)task.bytes;
    if (task.bytes < 2048)
        return (level_selection){WEFT_BINOMIAL, WEFT_SATURATED_SIZE};
    if (task.bytes < 370728)
        return (level_selection){WEFT_SPLIT_BINARY, 1 << 10};
    if (task.ranks < 1.6134e-6 * bytes + 2.1102)
        return (level_selection){WEFT_PIPELINE, 128 << 10};
    if (task.ranks < 13)
        return (level_selection){WEFT_SPLIT_BINARY, 8 << 10};
    if (task.ranks < 2.3679e-6 * bytes + 1.1787)
        return (level_selection){WEFT_PIPELINE, 64 << 10};
    return (level_selection){WEFT_PIPELINE, task.ranks < 3.2118e-6 * bytes + 8.7936 ? 16 << 10 : 8 << 10};
}

/* Segments let the stages of a pipeline overlap, and the levels too. */
static level_selection select_for_level(weft_collective collective, weft_algorithm requested, level_task task,
                                        int depth)
{
    if (requested == WEFT_CLASSIC)
        return select_classic_broadcast(task);
    const bool can_run = requested > WEFT_SHARED || (requested == WEFT_SHARED && task.has_channel);
    const weft_algorithm algorithm = can_run ? requested : get_default_algorithm(collective, task);
    const bool has_stages = algorithm == WEFT_CHAIN || algorithm == WEFT_PIPELINE || algorithm == WEFT_SPLIT_BINARY ||
                            algorithm == WEFT_BINARY;
    return (level_selection){algorithm, has_stages || depth > 1 ? DEFAULT_SEGMENT : WEFT_SATURATED_SIZE};
}

/* Inner levels of a local-bandwidth allreduce need a reduce-scatter and an allgather. */
static bool is_allreduce_only(weft_algorithm algorithm)
{
    return algorithm == WEFT_RECURSIVE_DOUBLING || algorithm == WEFT_DOUBLE_BINARY_TREE;
}

static void select_for_levels(weft_coll_selection *selection, const weft_coll_config *coll_config,
                              const weft_hierarchy *hierarchy, const weft_tuning *tuning, int64_t bytes)
{
    const weft_collective collective = selection->collective;
    const int depth = weft_hierarchy_get_depth(hierarchy);
    const bool reduces_size = collective != WEFT_BCAST && collective != WEFT_ALLTOALL && !selection->is_baseline;
    if (collective != WEFT_BCAST)
        bytes = weft_min(selection->chunk_size,
                         collective == WEFT_ALLREDUCE ? bytes : weft_saturating_multiply(bytes, hierarchy->size));
    for (int level = 0, remaining_levels = depth; remaining_levels > 0; level++) {
        const int width = hierarchy->widths[level];
        if (width == 1)
            continue;
        const level_task task = {width, bytes, level == WEFT_NODE_LEVEL, level < coll_config->shared_level_count};
        const level_selection chosen =
            select_for_level(collective, (weft_algorithm)tuning->algorithms[collective][level], task, depth);
        const bool scatters = --remaining_levels > 0 && reduces_size;
        selection->algorithms[level] =
            scatters && is_allreduce_only(chosen.algorithm) ? WEFT_HALVING_DOUBLING : chosen.algorithm;
        selection->segments[level] = weft_resolve_auto(tuning->bcast_segment, chosen.segment);
        bytes /= scatters ? width : 1;
    }
}

/* Small chunks let levels overlap, and keep channel data in cache. Otherwise they only add messages. */
static int64_t get_default_chunk_size(const weft_coll_config *coll_config, const weft_hierarchy *hierarchy)
{
    const bool prefers_small = coll_config->shared_level_count > 0 || weft_hierarchy_get_depth(hierarchy) > 1;
    return prefers_small ? weft_min((int64_t)hierarchy->size * CHUNK_BYTES_PER_RANK, MAX_CHUNK_BYTES) : MAX_CHUNK_BYTES;
}

weft_coll_selection weft_select_algorithms(const weft_coll_config *coll_config, const weft_hierarchy *hierarchy,
                                           weft_collective collective, int64_t bytes, bool allows_mpi)
{
    const weft_tuning tuning = weft_tuning_table_lookup(&coll_config->tuning_table, collective, hierarchy->size, bytes);
    const bool prefers_mpi = weft_bitset_test(weft_tuning_get_collectives(&tuning), (int)collective)
                                 ? tuning.algorithms[collective][0] == WEFT_MPI_NATIVE
                                 : defaults_to_mpi(coll_config, hierarchy, collective);
    weft_coll_selection selection = {
        .collective = collective,
        .uses_mpi = allows_mpi && prefers_mpi,
        .fanout = weft_resolve_auto(tuning.bcast_fanout, DEFAULT_FANOUT),
        .direct_peers = weft_resolve_auto(tuning.direct_peers, DEFAULT_DIRECT_PEERS),
        .chunk_size = weft_resolve_auto(tuning.chunk_size, get_default_chunk_size(coll_config, hierarchy)),
        .is_baseline = collective == WEFT_ALLREDUCE && tuning.composition == WEFT_BASELINE,
    };
    if (!selection.uses_mpi)
        select_for_levels(&selection, coll_config, hierarchy, &tuning, bytes);
    return selection;
}

void weft_usage_add(weft_algorithm_usage *usage, const weft_coll_selection *selection)
{
    if (selection->uses_mpi)
        usage->algorithms[0] |= weft_bitset_single(WEFT_MPI_NATIVE);
    for (int level = 0; level < WEFT_MAX_LEVELS; level++)
        if (selection->algorithms[level] != WEFT_ANY_ALGORITHM)
            usage->algorithms[level] |= weft_bitset_single((int)selection->algorithms[level]);
}

void weft_usage_print(const weft_algorithm_usage *usage, weft_string_buffer *text)
{
    const char *separator = "";
    for (int level = 0; level < WEFT_MAX_LEVELS; level++) {
        WEFT_FOR_EACH (algorithm, usage->algorithms[level]) {
            weft_string_append(text, "%s%s", separator, weft_algorithm_names[algorithm]);
            separator = "+";
        }
        separator = *separator ? "," : "";
    }
}
