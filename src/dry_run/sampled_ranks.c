/* Stratified sampling of nodes for the sums, and a low-discrepancy sequence of ranks for the maxima. */
#include "dry_run/sampled_ranks.h"

#include "base/integer.h"

#include <math.h>
#include <stdlib.h>

enum { MAX_UNSAMPLED_RANKS = 64, MIN_NODE_SAMPLE_RANKS = 32, MAX_SAMPLE_COUNT = 256 };

/* The ranks of a node differ, since some receive for all, so full nodes are sampled, one from each stratum.
 * Returns the number of ranks sampled between 0 and last_active_rank, exclusive. */
static int sample_nodes(weft_sampled_rank *samples, int ranks_per_node, int last_active_rank, int max_count)
{
    const int node_size = (int)weft_min(ranks_per_node, MAX_UNSAMPLED_RANKS),
              nodes = (int)weft_ceil_div(last_active_rank + 1, node_size);
    const int sampled_node_count = (int)weft_min(nodes, weft_ceil_div(MIN_NODE_SAMPLE_RANKS, node_size));
    int count = 0;
    for (int sample = 0; sample < sampled_node_count; sample++) {
        const int64_t start = weft_get_part_start(nodes, sampled_node_count, sample),
                      interior_count = weft_get_part_start(nodes, sampled_node_count, sample + 1) - start - 2;
        const int node =
            (int)(start + (interior_count > 0
                               ? 1 + (int64_t)(weft_mix_bits((uint64_t)sample + 1) % (uint64_t)interior_count)
                               : 0));
        for (int rank = (int)weft_max(node * node_size, 1); rank < weft_min((node + 1) * node_size, last_active_rank);
             rank++)
            samples[count++].rank = rank;
    }
    /* An odd stride avoids aliasing with the grid's shortest axes. */
    const int stride = (int)weft_ceil_div(count, max_count) | 1;
    count = (int)weft_ceil_div(count, stride);
    for (int s = 0, source = 0; s < count; s++, source += stride)
        samples[s] = (weft_sampled_rank){samples[source].rank, (double)(last_active_rank - 1) / count};
    return count;
}

/* The golden-ratio sequence does not alias with nodes or grid axes. */
static int add_quasirandom_ranks(weft_sampled_rank *samples, int count, int last_active_rank, int max_count)
{
    const double golden_ratio = 0.6180339887498949;
    for (int step = 1; step <= last_active_rank && count < max_count; step++) {
        const int rank = (int)(fmod(step * golden_ratio, 1) * last_active_rank);
        int position = 0;
        while (position < count && samples[position].rank != rank)
            position++;
        if (position == count)
            samples[count++] = (weft_sampled_rank){rank, 0};
    }
    return count;
}

static int compare_ranks(const void *left, const void *right)
{
    return ((const weft_sampled_rank *)left)->rank - ((const weft_sampled_rank *)right)->rank;
}

int weft_sample_ranks(weft_sampled_rank *samples, const weft_topology *topology, int last_active_rank, int max_count)
{
    const int ranks = topology->ranks;
    int count = 0;
    if (ranks <= weft_max(MAX_UNSAMPLED_RANKS, max_count)) {
        for (; count < ranks; count++)
            samples[count] = (weft_sampled_rank){count, 1};
        return count;
    }
    samples[count++] = (weft_sampled_rank){0, 1};
    count += sample_nodes(samples + count, topology->max_unit_sizes[WEFT_UNIT_NODE], last_active_rank, max_count / 2);
    if (last_active_rank > 0)
        samples[count++] = (weft_sampled_rank){last_active_rank, 1};
    if (last_active_rank < ranks - 1)
        samples[count++] = (weft_sampled_rank){(last_active_rank + ranks) / 2, ranks - 1 - last_active_rank};
    count = add_quasirandom_ranks(samples, count, last_active_rank, (int)weft_min(max_count, MAX_SAMPLE_COUNT));
    qsort(samples, (size_t)count, sizeof *samples, compare_ranks);
    return count;
}
