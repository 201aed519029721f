/* Sorts ranks into machine order, and computes the costs of the links between them. */
#include "mapping/topology.h"

#include "base/memory.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* A node name may contain periods, so `pattern` gives the number of switch names before it. */
void weft_location_parse_address(weft_location *location, const char *address, const char *pattern)
{
    uint64_t island = 0, group = 0;
    for (; address && pattern && (pattern = strchr(pattern, '.')); pattern++) {
        const size_t length = strcspn(address, ".");
        island = group;
        group = weft_hash_bytes(group, address, length);
        address += length + (address[length] == '.');
    }
    location->labels[WEFT_UNIT_ISLAND] = (int64_t)island;
    location->labels[WEFT_UNIT_GROUP] = (int64_t)group;
}

/* The outermost kind of unit, down to `innermost`, in which two ranks differ; else innermost - 1. */
static int find_split_kind(const weft_location *a, const weft_location *b, int innermost)
{
    int kind = WEFT_UNIT_KIND_COUNT - 1;
    while (kind >= innermost && a->labels[kind] == b->labels[kind])
        kind--;
    return kind;
}

static int compare_locations(const void *left, const void *right, void *context)
{
    const weft_location *a = left, *b = right;
    const int innermost = *(const int *)context, kind = find_split_kind(a, b, innermost);
    if (kind < innermost)
        return a->user_rank - b->user_rank;
    return a->labels[kind] < b->labels[kind] ? -1 : 1;
}

/* Labels each unit with its lowest rank, outermost kind first. */
static void sort_locations(weft_location *locations, int ranks)
{
    for (int kind = WEFT_UNIT_KIND_COUNT - 1; kind >= 0; kind--) {
        qsort_r(locations, (size_t)ranks, sizeof *locations, compare_locations, &kind);
        weft_location leader = locations[0];
        for (weft_location *next = locations; next < locations + ranks; next++) {
            if (find_split_kind(&leader, next, kind) >= kind)
                leader = *next;
            next->labels[kind] = leader.user_rank;
        }
    }
    qsort_r(locations, (size_t)ranks, sizeof *locations, compare_locations, &(int){0});
}

static bool is_lattice(const weft_network *network)
{
    return network->kind == WEFT_TORUS || network->kind == WEFT_MESH;
}

/* Whether the network option starts a new group or island at `node`. */
static bool starts_unit(const weft_network *network, int kind, int node)
{
    const int dimensions = kind - WEFT_UNIT_NODE;
    return dimensions <= network->dimension_count && node % weft_network_count_nodes(network, dimensions) == 0;
}

/* The locations are in machine order. */
static void number_units(weft_topology *topology, const weft_location *locations)
{
    int starts[WEFT_UNIT_KIND_COUNT] = {0};
    for (int index = 0; index < topology->ranks; index++) {
        int split_kind = index == 0 ? WEFT_UNIT_ISLAND : find_split_kind(&locations[index - 1], &locations[index], 0);
        while (split_kind >= WEFT_UNIT_NODE && split_kind < WEFT_UNIT_ISLAND &&
               starts_unit(&topology->network, split_kind + 1, topology->unit_counts[WEFT_UNIT_NODE]))
            split_kind++;
        const int user_rank = locations[index].user_rank;
        const int rank = topology->is_ignored ? user_rank : index;
        topology->user_rank_of[rank] = user_rank;
        topology->machine_rank_of[user_rank] = rank;
        for (int kind = 0; kind < WEFT_UNIT_KIND_COUNT; kind++) {
            if (kind <= split_kind) {
                topology->unit_counts[kind]++;
                starts[kind] = index;
            }
            topology->unit_of[kind][rank] = topology->unit_counts[kind] - 1;
            topology->max_unit_sizes[kind] = (int)weft_max(topology->max_unit_sizes[kind], index - starts[kind] + 1);
        }
    }
}

static weft_status check_network(const weft_topology *topology)
{
    const weft_network *network = &topology->network;
    const int64_t capacity = weft_network_count_nodes(network, network->dimension_count);
    if (!is_lattice(network) || topology->unit_counts[WEFT_UNIT_NODE] <= capacity)
        return WEFT_OK;
    char name[WEFT_MESSAGE_SIZE / 8];
    weft_string_buffer text = weft_string_init(name, sizeof name);
    weft_network_print(network, &text);
    return WEFT_FAIL(WEFT_ERROR_ARGUMENT, "network=%s has capacity for %" PRId64 " nodes, but the ranks are on %d",
                     name, capacity, topology->unit_counts[WEFT_UNIT_NODE]);
}

static weft_status build_tables(weft_topology *topology, const weft_location *locations)
{
    const int64_t ranks = topology->ranks;
    int *tables = weft_allocate((2 + WEFT_UNIT_KIND_COUNT) * ranks, sizeof *tables);
    if (!tables)
        return WEFT_ERROR_MEMORY;
    topology->user_rank_of = tables;
    topology->machine_rank_of = tables + ranks;
    for (int kind = 0; kind < WEFT_UNIT_KIND_COUNT; kind++)
        topology->unit_of[kind] = tables + (2 + kind) * ranks;
    number_units(topology, locations);
    if (topology->network.kind == WEFT_ANY_NETWORK)
        topology->network.kind = topology->unit_counts[WEFT_UNIT_GROUP] > 1 ? WEFT_SWITCHES : WEFT_FLAT;
    return check_network(topology);
}

weft_status weft_topology_init(weft_topology *topology, const weft_network *network, bool is_ignored,
                               weft_location *locations, int ranks)
{
    *topology = (weft_topology){ranks, *network, .is_ignored = is_ignored};
    for (int rank = 0; rank < ranks && network->kind != WEFT_ANY_NETWORK; rank++)
        locations[rank].labels[WEFT_UNIT_GROUP] = locations[rank].labels[WEFT_UNIT_ISLAND] = 0;
    sort_locations(locations, ranks);
    return build_tables(topology, locations);
}

weft_status weft_topology_init_simulated(weft_topology *topology, const weft_network *network, int ranks,
                                         int ranks_per_node)
{
    *topology = (weft_topology){.ranks = ranks, .network = *network};
    weft_location *locations = weft_allocate(ranks, sizeof *locations);
    if (!locations)
        return WEFT_ERROR_MEMORY;
    for (int rank = 0; rank < ranks; rank++)
        locations[rank] = (weft_location){{[WEFT_UNIT_NODE] = rank / ranks_per_node}, rank};
    const weft_status status = build_tables(topology, locations);
    free(locations);
    return status;
}

void weft_topology_finalize(weft_topology *topology)
{
    free(topology->user_rank_of);
    *topology = (weft_topology){0};
}

/* The costs of one tier's uplinks add up. A group that has all ranks needs no uplink. */
static void add_uplink(weft_tiers *tiers, const weft_topology *topology, int64_t ranks, double byte_cycles,
                       double message_cycles)
{
    if (ranks >= topology->ranks)
        return;
    if (ranks > tiers->tiers[tiers->count - 1].ranks)
        tiers->tiers[tiers->count++].ranks = (int)ranks;
    tiers->tiers[tiers->count - 1].byte_cycles += byte_cycles;
    tiers->tiers[tiers->count - 1].message_cycles += message_cycles;
}

/* Between two different nodes of a ring or a line. */
static double get_mean_hops(int64_t length, bool wraps)
{
    const int64_t hop_sum = length * length / 4;
    return wraps ? (double)hop_sum / (double)(length - 1) : (double)(length + 1) / 3;
}

/* Traffic into the nodes that the inner dimensions span uses one link of the next dimension per hop. A partly
 * filled dimension does not wrap. */
static void add_lattice_links(weft_tiers *tiers, const weft_topology *topology, const weft_rates *rates)
{
    const weft_network *network = &topology->network;
    for (int dimension = 0; dimension < network->dimension_count; dimension++) {
        const int64_t nodes = weft_network_count_nodes(network, dimension), extent = network->extents[dimension];
        const int64_t length = weft_min(extent, weft_ceil_div(topology->unit_counts[WEFT_UNIT_NODE], nodes));
        if (length == 1)
            continue;
        const bool wraps = network->kind == WEFT_TORUS && length == extent && length > 2;
        const double hops = get_mean_hops(length, wraps);
        const double links = 2 * (double)nodes * (wraps ? 1 : (double)(length - 1) / (double)length);
        add_uplink(tiers, topology, nodes * topology->max_unit_sizes[WEFT_UNIT_NODE],
                   rates->network_byte * hops / links, rates->hop * hops);
    }
}

/* Each level of switches has less bandwidth than the one below, and adds two hops. */
static void add_switch_links(weft_tiers *tiers, const weft_topology *topology, const weft_rates *rates)
{
    double byte_cycles = rates->network_byte;
    for (int kind = WEFT_UNIT_GROUP; kind <= WEFT_UNIT_ISLAND; kind++) {
        const int64_t nodes = weft_ceil_div(topology->max_unit_sizes[kind], topology->max_unit_sizes[WEFT_UNIT_NODE]);
        byte_cycles *= rates->taper;
        add_uplink(tiers, topology, topology->max_unit_sizes[kind], byte_cycles / (double)nodes, 2 * rates->hop);
    }
}

weft_tiers weft_topology_get_tiers(const weft_topology *topology, const weft_rates *rates)
{
    weft_tiers tiers = weft_make_flat_tiers(rates);
    if (topology->is_ignored)
        return tiers;
    const int *counts = topology->unit_counts, *unit_sizes = topology->max_unit_sizes;
    tiers.has_network = counts[WEFT_UNIT_NODE] > 1;
    tiers.ranks_per_node = unit_sizes[WEFT_UNIT_NODE];
    if (counts[WEFT_UNIT_NUMA_DOMAIN] > counts[WEFT_UNIT_SOCKET])
        add_uplink(&tiers, topology, unit_sizes[WEFT_UNIT_NUMA_DOMAIN], rates->domain_byte, 0);
    if (counts[WEFT_UNIT_SOCKET] > counts[WEFT_UNIT_NODE])
        add_uplink(&tiers, topology, unit_sizes[WEFT_UNIT_SOCKET], rates->socket_byte, 0);
    add_uplink(&tiers, topology, unit_sizes[WEFT_UNIT_NODE], rates->network_byte, rates->network_message);
    if (is_lattice(&topology->network))
        add_lattice_links(&tiers, topology, rates);
    else
        add_switch_links(&tiers, topology, rates);
    return tiers;
}
