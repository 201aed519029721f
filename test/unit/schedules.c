/* Every collective's schedules, for all ranks together, in the simulator. The cases are seeded, and a
 * failure prints its parameters. */
#include "coll/schedule/broadcast.h"
#include "coll/schedule/compose.h"
#include "harness/check.h"
#include "harness/simulator.h"

#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_RANKS = 4097, MAX_EXHAUSTIVE_RANKS = 130, WORD_BYTES = sizeof(uint64_t), SEGMENT_BYTES = 24 };

typedef enum {
    ONE_NODE,
    ONE_RANK_PER_NODE,
    BLOCKED,
    ROUND_ROBIN,
    RANDOMIZED,
    WITH_SOCKETS,
    PLACEMENT_COUNT
} placement_kind;

typedef struct {
    int rank_count, root;
    placement_kind placement;
    weft_collective collective;
    int64_t bytes;
    rng_state rng;
    weft_coll_config coll_config;
    weft_tuning *tuning;
    int node_of[MAX_RANKS], socket_of[MAX_RANKS];
    int64_t internode_bytes;
} collective_case;

static collective_case *init_case(weft_collective collective, int ranks, placement_kind placement, int width,
                                  uint64_t seed)
{
    static collective_case test_case;
    test_case = (collective_case){ranks, .placement = placement, collective, .rng = rng_init(seed, (uint64_t)ranks)};
    for (int rank = 0; rank < ranks; rank++) {
        const int nodes[PLACEMENT_COUNT] = {0,
                                            rank,
                                            rank / width,
                                            rank % width,
                                            random_int(&test_case.rng, 0, width - 1),
                                            random_int(&test_case.rng, 0, width - 1)};
        test_case.node_of[rank] = nodes[placement];
        test_case.socket_of[rank] = 3 * test_case.node_of[rank] + random_int(&test_case.rng, 0, 2);
    }
    test_case.coll_config.levels = placement == WITH_SOCKETS
                                       ? (weft_levels){3, {test_case.socket_of, test_case.node_of}}
                                       : (weft_levels){2, {test_case.node_of}};
    test_case.coll_config.shared_level_count = test_case.coll_config.levels.count - 1;
    test_case.tuning = &test_case.coll_config.tuning_table.forced;
    return &test_case;
}

static void force_algorithm(collective_case *test_case, weft_algorithm algorithm)
{
    for (int level = 0; level < WEFT_MAX_LEVELS; level++)
        test_case->tuning->algorithms[test_case->collective][level] = algorithm;
}

static uint64_t get_input_word(int rank, int64_t index)
{
    return weft_mix_bits(((uint64_t)rank << 40) + (uint64_t)index + 1);
}

static void fill_input(char *buffer, int64_t bytes, int rank)
{
    for (int64_t i = 0; i * WORD_BYTES < bytes; i++) {
        const uint64_t word = get_input_word(rank, i);
        memcpy(buffer + i * WORD_BYTES, &word, (size_t)weft_min(WORD_BYTES, bytes - i * WORD_BYTES));
    }
}

static void set_up_rank(const collective_case *test_case, const weft_hierarchy *hierarchy, weft_schedule *schedule,
                        simulated_rank *rank)
{
    const weft_collective c = test_case->collective;
    const weft_coll_selection selection =
        weft_select_algorithms(&test_case->coll_config, hierarchy, c, test_case->bytes, false);
    const bool in_place = c == WEFT_BCAST || c == WEFT_ALLREDUCE;
    rank->schedule = schedule;
    rank->sizes[WEFT_RESULT_BUFFER] =
        test_case->bytes * (c == WEFT_ALLGATHER || c == WEFT_ALLTOALL ? test_case->rank_count : 1);
    rank->sizes[WEFT_SOURCE_BUFFER] =
        in_place ? 0 : test_case->bytes * (c == WEFT_ALLGATHER ? 1 : test_case->rank_count);
    if (c == WEFT_BCAST)
        weft_broadcast_build(schedule, hierarchy, &selection, (weft_broadcast){test_case->root, {0}, test_case->bytes});
    else
        rank->sizes[WEFT_SCRATCH_BUFFER] =
            weft_compose_collective(schedule, hierarchy, &selection, test_case->bytes, WORD_BYTES, NULL);
    cr_assert_eq(schedule->status, WEFT_OK);
    for (int b = 0; b <= WEFT_SCRATCH_BUFFER; b++)
        rank->buffers[b] = checked_calloc(rank->sizes[b], 1);
    const int input = in_place ? WEFT_RESULT_BUFFER : WEFT_SOURCE_BUFFER;
    fill_input(rank->buffers[input], rank->sizes[input], hierarchy->rank);
}

/* The result of an allreduce is the same on all ranks, so it is computed for rank 0 and reused. */
static void compute_expected(const collective_case *test_case, int rank, uint64_t *expected)
{
    const int64_t word_count = test_case->bytes / WORD_BYTES;
    if (test_case->collective == WEFT_BCAST)
        fill_input((char *)expected, test_case->bytes, test_case->root);
    if (test_case->collective == WEFT_BCAST || (test_case->collective == WEFT_ALLREDUCE && rank > 0))
        return;
    memset(expected, 0, (size_t)test_case->bytes);
    const bool is_reduction = test_case->collective == WEFT_ALLREDUCE || test_case->collective == WEFT_REDUCE_SCATTER;
    const int64_t first =
        test_case->collective == WEFT_REDUCE_SCATTER || test_case->collective == WEFT_ALLTOALL ? rank * word_count : 0;
    for (int from = 0; from < test_case->rank_count; from++)
        for (int64_t i = 0; i < word_count; i++)
            if (is_reduction)
                expected[i] += get_input_word(from, first + i);
            else
                expected[from * word_count + i] = get_input_word(from, first + i);
}

static bool writes_to_source(const weft_schedule *schedule)
{
    for (const weft_step *step = schedule->steps; step < schedule->steps + schedule->step_count; step++)
        if (step->address.buffer == WEFT_SOURCE_BUFFER && step->kind != WEFT_STEP_SEND &&
            step->kind != WEFT_STEP_PUBLISH)
            return true;
    return false;
}

static const char *simulate_and_verify(collective_case *test_case, const simulated_rank *ranks)
{
    const char *error = simulate_schedules(ranks, test_case->rank_count, &test_case->rng);
    uint64_t *expected = checked_calloc(ranks->sizes[WEFT_RESULT_BUFFER], 1);
    for (int rank = 0; rank < test_case->rank_count && !error; rank++) {
        const weft_schedule *schedule = ranks[rank].schedule;
        compute_expected(test_case, rank, expected);
        if (memcmp(ranks[rank].buffers[WEFT_RESULT_BUFFER], expected, (size_t)ranks->sizes[WEFT_RESULT_BUFFER]) != 0)
            error = "the result is wrong";
        if (writes_to_source(schedule))
            error = "the source is written to";
        if (test_case->collective == WEFT_BCAST &&
            schedule->bytes_received != (rank == test_case->root ? 0 : test_case->bytes))
            error = "a byte arrives twice";
        if (test_case->collective == WEFT_ALLGATHER && test_case->placement < BLOCKED &&
            schedule->bytes_received != (test_case->rank_count - 1) * test_case->bytes)
            error = "a block arrives twice";
        test_case->internode_bytes += count_cross_domain_bytes(schedule, rank, test_case->node_of);
    }
    free(expected);
    return error;
}

static int count_nodes(const collective_case *test_case)
{
    bool seen[MAX_RANKS] = {false};
    int count = 0;
    for (int rank = 0; rank < test_case->rank_count; seen[test_case->node_of[rank++]] = true)
        count += !seen[test_case->node_of[rank]];
    return count;
}

static void run_case(collective_case *test_case)
{
    weft_hierarchy hierarchy;
    cr_assert_eq(weft_hierarchy_init(&hierarchy, &test_case->coll_config.levels, NULL, test_case->rank_count, 0),
                 WEFT_OK);
    weft_schedule *schedules = checked_calloc(test_case->rank_count, sizeof *schedules);
    simulated_rank *ranks = checked_calloc(test_case->rank_count, sizeof *ranks);
    for (int rank = 0; rank < test_case->rank_count; rank++) {
        weft_hierarchy_set_rank(&hierarchy, rank);
        set_up_rank(test_case, &hierarchy, &schedules[rank], &ranks[rank]);
    }
    const char *error = simulate_and_verify(test_case, ranks);
    const int64_t bytes_per_node =
        test_case->bytes * (test_case->collective == WEFT_ALLGATHER ? test_case->rank_count : 1);
    if (!error && (test_case->collective == WEFT_BCAST || test_case->collective == WEFT_ALLGATHER) &&
        test_case->internode_bytes != (count_nodes(test_case) - 1) * bytes_per_node)
        error = "the data does not enter each node once";
    const int64_t *algorithms = test_case->tuning->algorithms[test_case->collective];
    cr_assert(!error, "%s: %s=%s,%s,%s on %d ranks in placement %d, root %d, %ld bytes", error,
              weft_collective_names[test_case->collective], weft_algorithm_names[algorithms[0]],
              weft_algorithm_names[algorithms[1]], weft_algorithm_names[algorithms[2]], test_case->rank_count,
              test_case->placement, test_case->root, (long)test_case->bytes);
    for (int rank = 0; rank < test_case->rank_count; rank++) {
        weft_schedule_finalize(&schedules[rank]);
        for (int b = 0; b < WEFT_MAX_BUFFERS; b++)
            free(ranks[rank].buffers[b]);
    }
    free(schedules);
    free(ranks);
    weft_hierarchy_finalize(&hierarchy);
}

/* Each algorithm runs on each rank count once in a single group, and once in a hierarchy that varies with it. */
static collective_case *init_algorithm_case(weft_collective collective, int ranks, weft_algorithm algorithm,
                                            bool is_flat)
{
    const int selector = ranks + (int)algorithm;
    const placement_kind placement = !is_flat                   ? (placement_kind)(BLOCKED + selector % 4)
                                     : algorithm == WEFT_SHARED ? ONE_NODE
                                                                : (placement_kind)(selector % 2);
    collective_case *test_case = init_case(collective, ranks, placement, 2 + selector % 7, algorithm);
    force_algorithm(test_case, algorithm);
    return test_case;
}

static void generate_broadcast(collective_case *test_case)
{
    const int roots[] = {0, test_case->rank_count - 1, test_case->rank_count / 2,
                         random_int(&test_case->rng, 0, test_case->rank_count - 1)};
    const int boundary_sizes[] = {
        1, SEGMENT_BYTES, 2 * SEGMENT_BYTES, 3 * SEGMENT_BYTES, 10 * SEGMENT_BYTES, test_case->rank_count};
    test_case->root = RANDOM_CHOICE(&test_case->rng, roots);
    test_case->bytes = RANDOM_CHOICE(&test_case->rng, boundary_sizes) + random_int(&test_case->rng, -1, 1);
    test_case->tuning->bcast_segment = random_bool(&test_case->rng, 80) ? SEGMENT_BYTES : 0;
    test_case->tuning->bcast_fanout = random_int(&test_case->rng, 0, 6);
}

Test(schedules, broadcast_delivers_each_byte_to_each_rank_and_node_once)
{
    for (int ranks = 1; ranks <= MAX_EXHAUSTIVE_RANKS; ranks++)
        for (weft_algorithm algorithm = WEFT_SHARED; algorithm <= WEFT_CLASSIC; algorithm++)
            for (int is_flat = 0; is_flat < 2; is_flat++) {
                collective_case *test_case = init_algorithm_case(WEFT_BCAST, ranks, algorithm, is_flat);
                generate_broadcast(test_case);
                if (!is_flat && random_bool(&test_case->rng, 50))
                    test_case->tuning->algorithms[WEFT_BCAST][1] =
                        random_int(&test_case->rng, WEFT_SHARED, WEFT_CLASSIC);
                run_case(test_case);
            }
}

Test(schedules, broadcast_works_from_every_root_at_segment_boundaries)
{
    for (weft_algorithm algorithm = WEFT_SHARED; algorithm < WEFT_CLASSIC; algorithm++)
        for (placement_kind placement = ONE_NODE; placement < PLACEMENT_COUNT; placement++)
            for (int ranks = 7, root = 0; root < ranks; root++)
                for (int boundary = 0; boundary < 9; boundary++) {
                    collective_case *test_case = init_case(WEFT_BCAST, ranks, placement, 3, (uint64_t)boundary);
                    force_algorithm(test_case, algorithm);
                    test_case->root = root;
                    test_case->bytes = (SEGMENT_BYTES << boundary / 3) + boundary % 3 - 1;
                    test_case->tuning->bcast_segment = SEGMENT_BYTES;
                    run_case(test_case);
                }
}

static const weft_algorithm reduction_algorithms[] = {
    WEFT_SHARED, WEFT_RING, WEFT_DIRECT, WEFT_HALVING_DOUBLING, WEFT_RECURSIVE_DOUBLING, WEFT_DOUBLE_BINARY_TREE};

static int count_algorithms(weft_collective collective)
{
    return WEFT_COUNT_OF(reduction_algorithms) - (collective == WEFT_ALLREDUCE ? 0 : 2);
}

/* Small rank counts get many chunks, so that later chunks reuse the scratch of earlier ones. */
static void generate_chunks(collective_case *test_case)
{
    const bool has_blocks = test_case->collective != WEFT_ALLREDUCE;
    const int word_count =
        has_blocks ? random_int(&test_case->rng, 1, 2) : random_int(&test_case->rng, 1, 2 * test_case->rank_count);
    const int chunks = test_case->rank_count <= 24 ? random_int(&test_case->rng, 1, 14) : 1;
    test_case->bytes =
        ((int64_t)chunks * word_count + random_int(&test_case->rng, -1, test_case->rank_count <= 48)) * WORD_BYTES;
    test_case->bytes = test_case->rank_count > 24 ? weft_max(test_case->bytes, WORD_BYTES) : test_case->bytes;
    test_case->tuning->chunk_size = (int64_t)word_count * WORD_BYTES * (has_blocks ? test_case->rank_count : 1);
    test_case->tuning->direct_peers = random_int(&test_case->rng, 0, 5);
    test_case->tuning->composition = random_int(&test_case->rng, WEFT_BASELINE, WEFT_LOCAL_BANDWIDTH);
}

static void check_every_rank_count(weft_collective collective)
{
    for (int ranks = 1; ranks <= MAX_EXHAUSTIVE_RANKS; ranks++)
        for (int p = 0; p < count_algorithms(collective); p++)
            for (int is_flat = 0; is_flat < 2; is_flat++) {
                collective_case *test_case = init_algorithm_case(collective, ranks, reduction_algorithms[p], is_flat);
                generate_chunks(test_case);
                run_case(test_case);
            }
}

Test(schedules, an_allreduce_adds_each_term_once)
{
    check_every_rank_count(WEFT_ALLREDUCE);
}

Test(schedules, a_reduce_scatter_adds_each_term_once)
{
    check_every_rank_count(WEFT_REDUCE_SCATTER);
}

Test(schedules, allgather_delivers_each_block_to_each_node_once)
{
    check_every_rank_count(WEFT_ALLGATHER);
}

Test(schedules, an_alltoall_delivers_each_block)
{
    check_every_rank_count(WEFT_ALLTOALL);
}

Test(schedules, algorithms_compose_across_levels)
{
    for (uint64_t seed = 0; seed < 1500; seed++) {
        rng_state rng = rng_init(seed, 0);
        const weft_collective collective = (weft_collective)random_int(&rng, WEFT_ALLREDUCE, WEFT_ALLTOALL);
        const placement_kind placement = (placement_kind)random_int(&rng, BLOCKED, WITH_SOCKETS);
        collective_case *test_case =
            init_case(collective, 3 + (int)(seed % 12), placement, random_int(&rng, 2, 4), seed);
        for (int level = 0; level < WEFT_MAX_LEVELS; level++)
            test_case->tuning->algorithms[collective][level] =
                reduction_algorithms[random_int(&rng, 0, count_algorithms(collective) - 1)];
        generate_chunks(test_case);
        run_case(test_case);
    }
}

Test(schedules, thousands_of_ranks_broadcast_and_reduce)
{
    for (weft_algorithm algorithm = WEFT_SHARED; algorithm <= WEFT_DOUBLE_BINARY_TREE; algorithm++) {
        const bool has_linear_step_count = algorithm == WEFT_SHARED || algorithm == WEFT_SCATTER_ALLGATHER ||
                                           algorithm == WEFT_RING || algorithm == WEFT_DIRECT;
        const weft_collective collective = algorithm <= WEFT_CLASSIC ? WEFT_BCAST : WEFT_ALLREDUCE;
        collective_case *test_case = has_linear_step_count
                                         ? init_case(collective, MAX_RANKS, BLOCKED, 64, algorithm)
                                         : init_case(collective, 3000, ONE_RANK_PER_NODE, 1, algorithm);
        force_algorithm(test_case, algorithm);
        generate_broadcast(test_case);
        test_case->bytes = collective == WEFT_BCAST ? 3 * SEGMENT_BYTES + 1 : 300 * WORD_BYTES;
        run_case(test_case);
    }
}

Test(schedules, thousands_of_ranks_exchange_blocks)
{
    for (weft_collective collective = WEFT_REDUCE_SCATTER; collective <= WEFT_ALLTOALL; collective++) {
        collective_case *test_case =
            init_case(collective, collective == WEFT_ALLTOALL ? 1030 : 2050, ROUND_ROBIN, 41, 0);
        test_case->tuning->algorithms[collective][0] = WEFT_HALVING_DOUBLING;
        test_case->tuning->algorithms[collective][1] = WEFT_RING;
        test_case->bytes = WORD_BYTES;
        run_case(test_case);
    }
}

Test(schedules, local_bandwidth_divides_internode_traffic_by_the_node_size)
{
    enum { NODE_COUNT = 4, RANKS_PER_NODE = 6, BYTES = NODE_COUNT * RANKS_PER_NODE * WORD_BYTES };
    for (int composition = WEFT_BASELINE; composition <= WEFT_LOCAL_BANDWIDTH; composition++) {
        collective_case *test_case = init_case(WEFT_ALLREDUCE, NODE_COUNT * RANKS_PER_NODE, ROUND_ROBIN, NODE_COUNT, 0);
        force_algorithm(test_case, WEFT_RING);
        test_case->tuning->composition = composition;
        test_case->bytes = BYTES;
        run_case(test_case);
        cr_expect_eq(test_case->internode_bytes,
                     2 * (NODE_COUNT - 1) * BYTES * (composition == WEFT_BASELINE ? RANKS_PER_NODE : 1));
    }
}

Test(simulator, finds_a_deadlock_that_buffered_sends_would_hide)
{
    weft_schedule schedules[2] = {0};
    const simulated_rank ranks[2] = {{.schedule = &schedules[0]}, {.schedule = &schedules[1]}};
    for (int rank = 0; rank < 2; rank++) {
        const int send = weft_schedule_send(&schedules[rank], !rank, (weft_buffer_offset){0}, 1);
        weft_schedule_receive(&schedules[rank], !rank, (weft_buffer_offset){0}, 1);
        weft_schedule_depend_on(&schedules[rank], send);
    }
    cr_expect_str_eq(simulate_schedules(ranks, 2, &(rng_state){0}), "the ranks deadlock");
    weft_schedule_finalize(&schedules[0]);
    weft_schedule_finalize(&schedules[1]);
}
