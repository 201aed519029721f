/* A loop nest that pairs the elements of a source with those of a destination. */
#ifndef WEFT_KERNEL_LOOP_NEST_H
#define WEFT_KERNEL_LOOP_NEST_H

#include "base/integer.h"

enum { WEFT_MAX_INDICES = 64 };

/* The maximum number of terms added in sequence in single precision. For n equal terms, the relative error is
 * at most n 2^-25. */
enum { WEFT_MAX_CHAIN_LENGTH = 1024 };

/* Operands are the inputs 0 and 1, and the output. A sum has no input 1. */
enum { WEFT_OUTPUT = 2, WEFT_OPERANDS = 3 };

/* One iteration of a loop that has no constant stride: an entry of a scatter vector. */
typedef struct {
    int64_t from, to;
    double weight;
    /* from_run and to_run count the entries, from this one on, that are contiguous on that side and have this
     * weight. weft_device_loop uses `first` and fan_in instead. */
    union {
        int32_t from_run, first;
    };
    union {
        int32_t to_run, fan_in;
    };
} weft_scatter_entry;

typedef struct {
    int64_t count;
    int64_t from_stride, to_stride; /* only typical values if there are entries */
    weft_scatter_entry *entries;
    int64_t from_runs, to_runs; /* the number of contiguous runs on each side */
} weft_loop;

/* Offsets count elements. Each is the origin plus one term for each loop. */
typedef struct {
    int64_t from, to;
    int loop_count;
    weft_loop loops[WEFT_MAX_INDICES];
} weft_loop_nest;

static inline weft_loop weft_make_strided_loop(int64_t count, int64_t from_stride, int64_t to_stride)
{
    return (weft_loop){count, from_stride, to_stride, NULL, from_stride == 1 ? 1 : count, to_stride == 1 ? 1 : count};
}

/* Sets from_run and to_run of the entries. */
weft_loop weft_make_scatter_loop(weft_scatter_entry *entries, int64_t count);

static inline weft_scatter_entry weft_loop_get_entry(const weft_loop *loop, int64_t iteration)
{
    if (loop->entries)
        return loop->entries[iteration];
    const int32_t remaining = (int32_t)weft_min(loop->count - iteration, INT32_MAX);
    return (weft_scatter_entry){iteration * loop->from_stride,
                                iteration * loop->to_stride,
                                1,
                                {loop->from_stride == 1 ? remaining : 1},
                                {loop->to_stride == 1 ? remaining : 1}};
}

static inline void weft_nest_init(weft_loop_nest *nest)
{
    nest->from = nest->to = nest->loop_count = 0;
}

static inline void weft_nest_append(weft_loop_nest *nest, weft_loop loop)
{
    if (loop.count != 1 || loop.entries)
        nest->loops[nest->loop_count++] = loop;
}

/* Copies only the loops in use. */
void weft_nest_assign(weft_loop_nest *nest, const weft_loop_nest *other);

int64_t weft_nest_get_size(const weft_loop_nest *nest);

/* Whether the loops, first loop fastest, traverse one side contiguously. */
bool weft_nest_is_contiguous(const weft_loop_nest *nest, bool is_source);

#endif
