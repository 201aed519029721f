/* The rounds of a redistribution, for all ranks together, in the simulator. */
#include "harness/simulator.h"
#include "mapping/notation.h"
#include "plan/builder.h"
#include "plan/path/messages.h"

#include <criterion/criterion.h>

enum { RANK_COUNT = 12, NODE_COUNT = 3, EXTENT = 24, TENSOR_BYTES = EXTENT * EXTENT * sizeof(double) };

/* Copies a matrix between two mappings, with ranks placed round-robin. Returns the internode bytes. */
static int64_t simulate_copy(const char *from, const char *to, const bool *receivers, weft_algorithm algorithm)
{
    static weft_coll_config coll_config;
    int node_of[RANK_COUNT];
    for (int rank = 0; rank < RANK_COUNT; rank++)
        node_of[rank] = rank % NODE_COUNT;
    coll_config =
        (weft_coll_config){{2, {node_of}}, 1, .tuning_table.forced = {{{algorithm, algorithm}}, .bcast_segment = 40}};
    weft_shape shape;
    weft_layout source, target;
    cr_assert_eq(weft_shape_init(&shape, 2, (int64_t[]){EXTENT, EXTENT}, NULL), WEFT_OK);
    cr_assert_eq(weft_layout_parse(&source, &shape, RANK_COUNT, from), WEFT_OK);
    cr_assert_eq(weft_layout_parse(&target, &shape, RANK_COUNT, to), WEFT_OK, "%s", weft_last_error());
    const weft_signature signature = {WEFT_F64, 1, {&source, NULL, &target}, .labels = {"ij", NULL, "ij"}};
    weft_execution_plan *plans[RANK_COUNT];
    for (int rank = 0; rank < RANK_COUNT; rank++) {
        const weft_machine machine = {rank,
                                      RANK_COUNT,
                                      1,
                                      .processor.cache_size = 1 << 20,
                                      .processor.costs = &weft_default_costs,
                                      .coll_config = &coll_config,
                                      .tiers = {1, 1, {{1, 1, 1}}},
                                      .workspace_limit = 1 << 30};
        cr_assert_eq(weft_execution_plan_create(&signature, (weft_planner_hints){.receivers = receivers}, &machine,
                                                &plans[rank]),
                     WEFT_OK);
    }
    int64_t internode_bytes = 0;
    weft_bitset used_algorithms = 0;
    rng_state rng = rng_init(algorithm, 0);
    WEFT_FOR_EACH (operand, weft_as_messages_plan(plans[0])->redistributed)
        for (int64_t round = 0; round < weft_as_messages_plan(plans[0])->boxes.rounds; round++) {
            simulated_rank ranks[RANK_COUNT] = {0};
            for (int rank = 0; rank < RANK_COUNT; rank++) {
                const weft_redist *redist = &weft_as_messages_plan(plans[rank])->redists[operand];
                ranks[rank].schedule = &redist->rounds[round].schedule;
                internode_bytes += count_cross_domain_bytes(ranks[rank].schedule, rank, node_of);
                used_algorithms |= redist->broadcasts.algorithms[WEFT_NODE_LEVEL];
            }
            const char *error = simulate_schedules(ranks, RANK_COUNT, &rng);
            cr_assert(!error, "%s: %s", weft_algorithm_names[algorithm], error);
        }
    cr_expect_eq(used_algorithms, weft_bitset_single(algorithm));
    for (int rank = 0; rank < RANK_COUNT; rank++)
        weft_execution_plan_destroy(plans[rank]);
    return internode_bytes;
}

Test(redist, data_for_all_ranks_enters_each_node_once)
{
    bool receivers[RANK_COUNT];
    for (int rank = 0; rank < RANK_COUNT; rank++)
        receivers[rank] = true;
    for (weft_algorithm algorithm = WEFT_SHARED; algorithm < WEFT_CLASSIC; algorithm++)
        cr_expect_eq(simulate_copy("3x4: p0, p1", "12: -, -", receivers, algorithm), (NODE_COUNT - 1) * TENSOR_BYTES);
}

/* Each local array has six replicas, two per node. Direct sends would cross the network four times. */
Test(redist, data_for_replicas_enters_each_node_once)
{
    for (weft_algorithm algorithm = WEFT_SHARED; algorithm < WEFT_CLASSIC; algorithm++)
        cr_expect_leq(simulate_copy("3x4: p0, p1", "6x2: -, p1", NULL, algorithm), NODE_COUNT * TENSOR_BYTES);
}
