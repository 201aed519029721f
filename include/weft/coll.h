/* Collectives on the ranks of a world. Its options and tuning rules select the algorithms.
 *
 * All ranks pass the same sizes, type and root. A call that fails does so on every rank, and writes nothing.
 * A buffer of 0 bytes may be NULL. Sums have a fixed order: they are bitwise reproducible and the same on
 * every rank, unless an option selects MPI's algorithm. */
#ifndef WEFT_COLL_H
#define WEFT_COLL_H

#include <weft.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

/* Copies the root's buffer to every other rank's. */
weft_status weft_bcast(weft_world *world, void *buffer, int64_t bytes, int root);

/* Replaces each element by its sum over the ranks. */
weft_status weft_allreduce(weft_world *world, void *elements, int64_t count, weft_type type);

/* Below, `blocks` has one block per rank, in rank order, and `count` or `bytes` is the size of one block.
 * Send and receive buffers must not overlap. */

/* Each rank receives the sum of the blocks that the ranks have for it. */
weft_status weft_reduce_scatter(weft_world *world, const void *blocks, void *sum, int64_t count, weft_type type);

/* Each rank receives every rank's block. */
weft_status weft_allgather(weft_world *world, const void *block, void *blocks, int64_t bytes);

/* Each rank receives the block that every rank has for it. */
weft_status weft_alltoall(weft_world *world, const void *sent_blocks, void *received_blocks, int64_t bytes);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
