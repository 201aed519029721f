/* Topology discovery, and a small allreduce: through shared memory if possible, else through MPI. */
#include "coll/comm.h"

#include "base/memory.h"

#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum { SPIN_COUNT = 128, YIELDS_PER_PROBE = 8 };

/* Double-buffered: no rank can be more than one allreduce ahead of a rank that still reads. */
typedef struct {
    _Alignas(WEFT_CACHE_LINE) _Atomic uint64_t epoch;
    int64_t values[WEFT_MAX_ALLREDUCE_COUNT];
} allreduce_slot;

/* MPI_Iprobe drives MPI progress: the awaited rank may be waiting for a message from this one. */
void weft_comm_backoff(const weft_comm *comm, int64_t iteration)
{
    int has_message;
    if (iteration > SPIN_COUNT && iteration % YIELDS_PER_PROBE == 0)
        MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, comm->mpi, &has_message, MPI_STATUS_IGNORE);
    if (iteration >= SPIN_COUNT)
        sched_yield();
#ifdef __x86_64__
    else
        __builtin_ia32_pause();
#endif
}

static allreduce_slot *get_slot(const weft_comm *comm, int64_t rank)
{
    return (allreduce_slot *)comm->allreduce_slots.start + 2 * rank + comm->allreduce_count % 2;
}

static void wait_for_slot(const weft_comm *comm, const allreduce_slot *other)
{
    for (int64_t iteration = 0; atomic_load_explicit(&other->epoch, memory_order_acquire) != comm->allreduce_count;
         iteration++)
        weft_comm_backoff(comm, iteration);
}

static void allreduce_in_shared_memory(weft_comm *comm, int64_t *values, int count)
{
    comm->allreduce_count++;
    allreduce_slot *local_slot = get_slot(comm, comm->rank);
    atomic_thread_fence(memory_order_seq_cst); /* a release alone would not order streaming stores */
    for (int i = 0; i < count; i++)
        local_slot->values[i] = values[i];
    atomic_store_explicit(&local_slot->epoch, comm->allreduce_count, memory_order_release);
    for (int rank = 0; rank < comm->size; rank++) {
        const allreduce_slot *other = get_slot(comm, rank);
        wait_for_slot(comm, other);
        for (int i = 0; i < count; i++)
            values[i] = weft_min(values[i], other->values[i]);
    }
}

void weft_comm_allreduce_min(weft_comm *comm, int64_t *values, int count)
{
    if (comm->allreduce_slots.start)
        allreduce_in_shared_memory(comm, values, count);
    else if (comm->size > 1)
        MPI_Allreduce(MPI_IN_PLACE, values, count, MPI_INT64_T, MPI_MIN, comm->mpi);
}

bool weft_comm_allreduce_and(weft_comm *comm, bool local_value)
{
    int64_t value = local_value;
    weft_comm_allreduce_min(comm, &value, 1);
    return value && local_value;
}

void weft_comm_barrier(weft_comm *comm)
{
    weft_comm_allreduce_and(comm, true);
}

void weft_comm_alltoall(const weft_comm *comm, const void *sent, void *received, int bytes)
{
    MPI_Alltoall(sent, bytes, MPI_BYTE, received, bytes, MPI_BYTE, comm->mpi);
}

bool weft_comm_share_segment(weft_comm *comm, int64_t bytes, weft_segment *segment)
{
    if (comm->size == 1)
        return weft_segment_map(segment, bytes);
    *segment = (weft_segment){0};
    weft_segment_handle handle = {0};
    const bool is_creator = comm->rank == 0 && weft_segment_create_shared(segment, bytes, &handle);
    MPI_Bcast(&handle, sizeof handle, MPI_BYTE, 0, comm->mpi);
    const bool all_attached = weft_comm_allreduce_and(
        comm, is_creator || (handle.process != 0 && weft_segment_attach(segment, bytes, &handle)));
    if (is_creator)
        weft_segment_close_handle(&handle);
    if (!all_attached)
        weft_segment_unmap(segment);
    return all_attached;
}

static weft_status check_communicator(MPI_Comm user_comm)
{
    int is_initialized, is_finalized, is_intercomm;
    MPI_Initialized(&is_initialized);
    MPI_Finalized(&is_finalized);
    /* A communicator from an MPI-4 session needs no MPI_Init. */
    const bool may_be_from_session =
        MPI_VERSION >= 4 && user_comm != MPI_COMM_WORLD && user_comm != MPI_COMM_SELF && user_comm != MPI_COMM_NULL;
    if (is_finalized || (!is_initialized && !may_be_from_session))
        return WEFT_FAIL(WEFT_ERROR_ARGUMENT, "%s",
                         is_finalized ? "MPI_Finalize has been called" : "MPI_Init has not been called");
    if (user_comm == MPI_COMM_NULL)
        return WEFT_FAIL(WEFT_ERROR_ARGUMENT, "comm is MPI_COMM_NULL");
    MPI_Comm_test_inter(user_comm, &is_intercomm);
    return is_intercomm ? WEFT_FAIL(WEFT_ERROR_ARGUMENT, "comm is an intercommunicator") : WEFT_OK;
}

enum { DUPLICATE = -1, SPLIT_BY_HOST = -2, SPLIT_BY_RANK = -3 };

/* `key` is one of those constants, or this rank's new number. MPI has a limited number of communicators, and
 * by default aborts when they run out. */
static weft_status derive_communicator(MPI_Comm parent, int key, MPI_Comm *child)
{
    int rank;
    MPI_Comm_rank(parent, &rank);
    MPI_Errhandler handler;
    MPI_Comm_get_errhandler(parent, &handler);
    MPI_Comm_set_errhandler(parent, MPI_ERRORS_RETURN);
    const int error = key == DUPLICATE ? MPI_Comm_dup(parent, child)
                      : key == SPLIT_BY_HOST
                          ? MPI_Comm_split_type(parent, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, child)
                          : MPI_Comm_split(parent, key == SPLIT_BY_RANK ? rank : 0, key, child);
    MPI_Comm_set_errhandler(parent, handler);
    MPI_Errhandler_free(&handler);
    if (error != MPI_SUCCESS)
        return WEFT_FAIL(WEFT_ERROR_MEMORY, "MPI cannot create another communicator");
    /* Errors of point-to-point calls are not checked, so they must be fatal. */
    MPI_Comm_set_errhandler(*child, MPI_ERRORS_ARE_FATAL);
    return WEFT_OK;
}

weft_status weft_comm_split_by_host(const weft_comm *comm, MPI_Comm *host_mpi)
{
    return derive_communicator(comm->mpi, SPLIT_BY_HOST, host_mpi);
}

/* MPI cannot report how many are left, so this creates and frees `count` of them. */
static bool can_duplicate(MPI_Comm parent, int count)
{
    MPI_Comm child;
    if (count == 0)
        return true;
    if (derive_communicator(parent, DUPLICATE, &child) != WEFT_OK)
        return false;
    const bool can_duplicate_rest = can_duplicate(parent, count - 1);
    MPI_Comm_free(&child);
    return can_duplicate_rest;
}

weft_status weft_comm_check_free_contexts(const weft_comm *comm, int count)
{
    if (can_duplicate(comm->mpi, count))
        return WEFT_OK;
    return WEFT_FAIL(WEFT_ERROR_MEMORY, "MPI has too few communicators left: it takes %d", count);
}

/* The attribute is guaranteed only on MPI_COMM_WORLD, which is invalid without MPI_Init. */
static int get_max_tag(MPI_Comm mpi)
{
    enum { GUARANTEED_MAX_TAG = 32767 };
    int is_initialized, *max_tag, has_attribute;
    MPI_Initialized(&is_initialized);
    MPI_Comm_get_attr(is_initialized ? MPI_COMM_WORLD : mpi, MPI_TAG_UB, &max_tag, &has_attribute);
    return has_attribute ? *max_tag : GUARANTEED_MAX_TAG;
}

weft_status weft_comm_init(weft_comm *comm, MPI_Comm user_comm)
{
    *comm = (weft_comm){.self_mpi = MPI_COMM_SELF};
    WEFT_TRY(check_communicator(user_comm));
    WEFT_TRY(derive_communicator(user_comm, DUPLICATE, &comm->mpi));
    MPI_Comm_rank(comm->mpi, &comm->rank);
    MPI_Comm_size(comm->mpi, &comm->size);
    comm->user_mpi = comm->mpi;
    comm->user_rank = comm->rank;
    comm->last_tag = get_max_tag(comm->mpi);
    return WEFT_OK;
}

static weft_location find_location(weft_comm *comm, MPI_Comm host_mpi, int64_t ranks_per_node)
{
    int leader_rank = comm->rank;
    MPI_Bcast(&leader_rank, 1, MPI_INT, 0, host_mpi);
    weft_location location = comm->host.location;
    location.user_rank = comm->rank;
    location.labels[WEFT_UNIT_NODE] = ranks_per_node > 0 ? comm->rank / ranks_per_node : leader_rank;
    if (ranks_per_node > 0) /* such a node might straddle two switches */
        location.labels[WEFT_UNIT_GROUP] = location.labels[WEFT_UNIT_ISLAND] = 0;
    return location;
}

static weft_status find_topology(weft_comm *comm, MPI_Comm host_mpi, const weft_options *options)
{
    const weft_location local_location = find_location(comm, host_mpi, options->ranks_per_node);
    weft_location *locations = weft_allocate(comm->size, sizeof *locations);
    if (!weft_comm_allreduce_and(comm, locations != NULL)) {
        free(locations);
        return WEFT_FAIL(WEFT_ERROR_MEMORY, "the system has no memory for the table of rank locations");
    }
    MPI_Allgather(&local_location, sizeof local_location, MPI_BYTE, locations, sizeof local_location, MPI_BYTE,
                  comm->mpi);
    const weft_status status =
        weft_topology_init(&comm->topology, &options->network, !options->topology, locations, comm->size);
    free(locations);
    return status;
}

static weft_status reorder_ranks(weft_comm *comm)
{
    const int rank = comm->topology.machine_rank_of[comm->user_rank];
    if (weft_comm_allreduce_and(comm, rank == comm->user_rank))
        return WEFT_OK;
    MPI_Comm ordered;
    WEFT_TRY(derive_communicator(comm->user_mpi, rank, &ordered));
    comm->mpi = ordered;
    comm->rank = rank;
    return WEFT_OK;
}

/* Numbers the ranks of this host. Returns whether they include all ranks of this rank's node. */
static bool map_host_ranks(weft_comm *comm, const weft_comm *host_comm, int *ranks)
{
    weft_shm_channel *channel = &comm->channel;
    channel->node_rank = host_comm->rank;
    channel->node_size = host_comm->size;
    MPI_Allgather(&comm->rank, 1, MPI_INT, ranks, 1, MPI_INT, host_comm->mpi);
    for (int rank = 0; rank < comm->size; rank++)
        channel->peers[rank].node_rank = -1;
    for (int node_rank = 0; node_rank < host_comm->size; node_rank++)
        channel->peers[ranks[node_rank]].node_rank = node_rank;
    for (int rank = 0; rank < comm->size; rank++)
        if (weft_comm_is_on_node(comm, rank) && channel->peers[rank].node_rank < 0)
            return false;
    return true;
}

static void create_channel(weft_comm *comm, MPI_Comm host_mpi)
{
    weft_comm host_comm = {.mpi = host_mpi, .size = comm->host.comm_ranks};
    MPI_Comm_rank(host_mpi, &host_comm.rank);
    int *ranks = weft_allocate(host_comm.size, sizeof *ranks);
    comm->channel.peers = weft_allocate(comm->size, sizeof *comm->channel.peers);
    if (!weft_comm_allreduce_and(comm, ranks && comm->channel.peers) ||
        !weft_comm_allreduce_and(comm, map_host_ranks(comm, &host_comm, ranks)) ||
        !weft_comm_allreduce_and(
            comm, weft_comm_share_segment(&host_comm, weft_channel_get_size(host_comm.size), &comm->channel.memory)))
        weft_channel_finalize(&comm->channel);
    free(ranks);
    /* Faults the pages in now, so that later checks of free memory count them. */
    const int64_t bytes_per_rank = comm->channel.memory.bytes / host_comm.size;
    if (bytes_per_rank > 0)
        memset(comm->channel.memory.start + host_comm.rank * bytes_per_rank, 0, (size_t)bytes_per_rank);
}

static void init_shared_memory(weft_comm *comm, MPI_Comm host_mpi)
{
    const int node_count = comm->topology.unit_counts[WEFT_UNIT_NODE];
    if (weft_topology_has_shared_nodes(&comm->topology))
        create_channel(comm, host_mpi);
    weft_segment slots = {0};
    comm->shares_memory = node_count == 1 && comm->host.comm_ranks == comm->size &&
                          weft_comm_share_segment(comm, 2 * (int64_t)sizeof(allreduce_slot) * comm->size, &slots);
    comm->allreduce_slots = slots;
}

/* If one rank fails, the others return early with WEFT_OK. */
static weft_status discover_machine(weft_comm *comm, MPI_Comm host_mpi, const weft_options *options)
{
    comm->host = weft_host_probe(host_mpi);
    weft_status status = find_topology(comm, host_mpi, options);
    if (status == WEFT_OK && !(comm->next_tags = weft_allocate(comm->size, sizeof *comm->next_tags)))
        status = WEFT_ERROR_MEMORY;
    if (status == WEFT_OK)
        status = weft_host_check_available(&comm->host,
                                           weft_channel_get_size(comm->host.comm_ranks) / comm->host.comm_ranks);
    if (!weft_comm_allreduce_and(comm, status == WEFT_OK))
        return status;
    WEFT_TRY(reorder_ranks(comm));
    const int64_t channel_bytes = weft_channel_get_size(comm->host.comm_ranks);
    if (options->shared_memory &&
        weft_comm_allreduce_and(comm, weft_host_check_commit(&comm->host, channel_bytes) == WEFT_OK))
        init_shared_memory(comm, host_mpi);
    return WEFT_OK;
}

weft_status weft_comm_discover(weft_comm *comm, const weft_options *options)
{
    int is_initialized;
    MPI_Initialized(&is_initialized);
    if (!weft_comm_allreduce_and(comm, is_initialized)) {
        MPI_Comm self;
        WEFT_TRY(derive_communicator(comm->mpi, SPLIT_BY_RANK, &self));
        comm->self_mpi = self;
    }
    MPI_Comm host_mpi;
    WEFT_TRY(weft_comm_split_by_host(comm, &host_mpi));
    const weft_status status = discover_machine(comm, host_mpi, options);
    MPI_Comm_free(&host_mpi);
    return status;
}

void weft_comm_finalize(weft_comm *comm)
{
    int is_finalized;
    MPI_Finalized(&is_finalized);
    if (!is_finalized && comm->user_mpi != comm->mpi)
        MPI_Comm_free(&comm->user_mpi);
    if (!is_finalized && comm->self_mpi != MPI_COMM_SELF)
        MPI_Comm_free(&comm->self_mpi);
    if (!is_finalized)
        MPI_Comm_free(&comm->mpi);
    weft_segment_unmap(&comm->allreduce_slots);
    weft_channel_finalize(&comm->channel);
    weft_topology_finalize(&comm->topology);
    free(comm->next_tags);
}
