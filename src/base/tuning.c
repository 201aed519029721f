/* The names of algorithms, and the lookup of tuning rules. */
#include "base/tuning.h"

#include "base/integer.h"

const char *const weft_collective_names[WEFT_COLLECTIVE_COUNT] = {"bcast", "allreduce", "reduce_scatter", "allgather",
                                                                  "alltoall"};

const char *const weft_algorithm_names[WEFT_ALGORITHM_COUNT] = {
    [WEFT_ANY_ALGORITHM] = "auto",
    [WEFT_MPI_NATIVE] = "mpi",
    [WEFT_SHARED] = "shared",
    [WEFT_LINEAR] = "linear",
    [WEFT_CHAIN] = "chain",
    [WEFT_PIPELINE] = "pipeline",
    [WEFT_SPLIT_BINARY] = "split-binary",
    [WEFT_BINARY] = "binary",
    [WEFT_BINOMIAL] = "binomial",
    [WEFT_KNOMIAL] = "knomial",
    [WEFT_SCATTER_ALLGATHER] = "scatter-allgather",
    [WEFT_CLASSIC] = "classic",
    [WEFT_RING] = "ring",
    [WEFT_DIRECT] = "direct",
    [WEFT_HALVING_DOUBLING] = "halving-doubling",
    [WEFT_RECURSIVE_DOUBLING] = "recursive-doubling",
    [WEFT_DOUBLE_BINARY_TREE] = "double-binary-tree",
};

static bool has_algorithm(const weft_tuning *tuning, int collective)
{
    for (int level = 0; level < WEFT_MAX_LEVELS; level++)
        if (tuning->algorithms[collective][level] != WEFT_ANY_ALGORITHM)
            return true;
    return false;
}

uint64_t weft_tuning_get_collectives(const weft_tuning *tuning)
{
    weft_bitset collectives = 0;
    for (int collective = 0; collective < WEFT_COLLECTIVE_COUNT; collective++)
        collectives |= has_algorithm(tuning, collective) ? weft_bitset_single(collective) : 0;
    return collectives;
}

/* Of equal rules, the last. */
static const weft_tuning_rule *find_rule(const weft_tuning_table *table, weft_collective collective, int ranks,
                                         int64_t bytes)
{
    const weft_tuning_rule *best_rule = NULL;
    for (const weft_tuning_rule *rule = table->rules; rule < table->rules + table->rule_count; rule++)
        if (rule->ranks <= ranks && rule->bytes <= bytes && has_algorithm(&rule->tuning, (int)collective) &&
            (!best_rule || rule->ranks > best_rule->ranks ||
             (rule->ranks == best_rule->ranks && rule->bytes >= best_rule->bytes)))
            best_rule = rule;
    return best_rule;
}

weft_tuning weft_tuning_table_lookup(const weft_tuning_table *table, weft_collective collective, int ranks,
                                     int64_t bytes)
{
    const weft_tuning *forced = &table->forced;
    const weft_tuning_rule *rule =
        has_algorithm(forced, (int)collective) ? NULL : find_rule(table, collective, ranks, bytes);
    if (!rule)
        return *forced;
    weft_tuning tuning = rule->tuning;
    tuning.bcast_segment = weft_resolve_auto(forced->bcast_segment, tuning.bcast_segment);
    tuning.bcast_fanout = weft_resolve_auto(forced->bcast_fanout, tuning.bcast_fanout);
    tuning.direct_peers = weft_resolve_auto(forced->direct_peers, tuning.direct_peers);
    tuning.chunk_size = weft_resolve_auto(forced->chunk_size, tuning.chunk_size);
    tuning.composition = weft_resolve_auto(forced->composition, tuning.composition);
    return tuning;
}
