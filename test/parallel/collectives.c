/* The public collectives on real ranks, against MPI's own. */
#include "base/element.h"
#include "harness/command.h"
#include "harness/parallel.h"
#include "reference/conversion.h"
#include "world/world.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <weft/coll.h>

/* Integers, so that sums are exact in any order. */
static double *generate_integers(int64_t count, int seed)
{
    double *values = checked_calloc(count, sizeof *values);
    for (int64_t i = 0; i < count; i++)
        values[i] = (double)(weft_mix_bits((uint64_t)(i * 64 + seed)) >> 40);
    return values;
}

static void compare_with_mpi(MPI_Comm comm, weft_world *world, weft_collective collective, int count)
{
    const int ranks = get_rank_count(comm), rank = get_rank(comm), root = count % ranks;
    const int64_t total_count = (int64_t)count * ranks + 1, bytes = count * (int64_t)sizeof(double);
    double *source = generate_integers(total_count, 32 + rank), *actual = generate_integers(total_count, rank),
           *expected = generate_integers(total_count, rank);
    if (collective == WEFT_BCAST) {
        CHECK_OK(weft_bcast(world, (char *)actual + 1, bytes + 1, root));
        MPI_Bcast((char *)expected + 1, (int)bytes + 1, MPI_BYTE, root, comm);
    } else if (collective == WEFT_ALLREDUCE) {
        CHECK_OK(weft_allreduce(world, actual, count, WEFT_F64));
        MPI_Allreduce(MPI_IN_PLACE, expected, count, MPI_DOUBLE, MPI_SUM, comm);
    } else if (collective == WEFT_REDUCE_SCATTER) {
        CHECK_OK(weft_reduce_scatter(world, source, actual, count, WEFT_F64));
        MPI_Reduce_scatter_block(source, expected, count, MPI_DOUBLE, MPI_SUM, comm);
    } else if (collective == WEFT_ALLGATHER) {
        CHECK_OK(weft_allgather(world, source, actual, bytes + (count == 0)));
        MPI_Allgather(source, (int)bytes + (count == 0), MPI_BYTE, expected, (int)bytes + (count == 0), MPI_BYTE, comm);
    } else {
        CHECK_OK(weft_alltoall(world, source, actual, bytes));
        MPI_Alltoall(source, count, MPI_DOUBLE, expected, count, MPI_DOUBLE, comm);
    }
    CHECK_THAT(memcmp(actual, expected, (size_t)total_count * sizeof *actual) == 0,
               "%s of %d doubles differs from MPI's result", weft_collective_names[collective], count);
    free(source);
    free(actual);
    free(expected);
}

/* The last count exceeds the capacity of the shared-memory channel. */
static void check_all_algorithms(MPI_Comm comm, const char *topology_options)
{
    static const char *const tunings[][4] = {
        {"auto", "auto", "auto", ""},
        {"mpi", "mpi", "mpi", ""},
        {"shared", "shared", "shared", ""},
        {"linear", "ring", "ring", "chunk_size=64K"},
        {"chain", "direct", "direct", "bcast_fanout=2 direct_peers=2 queue=lifo"},
        {"pipeline", "halving-doubling", "halving-doubling", "bcast_segment=8200"},
        {"split-binary", "double-binary-tree", "direct,ring", "composition=baseline"},
        {"binary", "recursive-doubling", "shared,halving-doubling", "chunk_size=100K"},
        {"binomial", "direct,double-binary-tree", "auto", "shared_memory=off"},
        {"knomial", "shared,ring", "ring,direct", "bcast_fanout=3 composition=baseline"},
        {"scatter-allgather", "ring,direct", "halving-doubling,direct", ""},
        {"classic", "auto", "auto", "shared_memory=off"},
    };
    static const int counts[] = {0, 1, 1025, WEFT_SLOT_BYTES / sizeof(double), 70001};
    for (int t = 0; t < WEFT_COUNT_OF(tunings); t++) {
        char options[256];
        snprintf(options, sizeof options, "bcast=%s allreduce=%s reduce_scatter=%s allgather=%s alltoall=%s %s %s",
                 tunings[t][0], tunings[t][1], tunings[t][2], tunings[t][2], tunings[t][2], tunings[t][3],
                 topology_options);
        set_check_context("%s", options);
        weft_world *world = create_world(comm, options);
        for (weft_collective collective = 0; collective < WEFT_COLLECTIVE_COUNT; collective++)
            for (int c = 0; c < WEFT_COUNT_OF(counts); c++)
                compare_with_mpi(comm, world, collective, counts[c]);
        weft_world_destroy(world);
    }
}

PARALLEL_TEST(collectives, agree_with_mpi, 1, 2, 4)
{
    check_all_algorithms(comm, "");
}

PARALLEL_TEST(collectives, agree_with_mpi_on_unequal_nodes, 7)
{
    check_all_algorithms(comm, "ranks_per_node=3");
}

SCENARIO(collectives, on_five_ranks, 5)
{
    check_all_algorithms(comm, "");
}

SCENARIO(collectives, agree_with_mpi_on_a_torus, 7)
{
    check_all_algorithms(comm, "network=torus:2x2x2");
}

Test(collectives, agree_with_mpi_on_simulated_nodes_and_over_tcp)
{
    static const char *const environments[] = {"MPIR_CVAR_NUM_CLIQUES=2",
                                               "MPIR_CVAR_NUM_CLIQUES=2 MPIR_CVAR_CLIQUES_BY_BLOCK=1",
                                               "MPIR_CVAR_NOLOCAL=1 UCX_TLS=tcp,self UCX_NET_DEVICES=lo"};
    for (int m = 0; m < WEFT_COUNT_OF(environments); m++)
        expect_success(
            run_command("%s test/launch 5 test/parallel-tests --scenario collectives/on_five_ranks", environments[m]));
}

static double get_addend(int rank, int64_t index)
{
    return (float)(weft_mix_bits((uint64_t)(index * 8 + rank)) >> 40) / 3e6F / 3.0;
}

/* Returns a hash of the sum. Component 0 adds NaNs whose signs differ between ranks. */
static uint64_t check_sum(MPI_Comm comm, weft_world *world, weft_type type, int64_t count)
{
    const int64_t component_count = count * weft_type_get_component_count(type),
                  bytes = count * weft_type_get_size(type);
    const bool is_double = weft_type_is_double(type);
    double *doubles = checked_calloc(component_count, sizeof *doubles);
    float *floats = checked_calloc(component_count, sizeof *floats);
    for (int64_t i = 0; i < component_count; i++)
        floats[i] =
            (float)(doubles[i] = i > 0 ? get_addend(get_rank(comm), i) : copysign(NAN, get_rank(comm) % 2 - 0.5));
    void *elements = is_double ? (void *)doubles : floats;
    CHECK_OK(weft_allreduce(world, elements, count, type));
    CHECK(is_same_on_all_ranks(comm, elements, (size_t)bytes));
    for (int64_t i = 0; i < component_count; i++) {
        double error = is_double ? doubles[i] : floats[i];
        for (int rank = 0; rank < get_rank_count(comm); rank++)
            error -= get_addend(rank, i);
        CHECK(i > 0 ? fabs(error) < (is_double ? 1e-13 : 1e-5) : isnan(error));
    }
    const uint64_t hash = weft_hash_bytes(0, elements, (size_t)bytes);
    free(doubles);
    free(floats);
    return hash;
}

PARALLEL_TEST(collectives, sums_are_bitwise_identical_across_ranks_and_runs, 2, 7)
{
    static const char *const options[] = {"", "shared_memory=off", "ranks_per_node=3",
                                          "ranks_per_node=3 allreduce=direct composition=baseline",
                                          "allreduce=double-binary-tree"};
    for (int o = 0; o < WEFT_COUNT_OF(options); o++) {
        weft_world *world = create_world(comm, options[o]);
        for (weft_type type = WEFT_F32; type <= WEFT_C128; type++)
            for (int64_t count = 1; count < 50000; count = count * 150 + 1) {
                const uint64_t first = check_sum(comm, world, type, count);
                CHECK(check_sum(comm, world, type, count) == first);
            }
        weft_world_destroy(world);
    }
}

static void expect_collective_error(MPI_Comm comm, weft_status actual, weft_status expected, const char *substring)
{
    CHECK_THAT(actual == expected && strstr(weft_last_error(), substring),
               "status %d with message \"%s\", expected \"%s\"", actual, weft_last_error(), substring);
    CHECK(is_same_on_all_ranks(comm, weft_last_error(), strlen(weft_last_error())));
}

PARALLEL_TEST(collectives, an_invalid_argument_on_one_rank_fails_collectively_and_writes_nothing, 3)
{
    const int rank = get_rank(comm);
    const bool is_faulty_rank = rank == 2;
    weft_world *world;
    expect_collective_error(comm, weft_world_create(comm, is_faulty_rank ? "bcast=quick" : "", &world),
                            WEFT_ERROR_ARGUMENT,
                            "option bcast cannot be \"quick\"; its values are auto, mpi, shared, linear");
    expect_collective_error(
        comm, weft_world_create(comm, is_faulty_rank ? "allreduce=ring,direct" : "allreduce=ring", &world),
        WEFT_ERROR_DISAGREEMENT, "allreduce=ring,direct");
    world = create_world(comm, "memory_limit=1K allreduce=ring");
    double data[1000] = {rank}, other[3] = {0};
    const weft_status argument_error = WEFT_ERROR_ARGUMENT, mismatch_error = WEFT_ERROR_DISAGREEMENT;
    expect_collective_error(comm, weft_bcast(world, data, 8, is_faulty_rank ? 3 : 0), argument_error,
                            "weft_bcast: root is 3, but the world's ranks are 0 to 2 (on rank 2)");
    expect_collective_error(comm, weft_bcast(world, data, 8, -1), argument_error, "root is -1");
    expect_collective_error(comm, weft_bcast(world, data, 8, is_faulty_rank), mismatch_error, "disagree on root");
    expect_collective_error(comm, weft_bcast(world, data, is_faulty_rank ? INT64_C(1) << 43 : 8, 0), mismatch_error,
                            "disagree on bytes");
    expect_collective_error(comm, weft_bcast(world, data, is_faulty_rank ? -8 : 8, 0), argument_error, "bytes is -8");
    expect_collective_error(comm, weft_bcast(world, is_faulty_rank ? NULL : data, 8, 0), argument_error,
                            "buffer is NULL");
    expect_collective_error(comm, weft_allreduce(world, data, 1, is_faulty_rank ? WEFT_C64 : WEFT_F64), mismatch_error,
                            "disagree on type");
    expect_collective_error(comm, weft_allreduce(world, data, 1, (weft_type)9), argument_error, "type is 9");
    expect_collective_error(comm, weft_allreduce(world, data, INT64_MAX, WEFT_F64), argument_error,
                            "a buffer has at most");
    expect_collective_error(comm, weft_allreduce(world, data, 1000, WEFT_F64), WEFT_ERROR_MEMORY, "weft_allreduce");
    expect_collective_error(comm, weft_reduce_scatter(world, is_faulty_rank ? NULL : other, data, 1, WEFT_F64),
                            argument_error, "blocks is NULL");
    expect_collective_error(comm, weft_allgather(world, is_faulty_rank ? data + 2 : other, data, 8), argument_error,
                            "block and blocks overlap");
    expect_collective_error(comm, weft_alltoall(world, MPI_IN_PLACE, data, 8), argument_error, "MPI_IN_PLACE");
    expect_collective_error(comm, weft_bcast(NULL, data, 8, 0), argument_error, "world is NULL");
    CHECK(data[0] == rank && data[1] == 0);
    CHECK_OK(weft_bcast(world, NULL, 0, 1));
    CHECK_OK(weft_bcast(world, data, 8, 1));
    CHECK(data[0] == 1);
    weft_world_destroy(world);
}

SCENARIO(collectives, profiled, 4)
{
    const int64_t extents[] = {40, 40};
    static double dense[40 * 40];
    weft_tensor *matrix, *norm;
    weft_world *world = create_world(comm, "profile=on ranks_per_node=2 replicate_below=1K");
    CHECK(world->settings.costs.rates.byte_sent == 0.4 && world->settings.costs.rates.network_byte == 2.5);
    CHECK_OK(weft_tensor_create(world, WEFT_F64, 2, extents, NULL, &matrix));
    CHECK_OK(weft_tensor_create(world, WEFT_F64, 0, NULL, NULL, &norm));
    CHECK_OK(weft_tensor_read_all(matrix, dense));
    CHECK_OK(weft_contract(1, matrix, "ij", matrix, "ij", 0, norm, ""));
    CHECK_OK(weft_alltoall(world, dense, dense + 4, 8));
    weft_world_destroy(world);
}

Test(collectives, operations_follow_the_rules_file_and_the_profile_names_the_algorithms)
{
    const char *table =
        expect_success(run_command("WEFT_CONFIG=\"$srcdir/test/data/rules.conf\" WEFT_OPTIONS=alltoall=mpi "
                                   "test/launch 4 test/parallel-tests --scenario collectives/profiled"));
    cr_expect(strstr(table, "{ bcast=shared,chain }"), "%s", table);
    cr_expect(strstr(table, "{ allreduce=direct,double-binary-tree }"), "%s", table);
    cr_expect(strstr(table, "weft_alltoall { alltoall=mpi }"), "%s", table);
}

Test(collectives, tuning_replaces_a_corrupt_file_with_loadable_rules_and_rates)
{
    const char *output = expect_success(
        run_command("export WEFT_CONFIG=$(mktemp) && trap 'rm \"$WEFT_CONFIG\"' EXIT && echo rul >\"$WEFT_CONFIG\" && "
                    "test/launch 3 tools/weft tune -o \"$WEFT_CONFIG\" --seconds 1 "
                    "--options 'ranks_per_node=2 memory_limit=16M' && "
                    "cat \"$WEFT_CONFIG\" && test/launch 2 tools/weft info"));
    static const char *const substrings[] = {"MPI us",
                                             "\nversion = 1\n",
                                             "\nsend_cycles = ",
                                             "\ncopy_cycles = ",
                                             "\nrule ranks=3 bytes=0     bcast=",
                                             "\nrule ranks=3 bytes=0     alltoall="};
    for (int i = 0; i < WEFT_COUNT_OF(substrings); i++)
        cr_expect(strstr(output, substrings[i]), "\"%s\" is missing from %s", substrings[i], output);
    cr_expect(!strstr(output, "reduce=mpi") && !strstr(output, "scatter=mpi"), "%s", output);
}

SCENARIO(collectives, large, 2)
{
    static const char *const options[] = {"bcast=mpi allreduce=mpi", "bcast=shared allreduce=shared",
                                          "bcast=binomial allreduce=ring"};
    const int64_t count = (INT64_C(1) << 28) + 1001;
    double *data = checked_calloc(count, sizeof *data);
    for (int o = 0; o < WEFT_COUNT_OF(options); o++) {
        weft_world *world = create_world(comm, options[o]);
        for (int64_t i = 0; i < count; i++)
            data[i] = get_rank(comm) == 1 ? (double)i : -1;
        CHECK_OK(weft_bcast(world, data, count * (int64_t)sizeof *data, 1));
        CHECK_OK(weft_allreduce(world, data, count, WEFT_F64));
        for (int64_t i = 0; i < count; i++)
            CHECK(data[i] == 2 * (double)i);
        weft_world_destroy(world);
    }
    free(data);
}

Test(collectives, a_message_above_2_gib_arrives_intact)
{
    if (!getenv("WEFT_TEST_LARGE"))
        cr_skip_test("needs 4.3 GB; set WEFT_TEST_LARGE to run it");
    launch_scenario("collectives/large");
}
