/* Worlds on simulated nodes with round-robin rank placement, which renumber their ranks. */
#include "harness/command.h"
#include "harness/parallel.h"
#include "reference/batch.h"
#include "reference/conversion.h"
#include "reference/problem.h"
#include "world/world.h"

#include <complex.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include <weft/coll.h>

static void launch_round_robin(int rank_count, int node_count, const char *name)
{
#ifndef MPICH
    cr_skip_test("only MPICH can simulate nodes");
#endif
    expect_success(run_command("MPIR_CVAR_NUM_CLIQUES=%d test/launch %d test/parallel-tests --scenario %s", node_count,
                               rank_count, name));
}

#define ROUND_ROBIN_TEST(name, rank_count, node_count)                                                                 \
    Test(topology, name)                                                                                               \
    {                                                                                                                  \
        launch_round_robin(rank_count, node_count, "topology/" #name);                                                 \
    }                                                                                                                  \
    SCENARIO(topology, name, rank_count)

static void expect_error_message(weft_status status, const char *substring)
{
    CHECK_THAT(status != WEFT_OK && strstr(weft_last_error(), substring), "got: %s", weft_last_error());
}

static weft_tensor *create_random_matrix(weft_world *world, int64_t extent)
{
    weft_tensor *matrix;
    CHECK_OK(weft_tensor_create(world, WEFT_F64, 2, (int64_t[]){extent, extent}, NULL, &matrix));
    CHECK_OK(weft_tensor_fill_random(matrix, 1));
    return matrix;
}

/* The nodes are {0, 3, 6}, {1, 4} and {2, 5}. */
ROUND_ROBIN_TEST(a_grid_uses_machine_order_unless_topology_is_off, 7, 3)
{
    static const int machine_ranks[] = {0, 3, 5, 1, 4, 6, 2};
    const int rank = get_rank(comm);
    for (int uses_topology = 0; uses_topology < 2; uses_topology++) {
        weft_world *world = create_world(comm, uses_topology ? "network=mesh:2x2" : "network=mesh:2x2 topology=off");
        const weft_world_info info = get_world_info(world);
        CHECK(info.rank == rank && info.machine_rank == (uses_topology ? machine_ranks[rank] : rank));
        CHECK(info.nodes == 3 && info.most_ranks_per_node == 3 && info.node_groups == 2);
        CHECK(info.topology == uses_topology && strcmp(info.network, "mesh:2x2") == 0);
        CHECK(world->settings.tiers.count == (uses_topology ? 3 : 1) &&
              world->settings.coll_config.levels.count == 2 + uses_topology);
        weft_tensor *matrix = create_random_matrix(world, 7);
        CHECK_OK(weft_tensor_set_mapping(matrix, "7: p0, -"));
        CHECK(weft_tensor_local_index(matrix, 0, 0) == info.machine_rank);
        weft_world_destroy(world);
    }
    weft_world *world;
    expect_error_message(weft_world_create(comm, "network=torus:2", &world),
                         "capacity for 2 nodes, but the ranks are on 3");
    expect_error_message(weft_world_create(comm, rank ? "network=torus:3" : "network=mesh:3", &world), "disagree");
}

/* Rank 3 comes before rank 2 in machine order. */
ROUND_ROBIN_TEST(messages_name_the_lowest_of_the_callers_ranks, 7, 3)
{
    const int rank = get_rank(comm);
    const bool is_faulty_rank = rank == 2 || rank == 3;
    weft_world *world = create_world(comm, NULL);
    weft_tensor *matrix = create_random_matrix(world, 4);
    expect_error_message(weft_bcast(world, NULL, 0, is_faulty_rank ? 10 + rank : 0),
                         "root is 12, but the world's ranks are 0 to 6 (on rank 2)");
    expect_error_message(weft_tensor_fill_random(matrix, is_faulty_rank ? (uint64_t)rank : 0), "but 2 on rank 2");

    weft_world *subworld = create_world(MPI_COMM_SELF, NULL);
    weft_tensor *subworld_tensor = create_random_matrix(subworld, 4);
    expect_error_message(weft_tensor_copy_to_world(matrix, is_faulty_rank ? subworld_tensor : NULL),
                         "not the one that rank 2 passes");
    weft_world_destroy(subworld);
    weft_world_destroy(world);
}

ROUND_ROBIN_TEST(a_track_of_the_trace_belongs_to_the_callers_rank, 5, 2)
{
    static char trace[1 << 14];
    const int descriptor = memfd_create("trace", 0);
    char text[128];
    snprintf(text, sizeof text, "trace=/proc/self/fd/%d", descriptor);
    MPI_Bcast(text, sizeof text, MPI_CHAR, 0, comm);
    weft_world *world = create_world(comm, text);
    {
        WEFT_PROFILE_OPERATION(world->profile, "mark");
        weft_string_append(weft_profile_get_name(world->profile), " of %d", get_rank(comm));
    }
    weft_world_destroy(world);
    CHECK(pread(descriptor, trace, sizeof trace - 1, 0) >= 0);
    close(descriptor);
    const char *next = trace;
    for (int rank = 0; rank < get_rank_count(comm) && get_rank(comm) == 0; rank++) {
        snprintf(text, sizeof text, "\"rank %d\"", rank);
        CHECK_THAT((next = strstr(next, text)) && (next = strstr(next, "mark of ")) &&
                       strtol(next + strlen("mark of "), NULL, 10) == rank,
                   "%s", trace);
    }
}

Test(topology, the_callers_rank_order_applies_to_writes_and_collectives)
{
    launch_round_robin(7, 3, "routing/every_replica_gets_the_highest_ranks_last_write");
    launch_round_robin(3, 2, "routing/a_nearly_full_world_still_writes_in_order");
    launch_round_robin(7, 3, "collectives/agree_with_mpi_on_a_torus");
}

ROUND_ROBIN_TEST(random_problems_agree_with_the_reference, 5, 2)
{
    static const char *const property_names[] = {NULL, "get_and_put", "accumulate", "subworld", "borrow", "reductions"};
    for (int t = 0; t < WEFT_COUNT_OF(property_names); t++) {
        const batch_config s = {9000000, t == 0 ? 40 : 10, "ranks_per_node=auto", .property = property_names[t]};
        CHECK(run_batch(comm, &s) == s.count);
    }
}

typedef struct {
    int64_t bytes_sent, internode_bytes; /* summed over all ranks */
    double norm;
} traffic;

static traffic measure_product_traffic(MPI_Comm comm, const char *options)
{
    weft_world *world = create_world(comm, options);
    weft_tensor *a = create_random_matrix(world, 256), *c = create_random_matrix(world, 256);
    traffic measured = {.bytes_sent = -world->comm.bytes_sent, .internode_bytes = -world->comm.internode_bytes};
    CHECK_OK(weft_contract(1, a, "ik", a, "kj", 0, c, "ij"));
    measured.bytes_sent += world->comm.bytes_sent;
    measured.internode_bytes += world->comm.internode_bytes;
    MPI_Allreduce(MPI_IN_PLACE, &measured, 2, MPI_INT64_T, MPI_SUM, comm);
    CHECK_OK(weft_tensor_norm(c, WEFT_NORM_2, &measured.norm));
    weft_world_destroy(world);
    return measured;
}

ROUND_ROBIN_TEST(any_rank_placement_gives_the_same_traffic_and_bits, 16, 4)
{
    MPI_Comm blocked_comm;
    MPI_Comm_split(comm, 0, get_rank(comm) % 4, &blocked_comm);
    const traffic round_robin = measure_product_traffic(comm, NULL),
                  blocked = measure_product_traffic(blocked_comm, NULL),
                  one_rank_per_node = measure_product_traffic(comm, "ranks_per_node=1");
    CHECK(round_robin.bytes_sent == blocked.bytes_sent && round_robin.internode_bytes == blocked.internode_bytes &&
          round_robin.norm == blocked.norm);
    CHECK(round_robin.internode_bytes > 0 && round_robin.internode_bytes < round_robin.bytes_sent &&
          one_rank_per_node.internode_bytes == one_rank_per_node.bytes_sent);
    MPI_Comm_free(&blocked_comm);
}

/* The nodes have 3, 2 and 2 ranks, and all of them hold a part of k. */
ROUND_ROBIN_TEST(partial_sums_are_reduced_within_each_node_first, 7, 3)
{
    enum { N = 21, K = 700 };
    static double complex a[K][N], c[N][N];
    weft_world *world = create_world(comm, "replicate_below=0");
    weft_tensor *input, *output;
    CHECK_OK(weft_tensor_create(world, WEFT_C128, 2, (int64_t[]){N, K}, NULL, &input));
    CHECK_OK(weft_tensor_create(world, WEFT_C128, 2, (int64_t[]){N, N}, NULL, &output));
    CHECK_OK(weft_tensor_fill_random(input, 1));
    int64_t internode_bytes = -world->comm.internode_bytes;
    CHECK_OK(weft_contract(1, input, "ik", input, "jk", 0, output, "ij"));
    internode_bytes += world->comm.internode_bytes;
    MPI_Allreduce(MPI_IN_PLACE, &internode_bytes, 1, MPI_INT64_T, MPI_SUM, comm);
    CHECK_THAT(internode_bytes == 2 * sizeof c, "%d bytes", (int)internode_bytes);
    CHECK_OK(weft_tensor_read_all(input, a));
    CHECK_OK(weft_tensor_read_all(output, c));
    for (int element = 0; element < N * N; element++) {
        double complex sum = 0;
        for (int k = 0; k < K; k++)
            sum += a[k][element % N] * a[k][element / N];
        CHECK(cabs(c[element / N][element % N] - sum) < 1e-10);
    }
    weft_world_destroy(world);
}

ROUND_ROBIN_TEST(packed_sums_are_reduced_within_each_node_in_every_round, 5, 2)
{
    static const char *const expressions[] = {"ak,bk->[ab]", "ak,bk->(ab)", "aik,bjk->(ai|bj)"};
    weft_world *world = create_world(comm, "replicate_below=0 panel_size=64K");
    for (int e = 0; e < WEFT_COUNT_OF(expressions); e++) {
        const problem p = parse_problem(expressions[e], EXTENTS(['a' ... 'b'] = 11, ['i' ... 'j'] = 2, ['k'] = 3000));
        check_problem(comm, world, &p);
    }
    weft_world_destroy(world);
}

ROUND_ROBIN_TEST(slurm_switches_group_their_nodes, 6, 4)
{
    static const int machine_ranks[] = {0, 3, 2, 5, 1, 4};
    char address[64];
    snprintf(address, sizeof address, "top.leaf%d.node%d", get_rank(comm) % 2, get_rank(comm) % 4);
    setenv("SLURM_TOPOLOGY_ADDR", address, true);
    setenv("SLURM_TOPOLOGY_ADDR_PATTERN", "switch.switch.node", true);
    weft_world *detected = create_world(comm, NULL), *overridden = create_world(comm, "network=flat");
    const weft_world_info info = get_world_info(detected);
    CHECK(strcmp(info.network, "switches") == 0 && info.node_groups == 2);
    CHECK(info.machine_rank == machine_ranks[get_rank(comm)]);
    CHECK(get_world_info(overridden).node_groups == 1);
    weft_world_destroy(detected);
    weft_world_destroy(overridden);
}

static void bind_to_processors(int first, int last)
{
    cpu_set_t processors;
    CPU_ZERO(&processors);
    for (int processor = first; processor <= last; processor++)
        CPU_SET((size_t)processor, &processors);
    CHECK(sched_setaffinity(0, sizeof processors, &processors) == 0);
}

SCENARIO(topology, two_sockets, 4)
{
    const int rank = get_rank(comm);
    for (int has_unbound_rank = 0; has_unbound_rank < 2; has_unbound_rank++) {
        bind_to_processors(has_unbound_rank && rank == 3 ? 0 : rank % 2, rank % 2);
        weft_world *world = create_world(comm, NULL);
        const weft_world_info info = get_world_info(world);
        CHECK(info.nodes == 1 && info.shared_memory && info.sockets == 2 - has_unbound_rank &&
              info.numa_domains == 2 - has_unbound_rank);
        CHECK(info.machine_rank == (has_unbound_rank ? rank : rank % 2 * 2 + rank / 2));
        weft_world_destroy(world);
    }
    bind_to_processors(rank % 2, rank % 2);
    const batch_config s = {9100000, 20, .options = "ranks_per_node=auto shared_memory=on"};
    CHECK(run_batch(comm, &s) == s.count);
}

Test(topology, sockets_are_detected_if_every_rank_is_bound_within_one)
{
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0 || !CPU_ISSET(0, &allowed) || !CPU_ISSET(1, &allowed))
        cr_skip_test("needs processors 0 and 1");
    expect_success(run_command("test/launch 4 env HWLOC_COMPONENTS=synthetic HWLOC_THISSYSTEM=1 "
                               "HWLOC_SYNTHETIC='pack:2 numa:1 core:1 pu:1' "
                               "test/parallel-tests --scenario topology/two_sockets"));
}
