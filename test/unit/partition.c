/* Partitions and their redistributions, on simulated machines of up to thousands of ranks. */
#include "kernel/cost/cost_model.h"
#include "mapping/default_layout.h"
#include "mapping/notation.h"
#include "mapping/topology.h"
#include "plan/builder.h"
#include "plan/partition/sample.h"
#include "plan/path/messages.h"
#include "redist/packed_count.h"
#include "unit/expression_fixture.h"

#include <criterion/criterion.h>
#include <stdlib.h>

/* Every rank's plan on the message path, from the default layouts. */
typedef struct {
    int rank_count, ranks_per_node;
    weft_execution_plan **plans;
} rank_plans;

typedef struct {
    int rank_count, ranks_per_node;
    bool ignores_nodes;
    int64_t panel_size;
    bool plans_first_only;
} cluster_config;

static rank_plans create_rank_plans(const char *expression, const label_extents *extents, cluster_config config)
{
    expression_fixture fixture;
    expression_fixture_init(&fixture, expression, extents);
    fixture.signature.shared = false;
    WEFT_FOR_EACH (operand, weft_signature_get_operands(&fixture.signature)) {
        const weft_shape shape = fixture.layouts[operand].shape;
        cr_assert(weft_layout_distribute(&fixture.layouts[operand], &shape, config.rank_count));
    }
    weft_topology topology;
    cr_assert_eq(weft_topology_init_simulated(&topology, &(weft_network){0}, config.rank_count, config.ranks_per_node),
                 WEFT_OK);
    topology.is_ignored = config.ignores_nodes;
    const weft_coll_config coll_config = {.levels = {config.ignores_nodes ? 1 : 2, {topology.unit_of[WEFT_UNIT_NODE]}}};
    weft_machine machine = create_single_rank_machine();
    machine.ranks = config.rank_count;
    machine.panel_size = config.panel_size;
    machine.coll_config = &coll_config;
    machine.tiers = weft_topology_get_tiers(&topology, &weft_default_costs.rates);
    const rank_plans all_plans = {config.rank_count, config.ranks_per_node,
                                  calloc((size_t)config.rank_count, sizeof(weft_execution_plan *))};
    for (machine.rank = 0; machine.rank < (config.plans_first_only ? 1 : config.rank_count); machine.rank++)
        cr_assert_eq(weft_execution_plan_create(&fixture.signature, (weft_planner_hints){0}, &machine,
                                                &all_plans.plans[machine.rank]),
                     WEFT_OK);
    weft_topology_finalize(&topology);
    return all_plans;
}

static void destroy_rank_plans(rank_plans all_plans)
{
    for (int rank = 0; rank < all_plans.rank_count; rank++)
        weft_execution_plan_destroy(all_plans.plans[rank]);
    free(all_plans.plans);
}

static const weft_schedule *get_schedule(rank_plans all_plans, int rank, int operand, int64_t round)
{
    return &weft_as_messages_plan(all_plans.plans[rank])->redists[operand].rounds[round].schedule;
}

static void expect_every_tuple_once(rank_plans all_plans, const char *expression)
{
    const weft_execution_plan *first = all_plans.plans[0];
    weft_problem box = first->analysis.problem;
    int64_t lengths[WEFT_MAX_INDICES];
    double covered = 0;
    for (int rank = 0; rank < all_plans.rank_count; rank++)
        for (int64_t round = 0; round < weft_as_messages_plan(first)->boxes.rounds; round++) {
            cr_assert_eq(weft_as_messages_plan(all_plans.plans[rank])->boxes.rounds,
                         weft_as_messages_plan(first)->boxes.rounds, "%s", expression);
            if (!weft_restrict_problem(&weft_as_messages_plan(all_plans.plans[rank])->boxes, rank, round, &box))
                continue;
            weft_problem_get_lengths(&box, lengths);
            covered += weft_get_volume(weft_bitset_first_n(box.index_count), lengths);
        }
    weft_problem_get_lengths(&first->analysis.problem, lengths);
    cr_expect_eq(covered, weft_get_volume(weft_bitset_first_n(box.index_count), lengths), "%s on %d ranks", expression,
                 all_plans.rank_count);
}

/* For each pair of ranks, the hash of the sequence of message sizes must be equal at both ends. */
static void expect_matching_messages(rank_plans all_plans, int operand, int64_t round, const char *expression)
{
    uint64_t *sent = calloc(2 * (size_t)all_plans.rank_count, sizeof *sent), *received = sent + all_plans.rank_count,
             balance = 0;
    for (int rank = 0; rank < all_plans.rank_count; rank++) {
        const weft_schedule *schedule = get_schedule(all_plans, rank, operand, round);
        for (const weft_step *step = schedule->steps; step < schedule->steps + schedule->step_count; step++)
            if (step->kind == WEFT_STEP_SEND || step->kind == WEFT_STEP_RECEIVE) {
                uint64_t *hash = &(step->kind == WEFT_STEP_SEND ? sent : received)[step->peer];
                *hash = weft_mix_bits(*hash + (uint64_t)step->bytes);
            }
        for (int peer = 0; peer < all_plans.rank_count; peer++) {
            balance += sent[peer] * (uint64_t)(rank * all_plans.rank_count + peer) -
                       received[peer] * (uint64_t)(peer * all_plans.rank_count + rank);
            sent[peer] = received[peer] = 0;
        }
    }
    free(sent);
    cr_expect_eq(balance, 0, "%s on %d ranks: operand %d, round %d", expression, all_plans.rank_count, operand,
                 (int)round);
}

static void check_plan(const char *expression, const label_extents *extents, cluster_config config)
{
    const rank_plans all_plans = create_rank_plans(expression, extents, config);
    cr_assert_eq(all_plans.plans[0]->path->id, WEFT_PATH_MESSAGES);
    expect_every_tuple_once(all_plans, expression);
    WEFT_FOR_EACH (operand, weft_as_messages_plan(all_plans.plans[0])->redistributed)
        for (int64_t round = 0; round < weft_as_messages_plan(all_plans.plans[0])->boxes.rounds; round++)
            expect_matching_messages(all_plans, operand, round, expression);
    destroy_rank_plans(all_plans);
}

Test(partition, boxes_cover_the_iteration_space_and_messages_match)
{
    static const char *const expressions[] = {"ak,kb->ab", "aibj->jbia", "[ae][im],mbej->[ab][ij]",
                                              "(ab)(ef),(ef)i->(ab)i", "aai->ia"};
    static const int rank_counts[] = {2, 3, 7, 12, 31, 64};
    for (int e = 0; e < WEFT_COUNT_OF(expressions); e++)
        for (int r = 0; r < WEFT_COUNT_OF(rank_counts); r++)
            check_plan(expressions[e], EXTENTS(['a' ... 'f'] = 37, ['i' ... 'm'] = 11),
                       (cluster_config){rank_counts[r], 4, .panel_size = r % 2 ? 0 : 1 << 18});
}

Test(partition, messages_match_on_thousands_of_ranks)
{
    check_plan("ik,kj->ij", EXTENTS(['i' ... 'k'] = 4096), (cluster_config){257, .ranks_per_node = 32});
    check_plan("abcd->dbca", EXTENTS(['a' ... 'd'] = 200), (cluster_config){1200, .ranks_per_node = 40});
}

static int64_t get_metadata_bytes(const char *expression, const label_extents *extents, int rank_count)
{
    const rank_plans all_plans =
        create_rank_plans(expression, extents, (cluster_config){rank_count, 64, .plans_first_only = true});
    const int64_t bytes = all_plans.plans[0]->metadata_bytes;
    destroy_rank_plans(all_plans);
    return bytes;
}

Test(partition, metadata_grows_at_most_linearly_with_the_rank_count)
{
    static const char *const expressions[] = {"abcijk,ijkdef->abcdef", "abcdef->fbdace"};
    const label_extents *extents = EXTENTS(['a' ... 'k'] = 40);
    for (int e = 0; e < WEFT_COUNT_OF(expressions); e++)
        cr_expect_leq(get_metadata_bytes(expressions[e], extents, 16384),
                      16 * get_metadata_bytes(expressions[e], extents, 1024), "%s", expressions[e]);
}

/* Blocks of 14, 14, 14 and 11 values of j give the last rank smaller messages. */
Test(partition, receives_come_first_and_then_sends_by_size_and_distance)
{
    static const int expected_peers[4][3] = {{1, 2, 3}, {2, 0, 3}, {0, 1, 3}, {0, 1, 2}};
    expression_fixture fixture;
    expression_fixture_init(&fixture, "jk->kj", EXTENTS(['j' ... 'k'] = 53));
    const weft_shape shape = fixture.layouts[0].shape;
    cr_assert_eq(weft_layout_parse(&fixture.layouts[0], &shape, 4, "4: -, p0/14"), WEFT_OK);
    weft_partition partition;
    weft_partition_init(&partition, &fixture.analysis.problem, 4);
    weft_chain_append_axis(&partition.chains[0], &partition.grid, 4);
    partition.chains[0].block_length = 14;
    for (int rank = 0; rank < 4; rank++) {
        weft_redist redist;
        cr_assert_eq(weft_redist_init(&redist, &fixture.analysis.problem, 0, weft_partition_get_boxes(&partition),
                                      (weft_redist_options){rank, .coll_config = &(weft_coll_config){.levels = {1}}}),
                     WEFT_OK);
        const weft_schedule *schedule = &redist.rounds[0].schedule;
        int send_count = 0;
        for (int s = 0; s < schedule->step_count; s++) {
            cr_expect_eq(schedule->steps[s].kind == WEFT_STEP_RECEIVE, s < 3);
            if (schedule->steps[s].kind == WEFT_STEP_SEND && send_count < 3)
                cr_expect_eq(schedule->steps[s].peer, expected_peers[rank][send_count++]);
        }
        cr_expect_eq(send_count, 3);
        weft_redist_finalize(&redist);
    }
}

static int64_t count_by_enumeration(const weft_problem *box, int operand, int owner)
{
    weft_loop_nest nest;
    weft_bump_allocator allocator = {0};
    weft_intersection_build_nest(box, operand, owner, WEFT_REGION_FULL, &allocator, &nest);
    allocator.buffer = malloc((size_t)allocator.used + 1);
    int64_t size = 0;
    WEFT_FOR_EACH (region, weft_get_regions(weft_view_get_region_group(&box->views[operand])))
        size += weft_intersection_build_nest(box, operand, owner, (weft_triangle_region)region,
                                             &(weft_bump_allocator){.buffer = allocator.buffer}, &nest);
    free(allocator.buffer);
    return size;
}

/* Returns the number of nonempty intersections that it counted. */
static int expect_packed_counts(const weft_execution_plan *plan, int operand)
{
    weft_packed_count_cache *cache = NULL;
    weft_problem box = plan->analysis.problem;
    const int rank_count = plan->ranks, owner_count = weft_grid_get_size(&plan->layouts[operand].grid);
    int nonempty_count = 0;
    for (int64_t iteration = 0; iteration < weft_as_messages_plan(plan)->boxes.rounds * rank_count; iteration++) {
        if (!weft_restrict_problem(&weft_as_messages_plan(plan)->boxes, (int)(iteration % rank_count),
                                   iteration / rank_count, &box))
            continue;
        for (int owner = 0; owner < owner_count; owner++) {
            int64_t count;
            cr_assert_eq(weft_count_packed_elements(&cache, &box, operand, owner, &count), WEFT_OK);
            if (count != WEFT_NOT_COUNTED && count != count_by_enumeration(&box, operand, owner))
                cr_assert_fail("operand %d, iteration %d, owner %d", operand, (int)iteration, owner);
            nonempty_count += count > 0;
        }
    }
    weft_packed_count_cache_destroy(cache);
    return nonempty_count;
}

Test(partition, packed_counts_match_enumeration)
{
    static const char *const expressions[] = {"[ae][im],mbej->[ab][ij]", "(ab)(ef),(ef)i->(ab)i", "[abc]i,c->[ab]i",
                                              "(ab)ai->ib"};
    for (int e = 0; e < WEFT_COUNT_OF(expressions); e++) {
        const rank_plans all_plans = create_rank_plans(expressions[e], EXTENTS(['a' ... 'f'] = 23, ['i' ... 'm'] = 7),
                                                       (cluster_config){24, 4, .panel_size = 1 << 16});
        int nonempty_count = 0;
        WEFT_FOR_EACH (operand, weft_as_messages_plan(all_plans.plans[0])->redistributed)
            nonempty_count += expect_packed_counts(all_plans.plans[0], operand);
        cr_expect_gt(nonempty_count, 0, "%s", expressions[e]);
        destroy_rank_plans(all_plans);
    }
}

Test(partition, a_sample_fills_the_blocks_of_two_indices_evenly)
{
    expression_fixture fixture;
    expression_fixture_init(&fixture, "jk->kj", EXTENTS(['j' ... 'k'] = 1000));
    weft_partition partition;
    weft_partition_init(&partition, &fixture.analysis.problem, 16);
    for (int i = 0; i < 2; i++) {
        weft_chain_append_axis(&partition.chains[i], &partition.grid, 4);
        partition.chains[i].block_length = 250;
    }
    for (int is_fine = 0; is_fine < 2; is_fine++) {
        weft_sample sample;
        int workers[WEFT_FINE_SAMPLE], points[16] = {0};
        weft_sample_generate(&sample, &fixture.analysis.problem, is_fine ? WEFT_FINE_SAMPLE : WEFT_COARSE_SAMPLE);
        weft_sample_assign_workers(&sample, &partition, workers);
        for (int point = 0; point < sample.count; point++)
            points[workers[point]]++;
        for (int rank = 0; rank < 16; rank++)
            cr_expect_eq(points[rank], sample.count / 16);
    }
}

static double count_internode_bytes(const char *expression, const label_extents *extents, bool ignores_nodes)
{
    const rank_plans all_plans =
        create_rank_plans(expression, extents, (cluster_config){16, 4, .ignores_nodes = ignores_nodes});
    double bytes = 0;
    for (int rank = 0; rank < all_plans.rank_count; rank++)
        WEFT_FOR_EACH (operand, weft_as_messages_plan(all_plans.plans[rank])->redistributed)
            for (int64_t round = 0; round < weft_as_messages_plan(all_plans.plans[rank])->boxes.rounds; round++) {
                const weft_schedule *schedule = get_schedule(all_plans, rank, operand, round);
                for (const weft_step *step = schedule->steps; step < schedule->steps + schedule->step_count; step++)
                    if (step->kind == WEFT_STEP_SEND &&
                        step->peer / all_plans.ranks_per_node != rank / all_plans.ranks_per_node)
                        bytes += (double)step->bytes;
            }
    destroy_rank_plans(all_plans);
    return bytes;
}

Test(partition, node_awareness_halves_internode_traffic)
{
    const label_extents *extents = EXTENTS(['i' ... 'j'] = 2048, ['k'] = 64);
    const double node_aware_bytes = count_internode_bytes("ik,kj->ij", extents, false);
    cr_expect_eq(node_aware_bytes, 3 * 2048 * 64 * 8, "each node needs A once, and holds a quarter of it");
    cr_expect_leq(2 * node_aware_bytes, count_internode_bytes("ik,kj->ij", extents, true));
}

Test(partition, partial_sums_leave_a_node_once)
{
    const label_extents *extents = EXTENTS(['i' ... 'j'] = 64, ['k'] = 1 << 16);
    cr_expect_eq(count_internode_bytes("ik,jk->ij", extents, false), 3 * 64 * 64 * 8);
    cr_expect_eq(count_internode_bytes("ik,jk->ij", extents, true), 12 * 64 * 64 * 8);
    check_plan("ik,jk->ij", extents, (cluster_config){30, 7, .panel_size = 1 << 13});
    check_plan("ak,bk->[ab]", EXTENTS(['a' ... 'b'] = 40, ['k'] = 9000), (cluster_config){24, .ranks_per_node = 6});
}
