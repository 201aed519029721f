/* The k cheapest of some candidates, in ascending order of cost. */
#ifndef WEFT_KERNEL_COST_TOP_K_H
#define WEFT_KERNEL_COST_TOP_K_H

#include <stddef.h>

enum { WEFT_MAX_TOP_K = 16 };

typedef struct {
    void *items;
    size_t item_size;
    int capacity, count;
    double cycles[WEFT_MAX_TOP_K];
} weft_top_k;

#define WEFT_TOP_K(array, max_count) ((weft_top_k){array, sizeof *(array), .capacity = (max_count)})

/* An item whose cost equals that of a stored item counts as a duplicate. */
void weft_top_k_insert(weft_top_k *top_k, const void *item, double cycles);

#endif
