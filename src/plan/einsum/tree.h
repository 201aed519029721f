/* A contraction tree, with the cost of each subtree. */
#ifndef WEFT_PLAN_EINSUM_TREE_H
#define WEFT_PLAN_EINSUM_TREE_H

#include "plan/einsum/operand.h"

/* Determines the bytes that a rank holds of an intermediate. */
typedef struct {
    int64_t element_size, ranks, replicate_below;
} weft_memory_model;

static inline double weft_memory_model_get_bytes(weft_memory_model memory_model, const weft_einsum_operand *operand)
{
    const double bytes = operand->size * (double)memory_model.element_size;
    return bytes < (double)memory_model.replicate_below ? bytes : bytes / (double)memory_model.ranks;
}

typedef struct {
    double flops;
    double peak; /* the maximum bytes of live intermediates on a rank */
} weft_path_cost;

/* Above memory_target, memory is compared before flops. */
static inline bool weft_path_cost_is_better(weft_path_cost a, weft_path_cost b, double memory_target)
{
    if (a.peak != b.peak && (a.peak > memory_target || b.peak > memory_target))
        return a.peak < b.peak;
    return a.flops != b.flops ? a.flops < b.flops : a.peak < b.peak;
}

typedef struct {
    weft_path_cost cost; /* of computing it from the inputs */
    double bytes;        /* 0 for a tensor of the caller's */
    int children[2];
    weft_einsum_operand operand;
} weft_tree_node;

/* The peak memory while both are computed, in this order. */
static inline double weft_get_sequential_peak(const weft_tree_node *first, const weft_tree_node *second)
{
    const double later = first->bytes + second->cost.peak;
    return later > first->cost.peak ? later : first->cost.peak;
}

typedef struct {
    const int64_t *extents;
    weft_memory_model memory_model;
    double memory_target; /* the bytes of intermediates to stay within */
    int leaf_count;
    weft_tree_node *nodes; /* the leaves first, and the root last */
} weft_tree;

static inline weft_tree_node *weft_tree_get_root(const weft_tree *tree)
{
    return &tree->nodes[2 * tree->leaf_count - 2];
}

/* Builds a greedy tree, which differs for each `trial`. It sets no costs. */
weft_status weft_tree_build_greedy(weft_tree *tree, weft_label_set output, int trial);

enum { WEFT_OPTIMAL_INPUTS = 12 };

/* Reconfigures the tree below its root, and sets its costs. Up to WEFT_OPTIMAL_INPUTS leaves, the result is optimal. */
weft_status weft_tree_reconfigure(weft_tree *tree);

#endif
