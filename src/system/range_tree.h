/* An index of free ranges by capacity. Nodes are embedded in the ranges, so no operation allocates. */
#ifndef WEFT_SYSTEM_RANGE_TREE_H
#define WEFT_SYSTEM_RANGE_TREE_H

#include "base/integer.h"

/* Ordered by capacity, then slab_number, then offset. The key is unique, and constant while in a tree. */
typedef struct weft_range_node {
    int64_t capacity, slab_number, offset;
    struct weft_range_node *left, *right;
} weft_range_node;

/* NULL is an empty tree. Each operation takes expected logarithmic time. */
void weft_range_tree_insert(weft_range_node **root, weft_range_node *node);
void weft_range_tree_remove(weft_range_node **root, const weft_range_node *node);

/* The first node with at least min_capacity, or NULL. */
weft_range_node *weft_range_tree_find(weft_range_node *root, int64_t min_capacity);

#endif
