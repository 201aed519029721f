/* Insertion into a short sorted array. */
#include "kernel/cost/top_k.h"

#include <math.h>
#include <string.h>

void weft_top_k_insert(weft_top_k *top_k, const void *item, double cycles)
{
    int position = 0;
    while (position < top_k->count && top_k->cycles[position] < cycles)
        position++;
    if (!isfinite(cycles) || position == top_k->capacity ||
        (position < top_k->count && top_k->cycles[position] == cycles))
        return;
    top_k->count += top_k->count < top_k->capacity;
    const size_t shifted_count = (size_t)(top_k->count - 1 - position), size = top_k->item_size;
    char *slot = (char *)top_k->items + (size_t)position * size;
    memmove(slot + size, slot, shifted_count * size);
    memmove(&top_k->cycles[position + 1], &top_k->cycles[position], shifted_count * sizeof cycles);
    memcpy(slot, item, size);
    top_k->cycles[position] = cycles;
}
