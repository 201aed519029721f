/* Subtree reconfiguration, as in cotengra: selects a few branches below a node, and finds their optimal
 * contraction by dynamic programming over subsets. */
#include "plan/einsum/tree.h"

#include "base/memory.h"

#include <stdlib.h>

/* The work at a node grows as 3 to the power of its branches. */
enum { DEFAULT_BRANCH_COUNT = 8, MAX_SWEEPS = 8 };

static double get_max(double a, double b)
{
    return a > b ? a : b;
}

/* The cost of computing a node, whose operand and bytes are set, from x and y. */
static weft_path_cost compute_node_cost(const weft_tree *tree, const weft_tree_node *node, const weft_tree_node *x,
                                        const weft_tree_node *y)
{
    const double node_flops = weft_einsum_count_flops(&node->operand, &x->operand, &y->operand, tree->extents);
    const double x_first = weft_get_sequential_peak(x, y), y_first = weft_get_sequential_peak(y, x);
    return (weft_path_cost){x->cost.flops + y->cost.flops + node_flops,
                            get_max(x_first < y_first ? x_first : y_first, x->bytes + y->bytes + node->bytes)};
}

typedef struct {
    weft_tree *tree;
    int max_branch_count;
    int branch_count, branches[WEFT_OPTIMAL_INPUTS];
    int inner_node_count, inner_nodes[WEFT_OPTIMAL_INPUTS]; /* the nodes between the top and the branches */
    weft_tree_node *subsets;                                /* of the branches; their children are subsets too */
} subtree_reconfiguration;

static double get_node_flops(const weft_tree *tree, const weft_tree_node *node)
{
    return node->cost.flops - tree->nodes[node->children[0]].cost.flops - tree->nodes[node->children[1]].cost.flops;
}

/* Repeatedly expands the branch whose last product has the most flops. */
static void select_branches(subtree_reconfiguration *state, const weft_tree_node *top)
{
    const weft_tree *tree = state->tree;
    state->branches[0] = top->children[0];
    state->branches[1] = top->children[1];
    state->inner_node_count = 0;
    for (state->branch_count = 2; state->branch_count < state->max_branch_count; state->branch_count++) {
        int *costliest = NULL;
        for (int *branch = state->branches; branch < state->branches + state->branch_count; branch++)
            if (*branch >= tree->leaf_count && (!costliest || get_node_flops(tree, &tree->nodes[*branch]) >
                                                                  get_node_flops(tree, &tree->nodes[*costliest])))
                costliest = branch;
        if (!costliest)
            return;
        const int *children = tree->nodes[*costliest].children;
        state->inner_nodes[state->inner_node_count++] = *costliest;
        state->branches[state->branch_count] = children[1];
        *costliest = children[0];
    }
}

static void init_subset(const subtree_reconfiguration *state, const weft_tree_node *top, int subset)
{
    weft_label_set kept = top->operand.labels;
    WEFT_FOR_EACH (branch, weft_bitset_first_n(state->branch_count) & ~(weft_bitset)subset)
        kept = weft_label_set_union(kept, state->subsets[1 << branch].operand.labels);
    const int lowest = subset & -subset;
    weft_tree_node *node = &state->subsets[subset];
    weft_einsum_operand_contract(&node->operand, &state->subsets[lowest].operand,
                                 &state->subsets[subset - lowest].operand, kept, state->tree->extents);
    node->bytes = weft_memory_model_get_bytes(state->tree->memory_model, &node->operand);
}

static void find_best_split(const subtree_reconfiguration *state, int subset)
{
    const double memory_target = state->tree->memory_target;
    weft_tree_node *node = &state->subsets[subset];
    const int rest = subset & (subset - 1);
    for (int part = rest; part > 0; part = (part - 1) & rest) {
        const weft_tree_node *x = &state->subsets[subset - part], *y = &state->subsets[part];
        const weft_path_cost lower_bound = {x->cost.flops + y->cost.flops + node->operand.size,
                                            x->bytes + y->bytes + node->bytes};
        if (part < rest && !weft_path_cost_is_better(lower_bound, node->cost, memory_target))
            continue;
        const weft_path_cost cost = compute_node_cost(state->tree, node, x, y);
        if (part == rest || weft_path_cost_is_better(cost, node->cost, memory_target)) {
            node->cost = cost;
            node->children[0] = subset - part;
            node->children[1] = part;
        }
    }
}

static void replace_subtree(subtree_reconfiguration *state, int subset, weft_tree_node *node)
{
    *node = state->subsets[subset];
    for (int *child = node->children; child < node->children + 2; child++) {
        const int part = *child;
        const bool is_branch = weft_bitset_count((weft_bitset)part) == 1;
        *child = is_branch ? state->branches[weft_bitset_find_next((weft_bitset)part, 0)]
                           : state->inner_nodes[--state->inner_node_count];
        if (!is_branch)
            replace_subtree(state, part, &state->tree->nodes[*child]);
    }
}

static void reconfigure_subtree(subtree_reconfiguration *state, weft_tree_node *top)
{
    select_branches(state, top);
    const int full_set = (1 << state->branch_count) - 1;
    for (int branch = 0; branch < state->branch_count; branch++)
        state->subsets[1 << branch] = state->tree->nodes[state->branches[branch]];
    state->subsets[full_set] = *top;
    for (int subset = 1; subset <= full_set; subset++) {
        if ((subset & (subset - 1)) == 0)
            continue;
        if (subset < full_set)
            init_subset(state, top, subset);
        find_best_split(state, subset);
    }
    if (weft_path_cost_is_better(state->subsets[full_set].cost, top->cost, state->tree->memory_target))
        replace_subtree(state, full_set, top);
}

/* Computes the costs bottom-up, and optionally reconfigures each node. */
static void update_subtree(subtree_reconfiguration *state, weft_tree_node *node, bool reconfigures)
{
    const weft_tree *tree = state->tree;
    if (node < tree->nodes + tree->leaf_count)
        return;
    weft_tree_node *x = &tree->nodes[node->children[0]], *y = &tree->nodes[node->children[1]];
    update_subtree(state, x, reconfigures);
    update_subtree(state, y, reconfigures);
    node->cost = compute_node_cost(tree, node, x, y);
    if (reconfigures)
        reconfigure_subtree(state, node);
}

weft_status weft_tree_reconfigure(weft_tree *tree)
{
    const bool is_small = tree->leaf_count <= WEFT_OPTIMAL_INPUTS;
    subtree_reconfiguration state = {tree, .max_branch_count = is_small ? tree->leaf_count : DEFAULT_BRANCH_COUNT};
    state.subsets = weft_allocate(1 << state.max_branch_count, sizeof *state.subsets);
    if (!state.subsets)
        return WEFT_ERROR_MEMORY;
    weft_tree_node *root = weft_tree_get_root(tree);
    update_subtree(&state, root, false);
    if (is_small)
        reconfigure_subtree(&state, root);
    for (int round = 0; !is_small && round < MAX_SWEEPS; round++) {
        const weft_path_cost previous_cost = root->cost;
        update_subtree(&state, root, true);
        if (!weft_path_cost_is_better(root->cost, previous_cost, tree->memory_target))
            break;
    }
    free(state.subsets);
    return WEFT_OK;
}
