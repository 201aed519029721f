/* A treap whose priorities are hashes of the ranges' positions. tsearch would allocate on insertion, but
 * releasing a range must not fail. */
#include "system/range_tree.h"

#include <stddef.h>

static bool is_less(const weft_range_node *a, const weft_range_node *b)
{
    if (a->capacity != b->capacity)
        return a->capacity < b->capacity;
    return a->slab_number != b->slab_number ? a->slab_number < b->slab_number : a->offset < b->offset;
}

static uint64_t get_priority(const weft_range_node *node)
{
    return weft_mix_bits(weft_mix_bits((uint64_t)node->slab_number) + (uint64_t)node->offset);
}

void weft_range_tree_insert(weft_range_node **root, weft_range_node *node)
{
    const uint64_t priority = get_priority(node);
    while (*root && get_priority(*root) > priority)
        root = is_less(node, *root) ? &(*root)->left : &(*root)->right;

    /* Splits the displaced subtree at the node's key. */
    weft_range_node **left = &node->left, **right = &node->right;
    for (weft_range_node *subtree = *root; subtree;)
        if (is_less(subtree, node)) {
            *left = subtree;
            left = &subtree->right;
            subtree = subtree->right;
        } else {
            *right = subtree;
            right = &subtree->left;
            subtree = subtree->left;
        }
    *left = *right = NULL;
    *root = node;
}

void weft_range_tree_remove(weft_range_node **root, const weft_range_node *node)
{
    while (*root && *root != node)
        root = is_less(node, *root) ? &(*root)->left : &(*root)->right;

    /* Merges the node's subtrees. */
    weft_range_node *left = node->left, *right = node->right;
    while (left && right)
        if (get_priority(left) > get_priority(right)) {
            *root = left;
            root = &left->right;
            left = left->right;
        } else {
            *root = right;
            root = &right->left;
            right = right->left;
        }
    *root = left ? left : right;
}

weft_range_node *weft_range_tree_find(weft_range_node *root, int64_t min_capacity)
{
    weft_range_node *best = NULL;
    while (root)
        if (root->capacity >= min_capacity) {
            best = root;
            root = root->left;
        } else {
            root = root->right;
        }
    return best;
}
