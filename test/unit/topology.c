/* Machine order, networks and tiers, for thousands of ranks. */
#include "mapping/topology.h"

#include "base/integer.h"

#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>

static const weft_rates rates = {.byte_sent = 1,
                                 .message_sent = 1000,
                                 .domain_byte = 0.125,
                                 .socket_byte = 0.25,
                                 .network_byte = 12,
                                 .network_message = 5000,
                                 .hop = 30,
                                 .taper = 2};

static weft_network parse_network(const char *text)
{
    weft_network network;
    cr_assert_eq(weft_network_parse(&network, text), WEFT_OK, "%s", weft_last_error());
    return network;
}

static weft_topology create_topology(const char *text, bool is_ignored, int rank_count,
                                     weft_location (*locate)(int rank))
{
    weft_location *locations = calloc((size_t)rank_count, sizeof *locations);
    for (int rank = 0; rank < rank_count; rank++) {
        locations[rank] = locate(rank);
        locations[rank].user_rank = rank;
    }
    const weft_network network = parse_network(text);
    weft_topology topology;
    cr_assert_eq(weft_topology_init(&topology, &network, is_ignored, locations, rank_count), WEFT_OK);
    free(locations);
    return topology;
}

static weft_topology create_simulated_topology(const char *text, int rank_count, int ranks_per_node)
{
    const weft_network network = parse_network(text);
    weft_topology topology;
    cr_assert_eq(weft_topology_init_simulated(&topology, &network, rank_count, ranks_per_node), WEFT_OK);
    return topology;
}

/* Destroys the topology. The list starts at tier 0, and ends with no ranks. */
static void expect_tiers(weft_topology topology, int ranks_per_node, const weft_tier *expected)
{
    const weft_tiers tiers = weft_topology_get_tiers(&topology, &rates);
    cr_expect_eq(tiers.ranks_per_node, ranks_per_node);
    int t = 0;
    for (; expected[t].ranks > 0; t++) {
        cr_expect_eq(tiers.tiers[t].ranks, expected[t].ranks, "tier %d", t);
        cr_expect_float_eq(tiers.tiers[t].byte_cycles, expected[t].byte_cycles, 1e-9, "tier %d", t);
        cr_expect_float_eq(tiers.tiers[t].message_cycles, expected[t].message_cycles, 1e-9, "tier %d", t);
    }
    cr_expect_eq(tiers.count, t);
    weft_topology_finalize(&topology);
}

#define TIERS(...) ((const weft_tier[]){__VA_ARGS__, {0}})

/* 64 nodes, of 2 sockets, of 4 domains, of 8 ranks; ranks are placed round-robin at every level. */
static weft_location locate_round_robin(int rank)
{
    return (weft_location){.labels = {[WEFT_UNIT_NODE] = -(rank % 64),
                                      [WEFT_UNIT_SOCKET] = rank / 64 % 2,
                                      [WEFT_UNIT_NUMA_DOMAIN] = rank / 128 % 4}};
}

/* Nodes of unequal sizes, scattered over 12 switches in 3 islands. Inner labels repeat across units. */
static weft_location locate_scattered(int rank)
{
    const uint64_t node = weft_mix_bits((uint64_t)rank + 1) % 300, switch_hash = weft_mix_bits(node + 7);
    return (weft_location){.labels = {(int64_t)weft_mix_bits((uint64_t)rank) % 2, rank % 3 == 0, (int64_t)node,
                                      (int64_t)(switch_hash % 4), (int64_t)(switch_hash / 4 % 3)}};
}

Test(topology, round_robin_placement_is_renumbered_contiguously)
{
    weft_topology topology = create_topology("auto", false, 4096, locate_round_robin);
    for (int rank = 0; rank < 4096; rank++) {
        cr_assert_eq(topology.user_rank_of[rank], rank / 64 + rank / 32 % 2 * 64 + rank / 8 % 4 * 128 + rank % 8 * 512);
        cr_assert_eq(topology.unit_of[WEFT_UNIT_NODE][rank], rank / 64);
        cr_assert_eq(topology.unit_of[WEFT_UNIT_NUMA_DOMAIN][rank], rank / 8);
    }
    cr_expect_eq(topology.network.kind, WEFT_FLAT);
    expect_tiers(topology, 64, TIERS({1, 1, 1000}, {8, 0.125, 0}, {32, 0.25, 0}, {64, 12, 5000}));
}

static bool is_same_unit(int a, int b, int kind)
{
    return memcmp(locate_scattered(a).labels + kind, locate_scattered(b).labels + kind,
                  (size_t)(WEFT_UNIT_KIND_COUNT - kind) * sizeof(int64_t)) == 0;
}

Test(topology, every_unit_is_contiguous_for_scattered_ranks)
{
    enum { RANK_COUNT = 4097 };
    weft_topology topology = create_topology("auto", false, RANK_COUNT, locate_scattered);
    const int *user_ranks = topology.user_rank_of;
    cr_expect_eq(user_ranks[0], 0);
    for (int rank = 0; rank < RANK_COUNT; rank++)
        cr_assert_eq(topology.machine_rank_of[user_ranks[rank]], rank);
    for (int kind = 0; kind < WEFT_UNIT_KIND_COUNT; kind++)
        for (int a = 0; a < RANK_COUNT; a += 61)
            for (int b = a + 1; b < RANK_COUNT; b++) {
                const int *unit_of = topology.unit_of[kind];
                if (unit_of[b] < unit_of[b - 1] ||
                    (unit_of[a] == unit_of[b]) != is_same_unit(user_ranks[a], user_ranks[b], kind))
                    cr_assert_fail("ranks %d and %d, units of kind %d", a, b, kind);
            }
    cr_expect_eq(topology.unit_counts[WEFT_UNIT_NODE], 300);
    cr_expect_eq(topology.unit_counts[WEFT_UNIT_GROUP], 12);
    cr_expect_eq(topology.unit_counts[WEFT_UNIT_ISLAND], 3);
    cr_expect_eq(topology.network.kind, WEFT_SWITCHES);
    weft_topology_finalize(&topology);
}

Test(topology, slurm_address_gives_the_two_lowest_switches)
{
    static const char *const addresses[][2] = {
        {"top.east.s1.n1.example.org", "switch.switch.switch.node"},
        {"top.west.s3.n2", "switch.switch.switch.node"},
        {"top.east.s2.n3", "switch.switch.switch.node"},
        {"top.east.s1.n4", "switch.switch.switch.node"},
        {"n5.example.org", "node"},
        {NULL, NULL},
        {"cut", "switch.switch.node"},
    };
    enum { RANK_COUNT = WEFT_COUNT_OF(addresses) };
    weft_location locations[RANK_COUNT];
    for (int rank = 0; rank < RANK_COUNT; rank++) {
        locations[rank] = (weft_location){{[WEFT_UNIT_NODE] = rank}, rank};
        weft_location_parse_address(&locations[rank], addresses[rank][0], addresses[rank][1]);
    }
    weft_topology topology;
    cr_assert_eq(weft_topology_init(&topology, &(weft_network){0}, false, locations, RANK_COUNT), WEFT_OK);
    const int order[] = {0, 3, 2, 1, 4, 5, 6}, groups[] = {0, 0, 1, 2, 3, 3, 4}, islands[] = {0, 0, 0, 1, 2, 2, 3};
    cr_expect_arr_eq(topology.user_rank_of, order, sizeof order);
    cr_expect_arr_eq(topology.unit_of[WEFT_UNIT_GROUP], groups, sizeof groups);
    cr_expect_arr_eq(topology.unit_of[WEFT_UNIT_ISLAND], islands, sizeof islands);
    weft_topology_finalize(&topology);
}

Test(topology, network_option_overrides_detected_switches)
{
    weft_topology topology = create_topology("torus:10x6x5", false, 4097, locate_scattered);
    for (int rank = 0; rank < 4097; rank++) {
        cr_assert_eq(topology.unit_of[WEFT_UNIT_GROUP][rank], topology.unit_of[WEFT_UNIT_NODE][rank] / 10);
        cr_assert_eq(topology.unit_of[WEFT_UNIT_ISLAND][rank], topology.unit_of[WEFT_UNIT_NODE][rank] / 60);
    }
    weft_topology_finalize(&topology);
}

Test(topology, ignored_topology_keeps_the_rank_order_and_has_one_tier)
{
    const weft_topology topology = create_topology("torus:4x4x4", true, 4096, locate_round_robin);
    for (int rank = 0; rank < 4096; rank++) {
        cr_assert_eq(topology.user_rank_of[rank], rank);
        cr_assert_eq(topology.unit_of[WEFT_UNIT_NODE][rank], rank % 64);
    }
    expect_tiers(topology, 1, TIERS({1, 1, 1000}));
}

Test(topology, no_tier_spans_all_ranks_or_duplicates_another)
{
    expect_tiers(create_simulated_topology("auto", 1, 64), 1, TIERS({1, 1, 1000}));
    expect_tiers(create_simulated_topology("torus:4x4", 64, 64), 64, TIERS({1, 1, 1000}));
    expect_tiers(create_simulated_topology("flat", 1000, 1), 1, TIERS({1, 13, 6000}));
    expect_tiers(create_simulated_topology("flat", 4097, 64), 64, TIERS({1, 1, 1000}, {64, 12, 5000}));
}

/* A ring of 5 has 1.5 hops and 2 links a node; a line of 5 has 2 and 1.6; a pair has 1 and 1. */
Test(topology, dimension_cost_is_hops_per_link)
{
    expect_tiers(create_simulated_topology("torus:5x1x5x2", 3200, 64), 64,
                 TIERS({1, 1, 1000}, {64, 12 + 9, 5045}, {320, 9.0 / 5, 45}, {1600, 12.0 / 25, 30}));
    expect_tiers(create_simulated_topology("mesh:5x5", 1600, 64), 64,
                 TIERS({1, 1, 1000}, {64, 12 + 15, 5060}, {320, 3, 60}));
    expect_tiers(create_simulated_topology("torus:8x8", 320, 64), 64, TIERS({1, 1, 1000}, {64, 12 + 15, 5060}));
}

Test(topology, uplinks_taper_at_each_level)
{
    expect_tiers(create_simulated_topology("switches:16", 16384, 64), 64,
                 TIERS({1, 1, 1000}, {64, 12, 5000}, {1024, 1.5, 60}));
    expect_tiers(create_simulated_topology("switches:16x4", 16384, 64), 64,
                 TIERS({1, 1, 1000}, {64, 12, 5000}, {1024, 1.5, 60}, {4096, 0.75, 60}));
}

Test(topology, node_count_above_the_torus_capacity_is_rejected)
{
    const weft_network network = parse_network("torus:4x4x4");
    weft_topology topology;
    cr_expect_eq(weft_topology_init_simulated(&topology, &network, 4097, 64), WEFT_ERROR_ARGUMENT);
    cr_expect_str_eq(weft_last_error(), "network=torus:4x4x4 has capacity for 64 nodes, but the ranks are on 65");
    weft_topology_finalize(&topology);
}

Test(topology, network_parsing_ignores_case_and_rejects_invalid_text)
{
    char printed[64];
    weft_string_buffer text = weft_string_init(printed, sizeof printed);
    weft_network network = parse_network("Torus:4X3x02");
    weft_network_print(&network, &text);
    cr_expect_str_eq(printed, "torus:4x3x2");
    const char *const invalid_networks[] = {"",         "torus",   "torus:",    "torus:4x",          "torus:0",
                                            "mesh:-4",  "flat:2",  "torus:4,4", "switches:2x2x2",    "mesh:65536x65536",
                                            "torus4x4", "flatter", "ring:4",    "mesh:2x2x2x2x2x2x2"};
    for (int i = 0; i < WEFT_COUNT_OF(invalid_networks); i++)
        cr_expect_eq(weft_network_parse(&network, invalid_networks[i]), WEFT_ERROR_ARGUMENT, "%s", invalid_networks[i]);
}
