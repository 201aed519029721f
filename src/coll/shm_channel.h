/* A shared-memory channel between the ranks of a node. A writer copies fragments, in ticket order, into its
 * ring of slots, once for any number of readers. A slot is free when all readers have released it. */
#ifndef WEFT_COLL_SHM_CHANNEL_H
#define WEFT_COLL_SHM_CHANNEL_H

#include "system/segment.h"

enum { WEFT_SLOT_COUNT = 16, WEFT_SLOT_BYTES = 32 << 10 };

typedef struct {
    int node_rank;                     /* among the ranks of this host, or negative */
    uint32_t sent_count, posted_count; /* fragments to and from this peer */
} weft_channel_peer;

/* Zero-initialized, it is no channel. */
typedef struct {
    weft_segment memory;
    weft_channel_peer *peers; /* for each rank */
    int node_rank, node_size;
    uint32_t tickets_issued, tickets_served;
} weft_shm_channel;

int64_t weft_channel_get_size(int rank_count);

/* Each returns the first of `count` consecutive numbers: tickets to write, or sequence numbers to read. */
uint32_t weft_channel_reserve_tickets(weft_shm_channel *channel, int64_t count);
uint32_t weft_channel_post_receives(weft_shm_channel *channel, int writer, int64_t count);

/* Returns false, and does nothing, unless `ticket` is next and its slot is free. */
bool weft_channel_try_write(weft_shm_channel *channel, uint32_t ticket, const void *fragment, int64_t bytes,
                            const int *readers, int reader_count);

/* A posted fragment, or NULL if it has not arrived. It is valid until its slot is released. */
const void *weft_channel_peek(const weft_shm_channel *channel, int writer, uint32_t sequence);
void weft_channel_release_slot(const weft_shm_channel *channel, int writer, uint32_t sequence);

void weft_channel_finalize(weft_shm_channel *channel);

#endif
