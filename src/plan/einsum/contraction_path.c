/* Searches for a contraction tree that fits in memory, and converts it to steps. */
#include "plan/einsum/contraction_path.h"

#include "base/memory.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The search stops once it has taken about as long as the best path will. */
static const double FLOPS_PER_TRIAL_AND_INPUT = 4e6;
enum { MAX_TRIALS = 8, MAX_TRIALS_TIMES_INPUTS = 1024, TARGET_REDUCTION_COUNT = 4 };

typedef struct {
    const weft_einsum_expression *expression;
    weft_einsum_operand output;
    weft_label_set needed;    /* by the output, or by two inputs */
    weft_label_set broadcast; /* in the output alone */
    weft_tree tree, best;
    weft_order *path;
} path_search;

static void classify_labels(path_search *search)
{
    const weft_einsum_expression *expression = search->expression;
    weft_einsum_operand_init(&search->output, &expression->operands[expression->input_count], expression->extents);
    weft_label_set seen = {{0}};
    search->needed = search->output.labels;
    for (int input = 0; input < expression->input_count; input++) {
        weft_einsum_operand operand;
        weft_einsum_operand_init(&operand, &expression->operands[input], expression->extents);
        search->needed = weft_label_set_union(search->needed, weft_label_set_intersect(seen, operand.labels));
        seen = weft_label_set_union(seen, operand.labels);
    }
    search->broadcast = weft_label_set_subtract(search->output.labels, seen);
}

/* Labels that nothing else has are summed first, which never costs more flops, if the result fits. */
static void init_leaf(path_search *search, int input)
{
    const weft_tree *tree = &search->tree;
    weft_tree_node *leaf = &tree->nodes[input], summed = {0};
    *leaf = summed;
    weft_einsum_operand_init(&leaf->operand, &search->expression->operands[input], tree->extents);
    weft_einsum_operand_contract(&summed.operand, &leaf->operand, &weft_scalar_operand, search->needed, tree->extents);
    summed.cost.flops =
        weft_einsum_count_products(&summed.operand, &leaf->operand, &weft_scalar_operand, tree->extents);
    summed.cost.peak = summed.bytes = weft_memory_model_get_bytes(tree->memory_model, &summed.operand);
    if (weft_label_set_is_nonempty(weft_label_set_subtract(leaf->operand.labels, search->needed)) &&
        summed.bytes <= tree->memory_target)
        *leaf = summed;
}

/* The iteration space of the output when `operand` is added to it. */
static weft_einsum_operand get_output_iteration_space(const path_search *search, const weft_einsum_operand *operand)
{
    weft_einsum_operand loops = weft_scalar_operand;
    weft_einsum_get_iteration_space(&loops, operand, &search->output, search->output.labels,
                                    search->expression->extents);
    return loops;
}

/* The root is the output, unless a product that is computed once and then broadcast fits. */
static weft_status try_tree(path_search *search, int trial)
{
    weft_tree *tree = &search->tree;
    for (int input = 0; input < tree->leaf_count; input++)
        init_leaf(search, input);
    WEFT_TRY(weft_tree_build_greedy(tree, search->output.labels, trial));
    weft_tree_node *root = weft_tree_get_root(tree);
    if (!weft_label_set_is_nonempty(search->broadcast) || root->bytes > tree->memory_target) {
        root->operand = get_output_iteration_space(search, &root->operand);
        root->bytes = 0;
    }
    return weft_tree_reconfigure(tree);
}

/* A subtree within memory_target may leave its sibling too little, so lower targets follow. The last is 0,
 * which minimizes memory whatever the flops. */
static weft_status find_tree(path_search *search, double memory_limit)
{
    const int count = search->tree.leaf_count;
    const int64_t trials = count <= WEFT_OPTIMAL_INPUTS ? 1 : weft_min(MAX_TRIALS, MAX_TRIALS_TIMES_INPUTS / count);
    weft_path_cost best = {INFINITY, INFINITY};
    for (int reduction_count = 0; reduction_count <= TARGET_REDUCTION_COUNT && best.peak > memory_limit;
         reduction_count++) {
        search->tree.memory_target =
            reduction_count < TARGET_REDUCTION_COUNT ? ldexp(memory_limit, -reduction_count) : 0;
        for (int trial = 0; trial < trials; trial++) {
            WEFT_TRY(try_tree(search, trial));
            if (weft_path_cost_is_better(weft_tree_get_root(&search->tree)->cost, best, memory_limit)) {
                best = weft_tree_get_root(&search->tree)->cost;
                memcpy(search->best.nodes, search->tree.nodes, (size_t)(2 * count - 1) * sizeof *search->tree.nodes);
            }
            if (best.peak <= memory_limit && best.flops < FLOPS_PER_TRIAL_AND_INPUT * count * (trial + 1))
                break;
        }
    }
    search->path->intermediate_bytes = best.peak;
    if (best.peak <= memory_limit)
        return WEFT_OK;
    return WEFT_FAIL(WEFT_ERROR_MEMORY,
                     "no contraction path fits memory_limit, of which %s are available: the smallest needs "
                     "%s for intermediates (%.0f > %.0f bytes)",
                     weft_format_bytes((int64_t)memory_limit).text,
                     weft_format_bytes((int64_t)fmin(best.peak, 0x1p62)).text, best.peak, (double)memory_limit);
}

/* Gives the step's result the label, and with it the rest of its group, in the order of `candidates`. */
static weft_status add_group(const path_search *search, weft_order_step *step, const weft_einsum_operand *operand,
                             const char *candidates)
{
    const unsigned char first = (unsigned char)*candidates;
    const bool is_group = weft_label_set_contains(&operand->grouped, first);
    const char *brackets = weft_label_set_contains(&operand->antisymmetric, first) ? "[]" : "()";
    char *symmetry = strchrnul(step->symmetry, '\0');
    for (const char *next = candidates; *next; next++) {
        const unsigned char label = (unsigned char)*next;
        const bool is_member = label == first || (is_group && weft_label_set_contains(&operand->grouped, label) &&
                                                  operand->leaders[label] == operand->leaders[first]);
        if (!is_member || strchr(step->labels, label))
            continue;
        const size_t mode = strlen(step->labels);
        if (mode == WEFT_MAX_ORDER)
            return WEFT_FAIL(WEFT_ERROR_MEMORY, "the best contraction path has an intermediate of more than %d modes",
                             WEFT_MAX_ORDER);
        if (is_group && label == first)
            *symmetry++ = brackets[0];
        *symmetry++ = (char)(isascii(label) && isalnum(label) ? label : 'x');
        step->labels[mode] = *next;
        step->extents[mode] = search->expression->extents[label];
    }
    if (is_group)
        *symmetry = brackets[1];
    return WEFT_OK;
}

/* Appends a step and sets its operand_index. The result's labels keep their order in the inputs. A NULL
 * operand is the output. */
static weft_status add_step(const path_search *search, weft_order_step initial_step, const weft_einsum_operand *operand,
                            int *operand_index)
{
    weft_order *path = search->path;
    *operand_index = search->expression->input_count + path->step_count;
    weft_order_step *step = &path->steps[path->step_count++];
    *step = initial_step;
    path->flops += step->flops;
    char candidates[2 * WEFT_MAX_ORDER + 1], *end = candidates;
    *end = '\0';
    for (int input = 0; operand && input < step->input_count; input++)
        end = stpcpy(end, weft_contraction_path_get_labels(path, search->expression, step->inputs[input]));
    for (const char *next = candidates; operand && *next; next++)
        if (weft_label_set_contains(&operand->labels, (unsigned char)*next) && !strchr(step->labels, *next))
            WEFT_TRY(add_group(search, step, operand, next));
    return WEFT_OK;
}

/* Ends the path with a sum into the output. */
static weft_status add_final_sum(const path_search *search, int operand_index, const weft_einsum_operand *operand)
{
    const weft_einsum_operand loops = get_output_iteration_space(search, operand);
    const double flops = weft_einsum_count_products(&loops, operand, &weft_scalar_operand, search->expression->extents);
    return add_step(search, (weft_order_step){1, {operand_index}, .flops = flops}, NULL, &operand_index);
}

/* The child with the higher peak memory is computed first. */
static weft_status add_subtree_steps(const path_search *search, int node_index, bool is_output, int *operand_index)
{
    const weft_tree_node *nodes = search->best.nodes, *node = &nodes[node_index];
    if (node_index < search->best.leaf_count) {
        *operand_index = node_index;
        if (node->bytes == 0)
            return WEFT_OK;
        return add_step(search, (weft_order_step){1, {node_index}, .flops = node->cost.flops}, &node->operand,
                        operand_index);
    }
    const weft_tree_node *x = &nodes[node->children[0]], *y = &nodes[node->children[1]];
    weft_order_step step = {
        2, .flops = weft_einsum_count_flops(&node->operand, &x->operand, &y->operand, search->best.extents)};
    const int first = weft_get_sequential_peak(y, x) < weft_get_sequential_peak(x, y);
    WEFT_TRY(add_subtree_steps(search, node->children[first], false, &step.inputs[first]));
    WEFT_TRY(add_subtree_steps(search, node->children[!first], false, &step.inputs[!first]));
    return add_step(search, step, is_output ? NULL : &node->operand, operand_index);
}

/* An input that stores nothing makes the product zero, whatever the others are. Returns -1 if none does. */
static int find_deciding_input(const weft_einsum_expression *expression)
{
    for (int input = 0; input < expression->input_count; input++)
        if (expression->input_count == 1 || weft_shape_get_unique_size(expression->operands[input].shape) == 0)
            return input;
    return -1;
}

static weft_status build_path(path_search *search, int64_t memory_limit)
{
    const weft_einsum_expression *expression = search->expression;
    classify_labels(search);
    int operand_index = find_deciding_input(expression);
    if (operand_index >= 0) {
        weft_einsum_operand operand;
        weft_einsum_operand_init(&operand, &expression->operands[operand_index], expression->extents);
        return add_final_sum(search, operand_index, &operand);
    }
    WEFT_TRY(find_tree(search, memory_limit < WEFT_SATURATED_SIZE ? (double)memory_limit : 0x1p1000));
    const weft_tree_node *root = weft_tree_get_root(&search->best);
    WEFT_TRY(add_subtree_steps(search, (int)(root - search->best.nodes), root->bytes == 0, &operand_index));
    return root->bytes == 0 ? WEFT_OK : add_final_sum(search, operand_index, &root->operand);
}

weft_status weft_find_contraction_path(const weft_einsum_expression *expression, weft_memory_model memory_model,
                                       int64_t memory_limit, weft_order **path)
{
    const int count = expression->input_count, max_step_count = 2 * count;
    path_search search = {expression, .tree = {expression->extents, memory_model, .leaf_count = count}};
    search.best = search.tree;
    search.tree.nodes = weft_allocate(2 * count, sizeof(weft_tree_node));
    search.best.nodes = weft_allocate(2 * count, sizeof(weft_tree_node));
    search.path = weft_allocate(1, sizeof *search.path + (size_t)max_step_count * sizeof *search.path->steps);
    weft_status status = WEFT_ERROR_MEMORY;
    if (search.tree.nodes && search.best.nodes && search.path) {
        search.path->steps = (weft_order_step *)(search.path + 1);
        status = build_path(&search, memory_limit);
    }
    free(search.tree.nodes);
    free(search.best.nodes);
    *path = status == WEFT_OK ? search.path : NULL;
    if (status != WEFT_OK)
        free(search.path);
    return status;
}

void weft_order_destroy(weft_order *order)
{
    free(order);
}
