/* Run lengths and sizes of loop nests. */
#include "kernel/loop_nest.h"

#include <stddef.h>
#include <stdlib.h>
#include <string.h>

weft_loop weft_make_scatter_loop(weft_scatter_entry *entries, int64_t count)
{
    weft_loop loop = {.count = count, .entries = entries};
    int32_t from_run = 0, to_run = 0;
    for (int64_t e = count - 1; e >= 0; e--) {
        weft_scatter_entry *entry = &entries[e];
        const bool continues_run = e + 1 < count && entry[1].weight == entry->weight && e % INT32_MAX != INT32_MAX - 1;
        entry->from_run = from_run = continues_run && entry[1].from == entry->from + 1 ? from_run + 1 : 1;
        entry->to_run = to_run = continues_run && entry[1].to == entry->to + 1 ? to_run + 1 : 1;
        loop.from_runs += from_run == 1;
        loop.to_runs += to_run == 1;
    }
    if (count > 1) {
        loop.from_stride = llabs(entries[count - 1].from - entries[count - 2].from);
        loop.to_stride = llabs(entries[count - 1].to - entries[count - 2].to);
    }
    return loop;
}

void weft_nest_assign(weft_loop_nest *nest, const weft_loop_nest *other)
{
    memcpy(nest, other, offsetof(weft_loop_nest, loops) + (size_t)other->loop_count * sizeof *other->loops);
}

int64_t weft_nest_get_size(const weft_loop_nest *nest)
{
    int64_t size = 1;
    for (int l = 0; l < nest->loop_count; l++)
        size *= nest->loops[l].count;
    return size;
}

bool weft_nest_is_contiguous(const weft_loop_nest *nest, bool is_source)
{
    int64_t size = 1;
    for (int l = 0; l < nest->loop_count; l++) {
        const weft_loop *loop = &nest->loops[l];
        if (loop->entries || (is_source ? loop->from_stride : loop->to_stride) != size)
            return false;
        size *= loop->count;
    }
    return true;
}
