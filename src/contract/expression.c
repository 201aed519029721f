/* Checks a user's expression, and adds it to the arguments that ranks must agree on. */
#include "contract/expression.h"

#include <string.h>

const weft_argument_names weft_default_argument_names = {"weft_evaluate",
                                                         {"inputs[0]", "inputs[1]", "output"},
                                                         {"inputs[0].labels", "inputs[1].labels", "output_labels"},
                                                         {"inputs[0].box", "inputs[1].box", "output_box"}};

/* Selects by majority: if one rank passes a tensor of another world, the other ranks most likely wait in the
 * world of its other tensors. */
static weft_world *find_world(const weft_expression *expression)
{
    weft_world *worlds[WEFT_OPERANDS] = {0};
    WEFT_FOR_EACH (operand, weft_expression_get_operands(expression)) {
        const weft_tensor *tensor = weft_expression_get_operand(expression, operand).tensor;
        worlds[operand] = tensor ? tensor->world : NULL;
    }
    if (worlds[0] && (worlds[0] == worlds[1] || !worlds[WEFT_OUTPUT]))
        return worlds[0];
    return worlds[WEFT_OUTPUT] ? worlds[WEFT_OUTPUT] : worlds[1];
}

static weft_status check_scalar(const char *name, weft_scalar factor, weft_type type)
{
    if (factor.imag == 0 || weft_type_is_complex(type))
        return WEFT_OK;
    return WEFT_FAIL(WEFT_ERROR_ARGUMENT, "%s is complex (%g%+gi), but the tensors have the real type %s", name,
                     factor.real, factor.imag, weft_type_get_name(type));
}

static weft_status check_operands(const weft_evaluation *evaluation)
{
    const weft_expression *expression = &evaluation->expression;
    const char *const *names = evaluation->names->tensors;
    if (expression->input_count != 1 && expression->input_count != 2)
        return WEFT_FAIL(WEFT_ERROR_ARGUMENT, "input_count is %d, expected 1 or 2", expression->input_count);
    WEFT_FOR_EACH (operand, weft_expression_get_operands(expression)) {
        const weft_tensor *tensor = weft_expression_get_operand(expression, operand).tensor,
                          *first = expression->inputs[0].tensor;
        if (!tensor)
            return WEFT_FAIL(WEFT_ERROR_ARGUMENT, "%s is NULL", names[operand]);
        if (tensor->world != evaluation->world)
            return WEFT_FAIL(WEFT_ERROR_ARGUMENT, "%s belongs to another world than the other operands",
                             names[operand]);
        WEFT_TRY(weft_check_dense(tensor));
        if (tensor->type != first->type)
            return WEFT_FAIL(WEFT_ERROR_ARGUMENT, "%s has type %s, but %s has type %s", names[0],
                             weft_type_get_name(first->type), names[operand], weft_type_get_name(tensor->type));
    }
    WEFT_TRY(check_scalar("alpha", expression->alpha, expression->output->type));
    return check_scalar("beta", expression->beta, expression->output->type);
}

static char find_unused_label(const weft_expression *expression)
{
    for (unsigned char label = '.';; label++) {
        bool is_used = false;
        WEFT_FOR_EACH (operand, weft_expression_get_operands(expression)) {
            const char *labels = weft_expression_get_operand(expression, operand).labels;
            is_used |= labels && memchr(labels, label, strnlen(labels, WEFT_MAX_ORDER));
        }
        if (!is_used)
            return (char)label;
    }
}

/* An index list is summarized with step 0, and a hash instead of its first index. */
static void add_box_argument(weft_call *call, const char *name, int order, weft_checked_box *box)
{
    int64_t *next = box->summary;
    for (const weft_index_set *index_set = box->index_sets; index_set < box->index_sets + order; index_set++) {
        *next++ = index_set->list
                      ? (int64_t)weft_hash_bytes(0, index_set->list, (size_t)index_set->count * sizeof *index_set->list)
                      : index_set->low;
        *next++ = index_set->high;
        *next++ = index_set->step;
    }
    weft_call_add_integers(call, name, 3 * order, box->summary);
}

/* A fixed mode becomes one of extent 1, with a label that needs no loop. */
static weft_status check_box(weft_evaluation *evaluation, int operand, char unused_label)
{
    weft_expression *expression = &evaluation->expression;
    const weft_input input = weft_expression_get_operand(expression, operand);
    const weft_shape *shape = input.tensor->shape;
    const char *name = evaluation->names->boxes[operand];
    weft_checked_box *box = &evaluation->checked[operand];
    const weft_bitset fixed_modes = weft_get_fixed_modes(input.box, shape->order);
    WEFT_TRY(weft_box_init(box->index_sets, shape, input.box, name));
    WEFT_TRY(weft_labels_check_count(input.labels, shape->order - weft_bitset_count(fixed_modes), name));
    const char *next = input.labels;
    for (int mode = 0; mode < shape->order; mode++) {
        box->labels[mode] = *(weft_bitset_test(fixed_modes, mode) ? &unused_label : next++);
        if (!weft_box_covers_mode(shape, box->index_sets, mode))
            evaluation->boxes[operand] = box->index_sets;
    }
    box->labels[shape->order] = '\0';
    *(operand == WEFT_OUTPUT ? &expression->output_labels : &expression->inputs[operand].labels) = box->labels;
    return WEFT_OK;
}

static void add_operand_arguments(weft_evaluation *evaluation, int operand)
{
    const weft_input input = weft_expression_get_operand(&evaluation->expression, operand);
    const weft_argument_names *names = evaluation->names;
    weft_call *call = &evaluation->call;
    weft_call_add_tensor(call, names->tensors[operand], input.tensor);
    if (names->boxes[operand])
        add_box_argument(call, names->boxes[operand], evaluation->boxes[operand] ? input.tensor->shape->order : 0,
                         &evaluation->checked[operand]);
    weft_call_add_string(call, names->labels[operand], input.labels);
    if (operand != WEFT_OUTPUT)
        weft_call_add_integer(call, operand == 0 ? "inputs[0].conjugate" : "inputs[1].conjugate", input.conjugate);
}

static void init_fields(weft_evaluation *evaluation, const weft_expression *expression,
                        const weft_argument_names *names)
{
    evaluation->expression = *expression;
    evaluation->names = names;
    evaluation->status = WEFT_OK;
    evaluation->assigns_partial_box = false;
    for (int operand = 0; operand < WEFT_OPERANDS; operand++)
        evaluation->boxes[operand] = NULL;
}

void weft_evaluation_init_nested(weft_evaluation *evaluation, const weft_call *call, const weft_expression *expression)
{
    evaluation->world = expression->output->world;
    evaluation->call = *call;
    init_fields(evaluation, expression, &weft_default_argument_names);
}

weft_status weft_evaluation_init(weft_evaluation *evaluation, weft_world *world, const weft_expression *expression,
                                 const weft_argument_names *names)
{
    if (!expression)
        return WEFT_FAIL(WEFT_ERROR_ARGUMENT, "%s: expression is NULL", names->call);
    evaluation->world = world ? world : find_world(expression);
    if (!evaluation->world)
        return WEFT_FAIL(WEFT_ERROR_ARGUMENT, "%s: %s is NULL, as are the other tensors", names->call,
                         names->tensors[WEFT_OUTPUT]);
    init_fields(evaluation, expression, names);
    evaluation->status = check_operands(evaluation);
    WEFT_FOR_EACH (operand, weft_expression_get_operands(expression))
        if (evaluation->status == WEFT_OK && weft_expression_get_operand(expression, operand).box)
            evaluation->status = check_box(evaluation, operand, find_unused_label(expression));
    weft_call *call = &evaluation->call;
    weft_call_init(call, &evaluation->world->comm, names->call);
    call->may_use_devices = true;
    weft_call_add_integer(call, "input_count", expression->input_count);
    weft_call_add_scalar(call, "alpha", expression->alpha);
    weft_call_add_scalar(call, "beta", expression->beta);
    WEFT_FOR_EACH (operand, weft_expression_get_operands(expression))
        add_operand_arguments(evaluation, operand);
    return WEFT_OK;
}
