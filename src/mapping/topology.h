/* The location of ranks in a machine, and Weft's rank order. Pure.
 *
 * In machine order, the ranks of each unit are consecutive. Units within a unit, and ranks within a NUMA
 * domain, are ordered by their lowest user rank. So rank 0 is user rank 0. */
#ifndef WEFT_MAPPING_TOPOLOGY_H
#define WEFT_MAPPING_TOPOLOGY_H

#include "base/cost_parameters.h"
#include "base/network.h"
#include "mapping/tiers.h"

/* Kinds of units, innermost first. A group is the nodes on one switch, or along the first dimension of a
 * torus or mesh; an island is the groups on one switch above, or along the second. */
enum {
    WEFT_UNIT_NUMA_DOMAIN,
    WEFT_UNIT_SOCKET,
    WEFT_UNIT_NODE,
    WEFT_UNIT_GROUP,
    WEFT_UNIT_ISLAND,
    WEFT_UNIT_KIND_COUNT
};

/* Two ranks are in one unit if their labels are equal from the outermost kind down to the unit's. */
typedef struct {
    int64_t labels[WEFT_UNIT_KIND_COUNT];
    int user_rank;
} weft_location;

/* Labels the group and island from Slurm's address of a node, such as "top.row2.leaf7.n113", and the kinds of
 * its names, "switch.switch.switch.node". Either may be NULL. */
void weft_location_parse_address(weft_location *location, const char *address, const char *pattern);

typedef struct {
    int ranks;
    weft_network network; /* never auto; discovered switches have no extents */
    bool is_ignored;      /* ranks keep the caller's order, and all count as equally far apart */
    int unit_counts[WEFT_UNIT_KIND_COUNT], max_unit_sizes[WEFT_UNIT_KIND_COUNT]; /* max_unit_sizes counts ranks */
    int *unit_of[WEFT_UNIT_KIND_COUNT]; /* each rank's, numbered over the entire machine */
    int *user_rank_of, *machine_rank_of;
} weft_topology;

/* Takes one location per rank, and overwrites them. The labels of groups and islands are used only if the
 * network is auto. `topology` must be finalized even on failure. */
weft_status weft_topology_init(weft_topology *topology, const weft_network *network, bool is_ignored,
                               weft_location *locations, int ranks);

/* For dry runs: consecutive ranks fill each node, which is one NUMA domain. */
weft_status weft_topology_init_simulated(weft_topology *topology, const weft_network *network, int ranks,
                                         int ranks_per_node);

/* Accepts a zero-initialized topology. */
void weft_topology_finalize(weft_topology *topology);

weft_tiers weft_topology_get_tiers(const weft_topology *topology, const weft_rates *rates);

#endif
