/* A world's communicator, its topology and its synchronization.  Functions are collective and blocking unless
 * marked Local, so none may be called while a weft_request is active. */
#ifndef WEFT_COLL_COMM_H
#define WEFT_COLL_COMM_H

#include "base/options.h"
#include "coll/shm_channel.h"
#include "system/host.h"

/* MPI counts are ints, so longer messages are split. */
enum { WEFT_MAX_MESSAGE = 1 << 30 };

typedef struct {
    int send, receive;
} weft_tags;

typedef struct {
    MPI_Comm mpi;
    int rank, size; /* in machine order, once that is known */

    /* In the caller's rank order. It is `mpi` itself if that is the machine order. */
    MPI_Comm user_mpi;
    int user_rank;

    MPI_Comm self_mpi; /* use this for MPI_COMM_SELF, which is invalid in a session without MPI_Init */

    weft_topology topology;
    weft_host host;
    bool shares_memory; /* all ranks are on one node, and can map each other's memory */

    weft_segment allreduce_slots; /* only if shares_memory */
    uint64_t allreduce_count;

    /* State of engine.c. */
    weft_shm_channel channel;             /* exists on all ranks or on none, and spans the node */
    struct weft_request *active_requests; /* in polling order */
    bool is_lifo;
    weft_tags *next_tags; /* for each peer */
    int last_tag;
    int64_t bytes_sent, bytes_received;
    int64_t internode_bytes; /* those of bytes_sent that went to other nodes */
} weft_comm;

/* Duplicates the caller's communicator, which suffices for allreduce, broadcast and agreement. */
weft_status weft_comm_init(weft_comm *comm, MPI_Comm user_comm);

/* Initializes the other fields, and reorders the ranks into machine order. The status is local. */
weft_status weft_comm_discover(weft_comm *comm, const weft_options *options);

/* The ranks of this host. The caller frees the communicator. */
weft_status weft_comm_split_by_host(const weft_comm *comm, MPI_Comm *host_mpi);

/* Fails, locally, unless MPI can create `count` more communicators: other libraries abort if it cannot. */
weft_status weft_comm_check_free_contexts(const weft_comm *comm, int count);

void weft_comm_finalize(weft_comm *comm);

/* Local. Whether a rank is on this rank's node. */
static inline bool weft_comm_is_on_node(const weft_comm *comm, int rank)
{
    return comm->topology.unit_of[WEFT_UNIT_NODE][rank] == comm->topology.unit_of[WEFT_UNIT_NODE][comm->rank];
}

/* Local. Whether any ranks are known to share a node. */
static inline bool weft_topology_has_shared_nodes(const weft_topology *topology)
{
    const int node_count = topology->unit_counts[WEFT_UNIT_NODE];
    return node_count < topology->ranks && (node_count == 1 || !topology->is_ignored);
}

enum { WEFT_MAX_ALLREDUCE_COUNT = 7 };

/* Replaces each value by its minimum over the ranks. Also a barrier. */
void weft_comm_allreduce_min(weft_comm *comm, int64_t *values, int count);

bool weft_comm_allreduce_and(weft_comm *comm, bool local_value);

/* Afterwards every rank sees what any rank wrote to shared memory before. */
void weft_comm_barrier(weft_comm *comm);

/* Exchanges `bytes` bytes with every rank. */
void weft_comm_alltoall(const weft_comm *comm, const void *sent, void *received, int bytes);

/* Maps one new segment on all ranks, which must be on one host, or else on none. */
bool weft_comm_share_segment(weft_comm *comm, int64_t bytes, weft_segment *segment);

/* Local. One iteration, counted from 0, of a busy wait: spins at first, and then yields the core. */
void weft_comm_backoff(const weft_comm *comm, int64_t iteration);

#endif
