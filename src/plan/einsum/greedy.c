/* Builds a contraction tree greedily, as opt_einsum does: it always contracts the pair that frees the most memory. */
#include "plan/einsum/tree.h"

#include "base/memory.h"

#include <math.h>
#include <stdlib.h>

typedef struct {
    weft_tree *tree;
    weft_label_set output;
    weft_label_set in_two_nodes, in_three_nodes; /* the labels that at least that many roots have */
    int trial;
    int count, *roots; /* the nodes that have no parent yet */
    double *scores;    /* of each pair of positions in `roots` */
} forest;

static const weft_einsum_operand *get_root_operand(const forest *state, int position)
{
    return &state->tree->nodes[state->roots[position]].operand;
}

static double *get_score(const forest *state, int first, int second)
{
    const int64_t high = weft_max(first, second);
    return &state->scores[high * (high - 1) / 2 + weft_min(first, second)];
}

static void count_labels(forest *state)
{
    weft_label_set in_one_node = state->in_two_nodes = state->in_three_nodes = (weft_label_set){{0}};
    for (int position = 0; position < state->count; position++) {
        const weft_label_set labels = get_root_operand(state, position)->labels;
        state->in_three_nodes =
            weft_label_set_union(state->in_three_nodes, weft_label_set_intersect(state->in_two_nodes, labels));
        state->in_two_nodes = weft_label_set_union(state->in_two_nodes, weft_label_set_intersect(in_one_node, labels));
        in_one_node = weft_label_set_union(in_one_node, labels);
    }
}

static void contract_operands(const forest *state, const weft_einsum_operand *x, const weft_einsum_operand *y,
                              weft_einsum_operand *product)
{
    const weft_label_set labels_of_others = weft_label_set_union(
        state->in_three_nodes,
        weft_label_set_subtract(state->in_two_nodes, weft_label_set_intersect(x->labels, y->labels)));
    weft_einsum_operand_contract(product, x, y, weft_label_set_union(state->output, labels_of_others),
                                 state->tree->extents);
}

/* Trials differ in the weight of the factors' sizes, and all but the first add noise. */
static void update_score(const forest *state, int first, int second)
{
    static const double weights[] = {1, 4, 0.25, 16};
    const weft_einsum_operand *x = get_root_operand(state, first), *y = get_root_operand(state, second);
    *get_score(state, first, second) = INFINITY;
    if (!weft_label_set_is_nonempty(weft_label_set_intersect(x->labels, y->labels)))
        return;
    weft_einsum_operand product;
    contract_operands(state, x, y, &product);
    const int seed[] = {state->trial, state->roots[first], state->roots[second]};
    const double noise = state->trial > 0 ? (double)(weft_hash_bytes(0, seed, sizeof seed) >> 56) / 256 : 0;
    *get_score(state, first, second) =
        product.size * (1 + noise) - weights[state->trial % WEFT_COUNT_OF(weights)] * (x->size + y->size);
}

static int find_smallest_root(const forest *state, int excluded)
{
    int smallest = excluded == 0;
    for (int position = 0; position < state->count; position++)
        if (position != excluded && get_root_operand(state, position)->size < get_root_operand(state, smallest)->size)
            smallest = position;
    return smallest;
}

/* Where no two share a label, the smallest make an outer product. */
static void choose_pair(const forest *state, int *first, int *second)
{
    double min_score = INFINITY;
    *first = find_smallest_root(state, -1);
    *second = find_smallest_root(state, *first);
    const double *next = state->scores;
    for (int high = 1; high < state->count; high++)
        for (int low = 0; low < high; low++, next++)
            if (*next < min_score) {
                min_score = *next;
                *first = low;
                *second = high;
            }
}

/* The product replaces the root at `low`, and the last root moves to `high`. No other pair's product changes. */
static void merge_roots(forest *state, int low, int high, int parent)
{
    weft_tree_node *node = &state->tree->nodes[parent];
    contract_operands(state, get_root_operand(state, low), get_root_operand(state, high), &node->operand);
    node->bytes = weft_memory_model_get_bytes(state->tree->memory_model, &node->operand);
    node->children[0] = state->roots[low];
    node->children[1] = state->roots[high];
    state->roots[low] = parent;
    state->roots[high] = state->roots[--state->count];
    count_labels(state);
    for (int position = 0; position < state->count; position++)
        if (position != high && high < state->count)
            *get_score(state, position, high) = *get_score(state, position, state->count);
    for (int position = 0; position < state->count; position++)
        if (position != low)
            update_score(state, position, low);
}

static void build_tree(forest *state)
{
    for (int position = 0; position < state->count; position++)
        state->roots[position] = position;
    count_labels(state);
    for (int high = 1; high < state->count; high++)
        for (int low = 0; low < high; low++)
            update_score(state, low, high);
    for (int parent = state->count, first, second; state->count > 1; parent++) {
        choose_pair(state, &first, &second);
        merge_roots(state, (int)weft_min(first, second), (int)weft_max(first, second), parent);
    }
}

weft_status weft_tree_build_greedy(weft_tree *tree, weft_label_set output, int trial)
{
    forest state = {tree, output, .trial = trial, .count = tree->leaf_count};
    state.roots = weft_allocate(state.count, sizeof *state.roots);
    state.scores = weft_allocate((int64_t)state.count * state.count / 2, sizeof *state.scores);
    const weft_status status = state.roots && state.scores ? WEFT_OK : WEFT_ERROR_MEMORY;
    if (status == WEFT_OK)
        build_tree(&state);
    free(state.roots);
    free(state.scores);
    return status;
}
