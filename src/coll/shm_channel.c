/* Each rank has a ring of slots, and one mailbox per writer, with the slots of that writer's fragments. */
#include "coll/shm_channel.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    _Alignas(WEFT_CACHE_LINE) _Atomic uint32_t pending_reader_count;
    _Alignas(WEFT_CACHE_LINE) char fragment[WEFT_SLOT_BYTES];
} slot;

/* A ready flag encodes a fragment's sequence number and slot. A writer has at most WEFT_SLOT_COUNT
 * outstanding fragments, so no flag is overwritten before it is read. */
typedef struct {
    _Alignas(WEFT_CACHE_LINE) _Atomic uint32_t ready_flags[WEFT_SLOT_COUNT];
} mailbox;

static int64_t get_bytes_per_rank(int rank_count)
{
    return WEFT_SLOT_COUNT * (int64_t)sizeof(slot) + rank_count * (int64_t)sizeof(mailbox);
}

int64_t weft_channel_get_size(int rank_count)
{
    return rank_count * get_bytes_per_rank(rank_count);
}

static slot *get_slots(const weft_shm_channel *channel, int node_rank)
{
    return (slot *)(channel->memory.start + node_rank * get_bytes_per_rank(channel->node_size));
}

static _Atomic uint32_t *get_ready_flag(const weft_shm_channel *channel, int reader, int writer, uint32_t sequence)
{
    mailbox *mailboxes = (mailbox *)(get_slots(channel, reader) + WEFT_SLOT_COUNT);
    return &mailboxes[writer].ready_flags[sequence % WEFT_SLOT_COUNT];
}

uint32_t weft_channel_reserve_tickets(weft_shm_channel *channel, int64_t count)
{
    const uint32_t first = channel->tickets_issued;
    channel->tickets_issued += (uint32_t)count;
    return first;
}

/* Sequence numbers start from 1, since a new mailbox is zeroed. */
uint32_t weft_channel_post_receives(weft_shm_channel *channel, int writer, int64_t count)
{
    const uint32_t first = channel->peers[writer].posted_count + 1;
    channel->peers[writer].posted_count += (uint32_t)count;
    return first;
}

bool weft_channel_try_write(weft_shm_channel *channel, uint32_t ticket, const void *fragment, int64_t bytes,
                            const int *readers, int reader_count)
{
    slot *target = get_slots(channel, channel->node_rank) + ticket % WEFT_SLOT_COUNT;
    if (ticket != channel->tickets_served ||
        atomic_load_explicit(&target->pending_reader_count, memory_order_acquire) > 0)
        return false;
    channel->tickets_served++;
    atomic_store_explicit(&target->pending_reader_count, (uint32_t)reader_count, memory_order_relaxed);
    memcpy(target->fragment, fragment, (size_t)bytes);
    for (int r = 0; r < reader_count; r++) {
        weft_channel_peer *reader = &channel->peers[readers[r]];
        const uint32_t sequence = ++reader->sent_count;
        atomic_store_explicit(get_ready_flag(channel, reader->node_rank, channel->node_rank, sequence),
                              sequence * WEFT_SLOT_COUNT + ticket % WEFT_SLOT_COUNT, memory_order_release);
    }
    return true;
}

static slot *find_slot(const weft_shm_channel *channel, int writer, uint32_t sequence)
{
    const int node_rank = channel->peers[writer].node_rank;
    const uint32_t slot_index =
        atomic_load_explicit(get_ready_flag(channel, channel->node_rank, node_rank, sequence), memory_order_acquire) -
        sequence * WEFT_SLOT_COUNT;
    return slot_index < WEFT_SLOT_COUNT ? get_slots(channel, node_rank) + slot_index : NULL;
}

const void *weft_channel_peek(const weft_shm_channel *channel, int writer, uint32_t sequence)
{
    const slot *source = find_slot(channel, writer, sequence);
    return source ? source->fragment : NULL;
}

void weft_channel_release_slot(const weft_shm_channel *channel, int writer, uint32_t sequence)
{
    atomic_fetch_sub_explicit(&find_slot(channel, writer, sequence)->pending_reader_count, 1, memory_order_release);
}

void weft_channel_finalize(weft_shm_channel *channel)
{
    weft_segment_unmap(&channel->memory);
    free(channel->peers);
    *channel = (weft_shm_channel){0};
}
